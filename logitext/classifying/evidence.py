"""Turn the judges' opinions of one message into values, a group at a time.

A group's values depend only on its own answers and on the Booleans that it is told. That is why the
order of asking never changes a verdict.
"""

from collections.abc import Iterable, Mapping
from itertools import product

from logitext.classifying.answers import Ask
from logitext.classifying.opinions import Opinion, Opinions
from logitext.classifying.repair import repair
from logitext.classifying.run import Run
from logitext.classifying.verdict import Findings
from logitext.language.diagnostics import listed
from logitext.language.document import NLTC, Value
from logitext.language.formulas import TRUE, Scalar, Values
from logitext.language.numbers import as_quantity
from logitext.logic.groups import Group
from logitext.logic.theory import Theory
from logitext.models.interface import Unknown

_Told = Mapping[str, Value | None]


class Evidence:
    def __init__(self, theory: Theory, opinions: Opinions, found: Findings, run: Run) -> None:
        """`found` holds the values that are given, and takes those that are judged."""
        self.firm = dict(found.values)
        """The values so far, with `None` for those that are in doubt as well as the unknown."""
        self._given = frozenset(found.values)
        self._theory, self._opinions, self._found, self._run = theory, opinions, found, run
        doubts = (n for n, each in theory.doc.doubts.items() if each.leaf in self._given)
        self._note_doubts(name for name in doubts if name not in self._given)

    def take(self, groups: Iterable[Group]) -> tuple[list[Group], list[Ask]]:
        """Give the groups their values. Return those that lack answers, and the answers."""
        found, lacking, asks = self._found, [], []
        for group in groups:
            # A lone leaf is the usual case, and the whole cost of a run from the store.
            if group.stands_alone:
                if isinstance(opinion := self._opinions.of(leaf := group.leaves[0]), Ask):
                    lacking.append(group)
                    asks.append(opinion)
                else:
                    is_sure = self._note(found, leaf, opinion)
                    self.firm[leaf.name] = found.values[leaf.name] if is_sure else None
            elif own := self.unanswered(group):
                lacking.append(group)
                asks += own
            else:
                findings, is_sure = self._settle(group)
                found.include(findings)
                self.firm |= findings.values if is_sure else dict.fromkeys(findings.values)
                self._note_doubts(self._doubts_in(group))
        return lacking, asks

    def unanswered(self, group: Group) -> list[Ask]:
        told = {} if group.stands_alone else self._told(group, self._without(group))
        leaves = (leaf for leaf in group.leaves if leaf.name not in self._given)
        opinions = (each for leaf in leaves for each in self._opinions_of(leaf, told))
        return [each for each in opinions if isinstance(each, Ask)]

    def reopen(self, *, forget_unknown: bool = False) -> None:
        """For the next judge: forget what is in doubt, and whatever was told of it."""
        firm, found = self.firm, self._found
        if forget_unknown:
            found.forget((found.causes.keys() & self._theory.doc.leaves.keys()) - self._given)
        waiting = []
        for group in self._theory.groups:
            names = group.leaf_names - self._given
            if None in map(firm.get, names):
                self._reopen(group)
            elif group.waits_for:
                waiting.append(group)
        while doubtful := [group for group in waiting if self._was_told_doubt(group)]:
            waiting = [group for group in waiting if group not in doubtful]
            for group in doubtful:
                self._reopen(group)

    def _reopen(self, group: Group) -> None:
        names = group.leaf_names - self._given
        if group.waits_for:
            self._found.forget(names)
        for name in (*names, *self._doubts_in(group)):
            self.firm.pop(name, None)

    def _was_told_doubt(self, group: Group) -> bool:
        told = self._theory.outlook(group.waits_for, self.firm, self._found.granted)
        return None in told.values.values()

    def _doubts_in(self, group: Group) -> list[str]:
        """Those about the leaves that are to be judged."""
        doubts = self._theory.doc.doubts
        return [n for n in group.atoms if n in doubts and doubts[n].leaf not in self._given]

    def _note_doubts(self, names: Iterable[str]) -> None:
        """A leaf that is given, or is answered with a plain yes or no, is not in doubt."""
        found = self._found
        for name in names:
            doubt = self._theory.doc.doubts[name]
            found.forget([name])
            if found.values[doubt.leaf] is None:
                found.fail(name, found.causes.get(doubt.leaf, ""))
            else:
                confidence = found.confidence(doubt.leaf)
                found.values[name] = confidence is not None and confidence < doubt.confidence
            self.firm[name] = None if self.firm[doubt.leaf] is None else found.values[name]

    def _settle(self, group: Group) -> tuple[Findings, bool]:
        """A group that is told its own values is read again until they and it agree."""
        values = self._without(group)
        told = self._told(group, values)
        cautious = reading = self._read(group, told, values)
        for _ in range(len(group.circular) + 1):
            settled = self._told(group, values | reading[0].values)
            if settled == told:
                return reading
            told = settled
            reading = self._read(group, told, values)
        return cautious

    def _without(self, group: Group) -> dict[str, Scalar | None]:
        """The values that this group may read, less an earlier judge's for it."""
        own, values = group.leaf_names - self._given, self._found.values
        names = values if group.waits_for or group.circular else group.atoms
        return {name: values[name] for name in names if name in values and name not in own}

    def _told(self, group: Group, values: Values) -> _Told:
        names = group.waits_for + group.circular
        return self._theory.outlook(names, values, self._found.granted).values if names else {}

    def _opinions_of(self, leaf: NLTC, told: _Told) -> list[Opinion | Unknown | Ask]:
        """Asked in one way, or in both ways for each Boolean that has no value."""
        names = list(dict.fromkeys(name for _, name in leaf.conditions))
        options = [(True, False) if told[name] is None else (told[name] is True,) for name in names]
        return [
            self._opinions.of(leaf, tuple(way[names.index(name)] for _, name in leaf.conditions))
            for way in product(*options)
        ]

    def _read(self, group: Group, told: _Told, values: Values) -> tuple[Findings, bool]:
        findings, is_sure = Findings(), True
        for leaf in group.leaves:
            if leaf.name not in self._given:
                is_sure &= self._note(findings, leaf, self._agreed(leaf, told))
        judged = dict(findings.values)
        if findings.causes and (limit := self._run.stopped):
            # The group was not judged whole, and the missing answers might have overturned these.
            for name in judged:
                findings.fail(name, findings.causes.get(name, limit))
        elif group.constraint is not TRUE:
            repair(self._theory.doc, findings, group.constraint.given(values))
        # An answer that breaks a constraint is in doubt, however sure its judge was.
        return findings, is_sure and findings.values == judged

    def _agreed(self, leaf: NLTC, told: _Told) -> Opinion | Unknown:
        """The least sure of the leaf's answers, if they agree."""
        opinions = []
        for opinion in self._opinions_of(leaf, told):
            assert not isinstance(opinion, Ask)
            if isinstance(opinion, Unknown):
                return opinion
            opinions.append(opinion)
        if len({each.value for each in opinions}) > 1:
            unknown = listed(name for _, name in leaf.conditions if told[name] is None)
            return Unknown(f"its answer depends on {unknown}, which is unknown")
        return min(opinions, key=lambda each: abs(each.probability - 0.5))

    def _note(self, findings: Findings, leaf: NLTC, opinion: Opinion | Unknown) -> bool:
        """Record a leaf's value or the cause of its having none, and say whether it is sure."""
        name = leaf.name
        if name in findings.values:
            findings.forget([name])
        if isinstance(opinion, Unknown):
            findings.fail(name, opinion.cause)
            return False
        value = opinion.value
        if value is None:
            findings.fail(name, f"the text does not state `{name}`")
            return False
        if isinstance(value, bool):
            findings.values[name] = value
        elif (number := as_quantity(value, self._theory.doc.quantities[name])) is not None:
            findings.values[name] = number
        else:
            findings.fail(name, f"`{name}` was read as {value}, not a whole number")
            return False
        findings.probabilities[name] = opinion.probability
        findings.judges[name] = opinion.judges
        return opinion.is_sure
