"""Judge and write through any server that speaks OpenAI's protocol.

Nothing heavy is imported until a run connects.
"""

import hashlib
import json
import math
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from typing import Any

from logitext.errors import InputError
from logitext.models.budget import Meter, Usage
from logitext.models.interface import Connection, Model, Question
from logitext.models.remote.connection import ConcurrencyLimit, RemoteConnection
from logitext.models.remote.dialect import Dialect, Endpoint
from logitext.models.remote.prompts import JUDGE_VERSION, WRITER_VERSION
from logitext.models.remote.requests import judging_requests

_DEFAULT_CONCURRENCY = 256
_WRITING_WIDTH = 8
"""The search learns from each text, so briefs sent far ahead would be ill chosen."""
_MODEL_WITH_DECISIONS = "gpt-6-luna"
_NOT_SETTABLE = ("model", "messages", "stream", "n")


class OpenAIModel(Model):
    """A model on OpenAI or on any compatible server.

    Args:
        name: The model's name on that server.
        base_url: The server. The default is `OPENAI_BASE_URL`, or else OpenAI.
        api_key: The default is `OPENAI_API_KEY` for those two, `LOGITEXT_API_KEY` for any other.
        concurrency: The most requests that a run keeps in flight. Below it, the server's own
            limit is found.
        request_timeout: The seconds that one request may take, from first byte to last.
        parameters: Fields for every chat request, which override ours; `None` leaves one out.
        decisions: Whether to judge through the decisions endpoint. By default it is used where
            OpenAI has it, unless there are `parameters`, which it would not take.

    What it learns of the server, such as its limit and the parameters that it refuses, stays with
    this object from one call to the next.
    """

    remote = True
    exact = False
    thorough = True  # Its other answers came in the same reply.

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        concurrency: int | None = None,
        request_timeout: float = 120,
        parameters: Mapping[str, Any] | None = None,
        decisions: bool | None = None,
    ) -> None:
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise InputError(f"a remote model needs its name on the server, not {name!r}")
        if not isinstance(base_url, str | None) or not isinstance(api_key, str | None):
            raise InputError("`base_url` and `api_key` must be strings")
        if concurrency is None:
            concurrency = _DEFAULT_CONCURRENCY
        if not isinstance(concurrency, int) or concurrency < 1:
            raise InputError(f"`concurrency` must be a whole number above 0, not {concurrency!r}")
        if not isinstance(request_timeout, int | float) or not 0 < request_timeout < math.inf:
            raise InputError(f"`request_timeout` must be seconds above 0, not {request_timeout!r}")

        endpoint = Endpoint.at(base_url, api_key)
        if decisions is None:
            decisions = endpoint.is_openai and name == _MODEL_WITH_DECISIONS and not parameters
        self.name = f"openai:{name}"
        # Twice the ceiling, so that requests waiting to be retried leave no place empty.
        self.judging_width = 2 * concurrency
        self.writing_width = min(concurrency, _WRITING_WIDTH)
        self._timeout = request_timeout
        self._dialect = Dialect(name, endpoint, _checked(parameters or {}), decisions)
        self._limit = ConcurrencyLimit(concurrency, patience=request_timeout / 4)

    def __repr__(self) -> str:
        return f"OpenAIModel({self._dialect.model!r}, base_url={self._dialect.endpoint.address!r})"

    @asynccontextmanager
    async def connect(self, meter: Meter) -> AsyncIterator[Connection]:
        from logitext.models.remote.transport import Transport

        async with aclosing(Transport(self._dialect.endpoint, meter, self._timeout)) as transport:
            yield RemoteConnection(transport, self._dialect, self._limit)

    def judge_identity(self) -> str:
        route = "decisions" if self._dialect.decisions else "chat/completions"
        return self._identity(f"{route} {JUDGE_VERSION}")

    def writer_identity(self) -> str:
        return self._identity(f"writer {WRITER_VERSION}")

    def revision(self) -> str | None:
        return self._dialect.revision

    def recall(self, revision: str) -> None:
        self._dialect.revision = self._dialect.revision or revision

    def estimate(self, questions: Sequence[Question]) -> Usage:
        total = Usage()
        for _, request in judging_requests(self._dialect, questions):
            total.include(Usage(1, request.prompt.likely_tokens(), request.likely_reply))
        return total

    def _identity(self, prompt: str) -> str:
        dialect = self._dialect
        # These can choose what answers, but they may also hold a secret.
        settings = json.dumps([dialect.endpoint.query, dialect.parameters], sort_keys=True)
        digest = hashlib.sha256(settings.encode()).hexdigest()[:16]
        return f"{self.name} at {dialect.endpoint.address}, {prompt}, settings {digest}"


def _checked(parameters: Mapping[str, Any]) -> dict[str, Any]:
    try:
        copy: dict[str, Any] = json.loads(json.dumps({**parameters}, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(f"`parameters` must map names to JSON values: {error}") from None
    for name, value in copy.items():
        if name in _NOT_SETTABLE:
            raise InputError(f"`parameters` cannot set `{name}`")
        if name in ("max_tokens", "max_completion_tokens") and not isinstance(value, int | None):
            raise InputError(f"`{name}` must be a whole number, not {value!r}")
    return copy
