"""Messages with the verdicts that they should get: what readers yield and analyses take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from logitext.language.document import Value


@dataclass(frozen=True, slots=True)
class LabelledRow:
    line: int
    """Where it starts in its file, or else its place among the rows, from 1."""
    message: Mapping[str, object]
    labels: Mapping[str, Value]
    """By output. There is at least one, unless labels were optional."""


@dataclass(frozen=True, slots=True)
class Labelled:
    rows: Sequence[LabelledRow]
    outputs: tuple[str, ...]
    """Those that have a label in some row."""
    skipped: int
    """How many further rows had no label."""
    corrections: Sequence[LabelledRow] = ()
    """Messages with the right values of some of their clauses, which only `tune` reads."""
