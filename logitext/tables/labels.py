"""Read labelled rows: from a table, a DataFrame, mappings, or pairs of a text and its label.

Our own result files hold earlier verdicts under the outputs' names. Taking those for labels would
score the judge against itself, so they are recognised by the columns that we write beside them.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from logitext.classifying.explanation import show
from logitext.classifying.labelled import Labelled, LabelledRow
from logitext.classifying.values import read_scalar
from logitext.errors import Advice, InputError, SettingNeeded
from logitext.language.diagnostics import listed
from logitext.language.document import Document, Value
from logitext.tables.cells import as_text, defused, printable
from logitext.tables.columns import chosen_columns, is_suite, match_columns
from logitext.tables.fields import TurnCells, joined, value_at
from logitext.tables.messages import (
    MessageColumns,
    messages_in,
    table_from,
    wanted_columns,
)
from logitext.tables.reading import Table
from logitext.tables.rows import LABEL, Notify, Row, fold, ignore, is_blank

LABELLED_AT = "labelled_at"
UNKNOWN_CAUSE = "unknown_cause"

Labels = str | Mapping[str, str] | None
"""The column of each output's labels. A lone name is for a document's only output."""
Meanings = Mapping[str, Mapping[str, Value | None]]
"""By output, the value that each of a file's own words stands for. `None` means no label."""

# Every example goes into every request to write.
_MOST_EXAMPLES = 10


class BadLabel(NamedTuple):
    """A cell that holds no value of the output or clause that it labels."""

    line: int
    name: str
    text: str
    options: tuple[Value, ...]

    def __str__(self) -> str:
        return (
            f"line {self.line}: the label `{printable(self.text[:60])}` is not a value of "
            f"`{self.name}`; write one of {listed(map(show, self.options))}, or leave it empty"
        )


def header_names(doc: Document, labels: Labels, columns: Mapping[str, str]) -> list[str]:
    """Return the names by which a reader can recognise the header of a labelled table."""
    return [*wanted_columns(doc, columns), *doc.outputs, LABEL, *_chosen(doc, labels).values()]


def labelable(doc: Document) -> list[str]:
    """Return the outputs, and then the clauses that are true or false."""
    clauses = (name for name in doc.leaves if name not in doc.quantities)
    return list(dict.fromkeys([*doc.outputs, *clauses]))


def spellings(names: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """Return each name as the header spells it, if it does. No two share a column."""
    others = {fold(column): column for column in columns if column not in names}
    return {name: name if name in columns else others.pop(fold(name), name) for name in names}


def label_names(doc: Document) -> dict[str, str]:
    """Return what each output's and clause's labels are filed under.

    An item of a list goes by its words, as its number changes when the list is reordered.
    """
    names = {name: name for name in labelable(doc)}
    for name in names.keys() & doc.leaves.keys():
        if (clause := re.sub(r"(\.[0-9]+)+$", "", name)) != name:
            names[name] = f"{clause}: {' '.join(doc.leaves[name].clause.split())}"
    return names


def label_columns(doc: Document, columns: Sequence[str]) -> dict[str, str]:
    """Return where a label file has, or would have, the labels of each output and clause."""
    filed = {name: f"{each}_{LABEL}" for name, each in label_names(doc).items()}
    # Older files number the items of a list.
    filed |= {name: f"{name}_{LABEL}" for name in filed if f"{name}_{LABEL}" in columns}
    spelt = spellings(list(filed.values()), columns)
    return {name: spelt[column] for name, column in filed.items()}


def is_label_file(doc: Document, columns: Sequence[str]) -> bool:
    """Return whether the workbench wrote these columns. Other tools have `labelled_at` too."""
    has_labels = not set(columns).isdisjoint(label_columns(doc, columns).values())
    return has_labels and fold(LABELLED_AT) in map(fold, columns)


def read_labelled(
    doc: Document,
    table: Table,
    labels: Labels,
    columns: Mapping[str, str],
    given: Mapping[str, Value],
    notify: Notify = ignore,
    *,
    optional: bool = False,
    meanings: Meanings | None = None,
    on_bad_label: Callable[[BadLabel], None] | None = None,
) -> Labelled:
    """Return the table's messages with their labels, which are all checked first.

    Rows without a label are counted and left out, unless labels are `optional`. A bad label is an
    error, unless `on_bad_label` takes it; its row then counts as having none.
    """

    def refuse(bad: BadLabel) -> None:
        raise InputError(f"{table.name}, {bad}")

    if not table.sample:
        raise InputError(f"{table.name}: there are no rows")
    own = result_columns(doc, table.columns)
    if chosen := _chosen(doc, labels):
        by_output = match_columns(table.columns, table.sample, texts=[], chosen=chosen)
    else:
        by_output = output_columns(doc, table.columns, own, optional)
    for output, column in by_output.items():
        whose = ", which holds verdicts of an earlier run" if column in own else ""
        notify(f"reading the labels of `{output}` from the column `{column}`{whose}")
    others = [each for each in table.columns if each not in {*own, *by_output.values()}]
    source = MessageColumns(doc, others, table.sample, columns, given, notify)
    if not source.has_chats:
        doc.require_timeless("comparing a table's verdicts with labels")
    missing = [name for name in doc.texts if name not in (*source.texts, *given)]
    if missing and by_output and not source.has_chats:
        raise InputError(f"{table.name}: there are labels, but no column for {listed(missing)}")
    from_workbench = is_label_file(doc, table.columns)
    is_ours = own or from_workbench or is_suite(table.columns)
    was_defused = is_ours and Path(table.name).suffix.lower() in (".csv", ".tsv")

    by_clause = {
        name: column
        for name, column in label_columns(doc, table.columns).items()
        if from_workbench and name not in doc.outputs and column in table.columns
    }

    def message(cells: Mapping[str, object]) -> dict[str, object]:
        found = source.message(cells)
        return found | {name: as_judged(found[name]) for name in source.texts if was_defused}

    # A label beside a chat's messages is that of its last turn.
    within = f"{(table.nested or '').rpartition('.')[0]}."
    by_turn = {name: column for name, column in by_output.items() if column.startswith(within)}
    on_bad = on_bad_label or refuse
    rows, corrections, skipped = [], [], 0
    for row in table:
        own_labels = by_turn if _is_followed(row) else by_output
        if (found := labels_in(doc, row, own_labels, on_bad, meanings)) or optional:
            rows.append(LabelledRow(row.line, message(row.cells), found))
        elif not _is_followed(row):
            skipped += 1
        if found := labels_in(doc, row, by_clause, on_bad):
            corrections.append(LabelledRow(row.line, message(row.cells), found))
    if not rows:
        raise InputError(f"{table.name}: no row has a label under {listed(by_output.values())}")
    outputs = tuple(name for name in by_output if any(name in row.labels for row in rows))
    return Labelled(rows, outputs, skipped, corrections)


def _is_followed(row: Row) -> bool:
    """Return whether it is a chat's turn, and not the last."""
    text = row.cells.text if isinstance(row.cells, TurnCells) else None
    return text is not None and text.place + 1 < len(text.chat or ())


def labelled_from(
    doc: Document, rows: object, labels: Labels, columns: object, given: Mapping[str, Value]
) -> Labelled:
    """Return the labelled rows that a Python call was given."""
    chosen = chosen_columns(columns)
    table = table_from("rows", rows, doc, chosen, header_names(doc, labels, chosen))
    return read_labelled(doc, table, labels, chosen, given)


def seeds_in(
    table: Table,
    doc: Document,
    given: Mapping[str, Value],
    chosen: Mapping[str, str],
    labels: Labels | Literal[False],
    notify: Notify,
) -> list[dict[str, object]]:
    """Return each message, with any labels that `test` would find for it."""

    def notify_of_columns(note: str) -> None:
        # Unlike `classify`, a cover gives a missing input a value.
        lowest = "false, zero or its first value" if doc.quantities.keys() & doc.inputs else "false"
        notify(note.replace("unknown unless", f"{lowest} unless"))

    for name in chosen.keys() & doc.leaves.keys():
        raise InputError(f"a cover judges every leaf itself, so no column can give `{name}`")
    if labels is not False and table.sample and not doc.memories:
        labelled = read_labelled(
            doc, table, labels, chosen, given, notify_of_columns, optional=True
        )
        return [{**row.message, **row.labels} for row in labelled.rows]
    return list(messages_in(table, doc, chosen, given, notify_of_columns))


def examples_in(
    table: Table, doc: Document, chosen: Mapping[str, str], notify: Notify
) -> list[str]:
    """Return the first few messages, as examples of a voice. One column serves any document."""
    texts = [name for name in doc.texts if name in chosen or name in table.columns] or doc.texts[:1]
    columns = match_columns(table.columns, table.sample, texts=texts, chosen=chosen, notify=notify)
    cells = (as_text(joined(value_at(row.cells, columns[name]))) for row in table for name in texts)
    examples = list(islice(filter(str.strip, cells), _MOST_EXAMPLES + 1))
    if len(examples) > _MOST_EXAMPLES:
        notify(f"{table.name}: using the first {_MOST_EXAMPLES} messages as examples")
    return examples[:_MOST_EXAMPLES]


def _chosen(doc: Document, labels: Labels) -> Mapping[str, str]:
    if isinstance(labels, str):
        if len(doc.outputs) != 1:
            raise InputError(f"say which of {listed(doc.outputs)} the column `{labels}` labels")
        return {doc.outputs[0]: labels}
    if not isinstance(labels, Mapping | None):
        raise InputError('`labels` maps outputs to columns, as in {"remove": "decision"}')
    for name in labels or ():
        if name not in doc.outputs:
            raise InputError(f"`{name}` is not an output; the outputs are {listed(doc.outputs)}")
    return {name: str(column) for name, column in (labels or {}).items()}


def output_columns(
    doc: Document, columns: Sequence[str], own: Sequence[str], optional: bool
) -> dict[str, str]:
    """Return the column of each output's labels, by name. Where two could be, the user must say."""
    if not doc.outputs:
        raise InputError("the document has no output to compare labels with")
    free = [each for each in columns if each not in (*own, *doc.texts, *doc.inputs)]
    found = {}
    for output in doc.outputs:
        names = [output, f"{output}_{LABEL}", *[LABEL] * (len(doc.outputs) == 1)]
        # Of `label` and `logitext_label`, the second is the one that a review file added.
        rivals = list(dict.fromkeys(each for name in names for each in _series(name, free)[-1:]))
        rivals += [
            each
            for each in free
            if "." in each and each.rpartition(".")[2] in names and each not in rivals
        ]
        rivals += [twin for each in rivals if (twin := f"{each}_2") in free]
        if len(rivals) > 1:
            cause = f"the labels of `{output}` could be in any of {listed(rivals)}"
            raise SettingNeeded(cause, Advice("label", "COLUMN", output))
        if rivals:
            found[output] = rivals[0]
    if not found and not optional:
        earlier = f" ({listed(own[:1])} holds verdicts of an earlier run)" if own else ""
        advice = Advice("label", "COLUMN", doc.outputs[0], printable(listed(free)))
        wanted = f" named after one of {listed(doc.outputs)}" if len(doc.outputs) > 1 else ""
        raise SettingNeeded(f"found no column of labels{wanted}{earlier}", advice)
    return found


def result_columns(doc: Document, columns: Sequence[str]) -> list[str]:
    """Return the verdicts, confidences and reasons that earlier runs added as columns."""
    own = []
    for output in doc.outputs:
        sureness, reasons = (_series(f"{output}_{x}", columns) for x in ("confidence", "reason"))
        if runs := max(len(sureness), len(reasons) if _series(UNKNOWN_CAUSE, columns) else 0):
            own += [*_series(output, columns)[-runs:], *sureness[-runs:], *reasons[-runs:]]
            own += _series(f"{output}_evidence", columns)[-runs:]
    return own


def _series(name: str, columns: Sequence[str]) -> list[str]:
    """Return those of `name`, `logitext_name`, `logitext_name_2`, ... that are columns."""
    later = (f"logitext_{name}_{count}" for count in range(2, len(columns)))
    by_fold = {fold(column): column for column in reversed(columns)}
    names = map(fold, (name, f"logitext_{name}", *later))
    return [by_fold[each] for each in names if each in by_fold]


def labels_in(
    doc: Document,
    row: Row,
    columns: Mapping[str, str],
    on_bad_label: Callable[[BadLabel], None],
    meanings: Meanings | None = None,
) -> dict[str, Value]:
    """Return the labels that one row has in these `columns`, by output or clause."""
    labels = {}
    for name, column in columns.items():
        cell, words = value_at(row.cells, column), (meanings or {}).get(name, {})
        text = as_text(cell).strip()
        if _is_empty(cell) or (cell := words.get(text, cell)) is None:
            continue
        if (label := read_scalar(doc, name, cell)) is None:
            on_bad_label(BadLabel(row.line, name, text, doc.options(name)))
        else:
            labels[name] = label
    return labels


def _is_empty(cell: object) -> bool:
    return is_blank(cell) or (isinstance(cell, float) and cell != cell)


def as_judged(text: object) -> object:
    """Return the text without the apostrophe that our CSV files put before `@name` and `=x`."""
    if isinstance(text, str) and (bare := text.lstrip("'")) != text and defused(bare) != bare:
        return text[1:]
    return text
