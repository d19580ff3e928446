"""Run a cover while someone watches, and keep what it has found however it ends."""

import asyncio
import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import aclosing, nullcontext
from dataclasses import asdict

from logitext.errors import IncompleteCover, NoValue, Unsatisfiable
from logitext.formats.rows import Notify
from logitext.formats.suites.progress import Progress
from logitext.formats.suites.records import Suite
from logitext.language.document import Document, Value
from logitext.models.naming import resolve_model
from logitext.solver.arguments import CheckOptions, begin_cover
from logitext.solver.coverage.cover import Cover
from logitext.solver.result import Result


class Covering:
    def __init__(
        self,
        doc: Document,
        given: Mapping[str, Value],
        options: CheckOptions,
        *,
        show: Callable[[Result], None] | None,
        notify: Notify,
    ) -> None:
        self._doc, self._given, self._options = doc, given, options
        self._show, self._notify = show, notify
        self._cover: Cover | None = None

    def run(self, criterion: str | None) -> None:
        """Without a criterion it is MC/DC, or `regions` where that has no target."""
        try:
            self._follow(criterion or "mcdc")
        except Unsatisfiable:
            if criterion:
                raise
            # If the given values contradict the logic, this raises again and says so.
            self._follow("regions", "no output can change, so using `regions` instead of `mcdc`")

    def suite(self) -> Suite:
        """As things stand. Raises `NoValue` if the search has not begun."""
        if self._cover is None:
            raise NoValue("the cover has not begun")
        judge = resolve_model(self._options.get("model"))
        writer = resolve_model(self._options.get("writer") or judge)
        return Suite(self._doc, self._given, judge.name, writer.name, self._cover.report)

    def _follow(self, criterion: str, remark: str = "") -> None:
        earlier = self._cover
        self._cover = begin_cover(self._doc, self._given, criterion, self._options)
        if earlier:
            # Judging a given text may have cost something already.
            for name, used in asdict(earlier.usage).items():
                setattr(self._cover.usage, name, used)
        with warnings.catch_warnings(action="ignore", category=IncompleteCover):
            # Under `asyncio.run`, Ctrl-C takes effect between results and never within one.
            asyncio.run(self._deliver(self._cover, remark))

    async def _deliver(self, cover: Cover, remark: str) -> None:
        shares_screen, is_seeded = sys.stdout.isatty(), "seed_with" in self._options
        with Progress(cover, self._notify, remark, is_seeded=is_seeded) as progress:
            async with aclosing(cover):
                async for result in cover:
                    progress.add(result)
                    if self._show:
                        with progress.bar.external_write_mode() if shares_screen else nullcontext():
                            self._show(result)
                    await asyncio.sleep(0)  # Stored texts arrive without a pause for Ctrl-C.
            progress.begin()
