"""`logitext lint`: find what is wrong with policies, without a model."""

from pathlib import Path

import click

import logitext as lt
from logitext.cli.exits import Exit
from logitext.cli.files import FILE
from logitext.cli.options import json_option
from logitext.formats.cells import as_json as to_json
from logitext.formats.cells import printable


@click.command()
@click.argument("policies", metavar="POLICY...", type=FILE, nargs=-1, required=True)
@json_option
def lint(policies: tuple[Path, ...], as_json: bool) -> None:
    """Find mistakes, dead rules and broken goals in policies. No model is asked.

    Silence a finding with `# lint: ignore CODE` on its line or the one before, or in prose with
    the same between `<!--` and `-->`. Notes alone do not fail.

    \b
      logitext lint forum.lt
    """
    reports = {policy: lt.lint(policy) for policy in policies}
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
