"""`logitext lsp` and `logitext mcp`: serve an editor or an assistant."""

import gc
from pathlib import Path

import click

from logitext.classifying.run import Options
from logitext.cli.options import model_options
from logitext.errors import needs_extra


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
