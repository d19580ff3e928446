"""Measure the learnt judge and its peers on the streams. A stopped run resumes.

python -m eval.learning --data DIR accuracy peers guarantee unseen speed cascade report

After a change to the judge or to tuning, use another --work folder.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click
from platformdirs import user_cache_path

from eval.learning import peers, speed
from eval.learning.ours import Ours, remember_encodings
from eval.learning.pools import Pool, Record
from eval.streams.rows import STREAMS
from logitext.tuning.tuner import EXAMPLES

_FOLDER = click.Path(file_okay=False, path_type=Path)
_CACHE = user_cache_path("logitext") / "eval"
_TRAINED, _SCORED = ("MiniLM", "e5", "SetFit"), ("one-question", "toxic-bert")
_TIMED = (
    "logitext, alone", "logitext, alone, command", "server", "MiniLM", "MiniLM, ONNX", "e5",
    "SetFit", "toxic-bert", "quick",
)  # fmt: skip
labels_option = click.option("--labels", type=int, multiple=True, default=(0, 40, 100, 400))
_RATE = "messages a second"


@click.group(help=__doc__, chain=True)
@click.option("--data", type=_FOLDER, required=True, help="It holds streams/NAME.jsonl.")
@click.option("--work", type=_FOLDER, default=_CACHE / "learning", help="Where results are kept.")
@click.option("--stream", "streams", multiple=True, type=click.Choice(list(STREAMS)))
@click.option("--rows", type=(int, int), default=(0, 660), help="From where to where in a stream.")
@click.option("--model", default="local", show_default=True)
@click.option("--examples", type=int, default=EXAMPLES, show_default=True, help="As for `tune`.")
@click.pass_context
def main(
    context: click.Context,
    data: Path,
    work: Path,
    streams: Sequence[str],
    rows: tuple[int, int],
    model: str,
    examples: int,
) -> None:
    pools = [Pool(data, stream, rows, work) for stream in streams or STREAMS]
    context.obj = [Ours(pool, model, examples) for pool in pools]


@main.command()
@labels_option
@click.option("--folds", type=click.IntRange(2), default=11, show_default=True)
@click.pass_obj
def accuracy(ours: list[Ours], labels: Sequence[int], folds: int) -> None:
    """Logitext's accuracy, the share that it passes up, and how far its reasons are the judge's."""
    with remember_encodings():
        for count in labels:
            for each in ours:
                each.cross_fit(count, folds)


@main.command("peers")
@labels_option
@click.option("--method", "methods", multiple=True, type=click.Choice(_TRAINED + _SCORED))
@click.option("--steps", default=20, show_default=True, help="SetFit's most; -1 is no limit.")
@click.option("--scores", type=_FOLDER, default=_CACHE / "streams", help="Of `eval.streams`.")
@click.pass_obj
def score_peers(
    ours: list[Ours], labels: Sequence[int], methods: Sequence[str], steps: int, scores: Path
) -> None:
    """The accuracy of other methods."""
    for method in methods or _TRAINED + _SCORED:
        for pool in (each.pool for each in ours):
            log = scores / f"{method}.{pool.stream}.jsonl"
            for count in labels:
                work = partial(peers.trained, pool, method, count, steps)
                if method in _SCORED:
                    work = partial(peers.thresholded, log, method, count)
                pool.kept(f"peer.{method}.{count}", work)


@main.command()
@click.option("--splits", default=100, show_default=True)
@click.option("--share", type=float, help="As `tune --guarantee`.")
@click.pass_obj
def guarantee(ours: list[Ours], splits: int, share: float | None) -> None:
    """How often every claim holds of other messages."""
    with remember_encodings():
        for each in ours:
            each.guarantee(splits, share)


@main.command()
@click.pass_obj
def unseen(ours: list[Ours]) -> None:
    """How many violations are caught, of kinds that tuning never saw."""
    with remember_encodings():
        for each in ours:
            each.unseen()


@main.command("speed")
@click.option("--method", "methods", multiple=True, type=click.Choice(_TIMED))
@click.pass_obj
def time_methods(ours: list[Ours], methods: Sequence[str]) -> None:
    """The speed of the learnt judge alone, and of the others. It follows `accuracy`."""

    def timed(pool: Pool, method: str) -> list[Record]:
        if method == "server":
            found = speed.of_server(pool).items()
            return [{"method": method, "value": value, "unit": unit} for unit, value in found]
        return [{"method": method, "value": speed.of_method(pool, method), "unit": _RATE}]

    for pool in (each.pool for each in ours):
        for method in methods or _TIMED:
            pool.kept(f"speed.{method}", partial(timed, pool, method))


@main.command()
@click.option("--messages", default=20, show_default=True, help="How many to time in each way.")
@click.pass_obj
def cascade(ours: list[Ours], messages: int) -> None:
    """The speed of the learnt judge with the full one behind it, and of that one untuned."""

    def timed(each: Ours) -> list[Record]:
        rates = speed.of_cascade(each.pool, each.model, messages).items()
        return [{"method": method, "value": value, "unit": _RATE} for method, value in rates]

    for each in ours:
        each.pool.kept("speed.cascade", partial(timed, each))


@main.command()
@click.option("--results", type=_FOLDER, default=Path(__file__).parent.parent / "results")
@click.pass_obj
def report(ours: list[Ours], results: Path) -> None:
    """Write and print the tables of all that the work folder holds, and draw the plot."""
    from eval.learning import tables  # pandas and matplotlib are slow to import

    found = tables.of(ours[0].pool.work)
    for name, table in found.items():
        table.to_csv(results / f"learning_{name}.csv", index=False, float_format="%.3f")
        click.echo(f"{table.to_string(index=False, float_format='%.3f')}\n")
    if "accuracy" in found:
        tables.draw(found, results / "learning.png")


if __name__ == "__main__":
    main()
