"""Tell the texts that make poor tests, and those that give away a user's text."""

import codecs
import re
from collections.abc import Iterable, Mapping
from itertools import chain

from rapidfuzz import fuzz

from logitext.language.document import Document

# Out of 100, on words alone. At 85, a twelve-word message differs in about two of them.
_NEAR_COPY = 85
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
    """Finds echoes of the task, placeholders, and slurs that no clause asks for."""

    def __init__(self, doc: Document) -> None:
        # A number cannot be stated without saying which it is.
        self._clauses = [_words(each.clause) for each in doc.leaves.values() if each.type == "bool"]
        # Past its subject, so that "this threatens violence to others" is caught too.
        self._predicates = [" ".join(each[1:]) for each in self._clauses if len(each) > _QUOTATION]
        self._vocabulary = {*chain(*self._clauses), "and", "or", "but", "also", "it"}
        self._may_slur = not self._vocabulary.isdisjoint({"slur", "slurs", "epithet", "epithets"})

    def admits(self, text: str, edited: str = "") -> bool:
        """Whether the text could be a real message. It may keep what the `edited` one had."""
        words = _words(text)
        plain, placeholders = " ".join(words), _PLACEHOLDER.finditer(text.casefold())
        return not (
            not text.strip()
            or _ABOUT_THE_TASK.search(plain)
            or (_SLUR.search(plain) and not self._may_slur)
            or any(each[0] not in edited.casefold() for each in placeholders)
            or any(predicate in plain for predicate in self._predicates)
            or any(map(self._recites, _SENTENCE_END.split(text)))
            or _resembles(words, self._clauses)
        )

    def _recites(self, sentence: str) -> bool:
        """Whether it is made of the clauses' own words alone."""
        words = _words(sentence)
        return len(words) >= _QUOTATION and self._vocabulary.issuperset(words)


class OwnTexts:
    """The user's own texts. None may pass for a written one, or reach the store inside one."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._whole: dict[str, list[str]] = {}
        self._runs: set[tuple[str, ...]] = set()
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        words = self._whole[text] = _words(text)
        self._runs.update(_runs(words, min(len(words), _QUOTATION)))

    def __contains__(self, text: str) -> bool:
        return text in self._whole

    def is_copied_by(self, text: str) -> bool:
        return _resembles(_words(text), self._whole.values())

    def is_quoted_in(self, text: str) -> bool:
        words = _words(text)
        runs = (run for size in range(1, _QUOTATION + 1) for run in _runs(words, size))
        return not self._runs.isdisjoint(runs)


def _resembles(words: list[str], others: Iterable[list[str]]) -> bool:
    return any(fuzz.ratio(words, other) >= _NEAR_COPY for other in others)


def _runs(words: list[str], size: int) -> Iterable[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(size)), strict=False)
