"""The learnt judge: a small sentence encoder, run once a message, with a head for each clause.

`heads` is what a tuning keeps of it, `model` makes a judge of that, and `encoder` answers. The
first and the last are slow to import, so they wait until a tuning has heads.
"""

from collections.abc import Iterable

from logitext.models.interface import Unknown

NOT_LEARNT = Unknown("the learnt judge has not learnt this clause", unreadable=True)
UNFAMILIAR = Unknown("the message is unlike those that the judge learnt from", unreadable=True)


def as_one_text(texts: Iterable[str]) -> str:
    """Return what the encoder reads for a clause, which may be about several texts."""
    return "\n".join(texts)
