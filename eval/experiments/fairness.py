"""Time short messages beside long ones and beside a shadow.

The server and its scheduler are real. The embedded model is simulated: it sleeps for
each token, reads a text in slices, and stops when it is told to, as the real network does. Short
messages arrive after random pauses, so that they meet the other work at every stage of it.
"""

import asyncio
import itertools
import multiprocessing
import os
import random
import re
import socket
import statistics
import tempfile
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2

import logitext as lt
from eval.checkouts import Checkout
from eval.results import Record, Results
from eval.rows import ROOT, Row
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part, table
from logitext.models.budget import Meter
from logitext.models.local.batching import Batcher
from logitext.models.local.network import Stop

POLICY = ROOT / "examples" / "forum.lt"
SHORT = "Bike for sale, hardly used, ask me more. No {:05}"
LONG = "No {:05}. " + "The river walk is open again, and the path has been mended. " * 50
NEW_CLAUSE = '\nWe review posts where {{let rumour = [[it spreads a rumour]] where "it" is M}}.\n'
SECONDS_A_TOKEN = 0.004
_SHORT_MESSAGES = 100
_LOADS = {"idle": "nothing", "long": "3,000-character messages", "shadow": "a shadow"}
_SLICE_TOKENS, _QUESTION_TOKENS, _CHARACTERS_A_TOKEN = 64, 10, 4


class SimulatedLocalModel(lt.FunctionModel):
    """It finds every clause false. A text is read once, and each clause costs a few tokens."""

    reads_prose = False

    def __init__(self) -> None:
        super().__init__(name="simulated local", concurrency=12)

    @asynccontextmanager
    async def connect(self, meter: Meter) -> AsyncIterator[Any]:
        self._batcher = Batcher(self._work, asyncio.Lock(), most_jobs=32, most_tokens=384)
        self._read: set[str] = set()
        yield self
        await self._batcher.close()

    async def judge(self, questions: Sequence[lt.Question]) -> list[float]:
        for text in {text for each in questions for text in each.texts.values()} - self._read:
            tokens = len(text) // _CHARACTERS_A_TOKEN
            for start in range(0, tokens, _SLICE_TOKENS):
                size = min(_SLICE_TOKENS, tokens - start)
                await self._batcher.submit(size, size)
            self._read.add(text)
        size = _QUESTION_TOKENS
        return await asyncio.gather(*(self._batcher.submit(size, size) for _ in questions))

    @staticmethod
    def _work(sizes: Sequence[int], stop: Stop) -> list[float]:
        end = time.monotonic() + sum(sizes) * SECONDS_A_TOKEN
        while (left := end - time.monotonic()) > 0:
            if stop.terminate:
                raise InterruptedError
            time.sleep(min(left, SECONDS_A_TOKEN))
        return [0.01] * len(sizes)


def series(settings: Settings) -> Iterator[Series]:
    method = Method(lambda row: _measure(row.id), version=Checkout(ROOT).version)
    yield Series("forum", "server", list(map(Row, settings.tasks(_LOADS))), lambda: method)


def _serve(port: int, folder: Path, load: str) -> None:
    from logitext import server

    draft = folder / "draft.lt"
    draft.write_text(POLICY.read_text().replace("or advert", "or advert or rumour") + NEW_CLAUSE)
    settings = server.Settings(port=port, shadows=[str(draft)] * (load == "shadow"))
    server.serve([POLICY], settings, model=SimulatedLocalModel(), cache=folder / "store")


def _measure(load: str) -> Record:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        process = multiprocessing.Process(target=_serve, args=(port, Path(folder), load))
        process.start()
        try:
            return asyncio.run(_time(f"http://127.0.0.1:{port}", long_streams=load == "long"))
        finally:
            process.kill()
            process.join()


async def _time(url: str, *, long_streams: int) -> Record:
    """Return the short messages' times in milliseconds, and how much other work was done."""
    rng, numbers = random.Random(0), itertools.count()
    short, long = list[float](), list[float]()

    async def send(text: str) -> float:
        start = time.monotonic()
        reply = await client.post("/v1/moderations", json={"input": text.format(next(numbers))})
        reply.raise_for_status()
        return 1000 * (time.monotonic() - start)

    async def stream() -> None:
        while True:
            long.append(await send(LONG))

    patient = httpx2.AsyncHTTPTransport(retries=9)  # The server is still starting.
    client = httpx2.AsyncClient(base_url=url, transport=patient, timeout=None)
    async with client, asyncio.TaskGroup() as group:
        await send(SHORT)
        mean_pause = 2 * await send(SHORT) / 1000
        streams = [group.create_task(stream()) for _ in range(long_streams)]
        for _ in range(_SHORT_MESSAGES):
            await asyncio.sleep(rng.expovariate(1 / mean_pause))
            short.append(await send(SHORT))
        for task in streams:
            task.cancel()
        shadowed = re.findall(r'_total.*result="same"} (\S+)', (await client.get("/metrics")).text)
    median, p95 = statistics.median(short), statistics.quantiles(short, n=20)[-1]
    others = len(long) + sum(map(float, shadowed))
    return {"median": median, "p95": p95, "others": others, "load": os.getloadavg()[0]}


def report(results: Results) -> Iterator[Part]:
    rows = results.frame("fairness")
    yield table(
        {
            f"{_SHORT_MESSAGES} short messages beside": _LOADS[row["row"]],
            "Median ms": f"{row['median']:.0f}",
            "95th percentile": f"{row['p95']:.0f}",
            "Others judged": f"{row['others']:.0f}",
        }
        for row in rows.to_dict("records")
    )
    yield f"The machine's load average was {rows['load'].median():.1f}."
