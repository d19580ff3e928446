"""Classify a pandas DataFrame or Series. Only a program that uses pandas imports this."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeGuard

import pandas as pd

from logitext.classifying.classify import Classification
from logitext.classifying.run import Run
from logitext.classifying.values import check_given
from logitext.errors import InputError
from logitext.language.document import Document
from logitext.monitor.turns import judge_class
from logitext.reports.results import ResultColumns
from logitext.tables.columns import chosen_columns
from logitext.tables.fields import sample_of
from logitext.tables.grid import distinct_names
from logitext.tables.messages import MessageColumns, wanted_columns
from logitext.tables.rows import LOOK_AHEAD, MESSAGE_COLUMN


def is_frame(data: object) -> TypeGuard["pd.DataFrame | pd.Series[Any]"]:
    return isinstance(data, pd.DataFrame | pd.Series)


class FrameClassification(Classification):
    """A verdict for each row, in order; or, from `to_frame`, all of them beside their rows."""

    def __init__(
        self,
        doc: Document,
        data: "pd.DataFrame | pd.Series[Any]",
        columns: Mapping[str, object] | None,
        given: Mapping[str, object] | None,
        run: Run,
        *,
        evidence: bool = False,
    ) -> None:
        given = check_given(doc, given)
        chosen = chosen_columns(columns)
        if isinstance(data, pd.Series):
            data = data.to_frame(MESSAGE_COLUMN if data.name is None else data.name)
            unfilled = [name for name in doc.texts if name not in given]
            chosen = chosen or dict.fromkeys(unfilled[:1], str(data.columns[0]))
        self._frame, self._evidence = data, evidence
        self._names = distinct_names([str(column) for column in data.columns])
        # Only a number's notation calls for a look at every row.
        rows = self._rows(data if doc.sums else data.head(LOOK_AHEAD), self._names)
        sample = sample_of(rows, wanted_columns(doc, chosen))
        source = MessageColumns(doc, self._names, sample, chosen, given)
        used = source.used(self._names)
        messages = map(source.message, self._rows(data, used))
        super().__init__(doc, messages, given, run, judge_class(doc), evidence=evidence)

    def to_frame(self) -> pd.DataFrame:
        """A copy of the data with the result columns added. An unknown output is `pd.NA`."""
        columns = ResultColumns(self.doc, self._names, evidence=self._evidence)
        rows = [columns.cells(verdict) for verdict in self]
        if len(rows) != len(self._frame):
            raise InputError("some verdicts were already taken; call `classify` again")
        results = pd.DataFrame(rows, columns=columns.ours).astype(columns.types)
        # Bare arrays go by position, so a repeated index label cannot mix rows up.
        return self._frame.assign(**{name: results[name].array for name in columns.ours})

    def _rows(self, frame: pd.DataFrame, names: Sequence[str]) -> Iterator[dict[str, object]]:
        part = frame.iloc[:, [self._names.index(name) for name in names]].astype(object)
        for _, *cells in part.where(part.notna(), None).itertuples(name=None):
            yield dict(zip(names, cells, strict=True))
