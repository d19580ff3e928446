"""The functions that users call. Each checks its arguments and hands over to the one core."""

from collections.abc import AsyncIterable, Iterable, Mapping
from typing import Unpack

from logitext.language.document import Document
from logitext.solver.blocking import wait_for
from logitext.solver.classify import Classification, Row
from logitext.solver.result import Result
from logitext.solver.run import Options, Run
from logitext.solver.values import check_given
from logitext.solver.verify import verify


def classify(
    doc: Document,
    messages: Iterable[Row],
    *,
    given: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Classification:
    """Iterate over a verdict for each message, in order, asking only the leaves that matter.

    A message is a text, or a mapping from variables to values. `given` holds values for all of
    them; a leaf that is given is not judged.
    """
    return Classification(doc, messages, given, Run(options))


def aclassify(
    doc: Document,
    messages: Iterable[Row] | AsyncIterable[Row],
    *,
    given: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Classification:
    """`classify` for `async for`. The messages may arrive asynchronously too."""
    return Classification(doc, messages, given, Run(options))


def check(
    doc: Document, partial: Mapping[str, object] | None = None, **options: Unpack[Options]
) -> Result:
    return wait_for(acheck(doc, partial, **options))


async def acheck(
    doc: Document, partial: Mapping[str, object] | None = None, **options: Unpack[Options]
) -> Result:
    given = check_given(doc, partial)
    async with Run(options) as run:
        return await verify(doc, given, run)
