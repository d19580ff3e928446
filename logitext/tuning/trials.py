"""Find the rows to tune on, have them judged in full once, and try tunings on those answers.

The fits work on a smooth likeness of the logic. Every figure that is reported comes from here, the
judge's own code, so repairs, unknown leaves and leaves that refer to a Boolean count as they will.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from heapq import nsmallest
from typing import NamedTuple

from logitext.analysis.stages import StageProgress
from logitext.analysis.testing import collect
from logitext.classifying.answers import Answers, Request
from logitext.classifying.judging import Judge
from logitext.classifying.run import Run
from logitext.classifying.values import Message, read_message
from logitext.classifying.verdict import Verdict
from logitext.concurrency.pipeline import eagerly, in_order, together
from logitext.errors import InputError, ModelError
from logitext.language.document import NLTC, Document, Value
from logitext.models.budget import Usage
from logitext.models.interface import Brief, Model, Unknown
from logitext.models.sealing import unseal
from logitext.models.store import digest, written_entry
from logitext.models.tuning import Tuning

LEAST_MESSAGES = 100
RARE = 8
"""A clause is rare if it has one of its values in fewer messages."""
_EXAMPLES_A_CLAUSE = 3


class TuningStopped(Exception):
    """A limit or a failing judge has left no ground for replacing a tuning."""


class TrialTuning(NamedTuple):
    """A tuning to be tried on the rows that it was fitted to."""

    tuning: Tuning
    held_out: Mapping[str, Request] = {}
    """By the name of a tier of heads: its answers, had each row been left out of its fit."""


class Trials:
    """A row is known by its place, and copies of a message share one."""

    def __init__(
        self, doc: Document, given: Mapping[str, Value], run: Run, progress: StageProgress
    ) -> None:
        self.doc, self.given, self.run, self.progress = doc, given, run, progress
        self.messages: list[Message] = []
        self.verdicts: list[Verdict] = []
        """With every leaf judged, and nothing tuned."""
        self._judge = Judge(doc, run, Tuning())
        for tier in self._judge.tiers:  # No question is repeated, even with no store or no answer.
            tier.answers.capacity, tier.answers.keeps_failures = math.inf, True
        self._places: dict[str, int] = {}

    def add(self, row: object) -> int:
        """Return the row's place."""
        message = row if isinstance(row, Message) else read_message(self.doc, row, self.given)
        place = self._places.setdefault(repr(message), len(self.messages))
        if place == len(self.messages):
            self.messages.append(message)
        return place

    async def judge(self, stage: str) -> None:
        """Judge the rows that have been added since the last call."""
        new, done = self.messages[len(self.verdicts) :], 0

        def advance(rows: int) -> None:
            nonlocal done
            self.progress(stage, done := done + rows, len(new))

        width = self._judge.model.judging_width
        self.verdicts += await collect(in_order(new, self._judge.in_full, width), advance)
        self._require_answers(self.verdicts)

    async def verdicts_under(
        self, rows: Iterable[int], trial: TrialTuning, *, lazy: bool = True
    ) -> list[Verdict]:
        """Return the verdicts on these rows under a tuning."""

        def answers_of(model: Model) -> Answers:
            request = trial.held_out.get(model.name)
            return Answers(model, None, request, Usage()) if request else self.run.answers_of(model)

        judge = Judge(self.doc, self.run, trial.tuning, answers_of=answers_of)
        judge.spot_checks, reused = None, self.run.usage.reused
        messages, width = map(self.messages.__getitem__, rows), judge.model.judging_width
        batches = in_order(messages, lambda each: eagerly(judge.verdict(each, lazy=lazy)), width)
        verdicts = await collect(batches)
        self.run.usage.reused = reused  # Reading the same answers twice saves nobody anything.
        self._require_answers(verdicts)
        return verdicts

    def _require_answers(self, verdicts: Sequence[Verdict]) -> None:
        if self.run.stopped and any(verdict.unknown for verdict in verdicts):
            raise TuningStopped(self.run.stopped)
        silent = [verdict for verdict in verdicts if verdict.unknown and not verdict.probabilities]
        if 2 * len(silent) > len(verdicts):
            raise TuningStopped(
                f"most rows got no answer ({next(iter(silent[0].unknown.values()))})"
            )


def draw(
    doc: Document, rows: Iterable[object], given: Mapping[str, Value], most: int, seed: int
) -> list[Message]:
    """Return distinct messages in the order of their hashes, so any prefix is a fair sample.

    A file that has grown gives mostly the same ones, whose answers are in the store.
    """
    kept: dict[str, Message] = {}
    for row in rows:
        message = read_message(doc, row, given)
        if message.texts and len(message.texts) == len(doc.texts):
            kept.setdefault(digest(str(seed), *message.texts.values()), message)
        if len(kept) > 2 * most:
            kept = {key: kept[key] for key in nsmallest(most, kept)}
    if len(kept) < LEAST_MESSAGES:
        raise InputError(
            f"learning needs at least {LEAST_MESSAGES} different unlabelled messages and works "
            f"well from about 600; got {len(kept)}"
        )
    return [kept[key] for key in nsmallest(most, kept)]


def rare_values(doc: Document, verdicts: Sequence[Verdict]) -> dict[str, bool]:
    """Return the rare clauses, the rarest first, each with the value that it seldom has."""
    counts = Counter(item for verdict in verdicts for item in verdict.atoms.items())
    judged = {leaf for verdict in verdicts for leaf in verdict.findings.probabilities}
    leaves = [name for name, leaf in doc.leaves.items() if leaf.type == "bool" and name in judged]
    rarer = [(leaf, counts[leaf, True] <= counts[leaf, False]) for leaf in leaves]
    return dict(each for each in sorted(rarer, key=counts.__getitem__) if counts[each] < RARE)


async def write_examples(
    doc: Document, rare: Mapping[str, bool], most: int, run: Run
) -> tuple[list[dict[str, str]], str | None]:
    """Return at most so many messages for the judge to label, and why any are missing."""
    writable = [name for name in rare if doc.leaves[name].texts == doc.texts[:1] == doc.texts]
    chosen = writable[: most // _EXAMPLES_A_CLAUSE]
    if not chosen:
        return [], None
    try:
        written = await together([_write(doc, doc.leaves[n], rare[n], run) for n in chosen])
    except ModelError as error:  # Many a judge has no writer, and learning goes on without one.
        return [], str(error)
    texts = (text for each in written if not isinstance(each, Unknown) for text in each)
    cause = next((each.cause for each in written if isinstance(each, Unknown)), None)
    return [{doc.texts[0]: text} for text in texts], cause


async def _write(doc: Document, leaf: NLTC, value: bool, run: Run) -> Sequence[str] | Unknown:
    """Return examples, stored by the clause alone so that no other edit has them rewritten."""
    identity = run.writer.writer_identity()
    store = run.store_for(identity)
    secret = digest("examples", str(identity), leaf.clause, str(value), str(run.seed))
    key = f"w:{digest(secret)}:1"
    if store and (entry := store.read(key)) and (stored := unseal(secret, entry["sealed"])):
        return list(stored["texts"].values())
    texts: list[str] = []
    while (missing := _EXAMPLES_A_CLAUSE - len(texts)) > 0:
        brief = Brief(
            leaf.texts[0],
            {leaf.name: value},
            {name: each.clause for name, each in doc.leaves.items()},
            context=doc.prose,
            count=missing,
            seed=run.seed * _EXAMPLES_A_CLAUSE + len(texts),
        )
        if isinstance(more := await run.write(brief), Unknown):
            return texts or more
        texts += more[:missing]
    if store:
        content = {"texts": {str(number): text for number, text in enumerate(texts)}}
        store.update(key, lambda _: written_entry(secret, content))
    return texts
