"""Race Logitext, DSPy and LOTUS against one simulated server on loopback.

    python -m venv peers && peers/bin/pip install dspy lotus-ai
    python -m eval.remote_speed --peers peers/bin/python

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
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import ProxyHandler, build_opener

import click

import logitext as lt
from eval.remote_race.contenders import CONTENDERS

RACE = Path(__file__).resolve().parent / "remote_race"
OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_TELEMETRY": "False",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "no_proxy": "127.0.0.1",
}
COLUMNS = (
    "Contender",
    "Messages",
    "Messages a second",
    "Client CPU a message",
    "Requests",
    "Tokens in / out a message",
    "In + 5 × out",
    "Wrong",
)


def make_workload(messages: int, latency: float, in_flight: int) -> dict[str, Any]:
    """Distinct posts of about 20 words, with the leaves' values drawn at random."""
    source = (RACE / "policy.lt").read_text(encoding="utf-8")
    document = lt.parse(source)
    (output,) = document.outputs
    chance = random.Random(0)
    words = re.findall(r"[a-z]+", source)
    truth = {
        f"{' '.join(chance.choices(words, k=chance.randint(8, 30)))} (post {number})": {
            name: chance.random() < 0.4 for name in document.leaves
        }
        for number in range(messages)
    }
    oracle = lt.FunctionModel(judge=lambda question: truth[question.texts["M"]][question.name])
    verdicts = lt.classify(document, list(truth), model=oracle, cache=False)
    markup = r'```.*?```|\{\{(let \w+ =|forsome)|where\s+"it"\s+is\s+M|\[\[|\]\]|\}\}'
    return {
        "latency": latency,
        "in_flight": in_flight,
        "source": source,
        "output": output,
        "prose": document.prose,
        "whole_policy": " ".join(re.sub(markup, "", source, flags=re.DOTALL).split()),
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
def serving(python: Path, workload: Path) -> Iterator[str]:
    command = [python, RACE / "server.py", workload]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | OFFLINE
    ) as server:
        try:
            port = server.stdout.readline().strip() if server.stdout else ""
            if not port:
                raise click.ClickException(f"the server did not start; has {python} got lotus-ai?")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def race(name: str, python: Path, workload: Path, server: str, messages: int) -> list[str]:
    """Run one contender and return its row of the table."""
    with TemporaryDirectory() as folder:
        finished = subprocess.run(
            [python, RACE / "contenders.py", name, workload, f"{server}/v1", str(messages)],
            cwd=folder,
            env=os.environ | OFFLINE | {"DSPY_CACHEDIR": folder},
            capture_output=True,
            text=True,
        )
    if finished.returncode:
        raise click.ClickException(f"{name} failed:\n{finished.stderr[-2000:]}")
    result = json.loads(finished.stdout.splitlines()[-1])
    with build_opener(ProxyHandler({})).open(f"{server}/tally", data=b"") as response:
        tally = json.load(response)
    read, written = tally["input_tokens"] / messages, tally["output_tokens"] / messages
    return [
        f"{name} {result['version']}",
        f"{messages:,}",
        f"{messages / result['seconds']:,.0f}",
        f"{1000 * result['cpu_seconds'] / messages:.2f} ms",
        f"{tally['requests']:,}",
        f"{read:.0f} / {written:.0f}",
        f"{read + 5 * written:,.0f}",
        str(result["wrong"]),
    ]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option(
    "--peers",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Python that has dspy and lotus-ai.",
)
@click.option("--messages", default=5000, type=click.IntRange(1))
@click.option(
    "--slow-messages",
    type=click.IntRange(1),
    help="Give only this many to DSPy on its defaults, which takes minutes over 5,000.",
)
@click.option("--latency", default=0.2, help="The seconds that the server takes over a request.")
@click.option("--in-flight", default=256, help="The requests that the server works on at once.")
@click.option("--only", multiple=True, type=click.Choice(list(CONTENDERS)))
def main(
    peers: Path,
    messages: int,
    slow_messages: int | None,
    latency: float,
    in_flight: int,
    only: tuple[str, ...],
) -> None:
    peers = peers.absolute()
    with TemporaryDirectory() as folder:
        workload = Path(folder, "workload.json")
        workload.write_text(json.dumps(make_workload(messages, latency, in_flight)))
        with serving(peers, workload) as server:
            click.echo(f"| {' | '.join(COLUMNS)} |\n{'| --- ' * len(COLUMNS)}|")
            for name in only or CONTENDERS:
                python = Path(sys.executable) if name == "logitext" else peers
                share = slow_messages if name == "dspy-defaults" else None
                row = race(name, python, workload, server, min(share or messages, messages))
                click.echo(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
