"""Measure the monitor's own cost, with an instant judge: `python -m eval.monitor_speed`.

Every text is new, so each answer goes through the judge. Times are the process's own.
"""

import random
import resource
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import logitext as lt
from logitext.files import shipped_folder

CONVERSATIONS = 100_000
LENGTH = 10_000
DOC = lt.load(shipped_folder("examples") / "scams.lt")
MODEL = lt.FunctionModel(lambda question: 0.9 if question.name in question.texts["M"] else 0.1)


def events(conversations: int) -> Iterator[tuple[str, dict[str, object]]]:
    """Round after round of messages, in which each clause holds one time in five."""
    rng = random.Random(0)
    kinds = [" ".join(name for name in DOC.leaves if rng.random() < 0.2) for _ in range(1009)]
    for number in range(sys.maxsize):
        text = f"{rng.choice(kinds)} {number}"
        yield f"chat-{number % conversations}", {"M": text, "verified": False}


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6


def many_conversations() -> None:
    monitor, count = lt.Monitor(DOC, model=MODEL), 3 * CONVERSATIONS
    took = seconds(lambda: deque(monitor.watch(islice(events(CONVERSATIONS), count)), maxlen=0))
    print(f"{count / took:,.0f} messages a second; {monitor.usage.judged / count:.2f} leaves each")
    print(f"{megabytes():.0f} MB at the peak, with {len(monitor):,} live conversations")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "state.jsonl")
        saving, restoring = (
            seconds(lambda: monitor.save(path)),
            seconds(lambda: monitor.restore(path)),
        )
        size = path.stat().st_size / 1e6
    print(f"{size:.1f} MB saved in {saving:.1f} s and restored in {restoring:.1f} s")


def long_conversations() -> None:
    """Young and old conversations take turns, so that both meet the same machine."""
    stream = (message for _, message in events(1))
    with lt.Monitor(DOC, model=MODEL) as monitor:

        def talk(key: str, count: int) -> float:
            batch = [(key, message) for message in islice(stream, count)]
            return seconds(lambda: [monitor.step(*event) for event in batch])

        deque(monitor.watch(("old", message) for message in islice(stream, LENGTH)), maxlen=0)
        young = old = 0.0
        for number in range(500):
            talk(f"young-{number}", 9)
            young += talk(f"young-{number}", 1)
            old += talk("old", 1)
    print(f"`step`: {young / 500e-6:.0f} µs for message 10, {old / 500e-6:.0f} µs past {LENGTH:,}")


if __name__ == "__main__":
    many_conversations()
    long_conversations()
