"""Judge the messages of many conversations at once, and those of each in their order."""

import asyncio
from collections.abc import Coroutine, Mapping
from typing import Any

from logitext.classifying.judging import Judge, Judging
from logitext.classifying.run import Run
from logitext.classifying.values import Message, read_message
from logitext.classifying.verdict import Findings
from logitext.language.document import Value
from logitext.language.formulas import TRUE
from logitext.monitor.machine import Machine
from logitext.monitor.state import State
from logitext.monitor.turn import Key, Turn, show_clues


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
        self._room = asyncio.Semaphore(self._judge.full_width)

    def start(
        self, conversation: Key, pending: PendingConversation | None, row: object
    ) -> Judged | Coroutine[Any, Any, Judged]:
        """The verdict, if nothing need be waited for. Work must begin in the order of the calls."""
        machine = self._machine
        if pending is None:
            nothing = Findings(void="the message names no conversation")
            return Turn(machine, nothing, conversation, machine.start), None, machine.start
        message = read_message(machine.doc, row, self._given)
        begun = None
        if not pending.waiting:
            begun = self._begin(message, pending.state)
            if not begun.needs_asking():
                return self._end(conversation, pending, begun)
        pending.waiting += 1
        return self._in_turn(conversation, pending, message, begun)

    async def _in_turn(
        self,
        conversation: Key,
        pending: PendingConversation,
        message: Message,
        begun: Judging | None,
    ) -> Judged:
        try:
            async with pending.order:
                judging = begun or self._begin(message, pending.state)
                await judging.screen()
                if judging.needs_asking():
                    async with self._room:
                        await judging.ask()
                return self._end(conversation, pending, judging)
        finally:
            pending.waiting -= 1

    def _begin(self, message: Message, state: State) -> Judging:
        machine = self._machine
        values, doubtful, granted = machine.premises(state.possible)
        message.granted = granted if message.granted is TRUE else granted & message.granted
        message.values.update(values)
        for bit in doubtful:
            place = machine.owner[bit]
            clues = show_clues(clue for clue in state.grounds[place].clues if clue.value is None)
            message.faults[bit] = (
                f"`{machine.words[place]}` is in doubt ({clues or 'from earlier'})"
            )
        return self._judge.begin(message)

    def _end(self, conversation: Key, pending: PendingConversation, judging: Judging) -> Judged:
        machine, found, before = self._machine, judging.conclude(), pending.state
        values = found.values
        if found.void:  # its values contradict the logic, so it might have been anything
            values = {a: values[a] if a in machine.owner else None for a in machine.doc.atoms}
        pending.state = machine.advance(before, values, found.confidence)
        return Turn(machine, found, conversation, before), pending, pending.state
