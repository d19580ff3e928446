"""Run an experiment's rows in turns, and save each result as soon as it is known."""

import platform
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

import click

from eval.results import Record, Results
from eval.rows import Row


@dataclass(frozen=True)
class Method:
    """A method that is ready to be measured on one task."""

    measure: Callable[[Row], Record]
    judge: str = ""
    """The identity of what answers. It is empty if that does not depend on `--model`."""
    version: str = ""
    """A hash of whatever else decides the results, such as the policy."""
    warm_up: Callable[[], object] | None = None
    """Loads the model and has it read the policy, so that no row's time includes either."""


@dataclass(frozen=True)
class Series:
    task: str
    method: str
    rows: Sequence[Row]
    prepare: Callable[[], Method]
    """It may be slow, as drafting is, so it is not called before the series has its turn."""


def run(experiment: str, all_series: Iterable[Series], results: Results) -> None:
    """Give each series a block of rows in turn, so that a run cut short is still balanced."""
    turns = deque(_blocks(experiment, series, results) for series in all_series)
    while turns:
        blocks = turns.popleft()
        if progress := next(blocks, None):
            click.echo(progress, err=True)
            turns.append(blocks)


def _blocks(experiment: str, series: Series, results: Results) -> Iterator[str]:
    """Measure the rows that have no result yet, and yield a line of progress after each block."""
    settings = results.settings
    if not (rows := series.rows[: settings.rows]):
        return
    method = series.prepare()
    about = {
        "split": settings.split,
        "task": series.task,
        "method": series.method,
        "judge": method.judge,
        "version": method.version,
    }
    saved = () if settings.again else results.current(experiment)
    done = {record["row"] for record in saved if about.items() <= record.items()}
    waiting = (row for row in rows if row.id not in done)
    while block := list(islice(waiting, settings.block)):
        if method.warm_up:
            method.warm_up()
        for row in block:
            started = time.process_time()
            outcome = method.measure(row)
            cost = {"processor": processor(), "seconds": time.process_time() - started}
            results.add(experiment, {**about, "row": row.id, **cost, **outcome})
            done.add(row.id)
        count = sum(row.id in done for row in rows)
        yield f"{series.task}, {series.method}: {count} of {len(rows)} rows"


@cache
def processor() -> str:
    """Return the processor's name, and whether it has the instructions that speed up models."""
    path = Path("/proc/cpuinfo")
    details = path.read_text() if path.exists() else ""
    if named := re.search(r"model name\s*: (.*)", details):
        name = re.sub(r" \d+-Core| Processor|\(R\)|\(TM\)", "", named[1])
        return f"{name} {'with' if 'vnni' in details else 'without'} VNNI"
    return platform.processor() or platform.machine()
