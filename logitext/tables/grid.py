"""Turn the cells of a CSV file or a sheet into named rows.

People put titles above a table, leave rows empty and paste one export below another. None of that
is data, and none of it may cost a row that is.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from logitext.tables.rows import Contents, Notify, Row, fold, is_blank, unused_name

Cells = Sequence[object]
IsKnown = Callable[[str], bool]
"""Is this the name of a column that the caller is looking for?"""


def filled(cells: Cells) -> int:
    return sum(not is_blank(cell) for cell in cells)


def is_header(cells: Cells, above: Sequence[Cells], is_known: IsKnown) -> bool:
    """Does this row name a known column, with nothing but titles and comments above it?

    A row of data can hold the word `text` too, but then the real header above it is no narrower.
    """
    set_apart = bool(above) and not filled(above[-1])
    title_width = max(filled(cells) - 1, 1 if set_apart else 0)
    return any(isinstance(cell, str) and is_known(cell) for cell in cells) and all(
        filled(row) <= title_width or _is_comment(row) for row in above
    )


def known_header(head: Sequence[Cells], is_known: IsKnown) -> int | None:
    """The index of the header, if it names a known column. A title such as `Message` does not."""
    found = [
        at
        for at, cells in enumerate(head)
        if is_header(cells, head[:at], is_known) and not _names_groups(head, at)
    ]
    return next((at for at in found if filled(head[at]) > 1), found[0] if found else None)


def likely_header(head: Sequence[Cells]) -> int:
    """The index of the first row that is neither empty, a comment nor a title over a table."""
    several_columns = 2 * sum(filled(cells) > 1 for cells in head) > sum(map(any, head))
    for at, cells in enumerate(head):
        is_title = several_columns and (not filled(cells[1:]) or _names_groups(head, at))
        if filled(cells) and not is_title and not _is_comment(cells):
            return at
    return 0


def distinct_names(given: Sequence[str]) -> list[str]:
    """Name the unnamed columns by position, and number the repeats: `text`, `text_2`."""
    names: list[str] = []
    taken = set(given)
    for position, name in enumerate(given, 1):
        if not name or name in names:
            name = unused_name(name or f"column_{position}", taken.__contains__)
        names.append(name)
        taken.add(name)
    return names


def name_rows(header: Cells, records: Iterable[tuple[int, Cells]], notify: Notify) -> Contents:
    """Give each numbered record's cells the header's names."""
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
        for line, cells in records:
            if all(map(is_blank, cells)):
                continue
            if repeats_header(cells):
                notify(f"skipped the repeated header on line {line}")
                continue
            named = dict(zip(columns, cells, strict=False))
            for column in unnamed:
                if is_blank(named.get(column)):
                    named.pop(column, None)
            yield Row(line, named)

    return Contents(columns, rows())


def note_titles(above: Sequence[Cells], line: int, notify: Notify) -> None:
    if any(map(filled, above)):
        notify(f"took line {line} as the header and skipped what is above it")


def _names_groups(head: Sequence[Cells], at: int) -> bool:
    """Is this the upper row of a header, where each name spans several names below it?"""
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
