"""Read the user's own messages out of a table, to count toward a cover or to lend it a voice."""

from collections.abc import Mapping
from itertools import islice
from typing import Literal

from logitext.errors import InputError
from logitext.language.document import Document, Value
from logitext.tables.cells import as_text
from logitext.tables.columns import match_columns
from logitext.tables.fields import joined, value_at
from logitext.tables.labels import Labels, read_labelled
from logitext.tables.messages import messages_in
from logitext.tables.reading import Table
from logitext.tables.rows import Notify

# Every example goes into every request to write.
_MOST_EXAMPLES = 10


def seeds_in(
    table: Table,
    doc: Document,
    given: Mapping[str, Value],
    chosen: Mapping[str, str],
    labels: Labels | Literal[False],
    notify: Notify,
) -> list[dict[str, object]]:
    """Each message, with any labels that `test` would find for it."""

    def notify_of_columns(note: str) -> None:
        # Unlike `classify`, a cover gives a missing input a value.
        lowest = "false, zero or its first value" if doc.quantities.keys() & doc.inputs else "false"
        notify(note.replace("unknown in every row", f"{lowest} in every row"))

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
    """A voice needs no case that is whole, so one column of messages serves any document."""
    texts = [name for name in doc.texts if name in chosen or name in table.columns] or doc.texts[:1]
    columns = match_columns(table.columns, table.sample, texts=texts, chosen=chosen, notify=notify)
    cells = (as_text(joined(value_at(row.cells, columns[name]))) for row in table for name in texts)
    examples = list(islice(filter(str.strip, cells), _MOST_EXAMPLES + 1))
    if len(examples) > _MOST_EXAMPLES:
        notify(f"{table.name}: using the first {_MOST_EXAMPLES} messages as examples")
    return examples[:_MOST_EXAMPLES]
