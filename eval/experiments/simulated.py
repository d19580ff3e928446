"""Count the texts that cover 95% of a simulated world, for our search and for Algorithm 2."""

import math
from collections.abc import Iterator
from functools import partial

from eval import searching
from eval.checkouts import Checkout
from eval.methods import LOGITEXT
from eval.results import Record, Results
from eval.rows import ROOT, Row
from eval.running import Method, Series
from eval.searching import ALGORITHM_2, Clock, Search
from eval.settings import Settings
from eval.tables import Part, groups, median_and_range, paired, table
from eval.worlds import World

_SHARE = 0.95
_LEAVES = 10
_KINDS = {"none": (0, 2), "pairs": (8, 2), "triples": (8, 3)}
"""How many unstated rules a world has, and how many clauses each ties together."""
_SEEDS = range(1000, 1010)
_METHODS = {LOGITEXT: searching.by_logitext, ALGORITHM_2: searching.by_algorithm_2}


def series(settings: Settings) -> Iterator[Series]:
    rows, version = [Row(str(seed)) for seed in _SEEDS], Checkout(ROOT).version
    for kind in settings.tasks(_KINDS):
        for name in settings.methods(_METHODS):
            method = partial(Method, partial(_measure, kind, name), version=version)
            yield Series(kind, name, rows, method)


def _measure(kind: str, method: str, row: Row) -> Record:
    world = World(int(row.id), _LEAVES, *_KINDS[kind])
    needed, clock = math.ceil(_SHARE * len(world.feasible)), Clock(world.model(), math.inf)
    covered = set()
    for written in _METHODS[method](Search(world.doc, {}, clock, world.seed, covers=True)):
        covered.add(written.true)
        if len(covered) == needed:
            break
    return {"needed": needed, "covered": len(covered), "texts": clock.texts}


def report(results: Results) -> Iterator[Part]:
    rows = paired(results.frame("simulated"))
    lines = []
    for kind, own in groups(rows, "task").items():
        line: dict[str, object] = {"Unstated rules": kind, "Worlds": own["row"].nunique()}
        for method, its in groups(own, "method").items():
            line[method] = median_and_range(its["texts"] / its["covered"])
            if short := (its["covered"] < its["needed"]).sum():
                line[method] = f"{line[method]}; {short} stopped short"
        lines.append(line)
    yield table(lines)
