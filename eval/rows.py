"""Labelled rows, read through `datasets` from a data folder."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import logitext as lt

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True, slots=True)
class Row:
    """One unit of an experiment's work. Most are a labelled message."""

    id: str
    text: str = ""
    label: Any = None
    fields: Mapping[str, Any] = field(default_factory=dict, compare=False)


def digest(*parts: object) -> str:
    """Return a short hash that is the same on every machine."""
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:12]


def number_of(name: object) -> int:
    """Return a large number by which rows are shuffled and split, whatever their file's order."""
    return int(hashlib.sha256(str(name).encode()).hexdigest(), 16)


def read_rows(path: Path, labels: type | tuple[type, ...] = bool) -> list[Row]:
    """Return the shuffled rows of a JSON Lines file. A row with no id is named by its hash."""
    from datasets import Dataset, disable_progress_bars
    from datasets.exceptions import DatasetGenerationError

    if not path.is_file():
        raise lt.InputError(f"there is no file `{path}`")
    disable_progress_bars()
    try:
        with TemporaryDirectory() as cache:
            records = Dataset.from_json(str(path), cache_dir=cache, keep_in_memory=True).to_list()
    except (DatasetGenerationError, ValueError, StopIteration) as error:
        raise lt.InputError(f"`{path}` is not JSON Lines with one type a column") from error
    rows = []
    for number, record in enumerate(records, 1):
        fields = {name: value for name, value in record.items() if value is not None}
        if not isinstance(fields.get("label"), labels):
            raise lt.InputError(f"row {number} of `{path}` needs a `label` such as true or false")
        name = str(fields.get("id") or digest(sorted(fields.items())))
        rows.append(Row(name, fields.get("text", ""), fields["label"], fields))
    # In this fixed order, any first few are a fair sample.
    return sorted(rows, key=lambda row: number_of(row.id))


def read_split(path: Path, split: str) -> list[Row]:
    """Return the rows that the file itself assigns to this split."""
    return [row for row in read_rows(path) if row.fields.get("split") == split]
