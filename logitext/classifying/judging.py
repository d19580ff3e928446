"""Judge messages, treating the model as a lazy theory. `Judge.begin` is the one way in.

The logic says which leaves can still change an output, and asking stops when sure answers force
the outputs. A model with several judges does that once for each, so a dearer judge sees only the
leaves that are still in doubt and still matter. The store spares questions but never changes which
are put, so a row's verdict, reason and confidence are the same whatever it holds.

A learnt judge is the first of those judges. It *screens* every message, and the full judge sees
what it leaves in doubt, and a fixed sample of the rest.
"""

import asyncio
from collections import defaultdict
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    Coroutine,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
    Set,
)
from copy import copy
from itertools import chain
from typing import Any

from logitext.classifying.answers import Answers, Ask
from logitext.classifying.drift import DriftWatch, is_sampled
from logitext.classifying.evidence import Evidence
from logitext.classifying.opinions import Opinions
from logitext.classifying.planner import planner_of
from logitext.classifying.run import Run
from logitext.classifying.values import Message, read_message
from logitext.classifying.verdict import Findings, Verdict
from logitext.concurrency.pipeline import in_order
from logitext.language.document import Document, Value
from logitext.language.formulas import TRUE
from logitext.logic.conflicts import find_conflict
from logitext.logic.groups import Group
from logitext.logic.theory import Outlook, allows, theory_of
from logitext.models.interface import Model, Unknown
from logitext.models.learnt.model import UNFAMILIAR
from logitext.models.tuning import Tuning

_NOT_STORED = Unknown("its answer is not in the store")


class Judge:
    """What the messages of one run share."""

    def __init__(
        self,
        doc: Document,
        run: Run,
        tuning: Tuning | None = None,
        also: tuple[str, ...] = (),
        model: Model | None = None,
    ) -> None:
        """`also` names the definitions that must be settled besides the outputs."""
        self.doc = doc
        self.pursued = doc.outputs + also
        self.run = run
        self.theory = theory_of(doc)
        self.planner = planner_of(self.theory)
        self.has_waiting = any(group.waits_for for group in self.theory.groups)
        self._answers: dict[Model, Answers] = {}
        tuning = tuning or run.tuning_for(doc)
        self._take_up(tuning, tuning.judge_within(model or run.model))
        learnt = self.tuning.learnt
        self.watch = DriftWatch(learnt, doc.source.name, run) if learnt and self.screens else None

    def _take_up(self, tuning: Tuning, model: Model) -> None:
        self.tuning, self.model = tuning, model
        for tier in self.model.tiers:
            if tier.model not in self._answers:
                self._answers[tier.model] = Answers(self.doc, self.run, tier.model)
        self.panel = [(tier, self._answers[tier.model]) for tier in self.model.tiers]
        paid = [tier.model.judging_width for tier in self.model.tiers if not tier.model.is_free]
        self.full_width = max(paid, default=1)
        """How many messages to keep in hand for the judges behind a learnt one."""
        self.starts_free = self.panel[0][0].model.is_free
        self.screens = bool(paid and tuning.learnt and tuning.learnt.region)
        """A learnt judge may settle a message in the place of a full one."""

    def begin(
        self, row: object, given: Mapping[str, Value] | None = None, *, lazy: bool = True
    ) -> "Judging":
        """Take up a text, a mapping or a `Message`. If `lazy`, only what matters will be asked."""
        message = row if isinstance(row, Message) else read_message(self.doc, row, given or {})
        return Judging(self, message, lazy)

    def verdicts(
        self, rows: Iterable[object] | AsyncIterable[object], given: Mapping[str, Value]
    ) -> AsyncGenerator[list[Verdict]]:
        """A verdict for each row, in order, in runs that come as soon as they are ready."""
        places = asyncio.Semaphore(self.full_width)

        async def screen_first(judging: Judging) -> Verdict:
            await judging.screen()
            if not judging.needs_asking():
                return judging.verdict()
            async with places:
                return await judging.finish()

        def start(row: object) -> Verdict | Coroutine[Any, Any, Verdict]:
            judging = self.begin(row, given)
            if not judging.needs_asking():
                return judging.verdict()
            return screen_first(judging) if self.starts_free else judging.finish()

        return in_order(rows, start, self.model.judging_width)

    def tuned(self, tuning: Tuning, model: Model | None = None) -> "Judge":
        """With the same answers, under another tuning, and with no sample for the full judge."""
        other = copy(self)
        other._take_up(tuning, model or tuning.judge_within(self.run.model))
        other.watch = None
        return other

    def unscreened(self) -> "Judge":
        """The same judge, but the full one is asked whatever matters."""
        other = copy(self)
        other.screens, other.watch = False, None
        return other

    async def in_full(self, message: Message) -> Verdict:
        """Judge every leaf, whether or not it matters."""
        return await self.begin(message, lazy=False).finish()


class Judging:
    """One message on its way to a verdict. Only `finish` and `ask` wait for a model."""

    def __init__(self, judge: Judge, message: Message, lazy: bool) -> None:
        self._judge = judge
        self._message = message
        self._lazy = lazy
        self._opinions = Opinions(judge.panel, judge.tuning, message)
        self._opinions.is_screened = judge.screens or len(judge.panel) == 1
        self._start()
        self._asked: set[str] = set()
        self._steps = iter(()) if self._found.void else self._take_answers()
        self._asks: list[Ask] | None = None

    def _start(self) -> None:
        judge, message = self._judge, self._message
        self._found = Findings(
            dict(message.values), thresholds=judge.tuning.thresholds, granted=message.granted
        )
        for name, fault in message.faults.items():
            if name not in judge.doc.texts:
                self._found.fail(name, fault)
        constraints = judge.theory.constraints
        if constraints is not TRUE and not allows(constraints, tuple(message.values.items())):
            self._found.void = str(find_conflict(judge.doc, message.values, {}))
        self._evidence = Evidence(judge.theory, self._opinions, self._found, judge.run)

    def again(self, judge: Judge) -> "Judging":
        """Start afresh and lazily, repeating no question: not even one that went unanswered."""
        fresh = judge.begin(self._message)
        fresh._opinions.records = self._opinions.records
        fresh._opinions.failures = self._opinions.failures
        return fresh

    def needs_asking(self) -> bool:
        """Take in the stored answers, and say whether they leave anything for the model."""
        if self._asks is None:
            self._asks = next(self._steps, [])
        return bool(self._asks)

    async def finish(self) -> Verdict:
        await self.ask()
        return self.verdict()

    async def ask(self) -> None:
        """Go on asking until nothing is open."""
        while self.needs_asking() and (asks := self._asks):
            await self._fetch(asks)

    async def screen(self) -> None:
        """Ask only what is free. If a learnt judge settles the message, nothing is left open."""
        while self.needs_asking() and (asks := self._asks) and asks[0].answers.model.is_free:
            await self._fetch(asks)

    async def _fetch(self, asks: Sequence[Ask]) -> None:
        for answers, own in _by_judge(asks).items():
            if not answers.model.is_free:
                self._asked.update([ask.wording.leaf.name for ask in own])
            self._opinions.failures.update(await answers.ask(own, self._message.texts))
        self._asks = None

    def do_without(self) -> None:
        """Settle what the store can, leaving unknown each answer that it lacks."""
        while self.needs_asking() and (asks := self._asks):
            self._opinions.failures.update({(a.wording.key, a.record): _NOT_STORED for a in asks})
            self._asks = None

    def rehearse(self) -> None:
        """Add to the run's usage the most that `finish` would, and ask nothing."""
        judge = self._judge
        needs_asking = self.needs_asking()
        self.conclude()
        if not needs_asking:
            return
        for place, tier in enumerate(judge.panel[len(self._opinions.consulted) - 1 :]):
            if place:
                self._evidence.reopen()
            at_once, waiting = self._all_open()
            for step in (at_once, *([group] for group in waiting)):
                self._rehearse(step, Opinions([tier], judge.tuning, self._message))

    def verdict(self) -> Verdict:
        return Verdict(self._judge.theory, self.conclude())

    def conclude(self) -> Findings:
        answered: Set[str] = self._found.judges.keys()
        if self._judge.starts_free:
            free = {self._judge.panel[0][0].model.name}
            answered = {leaf for leaf, who in self._found.judges.items() if who.keys() != free}
        self._judge.run.usage.reused += len(answered - self._asked)
        return self._found

    def _take_answers(self) -> Iterator[list[Ask]]:
        """Yield the answers that must be fetched to go on."""
        steps, opinions = self._follow_plan(), self._opinions
        if (watch := self._judge.watch) is None:
            yield from steps
            return
        # It is counted before it waits for the full judge. Those that wait end later and together,
        # which would look like drift.
        while (asks := next(steps, None)) is not None and len(opinions.consulted) == 1:
            yield asks
        learnt = self._judge.panel[0][1]
        watch.screened(
            passed_up=bool(asks) or any(answers is not learnt for answers, _ in opinions.records),
            unfamiliar=UNFAMILIAR in opinions.failures.values(),
        )
        yield from chain([asks], steps) if asks else ()
        if is_sampled(self._message):
            screened = Verdict(self._judge.theory, self._found)
            opinions.is_screened = False
            self._start()
            yield from self._follow_plan()
            if (full := Verdict(self._judge.theory, self._found)).known:
                watch.sampled(overturned=full != screened)
            else:
                self._found = screened.findings

    def _follow_plan(self) -> Iterator[list[Ask]]:
        """Judge by judge."""
        judge, evidence = self._judge, self._evidence
        for depth, (tier, _) in enumerate(judge.panel, 1):
            self._opinions.consulted = judge.panel[:depth]
            if depth > 1:
                evidence.reopen(forget_unknown=judge.starts_free and depth == 2)
            is_lazy = self._lazy and not tier.model.is_free
            while groups := self._open(judge.pursued) if is_lazy else self._unjudged():
                if judge.has_waiting:
                    groups = self._ready(groups)
                groups, asks = evidence.take(groups)
                while asks:
                    if tier.model.remote and self._lazy:
                        # It costs by the request, so it is asked now what may be needed later.
                        later = (g for g in self._all_open()[0] if g not in groups)
                        asks += [ask for group in later for ask in evidence.unanswered(group)]
                    yield asks
                    groups, asks = evidence.take(groups)

    def _unjudged(self) -> Sequence[Group]:
        firm, groups = self._evidence.firm.keys(), self._judge.theory.groups
        return [group for group in groups if not firm >= group.leaf_names]

    def _outlook(self, names: tuple[str, ...]) -> Outlook:
        return self._judge.theory.outlook(names, self._evidence.firm, self._found.granted)

    def _open(self, names: tuple[str, ...]) -> Sequence[Group]:
        """The groups to judge next for these variables' sake."""
        judge, firm = self._judge, self._evidence.firm
        if not names:
            return ()
        outlook = judge.theory.outlook(names, firm, self._found.granted)
        return judge.planner.choose(outlook, len(firm)) if self._lazy else outlook.groups_to_ask

    def _ready(self, groups: Sequence[Group]) -> Sequence[Group]:
        """These groups, or in the place of one that must wait, the groups that it waits for."""
        ready, queue, seen = [], list(groups), set(groups)
        for group in queue:
            if group.waits_for and (first := self._open(group.waits_for)):
                queue += [other for other in first if other not in seen]
                seen.update(first)
            else:
                ready.append(group)
        return ready

    def _all_open(self) -> tuple[list[Group], list[Group]]:
        """Every group that may yet be needed: those that can be asked now, and those that wait."""
        groups = list(self._outlook(self._judge.pursued).groups_to_ask)
        for group in groups:
            if group.waits_for:
                first = self._outlook(group.waits_for).groups_to_ask
                groups += [other for other in first if other not in groups]
        waiting = [group for group in groups if self._open(group.waits_for)]
        return [group for group in groups if group not in waiting], waiting

    def _rehearse(self, groups: Sequence[Group], opinions: Opinions) -> None:
        judge = self._judge
        evidence = Evidence(judge.theory, opinions, Findings(dict(self._evidence.firm)), judge.run)
        asks = [ask for group in groups for ask in evidence.unanswered(group)]
        for answers, own in _by_judge(asks).items():
            answers.rehearse(own, self._message.texts)


def _by_judge(asks: Sequence[Ask]) -> dict[Answers, list[Ask]]:
    sorted_out: defaultdict[Answers, list[Ask]] = defaultdict(list)
    for ask in asks:
        sorted_out[ask.answers].append(ask)
    return sorted_out
