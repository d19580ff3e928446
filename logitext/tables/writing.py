"""Write rows as they come, in the format of a file's ending, without risking the file."""

import csv
import io
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from logitext.errors import InputError
from logitext.files import cannot_write, open_draft, replace_file, writing_to
from logitext.tables.cells import as_json, defused
from logitext.tables.rows import Notify, ignore, unused_name

WriteRow = Callable[[Mapping[str, object]], None]

_FORMAT_BY_ENDING = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".xlsx": "xlsx",
    ".txt": "lines",
}


def output_format(target: str | Path) -> str:
    """Return the format that a file's ending stands for. Standard output, `-`, gets JSON Lines."""
    format = "jsonl" if target == "-" else _FORMAT_BY_ENDING.get(Path(target).suffix.lower())
    if format is None:
        raise InputError(
            f"cannot tell what to write to {target}; end its name with one of "
            f"{', '.join(_FORMAT_BY_ENDING)}"
        )
    return format


@contextmanager
def write_table(
    target: str | Path, columns: Sequence[str], *, notify: Notify = ignore
) -> Iterator[WriteRow]:
    """Give the block a function that writes one row. JSON takes every key, others `columns`.

    The file appears when the block ends. If it ends in an exception, the rows written so far are
    kept, but never in place of an existing file: then they go to `NAME.partial.ENDING`.
    """
    format = output_format(target)
    if target == "-":
        yield _print_json
        return
    path = Path(os.path.realpath(target))
    written = 0

    def write(row: Mapping[str, object]) -> None:
        nonlocal written
        try:
            writer.write(row)
        except OSError as error:
            written = 0  # The draft ends within a row, so none of it is worth keeping.
            raise cannot_write(target, error) from None
        written += 1

    def finish(destination: str | Path) -> None:
        with writing_to(target):
            writer.close()
            draft.seek(0)
            mode = path.stat().st_mode if path.exists() else 0o666
        replace_file(destination, iter(partial(draft.read, 2**20), b""), mode=mode)

    with open_draft(target) as draft, open(draft.fileno(), "wb", closefd=False) as file:
        writer = (
            _JsonWriter(file, as_array=format == "json")
            if format in ("json", "jsonl")
            else _ColumnWriter(format, file, columns, lambda note: notify(f"{target}: {note}"))
        )
        try:
            yield write
        except BaseException:
            if written:
                finish(kept := partial_path(path) if path.exists() else path)
                notify(f"stopped early; the finished rows ({written:,}) are in {kept}")
            else:
                for unfinished in (writer, file):
                    with suppress(OSError):
                        unfinished.close()
            raise
        finish(target)


class _JsonWriter:
    def __init__(self, file: BinaryIO, *, as_array: bool) -> None:
        self._file, self._as_array, self._started = file, as_array, False

    def write(self, row: Mapping[str, object]) -> None:
        if self._as_array:
            self._file.write(f"{',' if self._started else '['}\n{as_json(row)}".encode())
        else:
            self._file.write(f"{as_json(row)}\n".encode())
        self._started = True

    def close(self) -> None:
        if self._as_array:
            self._file.write(b"\n]\n" if self._started else b"[]\n")
        self._file.close()


class _ColumnWriter:
    """Lays each row out under a fixed header, and tells of keys that it has no column for."""

    def __init__(self, format: str, file: BinaryIO, columns: Sequence[str], notify: Notify) -> None:
        self._columns, self._seen, self._notify = columns, set(columns), notify
        self._write: Callable[[Sequence[object]], object]
        self.close: Callable[[], None]
        if format == "xlsx":
            from logitext.tables.workbook import WorkbookWriter

            book = WorkbookWriter(file, columns, notify)
            self._write, self.close = book.write, book.close
        elif format == "lines" and len(columns) == 1:
            self._write, self.close = lambda cells: file.write(_as_line(cells[0])), file.close
        else:
            # Without a byte-order mark, Excel garbles every letter outside ASCII.
            text = io.TextIOWrapper(file, "utf-8-sig", "backslashreplace", newline="")
            rows = csv.writer(text, delimiter="," if format == "csv" else "\t")
            self._write, self.close = lambda cells: rows.writerow(map(defused, cells)), text.close
            self._write(columns)

    def write(self, row: Mapping[str, object]) -> None:
        for key in [key for key in row if key not in self._seen]:
            self._seen.add(key)
            self._notify(f"left out `{key}`, which the first row lacks; .jsonl keeps it")
        self._write([row.get(column) for column in self._columns])


def _as_line(cell: object) -> bytes:
    # A tab would start a new cell in a spreadsheet, and that cell could be a formula.
    line = " ".join(defused(cell).replace("\t", " ").splitlines())
    return f"{line}\n".encode(errors="backslashreplace")


def _print_json(row: Mapping[str, object]) -> None:
    sys.stdout.buffer.write(f"{as_json(row)}\n".encode())


def partial_path(path: Path) -> Path:
    """Return a free name beside a file, for the rows of a run that stopped early."""

    def beside(stem: str) -> Path:
        return path.with_name(stem + path.suffix)

    return beside(unused_name(f"{path.stem}.partial", lambda stem: beside(stem).exists()))
