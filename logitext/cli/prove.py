"""`logitext prove`: prove a goal about a policy, or show how it fails."""

from pathlib import Path

import click

import logitext as lt
from logitext.classifying.run import Options
from logitext.cli import Exit
from logitext.cli.options import json_option, model_options, policy_argument
from logitext.cli.printing import print_lines, report_usage
from logitext.tables.cells import as_json as to_json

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
