"""Propose and verify: brief the writer for a target, and find what its texts really are."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from logitext.language.formulas import Scalar
from logitext.logic.space import Space
from logitext.models.interface import Attempt, Brief, Unknown
from logitext.solver.coverage.criteria.criterion import Aim
from logitext.solver.coverage.shelf import Draft, Shelf
from logitext.solver.coverage.witnesses import Witness
from logitext.solver.judging import Judge
from logitext.solver.screening import Private, Screen
from logitext.solver.values import Message, read_message

_POOR_TEXTS = Unknown("the writer only echoed the clauses or repeated an earlier text")


@dataclass(frozen=True, slots=True)
class Voice:
    style: str = ""
    examples: Sequence[str] = ()


class Author:
    def __init__(self, judge: Judge, space: Space, given: Message, voice: Voice) -> None:
        """`given` holds the texts that are not to be written, and the values not to be judged."""
        doc, run = judge.doc, judge.run
        self._judge, self._space, self._given, self._voice = judge, space, given, voice
        self._clauses = {name: leaf.clause for name, leaf in doc.leaves.items()}
        self._inputs = [name for name in doc.inputs if name not in space.fixed]
        self._leaves = {
            text: [name for name, leaf in doc.leaves.items() if text in leaf.texts]
            for text in doc.texts
            if text not in given.texts
        }
        """For each text to be written, the leaves that read it."""
        self._readers = {text: space.decided_by(names) for text, names in self._leaves.items()}
        own = [*given.texts.values(), *voice.examples]
        self._private = Private()
        for text in own:
            self._private.add(text)
        self._screen = None if run.writer.verbatim else Screen(doc, own)

        self.joinable = None
        """The one text to write, if it is prose with no number to state: two make another."""
        if self._screen and len(self._leaves) == 1:
            ((variable, names),) = self._leaves.items()
            self.joinable = variable if doc.quantities.keys().isdisjoint(names) else None

        identity = run.writer.writer_identity()
        store = run.store_for(identity)
        style = [str(identity), voice.style, str(run.seed), *self._readers]
        self._shelf = Shelf(store, doc, style, own) if store else None

    def stored(self) -> Iterator[Draft]:
        for draft in self._shelf or ():
            self._remember(draft.texts)
            yield draft

    async def propose(
        self, aim: Aim, history: Sequence[Witness], count: int, seed: int
    ) -> list[Draft] | Unknown:
        """Write the texts that the last attempt, or else the start, got wrong. Keep its others."""
        wanted = self._space.wanted(aim.cube)
        if wanted is None:
            return Unknown("no decimal numbers have these values")
        if self.joinable and aim.joined:
            # No leaf was asked of the writer, so a later run that replays this text blames none.
            inputs = {name: wanted[name] for name in self._inputs if name in wanted}
            return [self._keep(Draft({self.joinable: aim.joined}, inputs))]
        base = history[-1] if history else aim.start
        stale = [
            variable
            for variable, readers in self._readers.items()
            if base is None or (base.bits ^ aim.cube.bits) & aim.cube.mask & readers
        ]
        kept = {n: base.texts[n] for n in self._readers if n not in stale} if base else {}
        drafts = [kept]
        for variable in stale:
            brief = self._brief(variable, aim, wanted, history, drafts[0])
            brief.seed, brief.count = seed, count if variable == stale[-1] else 1
            texts = await self._write(brief)
            if isinstance(texts, Unknown):
                return texts
            drafts = [drafts[0] | {variable: text} for text in texts]
        private = any(witness and witness.private for witness in (aim.start, *history))
        return [self._keep(Draft(texts, wanted, private)) for texts in drafts]

    def admit(self, text: str, *, is_edit: bool = False) -> bool:
        """Whether a new text will do. If so, later ones must differ from it."""
        return text not in self._private and (
            not self._screen or self._screen.admit(text, is_edit=is_edit)
        )

    async def verify(self, draft: Draft) -> Witness | Unknown:
        inputs = {name: draft.wanted.get(name, 0) for name in self._inputs}
        return await self._witness({**draft.texts, **inputs}, private=draft.private)

    async def verify_own(self, row: object) -> Witness | Unknown:
        """One of the user's messages. Its inputs are false or zero unless it gives them."""
        message = read_message(self._judge.doc, row, self._given.texts)
        for text in message.texts.values():
            self._private.add(text)
        self._remember(message.texts)
        inputs = {name: message.values.get(name, 0) for name in self._inputs}
        return await self._witness({**message.texts, **inputs}, seeded=True, private=True)

    async def _witness(
        self, row: dict[str, object], *, private: bool, seeded: bool = False
    ) -> Witness | Unknown:
        message = read_message(self._judge.doc, row | self._given.values, self._given.texts)
        verdict = await self._judge.in_full(message)
        for cause in verdict.unknown.values():
            return Unknown(cause)
        if verdict.repaired or not verdict.known:
            return Unknown("the text's values broke a constraint")
        texts = message.texts
        seeded = seeded or any(texts[name] in self._private for name in self._readers)
        atoms = verdict.atoms
        numbers = {q.name: n for q in self._space.quantities if (n := atoms[q.name]) is not None}
        return Witness(texts, self._space.assignment(atoms), verdict, numbers, seeded, private)

    def _brief(
        self,
        variable: str,
        aim: Aim,
        wanted: Mapping[str, Scalar],
        history: Sequence[Witness],
        written: Mapping[str, str],
    ) -> Brief:
        space, cube = self._space, aim.cube.within(self._readers[variable])

        def attempt(witness: Witness) -> Attempt:
            wrong = space.values(cube.within(witness.bits ^ cube.bits))
            sources = dict.fromkeys(name for atom in wrong for name in space.sources(atom))
            return Attempt(witness.texts[variable], tuple(n for n in sources if n in self._clauses))

        return Brief(
            variable,
            {name: wanted[name] for name in self._leaves[variable] if name in wanted},
            self._clauses,
            attempts=[attempt(witness) for witness in history],
            start=attempt(aim.start) if aim.start else None,
            edit=aim.edit,
            texts={**self._given.texts, **written},
            context=space.doc.prose,
            style=self._voice.style,
            examples=self._voice.examples,
        )

    async def _write(self, brief: Brief) -> Sequence[str] | Unknown:
        texts = await self._judge.run.write(brief)
        if isinstance(texts, Unknown):
            return texts
        return [text for text in texts if self.admit(text, is_edit=brief.edit)] or _POOR_TEXTS

    def _keep(self, draft: Draft) -> Draft:
        quotes = any(map(self._private.is_quoted_in, draft.texts.values()))
        if self._shelf and not draft.private and not quotes:
            self._shelf.add(draft)
        return draft

    def _remember(self, texts: Mapping[str, str]) -> None:
        if self._screen:
            for text in texts.values():
                self._screen.remember(text)
