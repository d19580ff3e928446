"""Keep the rows that most need a person: the unknown ones, then those that teach most."""

import heapq
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

from logitext.classifying.teaching import doubt, teaching_order
from logitext.classifying.verdict import Verdict
from logitext.errors import InputError
from logitext.language.diagnostics import listed
from logitext.language.document import Document
from logitext.reports.results import ResultColumns, beside
from logitext.tables.cells import defused
from logitext.tables.reading import Table, read_table
from logitext.tables.rows import Notify, fold, is_blank
from logitext.tables.writing import output_format, write_table

Cells = Mapping[str, object]

_CANDIDATES_A_ROW = 4
"""The rows are chosen among so many times as many of the least sure."""


class ReviewQueue:
    """Yields at most `size` rows, in bounded memory. Of equals, the earliest stay."""

    def __init__(self, size: int) -> None:
        self.doubtful = 0
        """How many rows were offered that the judge was not certain of."""
        self._size = size
        self._surest_first: list[tuple[float, int, Cells, Verdict]] = []

    def __len__(self) -> int:
        return min(len(self._surest_first), self._size)

    def __iter__(self) -> Iterator[tuple[Cells, Verdict]]:
        rows = [(cells, verdict) for *_, cells, verdict in sorted(self._surest_first, reverse=True)]
        return (rows[at] for at in teaching_order(verdict for _, verdict in rows)[: self._size])

    def offer(self, cells: Cells, verdict: Verdict, least_doubt: float = 0) -> None:
        if (unsure := max(doubt(verdict), least_doubt)) > 0:
            self.doubtful += 1
            has_room = len(self._surest_first) < _CANDIDATES_A_ROW * self._size
            push = heapq.heappush if has_room else heapq.heappushpop
            push(self._surest_first, (unsure, -self.doubtful, cells, verdict))


class ReviewFile:
    """The queue as a table with columns for labels. What was typed into it before stays in it."""

    def __init__(
        self, path: Path, doc: Document, theirs: Sequence[str], size: int, notify: Notify
    ) -> None:
        self.queue = ReviewQueue(size)
        self._path, self._notify = path, notify
        self._columns = ResultColumns(doc, theirs)
        names = ["label"] if len(doc.outputs) == 1 else [f"{name}_label" for name in doc.outputs]
        self._labels = list(map(self._columns.add, names))
        # The input may have a column for labels of its own, and a person may type into either.
        self._their_labels = [name for name in theirs if fold(name) in map(fold, names)]
        self._identifying = [name for name in theirs if name not in self._their_labels]

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Write the file when the block ends, as `write_table` does."""
        self._read()  # to refuse it before the run; a person may go on typing until the end
        with ExitStack() as files:
            try:
                yield
            finally:
                typed, earlier = self._read()
                header = list(dict.fromkeys([*self._columns.all, *typed]))
                write = files.enter_context(write_table(self._path, header, notify=self._notify))
                # A run that failed before its first row has nothing to add.
                for row in self._rows(typed, earlier) if self.queue or not sys.exception() else ():
                    write(row)
        kept = f", and keeps those already labelled ({len(earlier):,})" if earlier else ""
        self._notify(
            f"{self._path} holds the rows most worth labelling ({len(self.queue):,} of "
            f"{self.queue.doubtful:,} that are in doubt){kept}; "
            f"type your labels under {listed(self._labels)}"
        )

    def _rows(self, typed: Sequence[str], earlier: Sequence[Cells]) -> Iterator[Cells]:
        """The queue with what was typed beside its rows, then the other rows that have any."""
        unplaced: defaultdict[tuple[str, ...], list[Cells]] = defaultdict(list)
        for cells in earlier:
            unplaced[self._key(cells)].append(cells)
        for cells, verdict in self.queue:
            old = same.pop(0) if (same := unplaced.get(self._key(cells))) else {}
            row = beside(cells, self._columns.cells(verdict) | dict.fromkeys(self._labels))
            yield row | {name: old[name] for name in typed if not is_blank(old.get(name))}
        yield from chain.from_iterable(unplaced.values())

    def _key(self, cells: Cells) -> tuple[str, ...]:
        """The same for a row of the input and its copy, whatever the format did to its cells."""
        return tuple(" ".join(defused(cells.get(name)).split()) for name in self._identifying)

    def _read(self) -> tuple[list[str], list[Cells]]:
        """The columns that are a person's to fill, and the rows in which any is filled."""
        if not self._path.exists() or not self._path.stat().st_size:
            return self._labels, []
        try:
            return self._typed_into(read_table(self._path, names=self._columns.ours))
        except InputError as error:
            raise InputError(
                f"{error}; to keep its labels safe, give --review another file"
            ) from None

    def _typed_into(self, table: Table) -> tuple[list[str], list[Cells]]:
        if output_format(self._path) == "xlsx":
            from logitext.tables.workbook import sheet_names

            if len(sheet_names(self._path)) > 1:
                raise InputError(f"{self._path} has other sheets")
        written_as = {defused(name): name for name in self._columns.all}
        columns = [written_as.get(name, name) for name in table.columns]
        rows = ({written_as.get(n, n): cell for n, cell in row.cells.items()} for row in table)
        fits = {*self._columns.ours, *self._labels} <= set(columns)
        if fits:
            added = [name for name in columns if name not in self._columns.all]
            typed = list(dict.fromkeys([*self._their_labels, *self._labels, *added]))
        elif self._columns.cause in columns[:-1]:  # a review for other outputs
            typed = columns[columns.index(self._columns.cause) + 1 :]
        else:
            typed = columns
        filled: list[Cells] = [row for row in rows if not all(is_blank(row.get(n)) for n in typed)]
        if filled and not fits:
            raise InputError(f"{self._path} is not a review file for these outputs")
        return typed if fits else self._labels, filled
