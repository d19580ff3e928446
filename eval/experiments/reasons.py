"""Write a sheet of flagged messages with their reasons, and save the labels that it is given.

Run `as-written` first. Set `fits` to true or false in each line of the sheet, and run this again.
"""

import json
from collections.abc import Iterator
from itertools import chain, zip_longest

import click

from eval.drafts import POLICIES, draft_of
from eval.experiments.steering import judged_rows
from eval.intervals import share
from eval.results import Record, Results
from eval.rows import Row, digest
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part

_MESSAGES = 40


def series(settings: Settings) -> Iterator[Series]:
    by_task = [list(_flagged(settings, task)) for task in settings.tasks(POLICIES)]
    lines = list(filter(None, chain(*zip_longest(*by_task))))[:_MESSAGES]
    version = digest(lines)
    sheet = settings.work / f"reasons-{version}.jsonl"
    if lines and not sheet.exists():
        sheet.write_text("".join(json.dumps(line) + "\n" for line in lines), "utf-8")
    filled = [json.loads(line) for line in sheet.read_bytes().splitlines()] if lines else []
    rows = [
        Row(f"{line['policy']} {line['row']}", label=line["fits"])
        for line in filled
        if line["fits"] is not None
    ]
    click.echo(f"{len(rows)} of {len(lines)} reasons are labelled in {sheet}", err=True)
    method = Method(lambda row: {"fits": row.label is True}, settings.judge, version)
    yield Series("all", "model-labelled", rows, lambda: method)


def _flagged(settings: Settings, task: str) -> Iterator[Record]:
    """The sheet is blind: it shows neither the data set's label nor the judge's confidence."""
    for row in judged_rows(settings, task):
        if row.fields["verdict"] is True:
            leaves = list(draft_of(settings, task).doc.leaves.values())
            reason = [leaves[at].clause for at, value in row.fields["reason"] if value is True]
            yield {"row": row.id, "policy": task, "text": row.text, "reason": reason, "fits": None}


def report(results: Results) -> Iterator[Part]:
    rows = results.frame("reasons")
    yield (
        f"In a blind model-labelling of {len(rows)} flagged messages, the reason named a fitting "
        f"item for {share(rows, rows['fits']):.0%}."
    )
