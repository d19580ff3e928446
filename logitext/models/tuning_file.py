"""Keep a tuning in a small JSON file beside its document. The file holds no message."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from logitext.errors import InputError
from logitext.files import replace_file
from logitext.language.document import Document
from logitext.models.interface import Model
from logitext.models.learnt.saving import learnt_record, read_learnt
from logitext.models.tuning import Tuning

FORMAT = 2
"""The version of the file. One with no learnt judge is still written as format 1."""

TuningChoice = Tuning | str | os.PathLike[str] | bool | None
"""A tuning, its file, or `False` for none. Otherwise, the file beside the document, if any."""

_REMEDY = "tune again, delete it, or pass --no-tuning (in Python, `tuning=False`)"


def file_beside(doc: Document) -> Path | None:
    """`policy.tuning.json` for `policy.lt`. A document that was parsed from a string has none."""
    return doc.path and tuning_beside(doc.path)


def tuning_beside(policy: Path) -> Path:
    return policy.with_suffix(".tuning.json")


def find_tuning(doc: Document, model: Model, choice: TuningChoice) -> Tuning:
    if choice is False:
        return Tuning()
    if isinstance(choice, Tuning):
        return choice.still_valid(doc, model, "the tuning")
    if choice is None or choice is True:
        path = file_beside(doc)
        if path is None or not path.exists():
            return Tuning()
    else:
        path = Path(choice)
    return read_tuning(path).still_valid(doc, model, path.name)


def read_tuning(path: Path) -> Tuning:
    try:
        record = json.loads(path.read_bytes())
        if not _is_newer(record):
            return _from_record(record)
    except OSError as error:
        raise InputError(f"cannot read {path}: {str(error.strerror).lower()}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}); {_REMEDY}") from None
    raise InputError(
        f"{path} has format {record['format']}, and this Logitext reads {FORMAT}; "
        f"upgrade Logitext, {_REMEDY}"
    )


def write_tuning(path: Path, tuning: Tuning, evidence: Mapping[str, object]) -> None:
    """Replace the file in one step, so that a run which starts meanwhile never reads half of it."""
    record = {
        "format": FORMAT if tuning.learnt else 1,
        "model": tuning.model,
        "judge": tuning.judge,
        "evidence": evidence,
        "leaves": {
            name: {"threshold": tuning.thresholds.get(name), "clause": clause}
            for name, clause in tuning.clauses.items()
        },
        **({"learnt": learnt_record(tuning.learnt)} if tuning.learnt else {}),
    }
    replace_file(path, [json.dumps(record, indent=2, ensure_ascii=False).encode(), b"\n"])


def _is_newer(record: object) -> bool:
    version = record.get("format") if isinstance(record, dict) else None
    return isinstance(version, int) and version > FORMAT


def _from_record(record: object) -> Tuning:
    match record:
        case {
            "format": 1 | 2 as version,
            "model": str(model),
            "judge": str(judge),
            "leaves": dict(leaves),
            **rest,
        }:
            thresholds, clauses = {}, {}
            for name, entry in leaves.items():
                match entry:
                    case {"threshold": None, "clause": str(clause)}:
                        clauses[name] = clause
                    case {"threshold": threshold, "clause": str(clause)}:
                        thresholds[name], clauses[name] = threshold, clause
                    case _:
                        raise ValueError(f"`{name}` needs a `threshold` and a `clause`")
            learnt = read_learnt(rest.get("learnt")) if version == 2 else None
            return Tuning(thresholds, clauses, model, judge, learnt)
    raise ValueError("it needs `format`, `model`, `judge` and `leaves`")
