"""`logitext test`: compare a policy's verdicts with labels."""

import asyncio
import json
import math
from dataclasses import asdict

import click

from logitext.analysis.scores import Scores
from logitext.analysis.testing import Assessment, WrongRow, assess
from logitext.cli.exits import Exit
from logitext.cli.labelled import FORMAT, LabelledPolicy, scores_record, task_options
from logitext.cli.options import json_option, model_options
from logitext.cli.printing import counted, note, print_table, report_usage
from logitext.errors import InputError
from logitext.formats.cells import as_text, printable
from logitext.formats.listing import fitted
from logitext.language.document import Document
from logitext.solver.explanation import show, show_values
from logitext.solver.run import Options, Run

_MOST_BLAMED = 5
_TEXT_WIDTH = 60


@click.command()
@task_options
@click.option(
    "--min-accuracy",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="Exit with 1 if any output's accuracy is below this, such as 0.9.",
)
@click.option(
    "--show",
    "shown",
    type=click.IntRange(min=0),
    default=20,
    show_default=True,
    help="The most wrong verdicts to list.",
)
@json_option
@model_options()
def test(
    task: LabelledPolicy, min_accuracy: float | None, shown: int, as_json: bool, options: Options
) -> None:
    """Score a policy on labelled rows, and find the clauses to blame.

    FILE is any table that classify reads, a suite from cover, or a filled-in review file. An
    unknown verdict counts as wrong.

    \b
      logitext test forum.lt labelled.csv
      logitext test forum.lt export.xlsx --label action=decision --min-accuracy 0.9
    """
    if min_accuracy is not None and math.isnan(min_accuracy):
        raise InputError("--min-accuracy is a share from 0 to 1")
    run = Run(options)
    with task.progress() as progress:
        result = asyncio.run(assess(task.doc, task.labelled, task.given, run, progress))
    if as_json:
        click.echo(json.dumps(_record(task.doc, run, result), default=str))
    else:
        _print(task.doc, result, shown)
    report_usage(counted(result.rows, "row"), result.usage)
    if min_accuracy is None:
        unknown = any(scores.unknown for scores in result.scores.values())
        raise SystemExit(Exit.INCOMPLETE if unknown else Exit.DONE)
    if not result.accuracy >= min_accuracy:
        note(f"failed: accuracy {result.accuracy:.4g} is below {min_accuracy:g}")
        raise SystemExit(Exit.NO)


def _print(doc: Document, result: Assessment, shown: int) -> None:
    for output, scores in result.scores.items():
        _print_scores(output, scores)
    if result.thresholds:
        click.echo(f"with tuned thresholds for {counted(len(result.thresholds), 'clause')}")
    if wrong := result.wrong[:shown]:
        click.echo(f"\nwrong verdicts ({len(wrong):,} of {len(result.wrong):,})")
        for row in wrong:
            _print_wrong(doc, row)
    if blamed := result.blame[:_MOST_BLAMED]:
        click.echo("\nclauses most to blame")
        rows = [
            (b.leaf, f"{b.share:.0%}", b.wrong, b.right, fitted(clause, _TEXT_WIDTH))
            for b in blamed
            for clause in [doc.leaves[b.leaf].clause]
        ]
        print_table([("leaf", "blame", "wrong", "right", "clause"), *rows])


def _print_scores(output: str, scores: Scores) -> None:
    unknown = f", {scores.unknown:,} unknown (counted as wrong)" if scores.unknown else ""
    click.echo(f"{output}: {scores.right:,} of {scores.rows:,} right{unknown}; 95% intervals")
    print_table([("accuracy", scores.accuracy), ("balanced accuracy", scores.balanced_accuracy)])
    rows = [
        (show(value), each.labelled, each.precision, each.recall, each.f1)
        for value, each in scores.by_value.items()
    ]
    print_table([("label", "rows", "precision", "recall", "F1"), *rows])


def _print_wrong(doc: Document, row: WrongRow) -> None:
    verdict, output = row.verdict, row.output
    texts = " | ".join(as_text(row.message.get(name)) for name in doc.texts)
    because = verdict.cause(output) or show_values(verdict.reason(output)) or "the logic alone"
    found = f"{output} is {show(verdict[output])}, labelled {show(row.label)}: {because}"
    click.echo(f"  line {row.line}: {fitted(texts, _TEXT_WIDTH)}".rstrip())
    click.echo(f"    {printable(found)}")


def _record(doc: Document, run: Run, result: Assessment) -> dict[str, object]:
    return {
        "format": FORMAT,
        "policy": f"sha256:{doc.digest}",
        "model": run.model_for(doc).name,
        "tuning": result.thresholds,
        "rows": result.rows,
        "skipped": result.skipped,
        "scores": scores_record(result.scores),
        "wrong": [
            {
                "line": row.line,
                "message": row.message,
                "output": row.output,
                "label": row.label,
                "verdict": row.verdict[row.output],
                "confidence": row.verdict.confidence(row.output),
                "reason": row.verdict.reason(row.output),
                "cause": row.verdict.cause(row.output),
            }
            for row in result.wrong
        ],
        "blame": [asdict(each) for each in result.blame],
        "usage": asdict(result.usage),
    }
