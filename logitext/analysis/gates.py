"""Hold a test to floors for its scores, and to a saved earlier result."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path

from logitext.analysis.baseline import read_baseline, require_replaceable, write_baseline
from logitext.analysis.scores import Scores
from logitext.analysis.testing import Assessment, Shortfall, score
from logitext.classifying.explanation import show
from logitext.classifying.labelled import Labelled
from logitext.errors import InputError
from logitext.language.diagnostics import listed
from logitext.language.document import Document, Value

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
        """Add what falls short. A result that fails or was cut short is too low a bar to save."""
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
        """Accuracy is a weighted mean of the recalls, so it cannot fall further than they do."""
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
