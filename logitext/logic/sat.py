"""Put formulas to Z3. Our own formulas go in and plain values come out.

Z3's objects may not be used from two threads, so there is one context behind one lock.
"""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_int
from decimal import Decimal
from functools import cache, lru_cache
from itertools import filterfalse
from types import ModuleType
from typing import Any, TypeGuard
from weakref import WeakKeyDictionary

from logitext.errors import LogitextError
from logitext.language.formulas import (
    TRUE,
    Comparison,
    Equality,
    Formula,
    Gate,
    Not,
    Quantity,
    Scalar,
    Variable,
    all_of,
    conjuncts,
    parts_of,
    variable,
)
from logitext.logic.deadline import check_time

# A question is hard once it has taken this many dead ends, or this much of Z3's measure of effort.
_EASY = {"max_conflicts": 300, "rlimit": 10_000_000}
# For a hard question. Effort is no limit there, as Z3 hardly counts its branching on integers.
_MOST_SECONDS = 60
# Every formula that a solver has read slows its later answers a little.
_MOST_SHARED = 400
_DECIMAL_PLACES = (0, 2, 6, 40)

_lock = threading.RLock()
_terms: WeakKeyDictionary[Formula, Any] = WeakKeyDictionary()


@lru_cache(maxsize=1 << 14)
def satisfiable(formula: Formula) -> bool:
    """Return whether it can hold. Questions share a solver, which has read their common parts."""
    with _lock:
        if _shared_solver().size > _MOST_SHARED:
            _shared_solver.cache_clear()
        return _shared_solver().allows(conjuncts(formula))


@cache
def _shared_solver() -> "Solver":
    return Solver(TRUE)


class Solver:
    """An incremental solver: formulas are required for good, or assumed for one question."""

    def __init__(self, formula: Formula) -> None:
        with _lock:
            self._solver = self._last_asked = _new_solver(**_EASY)
        # A variable that is freed and made again would be a new one to Z3.
        self._kept: list[Formula] = []
        self._literals: dict[Formula, Any] = {}
        self._by_literal: dict[int, Formula] = {}
        self.require(formula)

    @property
    def size(self) -> int:
        """How many different formulas it has been asked to assume."""
        return len(self._literals)

    def require(self, formula: Formula) -> None:
        with _lock:
            self._kept.append(formula)
            self._solver.assert_exprs(_term(formula))

    def allows(self, assumed: Iterable[Formula]) -> bool:
        with _lock:
            if (answer := self._decide(list(assumed))) is None:
                raise LogitextError("the document's logic is too hard for Z3 to decide")
            return answer

    def prefer(
        self,
        required: Iterable[Formula],
        wishes: Sequence[Formula],
        assumed: Iterable[Formula] = (),
    ) -> list[bool] | None:
        """Return which wishes hold, when each in turn is kept if those before it leave room.

        The answer does not depend on Z3's own choices, so it is the same in every run. It is `None`
        if there is no solution. Z3 forgets what is `required`, but can reuse what is `assumed`.
        """
        held, kept = list(assumed), list[bool]()
        with self._requiring(all_of(required), [*held, *wishes]):
            while len(kept) <= len(wishes):
                run = list(wishes[len(kept) :])
                # Cut the run short of the last wish in each conflict, until the rest can hold.
                while (core := self._core([*held, *run])) is not None:
                    if core.isdisjoint(run):
                        return None
                    del run[max(map(run.index, core.intersection(run))) :]
                held += run
                kept += [*[True] * len(run), False]
        return kept[:-1]

    def example(
        self, assumed: Sequence[Formula], quantities: Sequence[Quantity]
    ) -> dict[str, Scalar] | None:
        """Return values for the quantities, with as few decimal places as will do."""
        with _lock:
            z3, _ = _z3()
            for places in _DECIMAL_PLACES:
                scaled = {q: _number(q) * 10**places for q in quantities if not q.whole}
                if self._decide(assumed, *map(z3.IsInt, scaled.values())):
                    model = self._last_asked.model()
                    found = {q: model.eval(_number(q), model_completion=True) for q in quantities}
                    return {q.name: _value(q, number, places) for q, number in found.items()}
        return None

    def blame(self, assumed: Sequence[Formula]) -> list[Formula]:
        """Return assumptions that cannot hold together, none of them spare; none if all can.

        Each is let go, from the last, if the rest still conflict. Z3's cores depend on what it has
        solved before, so they only save asking about those that are outside them.
        """
        kept = list(dict.fromkeys(assumed))
        if (core := self._core(kept)) is None:
            return []
        for place in reversed(range(len(kept))):
            formula = kept.pop(place)
            if formula in core:
                if (other := self._core(kept)) is None:
                    kept.insert(place, formula)
                else:
                    core = other
        return kept

    @contextmanager
    def _requiring(self, formula: Formula, to_assume: Iterable[Formula]) -> Iterator[None]:
        """Require a formula meanwhile. Switches are made first, so that they outlast it."""
        with _lock:
            for each in filterfalse(self._literals.__contains__, to_assume):
                self._literal(each)
            kept = len(self._kept)
            self._solver.push()
        try:
            self.require(formula)
            yield
        finally:
            with _lock:
                self._solver.pop()
                del self._kept[kept:]

    def _core(self, assumed: Sequence[Formula]) -> set[Formula] | None:
        """Return some that cannot hold together, or `None` if they all can."""
        with _lock:
            if self.allows(assumed):
                return None
            z3, context = _z3()
            core = self._last_asked.unsat_core()
            terms = (z3.Z3_ast_vector_get(context.ref(), core.vector, n) for n in range(len(core)))
            return {self._by_literal[term.value] for term in terms}

    def _literal(self, formula: Formula) -> Any:
        """A variable that switches the formula on, so that Z3 reads the formula only once."""
        switch = formula
        if not isinstance(~formula if isinstance(formula, Not) else formula, Variable):
            switch = variable(f"switch {len(self._literals)}")
            self.require(~switch | formula)
        self._kept.append(switch)  # Only its address is held below, so it must not be freed.
        address = self._literals[formula] = _term(switch).ast
        self._by_literal[address.value] = formula
        return address

    def _decide(self, assumed: Sequence[Formula], *more: Any) -> bool | None:
        """Return whether they can hold together, or `None` if Z3 gives up.

        A hard question goes to a new solver, as what an old one has learnt can keep it branching on
        integers for ever. Scores are also spelt out as sums there: to see that a score of 20 is one
        of 15 Z3 would try every subset, while arithmetic sees it at once and is slow at the rest.
        """
        check_time()
        terms = [self._literals.get(each) or self._literal(each) for each in assumed]
        terms += [term.ast for term in more]
        if (answer := self._check(self._solver, terms)) is None:
            solver = _new_solver(timeout=int(min(check_time(), _MOST_SECONDS) * 1000) + 5)
            scores = filter(is_score, parts_of(self._kept))
            solver.add(self._solver.assertions(), *(_term(s) == _as_arithmetic(s) for s in scores))
            answer = self._check(solver, terms)
            check_time()
        return answer

    def _check(self, solver: Any, terms: list[Any]) -> bool | None:
        z3, context = _z3()
        self._last_asked = solver
        # The C call, because the wrapper's checks cost several times the solving.
        answer = z3.Z3_solver_check_assumptions(
            context.ref(), solver.solver, len(terms), (z3.Ast * len(terms))(*terms)
        )
        return None if answer == z3.Z3_L_UNDEF else bool(answer == z3.Z3_L_TRUE)


@cache
def _z3() -> tuple[ModuleType, Any]:
    import z3  # takes a fifth of a second, and simple policies never get here

    context = z3.Context()
    # The garbage collector frees terms on whichever thread it runs, outside our lock.
    z3.Z3_enable_concurrent_dec_ref(context.ref())
    return z3, context


def _new_solver(**limits: int) -> Any:
    z3, context = _z3()
    solver = z3.SimpleSolver(ctx=context)
    solver.set(ctrl_c=False, relevancy=0, **limits)
    return solver


def _term(formula: Formula) -> Any:
    for node in parts_of([formula], known=_terms):
        _terms[node] = _translate(node, [_terms[term] for term in node.terms])
    return _terms[formula]


def _translate(node: Formula, terms: list[Any]) -> Any:
    z3, context = _z3()
    if isinstance(node, Variable):
        return z3.FreshBool(ctx=context)  # the formula is the key, so it needs no name
    if isinstance(node, Equality):
        return _number(node.quantity) == int(node.bound)
    if isinstance(node, Comparison):
        # Among reals, Z3 would not see that `i - j < 1` is `i - j <= 0`, and may branch for ever.
        value = z3.IntVal if all(q.whole for q, _ in node.factors) else z3.RealVal
        total = z3.Sum([value(str(factor), context) * _number(q) for q, factor in node.factors])
        bound = value(str(node.bound), context)
        return total > bound if node.strict else total >= bound
    if not isinstance(node, Gate):
        return z3.BoolRef(z3.Z3_mk_not(context.ref(), terms[0].as_ast()), context)
    if not terms:
        return z3.BoolVal(node.needs_all, context)
    if not is_score(node):
        join = z3.Z3_mk_and if node.needs_all else z3.Z3_mk_or
        return z3.BoolRef(join(context.ref(), len(terms), _array(terms)), context)
    if sum(node.weights) < 1 << 31:  # Z3's pseudo-Boolean weights are C integers
        weights = (c_int * len(terms))(*node.weights)
        score = z3.Z3_mk_pbge(context.ref(), len(terms), _array(terms), weights, node.bound)
        return z3.BoolRef(score, context)
    return _as_arithmetic(node)


def is_score(node: Formula) -> TypeGuard[Gate]:
    """Return a gate that is neither an `and` nor an `or`."""
    return isinstance(node, Gate) and not node.needs_all and node.bound != 1


def _as_arithmetic(gate: Gate) -> Any:
    """A term and its negation count by the same 0 or 1, so that all scores share their unknowns."""
    z3, context = _z3()
    parts, bound = [], gate.bound
    for weight, term in zip(gate.weights, gate.terms, strict=True):
        if isinstance(term, Not):
            bound, weight, term = bound - weight, -weight, ~term
        parts.append(weight * z3.If(_terms[term], 1, 0, context))
    return z3.Sum(parts) >= bound


def _number(quantity: Quantity) -> Any:
    z3, context = _z3()
    number = (z3.Int if quantity.whole else z3.Real)(quantity.name, context)
    if quantity.options:  # Any number that is no option's place stands for the first.
        return z3.If(z3.And(number > 0, number < len(quantity.options)), number, 0, context)
    return z3.If(number > 0, number, 0, context) if quantity.natural else number


def _value(quantity: Quantity, number: Any, places: int) -> Scalar:
    if quantity.options:
        return quantity.options[int(number.as_long())]
    return int(number.as_long()) if quantity.whole else Decimal(number.as_decimal(places + 1))


def _array(terms: list[Any]) -> Any:
    z3, _ = _z3()
    return (z3.Ast * len(terms))(*[term.ast for term in terms])
