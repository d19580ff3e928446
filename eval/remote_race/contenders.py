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


def dspy(
    workload: Workload, url: str, *, way: str, cache: bool = True, in_json: bool = False
) -> Run:
    """One signature with a Boolean field for each leaf, so one request a message."""
    import dspy
    from dspy.clients.engines import AsyncLM15Engine, LM15Engine
    from dspy.lm15 import RouterConfig

    width = workload["in_flight"]
    if way == "defaults":
        model = dspy.LM(f"openai/{MODEL}", model_type="chat", api_base=url, api_key="none")
    else:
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

    async def gather(rows: list[Row]) -> list[Any]:
        places = asyncio.Semaphore(width)

        async def one(row: Row) -> Any:
            async with places:
                return await predict.acall(post=row["text"])

        return await asyncio.gather(*map(one, rows))

    def run(rows: list[Row]) -> int:
        if way == "async":
            predictions = asyncio.run(gather(rows))
        else:
            examples = [dspy.Example(post=row["text"]).with_inputs("post") for row in rows]
            threads = width if way == "threads" else None
            predictions = predict.batch(examples, num_threads=threads, disable_progress_bar=True)
        return sum(
            prediction is None or [prediction[name] for name in fields] != row["leaves"]
            for prediction, row in zip(predictions, rows, strict=True)
        )

    return run


def lotus(workload: Workload, url: str) -> Run:
    """The whole policy as one filter, which gives a verdict but no clause's value."""
    import lotus
    import pandas as pd

    model = lotus.models.LM(
        f"openai/{MODEL}", api_base=url, api_key="none", max_batch_size=workload["in_flight"]
    )
    lotus.settings.configure(lm=model, enable_cache=True)
    claim = f"{{post}} is {workload['output']} under this policy: {workload['whole_policy']}"

    def run(rows: list[Row]) -> int:
        posts: Any = pd.DataFrame({"post": [row["text"] for row in rows]})
        kept = set(posts.sem_filter(claim).index)
        return sum((number in kept) != row["verdict"] for number, row in enumerate(rows))

    return run


CONTENDERS: dict[str, Callable[[Workload, str], Run]] = {
    "logitext": logitext,
    "dspy-defaults": partial(dspy, way="defaults"),
    "dspy-threads": partial(dspy, way="threads"),
    "dspy-async": partial(dspy, way="async"),
    "dspy-async-json": partial(dspy, way="async", in_json=True),
    "dspy-async-uncached": partial(dspy, way="async", cache=False),
    "lotus": lotus,
}


def main() -> None:
    name, path, url = sys.argv[1:]
    workload = json.loads(Path(path).read_text())
    run = CONTENDERS[name](workload, url)
    wall, processor = time.perf_counter(), time.process_time()
    wrong = run(workload["rows"])
    seconds, cpu_seconds = time.perf_counter() - wall, time.process_time() - processor
    package = {"lotus": "lotus-ai"}.get(name, name.partition("-")[0])
    result = {"wall_seconds": seconds, "seconds": cpu_seconds, "wrong": wrong}
    print(json.dumps({**result, "release": version(package)}))


if __name__ == "__main__":
    main()
