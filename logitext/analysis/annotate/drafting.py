"""From a policy's text to a draft that loads."""

from dataclasses import dataclass, replace
from typing import Literal, Unpack, get_args

from logitext.analysis.annotate.plan import Doubt
from logitext.errors import InputError
from logitext.language.document import Document
from logitext.language.loading import parse
from logitext.models.budget import Usage
from logitext.models.interface import Unknown
from logitext.models.local import LocalModel
from logitext.solver.run import Options, Run
from logitext.solver.synchronous import blocking

Method = Literal["ask", "structure"]

# About forty pages: more than a reply can mark, or an author can check in one sitting.
MAX_CHARACTERS = 100_000


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    """The policy with markup inserted, to be saved as an `.lt` file."""
    doc: Document
    doubts: tuple[Doubt, ...]
    """What the author should check. Each is also a comment in the text."""
    method: Method
    stopped: str | None
    """Why the model did not do its part, if it did not. The draft loads all the same."""
    usage: Usage


async def aannotate(
    text: str, *, method: Method | None = None, **options: Unpack[Options]
) -> Draft:
    """Mark the clauses of a plain policy and draft its logic, without changing its prose.

    `method` is "ask", where the model picks the clauses and the logic, or "structure", where they
    come from the text's layout and the judge only sorts sentences. A local model gets the second.
    """
    # Their patterns and schemas take too long to build for every `import logitext`.
    from logitext.analysis.annotate.markup import mark_up, readable
    from logitext.analysis.annotate.proposing import propose

    run = Run(options)
    _check(text, method)
    if not any(map(str.isalpha, readable(text))):
        raise InputError("the policy has no prose to annotate")
    method = method or ("structure" if isinstance(run.writer, LocalModel) else "ask")
    async with run:
        if method == "structure":
            plan = await propose(text, run)
        else:
            from logitext.analysis.annotate.asking import ask

            asked = await ask(text, run)
            if isinstance(asked, Unknown):
                # With no judge: to put the same text to the model again would skirt a refusal.
                method, plan = "structure", replace(await propose(text, None), stopped=asked.cause)
            else:
                plan = asked
    if plan.stopped:
        plan = replace(plan, doubts=(Doubt(f"unfinished, as {plan.stopped}"), *plan.doubts))
    marked = mark_up(text, plan)
    return Draft(marked, parse(marked), plan.doubts, method, plan.stopped, run.usage)


annotate = blocking(aannotate)


def _check(text: str, method: Method | None) -> None:
    if not isinstance(text, str):
        raise InputError(f"`annotate` takes the policy's text, not a {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"the policy is longer than {MAX_CHARACTERS:,} characters; annotate it part by part"
        )
    if method not in (None, *get_args(Method)):
        raise InputError(f'`method` must be "ask" or "structure", not {method!r}')
