"""The experiments. Each module says which `series` to measure, and how to `report` their rows."""

from collections.abc import Iterator
from typing import Protocol

from eval.experiments import (
    as_written,
    clauses,
    costs,
    evidence,
    fairness,
    gaps,
    learning,
    misjudged,
    race,
    reasons,
    simulated,
    speed,
    steering,
    streams,
    tcg,
    te,
    tig,
    tuned,
)
from eval.results import Results
from eval.running import Series
from eval.settings import Settings
from eval.tables import Part


class Experiment(Protocol):
    def series(self, settings: Settings) -> Iterator[Series]: ...

    def report(self, results: Results) -> Iterator[Part]:
        """Yield its section of the docs. It is only called when some rows are saved."""


EXPERIMENTS: dict[str, Experiment] = {
    "as-written": as_written,
    "steering": steering,
    "reasons": reasons,
    "tuned": tuned,
    "clauses": clauses,
    "streams": streams,
    "misjudged": misjudged,
    "learning": learning,
    "te": te,
    "tig": tig,
    "tcg": tcg,
    "gaps": gaps,
    "simulated": simulated,
    "evidence": evidence,
    "costs": costs,
    "fairness": fairness,
    "speed": speed,
    "race": race,
}
