"""Every way in which a request fails, in OpenAI's error format so that its clients can read it."""

import re
from enum import Enum
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException

from logitext.errors import InputError, LogitextError, SettingNeeded
from logitext.tables.cells import as_json


class Code(Enum):
    """A status, and the name that tells apart the codes that share it."""

    BAD_REQUEST = 400, "bad_request"
    BAD_TOKEN = 401, "invalid_api_key"
    FORBIDDEN = 403, "forbidden"
    NOT_FOUND = 404, "not_found"
    NO_POLICY = 404, "model_not_found"
    BAD_METHOD = 405, "method_not_allowed"
    SLOW_BODY = 408, "slow_body"
    CONFLICT = 409, "conflict"
    TOO_LARGE = 413, "too_large"
    UNDECIDED = 422, "undecided"
    BUSY = 429, "busy"
    FAULT = 500, "internal_error"
    UNAVAILABLE = 503, "unavailable"
    TIMEOUT = 504, "timeout"


NAMING_A_POLICY = "moderations name the policy in `model`, and other requests in `policy`"
_HEADERS = {
    Code.BAD_TOKEN: {"WWW-Authenticate": "Bearer"},
    Code.BUSY: {"Retry-After": "1"},
    Code.UNAVAILABLE: {"Retry-After": "1"},
}
# Every request in hand gets the error that ends a run, and these words may quote one's message.
_PROVIDERS_WORDS = re.compile(r"(?<=\(HTTP \d{3}): .*(?=\))")


class Problem(Exception):
    def __init__(self, code: Code, message: str, **details: object) -> None:
        super().__init__(message)
        self.code = code
        self.details = details

    def response(self) -> Response:
        status, name = self.code.value
        kind = "invalid_request_error" if status < 500 else "server_error"
        error = {"message": str(self), "type": kind, "param": None, "code": name, **self.details}
        body = as_json({"error": error})
        return Response(body, status, _HEADERS.get(self.code), "application/json")


class Error(BaseModel):
    model_config = ConfigDict(extra="allow")

    message: str
    type: str
    param: str | None
    code: str


class Failure(BaseModel):
    error: Error


FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Failure, "description": "The request was refused, or a message is undecided."},
    "5XX": {"model": Failure, "description": "The model is unavailable or too slow."},
}
EXPECTED = (Problem, LogitextError, RequestValidationError, HTTPException)


async def respond(_: Request, error: Exception) -> Response:
    """The reply to one of the `EXPECTED` errors."""
    response = _as_problem(error).response()
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def _as_problem(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case SettingNeeded():
            return Problem(Code.BAD_REQUEST, error.for_request())
        case InputError():
            return Problem(Code.BAD_REQUEST, str(error))
        case RequestValidationError():
            return _invalid(error)
        case HTTPException():
            known = (code for code in Code if code.value[0] == error.status_code)
            return Problem(next(known, Code.BAD_REQUEST), error.detail.lower())
    return Problem(Code.UNAVAILABLE, _PROVIDERS_WORDS.sub("", str(error)))


def _invalid(error: RequestValidationError) -> Problem:
    """Names the field, and unlike FastAPI's own reply does not repeat what was sent."""
    first = error.errors()[0]
    field = first["loc"][1] if len(first["loc"]) > 1 else None
    if not isinstance(field, str):
        return Problem(Code.BAD_REQUEST, "the body must be a JSON object, sent as application/json")
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        field, message = ".".join(map(str, first["loc"][1:])), f"no such field; {NAMING_A_POLICY}"
    return Problem(Code.BAD_REQUEST, f"`{field}`: {message[:1].lower()}{message[1:]}", param=field)
