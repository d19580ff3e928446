"""`logitext regions`: every way in which an output is decided, with counts and a picture."""

import json
from pathlib import Path
from typing import Any

import click

import logitext as lt
from logitext.analysis.regions import LIMIT
from logitext.classifying.run import Options
from logitext.cli import Exit
from logitext.cli.files import OUTPUT, load_policy
from logitext.cli.options import (
    POSITIVE,
    examples_option,
    json_option,
    model_options,
    policy_argument,
)
from logitext.cli.printing import counted, print_lines, report_usage
from logitext.errors import InputError
from logitext.files import replace_file
from logitext.reports.diagram import draw


@click.command()
@policy_argument
@click.argument("output", required=False)
@click.option("--assume", metavar="CONDITION", help="Take only the cases in which this holds.")
@click.option("--opaque", multiple=True, metavar="NAME", help="Leave a definition unexpanded.")
@click.option("--limit", type=POSITIVE, default=LIMIT, help="The most regions to list.")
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
