"""Compare each output of two versions on the cases that both allow."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, product
from typing import Literal

from logitext.analysis.diff.matching import JointDocument, Matching, with_doubts
from logitext.analysis.flags import is_harmless
from logitext.language.document import Document, Value
from logitext.language.formulas import Formula, all_of
from logitext.logic.regions import Cases, Decomposition
from logitext.logic.sat import satisfiable
from logitext.logic.theory import Group, find_groups

Relation = Literal["equivalent", "stricter", "looser", "neither", "undetermined"]
Flip = tuple[Value, Value]
"""The old verdict and the new."""
# An edit that touches more than this has regions too long to read, so they are only counted.
_MOST_CONDITIONS = 500


@dataclass(frozen=True, slots=True)
class OutputChange(Decomposition[Flip]):
    """How one output compares. Its regions are those in which the verdict flips."""

    old_name: str
    relation: Relation
    doubts: tuple[str, ...]
    """The leaves and inputs that bear on it and that are constrained in another way."""
    if_judged_alike: Relation | None
    """The relation if the reworded clauses that it reads kept their answers."""


class OutputComparer:
    def __init__(self, old: Document, new: Document, matching: Matching) -> None:
        self.joint = JointDocument(old, new, matching.same)
        self.cases = Cases(self.joint.doc, self.joint.assumptions, self.joint.summaries)
        self._matching = matching
        self._alike = {n: n for n in matching.reworded if old.leaves[n].type == new.leaves[n].type}
        self._reconstrained = self._differently_repaired()

    def pairs(self) -> dict[str, str]:
        """Return the old name of each output that both versions have."""
        old, new = self.joint.old, self.joint.new
        pairs = {name: name for name in set(new.outputs).intersection(old.outputs)}
        unclaimed: dict[object, list[str]] = {}
        for name in filterfalse(pairs.__contains__, new.outputs):
            claims = tuple((value, new.claim(name, value)) for value in new.options(name))
            unclaimed.setdefault(claims, []).append(name)
        for was in list(filterfalse(pairs.__contains__, old.outputs)):
            claims = tuple((value, self.joint.before(was, value)) for value in old.options(was))
            if unclaimed.get(claims):
                pairs[unclaimed[claims].pop(0)] = was
        return {name: pairs[name] for name in new.outputs if name in pairs}

    def output(self, was: str, name: str, limit: int) -> OutputChange:
        flips = self._flips(was, name)
        parts = [
            self.cases.decompose({flip: when}, self.joint.unchanged, limit, _MOST_CONDITIONS)
            for flip, when in flips.items()
        ]
        reads = self._reads(was, name)
        return OutputChange(
            regions=tuple(region for part in parts for region in part.regions),
            counts={flip: cases for part in parts for flip, cases in part.counts.items()},
            unlisted={flip: cases for part in parts for flip, cases in part.unlisted.items()},
            old_name=was,
            relation=self.relation(was, name, flips),
            doubts=self._doubts(reads),
            if_judged_alike=self._if_judged_alike(was, name, reads),
        )

    def relation(self, was: str, name: str, flips: Iterable[Flip]) -> Relation:
        orders = (self.joint.old.strictest_first(was), self.joint.new.strictest_first(name))
        directions = {direction for flip in flips for direction in _directions(flip, orders)}
        if directions:
            return directions.pop() if len(directions) == 1 else "neither"
        is_settled = not self._doubts(self._reads(was, name)) and self.cases.allow()
        return "equivalent" if is_settled else "undetermined"

    def _flips(self, was: str, name: str) -> dict[Flip, Formula]:
        old, new = self.joint.old, self.joint.new
        if old.options(was) == new.options(name) and all(
            self.joint.before(was, value) is new.claim(name, value) for value in new.options(name)
        ):
            return {}
        flips = {
            (before, after): self.joint.before(was, before) & new.claim(name, after)
            for before, after in product(old.options(was), new.options(name))
            if before != after
        }
        return {flip: when for flip, when in flips.items() if self.cases.allow(when)}

    def _reads(self, was: str, name: str) -> list[str]:
        """Return the atoms that either version's output depends on."""
        doc, old = self.joint.doc, self.joint.old
        whens = [doc.expand(self.joint.before(was, value)) for value in old.options(was)]
        whens += [doc.formula(name, value) for value in doc.options(name)]
        return doc.atoms_behind(whens)

    def _doubts(self, reads: list[str]) -> tuple[str, ...]:
        """Return the atoms among these, and any inputs, whose constraints have changed.

        Inputs that break a constraint void a whole verdict, so they count for every output.
        """
        atoms = dict.fromkeys([*reads, *self.joint.doc.inputs])
        return tuple(atom for atom in atoms if atom in self._reconstrained)

    def _if_judged_alike(self, was: str, name: str, reads: list[str]) -> Relation | None:
        if self._alike.keys().isdisjoint(reads):
            return None
        return self._supposed.relation(was, name, self._supposed._flips(was, name))

    @cached_property
    def _supposed(self) -> "OutputComparer":
        old, new = self.joint.old, self.joint.new
        same = with_doubts(old, new, self._matching.same | self._alike)
        return OutputComparer(old, new, Matching(same, ()))

    def _differently_repaired(self) -> set[str]:
        """Return the atoms of each group whose constraints do not say the same in both versions.

        A judge's answers need not satisfy a constraint. Those that do not are repaired, so such a
        change can move a verdict even where no case that both versions allow has flipped.
        """
        doc = self.joint.doc
        old, new = (
            [doc.expand(rule.formula) for rule in rules]
            for rules in (self.joint.old_constraints, self.joint.new.constraints)
        )
        if set(old) == set(new):
            return set()
        group_of = {atom: group for group in find_groups(doc) for atom in group.atoms}
        versions: dict[Group, tuple[list[Formula], list[Formula]]] = {}
        for version, formulas in enumerate((old, new)):
            for formula in (each for each in formulas if each.names):
                versions.setdefault(group_of[formula.names[0]], ([], []))[version].append(formula)
        return {
            atom
            for group, (before, after) in versions.items()
            if set(before) != set(after) and satisfiable(all_of(before) ^ all_of(after))
            for atom in group.atoms
        }


def _directions(flip: Flip, orders: Iterable[tuple[Value, ...]]) -> set[Relation]:
    """Return `stricter` if it is toward true, away from `allow` or toward an earlier option."""
    before, after = flip
    if is_harmless(before) != is_harmless(after):
        return {"stricter" if is_harmless(before) else "looser"}
    return {
        "stricter" if order.index(after) < order.index(before) else "looser"
        for order in orders
        if before in order and after in order
    } or {"neither"}
