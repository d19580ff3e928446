"""Edit written texts until they pass a candidate's exact tests, as no writer can be held to those.

An edit may change what the judge makes of a text, so the text is judged afterwards.
"""

import random
import string
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from itertools import cycle, islice

from logitext.errors import InputError
from logitext.language.exact import PIECE, ExactTest, Pattern, WordList, compiled, plain_form
from logitext.language.formulas import FALSE, TRUE, Formula, Scalar, all_of
from logitext.logic.arithmetic import plain_case
from logitext.logic.space import Space
from logitext.texts.contacts import with_reserved_contacts

# Meeting one test can break another, as when a link makes a text too long.
_MOST_EDITS = 24
_LONGEST = 100_000
_TRIES = 20
_LONGEST_SAMPLE = 10_000
_WORDS = ("example", "offers", "today", "online", "hello", "market", "details", "store")


class Adjuster:
    """Holds the texts of one candidate to its exact tests."""

    def __init__(
        self, space: Space, claims: Iterable[Formula], wanted: Mapping[str, Scalar], seed: int
    ) -> None:
        """`claims` are what the candidate says of the tests, and `wanted` are all its values."""
        self._wanted, self._chance = wanted, random.Random(seed)
        tests = space.doc.tests
        others = {name: value for name, value in wanted.items() if name not in tests}
        self._claims = [claim.given(others) for claim in claims]
        read = sorted(all_of(self._claims).names, key=lambda name: tests[name].pattern is None)
        self._tests = {name: tests[name] for name in read}
        """Those that the claims read. Lengths come last, as every other edit changes them."""

    def advice(self, variable: str) -> str:
        """The length to ask the writer for, if any, since cutting or padding spoils a text."""
        for name, test in self._tests.items():
            if test == ExactTest("length", variable):
                claims = all_of(claim for claim in self._claims if claim.names == (name,))
                has_least, has_most = (claims.given({name: n}) is FALSE for n in (0, 10**9))
                if has_least or has_most:
                    bound = "about" if has_least and has_most else "over" if has_least else "under"
                    return f"{bound} {self._wanted[name]} characters long"
        return ""

    def adjusted(self, texts: dict[str, str]) -> dict[str, str]:
        """The texts, edited to pass the tests as far as a few edits can do it."""
        for edits in range(_MOST_EDITS):
            values = {n: t.of(plain_form(texts[t.text])) for n, t in self._tests.items()}
            broken = all_of(claim for claim in self._claims if claim.given(values) is not TRUE)
            name = next((name for name in self._tests if name in broken.names), None)
            if name is None:
                break
            test, target = self._tests[name], min(self._target(name, values), _LONGEST)
            text = plain_form(texts[test.text])
            if test.pattern is None:
                text = _resized(text, target, self._patterns_in(test.text))
            elif target > values[name]:
                text = self._with_more(text, test.pattern, target - values[name], edits)
            else:
                text = _with_fewer(text, test.pattern, target)
            texts = texts | {test.text: text.strip() or "Hello."}
        return texts

    def _target(self, name: str, values: Mapping[str, Scalar]) -> int:
        """Where tests are compared with each other, a value that lets the others stay."""
        claims = all_of(claim for claim in self._claims if name in claim.names)
        others = {other: values[other] for other in claims.names if other != name}
        case = plain_case(claims.given(others)) if others else None
        return int((case or self._wanted)[name])

    def _patterns_in(self, variable: str) -> Callable[[str], list[int]]:
        tests = [test for test in self._tests.values() if test.text == variable and test.pattern]
        return lambda text: [test.of(text) for test in tests]

    def _with_more(self, text: str, pattern: Pattern, more: int, edits: int) -> str:
        count = ExactTest("count", "", pattern).of
        enough = count(text) + more
        if more > len(text) // 3 and count(text.upper()) >= enough and self._chance.random() < 0.7:
            return text.upper()
        is_short = any(test.pattern is None for test in self._tests.values())
        samples = [sample(pattern, self._chance, short=is_short) for _ in range(min(more, 100))]
        # Spaces read better, but they thin out a pattern that must make up much of the text.
        gaps = (" ", "\n", "") if edits < 2 else ("", " ", "\n")
        orders = ([text, *samples], [*samples, text], samples)
        texts = (gap.join(parts) for parts in orders for gap in gaps)
        return max(texts, key=lambda each: min(count(each), enough))


def _with_fewer(text: str, pattern: Pattern, kept: int) -> str:
    for start, end in reversed(list(pattern.places(text))[kept:]):
        before, match, after = text[:start], text[start:end], text[end:]
        if not any(pattern.places(match.lower())) and match.isupper():
            text = before + match.lower() + after
        else:
            text = before + (after.lstrip(" ") if before.endswith(" ") else after)
    return text


def _resized(text: str, length: int, found_in: Callable[[str], list[int]]) -> str:
    """Drop words from the end, or repeat them, but for those that a pattern is found in."""
    words, found = text.split(" "), found_in(text)
    if len(text) > length:
        for at in reversed(range(len(words))):
            rest = words[:at] + words[at + 1 :]
            if rest and len(" ".join(words)) > length and found_in(" ".join(rest)) == found:
                words = rest
        return " ".join(words)[:length]
    for word in cycle([word for word in words if word and not any(found_in(word))] or ["and"]):
        if len(text) + len(word) >= length:
            break
        text += f" {word}"
    return text.ljust(length, ".")


def sample(pattern: Pattern, chance: random.Random, *, short: bool = False) -> str:
    """A short string that the pattern matches, or an empty one if none is found."""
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
            groups[-1][-1] += (group * least)[:_LONGEST_SAMPLE]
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
