"""`logitext mcp`: serve an assistant."""

from pathlib import Path

import click

from logitext.classifying.run import Options
from logitext.cli.options import model_options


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
    from logitext.mcp import create_server

    create_server(folder, options).run()
