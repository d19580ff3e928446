"""Open any table of messages as a stream of rows.

A file is read through once before its first row is handed out, so that a mistake on its last line
costs no request, and its size and all its columns are known. A pipe is read as it arrives.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from logitext.errors import InputError, SettingNeeded
from logitext.tables.cells import printable
from logitext.tables.columns import is_metadata, listed_messages
from logitext.tables.fields import json_chat_columns, sample_of, unnest, with_decoded
from logitext.tables.grid import SEPARATORS, IsKnown, read_delimited, split
from logitext.tables.lines import FIRST_LINE_OF_MAIL, as_messages, read_lines
from logitext.tables.objects import closes_json, read_json, read_parquet, starts_json
from logitext.tables.rows import (
    LOOK_AHEAD,
    MESSAGE_COLUMN,
    Contents,
    Notify,
    Row,
    fold,
    ignore,
    is_message_name,
)

FORMATS = ("csv", "tsv", "jsonl", "xlsx", "parquet", "mail", "lines")

_FORMAT_BY_ENDING = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "xlsx"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".eml", ".mbox", ".mbx"], "mail"),
}
# At most four words, without the colons and marks of a line of chat.
_NAME = re.compile(r"\s*([^\s:!?<\[]+(\s+|$)){0,4}|Unnamed: \d+")
_IDENTIFIER = re.compile(r"([^\W_]+(_[^\W_]+)+)?")


@dataclass(frozen=True)
class Table:
    """The rows of a file, in order. A file can be iterated again; a pipe only once."""

    name: str
    columns: list[str]
    sample: Sequence[Mapping[str, object]]
    """The cells of the rows that `sample_of` picks; of a pipe, just the first."""
    size: int | None
    """The number of rows, unless they come from a pipe."""
    _read: Callable[[], Iterator[Row]]
    is_unfinished: bool = False
    """Its last line may be half written, and was left out."""
    nested: str | None = None
    """The path of the messages, if each row is an item of a list within a record."""

    def __iter__(self) -> Iterator[Row]:
        with _blaming(self.name):
            yield from self._read()


def read_table(
    source: str | Path,
    *,
    names: Collection[str] = (),
    texts: Collection[str] = (),
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    growing: bool = False,
    as_saved: bool = False,
    notify: Notify = ignore,
) -> Table:
    """Return the table in a file, or in standard input for `-`, by its `format` or its ending.

    `names` are columns that the caller hopes for. They tell the header from titles above it, and
    which list holds the rows of a nested file. If the user has named the columns of `texts`, those
    alone decide on the list. A `growing` file is a log that is still written to. With
    `as_saved`, each record stays one row, whatever lists it holds.
    """
    path = None if source == "-" else Path(source)
    name = "standard input" if path is None else str(path)
    format = format or _FORMAT_BY_ENDING.get(Path(name.lower().removesuffix(".gz")).suffix)
    folded, unfinished = set(map(fold, names)), list[str]()
    inside: str | None = None

    def is_known(cell: str) -> bool:
        return fold(cell) in folded or is_message_name(cell)

    def read_contents(notify: Notify) -> Contents:
        if format not in ("xlsx", "parquet"):
            is_log = growing and is_file and not name.lower().endswith(".gz")
            lines = read_lines(path, encoding, growing=is_log)
            if is_log:
                lines = _finished(lines, unfinished.append)
            return _read_text(lines, format, is_known, notify)
        if path is None:
            kind = "a workbook" if format == "xlsx" else "Parquet"
            raise InputError(f"{kind} cannot be piped in; pass the name of its file")
        if format == "parquet":
            return Contents([], read_parquet(path))
        from logitext.tables.workbook import read_workbook

        return read_workbook(path, sheet, is_known, notify)

    def read(notify: Notify) -> Contents:
        nonlocal inside
        header, records = read_contents(notify)
        if as_saved:
            return Contents(header, records)
        head = list(islice(records, LOOK_AHEAD if is_file else 1))
        records = chain(head, records)
        chats = json_chat_columns([record.cells for record in head], set(names) - set(texts))
        if chats or not header:
            inside = listed_messages([with_decoded(chats, r).cells for r in head], names, texts)
        if chats and (inside or any(column in texts for column in chats)):
            records = (with_decoded(chats, record) for record in records)
        if not inside:
            return Contents(header, records)
        notify(f"took each `{inside}` as a row")
        return Contents([], unnest(records, inside))

    with _blaming(name):
        if sheet is not None and format != "xlsx":
            raise InputError("a sheet was named, but only a workbook has sheets")
        is_file = path is not None and path.is_file()
        if path and is_file and not path.stat().st_size:
            raise InputError("the file is empty")
        header, rows = read(lambda note: notify(f"{name}: {note}"))
        if not is_file:
            first = list(islice(rows, 1))
            columns = header or [column for row in first for column in row.cells]
            sample: Sequence[Mapping[str, object]] = [row.cells for row in first]
            return Table(name, columns, sample, None, lambda: chain(first, rows), nested=inside)
        size, used = 0, dict[str, object]()

        def counted(row: Row) -> dict[str, object]:
            nonlocal size
            size += 1
            used.update(row.cells)
            return row.cells

        sample = sample_of(map(counted, rows), names)
    # A separator at the end of each line is not a column.
    named = [each for at, each in enumerate(header, 1) if each in used or each != f"column_{at}"]
    columns = named or list(used)
    return Table(name, columns, sample, size, lambda: read(ignore).rows, bool(unfinished), inside)


def _finished(lines: Iterator[str], leave: Callable[[str], None]) -> Iterator[str]:
    """Yield all but a last line with no line break, unless it closes a JSON value."""
    first = ""
    for line in lines:
        first = first or line.strip()
        if line.endswith(("\n", "\r")) or not line.strip() or closes_json(first, line):
            yield line
        else:
            leave(line)
            return


def _read_text(
    lines: Iterator[str], format: str | None, is_known: IsKnown, notify: Notify
) -> Contents:
    if is_guess := format is None:
        head = []
        for line in lines:
            head.append(line)
            if line.strip():
                break
        format = _format_of(head[-1] if head else "", is_known)
        if format == "csv":
            notify("took the first line as a header (the format `csv`, and not `lines`)")
        elif format == "mail":
            notify("took the first line as the start of a mail (the format `mail`, not `lines`)")
        elif format == "lines":
            notify("took each line as a message (the format `lines`, and not `csv` or `jsonl`)")
        lines = chain(head, lines)
    if format == "jsonl":
        return Contents([], read_json(lines))
    if format == "mail":
        from logitext.tables.mail import read_mail

        return read_mail(lines)
    if format == "lines":
        return Contents([MESSAGE_COLUMN], as_messages(lines, is_guess=is_guess))
    return read_delimited(lines, is_known, notify)


def _format_of(first_line: str, is_known: IsKnown) -> str:
    line = first_line.strip()
    if starts_json(line):
        return "jsonl"
    if FIRST_LINE_OF_MAIL.match(first_line.lstrip()):
        return "mail"

    def is_header(separator: str) -> bool:
        """Return whether all cells read like names, as a sentence can end in ", text" too."""
        cells = split(line, separator)
        # Prose has a space after its commas, as headers seldom do.
        name = _IDENTIFIER if separator in ",;" and f"{separator} " in line else _NAME
        return (
            len(cells) > 1
            and any(map(is_known, cells))
            and all(
                is_known(cell) or name.fullmatch(cell) or _is_metadata_name(cell) for cell in cells
            )
        )

    return "csv" if line.startswith("sep=") or any(map(is_header, SEPARATORS)) else "lines"


def _is_metadata_name(cell: str) -> bool:
    return cell.isalpha() and is_metadata(cell)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Put the file's name in front of whatever goes wrong in reading it."""
    try:
        yield
    except SettingNeeded as error:
        raise SettingNeeded(printable(f"{name}: {error.cause}"), error.advice) from None
    except InputError as error:
        raise InputError(printable(f"{name}: {error}")) from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {(error.strerror or str(error)).lower()}") from None
