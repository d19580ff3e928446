"""Read a Parquet file, a batch of rows at a time."""

import math
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from logitext.errors import InputError
from logitext.tables.grid import distinct_names
from logitext.tables.rows import Row

_BATCH_ROWS = 256


def read_parquet(path: Path) -> Iterator[Row]:
    numbers = count(1)
    try:
        with path.open("rb") as file, pq.ParquetFile(file) as table:
            names = distinct_names(table.schema_arrow.names)
            for batch in table.iter_batches(_BATCH_ROWS):
                rows = batch.rename_columns(names).to_pylist(maps_as_pydicts="strict")
                yield from (Row(next(numbers), _as_in_json(cells)) for cells in rows)
    except (pa.ArrowException, KeyError, OverflowError, ValueError) as error:
        raise InputError(f"cannot be read as Parquet ({error}); export it again") from None


def _as_in_json(value: Any) -> Any:
    match value:
        case dict():
            return {str(key): _as_in_json(inner) for key, inner in value.items()}
        case list():
            return list(map(_as_in_json, value))
        case bytes():  # Older programs do not mark their strings as text.
            return value.decode(errors="backslashreplace")
        case float() if not math.isfinite(value):
            return None
    return value
