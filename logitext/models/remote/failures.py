"""Tell what a failed request means: for this attempt, for this text, or for the whole run.

Servers agree on few statuses and fewer codes, so most of this is matching their words.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from time import time
from typing import Any

_LONGEST_QUOTE = 300

_FILTERED = re.compile(
    r"content[_ ](filter|policy|management)|invalid_prompt|flagged|moderation", re.IGNORECASE
)
_TOO_LONG = re.compile(
    r"context[_ ](length|size|window)|maximum model length|too many tokens|request too large"
    r"|(prompt|input|string).{0,20}too long|string_above_max_length",
    re.IGNORECASE,
)
_NO_MONEY = re.compile(
    r"insufficient_quota|billing_not_active|credit.balance|spend_limit_exceeded", re.IGNORECASE
)
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|not a valid) model|model.{0,80}(not found|not exist)",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"api[_ ]key", re.IGNORECASE)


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


def diagnose(status: int, body: Any, headers: Mapping[str, str], key: str) -> RequestFailure:
    """Read an error reply. `body` is its JSON, or else its text."""
    error = body.get("error") or body if isinstance(body, dict) else body
    if not isinstance(error, dict):
        error = {"message": error}
    code = str(error.get("code"))
    if status == 200:  # OpenRouter reports its providers' failures inside a success.
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else 500
    message = str(error.get("message") or error.get("detail") or "")
    said = _fit_to_show(message.replace(key, "***") if key else message)
    kind, meaning = _meaning(status, f"{error.get('type')} {code} {message}")
    return RequestFailure(
        kind,
        f"{meaning} (HTTP {status}{said and ': '}{said})",
        complaint=f"{error.get('param') or ''} {message}",
        retry_after=_retry_after(headers),
    )


def _meaning(status: int, words: str) -> tuple[FailureKind, str]:
    if 300 <= status < 400:
        # Following it would take the key and the text to a server that the user did not name.
        return (
            FailureKind.FATAL,
            "the server redirects elsewhere; give its new address as the base URL",
        )
    if status == 402 or _NO_MONEY.search(words):
        return FailureKind.FATAL, "the account has no credit"
    if status == 401:
        return FailureKind.BAD_KEY, "the key was refused"
    if status == 407:
        return FailureKind.FATAL, "the proxy wants a login"
    if status in (404, 405):
        return FailureKind.FATAL, "no such model or address; most base URLs end in `/v1`"
    if _FILTERED.search(words):
        return FailureKind.DECLINED, "the provider's content filter blocked the text"
    if status == 413 or _TOO_LONG.search(words):
        return FailureKind.TOO_LONG, "the text is too long for the model"
    if status in (429, 503, 529):
        return FailureKind.BUSY, "the server is too busy"
    if status >= 500 or status in (408, 409):
        return FailureKind.FLAKY, "the server failed"
    if status == 403:
        return FailureKind.FORBIDDEN, "access was denied"
    if _BAD_KEY.search(words):
        return FailureKind.BAD_KEY, "the key was refused"
    if _NO_MODEL.search(words) and "param" not in words.lower():
        return FailureKind.FATAL, "no such model"
    return FailureKind.REJECTED, "the server rejected the request"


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
