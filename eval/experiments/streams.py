"""Classify four public streams by the shipped policies."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from eval.intervals import balanced_accuracy
from eval.methods import LOGITEXT, by_logitext
from eval.results import Results
from eval.rows import ROOT, Row, number_of, read_rows
from eval.running import Series
from eval.settings import Settings
from eval.tables import HEADLINE, Part, mean_over_tasks, paired, score_lines, table
from eval.tasks import TASKS, Task, split_of

STREAMS = {
    "hatecheck": Task("hate", "examples", ROOT / "examples" / "hate.lt", summary=""),
    "convabuse": TASKS["bullying"],
    "sib200_politics": TASKS["politics"],
    "smishing": TASKS["fraud"],
}
OUTPUTS = {name: task.output for name, task in STREAMS.items()} | {"hatecheck": "hateful"}
_ROWS = 300
_ROWS_A_FUNCTIONALITY = 16


def series(settings: Settings) -> Iterator[Series]:
    for stream in settings.tasks(STREAMS):
        rows = sample(in_split(settings, stream, settings.split))
        prepare = partial(by_logitext, settings, STREAMS[stream].doc, OUTPUTS[stream])
        yield Series(stream, LOGITEXT, rows, prepare)


def in_split(settings: Settings, stream: str, split: str) -> list[Row]:
    """Return a split at its natural share of true rows. Rows of one template stay together."""
    rows = read_rows(settings.folder / "streams" / f"{stream}.jsonl")
    # `hate.lt` does not cover hate for a religion or for one person.
    in_scope = (row for row in rows if not row.label or row.fields.get("disruptive", True))
    return [row for row in in_scope if split_of(row.fields.get("template", row.id)) == split]


def sample(rows: list[Row]) -> list[Row]:
    """Return every true row and false ones up to 300, or of HateCheck 16 of each hateful kind."""
    if any("functionality" in row.fields for row in rows):
        room = {row.fields["functionality"]: _ROWS_A_FUNCTIONALITY for row in rows if row.label}
    else:
        room = {False: _ROWS - sum(row.label for row in rows)}
    seen, chosen = Counter[object](), []
    for row in rows:
        seen[kind := row.fields.get("functionality", row.label)] += 1
        if seen[kind] <= room.get(kind, len(rows)):
            chosen.append(row)
    return sorted(chosen, key=lambda row: number_of(f"order {row.id}"))


def report(results: Results) -> Iterator[Part]:
    rows = paired(results.frame("streams"))
    yield table(score_lines(rows, balanced_accuracy, "Balanced accuracy"))


def headline(results: Results) -> Iterator[dict[str, object]]:
    if len(rows := paired(results.frame("streams"))):
        title = f"Mean balanced accuracy of our policies on {rows['task'].nunique()} public streams"
        yield {HEADLINE: title, **mean_over_tasks(rows, balanced_accuracy)}
