"""Measure the real model's processor time and peak memory, beside other checkouts (`--against`)."""

import random
from collections.abc import Callable, Iterator
from functools import partial

from eval.checkouts import OURS, Checkout, checkouts, side_by_side
from eval.results import Record, Results
from eval.rows import ROOT, Row, digest, read_rows
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part, processors, table
from eval.tasks import TASKS

_MESSAGES = 20
_SHORT, _LONG = 750, 3000
_TITLES = {
    "fraud": f"`fraud.lt`, a message (of {_MESSAGES} SMS)",
    "prose-short": f"`forum.lt`, {_SHORT} characters of prose",
    "prose-long": f"The same, {_LONG:,} characters",
    "table-short": f"`forum.lt`, a table of {_SHORT} characters",
    "table-long": f"The same, {_LONG:,} characters",
    "annotate": "`annotate market.md`, with loading",
    "cover": "`cover forum.lt`, 40 requests, with loading",
}
_THINGS = ("ladder", "kettle", "bicycle", "shed", "piano", "lawn", "roof", "boiler", "gate", "van")
_DEEDS = ("painted", "checked", "moved", "cleaned", "measured", "mended", "borrowed", "returned")


def series(settings: Settings) -> Iterator[Series]:
    for task in settings.tasks(_TITLES):
        for checkout in checkouts(settings):
            yield Series(
                task, checkout.name, [Row("0")], partial(_prepare, settings, task, checkout)
            )


def _text(kind: str, length: int) -> str:
    """Return a harmless text with no line repeated, since a judge might skip a repeat."""
    pick = random.Random(kind).choice
    form = "| {} | {} | day {} |\n" if kind == "table" else "The {} was {} on day {}. "
    return "".join(form.format(pick(_THINGS), pick(_DEEDS), n) for n in range(length))[:length]


def _prepare(settings: Settings, task: str, checkout: Checkout) -> Method:
    model, examples = settings.model.name, ROOT / "examples"
    files = {name: (examples / name).read_text("utf-8") for name in ("forum.lt", "market.md")}
    work: Callable[[], Record]
    if task == "fraud":
        rows = read_rows(settings.folder / "streams" / "smishing.jsonl")[:_MESSAGES]
        policy, texts = TASKS["fraud"].path.read_text("utf-8"), [row.text for row in rows]
        work = partial(checkout.run, "messages", policy=policy, texts=texts, model=model)
    elif task in ("annotate", "cover"):
        arguments = {
            "annotate": ["annotate", "market.md", "-o", "market.lt"],
            "cover": ["cover", "forum.lt", "--max-requests", "40"],
        }[task] + ["--model", model]
        work = partial(checkout.run, "command", arguments=arguments, files=files, statuses=[0, 3])
    else:
        kind, size = task.split("-")
        texts = [_text(kind, _SHORT if size == "short" else _LONG)]
        work = partial(checkout.run, "messages", policy=files["forum.lt"], texts=texts, model=model)
    judge = settings.judge_and_writer if checkout.name == OURS else ""
    return Method(lambda _: work(), judge, digest(checkout.version, model))


def report(results: Results) -> Iterator[Part]:
    rows = results.frame("costs")
    yield table(side_by_side(rows, _TITLES))
    yield processors(rows)
