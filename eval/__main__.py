"""The command: `python -m eval run EXPERIMENT` and `python -m eval report`."""

from pathlib import Path
from typing import Any

import click

import logitext as lt
from eval import report as reporting
from eval import running
from eval.experiments import EXPERIMENTS
from eval.prompting import prompter_for
from eval.results import Results
from eval.rows import ROOT
from eval.settings import Settings
from logitext.models.naming import resolve_model

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_NEW_FOLDER = click.Path(file_okay=False, path_type=Path)
_COUNT = click.IntRange(min=1)
_SUMMARIES = "\n".join(
    f"{name:12}{str(module.__doc__).splitlines()[0]}" for name, module in EXPERIMENTS.items()
)


@click.group(context_settings={"show_default": True})
def main() -> None:
    """Measure Logitext against its rivals, and write the figures into the docs."""


@main.command(epilog=f"\b\n{_SUMMARIES}")
@click.argument("experiment", type=click.Choice(list(EXPERIMENTS)), metavar="EXPERIMENT")
@click.option("--model", default="local", help="The model of every method.")
@click.option("--base-url", help="The server of an `openai:` model.")
@click.option("--scorer", help="A second judge, which confirms written texts.")
@click.option("--data", type=_FOLDER, help="The folder of labelled rows.")
@click.option("--split", type=click.Choice(["development", "scoring"]), default="scoring")
@click.option("--task", multiple=True, help="Run only this task. It can be repeated.")
@click.option("--method", multiple=True, help="Run only this method. It can be repeated.")
@click.option("--rows", type=_COUNT, help="Run only the first rows of each task.")
@click.option("--block", type=_COUNT, default=Settings.block, help="Rows before the next's turn.")
@click.option("--seconds", type=click.FloatRange(min=0), help="The time that a search may take.")
@click.option("--against", type=_FOLDER, multiple=True, help="Another checkout to time.")
@click.option(
    "--peers",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Python that has the rivals of `race`.",
)
@click.option("--again", is_flag=True, help="Measure rows that already have a result.")
@click.option("--work", type=_NEW_FOLDER, default=Settings.work, help="For drafts and the store.")
@click.option("--results", type=_NEW_FOLDER, default=Settings.results, help="For saved results.")
def run(
    experiment: str, model: str, base_url: str | None, scorer: str | None, **options: Any
) -> None:
    """Measure the rows that have no result yet, and print the experiment's figures."""
    try:
        judge, prompter = resolve_model(model, base_url), prompter_for(model, base_url)
        second = resolve_model(scorer, base_url) if scorer else None
        results = Results(Settings(judge, prompter, second, **options))
        running.run(experiment, EXPERIMENTS[experiment].series(results.settings), results)
    except lt.LogitextError as error:
        raise click.ClickException(str(error)) from error
    click.echo(reporting.in_markdown(reporting.parts_of(experiment, results)))


@main.command()
def report() -> None:
    """Write the README's and the docs' figures, from the default model's scoring rows."""
    results = Results(Settings(lt.LocalModel(), prompter_for("local", None)))
    for path in reporting.write(ROOT, results):
        click.echo(f"updated {path.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
