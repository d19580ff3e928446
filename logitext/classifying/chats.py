"""Read a chat in OpenAI's message format as the values of a policy's variables, turn by turn.

A policy gets a turn's role by declaring `role`, and the turn before by declaring the text
`previous`. Its one other text is the turn itself.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from logitext.errors import InputError
from logitext.language.diagnostics import listed
from logitext.language.document import Document
from logitext.models.interface import Unknown

ROLE, PREVIOUS = "role", "previous"
CONTENT_FIELDS = ("content", "refusal", "tool_calls", "function_call", "audio")
"""Those of a message that say something."""

Chat = Sequence[Mapping[str, Any]]

_ROLE_ALIASES = {"developer": "system", "function": "tool"}
_CALL_FIELDS = ("tool_calls", "function_call")
_OF_OTHER_FORMATS = ("parts", "text", "reasoning", "reasoning_content")
"""Where other formats keep a turn's words."""
_LONGEST_TYPE = 30


class Blank(str):
    """A text that is known to say nothing. An empty cell, in contrast, may have lost its text."""


class TurnText(str):
    """The text of a chat's turn. It knows its chat, so it can stand wherever a text can."""

    turn: Mapping[str, Any]
    chat: Chat | None
    """`None` if the turn came without the others."""
    place: int

    @classmethod
    def of(cls, chat: Chat, place: int = -1, *, alone: bool = False) -> Self:
        text = _text_of(chat[place])
        self = cls(text if isinstance(text, str) else "")
        self.turn, self.chat, self.place = chat[place], None if alone else chat, place % len(chat)
        return self

    def values(self, doc: Document, variable: str) -> dict[str, object]:
        """Return what the turn gives a policy: its text, its role and the turn before."""
        turn, chat = self.turn, self.chat
        values: dict[str, object] = {variable: str(self) or _text_of(turn)}
        if isinstance(turn, Mapping) and ROLE in doc.variables and ROLE not in doc.leaves:
            is_listed = str(turn.get(ROLE)).lower() in map(str.lower, doc.choices.get(ROLE, ()))
            values[ROLE] = turn[ROLE] if is_listed else role_of(turn)
        if PREVIOUS in doc.texts and chat:
            before = (chat[at] for at in reversed(range(self.place)))
            # A tool's result follows its call. Any other turn answers what was last said.
            spoken = before if role_of(turn) == "tool" else filter(_is_spoken, before)
            values[PREVIOUS] = next(map(_text_of, spoken), Blank())
        return values


class _Unreadable(Exception):
    """Its argument says what the message has that is not text."""


def as_chat(value: Any) -> Chat | None:
    """Return the value as a list, if it is a list or an array that starts with a chat message."""
    items = value.tolist() if hasattr(value, "tolist") else value
    return items if isinstance(items, list | tuple) and items and is_turn(items[0]) else None


def is_turn(value: object) -> bool:
    if not isinstance(value, Mapping) or not isinstance(value.get(ROLE), str):
        return False
    return any(field in value for field in CONTENT_FIELDS)


def reads_history(doc: Document) -> bool:
    return bool(doc.memories) or PREVIOUS in doc.texts


def turn_variable(doc: Document, given: Collection[str]) -> str:
    """Return the text variable that each turn fills."""
    free = [name for name in doc.texts if name not in (*given, ROLE, PREVIOUS)]
    if len(free) != 1:
        raise InputError(
            f"a chat fills one text with each turn, and `{PREVIOUS}` with the turn before, but "
            f"{doc.source.name} needs {listed(free) or 'no other text'}"
        )
    return free[0]


def find_turn(
    doc: Document, row: object, given: Collection[str]
) -> tuple[dict[str, object], str, TurnText] | None:
    """Return a row's other values, its turn's variable and its turn, if it has a turn at all."""
    if not isinstance(row, Mapping):
        chat = as_chat(row)
        return ({}, turn_variable(doc, given), TurnText.of(chat)) if chat else None
    for name in doc.texts:
        if isinstance(cell := row.get(name), TurnText):
            return dict(row), name, cell
        if not isinstance(cell, str) and (chat := as_chat(cell)):
            return dict(row), name, TurnText.of(chat)
    if ROLE in row and is_turn(row) and row.keys().isdisjoint(set(doc.texts) - {ROLE, PREVIOUS}):
        others = {name: cell for name, cell in row.items() if name not in CONTENT_FIELDS}
        return others, turn_variable(doc, given), TurnText.of([row], alone=True)
    return None


def role_of(turn: object) -> str:
    role = str(turn.get(ROLE)).lower() if isinstance(turn, Mapping) else ""
    return _ROLE_ALIASES.get(role, role)


def _is_spoken(turn: object) -> bool:
    """Return whether it is part of the exchange, as instructions and work with tools are not."""
    is_call = isinstance(turn, Mapping) and any(_has(turn, each) for each in _CALL_FIELDS)
    return role_of(turn) not in ("system", "tool") and not (is_call and not _has(turn, "content"))


def _has(turn: Any, field: str) -> bool:
    return any(_items(turn.get(field)))


def _text_of(turn: Any) -> str | Unknown:
    """Return all that a message says, with each tool call on a line, or why that is unknown."""
    try:
        if not isinstance(turn[ROLE], str):
            raise TypeError
        for medium in ("audio", "images"):
            if _has(turn, medium):
                raise _Unreadable(medium)
        calls = [call.get("function") or call["custom"] for call in _items(turn.get("tool_calls"))]
        parts = [*_items(turn.get("content")), *_items(turn.get("refusal"))]
        lines = [
            *map(_part_text, parts),
            *map(_call_text, calls + _items(turn.get("function_call"))),
        ]
        text = "\n".join(filter(None, lines))
        if not text and any(_has(turn, each) for each in _OF_OTHER_FORMATS):
            raise TypeError
    except _Unreadable as error:
        return Unknown(f"has {error}, which cannot be read", unreadable=True)
    except (AttributeError, KeyError, TypeError):
        return Unknown("is not in OpenAI's message format", unreadable=True)
    if not lines and not (role_of(turn) == "assistant" and is_turn(turn)):  # A reply may be null.
        return Unknown("is missing")
    return text if text.strip() else Blank()


def _items(value: Any) -> list[Any]:
    value = value.tolist() if hasattr(value, "tolist") else value
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _part_text(part: Any) -> Any:
    if isinstance(part, str):
        return part
    kind = str(part.get("type") or "text")
    if kind != "refusal" and not kind.endswith("text"):
        raise _Unreadable(f"a part of type `{kind[:_LONGEST_TYPE]}`")
    return part["refusal" if kind == "refusal" else "text"]


def _call_text(call: Mapping[str, Any]) -> str:
    arguments = call.get("arguments") or call.get("input") or ""
    with suppress(ValueError, TypeError, RecursionError):
        # The judge then sees letters and not their escapes, and both values of a repeated key.
        arguments = json.loads(
            arguments, object_pairs_hook=lambda p: dict(p) if len(dict(p)) == len(p) else p
        )
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False, default=str)
    return f"{call['name']}({arguments})"
