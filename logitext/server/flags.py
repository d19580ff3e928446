"""Which values of a policy's outputs make a message `flagged`."""

from collections.abc import Iterable, Mapping

from logitext.errors import InputError
from logitext.language.diagnostics import listed
from logitext.language.document import Document, Value
from logitext.language.expressions import spread
from logitext.language.linking import Project
from logitext.language.loading import resolve_again
from logitext.language.outline import Equation
from logitext.solver.values import check_given, read_truth

Flags = Mapping[str, tuple[Value, ...]]


def default_flags(doc: Document) -> Flags:
    """A Boolean that is true, and a choice that has any value but that of its last `else`."""
    project = resolve_again(doc.source, doc.used).project
    harmless = {n: _last_else(project, n) if n in doc.choices else False for n in doc.outputs}
    return {n: tuple(o for o in doc.options(n) if o != value) for n, value in harmless.items()}


def chosen_flags(doc: Document, choices: Iterable[str]) -> Flags:
    """Each choice is `OUTPUT=VALUE`, or a Boolean output's name."""
    flags: dict[str, tuple[Value, ...]] = {}
    for choice in choices:
        name, word = output_of(choice), choice.partition("=")[2] or "true"
        if name not in doc.outputs:
            raise InputError(f"--flag names `{name}`, but the outputs are {listed(doc.outputs)}")
        truth = None if name in doc.choices else read_truth(word)
        value = check_given(doc, {name: word if truth is None else truth})[name]
        flags[name] = (*flags.get(name, ()), value)
    return flags


def output_of(choice: str) -> str:
    return choice.partition("=")[0].strip()


def _last_else(project: Project, choice: str) -> str:
    """Not simply the last option: a ladder may name its last value earlier too."""
    equation = project.definitions[choice]
    assert isinstance(equation, Equation)
    value = equation.statement.children[-1]
    while value.kind in ("conditional", "call"):  # the only call that gives a choice is `If`
        value = spread(value.children[1:])[-1]
    if value.kind == "option":
        return value.children[0].text[1:-1]
    return _last_else(project, project.name_of(value))
