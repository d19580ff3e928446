"""Monitor the rows of a table, and keep the state file in step with the results."""

import math
import re
import time
from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing, contextmanager, suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from dateutil.parser import parse as parse_date

from logitext.classifying.chats import TurnText
from logitext.errors import InputError
from logitext.language.diagnostics import listed
from logitext.models.store import digest
from logitext.monitor.monitor import Monitor
from logitext.monitor.turns import Turn
from logitext.tables.cells import as_json, as_text, printable
from logitext.tables.columns import is_metadata, match_columns
from logitext.tables.fields import TurnCells, joined, record_column, value_at
from logitext.tables.messages import MessageColumns
from logitext.tables.reading import Table
from logitext.tables.rows import ErrorCell, Notify, Row, fold

_KEY_NAME = re.compile("(conversation|conv|chat|thread|dialog|dialogue|session)(id)?")
_TIME_NAME = re.compile(
    "(message|msg|event)?(ts|date|time|timestamp|created?|creation|sent|posted|received)+"
    "(at|on)?(ms|utc|unix|unixtime|epoch)?"
)
# A pipe's state is saved this often, or more rarely if saving would take a tenth of the time.
_SAVE_SECONDS = 5
_CLOCK_SKEW = 2  # Seconds by which the clocks of two servers may differ.
_LEAST_UNIX_TIME, _MOST_UNIX_TIME = 1e8, 1e11

_Event = tuple[str | None, Mapping[str, object]]


class Bookmark(NamedTuple):
    """How far a log has been read, as hashes that hold none of its text."""

    first_row: str = ""
    all_rows: str = ""

    def after(self, row: Row, event: _Event, order: Iterable[str]) -> "Bookmark":
        """Return the bookmark one row later. The message's values are hashed in this order."""
        key, message = event
        values = {name: message[name] for name in order if name in message}
        for name, value in values.items():
            if isinstance(value, TurnText):  # Saved bookmarks have only a turn's content.
                values[name] = joined(value.turn.get("content"))
        hashed = as_json([key, values])
        first_row = self.first_row or digest(as_json(dict(row.cells)))
        return Bookmark(first_row, digest(self.all_rows, hashed))


class _TimeOrder:
    """Refuses a row that is dated before an earlier row of its conversation."""

    def __init__(self, table: Table) -> None:
        named = [each for each in table.columns if _TIME_NAME.fullmatch(_last_step(each))]
        # `user.created_at` is the date of an account.
        named = [each for each in named if not is_metadata(each.rpartition(".")[0])]
        # Where the date has a column of its own, the time of day only breaks its ties.
        self.columns = sorted(named, key=lambda column: _last_step(column) != "date")
        self._name = table.name
        self._latest: dict[str | None, dict[str, tuple[float, float]]] = {}

    def check(self, key: str | None, row: Row) -> None:
        times = {each: time for each in self.columns if (time := _seconds(row.cells.get(each)))}
        before = self._latest.setdefault(key, times)
        for column, now in times.items():
            latest = before.get(column, now)
            skew = _CLOCK_SKEW if now[0] > _LEAST_UNIX_TIME else 0
            # Of `01/02` and the like, the likelier reading is the one that is nearer in time.
            back = min(latest[0] - now[0], latest[1] - now[1], key=abs)
            if back > skew:
                raise InputError(
                    f"{self._name}, line {row.line}: by `{printable(column)}`, this message was "
                    "sent before an earlier row of its conversation; sort the rows oldest first, "
                    "or pass --ignore-times if they are in order"
                )
            if back > 0:
                return
            if now != latest:
                break
        before.update(times)


class Log:
    """One pass over a table of conversations.

    A file is all or nothing: its state is saved once it is done, so a stopped run can be run again.
    A pipe cannot be read again, so its state follows the verdicts that have gone out.
    """

    def __init__(
        self,
        monitor: Monitor,
        table: Table,
        source: MessageColumns,
        key: str | None,
        state: Path | None = None,
        ignore_times: bool = False,
    ) -> None:
        record = record_column(table.sample)
        if source.has_chats and not record:
            raise InputError("a monitor takes a row for each turn; name no column of whole chats")
        self.monitor, self.table, self.key, self.state = monitor, table, key, state
        self.size = table.size
        """How many rows are new, unless they come from a pipe."""
        self._source, self._is_keyed_by_record = source, key == record
        self._is_pipe = self.table.size is None
        self._skipped, self._bookmark = 0, Bookmark()
        self._order = sorted(self._source.by_variable)
        times = _TimeOrder(self.table)
        self._times = times if times.columns and not ignore_times else None
        if self._times and not self._is_pipe:
            for row in self._rows():
                times.check(self._key_of(row), row)

    @contextmanager
    def resumed(self, notify: Notify) -> Iterator[None]:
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
                self._find_place(self.state, notify)
            yield

    def new_rows(self) -> Iterator[Row]:
        return islice(self._rows(), self._skipped, None)

    async def turns(
        self, events: Iterable[_Event] | AsyncIterable[_Event]
    ) -> AsyncGenerator[Sequence[Turn]]:
        """Yield the verdicts in batches, and save a pipe's state as they go out."""
        due = time.monotonic() + _SAVE_SECONDS
        async with aclosing(self.monitor.batches(events)) as batches:
            async for turns in batches:
                yield turns
                if self.state and self._is_pipe and (began := time.monotonic()) >= due:
                    self.monitor.save(self.state)
                    due = began + max(_SAVE_SECONDS, 10 * (time.monotonic() - began))

    def save(self, notify: Notify, *, finished: bool) -> None:
        if self.state is None:
            return
        if self._is_pipe:
            self.monitor.save(self.state)
        elif finished and not self.monitor.stopped:
            if self.size:
                self.monitor.bookmark = ":".join(self._bookmark)
            self.monitor.save(self.state)
        else:
            notify(f"left {self.state} as it was, so that this run can be run again")

    def _find_place(self, state: Path, notify: Notify) -> None:
        """Skip what the state holds already: the rows of its last file, if this one has grown."""
        saved = Bookmark(*str(self.monitor.bookmark).split(":")[:2])
        places, own = dict.fromkeys(self._orders(), Bookmark()), tuple(self._order)
        for count, row in enumerate(self._rows() if saved.all_rows else (), 1):
            event = self._event(row)
            places = {order: place.after(row, event, order) for order, place in places.items()}
            if any(place.all_rows == saved.all_rows for place in places.values()):
                self._skipped, self._bookmark = count, places[own]
                break
        else:
            if saved.first_row and places[own].first_row == saved.first_row:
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
            notify(f"skipping the first rows ({self._skipped:,}), which {state} holds")

    def _orders(self) -> Iterator[tuple[str, ...]]:
        """Yield each order in which a saved bookmark may have hashed a message's values.

        Earlier releases took them as they had found their columns: those that the user chose, then
        texts and inputs by name, with a text that had to be guessed before or after the inputs.
        """
        yield tuple(self._order)
        doc, chosen = self.monitor.doc, self._source.chosen
        texts = [name for name in doc.texts if name not in chosen]
        inputs = [name for name in doc.inputs if name not in chosen]
        yield (*chosen, *texts, *inputs)
        for guessed in texts:
            named = [name for name in texts if name != guessed]
            yield (*chosen, *named, guessed, *inputs)
            yield (*chosen, *named, *inputs, guessed)

    def _rows(self) -> Iterator[Row]:
        """Return the rows. Any that the log gains during the run are left for the next."""
        return islice(self.table, self.table.size)

    def take(self, row: Row) -> _Event:
        """Return a new row's event, and move the bookmark past it."""
        event = self._event(row)
        if (
            self._is_keyed_by_record
            and isinstance(row.cells, TurnCells)
            and not row.cells.text.place
        ):
            self.monitor.forget(event[0])  # A saved state may have another file's record.
        if self.state and not self._is_pipe:
            self._bookmark = self._bookmark.after(row, event, self._order)
        if self._times and self._is_pipe:
            self._times.check(event[0], row)
        return event

    def _event(self, row: Row) -> _Event:
        return self._key_of(row), self._source.message(row.cells)

    def _key_of(self, row: Row) -> str | None:
        cell = value_at(row.cells, self.key) if self.key else "all"
        return None if isinstance(cell, ErrorCell) else as_text(cell).strip()


def key_column(table: Table, chosen: str | None, notify: Notify) -> str | None:
    """Return the column that names the conversations, or `None` if all rows are one."""
    if not table.columns:
        return None
    if chosen is not None:
        return match_columns(table.columns, table.sample, texts=(), chosen={"": chosen})[""]
    if len(table.columns) == 1:
        notify("there is only one column, so all its messages are one conversation")
        return None
    likely = [column for column in table.columns if _KEY_NAME.fullmatch(_last_step(column))]
    # A gateway logs the whole history with each call, so to join such chats would repeat turns.
    if record := record_column(table.sample):
        if likely:
            notify(f"taking each chat as one conversation; to join them, pass --key {likely[0]}")
        return record
    if len(likely) != 1:  # To guess would mix up strangers' messages.
        raise InputError(
            "cannot tell which column names the conversation; pass --key COLUMN, choosing from "
            + printable(listed(likely or table.columns))
        )
    notify(f"telling conversations apart by the column `{likely[0]}`")
    return likely[0]


def _last_step(column: str) -> str:
    return fold(column.rpartition(".")[2])


def _seconds(cell: object) -> tuple[float, float] | None:
    """Return a cell's time, if it has one, read with the month first and with the day first."""
    text = as_text(cell).strip()
    with suppress(ValueError):
        number = float(text)
        while _MOST_UNIX_TIME < number < math.inf:  # It counts milliseconds or less.
            number /= 1000
        return number, number
    try:
        readings = [datetime.fromisoformat(text)] * 2
    except ValueError:
        try:
            readings = [parse_date(text, dayfirst=each, ignoretz=True) for each in (False, True)]
        except (ValueError, OverflowError):
            return None
    first, second = (each.replace(tzinfo=each.tzinfo or UTC).timestamp() for each in readings)
    return first, second
