"""Weigh the evidence for which field holds the message: its name, and what a sample has in it."""

import re
from collections.abc import Sequence

from logitext.tables.fields import Field
from logitext.tables.rows import fold, is_message_name

_METADATA = re.compile(
    "at|author|category|channel|class|confidence|date|email|file|filename|from|group|id|index|"
    "label|lang|language|location|name|reason|room|sender|source|split|status|time|timestamp|type|"
    "unknown|upload|url|user|username"
)
# With one of these in its path, as in `label_text`, a field describes the message.
_DESCRIBES = re.compile("(alt|class|error|flair|label|reason|status)s?|category")
_NOT_WORDS = frozenset({"true", "false", "yes", "no", "na", "nan", "null", "none"})


def message_field(fields: Sequence[Field]) -> Field | None:
    """The field that holds the message, if the evidence is clear."""
    if len(fields) == 1 and _texts(fields[0]) and not is_metadata(fields[0].name):
        return fields[0]
    named = [each for each in fields if is_named_as_message(each)]
    named = [each for each in named if _texts(each) or not each.values] or [
        each for each in named if is_message_name(each.name)
    ]
    prose = [each for each in fields if holds_prose(each)]
    rivals = [each for each in prose if not is_metadata(each.path) and not _describes(each)]
    if not named:
        is_clear = len(rivals) == 1 and _length(rivals[0]) == max(map(_length, prose))
        return rivals[0] if is_clear else None

    first, *others = sorted(named, key=_depth)
    if fold(first.name) == "text":
        # Hashtags and formatting repeat pieces of a text below it. A longer one is something else.
        is_clear = all(_depth(o) > _depth(first) and _length(o) <= _length(first) for o in others)
    else:
        # `comment_text` says more for itself than `badge_text`, or a `prompt` beside its response.
        is_plain = all(is_message_name(w) or w in ("full", "parts") for w in _words(first.name))
        lead = _length(first) if is_plain and fold(first.name) != "prompt" else 0
        rivals = [f for f in rivals if f.parent == first.parent or not is_metadata(f.parent)]
        # An envelope's `message` may be longer than the prose inside it.
        is_clear = not others and all(
            each is first or (_length(each) <= lead and _depth(each) <= _depth(first))
            for each in rivals
        )
    return first if is_clear else None


def likeliest_first(fields: Sequence[Field]) -> list[Field]:
    """The fields to offer a user: those that hold text, if any does."""
    worded = [each for each in fields if _texts(each) or is_named_as_message(each)]
    return sorted(
        worded or fields,
        key=lambda f: (not is_named_as_message(f), is_metadata(f.path), not holds_prose(f)),
    )


def is_named_as_message(field: Field) -> bool:
    last = _last_word(field.name)
    word = last.removesuffix("s") if field.in_list else last
    return (is_message_name(word) or last in ("parts", "selftext")) and not _describes(field)


def is_metadata(name: str) -> bool:
    return bool(_METADATA.fullmatch(_last_word(name)))


def holds_prose(field: Field) -> bool:
    """Codes and file names are single words in ASCII. Chinese or Thai prose has no spaces."""
    return any(" " in text.strip() or not text.isascii() for text in _texts(field))


def _texts(field: Field) -> list[str]:
    texts = [
        value
        for value in field.values
        if isinstance(value, str) and any(map(str.isalpha, value)) and fold(value) not in _NOT_WORDS
    ]
    # An `about 12` among numbers does not make a column of words.
    numbers = sum(not any(map(str.isalpha, str(value))) for value in field.values)
    return texts if len(texts) >= numbers else []


def _length(field: Field) -> int:
    """A value that every row repeats counts once."""
    return sum(map(len, set(_texts(field))))


def _depth(field: Field) -> int:
    return field.path.count(".")


def _describes(field: Field) -> bool:
    return any(map(_DESCRIBES.fullmatch, _words(field.path)))


def _last_word(name: str) -> str:
    """Of `comment_text`, `commentText` and `text_2`, that is `text`."""
    return "".join(_words(name)[-1:])


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]
