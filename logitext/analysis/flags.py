"""Which outputs a policy is meant to have, and which of their values flag a message.

That follows from the names of the outputs and of their options, so rewriting a formula cannot move
it. The formulas serve only to notice that the names may mislead, and the policy is then refused.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from logitext.classifying.explanation import show
from logitext.classifying.values import check_given, read_truth
from logitext.errors import InputError
from logitext.language.diagnostics import listed
from logitext.language.document import Document, Value
from logitext.language.outline import Equation, Outline
from logitext.logic.cases import can_hold

Flags = Mapping[str, tuple[Value, ...]]

_HARMLESS = {
    *("accept", "accepted", "allow", "allowed", "approve", "approved", "clean", "fine", "ignore"),
    *("keep", "none", "ok", "pass", "publish", "safe"),
}
_ACTIONS = {
    *("ban", "block", "delete", "escalate", "flag", "hide", "reject", "remove", "review", "warn")
}
_MOST_LISTED = 5
# A clause with a list is a definition too, but no equation.
_EQUATION = re.compile(r"\w+\s*=")


class UnclearFlags(InputError):
    """The policy does not say what should flag a message."""


def flags_of(doc: Document, choices: Iterable[str] = (), before: Document | None = None) -> Flags:
    """Each choice is `OUTPUT=VALUE` or a Boolean's name. `before` is the version being replaced."""
    if chosen := _chosen(doc, choices):
        return chosen
    _require_intended_outputs(doc, before)
    return {name: _by_name(doc, name) for name in doc.outputs}


def is_harmless(name: Value) -> bool:
    return str(name).casefold() in _HARMLESS


def output_of(choice: str) -> str:
    return choice.partition("=")[0].strip()


def as_options(flags: Flags) -> list[str]:
    """Return them as `--flag` takes them."""
    return [f"{name}={show(value)}" for name, values in flags.items() for value in values]


def _chosen(doc: Document, choices: Iterable[str]) -> Flags:
    flags: dict[str, tuple[Value, ...]] = {}
    for choice in choices:
        name, word = output_of(choice), choice.partition("=")[2] or "true"
        if name not in doc.outputs:
            raise InputError(f"--flag names `{name}`, but the outputs are {listed(doc.outputs)}")
        truth = None if name in doc.choices else read_truth(word)
        value = check_given(doc, {name: word if truth is None else truth})[name]
        flags[name] = (*flags.get(name, ()), value)
    return flags


def _by_name(doc: Document, name: str) -> tuple[Value, ...]:
    def is_usual(value: Value) -> bool:
        when = doc.formula(name, value)
        clauses = (n for n in when.names if n in doc.observed and n not in doc.quantities)
        return can_hold(when.given(dict.fromkeys(clauses, False)))

    if name not in doc.choices:
        if is_usual(False) and not is_harmless(name):
            return (True,)
        raise UnclearFlags(
            f"in {doc.source.name}, it is unclear whether a true `{name}` is good or bad; serve it "
            f'with --flag {name}=true or --flag {name}=false, or make it a choice with an "allow"'
        )
    harmless = list(filter(is_harmless, doc.choices[name]))
    others = tuple(option for option in doc.choices[name] if option not in harmless)
    if harmless and others:
        # Of several others, one that ordinary messages get in place of "allow" may be harmless too.
        doubtful = (option for option in others if option.casefold() not in _ACTIONS)
        if len(others) == 1 or any(map(is_usual, harmless)) or not any(map(is_usual, doubtful)):
            return others
    raise UnclearFlags(
        f"in {doc.source.name}, it is unclear which of {listed(doc.choices[name])} should flag a "
        f'message; serve it with --flag {name}=OPTION for each, or name all harmless ones "allow"'
    )


def _require_intended_outputs(doc: Document, before: Document | None) -> None:
    """Unless the header lists them, an edit changes the outputs by what it reads or leaves."""
    if doc.lists_outputs:
        return
    kept = set(doc.variables).difference(doc.outputs)
    if read := [name for name in (before.outputs if before else ()) if name in kept]:
        raise UnclearFlags(
            f"in {doc.source.name}, a rule now reads {listed(read)}, which would no longer be an "
            f"output; {how_to_list(doc, [*read, *doc.outputs])}"
        )
    inner = set(before.variables) - set(before.outputs) if before else set()
    strays = [name for name in doc.outputs if name in inner]
    if not strays and len(doc.outputs) < 2:
        return
    outline = Outline(doc.source)
    # Clauses are there to be read by rules, and rules by choices.
    levels = {
        name: (name in doc.choices, isinstance(outline.definitions[name], Equation))
        for name in doc.outputs
    }
    top = max(levels.values())
    if strays := strays or [name for name, level in levels.items() if level < top]:
        meant = [name for name in doc.outputs if name not in strays] or strays
        raise UnclearFlags(
            f"in {doc.source.name}, no rule reads {listed(strays)}, so it is unclear whether that "
            f"should flag a message; use it, delete it, or {how_to_list(doc, meant)}"
        )


def hidden_outputs(doc: Document) -> list[str]:
    """Return the main file's rules that are no outputs only because other rules read them."""
    rules = (
        name.partition(" ")[0]
        for name, rule in reversed([*doc.definitions.items()])
        if rule.formula.names and _EQUATION.match(rule.span.text)
    )
    names = () if doc.lists_outputs else dict.fromkeys([*rules, *doc.tests])
    others = {*doc.outputs, *doc.sums}
    return [name for name in names if name.isidentifier() and name not in others]


def why_hidden(names: Sequence[str]) -> str:
    if len(names) == 1:
        return f"`{names[0]}` is not an output, because a rule reads it"
    return f"{listed(names, _MOST_LISTED)} are not outputs, because rules read them"


def how_to_list(doc: Document, outputs: Iterable[str]) -> str:
    """Return advice to list these outputs, in a header where an untyped input is a text."""
    own = [name for name in doc.inputs if "." not in name]
    booleans = [f"{name}:bool" for name in own if name not in doc.quantities]
    inputs = [f"{name}:str" for name in doc.texts] + booleans + ["..."] * (len(booleans) < len(own))
    return f"list the outputs in the header, as in `({', '.join(inputs)})({', '.join(outputs)})`"
