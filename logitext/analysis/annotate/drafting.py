"""From a policy's text to a draft that loads."""

from dataclasses import dataclass
from typing import Unpack

from logitext.analysis.annotate.logic import code
from logitext.analysis.annotate.markup import Doubt, mark_up, readable
from logitext.analysis.annotate.plan import Plan
from logitext.analysis.annotate.reading import read
from logitext.analysis.annotate.spans import spans
from logitext.analysis.annotate.structure import arrange
from logitext.analysis.annotate.trial import Trial
from logitext.analysis.stages import StageProgress
from logitext.classifying.run import Options, Run
from logitext.concurrency.synchronous import blocking
from logitext.errors import InputError
from logitext.language.document import Document
from logitext.language.loading import parse
from logitext.models.budget import Usage

# About forty pages: more than an author can check in one sitting.
MAX_CHARACTERS = 100_000


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    """The policy with markup inserted, to be saved as an `.lt` file."""
    doc: Document
    doubts: tuple[Doubt, ...]
    """What the author should check. Each is also a comment in the text."""
    stopped: str | None
    """Why it is unfinished, if it is. It loads all the same."""
    usage: Usage


async def aannotate(
    text: str, *, progress: StageProgress | None = None, **options: Unpack[Options]
) -> Draft:
    """Draft the clauses and logic of a plain policy, and try them, without changing its prose.

    The writer reads the policy, and the judge tries the draft.
    """
    run = Run(options)
    _check(text)
    plan, cut = Plan(text, progress or (lambda *_: None)), list(spans(readable(text)))
    if not cut:
        raise InputError("the policy has no prose to annotate")
    async with run:
        await arrange(plan, run, await read(plan, run, cut))
        await Trial(plan, run).mend()
    if not plan.rules:
        plan.stop("it has no usable rule")
    if plan.stopped:
        plan.doubts.insert(0, (None, f"unfinished: {plan.stopped}"))
    marked, doubts = mark_up(plan, plan.rules, code(plan))
    return Draft(marked, parse(marked), tuple(doubts), plan.stopped, run.usage)


annotate = blocking(aannotate)


def _check(text: str) -> None:
    if not isinstance(text, str):
        raise InputError(f"`annotate` takes the policy's text, not a {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"the policy is longer than {MAX_CHARACTERS:,} characters; annotate it part by part"
        )
