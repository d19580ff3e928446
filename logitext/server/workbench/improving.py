"""Run the library's `test`, `diff` and `reword` on a dataset, and record what they find.

All of them use the labelled rows that have been judged so far.
"""

import asyncio
from collections import Counter
from collections.abc import Mapping

from logitext.analysis.diff import diff
from logitext.analysis.diff.replay import flips_of, replay
from logitext.analysis.rewording import reword
from logitext.analysis.scores import Scores
from logitext.analysis.testing import compare
from logitext.classifying.run import Options, Run
from logitext.language.document import Document
from logitext.server.workbench.datasets import Dataset
from logitext.server.workbench.work import Work

Record = dict[str, object]

_MOST_FLIPS_SHOWN = 50


def scores(dataset: Dataset, options: Options) -> Record:
    entries, labelled = dataset.scored()
    verdicts = [entry.verdict for entry in entries if entry.verdict]
    found = compare(dataset.doc, labelled, verdicts, dataset.run(options))
    confusion = Counter(
        (output, label, verdict[output])
        for row, verdict in zip(labelled.rows, verdicts, strict=True)
        for output, label in row.labels.items()
    )
    return {
        "rows": found.rows,
        "scores": by_output(found.scores),
        "confusion": [[*cell, count] for cell, count in confusion.items()],
        "blame": found.blame,
    }


async def effect(
    dataset: Dataset, draft: Document, ask: bool, options: Options, work: Work[Record]
) -> Record:
    """The rows that an edit mends and breaks. Unless it may `ask`, stored answers must tell."""
    rows, old = dataset.scored()[1].rows, dataset.doc
    changes = await asyncio.to_thread(diff, old, draft)
    outputs = {name: change.old_name for name, change in changes.outputs.items()}
    work.total = len(rows)
    async with Run(options) as run:
        messages = [row.message for row in rows]
        found = await replay(old, draft, outputs, messages, None, ask, run, work.advance)
    flips: dict[str, list[Mapping[str, object]]] = {"mended": [], "broken": []}
    for each in found.changed:
        for name, was in flips_of(each, outputs).items():
            before, after = each.old[was], each.new[name]
            if (label := rows[each.number - 1].labels.get(was)) in (before, after):
                flip = {"texts": each.texts, "output": name, "old": before, "new": after}
                flips["mended" if after == label else "broken"].append(flip)
    return {
        "rows": len(rows),
        "unasked": found.unasked,
        "unknown": found.unknown,
        **{k: {"count": len(all), "first": all[:_MOST_FLIPS_SHOWN]} for k, all in flips.items()},
    }


async def rewordings(dataset: Dataset, options: Options, work: Work[Record]) -> Record:
    work.stage = "writing and scoring proposals"
    found = await reword(dataset.doc, dataset.scored()[1], {}, Run(options))
    return {
        "leaf": found.leaf and found.leaf.name,
        "clause": found.leaf and found.leaf.clause,
        "held_out": found.held_out and found.held_out.rows,
        "proposals": [
            {name: getattr(each, name) for name in ("clause", "source", "gain", "fixed", "broken")}
            for each in found.proposals
        ],
        "why_not": found.why_not,
    }


def by_output(scores: Mapping[str, Scores]) -> Record:
    return {
        output: {
            "accuracy": each.accuracy,
            "balanced_accuracy": each.balanced_accuracy,
            "by_value": list(each.by_value.items()),
        }
        for output, each in scores.items()
    }
