"""The statements that the probe reads, for a clause and for a provision."""

from collections.abc import Collection

from logitext.language.document import Provision
from logitext.models.local.policy import ShownPolicy, clipped
from logitext.models.local.probe import quoted

VIOLATES = "The message violates the policy"
CLOSEST = "The message is closest to ["
# The whole of a provision is in the policy above, so its start is enough to call it up.
_RECALLED_AMONG_OTHERS = 80
_RECALLED_ALONE = 240


def of_claim(claim: str, subjects: Collection[str] = ("the message",)) -> str:
    """The claim as a sentence about one of the `subjects`, or else about the message."""
    if claim.endswith("?"):
        return f"The message gives a yes to the question '{claim}'"
    if claim.startswith(tuple(f"{subject} " for subject in subjects)):
        return f"T{claim[1:]}"
    return f"The message shows that {claim}"


def of_provision(provision: Provision, context: str, policy: ShownPolicy) -> str:
    words = context[provision.start : provision.end]
    if label := policy.labels.get(provision):
        name = f"[{label}] {quoted(clipped(words, _RECALLED_AMONG_OTHERS).rstrip('.,;:'))}"
    else:
        name = quoted(clipped(words, _RECALLED_ALONE).rstrip(".,;:"))
    return f"The message falls under {name}"
