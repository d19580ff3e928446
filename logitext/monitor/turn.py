"""The verdict after one message of a conversation, and the earlier messages that it rests on."""

from collections.abc import Iterable, Mapping
from itertools import groupby

from logitext.classifying.explanation import show_values
from logitext.classifying.verdict import Findings, Verdict, weakest
from logitext.language.formulas import Scalar
from logitext.monitor.machine import Machine
from logitext.monitor.state import EarlierValue, State

Key = str | int | None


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
            if (value := machine.recalled(place, self._before.possible)) is not None:
                reason[machine.words[place]] = value
        return reason

    def earlier(self, name: str | None = None) -> list[EarlierValue]:
        """What happened in the earlier messages that the reason rests on, oldest first.

        That something never happened, or always did, points to no one message.
        """
        grounds = self._before.grounds
        return sorted({clue for place in self._memories(name) for clue in grounds[place].clues})

    def history(self, name: str | None = None) -> str:
        return show_clues(self.earlier(name))

    def confidence(self, name: str | None = None) -> float | None:
        if self[self._named(name)] is None:
            return None
        earlier = (self._before.grounds[place].confidence for place in self._memories(name))
        return weakest([super().confidence(name), *earlier])

    def _memories(self, name: str | None) -> tuple[int, ...]:
        name = self._named(name)
        if (value := self[name]) is None:
            return ()
        claim, names, found = self.doc.formula(name, value), [*super().reason(name)], self._found
        return self._machine.support(claim, names, found.values, found.granted).memories


def show_clues(clues: Iterable[EarlierValue]) -> str:
    """As in `message 2: romance, not joking; message 5: urgent unknown`."""
    return "; ".join(
        f"message {turn}: "
        + ", ".join(f"{n} unknown" if v is None else show_values({n: v}) for _, n, v in own)
        for turn, own in groupby(clues, key=lambda clue: clue.message)
    )
