"""The states of many conversations, in a form that is unreadable without each one's key."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from logitext.models.sealing import seal, unseal
from logitext.models.store import digest
from logitext.monitor.state import Bits, EarlierValue, MemoryReason, State

_SIGNS = {False: "0", True: "1", None: "?"}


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
            self._open[key] = state_from(unseal(self._secret(key), sealed))
        return self._open.get(key)

    def put(self, key: str, state: State) -> None:
        self._pop_sealed(key)
        self._open[key] = state

    def forget(self, key: str) -> None:
        self._pop_sealed(key)
        self._open.pop(key, None)

    def all_sealed(self) -> Iterator[tuple[str, str]]:
        """A hash of each conversation's key, and its state sealed under that key."""
        yield from list(self._sealed.items())
        for key, (turns, possible, grounds) in list(self._open.items()):
            secret = self._secret(key)
            signs = " ".join("".join(map(_SIGNS.__getitem__, bits)) for bits in possible)
            reasons = [(confidence, list(map(_saved, clues))) for confidence, clues in grounds]
            yield digest(secret), seal(secret, [turns, signs, reasons])

    def _pop_sealed(self, key: str) -> str | None:
        if not self._sealed or key in self._open:
            return None
        return self._sealed.pop(digest(self._secret(key)), None)

    def _secret(self, key: str) -> str:
        return digest(self.salt, key)


def state_from(saved: Sequence[Any]) -> State:
    turns, signs, grounds = saved
    return State(turns, _bits(signs), tuple(MemoryReason(c, _clues(clues)) for c, clues in grounds))


@lru_cache(maxsize=4096)
def _bits(signs: str) -> tuple[Bits, ...]:
    return tuple(tuple(None if s == "?" else s == "1" for s in b) for b in signs.split(" "))


def _clues(saved: list[list[Any]]) -> tuple[EarlierValue, ...]:
    return tuple(
        EarlierValue(turn, name, Decimal(v) if isinstance(v, str) and not is_named else v)
        for turn, name, v, *is_named in saved
    )


def _saved(clue: EarlierValue) -> tuple[object, ...]:
    """A decimal is saved as a string too, so a named value is marked."""
    return (*clue, True) if isinstance(clue.value, str) else clue
