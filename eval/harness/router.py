"""The paper's neurosymbolic baseline: the model picks a level of formality, and then formalises.

The paper runs the Python that the model writes. Here the model writes definitions, which
Logitext's grammar reads, so nothing is run; and there are no quantifiers.
"""

import re
from typing import NamedTuple

import logitext as lt
from eval.harness.chat import Chat, Manner
from eval.harness.prompting import Prompts, yes
from logitext.language.formulas import FALSE, TRUE

_ROUTE = (
    "How is this best settled? Answer with one word: direct, if a single judgement does it; "
    "logic, if several conditions must be combined; numbers, if amounts must be compared."
)
_LEVELS = ("direct", "logic", "numbers")
_FORMALISE = (
    "Name each {facts} that matters and give its value for this text, one a line. Then define "
    "`decision` from those names with {operators}. Write nothing else. On another subject, it "
    "would look like this:\n```\n{example}\n```"
)
_INSTRUCTIONS = {
    "logic": _FORMALISE.format(
        facts="condition",
        operators="and, or and not",
        example="is_member = True\nowes_fees = False\ndecision = is_member and not owes_fees",
    ),
    "numbers": _FORMALISE.format(
        facts="number or condition",
        operators="and, or, not, +, - and comparisons",
        example="weight = 23\nis_fragile = False\ndecision = weight > 20 or is_fragile",
    ),
}
_FORMULAS = Manner(most_tokens=96, opening="```\n", end="```")
_DEFINITION = re.compile(r"^[ \t]*\w+[ \t]*=[^`\n]*$", re.MULTILINE)


class Routed(NamedTuple):
    probability: float | None
    route: str


async def route(chat: Chat, prompts: Prompts, text: str) -> Routed:
    """A formula that cannot be read falls back to the direct question, to the baseline's gain."""
    case = f"{prompts.case(text)}\n\n{prompts.question}"
    chances = await chat.choose([f"{case} {_ROUTE}"], _LEVELS)
    level = max(zip(chances, _LEVELS, strict=True))[1] if chances else "direct"
    if level != "direct":
        (said,) = await chat.reply([[f"{case} {_INSTRUCTIONS[level]}"]], _FORMULAS, seed=0)
        if (decision := decide(said)) is not None:
            return Routed(float(decision), level)
        level = "unreadable"
    return Routed(await yes(chat, prompts.classifying(text)), level)


def decide(reply: str) -> bool | None:
    """The value that the reply's definitions give `decision`, if they give it one."""
    definitions = "\n".join(_DEFINITION.findall(reply))
    try:
        doc = lt.parse(f"```\n{definitions}\n```")
    except lt.LogitextError:
        return None
    if "decision" not in doc.definitions:
        return None
    return {TRUE: True, FALSE: False}.get(doc.formula("decision"))
