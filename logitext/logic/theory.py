"""What a document's logic makes of the values known so far, and which atoms it judges together.

Constraints link atoms into groups. A leaf that refers to a Boolean waits for that Boolean's groups;
where that would have a group wait for itself, all those groups become one.

A value of `None` is unknown: it was sought and not found. A leaf with no entry is still unasked.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import repeat
from typing import Any

from logitext.language.document import NLTC, Document, Value
from logitext.language.formulas import (
    FALSE,
    TRUE,
    Formula,
    Scalar,
    Values,
    all_of,
    any_of,
    filling_in,
    parts_of,
    reachable,
    rebuild,
    variable,
)
from logitext.logic.cases import can_hold, independent_parts
from logitext.logic.sensitivity import depends_on

_UNASKED = object()
# A remembered set takes a word an atom, so this bounds the memory at a few dozen megabytes.
_REMEMBERED_VALUES = 1 << 19


@dataclass(frozen=True, eq=False)
class Group:
    atoms: tuple[str, ...]
    leaves: tuple[NLTC, ...]
    constraint: Formula
    waits_for: tuple[str, ...]
    """The Booleans that its leaves refer to and that other groups settle."""
    circular: tuple[str, ...]
    """The Booleans that its leaves refer to and that it settles itself."""

    @cached_property
    def leaf_names(self) -> frozenset[str]:
        return frozenset(leaf.name for leaf in self.leaves)

    @cached_property
    def lone_leaf(self) -> NLTC | None:
        """Its only atom, if that is a leaf which no constraint binds and no Boolean is part of."""
        is_unlinked = self.constraint is TRUE and not self.waits_for + self.circular
        return self.leaves[0] if is_unlinked and self.leaves and len(self.atoms) == 1 else None


def find_groups(doc: Document) -> list[Group]:
    constraints = [doc.expand(rule.formula) for rule in doc.constraints]
    links = [*constraints, *map(variable, doc.atoms)]
    links += (_link((name, doubt.leaf)) for name, doubt in doc.doubts.items())
    while True:
        groups = _linked(doc, links, constraints)
        circles = _circles(doc, groups)
        if not circles:
            return groups
        links += circles


def _linked(doc: Document, links: list[Formula], constraints: list[Formula]) -> list[Group]:
    parts = independent_parts(all_of(_link(link.names) for link in links if link.names))
    part_of = {name: part for part in parts for name in part.names}
    members: dict[Formula, list[str]] = {}
    for name in doc.atoms:
        members.setdefault(part_of[name], []).append(name)
    rules: dict[Formula, list[Formula]] = {}
    for constraint in constraints:
        if constraint.names:
            rules.setdefault(part_of[constraint.names[0]], []).append(constraint)

    groups = []
    for part, atoms in members.items():
        leaves = tuple(doc.leaves[name] for name in atoms if name in doc.leaves)
        booleans = dict.fromkeys(name for leaf in leaves for _, name in leaf.conditions)
        circular = tuple(name for name in booleans if set(doc.formula(name).names) <= set(atoms))
        waits_for = tuple(name for name in booleans if name not in circular)
        groups.append(Group(tuple(atoms), leaves, all_of(rules.get(part, ())), waits_for, circular))
    return groups


def _circles(doc: Document, groups: list[Group]) -> list[Formula]:
    """Return a link from each group to each Boolean that it waits for and that waits for it."""
    group_of = {name: group for group in groups for name in group.atoms}

    def groups_of(*booleans: str) -> list[Group]:
        return [group_of[atom] for name in booleans for atom in doc.formula(name).names]

    return [
        _link((*group.atoms, *doc.formula(name).names))
        for group in groups
        if len(group.atoms) > 1  # the language already refuses a circle of lone leaves
        for name in group.waits_for
        if group in reachable(groups_of(name), lambda other: groups_of(*other.waits_for))
    ]


def _link(names: tuple[str, ...]) -> Formula:
    """Return a formula that matters only for the names that it holds together."""
    return any_of(map(variable, names))


class Outlook:
    """Where some variables stand: which are settled, and what could settle the rest."""

    def __init__(
        self,
        cases: Mapping[str, Mapping[Value, Formula]],
        assuming: Formula,
        group_of: Mapping[str, Group],
        judged: frozenset[Group],
        *,
        reads_once: bool,
    ) -> None:
        """If each case `reads_once`, all that is left of it matters, and nothing need be proved."""
        self.assuming, self._reads_once = assuming, reads_once and assuming is TRUE
        self._cases, self._group_of, self._judged = cases, group_of, judged
        self._open: dict[str, Group | None] = {}
        self.values: dict[str, Value | None] = {}
        self.undecided: list[Formula] = []
        for name, options in cases.items():
            # Options exclude one another, so the first that is possible is the only candidate.
            possible = ((o, when) for o, when in options.items() if self._can_hold(when))
            option, when = next(possible, (None, TRUE))
            self.values[name] = None if self._can_hold(~when) else option
            if self.values[name] is None:
                # The last option is whatever the others leave.
                self.undecided += list(options.values())[:-1]

    def group_to_ask(self, atom: str) -> Group | None:
        """Return an atom's group, if that is not yet judged and the atom still matters."""
        if atom not in self._open:
            group = self._group_of[atom]
            matters = group not in self._judged and (
                self._reads_once or any(depends_on(f, atom, self.assuming) for f in self.undecided)
            )
            self._open[atom] = group if matters else None
        return self._open[atom]

    @cached_property
    def groups_to_ask(self) -> tuple[Group, ...]:
        left = _atoms_in(when for options in self._cases.values() for when in options.values())
        return tuple(dict.fromkeys(filter(None, map(self.group_to_ask, left))))

    @cached_property
    def unavoidable(self) -> tuple[Group, ...]:
        """Groups to ask that no other answer could spare, as each alone decides a value."""
        # Where no atom repeats, a gate has several.
        narrow = (f for f in self.undecided if not self._reads_once or f.reads or (~f).reads)
        alone = (formula.names[0] for formula in narrow if len(formula.names) == 1)
        return tuple(dict.fromkeys(filter(None, map(self.group_to_ask, alone))))

    def _can_hold(self, formula: Formula) -> bool:
        return formula is not FALSE if self._reads_once else can_hold(self.assuming & formula)


class Theory:
    def __init__(self, doc: Document) -> None:
        self.doc = doc
        self.groups = find_groups(doc)
        self.group_of = {name: group for group in self.groups for name in group.atoms}
        self.constraints = doc.allowed
        self.provisions = frozenset(name for name, leaf in doc.leaves.items() if leaf.provision)
        self._constrained = [group for group in self.groups if group.constraint is not TRUE]
        remember = lru_cache(maxsize=_REMEMBERED_VALUES // (len(doc.atoms) + 8))
        self._by_values = remember(self._outlook_of_values)
        self._by_formulas = remember(self._outlook_of_formulas)
        self._rests = remember(self._rests_of)
        self._cases = remember(self._cases_of)
        self.claim = remember(self._claim)

    def __reduce__(self) -> tuple[object, ...]:
        return theory_of, (self.doc,)

    def outlook(
        self, names: tuple[str, ...], values: Values, assumptions: Formula = TRUE
    ) -> Outlook:
        """Return where these variables stand, given these values.

        A group's constraint counts once the group is judged: it never replaces a judgement.
        `assumptions` are what else is known of atoms that have no value and are never judged.
        """
        known = tuple(map(values.get, self.doc.atoms, repeat(_UNASKED)))
        return self._by_values(names, known, assumptions)

    def _claim(self, name: str, value: Value) -> tuple[Formula, Formula]:
        """Return when a variable has this value, and when it has another."""
        formula = self.doc.formula(name, value)
        return formula, ~formula

    def _cases_of(self, names: tuple[str, ...]) -> tuple[list[Formula], tuple[Formula, ...], bool]:
        """Return the formula of each option, all their parts, and whether each `reads_once`."""
        cases = [self.doc.formula(n, option) for n in names for option in self.doc.options(n)]
        return cases, parts_of(cases), all(case.reads_once for case in cases)

    def _rests_of(
        self, names: tuple[str, ...], known: tuple[Scalar | None, ...]
    ) -> tuple[tuple[Formula, ...], Iterable[str]]:
        """Return what is left of each option's formula, and the atoms in those."""
        values = {atom: v for atom, v in zip(self.doc.atoms, known, strict=True) if v is not None}
        whole, parts, _ = self._cases(names)
        cases = tuple(map(rebuild(parts, filling_in(values)).get, whole, whole))
        return cases, _atoms_in(cases)

    def _outlook_of_values(
        self, names: tuple[str, ...], known: tuple[Any, ...], assumptions: Formula
    ) -> Outlook:
        values = {a: v for a, v in zip(self.doc.atoms, known, strict=True) if v is not _UNASKED}
        cases, left = self._rests(names, tuple(map(values.get, self.doc.atoms)))
        # An atom of a judged group is left only if it was sought in vain, or is not given.
        stuck = {self.group_of[a] for a in left if a in values or a not in self.doc.leaves}
        judged = frozenset(group for group in stuck if values.keys() >= group.leaf_names)
        rules = (
            g.constraint.given(values) for g in (self._constrained if judged else ()) if g in judged
        )
        return self._by_formulas(names, cases, all_of(rules) & assumptions, judged)

    def _outlook_of_formulas(
        self,
        names: tuple[str, ...],
        cases: tuple[Formula, ...],
        assuming: Formula,
        judged: frozenset[Group],
    ) -> Outlook:
        """Return the outlook that all sets of values which leave these formulas share."""
        whens, reads_once = iter(cases), self._cases(names)[2]
        options = {name: {o: next(whens) for o in self.doc.options(name)} for name in names}
        return Outlook(options, assuming, self.group_of, judged, reads_once=reads_once)


def _atoms_in(formulas: Iterable[Formula]) -> Iterable[str]:
    return dict.fromkeys(atom for part in parts_of(formulas) for atom in part.reads)


@lru_cache(maxsize=32)
def theory_of(doc: Document) -> Theory:
    return Theory(doc)


@lru_cache(maxsize=1 << 14)
def allows(constraint: Formula, values: tuple[tuple[str, Scalar | None], ...]) -> bool:
    return can_hold(constraint.given(dict(values)))
