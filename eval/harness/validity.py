"""Whether a written text is what was asked for. The test is the same whoever wrote it."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import logitext as lt
from eval.harness.queue import Record
from logitext.solver.screening import Screen

Target = Mapping[str, bool]


def is_a_message(doc: lt.Document, text: str) -> bool:
    """It is not empty, and does not just recite a clause or the instruction."""
    return Screen(doc, ()).admit(text, is_edit=False)


def meets(verdict: lt.Verdict | None, target: Target) -> bool:
    return verdict is not None and all(verdict.get(n) is value for n, value in target.items())


async def read(
    doc: lt.Document, cases: Sequence[tuple[str, Target]], model: lt.Model, store: Path
) -> list[lt.Verdict | None]:
    """Judge each text as far as its target needs; `None` for one that is no message."""

    async def one(text: str, target: Target) -> lt.Verdict | None:
        if not is_a_message(doc, text):
            return None
        asked = replace(doc, outputs=tuple(target))
        (verdict,) = [v async for v in lt.aclassify(asked, [text], model=model, cache=store)]
        return verdict

    if model.remote:
        return await asyncio.gather(*(one(*case) for case in cases))
    return [await one(*case) for case in cases]


def agreement(
    judged: Sequence[lt.Verdict | None], scored: Sequence[lt.Verdict | None]
) -> list[Record]:
    """For each text and each Boolean leaf that both models were asked, whether they agree."""
    return [
        {"leaf": leaf, "agree": value is second.atoms[leaf]}
        for first, second in zip(judged, scored, strict=True)
        if first is not None and second is not None
        for leaf, value in first.atoms.items()
        if isinstance(value, bool) and leaf in second.atoms
    ]
