"""Find the sentences of a message that carry each clause of a verdict's reason.

No model is asked to quote, as it could make the words up. The text is cut into parts, the clause
is judged on each part alone, and the parts of which it still holds are cut again. If it holds of
no part, it needs them together, so they stay one passage.
"""

from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from math import sqrt

from logitext.classifying.chats import PREVIOUS
from logitext.classifying.judging import Judge, Place
from logitext.classifying.values import Message, read_message
from logitext.classifying.verdict import Passage, Verdict
from logitext.concurrency.pipeline import in_order, together
from logitext.language.document import Document, Value
from logitext.language.exact import plain_form, unicode_pattern

_SENTENCE_END = r"""(?x)
    (?<!\b(?:\p{Lu}\p{Ll}{0,2}|e\.g|i\.e)(?=\.))  # not after "Dr" or an initial
    (?<![\p{STerm}…]) [\p{STerm}…]+ ["'\p{Pe}\p{Pf}]* (?=\s)
    | [。！？]+ [\p{Pe}\p{Pf}]* | \n"""
# Cost is counted in characters that the judge reads: each part once, and each clause for each part.
_BUDGET_IN_VERDICTS = 2
_CHARACTERS_AROUND_A_CLAUSE = 30
_MOST_PARTS = 12


def verdicts_with_evidence(
    judge: Judge, rows: Iterable[object] | AsyncIterable[object], given: Mapping[str, Value]
) -> AsyncGenerator[list[Verdict]]:
    """Yield what `Judge.verdicts` does, with the `evidence` of each verdict found."""

    async def with_evidence(row: object) -> Verdict:
        message = row if isinstance(row, Message) else read_message(judge.doc, row, given)
        verdict = await judge.verdict(row, given)
        await find_evidence(judge, message.texts, verdict)
        return verdict

    return in_order(rows, with_evidence, judge.model.judging_width)


async def find_evidence(
    judge: Judge, texts: Mapping[str, str], verdict: Verdict, place: Place | None = None
) -> None:
    """Give a verdict on these texts its `evidence`, by reading at most twice as much again."""
    doc, search = judge.doc, _EvidenceSearch(judge, texts, verdict, place)
    # No sentence carries what a message does not say.
    present = {n: v for out in verdict for n, v in verdict.reason(out).items() if v is not False}
    for variable, text in texts.items():
        sentences = sentences_of(variable, text)
        judged = [n for n in present if n in verdict.judges and variable in doc.leaves[n].texts]
        if variable == PREVIOUS:  # Beside the turn itself, it is only context.
            judged = [name for name in judged if len(doc.leaves[name].texts) == 1]
        if judged and sentences:
            await search.narrow(sentences, dict.fromkeys(judged))
        for name in present.keys() & doc.tests.keys():
            if (test := doc.tests[name]).pattern and test.text == variable and present[name]:
                search.found[name] = [each for each in sentences if test.of(plain_form(each.words))]
    verdict.findings.evidence = {n: sorted(search.found[n]) for n in present if search.found.get(n)}


def sentences_of(variable: str, text: str) -> list[Passage]:
    """Return the sentences and lines of a text, without the space around them."""
    cuts = [0, *(match.end() for match in unicode_pattern(_SENTENCE_END).finditer(text)), len(text)]
    sentences = []
    for start, end in pairwise(cuts):
        if words := text[start:end].strip():
            start = text.index(words[0], start)
            sentences.append(Passage(variable, start, start + len(words), words))
    return sentences


def _judge_of_parts(judge: Judge) -> Judge:
    """Return a judge without constraints or a spot-checked tier, which are for whole messages."""
    if judge.doc.constraints:
        judge = Judge(_unconstrained(judge.doc), judge.run, judge.tuning, model=judge.model)
    return judge.unscreened()


@lru_cache(maxsize=8)
def _unconstrained(doc: Document) -> Document:
    return replace(doc, constraints=())


class _EvidenceSearch:
    def __init__(
        self, judge: Judge, texts: Mapping[str, str], verdict: Verdict, place: Place | None
    ) -> None:
        self.found: dict[str, list[Passage]] = {}
        self._judge = _judge_of_parts(judge)
        self._texts, self._verdict, self._place = texts, verdict, place
        spent = sum(map(len, texts.values())) + sum(map(self._cost_of_asking, verdict.judges))
        self._budget = _BUDGET_IN_VERDICTS * spent

    async def narrow(
        self, sentences: Sequence[Passage], leaves: Mapping[str, float | None]
    ) -> None:
        """Record the shortest passages that carry the leaves, given that these sentences do."""
        whole = self._joined(sentences)
        parts = self._affordable_parts(sentences, list(leaves))
        judged = await self._judged(parts, list(leaves))
        carried = [self._carried(each, leaves) for each in judged]
        for name in leaves:
            # A part that could not be judged may be the very one.
            is_open = any(each.atoms[name] is None for each in judged) and self._is_bool(name)
            if is_open or not any(name in each for each in carried):
                self.found.setdefault(name, []).append(whole)
                for each in carried:
                    each.pop(name, None)
        # The surest parts go first, in case the budget runs out.
        ranked = sorted(
            (pair for pair in zip(parts, carried, strict=True) if pair[1]),
            key=lambda pair: -max(each or 1 for each in pair[1].values()),
        )
        for part, own in ranked:
            await self.narrow(part, own)

    def _affordable_parts(
        self, sentences: Sequence[Passage], leaves: Sequence[str]
    ) -> list[Sequence[Passage]]:
        """Return the sentences in as many runs as the budget allows, and charge for them."""
        whole, doc = self._joined(sentences), self._judge.doc
        others = {text for name in leaves for text in doc.leaves[name].texts} - {whole.variable}
        each = sum(map(self._cost_of_asking, leaves)) + sum(len(self._texts[n]) for n in others)
        count = min(len(sentences), _MOST_PARTS, (self._budget - len(whole.words)) // each)
        if count < len(sentences):  # Leave enough to cut a part again.
            count = min(count, round(sqrt(len(sentences))))
        if count < 2:
            return []
        self._budget -= len(whole.words) + count * each
        cuts = [len(sentences) * number // count for number in range(count + 1)]
        return [sentences[start:end] for start, end in pairwise(cuts)]

    async def _judged(
        self, parts: Sequence[Sequence[Passage]], leaves: Sequence[str]
    ) -> Sequence[Verdict]:
        """Return a verdict on each part in which just these leaves are judged."""
        doc, atoms = self._judge.doc, self._verdict.findings.values
        others = [name for name in (*doc.leaves, *doc.inputs, *doc.tests) if name not in leaves]
        values = {name: value for name in others if (value := atoms.get(name)) is not None}
        faults = {name: "it is not asked of a part" for name in others if name not in values}
        texts = ({**self._texts, p.variable: p.words} for p in map(self._joined, parts))
        verdicts = [
            self._judge.verdict(Message(each, values, faults), lazy=False, place=self._place)
            for each in texts
        ]
        return await together(verdicts)

    def _carried(self, part: Verdict, leaves: Mapping[str, object]) -> dict[str, float | None]:
        """Return those of the leaves that have their value in this part, with how surely."""
        atoms = self._verdict.atoms
        return {n: part.probabilities[n] for n in leaves if part.atoms[n] == atoms[n]}

    def _is_bool(self, name: str) -> bool:
        return self._judge.doc.leaves[name].type == "bool"

    def _cost_of_asking(self, leaf: str) -> int:
        return len(self._judge.doc.leaves[leaf].clause) + _CHARACTERS_AROUND_A_CLAUSE

    def _joined(self, sentences: Sequence[Passage]) -> Passage:
        variable, start, end = sentences[0].variable, sentences[0].start, sentences[-1].end
        return Passage(variable, start, end, self._texts[variable][start:end])
