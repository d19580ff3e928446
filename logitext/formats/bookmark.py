"""How far a monitor has read in a log, as hashes that hold none of its text."""

from typing import NamedTuple, Self

from logitext.formats.cells import as_json, as_text
from logitext.formats.rows import Row
from logitext.models.store import digest


class Bookmark(NamedTuple):
    """The last row may have been half written, so there is enough here to take it back."""

    first_row: str = ""
    all_rows: str = ""
    earlier_rows: str = ""
    """All but the last."""
    last_row: str = ""
    last_row_length: str = ""
    hashed_key: str = ""
    sealed_state: str = ""
    """Of the last row's conversation, before that row."""

    @classmethod
    def parse(cls, text: object) -> Self:
        return cls(*str(text).split(":")[: len(cls._fields)])

    def __str__(self) -> str:
        return ":".join(self)

    def after(self, row: Row, event: object) -> "Bookmark":
        """`event` is the part of the row that the monitor reads."""
        first_row = self.first_row or digest(as_json(dict(row.cells)))
        return Bookmark(first_row, digest(self.all_rows, as_json(event)), self.all_rows)

    def ending_in(self, row: Row, hashed_key: str, sealed_state: str) -> Self:
        line = _line(row)
        return self._replace(
            last_row=digest(self.earlier_rows, line),
            last_row_length=str(len(line)),
            hashed_key=hashed_key,
            sealed_state=sealed_state,
        )

    def is_completed_by(self, row: Row, before: "Bookmark") -> bool:
        """Whether the row stands in the last row's place, and starts as that did."""
        if before.all_rows != self.earlier_rows or not self.last_row_length.isdecimal():
            return False
        return self.last_row == digest(self.earlier_rows, _line(row)[: int(self.last_row_length)])


def _line(row: Row) -> str:
    return "\t".join(map(as_text, row.cells.values())).rstrip()
