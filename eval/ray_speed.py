"""What Ray adds to classifying, with a simulated judge that answers at once and no store.

python -m eval.ray_speed [MESSAGES]
"""

import sys
import time
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import ray

import logitext as lt
from logitext.classifying.run import Options
from logitext.cluster import local_cluster

POLICY = Path(__file__).parent.parent / "examples" / "forum.lt"


def main(messages: int = 20_000) -> None:
    def judge(question: lt.Question) -> bool:
        return zlib.crc32((question.clause + question.texts["M"]).encode()) % 5 == 0

    doc = lt.load(POLICY)
    frame = pd.DataFrame({"text": [f"Post number {number}" for number in range(messages)]})
    free = Options(model=lt.FunctionModel(judge), cache=False)

    def alone(rows: int) -> lt.Usage:
        run = lt.classify(doc, frame.head(rows), **free)
        run.to_frame()
        return run.usage

    def on_ray(options: Options, rows: int) -> lt.Usage:
        run = lt.classify(doc, ray.data.from_pandas(frame.head(rows)), actors=2, **options)
        run.to_dataset().materialize()
        usage: lt.Usage = run.usage
        return usage

    measure("one process", alone, messages)
    started = time.monotonic()
    with local_cluster(cpus=2):
        print(f"starting the cluster: {time.monotonic() - started:.1f} s")
        measure("two actors", partial(on_ray, free), 1)
        measure("two actors", partial(on_ray, free), messages)
        budgeted = free.copy()
        budgeted["max_requests"] = 10**9
        measure("two actors under a budget", partial(on_ray, budgeted), messages // 10)


def measure(way: str, classify: Callable[[int], lt.Usage], rows: int) -> None:
    started = time.monotonic()
    requests = classify(rows).requests
    print(f"{way}: {rows:,} messages, {requests:,} requests, {time.monotonic() - started:.1f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
