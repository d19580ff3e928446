"""Race Logitext and DSPy against one simulated server on loopback (`--peers`).

    python -m venv peers && peers/bin/pip install dspy litellm
    python -m eval run race --peers peers/bin/python

The server and each contender get a process of their own. Every answer is checked, and tokens are
counted by the server with OpenAI's `o200k_base`.
"""

import json
import os
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import ProxyHandler, build_opener

import logitext as lt
from eval.checkouts import run_script
from eval.remote_race.contenders import CONTENDERS
from eval.results import Record, Results
from eval.rows import ROOT, Row, digest
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part, groups, processors, table

_RACE = ROOT / "eval" / "remote_race"
_MESSAGES, _LATENCY, _IN_FLIGHT = 5000, 0.2, 256
_ROUNDS = 3
_OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_TELEMETRY": "False",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "no_proxy": "127.0.0.1",
}


def series(settings: Settings) -> Iterator[Series]:
    if settings.peers is None:
        raise lt.InputError("name a Python that has dspy and litellm in --peers")
    rounds = [Row(str(number)) for number in range(_ROUNDS)]
    for name in settings.methods(CONTENDERS):
        yield Series("race", name, rounds, partial(_prepare, name, settings.peers.absolute()))


def _prepare(name: str, peers: Path) -> Method:
    return Method(lambda _: _race(name, peers), version=digest(_MESSAGES, _LATENCY, _IN_FLIGHT))


@cache
def _workload() -> dict[str, Any]:
    """Return distinct posts of about 20 words, with the leaves' values drawn at random."""
    source = (_RACE / "policy.lt").read_text(encoding="utf-8")
    document = lt.parse(source)
    (output,) = document.outputs
    chance = random.Random(0)
    words = re.findall(r"[a-z]+", source)
    truth = {
        f"{' '.join(chance.choices(words, k=chance.randint(8, 30)))} (post {number})": {
            name: chance.random() < 0.4 for name in document.leaves
        }
        for number in range(_MESSAGES)
    }
    oracle = lt.FunctionModel(judge=lambda question: truth[question.texts["M"]][question.name])
    verdicts = lt.classify(document, list(truth), model=oracle, cache=False)
    return {
        "latency": _LATENCY,
        "in_flight": _IN_FLIGHT,
        "source": source,
        "output": output,
        "prose": document.prose,
        "clauses": {
            name.replace(".", "_"): " ".join(leaf.clause.split())
            for name, leaf in document.leaves.items()
        },
        "rows": [
            {"text": text, "leaves": list(leaves.values()), "verdict": verdict[output]}
            for (text, leaves), verdict in zip(truth.items(), verdicts, strict=True)
        ],
    }


@contextmanager
def _serving(python: Path, workload: Path) -> Iterator[str]:
    command = [python, _RACE / "server.py", workload]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | _OFFLINE
    ) as server:
        try:
            port = server.stdout.readline().strip() if server.stdout else ""
            if not port:
                raise lt.InputError(f"the server did not start; has {python} got litellm?")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def _race(name: str, peers: Path) -> Record:
    """Return one contender's times and errors, with what the server counted."""
    python = Path(sys.executable) if name == "logitext" else peers
    with TemporaryDirectory() as folder:
        workload = Path(folder, "workload.json")
        workload.write_text(json.dumps(_workload()))
        with _serving(peers, workload) as server:
            command = [python, _RACE / "contenders.py", name, workload, f"{server}/v1"]
            times = run_script(command, folder, _OFFLINE | {"DSPY_CACHEDIR": folder})
            with build_opener(ProxyHandler({})).open(f"{server}/tally", data=b"") as response:
                tally = json.load(response)
    return {**times, **tally, "load": os.getloadavg()[0]}


def report(results: Results) -> Iterator[Part]:
    rows = results.frame("race")
    yield (
        f"The server is **simulated**: it takes {1000 * _LATENCY:.0f} ms a request, {_IN_FLIGHT} "
        f"at once. Each figure is a median of rounds of {_MESSAGES:,} messages, with empty caches."
    )
    yield table(
        {
            "Client": f"{name} {own['release'].iloc[0]}",
            "Rounds": len(own),
            "Messages a second": f"{_MESSAGES / own['wall_seconds'].median():,.0f}",
            "Processor ms a message": f"{1000 * own['seconds'].median() / _MESSAGES:.2f}",
            "Tokens in": f"{own['input_tokens'].median() / _MESSAGES:.0f}",
            "Tokens out": f"{own['output_tokens'].median() / _MESSAGES:.0f}",
            "Wrong": own["wrong"].sum(),
        }
        for name, own in groups(rows, "method").items()
    )
    yield f"{processors(rows)} The machine's load average was {rows['load'].median():.1f}."
