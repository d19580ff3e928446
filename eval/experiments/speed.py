"""Time Logitext's own work with an instant, simulated model, beside other checkouts."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from eval.checkouts import Checkout, checkouts, side_by_side
from eval.results import Record, Results
from eval.rows import ROOT, Row, digest
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part, processors, table

_REPEATS = 3
_CLAUSES_A_RULE = 5
_CLAUSES_A_CONSTRAINT = 20


class Workload(NamedTuple):
    title: str
    name: str
    """Its function in `workloads.py`."""
    arguments: Callable[[], Record]


def large_policy(clauses: int) -> str:
    """Return a policy whose rules share some clauses, with a number and some constraints."""
    generator = random.Random(0)
    bound = [f'{{{{let c{n} = [[it is topic {n}]] where "it" is M}}}}' for n in range(clauses)]
    rules = {}
    for n in range(clauses // _CLAUSES_A_RULE):
        a, b, c, d, e = (f"c{_CLAUSES_A_RULE * n + place}" for place in range(_CLAUSES_A_RULE))
        other = f"c{generator.randrange(0, clauses, _CLAUSES_A_RULE)}"
        shared = other if n % 4 else f"age < {n % 80 + 10}"
        rules[f"rule{n}"] = f"({a} or {b}) and {c} and ({d} or {shared}) and not {e}"
    lines = [f"{name} = {rule}" for name, rule in rules.items()]
    lines.append(f"remove = ({' or '.join(rules)}) and not c{clauses - 1}")
    lines += [f"Implies(c{n + 1}, c{n + 3})" for n in range(0, clauses, _CLAUSES_A_CONSTRAINT)]
    return "\n".join(["```(M:str, age:int)```", *bound, "```", *lines, "```"])


def _on_example(name: str, count: int) -> Record:
    return {"policy": (ROOT / "examples" / name).read_text("utf-8"), "count": count}


def _command(clauses: int, *arguments: str) -> Record:
    old = large_policy(clauses)
    new = old.replace(" and not c34", "", 1).replace("topic 12]", "twelfth]")
    return {"arguments": arguments, "files": {"old.lt": old, "new.lt": new}, "statuses": [0, 1]}


def _cover(clauses: int) -> Record:
    return {"policy": large_policy(clauses)}


_COMMANDS = {
    "lint": ("old.lt",),
    "prove": ("old.lt", "Implies(remove and c1, c3)"),
    "diff": ("old.lt", "new.lt"),
}
WORKLOADS = {
    "store": Workload("10,000 stored verdicts", "stored", partial(_on_example, "hate.lt", 10_000)),
    "monitor": Workload("10,000 chat turns", "monitor", partial(_on_example, "scams.lt", 10_000)),
    **{
        f"{name}-{size}": Workload(
            f"`{name}`, {size:,} clauses", "command", partial(_command, size, name, *arguments)
        )
        for name, arguments in _COMMANDS.items()
        for size in (200, 2000)
    },
    "cover-20": Workload("MC/DC, 20 clauses", "cover", partial(_cover, 20)),
    "cover-200": Workload("MC/DC, 200 clauses", "cover", partial(_cover, 200)),
}


def series(settings: Settings) -> Iterator[Series]:
    """A series has one row, so that the checkouts take turns and meet the same machine."""
    all_checkouts = checkouts(settings)
    for repeat in range(min(_REPEATS, settings.rows or _REPEATS)):
        for task in settings.tasks(WORKLOADS):
            for checkout in all_checkouts:
                prepare = partial(_prepare, WORKLOADS[task], checkout)
                yield Series(task, checkout.name, [Row(str(repeat))], prepare)


def _prepare(workload: Workload, checkout: Checkout) -> Method:
    arguments = workload.arguments()
    version = digest(checkout.version, arguments)
    return Method(lambda _: checkout.run(workload.name, **arguments), version=version)


def report(results: Results) -> Iterator[Part]:
    rows = results.frame("speed")
    yield table(side_by_side(rows, {task: each.title for task, each in WORKLOADS.items()}))
    yield processors(rows)
