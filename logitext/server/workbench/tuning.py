"""Run the library's `tune` on a dataset, and time the judge without the tuning and with it."""

import time
from collections.abc import Sequence
from contextlib import aclosing, suppress

from logitext.classifying.run import Options, Run
from logitext.errors import LogitextError
from logitext.language.document import Document
from logitext.server.policies import Policy
from logitext.server.workbench.datasets import Dataset, in_turns
from logitext.server.workbench.improving import Record, by_output
from logitext.server.workbench.work import Work
from logitext.tuning.sampling import LEAST_MESSAGES
from logitext.tuning.tuner import Unlabelled, tune

_SECONDS_OF_TIMING = 15
_LEAST_TIMED, _MOST_TIMED = 20, 200
"""A learnt judge's speed hangs on the few messages that it passes up, so it needs the most."""


async def tuning(
    dataset: Dataset, policy: Policy, budget: int | None, options: Options, work: Work[Record]
) -> Record:
    """With a `budget` of messages, it also learns a fast judge."""
    doc, labelled = dataset.doc, dataset.scored()[1]
    # Those that are timed are not learnt from, as the fast judge would be too sure of them.
    distinct = [entry for entry in dataset.entries if not entry.is_copy]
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
        "before": by_output(tuned.before),
        "after": by_output(tuned.after),
        "speeds": speeds,
        "guarantee": tuned.guarantee,
        "why_not": tuned.why_not,
        "saved": is_kept and policy.tuning_file.name,
        "emptied": not is_kept and tuned.saved and tuned.saved.name,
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
