"""From the logs of task execution to its tables."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from eval.harness.intervals import Estimate, balanced_accuracy, balanced_lead, mean, share
from eval.harness.queue import Record

TUNED = ", tuned"
_FOLDS = 3  # Of 60 rows, a threshold is then fitted to 40, as many as `tune` gets.
_MODERATION_SETS = ("hatecheck", "fraud", "bullying", "politics", "religion")
_GROUPS = {
    "five public moderation sets": _MODERATION_SETS,
    "the first four of them": _MODERATION_SETS[:4],
}


def marked(log: pd.DataFrame) -> pd.DataFrame:
    """Add each baseline's tuned twin, and say whether each verdict is right. Unknown is not."""
    twins = [
        rows.assign(method=f"{method}{TUNED}", verdict=np.array(held_out_verdicts(rows), object))
        for (_, method), rows in log.groupby(["task", "method"], sort=False)
        if method not in ("logitext", f"logitext{TUNED}", "router")
    ]
    rows = pd.concat([log, *twins], ignore_index=True)
    return rows.assign(right=rows["verdict"] == rows["label"])


def held_out_verdicts(rows: pd.DataFrame) -> list[bool | None]:
    """Each row's verdict under the threshold that is best for the folds that it is not in.

    Folds are dealt label by label. Leaving out one row at a time would tip a judge that knows
    nothing towards the wrong answer for each.
    """
    chances, labels = rows["probability"].to_numpy(float), rows["label"].to_numpy(bool)
    folds = rows.groupby("label").cumcount().to_numpy() % _FOLDS

    def threshold(fold: int) -> float:
        others = ~np.isnan(chances) & (folds != fold)
        known, truth = chances[others], labels[others]
        levels = np.unique(known)
        thresholds = np.array([0.5, *(levels[1:] + levels[:-1]) / 2])
        weights = 1 / np.where(truth, truth.sum(), (~truth).sum())
        return float(thresholds[(((known >= thresholds[:, None]) == truth) @ weights).argmax()])

    fitted = list(map(threshold, range(_FOLDS)))
    return [
        None if np.isnan(chance) else bool(chance >= fitted[fold])
        for chance, fold in zip(chances, folds, strict=True)
    ]


def by_task(rows: pd.DataFrame) -> Iterator[Record]:
    for (suite, task, method), own in rows.groupby(["suite", "task", "method"], sort=False):
        yield {
            "suite": suite,
            "task": task,
            "method": method,
            "rows": len(own),
            "true": own["label"].sum(),
            "right": own["right"].sum(),
            "unknown": own["verdict"].isna().sum(),
            **share(own["right"].sum(), len(own)).columns("accuracy"),
            **balanced_accuracy(own).columns("balanced accuracy"),
            "leaves asked": own["asked"].mean() if "asked" in own else np.nan,
        }


def by_suite(rows: pd.DataFrame) -> Iterator[Record]:
    groups = {str(suite): own for suite, own in rows.groupby("suite", sort=False)}
    groups.pop("extra", None)
    for name, tasks in _GROUPS.items():
        if set(tasks) <= set(rows["task"]):
            groups[name] = rows[rows["task"].isin(tasks)]
    for name, group in groups.items():
        for method, own in group.groupby("method", sort=False):
            scores = [balanced_accuracy(each) for _, each in own.groupby("task")]
            yield {
                "suite": name,
                "method": method,
                "tasks": len(scores),
                "rows": len(own),
                **mean(scores).columns("balanced accuracy"),
            }


def against_the_best(rows: pd.DataFrame) -> Iterator[Record]:
    """Untuned Logitext against the untuned baselines, and tuned Logitext against them all."""
    for task, own in rows.groupby("task", sort=False):
        methods = list(own["method"].unique())
        baselines = [method for method in methods if not method.startswith("logitext")]
        untuned = [method for method in baselines if not method.endswith(TUNED)]
        for ours, rivals in (("logitext", untuned), (f"logitext{TUNED}", baselines)):
            if ours in methods and rivals:
                leads = {rival: lead(own, ours, rival) for rival in rivals}
                # By the interval's top, so that a rival that reached few rows hides no other.
                best, (count, margin) = min(leads.items(), key=lambda item: item[1][1].high)
                yield {
                    "task": task,
                    "method": ours,
                    "closest baseline": best,
                    "rows": count,
                    **margin.columns("lead"),
                    "behind": "yes" if margin.high < 0 else "no",
                }


def compositional_gap(rows: pd.DataFrame) -> Iterator[Record]:
    for (suite, task), own in rows.groupby(["suite", "task"], sort=False):
        if {"logitext", "whole policy"} <= set(own["method"]):
            count, margin = lead(own, "logitext", "whole policy")
            yield {"suite": suite, "task": task, "rows": count, **margin.columns("gap")}


def routes(rows: pd.DataFrame) -> Iterator[Record]:
    if "route" in rows:
        for route, own in rows.groupby("route"):
            right = share(own["right"].sum(), len(own))
            yield {"route": route, "rows": len(own), **right.columns("accuracy")}


def lead(rows: pd.DataFrame, ours: str, theirs: str) -> tuple[int, Estimate]:
    """How many rows both methods reached, and the difference in balanced accuracy on those."""
    first, second = (rows[rows["method"] == method] for method in (ours, theirs))
    both = first.merge(second, on=["row", "label"])
    both["lead"] = both["right_x"].astype(int) - both["right_y"].astype(int)
    return len(both), balanced_lead(both)
