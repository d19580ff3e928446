"""The parts of a report: Markdown tables, and plots."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from eval.intervals import Estimate, mean
from eval.rows import digest
from eval.tasks import TASKS

HEADLINE = "With no labels"
Score = Callable[[pd.DataFrame], Estimate]


def table(lines: Iterable[Mapping[str, object]]) -> str:
    """Return a Markdown table. Its columns are the lines' keys, and a missing cell is blank."""
    lines = list(lines)
    columns = list({column: None for line in lines for column in line})
    cells = [[f"{line.get(column, '')}" for column in columns] for line in lines]
    header = f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}"
    return "\n".join([header, *(f"| {' | '.join(row)} |" for row in cells)])


def groups(rows: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    """Return the rows by their value in a column, in the order that they were first measured."""
    return {str(name): own for name, own in rows.groupby(column, sort=False)}


def paired(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that every method of their task has reached."""
    methods = rows.groupby("task")["method"].transform("nunique")
    return rows[rows.groupby(["task", "row"])["method"].transform("nunique") == methods]


def mean_over_tasks(rows: pd.DataFrame, score: Score) -> dict[str, Estimate]:
    """Return each method's mean score, over the tasks that every method has reached."""
    shared = rows[rows.groupby("task")["method"].transform("nunique") == rows["method"].nunique()]
    return {
        method: mean(map(score, groups(own, "task").values()))
        for method, own in groups(shared, "method").items()
    }


def score_lines(rows: pd.DataFrame, score: Score, title: str) -> list[dict[str, object]]:
    """Return a line for each task and one for the mean, with a column for each method."""
    lines: list[dict[str, object]] = [
        {title: task, "Rows": own["row"].nunique()}
        | {method: score(its) for method, its in groups(own, "method").items()}
        for task, own in groups(rows, "task").items()
    ]
    if len(lines) > 1:
        lines.append({title: "**Mean**", **mean_over_tasks(rows, score)})
    return lines


def suite_lines(rows: pd.DataFrame, score: Score, title: str) -> list[dict[str, object]]:
    """Return a line for each of the paper's suites, with each method's mean over its tasks."""
    suites = groups(rows.assign(suite=[TASKS[task].suite for task in rows["task"]]), "suite")
    return [
        {title: suite, "Tasks": own["task"].nunique()}
        | {"Rows": len(own.drop_duplicates(["task", "row"])), **mean_over_tasks(own, score)}
        for suite, own in suites.items()
    ]


def median_and_range(values: "pd.Series[float]") -> str:
    """Return the median, and the range too if there are several values."""
    rounded = (float(f"{each:.3g}") for each in values.quantile([0, 0.5, 1]))
    low, median, high = (f"{each:,g}" for each in rounded)
    return median if len(values) == 1 else f"{median} ({low}–{high})"


def processors(rows: pd.DataFrame) -> str:
    return f"Processor: {'; '.join(sorted(set(rows['processor'])))}."


@dataclass(frozen=True)
class Plot:
    """A series for each column of `values`. The name of its index labels the horizontal axis."""

    name: str
    title: str
    values: pd.DataFrame
    kind: Literal["bar", "line"] = "bar"
    stacked: bool = False

    @property
    def version(self) -> str:
        """It is kept in the image, whose bytes differ from one machine to the next."""
        return digest(self.title, self.kind, self.values.round(4).to_csv())

    def draw(self, path: Path) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(8, 3.5), layout="constrained")
        axes = figure.subplots()
        self.values.plot(kind=self.kind, stacked=self.stacked, title=self.title, ax=axes)
        axes.spines[["top", "right"]].set_visible(False)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, metadata={"Comment": self.version})


Part = str | Plot
"""A paragraph, a table or a plot."""
