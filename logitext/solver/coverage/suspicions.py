"""Values that no text had together, and whether that says more about texts than about the writer.

A constraint overrules the judge on real messages, so a wrong one changes verdicts unseen.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product

from logitext.classifying.explanation import show, show_values
from logitext.logic.deadline import OutOfTime, check_time
from logitext.logic.sat import satisfiable
from logitext.logic.space import Cube, Space

# If one text in seven broke a rule, 20 texts would show it 19 times in 20.
_LEAST_TEXTS = 20
_LEAST_ATTEMPTS = 10
_CHANGES_SHOWN = 6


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
    """`seen` counts the texts of each assignment, whether or not a second judge agreed."""
    values = space.values(cube)
    texts = sum(count for bits, count in seen.items() if _puts_to_the_test(cube, bits))
    is_thin = attempts < _LEAST_ATTEMPTS or texts < _LEAST_TEXTS or any(map(cube.holds_in, seen))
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
    """It has the rule's premise. A leaf that was never true, or never false, gives no rule."""
    present = assignment & cube.bits
    missing = (present ^ cube.bits).bit_count()
    return bool(present) and missing == (cube.mask == cube.bits)


def _changes(space: Space, values: Mapping[str, bool]) -> Iterator[str]:
    """A broken constraint is mended by turning one of its leaves."""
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
