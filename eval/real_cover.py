"""Distinct assignments that a real model covers in the same time: ours and Algorithm 2's.

python -m eval.real_cover examples/forum.lt examples/hate.lt --seconds 120
"""

import asyncio
import warnings

import click

import logitext as lt
from eval.algorithm2 import Algorithm2


async def papers(doc: lt.Document, model: str, seconds: float) -> str:
    baseline = Algorithm2(doc, model=model, timeout=seconds, cache=False)
    met = [target async for target, _ in baseline.cover()]
    cached = sum(map(baseline.space.allows, baseline.cache))
    return f"{len(met)} returned ({cached} in its cache) from {baseline.run.usage.written} texts"


def ours(doc: lt.Document, model: str, seconds: float) -> str:
    cover = lt.check(doc, cover=True, model=model, timeout=seconds, cache=False)
    with warnings.catch_warnings(action="ignore", category=lt.IncompleteCover):
        return f"{len(list(cover))} from {cover.usage.written} texts"


@click.command()
@click.argument("policies", nargs=-1, required=True)
@click.option("--model", default="local", show_default=True)
@click.option("--seconds", default=120.0, show_default=True)
def main(policies: tuple[str, ...], model: str, seconds: float) -> None:
    # Load the weights first, so that neither method pays for it.
    lt.check(lt.load(policies[0]), model=model, cache=False)
    for path in policies:
        doc = lt.load(path)
        click.echo(f"{path}, {len(doc.leaves)} leaves, {seconds:g} s each")
        click.echo(f"  Logitext:    {ours(doc, model, seconds)}")
        click.echo(f"  Algorithm 2: {asyncio.run(papers(doc, model, seconds))}")


if __name__ == "__main__":
    main()
