"""What the workbench keeps for each policy between requests, in memory alone."""

import asyncio
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from logitext.errors import InputError
from logitext.language.loading import load
from logitext.server.policies import Policies, Policy, PolicyVersion
from logitext.server.problems import Code, Problem
from logitext.server.settings import Settings
from logitext.server.workbench.datasets import Dataset, MessageFile
from logitext.server.workbench.previews import Basis
from logitext.server.workbench.suites import SuiteRun
from logitext.server.workbench.work import Work
from logitext.tables.label_file import LabelFile

# A browser wakes the timers of a hidden tab once a minute.
SECONDS_UNATTENDED = 120.0


@dataclass(eq=False)
class Workspace:
    policy: Policy
    file: MessageFile | None = None
    label_file: LabelFile | None = None
    dataset: Dataset | None = None
    uploads: dict[tuple[str, int], bytearray] = field(default_factory=dict)
    """The pieces of the latest, under its name and size."""
    first_text: str = ""
    """Of a policy that has never been saved."""
    works: dict[str, Work[Any]] = field(default_factory=dict)
    """The latest of each kind."""
    suites: list[SuiteRun] = field(default_factory=list)
    """The latest, after the one that stays on show until the latest has a case."""
    _opening: asyncio.Lock = field(default_factory=asyncio.Lock)

    def served(self) -> PolicyVersion:
        if not self.policy.is_served:
            raise InputError("save the policy first")
        return self.policy.version

    def is_current(self) -> bool:
        """The rows were read under the version that is being served."""
        basis = Basis.of(self.served(), self.policy)
        return self.dataset is not None and Basis.of(self.dataset.version, self.policy) == basis

    async def open(self, file: MessageFile) -> None:
        """Read its rows under the version that is being served. None has a verdict yet."""
        async with self._opening:
            dataset = await asyncio.to_thread(Dataset, file, self.served())
            outgrown = ("messages", "effect", *(() if file is self.file else ("rewordings",)))
            for kind in outgrown:
                await self.stop(kind)
                self.works.pop(kind, None)
            dataset.take_labels(self.label_file)  # last, as one may be made during any wait
            self.file, self.dataset = file, dataset

    def is_busy(self, kind: str) -> bool:
        return kind in self.works and self.works[kind].is_running

    def progress(self, kind: str) -> dict[str, object] | None:
        return self.works[kind].record() if kind in self.works else None

    async def stop(self, kind: str, cause: str = "you asked") -> None:
        if kind in self.works:
            await self.works[kind].stop(cause)


class Workspaces:
    def __init__(self, policies: Policies, settings: Settings) -> None:
        self._policies = policies
        first = next(iter(policies), None)
        self._folder = first.path.parent if first else Path.cwd()
        doc = first.version.doc if first else None
        self._file = MessageFile.read(Path(settings.messages), doc) if settings.messages else None
        self._label_file = LabelFile(Path(settings.labels)) if settings.labels else None
        self._by_name: dict[str, Workspace] = {}
        for policy in policies:
            self._by_name[policy.name] = Workspace(policy)
            self._furnish(self._by_name[policy.name])
        self._waiting: asyncio.Task[None] | None = None

    def __iter__(self) -> Iterator[Workspace]:
        return iter(list(self._by_name.values()))

    async def new(self, file_name: str, *, replace: bool) -> Workspace:
        """For a policy that is to lie beside the first one. It can `replace` only a draft."""
        policy = self._policies.unserved(self._folder / file_name)
        earlier = self._by_name.get(policy.name)
        if os.path.lexists(policy.path) or (earlier and earlier.policy.is_served):
            raise InputError(f"there is a {file_name} already; choose another name")
        if earlier and not replace:
            raise Problem(Code.CONFLICT, f"there is an unsaved draft of {file_name} already")
        if earlier:
            await earlier.stop("drafting")
        self._by_name[policy.name] = Workspace(policy)
        return self._by_name[policy.name]

    def serve(self, workspace: Workspace) -> None:
        self._policies.add(workspace.policy, load(workspace.policy.path))
        workspace.policy.announce()
        self._furnish(workspace)

    async def named(self, name: str) -> Workspace:
        """Any request for one shows that a page is still open."""
        if self._waiting:
            self._waiting.cancel()
        self._waiting = asyncio.create_task(self._stop_when_unattended())
        return self._by_name.get(name) or self._by_name[self._policies.named(name).name]

    def _furnish(self, workspace: Workspace) -> None:
        """Every policy gets the settings' messages. Labels are for one policy's outputs."""
        workspace.file = self._file
        workspace.label_file, self._label_file = self._label_file, None

    async def _stop_when_unattended(self) -> None:
        """Nobody is left to pay for. A tuning has its own budget, and is worth coming back to."""
        await asyncio.sleep(SECONDS_UNATTENDED)
        for workspace in self:
            for kind in workspace.works.keys() - {"tuning"}:
                await workspace.stop(kind, "no page was open")
