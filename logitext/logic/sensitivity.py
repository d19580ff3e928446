"""When does a variable decide a formula? For one that is read once, the answer is short.

Every gate above it must pass a change on, so the gate's other terms must be neutral. A variable
that is read only there can always help, and drops out. What is left is about the shared parts.
"""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache

from logitext.language.formulas import TRUE, Formula, Gate, Not, Variable, all_of, any_of
from logitext.logic.sat import is_score

Ways = tuple[Formula, Formula]
"""When a part can be made false, and when true."""


class Sensitivity:
    def __init__(
        self, formula: Formula, of_variable: Callable[[Formula], Ways] = lambda _: (TRUE, TRUE)
    ) -> None:
        readers = Counter(term for node in formula.nodes for term in node.terms)
        self._reader: dict[Formula, Formula | None] = {formula: None}
        """Of each part that is read once, and only through `and`, `or` and `not`."""
        for node in reversed(formula.nodes):
            if node in self._reader and not is_score(node):
                self._reader.update((term, node) for term in node.terms if readers[term] == 1)

        self._can_be: dict[Formula, Ways] = {}
        self._neutral: dict[Formula, Counter[Formula]] = {}
        for node in reversed(self._reader):
            if isinstance(node, Variable):
                self._can_be[node] = of_variable(node)
            elif isinstance(node, Not):
                self._can_be[node] = self.ways(node.terms[0])[::-1]
            elif isinstance(node, Gate) and node.terms and not is_score(node):
                false, true = zip(*map(self.ways, node.terms), strict=True)
                self._neutral[node] = Counter(true if node.needs_all else false)
                joins = (any_of, all_of) if node.needs_all else (all_of, any_of)
                self._can_be[node] = joins[0](false), joins[1](true)

    def condition(self, part: Formula) -> Formula | None:
        """It can hold just if a change of this part can change the whole; `None` if not known."""
        if part not in self._reader:
            return None
        needs = []
        while (reader := self._reader[part]) is not None:
            if isinstance(reader, Gate):
                own = self.ways(part)[reader.needs_all]
                needs += [way for way, n in self._neutral[reader].items() if n > (way is own)]
            part = reader
        return all_of(needs)

    def ways(self, part: Formula) -> Ways:
        return self._can_be.get(part) or (~part, part)


sensitivity_of = lru_cache(maxsize=16)(Sensitivity)
