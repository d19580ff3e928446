"""Read CSV and TSV, and turn their cells or those of a sheet into named rows.

People put titles above a table, leave rows empty and paste one export below another. None of that
is data, and none of it may cost a row that is. A row with two readings is refused.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from logitext.errors import InputError
from logitext.language.numbers import readings
from logitext.tables.rows import (
    LOOK_AHEAD,
    Contents,
    Notify,
    Row,
    fold,
    is_blank,
    is_message_name,
    unused_name,
)

SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}

# A file of one column has no separator, so its commas are text. No decoder yields this character.
_NO_SEPARATOR = "\udfff"
# Far beyond any message, yet it stops an unclosed quote from pulling a huge file into memory.
_LONGEST_CELL = 2**26

_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?")
_SIGNS = frozenset("-–%#$€£¥")

_NumberedCells = tuple[int, list[str]]

Cells = Sequence[object]
IsKnown = Callable[[str], bool]
"""Is this the name of a column that the caller is looking for?"""


class _HeaderGuess(NamedTuple):
    """One way to read a header. The greatest is the likeliest."""

    names: int
    width: int
    separator: str
    at: int

    @property
    def splitter(self) -> str:
        return self.separator if self.width > 1 else _NO_SEPARATOR


def read_delimited(lines: Iterator[str], is_known: IsKnown, notify: Notify) -> Contents:
    """Return the header and the rows. Later lines are read only as rows are taken."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    head = list(islice(lines, 1))
    separators: Sequence[str] = list(SEPARATORS)
    if head and (hint := re.fullmatch(r'"?sep=([^"\r\n ])"?[,;\s]*', head[0], re.IGNORECASE)):
        separators, head = [hint[1]], ["\n"]
    separator, at = _find_header(head, lines, separators, is_known)
    note_titles([split(line, separator) for line in head[:at]], at + 1, notify)

    # Spaces after separators are padding only if the header has them too.
    padded = bool(head) and f"{separator} " in head[at]
    records = _records(chain(head[at:], lines), at + 1, separator, padded)
    _, header = next(records, (0, []))
    return name_rows(header, _fitted(records, len(header), separator, notify), notify)


def split(line: str, separator: str) -> list[str]:
    """Return the cells of one line, read leniently, which is only good for finding a header."""
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])


def _find_header(
    head: list[str], lines: Iterator[str], separators: Sequence[str], is_known: IsKnown
) -> tuple[str, int]:
    """Return the separator and the header's index, moving lines into `head` to find them."""
    while True:
        found = _known_header(head, separators, is_known)
        # A lone name or one with gaps may be a title, which the line below it will show.
        if found and (
            found.names == found.width > 1 or "".join(head[found.at + 1 : found.at + 2]).strip()
        ):
            return found.splitter, found.at
        if len(head) == LOOK_AHEAD or (line := next(lines, None)) is None:
            break
        head.append(line)
    (share, _), separator = max((_regularity(head, each), each) for each in separators)
    if share <= 0.5:
        if found:
            return found.splitter, found.at
        separator = _NO_SEPARATOR
    return separator, likely_header([split(line, separator) for line in head])


def _known_header(
    head: Sequence[str], separators: Sequence[str], is_known: IsKnown
) -> _HeaderGuess | None:
    found = []
    for separator in separators:
        table = [split(line, separator) for line in head]
        if (at := known_header(table, is_known)) is not None:
            found.append(_HeaderGuess(filled(table[at]), len(table[at]), separator, at))
    return max(found, default=None)


def _regularity(head: Sequence[str], separator: str) -> tuple[float, int]:
    """Return the share of rows that have the commonest width above one, and that width."""
    lines = (line for line in head if len(line) < _LONGEST_CELL // LOOK_AHEAD)
    records = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    widths = [len(cells) for cells in records if cells]
    if len(head) == LOOK_AHEAD:
        del widths[-1:]  # It may go on beyond the head.
    commonest = Counter(width for width in widths if width > 1).most_common(1)
    return next(((count / len(widths), width) for width, count in commonest), (0.0, 1))


def _records(
    lines: Iterator[str], line: int, separator: str, padded: bool
) -> Iterator[_NumberedCells]:
    """Yield each record with the number of its first line, starting with the header's on `line`."""
    taken: list[str] = []
    put_back: deque[str] = deque()

    def feed() -> Iterator[str]:
        while (text := put_back.popleft() if put_back else next(lines, None)) is not None:
            taken.append(text)
            yield text

    def start_reader() -> Iterator[list[str]]:
        return csv.reader(feed(), delimiter=separator, skipinitialspace=padded, strict=True)

    def is_whole_tsv_row(text: str) -> bool:
        return separator == "\t" and text.count("\t") + 1 == width

    reader, width = start_reader(), 0
    while True:
        try:
            cells = next(reader, None)
        except csv.Error:
            if sum(map(len, taken)) > _LONGEST_CELL:
                raise InputError(
                    f"line {line}: a cell is longer than {_LONGEST_CELL:,} characters; if it "
                    "opens with a quote, close that quote"
                ) from None
            if not is_whole_tsv_row(taken[0]):
                raise InputError(
                    f"line {line}: a cell opens with a quote that does not close at the cell's "
                    'end; put the whole cell in quotes and double each quote inside it ("")'
                ) from None
            # Many programs write TSV with no quoting at all, so this quote is part of the text.
            cells = taken[0].rstrip("\r\n").split("\t")
            put_back.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader = start_reader()
        if cells is None:
            return
        if len(taken) > 1 and all(map(is_whole_tsv_row, taken)):
            raise InputError(
                f"line {line}: the quotes here and on line {line + len(taken) - 1} may enclose one "
                "cell or be text in separate rows; save the file as CSV or JSON Lines"
            )
        yield line, cells
        width = width or len(cells)
        line += len(taken)
        taken.clear()


def _fitted(
    records: Iterator[_NumberedCells], width: int, separator: str, notify: Notify
) -> Iterator[_NumberedCells]:
    """Yield the records, refusing any that has more cells than the header."""
    # A table that is copied from a chat or a wiki ends with the fence of its code block.
    records = (each for each in records if any(map(str.strip, each[1])) and each[1] != ["```"])
    first = list(islice(records, 1))
    widest = width
    if first and len(first[0][1]) > width:
        # Some programs end every row but the header with a separator. If only some rows do,
        # an unquoted separator has pushed an empty last cell out.
        first += islice(records, LOOK_AHEAD)
        if len(first) > 1 and all(cells[width:] == [""] for _, cells in first):
            widest += 1
    noted_short_row = False
    for line, cells in chain(first, records):
        if len(cells) > width and (len(cells) > widest or cells[-1]):
            raise InputError(
                f"line {line}: {len(cells)} cells, but the header has {width}; if a cell holds a "
                f"{SEPARATORS.get(separator, separator)}, put that cell in double quotes"
            )
        if len(cells) < width and not noted_short_row:
            noted_short_row = True
            notify(
                f"line {line} is the first with fewer cells than the header; if a cell holds a "
                "line break, put that cell in double quotes"
            )
        yield line, cells


def filled(cells: Cells) -> int:
    return sum(not is_blank(cell) for cell in cells)


def is_header(cells: Cells, above: Sequence[Cells], is_known: IsKnown) -> bool:
    """Return whether this row names a known column, with only titles and comments above it.

    A row of data can hold the word `text` too, but then the real header above it is no narrower.
    """
    set_apart = bool(above) and not filled(above[-1])
    title_width = max(filled(cells) - 1, 1 if set_apart else 0)
    return any(isinstance(cell, str) and is_known(cell) for cell in cells) and all(
        filled(row) <= title_width or _is_comment(row) for row in above
    )


def known_header(head: Sequence[Cells], is_known: IsKnown) -> int | None:
    """Return the index of the header, if it names a known column and is not a title."""
    found = [
        at
        for at, cells in enumerate(head)
        if is_header(cells, head[:at], is_known) and not _names_groups(head, at)
    ]
    return next((at for at in found if filled(head[at]) > 1), found[0] if found else None)


def likely_header(head: Sequence[Cells]) -> int:
    """Return the index of the first row that is neither empty, a comment nor a title."""
    several_columns = 2 * sum(filled(cells) > 1 for cells in head) > sum(map(any, head))
    for at, cells in enumerate(head):
        is_title = several_columns and (not filled(cells[1:]) or _names_groups(head, at))
        if filled(cells) and not is_title and not _is_comment(cells):
            return at
    return 0


def distinct_names(given: Sequence[str]) -> list[str]:
    """Return the names, with unnamed columns named by position and repeats numbered."""
    names: list[str] = []
    taken = set(given)
    for position, name in enumerate(given, 1):
        if not name or name in names:
            name = unused_name(name or f"column_{position}", taken.__contains__)
        names.append(name)
        taken.add(name)
    return names


def name_rows(header: Cells, records: Iterable[tuple[int, Cells]], notify: Notify) -> Contents:
    """Return the records as rows, whose cells have the header's names."""
    given = ["" if is_blank(cell) else str(cell).strip() for cell in header]
    columns = distinct_names(given)
    unnamed = [column for column, name in zip(columns, given, strict=True) if not name]
    folded = [fold(name) for name in given]
    last_named = max((at for at, name in enumerate(given) if name), default=0)

    def repeats_header(cells: Cells) -> bool:
        # In a single column, the header's word could just as well be a message.
        return (
            len(cells) > last_named > 0
            and str(cells[last_named]).strip().lower() == given[last_named].lower()
            and [fold(str(cell)) for cell in cells] == folded
        )

    def rows() -> Iterator[Row]:
        for line, cells in _without_summaries(given, records, notify):
            if repeats_header(cells):
                notify(f"skipped the repeated header on line {line}")
                continue
            named = dict(zip(columns, cells, strict=False))
            for column in unnamed:
                if is_blank(named.get(column)):
                    named.pop(column, None)
            yield Row(line, named)

    return Contents(columns, rows())


def _without_summaries(
    header: Sequence[str], records: Iterable[tuple[int, Cells]], notify: Notify
) -> Iterator[tuple[int, Cells]]:
    """Yield the rows that are not empty, nor units below the header, nor totals at the end."""
    totals = None
    for at, (line, cells) in enumerate(each for each in records if not all(map(is_blank, each[1]))):
        if totals:
            yield totals
            totals = None
        if at == 0 and 0 < filled(cells) < len(header) and all(map(_is_unit, cells, header)):
            notify(f"skipped line {line}, which holds the columns' units")
        elif _TOTAL.fullmatch(str(cells[0]).strip()) and _are_sums(cells[1:]):
            totals = line, cells
        else:
            yield line, cells
    if totals:
        notify(f"skipped line {totals[0]}, which holds the columns' totals")


def _is_unit(cell: object, name: str) -> bool:
    """Return whether it is empty, a sign such as `%`, or the `days` of a column `age (days)`."""
    unit, words = str(cell).strip(" ()[]").lower(), re.findall(r"[^\W_]+", name.lower())
    return is_blank(cell) or unit in words[1:] or (unit in _SIGNS and not is_message_name(name))


def _are_sums(cells: Cells) -> bool:
    return filled(cells) > 0 and all(is_blank(cell) or readings(cell) for cell in cells)


def note_titles(above: Sequence[Cells], line: int, notify: Notify) -> None:
    if any(map(filled, above)):
        notify(f"took line {line} as the header and skipped what is above it")


def _names_groups(head: Sequence[Cells], at: int) -> bool:
    """Return whether this is the upper row of a header, whose names each span several below."""
    cells, below = head[at], head[at + 1] if at + 1 < len(head) else []
    return (
        len(below) - filled(cells) > 1
        and len(cells) == len(below)
        and not is_blank(cells[0])
        and all(isinstance(cell, str) and any(map(str.isalpha, cell)) for cell in below)
    )


def _is_comment(cells: Cells) -> bool:
    # `#` and `# of likes` are names of columns; `# Exported: today` is not.
    first = str(cells[0]).strip() if cells else ""
    return first.startswith("# ") and (":" in first or filled(cells) == 1)
