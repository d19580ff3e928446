"""A model made of plain functions, for users' own classifiers and for tests."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, closing, nullcontext
from decimal import Decimal
from inspect import iscoroutine
from typing import Any, TypeVar

from logitext.errors import InputError, ModelError
from logitext.language.numbers import read_number
from logitext.models.budget import BudgetSpent, Meter
from logitext.models.interface import Answer, Brief, Connection, Model, Question, Reading, Unknown

_Reply = bool | float | Decimal | Reading | Unknown | None
_Judge = Callable[[Question], _Reply | Awaitable[_Reply]]
_Write = Callable[[Brief], str | Awaitable[str | None] | None]
_Chat = Callable[[Sequence[str]], str | Awaitable[str | None] | None]
_Asked = TypeVar("_Asked")


class FunctionModel(Model):
    """`judge(question)` returns a bool, a probability or a number; `write(brief)` a text.

    `chat(turns)` replies to a dialogue about a policy, for `prove` and `annotate`.

    Each may return `None` for "I cannot", and each may be `async`, in which case up to
    `concurrency` calls overlap. Each call counts as a request. Answers are stored on disk only
    under a `name`; change the name when the functions change.
    """

    verbatim = True

    def __init__(
        self,
        judge: _Judge | None = None,
        write: _Write | None = None,
        *,
        chat: _Chat | None = None,
        name: str | None = None,
        concurrency: int = 1,
    ) -> None:
        for role, function in (("judge", judge), ("write", write), ("chat", chat)):
            if function is not None and not callable(function):
                raise InputError(f"`{role}` must be a function, not {function!r}")
        if not isinstance(concurrency, int) or concurrency < 1:
            raise InputError(f"`concurrency` must be 1 or more, not {concurrency!r}")
        self.name = name or "function"
        self.judging_width = self.writing_width = concurrency
        self._identity = f"function:{name}" if name else None
        self._functions = (judge, write, chat)

    def judge_identity(self) -> str | None:
        return self._identity

    def writer_identity(self) -> str | None:
        return self._identity

    def connect(self, meter: Meter) -> AbstractAsyncContextManager[Connection]:
        return nullcontext(_Calls(*self._functions, meter, self.judging_width))


class _Calls:
    def __init__(
        self,
        judge: _Judge | None,
        write: _Write | None,
        chat: _Chat | None,
        meter: Meter,
        width: int,
    ) -> None:
        self._judge, self._write, self._chat, self._meter = judge, write, chat, meter
        self._places = asyncio.Semaphore(width)

    async def judge(self, questions: Sequence[Question]) -> Sequence[Answer]:
        if self._judge is None:
            raise ModelError("this model cannot judge: give `FunctionModel` a `judge=` function")
        return [_answer(each, await self._call(self._judge, each)) for each in questions]

    async def write(self, brief: Brief) -> Sequence[str] | Unknown:
        if self._write is None:
            raise ModelError("this model cannot write: give `FunctionModel` a `write=` function")
        text = await self._call(self._write, brief)
        if isinstance(text, str):
            return [text]
        return _no_answer(text, "the writer", "a text")

    async def chat(self, turns: Sequence[str], most_tokens: int) -> str | Unknown:
        if self._chat is None:
            raise ModelError("this model cannot chat: give `FunctionModel` a `chat=` function")
        reply = await self._call(self._chat, turns)
        return reply if isinstance(reply, str) else _no_answer(reply, "the model", "a text")

    async def _call(self, function: Callable[[_Asked], object], asked: _Asked) -> object:
        try:
            await self._meter.admit()
        except BudgetSpent as spent:
            return Unknown(str(spent))
        reply = function(asked)
        if not iscoroutine(reply):
            return reply
        with closing(reply):  # in case it is cancelled while it waits for a place
            async with self._places:
                return await reply


def _answer(question: Question, reply: Any) -> Answer:
    if question.type != "bool":
        if isinstance(reply, Reading):
            return reply
        number = read_number(reply)
        return _no_answer(reply, "the judge", "a number") if number is None else Reading(number)
    # Not `isinstance`, so that numpy's Booleans and floats pass too.
    if hasattr(reply, "__float__") and 0 <= (probability := float(reply)) <= 1:
        return probability
    return _no_answer(reply, "the judge", "a bool or a probability")


def _no_answer(reply: object, who: str, wanted: str) -> Unknown:
    if isinstance(reply, Unknown):
        return reply
    if reply is None:
        return Unknown(f"{who} gave no answer")
    return Unknown(f"{who} returned a {type(reply).__name__} that is not {wanted}")
