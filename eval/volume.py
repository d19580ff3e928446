"""Measure classification when every answer is in the store: messages a second, and memory.

    python eval/volume.py [--rows 1000000]

The store is filled by a stand-in that answers at random under a remote model's identity. Every
message is distinct and every probability differs, so nothing is saved by repetition. Seconds are
of processor time, which a busy machine changes less than it does the clock.
"""

import argparse
import csv
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import cast

import logitext as lt
from logitext.models.budget import Meter
from logitext.models.interface import Answer, Connection

POLICY = Path(__file__).parent.parent / "examples" / "hate.lt"
MODEL = "volume"
SHARE_TRUE = 0.2


class StandIn(lt.OpenAIModel):
    """Its answers are stored as the server's would be, and it never connects."""

    @asynccontextmanager
    async def connect(self, meter: Meter) -> AsyncIterator[Connection]:
        yield cast(Connection, self)  # Classifying calls only `judge`.

    async def judge(self, questions: Sequence[lt.Question]) -> Sequence[Answer]:
        chance = random.Random(str(questions[0].texts)).random
        return [(chance() + (chance() < SHARE_TRUE)) / 2 for _ in questions]


def messages(count: int) -> Iterator[str]:
    for number in range(count):
        yield f"Message {number}, about as long as a post on a forum, with a comma and a full stop."


def fill(store: Path, url: str, count: int) -> None:
    model = StandIn(MODEL, base_url=url)
    for _ in lt.classify(lt.load(POLICY), messages(count), model=model, cache=store):
        pass


def through_python(store: Path, url: str, count: int, with_reasons: bool) -> float:
    """Messages a second."""
    doc, model = lt.load(POLICY), lt.OpenAIModel(MODEL, base_url=url)
    started = time.process_time()
    for verdict in lt.classify(doc, messages(count), model=model, cache=store, max_requests=0):
        if not verdict.known:
            raise SystemExit(f"an answer was not in the store: {verdict.cause()}")
        for output in verdict if with_reasons else ():
            verdict.confidence(output)
    return count / (time.process_time() - started)


def through_command(store: Path, url: str, count: int) -> tuple[float, float]:
    """Seconds from CSV to CSV, and the peak of resident memory in megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.csv"), Path(folder, "out.csv")
        with source.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["id", "text"])
            writer.writerows(enumerate(messages(count)))
        command = [sys.executable, "-m", "logitext", "classify", str(POLICY), str(source)]
        command += [f"--model=openai:{MODEL}", f"--base-url={url}", "--max-requests=0"]
        process = subprocess.Popen([*command, f"--cache={store}", f"--output={target}"])
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"the command ended with status {process.returncode}")
    seconds = usage.ru_utime + usage.ru_stime
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    tenth = rows // 10

    # This process stays small, because Linux counts its peak of memory as the command's too.
    worker = ProcessPoolExecutor(1)
    with worker, socket.socket() as held, tempfile.TemporaryDirectory() as scratch:
        # Holding the port without listening ensures that no request could reach any server.
        held.bind(("127.0.0.1", 0))
        url, store = f"http://127.0.0.1:{held.getsockname()[1]}/v1", Path(scratch)
        worker.submit(fill, store, url, rows).result()
        print(f"{len(lt.load(POLICY).leaves)} leaves, {rows:,} messages in the store")
        for with_reasons, what in ((False, "verdicts"), (True, "with reasons and confidences")):
            rate = worker.submit(through_python, store, url, tenth, with_reasons).result()
            print(f"Python, {what}: {rate:,.0f} messages a second")
        runs = {count: through_command(store, url, count) for count in (tenth, rows)}
    for count, (seconds, megabytes) in runs.items():
        print(f"command, {count:,} rows: {seconds:.1f} s, {megabytes:.0f} MB")
    print(f"ten times the rows take {runs[rows][0] / runs[tenth][0]:.1f} times as long")


if __name__ == "__main__":
    main()
