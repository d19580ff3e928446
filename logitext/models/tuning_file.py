"""The tuning file: a small JSON file beside its document, which holds no message."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from logitext.errors import InputError
from logitext.files import replace_file
from logitext.language.document import Document
from logitext.models.learnt.heads import Learnt
from logitext.models.store import digest
from logitext.models.tuning import Tuning, logic_hash, question_hashes

FORMAT: Literal[3] = 3
_REMEDY = "tune again, delete it, or pass --no-tuning (in Python, `tuning=False`)"


class _TunedLeaf(BaseModel):
    threshold: Annotated[float, Field(gt=0, lt=1, strict=True)] | None
    clause: str


class _TuningFormat(BaseModel):
    format: int = Field(ge=1)


class _TuningFile(_TuningFormat):
    """The fields mean what those of `Tuning` do."""

    model: str
    judge: str
    reads_prose: bool = False
    evidence: dict[str, int | float] = {}
    leaves: dict[str, _TunedLeaf]
    corrections: Learnt | None = None
    learnt: Learnt | None = None


def read_tuning(path: Path, doc: Document) -> Tuning:
    """Return the tuning in a file of any format so far, in the terms of the latest."""
    try:
        # An editor on Windows may have added a byte-order mark.
        content = json.loads(path.read_bytes())
        if (version := _TuningFormat.model_validate(content).format) <= FORMAT:
            saved = _TuningFile.model_validate(content)
    except OSError as error:
        raise InputError(f"cannot read {path}: {str(error.strerror).lower()}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({_fault(error)}); {_REMEDY}") from None
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this Logitext reads {FORMAT}; "
            f"upgrade Logitext, {_REMEDY}"
        )
    tuning = Tuning(
        thresholds={name: each.threshold for name, each in saved.leaves.items() if each.threshold},
        clauses={name: each.clause for name, each in saved.leaves.items()},
        **{name: value for name, value in saved if name not in ("format", "leaves")},
    )
    return tuning if version == FORMAT else _upgraded(tuning, doc)


def write_tuning(path: Path, tuning: Tuning, evidence: Mapping[str, float]) -> None:
    """Replace the file in one step, so that a run which starts meanwhile never reads half of it."""
    saved = _TuningFile(
        format=FORMAT,
        model=str(tuning.model),
        judge=str(tuning.judge),
        reads_prose=tuning.reads_prose,
        evidence=dict(evidence),
        leaves={
            name: _TunedLeaf(threshold=tuning.thresholds.get(name), clause=clause)
            for name, clause in tuning.clauses.items()
        },
        corrections=tuning.corrections,
        learnt=tuning.learnt,
    )
    replace_file(path, [saved.model_dump_json(indent=2).encode(), b"\n"])


def _fault(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    if not first["loc"]:
        return "it is not a JSON object"
    return f"`{'.'.join(map(str, first['loc']))}`: {first['msg'].removeprefix('Value error, ')}"


def _upgraded(tuning: Tuning, doc: Document) -> Tuning:
    """Return a tuning of format 1 or 2 with today's hashes. Its own did not cover the prose."""
    then, now = {}, question_hashes(doc, reads_prose=False)
    for name, leaf in doc.leaves.items():
        phrases = [phrase for phrase, _ in leaf.phrases + leaf.conditions]
        texts = leaf.texts if len(doc.texts) > 1 else ()
        then[name] = digest(json.dumps([leaf.clause, phrases, texts, leaf.type, leaf.examples]))[
            :16
        ]
    named = {old: name for name, old in then.items()}
    # What each leaf is called today, if it is still there.
    names = {n: n if then.get(n) == old else named.get(old) for n, old in tuning.clauses.items()}
    clauses = {old: now[name] if name else "" for old, name in names.items()}
    thresholds = {str(names[old]): each for old, each in tuning.thresholds.items()}
    tuning, learnt, guarantee = replace(tuning, clauses=clauses), tuning.learnt, tuning.guarantee
    if learnt and guarantee and guarantee.logic == logic_hash(doc, then, thresholds):
        renewed = guarantee.model_copy(update={"logic": logic_hash(doc, now, thresholds)})
        return replace(tuning, learnt=learnt.but(guarantee=renewed))
    if learnt and not learnt.region:
        return replace(tuning, learnt=None, corrections=learnt)
    return tuning
