"""The experiments. Each module says which `series` to measure, and how to `report` their rows."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from typing import Protocol

from eval.results import Results
from eval.running import Series
from eval.settings import Settings
from eval.tables import Part


class Experiment(Protocol):
    def series(self, settings: Settings) -> Iterator[Series]: ...

    def report(self, results: Results) -> Iterator[Part]:
        """Yield its section of the docs. It is only called when some rows are saved."""


EXPERIMENTS: dict[str, Experiment] = {
    module.name.replace("_", "-"): import_module(f"{__name__}.{module.name}")
    for module in iter_modules(__path__)
}
