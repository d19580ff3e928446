"""Text coverage generation: in equal time, write texts for as many assignments as possible."""

from collections.abc import Iterator
from functools import partial

from eval import searching
from eval.methods import LOGITEXT
from eval.results import Record, Results
from eval.rows import Row
from eval.running import Method, Series
from eval.searching import ALGORITHM_2, DIRECT, PARTS, Clock, Search, Written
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
        found: dict[frozenset[str], Written] = {}
        for each in clock.in_time(write(Search(doc, target, clock, int(row.id), covers=True))):
            if each.meets(target) and not each.verdict.unknown:
                found.setdefault(each.true, each)
            if len(found) == possible:
                break
        cost = {"allowance": allowance, "seconds": clock.elapsed, **clock.seconds()}
        pairs = list(
            zip(found.values(), searching.rescored(settings, doc, found.values()), strict=True)
        )
        # Texts that differ only in a value that the scorer disputes are one assignment.
        agreed = {a.true & b.true for a, b in pairs if b.meets(a.verdict.reason(task.output))}
        return cost | {
            "texts": clock.texts,
            "found": len(found),
            "confirmed": len(agreed),
            "confirmed_in_full": sum(own.true == other.true for own, other in pairs),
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
