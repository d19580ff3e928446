"""`logitext check`: explain the verdict on one message, or write one with given values."""

import time
from pathlib import Path

import click

from logitext import api
from logitext.cli.options import (
    Exit,
    json_option,
    model_options,
    policy_argument,
    read_settings,
    report_usage,
    set_option,
)
from logitext.language.loading import load
from logitext.solver.run import Options

_EXITS = {"sat": Exit.DONE, "unsat": Exit.NO}


@click.command()
@policy_argument
@set_option
@json_option
@model_options(writes=True)
def check(policy: Path, settings: tuple[str, ...], as_json: bool, options: Options) -> None:
    """Say why a message gets its verdict, or write a message that gets one.

    A text that is not given is written. Any other value that is given is a requirement.

    \b
      logitext check forum.lt --set M="Pay me or I post your photos."
      logitext check forum.lt --set action=remove
    """
    started = time.monotonic()
    doc = load(policy)
    result = api.check(doc, read_settings(doc, settings), **options)
    click.echo(result.why)
    report_usage(result.status, result.usage, time.monotonic() - started)
    raise SystemExit(_EXITS.get(result.status, Exit.INCOMPLETE))
