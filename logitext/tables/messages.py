"""Read a document's variables out of the rows of a table."""

import datetime
from collections.abc import Collection, Iterator, Mapping, Sequence
from numbers import Number

from logitext.classifying.explanation import show
from logitext.classifying.values import can_be_given, unknown_variable
from logitext.errors import InputError
from logitext.language.document import Document
from logitext.language.notation import NumberCell, decimal_mark
from logitext.tables.cells import as_text
from logitext.tables.columns import Advice, as_option, match_columns
from logitext.tables.fields import joined, texts_within, value_at
from logitext.tables.reading import Table
from logitext.tables.rows import ErrorCell, Notify, ignore

_TYPED_BY_A_SPREADSHEET = (Number, datetime.date, datetime.time)


def wanted_columns(doc: Document, chosen: Mapping[str, str]) -> list[str]:
    """The names by which a reader can recognise the header of a table for this document."""
    return [*doc.texts, *doc.inputs, *chosen.values()]


def texts_in(table: Table) -> Iterator[str]:
    """Everything in a table that may have been classified. To erase, too much beats too little."""
    yield from table.columns  # The file may have no header.
    for row in table:
        for text in texts_within(row.cells):
            yield text
            if text.startswith("'"):  # Our own CSV files put one before `@name`.
                yield text[1:]


class MessageColumns:
    """Where a table keeps each variable that is not `given` for all rows.

    A leaf is read only from a column that is `chosen` for it. A column that merely shares its name
    is more likely someone's label, and must not replace the judgement unasked.
    """

    def __init__(
        self,
        doc: Document,
        columns: Sequence[str],
        sample: Sequence[Mapping[str, object]],
        chosen: Mapping[str, str],
        given: Collection[str] = (),
        notify: Notify = ignore,
        advice: Advice = as_option,
    ) -> None:
        form = advice("VARIABLE", "COLUMN")
        for name in chosen:
            if name not in doc.variables:
                raise InputError(f"{unknown_variable(doc, name)} (the form is {form})")
            if not can_be_given(doc, name):
                raise InputError(f"`{name}` follows from other values, so no column can give it")
            if name in given:
                raise InputError(f"`{name}` is given both a value and a column; leave one out")
        texts = [name for name in doc.texts if name not in given]
        inputs = [name for name in doc.inputs if name not in given]
        self.by_variable: dict[str, str] = {}
        # A stream that ends before its first row has no columns, and that is no mistake.
        if columns:
            self.by_variable = match_columns(columns, sample, texts, inputs, chosen, notify, advice)
            for name in inputs:
                if name not in self.by_variable:
                    value = show(doc.defaults.get(name))
                    notify(f"`{name}` has no column and no value, so it is {value} in every row")
        self.texts = [name for name in texts if name in self.by_variable]
        self._decimal_marks = {}
        for name in self.by_variable.keys() & doc.sums.keys():
            marks = {decimal_mark(value_at(cells, self.by_variable[name])) for cells in sample}
            if len(shown := list(filter(None, marks))) == 1:
                self._decimal_marks[name] = shown[0]

    def used(self, columns: Sequence[str]) -> list[str]:
        """Those of the columns that `message` looks into."""
        paths = [f"{path}." for path in self.by_variable.values()]
        return [each for each in columns if any(path.startswith(f"{each}.") for path in paths)]

    def message(self, cells: Mapping[str, object]) -> dict[str, object]:
        """One row as `classify` takes it."""
        message = {name: value_at(cells, path) for name, path in self.by_variable.items()}
        for name in self.texts:
            cell = message[name] = joined(message[name])
            if isinstance(cell, ErrorCell):
                message[name] = None
            elif not isinstance(cell, str) and isinstance(cell, _TYPED_BY_A_SPREADSHEET):
                message[name] = as_text(cell)
        for name, mark in self._decimal_marks.items():
            # Only a mark before the last three digits can have two meanings.
            if isinstance(cell := message[name], str) and cell.rstrip()[-3:].isdigit():
                numeral = message[name] = NumberCell(cell)
                numeral.mark = mark
        return message


def messages_in(
    table: Table,
    doc: Document,
    chosen: Mapping[str, str],
    given: Collection[str],
    notify: Notify = ignore,
    advice: Advice = as_option,
) -> Iterator[dict[str, object]]:
    source = MessageColumns(doc, table.columns, table.sample, chosen, given, notify, advice)
    return (source.message(row.cells) for row in table)
