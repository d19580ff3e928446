"""Read the formats whose rows are objects: JSON Lines, a JSON document, and Parquet."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

from logitext.errors import InputError
from logitext.tables.grid import distinct_names
from logitext.tables.rows import MESSAGE_COLUMN, Row

_BATCH_ROWS = 256


def starts_json(line: str) -> bool:
    if _OPENS_DOCUMENT.fullmatch(line):
        return True
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def closes_json(first_line: str, last_line: str) -> bool:
    """Return whether the last line is a whole value or ends a document, so is finished."""
    try:
        return isinstance(json.loads(last_line), dict | list | str)
    except (ValueError, RecursionError):
        return bool(_OPENS_DOCUMENT.fullmatch(first_line))


def read_json(lines: Iterator[str]) -> Iterator[Row]:
    first = True
    for number, line in enumerate(lines, 1):
        # Joining files leaves each one's byte-order mark at the start of a line.
        if not (text := line.lstrip("\ufeff").strip()):
            continue
        if first and (text.startswith("[") or _OPENS_DOCUMENT.fullmatch(text)):
            yield from _whole_document("".join(chain([line], lines)), number)
            return
        first = False
        for value in _values(text, number):
            yield _row(value, number)


def _whole_document(text: str, line: int) -> Iterator[Row]:
    values = list(_values(text.strip(), line))
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    for number, value in enumerate(values, 1):
        yield _row(value, number)


def _values(text: str, line: int) -> Iterator[object]:
    """Yield the JSON values in `text`, which starts on `line`."""
    position = 0
    while position < len(text):
        try:
            value, position = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InputError(
                f"line {line + error.lineno - 1}: not valid JSON at column {error.colno} "
                f"({error.msg.removesuffix(' at').lower()}); each line must be one object, "
                'such as {"text": "hello"}'
            ) from None
        except RecursionError:
            raise InputError(f"line {line}: the JSON is nested too deeply") from None
        except ValueError as error:
            raise InputError(f"line {line}: {error}") from None
        yield value
        if gap := _SPACE.match(text, position):
            position = gap.end()


def _row(value: object, line: int) -> Row:
    if isinstance(value, dict):
        return Row(line, _from_meta(value) if "thread_path" in value else value)
    if isinstance(value, str):
        return Row(line, {MESSAGE_COLUMN: value})
    raise InputError(f'line {line}: expected an object, such as {{"text": "hello"}}, or a string')


def _from_meta(value: Any) -> Any:
    """Return the value with its texts decoded, as Meta's exports write each byte as a character."""
    if isinstance(value, dict):
        return {key: _from_meta(inner) for key, inner in value.items()}
    with suppress(UnicodeError):
        value = value.encode("latin-1").decode() if isinstance(value, str) else value
    return list(map(_from_meta, value)) if isinstance(value, list) else value


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    cells = dict(pairs)
    if len(cells) < len(pairs):
        keys = [key for key, _ in pairs]
        repeated = next(key for key in keys if keys.count(key) > 1)
        raise ValueError(f"an object has the key `{repeated}` twice; remove or rename one")
    return cells


_OPENS_DOCUMENT = re.compile(r'[\[{]|\[\s*\{\s*(".*)?|\{\s*".*[\[{]')
_SPACE = re.compile(r"\s+")
# Python writes these, though they are not JSON. Only `NaN` means that a value is missing.
_UNNUMBERED = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}
_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_UNNUMBERED.get)


def read_parquet(path: Path) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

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
            return None if math.isnan(value) else str(value)
    return value
