"""Work to be timed, as a script that reads its arguments as JSON and prints what it measured.

It runs against other checkouts too, so it uses only Logitext's public interface. A workload
prepares itself and returns the work to time, with the number of units that the work holds.
"""

import json
import multiprocessing
import random
import resource
import runpy
import socket
import string
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import logitext as lt

Timed = tuple[Callable[[], object], int]

_SHARE_TRUE = 0.2


def messages(policy: str, texts: list[str], model: str) -> Timed:
    """Classify texts with no store, once the model has loaded and read the policy."""
    doc = lt.parse(policy)

    def classify(texts: list[str]) -> None:
        for verdict in lt.classify(doc, texts, model=model, cache=False):
            if not verdict.known:
                raise SystemExit(f"a text was not judged: {verdict.cause()}")

    classify(["Good morning."])
    return lambda: classify(texts), len(texts)


def command(arguments: list[str], files: dict[str, str], statuses: list[int]) -> Timed:
    """Run a whole command, start-up included, beside these files."""
    for name, text in files.items():
        Path(name).write_text(text, "utf-8")
    sys.argv = ["logitext", *arguments]

    def run() -> None:
        try:
            with redirect_stdout(sys.stderr):
                runpy.run_module("logitext", run_name="__main__")
        except SystemExit as stop:
            if (stop.code or 0) not in statuses:
                raise SystemExit(f"the command ended with {stop.code}") from stop

    return run, 1


def stored(policy: str, count: int) -> Timed:
    """Classify messages that all differ, with every answer already in the store."""
    doc, generator = lt.parse(policy), random.Random(0)
    model = lt.FunctionModel(
        lambda _: (generator.random() + _is_true(generator)) / 2, name="random"
    )
    texts = [f"Message {number}, about as long as a post on a forum." for number in range(count)]
    deque(lt.classify(doc, texts, model=model), maxlen=0)

    def classify() -> None:
        if not all(each.known for each in lt.classify(doc, texts, model=model, max_requests=0)):
            raise SystemExit("an answer was not in the store")

    return classify, 1


def monitor(policy: str, count: int) -> Timed:
    """Follow conversations of ten turns, all at once. Every text is new."""
    doc, generator = lt.parse(policy), random.Random(0)
    model = lt.FunctionModel(lambda question: 0.9 if question.name in question.texts["M"] else 0.1)
    texts = (" ".join(name for name in doc.leaves if _is_true(generator)) for _ in range(count))
    events = [
        (f"chat-{number % (count // 10)}", {"M": f"{text} {number}", "verified": False})
        for number, text in enumerate(texts)
    ]
    return lambda: deque(lt.Monitor(doc, model=model).watch(events), maxlen=0), 1


def server(policy: str, count: int) -> Timed:
    """Answer moderations of new messages, from a client in another process."""
    from logitext.server import Settings, serve

    Path("policy.lt").write_text(policy, "utf-8")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    model = lt.FunctionModel(lambda _: 0.1, name="doubting")
    start = partial(serve, ["policy.lt"], Settings(port=port), model=model)
    threading.Thread(target=start, daemon=True).start()
    client = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    client.submit(_moderate, port, range(1)).result()
    return lambda: client.submit(_moderate, port, range(1, count + 1)).result(), 1


def _moderate(port: int, numbers: range) -> None:
    import httpx2

    with httpx2.Client(transport=httpx2.HTTPTransport(retries=9), timeout=None) as client:
        for number in numbers:
            body = {"input": f"Bike for sale, hardly used. (post {number})"}
            client.post(f"http://127.0.0.1:{port}/v1/moderations", json=body).raise_for_status()


def cover(policy: str) -> Timed:
    """Write a whole MC/DC suite with a writer that never misses."""
    doc, generator = lt.parse(policy), random.Random(0)

    def write(brief: lt.Brief) -> str:
        filler = "".join(generator.choices(string.ascii_lowercase + "    ", k=80))
        return f"Note {filler} {' '.join(filter(brief.wanted.get, brief.wanted))} ."

    model = lt.FunctionModel(lambda question: f" {question.name} " in question.texts["M"], write)

    def run() -> None:
        suite = lt.check(doc, None, "mcdc", model=model, cache=False, max_requests=10**9)
        deque(suite, maxlen=0)
        if not suite.report.complete:
            raise SystemExit(str(suite.report))

    return run, 1


def _is_true(generator: random.Random) -> bool:
    return generator.random() < _SHARE_TRUE


def main() -> None:
    workload = globals()[sys.argv[1]]
    work, units = workload(**json.load(sys.stdin))
    started = 0.0 if workload is command else time.process_time()
    work()
    seconds = (time.process_time() - started) / units
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(json.dumps({"seconds": seconds, "megabytes": megabytes}))


if __name__ == "__main__":
    main()
