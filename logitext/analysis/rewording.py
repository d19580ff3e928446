"""Have a model reword the clause most to blame, and measure each rewording on rows it never saw.

One half of the rows chooses the clause and supplies the prompt's examples. The other half scores.
"""

import json
import random
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from logitext.analysis.lint.wording import hard_wording, has_phrase
from logitext.analysis.testing import (
    Assessment,
    Progress,
    Scores,
    WrongRow,
    assess,
    compare,
    doubts,
)
from logitext.classifying.labelled import Labelled
from logitext.classifying.run import Run
from logitext.errors import StaleTuning
from logitext.language.diagnostics import Span
from logitext.language.document import NLTC, Document, Value
from logitext.language.loading import resolve_again
from logitext.language.outline import Clause
from logitext.models.interface import Unknown

MOST_REWORDINGS = 3
_MOST_ATTEMPTS = 2
_MOST_TOKENS = 80
_EXAMPLE_WIDTH = 160

# The worked example is about gardens, so that it cannot be copied as an answer.
_LESSON = (
    """\
A statement in a policy picks out the wrong messages. Write three short, general statements of \
what the wanted messages do, in fresh words.

Policy: The allotment board answers questions: posts where
Statement (question): it is a member's post about plants
Not wanted:
"The power plant is closing."
Wanted:
"When should I mow the lawn?"
"My beans keep wilting, any ideas?"
Start each with exactly "it is a member's".""",
    """\
1. it is a member's request for gardening advice
2. it is a member's question on growing things
3. it is a member's call for help in the garden""",
)
_LISTED = re.compile(r"(?m)^\s*(?:\d+[.)]|[-*•])\s+(.+)")
_MARKUP = re.compile(r"[\[\]{}`\\]")


@dataclass(frozen=True, slots=True)
class Rewording:
    clause: str
    source: str
    """The policy's whole text, with this one edit."""
    scores: Mapping[str, Scores]
    """By output, on the held-out rows."""
    gain: float
    """In balanced accuracy on those rows, as a mean over the outputs."""
    fixed: int
    """How many of their verdicts it makes right."""
    broken: int


@dataclass(frozen=True, slots=True)
class Rewordings:
    assessment: Assessment
    """Of the policy as it is, on all the rows."""
    leaf: NLTC | None = None
    held_out: Assessment | None = None
    """Of the policy as it is, on the rows that the model was not shown."""
    proposals: Sequence[Rewording] = ()
    """The greatest gain first. They are not filtered by it, so some may do harm."""
    why_not: str | None = None
    """Why there is none, or why the search was cut short."""
    stopped: bool = False
    """A limit was reached, or the model gave no reply."""


async def reword(
    doc: Document,
    labelled: Labelled,
    given: Mapping[str, Value],
    run: Run,
    progress: Progress = lambda _: None,
) -> Rewordings:
    async with run:
        whole = await assess(doc, labelled, given, run, progress)
        if whole.stopped:
            return Rewordings(whole, why_not=whole.stopped, stopped=True)
        halves = _halves(labelled, whole, run.seed)
        shown, held_out = (
            compare(doc, _part(labelled, half), [whole.verdicts[at] for at in half], run)
            for half in halves
        )
        clauses = _editable(doc)
        leaf = next((doc.leaves[b.leaf] for b in shown.blame if b.leaf in clauses), None)
        if leaf is None:
            return Rewordings(whole, why_not="no true-or-false `let` of this file is to blame")
        found = Rewordings(whole, leaf, held_out)
        if not held_out.wrong:
            return replace(found, why_not="too few verdicts are wrong to hold some out; label more")

        edit = _Edit.of(doc, leaf, clauses)
        candidates = await _propose(edit, _request(edit, _part(labelled, halves[0]), shown), run)
        if isinstance(candidates, Unknown):
            return replace(found, why_not=f"no reply came: {candidates.cause}", stopped=True)
        rows, proposals = _part(labelled, halves[1]), []
        for edited in candidates:
            with warnings.catch_warnings(action="ignore", category=StaleTuning):
                run.tuning_for(edited)  # The clause loses its tuning, as it would once saved.
            after = await assess(edited, rows, given, run)
            if after.stopped:
                return replace(found, why_not=after.stopped, stopped=True)
            proposals.append(_measured(edited, leaf, rows, held_out, after))
            found = replace(found, proposals=sorted(proposals, key=lambda each: -each.gain))
    return found if proposals else replace(found, why_not="no proposal fitted the clause")


def _halves(labelled: Labelled, whole: Assessment, seed: int) -> list[list[int]]:
    """Each gets its share of every label and of every clause's mistakes. Copies stay together."""
    culprits = {row.place: _culprit(row) for row in whole.wrong}
    copies: dict[str, list[int]] = {}
    for at, row in enumerate(labelled.rows):
        texts = [str(row.message.get(name)) for name in whole.verdicts[at].doc.texts]
        copies.setdefault(" ".join(" ".join(texts).casefold().split()), []).append(at)

    def kind(group: list[int]) -> tuple[bool, str, str]:
        culprit = max(culprits.get(at, "") for at in group)
        return not culprit, culprit, repr(labelled.rows[group[0]].labels)

    groups = sorted(random.Random(seed).sample(list(copies.values()), len(copies)), key=kind)
    return [sorted(at for group in groups[half::2] for at in group) for half in (0, 1)]


def _culprit(row: WrongRow) -> str:
    by_leaf = doubts(row.verdict, row.output)
    return max(by_leaf, key=by_leaf.__getitem__, default="")


def _part(labelled: Labelled, places: Sequence[int]) -> Labelled:
    rows = [labelled.rows[at] for at in places]
    outputs = tuple(name for name in labelled.outputs if any(name in row.labels for row in rows))
    return Labelled(rows, outputs, skipped=0)


def _editable(doc: Document) -> dict[str, Clause]:
    """The clauses that may be reworded. An item or an exception is the author's own words."""
    own = resolve_again(doc.source, doc.used).project.main.definitions
    return {
        name: clause
        for name, leaf in doc.leaves.items()
        if leaf.type == "bool"
        and not leaf.provision
        and isinstance(clause := own.get(name), Clause)
    }


@dataclass(frozen=True, slots=True)
class _Edit:
    """The words of a leaf that may change. The items of a list share the words around them."""

    doc: Document
    leaf: NLTC
    span: Span
    before: str
    after: str

    @classmethod
    def of(cls, doc: Document, leaf: NLTC, clauses: Mapping[str, Clause]) -> "_Edit":
        sharers = Counter(part.span for clause in clauses.values() for part in clause.parts)
        clause = clauses[leaf.name]
        own = min(clause.parts, key=lambda part: (not part.text.strip(), sharers[part.span]))
        at, text = clause.parts.index(own), own.text
        span = own.span.part(len(text) - len(text.lstrip()), len(text.rstrip()))
        sides = (clause.parts[:at], clause.parts[at + 1 :])
        return cls(doc, leaf, span, *(replace(clause, parts=side).words for side in sides))

    @property
    def phrases(self) -> list[str]:
        """Those of its `where` that it must keep."""
        bound = (*self.leaf.phrases, *self.leaf.conditions)
        return [phrase for phrase, _ in bound if has_phrase(self.leaf.clause, phrase)]

    @property
    def demands(self) -> str:
        """What a rewording must keep, in words for the model."""
        start = self.before or self.leaf.clause.split()[0]
        lines = [f'Start each with exactly "{start}".']
        lines += [f'End each with exactly "{self.after}".'] * bool(self.after.rstrip("."))
        lines += [f'Keep "{phrase}".' for phrase in self.phrases if not has_phrase(start, phrase)]
        return " ".join(lines)

    def documents(self, reply: str) -> Iterator[Document]:
        """Yield one for each line of the reply that fits, and is new to the policy."""
        frame = re.compile(rf"(?i){re.escape(self.before)}(.+){re.escape(self.after.rstrip('.'))}")
        seen = {leaf.clause.casefold() for leaf in self.doc.leaves.values()}
        for line in _LISTED.findall(reply) or reply.splitlines():
            words = " ".join(line.split()).removesuffix(".")
            words = re.sub(r'^(\*\*|["“])([^"“”]*?)\.?(\*\*|["”])$', r"\2", words)
            if not (fit := frame.fullmatch(words)) or not self._is_usable(words):
                continue
            own = fit[1].strip()
            if self.span.text[0].islower() and not self.before:
                own = own[0].lower() + own[1:]
            old = self.doc.source
            new = replace(old, text=old.text[: self.span.start] + own + old.text[self.span.end :])
            used = {(new if by == old else by, at): s for (by, at), s in self.doc.used.items()}
            resolver = resolve_again(new, used)
            if resolver.diagnostics or (edited := resolver.document()).atoms != self.doc.atoms:
                continue
            if (clause := edited.leaves[self.leaf.name].clause.casefold()) not in seen:
                seen.add(clause)
                yield edited

    def _is_usable(self, words: str) -> bool:
        is_plain = words.isprintable() and not _MARKUP.search(words) and not words.endswith(":")
        is_bound = all(has_phrase(words, phrase) for phrase in self.phrases)
        return is_plain and is_bound and not hard_wording(words)


async def _propose(edit: _Edit, request: str, run: Run) -> list[Document] | Unknown:
    turns = [*_LESSON, request]
    for _ in range(_MOST_ATTEMPTS):
        reply = await run.chat(tuple(turns), _MOST_TOKENS)
        if isinstance(reply, Unknown):
            return reply
        if fitting := list(islice(edit.documents(reply), MOST_REWORDINGS)):
            return fitting
        turns += [reply, f"None of those fits. Write three more, short and plain. {edit.demands}"]
    return []


def _request(edit: _Edit, rows: Labelled, shown: Assessment) -> str:
    """Return the prompt, with the rows that the clause is most to blame for, and its hits.

    A small model describes whatever it read last, wanted or not, so the wanted ones come last.
    """
    leaf = edit.leaf

    def share(row: WrongRow) -> float:
        by_leaf = doubts(row.verdict, row.output)
        return by_leaf[leaf.name] / sum(by_leaf.values()) if leaf.name in by_leaf else 0

    blamed = sorted(filter(share, shown.wrong), key=share, reverse=True)
    examples = [
        (row.message, not judged)
        for row in blamed
        if share(row) >= share(blamed[0]) / 2
        and (judged := row.verdict.atoms[leaf.name]) is not None
    ]
    examples += [
        (row.message, True)
        for row, verdict in zip(rows.rows, shown.verdicts, strict=True)
        for output, label in row.labels.items()
        if verdict[output] == label and verdict.reason(output).get(leaf.name)
    ]
    lines = [f"Policy: {leaf.lead[-_EXAMPLE_WIDTH:]}"] * bool(leaf.lead)
    lines.append(f"Statement ({leaf.name}): {leaf.clause}")
    for heading, wanted, most in (("Not wanted:", False, 2), ("Wanted:", True, 4)):
        quoted = [_quoted(message, leaf) for message, holds in examples if holds is wanted]
        lines += [heading, *list(dict.fromkeys(quoted))[:most]] * bool(quoted)
    return "\n".join([*lines, edit.demands])


def _quoted(message: Mapping[str, object], leaf: NLTC) -> str:
    texts = (" ".join(str(message.get(name, "")).split()) for name in leaf.texts)
    return " | ".join(json.dumps(text[:_EXAMPLE_WIDTH], ensure_ascii=False) for text in texts)


def _measured(
    edited: Document, leaf: NLTC, rows: Labelled, before: Assessment, after: Assessment
) -> Rewording:
    changes = Counter(
        (old[output] == label, new[output] == label)
        for row, old, new in zip(rows.rows, before.verdicts, after.verdicts, strict=True)
        for output, label in row.labels.items()
    )
    return Rewording(
        clause=edited.leaves[leaf.name].clause,
        source=edited.source.text,
        scores=after.scores,
        gain=after.balanced_accuracy - before.balanced_accuracy,
        fixed=changes[False, True],
        broken=changes[True, False],
    )
