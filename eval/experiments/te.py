"""Task execution: classify the paper's fifteen tasks, against zero-shot and few-shot prompts."""

import textwrap
from collections.abc import Iterator, Sequence
from functools import partial

from eval.intervals import balanced_accuracy
from eval.methods import LOGITEXT, by_logitext, by_prompt
from eval.results import Results
from eval.rows import Row
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part, paired, score_lines, suite_lines, table
from eval.tasks import TASKS, Task

ZERO_SHOT, FEW_SHOT = "zero-shot", "few-shot"
_EXAMPLES_A_LABEL = 2
_LONGEST_EXAMPLE = 800


def series(settings: Settings) -> Iterator[Series]:
    for name in settings.tasks(TASKS):
        rows = TASKS[name].rows(settings.data, settings.split)
        if settings.split == "development":
            shown = {row.id for row in examples(rows)}
            rows = [row for row in rows if row.id not in shown]
        for method in settings.methods((LOGITEXT, FEW_SHOT, ZERO_SHOT)):
            yield Series(name, method, rows, partial(_prepare, settings, TASKS[name], method))


def examples(development: Sequence[Row]) -> list[Row]:
    """Return the first rows of each label, in alternation, and short ones before long ones."""
    rows = sorted(development, key=lambda row: max(len(row.text), _LONGEST_EXAMPLE))
    by_label = ([row for row in rows if row.label is label] for label in (True, False))
    return [row for pair in list(zip(*by_label, strict=False))[:_EXAMPLES_A_LABEL] for row in pair]


def _prepare(settings: Settings, task: Task, method: str) -> Method:
    if method == LOGITEXT:
        return by_logitext(settings, task.doc, task.output)
    turns = []
    for row in examples(task.rows(settings.data, "development")) if method == FEW_SHOT else ():
        text = textwrap.shorten(row.text, _LONGEST_EXAMPLE)
        turns += [task.question(text), "Yes" if row.label else "No"]
    return by_prompt(settings, task.briefing, lambda row: [*turns, task.question(row.text)])


def report(results: Results) -> Iterator[Part]:
    rows = paired(results.frame("te"))
    yield table(suite_lines(rows, balanced_accuracy, "Balanced accuracy"))
    yield table(line for line in score_lines(rows, balanced_accuracy, "By task") if "Rows" in line)
