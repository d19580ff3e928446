"""What an operator chooses about a server. A choice that would be unsafe is refused."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from logitext.classifying.run import require_number
from logitext.errors import InputError

_SHORTEST_TOKEN = 16


@dataclass(frozen=True, kw_only=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = field(default=None, repr=False)
    allowed_hosts: Sequence[str] = ()
    """The names that clients know the server by, besides `host` and `localhost`."""
    workbench: bool | None = None
    """It can rewrite the policies, so by default it is on only while the server is private."""
    messages: Path | None = None
    """A file for the workbench to open."""
    labels: Path | None = None
    """Where the workbench keeps the labels for the first policy."""
    flags: Sequence[str] = ()
    """What makes a message `flagged`, each as `OUTPUT=VALUE`."""
    categories: Sequence[str] = ()
    """What sets OpenAI's categories, each as `CATEGORY=OUTPUT` or `CATEGORY=OUTPUT/OPTION`."""
    shadows: Sequence[str] = ()
    """Candidates to judge beside the live policies, each as `FILE` or `POLICY=FILE`."""
    decision_log: Path | None = None
    """A file that gains a line of JSON for each decision."""
    log_messages: bool = False
    """Those lines hold the messages too."""
    max_body: int = 2**20
    max_queue: int | None = None
    """The most messages in hand; by default, twice what keeps the model busy."""
    timeout: float = 60
    """Seconds for one request."""

    def __post_init__(self) -> None:
        require_number("max_body", self.max_body, least=1)
        require_number("timeout", self.timeout, least=0, whole=False)
        if self.max_queue is not None:
            require_number("max_queue", self.max_queue, least=1)
        for name in ("allowed_hosts", "flags", "categories", "shadows"):
            if isinstance(getattr(self, name), str):
                raise InputError(f"`{name}` is a list: put a single one in brackets")
        if self.log_messages and not self.decision_log:
            raise InputError("--log-messages needs --decision-log")
        if self.token is None and not self.is_private:
            raise InputError(
                "other machines could reach this server, so it needs a token: set "
                "LOGITEXT_SERVER_TOKEN, for instance to the output of `openssl rand -hex 24`"
            )
        if (self.messages or self.labels) and not self.has_local_workbench:
            raise InputError("--messages and --labels need a workbench for this machine alone")
        if self.token is not None and not _is_fit_for_a_token(self.token):
            raise InputError(
                f"the token must be {_SHORTEST_TOKEN} or more ASCII characters, without spaces"
            )

    @property
    def is_private(self) -> bool:
        """Only this machine is meant to reach it."""
        return is_loopback(self.host) and not self.allowed_hosts

    @property
    def has_workbench(self) -> bool:
        return self.is_private if self.workbench is None else self.workbench

    @property
    def has_local_workbench(self) -> bool:
        """Only such a workbench may start policies, open messages, and write labels and tunings."""
        return self.is_private and self.has_workbench


@lru_cache
def as_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = as_address(host)
    return address.is_loopback if address else host == "localhost"


def _is_fit_for_a_token(token: str) -> bool:
    return len(token) >= _SHORTEST_TOKEN and all("!" <= character <= "~" for character in token)
