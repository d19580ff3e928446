"""Check the values that a caller gives against a document's variables."""

import re
import unicodedata
from collections.abc import AsyncIterable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product

from logitext.classifying.chats import PREVIOUS, Blank, Chat, find_turn
from logitext.errors import Advice, InputError, SettingNeeded
from logitext.language.choices import Order, option_key
from logitext.language.diagnostics import closest, listed
from logitext.language.document import Document, Value
from logitext.language.exact import most_counted, plain_form
from logitext.language.formulas import TRUE, Formula, Scalar
from logitext.language.numbers import as_quantity, exactly, read_numeral, readings
from logitext.logic.conflicts import find_conflict
from logitext.models.interface import Unknown

MessageLike = str | Mapping[str, object] | Chat | None
"""A message as a caller gives it: its text, its values by name, or a chat that ends with it."""

# Above any context window of today, and small enough to refuse before it is copied into a prompt.
MAX_TEXT = 5_000_000
# No export keeps its messages deeper, and JSON may nest beyond Python's stack.
DEEPEST = 12
_MOST_LISTED = 30
# In a shorter name, one changed letter more often makes another word than a slip: `age`, `page`.
_LETTERS_A_SLIP = 5

_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)


@dataclass(slots=True)
class Message:
    """What is known of one case before anything is judged."""

    texts: dict[str, str] = field(default_factory=dict)
    values: dict[str, Scalar] = field(default_factory=dict)
    """Inputs, exact tests, and leaves that need no judging."""
    faults: dict[str, str] = field(default_factory=dict)
    """Why a text, an input or an exact test has no usable value."""
    assumptions: Formula = TRUE
    """What is known all the same of those that have none."""


def read_truth(value: object) -> bool | None:
    """Return a Boolean as people write it in a table or on a command line."""
    return _TRUTHS.get(str(value).strip().lower())


def read_scalar(doc: Document, name: str, cell: object) -> Scalar | None:
    """Return a value of the variable's type, as people write it; `None` if it is not one."""
    if name in doc.choices:
        if isinstance(cell, str) and cell in doc.choices[name]:
            return cell
        # A spreadsheet makes a number of a value such as `2`, and pandas a float of that.
        whole = int(cell) if isinstance(cell, float) and cell.is_integer() else cell
        return _by_key(doc.choices[name]).get(option_key(str(whole)))
    if name not in doc.sums:
        return read_truth(cell)
    number = read_numeral(cell)
    if number is None or name not in doc.quantities:
        return number
    return as_quantity(number, doc.quantities[name])


@lru_cache(maxsize=256)
def _by_key(options: Order) -> dict[str, str]:
    return {option_key(option): option for option in options}


def read_message(
    doc: Document, row: object, given: Mapping[str, Value], *, defaults: bool = True
) -> Message:
    """Return the message in a text, a chat's last turn, or a mapping whose other keys are ignored.

    A bad value spoils only its own row.
    """
    if not isinstance(row, str) and (found := find_turn(doc, row, given)):
        others, variable, turn = found
        inputs = _inputs_in(doc, turn.turn, settled=(*others, *given))
        row = others | inputs | turn.values(doc, variable)
    if isinstance(row, str) or not hasattr(row, "keys"):
        unfilled = [name for name in doc.texts if name not in given]
        if not unfilled:
            raise InputError("no text variable is left for the message, as each has a given value")
        if len(unfilled) > 1:
            advice = "send a chat" if PREVIOUS in unfilled else "give the other texts by name"
            raise InputError(f"one text cannot fill {listed(unfilled)}; {advice}")
        row = {unfilled[0]: row}
    cells: dict[str, object] = {**row, **given}  # type: ignore[dict-item]
    for key, name in variables_named(doc, tuple(cells)).items():
        if key != name and _is_blank(cells.get(name)):
            cells[name] = cells[key]
    if doc.defaults and (lacking := doc.defaults.keys() - cells.keys()):
        refuse_misplaced(lacking, [path for path in paths_in(cells) if path not in cells])

    message, blank = Message(), set()
    for name in doc.texts:
        if isinstance(text := cells.get(name), Blank):
            blank.add(name)
        elif fault := _fault_of_text(text):
            message.faults[name] = f"`{name}` {fault}"
            continue
        message.texts[name] = str(text)
    if blank:
        for name, leaf in doc.leaves.items():
            if leaf.type == "bool" and leaf.texts and blank.issuperset(leaf.texts):
                message.values[name] = False
    for name, cell in cells.items():
        if (name in doc.leaves or name in doc.inputs) and not _is_blank(cell):
            if (value := read_scalar(doc, name, cell)) is None:
                why = _ambiguity(cell) if name in doc.sums else ""
                message.faults[name] = f"`{name}` is not {_kind(doc, name)}{why}"
            else:
                message.values[name] = value
    for name in doc.inputs:
        if name not in message.values and name not in message.faults:
            if defaults and name in doc.defaults:
                message.values[name] = doc.defaults[name]
            else:
                message.faults[name] = f"`{name}` is not given"
    if doc.tests:
        _run_tests(doc, message)
    return message


def _inputs_in(doc: Document, turn: object, settled: Iterable[str]) -> dict[str, object]:
    """Return the inputs that a chat's turn gives, under any spelling of their names."""
    if not isinstance(turn, Mapping):
        return {}
    named = variables_named(doc, (*turn, *settled))
    return {
        name: turn[key]
        for key, name in reversed(named.items())
        if name in doc.inputs and not _is_blank(turn.get(key))
    }


def fold(name: str) -> str:
    """Return one form for `account_age`, `Account Age` and `accountAge`."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "", plain) or plain.strip()


@lru_cache(maxsize=256)
def variables_named(doc: Document, keys: tuple[object, ...]) -> dict[str, str]:
    """Return the text or input that each of a row's keys names, with exact spellings first.

    A near miss of an input that no key names is refused, as its default would hide the mistake.
    """
    wanted = {fold(name): name for name in (*doc.texts, *doc.inputs)}
    named = {name: name for name in (*doc.texts, *doc.inputs) if name in keys}
    others = {key: fold(key) for key in keys if isinstance(key, str) and key not in doc.variables}
    for key, folded in others.items():
        if (name := wanted.get(folded)) is not None:
            if name not in named and name in named.values():
                raise SettingNeeded(f"two columns could be `{name}`", Advice("column", key, name))
            named[key] = name
    known = set(map(fold, doc.variables)) if others else set()
    for name in [name for name in doc.inputs if name not in named.values()]:
        for key, folded in others.items():
            if folded not in known and _is_near_miss(folded, fold(name)):
                raise SettingNeeded(
                    f"a row has no `{name}`, but has the near miss {key!r} (rename it if it is "
                    "something else)",
                    Advice("column", repr(key)[1:-1], name),
                )
    return named


def refuse_misplaced(inputs: Iterable[str], paths: Collection[str]) -> None:
    """Raise if an input that would get its default is at the end of one of these paths."""
    for name, path in product(inputs, paths):
        if fold(path.rpartition(".")[2]) == fold(name):
            raise SettingNeeded(
                f"a row has no `{name}` beside its message, but has `{repr(path)[1:-1]}` "
                "(give the input a value if that is something else)",
                Advice("column", repr(path)[1:-1], name),
            )


def paths_in(cells: Mapping[str, object], depth: int = 0) -> Iterator[str]:
    """Yield the path of each value of one row that is not inside a list."""
    for key, value in cells.items():
        if isinstance(value, dict) and depth < DEEPEST:
            yield from (f"{key}.{path}" for path in paths_in(value, depth + 1))
        else:
            yield key


def _is_near_miss(key: str, name: str) -> bool:
    """Return whether they differ by a plural or by a typing slip, and not just by a number."""
    from rapidfuzz.distance import OSA

    slips = min(2, len(name) // _LETTERS_A_SLIP)
    is_close = key.removesuffix("s") == name.removesuffix("s") or OSA.distance(key, name) <= slips
    return is_close and key.rstrip("0123456789") != name.rstrip("0123456789")


def read_labels(doc: Document, row: object) -> tuple[object, dict[str, Value]]:
    """Return a row without the outputs that it names, and the values that it gives them."""
    if isinstance(row, str) or not hasattr(row, "keys"):
        return row, {}
    cells: dict[str, object] = {**row}  # type: ignore[dict-item]
    labels = {}
    for name in doc.outputs:
        if name not in doc.inputs and not _is_blank(cell := cells.pop(name, None)):
            if (label := read_scalar(doc, name, cell)) is None:
                raise InputError(f"a label of `{name}` is {_kind(doc, name)}, not {cell!r}")
            labels[name] = label
    return cells, labels


def _run_tests(doc: Document, message: Message) -> None:
    texts = {name: plain_form(text) for name, text in message.texts.items()}
    for name, test in doc.tests.items():
        if (text := texts.get(test.text)) is None:
            message.faults[name] = message.faults[test.text]
        elif (value := test.of(text)) >= most_counted(text) and test.function == "count":
            message.faults[name] = f"`{name}` is {value:,} or more, which is all that is counted"
            message.assumptions &= doc.sums[name].compared(">=", exactly(value))
        else:
            message.values[name] = value


def can_be_given(doc: Document, name: str) -> bool:
    """Return whether a row may give this variable a value. All others follow from those."""
    return name in doc.texts or name in doc.leaves or name in doc.inputs


def check_given(doc: Document, given: Mapping[str, object] | None) -> dict[str, Value]:
    """Return the same values, once each is known to suit its variable."""
    if not isinstance(doc, Document):
        raise InputError(f"expected a document from `load` or `parse`, not a {type(doc).__name__}")
    if not isinstance(given, Mapping | None):
        raise InputError(f"values are given as a mapping by name, not a {type(given).__name__}")
    return {name: _checked(doc, name, value) for name, value in (given or {}).items()}


def check_given_to_all(doc: Document, given: Mapping[str, Value]) -> None:
    """Refuse values that no message could have."""
    for name in given:
        if not can_be_given(doc, name):
            raise InputError(f"`{name}` follows from other values: give a leaf or an input")
    values = {name: value for name, value in given.items() if name in doc.atoms}
    if conflict := find_conflict(doc, values, {}):
        raise InputError(str(conflict))


def unknown_variable(doc: Document, name: object) -> str:
    guess = closest(str(name), doc.variables)
    hint = f"did you mean `{guess}`?" if guess else f"it has {listed(doc.variables, _MOST_LISTED)}"
    return f"the document has no variable `{name}`; {hint}"


def _checked(doc: Document, name: str, value: object) -> Value:
    if name not in doc.variables:
        raise InputError(unknown_variable(doc, name))
    if name in doc.texts:
        if not isinstance(value, str):
            raise InputError(f"`{name}` is a text, and cannot be a {type(value).__name__}")
        return value
    if name in doc.sums:
        if isinstance(value, str) or (number := read_scalar(doc, name, value)) is None:
            raise InputError(f"`{name}` is {_kind(doc, name)}, not {value!r}{_ambiguity(value)}")
        return number
    for option in doc.options(name):
        if isinstance(value, str) == isinstance(option, str) and value == option:
            return option
    if name in doc.orders and (typed := read_scalar(doc, name, value)) is not None:
        return typed
    raise InputError(f"`{name}` is one of {listed(map(str, doc.options(name)))}, not {value!r}")


def _kind(doc: Document, name: str) -> str:
    if name in doc.choices:
        return f"one of {listed(doc.choices[name], _MOST_LISTED)}"
    if name not in doc.sums:
        return "true or false"
    is_whole = name in doc.quantities and doc.quantities[name].whole
    return "a whole number such as 1234" if is_whole else "a number such as 1234.5"


def _ambiguity(cell: object) -> str:
    if len(set(readings(cell).values())) < 2:
        return ""
    return ": its point or comma could mark decimals or thousands, so write it as 1500 or 1.5000"


def _fault_of_text(text: object) -> str | None:
    if isinstance(text, Unknown):
        return text.cause
    if not isinstance(text, str):
        return "is missing" if _is_blank(text) else f"is of type {type(text).__name__}, not text"
    if len(text) > MAX_TEXT:
        return f"is longer than the limit of {MAX_TEXT:,} characters"
    return "is empty" if not text or text.isspace() else None


def is_missing(cell: object) -> bool:
    """Return whether this is a way in which Python and pandas say that there is no value."""
    return str(cell) in ("None", "nan", "<NA>")


def require_stream(keyword: str, items: object) -> None:
    if isinstance(items, str | bytes | Mapping):
        raise InputError(f"`{keyword}` is a list or a stream: put a single message in a list")
    if not isinstance(items, Iterable | AsyncIterable):
        raise InputError(f"`{keyword}` is a list or a stream, not a {type(items).__name__}")


def has_columns(messages: object) -> bool:
    """Return whether this is a table that is iterated by its columns' names, not by rows."""
    return hasattr(messages, "columns")


def _is_blank(cell: object) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)
