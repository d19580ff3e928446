"""The saved results: a JSON Lines file for each model and experiment, with a line for each row.

A line holds ids, hashes and numbers, and never a data set's text.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from eval.settings import Settings

Record = dict[str, Any]

WITHOUT_A_MODEL = frozenset({"simulated", "speed", "race", "fairness"})
"""The experiments whose models are simulated, whatever `--model` is."""
_SERIES = ("split", "task", "method")


class Results:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def add(self, experiment: str, record: Record) -> None:
        path = self._path(experiment)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            # A killed run may have left half a line, which must not swallow this one.
            is_cut = file.tell() and not path.read_bytes().endswith(b"\n")
            file.write("\n" * is_cut + _line(record))

    def current(self, experiment: str) -> list[Record]:
        """Return the rows by today's models, of the latest version of each task and method."""
        settings = self.settings
        judges = {"", settings.judge, settings.judge_and_writer, settings.prompter.identity}
        records = [each for each in _read(self._path(experiment)) if each["judge"] in judges]
        latest = {_series(each): each["version"] for each in records}
        by_row = {
            (_series(each), each["row"]): each
            for each in records
            if each["version"] == latest[_series(each)]
        }
        return list(by_row.values())

    def frame(self, experiment: str) -> pd.DataFrame:
        """Return the current rows of the chosen split."""
        records = [e for e in self.current(experiment) if e["split"] == self.settings.split]
        return pd.DataFrame(records) if records else pd.DataFrame(columns=[*_SERIES, "row"])

    def _path(self, experiment: str) -> Path:
        model = "simulated" if experiment in WITHOUT_A_MODEL else self.settings.model.name
        return self.settings.results / re.sub(r"[^\w.-]+", "-", model) / f"{experiment}.jsonl"


def _series(record: Record) -> tuple[str, ...]:
    return tuple(record[name] for name in _SERIES)


def _line(record: Record) -> str:
    rounded = json.loads(json.dumps(record), parse_float=lambda text: float(f"{float(text):.5g}"))
    return json.dumps(rounded, separators=(",", ":")) + "\n"


def _read(path: Path) -> Iterable[Record]:
    for line in path.read_bytes().splitlines() if path.exists() else ():
        try:
            yield json.loads(line)
        except ValueError:
            continue  # The half line of a killed run. Its row is measured again.
