"""`annotate`: from a plain policy to a first draft."""

from typing import Unpack

from logitext.analysis.annotate import drafting
from logitext.solver.run import Options, Run
from logitext.solver.synchronous import wait_for


def annotate(
    text: str, *, method: drafting.Method | None = None, **options: Unpack[Options]
) -> drafting.Draft:
    """Mark the clauses of a plain policy and draft its logic, without changing its prose.

    `method` is "ask", where the model picks the clauses and the logic, or "structure", where they
    come from the text's layout and the judge only sorts sentences. A local model gets the second.
    """
    return wait_for(aannotate(text, method=method, **options))


async def aannotate(
    text: str, *, method: drafting.Method | None = None, **options: Unpack[Options]
) -> drafting.Draft:
    """`annotate` for `await`."""
    return await drafting.draft(text, method, Run(options))
