"""`check`, in its three uses."""

from collections.abc import Coroutine, Mapping
from typing import Any, Literal, Unpack, overload

from logitext.concurrency.synchronous import wait_for
from logitext.coverage.stream import Cover
from logitext.jobs.check import CheckOptions, begin_check
from logitext.language.document import Document
from logitext.solver.result import Result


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
    """Find values for all of a document's variables that agree with the `partial` ones.

    Texts that are given are judged, and the others are written. With `cover` (`True` or "all",
    "regions", "mcdc" or "pairwise") it returns an iterable of results that make a test suite.
    """
    work = begin_check(doc, partial, cover, options)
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
    """`check` for `await`, or with `cover` for `async for`."""
    return begin_check(doc, partial, cover, options)
