"""`logitext init`: copy the examples out of the installed package."""

import shlex
import shutil
from pathlib import Path

import click

from logitext.files import shipped_folder


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Copy example policies and messages into FOLDER. A file that exists is left alone.

    \b
      logitext init demo
    """
    folder.mkdir(parents=True, exist_ok=True)
    for example in sorted(shipped_folder("examples").iterdir()):
        copy = folder / example.name
        if copy.exists():
            click.echo(f"kept  {copy}")
        else:
            shutil.copyfile(example, copy)
            click.echo(f"wrote {copy}")
    files = [str(folder / "forum.lt"), str(folder / "messages.csv")]
    click.echo(f"\nNow try: {shlex.join(['logitext', 'classify', *files])}")
    chats = [str(folder / "assistant.lt"), str(folder / "assistant.jsonl")]
    click.echo(f"Or, for an assistant: {shlex.join(['logitext', 'classify', *chats])}")
