"""Keep a test's result in a small JSON file, for later tests of the same rows to be held to.

The file has one hash for all the rows, as a short message could be guessed from a hash of its own.
Each input has one more, so that an edited policy may read more of a table's columns, or fewer.
Wrong verdicts are listed by the row's rank in a fixed order, so sorting a table changes nothing.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from logitext.analysis.testing import Assessment, Outcome
from logitext.classifying.labelled import Labelled
from logitext.classifying.values import can_be_given, read_message
from logitext.errors import InputError
from logitext.files import open_draft, read_text, replace_file
from logitext.language.document import Document, Value
from logitext.models.store import digest

FORMAT = 1
"""The version of the file. It rises when a key changes its meaning or goes."""
_KIND = "logitext test result"
_MOST_CHARACTERS = 200_000_000


def read_baseline(path: Path, doc: Document, labelled: Labelled) -> Sequence[Outcome]:
    """The earlier verdict on each row. It is an error if these are not the rows that were saved."""
    record = _read(path)
    order, rows_hash, inputs = _ranked(doc, labelled)
    saved = record.get("input_hashes")
    are_alike = isinstance(saved, dict) and all(saved.get(n, h) == h for n, h in inputs.items())
    if record.get("rows_hash") != rows_hash or not are_alike:
        before, now = record.get("rows"), len(order)
        how = "a message, an input or a label" if before == now else f"{before} then, {now} now"
        raise InputError(
            f"{path} was saved for other rows ({how}), so its scores cannot be compared; "
            "test the earlier policy on these rows, and save that result"
        )
    outcomes: list[dict[str, Value | None]] = [dict(row.labels) for row in labelled.rows]
    wrong = record.get("wrong")
    for entry in wrong if isinstance(wrong, list) else [None]:
        match entry:
            case [int(rank), str(output), bool() | str() | None as verdict] if (
                0 <= rank < len(order) and output in outcomes[order[rank]]
            ):
                outcomes[order[rank]][output] = verdict
            case _:
                raise InputError(f"{path} is damaged: its list of wrong verdicts cannot be read")
    return outcomes


def require_replaceable(path: Path) -> None:
    """Learn before the judging that the result can be saved, and over nothing but another."""
    open_draft(path).close()
    if path.exists() and path.stat().st_size:
        try:
            _read(path)
        except InputError as cause:
            raise InputError(f"cannot save over another file: {cause}") from None


def write_baseline(path: Path, doc: Document, labelled: Labelled, result: Assessment) -> None:
    order, rows_hash, inputs = _ranked(doc, labelled)
    record = {
        "kind": _KIND,
        "format": FORMAT,
        "policy": f"sha256:{doc.digest}",
        "model": result.model,
        "accuracy": {name: round(each.accuracy.value, 4) for name, each in result.scores.items()},
        "rows": len(order),
        "rows_hash": rows_hash,
        "input_hashes": inputs,
        "wrong": [
            [rank, output, result.verdicts[place][output]]
            for rank, place in enumerate(order)
            for output, label in labelled.rows[place].labels.items()
            if result.verdicts[place][output] != label
        ],
    }
    lines = ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in record.items())
    replace_file(path, [f"{{\n{lines}\n}}\n".encode()])


def _read(path: Path) -> Mapping[str, object]:
    text = read_text(path, _MOST_CHARACTERS).removeprefix("\ufeff")
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or record.get("kind") != _KIND:
        raise InputError(f"{path} is damaged, or is not a result that `test` saved")
    if record.get("format") != FORMAT:
        raise InputError(
            f"{path} has format {record.get('format')!r}, and this Logitext reads {FORMAT}; "
            "upgrade Logitext"
        )
    return record


def _ranked(doc: Document, labelled: Labelled) -> tuple[Sequence[int], str, dict[str, str]]:
    """The rows' places in the fixed order, the hash of their texts and labels, and each input's.

    They are the same whatever the kind of file, its line ends and the names of the texts.
    """
    hashes, cells = [], []
    for row in labelled.rows:
        message = read_message(doc, row.message, {}, defaults=False)
        texts = [text.split() for text in message.texts.values()]
        hashes.append(digest(json.dumps([texts, row.labels], sort_keys=True)))
        values = (each for each in sorted(message.values.items()) if can_be_given(doc, each[0]))
        cells.append({name: v if isinstance(v, str) else repr(float(v)) for name, v in values})
    order = sorted(range(len(hashes)), key=lambda at: (hashes[at], *cells[at].items()))
    inputs = {
        name: digest(*sorted(h + row.get(name, "") for h, row in zip(hashes, cells, strict=True)))
        for name in sorted({name for row in cells for name in row})
    }
    return order, digest(*sorted(hashes)), inputs
