"""`logitext check`: explain the verdict on one message, or write one with given values."""

import json

import click

import logitext as lt
from logitext.classifying.run import Options, Run
from logitext.cli import Exit
from logitext.cli.options import (
    evidence_option,
    json_option,
    model_options,
    policy_options,
    search_options,
)
from logitext.cli.printing import print_lines, report_usage
from logitext.language.document import Document, Value
from logitext.reports.results import AuditTrail, result_record

_EXITS = {"sat": Exit.DONE, "unsat": Exit.NO}


@click.command()
@policy_options
@search_options
@json_option
@evidence_option
@model_options(writes=True)
def check(
    doc: Document,
    given: dict[str, Value],
    style: str,
    rounds: int,
    as_json: bool,
    evidence: bool,
    options: Options,
) -> None:
    """Say why a message gets its verdict, or write a message that gets one.

    A text that is not given is written. Any other value that is given is a requirement.

    \b
      logitext check forum.lt --set M="Pay me or I post your photos."
      logitext check forum.lt --set action=remove
    """
    result = lt.check(doc, given, rounds=rounds, style=style, evidence=evidence, **options)
    if as_json:
        values = {name: value for name, value in given.items() if name not in doc.texts}
        trail = AuditTrail(doc, Run(options).model_for(doc), values)
        click.echo(json.dumps(result_record(result, trail)))
    else:
        written = [f"{name}: {text}\n" for name, text in result.texts.items() if name not in given]
        why = result.why if result else f"{result.status}: {result.why}"
        print_lines("\n".join([*written, why]))
    report_usage(result.status, result.usage)
    raise SystemExit(_EXITS.get(result.status, Exit.INCOMPLETE))
