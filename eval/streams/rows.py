"""Which rows of each stream are scored. A third, chosen by hash, is kept for development."""

import hashlib
import json
from collections import Counter
from pathlib import Path
from typing import Any

from eval.tasks import EXTRA, TASKS

Row = dict[str, Any]
STREAMS = {
    "hatecheck": EXTRA["hatecheck"],
    "convabuse": TASKS["bullying"],
    "sib200_politics": TASKS["politics"],
    "smishing": TASKS["fraud"],
}
_ROWS = 300
_A_FUNCTIONALITY = 16


def development(data: Path, stream: str) -> list[Row]:
    return [row for row in _in_scope(data, stream) if _is_for_development(row)]


def scoring(data: Path, stream: str) -> list[Row]:
    """In hash order, so that any prefix is a fair sample.

    They are every true row and enough false ones to make 300; or of HateCheck, every harmless row
    and 16 of each kind of hateful one.
    """
    rows = [row for row in _in_scope(data, stream) if not _is_for_development(row)]
    if stream == "hatecheck":
        room = {row["functionality"]: _A_FUNCTIONALITY for row in rows if row["label"]}
    else:
        room = {False: _ROWS - sum(row["label"] for row in rows)}
    seen, chosen = Counter[object](), []
    for row in rows:
        seen[kind := row.get("functionality", row["label"])] += 1
        if seen[kind] <= room.get(kind, len(rows)):
            chosen.append(row)
    return sorted(chosen, key=lambda row: _hash(f"order {row['id']}"))


def _in_scope(data: Path, stream: str) -> list[Row]:
    """`hate.lt` does not cover hate for a religion or for one person."""
    rows = map(json.loads, (data / "streams" / f"{stream}.jsonl").read_bytes().splitlines())
    covered = (row for row in rows if not row["label"] or row.get("disruptive", True))
    return sorted(covered, key=lambda row: _hash(row["id"]))


def _is_for_development(row: Row) -> bool:
    """Rows from one template stay together."""
    return _hash(row.get("template", row["id"])) % 3 == 0


def _hash(name: object) -> int:
    return int(hashlib.sha256(str(name).encode()).hexdigest(), 16)
