"""Hand verdicts to their files or to the screen as they come, under a progress bar."""

import shutil
import sys
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, nullcontext

from logitext.formats.classifying import Batch, Sink
from logitext.formats.listing import Listing, Tally
from logitext.language.document import Document


async def deliver(
    batches: AsyncGenerator[Batch], size: int | None, sinks: Sequence[Sink], tally: Tally
) -> None:
    from tqdm import tqdm

    shares_screen = sys.stdout.isatty()
    with tqdm(total=size, unit=" rows", disable=None, leave=False, smoothing=0.05) as bar:
        async with aclosing(batches):
            async for batch in batches:
                with bar.external_write_mode() if shares_screen else nullcontext():
                    for sink in sinks:
                        sink(batch)
                    sys.stdout.flush()
                for row, verdict in batch:
                    tally.add(row, verdict)
                bar.update(len(batch))


def printer(doc: Document, shown: Sequence[str], size: int | None) -> Sink:
    """A table for people, with the `shown` columns of each row."""
    listing = Listing(doc, shown, size, shutil.get_terminal_size((100, 24)).columns)
    unprinted = [listing.header()]

    def print_batch(batch: Batch) -> None:
        unprinted.extend(line for row, verdict in batch for line in listing.lines(row, verdict))
        print("\n".join(unprinted))
        unprinted.clear()

    return print_batch
