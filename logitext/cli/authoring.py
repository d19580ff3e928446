"""`logitext lint`, `lsp` and `mcp`: help an author, an editor or an assistant with a policy."""

import gc
from pathlib import Path

import click

import logitext as lt
from logitext.classifying.run import Options
from logitext.cli import Exit
from logitext.cli.files import FILE, load_policy
from logitext.cli.options import json_option, model_options, read_settings, set_option
from logitext.errors import InputError, needs_extra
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


@click.command()
# Editors pass this to a server that they reach by standard input and output.
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)
def lsp() -> None:
    """Speak the Language Server Protocol over standard input and output.

    An editor starts this. It then shows lint as you type, colours, and what each name means, and
    it completes and renames. No model is asked.
    """
    with needs_extra("lsp", "the language server"):
        from logitext.lsp.server import server

    # Each edit makes many short-lived objects. The libraries' own need no collecting.
    gc.freeze()
    gc.set_threshold(100_000)
    server.start_io()


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@model_options(writes=True)
def mcp(folder: Path, options: Options) -> None:
    """Speak the Model Context Protocol over standard input and output.

    An assistant starts this, and can then classify, check, lint, prove, diff and cover with the
    policies in FOLDER. It can read no other file and choose no model. Limits apply to each call.

    \b
      logitext mcp policies --model local:quick --timeout 50
    """
    with needs_extra("mcp", "the MCP server"):
        from logitext.mcp import create_server

    create_server(folder, options).run()
