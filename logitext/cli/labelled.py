"""What `test` and `tune` share: reading labelled rows, and scores as JSON."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click

from logitext.analysis.scores import Scores
from logitext.classifying.explanation import show
from logitext.classifying.labelled import Labelled
from logitext.cli.files import load_policy
from logitext.cli.options import policy_argument, read_pairs, read_settings, set_option
from logitext.cli.printing import counted, note
from logitext.cli.tables import TableReader, table_options
from logitext.language.document import Document, Value
from logitext.tables.labels import Labels, header_names, read_labelled

FORMAT = 1
"""The version of both commands' JSON. It rises when a key changes its meaning or goes."""


label_option = click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="[OUTPUT=]COLUMN",
    help="The column of an output's labels.  [default: the output's name, or label]",
)


def named_labels(labels: tuple[str, ...]) -> Labels:
    is_lone = len(labels) == 1 and "=" not in labels[0]
    return labels[0] if is_lone else read_pairs("--label", labels)


@dataclass(frozen=True)
class PolicyToScore:
    """A policy, and how the user wants rows for it read."""

    doc: Document
    given: Mapping[str, Value]
    labels: Labels
    reader: TableReader

    def read(self, file: str) -> Labelled:
        doc, labels, chosen = self.doc, self.labels, self.reader.chosen
        table = self.reader.open(file, doc, names=header_names(doc, labels, chosen))
        rows = read_labelled(doc, table, labels, chosen, self.given, note)
        if rows.skipped:
            note(f"skipping {counted(rows.skipped, 'row')} without a label")
        return rows


def task_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the policy and how to read its rows. The command gets one argument, `task`."""

    @policy_argument
    @label_option
    @set_option
    @table_options
    @functools.wraps(command)
    def gather(
        policy: Path, labels: tuple[str, ...], settings: tuple[str, ...], **rest: Any
    ) -> Any:
        doc = load_policy(policy, tuned=False)
        given, reader = read_settings(doc, settings), rest.pop("reader")
        return command(task=PolicyToScore(doc, given, named_labels(labels), reader), **rest)

    return gather


def scores_record(scores: Mapping[str, Scores]) -> dict[str, object]:
    return {
        output: asdict(each) | {"by_value": {show(v): asdict(s) for v, s in each.by_value.items()}}
        for output, each in scores.items()
    }
