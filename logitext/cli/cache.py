"""`logitext cache`: see what the store holds, and erase from it."""

import dataclasses
import datetime
import json
import time
from contextlib import closing
from itertools import chain
from pathlib import Path

import click

from logitext.cli.files import FILE_OR_STDIN
from logitext.cli.options import cache_option, json_option
from logitext.cli.printing import counted
from logitext.cli.tables import TableReader, format_options
from logitext.errors import InputError
from logitext.models.store import Store, store_folder
from logitext.tables.messages import texts_in

_SECONDS_A_DAY = 86_400


@click.command()
@click.option("--clear", is_flag=True, help="Erase everything.")
@click.option(
    "--older-than",
    "days",
    type=click.FloatRange(min=0),
    metavar="DAYS",
    help="Erase what was last written longer ago than this.",
)
@click.option("--forget", multiple=True, metavar="TEXT", help="Erase all about this message.")
@click.option(
    "--forget-file", type=FILE_OR_STDIN, help="Erase all about any message in this table."
)
@format_options
@cache_option
@json_option
def cache(
    clear: bool,
    days: float | None,
    forget: tuple[str, ...],
    forget_file: str | None,
    reader: TableReader,
    cache: Path | None,
    as_json: bool,
) -> None:
    """Show the store of answers, or erase from it.

    It holds hashes and probabilities, and never a message that was classified. Anyone who can
    read its folder can read the test messages that a model wrote from the policy alone. What a
    model wrote or read from one of your messages is encrypted under that message.

    \b
      logitext cache
      logitext cache --older-than 30
      logitext cache --forget-file erasure-requests.csv
    """
    if clear + (days is not None) + bool(forget or forget_file) > 1:
        raise InputError("choose one of --clear, --older-than and --forget or --forget-file")
    if cache and not store_folder(cache).is_dir():
        raise InputError(f"there is no store in {cache}")
    with closing(Store(cache)) as store:
        erased = None
        if clear:
            erased = store.erase_all()
        elif days is not None:
            erased = store.erase_before(time.time() - days * _SECONDS_A_DAY)
        elif forget or forget_file:
            listed = texts_in(reader.open(forget_file)) if forget_file else ()
            erased = store.forget(chain(forget, listed))
        summary = store.summary()

    oldest, newest = _date(summary.oldest), _date(summary.newest)
    if as_json:
        facts = dataclasses.asdict(summary) | {"oldest": oldest, "newest": newest}
        click.echo(json.dumps({"folder": str(store.folder), **facts, "erased": erased or 0}))
        return
    if erased is not None:
        click.echo(f"erased   {counted(erased, 'record')}")
    click.echo(f"folder   {store.folder}")
    click.echo(f"size     {summary.bytes / 1e6:,.1f} MB")
    click.echo(
        f"judged   {counted(summary.answers, 'answer')} in {counted(summary.records, 'record')}"
    )
    click.echo(f"written  {counted(summary.written, 'text')}")
    if oldest:
        click.echo(f"dated    {oldest} to {newest}")


def _date(moment: float | None) -> str | None:
    if moment is None:
        return None
    return datetime.datetime.fromtimestamp(moment, datetime.UTC).isoformat(timespec="seconds")
