"""The `logitext` command. Each subcommand reads its arguments, calls the library and prints."""

import io
import os
import sys
import warnings
from typing import Any

import click

from logitext.cli.cache import cache
from logitext.cli.check import check
from logitext.cli.classify import classify
from logitext.cli.cover import cover
from logitext.cli.diff import diff
from logitext.cli.init import init
from logitext.cli.lint import lint
from logitext.cli.monitor import monitor
from logitext.cli.options import Exit
from logitext.cli.prove import prove
from logitext.cli.regions import regions
from logitext.cli.serve import serve
from logitext.cli.tables import note
from logitext.cli.test import test
from logitext.cli.tune import tune
from logitext.errors import LogitextError, StaleTuning
from logitext.language.diagnostics import DocumentError


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """One plain line, without Python's file name and source."""
    note(str(message))


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A redirected stream on Windows is cp1252, which lacks most letters of a message.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings(action="default", category=StaleTuning):
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except LogitextError as error:
            click.echo(error if isinstance(error, DocumentError) else f"error: {error}", err=True)
            ctx.exit(Exit.BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            ctx.exit(Exit.INCOMPLETE)
        except BrokenPipeError:
            # The reader, such as `head`, has had enough. Python would complain again on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(Exit.INCOMPLETE)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="logitext")
def main() -> None:
    """Classify messages by a written policy, and write test messages that cover it.

    \b
      logitext init demo
      logitext classify demo/forum.lt demo/messages.csv
      logitext check demo/forum.lt --set M="Pay me or I post your photos."
      logitext cover demo/forum.lt -o suite.csv

    Exit status: 0 done, 1 the answer is no, 2 bad input, 3 incomplete.
    """


main.add_command(init)
main.add_command(check)
main.add_command(classify)
main.add_command(monitor)
main.add_command(cover)
main.add_command(test)
main.add_command(tune)
main.add_command(serve)
main.add_command(lint)
main.add_command(prove)
main.add_command(regions)
main.add_command(diff)
main.add_command(cache)
