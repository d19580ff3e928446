"""The policy as the default judge is shown it: its provisions labelled, and cut to fit."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from string import ascii_uppercase
from typing import NamedTuple

from logitext.language.document import Provision
from logitext.models.local.vocabulary import Vocabulary

# About 2,000 tokens. Each takes 160 kB of memory, and a small model makes little use of more.
_MOST_CHARACTERS = 8_500
_PROVISIONS_SHARE = 0.7
_FEWEST_CHARACTERS = 40
_LONGEST_HEADING = 80
_EMPHASIS = re.compile(r"\*\*|__|`")


class ShownPolicy(NamedTuple):
    text: str
    labels: dict[Provision, str]
    """Each is one token, so that one pass ranks all the provisions."""


def show(context: str, provisions: Sequence[Provision], vocabulary: Vocabulary) -> ShownPolicy:
    """Label as many provisions as there are labels. A lone one needs none."""
    available = _labels(vocabulary) if len(provisions) > 1 else ()
    labels = dict(zip(provisions, available, strict=False))
    longest = _longest_provision([each.end - each.start for each in provisions], len(context))
    marked = [
        (f"[{labels[each]}] " if each in labels else "")
        + clipped(context[each.start : each.end], longest)
        for each in provisions
    ]
    bounds = [0, *(bound for each in provisions for bound in (each.start, each.end)), len(context)]
    between = [context[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
    between = _abridged(between, _MOST_CHARACTERS - sum(map(len, marked)))
    text = "".join(part for pair in zip(between, [*marked, ""], strict=True) for part in pair)
    return ShownPolicy(_EMPHASIS.sub("", text), labels)


def clipped(words: str, characters: int) -> str:
    """The whole words that fit, without Markdown's emphasis."""
    words = _EMPHASIS.sub("", words)
    return words if len(words) <= characters else words[: characters + 1].rsplit(" ", 1)[0]


def _labels(vocabulary: Vocabulary) -> Iterator[str]:
    for size in (1, 2):
        spelt = map("".join, product(ascii_uppercase, repeat=size))
        yield from (label for label in spelt if len(vocabulary.encode(label)) == 1)


def _longest_provision(sizes: Sequence[int], whole: int) -> int:
    """The length to which provisions are cut so that they leave some room for the other prose."""
    room = _MOST_CHARACTERS * _PROVISIONS_SHARE
    if whole > _MOST_CHARACTERS:
        for kept, size in enumerate(sorted(sizes)):
            if size * (len(sizes) - kept) > room:
                return max(int(room / (len(sizes) - kept)), _FEWEST_CHARACTERS)
            room -= size
    return whole


def _abridged(stretches: Sequence[str], room: int) -> list[str]:
    """Keep the lines that fit: first those that lead into provisions, then from the top."""
    if sum(map(len, stretches)) <= room:
        return list(stretches)
    lines = [stretch.split("\n") for stretch in stretches]
    places = [(at, row) for at, stretch in enumerate(lines) for row in range(len(stretch))]
    leading = [
        (at, row)
        for at, row in places
        if at < len(lines) - 1
        and row >= len(lines[at]) - 2
        and len(lines[at][row]) <= _LONGEST_HEADING
    ]
    kept = [[""] * len(stretch) for stretch in lines]
    for at, row in dict.fromkeys([*leading, *places]):
        room -= len(lines[at][row])
        if room < 0:
            break
        kept[at][row] = lines[at][row]
    return [re.sub(r"\n+", "\n", "\n".join(stretch)) for stretch in kept]
