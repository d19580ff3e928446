"""Tell what a failed request means: for this attempt, for this text, or for the whole run.

The HTTP status decides first, then the error's code. Words count last, only to tell apart the few
things that providers send under one status with no code.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from time import time
from typing import Any, NamedTuple

_LONGEST_QUOTE = 300


class FailureKind(Enum):
    BUSY = auto()
    """Too many requests: slow down and try again."""
    SLOW = auto()
    """The deadline passed, perhaps in the server's queue."""
    FLAKY = auto()
    """The server failed this once."""
    UNREACHABLE = auto()
    """No connection was made, so nothing was sent."""
    UNREADABLE = auto()
    """The model replied, but not with an answer."""
    CAP_REACHED = auto()
    """The model's thinking used up the cap on its output."""
    DECLINED = auto()
    """The model or a filter will not deal with this text."""
    TOO_LONG = auto()
    REJECTED = auto()
    """A bad request: the fault may lie with a parameter or with the text."""
    FORBIDDEN = auto()
    """Either a parameter or the account is not allowed."""
    BAD_KEY = auto()
    FATAL = auto()


@dataclass
class RequestFailure(Exception):
    """An attempt that gave no answer."""

    kind: FailureKind
    cause: str
    complaint: str = ""
    """The server's own words, the parameter that it blames first."""
    retry_after: float | None = None


_Meaning = tuple[FailureKind, str]
_BAD_KEY = FailureKind.BAD_KEY, "the key was refused"
_NO_CREDIT = FailureKind.FATAL, "the account has no credit"
_TOO_LONG = FailureKind.TOO_LONG, "the text is too long for the model"
_REJECTED = FailureKind.REJECTED, "the server rejected the request"
_FAILED = FailureKind.FLAKY, "the server failed"
# Following it would take the key and the text to a server that the user did not name.
_REDIRECTED = (
    FailureKind.FATAL,
    "the server redirects elsewhere; give its new address as the base URL",
)

_BY_STATUS: dict[int, _Meaning] = {
    **dict.fromkeys(range(300, 400), _REDIRECTED),
    401: _BAD_KEY,
    402: _NO_CREDIT,
    403: (FailureKind.FORBIDDEN, "access was denied"),
    **dict.fromkeys(
        (404, 405), (FailureKind.FATAL, "no such model or address; most base URLs end in `/v1`")
    ),
    407: (FailureKind.FATAL, "the proxy wants a login"),
    **dict.fromkeys((408, 409), _FAILED),
    413: _TOO_LONG,
    **dict.fromkeys((429, 503, 529), (FailureKind.BUSY, "the server is too busy")),
}


class _SpecialCase(NamedTuple):
    """What one of these statuses means with one of these codes, or failing that, these words."""

    statuses: tuple[int, ...]
    codes: str
    """Separated by spaces. They come in the error's `code` or `type`."""
    words: str
    """A pattern."""
    meaning: _Meaning


_SPECIAL_CASES = (
    _SpecialCase(
        (400, 403, 429),
        "insufficient_quota billing_not_active spend_limit_exceeded budget_exceeded",
        r"credit balance is too low|insufficient_quota",
        _NO_CREDIT,
    ),
    _SpecialCase(
        (400, 403, 422),
        "content_filter content_policy_violation invalid_prompt",
        r"content (filter|(management )?policy|exists risk)|ContentPolicyViolation"
        r"|input was flagged",
        (FailureKind.DECLINED, "the provider's content filter blocked the text"),
    ),
    _SpecialCase(
        (400, 422),
        "context_length_exceeded exceed_context_size_error string_above_max_length",
        r"context.?(length|size|window)|maximum (model length|number of tokens)"
        r"|too many (input )?tokens|(prompt|input).{0,20}too long",
        _TOO_LONG,
    ),
    # This one request exceeds a whole minute's allowance, so waiting cannot help.
    _SpecialCase((429,), "", r"request too large for", _TOO_LONG),
    _SpecialCase(
        (400,),
        "",
        r"could not finish the message because max_tokens",
        (FailureKind.CAP_REACHED, "the model's reply was cut off"),
    ),
    _SpecialCase(
        (400,),
        "invalid_api_key",
        r"api key (not valid|expired)|(incorrect|a valid) api key",
        _BAD_KEY,
    ),
    _SpecialCase(
        (400,),
        "model_not_found",
        r"(invalid|unknown|not a valid) model\b(?! param)|model (identifier is invalid|not exist)",
        (FailureKind.FATAL, "no such model"),
    ),
)


def diagnose(
    status: int, body: Any, headers: Mapping[str, str], *, model: str, key: str
) -> RequestFailure:
    """Return what an error reply means. `body` is its JSON, or else its text."""
    error = _error_in(body)
    if status == 200:  # OpenRouter reports its providers' failures inside a success.
        code = str(error.get("code"))
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else 500
    match error:
        case {"metadata": {"raw": raw}} if raw:  # The provider's own error, behind OpenRouter's.
            error = _error_in(raw)
    message = str(error.get("message") or error.get("detail") or "")
    words = _without_model_names(message, model)
    codes = [str(error.get("code")), str(error.get("type"))]
    kind, meaning = _meaning(status, codes, words)
    said = _fit_to_show(message.replace(key, "***") if key else message)
    return RequestFailure(
        kind,
        f"{meaning} (HTTP {status}{said and ': '}{said})",
        complaint=f"{error.get('param') or ''} {words}",
        retry_after=_retry_after(headers),
    )


def _error_in(body: Any) -> dict[str, Any]:
    if isinstance(body, str):
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
    match body:
        case {"error": dict(error)} | [{"error": dict(error)}, *_]:  # Gemini sends a list.
            return error
        case {"error": str(message)}:
            return {"message": message, **body}
    return body if isinstance(body, dict) else {"message": body}


def _without_model_names(message: str, model: str) -> str:
    """Return a model may be called anything. LiteLLM ends its errors with a list of such names."""
    message = message.partition("Received Model Group")[0]
    return re.sub(rf"(?<![\w-]){re.escape(model)}(?![\w-])", "", message)


def _meaning(status: int, codes: list[str], words: str) -> _Meaning:
    cases = [case for case in _SPECIAL_CASES if status in case.statuses]
    by_code = (case for case in cases if set(codes) & set(case.codes.split()))
    by_words = (case for case in cases if re.search(case.words, words, re.IGNORECASE))
    if special := next(by_code, None) or next(by_words, None):
        return special.meaning
    return _BY_STATUS.get(status, _FAILED if status >= 500 else _REJECTED)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time()
    return None


def _fit_to_show(words: str) -> str:
    line = " ".join(words.split())[:_LONGEST_QUOTE]
    return "".join(filter(str.isprintable, line))
