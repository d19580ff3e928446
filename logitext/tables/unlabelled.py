"""Read the messages that `tune` learns from: a table, a DataFrame, texts or mappings."""

import os
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from logitext.classifying.values import has_columns
from logitext.errors import InputError
from logitext.language.document import Document, Value
from logitext.tables.columns import as_keyword, chosen_columns
from logitext.tables.messages import messages_in, wanted_columns
from logitext.tables.reading import read_table
from logitext.tables.records import read_records


def unlabelled_from(
    doc: Document, rows: Any, *, columns: Mapping[str, str] | None, given: Mapping[str, Value]
) -> Iterable[object]:
    chosen = chosen_columns(columns)
    if isinstance(rows, str | os.PathLike):
        table = read_table(Path(rows), names=wanted_columns(doc, chosen))
        return messages_in(table, doc, chosen, given, advice=as_keyword)
    if has_columns(rows):
        rows = rows.to_dict("records")
    if isinstance(rows, Mapping | bytes) or not isinstance(rows, Iterable):
        kind = type(rows).__name__
        raise InputError(f"`unlabelled` is a file, a DataFrame or a list, not a {kind}")
    first = list(islice(stream := iter(rows), 1))
    rows = rows if isinstance(rows, list) else chain(first, stream)
    if first and isinstance(first[0], Mapping):
        rows = read_records(doc, rows, chosen, given)
    messages: Iterable[object] = rows
    return messages
