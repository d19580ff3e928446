"""`logitext cover`: write a test suite that covers a policy, and account for every target."""

import asyncio
import sys
from collections.abc import Callable, Sequence
from contextlib import aclosing, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import cast

import click

from logitext.api.checking import CRITERIA, CheckOptions, CoverJob
from logitext.classifying.run import Options
from logitext.cli import Exit
from logitext.cli.files import FILE_OR_STDIN, OUTPUT
from logitext.cli.options import (
    POSITIVE,
    json_option,
    model_options,
    policy_options,
    search_options,
)
from logitext.cli.printing import ProgressBar, counted, note, print_lines, report_usage
from logitext.cli.tables import TableReader, label_option, named_labels, table_options
from logitext.errors import InputError, LogitextError, NoValue, Unsatisfiable
from logitext.language.document import Document, Value
from logitext.monitor.suites import Conversation
from logitext.reports.review import saving_disputes
from logitext.reports.suites.files import SuiteFile
from logitext.reports.suites.records import (
    ConversationColumns,
    Suite,
    SuiteColumns,
    case_lines,
    conversation_lines,
)
from logitext.solver.result import Result
from logitext.tables.cells import as_json as json_line
from logitext.tables.labels import examples_in, header_names, seeds_in


@click.command()
@policy_options
@click.option(
    "-o",
    "--output",
    "outputs",
    type=OUTPUT,
    multiple=True,
    help="Write .csv, .tsv, .xlsx, .jsonl, .json, .yaml (promptfoo) or .html. Can be repeated.",
)
@click.option("--report", type=OUTPUT, help="Write the status of every target to this .json file.")
@click.option(
    "--variants", is_flag=True, help="Also save each case with typos, disguises and padding."
)
@json_option
@click.option("--criterion", type=click.Choice(CRITERIA), help="What to cover.  [default: mcdc]")
@click.option(
    "--strength", type=POSITIVE, help="How many leaves `pairwise` combines.  [default: 2]"
)
@click.option("--seed-with", type=FILE_OR_STDIN, help="Count these messages first; write the rest.")
@label_option
@click.option("--no-labels", is_flag=True, help="Ignore any labels of those messages.")
@click.option("--review", type=OUTPUT, help="Write the texts that the judges disagree on here.")
@table_options
@search_options
@click.option("--example", "examples", multiple=True, help="A message in the voice to write in.")
@click.option(
    "--examples", "examples_file", type=FILE_OR_STDIN, help="A file of messages in that voice."
)
@model_options(writes=True, confirms=True)
def cover(
    doc: Document,
    given: dict[str, Value],
    outputs: tuple[Path, ...],
    report: Path | None,
    variants: bool,
    as_json: bool,
    criterion: str | None,
    strength: int | None,
    seed_with: str | None,
    labels: tuple[str, ...],
    no_labels: bool,
    review: Path | None,
    reader: TableReader,
    style: str,
    examples: tuple[str, ...],
    examples_file: str | None,
    rounds: int,
    options: Options,
) -> None:
    """Write test messages that cover a policy, each with its expected verdict.

    Messages are stored as they are written, so a run that was stopped resumes by being run again.

    \b
      logitext cover forum.lt -o suite.csv -o suite.html --review disputed.csv
      logitext cover forum.lt --set action=remove --style "in-game chat, casual"
      logitext cover forum.lt --seed-with messages.csv -o promptfoo-tests.yaml
    """
    tables = [table for table in (seed_with, examples_file) if table is not None]
    if not tables and reader != TableReader():
        raise InputError(
            "--column, --format, --encoding and --sheet are for reading --seed-with or --examples"
        )
    if labels and (no_labels or seed_with is None):
        raise InputError("--label is for reading the labels of --seed-with")
    if review and doc.memories:
        raise InputError("--review lists lone messages, and this policy is about conversations")
    files = [SuiteFile.of_cases(path, doc, variants=variants) for path in outputs]
    if variants and not any(file.has_variants for file in files):
        raise InputError("--variants is for lone messages that -o saves as a table or as .yaml")
    files += [SuiteFile.of_report(report)] if report else []

    wishes = cast(CheckOptions, {**options, "rounds": rounds, "style": style, "examples": examples})
    if seed_with is not None:
        named = named_labels(labels)
        table = reader.open(seed_with, doc, names=header_names(doc, named, reader.chosen))
        wishes["seed_with"] = seeds_in(
            table, doc, given, reader.chosen, False if no_labels else named, note
        )
        reader = TableReader()
    if examples_file is not None:
        table = reader.open(examples_file, doc)
        wishes["examples"] = [*examples, *examples_in(table, doc, reader.chosen, note)]
    if strength is not None:
        criterion, wishes["strength"] = criterion or "pairwise", strength

    job = CoverJob(doc, given, criterion, wishes)
    show = _printer(doc, as_json) if as_json or not outputs else None
    try:
        # Under `asyncio.run`, Ctrl-C takes effect between results and never within one.
        with saving_disputes(review, doc, job.disputed, note) if review else nullcontext():
            asyncio.run(_follow(job, show, is_seeded=seed_with is not None))
    except (Unsatisfiable, NoValue) as error:
        is_unsat = isinstance(error, Unsatisfiable)
        print_lines(f"{'unsat' if is_unsat else 'unknown'}: {error}", err=True)
        raise SystemExit(Exit.NO if is_unsat else Exit.INCOMPLETE) from None
    except (KeyboardInterrupt, BrokenPipeError, LogitextError) as error:
        with suppress(NoValue):
            suite = job.suite()
            # An account of a search that found nothing would only bury the cause.
            if suite.report.cases or suite.report.failing or not isinstance(error, LogitextError):
                _finish(suite, files, may_replace=False)
        raise
    suite = job.suite()
    _finish(suite, files, may_replace=True)
    if suite.report.disputed and not review:
        note("to label the texts that the judges disagree on, run again with --review FILE")
    if suite.report.failing:
        raise SystemExit(Exit.NO)
    raise SystemExit(Exit.DONE if suite.report.complete else Exit.INCOMPLETE)


def _printer(doc: Document, as_json: bool) -> Callable[[Result], None]:
    cases, turns = SuiteColumns(doc), ConversationColumns(doc)

    def show(result: Result) -> None:
        if isinstance(result, Conversation):
            lines = (
                map(json_line, turns.rows(result)) if as_json else conversation_lines(doc, result)
            )
        elif as_json:
            values = {name: result[name] for name in result if name not in result.disputed}
            lines = iter([json_line(cases.cells(values, result.covers, for_json=True))])
        else:
            lines = case_lines(doc, result)
        encoding = "utf-8" if as_json else sys.stdout.encoding
        click.echo("\n".join(lines).encode(encoding, "backslashreplace"))

    return show


def _finish(suite: Suite, files: Sequence[SuiteFile], *, may_replace: bool) -> None:
    report, noun = suite.report, "conversation" if suite.doc.memories else "case"
    print_lines(report, err=True)
    if report.cases and report.score and report.score.total:
        print_lines(report.score, err=True)
    if report.cases and not suite.confirmer:
        note("no independent judge confirmed these cases; name one with --confirm-with")
    if suite.doc.memories:
        for target in (target for target in report.targets if target.status != "covered"):
            note(f"{target.status}: {target.label}" + (f": {target.cause}" if target.cause else ""))
    elif refused := next((target for target in report.targets if target.cause), None):
        note(f"the first target that the writer refused was `{refused.label}`: {refused.cause}")
    for file in files:
        if path := file.save(suite, may_replace=may_replace, notify=note):
            note(f"wrote {path}" if path == file.path else f"wrote {path}, and kept {file.path}")
        else:
            note(f"did not write {file.path}, as there is no {noun}")
    report_usage(counted(len(report.cases) + len(report.failing), noun), report.usage)


async def _follow(job: CoverJob, show: Callable[[Result], None] | None, *, is_seeded: bool) -> None:
    """Run the job under a progress bar, and say what the user's own messages cover."""

    async def tick() -> None:
        while True:
            bar.remark(f"texts written: {job.cover.usage.written:,}")
            await asyncio.sleep(0.5)

    @cache
    def open_targets() -> set[str]:
        """Return the targets, once any seeds are judged. A report is too slow to make often."""
        report = job.cover.report
        bar.show_stage("", report.seeded, report.possible)
        if job.fell_back:
            note("no output can change, so using `regions` instead of `mcdc`")
        if is_seeded:
            covered = f"{report.seeded:,} of {report.possible:,}"
            note(f"your own messages cover {covered} possible targets")
        return {target.label for target in report.targets}

    # The last targets are the hardest, so an estimate of the time left would mislead.
    with ProgressBar("targets", time_left=False) as bar:
        ticking = asyncio.create_task(tick())
        try:
            async with aclosing(job.results()) as results:
                async for result in results:
                    waiting = open_targets()  # A case may be for a mistake, which is no target.
                    bar.advance(len(waiting.intersection(result.covers)) if result.covers else 1)
                    waiting.difference_update(result.covers)
                    if show:
                        with bar.hidden():
                            show(result)
            open_targets()
        finally:
            ticking.cancel()
