"""Pick the rows of a table by which its columns are judged."""

from collections.abc import Collection, Iterable, Mapping

from logitext.language.notation import decimal_mark
from logitext.tables.fields import fields_of, value_at
from logitext.tables.rows import LOOK_AHEAD


class Sampler:
    """The first rows, and later ones in which a wanted field or its decimal mark first appears."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._paths = set(names)
        self._columns: set[str] = set()
        self._seen: set[tuple[str, str | None]] = set()
        self._rows = 0

    def admits(self, cells: Mapping[str, object]) -> bool:
        self._rows += 1
        admitted = self._rows <= LOOK_AHEAD
        if admitted or not self._columns.issuperset(cells):
            self._columns.update(cells)
            fields = fields_of(cells, [cells])
            self._paths.update(f.path for f in fields if any(map(f.is_named, self._names)))
        for path in self._paths:
            value = value_at(cells, path)
            if value is not None and (seen := (path, decimal_mark(value))) not in self._seen:
                self._seen.add(seen)
                admitted = True
        return admitted


def sample_of(
    rows: Iterable[Mapping[str, object]], names: Collection[str]
) -> list[Mapping[str, object]]:
    return list(filter(Sampler(names).admits, rows))
