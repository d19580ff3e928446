"""What `logitext cover` does with a policy about conversations."""

import asyncio
import sys
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, aclosing
from pathlib import Path
from typing import cast

import click

from logitext.api import checking
from logitext.cli.exits import Exit
from logitext.cli.options import counted, report_usage
from logitext.cli.tables import note
from logitext.errors import IncompleteCover, InputError, Unsatisfiable
from logitext.formats.suites.conversations import ConversationColumns, conversation_lines
from logitext.formats.suites.records import Suite
from logitext.formats.writing import write_table
from logitext.language.document import Document, Value
from logitext.models.naming import resolve_model
from logitext.solver.arguments import CheckOptions
from logitext.solver.conversations.cover import Conversation
from logitext.solver.coverage.cover import Cover


class _NothingWritten(Exception):
    """Leaves the files as they were."""


def cover_conversations(
    doc: Document,
    given: Mapping[str, Value],
    criterion: str | None,
    options: CheckOptions,
    outputs: Sequence[Path],
    report_file: Path | None,
    as_json: bool,
) -> Exit:
    for path in outputs:
        if path.suffix.lower() in (".yaml", ".yml", ".html", ".htm"):
            raise InputError(f"{path} cannot hold conversations; write a table such as .csv")
    started, columns = time.monotonic(), ConversationColumns(doc)
    cover = checking.acheck(doc, given, criterion or True, **options)
    targets: list[str | Path] = [*outputs, *["-"] * as_json]
    try:
        with ExitStack() as files:
            files.enter_context(warnings.catch_warnings(action="ignore", category=IncompleteCover))
            sinks = [files.enter_context(write_table(t, columns.all, notify=note)) for t in targets]

            def send(found: Conversation) -> None:
                for row in columns.rows(found):
                    for write in sinks:
                        write(row)
                if not sinks:
                    click.echo("\n".join(conversation_lines(doc, found)))
                sys.stdout.flush()

            asyncio.run(_follow(cover, send))
            if not cover.report.cases:
                raise _NothingWritten
    except _NothingWritten:
        note("no conversation was written")
    except Unsatisfiable as error:
        note(f"unsat: {error}")
        return Exit.NO

    report = cover.report
    missing = (target for target in report.targets if target.fate != "covered")
    for line in str(report).split("\n"):
        note(line)
    for target in missing:
        note(f"{target.fate}: {target.label}" + (f": {target.cause}" if target.cause else ""))
    if report_file:
        from logitext.formats.suites.files import SuiteFile  # its writers are slow to import

        judge = resolve_model(options.get("model"))
        suite = Suite(
            doc, given, judge.name, resolve_model(options.get("writer") or judge).name, report
        )
        SuiteFile.of_report(report_file).save(suite, may_replace=True, notify=note)
    report_usage(
        counted(len(report.cases), "conversation"), cover.usage, time.monotonic() - started
    )
    return Exit.DONE if report.complete else Exit.INCOMPLETE


async def _follow(cover: Cover, send: Callable[[Conversation], None]) -> None:
    async with aclosing(cover):
        async for result in cover:
            send(cast(Conversation, result))
