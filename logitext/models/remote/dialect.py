"""What is known of one server: its address, its key, and the requests that it accepts."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import urlsplit

from logitext.errors import InputError, ModelError
from logitext.models.remote.prompts import ChatPrompt

Body = dict[str, Any]

OPENAI_URL = "https://api.openai.com/v1"
_CAPS = ("max_tokens", "max_completion_tokens")
_EFFORTS = ("none", "minimal", "low")
"""From the least reasoning up. Few models take `minimal`, and those say so on refusing `none`."""
_ROOM_TO_THINK_AT_OPENAI = 25_000
_ROOM_TO_THINK_ELSEWHERE = 4_096
"""Less, because vLLM refuses a cap that does not fit in the context beside the prompt."""
_FAILURES_BEFORE_SCHEMA = 2

_DISPENSABLE = {
    "reasoning_effort": (
        r"reasoning[_. ]effort|support thinking|reasoning is mandatory|budget 0 is invalid"
        r"|thinking can(['’]t|not) be disabled"
    ),
    "chat_template_kwargs": r"chat_template_kwargs|enable_thinking",
    "temperature": r"temperature",
    "top_logprobs": r"top_logprobs|max.logprobs|sample logprobs",
    "logprobs": r"log.?probs|log probabilities",
    "response_format": r"response_format|json_schema|structured output|output_(config.)?format",
    "seed": r"\bseed\b",
    "prompt_cache_options": r"prompt_cache",
    "plugins": r"\bplugins\b",
    "max_tokens": r"max_tokens",
    "max_completion_tokens": r"max_completion_tokens",
    "messages": r"system (role|message|prompt)|developer instruction|roles must alternate",
}
"""What a request can do without or say another way, and how servers name it when they object."""


@dataclass(frozen=True, slots=True)
class Endpoint:
    """A server's address. Keys in the environment are read when a run opens, and not kept."""

    address: str
    query: str = field(default="", repr=False)
    """Azure wants its `api-version` here. Gateways take keys here, so it is never shown."""
    given_key: str | None = field(default=None, repr=False)

    @classmethod
    def at(cls, base_url: str | None, api_key: str | None = None) -> Self:
        """Return the endpoint for an address as a user gave it."""
        if base_url is None:
            base_url = os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
        try:
            url = urlsplit(base_url.strip())
            usable = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise InputError("the base URL must be an address like `http://localhost:11434/v1`")
        if "@" in url.netloc:
            raise InputError("the base URL holds a login; put the key in `LOGITEXT_API_KEY`")
        path = url.path.rstrip("/").removesuffix("/chat/completions")
        return cls(f"{url.scheme}://{url.netloc.lower()}{path}", url.query, api_key)

    @property
    def is_openai(self) -> bool:
        return self._is_under("api.openai.com")

    @property
    def is_azure(self) -> bool:
        return self._is_under("azure.com")

    @property
    def is_openrouter(self) -> bool:
        return self._is_under("openrouter.ai")

    @property
    def owns_openai_key(self) -> bool:
        """Whether it is OpenAI or `OPENAI_BASE_URL`. No other server gets OpenAI's credentials."""
        try:
            return self.is_openai or self.address == self.at(None).address
        except InputError:  # A broken `OPENAI_BASE_URL` names no server.
            return False

    @property
    def key_source(self) -> str:
        """The argument or the environment variable that holds this server's key."""
        if self.given_key is not None:
            return "api_key"
        return "OPENAI_API_KEY" if self.owns_openai_key else "LOGITEXT_API_KEY"

    def key(self) -> str:
        """Return the key to send, which is empty for a server that needs none."""
        key = os.environ.get(self.key_source, "") if self.given_key is None else self.given_key
        key = key.strip()
        if not (key.isascii() and key.isprintable()):
            raise ModelError(f"`{self.key_source}` holds characters that no key has")
        if not key and self.is_openai:
            raise ModelError("OpenAI needs a key; set `OPENAI_API_KEY`")
        return key

    def _is_under(self, domain: str) -> bool:
        url = urlsplit(self.address)
        return url.scheme == "https" and f".{url.hostname}".endswith(f".{domain}")


@dataclass(slots=True)
class Dialect:
    """What is known of one model on one server. It outlives runs, and threads may share it."""

    model: str
    endpoint: Endpoint
    parameters: Mapping[str, Any]
    """The user's own, which override ours and are never given up."""
    decisions: bool = False
    """Whether clauses are judged by the decisions endpoint, and not by chat."""
    refused: set[str] = field(default_factory=set)
    seen_thinking: bool = False
    revision: str | None = None
    unreadable_surplus: int = 0
    """By how many the unreadable replies outnumber the readable ones, when given no schema."""

    @property
    def takes_schema(self) -> bool:
        return "response_format" not in self.refused

    @property
    def needs_schema(self) -> bool:
        """A schema costs tokens, so it is the rule only for a model that mostly fails without."""
        return self.takes_schema and self.unreadable_surplus >= _FAILURES_BEFORE_SCHEMA

    def chat(self, prompt: ChatPrompt, answer_tokens: int, **wishes: Any) -> Body:
        """Return a chat request with those `wishes` that the server is not known to refuse."""
        wishes["reasoning_effort"] = next(
            (effort for effort in _EFFORTS if f"reasoning_effort={effort}" not in self.refused),
            None,
        )
        if self.endpoint.is_openai:
            # The automatic breakpoint follows the message, so every request would pay to write.
            wishes["prompt_cache_options"] = {"mode": "explicit"}
        elif self.endpoint.is_openrouter:
            # Or else it drops the middle of a long prompt.
            wishes["plugins"] = [{"id": "context-compression", "enabled": False}]
        elif not self.endpoint.is_azure:
            wishes["chat_template_kwargs"] = {"enable_thinking": False}
        body = {name: wish for name, wish in wishes.items() if name not in self.refused}
        body |= self.parameters
        if not body.get("logprobs"):
            body["top_logprobs"] = None
        if not any(body.get(cap) for cap in _CAPS):
            body[self._cap()] = answer_tokens + self._room_to_think(body["reasoning_effort"])
        body["model"] = self.model
        body["messages"] = self._messages(prompt, bool(body.get("prompt_cache_options")))
        return {name: value for name, value in body.items() if value is not None}

    def decision(self, prompt: ChatPrompt, statements: Mapping[str, str]) -> Body:
        """Return a request to the decisions endpoint, with a predicate for each named statement."""
        return {
            "model": self.model,
            "input": [
                {"role": "developer", "content": [_cached("input_text", prompt.policy)]},
                {"role": "user", "content": f"{prompt.task}\n{prompt.message}".strip()},
            ],
            "questions": [
                {"type": "predicate", "name": name, "instructions": words}
                for name, words in statements.items()
            ],
            "prompt_cache_options": {"mode": "explicit"},
        }

    def parameter_named(self, sent: Body, complaint: str) -> str | None:
        """Return the parameter of a chat request that a complaint names first."""
        named = [
            (mention.start(), name)
            for name, pattern in _DISPENSABLE.items()
            if name in sent and (mention := re.search(pattern, complaint, re.IGNORECASE))
        ]
        return min(named)[1] if named and "messages" in sent else None

    def stop_sending(self, name: str, sent: Body, complaint: str) -> bool:
        """Note that a parameter was refused. Return whether there is another way to ask."""
        if name in self.parameters:
            return False
        if name in _CAPS and name != self._caps()[0]:
            return False  # With no cap at all, the token budget could not hold.
        if name == "messages" and len(sent[name]) == 1:
            return False
        if name == "reasoning_effort":
            if "minimal" not in complaint:
                self.refused.add(f"{name}=minimal")
            name = f"{name}={sent[name]}"
        self.refused.add(name)
        return True

    def _caps(self) -> Sequence[str]:
        # Reasoning models refuse the old name; Ollama silently ignores the new one.
        return _CAPS[::-1] if self.endpoint.is_openai or self.endpoint.is_azure else _CAPS

    def _cap(self) -> str:
        first, second = self._caps()
        return second if first in self.refused else first

    def _room_to_think(self, effort: str | None) -> int:
        hosted = self.endpoint.is_openai or self.endpoint.is_azure
        # Our own effort proves nothing elsewhere: vLLM may refuse `none` for any model.
        will_think = effort not in ("none", None) and (
            hosted or "reasoning_effort" in self.parameters
        )
        if not (will_think or self.seen_thinking):
            return 0
        return _ROOM_TO_THINK_AT_OPENAI if hosted else _ROOM_TO_THINK_ELSEWHERE

    def _messages(self, prompt: ChatPrompt, mark_prefix: bool) -> list[Body]:
        if "messages" in self.refused:
            return [{"role": "user", "content": str(prompt)}]
        parts = (f"{prompt.policy}\n\n", prompt.task)
        system = [_cached("text", part) for part in parts] if mark_prefix else "".join(parts)
        return [{"role": "system", "content": system}, {"role": "user", "content": prompt.message}]


def _cached(kind: str, text: str) -> Body:
    """Return a part of a message, at whose end the server may cache the prompt."""
    return {"type": kind, "text": text, "prompt_cache_breakpoint": {"mode": "explicit"}}


def output_cap(body: Body) -> int:
    return max(int(body.get(cap, 0)) for cap in _CAPS)


def object_format(name: str, properties: Mapping[str, object]) -> Body:
    """Return the `response_format` of an object with exactly these properties."""
    schema: dict[str, object] = {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}
