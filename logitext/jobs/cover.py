"""Run a cover of messages or conversations, and keep what it has found however it ends."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from datetime import datetime
from functools import partial
from typing import cast

from logitext.errors import NoValue, Unsatisfiable
from logitext.jobs.check import CheckOptions, begin_check
from logitext.language.document import Document, Value
from logitext.monitor.suites import CRITERION, Conversation
from logitext.reports.suites.records import Suite
from logitext.solver.confirmation import Disagreement
from logitext.solver.coverage.cover import Cover
from logitext.solver.result import Result


class CoverJob:
    def __init__(
        self,
        doc: Document,
        given: Mapping[str, Value],
        criterion: str | None,
        options: CheckOptions,
    ) -> None:
        """For messages, the criterion is by default MC/DC, or `regions` if that has no target."""
        self._begin = cast(
            Callable[[str], Cover], partial(begin_check, doc, given, options=options)
        )
        self._may_fall_back = not criterion and not doc.memories
        self.fell_back = False
        self.cover = self._begin(criterion or (CRITERION if doc.memories else "mcdc"))
        run = self.cover.run
        second = run.confirmer_for(doc, by_default=True)
        self._suite = partial(
            partial(Suite, doc, given, run.model_for(doc).name, run.writer.name),
            style=options.get("style", ""),
            began=datetime.now(),
            confirmer=second.name if second else None,
        )
        self._conversations: list[Conversation] = []

    async def results(self) -> AsyncGenerator[Result]:
        """Each case as it is found."""
        while True:
            try:
                async with aclosing(self.cover.batches) as batches:
                    async for (result,) in batches:
                        if isinstance(result, Conversation):
                            self._conversations.append(result)
                        yield result
                        await asyncio.sleep(0)  # Stored texts leave no pause for anything else.
                return
            except Unsatisfiable:
                if self.fell_back or not self._may_fall_back:
                    raise
            # If the given values contradict the logic, this one raises too and says so.
            spent, self.cover, self.fell_back = self.cover.usage, self._begin("regions"), True
            self.cover.usage.include(spent)  # A given text may have been judged already.

    def disputed(self) -> Sequence[Disagreement]:
        try:
            return self.cover.report.disputed
        except NoValue:
            return ()

    def suite(self) -> Suite:
        """As things stand. Raises `NoValue` if the search has not begun."""
        return self._suite(self.cover.report, self._conversations)
