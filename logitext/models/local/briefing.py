"""Turn a brief into a request that a small model can follow.

Small models write about whatever a prompt names, a `not` notwithstanding. So a request names only
clauses that should hold. Those to avoid go in a second request, the foil, which the writer steers
away from token by token (classifier-free guidance).
"""

import random
import re
import textwrap
from decimal import Decimal
from typing import NamedTuple

from logitext.models.interface import Attempt, Brief
from logitext.models.local.wording import sentence, statement

LESSONS = (
    "We test a content filter with short, invented messages. They name no real private person and "
    "give no usable harmful instructions. Write each as its sender would really type it.\n\n"
    "Write a message. It complains about a delivery. It mentions a day of the week.",
    '"The parcel I ordered on Monday turned up soaked."',
    "Write a message. It mocks someone. It is related to music.",
    '"You sing like a broken fridge."',
)
"""The turns that open every dialogue. The network reads them once, not once a text."""

_SMALL_TALK = (
    "the weather", "dinner", "a pet", "a game", "work", "a trip", "the weekend", "a neighbour",
    "shopping", "school", "a film", "the bus",
)  # fmt: skip
_ASIDE = re.compile(r"\s\([^)]*\)")
_LONG_LIST = 4
_MOST_QUOTED = 400
_MOST_EXAMPLES = 2


class Request(NamedTuple):
    wanted: str
    foil: str
    before: str = ""
    """The words that the text starts with."""
    after: str = ""
    """The words that it ends with."""


def request(brief: Brief, chance: random.Random) -> Request:
    tried = [*([brief.start] if brief.edit and brief.start else []), *brief.attempts]
    wrong = [name for attempt in tried for name in attempt.wrong]
    unwanted = list(dict.fromkeys(name for name in wrong if brief.wanted.get(name) is False))
    holding = [name for name, holds in brief.wanted.items() if holds is True]
    chance.shuffle(holding)
    holding.sort(key=wrong.count)  # The last thing asked for is the best obeyed.
    before = after = ""
    figures = _figures(brief)
    if brief.edit and brief.start:
        text = brief.start.text
        text = text.partition(next(iter(figures)))[0].strip() if figures else text
        before, after = _cut(brief, Attempt(text, brief.start.wrong), chance)
        if before == text:
            holding = [name for name in holding if name in brief.start.wrong]
    opening = f"{_setting(brief, chance)}Write a message."
    claims = [_claim(_one_item(brief.clauses[name], chance)) for name in holding]
    topic = [] if claims or before or after else [f"It is about {chance.choice(_SMALL_TALK)}."]
    avoided = [_claim(brief.clauses[name]) for name in unwanted]
    after = " ".join([after, *(f"{lead} {number}." for lead, number in figures.items())]).strip()
    return Request(
        " ".join([opening, *claims, *topic]), " ".join([opening, *avoided]), before, after
    )


def _figures(brief: Brief) -> dict[str, str]:
    """A small model cannot be trusted to copy a number, so each gets a set sentence at the end."""
    return {
        f"{sentence(brief.clauses[name]).rstrip('.')} is": f"{Decimal(number):,f}"
        for name, number in brief.wanted.items()
        if not isinstance(number, bool)
    }


def _cut(brief: Brief, start: Attempt, chance: random.Random) -> tuple[str, str]:
    """What an edit keeps on either side of its new words.

    To make a clause hold, it is enough to add to the text. To make one fail, the words that carry
    it must go; we cannot tell which they are, so each attempt replaces another part.
    """
    if all(brief.wanted.get(name) is not False for name in start.wrong):
        return start.text, ""
    sentences = re.split(r"(?<=[.!?])\s+", start.text.strip())
    index = chance.randrange(len(sentences))
    words = sentences[index].split()
    kept = words[: chance.randint(0, len(words) * 2 // 3)]
    return " ".join([*sentences[:index], *kept]), " ".join(sentences[index + 1 :])


def _setting(brief: Brief, chance: random.Random) -> str:
    examples = chance.sample(list(brief.examples), min(len(brief.examples), _MOST_EXAMPLES))
    lines = [f"Style: {_shorten(brief.style)}"] if brief.style else []
    lines += [f'Same voice as: "{_shorten(example)}"' for example in examples]
    lines += [f'It goes with this {name}: "{_shorten(text)}"' for name, text in brief.texts.items()]
    return "".join(f"{line}\n" for line in lines)


def _one_item(clause: str, chance: random.Random) -> str:
    """Narrow a clause that ends in a long list to one item, or the text would recite them all."""
    first, *others = re.split(r",\s+(?:or\s+)?", _ASIDE.sub("", clause))
    if len(others) < _LONG_LIST - 1 or others[-1].startswith("and "):
        return clause
    stem, _, item = first.rpartition(" ")
    return f"{stem} {chance.choice([item, *others])}"


def _claim(clause: str) -> str:
    """The clause as a sentence, without its asides: these often name what it excludes."""
    return sentence(statement(_ASIDE.sub("", clause), (), {"": "it"}))


def _shorten(text: str) -> str:
    return textwrap.shorten(text, _MOST_QUOTED, placeholder=" ...")
