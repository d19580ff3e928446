"""Say what an edit does to a policy: to its clauses, its verdicts and real messages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Unpack

from logitext.analysis.diff.edits import edits, prose_changed, serving_change
from logitext.analysis.diff.matching import match
from logitext.analysis.diff.outputs import OutputComparer
from logitext.analysis.diff.replay import RowPair, replay
from logitext.analysis.diff.report import Diff
from logitext.analysis.regions import with_examples
from logitext.classifying.run import Options, Run, require_number
from logitext.classifying.values import MessageLike, check_given
from logitext.concurrency.synchronous import blocking
from logitext.errors import InputError
from logitext.language.document import Document

LIMIT = 10


async def adiff(
    old: Document,
    new: Document,
    *,
    limit: int = LIMIT,
    examples: bool = False,
    on: Iterable[MessageLike | RowPair] | None = None,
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
    for doc in (old, new):
        check_given(doc, None)
        doc.require_timeless("`diff`")
    require_number("limit", limit, least=1)
    if isinstance(flags, str):
        raise InputError("`flags` is a list: put a single one in brackets")
    if on is None and (ask or given):
        raise InputError(
            "`ask` and given values need messages to replay; pass them with --on or `on=`"
        )
    run = Run(options) if options or examples or on is not None else None

    matching = match(old, new)
    comparer = OutputComparer(old, new, matching)
    pairs = comparer.pairs()
    outputs = {name: comparer.output(was, name, limit) for name, was in pairs.items()}
    listed = tuple(edits(comparer.joint, matching, pairs))
    serving = serving_change(old, new, pairs, flags)
    found = Diff(listed, prose_changed(old, new, matching), outputs, serving)
    if run is None or (on is None and not examples):
        return found

    async with run:
        replayed = None if on is None else await replay(old, new, pairs, on, given, ask, run)
        for name, change in outputs.items() if examples else ():
            regions = await with_examples(change, comparer.cases, run, comparer.joint.assumptions)
            outputs[name] = replace(change, regions=regions)
    return replace(found, replay=replayed, usage=run.usage)


diff = blocking(adiff)
