"""Turn a policy's clause, which is often a fragment, into a sentence about a message."""

import re
from collections.abc import Mapping, Sequence

from logitext.models.interface import Question

_LONG_CHARACTERS = 1_000
_MOST_PLAIN_WORDS = 18
_BARE_SUBJECTS = {"it", "message", "post", "text", "comment", "content"}
_PRONOUNS = {"this", "that"}
_VERB = re.compile(
    r"(is|has|does|was|can|may|(contain|mention|include|use|ask|refer|expresse|threaten|describe"
    r"|discusse|promote|offer|claim|target|insult|encourage|say|talk|praise|seek)s)\b",
    re.IGNORECASE,
)
_COMPLEMENT = re.compile(
    r"(\w{2,}[^\We]ed|\w{3,}ing) (at|to|by|in|with|for|as|towards?|on|against|an?|the)\b"
    r"|(about|against|in|from)\b",
    re.IGNORECASE,
)


def is_long(texts: Mapping[str, str]) -> bool:
    """Whether the default judge could not keep many such texts in memory at once."""
    return sum(map(len, texts.values())) > _LONG_CHARACTERS


def claim_of(question: Question) -> str:
    """The clause as a sentence about the question's texts, with no capital or full stop."""
    if question.provision:
        return f"the message falls under '{question.clause.rstrip(' .,;:')}'"
    claim = statement(question.clause, question.phrases, subjects_of(question))
    lead = " ".join(question.lead.split()).strip(" .,;:")
    return f"{claim} ({lead})" if lead else claim


def is_involved(question: Question) -> bool:
    """Whether the clause is long, or is about something other than the texts themselves."""
    claim = statement(question.clause, question.phrases, subjects := subjects_of(question))
    is_about_a_text = claim.startswith(tuple(f"{each} " for each in subjects.values()))
    return not is_about_a_text or len(claim.split()) > _MOST_PLAIN_WORDS


def subjects_of(question: Question) -> dict[str, str]:
    """What to call each text: by the author's phrase for it, where there are several."""
    if len(question.texts) == 1:
        return dict.fromkeys(question.texts, "the message")
    names = {name: f"the {name.replace('_', ' ')} text" for name in question.texts}
    return names | {
        name: f"the {phrase.lower().removeprefix('the ')}"
        for phrase, name in question.phrases
        if len(phrase) > len("they")  # Anything shorter is likely a pronoun.
    }


def labels_of(question: Question) -> dict[str, str]:
    """The word that stands before each text in a prompt."""
    subjects = subjects_of(question)
    return {name: words.removeprefix("the ").capitalize() for name, words in subjects.items()}


def facts_of(question: Question) -> list[str]:
    return [f"It is {str(holds).lower()} that {phrase}." for phrase, holds in question.facts]


def statement(clause: str, phrases: Sequence[tuple[str, str]], subjects: Mapping[str, str]) -> str:
    """The clause without its full stop, naming each text variable as `subjects` says."""
    words = " ".join(clause.split()).rstrip(" .,;:")
    meanings = {" ".join(phrase.lower().split()): subjects[name] for phrase, name in phrases}
    if len(subjects) == 1:
        return _about_one(words, meanings, *subjects.values())
    if not meanings:
        return words
    choices = "|".join(map(re.escape, sorted(meanings, key=len, reverse=True)))
    return re.sub(
        rf"(?<!\w)(?:the )?({choices})(?!\w)",
        lambda found: meanings.get(found[1].lower(), found[0]),
        words,
        flags=re.IGNORECASE,
    )


def _about_one(words: str, meanings: Mapping[str, str], subject: str) -> str:
    """Give the clause a subject if it has none, or only a stand-in; otherwise leave it be."""
    first, _, rest = words.partition(" ")
    if first.lower() in _BARE_SUBJECTS or first.lower() in _PRONOUNS & meanings.keys():
        return f"{subject} {rest}"
    if _VERB.match(words):
        return f"{subject} {first.lower()} {rest}"
    if _COMPLEMENT.match(words):
        return f"{subject} is {first.lower()} {rest}"
    return words


def sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}{'' if words.endswith('?') else '.'}"
