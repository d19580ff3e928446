"""Turn a goal in English into a formula, which is used only if it reads back as the same goal.

The model writes the formula, and the grammar and the policy's names check it. The formula is then
spelt out in the words of its clauses, and the model compares that with the goal.
"""

import re
from textwrap import shorten

from logitext.classifying.run import Run
from logitext.errors import InputError
from logitext.language.diagnostics import DocumentError
from logitext.language.document import Document, Goal
from logitext.language.resolver import read_goal
from logitext.models.interface import Unknown, few_shot

_MOST_TOKENS = 80
_MOST_CHARACTERS = 1000
_MEANING_WIDTH = 160

_WORD = r"(?!(?:and|or|not|if|else|in|assert)\b)[^\W\d][\w']*"
_TWO_WORDS = re.compile(rf"\b{_WORD}\s+{_WORD}")
_NOT_PROSE = re.compile(r"""["“”][^"“”]*["“”]|(?<!\w)'[^']*'(?!\w)|#.*""")
_TOKEN = re.compile(r'"[^"]*"|[\w.]+\(?|[<>=!]=?|\S')
_SPOKEN = {
    "==": "is",
    "!=": "is not",
    ">=": "is at least",
    "<=": "is at most",
    ">": "is more than",
    "<": "is less than",
    "in": "is one of",
    "once(": "now or earlier (",
    "EF(": "it can happen that (",
}

# The examples are about a library, so none can serve as an answer.
_WRITING = few_shot(
    """\
Restate each goal, and then write it as a formula over the given names. Use only what the goal says.
Names:
overdue: it is late
damage.1: it is torn
damage.2: it is wet
fined
days: a number
status: one of "shelved", "lent", "recalled", "lost\"""",
    {
        "Torn books are never lent.": (
            'If torn, then not lent.\nImplies(damage.1, status != "lent")'
        ),
        "Only late or wet books get a fine.": (
            "If fined, then late or wet.\nImplies(fined, overdue or damage.2)"
        ),
        "We always recall a book out for over 30 days, unless it is wet.": (
            "If over 30 days and not wet, then recalled.\n"
            'Implies(days > 30 and not damage.2, status == "recalled")'
        ),
        "No late book escapes a fine.": "If late, then fined.\nImplies(overdue, fined)",
        "A book is fined exactly when it is lost.": (
            'Fined equals lost.\nfined == (status == "lost")'
        ),
        "A fine needs an earlier recall.": (
            'If fined, then recalled earlier.\nImplies(fined, once(status == "recalled"))'
        ),
    },
)
_COMPARING = few_shot(
    "Does B state the same rule as A, with no condition added, lost or reversed? Reply yes or no.",
    {
        "A: Torn books are never lent.\nB: if it is torn, then status is not lent": "yes",
        "A: Only late books are fined.\nB: if it is late, then fined": "no",
        "A: Late books are fined.\nB: if it is late and it is wet, then fined": "no",
        "A: We fine only when a book is late.\nB: if fined, then it is late": "yes",
    },
)


def reads_as_english(text: str) -> bool:
    """Return whether it has two plain words in a row, which no formula has."""
    return bool(_TWO_WORDS.search(_NOT_PROSE.sub("_", text)))


async def translate(doc: Document, requirement: str, run: Run) -> Goal | Unknown:
    """Return the requirement as a goal, or why the model's formula for it cannot be trusted."""
    if len(requirement) > _MOST_CHARACTERS:
        raise InputError(f"an English goal can have at most {_MOST_CHARACTERS:,} characters")
    goal = await _write(doc, requirement, run)
    if isinstance(goal, str):
        goal = await _write(doc, f"{requirement}\n(Your last try failed: {goal})", run)
    if not isinstance(goal, Goal):
        cause = goal if isinstance(goal, str) else goal.cause
        return Unknown(f"the model gave no usable formula: {cause}")
    formula = goal.span.words
    reading = _read_back(doc, formula)
    reply = await run.chat([*_COMPARING, f"A: {requirement}\nB: {reading}"], 3)
    if isinstance(reply, Unknown):
        return Unknown(f"`{formula}` could not be checked: {reply.cause}")
    if not re.match(r"(?i)\W*yes", reply):
        return Unknown(f'the model wrote `{formula}`, but doubts that the goal means "{reading}"')
    return goal


async def _write(doc: Document, request: str, run: Run) -> Goal | Unknown | str:
    """The model's formula, or what is wrong with it. It sees no logic, which it could restate."""
    names = [name for name in doc.variables if name not in doc.texts and name not in doc.doubts]
    # A step towards a choice would be taken for that choice.
    steps = set(doc.choices).difference(doc.outputs, doc.inputs, re.findall(r"\w+", request))
    described = "\n".join(_described(doc, name) for name in names if name not in steps)
    turns = [*_WRITING, f"From now on, use only these names:\n{described}", "OK.", request]
    reply = await run.chat(turns, _MOST_TOKENS)
    if isinstance(reply, Unknown):
        return reply
    lines = [line for line in re.sub(r"```\w*|`", "", reply).splitlines() if line.strip()] or [""]
    formula = next((line for line in lines if not reads_as_english(line)), lines[-1]).rstrip(". ")
    try:
        goal = read_goal(doc, formula)
    except DocumentError as error:
        return f"`{formula}`: " + "; ".join(f"{d.message} ({d.hint})" for d in error.diagnostics)
    return goal if goal.formula.names else f"`{formula}` does not depend on the policy"


def _described(doc: Document, name: str) -> str:
    if name in doc.choices:
        return f"""{name}: one of {", ".join(f'"{each}"' for each in doc.choices[name])}"""
    meaning = shorten(doc.leaves[name].clause if name in doc.leaves else "", _MEANING_WIDTH)
    return f"{name}: {meaning or 'a number' * (name in doc.sums)}".rstrip(": ")


def _read_back(doc: Document, formula: str) -> str:
    """Return a formula in plain words, with each clause's name replaced by the clause."""
    words: list[str] = []
    brackets: list[str] = []
    for token in _TOKEN.findall(formula):
        inner = brackets[-1] if brackets else ""
        if token.endswith(("(", "[")):
            brackets.append(token)
        elif token in ")]":
            brackets = brackets[:-1]
        if token == "Implies(":
            words.append("if")
        elif inner == "Implies(" and token in ",)":
            words.append(", then" * (token == ","))
        elif token in doc.leaves:
            words.append(doc.leaves[token].clause)
        else:
            words.append(_SPOKEN.get(token, token.strip('"').replace("_", " ")))
    return re.sub(r" (?=[,)\]])|(?<=[(\[]) ", "", " ".join(words)).strip()
