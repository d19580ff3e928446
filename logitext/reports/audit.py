"""The audit record of a verdict. It is apart from `results` because pydantic is slow to import."""

from typing import Literal

from pydantic import BaseModel

from logitext.language.document import Value


class AuditRecord(BaseModel, extra="forbid"):
    """What it takes to say later how a verdict came about. Formats 1 and 2 share these fields."""

    format: Literal[1, 2]
    policy: str
    """The hash of the policy's text."""
    model: str
    revision: str | None
    time: str
    given: dict[str, Value]
    probabilities: dict[str, float | None]
    judges: dict[str, dict[str, float | None]] = {}
    """Only for a model with several tiers: by leaf, each one's own probability."""
    repaired: dict[str, bool]
    tuning: dict[str, float] = {}
    """The thresholds, if any were in force."""
