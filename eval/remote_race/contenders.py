"""Each way of classifying the workload. Usage: contenders.py NAME WORKLOAD URL.

One process runs one contender, with an empty working folder for its cache, and prints its times
and its number of wrong answers as JSON. Imports and set-up are not timed.
"""

# mypy: disable-error-code="import-not-found"

import asyncio
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

Workload = dict[str, Any]
Row = dict[str, Any]
Run = Callable[[list[Row]], int]
"""Classifies the rows and counts those that it got wrong."""

MODEL = "simulated"


def logitext(workload: Workload, url: str) -> Run:
    import logitext as lt
    import logitext.models.remote.transport  # Logitext would import it on first use, while timed.

    document = lt.parse(workload["source"])
    model = lt.OpenAIModel(MODEL, base_url=url)

    def run(rows: list[Row]) -> int:
        verdicts = lt.classify(document, [row["text"] for row in rows], model=model, cache="cache")
        return sum(
            verdict[workload["output"]] is not row["verdict"]
            for verdict, row in zip(verdicts, rows, strict=True)
        )

    return run


def dspy(workload: Workload, url: str, *, cache: bool = True, in_json: bool = False) -> Run:
    """One signature with a Boolean field for each leaf, so one request a message."""
    import dspy
    from dspy.clients.engines import AsyncLM15Engine, LM15Engine
    from dspy.lm15 import RouterConfig

    width = workload["in_flight"]
    # Its own pool holds only 100 connections.
    pool = RouterConfig(
        api_keys={"openai-chat": "none"}, base_urls={"openai-chat": url}, max_connections=width
    )
    engines = {"engine": LM15Engine(pool), "async_engine": AsyncLM15Engine(pool)}
    model = dspy.LM(f"openai/{MODEL}", model_type="chat", cache=cache, **engines)
    dspy.configure(disable_history=True, max_trace_size=0)
    dspy.configure(lm=model, adapter=dspy.JSONAdapter() if in_json else None)
    fields = {name: (bool, dspy.OutputField(desc=c)) for name, c in workload["clauses"].items()}
    signature = dspy.Signature({"post": (str, dspy.InputField()), **fields}, workload["prose"])
    predict = dspy.Predict(signature)

    async def count_wrong(rows: list[Row]) -> int:
        places = asyncio.Semaphore(width)

        async def is_wrong(row: Row) -> bool:
            async with places:
                prediction = await predict.acall(post=row["text"])
            return bool([prediction[name] for name in fields] != row["leaves"])

        return sum(await asyncio.gather(*map(is_wrong, rows)))

    return lambda rows: asyncio.run(count_wrong(rows))


CONTENDERS: dict[str, Callable[[Workload, str], Run]] = {
    "logitext": logitext,
    "dspy-async-uncached": partial(dspy, cache=False),
    "dspy-async-json": partial(dspy, in_json=True),
}
"""DSPy has its quickest setting, and its quickest with a cache. Its defaults take minutes."""


def main() -> None:
    name, path, url = sys.argv[1:]
    workload = json.loads(Path(path).read_text())
    run = CONTENDERS[name](workload, url)
    wall, processor = time.perf_counter(), time.process_time()
    wrong = run(workload["rows"])
    seconds, cpu_seconds = time.perf_counter() - wall, time.process_time() - processor
    result = {"wall_seconds": seconds, "seconds": cpu_seconds, "wrong": wrong}
    print(json.dumps({**result, "release": version(name.partition("-")[0])}))


if __name__ == "__main__":
    main()
