"""Load `logitext serve` on loopback, in front of a simulated model that takes 200 ms.

    python -m eval.server_load [--seconds 60]

Requests leave on a fixed schedule whatever the replies do, and are timed from when they were due.
Every message is new, so each costs one request to the model and one write to the store. The added
time is all beyond the 200 ms, the lateness of this script and of the simulated model included.
"""

import argparse
import asyncio
import gc
import itertools
import json
import multiprocessing
import re
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

from tests.fake_openai import FakeOpenAI

POLICY = Path(__file__).parent.parent / "examples" / "forum.lt"
HOST = "127.0.0.1"
LATENCY = 0.2
CONCURRENCY = 128
CAPACITY = round(CONCURRENCY / LATENCY)
_MOST_CONNECTIONS = 4000
_PATIENCE = 30


class Client:
    """Just enough HTTP to cost far less than the server that it measures."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        self._places = asyncio.Semaphore(_MOST_CONNECTIONS)
        self._numbers = itertools.count()

    async def moderate(self) -> int:
        """The status of the reply, or 0 if there was none."""
        body = json.dumps({"input": f"Bike for sale, hardly used. (post {next(self._numbers)})"})
        request = (
            f"POST /v1/moderations HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}"
        )
        try:
            async with asyncio.timeout(_PATIENCE), self._places:
                reader, writer = (
                    self._idle.pop()
                    if self._idle
                    else await asyncio.open_connection(HOST, self._port)
                )
                writer.write(request.encode())
                head = await reader.readuntil(b"\r\n\r\n")
                await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        except (OSError, EOFError):
            return 0
        self._idle.append((reader, writer))
        return int(head.split()[1])

    def hang_up(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()


async def offer(client: Client, rate: int, seconds: int) -> tuple[Counter[int], list[float]]:
    """The count of each status, and the seconds that each success took."""
    statuses: Counter[int] = Counter()
    times: list[float] = []

    async def one(due: float) -> None:
        status = await client.moderate()
        statuses[status] += 1
        if status == 200:
            times.append(time.monotonic() - due)

    start = time.monotonic()
    async with asyncio.TaskGroup() as group:
        for number in range(rate * seconds):
            due = start + number / rate
            if (early := due - time.monotonic()) > 0:
                await asyncio.sleep(early)
            group.create_task(one(min(due, time.monotonic())))
    return statuses, sorted(times)


async def measure(port: int, seconds: int) -> None:
    client = Client(port)
    # The server opens its window to the model over the first few round trips.
    await offer(client, 250, 3)
    print("phase     offered/s  seconds  added ms: p50     p99     max  CPU ms  MB  replies")
    for phase, rate, length in (
        ("steady", 500, seconds),
        ("overload", 5 * CAPACITY, max(1, seconds // 3)),
        ("recovery", 500, max(1, seconds // 6)),
    ):
        before = _metric(port, "process_cpu_seconds_total")
        statuses, times = await offer(client, rate, length)
        cpu = 1000 * (_metric(port, "process_cpu_seconds_total") - before) / statuses.total()
        memory = _metric(port, "process_resident_memory_bytes") / 1e6
        added = [1000 * (times[int(q * (len(times) - 1))] - LATENCY) for q in (0.5, 0.99, 1)]
        print(
            f"{phase:9} {rate:9} {length:8} {added[0]:14.1f} {added[1]:7.1f} {added[2]:7.1f} "
            f"{cpu:7.2f} {memory:3.0f}  {dict(statuses)}",
            flush=True,
        )
    client.hang_up()


def _metric(port: int, name: str) -> float:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{HOST}:{port}/metrics") as reply:
        return float(re.findall(rf"^{name} (\S+)", reply.read().decode(), re.MULTILINE)[0])


def _simulate(pipe: Connection) -> None:
    with FakeOpenAI(lambda clause, text: "sale" in clause, latency=LATENCY) as model:
        model.calls = deque(maxlen=0)  # type: ignore[assignment]  # It need remember none.
        gc.freeze()
        pipe.send(model.url)
        threading.Event().wait()


@contextmanager
def _model() -> Iterator[str]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=_simulate, args=(theirs,), daemon=True)
    process.start()
    try:
        yield ours.recv()
    finally:
        process.terminate()


@contextmanager
def _server(model_url: str, store: str) -> Iterator[int]:
    command = [sys.executable, "-m", "logitext", "serve", str(POLICY), "--port=0"]
    command += ["--model=openai:simulated", f"--base-url={model_url}", f"--cache={store}"]
    command += [f"--concurrency={CONCURRENCY}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            for line in process.stderr or ():
                if line.startswith("serving on"):
                    yield int(line.rpartition(":")[2])
                    return
            raise SystemExit("the server did not start")
        finally:
            process.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=int, default=60, help="of steady load")
    seconds = parser.parse_args().seconds
    with _model() as url, tempfile.TemporaryDirectory() as store, _server(url, store) as port:
        gc.disable()  # This script's own pauses would count against the server.
        asyncio.run(measure(port, seconds))


if __name__ == "__main__":
    main()
