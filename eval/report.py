"""Turn a run's logs into CSV tables, and those into the plots and the summary of the page.

With no logs in the work folder, it redraws from the tables that are already there.
"""

from pathlib import Path

import click
import pandas as pd

from eval.harness import page, plots, queue
from eval.harness.command import work_option
from eval.harness.tables import tables

_HERE = Path(__file__).resolve().parent


@click.command(help=__doc__)
@work_option
@click.option(
    "--results",
    type=click.Path(file_okay=False, path_type=Path),
    default=_HERE / "results",
    help="The folder for tables and plots.  [default: eval/results]",
)
@click.option(
    "--page",
    "markdown",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    default=_HERE.parent / "docs" / "benchmarks.md",
    help="The page to fill.  [default: docs/benchmarks.md]",
)
def main(work: Path, results: Path, markdown: Path) -> None:
    results.mkdir(parents=True, exist_ok=True)
    for name, table in tables(queue.read(work)).items():
        table.to_csv(results / f"{name}.csv", index=False, float_format="%.6f")
    saved = {path.stem: pd.read_csv(path) for path in sorted(results.glob("*.csv"))}
    figures = list(plots.draw(saved, results))
    markdown.write_text(page.filled(markdown.read_text("utf-8"), saved.get("te_suites")), "utf-8")
    click.echo(f"{len(saved)} tables and {len(figures)} plots are in {results}; filled {markdown}")


if __name__ == "__main__":
    main()
