"""The options of every command that reads a table."""

import functools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import click

from logitext.cli.options import read_pairs
from logitext.cli.printing import note
from logitext.language.document import Document
from logitext.tables.messages import chosen_texts, wanted_columns
from logitext.tables.reading import FORMATS, Table, read_table


@dataclass(frozen=True)
class TableReader:
    """How the user wants a table read."""

    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    chosen: Mapping[str, str] = field(default_factory=dict)
    """The columns that they have named, by variable."""

    def open(
        self, source: str, *docs: Document, names: Collection[str] = (), growing: bool = False
    ) -> Table:
        """The table, read for the variables of these documents and for any further `names`."""
        return read_table(
            source,
            names=[*(name for doc in docs for name in wanted_columns(doc, self.chosen)), *names],
            texts=[column for doc in docs for column in chosen_texts(doc, self.chosen)],
            format=self.format,
            encoding=self.encoding,
            sheet=self.sheet,
            growing=growing,
            notify=note,
        )


def format_options(command: Callable[..., Any]) -> Callable[..., Any]:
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
        chosen = read_pairs("--column", arguments.pop("column", ()))
        return command(reader=TableReader(**how, chosen=chosen), **arguments)

    return gather


def table_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add those and `--column`, for a table that holds a policy's variables."""
    return click.option(
        "--column",
        multiple=True,
        metavar="VARIABLE=COLUMN",
        help="Say which column holds a variable.",
    )(format_options(command))
