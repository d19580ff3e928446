"""The document being linted, as far as it loads, and the questions that checks put to its logic."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from logitext.analysis.lint.findings import Finding, finding
from logitext.language.diagnostics import Span, closest, listed
from logitext.language.document import Document, Value
from logitext.language.formulas import Formula, all_of, literal
from logitext.language.outline import Definition, Equation
from logitext.language.resolver import Resolver
from logitext.logic.arithmetic import Undecided
from logitext.logic.cases import independent_parts
from logitext.logic.conversations import (
    MOST_STEPS,
    SymbolicMachine,
    unrolled,
    updates_of,
    within_limit,
)
from logitext.logic.sat import satisfiable

_T = TypeVar("_T")
# There are hundreds of questions, so each gets less than a goal does, and few may run out.
STEPS_A_QUESTION = MOST_STEPS // 5
_MOST_UNDECIDED = 3


class LintContext:
    def __init__(self, resolver: Resolver, doc: Document) -> None:
        """The document's constraints must be satisfiable."""
        self.resolver = resolver
        self.doc = doc
        self.constraints = doc.allowed
        self.updates = updates_of(doc)
        loaded = set(doc.variables)
        own = resolver.project.main.definitions
        self.definitions: dict[str, Definition] = {n: own[n] for n in own if n in loaded}
        """Those of the main file that have a meaning. A used file is linted by itself."""
        self._blocked = {name: own[name] for name in own if name not in loaded}
        self._at_first = [literal(bit, False) for bit in self.updates]
        self.undecided: list[Finding] = []

    def can_be(self, name: str, value: Value) -> bool:
        return self.possible([self.doc.formula(name, value)], self.definitions[name].span)

    def possible(self, formulas: Sequence[Formula], about: Span) -> bool:
        """Whether these can hold together at some message. In doubt they can, with a note."""
        formula = all_of([*formulas, self.constraints])
        if (at_first := satisfiable(all_of([formula, *self._at_first]))) or not self.updates:
            return at_first
        return satisfiable(formula) and self.reachable(
            all_of(formulas), self.updates, self.constraints, about
        )

    def constraints_on(self, names: Iterable[str]) -> Formula:
        """Return the constraints that are linked to any of these atoms."""
        return all_of(dict.fromkeys(self._linked[name] for name in names if name in self._linked))

    def reachable(
        self, formula: Formula, updates: dict[str, Formula], constraints: Formula, about: Span
    ) -> bool:
        """Return whether the formula can hold in a monitor with these bits. In doubt it can."""

        def search() -> bool:
            machine = SymbolicMachine([formula], updates, constraints, STEPS_A_QUESTION)
            return machine.path_to(machine.moments(formula)) is not None

        is_soon = any(map(satisfiable, unrolled(formula, updates, constraints)))
        return is_soon or self.attempt(search, about) is not False

    def attempt(self, search: Callable[[], _T], about: Span) -> _T | None:
        """Return the search's result or, with a note, `None` if it is past the limit."""
        if len(self.undecided) < _MOST_UNDECIDED:
            try:
                with within_limit():
                    return search()
            except Undecided as cause:
                is_last = len(self.undecided) + 1 == _MOST_UNDECIDED
                what = "this and what follows were" if is_last else "this was"
                simpler = "shorter windows, fewer operators over time or " * bool(self.updates)
                hint = f"{simpler}simpler comparisons may let it be decided"
                message = f"{what} not checked in full: {cause}"
                self.undecided.append(finding("undetermined", about, message, hint))
        return None

    def blocked(self) -> Iterator[Finding]:
        loaded, mistakes = set(self.doc.variables), self.resolver.diagnostics
        for name, definition in self._blocked.items():
            whole = (definition.statement if isinstance(definition, Equation) else definition).span
            faulty = any(whole.start <= each.span.start < whole.end for each in mistakes)
            missing = [n for n in dict.fromkeys(self.resolver.reads[name]) if n not in loaded]
            if missing and not faulty:
                message = f"`{name}` is not checked, as it depends on {listed(missing)}"
                yield finding(
                    "blocked", definition.span, message, "fix the errors first", name=name
                )

    @cached_property
    def maybe_read(self) -> set[str]:
        """Names that something with a mistake may read, so that they only seem to be unused."""
        project = self.resolver.project
        sound = {rule.span for rule in self.doc.constraints}
        spans = [s.span for s in project.main.constraints if s.span not in sound]
        words = {w for s in spans + project.main.abandoned for w in re.findall(r"[\w.]+", s.text)}
        meant = (closest(each.span.text, self.doc.variables) for each in self.resolver.diagnostics)
        words.update(filter(None, meant))
        read = {name for blocked in self._blocked for name in self.resolver.reads[blocked]}
        return (words | read).intersection(self.doc.variables).difference(self.doc.texts)

    @cached_property
    def _linked(self) -> dict[str, Formula]:
        return {name: part for part in independent_parts(self.constraints) for name in part.names}
