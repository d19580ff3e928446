"""Resolve an outline's names, check its types, and make the `Document`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter

from logitext.language.clauses import Clause, Listing
from logitext.language.diagnostics import (
    MOST_SHOWN,
    Diagnostic,
    DocumentError,
    Mistake,
    Span,
    closest,
)
from logitext.language.document import Document, Leaf, Rule, Type, option_name
from logitext.language.expressions import (
    CONSTANTS,
    Choice,
    Interpreter,
    Meaning,
    Text,
    describe,
)
from logitext.language.formulas import Formula, Quantity, all_of, any_of, variable
from logitext.language.numbers import Sum, amount_of
from logitext.language.outline import Definition, Equation, Outline
from logitext.language.syntax import Node

# A clause is asked both ways for each of them that is unknown.
MAX_CONDITIONS = 8
_MEANING_OF_TYPE = {"bool": Formula, "str": Choice, "int": Sum, "real": Sum}


class _Blocked(Exception):
    """It reads something whose mistake is already reported."""


class Resolver:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._diagnostics = list(outline.diagnostics)
        self._quantities: dict[str, Quantity] = {}
        self._meanings: dict[str, Meaning] = {
            name: self._unknown(name, declaration.type)
            for name, declaration in outline.declarations.items()
            if name not in outline.definitions and name not in outline.broken
        }
        self._texts = tuple(n for n, m in self._meanings.items() if isinstance(m, Text))
        self._inputs = tuple(name for name in self._meanings if name not in self._texts)
        self._interpreter = Interpreter(self._look_up)
        self._leaves: dict[str, Leaf] = {}
        self._rules: dict[str, Rule] = {}

    def document(self) -> Document:
        """The document, or a `DocumentError` with every mistake in it."""
        outline = self._outline
        reads = {name: self._reads(definition) for name, definition in outline.definitions.items()}
        for name in self._in_order(reads):
            with self._reporting():
                self._meanings[name] = self._define(outline.definitions[name])

        constraints = []
        for statement in outline.constraints:
            self._names_in(statement)
            with self._reporting():
                formula = self._interpreter.truth(statement.children[0])
                constraints.append(Rule(formula, statement.span))

        variables = tuple(
            name
            for name in {**outline.declarations, **outline.definitions}
            if name in self._meanings
        )
        read = {name for names in reads.values() for name in names}
        sums = {name: m for name, m in self._meanings.items() if isinstance(m, Sum)}
        unread = [n for n in variables if n in outline.definitions and n not in read]
        self._check_outputs()
        if self._diagnostics:
            raise DocumentError(self._diagnostics)
        return Document(
            source=outline.source,
            prose=re.sub(r"…( …)+", "…", " ".join("".join(outline.prose).split())),
            texts=self._texts,
            inputs=self._inputs,
            leaves={name: self._leaves[name] for name in reads if name in self._leaves},
            definitions=self._rules,
            choices={n: tuple(m.options) for n, m in self._meanings.items() if type(m) is Choice},
            quantities=self._quantities,
            sums=sums,
            constraints=tuple(constraints),
            outputs=tuple(outline.outputs or (name for name in unread if name not in sums)),
            variables=variables,
        )

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            self._diagnostics.append(mistake.diagnostic)
        except _Blocked:
            pass

    def _reads(self, definition: Definition) -> list[str]:
        if isinstance(definition, Listing):
            return list(definition.items)
        if isinstance(definition, Equation):
            return self._names_in(definition.statement)
        return self._known([reference.variable for reference in definition.references])

    def _names_in(self, statement: Node) -> list[str]:
        names = [node.children[0] for node in statement.find("name")]
        return self._known([name for name in names if name.text not in CONSTANTS])

    def _known(self, names: list[Node]) -> list[str]:
        """Report each name that the document does not have."""
        outline = self._outline
        for name in names:
            if not (
                name.text in outline.definitions
                or name.text in outline.declarations
                or name.text.partition(".")[0] in outline.broken
            ):
                message = f"unknown variable `{name.text}`"
                self._diagnostics.append(Diagnostic(name.span, message, self._guess(name.text)))
        return [name.text for name in names]

    def _guess(self, name: str) -> str:
        if len(self._diagnostics) < MOST_SHOWN:  # each guess reads every name
            definitions, declarations = self._outline.definitions, self._outline.declarations
            guess = closest(name, [*definitions, *declarations, *CONSTANTS])
            if guess in CONSTANTS:
                return f"did you mean `{guess}`?"
            if guess in definitions:
                how = "defined" if isinstance(definitions[guess], Equation) else "bound"
                return f"did you mean `{guess}`, {how} on line {definitions[guess].span.line}?"
            if guess:
                return f"did you mean `{guess}`, declared on line {declarations[guess].span.line}?"
        return f"bind it with `let`, define it, or declare it: ```({name})``` or ```({name}:str)```"

    def _in_order(self, reads: dict[str, list[str]]) -> list[str]:
        """Definitions after those that they read. Cycles are reported and left out."""
        graph = dict(reads)
        while len(self._diagnostics) < MOST_SHOWN:
            try:
                return [name for name in TopologicalSorter(graph).static_order() if name in graph]
            except CycleError as error:
                cycle = error.args[1][::-1]
            hint = f"break the circle: {' → '.join(cycle)}"
            span = self._outline.definitions[cycle[0]].span
            self._diagnostics.append(Diagnostic(span, f"`{cycle[0]}` depends on itself", hint))
            graph = {name: names for name, names in graph.items() if name not in cycle}
        return []

    def _unknown(self, name: str, type: str | None) -> Meaning:
        """A variable whose value comes from a caller or a judge."""
        if type in ("int", "real"):
            self._quantities[name] = Quantity(name, whole=type == "int")
            return amount_of(self._quantities[name])
        return Text() if type == "str" else variable(name)

    def _look_up(self, name: Node) -> Meaning:
        if name.text not in self._meanings:
            raise _Blocked
        return self._meanings[name.text]

    def _define(self, definition: Definition) -> Meaning:
        name, span = definition.name, definition.span
        meaning: Meaning
        if isinstance(definition, Clause):
            meaning = self._bind(definition)
        elif isinstance(definition, Listing):
            meaning = (all_of if definition.needs_all else any_of)(map(variable, definition.items))
        else:
            span = definition.statement.span
            meaning = self._interpreter.meaning(definition.statement.children[1])
        if isinstance(meaning, Text):
            raise Mistake(span, "a text cannot be given a second name", "use its own name")

        declaration = self._outline.declarations.get(name)
        declared = declaration and declaration.type
        if declared and not isinstance(meaning, _MEANING_OF_TYPE[declared]):
            message = f"`{name}` is declared as `{declared}`, but it is {describe(meaning)}"
            raise Mistake(definition.span, message, "rename it, or change the declaration")

        if isinstance(meaning, Choice):
            return Choice(
                {
                    option: self._name(option_name(name, option), when, span)
                    for option, when in meaning.options.items()
                }
            )
        if isinstance(meaning, Formula) and name not in self._leaves:
            return self._name(name, meaning, span)
        return meaning

    def _name(self, name: str, formula: Formula, span: Span) -> Formula:
        self._rules[name] = Rule(formula, span)
        return variable(name)

    def _bind(self, clause: Clause) -> Meaning:
        declaration = self._outline.declarations.get(clause.name)
        written = clause.type.text if clause.type else declaration and declaration.type
        type: Type = "int" if written == "int" else "real" if written == "real" else "bool"
        if clause.examples and type != "bool":
            hint = "say in the clause which number you mean"
            raise Mistake(clause.examples[0].span, "a number cannot have examples", hint)
        phrases: list[tuple[str, str]] = []
        conditions: list[tuple[str, str]] = []
        for reference in clause.references:
            name, meaning = reference.variable.text, self._look_up(reference.variable)
            if not isinstance(meaning, Formula | Text):
                message = f"`{name}` is {describe(meaning)}, which a phrase cannot stand for"
                hint = f"define a Boolean that compares `{name}`, and use that"
                raise Mistake(reference.variable.span, message, hint)
            is_whole = type == "bool" and _plain(reference.phrase) == _plain(clause.words)
            if isinstance(meaning, Formula) and is_whole:
                return meaning
            (phrases if isinstance(meaning, Text) else conditions).append((reference.phrase, name))

        if len(conditions) > MAX_CONDITIONS:
            message = f"`{clause.name}` is told more than {MAX_CONDITIONS} Booleans"
            raise Mistake(clause.span, message, "combine them in a definition")
        texts = tuple(dict.fromkeys(name for _, name in phrases)) or self._texts
        if not texts:
            if self._diagnostics:
                raise _Blocked
            hint = "declare one in a code block: ```(M:str)```"
            raise Mistake(clause.span, f"`{clause.name}` has no text to be judged on", hint)
        self._leaves[clause.name] = Leaf(
            name=clause.name,
            clause=clause.words,
            span=clause.span,
            texts=texts,
            phrases=tuple(phrases),
            conditions=tuple(conditions),
            lead=self._outline.leads[clause.name],
            type=type,
            examples=tuple((example.text, example.holds) for example in clause.examples),
        )
        return self._unknown(clause.name, type)

    def _check_outputs(self) -> None:
        outline = self._outline
        for name in outline.outputs:
            span = outline.declarations[name].span
            if name not in outline.definitions and name not in outline.broken:
                message, hint = f"the output `{name}` is never defined", f"add `{name} = ...`"
                self._diagnostics.append(Diagnostic(span, message, hint))
            elif isinstance(self._meanings.get(name), Sum):
                message, hint = f"the output `{name}` is a number", "compare it with something"
                self._diagnostics.append(Diagnostic(span, message, hint))


def _plain(words: str) -> str:
    return words.casefold().rstrip(". ")
