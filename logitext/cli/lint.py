"""`logitext lint`: find what is wrong with policies."""

from pathlib import Path

import click

import logitext as lt
from logitext.classifying.run import Options
from logitext.cli import Exit
from logitext.cli.files import FILE, load_policy
from logitext.cli.options import json_option, model_options, read_settings, set_option
from logitext.errors import InputError
from logitext.tables.cells import as_json as to_json
from logitext.tables.cells import printable


@click.command()
@click.argument("policies", metavar="POLICY...", type=FILE, nargs=-1, required=True)
@json_option
@click.option(
    "--flag",
    multiple=True,
    metavar="OUTPUT=VALUE",
    help="A value that no harmless message should get.  [default: as for serve]",
)
@set_option
@model_options(optional=True)
def lint(
    policies: tuple[Path, ...],
    as_json: bool,
    flag: tuple[str, ...],
    settings: tuple[str, ...],
    options: Options,
) -> None:
    """Find mistakes, dead rules and broken goals in policies.

    No model is asked unless --model names one. Each policy is then tried on harmless messages.

    Silence a finding with `# lint: ignore CODE` on its line or the one before, or in prose with
    the same between `<!--` and `-->`. Notes alone do not fail.

    \b
      logitext lint forum.lt
      logitext lint forum.lt --model local
    """
    if (flag or settings) and not options:
        raise InputError("--flag and --set need --model")
    reports = {}
    for policy in policies:
        given = read_settings(load_policy(policy), settings) if settings else None
        reports[policy] = lt.lint(policy, flag=flag, given=given, **options)
    for policy, findings in reports.items():
        if as_json:
            click.echo(to_json({"policy": str(policy), **findings.as_dict()}))
        elif findings:
            click.echo(f"{findings}\n")
        click.echo(printable(f"{policy}: {findings.summary}"), err=True)
    if not all(findings.ok for findings in reports.values()):
        raise SystemExit(Exit.NO)
    if not all(findings.complete for findings in reports.values()):
        raise SystemExit(Exit.INCOMPLETE)
