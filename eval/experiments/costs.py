"""Measure the real model's processor time and peak memory, beside other checkouts (`--against`)."""

import random
from collections.abc import Iterator

from eval.checkouts import Workload, side_by_side, timed_series
from eval.results import Record, Results
from eval.rows import ROOT, read_rows
from eval.running import Series
from eval.settings import Settings
from eval.tables import Part
from eval.tasks import TASKS

_MESSAGES = 20
_FILES = {each: (ROOT / "examples" / each).read_text("utf-8") for each in ("forum.lt", "market.md")}
_THINGS = ("ladder", "kettle", "bicycle", "shed", "piano", "lawn", "roof", "boiler", "gate", "van")
_DEEDS = ("painted", "checked", "moved", "cleaned", "measured", "mended", "borrowed", "returned")


def _fraud(settings: Settings) -> Record:
    rows = read_rows(settings.folder / "streams" / "smishing.jsonl")[:_MESSAGES]
    policy, texts = TASKS["fraud"].path.read_text("utf-8"), [row.text for row in rows]
    return {"policy": policy, "texts": texts, "model": settings.model.name}


def _long_text(kind: str, length: int) -> Workload:
    """The text is harmless, and repeats no line, since a judge might skip a repeat."""
    pick = random.Random(kind).choice
    form = "| {} | {} | day {} |\n" if kind == "table" else "The {} was {} on day {}. "
    text = "".join(form.format(pick(_THINGS), pick(_DEEDS), n) for n in range(length))[:length]
    given = {"policy": _FILES["forum.lt"], "texts": [text]}
    title = f"`forum.lt`, {length:,}-character {kind}"
    return Workload(title, "messages", lambda settings: given | {"model": settings.model.name})


def _command(*words: str) -> Workload:
    def prepare(settings: Settings) -> Record:
        arguments = [*words, "--model", settings.model.name]
        return {"arguments": arguments, "files": _FILES, "statuses": [0, 3]}

    return Workload(f"`{' '.join(words)}`", "command", prepare)


WORKLOADS = {
    "fraud": Workload(f"`fraud.lt`, each of {_MESSAGES} SMS", "messages", _fraud),
    "prose-short": _long_text("prose", 750),
    "prose-long": _long_text("prose", 3000),
    "table-short": _long_text("table", 750),
    "table-long": _long_text("table", 3000),
    "annotate": _command("annotate", "market.md"),
    "cover": _command("cover", "forum.lt", "--max-requests=200"),
}


def series(settings: Settings) -> Iterator[Series]:
    return timed_series(settings, WORKLOADS, 1, settings.judge_and_writer)


def report(results: Results) -> Iterator[Part]:
    return side_by_side(results, "costs", WORKLOADS)
