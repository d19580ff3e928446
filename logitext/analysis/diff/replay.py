"""Judge real messages by both versions, from stored answers alone unless asking is allowed."""

from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from logitext.analysis.diff.matching import same_texts
from logitext.classifying.judging import Judge
from logitext.classifying.run import NOT_STORED, Run
from logitext.classifying.values import (
    MessageLike,
    check_given,
    check_given_to_all,
    has_columns,
    read_message,
)
from logitext.classifying.verdict import Verdict
from logitext.concurrency.pipeline import in_order
from logitext.errors import InputError
from logitext.language.document import Document
from logitext.models.tuning import Tuning

_T = TypeVar("_T")


class RowPair(NamedTuple):
    """One message, where each version reads it in its own way."""

    old: MessageLike
    new: MessageLike


@dataclass(frozen=True, slots=True)
class Replayed:
    number: int
    """Its place among the messages, from 1."""
    texts: Mapping[str, str]
    old: Verdict
    new: Verdict
    needs_asking: bool


@dataclass(slots=True)
class Replay:
    """Every message is in exactly one of `changed`, `same`, `unasked` and `unknown`."""

    judges: tuple[str, str] | None = None
    """The old version's and the new one's, if their tunings make them differ."""
    changed: list[Replayed] = field(default_factory=list)
    same: int = 0
    unasked: int = 0
    """Not settled, because the store lacks an answer."""
    unknown: int = 0
    """Not settled, because a text, an input or the judge gave no value."""

    @property
    def messages(self) -> int:
        return len(self.changed) + self.same + self.unasked + self.unknown


def for_each_version(
    old: Document, new: Document, named: Mapping[str, _T]
) -> tuple[dict[str, _T], dict[str, _T]]:
    """Return the entries for the old version and the new, which also gets unknown names."""
    named = dict(named)
    for was, name in same_texts(old, new).items():
        if was in named or name in named:
            named[was] = named[name] = named[name if name in named else was]
    return (
        {name: each for name, each in named.items() if name in old.variables},
        {n: each for n, each in named.items() if n in new.variables or n not in old.variables},
    )


async def replay(
    old: Document,
    new: Document,
    outputs: Mapping[str, str],
    messages: Iterable[MessageLike | RowPair],
    given: Mapping[str, object] | None,
    ask: bool,
    run: Run,
    progress: Callable[[int], object] = lambda _: None,
) -> Replay:
    """Return how the messages fare. `outputs` holds the old name of each output to compare."""
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise InputError("`on` is a list or a stream of messages")
    if has_columns(messages):
        raise InputError('`on` takes no DataFrame; pass a column, or `.to_dict("records")`')
    if not outputs:
        raise InputError("the two versions have no output in common, so no verdict can change")
    if not isinstance(given, Mapping | None):
        raise InputError(f"values are given as a mapping by name, not a {type(given).__name__}")
    answers_of = None if ask else run.dry_answers_of
    judges = [Judge(doc, run, answers_of=answers_of) for doc in (old, new)]
    values = list(map(check_given, (old, new), for_each_version(old, new, given or {})))
    for judge, own in zip(judges, values, strict=True):
        check_given_to_all(judge.doc, own)

    async def both(numbered: tuple[int, MessageLike | RowPair]) -> Replayed:
        number, row = numbered
        verdicts = []
        # In turn, so that what is asked for the old version is in the store for the new.
        for judge, cells, own in zip(judges, _rows(old, new, row), values, strict=True):
            message = read_message(judge.doc, cells, own)
            verdicts.append(await judge.verdict(message))
        needs_asking = any(NOT_STORED.cause in each.unknown.values() for each in verdicts)
        return Replayed(number, message.texts, verdicts[0], verdicts[1], needs_asking)

    found = Replay(_unlike_judges(old, new, run))
    batches: AsyncGenerator[list[Replayed]]
    batches = in_order(enumerate(messages, 1), both, run.model.judging_width)
    async with aclosing(batches):
        async for batch in batches:
            for replayed in batch:
                _tally(found, replayed, outputs)
            progress(len(batch))
    return found


def _unlike_judges(old: Document, new: Document, run: Run) -> tuple[str, str] | None:
    def fitted(doc: Document) -> object:
        """Return the judge and its tuning, in a form that ignores the leaves' names."""
        tuning = run.tuning_for(doc)
        heads = {(head.weights, head.bias, head.doubt) for head in tuning.heads}
        return run.model_for(doc).name, sorted(tuning.thresholds.values()), heads

    def named(doc: Document) -> str:
        return run.model_for(doc).name + " (tuned)" * (run.tuning_for(doc) != Tuning())

    return None if fitted(old) == fitted(new) else (named(old), named(new))


def _rows(old: Document, new: Document, row: MessageLike | RowPair) -> RowPair:
    if isinstance(row, Mapping):
        return RowPair(*for_each_version(old, new, row))
    return row if isinstance(row, RowPair) else RowPair(row, row)


def flips_of(replayed: Replayed, outputs: Mapping[str, str]) -> dict[str, str]:
    """Return those of the outputs that both versions settle, and differently."""
    return {
        name: was
        for name, was in outputs.items()
        if None not in (pair := {replayed.old[was], replayed.new[name]}) and len(pair) > 1
    }


def _tally(found: Replay, replayed: Replayed, outputs: Mapping[str, str]) -> None:
    if flips_of(replayed, outputs):
        found.changed.append(replayed)
    elif all(None not in (replayed.old[was], replayed.new[name]) for name, was in outputs.items()):
        found.same += 1
    elif replayed.needs_asking:
        found.unasked += 1
    else:
        found.unknown += 1
