"""Where requests go, and which credentials may go with them.

`OPENAI_API_KEY`, with its organisation and project, goes only to OpenAI or to `OPENAI_BASE_URL`.
Any other server gets `LOGITEXT_API_KEY`. No credential is ever part of a text made here.
"""

import os
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from logitext.errors import InputError, ModelError

OPENAI_URL = "https://api.openai.com/v1"
_ACCOUNT_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


@dataclass(frozen=True, slots=True)
class Endpoint:
    """A server's address. Keys in the environment are read when a run opens, and not kept."""

    address: str
    query: str = field(default="", repr=False)
    """Azure wants its `api-version` here. Gateways take keys here, so it is never shown."""
    given_key: str | None = field(default=None, repr=False)

    @classmethod
    def at(cls, base_url: str | None, api_key: str | None = None) -> Self:
        """Check an address as a user gave it."""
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

    def url(self, route: str) -> str:
        return f"{self.address}/{route}" + (f"?{self.query}" if self.query else "")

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
    def key_variable(self) -> str:
        """The environment variable whose key belongs to this server."""
        try:
            owns_openai_key = self.is_openai or self.address == self.at(None).address
        except InputError:  # A broken `OPENAI_BASE_URL` names no server.
            owns_openai_key = False
        return "OPENAI_API_KEY" if owns_openai_key else "LOGITEXT_API_KEY"

    @property
    def key_source(self) -> str:
        return self.key_variable if self.given_key is None else "api_key"

    def key(self) -> str:
        """The key to send, which is empty for a server that needs none."""
        key = os.environ.get(self.key_variable, "") if self.given_key is None else self.given_key
        key = _header_value(key, self.key_source)
        if not key and self.is_openai:
            raise ModelError("OpenAI needs a key; set `OPENAI_API_KEY`")
        return key

    def headers(self) -> dict[str, str]:
        """The headers of every request."""
        headers = {"Content-Type": "application/json", "User-Agent": "logitext"}
        if key := self.key():
            headers["Authorization"] = f"Bearer {key}"
            if self.is_azure:
                headers["api-key"] = key
            if self.key_variable == "OPENAI_API_KEY":
                for header, variable in _ACCOUNT_HEADERS.items():
                    if value := _header_value(os.environ.get(variable, ""), variable):
                        headers[header] = value
        return headers

    def _is_under(self, domain: str) -> bool:
        url = urlsplit(self.address)
        return url.scheme == "https" and f".{url.hostname}".endswith(f".{domain}")


def _header_value(value: str, source: str) -> str:
    value = value.strip()
    if not (value.isascii() and value.isprintable()):
        raise ModelError(f"`{source}` holds characters that no key or id has")
    return value
