"""The atoms that calls bring into a document: exact tests on texts, and doubts about leaves.

Each leaf under `unsure(x)` gets one more atom, which says that the judge was unsure of it. `x` is
unsure if other values for those leaves would change it, whichever other leaves were asked.
"""

import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace

from logitext.language.diagnostics import Mistake, Span
from logitext.language.exact import ExactTest
from logitext.language.formulas import FALSE, TRUE, Formula, Quantity, any_of, polarities, variable
from logitext.language.numbers import Sum, amount_of, exactly

_BIT = re.compile(r"@\d+$")

DEFAULT_CONFIDENCE = 0.8
# In parts of formulas looked at: about a second's worth.
_MOST_EFFORT = 300_000
_MOST_SPLITS = 200


@dataclass(frozen=True, slots=True)
class LeafDoubt:
    """The atom that says that the judge has less than this confidence in a leaf's value."""

    leaf: str
    confidence: float


@dataclass
class Observations:
    """Equal calls share one atom. It has the name of a definition that is just that call."""

    expand: Callable[[Formula], Formula]
    leaves: Container[str]
    tests: dict[str, ExactTest] = field(default_factory=dict)
    doubts: dict[str, LeafDoubt] = field(default_factory=dict)
    is_closed: bool = False
    """The document is finished, so a call must be one that it already has."""
    spans: dict[str, Span] = field(default_factory=dict)
    """Where each atom is first called for."""

    def __post_init__(self) -> None:
        self._names: dict[ExactTest, str | None] = {t: name for name, t in self.tests.items()}

    def register(self, test: ExactTest, name: str | None) -> None:
        """Register a test and any name that it has, before `test` is called for any."""
        self._names[test] = self._names.get(test) or name

    def test(self, test: ExactTest, span: Span) -> tuple[Formula | Sum, str]:
        """Return the meaning of a test, and the name of the atom that it rests on."""
        counted = replace(test, function="count")
        # Were these two atoms, nothing would tell the logic that a match makes the count positive.
        if test.function == "matches" and counted in self._names:
            _, name = self.test(counted, span)
            return amount_of(tally(name)).compared(">=", exactly(1)), name
        name = self._names.get(test) or test.words
        self._add(name, name in self.tests, span)
        self._names[test], self.tests[name] = name, test
        return variable(name) if test.function == "matches" else amount_of(tally(name)), name

    def unsure(
        self, cases: Sequence[Formula], confidence: float | None, span: Span
    ) -> tuple[Formula, list[str]]:
        """The formula of a call, and its atoms. Without a `confidence`, each leaf keeps its own."""
        cases = list(map(self.expand, cases))
        read = dict.fromkeys(name for case in cases for name in case.names)
        if any(_BIT.search(name) for name in read):
            hint = "put `unsure` on the inside, as in `once(unsure(a))`"
            raise Mistake(span, "`unsure` cannot look at earlier messages", hint)
        names = {leaf: f"unsure({leaf})" for leaf in read if leaf in self.leaves}
        if not names:
            hint = "inputs and exact tests are never in doubt"
            raise Mistake(span, "no clause is judged here, so it is never unsure", hint)
        for leaf, name in names.items():
            self._add(name, name in self.doubts, span)
            first = self.doubts.setdefault(name, LeafDoubt(leaf, confidence or DEFAULT_CONFIDENCE))
            if confidence not in (None, first.confidence):
                message = f"`{leaf}` is already unsure below {first.confidence}"
                raise Mistake(span, message, "give a clause the same confidence everywhere")
        doubts = {leaf: variable(name) for leaf, name in names.items()}
        return _unsure(cases, doubts, span), list(names.values())

    def _add(self, name: str, is_known: bool, span: Span) -> None:
        if self.is_closed and not is_known:
            hint = "to prove something of it, write the goal in the policy, after `assert`"
            raise Mistake(span, f"the policy does not use `{name}`", hint)
        self.spans.setdefault(name, span)


def tally(name: str) -> Quantity:
    return Quantity(name, whole=True, natural=True)


def _unsure(cases: Sequence[Formula], doubts: Mapping[str, Formula], span: Span) -> Formula:
    """Return the formula that no case is sure to hold. `doubts` says when each leaf is in doubt."""
    for case in cases if len(cases) == 2 else ():
        if case.reads:
            return _doubt_of(case, doubts)
    known: dict[Formula, Formula] = {}
    effort = 0

    def surely(formula: Formula, depth: int = 0) -> Formula:
        nonlocal effort
        if formula not in known:
            effort += len(formula.nodes)
            if effort > _MOST_EFFORT or depth > _MOST_SPLITS:
                message = "too many clauses count both for and against this"
                raise Mistake(span, message, "ask `unsure` of its parts")
            helps, harms = polarities(formula)
            judged = [node for node in formula.nodes if doubts.keys() & node.reads]
            if both := next((node for node in judged if node in helps and node in harms), None):
                sure = ~_doubt_of(both, doubts)
                if_true, if_false = (formula.swapped({both: value}) for value in (TRUE, FALSE))
                known[formula] = ((~both & sure) | surely(if_true, depth + 1)) & (
                    (both & sure) | surely(if_false, depth + 1)
                )
            else:  # Each leaf pulls one way, so it is enough to take each at its worst.
                worst = {
                    n: n & ~_doubt_of(n, doubts) if n in helps else n | _doubt_of(n, doubts)
                    for n in judged
                }
                known[formula] = formula.swapped(worst)
        return known[formula]

    return ~any_of(map(surely, cases))


def _doubt_of(node: Formula, doubts: Mapping[str, Formula]) -> Formula:
    return any_of(doubts.get(name, FALSE) for name in node.reads)
