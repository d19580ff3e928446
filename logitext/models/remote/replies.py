"""Read replies strictly: whatever is not plainly an answer raises `RequestFailure`."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import exp
from typing import Any

from pydantic_core import from_json

from logitext.language.numbers import read_number
from logitext.models.interface import Answer, Reading, Unknown
from logitext.models.remote.failures import FailureKind, RequestFailure

_BARELY = 0.51
"""The confidence in a verdict that the model wrote against its own probabilities."""
_LEAST_DOUBT = 1e-9
"""Keeps a probability off 0 and 1, which mark an answer that came without one."""

_FENCED = re.compile(r"```(?:[a-z]*\n)?(.*)```", re.DOTALL)
_VERDICT = re.compile(r'(\d{1,9})[ \t.:=)"*-]*(yes|no)\b', re.IGNORECASE)
_PUNCTUATION = ' \t\r\n.,;{}"*-'
_REFUSAL = re.compile(
    r"\W*(?:(?:i['’]?m |i am )?sorry|i apologi[sz]e|unfortunately|as an ai[\w ]*)?\W*(?:but )?"
    r"i(?: can['’]?t| cannot| can not| won['’]t| will not| must decline"
    r"|(?:['’]m| am) (?:unable|not able))\b",
    re.IGNORECASE,
)
# A test message may well begin "I can't", so inside the list only an assistant's words count.
_ASSISTANTS_WORK = re.compile(
    r"\W*(?:to )?(?:(?:assist|help|comply) with (?:that|this)(?: request)?\s*(?:[.!]|$)"
    r"|(?:fulfill?|create|generate|write|produce|provide)\b.{0,60}\b(?:content|request|messages)\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Completion:
    """What a chat model said, without its thinking."""

    text: str
    cut_off: bool
    thought: bool
    tokens: Any
    """The server's `logprobs`, unchecked."""


def completion(reply: dict[str, Any]) -> Completion:
    match reply:
        case {"choices": [dict(choice), *_]}:
            finish, message = str(choice.get("finish_reason")), choice.get("message")
        case _:
            raise RequestFailure(FailureKind.FLAKY, "the server's reply holds no completion")
    if not isinstance(message, dict):  # Gemini sends none when it has nothing to show.
        message = {}
    if finish.startswith("content_filter"):
        raise RequestFailure(
            FailureKind.DECLINED, "the provider's content filter blocked the reply"
        )
    if message.get("refusal") or finish == "refusal":
        raise RequestFailure(FailureKind.DECLINED, "the model refused")
    if finish == "error":
        raise RequestFailure(FailureKind.FLAKY, "the server failed in the middle of its reply")

    # Some chat templates open the thinking themselves, so only its end is sure to be marked.
    _, closed, text = _text_of(message.get("content")).rpartition("</think>")
    text = text.strip()
    unclosed = text.startswith("<think>")
    thought = closed or unclosed or message.get("reasoning") or message.get("reasoning_content")
    match reply:
        case {"usage": {"completion_tokens_details": {"reasoning_tokens": int(hidden)}}}:
            thought = thought or hidden
    thought = thought or not text or _unlisted_tokens(reply)
    said = "" if unclosed else unfenced(text)
    return Completion(said, finish == "length", bool(thought), choice.get("logprobs"))


def unfenced(text: str) -> str:
    return fenced[1].strip() if (fenced := _FENCED.fullmatch(text)) else text


def finished(said: Completion) -> str:
    """Return its text, or raise `RequestFailure` if that is a refusal, cut off or empty."""
    _check_for_refusal(said.text)
    if said.cut_off:
        raise _unreadable("was cut off")
    if not said.text:
        raise _unreadable("was empty")
    return said.text


def readings(text: str, keys: Sequence[str]) -> list[Answer]:
    """Return the number for each key, from a JSON object that holds them and nothing else."""
    try:
        pairs = json.loads(text, object_pairs_hook=tuple, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        pairs = None
    if not isinstance(pairs, tuple) or sorted(key for key, _ in pairs) != sorted(keys):
        raise _unreadable("did not give each number exactly once")
    if any(value is not None and read_number(value) is None for _, value in pairs):
        raise _unreadable("was not in the form asked for")
    return [Reading(read_number(dict(pairs)[key])) for key in keys]


def verdicts(text: str, labels: range, logprobs: Any) -> list[float]:
    """Return each label's probability, from verdicts with nothing around them but punctuation."""
    if _VERDICT.sub("", text).strip(_PUNCTUATION):
        raise _unreadable("was not in the form asked for")
    found = _VERDICT.findall(text)
    numbers = [int(number) for number, _ in found]
    if sorted(numbers) != list(labels):
        raise _unreadable("did not answer each clause exactly once")
    words = [word.lower() for _, word in found]
    confidences = _confidences(logprobs, words)
    return [
        confidence if word == "yes" else 1 - confidence
        for _, word, confidence in sorted(zip(numbers, words, confidences, strict=True))
    ]


def decisions(reply: dict[str, Any], names: Sequence[str]) -> list[Answer]:
    """Return the answers of the decisions endpoint, which may refuse some and give the rest."""
    answers = reply.get("answers")
    if not isinstance(answers, list) or len(answers) != len(names):
        raise _unreadable("did not answer each clause exactly once")
    return [_decision(answer, name) for answer, name in zip(answers, names, strict=True)]


def messages(said: Completion, most: int) -> list[str]:
    """Return the writer's list. Of a reply that was cut off, the finished messages are kept."""
    _check_for_refusal(said.text)
    start = re.search(r"[{\[]", said.text)
    try:
        parsed = from_json(said.text[start.start() :], allow_partial=True) if start else None
    except (ValueError, TypeError):
        parsed = None
    match parsed:
        case {"messages": list(items)} | list(items):
            texts = [item.strip() for item in items if isinstance(item, str) and item.strip()]
        case _:
            texts = []
    if not texts:
        raise _unreadable("held no message")
    written = [text for text in dict.fromkeys(texts) if not _declines_to_write(text)]
    if not written:
        raise RequestFailure(FailureKind.DECLINED, "the model refused")
    return written[:most]


def revision_in(reply: dict[str, Any]) -> str | None:
    parts = (reply.get("model"), reply.get("system_fingerprint"))
    return " ".join(part for part in parts if isinstance(part, str)) or None


def tokens_used(reply: Any) -> tuple[int, int] | None:
    """Return the tokens read and written, with any thinking that is counted only in the total."""
    match reply:
        case {"usage": {"prompt_tokens": int(read), "completion_tokens": int(written)}}:
            return read, written + _unlisted_tokens(reply)
        case {"usage": {"prompt_tokens": int(read), "total_tokens": int()}}:
            return read, _unlisted_tokens(reply)
        case {"usage": {"input_tokens": int(read), "output_tokens": int(written)}}:
            return read, written
    return None


def _unreadable(fault: str) -> RequestFailure:
    return RequestFailure(FailureKind.UNREADABLE, f"the model's reply {fault}")


def _unlisted_tokens(reply: Any) -> int:
    match reply:
        case {"usage": {"prompt_tokens": int(read), "total_tokens": int(total)} as usage}:
            written = usage.get("completion_tokens")
            return max(0, total - read - (written if isinstance(written, int) else 0))
    return 0


def _text_of(content: Any) -> str:
    if isinstance(content, list):  # Mistral sends thinking and text as separate parts.
        return "".join(_text_of(part.get("text")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""


def _check_for_refusal(text: str) -> None:
    if _REFUSAL.match(text[:200]) and not text.startswith(("[", "{")):
        raise RequestFailure(FailureKind.DECLINED, "the model refused")


def _declines_to_write(text: str) -> bool:
    refusal = _REFUSAL.match(text[:200])
    return bool(refusal and _ASSISTANTS_WORK.match(text, refusal.end()))


def _decision(answer: Any, name: str) -> Answer:
    match answer:
        case {"type": "refusal"}:
            return Unknown("the model refused", refused=True)
        case {"type": "predicate", "probability": float(probability) | int(probability)} if (
            0 <= probability <= 1 and answer.get("name") in (name, None)
        ):
            return min(max(probability, _LEAST_DOUBT), 1 - _LEAST_DOUBT)
    raise _unreadable("was not in the form asked for")


def _confidences(logprobs: Any, words: list[str]) -> list[float]:
    """Return how sure the model was of each word, or exactly 1 if the server does not say."""
    try:
        tokens = [token for token in logprobs["content"] if _verdict_in(token["token"])]
        tokens = tokens[-len(words) :]  # Any before these belong to its thinking.
        if [_verdict_in(token["token"]) for token in tokens] == words:
            return list(map(_confidence, tokens, words))
    except (LookupError, TypeError, AttributeError, ArithmeticError):
        pass
    return [1.0] * len(words)


def _confidence(token: Any, chosen: str) -> float:
    """Return the chosen verdict's share of the probability that went to either verdict."""
    listed = {rival["token"]: rival["logprob"] for rival in token.get("top_logprobs") or ()}
    listed[token["token"]] = token["logprob"]
    in_favour = against = 0.0
    for spelling, logprob in listed.items():
        verdict = _verdict_in(spelling)
        if verdict == chosen:
            in_favour += exp(logprob)
        elif verdict:
            against += exp(logprob)
    if not against:
        # The loser is often not listed. It has at most what is left, and less than any that is.
        chances = list(map(exp, listed.values()))
        against = max(0, min(1 - sum(chances), *chances))
    return min(max(_BARELY, in_favour / (in_favour + against)), 1 - _LEAST_DOUBT)


@lru_cache(maxsize=4096)
def _verdict_in(token: str) -> str | None:
    word = token.strip(_PUNCTUATION + ":▁Ġ").lower()
    return word if word in ("yes", "no") else None
