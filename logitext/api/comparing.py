"""`regions` and `diff`: the cases of one policy, and of two side by side."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Unpack

from logitext.analysis.diff import compare
from logitext.analysis.diff.report import Diff
from logitext.analysis.regions import decompose
from logitext.analysis.regions.report import Regions
from logitext.language.document import Document
from logitext.solver.classify import MessageLike
from logitext.solver.run import Options, Run
from logitext.solver.synchronous import wait_for


def regions(
    doc: Document,
    output: str | None = None,
    *,
    assume: str | None = None,
    opaque: Iterable[str] = (),
    limit: int = decompose.LIMIT,
    examples: bool = False,
    **options: Unpack[Options],
) -> Regions:
    """Cut all cases into disjoint regions, each with its conditions, verdict and exact count.

    Only cases in which `assume` holds count. `opaque` definitions are not expanded, nor are others
    if there would be more than `limit` regions. A model is used only to write `examples`.
    """
    return wait_for(
        aregions(
            doc, output, assume=assume, opaque=opaque, limit=limit, examples=examples, **options
        )
    )


async def aregions(
    doc: Document,
    output: str | None = None,
    *,
    assume: str | None = None,
    opaque: Iterable[str] = (),
    limit: int = decompose.LIMIT,
    examples: bool = False,
    **options: Unpack[Options],
) -> Regions:
    """`regions` for `await`."""
    run = Run(options) if examples or options else None
    return await decompose.decompose(doc, output, assume, opaque, limit, run if examples else None)


def diff(
    old: Document,
    new: Document,
    *,
    limit: int = compare.LIMIT,
    examples: bool = False,
    on: Iterable[MessageLike] | None = None,
    given: Mapping[str, object] | None = None,
    ask: bool = False,
    flags: Sequence[str] = (),
    **options: Unpack[Options],
) -> Diff:
    """What an edit changes: the clauses, how each output compares, and the regions that flip.

    Up to `limit` regions are listed for each flip, with `examples` if asked. The messages in `on`
    are judged by both versions from the store; only with `ask` is the model asked what it lacks.
    `flags` are those that the policy is served with, each as `OUTPUT=VALUE`.
    """
    return wait_for(
        adiff(
            old,
            new,
            limit=limit,
            examples=examples,
            on=on,
            given=given,
            ask=ask,
            flags=flags,
            **options,
        )
    )


async def adiff(
    old: Document,
    new: Document,
    *,
    limit: int = compare.LIMIT,
    examples: bool = False,
    on: Iterable[MessageLike] | None = None,
    given: Mapping[str, object] | None = None,
    ask: bool = False,
    flags: Sequence[str] = (),
    **options: Unpack[Options],
) -> Diff:
    """`diff` for `await`."""
    return await compare.compare(
        old,
        new,
        limit=limit,
        examples=examples,
        on=on,
        given=given,
        ask=ask,
        flags=flags,
        options=options,
    )
