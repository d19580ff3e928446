"""A suite that is handed over as it grows."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import (
    AsyncGenerator,
    Generator,
    Mapping,
)
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, Self

from logitext.errors import IncompleteCover, NoValue
from logitext.language.document import Document, Value
from logitext.solver.coverage.author import Voice
from logitext.solver.coverage.report import Report
from logitext.solver.result import Result
from logitext.solver.run import Run
from logitext.solver.streams import Stream


@dataclass(frozen=True, slots=True)
class Request:
    doc: Document
    given: Mapping[str, Value]
    rounds: int
    voice: Voice


class Coverer(ABC):
    """Finds the cases of a suite, and accounts for its targets."""

    def __init__(self, request: Request, run: Run) -> None:
        self.doc, self.usage = request.doc, run.usage
        self.report: Report | None = None
        """Once it has run to its end."""
        self._request, self._run = request, run

    @abstractmethod
    def find(self) -> AsyncGenerator[Result]: ...

    @abstractmethod
    def account(self, stopped: str | None) -> Report | None:
        """`None` until it has begun."""


class Cover(Stream[Result]):
    """Yields each case of a suite as it is found, and then holds the `report`."""

    def __init__(self, coverer: Coverer) -> None:
        self.doc, self.usage = coverer.doc, coverer.usage
        self._coverer = coverer
        super().__init__(_singly(coverer.find()))

    def __next__(self) -> Result:
        try:
            return super().__next__()
        except StopIteration:
            self._warn_if_incomplete()
            raise

    async def __anext__(self) -> Result:
        try:
            return await super().__anext__()
        except StopAsyncIteration:
            self._warn_if_incomplete()
            raise

    def __await__(self) -> Generator[Any, None, Self]:
        """So that `acheck` can be awaited whether or not it covers."""
        yield from ()
        return self

    @property
    def report(self) -> Report:
        """The account of every target; while the cover runs or once it is closed, as they stand."""
        report = self._coverer.report or self._coverer.account("it was not run to its end")
        if report is None:
            raise NoValue("there is no report until the cover has begun: iterate over it first")
        return report

    def _warn_if_incomplete(self) -> None:
        if (report := self._coverer.report) and not report.complete:
            warnings.warn(IncompleteCover(str(report)), stacklevel=3)


async def _singly(results: AsyncGenerator[Result]) -> AsyncGenerator[list[Result]]:
    async with aclosing(results):
        async for result in results:
            yield [result]
