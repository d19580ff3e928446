"""The file that people's labels go into: from the workbench, a review or a cover's disputes.

A row has a message, and the right value of any of the outputs and clauses. Whatever else the file
holds stays in it: added columns, and labels that the policy has outgrown. Every change is made
under a lock, to the file as it is on disk then, so programs that share it lose no label.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Self

from logitext.classifying.values import read_scalar
from logitext.errors import InputError
from logitext.files import file_state, open_draft, writing_to
from logitext.language.document import Document, Value
from logitext.tables.cells import as_text
from logitext.tables.fields import joined, value_at
from logitext.tables.labels import (
    LABELLED_AT,
    UNKNOWN_CAUSE,
    BadLabel,
    as_judged,
    is_label_file,
    label_columns,
    label_names,
    labels_in,
    output_columns,
    result_columns,
    spellings,
)
from logitext.tables.messages import MessageColumns
from logitext.tables.reading import read_table
from logitext.tables.rows import LABEL, LOOK_AHEAD, Notify, Row, fold, ignore, is_blank
from logitext.tables.writing import output_format, write_table

Cells = Mapping[str, object]

_NOT_FOR_CSV = re.compile(r"[\0\ud800-\udfff]")
_SECONDS_TO_WAIT = 30


class MessageKey(NamedTuple):
    """What a message has in common with its copy in a file that a spreadsheet has saved again."""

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
    def __init__(self, path: Path, *, follow_links: bool = False) -> None:
        """Refuse a file that cannot be written, or that is not one of ours."""
        self.path, self._follow_links = path, follow_links
        self.columns: list[str] = []
        self.rows: list[Row] = []
        self._format = output_format(path)
        self._is_csv = self._format in ("csv", "tsv", "lines")
        self._state: object = None
        self._is_known = False
        """It has suited a version of the policy, which may since have outgrown all its labels."""
        self._read_if_changed()
        open_draft(path).close()

    @property
    def has_changed(self) -> bool:
        """Whether another program has edited it since it was last read or written here."""
        return file_state(self.path) != self._state

    def read(self, doc: Document, notify: Notify) -> list[tuple[Cells, dict[str, Value]]]:
        """Return each message, with those of its labels that suit the document."""

        def report(bad: BadLabel) -> None:
            notify(f"{self.path.name}, {bad}")

        self._read_if_changed()
        by_variable, by_label = self._layout(doc)
        found = ((row, labels_in(doc, row, by_label, report)) for row in self.rows)
        return [(_picked(row.cells, by_variable), labels) for row, labels in found if labels]

    def write(
        self, doc: Document, key: MessageKey, message: Cells, labels: Mapping[str, Value | None]
    ) -> None:
        """Change just these labels in the rows that have the key. A failure changes nothing."""
        if self._is_csv and _NOT_FOR_CSV.search("".join(map(as_text, message.values()))):
            raise InputError("CSV cannot hold a character of this message; name a .jsonl file")
        with self.locked():
            self._layout(doc)  # to refuse the file before any change
            self._rename(label_names(doc))
            by_variable, by_label = self._layout(doc)
            fresh = {column: message.get(name) for name, column in by_variable.items()}
            (time,) = spellings([LABELLED_AT], self.columns).values()
            unlabelled = {*fresh, time}
            columns = [*self.columns, *fresh, *(by_label[name] for name in doc.outputs), time]
            fresh |= {by_label[name]: value for name, value in labels.items()}
            fresh[time] = datetime.now(UTC).isoformat(timespec="seconds")

            rows = [row.cells for row in self.rows]
            keys = (MessageKey.of(doc, _picked(cells, by_variable)) for cells in rows)
            same = [at for at, each in enumerate(keys) if each == key]
            for at in reversed(same or [len(rows)]):
                row = {**(rows[at] if same else {}), **fresh}
                is_empty = all(is_blank(row[column]) for column in row.keys() - unlabelled)
                rows[at : at + 1] = [] if is_empty else [row]
            self.save([*columns, *fresh], rows)
        self._is_known = True

    def unused(self, doc: Document) -> dict[str, int]:
        """Return how many labels there are of each name that the document no longer has."""
        self._read_if_changed()
        used, ending = set(label_columns(doc, self.columns).values()), f"_{LABEL}"
        return {
            column.removesuffix(ending): count
            for column in self.columns
            if column.endswith(ending) and column not in used
            if (count := sum(not is_blank(row.cells.get(column)) for row in self.rows))
        }

    def rename(self, old: str, new: str) -> None:
        """File the labels of `old` under `new`. In a row that has both, that of `new` stays."""
        with self.locked():
            self._rename({old: new})
            self.save(self.columns, [row.cells for row in self.rows])

    def _rename(self, names: Mapping[str, str]) -> None:
        for old, new in ((f"{old}_{LABEL}", f"{new}_{LABEL}") for old, new in names.items()):
            if old != new and old in self.columns:
                self._state = ()  # Until it is saved, it is not as on disk.
                self.columns = [new if column == old else column for column in self.columns]
                for _, cells in self.rows:
                    label = cells.pop(old, None)
                    cells[new] = label if is_blank(cells.get(new)) else cells[new]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Within the block, `rows` are those on disk and no other Logitext changes them."""
        from filelock import FileLock

        target = self._target()
        lock = FileLock(target.with_name(f".{target.name}.lock"), _SECONDS_TO_WAIT)
        with writing_to(self.path), lock:
            # Two saves within a tick of the clock can leave the same size, time and inode.
            self._state = ()
            self._read_if_changed()
            yield

    def save(self, columns: Sequence[str], rows: Sequence[Cells], notify: Notify = ignore) -> None:
        """Replace the file's contents. The caller holds the lock."""
        columns = list(dict.fromkeys(columns))
        with write_table(self.path, columns, notify=notify) as write:
            for cells in rows:
                write({n: _escaped(cell) for n, cell in cells.items()} if self._is_csv else cells)
        self.rows = [Row(line, dict(cells)) for line, cells in enumerate(rows, 2)]
        self.columns, self._state = columns, file_state(self.path)

    def _target(self) -> Path:
        target = Path(os.path.realpath(self.path))
        if not (self._follow_links or target.is_relative_to(os.path.realpath(self.path.parent))):
            raise InputError(f"{self.path.name} is a link out of its folder; name another file")
        return target

    def _layout(self, doc: Document) -> tuple[dict[str, str], dict[str, str]]:
        """Return the column of each text and input, and that of each variable's labels."""
        by_variable = spellings([*doc.texts, *doc.inputs], self.columns)
        by_label = label_columns(doc, self.columns)
        if results := result_columns(doc, self.columns):  # A review has its input's columns.
            by_label |= output_columns(doc, self.columns, results, optional=True)
            theirs = [each for each in self.columns if each not in (*results, *by_label.values())]
            sample = [row.cells for row in self.rows[:LOOK_AHEAD]]
            return by_variable | MessageColumns(doc, theirs, sample, {}).by_variable, by_label
        for name in doc.texts:
            if self.rows and by_variable[name] not in self.columns:
                raise InputError(
                    f"{self.path.name} has no column `{name}`; give that name to its column of "
                    "messages, or name another file"
                )
        if self.columns and not (self._is_known or is_label_file(doc, self.columns)):
            raise InputError(
                f"{self.path.name} exists, and has no column `{doc.outputs[0]}_label` as this "
                "policy's labels do; name another file, or open this one as the messages"
            )
        self._is_known |= bool(self.columns)
        return by_variable, by_label

    def _read_if_changed(self) -> None:
        self._target()
        if (state := file_state(self.path)) == self._state:
            return
        if not state or not state.size:
            self.columns, self.rows, self._state = [], [], state
            return
        table = read_table(self.path, names=[LABELLED_AT, UNKNOWN_CAUSE], as_saved=True)
        if table.columns and {fold(LABELLED_AT), fold(UNKNOWN_CAUSE)}.isdisjoint(
            map(fold, table.columns)
        ):
            raise InputError(
                f"{self.path.name} exists, and has no column `{LABELLED_AT}` or `{UNKNOWN_CAUSE}` "
                "as our files of labels do; name another file, so that it is not overwritten"
            )
        if self._format == "xlsx":
            from logitext.tables.workbook import sheet_names

            if len(sheet_names(self.path)) > 1:
                raise InputError(f"{self.path.name} has other sheets, which saving would lose")
        plain = as_judged if self._is_csv else lambda cell: cell
        self.rows = [
            Row(line, {str(plain(name)): plain(cell) for name, cell in cells.items()})
            for line, cells in table
        ]
        self.columns, self._state = [str(plain(name)) for name in table.columns], state


def _picked(cells: Cells, by_variable: Mapping[str, str]) -> Cells:
    return {name: joined(value_at(cells, column)) for name, column in by_variable.items()}


def _escaped(cell: object) -> object:
    """Return the cell, so that its own apostrophe cannot pass for ours before a formula."""
    return cell if as_judged(cell) == cell else f"'{cell}"
