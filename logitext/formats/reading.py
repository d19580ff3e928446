"""Open any table of messages as a stream of rows.

A file is read through once before its first row is handed out, so that a mistake on its last line
costs no request, and its size and all its columns are known. A pipe is read as it arrives.
"""

import io
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from logitext.errors import InputError
from logitext.formats import grid
from logitext.formats.cells import printable
from logitext.formats.columns import is_message_name
from logitext.formats.delimited import SEPARATORS, read_delimited, split
from logitext.formats.json_lines import is_json_object, read_json
from logitext.formats.rows import LOOK_AHEAD, MESSAGE_COLUMN, Contents, Notify, Row, fold, ignore

FORMATS = ("csv", "tsv", "jsonl", "xlsx", "lines")

_FORMAT_BY_ENDING = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "xlsx"),
}


@dataclass(frozen=True)
class Table:
    """The rows of a file, in order. A file can be iterated again; a pipe only once."""

    name: str
    columns: list[str]
    sample: list[Row]
    """The first rows; of a pipe, just one."""
    size: int | None
    """The number of rows, unless they come from a pipe."""
    _read: Callable[[], Iterator[Row]]

    def __iter__(self) -> Iterator[Row]:
        with _blaming(self.name):
            yield from self._read()


def read_table(
    source: str | Path,
    *,
    names: Collection[str] = (),
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    notify: Notify = ignore,
) -> Table:
    """Open a file, or standard input for `-`, in the `format` given or that of its ending.

    `names` are columns that the caller hopes for, which tell the header from titles above it.
    """
    path = None if source == "-" else Path(source)
    name = "standard input" if path is None else str(path)
    if format is not None and format not in FORMATS:
        raise InputError(f"unknown format `{format}`; the formats are {', '.join(FORMATS)}")
    format = format or (_FORMAT_BY_ENDING.get(path.suffix.lower()) if path else None)
    folded = set(map(fold, names))

    def is_known(cell: str) -> bool:
        return fold(cell) in folded or is_message_name(cell)

    def read(notify: Notify) -> Contents:
        if format != "xlsx":
            return _read_text(_lines(path, encoding or "utf-8-sig"), format, is_known, notify)
        if path is None:
            raise InputError("a workbook cannot be piped in; pass the name of its file")
        from logitext.formats.workbook import read_workbook

        return read_workbook(path, sheet, is_known, notify)

    with _blaming(name):
        if sheet is not None and format != "xlsx":
            raise InputError("only a workbook has sheets; leave out --sheet")
        if path is not None and path.is_file() and not path.stat().st_size:
            raise InputError("the file is empty")
        header, rows = read(lambda note: notify(f"{name}: {note}"))
        if path is None or not path.is_file():
            sample = list(islice(rows, 1))
            columns = header or [column for row in sample for column in row.cells]
            return Table(name, columns, sample, None, lambda: chain(sample, rows))
        sample = list(islice(rows, LOOK_AHEAD))
        size, used = 0, dict[str, object]()
        for row in chain(sample, rows):
            size += 1
            used.update(row.cells)
    # A separator at the end of each line is not a column.
    named = [each for at, each in enumerate(header, 1) if each in used or each != f"column_{at}"]
    return Table(name, named or list(used), sample, size, lambda: read(ignore).rows)


def _read_text(
    lines: Iterator[str], format: str | None, is_known: grid.IsKnown, notify: Notify
) -> Contents:
    if format is None:
        head = []
        for line in lines:
            head.append(line)
            if line.strip():
                break
        format = _format_of(head[-1] if head else "", is_known)
        if format == "csv":
            notify("took the first line as a header; if it is a message, pass --format lines")
        elif format == "lines":
            notify("took each line as a message; for a table, pass --format csv or jsonl")
        lines = chain(head, lines)
    if format == "jsonl":
        return read_json(lines)
    if format == "lines":
        rows = (
            Row(number, {MESSAGE_COLUMN: line.rstrip("\r\n")})
            for number, line in enumerate(lines, 1)
            if line.strip()
        )
        return Contents([MESSAGE_COLUMN], rows)
    return read_delimited(lines, is_known, notify)


def _format_of(first_line: str, is_known: grid.IsKnown) -> str:
    line = first_line.strip()
    if is_json_object(line) or line in ("[", "{") or line.startswith('[{"'):
        return "jsonl"
    splits = (split(line, separator) for separator in SEPARATORS)
    is_header = any(len(cells) > 1 and grid.is_header(cells, [], is_known) for cells in splits)
    return "csv" if is_header or line.startswith("sep=") else "lines"


def _lines(path: Path | None, encoding: str) -> Iterator[str]:
    with _standard_input() if path is None else path.open("rb") as file:
        try:
            with io.TextIOWrapper(file, encoding, newline="") as text:
                yield from text
        except LookupError:
            raise InputError(f"unknown encoding `{encoding}`; try cp1252 or utf-16") from None
        except UnicodeError:
            raise InputError(
                f"not {encoding.removesuffix('-sig').upper()} text; save it as UTF-8, or name its "
                "encoding with --encoding (Excel often writes cp1252 or utf-16)"
            ) from None


def _standard_input() -> BinaryIO:
    try:
        # Python aborts at exit if a thread still waits on `sys.stdin`'s own buffer.
        return open(sys.stdin.fileno(), "rb", closefd=False)
    except io.UnsupportedOperation:
        return sys.stdin.buffer


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Put the file's name in front of whatever goes wrong in reading it."""
    try:
        yield
    except InputError as error:
        raise InputError(printable(f"{name}: {error}")) from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {(error.strerror or str(error)).lower()}") from None
