"""The assignments that a search may try, as bits: one for each atom that is still free."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from logitext.language.document import Document, Value
from logitext.language.formulas import (
    TRUE,
    Formula,
    Gate,
    Scalar,
    Values,
    Variable,
    all_of,
    having,
    literal,
)
from logitext.logic.arithmetic import Comparisons
from logitext.logic.cases import essential
from logitext.logic.sat import Solver


class Cube(NamedTuple):
    """Values for the atoms in `mask`. Outside it, `bits` is zero."""

    mask: int = 0
    bits: int = 0

    def holds_in(self, assignment: int) -> bool:
        return assignment & self.mask == self.bits

    def includes(self, other: "Cube") -> bool:
        return self.mask & other.mask == other.mask and self.bits & other.mask == other.bits

    def joined(self, other: "Cube") -> "Cube":
        return Cube(self.mask | other.mask, self.bits | other.bits)

    def within(self, mask: int) -> "Cube":
        return Cube(self.mask & mask, self.bits & mask)


def single_bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest
        mask ^= lowest


class Space:
    """Its atoms are the free Boolean leaves and inputs, and the comparisons of free numbers."""

    def __init__(self, doc: Document, required: Mapping[str, Value], fixed: Mapping[str, Scalar]):
        """`fixed` atoms are out of the search's hands; `required` values are what it must meet."""
        self.doc = doc
        self.fixed = fixed
        demands = (doc.formula(name, value) for name, value in required.items())
        self.required = formula = all_of([doc.allowed, *demands]).given(fixed)
        """In terms of numbers, where `formula` has a variable for each comparison."""
        defined = (doc.formula(name).given(fixed) for name in doc.definitions if doc.quantities)
        self.comparisons = Comparisons([*defined, formula])
        self.formula = self.comparisons.abstract(formula) & self.comparisons.consistent
        self.quantities = [q for name, q in doc.quantities.items() if name not in fixed]

        booleans = [atom for atom in doc.atoms if atom not in fixed and atom not in doc.quantities]
        self.atoms = (*booleans, *self.comparisons.by_name)
        self.bit = {atom: 1 << place for place, atom in enumerate(self.atoms)}
        self.everything = (1 << len(self.atoms)) - 1
        self.constrained = self.mask(self.formula.names)
        self.allows = _Circuit(self.formula, self.bit)
        self.outputs = {n: [self._when(n, value) for value in doc.options(n)] for n in doc.outputs}
        """When each output has each of its values."""
        self._circuits = {
            name: [_Circuit(when, self.bit) for when in whens]
            for name, whens in self.outputs.items()
        }
        self.output = lru_cache(1 << 12)(self._output)
        self._possible: dict[Cube, bool] = {}
        self._numbers: dict[Cube, Mapping[str, Scalar] | None] = {}

    @cached_property
    def solver(self) -> Solver:
        return Solver(self.formula)

    def mask(self, atoms: Iterable[str]) -> int:
        return sum(self.bit.get(atom, 0) for atom in atoms)

    def sources(self, atom: str) -> tuple[str, ...]:
        """The document's variables that decide an atom."""
        comparison = self.comparisons.by_name.get(atom)
        return comparison.reads if comparison else (atom,)

    def decided_by(self, names: Iterable[str]) -> int:
        """The atoms that any of these variables has a say in."""
        wanted = set(names)
        return self.mask(atom for atom in self.atoms if not wanted.isdisjoint(self.sources(atom)))

    def assignment(self, values: Values) -> int:
        """The bits that these values of all the document's atoms amount to."""
        true = (name for name, c in self.comparisons.by_name.items() if c.given(values) is TRUE)
        return self.mask(filter(values.get, values)) | self.mask(true)

    def wanted(self, cube: Cube) -> Mapping[str, Scalar] | None:
        """The cube's values, with numbers that bear out its comparisons; `None` if none can."""
        values = self.values(cube)
        if not self.quantities:
            return values
        compared = cube.within(self.mask(self.comparisons.by_name))
        if compared not in self._numbers:
            self._numbers[compared] = self.comparisons.numbers(values, self.quantities)
        numbers = self._numbers[compared]
        return None if numbers is None else {**values, **numbers}

    def full(self, assignment: int) -> Cube:
        return Cube(self.everything, assignment)

    def cube(self, values: Values) -> Cube:
        return Cube(self.mask(values), self.mask(filter(values.get, values)))

    def values(self, cube: Cube) -> dict[str, bool]:
        if cube.mask == self.everything:
            return {atom: cube.bits & bit != 0 for atom, bit in self.bit.items()}
        bits = single_bits(cube.mask)
        return {self.atoms[bit.bit_length() - 1]: cube.bits & bit != 0 for bit in bits}

    def literals(self, cube: Cube) -> list[Formula]:
        return [literal(atom, value) for atom, value in self.values(cube).items()]

    def without(self, cube: Cube) -> Formula:
        return ~having(self.values(cube))

    def is_possible(self, cube: Cube) -> bool:
        """The space itself is never empty: that is found out before a search begins."""
        cube = cube.within(self.constrained)
        if cube not in self._possible:
            self._possible[cube] = not cube.mask or self.solver.allows(self.literals(cube))
        return self._possible[cube]

    def complete(self, cube: Cube, near: int, avoiding: Sequence[Cube] = ()) -> int | None:
        """An allowed assignment with these values, and otherwise as like `near` as it can be."""
        required = [*self.literals(cube), *map(self.without, avoiding)]
        return self.nearest(self.solver, required, (), near)

    def nearest(
        self, solver: Solver, required: Sequence[Formula], wishes: Sequence[Formula], near: int
    ) -> int | None:
        granted = solver.prefer(required, [*wishes, *self.literals(self.full(near))])
        if granted is None:
            return None
        kept = zip(self.bit.values(), granted[len(wishes) :], strict=True)
        return near ^ sum(bit for bit, same in kept if not same)

    def enough(self, cube: Cube, assignment: int) -> Cube:
        """The cube, and as little more of the assignment as keeps all the rest allowed."""
        rest = self.values(self.full(assignment).within(self.constrained & ~cube.mask))
        # Let go of true values first: leaving something out is easier than putting it in.
        rest = dict(sorted(rest.items(), key=lambda item: not item[1]))
        return cube.joined(self.cube(essential(self.formula.given(self.values(cube)), rest)))

    def _output(self, name: str, assignment: int) -> Value:
        options = zip(self.doc.options(name), self._circuits[name], strict=True)
        return next(value for value, holds in options if holds(assignment))

    def _when(self, name: str, value: Value) -> Formula:
        formula = self.doc.formula(name, value).given(self.fixed)
        return self.comparisons.abstract(formula) if self.quantities else formula


class _Circuit:
    """Evaluates a formula on bits. Each gate's value becomes one more bit."""

    def __init__(self, formula: Formula, atoms: Mapping[str, int]) -> None:
        self._gates: list[tuple[int, int, list[tuple[int, int, int]]]] = []
        wires: dict[Formula, Cube] = {}
        for node in formula.nodes:
            if isinstance(node, Variable):
                wires[node] = Cube(atoms[node.name], atoms[node.name])
            elif isinstance(node, Gate):
                bit = 1 << (len(atoms) + len(self._gates))
                wires[node] = Cube(bit, bit)
                self._gates.append((bit, node.bound, _bundles(node, wires)))
            else:
                mask, bits = wires[node.terms[0]]
                wires[node] = Cube(mask, mask ^ bits)
        self._result = wires[formula]

    def __call__(self, bits: int) -> bool:
        for bit, bound, bundles in self._gates:
            for weight, high, low in bundles:
                bound -= weight * ((bits & high).bit_count() + (~bits & low).bit_count())
            if bound <= 0:
                bits |= bit
        return self._result.holds_in(bits)


def _bundles(gate: Gate, wires: Mapping[Formula, Cube]) -> list[tuple[int, int, int]]:
    """For each weight, the bits that count when they are set and those that count when clear."""
    bundles: dict[int, tuple[int, int]] = {}
    for weight, term in zip(gate.weights, gate.terms, strict=True):
        (high, low), (mask, bits) = bundles.get(weight, (0, 0)), wires[term]
        bundles[weight] = (high | bits, low | mask ^ bits)
    return [(weight, high, low) for weight, (high, low) in bundles.items()]
