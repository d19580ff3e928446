"""Judge each message of a conversation in its turn, given what the earlier ones left in memory."""

import asyncio
from collections.abc import Coroutine, Iterable, Mapping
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
from logitext.monitor.machine import EarlierValue, Machine, State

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
        """What happened in the earlier messages that the reason rests on, oldest first.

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

    def _memories(self, name: str | None) -> tuple[int, ...]:
        name = self._named(name)
        if (value := self[name]) is None:
            return ()
        claim, names, found = self.doc.formula(name, value), [*super().reason(name)], self._found
        return self._machine.support(claim, names, found.values, found.assumptions).memories


def show_earlier(earlier: Iterable[EarlierValue]) -> str:
    """As in `message 2: romance, not joking; message 5: urgent unknown`."""
    return "; ".join(
        f"message {turn}: "
        + ", ".join(f"{n} unknown" if v is None else show_values({n: v}) for _, n, v in own)
        for turn, own in groupby(earlier, key=lambda each: each.message)
    )


class PendingConversation:
    """A conversation while any of its messages are on their way to the caller."""

    __slots__ = ("__weakref__", "key", "order", "state", "waiting")

    def __init__(self, key: str, state: State) -> None:
        self.key = key
        self.state = state
        """After the latest message that has been judged."""
        self.waiting = 0
        self.order = asyncio.Lock()


Judged = tuple[Turn, PendingConversation | None, State]
"""A verdict, and the state that its conversation takes once the caller has it."""


class ConversationJudge:
    def __init__(self, machine: Machine, given: Mapping[str, Value], run: Run) -> None:
        self.run = run
        self._machine, self._given = machine, given
        self._judge = Judge(machine.doc, run, also=machine.next_bits)

    def start(
        self, conversation: Key, pending: PendingConversation | None, row: object
    ) -> Judged | Coroutine[Any, Any, Judged]:
        """The verdict, if nothing need be waited for. Work must begin in the order of the calls."""
        machine = self._machine
        if pending is None:
            nothing = Findings(void="the message names no conversation")
            return Turn(machine, nothing, conversation, machine.start), None, machine.start
        message = read_message(machine.doc, row, self._given)
        begun: Coroutine[Any, Any, Verdict] | None = None
        if not pending.waiting:
            started = self._judge.start(_with_memory(self._machine, message, pending.state))
            if isinstance(started, Verdict):
                return self._end(conversation, pending, started)
            begun = started
        pending.waiting += 1
        return self._in_turn(conversation, pending, message, begun)

    async def _in_turn(
        self,
        conversation: Key,
        pending: PendingConversation,
        message: Message,
        begun: Coroutine[Any, Any, Verdict] | None,
    ) -> Judged:
        try:
            async with pending.order:
                work = begun or self._judge.verdict(
                    _with_memory(self._machine, message, pending.state)
                )
                return self._end(conversation, pending, await work)
        finally:
            pending.waiting -= 1

    def _end(self, conversation: Key, pending: PendingConversation, verdict: Verdict) -> Judged:
        before, pending.state = pending.state, _after(self._machine, pending.state, verdict)
        return Turn(self._machine, verdict.findings, conversation, before), pending, pending.state


class ChatJudge(Judge):
    """Gives a whole chat the verdict that a monitor gives its last turn, and keeps no state.

    The earlier turns are judged again each time, which asks nothing if their answers are stored.
    """

    def __init__(
        self, doc: Document, run: Run, tuning: Tuning | None = None, **options: Any
    ) -> None:
        self._machine = machine = Machine(doc)
        tuning = tuning or run.tuning_for(doc)
        super().__init__(machine.doc, run, tuning, machine.next_bits, **options)

    async def verdict(
        self,
        row: object,
        given: Mapping[str, Value] | None = None,
        *,
        lazy: bool = True,
        place: Place | None = None,
    ) -> Verdict:
        if isinstance(row, Message):  # It has its memory already.
            return await super().verdict(row, lazy=lazy, place=place)
        machine, state = self._machine, await self._state_before(row, given or {}, place)
        message = _with_memory(machine, read_message(self.doc, row, given or {}), state)
        verdict = await super().verdict(message, lazy=lazy, place=place)
        return Turn(machine, verdict.findings, None, state)

    async def with_memory(self, row: LabelledRow, given: Mapping[str, Value]) -> LabelledRow:
        """The row as `Document.for_one_message` takes it, with its memory among its inputs."""
        state = await self._state_before(row.message, given, None)
        bits = self._machine.known_memory(state.possible).values
        return replace(row, message={**row.message, **bits})

    async def _state_before(
        self, row: object, given: Mapping[str, Value], place: Place | None
    ) -> State:
        doc, machine = self.doc, self._machine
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
            verdict = await super().verdict(_with_memory(machine, message, state), place=place)
            state = _after(machine, state, verdict)
            if state.turns % _TURNS_AT_A_TIME == 0:
                await asyncio.sleep(0)
        return state


def judge_class(doc: Document) -> type[Judge]:
    """What judges rows that do not depend on each other: messages, or whole chats."""
    return ChatJudge if isinstance(doc, Document) and doc.memories else Judge


def _with_memory(machine: Machine, message: Message, state: State) -> Message:
    values, doubtful, assumptions = machine.known_memory(state.possible)
    message.assumptions = (
        assumptions if message.assumptions is TRUE else assumptions & message.assumptions
    )
    message.values.update(values)
    for bit in doubtful:
        place = machine.owner[bit]
        unknown = (each for each in state.reasons[place].earlier if each.value is None)
        message.faults[bit] = (
            f"`{machine.words[place]}` is in doubt ({show_earlier(unknown) or 'from earlier'})"
        )
    return message


def _after(machine: Machine, before: State, verdict: Verdict) -> State:
    found = verdict.findings
    values = found.values
    if found.void:  # its values contradict the logic, so it might have been anything
        values = {a: values[a] if a in machine.owner else None for a in machine.doc.atoms}
    return machine.advance(before, values, found.confidence)
