"""Texts needed to cover 95% of a simulated world's feasible assignments: ours and Algorithm 2's.

python -m eval.simulated_cover --first-seed 1000 --worlds 20
"""

import asyncio
import math
import warnings
from contextlib import aclosing

import click
import pandas as pd

import logitext as lt
from eval.algorithm2 import Algorithm2
from eval.worlds import World

SHARE = 0.95
KINDS = {"8 rules of two": (8, 2), "no rules": (0, 2), "8 rules of three": (8, 3)}


def ours(world: World, needed: int) -> tuple[float, float]:
    """The texts written when enough were covered, and the share covered when the search ended."""
    cover = lt.check(world.doc, cover=True, model=world.model(), max_requests=13 * 20_000)
    texts, covered = math.inf, 0
    with warnings.catch_warnings(action="ignore", category=lt.IncompleteCover):
        for covered, _ in enumerate(cover, 1):
            if covered == needed:
                texts = cover.usage.written
            if covered == len(world.feasible):
                break
    return texts, covered / len(world.feasible)


async def papers(world: World, needed: int) -> float:
    """An assignment counts as covered once it is in the cache, before its turn as a target."""
    baseline = Algorithm2(world.doc, model=world.model(), seed=world.seed)
    async with aclosing(baseline.cover()) as results:
        async for _ in results:
            if len(baseline.cache) >= needed:
                break
    return baseline.run.usage.written if len(baseline.cache) >= needed else math.inf


@click.command()
@click.option("--first-seed", default=1000, show_default=True)
@click.option("--worlds", default=20, show_default=True)
def main(first_seed: int, worlds: int) -> None:
    rows = []
    for kind, (rules, width) in KINDS.items():
        for seed in range(first_seed, first_seed + worlds):
            world = World(seed, rules=rules, width=width)
            needed = math.ceil(SHARE * len(world.feasible))
            texts, reached = ours(world, needed)
            baseline = asyncio.run(papers(world, needed))
            rows.append((kind, texts / needed, baseline / needed, baseline / texts, reached))
    columns = ["world", "ours", "Algorithm 2", "times fewer", "reached"]
    by_kind = pd.DataFrame(rows, columns=columns).groupby("world", sort=False)
    table = by_kind.median().assign(reached=by_kind["reached"].min())
    click.echo("Texts an assignment (medians), and the least share reached in the end. Simulated.")
    click.echo(table.round(3).to_string())


if __name__ == "__main__":
    main()
