"""Monitor the rows of a table, and keep the state file in step with the results."""

import re
import time
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from logitext.errors import InputError
from logitext.jobs.table import TableJob
from logitext.language.diagnostics import listed
from logitext.models.budget import Usage
from logitext.models.store import digest
from logitext.monitor.monitor import Event, Monitor
from logitext.monitor.turns import Turn
from logitext.reports.results import TurnColumns
from logitext.tables.cells import as_json, as_text, printable
from logitext.tables.columns import match_columns
from logitext.tables.fields import value_at
from logitext.tables.reading import Table
from logitext.tables.rows import ErrorCell, Notify, Row, fold

_KEY_NAME = re.compile("(conversation|conv|chat|thread|dialog|dialogue|session)(id)?")
# A pipe's state is saved this often, or more rarely if saving would take a tenth of the time.
_SAVE_SECONDS = 5


class Bookmark(NamedTuple):
    """How far a log has been read, as hashes that hold none of its text."""

    first_row: str = ""
    all_rows: str = ""

    def after(self, row: Row, event: Event) -> "Bookmark":
        first_row = self.first_row or digest(as_json(dict(row.cells)))
        return Bookmark(first_row, digest(self.all_rows, as_json(event)))


@dataclass(eq=False)
class MonitorJob(TableJob):
    """One pass over a table of conversations.

    A file is all or nothing: its state is saved once it is done, so a stopped run can be run again.
    A pipe cannot be read again, so its state follows the verdicts that have gone out.
    """

    state: Path | None = None

    _layout = TurnColumns

    def __post_init__(self) -> None:
        if not self.doc.outputs:
            raise InputError(f"{self.doc.source.name} has no clause or definition to monitor")
        self.key = _key_column(self.table, self.key, self.notify)
        super().__post_init__()
        self.monitor = Monitor(self.doc, given=self.given, **self.options)
        self._model = self.monitor.model
        self._is_pipe = self.table.size is None
        self._skipped, self._bookmark = 0, Bookmark()

    @contextmanager
    def resumed(self) -> Iterator[None]:
        """Go on from the state, and keep other monitors from it until the block ends."""
        if self.state is None:
            yield
            return
        with self.monitor.reserve(self.state):
            if self.state.exists():
                self.monitor.restore(self.state)
            # Learn now that it cannot be written. This also seals a state of format 1.
            self.monitor.save(self.state)
            if not self._is_pipe:
                self._find_place(self.state)
            yield

    @property
    def usage(self) -> Usage:
        return self.monitor.usage

    async def _verdicts(self) -> AsyncGenerator[Sequence[Turn]]:
        events = self._taken(islice(self._rows(), self._skipped, None), self._next_event)
        due = time.monotonic() + _SAVE_SECONDS
        async with aclosing(self.monitor.batches(events)) as batches:
            async for turns in batches:
                yield turns
                if self.state and self._is_pipe and (began := time.monotonic()) >= due:
                    self.monitor.save(self.state)
                    due = began + max(_SAVE_SECONDS, 10 * (time.monotonic() - began))

    def save(self, *, finished: bool) -> None:
        if self.state is None:
            return
        if self._is_pipe:
            self.monitor.save(self.state)
        elif finished and not self.monitor.stopped:
            if self.size:
                self.monitor.bookmark = ":".join(self._bookmark)
            self.monitor.save(self.state)
        else:
            self.notify(f"left {self.state} as it was, so that this run can be run again")

    def _find_place(self, state: Path) -> None:
        """Skip what the state holds already: the rows of its last file, if this one has grown."""
        saved, place = Bookmark(*str(self.monitor.bookmark).split(":")[:2]), Bookmark()
        for count, row in enumerate(self._rows() if saved.all_rows else ()):
            place = place.after(row, self._event(row))
            if place.all_rows == saved.all_rows:
                self._skipped, self._bookmark = count + 1, place
                break
        else:
            if place.first_row and place.first_row == saved.first_row:
                raise InputError(
                    f"{self.table.name} starts like the last file that {state} took in, but not "
                    "with all its rows, so messages would count twice; pass only the new rows, or "
                    "pipe the file to - if all are new"
                )
        self.size = (self.table.size or 0) - self._skipped
        if self._skipped and not self.size and not self.table.is_unfinished:
            raise InputError(
                f"{state} already holds every row of {self.table.name}; to see their verdicts "
                "again, leave out --state"
            )
        if self._skipped:
            self.notify(f"skipping the first rows ({self._skipped:,}), which {state} holds")

    def _rows(self) -> Iterator[Row]:
        """Rows that a log gains during the run are left for the next, as the bookmark has it."""
        return islice(self.table, self.table.size)

    def _next_event(self, row: Row) -> Event:
        event = self._event(row)
        if self.state and not self._is_pipe:
            self._bookmark = self._bookmark.after(row, event)
        return event

    def _event(self, row: Row) -> Event:
        cell = value_at(row.cells, self.key) if self.key else "all"
        key = None if isinstance(cell, ErrorCell) else as_text(cell).strip()
        return key, self._source.message(row.cells)


def _key_column(table: Table, chosen: str | None, notify: Notify) -> str | None:
    """`None` if all rows are one conversation. To guess that would mix up strangers' messages."""
    if not table.columns:
        return None
    if chosen is not None:
        return match_columns(table.columns, table.sample, texts=(), chosen={"": chosen})[""]
    if len(table.columns) == 1:
        notify("there is only one column, so all its messages are one conversation")
        return None
    likely = [
        column for column in table.columns if _KEY_NAME.fullmatch(fold(column.split(".")[-1]))
    ]
    if len(likely) != 1:
        raise InputError(
            "cannot tell which column names the conversation; pass --key COLUMN, choosing from "
            + printable(listed(likely or table.columns))
        )
    notify(f"telling conversations apart by the column `{likely[0]}`")
    return likely[0]
