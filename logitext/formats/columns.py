"""Decide which column holds which variable. A doubt is an error that says what to pass."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from logitext.errors import InputError
from logitext.formats.cells import printable
from logitext.formats.rows import Notify, fold, ignore, is_blank

_MESSAGE_WORD = re.compile(
    "body|comment|content|message|msg|post|prompt|review|sentence|text|tweet|utterance"
)
_BOOKKEEPING_WORD = re.compile(
    "at|author|category|class|confidence|date|email|id|index|label|lang|language|name|reason|"
    "source|split|time|timestamp|type|unknown|url|user|username"
)
_NOT_WORDS = frozenset({"true", "false", "yes", "no", "na", "nan", "null", "none"})


Advice = Callable[[str, str], str]
"""How the user would say that a variable is in a column."""


def as_option(variable: str, column: str) -> str:
    return f"--column {variable}={column}"


def as_keyword(variable: str, column: str) -> str:
    return f'columns={{"{variable}": "{column}"}}'


def is_message_name(column: str) -> bool:
    return bool(_MESSAGE_WORD.fullmatch(fold(column)))


def match_columns(
    columns: Sequence[str],
    sample: Sequence[Mapping[str, object]],
    *,
    texts: Sequence[str],
    optional: Iterable[str] = (),
    chosen: Mapping[str, str] | None = None,
    notify: Notify = ignore,
    advice: Advice = as_option,
) -> dict[str, str]:
    """Map variables to columns: as `chosen`, else by name, else the one that can be the message.

    Every variable in `texts` gets a column; one in `optional` only if a column has its name.
    """
    matched: dict[str, str] = {}
    for variable, wanted in (chosen or {}).items():
        if (column := _named(wanted, columns)) is None:
            raise InputError(f"no column `{wanted}`; the columns are {_listed(columns)}")
        matched[variable] = column
    for variable in (*texts, *optional):
        if variable not in matched and (column := _named(variable, columns)) is not None:
            if f"{column}_2" in columns:
                raise InputError(
                    f"two columns could be `{variable}`; pass {advice(variable, column)} for "
                    f"the first or {advice(variable, f'{column}_2')} for the second"
                )
            matched[variable] = column
    missing = [variable for variable in texts if variable not in matched]
    if len(missing) > 1:
        raise InputError(
            f"no columns for {_listed(missing)}; pass {advice(missing[0], 'COLUMN')} and so "
            f"on, choosing from {_listed(columns)}"
        )
    if missing:
        free = [column for column in columns if column not in matched.values()]
        matched[missing[0]] = column = _message_column(missing[0], free, sample, advice)
        if len(columns) > 1 or not is_message_name(column):
            notify(f"reading `{missing[0]}` from the column {_listed([column])}")
    return matched


def _named(name: str, columns: Sequence[str]) -> str | None:
    if name in columns:
        return name
    alike = [column for column in columns if fold(column) == fold(name)]
    if len(alike) > 1:
        raise InputError(f"`{name}` could be any of {_listed(alike)}; choose one by its exact name")
    return alike[0] if alike else None


def _message_column(
    variable: str, columns: Sequence[str], sample: Sequence[Mapping[str, object]], advice: Advice
) -> str:
    def worded_cells(column: str) -> list[str]:
        cells = [cell for row in sample if not is_blank(cell := row.get(column))]
        worded = [cell for cell in cells if isinstance(cell, str) and _has_words(cell)]
        # An `about 12` among numbers does not make a column of words.
        numbers = sum(not any(map(str.isalpha, str(cell))) for cell in cells)
        return worded if len(worded) >= numbers else []

    def only_numbers(column: str) -> bool:
        return not worded_cells(column) and any(row.get(column) for row in sample)

    unclaimed = [each for each in columns if not _BOOKKEEPING_WORD.fullmatch(_last_word(each))]
    named = [each for each in columns if is_message_name(_last_word(each))]
    candidates = (
        [each for each in named if not only_numbers(each)]
        or [each for each in named if is_message_name(each)]
        or [each for each in unclaimed if any(" " in cell.strip() for cell in worded_cells(each))]
        or [each for each in unclaimed if worded_cells(each)]
    )
    if len(candidates) != 1:
        raise InputError(
            f"cannot tell which column holds `{variable}`; pass {advice(variable, 'COLUMN')}, "
            f"choosing from {_listed(candidates or columns)}"
        )
    (column,) = candidates
    if not is_message_name(column) and not re.fullmatch(r"[\w.-]*\w( \w+)?", column):
        raise InputError(
            f"the header {_listed([column])} reads like a message; if it is one, add a header "
            f"such as `text`, and if not, pass {advice(variable, 'COLUMN')}"
        )
    return column


def _last_word(column: str) -> str:
    """Of `comment_text`, `commentText` and `text_2`, that is `text`."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", column)
    return words[-1].lower() if words else ""


def _has_words(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and fold(cell) not in _NOT_WORDS


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"`{printable(name[:60])}`" for name in names) or "none"
