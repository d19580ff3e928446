"""Time Logitext's own work with an instant, simulated model, beside other checkouts."""

import random
from collections.abc import Iterator

from eval.checkouts import Workload, side_by_side, timed_series
from eval.results import Record, Results
from eval.rows import ROOT
from eval.running import Series
from eval.settings import Settings
from eval.tables import Part

_REPEATS = 3
_CLAUSES_A_RULE = 5
_CLAUSES_A_CONSTRAINT = 20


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


def _on_example(title: str, name: str, example: str, count: int) -> Workload:
    path = ROOT / "examples" / example
    return Workload(
        f"{count:,} {title}", name, lambda _: {"policy": path.read_text("utf-8"), "count": count}
    )


def _command(clauses: int, *arguments: str) -> Workload:
    def prepare(_: Settings) -> Record:
        old = large_policy(clauses)
        files = {"old.lt": old, "new.lt": old.replace(" and not c34", "", 1)}
        return {"arguments": arguments, "files": files, "statuses": [0, 1]}

    return Workload(f"`{arguments[0]}`, {clauses:,} clauses", "command", prepare)


def _cover(clauses: int) -> Workload:
    return Workload(
        f"MC/DC, {clauses} clauses", "cover", lambda _: {"policy": large_policy(clauses)}
    )


WORKLOADS = {
    "store": _on_example("stored verdicts", "stored", "hate.lt", 10_000),
    "monitor": _on_example("chat turns", "monitor", "scams.lt", 10_000),
    "server": _on_example("HTTP requests", "server", "forum.lt", 1000),
    "lint-200": _command(200, "lint", "old.lt"),
    "prove-200": _command(200, "prove", "old.lt", "Implies(c0, remove)"),
    "diff-200": _command(200, "diff", "old.lt", "new.lt"),
    **{f"cover-{size}": _cover(size) for size in (20, 200)},
}


def series(settings: Settings) -> Iterator[Series]:
    return timed_series(settings, WORKLOADS, _REPEATS)


def report(results: Results) -> Iterator[Part]:
    return side_by_side(results, "speed", WORKLOADS)
