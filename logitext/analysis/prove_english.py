"""Turn a goal in English into a formula, which is used only if it reads back as the same goal.

The model restates the goal and writes its formula, token by token under the grammar where we can
choose the tokens. The formula is then spelt out in words, which the model compares with the goal.
"""

import re
from collections.abc import Mapping
from textwrap import shorten

from logitext.classifying.run import Run
from logitext.errors import InputError
from logitext.language.diagnostics import DocumentError
from logitext.language.document import Document, Goal
from logitext.language.resolver import read_goal
from logitext.language.syntax import Kind, Node, Piece, parse_piece
from logitext.models.interface import Unknown, few_shot

_MOST_TOKENS = 80
_MOST_CHARACTERS = 1000
_MEANING_WIDTH = 160

_WORD = r"(?!(?:and|or|not|if|else|in|assert)\b)[^\W\d][\w']*"
_TWO_WORDS = re.compile(rf"\b{_WORD}\s+{_WORD}")
_NOT_PROSE = re.compile(r"""["“”][^"“”]*["“”]|(?<!\w)'[^']*'(?!\w)|#.*""")
_SPOKEN = {
    "==": "is",
    "!=": "is not",
    ">=": "is at least",
    "<=": "is at most",
    ">": "is more than",
    "<": "is less than",
    "in": "is one of",
    "not in": "is none of",
}
_CALLS = {
    "Implies": "if {}, then {}",
    "once": "now or earlier {}",
    "EF": "it can happen that {}",
}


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
_WRITING = few_shot(
    "Restate each goal as a condition and what must then be true. Then write it as a formula "
    "over the given names. Keep every condition of the goal, and add none.",
    {
        _request(_LIBRARY, "Torn books are never lent."): (
            'If it is torn, then it is not lent.\nImplies(damage.1, status != "lent")'
        ),
        "Goal: We fine a reader only when the book is late or wet.": (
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
        "Goal: Lost books are fined, and no others.": (
            'It is fined exactly when it is lost.\nfined == (status == "lost")'
        ),
        "Goal: Wet books get shelved or recalled.": (
            "If it is wet, then it is shelved or recalled.\n"
            'Implies(damage.2, status == "shelved" or status == "recalled")'
        ),
        "Goal: A reader who is not late is never fined unless the book is torn.": (
            "If it is not late and it is not torn, then it is not fined.\n"
            "Implies(not overdue and not damage.1, not fined)"
        ),
        "Goal: A book is recalled only when it is rare.": (
            'If it is recalled, then it must be rare.\nImplies(status == "recalled", rare)'
        ),
        "Goal: A fine needs an earlier recall.": (
            "If it is fined, then it was recalled earlier.\n"
            'Implies(fined, once(status == "recalled"))'
        ),
    },
)
_LATE, _RARE = "it is overdue (it is late)", "it is rare (it is a rare book)"
_COMPARING = few_shot(
    "B is a rule in stiff words. Does it mean the same as the goal A, with no condition added, "
    "lost or reversed? It does not matter whether either is true. Reply Yes or No.",
    {
        f"B: {reading}\nA: {goal}": answer
        for goal, reading, answer in [
            ("Torn books are never lent.", "if it is torn, then status is not lent", "Yes"),
            ("We fine only when a book is late.", f"if {_LATE}, then it is fined", "No"),
            ("Only rare books can be recalled.", f"if status is recalled, then {_RARE}", "Yes"),
            ("Children's books are never lost.", f"if {_RARE}, then status is not lost", "No"),
            ("No book is both rare and fined.", f"if {_RARE}, then it is not fined", "Yes"),
            ("Every lost book is also wet.", "if status is lost, then it is wet", "Yes"),
            ("A torn book that is wet is lost.", "if it is wet, then status is lost", "No"),
            ("Over 30 days means a fine.", "if days is more than 30, then it is fined", "Yes"),
            (
                "Late books are fined unless rare.",
                f"if {_LATE} and {_RARE}, then it is fined",
                "No",
            ),
            ("A book is fined exactly when it is wet.", "if it is fined, then it is wet", "No"),
            ("Without a tear there is no fine.", "if it is not torn, then it is not fined", "Yes"),
            ("We call back books that are wet.", "if it is wet, then status is recalled", "Yes"),
        ]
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
    reading = _in_words(doc, parse_piece(Piece(Kind.STATEMENT, goal.span)).children[0])
    reply = await run.chat([*_COMPARING, f"B: {reading}\nA: {requirement}"], 3)
    if isinstance(reply, Unknown):
        return Unknown(f"`{formula}` could not be checked: {reply.cause}")
    if not re.match(r"(?i)\W*yes", reply):
        return Unknown(f'the model wrote `{formula}`, but doubts that the goal means "{reading}"')
    return goal


async def _write(doc: Document, requirement: str, run: Run) -> Goal | Unknown | str:
    """The model's formula, or what is wrong with it. It sees no logic, which it could restate."""
    # A step towards a choice would be taken for that choice.
    steps = set(doc.choices).difference(doc.outputs, doc.inputs, re.findall(r"\w+", requirement))
    hidden = {*doc.texts, *doc.doubts, *steps}
    names = {name: _meaning(doc, name) for name in doc.variables if name not in hidden}
    turns = [*_WRITING, "New names:\n" + _request(names, requirement)]
    reply = await run.chat(turns, _MOST_TOKENS, _form(doc, list(names)))
    if isinstance(reply, Unknown):
        return reply
    lines = [line for line in re.sub(r"```\w*|`", "", reply).splitlines() if line.strip()] or [""]
    formula = next((line for line in reversed(lines) if not reads_as_english(line)), lines[-1])
    try:
        goal = read_goal(doc, formula.rstrip(". "))
    except DocumentError as error:
        return f"`{formula}`: " + "; ".join(f"{d.message} ({d.hint})" for d in error.diagnostics)
    return goal if goal.formula.names else f"`{formula}` does not depend on the policy"


def _meaning(doc: Document, name: str) -> str:
    if name in doc.choices:
        return f"""one of {", ".join(f'"{each}"' for each in doc.choices[name])}"""
    if name in doc.sums:
        return "a number"
    if name in doc.leaves:
        return shorten(doc.leaves[name].clause, _MEANING_WIDTH)
    return f"it counts as {name.replace('_', ' ')}"


def _form(doc: Document, names: list[str]) -> str:
    """Return the pattern of a sentence and then a formula, whose types agree, over these names."""

    def test(name: str) -> str:
        signs = "[=!]=|[<>]=?" if name in doc.orders or name in doc.sums else "[=!]="
        if name in doc.choices:
            options = "|".join(map(re.escape, doc.choices[name]))
            return f'{re.escape(name)} (?:{signs}) "(?:{options})"'
        return re.escape(name) + rf" (?:{signs}) -?\d+(?:\.\d+)?" * (name in doc.sums)

    nesting = "(?:once|EF)?" if doc.memories else ""
    return (
        rf"(?(DEFINE)(?<atom>(?:not )?(?:{'|'.join(map(test, names))}|{nesting}\((?&chain)\)))"
        r"(?<chain>(?&atom)(?: (?:and|or) (?&atom))*))"
        r"If .+\nImplies\((?&chain), (?&chain)\)|It .+\n(?&chain)(?: == (?&atom))?"
    )


def _in_words(doc: Document, node: Node, *, nested: bool = False) -> str:
    """Return a formula in plain words, with each clause beside its name."""
    parts = [_in_words(doc, child, nested=True) for child in node.children]
    match node.kind:
        case "name" if node.text not in doc.choices and node.text not in doc.sums:
            named, leaf = f"it is {node.text.replace('_', ' ')}", doc.leaves.get(node.text)
            if leaf is None:
                return named
            return leaf.clause if "." in node.text else f"{named} ({leaf.clause})"
        case "option":
            return node.text[1:-1]
        case "negation" if node.children[0].text in doc.definitions:
            return parts[0].replace(" is ", " is not ", 1)
        case "negation":
            return f"it is not true that {parts[0]}"
        case "conjunction" | "disjunction":
            joined = (" and " if node.kind == "conjunction" else " or ").join(parts)
            return f"({joined})" if nested else joined
        case "comparison":
            return " ".join(parts)
        case "sequence":
            return f"[{', '.join(parts)}]"
        case "arguments":
            return ", ".join(parts)
        case "call" if parts[0] in _CALLS:
            return _CALLS[parts[0]].format(*(_in_words(doc, e) for e in node.children[1].children))
    return _SPOKEN.get(node.text, node.text)
