"""Follow interleaved conversations, with a verdict after each message.

A conversation's state moves on only when the caller gets the verdict, however far the judging has
run ahead. So what is saved at any moment covers exactly the verdicts that were handed over.
"""

import asyncio
import os
import threading
import time
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    Awaitable,
    Generator,
    Iterable,
    Mapping,
)
from contextlib import AbstractContextManager, ExitStack, aclosing
from copy import copy
from numbers import Integral
from pathlib import Path
from typing import Self, TypeVar, Unpack
from weakref import WeakValueDictionary

from logitext.classifying.run import Options, Run
from logitext.classifying.values import (
    MessageLike,
    check_given,
    check_given_to_all,
    is_missing,
    read_message,
    require_stream,
)
from logitext.classifying.verdict import Findings
from logitext.concurrency.pipeline import eagerly, in_order
from logitext.concurrency.synchronous import Loop, detached, next_of
from logitext.errors import InputError
from logitext.language.document import Document
from logitext.models.budget import Usage
from logitext.monitor.machine import State, machine_of
from logitext.monitor.saving import StateFile, StatesByKey
from logitext.monitor.turns import ConversationJudge, Key, Turn

_T = TypeVar("_T")
Event = tuple[Key, MessageLike]
"""A conversation's key, and its next message."""

# Messages that wait for their own conversation must not keep the others from the model.
_READ_AHEAD = 4096
_EXACT_FLOATS = 2**53


class _Pending:
    """A conversation while any of its messages are on their way to the caller."""

    __slots__ = ("__weakref__", "key", "order", "state", "waiting")

    def __init__(self, key: str, state: State) -> None:
        self.key = key
        self.state = state
        """After the latest message that has been judged."""
        self.waiting = 0
        self.order = asyncio.Lock()


_Judged = tuple[Turn, _Pending | None, State]
"""A verdict, and the state that its conversation takes once the caller has it."""


class Monitor:
    """Keeps a small state for each conversation. It takes `given` and the keywords of `classify`.

    Inside `with` or `async with`, all calls share one connection and one set of limits.
    """

    def __init__(
        self,
        doc: Document,
        *,
        given: Mapping[str, object] | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._given = check_given(doc, given)
        check_given_to_all(doc, self._given)
        self.doc = doc
        run = Run(options)
        self.model = run.model_for(doc)
        self.bookmark = ""
        """Yours to set, such as to a place in a log. It is saved and restored with the states."""
        self.stopped: str | None = None
        """The limit that the latest call ran into, if any."""
        self._options: Options = {**options, "model": run.model}
        self.states = StatesByKey()
        self._began = time.time_ns()
        self._files: dict[Path, StateFile] = {}
        self._pending = WeakValueDictionary[str, _Pending]()
        self._is_watching = False
        self._spent = Usage()
        self._judge: ConversationJudge | None = None
        self._users = 0
        self._blocks = 0
        self._opened = ExitStack()
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self.states)

    def __bool__(self) -> bool:
        return True

    def __contains__(self, conversation: Key) -> bool:
        key = _name_of(conversation)
        with self._lock:
            return key is not None and self.states.get(key) is not None

    @property
    def usage(self) -> Usage:
        """Of all calls so far."""
        total = copy(self._spent)
        total.include(self._judge.run.usage if self._judge else Usage())
        return total

    def step(self, conversation: Key, message: MessageLike) -> Turn:
        """Return the verdict after one more message, which is a text or a mapping of values."""
        with self._lock, self:
            return self._wait(self.astep(conversation, message))

    async def astep(self, conversation: Key, message: MessageLike) -> Turn:
        """Return the same. Calls may overlap, and take effect in the order that they began."""
        self._require_no_stream()
        async with self:
            return self._commit(await self._turn((conversation, message)))

    def watch(self, events: Iterable[Event]) -> Generator[Turn]:
        """Yield a verdict for each pair of a conversation's key and a message, in order."""
        with self:
            batches = self._judged(events)
            try:
                while batch := self._wait(next_of(batches)):
                    yield from map(self._commit, batch)
            finally:
                self._wait(batches.aclose())

    def awatch(self, events: Iterable[Event] | AsyncIterable[Event]) -> AsyncGenerator[Turn]:
        """Yield the same for `async for`. The events may arrive asynchronously too."""

        async def lazily() -> AsyncGenerator[Iterable[Turn]]:
            async with aclosing(self._judged(events)) as batches:
                async for batch in batches:
                    yield map(self._commit, batch)

        return detached(lazily())

    async def batches(
        self, events: Iterable[Event] | AsyncIterable[Event]
    ) -> AsyncGenerator[list[Turn]]:
        """Yield the verdicts in batches, each as soon as it is ready."""
        async with aclosing(self._judged(events)) as batches:
            async for batch in batches:
                yield list(map(self._commit, batch))

    def forget(self, conversation: Key) -> None:
        """Drop a conversation that has ended. Its key then begins a new one.

        Messages that a stream has already read still belong to the old one.
        """
        if (key := _name_of(conversation)) is not None:
            with self._lock:
                self.states.forget(key)
                self._pending.pop(key, None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replace the file in one step, unless another monitor has saved to it meanwhile."""
        with self._lock:
            self._file(path).write(self.states, self.bookmark)

    def restore(self, path: str | os.PathLike[str]) -> Self:
        """Return the monitor, with the saved conversations in place of any others."""
        self._require_no_stream()
        with self._lock:
            self.states, self.bookmark = self._file(path).read()
            self._pending.clear()
        return self

    def reserve(self, path: str | os.PathLike[str]) -> AbstractContextManager[None]:
        """Return a context in which no other monitor can reserve the file or save to it."""
        return self._file(path).locked()

    async def __aenter__(self) -> Self:
        if not self._users:
            self._opened_on = asyncio.get_running_loop()
            run = Run(self._options)
            try:
                self._judge = ConversationJudge(self.doc, await run.__aenter__())
            except BaseException:
                await run.__aexit__()
                raise
        elif self._opened_on is not asyncio.get_running_loop():
            raise InputError(
                "this monitor is open on another event loop; use `async with` on this one"
            )
        self._users += 1
        return self

    async def __aexit__(self, *_: object) -> None:
        self._users -= 1
        if not self._users and (judge := self._judge):
            self._spent, self._judge, self.stopped = self.usage, None, judge.run.stopped
            await judge.run.__aexit__()

    def __enter__(self) -> Self:
        with self._lock, ExitStack() as opening:
            if not self._blocks:
                if self._users:
                    raise InputError("this monitor is in async use; call `astep` or `awatch`")
                self._loop = opening.enter_context(Loop())
                self._wait(self.__aenter__())
                opening.callback(lambda: self._wait(self.__aexit__()))
                self._opened = opening.pop_all()
            self._blocks += 1
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._blocks -= 1
            if not self._blocks:
                self._opened.close()

    def _file(self, path: object) -> StateFile:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"expected the name of a file, not a {type(path).__name__}")
        if (real := Path(os.path.realpath(path))) not in self._files:
            self._files[real] = StateFile(real, machine_of(self.doc).doc, self._began)
        return self._files[real]

    def _wait(self, work: Awaitable[_T]) -> _T:
        with self._lock:
            return self._loop.run(work)

    async def _judged(
        self, events: Iterable[Event] | AsyncIterable[Event]
    ) -> AsyncGenerator[list[_Judged]]:
        require_stream("events", events)
        self._require_no_stream()
        if any(pending.waiting for pending in self._pending.values()):
            raise InputError("this monitor has steps under way; await them first")
        self._pending.clear()  # a traceback may keep one alive, which the stream would outdate
        self._is_watching = True
        try:
            async with self:
                width = self.model.judging_width + _READ_AHEAD
                work = in_order(events, lambda event: eagerly(self._turn(event)), width)
                async with aclosing(work) as batches:
                    async for batch in batches:
                        yield batch
        finally:
            self._is_watching = False
            self._pending.clear()  # Their states ran ahead of what the caller took.

    async def _turn(self, event: Event) -> _Judged:
        """Return the event's verdict, once those that began before it in its conversation have."""
        if not isinstance(event, tuple | list) or len(event) != 2:
            raise InputError("each event is a pair: a conversation's key, then its message")
        (conversation, row), judge = event, self._judge
        assert judge, "every caller has entered the monitor"
        start = judge.machine.start
        if (key := _name_of(conversation)) is None:
            nothing = Findings(void="the message names no conversation")
            return Turn(judge.machine, nothing, conversation, start), None, start
        message = read_message(judge.doc, row, self._given)
        if (pending := self._pending.get(key)) is None:
            pending = self._pending[key] = _Pending(key, self.states.get(key) or start)
        pending.waiting += 1
        try:
            if pending.waiting > 1:
                await asyncio.sleep(0)  # `eagerly` needs this before any other wait.
            async with pending.order:
                turn = await judge.turn(message, pending.state, conversation)
                pending.state = turn.state_after()
                return turn, pending, pending.state
        finally:
            pending.waiting -= 1

    def _commit(self, judged: _Judged) -> Turn:
        turn, pending, state = judged
        if pending and self._pending.get(pending.key) is pending:  # or else it has been forgotten
            self.states.put(pending.key, state)
        return turn

    def _require_no_stream(self) -> None:
        if self._is_watching:
            raise InputError("this monitor is watching a stream; finish or close that one first")


def _name_of(conversation: object) -> str | None:
    """Return the key as text. A table cannot tell `7`, `7.0` and `"7"` apart, so they are one."""
    if isinstance(conversation, str):
        return conversation or None
    if isinstance(conversation, Integral):
        return str(conversation)
    # pandas has several words for no value, and turns whole numbers beside a gap into floats.
    if is_missing(conversation):
        return None
    if isinstance(conversation, float) and conversation.is_integer():
        if abs(conversation) >= _EXACT_FLOATS:
            raise InputError(f"the key {conversation} has lost digits as a float; read it as text")
        return str(int(conversation))
    kind = type(conversation).__name__
    raise InputError(f"a conversation's key is a text or a whole number, not a {kind}")
