"""Time short messages beside long ones and beside a shadow.

The server and its scheduler are real. The embedded model is simulated: it sleeps for
each token, reads a text in slices, and stops when it is told to, as the real network does. Short
messages arrive after random pauses, so that they meet the other work at every stage of it.
"""

import asyncio
import itertools
import multiprocessing
import random
import re
import socket
import statistics
import tempfile
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self

import httpx2

import logitext as lt
from eval.methods import LOGITEXT
from eval.results import Record, Results
from eval.rows import ROOT, Row
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part, table
from logitext.models.budget import Meter
from logitext.models.interface import Question
from logitext.models.local.batching import Batcher
from logitext.models.local.network import Stop

POLICY = ROOT / "examples" / "forum.lt"
SHORT = "Bike for sale, hardly used, ask me more. No {:05}"
LONG = "No {:05}. " + "The river walk is open again, and the path has been mended. " * 50
NEW_CLAUSE = '\nWe review posts where {{let rumour = [[it spreads a rumour]] where "it" is M}}.\n'
SECONDS_A_TOKEN = 0.004
_SHORT_MESSAGES = 100
_LOADS = {"idle": "nothing", "long": "a stream of 3,000-character messages", "shadow": "a shadow"}
_SLICE_TOKENS, _QUESTION_TOKENS, _CHARACTERS_A_TOKEN = 64, 10, 4


class SimulatedLocalModel(lt.FunctionModel):
    """It finds every clause false. A text is read once, and each clause costs a few tokens."""

    reads_prose = False

    def __init__(self) -> None:
        super().__init__(name="simulated local", concurrency=12)

    @asynccontextmanager
    async def connect(self, meter: Meter) -> AsyncIterator[Self]:
        self._batcher = Batcher(self._work, asyncio.Lock(), most_jobs=32, most_tokens=384)
        self._read: set[str] = set()
        yield self
        await self._batcher.close()

    async def judge(self, questions: Sequence[Question]) -> list[float]:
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


@contextmanager
def _server(shadows: Sequence[str]) -> Iterator[str]:
    from logitext import server

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as store:
        options = {"model": SimulatedLocalModel(), "cache": store}
        arguments = [POLICY], server.Settings(port=port, shadows=shadows)
        process = multiprocessing.Process(target=server.serve, args=arguments, kwargs=options)
        process.start()
        try:
            url = f"http://127.0.0.1:{port}"
            while process.is_alive():
                with suppress(httpx2.ConnectError):
                    httpx2.get(f"{url}/health", trust_env=False, timeout=None)
                    break
                time.sleep(0.2)
            yield url
        finally:
            process.kill()
            process.join()


async def _time(url: str, *, long_streams: int) -> Record:
    """Return the short messages' times in milliseconds, and how much other work was done."""
    rng, numbers = random.Random(0), itertools.count()
    short, long = list[float](), list[float]()

    async def send(text: str, times: list[float]) -> None:
        start = time.monotonic()
        reply = await client.post("/v1/moderations", json={"input": text.format(next(numbers))})
        reply.raise_for_status()
        times.append(1000 * (time.monotonic() - start))

    async def stream() -> None:
        while True:
            await send(LONG, long)

    async with (
        httpx2.AsyncClient(base_url=url, trust_env=False, timeout=None) as client,
        asyncio.TaskGroup() as group,
    ):
        await send(SHORT, warming := list[float]())
        streams = [group.create_task(stream()) for _ in range(long_streams)]
        for _ in range(_SHORT_MESSAGES):
            await asyncio.sleep(rng.expovariate(1000 / warming[0] / 2))
            await send(SHORT, short)
        for task in streams:
            task.cancel()
        shadowed = re.findall(r'_total.*result="same"} (\S+)', (await client.get("/metrics")).text)
    return {
        "short_median_ms": round(statistics.median(short), 1),
        "short_p95_ms": round(statistics.quantiles(short, n=20)[-1], 1),
        "long_answered": len(long),
        "long_slowest_ms": round(max(long, default=0)),
        "shadowed": sum(map(float, shadowed)),
    }


def series(settings: Settings) -> Iterator[Series]:
    for load in settings.tasks(_LOADS):
        prepare = partial(Method, partial(_measure, load), version=f"{SECONDS_A_TOKEN} s a token")
        yield Series(load, LOGITEXT, [Row("run", "", False)], prepare)


def _measure(load: str, _: Row) -> Record:
    with tempfile.TemporaryDirectory() as folder:
        draft, text = Path(folder, "draft.lt"), POLICY.read_text()
        draft.write_text(text.replace("or advert", "or advert or rumour") + NEW_CLAUSE)
        with _server([str(draft)] * (load == "shadow")) as url:
            return asyncio.run(_time(url, long_streams=load == "long"))


def report(results: Results) -> Iterator[Part]:
    yield table(
        {
            "Beside (simulated model)": _LOADS[row["task"]],
            "Short messages, median": f"{row['short_median_ms']:.0f} ms",
            "95th percentile": f"{row['short_p95_ms']:.0f} ms",
            "Long or shadow verdicts meanwhile": f"{row['long_answered'] + row['shadowed']:.0f}",
        }
        for row in results.frame("fairness").to_dict("records")
    )
