"""Say what an edit does to a policy: to its clauses, its verdicts and real messages."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from textwrap import wrap
from typing import Any, Unpack

from logitext.analysis.diff.edits import Edit, ServingChange, edits, prose_changed, serving_change
from logitext.analysis.diff.matching import match
from logitext.analysis.diff.outputs import OutputChange, OutputComparer
from logitext.analysis.diff.replay import Replay, Replayed, RowPair, flips_of, replay
from logitext.analysis.regions import (
    amount,
    legend,
    quoted,
    region_lines,
    region_record,
    with_examples,
)
from logitext.classifying.explanation import show, show_values
from logitext.classifying.run import Options, Run, require_number
from logitext.classifying.values import MessageLike, check_given
from logitext.concurrency.synchronous import blocking
from logitext.errors import InputError
from logitext.language.diagnostics import listed
from logitext.language.document import Document
from logitext.models.budget import Usage

LIMIT = 10


@dataclass(frozen=True, slots=True)
class Diff:
    edits: tuple[Edit, ...]
    prose_changed: bool
    """A judge that is shown the prose, as a remote one is, would be asked clauses anew."""
    outputs: Mapping[str, OutputChange]
    """Those that both versions have, by their new names."""
    serving: ServingChange
    replay: Replay | None = None
    usage: Usage | None = None
    """`None` if nothing needed a model."""

    @property
    def equivalent(self) -> bool:
        """Both versions have the same outputs, each is equivalent, and clients see no change."""
        if any(self.serving.lines()):
            return False
        return all(each.relation == "equivalent" for each in self.outputs.values()) and not any(
            edit.part in ("output", "default") and edit.kind != "renamed" for edit in self.edits
        )

    def __str__(self) -> str:
        edits = list(map(str, self.edits))
        if self.prose_changed:
            edits.append("changed the prose: remote judges read it, so their answers may change")
        same = {n: each for n, each in self.outputs.items() if each.relation == "equivalent"}
        sections = [
            edits,
            list(self.serving.lines()),
            wrap(f"{', '.join(same)}: equivalent", 100) if same else [],
        ]
        sections += [_output_lines(n, each) for n, each in self.outputs.items() if n not in same]
        sections.append(legend(r for each in self.outputs.values() for r in each.regions)[1:])
        if self.replay:
            sections.append(list(self._replay_lines(self.replay)))
        return "\n\n".join("\n".join(lines) for lines in sections if lines) or "no change"

    def as_dict(self) -> dict[str, Any]:
        return {
            "equivalent": self.equivalent,
            "edits": list(map(asdict, self.edits)),
            "prose_changed": self.prose_changed,
            "outputs": {name: _output_record(each) for name, each in self.outputs.items()},
            "serving": asdict(self.serving),
            "replay": self.replay and self._replay_record(self.replay),
        }

    def _flips(self, row: Replayed) -> dict[str, str]:
        return flips_of(row, {name: each.old_name for name, each in self.outputs.items()})

    def _replay_lines(self, replay: Replay) -> Iterator[str]:
        changed, unsettled = len(replay.changed), replay.unasked + replay.unknown
        if replay.judges:
            old, new = replay.judges
            yield f"the tunings differ too: the old version is judged by {old}, the new by {new}"
        if unsettled:
            yield (
                f"{unsettled:,} of {replay.messages:,} messages are unsettled and may change; "
                f"of the rest, {changed:,} change and {replay.same:,} stay the same"
            )
        else:
            yield f"{changed:,} of {replay.messages:,} messages change"
        for row in replay.changed:
            yield f"  {row.number}  {'  '.join(map(quoted, row.texts.values()))}"
            for name, was in self._flips(row).items():
                why = show_values(row.new.reason(name)) or "by the logic alone"
                yield f"      {name}: {show(row.old[was])} -> {show(row.new[name])} ({why})"
        if replay.unasked:
            yield f"{replay.unasked:,} cannot be settled without asking the model"
        if replay.unknown:
            yield f"{replay.unknown:,} have an unknown verdict in one version or both"

    def _replay_record(self, replay: Replay) -> dict[str, Any]:
        changed = [
            {
                "number": row.number,
                "texts": row.texts,
                "outputs": {
                    name: {
                        "old": row.old[was],
                        "new": row.new[name],
                        "reason": row.new.reason(name),
                    }
                    for name, was in self._flips(row).items()
                },
            }
            for row in replay.changed
        ]
        plain = ("judges", "messages", "same", "unasked", "unknown")
        return {**{name: getattr(replay, name) for name in plain}, "changed": changed}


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
    edited = tuple(edits(comparer.joint, matching, pairs))
    serving = serving_change(old, new, pairs, flags)
    found = Diff(edited, prose_changed(old, new, matching), outputs, serving)
    if run is None or (on is None and not examples):
        return found

    async with run:
        replayed = None if on is None else await replay(old, new, pairs, on, given, ask, run)
        for name, change in outputs.items() if examples else ():
            regions = await with_examples(change, comparer.cases, run, comparer.joint.assumptions)
            outputs[name] = replace(change, regions=regions)
    return replace(found, replay=replayed, usage=run.usage)


diff = blocking(adiff)


def _output_lines(name: str, change: OutputChange) -> list[str]:
    lines = [f"{name}: {change.relation}"]
    if change.if_judged_alike:
        lines[0] += f" ({change.if_judged_alike} if the reworded clauses are judged as before)"
    if change.doubts:
        lines.append(f"  may also differ where these break a constraint: {listed(change.doubts)}")
    for (before, after), cases in change.counts.items():
        lines.append(f"  {show(before)} -> {show(after)}: {amount(cases)}")
        own = [region for region in change.regions if region.verdict == (before, after)]
        unlisted = change.unlisted.get((before, after), 0)
        lines += [f"  {line}" for line in region_lines(own, unlisted)]
    return lines


def _output_record(change: OutputChange) -> dict[str, Any]:
    return {
        "old_name": change.old_name,
        "relation": change.relation,
        "if_judged_alike": change.if_judged_alike,
        "doubts": list(change.doubts),
        "flips": [
            {
                "old": flip[0],
                "new": flip[1],
                "count": cases,
                "unlisted": change.unlisted.get(flip, 0),
                "regions": [region_record(r) for r in change.regions if r.verdict == flip],
            }
            for flip, cases in change.counts.items()
        ],
    }
