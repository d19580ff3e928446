"""The search's own cost, with a simulated model that answers at once and never misses.

python -m eval.cover_speed
"""

import itertools
import resource
import time

import click

import logitext as lt


def policy(size: int) -> lt.Document:
    """An `or` of rules, each with a condition, three ways to meet it and an exception."""
    clauses = " ".join(f"{{{{let c{n} = [[it has c{n}]]}}}}" for n in range(size))
    rules = [
        f"c{n} and (c{n + 1} or c{n + 2} or c{n + 3}) and not c{n + 4}"
        for n in range(0, size - 4, 5)
    ]
    rules += [f"c{n}" for n in range(size - size % 5, size)]
    return lt.parse(f"```(M:str)``` {clauses} ```flag = {' or '.join(rules)}```")


def instant() -> lt.FunctionModel:
    return lt.FunctionModel(
        lambda question: f" {question.name} " in question.texts["M"],
        lambda brief: f"has {' '.join(filter(brief.wanted.get, brief.wanted))} ",
    )


@click.command()
@click.option("--results", default=100_000, show_default=True)
def main(results: int) -> None:
    for criterion, size in (("pairwise", 100), ("mcdc", 1_000)):
        doc, started = policy(size), time.process_time()
        suite = list(lt.check(doc, cover=criterion, model=instant()))
        seconds = time.process_time() - started
        click.echo(f"{criterion}, {size:,} leaves: {len(suite):,} messages in {seconds:.2f} s")

    for size in (1_000, 10_000):
        doc, started = policy(size), time.process_time()
        (verdict,) = lt.classify(doc, ["hello"], model=instant())
        seconds = time.process_time() - started
        click.echo(f"judging, {size:,} leaves: {len(verdict.atoms):,} asked in {seconds:.2f} s")

    started = time.process_time()
    cover = lt.check(policy(22), {"flag": True}, True, model=instant(), max_requests=10**9)
    times = [time.process_time() - started for _ in itertools.islice(cover, results)]
    tenth = results // 10
    slowdown = (times[-1] - times[-1 - tenth]) / (times[tenth] - times[0])
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    click.echo(
        f"all, 22 leaves: first result in {times[0]:.3f} s, then {results / times[-1]:,.0f} a "
        f"second; the last tenth took {slowdown:.2f}x the first; peak memory {megabytes:.0f} MB"
    )


if __name__ == "__main__":
    main()
