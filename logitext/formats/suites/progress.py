"""Follow a running cover for a person: what their own messages cover, and how far it has got."""

import asyncio
from typing import Self

from tqdm import tqdm

from logitext.formats.rows import Notify
from logitext.solver.coverage.cover import Cover
from logitext.solver.result import Result

_SECONDS_A_TICK = 0.5


class Progress:
    """A bar on standard error, if that is a terminal. Enter it inside the cover's event loop."""

    def __init__(self, cover: Cover, notify: Notify, remark: str, *, is_seeded: bool) -> None:
        """The `remark` is made only if the cover proves to have targets."""
        self._remark = remark
        self._cover, self._notify, self._is_seeded = cover, notify, is_seeded
        self._covered: set[str] = set()
        self._has_begun = False

    def __enter__(self) -> Self:
        # The last targets are the hardest, so an estimate of the time left would mislead.
        layout = "{bar} {n_fmt}/{total_fmt} targets [{elapsed}{postfix}]"
        self.bar = tqdm(bar_format=layout, disable=None, leave=False)
        self._ticking = asyncio.create_task(self._tick())
        return self

    def __exit__(self, *_: object) -> None:
        self._ticking.cancel()
        self.bar.close()

    def add(self, result: Result) -> None:
        """A report accounts for every target, which is too slow to ask for with each result."""
        self.begin()
        self.bar.update(len(set(result.covers) - self._covered) if result.covers else 1)
        self._covered.update(result.covers)

    def begin(self) -> None:
        """Take stock once the user's own messages are judged."""
        if self._has_begun:
            return
        self._has_begun, report = True, self._cover.report
        self.bar.total = report.possible
        self.bar.update(report.seeded)
        if self._remark:
            self._notify(self._remark)
        if self._is_seeded:
            self._notify(
                f"your own messages cover {report.seeded:,} of {report.possible:,} possible targets"
            )

    async def _tick(self) -> None:
        while True:
            self.bar.set_postfix_str(f"texts written: {self._cover.usage.written:,}")
            await asyncio.sleep(_SECONDS_A_TICK)
