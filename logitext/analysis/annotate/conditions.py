"""Phrases joined by `and`, `or` and `unless`, and how they are named and written as logic."""

import keyword
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from logitext.analysis.annotate import english
from logitext.analysis.annotate.plan import OUTPUT, Phrase

_WIDTH = 96
_VAGUE = english.FUNCTION_WORDS | {"message", "post", "text", "other", "own", "all", "what"}
_CONTRACTED = re.compile(r"\b(?:\w+n't|cannot)\b")


@dataclass(frozen=True, slots=True)
class Joined:
    parts: tuple["Condition", ...]
    needs_all: bool


@dataclass(frozen=True, slots=True)
class Negated:
    part: "Condition"


Condition = Phrase | Joined | Negated | str
"""A string is the name of a definition."""


def joined(parts: Iterable[Condition | None], needs_all: bool = False) -> Condition | None:
    flat: list[Condition] = []
    for part in filter(None, parts):
        flat += part.parts if isinstance(part, Joined) and part.needs_all == needs_all else [part]
    return Joined(tuple(flat), needs_all) if len(flat) > 1 else next(iter(flat), None)


def unless(rule: Condition | None, exception: Condition | None) -> Condition | None:
    return joined([rule, Negated(exception)], needs_all=True) if rule and exception else rule


def phrases(condition: Condition | None) -> Iterator[Phrase]:
    match condition:
        case Phrase():
            yield condition
        case Negated(part):
            yield from phrases(part)
        case Joined(parts):
            for part in parts:
                yield from phrases(part)


def definition(name: str, condition: Condition, names: Mapping[Phrase, str]) -> list[str]:
    """Its lines."""

    def written(part: Condition, inside: bool = True) -> str:
        match part:
            case Phrase():
                return names[part]
            case Negated(negated):
                return f"not {written(negated)}"
            case Joined(parts, needs_all):
                words = (" and " if needs_all else " or ").join(map(written, parts))
                return f"({words})" if inside else words
        return part

    formula = written(condition, inside=False)
    if len(name) + len(formula) <= _WIDTH:
        return [f"{name} = {formula}"]
    lines = [formula]
    if isinstance(condition, Joined):
        first, *others = map(written, condition.parts)
        lines = [first, *(f"{'and' if condition.needs_all else 'or'} {part}" for part in others)]
    wrapped = [part for line in lines for part in textwrap.wrap(line, _WIDTH)]
    return [f"{name} = (", *(f"    {line}" for line in wrapped), ")"]


class Names:
    """Hands out names that are made of a phrase's own words, and never the same one twice."""

    def __init__(self) -> None:
        self._taken = {OUTPUT}

    def after_title(self, title: str, fallback: str) -> str:
        """What stands under "No spam" holds when there is spam, so the negation goes."""
        return self.make(english.NEGATION.sub("", _CONTRACTED.sub("", title.lower())), fallback)

    def make(self, words: str, fallback: str) -> str:
        """From the first two words that say something, and any negation of them."""
        found = re.findall(r"\b[a-z]{2,20}\b", _CONTRACTED.sub("not", words.lower()))
        kept: list[str] = []
        telling = 0
        for word in found:
            if english.NEGATION.fullmatch(word):
                kept.append(word)
            elif word not in _VAGUE:
                kept.append(word)
                if (telling := telling + 1) == 2:
                    break
        stem = "_".join(kept if telling else [*kept, fallback])
        name, number = stem, 1
        while name in self._taken or keyword.iskeyword(name):
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name
