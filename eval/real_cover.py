"""What a cover with real models reaches in so much processor time, loading included.

python -m eval.real_cover examples/forum.lt --seconds 300
"""

import re
import time
import warnings
from collections.abc import Iterable
from pathlib import Path

import click

import logitext as lt
from logitext.jobs.check import CRITERIA


def repeated_share(texts: Iterable[str]) -> float:
    """Of all the sentences, those that came before."""
    sentences = [each for text in texts for each in re.split(r"(?<=[.!?])\s+", text.casefold())]
    return 1 - len(set(sentences)) / len(sentences) if sentences else 0.0


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("policy")
@click.option("--criterion", type=click.Choice(CRITERIA), default="mcdc")
@click.option("--model", default="local")
@click.option("--seconds", default=600.0, help="Stop at the first case after this processor time.")
@click.option("--cache", type=click.Path(path_type=Path), help="A store, from which to resume.")
def main(policy: str, criterion: str, model: str, seconds: float, cache: Path | None) -> None:
    # A request limit lifts the default ones, which go by the wall clock.
    cover = lt.check(
        lt.load(policy), cover=criterion, model=model, cache=cache or False, max_requests=10**9
    )
    with warnings.catch_warnings(action="ignore", category=lt.IncompleteCover):
        for _ in cover:
            spent, covered = time.process_time(), cover.report.covered
            click.echo(f"{spent:5.0f} s: {covered} covered, {cover.usage.written} texts written")
            if spent >= seconds:
                break
    texts = (text for case in cover.report.cases for text in case.texts.values())
    click.echo(f"{cover.report}\n{repeated_share(texts):.0%} of the sentences are repeats")


if __name__ == "__main__":
    main()
