"""What one run or report is asked to do, and with which models."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import logitext as lt
from eval.prompting import Prompter
from eval.rows import ROOT, digest


@dataclass(frozen=True)
class Settings:
    """Each field but `prompter` is the option of the same name, where it is described."""

    model: lt.Model
    prompter: Prompter
    scorer: lt.Model | None = None
    data: Path | None = None
    results: Path = ROOT / "eval" / "results"
    work: Path = ROOT / ".eval"
    split: str = "scoring"
    task: Sequence[str] = ()
    method: Sequence[str] = ()
    rows: int | None = None
    block: int = 25
    seconds: float | None = None
    against: Sequence[Path] = ()
    peers: Path | None = None
    again: bool = False

    @property
    def store(self) -> Path:
        """Not the user's own, whose earlier answers would flatter the times."""
        return self.work / "store"

    @property
    def judge(self) -> str:
        """The model's name and a hash of its identity, which may hold a server's address."""
        identity = self.model.judge_identity() or self.model.name
        return f"{self.model.name} {digest(identity)}"

    @property
    def judge_and_writer(self) -> str:
        return f"{self.judge}, writing {digest(self.model.writer_identity())}"

    @property
    def folder(self) -> Path:
        if self.data is None:
            raise lt.InputError("this experiment reads its rows from a folder; name it in --data")
        return self.data

    def tasks(self, usual: Collection[str], on_request: Collection[str] = ()) -> list[str]:
        """Return the tasks that were named, or else the usual ones."""
        return _chosen("task", self.task, usual, on_request)

    def methods(self, usual: Collection[str], on_request: Collection[str] = ()) -> list[str]:
        return _chosen("method", self.method, usual, on_request)


def _chosen(
    kind: str, named: Sequence[str], usual: Collection[str], on_request: Collection[str]
) -> list[str]:
    known = [*usual, *on_request]
    for name in named:
        if name not in known:
            raise lt.InputError(f"this experiment has no {kind} `{name}`: use {', '.join(known)}")
    return list(named or usual)
