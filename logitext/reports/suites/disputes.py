"""The texts that the judges disagree on, as a review file: `test`, `tune` and `cover` read it."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from logitext.classifying.explanation import show_values
from logitext.language.document import Document
from logitext.reports.review import ReviewFile
from logitext.solver.confirmation import Disagreement
from logitext.tables.rows import Notify, own_columns

_EVEN_CHANCE = 0.5


@contextmanager
def saving_disputes(
    path: Path, doc: Document, disputed: Callable[[], Sequence[Disagreement]], notify: Notify
) -> Iterator[None]:
    """Write them however the block ends. Labels that were typed into the file stay in it."""
    (column,) = own_columns(["second_judge"], doc.variables)
    review = ReviewFile(path, doc, [*doc.texts, *doc.inputs, column], sys.maxsize, notify)
    with review.writing():
        try:
            yield
        finally:
            for each in disputed():
                inputs = {name: each.verdict.atoms[name] for name in doc.inputs}
                cells = {**each.texts, **inputs, column: show_values(each.instead)}
                review.queue.offer(cells, each.verdict, least_doubt=_EVEN_CHANCE)
