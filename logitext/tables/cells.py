"""Make a value harmless for the place where it will be shown: a spreadsheet, JSON or a terminal."""

import json
import re

# Spreadsheets skip leading spaces, and some accept the full-width forms of these signs.
_FORMULA = re.compile(r"[\t\r\0]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?[0-9]+([.,][0-9]+)?([eE][+-]?[0-9]+)?")
# Control characters, line separators, overrides of writing direction, and lone surrogates.
_UNPRINTABLE = re.compile(r"[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)


def as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return as_json(cell) if isinstance(cell, dict | list) else str(cell)


def defused(cell: object) -> str:
    """Return the cell's text, behind an apostrophe if a spreadsheet would run it as a formula."""
    text = as_text(cell)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def as_json(value: object) -> str:
    """Return one line of JSON in which letters stay readable and nothing can steer a terminal."""
    text = _ENCODER.encode(value)
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def printable(text: str) -> str:
    """Return the text on one line, with whatever could steer a terminal spelt as an escape."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
