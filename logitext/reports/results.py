"""Lay a verdict out beside the row that it is about: as cells, or as JSON with an audit trail."""

import datetime
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import cast

from logitext.classifying.explanation import show_values
from logitext.classifying.verdict import Verdict
from logitext.language.document import Document, Value
from logitext.models.interface import Model
from logitext.monitor.turns import Turn
from logitext.solver.result import Result
from logitext.tables.rows import Notify, fold, ignore, unused_name

FORMAT = 2
"""The version of the JSON results. It rises when a key changes its meaning or goes."""

_DIGITS = 4


class ResultColumns:
    """The user's columns, then ours under names that are not theirs."""

    def __init__(
        self, doc: Document, theirs: Sequence[str], notify: Notify = ignore, evidence: bool = False
    ) -> None:
        self._taken = set(map(fold, theirs))
        self._notify = notify
        self.by_output = {
            name: (self.add(name), self.add(f"{name}_confidence"), self.add(f"{name}_reason"))
            for name in doc.outputs
        }
        """The columns of each output's value, confidence and reason."""
        self._evidence = {name: self.add(f"{name}_evidence") for name in doc.outputs if evidence}
        self.cause = self.add("unknown_cause")
        self.ours = [*chain(*self.by_output.values()), *self._evidence.values(), self.cause]
        self.all = [*theirs, *self.ours]
        self.types = dict.fromkeys(self.ours, "string")
        """As pandas and Arrow both name them. Unknown rows would give them nothing to go by."""
        for name, (value, confidence, _) in self.by_output.items():
            self.types[value] = "string" if name in doc.choices else "boolean"
            self.types[confidence] = "Float64"

    def add(self, name: str) -> str:
        """Return the name of a further column, which is `name` if that is free."""
        free = name
        if fold(name) in self._taken:
            free = unused_name(f"logitext_{name}", lambda new: fold(new) in self._taken)
            self._notify(f"there is a column `{name}` already, so the new one is `{free}`")
        self._taken.add(fold(free))
        return free

    def cells(self, verdict: Verdict, *, for_json: bool = False) -> dict[str, object]:
        """Return the result cells by column. An unknown output is `None`, as is its reason."""
        cells: dict[str, object] = {}
        for name, (value, confidence, reason) in self.by_output.items():
            cells[value] = verdict[name]
            if verdict[name] is None:
                cells[confidence] = cells[reason] = None
            else:
                leaves, sureness = verdict.reason(name), verdict.shown_confidence(name)
                cells[confidence] = sureness and round(sureness, _DIGITS)
                cells[reason] = leaves if for_json else show_values(leaves)
        for name, column in self._evidence.items():
            found = evidence_record(verdict, name)
            quotes = (f'{clause}: "{words}"' for clause in found for words in found[clause])
            cells[column] = found if for_json else "\n".join(quotes)
        cells[self.cause] = None if verdict.known else verdict.cause()
        return cells


class TurnColumns(ResultColumns):
    """For a conversation's messages: also the turn, and the earlier turns that matter."""

    def __init__(
        self, doc: Document, theirs: Sequence[str], notify: Notify = ignore, evidence: bool = False
    ) -> None:
        super().__init__(doc, theirs, notify, evidence)
        self._number = self.add("message_number")
        self._earlier = {name: self.add(f"{name}_earlier") for name in doc.outputs}
        self.all = [*theirs, self._number, *self.ours, *self._earlier.values()]

    def cells(self, verdict: Verdict, *, for_json: bool = False) -> dict[str, object]:
        turn = cast(Turn, verdict)
        cells = {self._number: turn.number, **super().cells(turn, for_json=for_json)}
        for name, column in self._earlier.items():
            clues = [clue._asdict() for clue in turn.earlier(name)] if for_json else None
            cells[column] = clues if for_json else turn.history(name)
        return cells


class AuditTrail:
    """What it takes to say later how a verdict came about."""

    def __init__(self, doc: Document, model: Model, given: Mapping[str, Value]) -> None:
        self._doc = doc
        self._model = model
        self._given = given
        self._stamp: dict[str, object] = {}

    def stamp(self) -> None:
        """Date the verdicts that come next. A server reveals its revision only by answering."""
        self._stamp = {
            "format": FORMAT,
            "policy": f"sha256:{self._doc.digest}",
            "model": self._model.name,
            "revision": self._model.revision(),
            "time": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "given": self._given,
        }

    def of(self, verdict: Verdict) -> dict[str, object]:
        """Return the verdict's audit record, as JSON."""
        from logitext.reports.audit import AuditRecord

        found = {
            "probabilities": verdict.probabilities,
            **({"judges": verdict.judges} if len(self._model.tiers) > 1 else {}),
            "repaired": verdict.repaired,
            **({"tuning": verdict.thresholds} if verdict.thresholds else {}),
        }
        return AuditRecord.model_validate(self._stamp | found).model_dump(exclude_unset=True)


def evidence_record(verdict: Verdict, name: str) -> dict[str, list[str]]:
    """Return the sentences that carry each clause of an output's reason."""
    return {clause: [p.words for p in found] for clause, found in verdict.evidence(name).items()}


def result_record(result: Result, trail: AuditTrail) -> dict[str, object]:
    """Return the outcome of `check`, as JSON."""
    record: dict[str, object] = {"status": result.status, "values": dict(result), "why": result.why}
    trail.stamp()
    if (verdict := result.verdict) is None:
        return record
    has_evidence = verdict.findings.evidence is not None
    return record | {
        "outputs": {
            name: {
                "value": value,
                "confidence": verdict.shown_confidence(name),
                "reason": verdict.reason(name),
                "flip": verdict.flip(name),
            }
            | ({"evidence": evidence_record(verdict, name)} if has_evidence else {})
            for name, value in verdict.items()
        },
        "unknown": verdict.unknown,
        "audit": trail.of(verdict),
    }


def beside(theirs: Mapping[str, object], ours: Mapping[str, object]) -> dict[str, object]:
    """Return both rows as one. A key that a stream reveals too late to be avoided gets a number."""
    row = {**theirs, **ours}
    if len(row) < len(theirs) + len(ours):
        for name in theirs.keys() & ours.keys():
            row[unused_name(name, row.__contains__)] = theirs[name]
    return row
