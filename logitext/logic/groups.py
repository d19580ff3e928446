"""Sort a document's atoms into the groups that must be judged whole.

Constraints link atoms into groups. A leaf that refers to a Boolean waits for that Boolean's groups;
where that would have a group wait for itself, all those groups become one.
"""

from dataclasses import dataclass
from functools import cached_property

from logitext.language.document import NLTC, Document
from logitext.language.formulas import TRUE, Formula, all_of, any_of, reachable, variable
from logitext.logic.cases import independent_parts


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
    """A link from each group to each Boolean that it waits for and that waits for it."""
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
    """A formula that matters only for the names that it holds together."""
    return any_of(map(variable, names))
