"""Rough seconds of work for the embedded default on one AVX2 core, to plan a run by."""

from collections.abc import Iterable

import logitext as lt

_A_JUDGED_TOKEN = 0.002
_CHARACTERS_A_TOKEN = 4
_CLAUSE_TOKENS = 14
_WRITTEN_TOKENS = 24
A_TEXT = 0.3
"""To write one, in a batch."""
ASKED_SHARE = 0.8
"""Of a document's leaves, when only those that matter are asked."""


def of_judging(doc: lt.Document, texts: Iterable[str]) -> float:
    """Every leaf of each text."""
    tokens = sum(len(text) / _CHARACTERS_A_TOKEN + _CLAUSE_TOKENS for text in texts)
    return len(doc.leaves) * tokens * _A_JUDGED_TOKEN


def of_judging_written(doc: lt.Document, texts: int) -> float:
    return len(doc.leaves) * texts * (_WRITTEN_TOKENS + _CLAUSE_TOKENS) * _A_JUDGED_TOKEN
