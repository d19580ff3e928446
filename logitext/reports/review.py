"""Keep the rows that most need a person: the unknown ones, then those that teach most."""

import heapq
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from logitext.classifying.explanation import show_values
from logitext.classifying.labelled import doubt, teaching_order
from logitext.classifying.verdict import Verdict
from logitext.errors import InputError
from logitext.language.diagnostics import listed
from logitext.language.document import Document
from logitext.reports.results import ResultColumns, beside
from logitext.solver.confirmation import Disagreement
from logitext.tables.cells import as_text
from logitext.tables.label_file import Cells, LabelFile
from logitext.tables.rows import Notify, Row, fold, is_blank, own_columns
from logitext.tables.writing import partial_path

_EVEN_CHANCE = 0.5
_CANDIDATES_A_ROW = 4
"""The rows are chosen among so many times as many of the least sure."""


class ReviewFile:
    """At most `size` rows, chosen in bounded memory. What was typed before stays in the file."""

    def __init__(
        self,
        path: Path,
        doc: Document,
        theirs: Sequence[str],
        size: int,
        notify: Notify,
        evidence: bool = False,
    ) -> None:
        self._size = size
        self._surest_first: list[tuple[float, int, Cells, Verdict]] = []
        self._doubtful = 0
        """How many rows were offered that the judge was not certain of."""
        self._file, self._notify = LabelFile(path, follow_links=True), notify
        self._columns = ResultColumns(doc, theirs, evidence=evidence)
        self._evidence = {f"{name}_evidence" for name in doc.outputs}
        """The columns that one run may have and the next not."""
        names = ["label"] if len(doc.outputs) == 1 else [f"{name}_label" for name in doc.outputs]
        self._labels = list(map(self._columns.add, names))
        # The input may have a column for labels of its own, and a person may type into either.
        self._their_labels = [name for name in theirs if fold(name) in map(fold, names)]
        self._identifying = [name for name in theirs if name not in self._their_labels]
        self._typed()  # to refuse the file before the run

    def offer(self, cells: Cells, verdict: Verdict, least_doubt: float = 0) -> None:
        if (unsure := max(doubt(verdict), least_doubt)) > 0:
            self._doubtful += 1
            has_room = len(self._surest_first) < _CANDIDATES_A_ROW * self._size
            push = heapq.heappush if has_room else heapq.heappushpop
            push(self._surest_first, (unsure, -self._doubtful, cells, verdict))

    def offer_all(self, rows: Iterable[tuple[Row, Verdict]]) -> None:
        for row, verdict in rows:
            self.offer(row.cells, verdict)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Save when the block ends. A run that fails leaves an existing file as it was."""
        path = self._file.path
        try:
            yield
        except BaseException:
            if self._surest_first:
                self._save(LabelFile(partial_path(path)) if path.exists() else self._file)
            raise
        self._save(self._file)

    def _save(self, target: LabelFile) -> None:
        """Write the chosen rows with what was typed beside them, then the other rows with any."""
        candidates = [each[2:] for each in sorted(self._surest_first, reverse=True)]
        chosen = teaching_order(verdict for _, verdict in candidates)[: self._size]
        with self._file.locked():
            typed, earlier = self._typed()
            unplaced: defaultdict[tuple[str, ...], list[Cells]] = defaultdict(list)
            for cells in earlier:
                unplaced[self._key(cells)].append(cells)
            rows: list[Cells] = []
            for cells, verdict in map(candidates.__getitem__, chosen):
                old = same.pop(0) if (same := unplaced.get(self._key(cells))) else {}
                row = beside(cells, self._columns.cells(verdict) | dict.fromkeys(self._labels))
                rows.append(row | {n: old[n] for n in typed if not is_blank(old.get(n))})
            rows += chain.from_iterable(unplaced.values())
            target.save([*self._columns.all, *typed], rows, self._notify)
        kept = f", and keeps those already labelled ({len(earlier):,})" if earlier else ""
        self._notify(
            f"{target.path} holds the rows most worth labelling ({len(chosen):,} of "
            f"{self._doubtful:,} that are in doubt){kept}; "
            f"type your labels under {listed(self._labels)}"
        )

    def _key(self, cells: Cells) -> tuple[str, ...]:
        """Return what a row of the input has in common with its copy in any format."""
        return tuple(" ".join(as_text(cells.get(name)).split()) for name in self._identifying)

    def _typed(self) -> tuple[list[str], list[Cells]]:
        """Return the columns that are a person's to fill, and the rows in which any is filled."""
        columns, cause = self._file.columns, self._columns.cause
        fits = {*self._columns.ours, *self._labels} <= {*columns, *self._evidence}
        if fits:
            added = [name for name in columns if name not in (*self._columns.all, *self._evidence)]
            typed = list(dict.fromkeys([*self._their_labels, *self._labels, *added]))
        else:  # In a review for other outputs, the labels follow the results.
            typed = columns[columns.index(cause) + 1 :] if cause in columns[:-1] else columns
        rows = (row.cells for row in self._file.rows)
        filled: list[Cells] = [row for row in rows if not all(is_blank(row.get(n)) for n in typed)]
        if filled and not fits:
            raise InputError(f"{self._file.path} is not a review file for these outputs")
        return typed if fits else self._labels, filled


@contextmanager
def saving_disputes(
    path: Path, doc: Document, disputed: Callable[[], Sequence[Disagreement]], notify: Notify
) -> Iterator[None]:
    """Write a review of the texts that a cover's judges disagree on, however the block ends."""
    (column,) = own_columns(["second_judge"], doc.variables)
    review = ReviewFile(path, doc, [*doc.texts, *doc.inputs, column], sys.maxsize, notify)
    with review.writing():
        try:
            yield
        finally:
            for each in disputed():
                inputs = {name: each.verdict.atoms[name] for name in doc.inputs}
                cells = {**each.texts, **inputs, column: show_values(each.instead)}
                review.offer(cells, each.verdict, least_doubt=_EVEN_CHANCE)
