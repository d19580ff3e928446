"""Text coverage generation: in equal time, write texts for as many assignments as possible."""

from collections.abc import Iterator
from functools import partial

import logitext as lt
from eval import searching
from eval.methods import LOGITEXT
from eval.results import Record, Results
from eval.rows import Row
from eval.running import Method, Series
from eval.searching import ALGORITHM_2, DIRECT, PARTS, Clock, Search, meets, true_leaves
from eval.settings import Settings
from eval.tables import Part, Plot, groups, median_and_range, paired, processors, table
from eval.tasks import MODERATION, TASKS, Task

_SEEDS = 3
_SECONDS = 300.0


def series(settings: Settings) -> Iterator[Series]:
    for seed in range(min(_SEEDS, settings.rows or _SEEDS)):
        for name in settings.tasks(MODERATION):
            for method in settings.methods((LOGITEXT, DIRECT, ALGORITHM_2)):
                prepare = partial(_prepare, settings, TASKS[name], method)
                yield Series(name, method, [Row(str(seed))], prepare)


def _prepare(settings: Settings, task: Task, method: str) -> Method:
    allowance = _SECONDS if settings.seconds is None else settings.seconds
    doc, target = task.doc, {task.output: True}
    write, possible = (
        searching.searcher(method, settings, task),
        searching.count_assignments(doc, target),
    )

    def measure(row: Row) -> Record:
        clock = Clock(settings.model, allowance)
        found: dict[frozenset[str], lt.Result] = {}
        for result in clock.in_time(write(Search(doc, target, clock, int(row.id), covers=True))):
            if meets(doc, result, target):
                found.setdefault(true_leaves(doc, result), result)
            if len(found) == possible:
                break
        cost = {"allowance": allowance, "seconds": clock.elapsed, **clock.seconds()}
        readings = {true: searching.rescored(settings, doc, each) for true, each in found.items()}
        return cost | {
            "texts": clock.texts,
            "found": len(found),
            "confirmed": sum(
                meets(doc, readings[true], each.reason(task.output)) for true, each in found.items()
            ),
            "confirmed_in_full": sum(
                true_leaves(doc, reading) == true for true, reading in readings.items()
            ),
        }

    return searching.search_method(settings, task, measure, allowance)


def report(results: Results) -> Iterator[Part]:
    rows = paired(results.frame("tcg"))
    title = f"Confirmed assignments in {rows['allowance'].max():.0f} s"
    lines: list[dict[str, object]] = [
        {title: task, "Runs": own["row"].nunique()}
        | {name: median_and_range(its["confirmed"]) for name, its in groups(own, "method").items()}
        for task, own in groups(rows, "task").items()
    ]
    totals = {"Total": "confirmed", "With every clause confirmed": "confirmed_in_full"}
    for words, column in totals.items():
        sums = {name: own[column].sum() for name, own in groups(rows, "method").items()}
        lines.append({title: words, **sums})
    yield table(lines)
    yield processors(rows)
    if len(ours := rows[rows["method"] == LOGITEXT]):
        seconds = ours.groupby("task")[list(PARTS)].mean()
        in_order = sorted(seconds.index, key=lambda task: len(TASKS[task].doc.leaves))
        yield Plot("time", "Logitext's seconds, by part", seconds.loc[in_order], stacked=True)
