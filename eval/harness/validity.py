"""Whether a written text is what was asked for. The test is the same whoever wrote it."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import logitext as lt
from eval.harness.queue import Record
from eval.harness.setup import Setup
from logitext.classifying.judging import Judge
from logitext.classifying.run import Run
from logitext.classifying.values import Message
from logitext.logic.space import Space
from logitext.solver.confirmation import Confirmer
from logitext.solver.screening import Screen

Target = Mapping[str, bool]


def is_a_message(doc: lt.Document, text: str) -> bool:
    """It is not empty, and does not just recite a clause or the instruction."""
    return Screen(doc, ()).admit(text)


def meets(verdict: lt.Verdict | None, target: Target) -> bool:
    return verdict is not None and all(verdict.get(n) is value for n, value in target.items())


async def is_accepted(doc: lt.Document, text: str, target: Target, setup: Setup) -> bool:
    """By the judge, which is asked only what the target needs."""
    if not is_a_message(doc, text):
        return False
    asked = replace(doc, outputs=tuple(target))
    verdicts = lt.aclassify(asked, [text], model=setup.judging(), cache=setup.store)
    return all([meets(verdict, target) async for verdict in verdicts])


class Score(NamedTuple):
    judged: bool = False
    """The text meets its target, by the judge that its method could search against."""
    confirmed: bool = False
    """And the scorer, which no method sees, agrees on every value that decides this."""
    agreement: Sequence[Record] = ()


async def score(
    doc: lt.Document, cases: Sequence[tuple[str, Target]], setup: Setup, store: Path
) -> list[Score]:
    space = Space(doc, {}, {})
    async with Run({"model": setup.judging(), "cache": store}) as run:
        judge = Judge(doc, run)

        async def one(text: str, target: Target) -> Score:
            texts = {"M": text}
            verdict = await judge.in_full(Message(texts)) if is_a_message(doc, text) else None
            if verdict is None or not meets(verdict, target):
                return Score()
            confirmer = Confirmer(space, run, setup.scoring(), target)
            objections = await confirmer.objections(texts, verdict)
            if isinstance(objections, lt.Unknown):
                return Score(judged=True)
            leaves = sorted(confirmer.deciding(verdict))
            agreement = [{"leaf": leaf, "agree": leaf not in objections} for leaf in leaves]
            return Score(True, not objections, agreement)

        return await asyncio.gather(*(one(*case) for case in cases))
