"""Judge each message of a conversation in its turn, given what the earlier ones left in memory."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

from logitext.classifying.chats import TurnText, find_turn
from logitext.classifying.explanation import show_values
from logitext.classifying.judging import Judge, Place
from logitext.classifying.labelled import LabelledRow
from logitext.classifying.run import Run
from logitext.classifying.values import Message, read_message
from logitext.classifying.verdict import Findings, Verdict, weakest
from logitext.errors import InputError
from logitext.language.document import Document, Value
from logitext.language.formulas import TRUE, Scalar
from logitext.models.tuning import Tuning
from logitext.monitor.machine import EarlierValue, Machine, State, machine_of

Key = str | int | None

# Stored answers never wait, so a long chat would otherwise keep the event loop to itself.
_TURNS_AT_A_TIME = 16


class Turn(Verdict):
    """A `Verdict` whose reasons may name operators, each with what the earlier messages make it."""

    __slots__ = ("_before", "_machine", "conversation", "number")

    def __init__(self, machine: Machine, found: Findings, conversation: Key, before: State) -> None:
        super().__init__(machine.theory, found)
        self._machine, self._before = machine, before
        self.conversation = conversation
        self.number = before.turns + 1
        """The message's place in its conversation, from 1."""

    def __repr__(self) -> str:
        return f"Turn({self.conversation!r}, {self.number}, {self._outputs})"

    @property
    def atoms(self) -> Mapping[str, Scalar | None]:
        return {n: v for n, v in self._found.values.items() if n not in self._machine.owner}

    @property
    def unknown(self) -> Mapping[str, str]:
        """Each leaf, input or operator that has no value, with the cause."""
        owner, words = self._machine.owner, self._machine.words
        return {words[owner[n]] if n in owner else n: c for n, c in self._found.causes.items()}

    def reason(self, name: str | None = None) -> dict[str, Scalar]:
        machine = self._machine
        reason = {n: v for n, v in super().reason(name).items() if n not in machine.owner}
        for place in self._memories(name):
            if (value := machine.remembered_value(place, self._before.possible)) is not None:
                reason[machine.words[place]] = value
        return reason

    def earlier(self, name: str | None = None) -> list[EarlierValue]:
        """Return what happened in the earlier messages that the reason rests on, oldest first.

        That something never happened, or always did, points to no one message.
        """
        reasons = self._before.reasons
        return sorted({each for place in self._memories(name) for each in reasons[place].earlier})

    def history(self, name: str | None = None) -> str:
        return show_earlier(self.earlier(name))

    def confidence(self, name: str | None = None) -> float | None:
        if self[self._named(name)] is None:
            return None
        earlier = (self._before.reasons[place].confidence for place in self._memories(name))
        return weakest([super().confidence(name), *earlier])

    def state_after(self) -> State:
        """Return the state in which this message leaves its conversation."""
        machine, values = self._machine, self._found.values
        if self._found.void:  # Its values contradict the logic, so it might have been anything.
            values = {a: values[a] if a in machine.owner else None for a in machine.doc.atoms}
        return machine.advance(self._before, values, self._found.confidence)

    def _memories(self, name: str | None) -> tuple[int, ...]:
        name = self._named(name)
        if (value := self[name]) is None:
            return ()
        claim, names, found = self.doc.formula(name, value), [*super().reason(name)], self._found
        return self._machine.support(claim, names, found.values, found.assumptions).memories


def show_earlier(earlier: Iterable[EarlierValue]) -> str:
    """Return them as in `message 2: romance, not joking; message 5: urgent unknown`."""
    return "; ".join(
        f"message {turn}: "
        + ", ".join(f"{n} unknown" if v is None else show_values({n: v}) for _, n, v in own)
        for turn, own in groupby(earlier, key=lambda each: each.message)
    )


class ConversationJudge(Judge):
    """Judges a message in a state. Given a whole chat, it works that state out first.

    The earlier turns are judged again each time, which asks nothing if their answers are stored.
    """

    def __init__(
        self, doc: Document, run: Run, tuning: Tuning | None = None, **options: Any
    ) -> None:
        self.machine = machine = machine_of(doc)
        tuning = tuning or run.tuning_for(doc)
        super().__init__(machine.doc, run, tuning, machine.next_bits, **options)

    async def turn(
        self,
        message: Message,
        before: State,
        conversation: Key = None,
        *,
        lazy: bool = True,
        place: Place | None = None,
    ) -> Turn:
        """Return the verdict on a message that comes in this state."""
        machine = self.machine
        values, doubtful, assumptions = machine.known_memory(before.possible)
        message.values.update(values)
        if assumptions is not TRUE:
            message.assumptions = assumptions & message.assumptions
        for bit in doubtful:
            owner = machine.owner[bit]
            unknown = show_earlier(e for e in before.reasons[owner].earlier if e.value is None)
            message.faults[bit] = (
                f"`{machine.words[owner]}` is in doubt ({unknown or 'from earlier'})"
            )
        return Turn(machine, await self.findings(message, lazy, place), conversation, before)

    async def verdict(
        self,
        row: object,
        given: Mapping[str, Value] | None = None,
        *,
        lazy: bool = True,
        place: Place | None = None,
    ) -> Verdict:
        """Return the verdict that a monitor would give the last turn of a chat."""
        if isinstance(row, Message):  # It has its memory already.
            return await super().verdict(row, lazy=lazy, place=place)
        state = await self._state_before(row, given or {}, place)
        message = read_message(self.doc, row, given or {})
        return await self.turn(message, state, lazy=lazy, place=place)

    async def with_memory(self, row: LabelledRow, given: Mapping[str, Value]) -> LabelledRow:
        """Return the row as `Document.for_one_message` takes it, with its memory as inputs."""
        state = await self._state_before(row.message, given, None)
        bits = self.machine.known_memory(state.possible).values
        return replace(row, message={**row.message, **bits})

    async def _state_before(
        self, row: object, given: Mapping[str, Value], place: Place | None
    ) -> State:
        doc, machine = self.doc, self.machine
        found = find_turn(doc, row, given)
        if found is None and not read_message(doc, row, given).texts:
            return machine.start  # The row has lost its chat, which leaves its clauses unknown.
        if found is None or (chat := found[2].chat) is None:
            raise InputError(
                f"`{machine.words[0]}` in {doc.source.name} is about a conversation; send the chat "
                "so far as a list of OpenAI messages, or use `logitext monitor` or `lt.Monitor`"
            )
        others, variable, last = found
        # Inputs hold for the whole chat. A clause's value is about its last turn alone.
        inputs, state = {n: v for n, v in others.items() if n not in doc.leaves}, machine.start
        for at in range(last.place):
            message = read_message(doc, inputs | {variable: TurnText.of(chat, at)}, given)
            state = (await self.turn(message, state, place=place)).state_after()
            if state.turns % _TURNS_AT_A_TIME == 0:
                await asyncio.sleep(0)
        return state


def judge_class(doc: Document) -> type[Judge]:
    """Return what judges rows that do not depend on each other: messages, or whole chats."""
    return ConversationJudge if isinstance(doc, Document) and doc.memories else Judge
