"""Give 40 labels to `tune`, and to one prompt's threshold. Run `as-written` first.

Only rows that `as-written` has judged take part, so their answers and logits are already saved.
The rows whose labels are given are left out of the score.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

import logitext as lt
from eval.drafts import OUTPUT, POLICIES, draft_of, rows_of
from eval.intervals import f1
from eval.methods import LOGITEXT, ONE_PROMPT, classify
from eval.results import Record, Results
from eval.rows import Row, digest
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part, score_lines, table

LABELS = 40
_LEAST_SCORED = 10
_SPLITS = 5
_COLUMNS = ("Untuned", "Tuned", "One prompt, tuned")


def series(settings: Settings) -> Iterator[Series]:
    saved = Results(settings).current("as-written")
    for task in settings.tasks(POLICIES):
        own = [record for record in saved if record["task"] == task]
        odds = {each["row"]: each["log_odds"] for each in own if each["method"] == ONE_PROMPT}
        ids = {each["row"] for each in own if each["method"] == LOGITEXT} & odds.keys()
        rows = [row for row in rows_of(settings, task) if row.id in ids]
        if len(rows) - LABELS >= _LEAST_SCORED:
            seeds = [Row(str(seed)) for seed in range(_SPLITS)]
            yield Series(task, "all", seeds, partial(_prepare, settings, task, rows, odds))


def best_threshold(odds: Sequence[float], labels: Sequence[bool]) -> float:
    """Return the cut with the best F1 on these rows, and of equally good ones the nearest to 0."""
    levels, truth = np.unique(odds), np.array(labels)
    cuts = np.array(sorted([0.0, levels[0] - 1, *(levels[1:] + levels[:-1]) / 2], key=abs))
    flagged = np.array(odds) > cuts[:, None]
    scores = 2 * (flagged & truth).sum(1) / np.maximum(flagged.sum(1) + truth.sum(), 1)
    return float(cuts[scores.argmax()])


def _prepare(
    settings: Settings, task: str, rows: Sequence[Row], odds: Mapping[str, float | None]
) -> Method:
    doc = draft_of(settings, task).doc

    def measure(seed: Row) -> Record:
        given = random.Random(seed.id).sample(rows, len(rows))[:LABELS]
        labelled = [{doc.texts[0]: row.text, OUTPUT: row.label} for row in given]
        tuned = lt.tune(doc, labelled, save=False, model=settings.model, cache=settings.store)
        answered = [(odd, row.label) for row in given if (odd := odds[row.id]) is not None]
        cut = best_threshold(*zip(*answered, strict=True)) if answered else 0.0

        def verdicts(row: Row) -> list[object]:
            before, _ = classify(settings, doc, row.text)
            after, _ = classify(settings, doc, row.text, tuning=tuned.tuning)
            odd = odds[row.id]
            return [before[OUTPUT], after[OUTPUT], None if odd is None else odd > cut]

        scored = [[row.id, row.label, *verdicts(row)] for row in rows if row not in given]
        return {"threshold": cut, "changed_nothing": bool(tuned.why_not), "scored": scored}

    version = digest(doc.digest, [(row.id, odds[row.id]) for row in rows])
    return Method(measure, settings.judge, version)


def report(results: Results) -> Iterator[Part]:
    splits = results.frame("tuned")
    rows = pd.DataFrame(
        {"task": task, "row": row, "label": label, "method": method, "verdict": verdict}
        for task, scored in zip(splits["task"], splits["scored"], strict=True)
        for row, label, *verdicts in scored
        for method, verdict in zip(_COLUMNS, verdicts, strict=True)
    )
    yield table(score_lines(rows, f1, f"F1 with {LABELS} labels"))
    kept = (~splits["changed_nothing"]).sum()
    yield f"`tune` found a change worth keeping in {kept} of these {len(splits)} draws of labels."
