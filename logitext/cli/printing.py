"""Print results, notes and progress, so that nothing in a user's text can steer the terminal."""

import sys
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Self

import click

from logitext.models.budget import Usage
from logitext.tables.cells import printable


class ProgressBar:
    """The bar of every command. It is drawn on standard error, if that is a terminal."""

    def __init__(self, unit: str, total: int | None = None, *, time_left: bool = True) -> None:
        from tqdm import tqdm

        layout = None if time_left else "{bar} {n_fmt}/{total_fmt}{unit} [{elapsed}{postfix}]"
        self._bar = tqdm(
            total=total,
            unit=f" {unit}",
            bar_format=layout,
            disable=None,
            leave=False,
            smoothing=0.05,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def advance(self, steps: int) -> None:
        self._bar.update(steps)

    def show_stage(self, stage: str, done: int, total: int) -> None:
        bar = self._bar
        if not bar.disable and (stage != bar.desc or total != bar.total):
            bar.set_description_str(stage, refresh=False)
            bar.reset(total)
        bar.update(done - bar.n)

    def remark(self, words: str) -> None:
        self._bar.set_postfix_str(words)

    def hidden(self) -> AbstractContextManager[object]:
        """Return a context in which results can be printed without running into the bar."""
        return self._bar.external_write_mode() if sys.stdout.isatty() else nullcontext()


def print_lines(text: object, *, err: bool = False) -> None:
    click.echo("\n".join(map(printable, str(text).split("\n"))), err=err)


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Print rows indented, with `-` for a cell that has no value."""
    cells = [["-" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo(f"  {'  '.join(map(str.ljust, row, widths))}".rstrip())


def note(text: str) -> None:
    """Say something on standard error, above any progress bar."""
    from tqdm import tqdm

    tqdm.write(printable(text), file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def report_usage(done: str, usage: Usage) -> None:
    """Print the closing line on standard error. `main` has put the starting time in the context."""
    seconds = time.monotonic() - click.get_current_context().obj
    parts = [counted(usage.requests, "request")]
    if usage.input_tokens or usage.output_tokens:
        parts.append(f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out")
    if usage.written:
        parts.append(f"{counted(usage.written, 'text')} written")
    parts.append(f"{counted(usage.reused, 'answer')} reused")
    click.echo(f"{done} in {seconds:.1f} s: {', '.join(parts)}{_screening(usage)}", err=True)


def _screening(usage: Usage) -> str:
    if not usage.screened:
        return ""
    drift = "the stream has drifted" if usage.drifts else "no drift found"
    return (
        f"; the learnt judge passed up {usage.passed_up:,} of {usage.screened:,} "
        f"({usage.unfamiliar:,} unfamiliar), and the full judge overturned {usage.overturned:,} of "
        f"{usage.sampled:,} sampled; {drift}"
    )
