"""Write a user's file so that, whatever happens, it is either the old one or the whole new one."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from logitext.errors import InputError


class FileDraft:
    """A hidden file beside the target. It is deleted at the end of its block, unless published."""

    def __init__(self, target: str | Path, *, mode: int = 0o666) -> None:
        """A file that exists keeps its own permissions; a new one gets `mode`."""
        self.path = path = Path(target).resolve()
        self._target = target
        self._hidden = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.tmp")
        with writing_to(target):
            if path.exists():
                if not path.is_file():
                    raise InputError(f"cannot write {target}: it is not a file")
                # Learn now, not after the run, that it is read-only or open in Excel.
                path.open("ab").close()
                mode = path.stat().st_mode
            self._hidden.touch(mode, exist_ok=False)
            self.file = self._hidden.open("wb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # A full disk has been reported by now.
            self.file.close()
        self._hidden.unlink(missing_ok=True)

    def publish(self, destination: Path | None = None) -> None:
        with writing_to(self._target):
            self.file.close()
            with self._hidden.open("ab") as written:
                os.fsync(written.fileno())
            if self.path.exists():
                shutil.copymode(self.path, self._hidden)
            self._hidden.replace(destination or self.path)


def replace_file(target: str | Path, chunks: Iterable[bytes], *, mode: int = 0o666) -> None:
    with FileDraft(target, mode=mode) as draft, writing_to(target):
        draft.file.writelines(chunks)
        draft.publish()


@contextmanager
def writing_to(target: str | Path) -> Iterator[None]:
    """Put what goes wrong in the block in the user's terms."""
    try:
        yield
    except OSError as error:
        raise cannot_write(target, error) from None


def cannot_write(target: str | Path, error: OSError) -> InputError:
    return InputError(f"cannot write {target}: {(error.strerror or str(error)).lower()}")
