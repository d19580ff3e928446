"""Answer every kind of question with a judge that can only say how likely a statement is."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace

from logitext.models.interface import Answer, Question, Reading, Unknown
from logitext.models.local.numerals import stated_numbers
from logitext.models.odds import combined, threshold_between

_MOST_NUMBERS = 24  # Each costs a reading of the whole text.


class Answerer:
    def __init__(self, weigh: Callable[[Question], Awaitable[float | Unknown]]) -> None:
        """`weigh` gives the probability that a question's clause holds of its texts."""
        self._weigh = weigh
        self._examples: dict[str, asyncio.Future[list[float] | Unknown]] = {}

    async def answer(self, question: Question) -> Answer:
        if question.type != "bool":
            return await self._read_number(question)
        if question.examples and len(question.texts) == 1:
            return await self._judge_by_examples(question)
        return await self._weigh(question)

    def close(self) -> None:
        for weighing in self._examples.values():
            weighing.cancel()

    async def _read_number(self, question: Question) -> Reading | Unknown:
        """Of the numbers in the texts, the likeliest to be the one meant, if it is likely."""
        stated = stated_numbers("\n;\n".join(question.texts.values()))
        if not stated:
            return Reading(None)
        if len(stated) > _MOST_NUMBERS:
            return Unknown(f"the text has too many numbers for the local model ({_MOST_NUMBERS})")
        meant = question.clause.rstrip(" \n.,;:?")
        chances = await self._weigh_all(
            replace(question, clause=f"{meant} is {each.written}", type="bool") for each in stated
        )
        if isinstance(chances, Unknown):
            return chances
        best = max(chances)
        if best < 0.5:
            return Reading(None, 1 - best)
        value, written = stated[chances.index(best)]
        if value is None:
            return Unknown(f"`{written}` cannot be read as one exact number")
        return Reading(value, best)

    async def _judge_by_examples(self, question: Question) -> float | Unknown:
        (variable,) = question.texts
        asked = [replace(question, texts={variable: text}) for text, _ in question.examples]
        key = repr(asked)
        if key not in self._examples:  # They are weighed once a run, however many messages wait.
            self._examples[key] = asyncio.ensure_future(self._weigh_all(asked))
        chances = await asyncio.shield(self._examples[key])
        if isinstance(chances, Unknown):
            return Unknown(f"the clause's examples cannot be judged: {chances.cause}")
        probability = await self._weigh(question)
        if isinstance(probability, Unknown):
            return probability
        sides: dict[bool, list[float]] = {True: [], False: []}
        for (_, holds), chance in zip(question.examples, chances, strict=True):
            sides[holds].append(chance)
        return combined(probability, threshold_between(like=sides[True], unlike=sides[False]))

    async def _weigh_all(self, questions: Iterable[Question]) -> list[float] | Unknown:
        chances = []
        for answer in await asyncio.gather(*map(self._weigh, questions)):
            if isinstance(answer, Unknown):
                return answer
            chances.append(answer)
        return chances
