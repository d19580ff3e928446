"""Make up a short string that a pattern matches."""

import random
import string
from contextlib import suppress
from functools import cache
from itertools import cycle, islice

from logitext.errors import InputError
from logitext.language.exact import PIECE, Pattern, WordList, compiled
from logitext.solver.contacts import with_reserved_contacts

_TRIES = 20
_LONGEST = 10_000
_WORDS = ("example", "offers", "today", "online", "hello", "market", "details", "store")


def sample(pattern: Pattern, chance: random.Random, *, short: bool = False) -> str:
    """It is empty if none is found."""
    if isinstance(pattern, WordList):
        return chance.choice(pattern.entries or [""])
    for attempt in range(_TRIES):
        with suppress(InputError):
            text = _spell(pattern.source, chance, short, is_plain=not attempt)
            if text and any(pattern.places(text)):
                safe = with_reserved_contacts(text, ())
                return safe if any(pattern.places(safe)) else text
    return ""


def _spell(source: str, chance: random.Random, short: bool, *, is_plain: bool) -> str:
    """A guess, as it takes no account of anchors. A plain one prefers words to spaces and signs."""
    groups = [[""]]  # For each open group, its alternatives so far.
    for piece in PIECE.finditer(source):
        least = int(piece["least"] or 1)
        if piece["repeat"] in ("*", "?"):
            least = chance.randrange(2)
        if piece["open"]:
            groups.append([""])
        elif piece["bar"]:
            groups[-1].append("")
        elif piece["close"]:
            group = chance.choice(groups.pop())
            groups[-1][-1] += (group * least)[:_LONGEST]
        elif single := piece["single"]:
            word, digits = chance.choice(_WORDS), "".join(chance.sample(string.digits, 10))
            kinds = [word, digits, word.upper(), " "]
            kinds = kinds if is_plain else chance.sample(kinds, len(kinds))
            found = _characters(single, "".join(kinds))
            if piece["repeat"] == "+" and not short and "".join(found).startswith(word):
                least = len(word)
            groups[-1][-1] += "".join(islice(cycle(found), least))
        else:
            groups[-1][-1] += piece["quoted"] or ""
    return chance.choice(groups[0])


def _characters(single: str, preferred: str) -> list[str]:
    matching = compiled(single)
    if found := matching.findall(preferred) or matching.findall(string.printable + single):
        return list(found)
    return [match[0] for match in islice(matching.finditer(_all_characters()), 5)]


@cache
def _all_characters() -> str:
    """Letters first."""
    characters = filter(str.isprintable, map(chr, range(0x80, 0x20000)))
    return "".join(sorted(characters, key=lambda character: not character.isalpha()))
