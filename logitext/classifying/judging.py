"""From a row to its verdict, treating the model as a lazy theory. `Judge.verdict` is the way in.

The planner says which leaves can still change an output, and asking stops when sure answers force
the outputs. A model with several tiers does that once for each, so a dearer judge sees only the
leaves that are still in doubt and still matter. The store spares questions but never changes which
are put, so a row's verdict, reason and confidence are the same whatever it holds.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from copy import copy
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from logitext.classifying.answers import Answers, KnownAnswers
from logitext.classifying.drift import SpotChecks, is_sampled
from logitext.classifying.planner import Step, planner_of
from logitext.classifying.repair import repair
from logitext.classifying.run import Run
from logitext.classifying.values import Message, read_message
from logitext.classifying.verdict import Findings, Judges, Verdict
from logitext.concurrency.pipeline import eagerly, in_order
from logitext.language.diagnostics import listed
from logitext.language.document import NLTC, Document, Value
from logitext.language.formulas import TRUE, Scalar, Values
from logitext.language.numbers import as_quantity
from logitext.logic.conflicts import find_conflict
from logitext.logic.theory import Group, allows, theory_of
from logitext.models.interface import Answer, Model, Question, Questions, Reading, Tier, Unknown
from logitext.models.odds import combined
from logitext.models.tuning import Tuning

Place = Callable[[Model], AbstractAsyncContextManager[object]]
"""Gives what a message holds while it has questions for a model, to limit how many do at once."""
_Conditions = Mapping[str, Value | None]
"""The values of the Booleans that leaves refer to with `where`."""


class _Rule(NamedTuple):
    """How one tier is asked one leaf, and what is made of its answer."""

    source: tuple[Answers, tuple[str, ...]]
    """The tier's answers, and the variables of the texts that the leaf reads."""
    key: str
    question: Question
    threshold: float
    doubt: tuple[float, float]


class _TierRules(dict[tuple[str, tuple[bool, ...]], _Rule]):
    """A tier's rules for a document, by leaf and the values of the Booleans that it refers to."""

    def __init__(self, tier: Tier, name: str, judge: "Judge", answers: Answers) -> None:
        self.tier, self.name, self.answers = tier, name, answers
        self._leaves = judge.doc.leaves.values()
        self._thresholds, model = judge.tuning.thresholds, tier.model
        self._questions = Questions(
            judge.doc, reads_prose=model.reads_prose, number_reading=model.number_reading
        )

    @cached_property
    def of_lone_leaves(self) -> dict[str, tuple[tuple[str, ...], str, float, float, float]]:
        """The texts, key, threshold and doubt of each, in the form that is quickest to read."""
        rules = {leaf.name: self[leaf.name, ()] for leaf in self._leaves if not leaf.conditions}
        return {n: (r.source[1], r.key, r.threshold, *r.doubt) for n, r in rules.items()}

    def __missing__(self, asked: tuple[str, tuple[bool, ...]]) -> _Rule:
        key, question = self._questions[asked]
        source = self.answers, tuple(question.texts)
        threshold = self._thresholds.get(question.name, 0.5)
        doubt = self.tier.doubts.get(asked, self.tier.doubt)
        return self.setdefault(asked, _Rule(source, key, question, threshold, doubt))


class Judge:
    """What the messages of one document and one run share."""

    def __init__(
        self,
        doc: Document,
        run: Run,
        tuning: Tuning | None = None,
        also: tuple[str, ...] = (),
        model: Model | None = None,
        answers_of: Callable[[Model], Answers] | None = None,
    ) -> None:
        """`also` names the definitions that must be settled besides the outputs.

        By default, the tuning, the model and the answers are the run's.
        """
        self.doc, self.run, self.pursued = doc, run, doc.outputs + also
        self.theory = theory_of(doc)
        self.planner = planner_of(self.theory)
        self.tuning = tuning or run.tuning_for(doc)
        self.model = model or self.tuning.judge_within(run.model)
        self.tiers: list[_TierRules] = []
        for number, tier in enumerate(self.model.tiers, 1):
            name, answers = tier.model.name, (answers_of or run.answers_of)(tier.model)
            name = f"{name} {number}" if any(each.name == name for each in self.tiers) else name
            self.tiers.append(_TierRules(tier, name, self, answers))
        is_checked = self.tiers[0].tier.is_spot_checked
        self.spot_checks = SpotChecks(self.tuning, doc, run.usage) if is_checked else None

    async def verdict(
        self,
        row: object,
        given: Mapping[str, Value] | None = None,
        *,
        lazy: bool = True,
        place: Place | None = None,
    ) -> Verdict:
        """Return the verdict on a text, a mapping or a `Message`.

        If `lazy`, only the leaves that matter are judged.
        """
        message = row if isinstance(row, Message) else read_message(self.doc, row, given or {})
        return Verdict(self.theory, await self.findings(message, lazy, place))

    async def findings(self, message: Message, lazy: bool, place: Place | None) -> Findings:
        """Return the values of the message's atoms, once each tier has had its turn."""
        judging = _Judging(self, message, lazy, place or self.run.places)
        if (found := judging.found).void:
            return found
        await judging.consult(self.tiers[0])
        for number, tier in enumerate(self.tiers[1:]):
            causes = set(found.causes.values())
            judging.forget_doubtful()
            if self.spot_checks and number == 0:
                # Before it waits: those that wait end later and together, which looks like drift.
                self.spot_checks.count(bool(judging.next_step(tier).groups), causes)
            await judging.consult(tier)
        judging.count_reused()
        if self.spot_checks and is_sampled(message):
            full = await self.unscreened().findings(message, lazy, place)
            return self.spot_checks.compared(self.theory, found, full)
        return found

    def verdicts(
        self, rows: Iterable[object] | AsyncIterable[object], given: Mapping[str, Value]
    ) -> AsyncGenerator[list[Verdict]]:
        """Yield a verdict for each row, in order, in batches that come as they are ready."""
        width = self.model.judging_width
        return in_order(rows, lambda row: eagerly(self.verdict(row, given)), width)

    async def in_full(self, message: Message) -> Verdict:
        """Return the verdict with every leaf judged, whether or not it matters."""
        return await self.verdict(message, lazy=False)

    def unscreened(self) -> "Judge":
        """Return a judge in which a spot-checked tier is in doubt of all, so it settles nothing."""
        other, (first, *later) = copy(self), self.tiers
        if self.spot_checks:
            doubtful = first.tier._replace(doubt=(0, 1), doubts={})
            other.tiers = [_TierRules(doubtful, first.name, self, first.answers), *later]
            other.spot_checks = None
        return other


class _Judging:
    """One message on its way to a verdict.

    A group's values depend only on its own answers and on the Booleans that its leaves refer to.
    That is why the order of asking never changes a verdict.
    """

    def __init__(self, judge: Judge, message: Message, lazy: bool, place: Place) -> None:
        self._judge, self._message, self._lazy, self._place = judge, message, lazy, place
        doc = judge.doc
        self.found = found = Findings(
            dict(message.values),
            thresholds=judge.tuning.thresholds,
            assumptions=message.assumptions,
        )
        for name, fault in message.faults.items():
            if name not in doc.texts:
                found.fail(name, fault)
        self._given = frozenset(found.values)
        rules = judge.theory.constraints
        if rules is not TRUE and not allows(rules, tuple(message.values.items())):
            found.void = str(find_conflict(doc, message.values, {}))
        self._sure = dict(found.values)
        """The values so far, with `None` for those that are in doubt as well as the unknown."""
        if doc.doubts:
            self._settle_doubts(
                name
                for name, doubt in doc.doubts.items()
                if doubt.leaf in self._given and name not in self._given
            )
        self._consulted: list[_TierRules] = []
        self._known: dict[tuple[Answers, tuple[str, ...]], KnownAnswers] = {}
        """By the source of a rule."""
        self._missing: list[tuple[_TierRules, _Rule]] = []
        self._asked: set[tuple[str, str]] = set()
        """The leaves that were put to a model, each with the name of its tier."""

    async def consult(self, rules: _TierRules) -> None:
        """Judge what this tier may settle, asking for the answers that are not stored."""
        self._consulted.append(rules)
        if groups := self._settle_stored(rules):
            await asyncio.sleep(0)  # `eagerly` needs this before any other wait.
            async with self._place(rules.tier.model):
                while groups:
                    await self._ask_missing(rules)
                    groups = self._settle(groups) or self._settle_stored(rules)

    def next_step(self, rules: _TierRules) -> Step:
        """Return the groups of leaves to judge now, which are none once the tier is done."""
        return self._judge.planner.step(self._pursued(rules), self._sure, self.found.assumptions)

    def forget_doubtful(self) -> None:
        """For the next tier: take back what is in doubt or unknown, and what was asked given it."""
        found, doubts = self.found, self._judge.doc.doubts
        for group in self._judge.planner.in_doubt(self._sure, self._given, found.assumptions):
            leaves = group.leaf_names - self._given
            names = [*leaves, *(n for n in group.atoms if n in doubts and doubts[n].leaf in leaves)]
            found.forget(name for name in names if group.waits_for or name in found.causes)
            for name in names:
                self._sure.pop(name, None)

    def count_reused(self) -> None:
        """Count the leaves whose last answer was not asked for."""
        reused = len(answered := self.found.judges)
        for leaf, tier in self._asked:
            reused -= leaf in answered and next(reversed(answered[leaf])) == tier
        self._judge.run.usage.reused += reused

    def _pursued(self, rules: _TierRules) -> tuple[str, ...] | None:
        return self._judge.pursued if self._lazy and not rules.tier.is_exhaustive else None

    def _settle_stored(self, rules: _TierRules) -> tuple[Group, ...]:
        """Follow the plan as far as the known answers go, and return the groups that need more."""
        while groups := self._follow_stored(rules).groups:
            if waiting := self._settle(groups):
                return waiting
        return ()

    def _follow_stored(self, rules: _TierRules) -> Step:
        """Return the next step that needs more than a first tier's probability for a lone leaf.

        Those are the usual case and the whole cost of a run from the store, so they are taken here
        along the planner's decision tree. `_settle` would give them the same values.
        """
        step, sure, found, judge_name = self.next_step(rules), self._sure, self.found, rules.name
        values, probabilities, judges = found.values, found.probabilities, found.judges
        if len(self._consulted) > 1:
            return step
        rule_of, read = rules.of_lone_leaves, None
        while leaf := step.leaf:
            texts, key, threshold, low, high = rule_of[name := leaf.name]
            if texts != read:
                known, read = self._recall((rules.answers, texts)), texts
            own = known.get(key)
            if type(own) is not float or not 0.0 < own < 1.0:
                break
            probability = own if threshold == 0.5 else combined(own, threshold)
            probabilities[name] = probability
            values[name] = value = probability >= 0.5
            judges[name] = {judge_name: own}
            sure[name] = outcome = None if low < probability <= high else value
            step = step.after.get(outcome) or self._judge.planner.step_after(
                step, self._pursued(rules), sure, found.assumptions
            )
        return step

    def _recall(self, source: tuple[Answers, tuple[str, ...]]) -> Mapping[str, Answer]:
        """Return a judge's answers about some of the message's texts, read once for the row."""
        if source not in self._known:
            (answers, variables), texts = source, self._message.texts
            if not all(map(texts.__contains__, variables)):
                return {}
            self._known[source] = answers.known(map(texts.__getitem__, variables))
        return self._known[source]

    async def _ask_missing(self, rules: _TierRules) -> None:
        judge, model = self._judge, rules.tier.model
        if self._lazy and (rules.answers.is_dry or model.asks_all_at_once(self._message.texts)):
            for group in judge.planner.askable(judge.pursued, self._sure, self.found.assumptions):
                # Reading only notes what else is missing.
                if leaf := group.lone_leaf:
                    self._read_leaf(leaf, (), Findings())
                else:
                    self._read_group(group)
        missing, self._missing = self._missing, []
        for owner in self._consulted:
            if own := [rule for each, rule in missing if each is owner]:
                await owner.answers.ask([(self._known[r.source], r.key, r.question) for r in own])
                self._asked.update([(rule.question.name, owner.name) for rule in own])

    def _settle(self, groups: Iterable[Group]) -> tuple[Group, ...]:
        """Give the groups their values, and return those that must first have more answers."""
        found, waiting = self.found, []
        for group in groups:
            if leaf := group.lone_leaf:
                if (is_sure := self._read_leaf(leaf, (), found)) is not None:
                    self._sure[leaf.name] = found.values[leaf.name] if is_sure else None
                    continue
            elif reading := self._read_group(group):
                own, is_sure = reading
                found.include(own)
                self._sure |= own.values if is_sure else dict.fromkeys(own.values)
                doubts = self._judge.doc.doubts
                self._settle_doubts(
                    n for n in group.atoms if n in doubts and doubts[n].leaf in own.values
                )
                continue
            waiting.append(group)
        return tuple(waiting)

    def _read_leaf(self, leaf: NLTC, conditions: tuple[bool, ...], into: Findings) -> bool | None:
        """Record what the tiers say of a leaf, each in turn until one is sure.

        Return whether the last is sure, or `None` if an answer is missing.
        """
        name, texts, is_sure = leaf.name, self._message.texts, False
        judges: Judges = {}
        failure: Unknown | None = None
        earlier: float | None = None
        for rules in self._consulted:
            tier, rule = rules.tier, rules[name, conditions]
            if (answer := self._recall(rule.source).get(rule.key)) is None:
                if lacking := [text for text in leaf.texts if text not in texts]:
                    failure = Unknown(self._message.faults[lacking[0]])
                    break
                self._missing.append((rules, rule))
                return None
            low, high = rule.doubt
            if isinstance(answer, Unknown):
                # An answer that was in doubt stands only if no better one could ever be had.
                if answer.refused or failure or not (answer.unreadable and judges):
                    failure = answer
                if answer.refused:
                    break
                continue
            failure, own = None, answer.confidence if isinstance(answer, Reading) else answer
            is_graded = 0 < own < 1 or tier.model.exact
            if isinstance(answer, Reading):
                value: Any = answer.number
                probability, low = own, -1  # A low confidence in a number is no sure no.
            else:
                earlier = earlier if is_graded else None
                probability = combined(own, rule.threshold, earlier, tier.weight)
                value, earlier = probability >= 0.5, probability if is_graded else None
            judges[rules.name] = own if is_graded else None
            is_last = rules is self._judge.tiers[-1]
            if is_sure := not low < probability <= high if is_graded else is_last:
                break
        if failure is None and leaf.type != "bool":
            number = value
            if number is None:
                failure = Unknown(f"the text does not state `{name}`")
            elif (value := as_quantity(number, self._judge.doc.quantities[name])) is None:
                failure = Unknown(f"`{name}` was read as {number}, not a whole number")
        if failure:
            into.forget([name])
            into.fail(name, failure.cause)
            return False
        into.values[name], into.probabilities[name], into.judges[name] = value, probability, judges
        return is_sure

    def _read_group(self, group: Group) -> tuple[Findings, bool] | None:
        """Return the group's values and whether they are sure, or `None` if answers are missing.

        A group whose leaves refer to its own values is read again until they and it agree.
        """
        own, values = group.leaf_names - self._given, self.found.values
        read = values if group.waits_for or group.circular else group.atoms
        others = {name: values[name] for name in read if name in values and name not in own}
        conditions = self._conditions(group, others)
        cautious = reading = self._read_given(group, conditions, others)
        for _ in range(len(group.circular) + 1) if group.circular else ():
            settled = reading and self._conditions(group, others | reading[0].values)
            if settled is None or settled == conditions:
                return reading
            conditions = settled
            reading = self._read_given(group, conditions, others)
        return cautious

    def _conditions(self, group: Group, values: Values) -> _Conditions:
        names = group.waits_for + group.circular
        if None not in (known := {name: values.get(name) for name in names}).values():
            return known
        return self._judge.theory.outlook(names, values, self.found.assumptions).values

    def _read_given(
        self, group: Group, conditions: _Conditions, others: Mapping[str, Scalar | None]
    ) -> tuple[Findings, bool] | None:
        found = Findings()
        leaves = (leaf for leaf in group.leaves if leaf.name not in self._given)
        are_sure = [self._read_both_ways(leaf, conditions, found) for leaf in leaves]
        if None in are_sure:
            return None
        judged = dict(found.values)
        if found.causes and (limit := self._judge.run.stopped):
            # The group was not judged whole, and the missing answers might have overturned these.
            for name in judged:
                found.fail(name, found.causes.get(name, limit))
        elif group.constraint is not TRUE:
            repair(self._judge.doc, found, group.constraint.given(others))
        # An answer that breaks a constraint is in doubt, however sure its judge was.
        return found, all(are_sure) and found.values == judged

    def _read_both_ways(self, leaf: NLTC, conditions: _Conditions, into: Findings) -> bool | None:
        """Return what `_read_leaf` does. Under an unknown Boolean, all answers must agree."""
        name, booleans = leaf.name, [boolean for _, boolean in leaf.conditions]
        if not (unknown := [each for each in dict.fromkeys(booleans) if conditions[each] is None]):
            return self._read_leaf(leaf, tuple([conditions[n] is True for n in booleans]), into)
        ways = []
        for guesses in product((True, False), repeat=len(unknown)):
            assumed = {**conditions, **dict(zip(unknown, guesses, strict=True))}
            truths, way = tuple(assumed[n] is True for n in booleans), Findings()
            ways.append((way, self._read_leaf(leaf, truths, way)))
        if any(is_sure is None for _, is_sure in ways):
            return None
        failed = [each for each in ways if each[0].causes]
        if not failed and len({way.values[name] for way, _ in ways}) > 1:
            into.fail(name, f"its answer depends on {listed(unknown)}, which is unknown")
            return False
        way, is_sure = (
            failed[0] if failed else min(ways, key=lambda w: abs(w[0].probabilities[name] - 0.5))
        )
        into.include(way)
        return is_sure

    def _settle_doubts(self, names: Iterable[str]) -> None:
        """Give these `unsure` atoms their values. A leaf that is given is not in doubt."""
        found = self.found
        for name in names:
            leaf, least = self._judge.doc.doubts[name].leaf, self._judge.doc.doubts[name].confidence
            found.forget([name])
            if found.values[leaf] is None:
                found.fail(name, found.causes.get(leaf, ""))
            elif found.is_plain(leaf) or (confidence := found.confidence(leaf)) is None:
                found.fail(name, f"the judge gave no probability for `{leaf}`, as `unsure` needs")
            else:
                found.values[name] = confidence < least
            self._sure[name] = None if self._sure[leaf] is None else found.values[name]
