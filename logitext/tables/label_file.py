"""A person's labels, as a table that `test` and `tune` read. Each change is on disk at once.

A row has a message, and under `NAME_label` the right value of any of the outputs and clauses.
Whatever else the file holds stays in it: added columns, and labels that the policy has outgrown.
"""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Self

from logitext.classifying.values import read_scalar
from logitext.errors import InputError
from logitext.files import file_state, open_draft
from logitext.language.document import Document, Value
from logitext.tables.cells import as_text
from logitext.tables.labels import (
    LABELLED_AT,
    as_judged,
    is_label_file,
    label_columns,
    labels_in,
    spellings,
)
from logitext.tables.reading import read_table
from logitext.tables.rows import Notify, Row, fold, is_blank
from logitext.tables.writing import write_table

Cells = Mapping[str, object]

_ENDINGS = (".csv", ".jsonl")
_NOT_FOR_CSV = re.compile(r"[\0\ud800-\udfff]")


class MessageKey(NamedTuple):
    """The same for a message and its copy in a file that a spreadsheet has saved again."""

    texts: tuple[str, ...]
    inputs: tuple[object, ...]
    """A blank one is empty."""

    @classmethod
    def of(cls, doc: Document, message: Cells) -> Self:
        def plain(name: str) -> str:
            return as_text(message.get(name)).strip().replace("\r\n", "\n")

        def value(name: str) -> object:
            return plain(name) if (read := read_scalar(doc, name, plain(name))) is None else read

        return cls(tuple(map(plain, doc.texts)), tuple(map(value, doc.inputs)))


class LabelFile:
    def __init__(self, path: Path) -> None:
        """Learn now that it cannot be written, or is some other file."""
        if path.suffix.lower() not in _ENDINGS:
            raise InputError(f"end the name of a file of labels with {' or '.join(_ENDINGS)}")
        open_draft(path).close()
        self.path, self._is_csv = path, path.suffix.lower() == ".csv"
        self._columns: list[str] = []
        self._rows: list[Cells] = []
        self._state: object = None
        self._is_known = False
        """It has suited a version of the policy, which may since have outgrown all its labels."""
        self._catch_up()

    @property
    def has_changed(self) -> bool:
        """Another program has edited it since it was last read or written here."""
        return file_state(self.path) != self._state

    def read(self, doc: Document, notify: Notify) -> list[tuple[Cells, dict[str, Value]]]:
        """Each message, with those of its labels that suit the document."""
        by_variable, by_label = self._layout(doc)
        found: list[tuple[Cells, dict[str, Value]]] = []
        for row in map(Row, range(2, len(self._rows) + 2), map(dict, self._rows)):
            cells = row.cells
            if labels := labels_in(doc, row, by_label, lambda b: notify(f"{self.path.name}, {b}")):
                found.append((_picked(cells, by_variable), labels))
        return found

    def write(
        self, doc: Document, key: MessageKey, message: Cells, labels: Mapping[str, Value | None]
    ) -> None:
        """Change just these labels in the rows that have the key. A failure changes nothing."""
        by_variable, by_label = self._layout(doc)
        if self._is_csv and _NOT_FOR_CSV.search("".join(map(as_text, message.values()))):
            raise InputError("CSV cannot hold a character of this message; name a .jsonl file")
        fresh = {column: message.get(name) for name, column in by_variable.items()}
        (time,) = spellings([LABELLED_AT], self._columns).values()
        unlabelled = {*fresh, time}
        columns = [*self._columns, *fresh, *map(by_label.__getitem__, doc.outputs), time]
        fresh |= {by_label[name]: value for name, value in labels.items()}
        fresh[time] = datetime.now(UTC).isoformat(timespec="seconds")
        columns = list(dict.fromkeys([*columns, *fresh]))

        rows = self._rows.copy()
        same = [
            at for at, r in enumerate(rows) if MessageKey.of(doc, _picked(r, by_variable)) == key
        ]
        for at in reversed(same or [len(rows)]):
            row = {**(rows[at] if same else {}), **fresh}
            is_empty = all(is_blank(row[column]) for column in row.keys() - unlabelled)
            rows[at : at + 1] = [] if is_empty else [row]
        with write_table(self.path, columns) as write:
            for cells in rows:
                write({n: _escaped(cell) for n, cell in cells.items()} if self._is_csv else cells)
        self._columns, self._rows, self._state = columns, rows, file_state(self.path)
        self._is_known = True

    def _layout(self, doc: Document) -> tuple[dict[str, str], dict[str, str]]:
        """The column of each text and input, and that of each variable's labels."""
        self._catch_up()
        by_variable = spellings([*doc.texts, *doc.inputs], self._columns)
        for name in doc.texts:
            if self._rows and by_variable[name] not in self._columns:
                raise InputError(
                    f"{self.path.name} has no column `{name}`; give that name to its column of "
                    "messages, or name another file"
                )
        if self._columns and not (self._is_known or is_label_file(doc, self._columns)):
            raise InputError(
                f"{self.path.name} exists, and has no column `{doc.outputs[0]}_label` as this "
                "policy's labels do; name another file, or open this one as the messages"
            )
        self._is_known |= bool(self._columns)
        return by_variable, label_columns(doc, self._columns)

    def _catch_up(self) -> None:
        if (state := file_state(self.path)) == self._state:
            return
        table = read_table(self.path, names=[LABELLED_AT]) if state and state.size else None
        if table and fold(LABELLED_AT) not in map(fold, table.columns):
            raise InputError(
                f"{self.path.name} exists, and has no column `{LABELLED_AT}` as the workbench's "
                "labels do; name another file, or open this one as the messages"
            )
        self._rows = [
            {name: as_judged(cell) if self._is_csv else cell for name, cell in row.cells.items()}
            for row in table or ()
        ]
        self._columns, self._state = table.columns if table else [], state


def _picked(cells: Cells, by_variable: Mapping[str, str]) -> Cells:
    return {name: cells.get(column) for name, column in by_variable.items()}


def _escaped(cell: object) -> object:
    """A text's own apostrophe must not pass for the one that keeps a formula from running."""
    return cell if as_judged(cell) == cell else f"'{cell}"
