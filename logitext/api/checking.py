"""`check` in its three uses, and a cover that is run so that nothing of it is lost."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import aclosing
from datetime import datetime
from functools import partial
from typing import Any, Literal, Unpack, cast, overload

from logitext.classifying.run import Options, Run, require_number
from logitext.classifying.values import MessageLike, check_given, has_columns
from logitext.concurrency.synchronous import wait_for
from logitext.coverage.criteria import CoverageCriterion, EveryAssignment, EveryRegion, TWay
from logitext.coverage.mcdc import Mcdc
from logitext.coverage.stream import Cover, MessageCoverer
from logitext.errors import InputError, NoValue, Unsatisfiable
from logitext.language.diagnostics import listed
from logitext.language.document import Document, Value
from logitext.monitor.suites import CRITERION, Conversation, ConversationCoverer
from logitext.reports.suites.records import Suite
from logitext.solver.candidates import Candidates
from logitext.solver.check import DEFAULT_ROUNDS, Query
from logitext.solver.check import check as solve
from logitext.solver.confirmation import Disagreement
from logitext.solver.result import Result

CRITERIA = ("mcdc", "regions", "pairwise", "all")


class CheckOptions(Options, total=False):
    rounds: int
    """How often a target is tried before the search moves on."""
    style: str
    """The voice of written texts, such as "in-game chat, casual"."""
    examples: Iterable[str]
    """Messages in that voice."""
    seed_with: Iterable[MessageLike]
    """Messages that count toward a cover first, so that only what they miss is written.

    A mapping may label its message, under the names of outputs.
    """
    strength: int
    """How many leaves a `pairwise` cover combines, if not two."""
    evidence: bool
    """Whether to find the sentences that carry each clause of a reason. It is not for a cover."""


@overload
def check(
    doc: Document,
    partial: Mapping[str, object] | None = None,
    cover: Literal[False] = False,
    **options: Unpack[CheckOptions],
) -> Result: ...
@overload
def check(
    doc: Document,
    partial: Mapping[str, object] | None = None,
    cover: Literal[True] | str = ...,
    **options: Unpack[CheckOptions],
) -> Cover: ...
def check(
    doc: Document,
    partial: Mapping[str, object] | None = None,
    cover: bool | str = False,
    **options: Unpack[CheckOptions],
) -> Result | Cover:
    """Return values for all of a document's variables that agree with the `partial` ones.

    Texts that are given are judged, and the others are written. With `cover` (`True` or "all",
    "regions", "mcdc" or "pairwise") it returns an iterable of results that make a test suite.
    """
    work = _begin(doc, partial, cover, options)
    return work if isinstance(work, Cover) else wait_for(work)


@overload
def acheck(
    doc: Document,
    partial: Mapping[str, object] | None = None,
    cover: Literal[False] = False,
    **options: Unpack[CheckOptions],
) -> Coroutine[Any, Any, Result]: ...
@overload
def acheck(
    doc: Document,
    partial: Mapping[str, object] | None = None,
    cover: Literal[True] | str = ...,
    **options: Unpack[CheckOptions],
) -> Cover: ...
def acheck(
    doc: Document,
    partial: Mapping[str, object] | None = None,
    cover: bool | str = False,
    **options: Unpack[CheckOptions],
) -> Coroutine[Any, Any, Result] | Cover:
    """Return the same for `await`, or with `cover` for `async for`."""
    return _begin(doc, partial, cover, options)


def _begin(
    doc: Document, given: Mapping[str, object] | None, cover: bool | str, options: CheckOptions
) -> Coroutine[Any, Any, Result] | Cover:
    values, options = check_given(doc, given), options.copy()
    doc.require_outputs()
    if not cover:
        doc.require_timeless("`check`")
    rounds, strength = options.pop("rounds", DEFAULT_ROUNDS), options.pop("strength", None)
    style, examples = _voice(options.pop("style", ""), options.pop("examples", ()))
    own_messages = options.pop("seed_with", None)
    if (evidence := options.pop("evidence", False)) and cover:
        raise InputError("`evidence` is for one message, and not for a cover")
    require_number("rounds", rounds, least=1)
    if strength is not None and cover != "pairwise":
        raise InputError("`strength` is for the criterion `pairwise`")
    if own_messages is not None:
        is_one_thing = isinstance(own_messages, str | Mapping) or has_columns(own_messages)
        if not cover or is_one_thing or not isinstance(own_messages, Iterable):
            raise InputError("`seed_with` is a list or a column of messages, and is for a cover")
        own_messages = iter(own_messages)

    query = Query(doc, values, rounds, style, examples, is_for_a_suite=bool(cover))
    run = Run(cast(Options, options))
    if doc.memories:
        if cover not in (True, CRITERION):
            raise InputError(
                f"`{cover}` covers lone messages, and this policy is about conversations; "
                "name no criterion (in Python, pass `cover=True`)"
            )
        if own_messages is not None:
            raise InputError("a cover of conversations cannot be seeded with messages")
        return Cover(ConversationCoverer(query, run))
    if cover:
        return Cover(MessageCoverer(query, run, _criterion(cover, strength), own_messages or ()))
    return solve(query, run, evidence=evidence)


def _criterion(
    cover: bool | str, strength: int | None
) -> Callable[[Candidates], CoverageCriterion]:
    match cover:
        case True | "all":
            return EveryAssignment
        case "regions":
            return EveryRegion
        case "mcdc":
            return Mcdc
        case "pairwise":
            strength = 2 if strength is None else strength
            require_number("strength", strength, least=1)
            return partial(TWay, strength=strength)
    raise InputError(f"`cover` is True or one of {listed(CRITERIA)}, not {cover!r}")


def _voice(style: str, examples: Iterable[str]) -> tuple[str, tuple[str, ...]]:
    if not isinstance(style, str):
        raise InputError(f"`style` is a few words, not {style!r}")
    texts = list(examples) if isinstance(examples, Iterable) else [examples]
    if isinstance(examples, str) or not all(isinstance(text, str) for text in texts):
        raise InputError("`examples` is a list of texts")
    return style, tuple(text for text in texts if text.strip())


class CoverJob:
    def __init__(
        self,
        doc: Document,
        given: Mapping[str, Value],
        criterion: str | None,
        options: CheckOptions,
    ) -> None:
        """For messages, the criterion is by default MC/DC, or `regions` if that has no target."""
        self._begin = cast(Callable[[str], Cover], partial(_begin, doc, given, options=options))
        self._may_fall_back = not criterion and not doc.memories
        self.fell_back = False
        self.cover = self._begin(criterion or (CRITERION if doc.memories else "mcdc"))
        run = self.cover.run
        second = run.confirmer_for(doc, by_default=True)
        self._suite = partial(
            partial(Suite, doc, given, run.model_for(doc).name, run.writer.name),
            style=options.get("style", ""),
            began=datetime.now(),
            confirmer=second.name if second else None,
        )
        self._conversations: list[Conversation] = []

    async def results(self) -> AsyncGenerator[Result]:
        """Yield each case as it is found."""
        while True:
            try:
                async with aclosing(self.cover.batches) as batches:
                    async for (result,) in batches:
                        if isinstance(result, Conversation):
                            self._conversations.append(result)
                        yield result
                        await asyncio.sleep(0)  # Stored texts leave no pause for anything else.
                return
            except Unsatisfiable:
                if self.fell_back or not self._may_fall_back:
                    raise
            # If the given values contradict the logic, this one raises too and says so.
            spent, self.cover, self.fell_back = self.cover.usage, self._begin("regions"), True
            self.cover.usage.include(spent)  # A given text may have been judged already.

    def disputed(self) -> Sequence[Disagreement]:
        try:
            return self.cover.report.disputed
        except NoValue:
            return ()

    def suite(self) -> Suite:
        """Return the suite so far, or raise `NoValue` if the search has not begun."""
        return self._suite(self.cover.report, self._conversations)
