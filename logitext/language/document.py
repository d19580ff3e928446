"""A checked document: its variables, its formulas, and the clauses that a model judges."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from logitext.errors import InputError
from logitext.language.choices import Order
from logitext.language.diagnostics import Source, Span
from logitext.language.exact import ExactTest
from logitext.language.formulas import (
    Formula,
    Quantity,
    Scalar,
    all_of,
    equals,
    literal,
    reachable,
    variable,
)
from logitext.language.numbers import Sum, exactly
from logitext.language.observations import LeafDoubt
from logitext.language.temporal import Branching, Memory

Value = Scalar
"""What a variable can be: a truth value, a number, a text, or one option of a choice."""
Type = Literal["bool", "int", "real"]


class Provision(NamedTuple):
    """A passage of the policy that is marked as an `item` or an `exception`, in its own words."""

    is_exception: bool
    start: int
    end: int
    """Where its words stand in the context of its NLTC."""


@dataclass(frozen=True, slots=True)
class NLTC:
    """A natural language text constraint: a clause that a model judges (Section 3.2 of the paper).

    The paper's `(v, c, {u: p}, d)` are `name`, `clause`, `phrases` with `conditions`, and
    `context`. NLTCs are the leaves of the logic, so `Document.leaves` holds them.
    """

    name: str
    clause: str
    span: Span
    texts: tuple[str, ...]
    """The text variables that it reads."""
    phrases: tuple[tuple[str, str], ...]
    """Each `where` phrase that stands for a text, with the text's variable."""
    conditions: tuple[tuple[str, str], ...]
    """Each `where` phrase that stands for a Boolean, with the Boolean's variable."""
    lead: str
    """The prose between the clause and the paragraph's start, or the clause before."""
    context: str
    """The prose of the file that it is from."""
    type: Type = "bool"
    examples: tuple[tuple[str, bool], ...] = ()
    """Texts that the author says it holds of, or does not."""
    provision: Provision | None = None
    """Set if the clause describes a kind of content, and is not a statement."""
    provisions: tuple[Provision, ...] = ()
    """All those of its file, in reading order."""


@dataclass(frozen=True, slots=True)
class Rule:
    """A definition or a constraint as written, so its formula may name other definitions."""

    formula: Formula
    span: Span


@dataclass(frozen=True, slots=True)
class Goal:
    """A claim to be proved. It changes no verdict."""

    formula: Formula
    span: Span
    memories: Mapping[str, Memory]
    """What it remembers beyond what the document does."""
    branchings: Mapping[str, Branching]


@dataclass(frozen=True, eq=False, repr=False)
class Document:
    source: Source
    used: Mapping[tuple[Source, str], Source]
    """The other files, by the file that uses each and the path written there."""
    prose: str
    """The author's prose without code blocks, and with `…` where statements stand."""
    texts: tuple[str, ...]
    inputs: tuple[str, ...]
    """The values that the caller gives, or that are chosen when writing."""
    defaults: Mapping[str, Scalar]
    """What inputs are when a message does not give them."""
    leaves: Mapping[str, NLTC]
    tests: Mapping[str, ExactTest]
    """Each by the name of a definition that is just that test, or else by its words."""
    doubts: Mapping[str, LeafDoubt]
    """By names such as `unsure(threat)`. Each gets its value when its leaf is judged."""
    definitions: Mapping[str, Rule]
    """Each after those that it reads. A choice has one for each option, under `option_name`."""
    choices: Mapping[str, tuple[str, ...]]
    """The options of each choice, and of each input that has named values."""
    orders: Mapping[str, Order]
    """For those whose options are in order, the type that says so."""
    quantities: Mapping[str, Quantity]
    """The atoms that are numbers or named values."""
    sums: Mapping[str, Sum]
    """Every name that is a number, atom or not."""
    constraints: tuple[Rule, ...]
    memories: Mapping[str, Memory]
    """Its past-time operators, by their words. With any, it is about conversations."""
    goals: tuple[Goal, ...]
    outputs: tuple[str, ...]
    lists_outputs: bool
    """Its header names them. Otherwise they are whatever no rule reads."""
    variables: tuple[str, ...]
    """Every name that a result has a value for, in reading order."""

    def __repr__(self) -> str:
        outputs = ", ".join(self.outputs)
        return f"<Document {self.source.name}: {len(self.leaves)} leaves; outputs {outputs}>"

    @property
    def path(self) -> Path | None:
        """The file that it was loaded from, whatever the working directory has become."""
        return self.source.path

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of its text and then any that it uses, whatever their line ends."""
        texts = "\0".join(source.text for source in (self.source, *self.used.values()))
        return hashlib.sha256(texts.encode(errors="surrogatepass")).hexdigest()

    @cached_property
    def atoms(self) -> tuple[str, ...]:
        """The variables and the bits of memory from which every other value follows."""
        return (*self.observed, *self.inputs, *self.bits)

    @cached_property
    def observed(self) -> Collection[str]:
        """The atoms that the texts decide."""
        return dict.fromkeys([*self.leaves, *self.doubts, *self.tests])

    @property
    def bits(self) -> tuple[str, ...]:
        return tuple(bit for memory in self.memories.values() for bit in memory.updates)

    @cached_property
    def allowed(self) -> Formula:
        """The formula that every constraint holds, in terms of atoms."""
        return all_of(self.expand(rule.formula) for rule in self.constraints)

    def for_one_message(self) -> "Document":
        """The same document with its bits of memory as inputs, so that it takes one message."""
        inputs, names = self.inputs + self.bits, self.variables + self.bits
        return replace(self, memories={}, inputs=inputs, variables=names) if self.memories else self

    def require_outputs(self) -> None:
        if not self.outputs:
            raise InputError(f"{self.source.name} has no clause or definition to classify by")

    def require_timeless(self, job: str) -> None:
        for words, memory in self.memories.items():
            place = f"{memory.span.source.name}, line {memory.span.line}"
            raise InputError(
                f"{job} takes one message at a time, but `{words}` ({place}) is about a "
                "conversation; use `logitext monitor` or `lt.Monitor`"
            )

    def expand(self, formula: Formula) -> Formula:
        """Return the same formula over atoms alone."""
        return formula.replace(self._expanded)

    def formula(self, name: str, value: Value = True) -> Formula:
        """Return the formula that a variable has this value, in terms of atoms."""
        return self.expand(self.claim(name, value))

    def claim(self, name: str, value: Value) -> Formula:
        """Return the formula that a variable has this value, in the author's own names."""
        if isinstance(value, str):
            quantity = self.quantities.get(name)
            return equals(quantity, value) if quantity else variable(option_name(name, value))
        if name in self.sums:
            return self.sums[name].compared("==", exactly(value))
        return literal(name, bool(value))

    def options(self, name: str) -> tuple[Value, ...]:
        """Return the values that a Boolean or a choice can be compared with."""
        return self.choices.get(name, (True, False))

    def atoms_behind(self, formulas: Iterable[Formula]) -> list[str]:
        """Return the atoms that these read, and those that the judging of those depends on."""

        def behind(atom: str) -> list[str]:
            if doubt := self.doubts.get(atom):
                return [doubt.leaf]
            conditions = self.leaves[atom].conditions if atom in self.leaves else ()
            return [name for _, boolean in conditions for name in self.formula(boolean).names]

        return reachable((atom for formula in formulas for atom in formula.names), behind)

    def words_of(self, name: str) -> str:
        """Return what an atom says beyond its name, if anything."""
        if doubt := self.doubts.get(name):
            return f"the judge's confidence in `{doubt.leaf}` is below {doubt.confidence}"
        if test := self.tests.get(name):
            return "" if test.words == name else test.words
        return self.leaves[name].clause if name in self.leaves else ""

    def strictest_first(self, name: str) -> tuple[Value, ...]:
        """Return its options from the top of their order, or else as they are written."""
        return self.options(name)[:: -1 if name in self.orders else 1]

    @cached_property
    def _expanded(self) -> dict[str, Formula]:
        expanded: dict[str, Formula] = {}
        for name, rule in self.definitions.items():
            expanded[name] = rule.formula.replace(expanded)
        return expanded


def option_name(choice: str, option: str) -> str:
    """The Boolean that says that a choice has this value. No author's name can clash with it."""
    return f'{choice} == "{option}"'
