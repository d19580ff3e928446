"""The row adapter: turn a row of a file, a pipe, a DataFrame or a request into a message."""

import datetime
import os
from collections.abc import (
    AsyncIterable,
    Callable,
    Collection,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from functools import partial
from itertools import islice
from numbers import Number
from pathlib import Path
from typing import Any

from logitext.classifying.chats import PREVIOUS, ROLE, TurnText, as_chat, is_turn, turn_variable
from logitext.classifying.explanation import show
from logitext.classifying.values import (
    can_be_given,
    has_columns,
    paths_in,
    refuse_misplaced,
    require_stream,
    unknown_variable,
    variables_named,
)
from logitext.errors import InputError
from logitext.language.document import Document
from logitext.language.numbers import NumberCell, decimal_mark
from logitext.tables.cells import as_text
from logitext.tables.columns import chat_column, chosen_columns, match_columns, refuse_twins
from logitext.tables.fields import TurnCells, joined, sample_of, texts_within, value_at
from logitext.tables.grid import distinct_names
from logitext.tables.reading import Table, read_table
from logitext.tables.rows import (
    LABEL,
    LOOK_AHEAD,
    MESSAGE_COLUMN,
    ErrorCell,
    Notify,
    Row,
    columns_in,
    fold,
    ignore,
    is_blank,
    is_message_name,
)

_TYPED_BY_A_SPREADSHEET = (Number, datetime.date, datetime.time)
_MOST_LAYOUTS = 256
_FRAME_ROWS_AT_ONCE = 4096


class MessageColumns:
    """Where a table keeps each variable that is not `given` for all rows.

    The sample decides which field is the message. Each row is also searched for the variables by
    name, so a field that the sample lacks is read all the same.

    A leaf is read only from a column that is `chosen` for it. A column that merely shares its name
    is more likely someone's label, and must not replace the judgement unasked.
    """

    def __init__(
        self,
        doc: Document,
        columns: Sequence[str],
        sample: Sequence[Mapping[str, object]],
        chosen: Mapping[str, str],
        given: Collection[str] = (),
        notify: Notify = ignore,
    ) -> None:
        for name in chosen:
            if name not in doc.variables:
                raise InputError(f"{unknown_variable(doc, name)} (name the variable first)")
            if not can_be_given(doc, name):
                raise InputError(f"`{name}` follows from other values, so no column can give it")
            if name in given:
                raise InputError(f"`{name}` is given both a value and a column; leave one out")
        self.chosen = chosen
        turns = next((cells for cells in sample if isinstance(cells, TurnCells)), None)
        if not chosen_texts(doc, chosen) and (
            chat := turns.path if turns else chat_column(columns, sample, doc.texts)
        ):
            chosen = {turn_variable(doc, given): chat, **chosen}
        if PREVIOUS in doc.texts and PREVIOUS not in (*chosen, *given, *map(fold, columns)):
            # Only the whole chat has the turn before its last.
            chosen = {name: path.removesuffix(".-1.content") for name, path in chosen.items()}
        paths = chosen_texts(doc, chosen)
        is_whole = any(as_chat(value_at(cells, path)) for path in paths for cells in sample)
        self.has_chats = is_whole or turns is not None
        if self.has_chats:  # These need no column.
            given = [*given, *({PREVIOUS, *[ROLE] * is_whole} - chosen.keys())]
        texts = [name for name in doc.texts if name not in given]
        self._doc = doc
        # A stream that ends before its first row has no columns, and that is no mistake.
        self.by_variable = (
            match_columns(columns, sample, texts, chosen, notify, doc.inputs) if columns else {}
        )
        self.texts = [name for name in texts if name in self.by_variable]
        self._settled = (*given, *chosen, *(name for name in self.texts if name in columns))
        self._parents = [*dict.fromkeys(self.by_variable[n].rpartition(".")[0] for n in self.texts)]
        self._hidden = set(columns_in(sample)).difference(columns)
        self._layouts: dict[tuple[str, ...], list[tuple[str, str]]] = {}
        self._find_inputs(columns, sample, notify)
        self._decimal_marks = {}
        for name in self.by_variable.keys() & doc.sums.keys():
            marks = {decimal_mark(value_at(cells, self.by_variable[name])) for cells in sample}
            if len(shown := list(filter(None, marks))) == 1:
                self._decimal_marks[name] = shown[0]
        for cells in sample:  # to refuse a near miss before anything is judged
            self.message(cells)

    def used(self, columns: Sequence[str]) -> list[str]:
        """Return those of the columns that `message` looks into."""
        paths = [*self.by_variable.values(), *(path for _, path in self._named(tuple(columns)))]
        return [each for each in columns if any(f"{p}.".startswith(f"{each}.") for p in paths)]

    def message(self, cells: Mapping[str, object]) -> dict[str, object]:
        """Return one row as `classify` takes it: its values by variable."""
        message = {name: value_at(cells, path) for name, path in self.by_variable.items()}
        for name, path in reversed(self._named(tuple(paths_in(cells)))):
            if not is_blank(cell := value_at(cells, path)):
                message[name] = cell
        for name in self.texts:
            cell = message[name] = _text_at(cells, self.by_variable[name], message[name])
            if isinstance(cell, ErrorCell):
                message[name] = None
            elif not isinstance(cell, str) and isinstance(cell, _TYPED_BY_A_SPREADSHEET):
                message[name] = as_text(cell)
        for name, mark in self._decimal_marks.items():
            # Only a mark before the last three digits can have two meanings.
            if isinstance(cell := message[name], str) and cell.rstrip()[-3:].isdigit():
                numeral = message[name] = NumberCell(cell)
                numeral.mark = mark
        return message

    def _find_inputs(
        self, columns: Sequence[str], sample: Sequence[Mapping[str, object]], notify: Notify
    ) -> None:
        paths = dict.fromkeys([*columns, *(path for cells in sample for path in paths_in(cells))])
        found = dict(reversed(self._named(tuple(paths))))
        for name in self._doc.inputs:
            if name in found:
                self.by_variable[name] = found[name]
                refuse_twins(name, found[name], columns)
            elif columns and name not in self._settled:
                value = show(self._doc.defaults.get(name))
                notify(f"`{name}` has no column and no value, so it is {value} unless a row has it")
        self._layouts.clear()

    def _named(self, paths: tuple[str, ...]) -> list[tuple[str, str]]:
        """Return each variable with the paths that name it, the nearest to a text first."""
        if paths in self._layouts:
            return self._layouts[paths]
        taken = {path for n, path in self.by_variable.items() if n in (*self._settled, *self.texts)}
        free = [path for path in paths if path not in taken and path not in self._hidden]
        near: dict[str, str] = {}
        for parent in (*filter(None, self._parents), ""):
            nearer = set(map(fold, near))
            for path in free:
                within, _, key = path.rpartition(".")
                # A spreadsheet's `No. of links` is one name, and not a path.
                key = key if within == parent else path
                if parent in (within, "") and fold(key) not in nearer:
                    near[key] = path
        named = variables_named(self._doc, (*near, *self._settled, *self.texts))
        found = [
            (name, near[key])
            for key, name in named.items()
            if key in near and name not in self._settled
        ]
        refuse_misplaced(self._doc.defaults.keys() - {*named.values(), *self.by_variable}, free)
        if len(self._layouts) < _MOST_LAYOUTS:
            self._layouts[paths] = found
        return found


def _text_at(cells: Mapping[str, object], path: str, value: object) -> object:
    """Return the text in a cell. That of a chat's turn includes its tool calls."""
    parent, _, last = path.rpartition(".")
    if isinstance(cells, TurnCells) and path == cells.path:
        return cells.text
    if isinstance(value, str) and not isinstance(cells.get("tool_calls"), list):
        return value
    if chat := as_chat(value):
        return TurnText.of(chat)
    turn: Any = value_at(cells, parent) if parent else cells
    return TurnText.of([turn], alone=True) if last == "content" and is_turn(turn) else joined(value)


def wanted_columns(doc: Document, chosen: Mapping[str, str]) -> list[str]:
    """Return the names by which a reader can recognise the header of a table for this document."""
    return [*doc.texts, *doc.inputs, *chosen.values()]


def chosen_texts(doc: Document, chosen: Mapping[str, str]) -> list[str]:
    """Return the columns that the user has named for texts."""
    return [chosen[name] for name in doc.texts if name in chosen]


def messages_in(
    table: Table,
    doc: Document,
    chosen: Mapping[str, str],
    given: Collection[str],
    notify: Notify = ignore,
) -> Iterator[dict[str, object]]:
    source = MessageColumns(doc, table.columns, table.sample, chosen, given, notify)
    return (source.message(row.cells) for row in table)


def read_records(
    doc: Document, records: Any, columns: object = None, given: Collection[str] = ()
) -> Any:
    """Return a stream of messages from a list or a stream of texts and mappings.

    A list is sampled as a file is, and a stream as a pipe is. Without `columns`, a mapping may
    give leaves too, by their exact names.
    """
    chosen = chosen_columns(columns)
    variables, earlier = set(doc.variables), list[dict[str, object]]()
    source: MessageColumns | None = None

    def message(record: Any) -> object:
        nonlocal source
        if not hasattr(record, "keys"):
            if chosen:
                kind = type(record).__name__
                raise InputError(f"with `columns`, a message is a mapping, not a {kind}")
            return record
        cells = _with_named_cells(record)
        if columns is None and is_turn(cells):
            return cells
        if columns is None and variables.issuperset(cells) and not doc.sums:
            earlier[:] = earlier or [cells]
            return cells
        if source is None:
            known = records if isinstance(records, Sequence) else [*earlier, record]
            rows = (_with_named_cells(each) for each in known if hasattr(each, "keys"))
            sample = sample_of(rows, wanted_columns(doc, chosen))
            names = columns_in(sample)
            if columns is None and _lacks_texts(doc, names):
                names = list(dict.fromkeys([*doc.texts, *names]))
            source = MessageColumns(doc, names, sample, chosen, given)
        leaves = {n: cell for n, cell in cells.items() if n in doc.leaves and columns is None}
        return leaves | source.message(cells)

    require_stream("messages", records)
    if isinstance(records, AsyncIterable):
        return (message(record) async for record in records)
    return map(message, records)


def _lacks_texts(doc: Document, keys: Collection[str]) -> bool:
    """Return whether mappings give values by variable and no message, which they are free to do."""
    gives_leaves = not doc.leaves.keys().isdisjoint(keys) and not any(map(is_message_name, keys))
    return gives_leaves or set(keys) <= set(doc.variables)


def table_from(
    keyword: str, rows: Any, doc: Document, chosen: Mapping[str, str], names: Iterable[str] = ()
) -> Table:
    """Return the table in a file, a DataFrame, mappings, or pairs of a text and its label."""
    wanted = [*wanted_columns(doc, chosen), *names]
    if isinstance(rows, str | os.PathLike):
        return read_table(Path(rows), names=wanted, texts=chosen_texts(doc, chosen))
    if has_columns(rows):
        read: Callable[[], Iterator[Row]] = partial(_rows_of_frame, rows)
        # Only a number's notation calls for a look at every row.
        sampled = islice(read(), None if doc.sums else LOOK_AHEAD)
    elif isinstance(rows, Iterable) and not isinstance(rows, Mapping | bytes):
        read = [Row(at, _with_named_cells(row)) for at, row in enumerate(rows, 1)].__iter__
        sampled = islice(read(), None)
    else:
        kind = type(rows).__name__
        raise InputError(f"`{keyword}` is a file, a DataFrame or a list, not a {kind}")
    sample = sample_of((row.cells for row in sampled), wanted)
    return Table(f"`{keyword}`", columns_in(sample), sample, None, read)


def _rows_of_frame(frame: Any) -> Iterator[Row]:
    names = distinct_names(list(map(str, frame.columns)))
    for start in range(0, len(frame), _FRAME_ROWS_AT_ONCE):
        part = frame.iloc[start : start + _FRAME_ROWS_AT_ONCE].astype(object)
        rows = part.where(part.notna(), None).itertuples(name=None)
        for line, (_, *cells) in enumerate(rows, start + 1):
            yield Row(line, dict(zip(names, cells, strict=True)))


def _with_named_cells(record: Any) -> dict[str, object]:
    if hasattr(record, "keys"):
        return {str(name): cell for name, cell in dict(record).items()}
    match record:
        case (text, label):
            return {MESSAGE_COLUMN: text, LABEL: label}
    raise InputError(f"a labelled row is a mapping or (text, label), not a {type(record).__name__}")


def texts_in(table: Table) -> Iterator[str]:
    """Yield everything in a table that may have been classified."""
    yield from table.columns  # The file may have no header.
    for row in table:
        for text in texts_within(row.cells):
            yield text
            if text.startswith("'"):  # Our own CSV files put one before `@name`.
                yield text[1:]
