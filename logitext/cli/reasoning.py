"""`logitext prove`, `regions` and `diff`: the commands that reason about a policy."""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import click

import logitext as lt
from logitext.analysis.diff import LIMIT as DIFF_LIMIT
from logitext.analysis.diff import Diff
from logitext.analysis.diff.replay import RowPair, for_each_version
from logitext.analysis.regions import LIMIT as REGIONS_LIMIT
from logitext.classifying.run import Options
from logitext.cli import Exit
from logitext.cli.files import FILE, FILE_OR_STDIN, OUTPUT, load_policy
from logitext.cli.options import (
    POSITIVE,
    examples_option,
    json_option,
    model_options,
    policy_argument,
    read_pairs,
    read_settings,
    set_option,
)
from logitext.cli.printing import counted, note, print_lines, report_usage
from logitext.cli.tables import TableReader, table_options
from logitext.errors import InputError
from logitext.files import replace_file
from logitext.language.document import Document, Value
from logitext.language.loading import load
from logitext.reports.diagram import draw
from logitext.tables.cells import as_json as to_json
from logitext.tables.messages import MessageColumns

_EXITS = {"proved": Exit.DONE, "refuted": Exit.NO, "undetermined": Exit.INCOMPLETE}


@click.command()
@policy_argument
@click.argument("goal")
@click.option(
    "--english/--formula",
    default=None,
    help="How to read the goal.  [default: English if it has two plain words in a row]",
)
@click.option("--write", is_flag=True, help="Write real messages for a counterexample.")
@json_option
@model_options(writes=True)
def prove(
    policy: Path, goal: str, english: bool | None, write: bool, as_json: bool, options: Options
) -> None:
    """Prove that a goal holds of every message or conversation, or show one that breaks it.

    A formula needs no model. A model turns English into a formula, which is shown: the answer is
    about that formula.

    \b
      logitext prove forum.lt 'Implies(threat, action == "remove")'
      logitext prove forum.lt "An advert is never removed." --write
    """
    proof = lt.prove(lt.load(policy), goal, english=english, write=write, **options)
    print_lines(to_json(proof.as_dict()) if as_json else proof)
    report_usage(proof.status, proof.usage)
    raise SystemExit(_EXITS[proof.status])


@click.command()
@policy_argument
@click.argument("output", required=False)
@click.option("--assume", metavar="CONDITION", help="Take only the cases in which this holds.")
@click.option("--opaque", multiple=True, metavar="NAME", help="Leave a definition unexpanded.")
@click.option("--limit", type=POSITIVE, default=REGIONS_LIMIT, help="The most regions to list.")
@examples_option
@click.option("-o", "--output", "picture", type=OUTPUT, help="Draw the decision in this .svg file.")
@json_option
@model_options(writes=True)
def regions(
    policy: Path, picture: Path | None, as_json: bool, options: Options, **wishes: Any
) -> None:
    """List every way in which an output is decided, with exact counts.

    OUTPUT is any Boolean or choice, and may be left out if the policy has one output.

    \b
      logitext regions forum.lt action --opaque scam -o decision.svg
      logitext regions forum.lt --assume "not threat" --examples
    """
    if picture and picture.suffix.lower() != ".svg":
        raise InputError(f"the picture is an SVG, so name it `{picture.stem}.svg`")
    found = lt.regions(load_policy(policy), **wishes, **options)
    print_lines(json.dumps(found.as_dict(), default=str) if as_json else found)
    if picture:
        replace_file(picture, [draw(found).encode()])
    if found.usage:
        report_usage(counted(len(found), "region"), found.usage)
    raise SystemExit(Exit.INCOMPLETE if any(each.no_example for each in found) else Exit.DONE)


@click.command()
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@click.option("--on", type=FILE_OR_STDIN, help="Replay these messages from the stored answers.")
@click.option("--ask", is_flag=True, help="Ask the model for any answers that are not stored.")
@click.option("--check", is_flag=True, help="Exit with 1 unless the versions are equivalent.")
@click.option(
    "--flag",
    "flags",
    multiple=True,
    metavar="OUTPUT=VALUE",
    help="What flags a message, as in `serve`.",
)
@click.option(
    "--limit",
    type=POSITIVE,
    default=DIFF_LIMIT,
    help="The most regions to list for each change of verdict.",
)
@examples_option
@json_option
@set_option
@table_options
@model_options(writes=True)
def diff(
    old: Path,
    new: Path,
    on: str | None,
    check: bool,
    as_json: bool,
    settings: tuple[str, ...],
    reader: TableReader,
    options: Options,
    **wishes: Any,
) -> None:
    """Say what an edit changes: which clauses, which verdicts, and which real messages.

    \b
      logitext diff forum.lt draft.lt
      logitext diff forum.lt draft.lt --on messages.csv
    """
    docs = load(old), load(new)
    given: dict[str, Value] = {}
    for doc, own in zip(docs, for_each_version(*docs, read_pairs("--set", settings)), strict=True):
        given |= read_settings(doc, map("=".join, own.items()))
    if reader.chosen and on is None:
        raise InputError("--column is for the file that --on names")
    rows = None if on is None else _messages(docs, reader, on, given)
    found = lt.diff(*docs, on=rows, given=given, **wishes, **options)
    print_lines(json.dumps(found.as_dict(), default=str) if as_json else found)
    if found.replay and found.replay.judges:
        note("to see the edit alone, give both versions one --tuning, or pass --no-tuning")
    if found.replay and found.replay.unasked:
        note("pass --ask to have the model judge the messages that the store cannot settle")
    if found.usage:
        report_usage("compared", found.usage)
    raise SystemExit(_status(found, check))


def _messages(
    docs: tuple[Document, Document], reader: TableReader, file: str, given: Mapping[str, Value]
) -> Iterator[RowPair]:
    """Return each row as each version reads it, so one's input cannot set the other's clause."""
    chosen, once = reader.chosen, cache(note)
    table = reader.open(file, *docs)
    before, after = (
        MessageColumns(doc, table.columns, table.sample, chosen=own, given=given, notify=once)
        for doc, own in zip(docs, for_each_version(*docs, chosen), strict=True)
    )
    return (RowPair(before.message(row.cells), after.message(row.cells)) for row in table)


def _status(found: Diff, check: bool) -> Exit:
    if check and not found.equivalent:
        return Exit.NO
    unsettled = found.replay and (found.replay.unasked or found.replay.unknown)
    unwritten = any(r.no_example for each in found.outputs.values() for r in each.regions)
    return Exit.INCOMPLETE if unsettled or unwritten else Exit.DONE
