"""The account of a cover: what became of every target."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from textwrap import shorten
from typing import Literal, get_args

from logitext.classifying.explanation import show, show_values
from logitext.language.document import Value
from logitext.language.formulas import Scalar
from logitext.logic.mutation import MutationScore
from logitext.logic.space import Space
from logitext.models.budget import Usage
from logitext.solver.confirmation import Disagreement
from logitext.solver.coverage.suspicions import Suspicion
from logitext.solver.witnesses import Witness

Fate = Literal["covered", "impossible", "suspect", "refused", "failed", "not reached"]
_MOST_SHOWN = 5
_WIDTH = 80
_UNCOVERED: dict[Fate, str] = {
    "suspect": "suspect (needing values that the writer never combined)",
    "refused": "refused by the writer",
    "failed": "failed (tried without success)",
    "not reached": "not reached",
    "impossible": "more ruled out by the policy's logic",
}


@dataclass(frozen=True, slots=True)
class Target:
    """One thing that a criterion asks a suite to show, and what became of it."""

    label: str
    fate: Fate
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
    """Every leaf and input."""
    outputs: Mapping[str, Value]
    seeded: bool
    """It is one of the user's own messages."""
    variant: str = ""
    """How its texts were changed from those of the case that has this number. None was judged."""


class LazyCases(Sequence[Case]):
    """Made as they are read, since a cover may hold very many."""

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
            {atom: values[atom] for atom in space.doc.atoms},
            {name: space.output(name, witness.bits) for name in space.doc.outputs},
            witness.seeded,
        )


@dataclass(frozen=True, slots=True)
class Report:
    criterion: str
    counts: Counter[Fate]
    """How many targets met each fate. Each count is also an attribute."""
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
    """Texts that were left out, as the independent judge read a deciding leaf otherwise."""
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
        for fate, count in self.counts.items():
            object.__setattr__(self, fate.replace(" ", "_"), count)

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
            f"{n:,} {words}" for fate, words in _UNCOVERED.items() if (n := self.counts[fate])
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
            "The writer did not manage a message with these values:",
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


def count_fates(targets: Iterable[Target]) -> Counter[Fate]:
    """Every fate has a count, if only 0, and they are always in the same order."""
    counts: Counter[Fate] = Counter(dict.fromkeys(get_args(Fate), 0))
    counts.update(target.fate for target in targets)
    return counts
