"""Have an independent judge read a written text again: an addition to Figure 4b's `verify`.

A search against one judge finds that judge's mistakes. So a text counts only for the values that a
second one agrees with. Where they differ, one of them is wrong, and a person's label outranks both.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from logitext.classifying.judging import Judge
from logitext.classifying.run import Run
from logitext.classifying.values import Message
from logitext.classifying.verdict import Verdict
from logitext.language.document import Value
from logitext.language.formulas import all_of
from logitext.logic.sat import satisfiable
from logitext.logic.space import Space
from logitext.models.interface import Model, Unknown
from logitext.models.tuning import Tuning
from logitext.solver.witnesses import Witness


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
        # Neither the first judge's tuning nor a constraint may overturn what this one answers.
        self._judge = Judge(replace(space.doc, constraints=()), run, Tuning(), model=model)
        self._space, self.model = space, model
        self._names = [*space.doc.outputs, *required]
        self.disputed: dict[Witness, Disagreement] = {}

    async def confirm(self, witness: Witness) -> Witness | Unknown:
        """The witness, marked with what the second reading disputes, or why there is no reading."""
        space, verdict, labelled = self._space, witness.verdict, witness.labels or {}
        assert verdict is not None
        first = {name: value for name, value in verdict.atoms.items() if value is not None}
        vouched_for = {leaf for output in labelled for leaf in verdict.reason(output)}
        asked = verdict.probabilities.keys() - vouched_for - space.fixed.keys()
        known = {name: value for name, value in first.items() if name not in asked}
        second = await self._judge.in_full(Message(dict(witness.texts), known))
        for name in filter(asked.__contains__, second.unknown):
            return Unknown(f"`{self.model.name}` could not confirm it: {second.unknown[name]}")
        read = {n: value for n in first if n in asked and (value := second.atoms[n]) is not None}
        if objections := {name: value for name, value in read.items() if value != first[name]}:
            witness.objections = objections
            witness.disputed = witness.bits ^ space.assignment(first | objections)
            witness.is_confirmed = self._stands(verdict, witness)
            self.disputed[witness] = Disagreement(witness.texts, verdict, objections)
        return witness

    def _stands(self, verdict: Verdict, witness: Witness) -> bool:
        """Whether its outputs and required values hold whichever judge is right about each leaf."""
        space, doc = self._space, self._space.doc
        agreed = space.claims(space.full(witness.bits).within(~witness.disputed))
        values = {name: value for name in self._names if (value := verdict[name]) is not None}
        verdicts = all_of(doc.formula(name, value) for name, value in values.items())
        return not satisfiable(all_of([*agreed, doc.allowed, ~verdicts]).given(space.fixed))
