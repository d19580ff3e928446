"""The options of every command that reads a table, and of those that read its labels too."""

import functools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import click

from logitext.classifying.labelled import Labelled
from logitext.cli.options import read_pairs
from logitext.cli.printing import counted, note
from logitext.language.document import Document, Value
from logitext.tables.labels import Labels, header_names, read_labelled
from logitext.tables.messages import chosen_texts, wanted_columns
from logitext.tables.reading import FORMATS, Table, read_table

FORMAT = 1
"""The version of the JSON of `test` and `tune`. It rises when a key changes or goes."""


label_option = click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="[OUTPUT=]COLUMN",
    help="The column of an output's labels.  [default: the output's name, or label]",
)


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
        """Return the table, read for the variables of these documents and any other `names`."""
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

    def labelled(
        self, source: str, doc: Document, labels: tuple[str, ...], given: Mapping[str, Value]
    ) -> Labelled:
        """Return the table's labelled rows. `labels` are the values of `--label`."""
        named = named_labels(labels)
        table = self.open(source, doc, names=header_names(doc, named, self.chosen))
        rows = read_labelled(doc, table, named, self.chosen, given, note)
        if rows.skipped:
            note(f"skipping {counted(rows.skipped, 'row')} without a label")
        return rows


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


def named_labels(labels: tuple[str, ...]) -> Labels:
    is_lone = len(labels) == 1 and "=" not in labels[0]
    return labels[0] if is_lone else read_pairs("--label", labels)
