"""Decide which column or nested field holds which variable. A doubt is an error that says so."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from logitext.errors import InputError
from logitext.tables.cells import as_text, printable
from logitext.tables.fields import Field, fields_of, value_at
from logitext.tables.message_field import (
    holds_prose,
    is_named_as_message,
    likeliest_first,
    message_field,
)
from logitext.tables.rows import Notify, fold, ignore, is_message_name

_MOST_SHOWN = 12
_SAMPLE_LENGTH = 40

Advice = Callable[[str, str], str]
"""How the user would say that a variable is in a column."""


def as_option(variable: str, column: str) -> str:
    return f"--column {variable}={column}"


def as_keyword(variable: str, column: str) -> str:
    return f'columns={{"{variable}": "{column}"}}'


def chosen_columns(columns: object) -> dict[str, str]:
    """The `columns` argument of a Python call."""
    if not isinstance(columns, Mapping | None):
        raise InputError('`columns` maps variables to columns, as in {"M": "text"}')
    return {name: str(column) for name, column in (columns or {}).items()}


def match_columns(
    columns: Sequence[str],
    sample: Sequence[Mapping[str, object]],
    texts: Sequence[str],
    optional: Iterable[str] = (),
    chosen: Mapping[str, str] | None = None,
    notify: Notify = ignore,
    advice: Advice = as_option,
) -> dict[str, str]:
    """Map variables to paths: as `chosen`, else by name, else the one that is clearly the message.

    Every variable in `texts` gets a path; one in `optional` only if a column, or a field beside a
    text, has its name.
    """
    fields = fields_of(columns, sample)
    matched = {
        name: _chosen(path, columns, fields, sample) for name, path in (chosen or {}).items()
    }

    def free() -> list[Field]:
        return [each for each in fields if each.path not in matched.values()]

    def match_by_name(variable: str, among: Iterable[Field]) -> None:
        paths = [each.path for each in among if each.is_named(variable) and not each.in_list]
        if variable in matched or not paths:
            return
        if len({path.count(".") for path in paths}) > 1:
            raise InputError(
                f"`{variable}` could be any of {_listed(paths)}; pass {advice(variable, 'COLUMN')}"
            )
        matched[variable] = path = _only(variable, paths)
        if f"{path}_2" in columns:
            raise InputError(
                f"two columns could be `{variable}`; pass {advice(variable, path)} for "
                f"the first or {advice(variable, f'{path}_2')} for the second"
            )

    # An envelope's `message` is not the text merely because the variable has that name too.
    has_nested = any(each.parent and is_named_as_message(each) for each in fields)
    if not (has_nested and len(texts) == 1 and is_message_name(texts[0])):
        for variable in texts:
            match_by_name(variable, fields)
    if missing := [variable for variable in texts if variable not in matched]:
        if len(missing) > 1:
            raise InputError(
                f"no columns for {_listed(missing)}; pass {advice(missing[0], 'COLUMN')} and so "
                f"on, choosing from {_with_samples(likeliest_first(free()))}"
            )
        matched[missing[0]] = path = _message_path(missing[0], free(), advice)
        if len(fields) > 1 or not is_message_name(path):
            notify(f"reading `{missing[0]}` from the column {_listed([path])}")
    parents = {matched[variable].rpartition(".")[0] for variable in texts}
    for variable in optional:
        match_by_name(variable, (each for each in fields if each.parent in parents))
        match_by_name(variable, (each for each in fields if fold(each.path) == fold(variable)))
    return matched


def listed_messages(records: Sequence[Mapping[str, object]], names: Collection[str]) -> str | None:
    """The path of the messages, if each record holds a list of them. `names` are those wanted."""
    fields = fields_of(dict.fromkeys(key for record in records for key in record), records)
    found = [each for each in fields if each.in_list and each.path in names and each.parent]
    if not found:
        named = [f for f in fields if any(map(f.is_named, names)) and holds_prose(f)]
        found = named or [each for each in [message_field(fields)] if each]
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


def _message_path(variable: str, fields: Sequence[Field], advice: Advice) -> str:
    found = message_field(fields)
    if found is None or found.in_list:
        raise InputError(
            f"cannot tell which column holds `{variable}`; pass {advice(variable, 'COLUMN')}, "
            f"choosing from {_with_samples(likeliest_first(fields))}"
        )
    if not is_message_name(found.name) and not re.fullmatch(r"[\w.-]*\w( \w+)?", found.path):
        raise InputError(
            f"the header {_listed([found.path])} reads like a message; if it is one, add a header "
            f"such as `text`, and if not, pass {advice(variable, 'COLUMN')}"
        )
    return found.path


def _with_samples(fields: Sequence[Field]) -> str:
    def shown(field: Field) -> str:
        text = as_text(field.values[0]) if field.values else ""
        cut = "…" * (len(text) > _SAMPLE_LENGTH)
        return f'{_listed([field.path])} ("{printable(text[:_SAMPLE_LENGTH])}{cut}")'

    more = f" and {len(fields) - _MOST_SHOWN:,} more" * (len(fields) > _MOST_SHOWN)
    return ", ".join(map(shown, fields[:_MOST_SHOWN])) + more or "none"


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"`{printable(name[:100])}`" for name in names[:100]) or "none"
