"""Decide which column or nested field holds a text. A doubt is an error that lists the choices."""

import re
from collections.abc import Collection, Mapping, Sequence

from logitext.classifying.chats import as_chat
from logitext.errors import Advice, InputError, SettingNeeded
from logitext.tables.cells import as_text, printable
from logitext.tables.fields import Field, fields_of, value_at
from logitext.tables.rows import Notify, columns_in, fold, ignore, is_message_name

_MOST_SHOWN = 12
_SAMPLE_LENGTH = 40
_METADATA = re.compile(
    "at|author|category|channel|class|confidence|date|email|file|filename|from|group|id|index|"
    "label|lang|language|location|name|reason|room|sender|source|split|status|time|timestamp|type|"
    "unknown|upload|url|user|username"
)
# With one of these in its path, as in `label_text`, a field describes the message.
_DESCRIBES = re.compile("(alt|class|error|flair|label|reason|status)s?|category")
_OF_A_SUITE = ("leaves", "covers")
_NOT_WORDS = frozenset({"true", "false", "yes", "no", "na", "nan", "null", "none"})


def chosen_columns(columns: object) -> dict[str, str]:
    """Return the `columns` argument of a Python call, once it is known to be a mapping."""
    if not isinstance(columns, Mapping | None):
        raise InputError('`columns` maps variables to columns, as in {"M": "text"}')
    return {name: str(column) for name, column in (columns or {}).items()}


def match_columns(
    columns: Sequence[str],
    sample: Sequence[Mapping[str, object]],
    texts: Sequence[str],
    chosen: Mapping[str, str] | None = None,
    notify: Notify = ignore,
    inputs: Collection[str] = (),
) -> dict[str, str]:
    """Return the path of each `chosen` variable, and of each text that can be found.

    A field that is named like one of the `inputs` is never taken for the message.
    """
    fields = fields_of(columns, sample, [name for name in texts if name not in (chosen or {})])
    matched = {
        name: _chosen(path, columns, fields, sample) for name, path in (chosen or {}).items()
    }

    def free() -> list[Field]:
        return [each for each in fields if each.path not in matched.values()]

    # An envelope's `message` is not the text merely because the variable has that name too.
    has_nested = any(each.parent and _is_named_as_message(each) for each in fields)
    is_envelope = has_nested and len(texts) == 1 and is_message_name(texts[0])
    for name in texts:
        paths = [each.path for each in fields if each.is_named(name) and not each.in_list]
        if name in matched:
            _refuse_objects(name, matched[name], fields)
        elif paths and not is_envelope:
            if len({path.count(".") for path in paths}) > 1:
                cause = f"`{name}` could be any of {_listed(paths)}"
                raise SettingNeeded(cause, Advice("column", "COLUMN", name))
            matched[name] = _only(name, paths)
            refuse_twins(name, matched[name], columns)
    if missing := [name for name in texts if name not in matched]:
        others = [*inputs, *(_OF_A_SUITE if is_suite(columns) else ())]
        candidates = [
            each
            for each in free()
            if not any(map(each.is_named, others)) and each.parent not in others
        ]
        matched[missing[0]] = path = _message_path(missing, candidates)
        if len(fields) > 1 or not is_message_name(path):
            notify(f"reading `{missing[0]}` from the column {_listed([path])}")
    return matched


def is_suite(columns: Collection[str]) -> bool:
    """Return whether `cover` wrote these columns. Some hold words, but no message."""
    return set(columns).issuperset(_OF_A_SUITE)


def refuse_twins(variable: str, path: str, columns: Collection[str]) -> None:
    """Raise if the header had this column twice, so that its second was given a number."""
    if f"{path}_2" in columns:
        advice = Advice("column", "COLUMN", variable, _listed([path, f"{path}_2"]))
        raise SettingNeeded(f"two columns could be `{variable}`", advice)


def chat_column(
    columns: Collection[str], sample: Sequence[Mapping[str, object]], texts: Collection[str] = ()
) -> str | None:
    """Return the one column that holds whole chats, unless another is named as the message."""
    chats = [column for column in columns if any(as_chat(cells.get(column)) for cells in sample)]
    others = (column for column in columns if column not in chats)
    is_alone = not any(column in texts or is_message_name(column) for column in others)
    return chats[0] if len(chats) == 1 and is_alone else None


def listed_messages(
    records: Sequence[Mapping[str, object]], names: Collection[str], chosen: Collection[str]
) -> str | None:
    """Return the path of the messages, if each record holds a list of them.

    `names` are the columns that are wanted, and `chosen` those that the user named for texts.
    """
    columns = columns_in(records)
    fields = fields_of(columns, records, set(names) - set(chosen))
    found = [each for each in fields if each.in_list and each.path in names and each.parent]
    if not found and chosen:
        found = [each for each in fields if any(map(each.is_named, chosen))]
    elif not found:
        named = [f for f in fields if any(map(f.is_named, names)) and _holds_prose(f)]
        chat = chat_column(columns, records)
        if chat and all(each.path == f"{chat}.role" for each in named):
            return f"{chat}.content"
        found = named or [each for each in [_message_field(fields)] if each]
    return found[0].path if found and all(each.in_list for each in found) else None


def _chosen(
    wanted: str,
    columns: Sequence[str],
    fields: Sequence[Field],
    sample: Sequence[Mapping[str, object]],
) -> str:
    if wanted in columns or any(value_at(row, wanted) is not None for row in sample):
        return wanted
    alike = [each for each in fields if each.is_named(wanted)]
    if paths := [each.path for each in alike if not each.in_list]:
        return _only(wanted, [path for path in paths if fold(path) == fold(wanted)] or paths)
    if alike:
        raise InputError(
            f"a row has a list of `{wanted}`; give each item a row of its own, or pick one by its "
            "position, as in `messages.0.content`"
        )
    raise InputError(f"no column `{wanted}`; the columns are {_listed([f.path for f in fields])}")


def _only(name: str, paths: Sequence[str]) -> str:
    if name in paths:
        return name
    if len(paths) > 1:
        raise InputError(f"`{name}` could be any of {_listed(paths)}; choose one by its exact name")
    return paths[0]


def _refuse_objects(variable: str, path: str, fields: Sequence[Field]) -> None:
    if inside := [f for f in fields if f.parent == path and not f.in_list and _texts(f)]:
        advice = Advice("column", "COLUMN", variable, _with_samples(inside))
        raise SettingNeeded(f"{_listed([path])} holds objects, not texts", advice)


def _message_path(missing: Sequence[str], fields: Sequence[Field]) -> str:
    found = _message_field(fields) if len(missing) == 1 else None
    if found is None or found.in_list:
        advice = Advice("column", "COLUMN", missing[0], _with_samples(fields))
        raise SettingNeeded(f"cannot tell which column holds {_listed(missing)}", advice)
    if not is_message_name(found.name) and not re.fullmatch(r"[\w.-]*\w( \w+)?", found.path):
        raise SettingNeeded(
            f"the header {_listed([found.path])} reads like a message (if it is one, add a "
            "header such as `text` above it)",
            Advice("column", "COLUMN", missing[0]),
        )
    return found.path


def _message_field(fields: Sequence[Field]) -> Field | None:
    """Return the field that holds the message, if the evidence is clear."""
    if len(fields) == 1 and _texts(fields[0]) and not is_metadata(fields[0].name):
        return fields[0]
    named = [each for each in fields if _is_named_as_message(each)]
    named = [each for each in named if _texts(each) or not each.values] or [
        each for each in named if is_message_name(each.name)
    ]
    prose = [each for each in fields if _holds_prose(each)]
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


def _is_named_as_message(field: Field) -> bool:
    last = _last_word(field.name)
    word = last.removesuffix("s") if field.in_list else last
    return (is_message_name(word) or last in ("parts", "selftext")) and not _describes(field)


def is_metadata(name: str) -> bool:
    return bool(_METADATA.fullmatch(_last_word(name)))


def _holds_prose(field: Field) -> bool:
    """Return whether a value has a space or a letter beyond ASCII, unlike a code."""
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
    """Return how many characters of text it holds, counting a repeated value once."""
    return sum(map(len, set(_texts(field))))


def _depth(field: Field) -> int:
    return field.path.count(".")


def _describes(field: Field) -> bool:
    return any(map(_DESCRIBES.fullmatch, _words(field.path)))


def _last_word(name: str) -> str:
    """Return the last word of a name: `text` for `comment_text`, `commentText` and `text_2`."""
    return "".join(_words(name)[-1:])


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]


def _with_samples(fields: Sequence[Field]) -> str:
    """Return the fields that hold text, likeliest first, each with the start of a value."""

    def shown(field: Field) -> str:
        text = as_text(field.values[0]) if field.values else ""
        cut = "…" * (len(text) > _SAMPLE_LENGTH)
        return f'{_listed([field.path])} ("{printable(text[:_SAMPLE_LENGTH])}{cut}")'

    fields = sorted(
        [each for each in fields if _texts(each) or _is_named_as_message(each)] or fields,
        key=lambda f: (not _is_named_as_message(f), is_metadata(f.path), not _holds_prose(f)),
    )
    more = f" and {len(fields) - _MOST_SHOWN:,} more" * (len(fields) > _MOST_SHOWN)
    return ", ".join(map(shown, fields[:_MOST_SHOWN])) + more or "none"


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"`{printable(name[:100])}`" for name in names[:100]) or "none"
