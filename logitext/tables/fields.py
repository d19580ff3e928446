"""Reach the values inside nested rows by path: `data.text`, or `choices.0.text` in a list."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from logitext.classifying.chats import TurnText, as_chat
from logitext.classifying.values import DEEPEST
from logitext.language.numbers import decimal_mark
from logitext.tables.cells import as_text
from logitext.tables.rows import LOOK_AHEAD, Row, fold, is_blank, is_message_name, unused_name

_MOST_COLUMNS_SAMPLED = 1000
_INDEX = re.compile(r"-?[0-9]{1,9}")


@dataclass
class Field:
    """What a sample of rows holds under one path."""

    path: str
    in_list: bool = False
    """One row can have many of it."""
    values: list[object] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def parent(self) -> str:
        return self.path.rpartition(".")[0]

    def is_named(self, name: str) -> bool:
        """Return whether its path or the last step of that is this name, in any spelling."""
        return fold(name) in (fold(self.path), fold(self.name))


def fields_of(
    columns: Iterable[str], sample: Sequence[Mapping[str, object]], texts: Collection[str] = ()
) -> list[Field]:
    """Return the columns, with each that holds objects or lists replaced by the fields inside.

    In a column that is named like a message or one of the `texts`, JSON is what someone typed.
    """
    fields: dict[str, Field] = {}

    def visit(path: str, value: object, in_list: bool, depth: int) -> None:
        items = _items(value)
        if depth > DEEPEST or is_blank(value):
            return
        if isinstance(value, Mapping):
            for key, inner in value.items():
                visit(f"{path}.{key}", inner, in_list, depth + 1)
        elif items is not None and not _are_parts(path, items):
            for item in items[:LOOK_AHEAD]:
                visit(path, item, True, depth + 1)
        else:
            found = fields.setdefault(path, Field(path))
            found.in_list |= in_list
            found.values.append(joined(value))

    for column in columns:
        known = len(fields)
        cells = [row.get(column) for row in sample if not is_blank(row.get(column))]
        # A log that is exported as CSV has each chat message as JSON within a cell.
        decoded = cells if _is_typed(column, texts) else list(map(_decoded, cells))
        is_chat = all(as_chat(c) or (isinstance(c, dict) and "role" in c) for c in decoded)
        for cell in decoded if is_chat else cells:
            visit(column, cell, False, 0)
        if len(fields) == known:
            fields.setdefault(column, Field(column))
    return list(fields.values())


def _is_typed(column: str, texts: Collection[str]) -> bool:
    return is_message_name(column) or fold(column) in map(fold, texts)


def json_chat_columns(sample: Sequence[Mapping[str, object]], texts: Collection[str]) -> list[str]:
    """Return the columns whose every cell is a whole chat written as JSON, as in a CSV export."""
    filled: dict[str, list[object]] = {}
    for cells in sample:
        for column, cell in cells.items():
            if not is_blank(cell):
                filled.setdefault(column, []).append(cell)
    return [
        column
        for column, cells in filled.items()
        if not _is_typed(column, texts)
        and all(isinstance(cell, str) and as_chat(_decoded(cell)) for cell in cells)
    ]


def with_decoded(columns: Collection[str], row: Row) -> Row:
    """Return the row with the JSON in these columns read as objects and lists."""
    return Row(row.line, {n: _decoded(c) if n in columns else c for n, c in row.cells.items()})


def sample_of(
    rows: Iterable[Mapping[str, object]], names: Collection[str]
) -> list[Mapping[str, object]]:
    """Return the first rows, and each later one with a new column, field or decimal mark.

    Only the fields that have one of the `names` are looked for.
    """
    sample, paths, columns = [], set(names), set[str]()
    seen: set[tuple[str, str | None]] = set()
    for number, cells in enumerate(rows):
        is_news = number < LOOK_AHEAD
        if is_news or (len(columns) < _MOST_COLUMNS_SAMPLED and not columns.issuperset(cells)):
            is_news = True
            columns.update(cells)
            paths.update(f.path for f in fields_of(cells, [cells]) if any(map(f.is_named, names)))
        for path in paths:
            value = value_at(cells, path)
            if value is not None and (found := (path, decimal_mark(value))) not in seen:
                seen.add(found)
                is_news = True
        if is_news:
            sample.append(cells)
    return sample


def value_at(cells: Mapping[str, object], path: str) -> object:
    """Return the value at a path, or `None` if there is none. A key may itself hold dots."""
    if path in cells:
        return cells[path]
    if "." not in path:
        return None
    value: object = cells
    steps = path.split(".")
    while steps:
        if isinstance(value := _decoded(value), Mapping):
            taken = _key_length(value, steps)
            value = value.get(".".join(steps[:taken]))
        elif (items := _items(value)) and _INDEX.fullmatch(steps[0]):
            taken, at = 1, int(steps[0])
            value = items[at] if -len(items) <= at < len(items) else None
        else:
            return None
        del steps[:taken]
    return value


def joined(value: object) -> object:
    """Return the text of a list of parts, without images and files, or else the value."""
    if isinstance(value, str) or (parts := _items(value)) is None:
        return value
    texts, separator = [], "\n"
    for part in parts:
        text = part
        if isinstance(part, Mapping):
            kind = str(part.get("type") or "text")
            text = next((part[k] for k in ("text", "content") if part.get(k) is not None), None)
            if not kind.endswith("text"):
                if text is None:
                    continue
                if part.get("text") is not None:
                    separator = ""  # A `bold` or a `link` is a span within a sentence.
        if not isinstance(text, str):
            return value
        texts.append(text)
    return separator.join(texts)


def texts_within(cells: Mapping[str, object]) -> Iterator[str]:
    """Yield every value at any depth that could be read as a message."""
    waiting = list(cells.values())
    while waiting:
        value = waiting.pop()
        yield as_text(joined(value))
        waiting += value.values() if isinstance(value, Mapping) else _items(value) or ()


class TurnCells(dict[str, object]):
    """The cells of a row that is one turn of a chat in OpenAI's format."""

    text: TurnText
    path: str
    """That of the turn's content."""


def record_column(sample: Sequence[Mapping[str, object]]) -> str | None:
    """Return the column that numbers the chats, if each record of the file is a whole chat."""
    return next((next(iter(cells)) for cells in sample if isinstance(cells, TurnCells)), None)


def unnest(records: Iterable[Row], path: str) -> Iterator[Row]:
    """Yield a row for each item of the lists that `path` leads through, named by path.

    Each row repeats what surrounds its item, other lists aside, and the number of its `record`.
    """
    numbers, (parent, _, last) = count(1), path.rpartition(".")
    for number, record in enumerate(records, 1):
        rows = list(_unnested(record.cells, path.split("."), ""))
        chat = as_chat(value_at(record.cells, parent)) if last == "content" else None
        for place, cells in enumerate(rows):
            cells = {unused_name("record", cells.__contains__): number, **cells}
            if chat and len(chat) == len(rows):
                cells = TurnCells(cells)
                cells.text, cells.path = TurnText.of(chat, place), path
            yield Row(next(numbers), cells)


def _unnested(value: object, steps: Sequence[str], path: str) -> Iterator[dict[str, object]]:
    items = _items(value)
    if items is not None and not _are_parts(path, items):
        for item in items or [None]:  # A record without items is reported, not dropped.
            yield from _unnested(item, steps, path)
    elif isinstance(value, Mapping) and steps:
        taken = _key_length(value, steps)
        key, prefix = ".".join(steps[:taken]), f"{path}." if path else ""
        rows = list(_unnested(value.get(key), steps[taken:], prefix + key))
        around = {
            prefix + name: cell
            for name, cell in value.items()
            if name != key and (len(rows) == 1 or not _holds_list(cell))
        }
        yield from (around | row for row in rows)
    else:
        yield {} if value is None else {path: value}


def _decoded(value: object) -> object:
    """Return the object or list that a text holds as JSON. Any other value is unchanged."""
    try:
        return json.loads(value) if isinstance(value, str) and value[:1] in "{[" else value
    except (ValueError, RecursionError):
        return value


def _key_length(cells: Mapping[str, object], steps: Sequence[str]) -> int:
    """Return how many of the steps make up the next key."""
    return next((n for n in range(len(steps), 1, -1) if ".".join(steps[:n]) in cells), 1)


def _holds_list(value: object, depth: int = 0) -> bool:
    if isinstance(value, Mapping) and depth < DEEPEST:
        return any(_holds_list(inner, depth + 1) for inner in value.values())
    return isinstance(value, list)


def _items(value: object) -> Sequence[object] | None:
    """Return the items of a list, or of the array that pandas and Ray make of one."""
    items = value.tolist() if hasattr(value, "tolist") else value
    return items if isinstance(items, list) else None


def _are_parts(path: str, items: Sequence[object]) -> bool:
    """Return whether these are pieces of one text: each has a `type` and no `id`."""
    name = path.rpartition(".")[2]
    return name == "parts" or (
        is_message_name(name)
        and all(
            isinstance(item, str)
            or (isinstance(item, Mapping) and "type" in item and "id" not in item)
            for item in items
        )
    )
