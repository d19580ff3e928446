"""The options of every command that reads a table."""

import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import click

from logitext.cli.options import read_pairs
from logitext.cli.printing import note
from logitext.formats.reading import FORMATS, Table, read_table

column_option = click.option(
    "--column",
    "chosen",
    multiple=True,
    metavar="VARIABLE=COLUMN",
    help="Say which column holds a variable.",
    callback=lambda _, __, pairs: read_pairs("--column", pairs),
)


@dataclass(frozen=True)
class TableReader:
    """How the user wants a table read."""

    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def open(self, source: str, names: Collection[str] = (), *, growing: bool = False) -> Table:
        return read_table(
            source,
            names=names,
            format=self.format,
            encoding=self.encoding,
            sheet=self.sheet,
            growing=growing,
            notify=note,
        )


def table_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options for reading a table. The command gets them as one argument, `reader`."""

    @click.option(
        "--format", type=click.Choice(FORMATS), help="Read the file as this, whatever its ending."
    )
    @click.option(
        "--encoding", metavar="NAME", help="The file's encoding, such as cp1252.  [default: utf-8]"
    )
    @click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
    @functools.wraps(command)
    def gather(**arguments: Any) -> Any:
        how = {name: arguments.pop(name) for name in ("format", "encoding", "sheet")}
        return command(reader=TableReader(**how), **arguments)

    return gather
