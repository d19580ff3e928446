"""NLSolver: write texts that give NLTCs the values of a candidate. Figure 4b of the paper.

One call of `solve` is one round for each of a batch of candidates: `propose` or `refine`, and then
`verify`. A candidate that fails is drawn again for a later batch, up to T times. The history of
each candidate and the cache of all texts last from round to round. A *cube* is a set of truth
values, held as bits; a *brief* is what the writer is told; a *witness* is a judged text.
"""

import re
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from itertools import islice

from logitext.classifying.judging import Judge
from logitext.classifying.values import Message, read_labels, read_message
from logitext.concurrency.pipeline import in_order, together
from logitext.language.document import NLTC, Document
from logitext.language.formulas import Scalar
from logitext.logic.space import Cube, Space
from logitext.models.interface import Attempt, Brief, Unknown
from logitext.solver.candidates import Candidate
from logitext.solver.confirmation import Disagreement
from logitext.solver.witnesses import Proposal, StoredProposals, Witness, WitnessCache
from logitext.texts.adjusting import Adjuster
from logitext.texts.contacts import with_reserved_contacts
from logitext.texts.screening import OwnTexts, Screen

_LONGEST_HISTORY = 8
_POOR_TEXTS = Unknown("the writer's texts were all echoes, copies, placeholders or slurs")

Texts = dict[str, str]
"""A text for each unbound variable: the paper's π_s."""


class Round:
    """What came of one try at a candidate."""

    def __init__(self, candidate: Candidate, results: Sequence[Witness | Unknown]) -> None:
        self.candidate, self.results, self.size = candidate, results, len(results)
        self.witnesses = [each for each in results if isinstance(each, Witness)]
        self.failure = next((each for each in results[::-1] if isinstance(each, Unknown)), None)
        self.best = min(self.witnesses, key=candidate.distance) if self.witnesses else results[0]
        """The witness that has most of the candidate's values, or the reason that there is none."""
        self.hit = any(w.is_confirmed and not candidate.distance(w) for w in self.witnesses)
        """Lines 5 and 7: every NLTC was judged to have the candidate's value."""


class NLSolver:
    def __init__(
        self, judge: Judge, space: Space, given: Message, style: str, examples: Sequence[str]
    ) -> None:
        """`given` holds the texts that are not to be written, and the values not to be judged."""
        self._judge, self._space, self._given = judge, space, given
        self.failing: list[Disagreement] = []
        """The user's messages to which the judge does not give the user's labels."""
        self._style, self._examples = style, examples
        doc, run = judge.doc, judge.run
        nltcs = {**doc.leaves, **{n: doc.leaves[each.leaf] for n, each in doc.doubts.items()}}
        self.unbound = {
            text: [name for name, nltc in nltcs.items() if text in nltc.texts]
            for text in doc.texts
            if text not in given.texts
        }
        """For each text u to be written, the NLTCs that read it: the paper's nu[u]."""
        self._atoms = {text: space.decided_by(names) for text, names in self.unbound.items()}
        self._tested = space.decided_by(doc.tests)
        self._clauses = {name: as_statement(nltc) for name, nltc in doc.leaves.items()}
        for name, doubt in doc.doubts.items():
            whether = "whether " * (nltcs[name].type == "bool")
            self._clauses[name] = f"it leaves unclear {whether}{self._clauses[doubt.leaf]}"
        self._setting = setting_of(doc)
        self._inputs = {
            name: doc.defaults.get(name, doc.choices.get(name, [0])[0])
            for name in doc.inputs
            if name not in space.fixed
        }
        """Each input that is free, with its value in a message that does not give it."""

        self.cache = WitnessCache()
        self._history: dict[Cube, list[Witness]] = {}
        """For each candidate, the texts that were written for it and missed."""
        self.attempts = self._replayed = 0

        own = [*given.texts.values(), *examples]
        self._own = OwnTexts(own)
        self._screen = Screen(doc)
        identity = run.writer.writer_identity()
        store = run.store_for(identity)
        voice = [str(identity), style, str(run.seed), *self.unbound]
        self._stored = StoredProposals(store, doc, voice, own) if store else None
        self._unread = iter(self._stored or ())

    async def solve(
        self, batch: Sequence[Candidate], counts: Iterable[int]
    ) -> AsyncGenerator[Sequence[Round]]:
        """One round of line 2 for each candidate, with up to so many texts.

        All are written at once. The rounds come as they are judged, so a limit wastes few texts.
        """

        async def judged(candidate: Candidate, written: Sequence[Proposal] | Unknown) -> Round:
            if isinstance(written, Unknown):
                return Round(candidate, [written])
            return Round(candidate, await together([self.verify(each) for each in written]))

        rounds = map(judged, batch, await together(list(map(self._write, batch, counts))))
        while in_hand := list(islice(rounds, self._judge.run.model.judging_width)):
            yield await together(in_hand)

    async def _write(self, candidate: Candidate, count: int) -> Sequence[Proposal] | Unknown:
        self.attempts += 1
        wanted = self._space.wanted(candidate.cube)
        if wanted is None:
            return Unknown("no decimal numbers satisfy these comparisons")
        if candidate.numbers:
            wanted = {**wanted, **candidate.numbers}
        briefs = self._briefs(candidate, wanted, count)
        tested = self._space.claims(candidate.cube.within(self._tested)) + list(candidate.bounds)
        adjuster = Adjuster(self._space, tested, wanted, briefs[0].seed if briefs else 0)
        for brief in briefs:
            brief.style = ", ".join(filter(None, [brief.style, adjuster.advice(brief.variable)]))
        if history := self._history.get(candidate.cube, []):
            written = await self.refine(briefs, candidate.cube, history)  # line 8
        else:
            written = await self.propose(briefs)  # line 1
        if isinstance(written, Unknown):
            return written
        private = any(witness and witness.private for witness in (candidate.start, *history))
        return [self._keep(Proposal(adjuster.adjusted(each), wanted, private)) for each in written]

    async def propose(self, briefs: Sequence[Brief]) -> list[Texts] | Unknown:
        """LLMPropose (line 1): write each unbound text in turn, in sight of those before it.

        A text in which nothing needs to change is kept. Only the last one gets alternatives.
        """
        latest = {each.variable: (each.start, *each.attempts)[-1] for each in briefs}
        kept = {name: last.text for name, last in latest.items() if last and not last.wrong}
        to_write, written = [brief for brief in briefs if brief.variable not in kept], [kept]
        for brief in to_write:
            brief.texts = {**self._given.texts, **written[0]}
            brief.count = brief.count if brief is to_write[-1] else 1
            texts = await self._judge.run.write(brief)
            if isinstance(texts, Unknown):
                return texts
            if not (texts := self._usable(texts, brief)):
                return _POOR_TEXTS
            written = [written[0] | {brief.variable: text} for text in texts]
        return written

    async def verify(self, proposal: Proposal) -> Witness | Unknown:
        """LLMVerify (lines 3 to 6): judge every NLTC. The judge is not told the wanted values."""
        inputs = {name: proposal.wanted.get(name, plain) for name, plain in self._inputs.items()}
        row = {**proposal.texts, **inputs, **self._given.values}
        message = read_message(self._judge.doc, row, self._given.texts)
        verdict = await self._judge.in_full(message)
        for cause in verdict.unknown.values():
            return Unknown(cause)
        if verdict.repaired or not verdict.known:
            return Unknown("the text, as judged, broke one of the policy's constraints")
        space, texts, atoms = self._space, message.texts, verdict.atoms
        numbers = {q.name: n for q in space.quantities if (n := atoms[q.name]) is not None}
        seeded = any(texts[name] in self._own for name in self.unbound)
        return Witness(texts, space.assignment(atoms), verdict, numbers, seeded, proposal.private)

    async def refine(
        self, briefs: Sequence[Brief], cube: Cube, history: Sequence[Witness]
    ) -> list[Texts] | Unknown:
        """Line 8: propose again, showing each earlier text and what needs to change in it."""
        for brief in briefs:
            brief.attempts = [self._needs_to_change(each, brief.variable, cube) for each in history]
        return await self.propose(briefs)

    def remember(self, round_: Round) -> None:
        """Count a round's texts and, if they missed, add the best to the candidate's history."""
        self.attempts += round_.size - 1
        candidate, best = round_.candidate, round_.best
        if isinstance(best, Witness) and candidate.distance(best):
            earlier = self._history.get(candidate.cube, ())
            self._history[candidate.cube] = [*earlier, best][-_LONGEST_HISTORY:]

    def verify_own(self, rows: Iterable[object]) -> AsyncGenerator[list[Round]]:
        """The user's messages. An input that they lack is its default, or else its lowest."""

        async def verify(row: object) -> Round:
            row, labels = read_labels(self._judge.doc, row)
            message = read_message(self._judge.doc, row, self._given.texts)
            for text in message.texts.values():
                self._own.add(text)
            result = await self.verify(Proposal(message.texts, message.values, private=True))
            if isinstance(result, Witness):
                result.seeded, result.labels = True, labels
            return Round(Candidate(Cube()), [result])

        return in_order(rows, verify, self._judge.run.model.judging_width)

    def fails_its_label(self, round_: Round) -> bool:
        """Whether the judge contradicts the user. Such a message is noted, and covers nothing."""
        for witness in round_.witnesses:
            verdict, labels = witness.verdict, witness.labels or {}
            assert verdict is not None
            if any(verdict[name] != label for name, label in labels.items()):
                self.failing.append(Disagreement(witness.texts, verdict, labels))
                return True
        return False

    async def verify_stored(self) -> Sequence[Round]:
        """The next batch of the texts that earlier runs wrote, each as the round that it was."""

        async def verify(proposal: Proposal) -> Round:
            self._replayed += 1
            truths = {name: v for name, v in proposal.wanted.items() if isinstance(v, bool)}
            candidate = Candidate(self._space.cube(truths))
            return Round(candidate, [await self.verify(proposal)])

        # A text that has come back as one of the user's has been counted, under their label.
        unread = (p for p in self._unread if not any(t in self._own for t in p.texts.values()))
        batch = list(islice(unread, self._judge.run.writer.writing_width))
        return await together([verify(proposal) for proposal in batch]) if batch else ()

    def _usable(self, texts: Sequence[str], brief: Brief) -> list[str]:
        """Those that pass the screen, with reserved contact details. Only an edit may be a copy."""
        meant = " ".join([*self._clauses.values(), *map(str, brief.wanted.values())])
        edited = brief.start.text if brief.edit and brief.start else ""
        new = (t for t in texts if t not in self._own and (edited or not self._own.is_copied_by(t)))
        safe = (with_reserved_contacts(text, meant) for text in new)
        return [text for text in safe if self._screen.admits(text, edited)]

    def _briefs(
        self, candidate: Candidate, wanted: Mapping[str, Scalar], count: int
    ) -> list[Brief]:
        """What the writer is told about each unbound text."""
        seed = hash((self._judge.run.seed, self._replayed + self.attempts)) % 2**31
        start = candidate.start
        return [
            Brief(
                variable,
                {name: wanted[name] for name in nltcs if name in wanted},
                self._clauses,
                attempts=[],
                start=self._needs_to_change(start, variable, candidate.cube) if start else None,
                edit=candidate.edit,
                context=self._space.doc.prose,
                setting=self._setting,
                style=self._style,
                examples=self._examples,
                count=count,
                seed=seed,
            )
            for variable, nltcs in self.unbound.items()
        ]

    def _needs_to_change(self, witness: Witness, variable: str, cube: Cube) -> Attempt:
        """One of a witness's texts, and the NLTCs in which it differs from the cube."""
        wrong = self._space.values(cube.within(self._atoms[variable] & witness.misses(cube)))
        sources = dict.fromkeys(name for atom in wrong for name in self._space.sources(atom))
        return Attempt(witness.texts[variable], tuple(n for n in sources if n in self._clauses))

    def _keep(self, proposal: Proposal) -> Proposal:
        """Store the texts for later runs, unless they could give away one of the user's."""
        quotes = map(self._own.is_quoted_in, proposal.texts.values())
        if self._stored and not proposal.private and not any(quotes):
            self._stored.add(proposal)
        return proposal


def setting_of(doc: Document) -> str:
    """The policy's title and opening sentences, which say what kind of place it is for."""
    opening = re.sub(r"(?s)```.*?```|<!--.*?-->", "", doc.source.text)
    # A later heading starts the rules.
    whole = re.match(r"(?s).*(\n\n|\.\s)", re.split(r"\{\{|(?<=\n)#", opening.strip())[0])
    return re.sub(r"[#*]", "", whole[0]).strip() if whole else ""


def as_statement(nltc: NLTC) -> str:
    """A leaf as a statement about a message. A provision such as "No legal advice" is none."""
    if not nltc.provision:
        return nltc.clause
    effect = "allows" if nltc.provision.is_exception else "forbids"
    return f"it does what this passage of the policy {effect}: {nltc.clause}"
