"""A model's original files, on the Hugging Face hub or in a folder."""

import hashlib
import json
import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from logitext.errors import InputError, ModelError
from logitext.models.local import hub

_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_WEIGHTS = "model.safetensors"


class Checkpoint:
    def __init__(
        self, source: str, commit: str | None = None, *, advice: str = "", probed: int = 0
    ) -> None:
        """`advice` is shown before a download. If `probed`, only so many layers are used."""
        self.source, self.probed = source, probed
        self._commit, self._advice = commit, advice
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

    @cached_property
    def settings(self) -> frozenset[str]:
        """The names in its configuration. A pinned model's are not looked up."""
        is_read = not self._commit and self.first_of("config.json")
        return frozenset(self.read_json("config.json") if is_read else ())

    def read_json(self, name: str) -> dict[str, Any]:
        try:
            content = json.loads(self.file(name).read_bytes())
        except ValueError:
            content = None
        if not isinstance(content, dict):
            raise ModelError(f"`{name}` of the model `{self.source}` is not a JSON object")
        return content

    def weights(self) -> list[Path]:
        found = self.first_of(_WEIGHTS, f"{_WEIGHTS}.index.json")
        if found is None:
            raise ModelError(f"the model `{self.source}` has no weights in the safetensors format")
        shards = [found] if found == _WEIGHTS else self.read_json(found)["weight_map"].values()
        names = sorted({Path(shard).name for shard in shards})
        if self._folder is None:
            return hub.weights(self.source, self.revision, names, self._advice)
        return list(map(self.file, names))

    def file(self, name: str) -> Path:
        """The file, downloaded if need be."""
        if self.first_of(name) is None:
            raise ModelError(f"the model `{self.source}` has no `{name}`")
        if self._folder is None:
            return hub.file(self.source, self._commit_of(name), name)
        return self._folder / name

    def first_of(self, *names: str) -> str | None:
        """The first of these files that the model has."""
        if self._folder is None:
            return hub.first_of(self.source, self._commit_of(names[0]), names)
        return next((name for name in names if (self._folder / name).is_file()), None)

    def _commit_of(self, name: str) -> str | None:
        return self._commit or (None if name == "config.json" else self.revision)
