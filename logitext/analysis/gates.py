"""Hold a test to floors for its scores, and to an earlier result that is saved in a JSON file.

The file has one hash for all the rows, as a short message could be guessed from a hash of its own.
Each input has one more, so that an edited policy may read more of a table's columns, or fewer.
Wrong verdicts are listed by the row's rank in a fixed order, so sorting a table changes nothing.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path

from pydantic import BaseModel, NonNegativeInt, ValidationError

from logitext.analysis.testing import Assessment, Outcome, Scores, Shortfall, score
from logitext.classifying.explanation import show
from logitext.classifying.labelled import Labelled
from logitext.classifying.values import can_be_given, read_message
from logitext.errors import InputError
from logitext.files import open_draft, read_text, replace_file
from logitext.language.diagnostics import listed
from logitext.language.document import Document, Value
from logitext.models.store import digest

Floors = Mapping[str, float] | Mapping[bool, float] | None
"""By `VALUE` or `OUTPUT:VALUE`. The name of a Boolean output stands for its being true."""
File = str | os.PathLike[str] | None


class Gates:
    """Making one checks everything, so that nothing is judged for a test that cannot be decided."""

    def __init__(
        self,
        doc: Document,
        labelled: Labelled,
        min_accuracy: float | None = None,
        min_recall: Floors = None,
        min_precision: Floors = None,
        baseline: File = None,
        tolerance: float = 0,
        save: File = None,
    ) -> None:
        self._doc, self._labelled = doc, labelled
        self._floors = [*self._read("recall", min_recall), *self._read("precision", min_precision)]
        if min_accuracy is not None:
            least = _share("the least accuracy", min_accuracy)
            self._floors += [(output, "accuracy", None, least) for output in labelled.outputs]
        self._tolerance = _share("the tolerance", tolerance)
        if tolerance and baseline is None:
            raise InputError("a tolerance needs a baseline")
        earlier, self._save = _path("baseline", baseline), _path("save", save)
        self._earlier = read_baseline(earlier, doc, labelled) if earlier else None
        if self._save:
            require_replaceable(self._save)

    @property
    def any(self) -> bool:
        return bool(self._floors or self._earlier)

    def apply(self, result: Assessment) -> Assessment:
        """Return the result with what falls short. One that fails or was cut short is not saved."""
        failures = [
            Shortfall(output, measure, value, found, least)
            for output, measure, value, least in self._floors
            if (found := _figure(result.scores[output], measure, value)) < least
        ]
        result = replace(result, failures=failures)
        if earlier := self._earlier:
            before = score(self._doc, self._labelled, earlier)
            result = replace(
                result,
                failures=[*failures, *self._declines(before, result.scores)],
                baseline=before,
                newly_wrong=[w for w in result.wrong if earlier[w.place][w.output] == w.label],
            )
        if not self._save or result.failures or result.stopped:
            return result
        write_baseline(self._save, self._doc, self._labelled, result)
        return replace(result, saved=self._save)

    def _declines(
        self, before: Mapping[str, Scores], now: Mapping[str, Scores]
    ) -> Iterator[Shortfall]:
        """Yield each recall and precision that fell. Accuracy cannot fall further than they do."""
        for output, scores in before.items():
            for value in (value for value, each in scores.by_value.items() if each.labelled):
                for measure in ("recall", "precision"):
                    was, found = (_figure(s, measure, value) for s in (scores, now[output]))
                    if round(was - found, 12) > self._tolerance:
                        yield Shortfall(output, measure, value, found, was, is_baseline=True)

    def _read(self, measure: str, floors: Floors) -> Iterator[tuple[str, str, Value | None, float]]:
        if not isinstance(floors, Mapping | None):
            raise InputError(f'`min_{measure}` maps values to shares, as in {{"remove": 0.9}}')
        for name, least in (floors or {}).items():
            output, value = self._value_named(show(name))
            if all(row.labels.get(output) != value for row in self._labelled.rows):
                raise InputError(
                    f"no row has the label `{show(value)}` for `{output}`, so its {measure} "
                    "cannot be measured"
                )
            yield output, measure, value, _share(f"the least {measure}", least)

    def _value_named(self, name: str) -> tuple[str, Value]:
        every = {
            f"{output}:{show(value)}": (output, value)
            for output in self._labelled.outputs
            for value in self._doc.options(output)
        }
        meant = [
            full
            for full, (output, value) in every.items()
            if name in (full, show(value)) or (name == output and value is True)
        ]
        if len(meant) != 1:
            fault = "names several values" if meant else "is not a value of a labelled output"
            raise InputError(f"`{name}` {fault}; write one of {listed(meant or every)}")
        return every[meant[0]]


def _figure(scores: Scores, measure: str, value: Value | None) -> float:
    if value is None:
        return scores.accuracy.value
    each = scores.by_value[value]
    if measure == "recall":
        return each.right / each.labelled
    # Any other row that is unknown might have got this value, and must not help it through a gate.
    return each.right / (each.predicted + scores.unknown - each.unknown or 1)


def _share(what: str, share: object) -> float:
    if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) <= 1:
        raise InputError(f"{what} is a share from 0 to 1, not {share!r}")
    return float(share)


def _path(keyword: str, file: File) -> Path | None:
    if not isinstance(file, str | os.PathLike | None):
        raise InputError(f"`{keyword}` must be a file, not {file!r}")
    return None if file is None else Path(file)


FORMAT = 1
"""The version of the file. It rises when a key changes its meaning or goes."""
_KIND = "logitext test result"
_MOST_CHARACTERS = 200_000_000


class _SavedResult(BaseModel):
    kind: str = _KIND
    format: int = FORMAT
    policy: str
    model: str
    accuracy: dict[str, float]
    rows: int
    rows_hash: str
    input_hashes: dict[str, str]
    wrong: list[tuple[NonNegativeInt, str, Value | None]]
    """Each wrong verdict: its row's rank, its output and its value."""


def read_baseline(path: Path, doc: Document, labelled: Labelled) -> Sequence[Outcome]:
    """Return the earlier verdict on each row, or raise if other rows were saved."""
    saved = _read(path)
    order, rows_hash, inputs = _ranked(doc, labelled)
    are_alike = all(saved.input_hashes.get(name, own) == own for name, own in inputs.items())
    if saved.rows_hash != rows_hash or not are_alike:
        before, now = saved.rows, len(order)
        how = "a message, an input or a label" if before == now else f"{before} then, {now} now"
        raise InputError(
            f"{path} was saved for other rows ({how}), so its scores cannot be compared; "
            "test the earlier policy on these rows, and save that result"
        )
    outcomes: list[dict[str, Value | None]] = [dict(row.labels) for row in labelled.rows]
    for rank, output, verdict in saved.wrong:
        if rank >= len(order) or output not in outcomes[order[rank]]:
            raise InputError(f"{path} is damaged: it lists a verdict that has no label")
        outcomes[order[rank]][output] = verdict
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
    saved = _SavedResult(
        policy=f"sha256:{doc.digest}",
        model=result.model,
        accuracy={name: round(each.accuracy.value, 4) for name, each in result.scores.items()},
        rows=len(order),
        rows_hash=rows_hash,
        input_hashes=inputs,
        wrong=[
            (rank, output, result.verdicts[place][output])
            for rank, place in enumerate(order)
            for output, label in labelled.rows[place].labels.items()
            if result.verdicts[place][output] != label
        ],
    )
    lines = ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in saved)
    replace_file(path, [f"{{\n{lines}\n}}\n".encode()])


def _read(path: Path) -> _SavedResult:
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
    try:
        return _SavedResult.model_validate(record)
    except ValidationError as error:
        field = error.errors()[0]["loc"][0]
        raise InputError(f"{path} is damaged: it has no valid `{field}`") from None


def _ranked(doc: Document, labelled: Labelled) -> tuple[Sequence[int], str, dict[str, str]]:
    """Return the rows' places in the fixed order, a hash of texts and labels, and each input's.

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
