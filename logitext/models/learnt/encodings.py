"""The encoders that heads can be fitted on. A change to one's features takes a new number."""

from typing import NamedTuple

from logitext.models.local.checkpoint import Checkpoint


class Encoding(NamedTuple):
    checkpoint: Checkpoint
    prefix: str = ""
    """It was trained with this before every text."""


_MINILM = "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
_E5 = "intfloat/e5-small-v2", "ffb93f3bd4047442299a41ebb6fa998a38507c52"

FAST, ACCURATE = 1, 2
ENCODINGS = {
    # Its last two layers fit it for comparing sentences. Heads do as well without them.
    FAST: Encoding(Checkpoint(*_MINILM, probed=4)),
    ACCURATE: Encoding(Checkpoint(*_E5, probed=12), "query:"),
}
