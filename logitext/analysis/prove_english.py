"""Turn a goal in English into a formula, which is used only if a second reading agrees.

The model writes what the goal demands and, apart from that, the case that would break it. Z3 checks
that one is the negation of the other. Asking a small model whether a formula means the goal does
not work: it says whether the formula sounds true.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations
from textwrap import shorten
from typing import NamedTuple

from logitext.classifying.run import Run
from logitext.concurrency.pipeline import together
from logitext.errors import InputError
from logitext.language.diagnostics import DocumentError
from logitext.language.document import Document, Goal
from logitext.language.formulas import Formula, all_of, any_of
from logitext.language.resolver import read_goal
from logitext.logic.sat import satisfiable
from logitext.models.interface import Unknown, few_shot

_MOST_TOKENS = 80
_MOST_CHARACTERS = 1000
_MEANING_WIDTH = 160

_WORD = r"(?!(?:and|or|not|if|else|in|assert)\b)[^\W\d][\w']*"
_TWO_WORDS = re.compile(rf"\b{_WORD}\s+{_WORD}")
_NOT_PROSE = re.compile(r"""["“”][^"“”]*["“”]|(?<!\w)'[^']*'(?!\w)|#.*""")


class _Reading(NamedTuple):
    examples: Sequence[str]
    form: str
    """The pattern of a sentence and then a formula, made of the parts that `_grammar` defines."""


def _request(names: Mapping[str, str], goal: str) -> str:
    return "".join(f"{name}: {meaning}\n" for name, meaning in names.items()) + f"\nGoal: {goal}"


# The examples are about a library, so none can serve as an answer.
_LIBRARY = {
    "overdue": "it is late",
    "damage.1": "it is torn",
    "damage.2": "it is wet",
    "rare": "it is a rare book",
    "fined": "it counts as fined",
    "days": "a number",
    "status": 'one of "shelved", "lent", "recalled", "lost"',
}
_DEMANDS = {
    _request(_LIBRARY, "Torn books are never lent."): (
        'If it is torn, then it is not lent.\nImplies(damage.1, status != "lent")'
    ),
    "Goal: We only fine readers whose book is late or wet.": (
        "If it is fined, then it must be late or wet.\nImplies(fined, overdue or damage.2)"
    ),
    "Goal: We always recall a book out for over 30 days, unless it is wet.": (
        "If it is out for over 30 days and it is not wet, then it is recalled.\n"
        'Implies(days > 30 and not damage.2, status == "recalled")'
    ),
    "Goal: A late book that is not rare is never called lost.": (
        "If it is late and it is not rare, then it is not lost.\n"
        'Implies(overdue and not rare, status != "lost")'
    ),
    "Goal: Only wet books can be shelved.": (
        'If it is shelved, then it must be wet.\nImplies(status == "shelved", damage.2)'
    ),
    "Goal: No book is both rare and fined.": (
        "If it is rare, then it is not fined.\nImplies(rare, not fined)"
    ),
    "Goal: Without a delay there is no fine.": (
        "If it is not late, then it is not fined.\nImplies(not overdue, not fined)"
    ),
    "Goal: A book is fined exactly when it is lost.": (
        'It is fined exactly when it is lost.\nfined == (status == "lost")'
    ),
    "Goal: Wet books are recalled, or worse.": (
        'If it is wet, then it is at least recalled.\nImplies(damage.2, status >= "recalled")'
    ),
    "Goal: A reader who is not late is never fined unless the book is torn.": (
        "If it is not late and it is not torn, then it is not fined.\n"
        "Implies(not overdue and not damage.1, not fined)"
    ),
    "Goal: A book is recalled only when it is rare.": (
        'If it is recalled, then it must be rare.\nImplies(status == "recalled", rare)'
    ),
    "Goal: A book that has ever been wet is not lent.": (
        "If it is wet now or was earlier, then it is not lent.\n"
        'Implies(once(damage.2), status != "lent")'
    ),
}
# Other goals than those above, so that the two readings seldom slip in the same way.
_BREACHES = {
    _request(_LIBRARY, "Rare books are never lent."): (
        'Broken if it is rare, and yet it is lent.\nrare and status == "lent"'
    ),
    "Goal: We only recall books that are late or wet.": (
        "Broken if it is recalled, and yet it is neither late nor wet.\n"
        'status == "recalled" and not (overdue or damage.2)'
    ),
    "Goal: A book out for over 30 days brings a fine, unless it is rare.": (
        "Broken if it is out for over 30 days and it is not rare, and yet it is not fined.\n"
        "days > 30 and not rare and not fined"
    ),
    "Goal: Every torn book also counts as fined.": (
        "Broken if it is torn, and yet it is not fined.\ndamage.1 and not fined"
    ),
    "Goal: Only rare books can be shelved.": (
        'Broken if it is shelved, and yet it is not rare.\nstatus == "shelved" and not rare'
    ),
    "Goal: No late book that is dry gets called lost.": (
        "Broken if it is late and it is not wet, and yet it is lost.\n"
        'overdue and not damage.2 and status == "lost"'
    ),
    "Goal: Lost books are fined, and no others.": (
        'Broken if being fined differs from being lost.\nfined != (status == "lost")'
    ),
    "Goal: Wet books get shelved or recalled.": (
        "Broken if it is wet, and yet it is neither shelved nor recalled.\n"
        'damage.2 and not (status == "shelved" or status == "recalled")'
    ),
    "Goal: Late books are at least recalled.": (
        'Broken if it is late, and yet it is less than recalled.\noverdue and status < "recalled"'
    ),
    "Goal: To be recalled, a book has to be rare and late.": (
        "Broken if it is recalled, and yet it is not both rare and late.\n"
        'status == "recalled" and not (rare and overdue)'
    ),
    "Goal: Being torn and late is enough for a fine.": (
        "Broken if it is torn and it is late, and yet it is not fined.\n"
        "damage.1 and overdue and not fined"
    ),
    "Goal: A fine needs an earlier recall.": (
        "Broken if it is fined, and yet it was never recalled.\n"
        'fined and not once(status == "recalled")'
    ),
}
_THEN = "Then write that as a formula over the given names. Keep every condition, and add none."
_DEMAND = _Reading(
    few_shot(f"Restate each goal as a condition and what must then be true. {_THEN}", _DEMANDS),
    r"If .+\nImplies\((?&chain), (?&chain)\)|It .+\n(?:(?&chain)|(?&side) == \((?&chain)\))",
)
_BREACH = _Reading(
    few_shot(f"For each goal, say which case would break it. {_THEN}", _BREACHES),
    r"Broken if .+\n(?:(?&chain)|(?&side) != \((?&chain)\))",
)


def reads_as_english(text: str) -> bool:
    """Return whether it has two plain words in a row, which no formula has."""
    return bool(_TWO_WORDS.search(_NOT_PROSE.sub("_", text)))


async def translate(doc: Document, requirement: str, run: Run) -> Goal | Unknown:
    """Return the requirement as a goal, or why the model's formula for it cannot be trusted."""
    if len(requirement) > _MOST_CHARACTERS:
        raise InputError(f"an English goal can have at most {_MOST_CHARACTERS:,} characters")
    goal, breach = await together([_read(doc, requirement, e, run) for e in (_DEMAND, _BREACH)])
    if isinstance(goal, Unknown):
        return Unknown(f"the model gave no usable formula: {goal.cause}")
    wrote = f"the model wrote `{goal.span.words}`"
    if isinstance(breach, Unknown):
        return Unknown(f"{wrote}, which could not be checked: {breach.cause}")
    if _is_conceivable(doc, goal.formula & breach.formula | ~goal.formula & ~breach.formula):
        return Unknown(f"{wrote}, but also that the goal is broken by `{breach.span.words}`")
    return goal


async def _read(doc: Document, requirement: str, reading: _Reading, run: Run) -> Goal | Unknown:
    goal = await _write(doc, requirement, reading, run)
    if isinstance(goal, str):
        goal = await _write(doc, f"{requirement}\n(Your last try failed: {goal})", reading, run)
    return Unknown(goal) if isinstance(goal, str) else goal


async def _write(
    doc: Document, requirement: str, reading: _Reading, run: Run
) -> Goal | Unknown | str:
    """The model's formula, or what is wrong with it. It sees no logic, which it could restate."""
    # A step towards an output has some of its options, and would be taken for it.
    verdicts = {option for name in doc.outputs for option in doc.choices.get(name, ())}
    steps = {name for name, options in doc.choices.items() if verdicts.intersection(options)}
    steps.difference_update(doc.outputs, doc.inputs, re.findall(r"\w+", requirement))
    hidden = {*doc.texts, *doc.doubts, *steps}
    names = {name: _meaning(doc, name) for name in doc.variables if name not in hidden}
    turns = [*reading.examples, "New names:\n" + _request(names, requirement)]
    reply = await run.chat(turns, _MOST_TOKENS, _grammar(doc, list(names)) + reading.form)
    if isinstance(reply, Unknown):
        return reply
    lines = [line for line in re.sub(r"```\w*|`", "", reply).splitlines() if line.strip()] or [""]
    formula = next((line for line in reversed(lines) if not reads_as_english(line)), lines[-1])
    try:
        goal = read_goal(doc, formula.rstrip(". "))
    except DocumentError as error:
        return f"`{formula}`: " + "; ".join(f"{d.message} ({d.hint})" for d in error.diagnostics)
    if _is_conceivable(doc, goal.formula) and _is_conceivable(doc, ~goal.formula):
        return goal
    return f"`{formula}` does not depend on the policy"


def _is_conceivable(doc: Document, formula: Formula) -> bool:
    """Return whether it can hold without the policy's rules, under which all true goals agree."""
    for name, options in doc.choices.items():
        claims = [doc.claim(name, option) for option in options]
        formula &= any_of(claims) & all_of(~(a & b) for a, b in combinations(claims, 2))
    return satisfiable(formula)


def _meaning(doc: Document, name: str) -> str:
    if name in doc.choices:
        return f"""one of {", ".join(f'"{each}"' for each in doc.choices[name])}"""
    if name in doc.sums:
        return "a number"
    if name in doc.leaves:
        return shorten(doc.leaves[name].clause, _MEANING_WIDTH)
    return f"it counts as {name.replace('_', ' ')}"


def _grammar(doc: Document, names: list[str]) -> str:
    """Define `chain`, a formula over these names whose types agree, and a `side` of an equation."""

    def test(name: str) -> str:
        signs = "[=!]=|[<>]=?" if name in doc.orders or name in doc.sums else "[=!]="
        if name in doc.choices:
            options = "|".join(map(re.escape, doc.choices[name]))
            return f'{re.escape(name)} (?:{signs}) "(?:{options})"'
        return re.escape(name) + rf" (?:{signs}) -?\d+(?:\.\d+)?" * (name in doc.sums)

    nesting = "(?:once|EF)?" if doc.memories else ""
    booleans = [re.escape(name) for name in names if test(name) == re.escape(name)]
    return (
        rf"(?(DEFINE)(?<atom>(?:not )?(?:{'|'.join(map(test, names))}|{nesting}\((?&chain)\)))"
        r"(?<chain>(?&atom)(?: (?:and|or) (?&atom))*)"
        rf"(?<side>{'|'.join(booleans)}|\((?&chain)\)))"
    )
