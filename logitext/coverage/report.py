"""The account of a cover: what became of every target, and which values no text had together.

Such values are offered as a constraint only on strong evidence, as a wrong one changes verdicts.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, product
from textwrap import shorten
from typing import Literal, get_args

from logitext.classifying.explanation import show, show_values
from logitext.coverage.mutation import MutationScore
from logitext.language.document import Value
from logitext.language.formulas import Scalar
from logitext.logic.deadline import OutOfTime, check_time
from logitext.logic.sat import satisfiable
from logitext.logic.space import Cube, Space
from logitext.models.budget import Usage
from logitext.solver.confirmation import Disagreement
from logitext.solver.witnesses import Witness

# If one text in seven broke a rule, 20 texts would show it 19 times in 20.
_LEAST_TEXTS = 20
_CHANGES_SHOWN = 6
TargetStatus = Literal["covered", "impossible", "suspect", "refused", "failed", "not reached"]
_MOST_SHOWN = 5
_WIDTH = 80
_UNCOVERED: dict[TargetStatus, str] = {
    "suspect": "suspect (needing values that the writer never combined)",
    "refused": "refused by the writer",
    "failed": "failed (tried without success)",
    "not reached": "not reached",
    "impossible": "more ruled out by the policy's logic",
}


@dataclass(frozen=True, slots=True)
class Suspicion:
    values: Mapping[str, bool]
    attempts: int
    """How often the writer was asked for these values, and missed."""
    texts: int
    """How many texts the rule against them applies to. All of them obey it."""
    constraint: str | None = None
    """That rule as a line for a code block, if the evidence is strong."""
    changes: tuple[str, ...] = ()
    """How the rule could change the verdict of a message that is judged to have these values."""

    def __str__(self) -> str:
        if not self.constraint:
            return f"{show_values(self.values)}  ({self.attempts:,} tries)"
        return (
            f"{self.constraint}  # held in {self.texts:,} texts and {self.attempts:,} tries to "
            f"break it; could change {', '.join(self.changes) or 'no verdict'}"
        )


def suspicion_of(space: Space, cube: Cube, attempts: int, seen: Counter[int]) -> Suspicion:
    """The evidence against a suspect. `seen` counts each assignment's texts, disputed or not."""
    values = space.values(cube)
    texts = sum(count for bits, count in seen.items() if _puts_to_the_test(cube, bits))
    is_thin = texts < _LEAST_TEXTS or any(map(cube.holds_in, seen))
    if is_thin or values.keys() & space.doc.doubts.keys():  # No constraint can read a doubt.
        return Suspicion(values, attempts, texts)
    present = " and ".join(name for name, value in values.items() if value)
    absent = " or ".join(name for name, value in values.items() if not value)
    constraint = f"Implies({present}, {absent})" if absent else f"not ({present})"
    try:
        changes = list(islice(_changes(space, values), _CHANGES_SHOWN + 1))
    except OutOfTime:  # A rule is never offered without its consequences.
        return Suspicion(values, attempts, texts)
    changes[_CHANGES_SHOWN:] = ["and more"] * (len(changes) > _CHANGES_SHOWN)
    return Suspicion(values, attempts, texts, constraint, tuple(changes))


def _puts_to_the_test(cube: Cube, assignment: int) -> bool:
    """Return whether it has the rule's premise. A leaf that never changed gives no rule."""
    present = assignment & cube.bits
    missing = (present ^ cube.bits).bit_count()
    return bool(present) and missing == (cube.mask == cube.bits)


def _changes(space: Space, values: Mapping[str, bool]) -> Iterator[str]:
    """The changes of verdict that could follow from flipping a leaf to mend the constraint."""
    mended = [{**values, name: not values[name]} for name in values if name in space.doc.leaves]
    for output, formulas in space.outputs.items():
        whens = dict(zip(space.doc.options(output), formulas, strict=True))
        before = {
            option: formula
            for option, when in whens.items()
            if satisfiable(formula := (space.formula & when).given(values))
        }
        for old, new in product(before, whens):
            check_time()
            if old != new and any(satisfiable(before[old] & whens[new].given(m)) for m in mended):
                yield f"{output} from {show(old)} to {show(new)}"


@dataclass(frozen=True, slots=True)
class Target:
    """One thing that a criterion asks a suite to show, and what became of it."""

    label: str
    status: TargetStatus
    cases: tuple[int, ...] = ()
    """The numbers of the cases that cover it: two for an MC/DC target, else one."""
    blame: tuple[Suspicion, ...] = ()
    cause: str = ""
    """The model's words, if it refused."""


@dataclass(frozen=True, slots=True)
class Case:
    """One test of the suite."""

    number: int
    texts: Mapping[str, str]
    values: Mapping[str, Scalar]
    """Every input, and every leaf but those that the independent judge read otherwise."""
    outputs: Mapping[str, Value]
    seeded: bool
    """It is one of the user's own messages."""
    variant: str = ""
    """How its texts were changed from those of the case that has this number. None was judged."""

    @property
    def source(self) -> str:
        origin = "seeded" if self.seeded else "written"
        return f"variant: {self.variant}" if self.variant else origin


class LazyCases(Sequence[Case]):
    """The cases of a suite, made as they are read, since a cover may hold very many."""

    def __init__(self, space: Space, witnesses: Sequence[Witness]) -> None:
        self._space, self._witnesses = space, witnesses

    def __len__(self) -> int:
        return len(self._witnesses)

    def __getitem__(self, place: int) -> Case:  # type: ignore[override]
        space, witness = self._space, self._witnesses[place]
        values = {**space.fixed, **space.values(space.full(witness.bits)), **witness.numbers}
        return Case(
            witness.number,
            witness.texts,
            {atom: values[atom] for atom in space.doc.atoms if atom not in witness.objections},
            {name: space.output(name, witness.bits) for name in space.doc.outputs},
            witness.seeded,
        )


@dataclass(frozen=True, slots=True)
class Report:
    criterion: str
    counts: Counter[TargetStatus]
    """How many targets have each status. Each count is also an attribute."""
    targets: Sequence[Target]
    """Every target; under `all`, which can have millions, only some of the uncovered ones."""
    cases: Sequence[Case]
    stopped: str | None
    """The limit or the failure that ended the search early."""
    usage: Usage
    obstacles: Sequence[Suspicion] = ()
    """The values that the suspect targets need, and that the writer did not manage."""
    seeded: int = 0
    """How many of the covered targets the user's own messages cover."""
    disputed: Sequence[Disagreement] = ()
    """Texts that were left out, as the independent judge read a leaf otherwise."""
    failing: Sequence[Disagreement] = ()
    """The user's messages to which the judge does not give the user's labels."""
    scoring: Callable[[], MutationScore | None] = field(default=lambda: None, repr=False)
    covered: int = field(init=False)
    impossible: int = field(init=False)
    suspect: int = field(init=False)
    refused: int = field(init=False)
    failed: int = field(init=False)
    not_reached: int = field(init=False)

    def __post_init__(self) -> None:
        for status, count in self.counts.items():
            object.__setattr__(self, status.replace(" ", "_"), count)

    @property
    def suspicions(self) -> list[Suspicion]:
        """The obstacles that have evidence enough to suggest a constraint."""
        return [each for each in self.obstacles if each.constraint]

    @property
    def total(self) -> int:
        return self.counts.total()

    @property
    def possible(self) -> int:
        return self.total - self.impossible

    @property
    def score(self) -> MutationScore | None:
        """The small mistakes in the logic that the suite would catch; `None` for conversations."""
        return self.scoring()

    @property
    def complete(self) -> bool:
        return self.covered == self.possible

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        others = [
            f"{n:,} {words}" for status, words in _UNCOVERED.items() if (n := self.counts[status])
        ]
        yield (
            f"{self.criterion}: covered {self.covered:,} of {self.possible:,} possible targets"
            + (f" ({self.seeded:,} by your own messages)" if self.seeded else "")
            + (f"; {', '.join(others)}" if others else "")
        )
        if self.stopped and not self.complete:
            yield f"the search stopped because {self.stopped}"
        if self.disputed:
            leaves = Counter(leaf for each in self.disputed for leaf in each.instead)
            counts = ", ".join(f"{leaf} ({n:,})" for leaf, n in leaves.most_common(_MOST_SHOWN))
            yield f"the judges disagree on {len(self.disputed):,} more, over {counts}"
        yield from _under(
            "No message with these values was accepted:",
            [each for each in self.obstacles if not each.constraint],
        )
        yield from _under(
            "No text broke these rules. If one always holds, add it to the policy:", self.suspicions
        )
        yield from _under(
            "These tests fail, as the judge contradicts your label:", [*map(_failure, self.failing)]
        )


def _under(heading: str, items: Sequence[object]) -> Iterator[str]:
    if items:
        yield heading
        yield from (f"  {item}" for item in items[:_MOST_SHOWN])
    if len(items) > _MOST_SHOWN:
        yield f"  # and {len(items) - _MOST_SHOWN:,} more"


def _failure(seed: Disagreement) -> str:
    name = next(name for name, label in seed.instead.items() if seed.verdict[name] != label)
    return (
        f"{shorten(' | '.join(seed.texts.values()), _WIDTH)!r}: you say {name}="
        f"{show(seed.instead[name])}, and the judge {show(seed.verdict[name])} "
        f"({shorten(show_values(seed.verdict.reason(name)), _WIDTH)})"
    )


def count_statuses(targets: Iterable[Target]) -> Counter[TargetStatus]:
    """Return a count for every status, if only 0, and always in the same order."""
    counts: Counter[TargetStatus] = Counter(dict.fromkeys(get_args(TargetStatus), 0))
    counts.update(target.status for target in targets)
    return counts
