"""What every reader yields, and how column names are compared."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from logitext.classifying.values import fold as fold

Notify = Callable[[str], None]
"""Receives a sentence about anything that was skipped, assumed or cut."""

LOOK_AHEAD = 30
"""How many rows are looked at to find a header, a separator or the column of messages."""

MESSAGE_COLUMN = "text"
"""The name given to messages that come without a header."""

LABEL = "label"

_MESSAGE_NAME = re.compile(
    "body|comment|content|message|msg|post|prompt|review|sentence|text|tweet|utterance"
)


class Row(NamedTuple):
    """One record. A cell that the file leaves out has no key."""

    line: int
    """Where it starts: a line of a text file, a row of a sheet or an item of a JSON array."""
    cells: dict[str, object]


class Contents(NamedTuple):
    """One reading of a file: the columns that its header names, and its rows."""

    columns: list[str]
    rows: Iterator[Row]


class ErrorCell(str):
    """A spreadsheet's `#NAME?` or `#N/A`: worth copying, but not anyone's message."""


def ignore(note: str) -> None:
    """The `Notify` of a caller that has nobody to tell."""


def columns_in(rows: Iterable[Mapping[str, object]]) -> list[str]:
    return list(dict.fromkeys(name for cells in rows for name in cells))


def is_message_name(name: str) -> bool:
    return bool(_MESSAGE_NAME.fullmatch(fold(name)))


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def unused_name(name: str, taken: Callable[[str], bool]) -> str:
    """Return `name`, or else the first of `name_2`, `name_3`, ... that is free."""
    candidate, count = name, 1
    while taken(candidate):
        count += 1
        candidate = f"{name}_{count}"
    return candidate


def own_columns(names: Iterable[str], theirs: Iterable[str]) -> list[str]:
    """Return these names, each numbered if it could be taken for one of `theirs`."""
    taken = set(map(fold, theirs))
    return [unused_name(name, lambda new: fold(new) in taken) for name in names]
