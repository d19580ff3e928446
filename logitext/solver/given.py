"""What the given values settle before any text is written. Only here is a result unsat."""

from collections.abc import Mapping
from dataclasses import replace

from logitext.classifying.judging import Judge
from logitext.classifying.run import Run
from logitext.classifying.values import Message, read_message
from logitext.language.document import Document, Value
from logitext.logic.conflicts import find_conflict
from logitext.logic.space import Space
from logitext.solver.result import Result


async def judge_given(
    doc: Document, given: Mapping[str, Value], run: Run
) -> tuple[Judge, Space, Message] | Result:
    """The assignments that are still allowed and what is settled, or why there is no search."""
    required = {name: value for name, value in given.items() if name not in doc.texts}
    if conflict := find_conflict(doc, required, {}):
        return Result("unsat", run.usage, conflict=conflict)

    judge = Judge(doc, run).unscreened()  # Written texts are not the stream that was learnt.
    row = {name: value for name, value in given.items() if name not in doc.leaves}
    message = read_message(doc, row, {}, defaults=False)  # The search chooses the other inputs.
    verdict = await judge.in_full(message)
    fixed = {name: value for name, value in verdict.atoms.items() if value is not None}
    judged = {name: value for name, value in fixed.items() if name not in doc.inputs}
    if judged and (conflict := find_conflict(doc, required, judged)):
        return Result("unsat", run.usage, verdict, conflict=conflict)
    for name, cause in verdict.unknown.items():
        nltc = doc.leaves.get(name)
        if nltc and not nltc.conditions and all(text in given for text in nltc.texts):
            return undecided(run, f"`{name}` is unknown: {cause}")
    for name in given.keys() & message.faults.keys() - doc.tests.keys():
        return undecided(run, message.faults[name])
    settled = Message(message.texts, {**message.values, **verdict.repaired})
    return judge, Space(doc, required, fixed), settled


async def judge_all(doc: Document, given: Mapping[str, Value], run: Run) -> Result:
    """With every text given: judge all the NLTCs, and hold them to the given values."""
    texts = {name: str(given[name]) for name in doc.texts}
    required = {
        name: value for name, value in {**doc.defaults, **given}.items() if name not in texts
    }
    if conflict := find_conflict(doc, required, {}):
        return Result("unsat", run.usage, conflict=conflict)

    inputs = {name: value for name, value in required.items() if name in doc.inputs}
    verdict = await Judge(doc, run).in_full(read_message(doc, texts | inputs, {}))
    judged = {n: v for n, v in verdict.atoms.items() if v is not None and n not in doc.inputs}
    if required and (conflict := find_conflict(doc, required, judged)):
        # Where it can, the proof rests on what the judge said and not on a repair of it.
        untouched = {name: value for name, value in judged.items() if name not in verdict.repaired}
        conflict = find_conflict(doc, required, untouched) or conflict
        return Result("unsat", run.usage, verdict, conflict=conflict)

    for name in (*doc.outputs, *required):
        if verdict[name] is None:
            result = undecided(run, f"`{name}` is unknown: {verdict.cause(name)}")
            return replace(result, verdict=verdict)
    return Result("sat", run.usage, verdict, texts)


def undecided(run: Run, cause: str) -> Result:
    return Result("timeout" if run.timed_out else "unknown", run.usage, cause=cause)
