"""Notice a server that drops the start of a long prompt and answers all the same, as Ollama does.

A long prompt opens with a check code, which appears nowhere else in the request. A reply that does
not repeat it was written without the start of the prompt.
"""

import re
from dataclasses import dataclass, replace
from itertools import count
from typing import Self
from zlib import crc32

from logitext.models.remote.endpoint import Endpoint
from logitext.models.remote.failures import FailureKind, RequestFailure
from logitext.models.remote.prompts import ChatPrompt

_KEY = "check_code"
_TOKENS_A_CODE = 16
_ALWAYS_FITS = 1800
"""Bytes. No token is shorter than one, and no server's default context is under 2,048 tokens."""
# A server may keep the first two dozen tokens of a prompt that it cuts, so the code follows them.
_OPENING = (
    "This request is long, and a server with too little room may drop a part of it. So that we "
    "know that all of it has reached you, you will be asked to repeat a check code.\n"
    "The check code is {}.\n\n"
)
_IN_WORDS = "Begin your reply with the check code, on a line of its own."
_IN_JSON = f'Put the check code first in the object, under the key "{_KEY}".'


@dataclass(frozen=True, slots=True)
class TruncationCheck:
    code: str | None
    """`None` for a prompt that cannot be cut, which is left as it is."""

    @classmethod
    def of(cls, prompt: ChatPrompt, endpoint: Endpoint) -> Self:
        words = str(prompt)
        if endpoint.is_openai or len(words.encode()) <= _ALWAYS_FITS:  # OpenAI refuses, never cuts.
            return cls(None)
        # One code for a policy keeps the prompt's start cacheable, unless a message holds it.
        codes = (f"K{number % 100_000:05}" for number in count(crc32(prompt.policy.encode())))
        return cls(next(code for code in codes if code not in words))

    @property
    def tokens(self) -> int:
        """The room that the code takes in a reply."""
        return _TOKENS_A_CODE if self.code else 0

    def marked(self, prompt: ChatPrompt, *, in_json: bool) -> ChatPrompt:
        if not self.code:
            return prompt
        task = f"{prompt.task}\n{_IN_JSON if in_json else _IN_WORDS}"
        return replace(prompt, policy=_OPENING.format(self.code) + prompt.policy, task=task)

    def marked_turns(self, turns: list[str]) -> list[str]:
        if not self.code:
            return turns
        *earlier, last = [_OPENING.format(self.code) + turns[0], *turns[1:]]
        return [*earlier, f"{last}\n\n{_IN_WORDS}"]

    def fields(self) -> dict[str, object]:
        """The code's place in a schema, which must not give it away."""
        return {_KEY: {"type": "string"}} if self.code else {}

    def verified(self, text: str) -> str:
        """The reply without the code, if it has the code."""
        if not self.code:
            return text
        member = rf'"[\w ]+"\s*:\s*"{self.code}"'
        line = rf"^[^\n{{]{{0,40}}{self.code}[ \t.,:;*`\"]*"
        rest, found = re.subn(rf"{member}\s*,|,\s*{member}|{line}", "", text, flags=re.MULTILINE)
        if not found:
            raise RequestFailure(
                FailureKind.UNREADABLE,
                "the model did not repeat a code from the start of the prompt, so the server "
                "probably cut the prompt; give it a longer context",
            )
        return rest.strip()
