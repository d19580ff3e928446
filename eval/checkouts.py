"""Run a workload in a process of its own, with this checkout of Logitext or with another."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import logitext as lt
from eval.results import Record
from eval.rows import ROOT, digest
from eval.settings import Settings
from eval.tables import groups, median_and_range

OURS = "Now"
_WORKLOADS = Path(__file__).with_name("workloads.py")


@dataclass(frozen=True)
class Checkout:
    folder: Path

    @cached_property
    def name(self) -> str:
        if self.folder == ROOT:
            return OURS
        command = ["git", "-C", str(self.folder), "rev-parse", "--short=7", "HEAD"]
        commit = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        return f"At {commit.strip() or self.folder.name}"

    @cached_property
    def version(self) -> str:
        """A hash of its source, so that no time outlives the code that it measured."""
        sources = [_WORKLOADS, *sorted(self.folder.glob("logitext/**/*.py"))]
        return digest([path.read_text("utf-8") for path in sources])

    def run(self, workload: str, **arguments: object) -> Record:
        """Return the workload's processor `seconds` and peak `megabytes`."""
        python = [sys.executable, "-P", str(_WORKLOADS), workload]
        # Linux counts the memory of the process that starts another, so a small shell does.
        command = ["sh", "-c", '"$@"; exit $?', "sh", *python]
        with TemporaryDirectory() as scratch:
            environment = {"PYTHONPATH": str(self.folder), "LOGITEXT_CACHE": f"{scratch}/store"}
            done = subprocess.run(
                command,
                input=json.dumps(arguments),
                cwd=scratch,
                env={**os.environ, **environment},
                capture_output=True,
                text=True,
                check=False,
            )
        if done.returncode:
            raise lt.InputError(f"`{workload}` failed in {self.folder}:\n{done.stderr[-2000:]}")
        measured: Record = json.loads(done.stdout.splitlines()[-1])
        return measured


def checkouts(settings: Settings) -> list[Checkout]:
    for folder in settings.against:
        if not (folder / "logitext").is_dir():
            raise lt.InputError(f"`{folder}` is not a checkout of Logitext")
    return [Checkout(ROOT), *(Checkout(folder.resolve()) for folder in settings.against)]


def side_by_side(rows: pd.DataFrame, titles: dict[str, str]) -> Iterator[dict[str, object]]:
    """Yield a line for each workload, with a column for each checkout."""
    by_task = groups(rows, "task")
    for task in filter(by_task.__contains__, titles):
        line: dict[str, object] = {"Processor seconds": titles[task]}
        for checkout, own in groups(by_task[task], "method").items():
            line[checkout] = median_and_range(own["seconds"])
            if checkout == OURS:
                line["Peak MB"] = f"{own['megabytes'].max():,.0f}"
        yield line
