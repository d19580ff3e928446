"""Put definitions in the place of their names, working out only those that are asked for."""

from collections.abc import Mapping
from typing import Protocol

from logitext.language.formulas import Formula, Gate, Variable, all_of, any_of, conjuncts, disjuncts


class _Defined(Protocol):
    @property
    def formula(self) -> Formula: ...


class Expansions:
    def __init__(self, definitions: Mapping[str, _Defined]) -> None:
        self._definitions = definitions
        self._done: dict[str, Formula] = {}

    def of(self, formula: Formula) -> Formula:
        """The same formula over atoms alone."""
        self._work_out(list(formula.names))
        return formula.replace(self._done)

    def named(self, name: str) -> Formula:
        if name not in self._done:
            self._work_out([name])
        return self._done[name]

    def _work_out(self, pending: list[str]) -> None:
        begun: dict[str, Formula] = {}
        while pending:
            name = pending.pop()
            if name in begun:
                self._done[name] = begun.pop(name).replace(self._done)
            elif self._is_due(name):
                begun[name] = self._spliced(self._definitions[name].formula)
                pending += [name, *begun[name].names]

    def _is_due(self, name: str) -> bool:
        return name in self._definitions and name not in self._done

    def _spliced(self, formula: Formula) -> Formula:
        """An `or` takes in the `or`s that it names, and likewise an `and`.

        Expanding each link of a chain of them would copy the terms of all the links before it.
        """
        is_and = isinstance(formula, Gate) and formula.needs_all
        split, join = (conjuncts, all_of) if is_and else (disjuncts, any_of)
        terms, seen, pending = [], set(), list(split(formula)[::-1])
        while pending:
            if (term := pending.pop()) in seen:
                continue
            seen.add(term)
            is_due = isinstance(term, Variable) and self._is_due(term.name)
            if is_due and len(inner := split(self._definitions[term.reads[0]].formula)) > 1:
                pending += inner[::-1]
            else:
                terms.append(term)
        return join(terms)
