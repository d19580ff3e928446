"""Text instance generation: write a text for each target, against prompting and Algorithm 2."""

import random
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice

import pandas as pd

import logitext as lt
from eval import searching
from eval.intervals import Estimate, share
from eval.methods import LOGITEXT
from eval.results import Record, Results
from eval.rows import Row
from eval.running import Method, Series
from eval.searching import ALGORITHM_2, DIRECT, ROUNDS, Clock, Search, Target
from eval.settings import Settings
from eval.tables import Part, Plot, groups, paired, processors, suite_lines, table
from eval.tasks import TASKS, Task

_TARGETS = 10
_SECONDS = 60.0


def series(settings: Settings) -> Iterator[Series]:
    for name in settings.tasks(TASKS):
        rows = [Row(str(at), fields=each) for at, each in enumerate(targets(TASKS[name]))]
        for method in settings.methods((LOGITEXT, DIRECT, ALGORITHM_2)):
            yield Series(name, method, rows, partial(_prepare, settings, TASKS[name], method))


def targets(task: Task) -> list[Target]:
    """Return values for the output, alone or with one true clause, that the logic allows."""
    clauses = [{}, *({name: True} for name in searching.boolean_leaves(task.doc))]
    wishes = [{task.output: value, **clause} for value in (True, False) for clause in clauses]
    random.Random(0).shuffle(wishes)
    mute = lt.FunctionModel(lambda _: None, lambda _: None)

    def is_allowed(wish: Target) -> bool:
        return lt.check(task.doc, wish, model=mute, cache=False, max_requests=0).status != "unsat"

    return list(islice(cycle(filter(is_allowed, wishes)), _TARGETS))


def _prepare(settings: Settings, task: Task, method: str) -> Method:
    allowance = _SECONDS if settings.seconds is None else settings.seconds
    doc, write = task.doc, searching.searcher(method, settings, task)

    def measure(row: Row) -> Record:
        clock, target = Clock(settings.model, allowance), row.fields
        results = clock.in_time(write(Search(doc, target, clock, int(row.id), covers=False)))
        found = next((each for each in results if each.meets(target)), None)
        cost = {"allowance": allowance, "seconds": clock.elapsed, "texts": clock.texts}
        if found is None:
            return {**cost, "round": None, "confirmed": False}
        confirmed = searching.rescored(settings, doc, [found])[0].meets(target)
        number = clock.round_of.get(found.text, clock.rounds)
        return {**cost, "round": number, "confirmed": confirmed}

    return searching.search_method(settings, task, measure, allowance)


def _met(rows: pd.DataFrame) -> Estimate:
    return share(rows, rows["round"].notna())


def report(results: Results) -> Iterator[Part]:
    rows = paired(results.frame("tig"))
    by_method = groups(rows, "method")
    title = f"Targets met in {rows['allowance'].max():.0f} s"
    confirmed = {name: share(own, own["confirmed"]) for name, own in by_method.items()}
    seconds = {name: f"{own['seconds'].mean():.1f}" for name, own in by_method.items()}
    lines = suite_lines(rows, _met, title)
    lines += [{title: "All, and confirmed", **confirmed}, {title: "Seconds a target", **seconds}]
    yield table(lines)
    yield processors(rows)
    rounds = pd.RangeIndex(1, ROUNDS + 1, name="round")
    shares = {
        name: [own["round"].astype(float).le(number).mean() for number in rounds]
        for name, own in by_method.items()
    }
    yield Plot("rounds", "Share of targets met, by round", pd.DataFrame(shares, rounds), "line")
