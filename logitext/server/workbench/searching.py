"""Choose the rows of the page's table, and put them in order."""

from itertools import takewhile
from typing import Literal

from pydantic import BaseModel, StrictBool

from logitext.analysis.testing import doubts
from logitext.classifying.labelled import teaching_order
from logitext.server.workbench.datasets import Dataset, Entry
from logitext.server.workbench.previews import verdict_record
from logitext.tables.cells import as_text

Having = tuple[str, StrictBool | str | None]
"""A variable with a value, or with `None` for unknown."""

_DOUBTFUL = 0.2
# Spreading rows over the clauses is dear, and nobody labels more than this in one pass.
_MOST_SPREAD = 400


class RowSearch(BaseModel):
    words: str = ""
    only: Literal["", "unlabelled", "labelled", "wrong", "doubtful"] = ""
    verdict: Having | None = None
    label: Having | None = None
    clause: Having | None = None
    blamed: str | None = None
    """A clause that helped to decide a wrong verdict."""
    order: Literal["instructive", "file"] = "instructive"

    def ids(self, dataset: Dataset) -> list[int]:
        found = dataset.entries.copy()

        def teaches_nothing(entry: Entry) -> bool:
            return entry.is_copy or entry.is_labelled

        match self.only:
            case "labelled" | "unlabelled":
                found = [each for each in found if each.is_labelled == (self.only == "labelled")]
            case "wrong":
                found = [each for each in found if each.wrong_outputs()]
            case "doubtful":
                found = [each for each in found if each.doubt > _DOUBTFUL]
        if self.label:
            found = [each for each in found if each.label(self.label[0]) == self.label[1]]
        for having in filter(None, (self.verdict, self.clause)):
            found = [each for each in found if each.has(*having)]
        if self.blamed:
            found = [each for each in found if _blames(each, self.blamed)]
        if words := self.words.casefold():
            found = [each for each in found if words in _words(each).casefold()]
        if self.order == "instructive":
            # Rows that wait for a slow judge would hide all that it has done.
            found.sort(key=lambda each: (each.verdict is None, teaches_nothing(each), -each.doubt))
            first = takewhile(lambda entry: not teaches_nothing(entry), found[:_MOST_SPREAD])
            order = teaching_order(each.verdict for each in first if each.verdict)
            found[: len(order)] = [found[place] for place in order]
        return [entry.id for entry in found]


def entry_record(entry: Entry) -> dict[str, object]:
    return {
        "id": entry.id,
        "message": {name: as_text(cell) for name, cell in entry.message.items()},
        "given": entry.given_labels,
        "own": {**entry.own_labels, **entry.corrections},
        "verdict": entry.verdict and verdict_record(entry.verdict),
    }


def _words(entry: Entry) -> str:
    return "\n".join(map(as_text, entry.message.values()))


def _blames(entry: Entry, leaf: str) -> bool:
    verdict = entry.verdict
    return any(verdict and leaf in doubts(verdict, name) for name in entry.wrong_outputs())
