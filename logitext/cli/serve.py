"""`logitext serve`: answer moderation requests over HTTP, and open the workbench."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from logitext.classifying.run import Options
from logitext.cli.files import FILE, OUTPUT
from logitext.cli.options import POSITIVE, model_options


@click.command()
@click.argument("policies", type=FILE, nargs=-1, metavar="[POLICY]...")
@click.option(
    "--host", default="127.0.0.1", help="The address to listen on. Any but loopback needs a token."
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, help="The port; 0 picks a free one."
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="A name that clients know the server by. Needs a token.",
)
@click.option(
    "--workbench/--no-workbench",
    default=None,
    help="The editor can rewrite policies.  [default: on, unless other machines are served]",
)
@click.option("--messages", type=FILE, help="A file for the workbench to judge and label.")
@click.option("--labels", type=OUTPUT, help="Where the workbench keeps the first policy's labels.")
@click.option(
    "--flag",
    "flags",
    multiple=True,
    metavar="OUTPUT=VALUE",
    help="What makes a message `flagged`.  [default: true, or any option but `allow`]",
)
@click.option(
    "--category",
    "categories",
    multiple=True,
    metavar="CATEGORY=OUTPUT",
    help="Set one of OpenAI's categories, as in hate=hateful or violence=action/remove.",
)
@click.option(
    "--shadow",
    "shadows",
    multiple=True,
    metavar="[POLICY=]FILE",
    help="Also judge under this candidate, on spare capacity, and count what it would change.",
)
@click.option("--decision-log", type=OUTPUT, help="Add each decision's audit record to this file.")
@click.option("--log-messages", is_flag=True, help="Keep the messages in the decision log too.")
@click.option(
    "--max-body", type=POSITIVE, default=2**20, metavar="BYTES", help="A larger request gets a 413."
)
@click.option(
    "--max-queue",
    type=POSITIVE,
    metavar="MESSAGES",
    help="Messages past this many get a 429.  [default: twice what keeps the model busy]",
)
@model_options(writes=True, confirms=True)
def serve(policies: tuple[Path, ...], options: Options, **choices: Any) -> None:
    """Serve policies in OpenAI's moderation format, with a workbench for the browser.

    A policy is served under its file's name without the ending, and reloads when it is edited.
    With no policy, the workbench drafts one from plain text.
    If LOGITEXT_SERVER_TOKEN is set, clients must send it as their API key.

    \b
      logitext serve forum.lt --messages messages.csv
      logitext serve forum.lt hate.lt --port 9000 --flag action=remove
      logitext serve assistant.lt --shadow draft.lt --decision-log decisions.jsonl
    """
    from logitext import server

    if (timeout := options.pop("timeout")) is not None:
        choices["timeout"] = timeout
    settings = server.Settings(token=os.environ.get("LOGITEXT_SERVER_TOKEN") or None, **choices)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("logitext").setLevel(logging.INFO)
    with suppress(KeyboardInterrupt):  # the usual way to stop a server
        server.serve(policies, settings, **options)


for _option in serve.params:
    if isinstance(_option, click.Option) and _option.name == "timeout":
        _option.help = "The time limit for each request.  [default: 60]"
