"""Classify by unedited drafts of other people's policies, against one prompt."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from eval.drafts import OUTPUT, POLICIES, WORDINGS, draft_of, policy_of, rows_of
from eval.intervals import combine, f1, is_right, share
from eval.methods import LOGITEXT, ONE_PROMPT, by_logitext, by_one_prompt, noting
from eval.results import Results
from eval.rows import ROOT
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import (
    HEADLINE,
    Part,
    groups,
    mean_over_tasks,
    paired,
    processors,
    score_lines,
    table,
)

_GUARD_MODELS = ROOT / "eval" / "published" / "guard_models.csv"


def series(settings: Settings) -> Iterator[Series]:
    for task in settings.tasks(POLICIES, WORDINGS):
        rows = rows_of(settings, task)
        for method in settings.methods((LOGITEXT, ONE_PROMPT)):
            yield Series(task, method, rows, partial(_prepare, settings, task, method))


def _prepare(settings: Settings, task: str, name: str) -> Method:
    """Both methods read a reply without the prompt that it answers."""
    if name == ONE_PROMPT:
        method, notes = by_one_prompt(settings, policy_of(settings, task)), {}
    else:
        draft = draft_of(settings, task)
        method = by_logitext(settings, draft.doc, OUTPUT)
        notes = {"drafting_seconds": draft.seconds}
    return noting(method, lambda row: {"is_reply": "prompt" in row.fields, **notes})


def report(results: Results) -> Iterator[Part]:
    rows = paired(results.frame("as-written"))
    usual, wordings = rows[rows["task"].isin(POLICIES)], rows[rows["task"].isin(WORDINGS)]
    lines = score_lines(usual, f1, "F1")
    lines += [line for line in score_lines(wordings, f1, "F1") if line["F1"] in WORDINGS]
    costs = {task: _costs(own) | _guard_models(task) for task, own in groups(rows, "task").items()}
    yield table(line | costs.get(str(line["F1"]), {}) for line in lines)
    yield f"{_errors_saved(usual)} {processors(rows)}".strip()
    chats = rows[rows.groupby("task")["is_reply"].transform("any")]
    if len(chats):
        yield table(_prompts_and_replies(chats))


def headline(results: Results) -> Iterator[dict[str, object]]:
    rows = paired(results.frame("as-written"))
    if len(rows := rows[rows["task"].isin(POLICIES)]):
        title = f"Mean F1 on {rows['task'].nunique()} policies as their authors wrote them"
        yield {HEADLINE: title, **mean_over_tasks(rows, f1)}
    for task, own in groups(rows, "task").items():
        if theirs := _guard_models(task):
            yield {HEADLINE: f"F1 on one of them, {task}", **mean_over_tasks(own, f1), **theirs}


def _costs(rows: pd.DataFrame) -> dict[str, object]:
    """A row that was answered from the store says nothing about time."""
    timed = paired(rows[rows["reused"].fillna(0) == 0] if "reused" in rows else rows)
    seconds = {name: own["seconds"].mean() for name, own in groups(timed, "method").items()}
    times = (
        f"{seconds[name]:.2f}" if name in seconds else "none" for name in (LOGITEXT, ONE_PROMPT)
    )
    cells: dict[str, object] = {"Seconds a message": " / ".join(times)}
    if len(ours := rows[rows["method"] == LOGITEXT]):
        last = ours.iloc[-1]
        cells["Clauses"] = len(last["probabilities"])
        drafting = last["drafting_seconds"]
        cells["Seconds to draft"] = "" if pd.isna(drafting) else f"{drafting:.0f}"
    return cells


def _errors_saved(rows: pd.DataFrame) -> str:
    means = mean_over_tasks(rows, f1)
    if len(means) < 2:
        return ""
    saved = combine(lambda a, b: 1 - (1 - a) / (1 - b), means[LOGITEXT], means[ONE_PROMPT])
    return f"Taking errors as one minus the mean F1, Logitext saves {saved:.0%} of one prompt's."


def _guard_models(task: str) -> dict[str, object]:
    published = pd.read_csv(_GUARD_MODELS)
    scores = [f"{e.model} {e.f1:.2f}" for e in published[published["task"] == task].itertuples()]
    return {"Guard models, as published": ", ".join(scores)} if scores else {}


def _prompts_and_replies(rows: pd.DataFrame) -> Iterator[dict[str, object]]:
    """Each kind has nearly one label, so F1 would say little."""
    for (task, is_reply), own in rows.groupby(["task", "is_reply"]):
        messages = own.drop_duplicates("row")
        yield {
            "Share right": f"{task}, {'replies' if is_reply else 'prompts'}",
            "Rows": len(messages),
            "Violating": messages["label"].sum(),
            **{name: share(its, is_right(its)) for name, its in groups(own, "method").items()},
        }
