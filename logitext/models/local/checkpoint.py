"""A model's original files, on the Hugging Face hub or in a folder."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from logitext.errors import InputError, ModelError, needs_extra

_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_WEIGHTS = "model.safetensors"


class Checkpoint:
    def __init__(self, source: str, commit: str | None = None) -> None:
        self.source = source
        self._commit = commit
        folder = Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib raises for `~nosuch`)
        self._folder = folder.resolve() if source and not commit and folder.is_dir() else None
        if self._folder is None and not _HUB_ID.fullmatch(source):
            raise InputError(
                f"`{source}` is neither a folder nor a hub id such as `google/flan-t5-base`"
            )

    @cached_property
    def revision(self) -> str:
        """Changes when the weights do. A hub model stays at the commit that is in the cache."""
        if self._folder is None:
            return self._commit or self.file("config.json").parent.name
        files = sorted(path for path in self._folder.iterdir() if path.is_file())
        stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return hashlib.sha256(repr(stamps).encode()).hexdigest()[:40]

    def read_json(self, name: str) -> dict[str, Any]:
        try:
            content = json.loads(self.file(name).read_bytes())
        except ValueError:
            content = None
        if not isinstance(content, dict):
            raise ModelError(f"`{name}` of the model `{self.source}` is not a JSON object")
        return content

    def weights(self) -> list[Path]:
        if whole := self.find(_WEIGHTS):
            return [whole]
        if not self.find(index := f"{_WEIGHTS}.index.json"):
            raise ModelError(f"the model `{self.source}` has no weights in the safetensors format")
        shards = sorted(set(self.read_json(index)["weight_map"].values()))
        return [self.file(Path(shard).name) for shard in shards]

    def file(self, name: str) -> Path:
        path = self.find(name)
        if path is None:
            raise ModelError(f"the model `{self.source}` has no `{name}`")
        return path

    def find(self, name: str) -> Path | None:
        """The file, downloaded if need be, or `None` if the model has none of that name."""
        if self._folder is not None:
            return path if (path := self._folder / name).is_file() else None
        with needs_extra("local", "the embedded model"):
            import huggingface_hub as hub
            from huggingface_hub.errors import RemoteEntryNotFoundError

        commit = self._commit or (None if name == "config.json" else self.revision)
        with self._hub_errors():
            cached = hub.try_to_load_from_cache(self.source, name, revision=commit)
            if cached is not None:
                return Path(cached) if isinstance(cached, str) else None
            try:
                if name.endswith(".safetensors"):
                    plan = hub.hf_hub_download(self.source, name, revision=commit, dry_run=True)
                    size = f"{plan.file_size / 1e6:,.0f} MB" if plan.file_size else "size unknown"
                    print(f"Downloading {self.source} ({size}), once.", file=sys.stderr)
                return Path(hub.hf_hub_download(self.source, name, revision=commit))
            except RemoteEntryNotFoundError:
                return None

    @contextmanager
    def _hub_errors(self) -> Iterator[None]:
        from huggingface_hub import errors

        try:
            yield
        except errors.GatedRepoError as error:
            raise ModelError(
                f"the model `{self.source}` is gated; accept its terms on the hub and set HF_TOKEN"
            ) from error
        except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
            raise ModelError(f"there is no folder or hub model named `{self.source}`") from error
        except Exception as error:  # The hub lets its HTTP library's own errors through.
            cause = str(error.__cause__ or error).strip().partition("\n")[0].removesuffix(": None.")
            raise ModelError(
                f"cannot download the model `{self.source}` ({cause}); "
                "check its name and the network, or name a folder that holds it"
            ) from error
