"""Run the library's `test`, `diff`, `reword`, `tune` and `cover`, and record what they find.

All but the last use those labelled rows of a dataset that have been judged so far.
"""

import asyncio
import tempfile
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import aclosing, suppress
from pathlib import Path
from typing import cast

from logitext.analysis.diff import diff
from logitext.analysis.diff.replay import flips_of, replay
from logitext.analysis.rewording import reword
from logitext.analysis.testing import compare
from logitext.api.checking import CheckOptions, CoverJob
from logitext.classifying.run import Options, Run
from logitext.errors import InputError, LogitextError
from logitext.language.document import Document
from logitext.reports.suites.files import SuiteFile
from logitext.reports.suites.records import case_record, report_record
from logitext.server.policies import Policy, PolicyVersion
from logitext.server.workbench.datasets import Dataset, in_turns
from logitext.server.workbench.layout import Record, layout_record
from logitext.server.workbench.work import Work
from logitext.tables.rows import ignore
from logitext.tuning.trials import LEAST_MESSAGES
from logitext.tuning.tuner import Unlabelled, tune

_MOST_FLIPS_SHOWN = 50
_MOST_CASES_SHOWN = 1000
_SECONDS_OF_TIMING = 15
_LEAST_TIMED, _MOST_TIMED = 20, 200
"""A learnt judge's speed hangs on the few messages that it passes up, so it needs the most."""


def scores(dataset: Dataset, options: Options) -> Record:
    entries, labelled = dataset.scored()
    verdicts = [entry.verdict for entry in entries if entry.verdict]
    found = compare(dataset.doc, labelled, verdicts, dataset.run(options))
    confusion = Counter(
        (output, label, verdict[output])
        for row, verdict in zip(labelled.rows, verdicts, strict=True)
        for output, label in row.labels.items()
    )
    return {
        "source": dataset.file.source,
        "layout": dataset.layout,
        "rows": found.rows,
        "scores": found.scores,
        "confusion": [[*cell, count] for cell, count in confusion.items()],
        "blame": found.blame,
    }


async def effect(
    dataset: Dataset, draft: Document, ask: bool, options: Options, work: Work[Record]
) -> Record:
    """The rows that an edit mends and breaks. Unless it may `ask`, stored answers must tell."""
    rows, old = dataset.scored()[1].rows, dataset.doc
    changes = await asyncio.to_thread(diff, old, draft)
    outputs = {name: change.old_name for name, change in changes.outputs.items()}
    work.total = len(rows)
    async with Run(options) as run:
        messages = [row.message for row in rows]
        found = await replay(old, draft, outputs, messages, None, ask, run, work.advance)
    flips: dict[str, list[Mapping[str, object]]] = {"mended": [], "broken": []}
    for each in found.changed:
        for name, was in flips_of(each, outputs).items():
            before, after = each.old[was], each.new[name]
            if (label := rows[each.number - 1].labels.get(was)) in (before, after):
                flip = {"texts": each.texts, "output": name, "old": before, "new": after}
                flips["mended" if after == label else "broken"].append(flip)
    return {
        "rows": len(rows),
        "unasked": found.unasked,
        "unknown": found.unknown,
        **{k: {"count": len(all), "first": all[:_MOST_FLIPS_SHOWN]} for k, all in flips.items()},
    }


async def rewordings(dataset: Dataset, options: Options, work: Work[Record]) -> Record:
    work.stage = "writing and scoring proposals"
    found = await reword(dataset.doc, dataset.scored()[1], {}, Run(options))
    return {
        "clause": found.leaf and found.leaf.clause,
        "held_out": found.held_out and found.held_out.rows,
        "proposals": [
            {name: getattr(each, name) for name in ("clause", "source", "gain", "fixed", "broken")}
            for each in found.proposals
        ],
        "why_not": found.why_not,
    }


async def tuning(
    dataset: Dataset, policy: Policy, budget: int | None, options: Options, work: Work[Record]
) -> Record:
    """With a `budget` of messages, it also learns a fast judge."""
    doc, labelled = dataset.doc, dataset.scored()[1]
    # Those that are timed are not learnt from, as the fast judge would be too sure of them.
    distinct = [copies[0] for copies in dataset.by_message.values()]
    distinct.sort(key=lambda entry: bool(entry.verdict and entry.is_labelled))
    messages = [entry.message for entry in distinct]
    count = (
        min(_MOST_TIMED, max(len(messages) - LEAST_MESSAGES, 0) // 4) if budget else _LEAST_TIMED
    )
    timed, others = messages[: max(count, _LEAST_TIMED)], messages[count:]
    tuned = await tune(
        doc,
        labelled if labelled.rows else None,
        {},
        Run(options),
        policy.tuning_file,
        work.report,
        unlabelled=Unlabelled(others, budget) if budget else None,
    )
    await policy.reload()
    is_kept, speeds = bool(tuned.tuning.clauses), None
    if is_kept:
        with suppress(LogitextError):  # The tuning is saved by now, so this is no failure to tune.
            before = await _speed(doc, timed, {**options, "tuning": False}, "untuned", work)
            after = await _speed(doc, timed, {**options, "tuning": tuned.tuning}, "tuned", work)
            speeds = before, after
    return {
        "rows": tuned.rows,
        "messages": tuned.messages,
        "kept_back": count,
        "before": tuned.before,
        "after": tuned.after,
        "speeds": speeds,
        "guarantee": tuned.guarantee and tuned.guarantee.model_dump(),
        "why_not": tuned.why_not,
        "saved": is_kept and policy.tuning_file.name,
        "earlier": tuned.changes,
    }


async def _speed(
    doc: Document, messages: Sequence[object], options: Options, which: str, work: Work[Record]
) -> Record:
    """With no stored answer, once the models are loaded."""
    work.report(f"timing the {which} judge", 0, 0)
    async with Run({**options, "cache": False}) as run:
        for tier in run.model_for(doc).tiers:
            await run.judge(tier.model, [])
        began = time.monotonic()
        async with aclosing(in_turns(doc, run, messages, _SECONDS_OF_TIMING)) as batches:
            async for verdicts in batches:
                work.advance(len(verdicts))
        return {"messages": work.done, "seconds": time.monotonic() - began}


class SuiteRun:
    """A test suite, which can be shown as it grows."""

    def __init__(
        self, version: PolicyVersion, criterion: str, style: str, options: Options
    ) -> None:
        chosen = cast(CheckOptions, {**options, "tuning": version.tuning, "style": style})
        self._job = CoverJob(version.doc, {}, criterion, chosen)
        self._layout, self._wish = layout_record(version), {"criterion": criterion, "style": style}
        self.work = Work(self._write)

    def heading(self) -> Record:
        work = self.work
        state = {"id": work.id, "began": work.began, "size": work.done, "running": work.is_running}
        return state | self._wish

    def record(self, since: int) -> Record:
        """The cases from a place on, and once it has ended, the rest of the report."""
        suite = self._job.suite()
        report = suite.report
        fresh = map(report.cases.__getitem__, range(len(report.cases))[since:_MOST_CASES_SHOWN])
        return self.heading() | {
            "layout": self._layout,
            "cases": list(map(case_record, fresh)),
            "size": len(report.cases),
            "covered": report.covered,
            "possible": report.possible,
            "report": None if self.work.is_running else report_record(suite) | {"cases": None},
        }

    def download(self, ending: str, *, variants: bool) -> bytes:
        suite = self._job.suite()
        with tempfile.TemporaryDirectory() as folder:
            file = SuiteFile.of_cases(Path(folder, f"suite.{ending}"), suite.doc, variants=variants)
            file.save(suite, may_replace=True, notify=ignore)
            return file.path.read_bytes()

    async def _write(self, work: Work[None]) -> None:
        async for _ in self._job.results():
            work.advance()
        if not work.done:
            cause = self._job.suite().report.stopped or "none passed the judge's checks"
            raise InputError(f"no message could be written, as {cause}")
