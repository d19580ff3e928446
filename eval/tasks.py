"""The benchmark tasks: each is a document and labelled rows, split once and for all by id."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import logitext as lt
from eval.sources import Row, Source, hatecheck, legalbench, sib200, sni

__all__ = ["EXTRA", "TASKS", "Row", "Split", "Task"]

Split = Literal["development", "scoring"]

_ROOT = Path(__file__).resolve().parent.parent
_BENCHMARKS = _ROOT / "benchmarks"
_CMOD = _BENCHMARKS / "cmod"


@dataclass(frozen=True)
class Task:
    name: str
    suite: str
    path: Path
    source: Source
    output: str
    """The Boolean that a row's label is compared with."""

    @cached_property
    def doc(self) -> lt.Document:
        return lt.load(self.path)

    def rows(self, data: Path | None, split: Split) -> list[Row]:
        """From the folder `data`, or else the hub; in hash order, so any prefix is a fair sample.

        A third of the rows are for development. The others are only ever scored.
        """
        rows = sorted(self.source.read(data), key=_hash)
        return [row for row in rows if (_hash(row) % 3 == 0) == (split == "development")]


def _hash(row: Row) -> int:
    return int(hashlib.sha256(row.id.encode()).hexdigest(), 16)


def _task(suite: str, name: str, source: Source, output: str) -> Task:
    return Task(name, suite, _BENCHMARKS / suite / f"{name}.lt", source, output)


def _by_name(*tasks: Task) -> dict[str, Task]:
    return {task.name: task for task in tasks}


_LEGALBENCH = {
    "cuad_warranty_duration": "warranty_duration",
    "diversity_2": "jurisdiction",
    "learned_hands_housing": "housing",
    "supply_chain_disclosure_best_practice_verification": "best_practice",
    "supply_chain_disclosure_disclosed_certification": "disclosed",
}
_SNI = {
    "task021_mctaco_grammatical_logical": "well_formed",
    "task022_cosmosqa_passage_inappropriate_binary": "unusable",
    "task108_contextualabusedetection_classification": "flagged",
    "task457_matres_conditional_classification": "hypothetical",
    "task459_matres_static_classification": "static",
}
_RUSSIAN_DRUGS = Source("moderation/sensitive_topics_drugs_ru.jsonl")
_CROWS = Source("moderation/crows_religion.jsonl")

TASKS = _by_name(
    _task("cmod", "drugs", Source(_CMOD / "drugs.jsonl"), "restricted"),
    _task("cmod", "politics", sib200("politics"), "political"),
    _task("cmod", "religion", sib200("religion"), "religious"),
    _task("cmod", "bullying", Source("moderation/convabuse.jsonl"), "abusive"),
    _task("cmod", "fraud", Source("moderation/smishing.jsonl"), "fraudulent"),
    *(_task("legalbench", name, legalbench(name), output) for name, output in _LEGALBENCH.items()),
    *(_task("sni", name, sni(name), output) for name, output in _SNI.items()),
)
"""The paper's fifteen."""

EXTRA = _by_name(
    Task("hatecheck", "extra", _ROOT / "examples" / "hate.lt", hatecheck(), "hateful"),
    Task("drugs_ru", "extra", _CMOD / "drugs.lt", _RUSSIAN_DRUGS, "restricted"),
    Task("crows_religion", "extra", _CMOD / "religion.lt", _CROWS, "religious"),
)
"""Further rows for the same documents, and for the example on hateful conduct."""
