"""The assignments that a search may try, as bits: one for each atom that is still free.

Formulas are evaluated on many assignments at once. A *column* has one bit for each of them.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, reduce
from operator import and_, or_
from typing import NamedTuple

from logitext.language.document import Document, Value
from logitext.language.formulas import (
    TRUE,
    Formula,
    Gate,
    Scalar,
    Values,
    all_of,
    literal,
    parts_of,
    variable,
)
from logitext.logic.arithmetic import Comparisons
from logitext.logic.sat import Solver, satisfiable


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
        self.outputs = {n: [self._when(n, value) for value in doc.options(n)] for n in doc.outputs}
        """When each output has each of its values."""
        self.literal = {bit: (~variable(atom), variable(atom)) for atom, bit in self.bit.items()}
        """For each atom's bit: that it is false, and that it is true."""
        self.holds = lru_cache(1 << 12)(self._evaluate)
        """Whether a formula is true of an assignment."""
        self._numbers: dict[Cube, Mapping[str, Scalar] | None] = {}

    def mask(self, atoms: Iterable[str]) -> int:
        return sum(self.bit.get(atom, 0) for atom in atoms)

    def sources(self, atom: str) -> tuple[str, ...]:
        """Return the document's variables that decide an atom."""
        comparison = self.comparisons.by_name.get(atom)
        return comparison.reads if comparison else (atom,)

    def decided_by(self, names: Iterable[str]) -> int:
        """Return the atoms that any of these variables has a say in."""
        wanted = set(names)
        return self.mask(atom for atom in self.atoms if not wanted.isdisjoint(self.sources(atom)))

    def assignment(self, values: Values) -> int:
        """Return the bits that these values of all the document's atoms amount to."""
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

    def claims(self, cube: Cube) -> list[Formula]:
        """Return the cube's values, with its comparisons in terms of their numbers."""
        return [each.replace(self.comparisons.by_name) for each in self.literals(cube)]

    def full(self, assignment: int) -> Cube:
        return Cube(self.everything, assignment)

    def cube(self, values: Values) -> Cube:
        return Cube(self.mask(values), self.mask(filter(values.get, values)))

    def values(self, cube: Cube) -> dict[str, bool]:
        bits = single_bits(cube.mask)
        return {self.atoms[bit.bit_length() - 1]: cube.bits & bit != 0 for bit in bits}

    def literals(self, cube: Cube) -> list[Formula]:
        return [self.literal[bit][cube.bits & bit != 0] for bit in single_bits(cube.mask)]

    def without(self, cube: Cube) -> Formula:
        """Return the blocking clause of these values."""
        return ~all_of(self.literals(cube))

    def is_possible(self, cube: Cube) -> bool:
        """Return whether an allowed assignment has these values. The space is never empty."""
        cube = cube.within(self.constrained)
        return not cube.mask or satisfiable(all_of([self.formula, *self.literals(cube)]))

    def enough(self, cube: Cube, assignment: int) -> Cube:
        """Return the cube, and as little more of the assignment as keeps all the rest allowed."""
        rest = self.values(self.full(assignment).within(self.constrained & ~cube.mask))
        # True values are let go first, as leaving something out is easier than putting it in.
        spare = {literal(name, rest[name]): name for name in sorted(rest, key=rest.__getitem__)}
        needed = Solver(~self.formula.given(self.values(cube))).blame(list(spare))
        return cube.joined(self.full(assignment).within(self.mask(map(spare.__getitem__, needed))))

    def allows(self, assignment: int) -> bool:
        return self.holds(self.formula, assignment)

    def output(self, name: str, assignment: int) -> Value:
        options = zip(self.doc.options(name), self.outputs[name], strict=True)
        return next(value for value, when in options if self.holds(when, assignment))

    def _evaluate(self, formula: Formula, assignment: int) -> bool:
        return bool(evaluate(formula, lambda atom: assignment & self.bit[atom.reads[0]] > 0, 1, {}))

    def _when(self, name: str, value: Value) -> Formula:
        formula = self.doc.formula(name, value).given(self.fixed)
        return self.comparisons.abstract(formula) if self.quantities else formula


def evaluate(
    formula: Formula, read: Callable[[Formula], int], everyone: int, known: dict[Formula, int]
) -> int:
    """The formula's column, from those that `read` gives its atoms. Its parts join the `known`."""
    for part in parts_of([formula], known) if known else formula.nodes:
        terms = map(known.__getitem__, part.terms)
        known[part] = read(part) if part.reads else combine(part, terms, everyone)
    return known[formula]


def combine(node: Formula, terms: Iterable[int], everyone: int) -> int:
    """Return the column of a gate or a negation, from those of its terms."""
    if not isinstance(node, Gate):
        return everyone ^ next(iter(terms))
    if node.needs_all:
        return reduce(and_, terms, everyone)
    if node.bound == 1:
        return reduce(or_, terms, 0)
    # Add in binary, a column a digit, from a start that makes the bound carry into the top digit.
    top = sum(node.weights).bit_length()
    digits = [everyone * ((1 << top) - node.bound >> place & 1) for place in range(top + 1)]
    for weight, term in zip(node.weights, terms, strict=True):
        for lowest in range(weight.bit_length()):
            place, carry = lowest, term * (weight >> lowest & 1)
            while carry:
                digits[place], carry = digits[place] ^ carry, digits[place] & carry
                place += 1
    return digits[top]
