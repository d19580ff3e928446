"""Keep answers and written texts on disk, so that nothing is paid for twice.

Every value is a JSON list of the time it was last written and its content. The keys are:

    format                            the version of this layout
    a:<judge>:<text>[+<text>...]      the probability of each question about those texts
    r:<judge>                         the revision that a server last gave
    d:<dialogue>                      a model's reply about a policy, sealed
    w:<series>:<number>               texts that a model wrote for one attempt, sealed
    n:<series>                        how many numbers that series has used
    t:<messages>                      the places of those that `tune` chose to have judged
    v:<voice>                         which series one writer has, and for which clauses

Everything in angle brackets but the number is a hash. A text that was classified is never here.
A model may repeat a message that it was shown, so what it wrote is sealed under a hash of those
messages and its settings. The hash is the secret, and <dialogue> or <voice> is in turn the hash of
the secret. A text written from the policy alone has a secret that anyone can work out.
"""

import hashlib
import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import diskcache
import platformdirs
from pydantic_core import from_json, to_json

from logitext.errors import StoreError
from logitext.models.sealing import seal

FORMAT = 3
_DATABASE = "cache.db"
_DATED = ("a:", "d:", "w:")
"""The entries that hold a model's work. The others only help to find it."""
# Unicode's default ignorable code points.
_INVISIBLE = re.compile(
    "(?P<emoji>[\u2190-\u2bff\U0001f000-\U0001faff]\ufe0f?\u200d?)"  # These shape an emoji.
    "|[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]"
)


def digest(*parts: str) -> str:
    """Return a hash that differs for any other parts, or the same characters cut elsewhere."""
    joined = b"\xff".join([part.encode("utf-8", "surrogatepass") for part in parts])
    return hashlib.blake2b(joined, digest_size=16).hexdigest()


def visible(text: str) -> str:
    """Return the text without invisible characters, as small models read it and it is stored."""
    return text if text.isascii() else _INVISIBLE.sub(r"\g<emoji>", text)


def written_entry(secret: str, content: Mapping[str, Any]) -> dict[str, object]:
    """Return the sealed texts, with their hashes outside for `Store.forget` to find."""
    return {"hashes": [*map(digest, content["texts"].values())], "sealed": seal(secret, content)}


def store_folder(chosen: str | os.PathLike[str] | None = None) -> Path:
    chosen = chosen or os.environ.get("LOGITEXT_CACHE")
    folder = Path(chosen) if chosen else platformdirs.user_cache_path("logitext") / "store"
    try:
        # diskcache expands these itself, and must end up in the folder that we made private.
        return Path(os.path.expandvars(folder.expanduser()))
    except RuntimeError:
        raise StoreError(f"cannot use the store in {folder}: there is no such user") from None


@dataclass(frozen=True, slots=True)
class Summary:
    records: int
    """One for each model and message."""
    answers: int
    written: int
    bytes: int
    oldest: float | None
    newest: float | None


class _PlainDisk(diskcache.Disk):  # type: ignore[misc]
    """Reads only what is in the database as it stands: never a pickle, never another file."""

    def get(self, key: object, raw: bool) -> object:
        return key

    def fetch(self, mode: int, filename: str | None, value: object, read: bool) -> object:
        return value if mode == diskcache.core.MODE_RAW else None

    def remove(self, file_path: str) -> None:
        pass


class Store:
    """Safe to use from several threads and processes at once."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = store_folder(folder)
        with self._reporting():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Not `touch`: closing a descriptor drops this process's locks on the file.
            if not (self.folder / _DATABASE).exists():
                (self.folder / _DATABASE).touch(mode=0o600)
            self._cache = diskcache.Cache(
                self.folder,
                disk=_PlainDisk,
                eviction_policy="none",
                cull_limit=0,
                disk_min_file_size=2**31,
            )
            version = self._cache.get("format")
            if version is None:
                self._cache.add("format", FORMAT, retry=True)
            elif version in (1, 2):
                if version == 1:
                    self._upgrade_format_1()
                # Last, so that the next run finishes an upgrade that was killed.
                self._cache.set("format", FORMAT, retry=True)
        if version not in (None, 1, 2, FORMAT):
            raise StoreError(
                f"the store in {self.folder} has format {version}, and this Logitext reads format "
                f"{FORMAT}; upgrade Logitext or choose another cache folder"
            )

    def close(self) -> None:
        self._cache.close()

    def read(self, key: str) -> Any:
        """Return what is stored under a key, or `None`."""
        try:
            return _decode(self._cache.get(key))[1]
        except sqlite3.Error as error:
            raise self._unusable(error) from error

    def update(self, key: str, change: Callable[[Any], Any]) -> Any:
        """Store and return what `change` makes of the content, with no other writer in between."""
        with self._reporting(), self._cache.transact(retry=True):
            content = change(self.read(key))
            self._cache.set(key, _encode(int(time.time()), content))
        return content

    def summary(self) -> Summary:
        records = answers = written = 0
        oldest = newest = None
        for key, date, content in self._entries():
            if key.startswith("a:"):
                records, answers = records + 1, answers + len(content)
            written += key.startswith("w:")
            oldest, newest = min(date, oldest or date), max(date, newest or date)
        return Summary(records, answers, written, self._cache.volume(), oldest, newest)

    def erase_all(self) -> int:
        """Return how many records and written texts went, as each way of erasing does."""
        return self._erase(lambda key, date, content: True)

    def erase_before(self, moment: float) -> int:
        return self._erase(lambda key, date, content: date < moment and key.startswith(_DATED))

    def forget(self, texts: Iterable[str]) -> int:
        """Erase all that was judged or written of these texts, and return how many records."""
        hashes = {digest(form) for text in texts for form in (text, visible(text))}

        def concerns(key: str, date: float, content: Any) -> bool:
            written = content.get("hashes", ()) if key.startswith("w:") else ()
            return not hashes.isdisjoint([*key.replace("+", ":").split(":"), *written])

        return self._erase(concerns)

    def _entries(self) -> Iterator[tuple[str, float, Any]]:
        with self._reporting():
            for key in self._cache:
                date, content = _decode(self._cache.get(key))
                if content is not None:
                    yield key, date, content

    def _erase(self, should_go: Callable[[str, float, Any], bool]) -> int:
        erased = 0
        with self._reporting():
            with self._cache.transact(retry=True):
                for key, date, content in self._entries():
                    if should_go(key, date, content):
                        self._cache.delete(key)
                        erased += key.startswith(_DATED)
            self._rebuild()
        return erased

    def _upgrade_format_1(self) -> None:
        """It kept replies and written texts in clear, under `c:<secret>` and `i:<secret>`."""
        cache = self._cache
        with cache.transact(retry=True):
            for key in [key for key in cache if key.startswith(("c:", "i:"))]:
                (date, content), secret = _decode(cache.pop(key)), key[2:]
                if key.startswith("c:"):
                    cache.set(f"d:{digest(secret)}", _encode(date, seal(secret, content)))
                    continue
                cache.set(f"v:{digest(secret)}", _encode(date, content))
                for series in content or ():
                    for number in range(1, (self.read(f"n:{series}") or 0) + 1):
                        date, written = _decode(cache.get(entry := f"w:{series}:{number}"))
                        if written:
                            cache.set(entry, _encode(date, written_entry(secret, written)))
        self._rebuild()

    def _rebuild(self) -> None:
        """SQLite leaves deleted rows in the file until it is rebuilt."""
        with closing(sqlite3.connect(self.folder / _DATABASE, timeout=60)) as database:
            database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, diskcache.Timeout) as error:
            raise self._unusable(error) from error

    def _unusable(self, error: Exception) -> StoreError:
        return StoreError(
            f"cannot use the store in {self.folder}: {error}; choose another cache folder, or "
            "delete this one if it is damaged"
        )


def _encode(date: float, content: object) -> str:
    return to_json([date, content]).decode()


def _decode(value: object) -> tuple[float, Any]:
    """Return the date and the content. A value that we did not write counts as missing."""
    try:
        date, content = from_json(value) if isinstance(value, str) else (0, None)
    except (ValueError, TypeError):
        return 0, None
    return date, content
