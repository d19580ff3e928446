"""Save the states of conversations, and refuse those that other logic made.

The file is JSON Lines: a header, a line for each conversation, and a checksum of all before it.
In format 1 a conversation's line was its key and its state in clear; format 2 encrypts them.
"""

import hashlib
import json
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictBool, StrictInt, TypeAdapter, ValidationError

from logitext.errors import InputError
from logitext.files import replace_file, writing_to
from logitext.language.diagnostics import listed
from logitext.language.document import Document
from logitext.language.exact import WordList
from logitext.language.formulas import Comparison, Formula, Gate
from logitext.models.sealing import seal, unseal
from logitext.models.store import digest
from logitext.monitor.machine import Bits, EarlierValue, MemoryReason, State

FORMAT = 2
_KIND = "logitext monitor state"
_SIGNS = {False: "0", True: "1", None: "?"}
_MOST_NAMED = 5


class _Header(BaseModel):
    kind: Literal["logitext monitor state"]
    format: Literal[1, 2]
    saved: int = 0
    """When, in nanoseconds."""
    salt: str | None = None
    logic: dict[str, str]
    """A hash of each named part of the policy's logic."""
    bookmark: Any


_Bits = Annotated[str, Field(pattern="^[01? ]*$")]
_Earlier = (
    tuple[int, str, StrictBool | StrictInt | Decimal | None] | tuple[int, str, str, Literal[True]]
)
"""A decimal is saved as a string, so a named value has a mark after it."""
_STATE = TypeAdapter(tuple[int, _Bits, list[tuple[float | None, list[_Earlier]]]])
_ENCRYPTED = TypeAdapter(list[tuple[str, str]])


class StatesByKey:
    """A restored state stays sealed until its conversation goes on, as only then is its key known.

    The salt keeps one key from having the same hash in two monitors.
    """

    def __init__(self, salt: str | None = None, sealed: Iterable[tuple[str, str]] = ()) -> None:
        self.salt = salt or secrets.token_hex(16)
        self._open: dict[str, State] = {}
        self._sealed = dict(sealed)

    def __len__(self) -> int:
        return len(self._open) + len(self._sealed)

    def get(self, key: str) -> State | None:
        if sealed := self._pop_sealed(key):
            self._open[key] = _state_from(unseal(self._secret(key), sealed))
        return self._open.get(key)

    def put(self, key: str, state: State) -> None:
        self._pop_sealed(key)
        self._open[key] = state

    def forget(self, key: str) -> None:
        self._pop_sealed(key)
        self._open.pop(key, None)

    def all_sealed(self) -> Iterator[tuple[str, str]]:
        """Yield a hash of each conversation's key, and its state sealed under that key."""
        yield from list(self._sealed.items())
        for key, (turns, possible, why) in list(self._open.items()):
            secret = self._secret(key)
            signs = " ".join("".join(map(_SIGNS.__getitem__, bits)) for bits in possible)
            reasons = [(confidence, list(map(_saved, earlier))) for confidence, earlier in why]
            yield digest(secret), seal(secret, [turns, signs, reasons])

    def _pop_sealed(self, key: str) -> str | None:
        if not self._sealed or key in self._open:
            return None
        return self._sealed.pop(digest(self._secret(key)), None)

    def _secret(self, key: str) -> str:
        return digest(self.salt, key)


class StateFile:
    """One monitor's use of a file. It never replaces what another has saved there meanwhile."""

    def __init__(self, path: Path, doc: Document, since: int) -> None:
        """`since` is when the monitor began, in nanoseconds. It may replace an older state."""
        from filelock import FileLock

        self._path, self._logic = path, _logic_of(doc)
        self._latest_known_save = since
        self._lock = FileLock(path.parent / f".{path.name}.lock", 0, thread_local=False)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with writing_to(self._path):
            self._path.parent.stat()  # The lock would make a folder that is missing.
            try:
                self._lock.acquire()
            except TimeoutError:
                raise InputError(
                    f"another monitor is using {self._path}; wait for it to end, or give each "
                    "monitor a state of its own"
                ) from None
        try:
            yield
        finally:
            self._lock.release()

    def write(self, states: StatesByKey, bookmark: str) -> None:
        with self.locked():
            if self._saved_at() > self._latest_known_save:
                raise InputError(
                    f"another monitor has saved to {self._path} meanwhile, and its conversations "
                    "would be lost; save to another file"
                )
            now = max(time.time_ns(), self._latest_known_save + 1)
            header = {"kind": _KIND, "format": FORMAT, "saved": now, "salt": states.salt}
            header |= {"logic": self._logic, "bookmark": bookmark}
            lines = map(_line, chain([header], states.all_sealed()))
            replace_file(self._path, _with_checksum(lines), mode=0o600)
            self._latest_known_save = now

    def read(self) -> tuple[StatesByKey, str]:
        """Return the states and the bookmark."""
        path = self._path
        try:
            lines = [line + b"\n" for line in path.read_bytes().splitlines()]
        except OSError as error:
            raise InputError(f"cannot read {path}: {str(error.strerror).lower()}") from None
        header = _header(path, lines)
        if lines != list(_with_checksum(lines[:-1])):
            raise InputError(f"{path} is damaged: it was cut short or edited after it was saved")
        if changes := _changes(header.logic, self._logic):
            raise InputError(
                f"{path} was saved under other logic: {changes}; go back to that policy, or "
                "replay the conversations into a new state"
            )
        try:
            conversations = list(map(json.loads, lines[1:-1]))
            if header.format == 1:
                states = StatesByKey()
                for key, *state in conversations:
                    states.put(key, _state_from(state))
            else:
                states = StatesByKey(header.salt, _ENCRYPTED.validate_python(conversations))
        except (ValueError, TypeError):
            raise InputError(f"{path} is damaged: a line is not a conversation's state") from None
        self._latest_known_save = header.saved
        return states, header.bookmark

    def _saved_at(self) -> int:
        with suppress(OSError, InputError):
            if self._path.is_file():
                with self._path.open("rb") as file:
                    return _header(self._path, [file.readline()]).saved
        return 0


_encode = json.JSONEncoder(separators=(",", ":"), default=str).encode


def _line(value: object) -> bytes:
    return f"{_encode(value)}\n".encode()


def _with_checksum(lines: Iterable[bytes]) -> Iterator[bytes]:
    checksum = hashlib.sha256()
    for line in lines:
        checksum.update(line)
        yield line
    yield _line(checksum.hexdigest())


def _header(path: Path, lines: list[bytes]) -> _Header:
    try:
        return _Header.model_validate(json.loads(b"".join(lines[:1])))
    except (ValueError, RecursionError) as error:
        match error.errors()[0] if isinstance(error, ValidationError) else None:
            case {"loc": ("format",), "input": int(found)}:
                fault = f"has format {found}, and this Logitext reads {FORMAT}; upgrade Logitext"
            case {"loc": (field, *_)} if field != "kind":
                fault = f"is damaged: its header has no valid `{field}`"
            case _:
                fault = "is not a saved state of a monitor"
        raise InputError(f"{path} {fault}") from None


def _logic_of(doc: Document) -> dict[str, str]:
    """Return a hash of each named part of the logic, without prose, comments or line order."""
    logic = {
        name: digest(
            _encode([leaf.clause, leaf.type, leaf.phrases, leaf.conditions, leaf.examples])
        )
        for name, leaf in doc.leaves.items()
    }
    logic |= {name: digest(str(doubt.confidence)) for name, doubt in doc.doubts.items()}
    for name, test in doc.tests.items():
        sought = sorted(test.pattern.phrases) if isinstance(test.pattern, WordList) else ()
        logic[name] = digest(test.words, _encode(sought))
    for name in doc.inputs:
        quantity = doc.quantities.get(name)
        default = [str(doc.defaults[name])] if name in doc.defaults else []
        logic[name] = digest(_encode(quantity and (name, quantity.whole)), *default)
    logic |= {words: digest(m.operator, str(m.window)) for words, m in doc.memories.items()}
    for name in doc.variables:
        if name in doc.choices and name not in doc.quantities:
            logic[name] = digest(
                *(o + _formula_hash(doc.formula(name, o)) for o in doc.choices[name])
            )
        elif name in doc.definitions:
            logic[name] = _formula_hash(doc.definitions[name].formula)
        elif name in doc.sums and name not in doc.quantities:
            logic[name] = _formula_hash(doc.claim(name, 1))
    for rule in doc.constraints:
        logic[" ".join(rule.span.text.split())] = _formula_hash(rule.formula)
    return logic


def _formula_hash(formula: Formula) -> str:
    def hashed(node: Formula, terms: list[str]) -> str:
        own = node.words if isinstance(node, Comparison) else node.reads
        gate = (node.bound, node.weights) if isinstance(node, Gate) else None
        return digest(_encode([own, gate]), *terms)

    return formula.fold(hashed)


def _changes(then: dict[str, str], now: dict[str, str]) -> str:
    kinds = {
        "changed": [name for name in now if then.get(name, now[name]) != now[name]],
        "added": [name for name in now if name not in then],
        "removed": [name for name in then if name not in now],
    }
    return "; ".join(
        f"{kind} {listed(names, _MOST_NAMED)}" for kind, names in kinds.items() if names
    )


def _state_from(saved: object) -> State:
    try:
        turns, signs, reasons = _STATE.validate_python(saved)
    except ValidationError:
        raise InputError(
            "a conversation's saved state is damaged; replay the conversations into a new state"
        ) from None
    why = (MemoryReason(c, tuple(EarlierValue(*e[:3]) for e in each)) for c, each in reasons)
    return State(turns, _bits(signs), tuple(why))


@lru_cache(maxsize=4096)
def _bits(signs: str) -> tuple[Bits, ...]:
    return tuple(tuple(None if s == "?" else s == "1" for s in b) for b in signs.split(" "))


def _saved(earlier: EarlierValue) -> tuple[object, ...]:
    return (*earlier, True) if isinstance(earlier.value, str) else earlier
