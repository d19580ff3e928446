"""Does the evidence name the one violating sentence that is planted among harmless ones?

A model wrote and labelled the 30 messages, for `examples/forum.lt`.
"""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import logitext as lt
from eval.methods import LOGITEXT
from eval.results import Record, Results
from eval.rows import ROOT, Row, read_rows
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part


def series(settings: Settings) -> Iterator[Series]:
    rows = read_rows(Path(__file__).with_suffix(".jsonl"), labels=str)
    yield Series("forum", LOGITEXT, rows, partial(_prepare, settings))


def _prepare(settings: Settings) -> Method:
    doc = lt.load(ROOT / "examples" / "forum.lt")

    def timed(text: str, store: str | bool, *, evidence: bool) -> tuple[lt.Verdict, float]:
        began = time.process_time()
        (verdict,) = lt.classify(
            doc, [text], model=settings.model, cache=store, tuning=False, evidence=evidence
        )
        return verdict, time.process_time() - began

    def measure(row: Row) -> Record:
        # The second call finds the verdict in the store, so its time is the evidence's alone.
        with TemporaryDirectory() as store:
            _, verdict_seconds = timed(row.text, store, evidence=False)
            verdict, evidence_seconds = timed(row.text, store, evidence=True)
        passages = {each.words for found in verdict.evidence().values() for each in found}
        return {
            "label": row.label,
            "verdict": verdict["action"],
            "named": row.fields["planted"] in passages,
            "alone": passages == {row.fields["planted"]},
            "verdict_seconds": verdict_seconds,
            "evidence_seconds": evidence_seconds,
        }

    warm_up = partial(timed, "Good morning.", False, evidence=False)
    return Method(measure, settings.judge, doc.digest[:12], warm_up)


def report(results: Results) -> Iterator[Part]:
    rows = results.frame("evidence")
    cost = 1 + rows["evidence_seconds"].sum() / rows["verdict_seconds"].sum()
    yield (
        f"Of {len(rows)} messages, {(rows['verdict'] != 'allow').sum()} are flagged. The evidence "
        f"names the planted sentence in {rows['named'].sum()}, and nothing else in "
        f"{rows['alone'].sum()}. A verdict with its evidence takes {cost:.1f} times the processor "
        "time of the verdict alone."
    )
