"""The `logitext` command. Each subcommand reads its arguments, calls the library and prints."""

import errno
import io
import os
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from importlib import import_module
from typing import Any, NoReturn

import click

from logitext.errors import LogitextError, SettingNeeded, StaleTuning
from logitext.language.diagnostics import DocumentError

# Each is the function of its name, in the module of its name unless `_MODULES` gives another.
# A module is imported only when its command is run.
_COMMANDS = {
    "init": "Copy example policies and messages.",
    "classify": "Give each message in a file a verdict, with its reason.",
    "check": "Explain the verdict on one message, or write a message.",
    "monitor": "Follow conversations, with a verdict after each message.",
    "cover": "Write test messages that cover a policy.",
    "test": "Score a policy on labelled rows.",
    "tune": "Fit the clauses' thresholds to labelled rows.",
    "annotate": "Draft a document from a plain policy.",
    "lint": "Find mistakes, dead rules and broken goals.",
    "prove": "Prove a goal, or find a message that breaks it.",
    "regions": "List the ways in which an output is decided.",
    "diff": "Say what an edit changes.",
    "serve": "Serve policies over HTTP, with a workbench.",
    "lsp": "Serve an editor, as a language server.",
    "mcp": "Serve an assistant, by the Model Context Protocol.",
    "cache": "Show the store of answers, or erase from it.",
}
_MODULES = {
    "lsp": "authoring",
    "mcp": "authoring",
    "regions": "reasoning",
    "diff": "reasoning",
    "lint": "authoring",
    "prove": "reasoning",
}
_STANDARD_STREAMS = [
    ("stdin", os.O_WRONLY, "r"),
    ("stdout", os.O_RDONLY, "w"),
    ("stderr", os.O_WRONLY, "w"),
]
_PRINTING_FAULTS = {errno.ENOSPC: "the disk is full", errno.EBADF: "standard output is closed"}


class Exit(IntEnum):
    """The exit statuses of every command."""

    DONE = 0
    NO = 1
    BAD_INPUT = 2
    INCOMPLETE = 3


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Print one plain line, without Python's file name and source."""
    from logitext.cli.printing import note

    note(str(message))


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        module = f"{__name__}.{_MODULES.get(name, name)}"
        return getattr(import_module(module), name) if name in _COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _prepare_streams()
        with _reporting_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _reporting_errors(), warnings.catch_warnings(action="default", category=StaleTuning):
            warnings.showwarning = _show_warning
            return super().invoke(ctx)


def _prepare_streams() -> None:
    """Python makes a closed stream `None`. Make it fail when used, or for notes, drop them."""
    for name, access, mode in _STANDARD_STREAMS:
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A redirected stream on Windows is cp1252, which lacks most letters of a message.
        sys.stdout.reconfigure(errors="backslashreplace")


@contextmanager
def _reporting_errors() -> Iterator[None]:
    """End with one line and a status for whatever the user or the system can cause."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except SettingNeeded as error:
        _stop(Exit.BAD_INPUT, f"error: {error.for_command_line()}")
    except LogitextError as error:
        _stop(Exit.BAD_INPUT, error if isinstance(error, DocumentError) else f"error: {error}")
    except KeyboardInterrupt:
        _stop(Exit.INCOMPLETE, "interrupted")
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        _stop(Exit.INCOMPLETE)
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        if error.filename is not None:
            _stop(Exit.BAD_INPUT, f"error: cannot use {error.filename}: {cause}")
        if error.errno in _PRINTING_FAULTS:
            cause = f"cannot print the results: {_PRINTING_FAULTS[error.errno]}"
        _stop(Exit.INCOMPLETE, f"error: {cause}")


def _stop(status: Exit, message: object = None) -> NoReturn:
    with suppress(OSError):
        click.echo(message, err=True, nl=message is not None)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would try the unwritten output again on exit, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    raise click.exceptions.Exit(status)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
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
    click.get_current_context().obj = time.monotonic()
