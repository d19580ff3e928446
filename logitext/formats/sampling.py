"""Pick the rows of a table by which its columns are judged."""

from collections.abc import Collection, Mapping

from logitext.formats.fields import fields_of, value_at
from logitext.formats.rows import LOOK_AHEAD, fold
from logitext.language.notation import decimal_mark


class Sample:
    """The first rows, and each later one that shows a new decimal mark in a wanted field."""

    def __init__(self, names: Collection[str]) -> None:
        self._wanted = set(map(fold, names))
        self._paths = set(names)
        self._columns: set[str] = set()
        self._marks: set[tuple[str, str]] = set()
        self._rows = 0

    def admits(self, cells: Mapping[str, object]) -> bool:
        self._rows += 1
        admitted = self._rows <= LOOK_AHEAD
        if admitted or not self._columns.issuperset(cells):
            self._columns.update(cells)
            fields = fields_of(cells, [cells])
            self._paths.update(
                f.path for f in fields if {fold(f.path), fold(f.name)} & self._wanted
            )
        for path in self._paths:
            if (mark := decimal_mark(value_at(cells, path))) and (path, mark) not in self._marks:
                self._marks.add((path, mark))
                admitted = True
        return admitted
