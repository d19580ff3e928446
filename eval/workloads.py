"""Work to be timed, as a script that reads its arguments as JSON and prints what it measured.

It runs against other checkouts too, so it uses only Logitext's public interface. A workload
prepares itself and returns the work to time, with the number of units that the work holds.
"""

import json
import resource
import runpy
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import logitext as lt

Timed = tuple[Callable[[], object], int]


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


def main() -> None:
    work, units = globals()[sys.argv[1]](**json.load(sys.stdin))
    started = 0.0 if sys.argv[0] == "logitext" else time.process_time()
    work()
    seconds = (time.process_time() - started) / units
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(json.dumps({"seconds": seconds, "megabytes": megabytes}))


if __name__ == "__main__":
    main()
