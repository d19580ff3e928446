"""Choose the next leaves to judge, from the policy and one message's answers alone.

Under an `and`, it pays to ask first what is cheap and likely to be false; under an `or`, what is
cheap and likely to be true. Learning those chances from other rows would save a few questions, but
a row's reason would then depend on its company.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property, lru_cache
from itertools import repeat
from math import inf
from typing import NamedTuple

from logitext.language.formulas import Formula, Gate, Scalar, Values, parts_of
from logitext.logic.theory import Group, Outlook, Theory

# A question costs its clause, and also the message and the prompt: about this many characters.
_OVERHEAD = 150
_CHANCE = 0.3  # Most clauses are false of most messages.
# A step asks one more group for each this many known, so a long policy takes few steps.
_KNOWN_A_GROUP = 16
# A remembered outlook takes a few words an atom.
_REMEMBERED_VALUES = 1 << 19
_MOST_LINKS = 100_000
_LEAST_CHANCE = 1e-9
# A term that is this unlikely to be reached changes no digit of an estimate.
_NEGLIGIBLE = 1e-30


class Step:
    """The groups to judge next, all of them before the plan is consulted again."""

    __slots__ = ("after", "groups", "leaf")

    def __init__(self, groups: Sequence[Group]) -> None:
        self.groups = groups
        self.leaf = groups[0].lone_leaf if groups else None
        """That of the first group, if it is a lone leaf."""
        self.after: dict[Scalar | None, Step] = {}
        """The step that follows each value of that leaf. These links make a decision tree."""


class _Estimate(NamedTuple):
    cost: float
    """That is expected of settling a part of a formula."""
    chance: float
    """That it is true."""
    terms: Sequence[Formula]
    """In the order to ask them."""
    ends_early: bool = False
    """It is a gate that its first term will probably settle."""


class Planner:
    def __init__(self, theory: Theory) -> None:
        self._theory = theory
        self._costs: dict[str, float] = {}
        for group in theory.groups:
            cost = sum(_OVERHEAD + len(leaf.clause) for leaf in group.leaves)
            self._costs |= dict.fromkeys(group.atoms, cost)
        doc = theory.doc
        self._whole = [doc.formula(name, o) for name in doc.outputs for o in doc.options(name)[:-1]]
        most = _REMEMBERED_VALUES // (len(doc.atoms) + 8)
        self._best = lru_cache(most)(self._find_best)
        self._step = lru_cache(most)(lambda *state: Step(self._next_groups(*state)))
        self._estimates = lru_cache(most // 64 + 1)(self._estimates_of)
        self._links = 0

    def step(self, pursued: tuple[str, ...] | None, sure: Values, assumptions: Formula) -> Step:
        """Return what to judge next for these variables' sake, or with `None` for every leaf's."""
        return self._step(pursued, tuple(sure), tuple(sure.values()), assumptions)

    def step_after(
        self, step: Step, pursued: tuple[str, ...] | None, sure: Values, assumptions: Formula
    ) -> Step:
        """Return what follows once the step's leaf has its value in `sure`, and link the two."""
        assert step.leaf is not None
        self._links += 1
        if self._links % _MOST_LINKS == 0:
            self._step.cache_clear()  # Links would keep every step alive.
        rest = step.groups[1:]
        following = Step(rest) if rest else self.step(pursued, sure, assumptions)
        return step.after.setdefault(sure[step.leaf.name], following)

    def _next_groups(
        self,
        pursued: tuple[str, ...] | None,
        atoms: tuple[str, ...],
        values: tuple[Scalar | None, ...],
        assumptions: Formula,
    ) -> tuple[Group, ...]:
        """Return the groups to judge once these atoms have these values, if any can still matter.

        A group that must wait for a Boolean gives way to the groups that settle it.
        """
        sure, theory = dict(zip(atoms, values, strict=True)), self._theory

        def groups_for(names: tuple[str, ...]) -> Sequence[Group]:
            outlook = theory.outlook(names, sure, assumptions)
            if pursued is None or not outlook.undecided:
                return outlook.groups_to_ask if outlook.undecided else ()
            count = 1 + len(sure) // _KNOWN_A_GROUP
            return (
                outlook.unavoidable
                if len(outlook.unavoidable) >= count
                else self._best(outlook, count)
            )

        unjudged = (group for group in theory.groups if not sure.keys() >= group.leaf_names)
        queue = list(unjudged if pursued is None else groups_for(pursued))
        ready, seen = [], set(queue)
        for group in queue:
            if group.waits_for and (first := groups_for(group.waits_for)):
                queue += [other for other in first if other not in seen]
                seen.update(first)
            else:
                ready.append(group)
        return tuple(ready)

    def askable(self, pursued: tuple[str, ...], sure: Values, assumptions: Formula) -> list[Group]:
        """Return every group that may yet be needed and that waits for no other."""
        groups, ready = list(self._theory.outlook(pursued, sure, assumptions).groups_to_ask), []
        for group in groups:
            outlook = self._theory.outlook(group.waits_for, sure, assumptions)
            if outlook.undecided and outlook.groups_to_ask:
                groups += [other for other in outlook.groups_to_ask if other not in groups]
            else:
                ready.append(group)
        return ready

    def in_doubt(self, sure: Values, given: Set[str], assumptions: Formula) -> list[Group]:
        """Return the groups that lack a sure value, or that refer to a Boolean that does."""
        groups = self._theory.groups
        doubtful = dict.fromkeys(g for g in groups if None in map(sure.get, g.leaf_names - given))
        waiting = [group for group in groups if group.waits_for]
        while waiting := [group for group in waiting if group not in doubtful]:
            group_of = self._theory.group_of
            left = {n: v for n, v in sure.items() if n in given or group_of[n] not in doubtful}
            outlooks = {g: self._theory.outlook(g.waits_for, left, assumptions) for g in waiting}
            if not (more := [g for g in waiting if None in outlooks[g].values.values()]):
                break
            doubtful |= dict.fromkeys(more)
        return list(doubtful)

    def _find_best(self, outlook: Outlook, count: int) -> Sequence[Group]:
        chosen = dict.fromkeys(outlook.unavoidable)
        for formula in outlook.undecided:
            for group in self._best_first(formula, outlook):
                chosen[group] = None
                if len(chosen) >= count:
                    return tuple(chosen)
        return tuple(chosen)

    @cached_property
    def _untouched(self) -> dict[Formula, _Estimate]:
        """An answer changes few parts of a long policy, so the rest are estimated only once."""
        return _estimated(self._whole, self._costs, {})

    def _estimates_of(self, formula: Formula) -> dict[Formula, _Estimate]:
        return _estimated([formula], self._costs, self._untouched)

    def _best_first(self, formula: Formula, outlook: Outlook) -> Iterator[Group]:
        estimates = self._estimates(formula)
        # A part is passed over once so many groups are chosen, as they will probably spare it.
        pending, visited, chosen = [(formula, inf)], set(), 0
        while pending:
            node, enough = pending.pop()
            if node in visited or chosen >= enough:
                continue
            visited.add(node)
            for group in filter(None, map(outlook.group_to_ask, node.reads)):
                chosen += 1
                yield group
            _, _, terms, ends_early = estimates[node]
            enough = chosen + 1 + len(terms) // _KNOWN_A_GROUP if ends_early else inf
            pending += zip(reversed(terms), repeat(enough))


planner_of = lru_cache(maxsize=32)(Planner)
"""A plan depends on the policy alone, so later calls reuse it."""


def _estimated(
    formulas: Iterable[Formula], costs: Mapping[str, float], known: dict[Formula, _Estimate]
) -> dict[Formula, _Estimate]:
    """Return the `known` estimates, and one for each other part of the formulas."""
    found = known.copy()
    for node in parts_of(formulas, known=known):
        if node.reads:
            found[node] = _Estimate(sum(map(costs.__getitem__, node.reads)), _CHANCE, node.terms)
        elif isinstance(node, Gate):
            found[node] = _estimate_of_gate(node, found)
        else:
            opposite = found[node.terms[0]]
            found[node] = _Estimate(opposite.cost, 1 - opposite.chance, node.terms)
    return found


def _estimate_of_gate(gate: Gate, of: Mapping[Formula, _Estimate]) -> _Estimate:
    """Return that of the `and` or `or` that it is nearer to."""
    like_or = gate.bound * 2 <= sum(gate.weights)
    settles = {
        term: max(of[term].chance if like_or else 1 - of[term].chance, _LEAST_CHANCE)
        for term in gate.terms
    }
    order = sorted(gate.terms, key=lambda term: of[term].cost / settles[term])
    total, unsettled = 0.0, 1.0
    for term in order:
        total += unsettled * of[term].cost
        unsettled *= 1 - settles[term]
        if unsettled < _NEGLIGIBLE:
            break
    first = of[order[0]].chance if order else 0.5
    ends_early = first < 0.5 if gate.needs_all else gate.bound == 1 and first > 0.5
    return _Estimate(total, 1 - unsettled if like_or else unsettled, order, ends_early)
