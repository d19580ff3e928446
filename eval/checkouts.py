"""Run a workload in a process of its own, with this checkout of Logitext or with another."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import logitext as lt
from eval.results import Record, Results
from eval.rows import ROOT, Row, digest
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part, groups, median_and_range, processors, table

OURS = "Now"
_WORKLOADS = Path(__file__).with_name("workloads.py")


class Workload(NamedTuple):
    title: str
    name: str
    """Its function in `workloads.py`."""
    arguments: Callable[[Settings], Record]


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
            return run_script(command, scratch, environment, json.dumps(arguments))


def run_script(command: list[Any], folder: str, added: dict[str, str], given: str = "") -> Record:
    """Run it with these variables added to the environment, and return its last line of JSON."""
    done = subprocess.run(
        command, input=given, cwd=folder, env=os.environ | added, capture_output=True, text=True
    )
    if done.returncode:
        raise lt.InputError(f"a timed script failed:\n{done.stderr[-2000:]}")
    measured: Record = json.loads(done.stdout.splitlines()[-1])
    return measured


def timed_series(
    settings: Settings, workloads: Mapping[str, Workload], repeats: int, judge: str = ""
) -> Iterator[Series]:
    """A series has one row, so that the checkouts take turns and meet the same machine."""
    for folder in settings.against:
        if not (folder / "logitext").is_dir():
            raise lt.InputError(f"`{folder}` is not a checkout of Logitext")
    checkouts = [Checkout(ROOT), *(Checkout(folder.resolve()) for folder in settings.against)]

    def prepare(workload: Workload, checkout: Checkout) -> Method:
        arguments = workload.arguments(settings)
        its_judge = judge if checkout.name == OURS else ""
        version = digest(checkouts[0].version, checkout.version, arguments)
        return Method(lambda _: checkout.run(workload.name, **arguments), its_judge, version)

    rounds = range(min(repeats, settings.rows or repeats))
    for number, task, checkout in product(rounds, settings.tasks(workloads), checkouts):
        yield Series(
            task, checkout.name, [Row(str(number))], partial(prepare, workloads[task], checkout)
        )


def side_by_side(
    results: Results, experiment: str, workloads: Mapping[str, Workload]
) -> Iterator[Part]:
    """Yield a table with a line for each workload. Other checkouts are shown only on request."""
    rows = results.frame(experiment)
    if not results.settings.against:
        rows = rows[rows["method"] == OURS]
    by_task, lines = groups(rows, "task"), []
    for task in filter(by_task.__contains__, workloads):
        by_checkout = groups(by_task[task], "method")
        line = {name: median_and_range(own["seconds"]) for name, own in by_checkout.items()}
        peak = f"{by_checkout[OURS]['megabytes'].max():,.0f}" if OURS in by_checkout else ""
        lines.append({"Seconds": workloads[task].title, **line, "Peak MB now": peak})
    yield table(lines)
    yield processors(rows)
