"""`logitext test`: compare a policy's verdicts with labels."""

import asyncio
import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Annotated, Any, Self

import click
from pydantic import BaseModel, BeforeValidator, Field

from logitext.analysis.gates import Gates
from logitext.analysis.rewording import Rewordings, reword
from logitext.analysis.testing import Assessment, Blame, Scores, Shortfall, WrongRow, assess
from logitext.classifying.explanation import show, show_reason
from logitext.classifying.run import Options, Run
from logitext.cli import Exit
from logitext.cli.files import FILE, FILE_OR_STDIN, OUTPUT
from logitext.cli.options import json_option, model_options, policy_options, read_pairs
from logitext.cli.printing import ProgressBar, counted, note, print_table, report_usage
from logitext.cli.tables import FORMAT, TableReader, label_option, table_options
from logitext.errors import InputError
from logitext.language.document import Document, Value
from logitext.models.budget import Usage
from logitext.reports.listing import fitted
from logitext.tables.cells import as_text, printable

_SHARE = click.FloatRange(0, 1)
_MOST_BLAMED = 5
_TEXT_WIDTH = 60


@click.command()
@policy_options
@label_option
@table_options
@click.argument("file", type=FILE_OR_STDIN)
@click.option(
    "--min-accuracy",
    type=_SHARE,
    metavar="SHARE",
    help="Exit with 1 if any output's accuracy is below this, such as 0.9.",
)
@click.option(
    "--min-recall",
    multiple=True,
    metavar="[OUTPUT:]VALUE=SHARE",
    help="The same for a value's recall, such as remove=0.9.",
)
@click.option(
    "--min-precision",
    multiple=True,
    metavar="[OUTPUT:]VALUE=SHARE",
    help="The same for a value's precision.",
)
@click.option(
    "--baseline",
    type=FILE,
    help="Exit with 1 if a recall or precision is below this saved result's.",
)
@click.option(
    "--tolerance",
    type=_SHARE,
    default=0,
    metavar="SHARE",
    help="How far each may fall below the baseline.",
)
@click.option("--save", type=OUTPUT, help="Save the result for --baseline, unless it fails.")
@click.option(
    "--reword", "rewords", is_flag=True, help="Try other words for the clause most to blame."
)
@click.option(
    "--show",
    "shown",
    type=click.IntRange(min=0),
    default=20,
    help="The most wrong verdicts to list.",
)
@json_option
@model_options(writes=True)
def test(
    doc: Document,
    given: dict[str, Value],
    labels: tuple[str, ...],
    reader: TableReader,
    file: str,
    min_recall: tuple[str, ...],
    min_precision: tuple[str, ...],
    rewords: bool,
    shown: int,
    as_json: bool,
    options: Options,
    **gating: Any,
) -> None:
    """Score a policy on labelled rows, and find the clauses to blame.

    FILE is any table that classify reads, a suite from cover, or a filled-in review file. An
    unknown verdict counts as wrong.

    \b
      logitext test forum.lt labelled.csv --reword
      logitext test forum.lt export.xlsx --label action=decision --min-recall remove=0.9
      logitext test forum.lt labelled.csv --save before.json
      logitext test edited.lt labelled.csv --baseline before.json
    """
    labelled, run = reader.labelled(file, doc, labels, given), Run(options)
    recall = _floors("--min-recall", min_recall)
    precision = _floors("--min-precision", min_precision)
    gates = Gates(doc, labelled, min_recall=recall, min_precision=precision, **gating)

    async def assessed() -> Assessment:
        async with run:
            return await assess(*work)

    with ProgressBar("rows", len(labelled.rows)) as bar:
        work = (doc, labelled, given, run, bar.advance)
        rewordings = asyncio.run(reword(*work)) if rewords else None
        result = gates.apply(rewordings.assessment if rewordings else asyncio.run(assessed()))
    if as_json:
        extra = {"rewordings": _rewordings_record(rewordings)} if rewordings else {}
        click.echo(json.dumps(_record(doc, result) | extra, default=str))
    else:
        _print(doc, result, shown)
        if rewordings:
            _print_rewordings(rewordings)
    report_usage(counted(result.rows, "row"), result.usage)
    for failure in result.failures:
        note(f"failed: {failure}")
    if target := gating["save"]:
        why_not = result.stopped or "it fails"
        note(f"saved {target}" if result.saved else f"did not save {target}, as {why_not}")
    if result.failures:
        raise SystemExit(Exit.NO)
    is_unknown = not gates.any and any(scores.unknown for scores in result.scores.values())
    if is_unknown or (target and not result.saved) or (rewordings and rewordings.stopped):
        raise SystemExit(Exit.INCOMPLETE)


def _floors(option: str, pairs: Iterable[str]) -> dict[str, float]:
    try:
        return {value: float(share) for value, share in read_pairs(option, pairs).items()}
    except ValueError:
        raise InputError(f"{option} takes each value once, with a share: remove=0.9") from None


def _print(doc: Document, result: Assessment, shown: int) -> None:
    for output, scores in result.scores.items():
        _print_scores(output, scores)
        if before := result.baseline and result.baseline[output]:
            click.echo(f"  the baseline had {before.right:,} right")
    if result.thresholds:
        click.echo(f"with tuned thresholds for {counted(len(result.thresholds), 'clause')}")
    title, wrong = "wrong verdicts", result.wrong
    if result.newly_wrong:
        title, wrong = "wrong verdicts that were right in the baseline", result.newly_wrong
    if listed := wrong[:shown]:
        click.echo(f"\n{title} ({len(listed):,} of {len(wrong):,})")
        for row in listed:
            _print_wrong(doc, row)
    if blamed := result.blame[:_MOST_BLAMED]:
        click.echo("\nclauses most to blame")
        rows = [
            (b.leaf, f"{b.share:.0%}", b.wrong, b.right, fitted(clause, _TEXT_WIDTH))
            for b in blamed
            for clause in [doc.words_of(b.leaf)]
        ]
        print_table([("leaf", "blame", "wrong", "right", "clause"), *rows])


def _print_rewordings(found: Rewordings) -> None:
    if found.proposals and (leaf := found.leaf) and (before := found.held_out):
        held_out = counted(before.rows, "held-out row")
        click.echo(f"\nrewordings of {leaf.name} (line {leaf.span.line}), on {held_out}")
        now = before.balanced_accuracy
        rows = [
            (f"{now + each.gain:.2f} ({each.gain:+.2f})", each.fixed, each.broken, each.clause)
            for each in found.proposals
        ]
        header = ("balanced accuracy", "fixed", "broken", "clause")
        print_table([header, (f"{now:.2f} now", None, None, leaf.clause), *rows])
    if found.why_not:
        click.echo(f"\nno {'more ' * bool(found.proposals)}rewordings: {printable(found.why_not)}")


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
    because = verdict.cause(output) or show_reason(verdict, output)
    found = f"{output} is {show(verdict[output])}, labelled {show(row.label)}: {because}"
    click.echo(f"  line {row.line}: {fitted(texts, _TEXT_WIDTH)}".rstrip())
    click.echo(f"    {printable(found)}")


class _WrongVerdict(BaseModel):
    line: int
    message: dict[str, Any]
    output: str
    label: Value
    verdict: Value | None
    confidence: float | None
    reason: dict[str, Value]
    cause: str | None

    @classmethod
    def of(cls, row: WrongRow) -> Self:
        verdict, output = row.verdict, row.output
        return cls(
            line=row.line,
            message=dict(row.message),
            output=output,
            label=row.label,
            verdict=verdict[output],
            confidence=verdict.shown_confidence(output),
            reason=verdict.reason(output),
            cause=verdict.cause(output),
        )


class _TestReport(BaseModel, from_attributes=True):
    """What `--json` prints of an `Assessment`."""

    model: str
    tuning: dict[str, float] = Field(validation_alias="thresholds")
    rows: int
    skipped: int
    scores: dict[str, Scores]
    wrong: list[Annotated[_WrongVerdict, BeforeValidator(_WrongVerdict.of)]]
    blame: list[Blame]
    passed: bool
    failures: list[Shortfall]
    baseline: dict[str, Scores] | None
    usage: Usage


def _record(doc: Document, result: Assessment) -> dict[str, object]:
    return {
        "format": FORMAT,
        "policy": f"sha256:{doc.digest}",
        **_TestReport.model_validate(result).model_dump(),
        "newly_wrong": [{"line": row.line, "output": row.output} for row in result.newly_wrong],
    }


def _rewordings_record(found: Rewordings) -> dict[str, object]:
    return {
        "leaf": found.leaf and found.leaf.name,
        "held_out": found.held_out
        and {name: asdict(each) for name, each in found.held_out.scores.items()},
        "proposals": list(map(asdict, found.proposals)),
        "why_not": found.why_not,
    }
