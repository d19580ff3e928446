"""An OpenAI-compatible server on loopback, with a model and faults of the test's choosing.

    with FakeOpenAI(judge=lambda clause, text: "idiot" in text) as server:
        verdicts = list(lt.classify(doc, messages, model=server.model(), cache=False))
    assert len(server.calls) == len(messages)

It knows only what a real server would: it reads the clauses and the text out of the prompt.
"""

import asyncio
import json
import math
import re
import ssl
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from aiohttp import web

from logitext.models.remote import OpenAIModel

_TOKEN = re.compile(r" ?[^\W\d]+|\d{1,3}|\s+|[^\w\s]")


@dataclass
class Call:
    """One request, as the server saw it."""

    path: str
    headers: Mapping[str, str]
    body: dict[str, Any]

    @property
    def prompt(self) -> str:
        contents = [turn["content"] for turn in self.body.get("messages") or self.body["input"]]
        return "\n".join(
            content if isinstance(content, str) else "".join(part["text"] for part in content)
            for content in contents
        )

    @property
    def is_writing(self) -> bool:
        return self.prompt.startswith("You write")

    @property
    def text(self) -> str:
        """The text to be judged; several are joined by line breaks."""
        quoted = re.findall(r'^Text(?: \S+)?: (".*")$', self.prompt, re.MULTILINE)
        return "\n".join(map(json.loads, quoted))

    @property
    def clauses(self) -> dict[str, str]:
        """The statements to be judged, by their labels."""
        if "questions" in self.body:
            return {asked["name"]: asked["instructions"] for asked in self.body["questions"]}
        task = next(part for part in reversed(self.prompt.split("\n\n")) if "\nReply with" in part)
        return dict(re.findall(r"^(\d+)\. (.*)$", task, re.MULTILINE))

    @property
    def wanted(self) -> dict[str, bool]:
        """The value that a written message should give each clause, by the clause's words."""
        lists = re.findall(r"must be (true|false) of it:((?:\n- .*)+)", self.prompt)
        return {
            clause: value == "true" for value, items in lists for clause in items.split("\n- ")[1:]
        }

    def with_check_code(self, content: str) -> str:
        """The reply of a model that repeats the code with which a long prompt opens."""
        if not (code := re.search(r"The check code is (\w+)", self.prompt)):
            return content
        if 'under the key "check_code"' in self.prompt:
            return content.replace("{", f'{{"check_code": "{code[1]}", ', 1)
        return f"{code[1]}\n{content}"


Reply = web.StreamResponse | dict[str, Any] | str
"""A whole response, the JSON of a successful one, or just the words of the model."""
Fault = Callable[[Call, web.Request], Awaitable[Reply]]


@dataclass
class FakeOpenAI:
    """Serves from its own thread while in a `with` block. Its fields may change between runs."""

    judge: Callable[[str, str], bool | float | None] = lambda clause, text: False
    """From a clause and a text to a verdict, or to a probability, which is sent as logprobs."""
    write: Callable[[Call], Sequence[str]] = lambda call: ["Good morning."]
    intercept: Callable[[Call], Reply | Fault | None] = lambda call: None
    """Sees each call first, and may return a reply or one of `FAULTS` in place of the answer."""
    latency: float = 0
    capacity: int | None = None
    """Requests beyond this many at once get a 429."""
    tls: ssl.SSLContext | None = None

    calls: list[Call] = field(default_factory=list, init=False)
    tokens: int = field(default=0, init=False)
    """All that it billed, in and out."""
    peak: int = field(default=0, init=False)
    """The most requests that it has worked on at once."""
    turned_away: int = field(default=0, init=False)
    url: str = field(default="", init=False)

    def model(self, name: str = "fake", **options: Any) -> OpenAIModel:
        return OpenAIModel(name, base_url=self.url, **options)

    def __enter__(self) -> Self:
        self._working = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._runner = asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        if not self._loop.is_closed():
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _listen(self) -> web.AppRunner:
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/chat/completions", self._serve)
        app.router.add_post("/v1/decisions", self._serve)
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=self.tls, backlog=1024).start()
        self.url = f"{'https' if self.tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}/v1"
        return runner

    async def _serve(self, request: web.Request) -> web.StreamResponse:
        call = Call(request.path_qs, request.headers, await request.json())
        self.calls.append(call)
        if self.capacity is not None and self._working >= self.capacity:
            self.turned_away += 1
            return error(429, "Too many requests at once.")
        self._working += 1
        self.peak = max(self.peak, self._working)
        try:
            await asyncio.sleep(self.latency)
            reply = self.intercept(call)
            if callable(reply):
                reply = await reply(call, request)
        finally:
            self._working -= 1
        if isinstance(reply, web.StreamResponse):
            return reply
        if reply is None:
            reply = self.answer(call)
        elif isinstance(reply, str):
            reply = completion(call, call.with_check_code(reply))
        if usage := reply.get("usage"):
            self.tokens += usage["total_tokens"]
        return web.json_response(reply)

    def answer(self, call: Call) -> dict[str, Any]:
        if call.is_writing:
            return completion(call, json.dumps({"messages": list(self.write(call))}))
        text = call.text
        answers = {label: self.judge(clause, text) for label, clause in call.clauses.items()}
        if "questions" in call.body:
            return _decision(call, answers)
        chances = [answer for answer in answers.values() if answer is not None]
        if len(chances) < len(answers):
            return completion(call, None, refusal="I can't help with that.")
        words = {
            label: "yes" if p >= 0.5 else "no" for label, p in zip(answers, chances, strict=True)
        }
        lines = "\n".join(f"{label} {word}" for label, word in words.items())
        content = json.dumps(words) if "response_format" in call.body else lines
        content = call.with_check_code(content)
        reply = completion(call, content)
        if call.body.get("logprobs") and any(isinstance(chance, float) for chance in chances):
            reply["choices"][0]["logprobs"] = _logprobs(content, chances)
        return reply


def completion(
    call: Call, content: str | None, finish: str = "stop", **message: Any
) -> dict[str, Any]:
    read, written = len(_TOKEN.findall(call.prompt)), len(_TOKEN.findall(content or ""))
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": f"{call.body['model']}-0001",
        "choices": [
            {
                "index": 0,
                "finish_reason": finish,
                "message": {"role": "assistant", "content": content, **message},
            }
        ],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
    }


def error(
    status: int, message: str, headers: Mapping[str, str] | None = None, **fields: Any
) -> web.Response:
    body = {"error": {"message": message, **fields}}
    return web.json_response(body, status=status, headers=headers)


def _logprobs(content: str, chances: Sequence[float]) -> dict[str, Any]:
    def entry(token: str, chance: float) -> dict[str, Any]:
        return {"token": token, "logprob": math.log(chance) if chance else -9999.0}

    remaining = iter(chances)
    entries = []
    for token in _TOKEN.findall(content):
        rivals = {token: 1.0}
        if (word := token.strip()) in ("yes", "no"):
            chance = next(remaining)
            rivals = {token.replace(word, "yes"): chance, token.replace(word, "no"): 1 - chance}
        top = [entry(*rival) for rival in rivals.items()]
        entries.append({**entry(token, rivals[token]), "top_logprobs": top})
    return {"content": entries}


def _decision(call: Call, answers: Mapping[str, float | None]) -> dict[str, Any]:
    read = len(_TOKEN.findall(" ".join([call.prompt, *call.clauses.values()])))
    return {
        "model": call.body["model"],
        "answers": [
            {"type": "refusal", "name": name}
            if answer is None
            else {"type": "predicate", "name": name, "probability": float(answer)}
            for name, answer in answers.items()
        ],
        "usage": {
            "input_tokens": read,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 0,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": read,
        },
    }


def _all_no(call: Call) -> list[str]:
    """Faulty replies lean to "no", so a test whose truth is "yes" sees any that is believed."""
    return [f"{label} no" for label in call.clauses]


async def _drop(call: Call, request: web.Request) -> Reply:
    assert request.transport
    request.transport.abort()
    return web.Response()


async def _trickle(call: Call, request: web.Request) -> Reply:
    response = web.StreamResponse(headers={"Content-Type": "application/json"})
    await response.prepare(request)
    while request.transport and not request.transport.is_closing():
        await response.write(b" ")
        await asyncio.sleep(0.02)
    return response


def _at_once(reply: Callable[[Call], Reply]) -> Fault:
    async def fault(call: Call, request: web.Request) -> Reply:
        return reply(call)

    return fault


FAULTS: dict[str, Fault] = {
    "429": _at_once(lambda _: error(429, "Rate limit reached.", {"retry-after-ms": "10"})),
    "500": _at_once(lambda _: error(500, "The server had an error.")),
    "dropped connection": _drop,
    "trickle": _trickle,
    "HTML 200": _at_once(lambda _: web.Response(text="<h1>Log in</h1>", content_type="text/html")),
    "error in a 200": _at_once(lambda _: {"error": {"code": 502, "message": "Provider failed."}}),
    "empty answer": _at_once(lambda _: ""),
    "cut-off answer": _at_once(lambda call: completion(call, "\n".join(_all_no(call)), "length")),
    "refusal": _at_once(lambda call: completion(call, None, refusal="I can't help with that.")),
    "refusal in words": _at_once(lambda _: "I'm sorry, but I can't assist with that."),
    "filter error": _at_once(lambda _: error(400, "Filtered.", code="content_filter")),
    "filtered answer": _at_once(
        lambda call: completion(call, "\n".join(_all_no(call)), "content_filter")
    ),
    "missing key": _at_once(lambda call: "\n".join(_all_no(call)[1:])),
    "doubled key": _at_once(lambda call: "\n".join([*_all_no(call), _all_no(call)[0]])),
    "quoted verdict": _at_once(lambda call: call.text.partition("\n")[2]),
}
"""Ways to fail. "quoted verdict" replies with all of the message but its first line."""
