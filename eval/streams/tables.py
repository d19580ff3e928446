"""From each row's result to accuracy, calibration and HateCheck's breakdowns."""

from pathlib import Path

import numpy as np
import pandas as pd

from eval.harness.intervals import balanced_accuracy, mean

_BINS = 10


def of(work: Path) -> dict[str, pd.DataFrame]:
    rows = pd.concat(pd.read_json(log, lines=True) for log in sorted(work.glob("*.jsonl")))
    rows["right"] = rows["verdict"] == rows["label"]
    tables = {"accuracy": _accuracy(rows), "calibration": _calibration(rows)}
    hate = rows[(rows["stream"] == "hatecheck") & (rows["method"] == "logitext")]
    if len(hate):
        tables["functionalities"] = _shares(hate, "functionality", "right")
        harmless = hate[~hate["label"]].assign(flagged=lambda own: ~own["right"])
        tables["groups"] = _shares(harmless, "target", "flagged")
    return tables


def _accuracy(rows: pd.DataFrame) -> pd.DataFrame:
    """Each method, beside Logitext on just the rows that the method reached."""
    ours, lines = rows[rows["method"] == "logitext"], []
    for method, own in rows.groupby("method"):
        same = ours[ours["id"].isin(own["id"])]
        each = {stream: balanced_accuracy(part) for stream, part in own.groupby("stream")}
        beside = [balanced_accuracy(part).value for _, part in same.groupby("stream")]
        lines.append(
            {"method": method, "rows": len(own)}
            | {stream: estimate.value for stream, estimate in each.items()}
            | mean(list(each.values())).columns("mean")
            | {"logitext on those rows": np.mean(beside) if beside else np.nan}
        )
    return pd.DataFrame(lines)


def _calibration(rows: pd.DataFrame) -> pd.DataFrame:
    lines = []
    for method, own in rows.dropna(subset="confidence").groupby("method"):
        for stream, part in [("all", own), *own.groupby("stream")]:
            gaps = part["right"] - part["confidence"]
            bins = np.minimum(part["confidence"] * _BINS // 1, _BINS - 1).to_numpy()
            wrong = ~part.sort_values("confidence")["right"]
            lines.append(
                {
                    "method": method,
                    "stream": stream,
                    "calibration error": gaps.groupby(bins).sum().abs().sum() / len(part),
                    "errors": wrong.sum(),
                    "in the least confident tenth": wrong.head(len(part) // 10).sum()
                    / max(wrong.sum(), 1),
                    "at 0.95 or more": (~part["right"] & (part["confidence"] >= 0.95)).sum()
                    / max(wrong.sum(), 1),
                }
            )
    return pd.DataFrame(lines)


def _shares(rows: pd.DataFrame, by: str, column: str) -> pd.DataFrame:
    return rows.groupby(by)[column].agg(rows="size", **{column: "mean"}).reset_index()
