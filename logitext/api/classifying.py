"""`classify`, for whatever holds the messages."""

import sys
from collections.abc import AsyncIterable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Protocol, Unpack, overload

from logitext.classifying.classify import Classification, MessageLike
from logitext.classifying.run import Options, Run
from logitext.errors import InputError
from logitext.language.document import Document
from logitext.monitor.turns import judge_class
from logitext.tables.messages import read_records

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from logitext.cluster import DatasetClassification
    from logitext.jobs.frames import FrameClassification

    class RayDataset(Protocol):
        """Spelled out, so that `classify` keeps its types where Ray is not installed."""

        def map_batches(self, *args: Any, **kwargs: Any) -> Any: ...


@overload
def classify(
    doc: Document,
    messages: "DataFrame | Series[Any]",
    *,
    columns: Mapping[str, object] | None = None,
    given: Mapping[str, object] | None = None,
    evidence: bool = False,
    **options: Unpack[Options],
) -> "FrameClassification": ...
@overload
def classify(
    doc: Document,
    messages: "RayDataset",
    *,
    columns: Mapping[str, object] | None = None,
    given: Mapping[str, object] | None = None,
    actors: int | None = None,
    **options: Unpack[Options],
) -> "DatasetClassification": ...
@overload
def classify(
    doc: Document,
    messages: Iterable[MessageLike],
    *,
    given: Mapping[str, object] | None = None,
    evidence: bool = False,
    **options: Unpack[Options],
) -> Classification: ...
def classify(
    doc: Document,
    messages: Any,
    *,
    columns: Mapping[str, object] | None = None,
    given: Mapping[str, object] | None = None,
    evidence: bool = False,
    actors: int | None = None,
    **options: Unpack[Options],
) -> "Classification | DatasetClassification":
    """Iterate over a verdict for each message, in order, asking only the leaves that matter.

    A message is a text, a mapping from variables to values, or a chat in OpenAI's format, which
    gets the verdict of its last turn. `given` holds values for all of them; a leaf that is given is
    not judged. With `evidence`, a verdict's `.evidence()` has the sentences that carry its reason.

    `columns` maps variables to columns or to paths, as in `{"M": "data.text"}`. For a pandas
    DataFrame or Series, `.to_frame()` on the result gives the data back with the verdicts beside
    it. A Ray dataset is classified by a pool of `actors`, and has `.to_dataset()` for that.
    """
    if _is_ray_dataset(messages):
        from logitext.cluster import DatasetClassification

        if evidence:
            raise InputError("`evidence` is not found on Ray; ask for it of the flagged rows")
        return DatasetClassification(doc, messages, columns, given, actors, options)
    if actors is not None:
        raise InputError("`actors` is for a Ray dataset")
    return aclassify(doc, messages, columns=columns, given=given, evidence=evidence, **options)


def _is_ray_dataset(messages: object) -> bool:
    return "ray.data" in sys.modules and isinstance(messages, sys.modules["ray.data"].Dataset)


def aclassify(
    doc: Document,
    messages: "Iterable[MessageLike] | AsyncIterable[MessageLike] | DataFrame | Series[Any]",
    *,
    columns: Mapping[str, object] | None = None,
    given: Mapping[str, object] | None = None,
    evidence: bool = False,
    **options: Unpack[Options],
) -> Classification:
    """`classify` for `async for`. The messages may arrive asynchronously too."""
    if _is_ray_dataset(messages):
        raise InputError("Ray runs a dataset itself: use `classify`, not `aclassify`")
    # pandas is slow to import, and whoever has a DataFrame has imported it already.
    if "pandas" in sys.modules:
        from logitext.jobs.frames import FrameClassification, is_frame

        if is_frame(messages):
            return FrameClassification(
                doc, messages, columns, given, Run(options), evidence=evidence
            )
    rows = read_records(doc, messages, columns, given)
    if isinstance(messages, list) and messages and isinstance(messages[0], str):
        doc.require_timeless("classifying texts")
    return Classification(doc, rows, given, Run(options), judge_class(doc), evidence=evidence)
