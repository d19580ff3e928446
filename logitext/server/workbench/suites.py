"""Write a test suite for the page, show it as it grows, and keep it for downloading."""

import secrets
import tempfile
from pathlib import Path
from typing import cast

from logitext.classifying.run import Options
from logitext.errors import NoValue
from logitext.jobs.check import CheckOptions
from logitext.jobs.cover import CoverJob
from logitext.reports.suites.files import SuiteFile
from logitext.reports.suites.records import Suite, case_record, report_record
from logitext.server.policies import PolicyVersion
from logitext.server.problems import Code, Problem
from logitext.server.workbench.previews import Layout
from logitext.server.workbench.work import Work
from logitext.tables.rows import ignore

_MOST_CASES_SHOWN = 1000


class SuiteRun:
    def __init__(
        self, version: PolicyVersion, layout: Layout, criterion: str, style: str, options: Options
    ) -> None:
        self.id = secrets.token_hex(8)
        chosen = cast(CheckOptions, {**options, "tuning": version.tuning, "style": style})
        self._job = CoverJob(version.doc, {}, criterion, chosen)
        self._heading = {"id": self.id, "layout": layout, "criterion": criterion, "style": style}
        self.work = Work(self._write)

    def record(self, since: int) -> dict[str, object] | None:
        """The cases from a place on, and once it has ended, the rest of the report."""
        if (suite := self._suite()) is None:
            return None
        report = suite.report
        fresh = map(report.cases.__getitem__, range(len(report.cases))[since:_MOST_CASES_SHOWN])
        return self._heading | {
            "began": self.work.record()["began"],
            "cases": list(map(case_record, fresh)),
            "size": len(report.cases),
            "covered": report.covered,
            "possible": report.possible,
            "written": report.usage.written,
            "report": None if self.work.is_running else report_record(suite) | {"cases": None},
        }

    def download(self, ending: str, *, variants: bool) -> bytes:
        suite = self._suite()
        if suite is None or not suite.report.cases:
            raise Problem(Code.NOT_FOUND, "this suite has no case")
        with tempfile.TemporaryDirectory() as folder:
            file = SuiteFile.of_cases(Path(folder, f"suite.{ending}"), suite.doc, variants=variants)
            file.save(suite, may_replace=True, notify=ignore)
            return file.path.read_bytes()

    async def _write(self, work: Work[None]) -> None:
        async for _ in self._job.results():
            work.advance()

    def _suite(self) -> Suite | None:
        try:
            return self._job.suite()
        except NoValue:
            return None
