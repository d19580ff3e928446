"""How well an embedded judge does: on the benchmarks' tasks, and in Russian.

python -m eval.local_accuracy --data DIR tasks hatecheck fraud
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import click

import logitext as lt
from eval.tasks import EXTRA, TASKS, Row, Split, Task

_ALL = TASKS | EXTRA
_TOPIC = (
    "```(M:str)``` {{let topic = [[it is about {{forsome [[drugs]], [[alcohol]] or [[tobacco]]}}]]"
    ' where "it" is M}}'
)


@dataclass(frozen=True)
class Setup:
    data: Path | None
    model: str
    most: int | None
    split: Split

    def rows(self, task: Task) -> list[Row]:
        return task.rows(self.data, self.split)[: self.most]

    def all_rows(self, task: Task) -> list[Row]:
        """For measurements that nothing is worded or chosen by."""
        return [*task.rows(self.data, "development"), *task.rows(self.data, "scoring")][: self.most]

    def verdicts(self, doc: lt.Document, output: str, texts: Sequence[str]) -> list[object]:
        return [verdict[output] for verdict in lt.classify(doc, texts, model=self.model)]

    def report(self, name: str, doc: lt.Document, output: str, rows: Sequence[Row]) -> None:
        """Unknown counts as wrong."""
        verdicts = self.verdicts(doc, output, [row.text for row in rows])
        recalls = [
            fmean(v is label for v, row in zip(verdicts, rows, strict=True) if row.label is label)
            for label in {row.label for row in rows}
        ]
        click.echo(
            f"{name}: balanced accuracy {fmean(recalls):.2f} "
            f"on {len(rows)} rows, {verdicts.count(None)} unknown"
        )


@click.group(help=__doc__)
@click.option("--data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", default="local", show_default=True)
@click.option("--rows", type=click.IntRange(1), help="At most this many rows of each task.")
@click.option("--split", type=click.Choice(["development", "scoring"]), default="development")
@click.pass_context
def main(
    context: click.Context, data: Path | None, model: str, rows: int | None, split: Split
) -> None:
    context.obj = Setup(data, model, rows, split)


@main.command()
@click.argument("names", nargs=-1, type=click.Choice(list(_ALL)), metavar="[TASK]...")
@click.pass_obj
def tasks(setup: Setup, names: tuple[str, ...]) -> None:
    """Score these tasks' documents on one split of their rows."""
    for task in map(_ALL.__getitem__, names or _ALL):
        setup.report(task.name, task.doc, task.output, setup.rows(task))


@main.command()
@click.pass_obj
def russian(setup: Setup) -> None:
    """Ask of Russian messages, in English, the question that they were labelled for."""
    setup.report("russian", lt.parse(_TOPIC), "topic", setup.all_rows(EXTRA["drugs_ru"]))


if __name__ == "__main__":
    try:
        main()
    except lt.LogitextError as error:
        raise SystemExit(f"error: {error}") from error
