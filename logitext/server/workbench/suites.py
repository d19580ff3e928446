"""Write test suites for the page: stream each as it grows, and keep it for downloading."""

import asyncio
import secrets
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import cast

from logitext.errors import LogitextError, NoValue
from logitext.formats.cells import as_json
from logitext.formats.rows import ignore
from logitext.formats.suites.files import SuiteFile
from logitext.formats.suites.records import Suite, report_record
from logitext.jobs.cover import CoverJob
from logitext.language.document import Document
from logitext.server.policies import PolicyVersion
from logitext.server.problems import Code, Problem
from logitext.solver.arguments import CheckOptions
from logitext.solver.run import Options

_SUITES_KEPT = 8
_SECONDS_BETWEEN_EVENTS = 0.25


class SuiteRun:
    def __init__(self, doc: Document, criterion: str, options: CheckOptions) -> None:
        self.id = secrets.token_hex(8)
        self._job = CoverJob(doc, {}, criterion, options)
        self._failure: str | None = None
        self.task = asyncio.create_task(self._run())

    async def events(self) -> AsyncIterator[str]:
        """Lines of JSON, each with the cases since the last. The last line has the whole report."""
        sent, pause = 0, _SECONDS_BETWEEN_EVENTS
        try:
            yield f"{as_json({'id': self.id})}\n"
            while not (await asyncio.wait([self.task], timeout=pause))[0]:
                began = time.monotonic()
                event, sent = self._progress(sent)
                # A report accounts for every target: keep a large one to a tenth of the time.
                pause = max(_SECONDS_BETWEEN_EVENTS, 9 * (time.monotonic() - began))
                yield f"{as_json(event)}\n"
            if not self.task.cancelled():
                self.task.result()
            yield f"{as_json(self._progress(sent)[0] | self._ending())}\n"
        finally:
            self.task.cancel()  # Nobody is left to pay for.

    def download(self, ending: str) -> bytes:
        suite = self._suite()
        if suite is None or not suite.report.cases:
            raise Problem(Code.NOT_FOUND, "this suite has no case")
        with tempfile.TemporaryDirectory() as folder:
            file = SuiteFile.of_cases(Path(folder, f"suite.{ending}"), suite.doc)
            file.save(suite, may_replace=True, notify=ignore)
            return file.path.read_bytes()

    async def _run(self) -> None:
        try:
            async for _ in self._job.results():
                pass
        except LogitextError as error:
            self._failure = str(error)

    def _suite(self) -> Suite | None:
        try:
            return self._job.suite()
        except NoValue:
            return None

    def _progress(self, sent: int) -> tuple[dict[str, object], int]:
        if (suite := self._suite()) is None:
            return {}, sent
        report = suite.report
        fresh = (report.cases[place] for place in range(sent, len(report.cases)))
        return {
            "cases": [
                {"case": c.number, "texts": c.texts, "values": c.values, "outputs": c.outputs}
                for c in fresh
            ],
            "covered": report.covered,
            "possible": report.possible,
            "written": report.usage.written,
        }, len(report.cases)

    def _ending(self) -> dict[str, object]:
        suite = self._suite()
        return {"done": True, "error": self._failure, "report": suite and report_record(suite)}


class Suites:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._jobs: dict[str, SuiteRun] = {}

    def begin(self, version: PolicyVersion, criterion: str, style: str) -> SuiteRun:
        """One at a time, as each takes all that the model can give."""
        if not all(job.task.done() for job in self._jobs.values()):
            raise Problem(Code.BUSY, "another suite is being written; stop it, or wait for it")
        options = {**self._options, "tuning": version.tuning, "style": style}
        job = SuiteRun(version.doc, criterion, cast(CheckOptions, options))
        self._jobs[job.id] = job
        if len(self._jobs) > _SUITES_KEPT:
            del self._jobs[next(iter(self._jobs))]
        return job

    def __getitem__(self, id: str) -> SuiteRun:
        if id not in self._jobs:
            message = "this suite is no longer kept; generate it again, which reuses its texts"
            raise Problem(Code.NOT_FOUND, message)
        return self._jobs[id]
