"""`logitext tune`: fit a policy to labelled rows, learn a fast judge from others, and save both."""

import asyncio
import json
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from logitext.classifying.explanation import show
from logitext.classifying.run import Options, Run
from logitext.cli import Exit
from logitext.cli.files import FILE_OR_STDIN, OUTPUT
from logitext.cli.options import json_option, model_options, policy_options
from logitext.cli.printing import ProgressBar, counted, note, print_lines, print_table, report_usage
from logitext.cli.tables import FORMAT, TableReader, label_option, table_options
from logitext.errors import InputError
from logitext.language.document import Document, Value
from logitext.models.learnt.heads import Guarantee
from logitext.tables.messages import messages_in
from logitext.tuning import tuner
from logitext.tuning.guarantee import messages_needed
from logitext.tuning.trials import LEAST_MESSAGES

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)


@click.command()
@partial(policy_options, tuned=False)  # It writes the tuning that others only read.
@label_option
@table_options
@click.argument("labelled", type=FILE_OR_STDIN, required=False)
@click.option("--unlabelled", type=FILE_OR_STDIN, help="Learn a fast judge from these messages.")
@click.option(
    "--budget",
    type=click.IntRange(min=LEAST_MESSAGES),
    default=tuner.BUDGET,
    help="The most of them to judge.",
)
@click.option(
    "--examples",
    type=click.IntRange(min=0),
    default=tuner.EXAMPLES,
    help="The most messages to write for rare clauses.",
)
@click.option(
    "--guarantee",
    type=_SHARE,
    help="The share of each of the full judge's verdicts that must still be given, such as 0.97.",
)
@click.option(
    "--confidence", type=_SHARE, default=tuner.CONFIDENCE, help="That the guarantee holds."
)
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    help="Save here, for use with --tuning.  [default: NAME.tuning.json beside NAME.lt]",
)
@click.option("--no-save", is_flag=True, help="Only report what tuning would do.")
@json_option
@model_options(tuned=False, writes=True)
def tune(
    doc: Document,
    given: dict[str, Value],
    labels: tuple[str, ...],
    reader: TableReader,
    labelled: str | None,
    unlabelled: str | None,
    budget: int,
    examples: int,
    guarantee: float | None,
    confidence: float,
    output: Path | None,
    no_save: bool,
    as_json: bool,
    options: Options,
) -> None:
    """Make a policy more accurate with labelled rows, and faster with unlabelled ones.

    LABELLED needs only the verdicts, and about 40 rows. From about 600 unlabelled messages, a small
    judge learns each clause, and then settles most messages by itself. What helps on held-out rows
    is saved beside the policy, and every command then uses it.

    \b
      logitext tune forum.lt labelled.csv
      logitext tune forum.lt review.xlsx --unlabelled export.csv --guarantee 0.9
    """
    if output and no_save:
        raise InputError("-o and --no-save contradict each other; leave one out")
    if not unlabelled and (guarantee or not labelled):
        raise InputError(
            "--guarantee needs --unlabelled" if labelled else "give LABELLED, --unlabelled or both"
        )
    if labelled == unlabelled == "-":
        raise InputError("only one of the two files can be standard input")
    rows = reader.labelled(labelled, doc, labels, given) if labelled else None
    learning = None
    if unlabelled:
        table = reader.open(unlabelled, doc)
        messages = messages_in(table, doc, reader.chosen, given, note)
        learning = tuner.Unlabelled(messages, budget, examples, guarantee, confidence)
    run, save = Run(options), output or not no_save
    with ProgressBar("rows") as bar:
        tuned = asyncio.run(tuner.tune(doc, rows, given, run, save, bar.show_stage, (), learning))
    if as_json:
        click.echo(json.dumps(_record(tuned)))
    else:
        _print(tuned, guarantee)
    report_usage(counted(tuned.rows + tuned.messages, "row"), tuned.usage)
    raise SystemExit(Exit.INCOMPLETE if tuned.stopped else Exit.DONE)


def _print(tuned: tuner.Tuned, wanted: float | None) -> None:
    tuning = tuned.tuning
    if tuned.stopped:
        click.echo(f"nothing was tuned: {tuned.why_not}")
        return
    if tuned.before:
        click.echo("balanced accuracy, with 95% intervals")
        rows = [
            (output, before.balanced_accuracy, after.balanced_accuracy, after.unknown)
            for output, before in tuned.before.items()
            for after in [tuned.after[output]]
        ]
        print_table([("output", "untuned", "tuned, cross-validated", "unknown"), *rows])
        click.echo(f"gain: {tuned.gain:+.3f}\n")
    if tuned.why_not:
        setting = "the labels changed nothing" if tuning.clauses else "kept the untuned setting"
        click.echo(f"{setting}: {tuned.why_not}")
    elif tuned.before:
        if tuning.thresholds:
            print_table([("leaf", "threshold"), *tuning.thresholds.items()])
        if tuning.corrections:
            click.echo("the labels corrected each clause through a small head")
    if tuned.guarantee and tuned.messages:
        _print_guarantee(tuned.guarantee, tuned.messages, wanted)
    if tuned.rare:
        rare = ", ".join(f"{name} ({count})" for name, count in tuned.rare.items())
        print_lines(f"rare clauses, with how many examples each was learnt from: {rare}")
    if tuned.unwritten:
        print_lines(f"not every example could be written: {tuned.unwritten}")
    for change in tuned.changes:
        print_lines(change)
    click.echo(f"saved to {tuned.saved}" if tuned.saved else "not saved")


def _print_guarantee(guarantee: Guarantee, messages: int, wanted: float | None) -> None:
    click.echo(
        f"learnt from {counted(messages, 'message')}; "
        f"about {guarantee.rates.passed_up:.0%} will go to the full judge, and a sample of 1%\n"
        f"of the messages that the full judge gives each value, with "
        f"{guarantee.confidence * 100:g}% confidence"
    )
    rows = [
        (f"{each.output}={show(each.value)}", share, each.messages - each.missed, each.messages)
        for each in guarantee.claims
        for share in [f"{each.share:.1%}" if each.share else "no claim"]
    ]
    print_table([("value", "it finds at least", "found when held out", "of"), *rows])
    for claim in guarantee.claims:
        if wanted and claim.share < wanted:
            needed = messages_needed(wanted, (1 - guarantee.confidence) / len(guarantee.claims))
            print_lines(
                f"{wanted * 100:g}% is not claimed for {claim.output}={show(claim.value)}: that "
                f"takes at least {needed:,} such messages and no miss; give more, within --budget"
            )


def _record(tuned: tuner.Tuned) -> dict[str, object]:
    return {
        "format": FORMAT,
        "model": tuned.tuning.model,
        "rows": tuned.rows,
        "skipped": tuned.skipped,
        "before": {output: asdict(each) for output, each in tuned.before.items()},
        "after": {output: asdict(each) for output, each in tuned.after.items()},
        "gain": tuned.gain,
        "thresholds": tuned.tuning.thresholds,
        "learnt": bool(tuned.tuning.heads),
        "messages": tuned.messages,
        "guarantee": tuned.guarantee and tuned.guarantee.model_dump(),
        "rare": tuned.rare,
        "unwritten": tuned.unwritten,
        "why_not": tuned.why_not,
        "changes": tuned.changes,
        "saved": tuned.saved and str(tuned.saved),
        "usage": asdict(tuned.usage),
    }
