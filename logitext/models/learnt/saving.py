"""The learnt judge's part of a tuning file: plain JSON, with its vectors in base64."""

import base64
import math
import struct
from typing import Any

from logitext.models.learnt.encodings import ENCODINGS
from logitext.models.learnt.heads import (
    BUCKETS,
    EMBEDDING,
    Claim,
    FamiliarRegion,
    Guarantee,
    Head,
    Learnt,
    Rates,
)


def learnt_record(learnt: Learnt) -> dict[str, object]:
    return {
        "encoding": learnt.encoding,
        "weight": learnt.weight,
        "guarantee": learnt.guarantee and guarantee_record(learnt.guarantee),
        "region": learnt.region and _record(learnt.region),
        "heads": list(map(_record, learnt.heads)),
    }


def guarantee_record(guarantee: Guarantee) -> dict[str, object]:
    return {
        "claims": [claim._asdict() for claim in guarantee.claims],
        "confidence": guarantee.confidence,
        "rates": guarantee.rates._asdict(),
        "logic": guarantee.logic,
    }


def read_learnt(record: Any) -> Learnt:
    """It raises `ValueError` if the record is damaged."""
    try:
        if record["encoding"] not in ENCODINGS:
            return Learnt((), None, encoding=record["encoding"])
        region, guarantee = record["region"], record["guarantee"]
        return Learnt(
            tuple(_head(**head) for head in record["heads"]),
            None if region is None else _region(**region),
            _number(record["weight"], 0.01, 1),
            None if guarantee is None else _guarantee(**guarantee),
            record["encoding"],
        )
    except (KeyError, TypeError, struct.error):
        raise ValueError("a part of `learnt` is missing or of the wrong kind") from None


def _record(fields: Head | FamiliarRegion) -> dict[str, object]:
    return {
        name: base64.b64encode(value).decode() if isinstance(value, bytes) else value
        for name, value in fields._asdict().items()
    }


def _head(leaf: str, told: list[bool], weights: str, bias: float, doubt: list[float]) -> Head:
    low, high = (_number(side, 0, 1) for side in doubt)
    vector = _vectors(weights, EMBEDDING + BUCKETS)
    return Head(str(leaf), tuple(map(bool, told)), vector, _number(bias), (low, high))


def _region(centre: str, axes: str, reach: float, longest: int) -> FamiliarRegion:
    vectors = _vectors(centre, EMBEDDING), _vectors(axes, EMBEDDING, several=True)
    return FamiliarRegion(*vectors, _number(reach), int(_number(longest)))


def _guarantee(
    claims: list[dict[str, Any]], confidence: float, rates: dict[str, Any], logic: str
) -> Guarantee:
    messages = int(_number(rates.pop("messages"), 1))
    shares = {fate: _number(share, 0, 1) for fate, share in rates.items()}
    stated = tuple(Claim(**claim) for claim in claims)
    hash(stated)  # A list or an object has no place in one.
    return Guarantee(stated, _number(confidence, 0, 1), Rates(**shares, messages=messages), logic)


def _vectors(text: str, width: int, *, several: bool = False) -> bytes:
    content = base64.b64decode(text, validate=True)
    count = len(content) // (2 * width) if several else 1
    _number(sum(struct.unpack(f"<{count * width}e", content)))
    return content


def _number(value: float, least: float = -math.inf, most: float = math.inf) -> float:
    if not (math.isfinite(value) and least <= value <= most):
        raise ValueError(f"`learnt` holds a number that it cannot: {value}")
    return value
