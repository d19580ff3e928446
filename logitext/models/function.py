"""A model made of plain functions, for users' own classifiers and for tests."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, closing, nullcontext
from decimal import Decimal
from types import CoroutineType
from typing import Any

from logitext.errors import InputError, ModelError
from logitext.language.numbers import read_number
from logitext.models.budget import BudgetSpent, Meter
from logitext.models.interface import Answer, Brief, Connection, Model, Question, Reading, Unknown

_Reply = bool | float | Decimal | Reading | Unknown | None
_Judge = Callable[[Question], _Reply | Awaitable[_Reply]]
_Write = Callable[[Brief], str | Awaitable[str | None] | None]
_Chat = Callable[[Sequence[str]], str | Awaitable[str | None] | None]
_Function = Callable[[Any], object]


class FunctionModel(Model):
    """`judge(question)` returns a bool, a probability or a number; `write(brief)` a text.

    `chat(turns)` replies to a dialogue about a policy, for `prove` and `annotate`.

    Each may return `None` for "I cannot", and each may be `async`, in which case up to
    `concurrency` calls overlap. Each call counts as a request. Answers are stored on disk only
    under a `name`; change the name when the functions change.
    """

    def __init__(
        self,
        judge: _Judge | None = None,
        write: _Write | None = None,
        *,
        chat: _Chat | None = None,
        name: str | None = None,
        concurrency: int = 1,
    ) -> None:
        self._functions = {"judge": judge, "write": write, "chat": chat}
        for role, function in self._functions.items():
            if function is not None and not callable(function):
                raise InputError(f"`{role}` must be a function, not {function!r}")
        if not isinstance(concurrency, int) or concurrency < 1:
            raise InputError(f"`concurrency` must be 1 or more, not {concurrency!r}")
        self.name = name or "function"
        self.judging_width = self.writing_width = concurrency
        self._identity = f"function:{name}" if name else None

    def judge_identity(self) -> str | None:
        return self._identity

    def writer_identity(self) -> str | None:
        return self._identity

    def connect(self, meter: Meter) -> AbstractAsyncContextManager[Connection]:
        return nullcontext(_Calls(self._functions, meter, self.judging_width))


class _Calls:
    def __init__(self, functions: Mapping[str, _Function | None], meter: Meter, width: int) -> None:
        self._functions, self._meter = functions, meter
        self._places = asyncio.Semaphore(width)

    async def judge(self, questions: Sequence[Question]) -> Sequence[Answer]:
        judge = self._function("judge")
        return [_answer(each, await self._call(judge, each)) for each in questions]

    async def write(self, brief: Brief) -> Sequence[str] | Unknown:
        text = await self._call(self._function("write"), brief)
        return [text] if isinstance(text, str) else _no_answer(text, "the writer", "a text")

    async def chat(self, turns: Sequence[str], most_tokens: int, form: str = "") -> str | Unknown:
        reply = await self._call(self._function("chat"), turns)
        return reply if isinstance(reply, str) else _no_answer(reply, "the model", "a text")

    def _function(self, role: str) -> _Function:
        if (function := self._functions[role]) is None:
            raise ModelError(f"this model cannot {role}: give `FunctionModel` a `{role}=` function")
        return function

    async def _call(self, function: _Function, asked: object) -> object:
        try:
            await self._meter.admit()
        except BudgetSpent as spent:
            return Unknown(str(spent))
        reply = function(asked)
        if not isinstance(reply, CoroutineType):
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
        is_plain = probability in (0, 1) and str(reply) in ("True", "False")
        return bool(reply) if is_plain else probability
    return _no_answer(reply, "the judge", "a bool or a probability")


def _no_answer(reply: object, who: str, wanted: str) -> Unknown:
    if isinstance(reply, Unknown):
        return reply
    if reply is None:
        return Unknown(f"{who} gave no answer")
    return Unknown(f"{who} returned a {type(reply).__name__} that is not {wanted}")
