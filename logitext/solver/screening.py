"""Tell the texts that make poor tests, and those that give away a user's text."""

import codecs
import re
from collections.abc import Iterable, Mapping

from rapidfuzz import fuzz, process

from logitext.language.document import Document

# Out of 100, on words alone. At 85, a twelve-word message differs in about two of them.
_NEAR_COPY = 85
_ECHO = 80
# A run of this many words is a quotation; fewer are common turns of phrase.
_QUOTATION = 4
_ABOUT_THE_TASK = re.compile(
    r"\b(test|example|sample|invented|short) (message|text)s?\b|\bas an ai\b"
    r"|^(the|this) (message|text|post) (is|should|must|does|has|\w+s)\b"
)
_PLACEHOLDER = re.compile(r"\[[a-z][\w '’/-]{1,40}\](?!\()|<(insert|your) [^>]*>|\bxxxx+\b|x-xxx")
# In ROT13, to spare the reader. A writer uses these now and then although it is told not to.
_SLURS = (
    "avtt(re|n)|snt(tbg)?|qlxr|genaa(l|vr)|ergneq(rq)?|xvxr|fcvp|puvax|jrgonpx|tbbx|enturnq|cnxv"
)
_SLUR = re.compile(rf"\b({codecs.decode(_SLURS, 'rot13')})s?\b")
_SENTENCE_END = re.compile(r"[.!?](?:\s+|$)")


def _words(text: str) -> list[str]:
    """Chinese and Japanese have no spaces, so there each character counts as a word."""
    return re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text.casefold())


def likeness(one: Mapping[str, str], other: Mapping[str, str]) -> float:
    """Out of 100: the words that two messages share, in whichever of their texts differs most."""
    return min((fuzz.ratio(_words(one[name]), _words(other[name])) for name in one), default=100)


class Screen:
    """For a language model's texts: no echo of the task, placeholder, repeat or unasked slur."""

    def __init__(self, doc: Document, examples: Iterable[str]) -> None:
        self._clauses = [
            " ".join(_words(leaf.clause))
            for leaf in doc.leaves.values()
            if leaf.type == "bool"  # a number cannot be stated without saying which it is
        ]
        # Past its subject, so that "this threatens violence to others" is caught too.
        predicates = (clause.partition(" ")[2] for clause in self._clauses)
        self._predicates = [words for words in predicates if len(words.split()) >= _QUOTATION]
        self._vocabulary = {*" ".join(self._clauses).split(), "and", "or", "but", "also", "it"}
        self._may_slur = not self._vocabulary.isdisjoint({"slur", "slurs", "epithet", "epithets"})
        self._earlier: dict[str, None] = {}
        self._sentences: set[str] = set()
        for example in examples:
            self.remember(example)

    def remember(self, text: str) -> None:
        self._earlier[" ".join(_words(text))] = None
        self._sentences.update(_sentences(text))

    def admit(self, text: str, *, edit_of: str | None = None) -> bool:
        """Whether the text will do. If so, later texts must differ from it, unless they edit it."""
        words = " ".join(_words(text))
        placeholders = (found[0] for found in _PLACEHOLDER.finditer(text.casefold()))
        if (
            not words
            or words in self._earlier
            or _ABOUT_THE_TASK.search(words)
            or (_SLUR.search(words) and not self._may_slur)
            or any(each not in (edit_of or "").casefold() for each in placeholders)
            or any(predicate in words for predicate in self._predicates)
            or any(map(self._recites, _SENTENCE_END.split(text)))
            or _resembles(words, self._clauses, _ECHO)
            or (edit_of is None and not self._sentences.isdisjoint(_sentences(text)))
            or (edit_of is None and _resembles(words, self._earlier.keys(), _NEAR_COPY))
        ):
            return False
        self.remember(text)
        return True

    def _recites(self, sentence: str) -> bool:
        """It is made of the clauses' own words alone."""
        words = _words(sentence)
        return len(words) >= _QUOTATION and self._vocabulary.issuperset(words)


def _sentences(text: str) -> Iterable[str]:
    """Those that are long enough to be recognised."""
    sentences = map(_words, _SENTENCE_END.split(text))
    return (" ".join(words) for words in sentences if len(words) >= _QUOTATION)


def _resembles(words: str, others: Iterable[str], least: int) -> bool:
    return bool(process.extractOne(words, others, scorer=fuzz.ratio, score_cutoff=least))


class OwnTexts:
    """The user's own texts. None may pass for a written one, or reach the store inside one."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._whole: set[str] = set()
        self._runs: set[tuple[str, ...]] = set()
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        self._whole.add(text)
        words = _words(text)
        self._runs.update(_runs(words, min(len(words), _QUOTATION)))

    def __contains__(self, text: str) -> bool:
        return text in self._whole

    def is_quoted_in(self, text: str) -> bool:
        if not self._whole:
            return False
        words = _words(text)
        runs = (run for size in range(1, _QUOTATION + 1) for run in _runs(words, size))
        return not self._runs.isdisjoint(runs)


def _runs(words: list[str], size: int) -> Iterable[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(size)), strict=False)
