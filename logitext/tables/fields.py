"""Reach the values inside nested rows by path: `data.text`, or `choices.0.text` in a list."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from logitext.tables.cells import as_text
from logitext.tables.rows import LOOK_AHEAD, Row, fold, is_blank, is_message_name, unused_name

# No export keeps its messages deeper, and JSON may nest beyond Python's stack.
_DEEPEST = 12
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
        """By its whole path or by the last step, in any spelling."""
        return fold(name) in (fold(self.path), fold(self.name))


def fields_of(columns: Iterable[str], sample: Sequence[Mapping[str, object]]) -> list[Field]:
    """The columns, with each that holds objects or lists replaced by the fields inside."""
    fields: dict[str, Field] = {}

    def visit(path: str, value: object, in_list: bool, depth: int) -> None:
        items = _items(value)
        if depth > _DEEPEST or is_blank(value):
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
        for row in sample:
            visit(column, row.get(column), False, 0)
        if len(fields) == known:
            fields.setdefault(column, Field(column))
    return list(fields.values())


def value_at(cells: Mapping[str, object], path: str) -> object:
    """`None` if there is none. A key may itself hold dots."""
    if path in cells:
        return cells[path]
    if "." not in path:
        return None
    value: object = cells
    steps = path.split(".")
    while steps:
        if isinstance(value, Mapping):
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
    """The text of a list of parts, without its images and files. Any other value is unchanged."""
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
    """Every value at any depth that could be read as a message."""
    waiting = list(cells.values())
    while waiting:
        value = waiting.pop()
        yield as_text(joined(value))
        waiting += value.values() if isinstance(value, Mapping) else _items(value) or ()


def unnest(records: Iterable[Row], path: str) -> Iterator[Row]:
    """A row for each item of the lists that `path` leads through, with its cells named by path.

    Each row repeats what surrounds its item, other lists aside, and the number of its `record`.
    """
    numbers = count(1)
    for number, record in enumerate(records, 1):
        for cells in _unnested(record.cells, path.split("."), ""):
            yield Row(next(numbers), {unused_name("record", cells.__contains__): number, **cells})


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


def _key_length(cells: Mapping[str, object], steps: Sequence[str]) -> int:
    """How many of the steps make up the next key."""
    return next((n for n in range(len(steps), 1, -1) if ".".join(steps[:n]) in cells), 1)


def _holds_list(value: object, depth: int = 0) -> bool:
    if isinstance(value, Mapping) and depth < _DEEPEST:
        return any(_holds_list(inner, depth + 1) for inner in value.values())
    return isinstance(value, list)


def _items(value: object) -> Sequence[object] | None:
    """pandas and Ray hand over a list as an array."""
    items = value.tolist() if hasattr(value, "tolist") else value
    return items if isinstance(items, list) else None


def _are_parts(path: str, items: Sequence[object]) -> bool:
    """Are these the pieces of one text? A part has a `type`, and unlike a message no `id`."""
    name = path.rpartition(".")[2]
    return name == "parts" or (
        is_message_name(name)
        and all(
            isinstance(item, str)
            or (isinstance(item, Mapping) and "type" in item and "id" not in item)
            for item in items
        )
    )
