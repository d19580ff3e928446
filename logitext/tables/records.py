"""Read a document's variables out of a Python caller's mappings, by `columns`."""

from collections.abc import AsyncIterable, Iterable, Mapping, Sequence
from typing import Any

from logitext.classifying.values import check_given, require_stream
from logitext.errors import InputError
from logitext.language.document import Document
from logitext.tables.columns import as_keyword, chosen_columns
from logitext.tables.messages import MessageColumns, wanted_columns
from logitext.tables.sampling import sample_of


def read_records(
    doc: Document, records: Any, columns: object, given: Mapping[str, object] | None
) -> Iterable[Mapping[str, object]] | AsyncIterable[Mapping[str, object]]:
    """A list is sampled as a file is; a stream is known by its first record, as a pipe is."""
    values, chosen = check_given(doc, given), chosen_columns(columns)
    source: MessageColumns | None = None

    def message(record: object) -> Mapping[str, object]:
        nonlocal source
        if source is None:
            known = map(_checked, records if isinstance(records, Sequence) else [record])
            sample = sample_of(known, wanted_columns(doc, chosen))
            names = list(dict.fromkeys(name for each in sample for name in each))
            source = MessageColumns(doc, names, sample, chosen, values, advice=as_keyword)
        return source.message(_checked(record))

    if isinstance(records, AsyncIterable):
        return (message(record) async for record in records)
    require_stream("messages", records)
    return map(message, records)


def _checked(record: object) -> Mapping[str, object]:
    if not isinstance(record, Mapping):
        raise InputError(f"with `columns`, a message is a mapping, not a {type(record).__name__}")
    return {str(name): cell for name, cell in record.items()}
