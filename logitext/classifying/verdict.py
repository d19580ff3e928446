"""What a message was found to be, and why."""

from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

from logitext.classifying.values import unknown_variable
from logitext.errors import InputError, NoValue
from logitext.language.document import Document, Value
from logitext.language.formulas import TRUE, Formula, Scalar
from logitext.logic.arithmetic import Comparisons
from logitext.logic.cases import TooHard, cheapest_change, essential, forced, ways
from logitext.logic.chances import chance
from logitext.logic.reasons import reason
from logitext.logic.theory import Outlook, Theory

Judges = dict[str, float | None]
"""Each judge's own probability, or confidence in a number; `None` if it did not say."""
_EXTREMES = frozenset((0.0, 1.0))


class NoSuchValue(NoValue, KeyError):
    __str__ = NoValue.__str__  # a KeyError would show its message in quotes


class Passage(NamedTuple):
    """One or more sentences of a message: `words` is `text[start:end]` of the text `variable`."""

    variable: str
    start: int
    end: int
    words: str


@dataclass(slots=True)
class Findings:
    """All that is known of one message's atoms. A verdict is worked out from it on demand."""

    values: dict[str, Scalar | None] = field(default_factory=dict)
    """Of leaves and inputs. `None` is unknown; an unasked leaf has no entry."""
    probabilities: dict[str, float] = field(default_factory=dict)
    judges: dict[str, Judges] = field(default_factory=dict)
    causes: dict[str, str] = field(default_factory=dict)
    thresholds: Mapping[str, float] = field(default_factory=dict)
    void: str | None = None
    """Why nothing can be said at all."""
    assumptions: Formula = TRUE
    """What is known of atoms that have no value: in a conversation, its possible states."""
    evidence: Mapping[str, list[Passage]] | None = None
    """`None` unless it was asked for."""

    def probability(self, leaf: str) -> float | None:
        """Return it, or `None` if the last judge answered without one."""
        probability = self.probabilities[leaf]
        is_stated = 0 < probability < 1 or [*self.judges[leaf].values()][-1] is not None
        return probability if is_stated else None

    def confidence(self, atom: str) -> float | None:
        """Return how sure the judge was of an atom's value. A given value is certain."""
        if atom not in self.probabilities:
            return 1.0
        if (probability := self.probability(atom)) is None:
            return None
        return 1 - probability if self.values[atom] is False else probability

    def is_plain(self, leaf: str) -> bool:
        """Return whether the last judge of a leaf gave only a yes or a no."""
        return isinstance([0.0, *self.judges.get(leaf, {}).values()][-1], bool | None)

    def fail(self, name: str, cause: str) -> None:
        self.values[name] = None
        self.causes[name] = cause

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            for each in (self.values, self.probabilities, self.judges, self.causes):
                each.pop(name, None)

    def include(self, other: "Findings") -> None:
        self.forget(other.values)
        self.judges |= other.judges
        self.values |= other.values
        self.probabilities |= other.probabilities
        self.causes |= other.causes


def weakest(confidences: Iterable[float | None]) -> float | None:
    """Return the least of them, which is missing if any is."""
    least = 1.0
    for confidence in confidences:
        if confidence is None:
            return None
        least = min(least, confidence)
    return least


def _unasked(name: str) -> NoSuchValue:
    return NoSuchValue(f"`{name}` is unasked, as no output needed it; `check` asks everything")


class Verdict(Mapping[str, Value | None]):
    """Each output's value, or `None` if it is unknown. Other variables can be looked up too."""

    __slots__ = ("_found", "_outputs", "_reasons", "_theory")

    def __init__(self, theory: Theory, found: Findings) -> None:
        self._theory = theory
        self._found = found
        self._reasons: dict[str, dict[str, Scalar]] = {}
        outputs = theory.doc.outputs
        self._outputs = dict.fromkeys(outputs) if found.void else self._outlook(outputs).values

    def __iter__(self) -> Iterator[str]:
        return iter(self._outputs)

    def __len__(self) -> int:
        return len(self._outputs)

    def __repr__(self) -> str:
        return f"Verdict({self._outputs})"

    def __getitem__(self, name: str) -> Value | None:
        if name in self._outputs:
            return self._outputs[name]
        if name in self._found.values:
            return self._found.values[name]
        if name not in self.doc.variables:
            raise NoSuchValue(unknown_variable(self.doc, name))
        if name in self.doc.texts:
            raise NoSuchValue(f"a verdict does not keep the text `{name}`")
        if self._found.void:
            return None
        if name in self.doc.sums:
            return self._number(name)
        outlook = self._outlook((name,))
        if outlook.values[name] is None and outlook.groups_to_ask:
            raise _unasked(name)
        return outlook.values[name]

    @property
    def doc(self) -> Document:
        return self._theory.doc

    @property
    def findings(self) -> Findings:
        return self._found

    @property
    def known(self) -> bool:
        """Every output has a value."""
        return None not in self._outputs.values()

    @property
    def atoms(self) -> Mapping[str, Scalar | None]:
        """The inputs, the exact tests, and the leaves that were judged or given, with doubts."""
        return self._found.values

    @property
    def probabilities(self) -> Mapping[str, float | None]:
        """How likely the judge found each leaf that it answered, or `None` if it did not say."""
        return {leaf: self._found.probability(leaf) for leaf in self._found.probabilities}

    @property
    def judges(self) -> Mapping[str, Judges]:
        """For each leaf that was answered, who judged it, with each judge's own probability."""
        return self._found.judges

    @property
    def thresholds(self) -> Mapping[str, float]:
        """The tuning in force. In `probabilities`, each threshold has been moved to one half."""
        return self._found.thresholds

    @property
    def unknown(self) -> Mapping[str, str]:
        """Each leaf or input that has no value, with the cause."""
        return self._found.causes

    @property
    def unasked(self) -> tuple[str, ...]:
        return tuple(name for name in self.doc.leaves if name not in self._found.values)

    @property
    def repaired(self) -> dict[str, bool]:
        """The leaves that a constraint turned against the judge, with the values they now have."""
        return {
            name: probability < 0.5
            for name, probability in self._found.probabilities.items()
            if self._found.values[name] is (probability < 0.5)
        }

    def reason(self, name: str | None = None) -> dict[str, Scalar]:
        """Return a minimal set of leaf and input values that forces this one, if it is known."""
        name = self._named(name)
        value = self[name]
        return {} if value is None else dict(self._reason(name, value))

    def evidence(self, name: str | None = None) -> dict[str, list[Passage]]:
        """Return the passages that carry each clause of the reason. A false clause has none."""
        if (found := self._found.evidence) is None:
            raise NoValue("no evidence was sought; pass `evidence=True`")
        return {each: found[each] for each in self.reason(name) if each in found}

    def history(self, name: str | None = None) -> str:
        """Return, in words, the earlier messages that the reason rests on."""
        return ""

    def confidence(self, name: str | None = None) -> float | None:
        """Return the probability that the judged leaves' true values force this value.

        Statements count as independent. A policy's items and exceptions come from one reading of
        it, so they err together, and count as the least sure of those in the reason. It is `None`
        if the value is unknown, or rests on an answer that came with no probability.
        """
        name = self._named(name)
        if (value := self[name]) is None:
            return None
        reason, found, doc = self._reason(name, value), self._found, self.doc
        # Only an answer of exactly 0 or 1 can have come with no probability.
        is_graded = _EXTREMES.isdisjoint(found.probabilities.values())
        if not is_graded and None in map(found.confidence, reason):
            return None
        provisions = self._theory.provisions
        together = min(map(self._sureness, provisions.intersection(reason)), default=1.0)
        _, another = self._theory.claim(name, value)
        if (otherwise := self._chance(another, certain=provisions)) is None:
            # The reason alone forces the value, so this can only understate it.
            return together * prod(self._sureness(n) for n in reason if n not in provisions)
        numbers = prod(map(self._sureness, filter(doc.quantities.__contains__, reason)))
        return (1 - otherwise) * together * numbers

    def shown_confidence(self, name: str | None = None) -> float | None:
        """Return the confidence as it is shown to people, which is one half for any close call.

        Many doubts that count as independent multiply to less than that. But every clause has its
        likelier value, and if the clauses err together, the verdict is right more often than not.
        """
        confidence = self.confidence(name)
        return None if confidence is None else max(confidence, 0.5)

    def scores(self, name: str | None = None) -> dict[Value, float] | None:
        """Return the probability of each value of a Boolean or a choice. They sum to one.

        No other value gets more than the verdict's own, for the reason in `shown_confidence`.
        """
        name = self._named(name)
        if name in self.doc.sums or (confidence := self.confidence(name)) is None:
            return None
        options = self.doc.options(name)
        others = {
            o: self._chance(self.doc.formula(name, o)) or 0 for o in options if o != self[name]
        }
        total = sum(others.values())
        shares = {o: each / total if total else 1 / len(others) for o, each in others.items()}
        rival = max(shares.values(), default=0)
        own = max(confidence, rival / (1 + rival))
        return {o: (1 - own) * shares[o] if o in shares else own for o in options}

    def cause(self, name: str | None = None) -> str | None:
        """Return why a variable is unknown, or any output if none is named, or else `None`."""
        unknown = [n for n in (self if name is None else [name]) if self[n] is None]
        if not unknown or self._found.void:
            return self._found.void if unknown else None
        values, causes = self._found.values, self._found.causes
        numbers = [self.doc.formula(n, 0).given(values) for n in unknown if n in self.doc.sums]
        others = tuple(n for n in unknown if n not in self.doc.sums)
        undecided = [*numbers, *self._outlook(others).undecided]
        needed = {*unknown, *(atom for formula in undecided for atom in formula.names)}
        return "; ".join(dict.fromkeys(c for atom, c in causes.items() if atom in needed))

    def flip(self, name: str | None = None) -> dict[str, bool] | None:
        """Return the fewest judged leaves to change for another value, the least sure ones first.

        A number that was read appears as the comparison that it would have to change. It also
        gives the values that unasked and unknown leaves would then need. It is `None` if the
        variable is unknown or no change is found.
        """
        name = self._named(name)
        if (value := self[name]) is None:
            return None
        values = self._found.values
        answered = self._found.probabilities.keys()
        changeable = answered | {n for n, each in self.doc.doubts.items() if each.leaf in answered}
        given = {name: value for name, value in values.items() if name not in changeable}
        rules, otherwise = self._rules, ~self.doc.formula(name, value)
        rules, otherwise = rules.given(given), otherwise.given(given)
        comparisons = Comparisons([rules, otherwise])
        rules = comparisons.abstract(rules) & comparisons.consistent
        otherwise = comparisons.abstract(otherwise)

        truths = {n: forced(c.given(values)) for n, c in comparisons.by_name.items()}
        read = {*rules.names, *otherwise.names}
        judged = {n: v for n, v in (values | truths).items() if n in read and isinstance(v, bool)}
        # One more leaf outweighs any difference in sureness.
        costs = {n: 1000 * len(judged) + round(999 * self._sureness(n)) + 1 for n in judged}
        change = None
        with suppress(TooHard):
            change = cheapest_change(rules & otherwise, judged, costs)
        if change is None:
            return None
        changed = {n: not v for n, v in judged.items() if n in change.flipped}
        way = next(ways((rules & otherwise).given(judged | changed)))
        return changed | essential((~rules | otherwise).given(judged | changed), way)

    @property
    def _rules(self) -> Formula:
        rules, assumptions = self._theory.constraints, self._found.assumptions
        return rules if assumptions is TRUE else rules & assumptions

    def _reason(self, name: str, value: Value) -> dict[str, Scalar]:
        if name not in self._reasons:
            claim, _ = self._theory.claim(name, value)
            self._reasons[name] = reason(claim, self._found.values, self._sureness, self._rules)
        return self._reasons[name]

    def _chance(self, formula: Formula, certain: Container[str] = ()) -> float | None:
        """Return how likely the judged leaves are to allow it, given the constraints."""
        rules, chance_of = self._rules, self._found.probabilities.get
        values = self._values_in(formula, rules)
        # A plain yes or no that a constraint overturned is as good as given.
        tossed = {
            name: p
            for name, value in values.items()
            if 0 < (p := chance_of(name, 0)) < 1 and type(value) is bool and name not in certain
        }
        if len(tossed) < len(values):
            fixed = {name: value for name, value in values.items() if name not in tossed}
            rules, formula = rules.given(fixed), formula.given(fixed)
        if rules is TRUE:
            return chance(formula, tossed)
        allowed, both = chance(rules, tossed), chance(rules & formula, tossed)
        return min(both / allowed, 1.0) if allowed and both is not None else None

    def _values_in(self, *formulas: Formula) -> dict[str, Scalar | None]:
        """Return the values that these read, which for one output of many are few."""
        values = self._found.values
        return {n: values[n] for formula in formulas for n in formula.names if n in values}

    def _outlook(self, names: tuple[str, ...]) -> Outlook:
        return self._theory.outlook(names, self._found.values, self._found.assumptions)

    def _number(self, name: str) -> Value | None:
        total, values = self.doc.sums[name], self._found.values
        guards = {guard: forced(self.doc.expand(guard).given(values)) for guard in total.conditions}
        number = total.value(values, guards)
        if number is None and set(self.doc.formula(name, 0).given(values).names) - values.keys():
            raise _unasked(name)
        return number

    def _sureness(self, atom: str) -> float:
        """Return the confidence for ranking leaves, where a missing one is an even chance."""
        confidence = self._found.confidence(atom)
        return 0.5 if confidence is None else confidence

    def _named(self, name: str | None) -> str:
        if name is not None:
            return name
        if len(self) != 1:
            raise InputError(f"say which output you mean: {', '.join(self)}")
        return next(iter(self))
