"""What an edit changes, for people and for programs."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from textwrap import wrap
from typing import Any

from logitext.analysis.diff.edits import Edit, ServingChange
from logitext.analysis.diff.outputs import OutputChange
from logitext.analysis.diff.replay import Replay, Replayed, flips_of
from logitext.analysis.regions import amount, legend, quoted, region_lines, region_record
from logitext.classifying.explanation import show, show_values
from logitext.language.diagnostics import listed
from logitext.models.budget import Usage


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
