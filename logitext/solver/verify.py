"""`check` with every text given: judge all the leaves, and hold them to the given values."""

from collections.abc import Mapping

from logitext.language.document import Document, Value
from logitext.logic.conflicts import find_conflict
from logitext.solver.judging import Judge
from logitext.solver.result import Result
from logitext.solver.run import Run
from logitext.solver.values import read_message


async def verify(doc: Document, given: Mapping[str, Value], run: Run) -> Result:
    texts = {name: str(given[name]) for name in doc.texts}
    required = {name: value for name, value in given.items() if name not in texts}
    if conflict := find_conflict(doc, required, {}):
        return Result("unsat", run.usage, conflict=conflict)

    inputs = {name: value for name, value in required.items() if name in doc.inputs}
    verdict = await Judge(doc, run).in_full(read_message(doc, texts | inputs, {}))
    judged = {n: v for n, v in verdict.atoms.items() if v is not None and n in doc.leaves}
    if required and (conflict := find_conflict(doc, required, judged)):
        # Where it can, the proof rests on what the judge said and not on a repair of it.
        untouched = {name: value for name, value in judged.items() if name not in verdict.repaired}
        conflict = find_conflict(doc, required, untouched) or conflict
        return Result("unsat", run.usage, verdict, conflict=conflict)

    for name in (*doc.outputs, *required):
        if verdict[name] is None:
            cause = f"`{name}` is unknown: {verdict.cause(name)}"
            return Result(
                "timeout" if run.timed_out else "unknown", run.usage, verdict, cause=cause
            )
    return Result("sat", run.usage, verdict, texts)
