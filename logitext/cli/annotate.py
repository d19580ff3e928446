"""`logitext annotate`: turn a plain policy into a first draft of a document."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from logitext.analysis.annotate import drafting
from logitext.classifying.run import Options
from logitext.cli import Exit
from logitext.cli.files import OUTPUT
from logitext.cli.options import json_option, model_options, policy_argument
from logitext.cli.printing import ProgressBar, counted, report_usage
from logitext.errors import InputError
from logitext.files import read_text, replace_file

FORMAT = 2


@click.command()
@policy_argument
@click.option("-o", "--output", type=OUTPUT, help="Save the draft here instead of printing it.")
@click.option("--force", is_flag=True, help="Replace that file if it exists.")
@json_option
@model_options(tuned=False)
def annotate(
    policy: Path, output: Path | None, force: bool, as_json: bool, options: Options
) -> None:
    """Draft the clauses and logic of a plain POLICY, and try them. Its prose is not changed.

    What is uncertain is listed at the end of the draft, in comments that start with CHECK.

    \b
      logitext annotate market.md -o market.lt
    """
    text = _read(policy)
    if output:
        _require_free(output, force)
    with ProgressBar("steps") as bar:
        draft = drafting.annotate(text, progress=bar.show_stage, **options)
    if output:
        _require_free(output, force)  # Again, as the model may have taken minutes.
        replace_file(output, [draft.text.encode()])
    if as_json:
        click.echo(json.dumps(_record(draft, output)))
    elif output:
        click.echo(f"wrote {output}")
    else:
        click.echo(draft.text.encode(), nl=False)
    if draft.stopped:
        click.echo(f"the draft is unfinished: {draft.stopped}", err=True)
    doubts = counted(len(draft.doubts), "comment")
    done = f"{counted(len(draft.doc.leaves), 'clause')}, with {doubts} to check"
    report_usage(done, draft.usage)
    raise SystemExit(Exit.INCOMPLETE if draft.stopped else Exit.DONE)


def _read(policy: Path) -> str:
    if policy.suffix.lower() == ".lt":
        raise InputError(f"{policy} is a document already; `annotate` takes plain text or Markdown")
    return read_text(policy, drafting.MAX_CHARACTERS + 1)


def _require_free(output: Path, force: bool) -> None:
    if output.exists() and not force:
        raise InputError(f"{output} exists; name another file, or add --force to replace it")


def _record(draft: drafting.Draft, saved: Path | None) -> dict[str, object]:
    return {
        "format": FORMAT,
        "text": draft.text,
        "leaves": {name: leaf.clause for name, leaf in draft.doc.leaves.items()},
        "outputs": draft.doc.outputs,
        "doubts": [asdict(doubt) for doubt in draft.doubts],
        "stopped": draft.stopped,
        "saved": saved and str(saved),
        "usage": asdict(draft.usage),
    }
