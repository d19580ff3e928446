"""Read a table from a workbook, and write one that holds no formulas."""

import datetime
import io
import math
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import xlsxwriter
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)
from xlsxwriter.exceptions import FileCreateError

from logitext.errors import Advice, InputError, SettingNeeded
from logitext.tables import grid
from logitext.tables.cells import as_text
from logitext.tables.rows import LOOK_AHEAD, Contents, ErrorCell, Notify

SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
CELL_LENGTH = 32_767
"""In UTF-16 code units, so an emoji counts twice."""

_EXACT_INTEGERS = 10**15
_CUT = " [cut]"


def read_workbook(
    path: Path, sheet: str | None, is_known: grid.IsKnown, notify: Notify
) -> Contents:
    """Return the named sheet, or else the first whose header names a known column."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            chosen = _named(book, sheet) if sheet else _likeliest(book, is_known, notify)
    except CalamineError as error:
        raise SettingNeeded(
            f"cannot be read as a workbook ({error}); save it again without a password",
            Advice("format", "csv if it is a text file"),
        ) from None
    head = _head(chosen)
    at = grid.known_header(head, is_known)
    if at is None or grid.filled(head[at]) == 1:
        at = max(at or 0, grid.likely_header(head))
    records = islice(_records(chosen), at, None)
    line, header = next(records, (0, []))
    grid.note_titles(head[:at], line, notify)
    return grid.name_rows(header, records, notify)


def sheet_names(path: Path) -> list[str]:
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        return book.sheet_names


def _named(book: CalamineWorkbook, wanted: str) -> CalamineSheet:
    for name in book.sheet_names:
        if name.casefold() == wanted.casefold():
            return book.get_sheet_by_name(name, load_merged_cells=False)
    raise InputError(f"no sheet `{wanted}`; the sheets are {', '.join(book.sheet_names)}")


def _likeliest(book: CalamineWorkbook, is_known: grid.IsKnown, notify: Notify) -> CalamineSheet:
    names = [
        each.name
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    if not names:
        raise SettingNeeded("no visible sheet holds cells; unhide one", Advice("sheet", "NAME"))
    sheets: list[CalamineSheet] = []
    for name in names:
        chosen = book.get_sheet_by_name(name, load_merged_cells=False)
        if grid.known_header(_head(chosen), is_known) is not None:
            break
        sheets.append(chosen)
    else:
        chosen = max(sheets, key=lambda each: each.height)
    if len(names) > 1:
        notify(f"read only the sheet `{chosen.name}` of these: {', '.join(names)}")
    return chosen


def _head(sheet: CalamineSheet) -> list[grid.Cells]:
    top = sheet.start[0] if sheet.start else 0
    return [cells for _, cells in islice(_records(sheet), top + LOOK_AHEAD)]


def _records(sheet: CalamineSheet) -> Iterator[tuple[int, grid.Cells]]:
    if sheet.start is not None:
        rows: Iterator[grid.Cells] = sheet.iter_rows(preserve_errors=True)
        for line, cells in enumerate(rows, 1):
            yield line, [_value(cell) for cell in cells]


def _value(cell: object) -> object:
    if isinstance(cell, CellError):
        return ErrorCell(cell.value)
    # A workbook keeps every number as a float, and the id 7 must not become 7.0.
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXACT_INTEGERS:
        return int(cell)
    return cell


class WorkbookWriter:
    """Streams rows into sheets, starting another whenever one is full."""

    def __init__(self, file: BinaryIO, columns: Sequence[str], notify: Notify) -> None:
        if len(columns) > SHEET_COLUMNS:
            raise InputError(f"a sheet cannot hold {len(columns):,} columns; write a .jsonl file")
        self._file = file
        # XlsxWriter spools users' text to temporary files, and leaves them behind if it fails.
        self._spool = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Zipping straight into a full disk would end in a traceback from the archive's finaliser.
        self._zipped = io.BytesIO()
        options = dict.fromkeys(("constant_memory", "use_zip64", "remove_timezone"), True)
        self._book = xlsxwriter.Workbook(self._zipped, {**options, "tmpdir": self._spool.name})
        self._columns = columns
        self._notify = notify
        self._bold = self._book.add_format({"bold": True})
        self._day = self._book.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = self._book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._cut_cells = 0
        self._start_sheet()

    def write(self, cells: Sequence[object]) -> None:
        if self._row == SHEET_ROWS:
            self._start_sheet()
            self._notify(f"a sheet is full; the rows continue on `{self._sheet.name}`")
        for column, cell in enumerate(cells):
            self._write_cell(column, cell)
        self._row += 1

    def close(self) -> None:
        try:
            with self._spool:
                self._book.close()
        except FileCreateError as error:
            cause: OSError = error.args[0]
            # Let go of the unfinished archive while its buffer is still open.
            traceback.clear_frames(cause.__traceback__)
            raise cause from None
        self._file.write(self._zipped.getbuffer())
        if self._cut_cells:
            self._notify(
                f"cells longer than Excel's {CELL_LENGTH:,} characters end in `{_CUT.strip()}` "
                f"({self._cut_cells:,} in all); a .csv or .jsonl file keeps them whole"
            )

    def _start_sheet(self) -> None:
        self._sheet = self._book.add_worksheet()
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_column(0, len(self._columns) - 1, 20)
        for column, name in enumerate(self._columns):
            self._write_text(0, column, name, self._bold)
        self._row = 1

    def _write_cell(self, column: int, cell: object) -> None:
        if isinstance(cell, bool):
            self._sheet.write_boolean(self._row, column, cell)
        elif isinstance(cell, int | float) and abs(cell) < _EXACT_INTEGERS and math.isfinite(cell):
            self._sheet.write_number(self._row, column, cell)
        elif isinstance(cell, datetime.date):
            style = self._moment if isinstance(cell, datetime.datetime) else self._day
            self._sheet.write_datetime(self._row, column, cell, style)
        elif text := as_text(cell):
            self._write_text(self._row, column, text)

    def _write_text(self, row: int, column: int, text: str, style: object = None) -> None:
        text = text.encode(errors="backslashreplace").decode()
        if len(units := text.encode("utf-16-le")) > 2 * CELL_LENGTH:
            text = units[: 2 * (CELL_LENGTH - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
            self._cut_cells += 1
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own rich-text markup and copy it in unescaped.
            self._sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(row, column, text, style)
