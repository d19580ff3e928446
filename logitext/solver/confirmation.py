"""Have an independent judge confirm the values that decide a written case.

A search against one judge finds that judge's mistakes. So a second one must agree before a
text becomes a test. Where they differ, one of them is wrong, and the text is kept for a person to
label. A person's label outranks both.
"""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass

from logitext.classifying.judging import Judge
from logitext.classifying.run import Run
from logitext.classifying.values import Message
from logitext.classifying.verdict import Verdict
from logitext.language.document import Value
from logitext.logic.space import Space
from logitext.models.interface import Model, Unknown
from logitext.models.tuning import Tuning


@dataclass(frozen=True, slots=True)
class Disagreement:
    """A message on which the judge differs from another reader."""

    texts: Mapping[str, str]
    verdict: Verdict
    """The judge's."""
    instead: Mapping[str, Value]
    """The independent judge's values of the leaves in dispute, or else a person's labels."""


class Confirmer:
    def __init__(self, space: Space, run: Run, model: Model, required: Iterable[str]) -> None:
        """`required` names the variables that were given, besides the outputs, as a target."""
        # A tuning is fitted to the first judge, and says nothing of this one.
        self._judge = Judge(space.doc, run, Tuning(), model=model)
        self._space, self.model = space, model
        self._names = {*space.doc.outputs, *required}

    def deciding(
        self, verdict: Verdict, labelled: Iterable[str] = (), doubted: Container[str] = ()
    ) -> set[str]:
        """The judged leaves that the case rests on, but for outputs that a person has labelled."""
        names = self._names.difference(labelled)
        reasons = {leaf for name in names for leaf in verdict.reason_avoiding(name, doubted)}
        return (reasons & verdict.probabilities.keys()) - self._space.fixed.keys()

    async def objections(
        self,
        texts: Mapping[str, str],
        verdict: Verdict,
        labelled: Iterable[str] = (),
        shown: Iterable[str] = (),
    ) -> dict[str, Value] | Unknown:
        """Its own value of each deciding or `shown` leaf that it reads otherwise.

        It has none if the judges agree on other leaves that decide the same.
        """
        doubted: dict[str, Value] = {}
        named = verdict.probabilities.keys() & shown
        while (deciding := named | self.deciding(verdict, labelled, doubted)).isdisjoint(doubted):
            differing = await self._differing(texts, verdict, deciding)
            if isinstance(differing, Unknown) or not differing:
                return differing
            if not deciding.issuperset(differing):
                return doubted | differing
            doubted |= differing
        return doubted

    async def _differing(
        self, texts: Mapping[str, str], verdict: Verdict, deciding: Container[str]
    ) -> dict[str, Value] | Unknown:
        others = {n: v for n, v in verdict.atoms.items() if v is not None and n not in deciding}
        second = await self._judge.in_full(Message(dict(texts), others))
        # A constraint may have overturned its answer to fit the others. The answer is what counts.
        said = {**second.atoms, **{name: not value for name, value in second.repaired.items()}}
        # A doubt is the first judge's own, and the second need not share it.
        doubts = self._space.doc.doubts
        for cause in (cause for name, cause in second.unknown.items() if name not in doubts):
            return Unknown(f"`{self.model.name}` could not confirm it: {cause}")
        differing = {n: v for n, v in said.items() if v is not None and v != verdict.atoms[n]}
        return {name: v for name, v in differing.items() if name not in doubts}
