"""What the workbench keeps for each policy between requests, and what outlasts a restart."""

import asyncio
import logging
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_state_path
from pydantic import BaseModel, ValidationError

from logitext.analysis.diff import diff
from logitext.classifying.values import check_given
from logitext.errors import InputError
from logitext.files import replace_file
from logitext.language.document import Document, Value
from logitext.language.loading import load
from logitext.models.store import digest
from logitext.server.policies import Policies, Policy, PolicyVersion
from logitext.server.problems import Code, Problem
from logitext.server.settings import Settings
from logitext.server.workbench.analyses import SuiteRun
from logitext.server.workbench.datasets import Choices, Dataset, MessageFile, read_messages
from logitext.server.workbench.layout import Basis
from logitext.server.workbench.work import Work
from logitext.tables.label_file import Cells, LabelFile, MessageKey
from logitext.tables.labels import label_names
from logitext.tables.reading import Table
from logitext.tables.rows import fold

_log = logging.getLogger(__name__)

# A browser wakes the timers of a hidden tab once a minute.
SECONDS_UNATTENDED = 120.0


class Session(BaseModel):
    """Where the user stopped with one policy. It holds no message."""

    format: Literal[1] = 1
    is_made_here: bool = False
    draft: str | None = None
    """The text of a policy that has never been saved."""
    messages: MessageFile | None = None
    label_file: Path | None = None


def _sessions_of(folder: Path) -> Path:
    """Not in the folder itself, where a clone of someone's repository could bring one along."""
    return user_state_path("logitext") / "workbench" / digest(str(folder.resolve()))


class Workspace:
    def __init__(self, policy: Policy) -> None:
        self.policy, self.id = policy, digest(str(policy.path))
        self.dataset: Dataset | None = None
        self.works: dict[str, Work[Any]] = {}
        """The latest of each kind."""
        self.suites: dict[str, SuiteRun] = {}
        self.label_fault: str | None = None
        self.unused_labels: Mapping[str, int] = {}
        """How many labels the file has under each name that the policy no longer has."""
        self.session, self._may_reopen = Session(), True
        self._session_file = _sessions_of(policy.path.parent) / f"{policy.path.name}.json"
        self._labels: LabelFile | None = None
        self._new_names: dict[str, str] = {}
        """Of renamed outputs, for labels that were on their way."""
        self._opening = asyncio.Lock()
        with suppress(OSError, ValidationError):
            self.session = Session.model_validate_json(self._session_file.read_bytes())

    def remember(self, **changes: object) -> None:
        self.session = self.session.model_copy(update=changes)
        try:
            self._session_file.parent.mkdir(parents=True, exist_ok=True)
            replace_file(self._session_file, [self.session.model_dump_json().encode()], mode=0o600)
        except (OSError, ValueError) as error:
            _log.warning("the workbench will not find its place after a restart: %s", error)

    def served(self) -> PolicyVersion:
        if not self.policy.is_served:
            raise InputError("save the policy first")
        return self.policy.version

    def is_current(self) -> bool:
        """The rows were read under the version that is being served."""
        return self.dataset is not None and self.dataset.basis == Basis.of(self.served())

    async def open(self, file: MessageFile, path: Path) -> None:
        """Read a file. If it is the last one again, it keeps its columns and its rows' numbers."""
        async with self._opening:
            table, notes = await asyncio.to_thread(read_messages, file, path, self.served().doc)
            last = self.session.messages
            if last and (last.digest, last.reading) == (file.digest, file.reading):
                file.choices, file.source = last.choices, last.source
            await self._read_rows(file, table, notes)

    async def reopen(self) -> None:
        """Go back, once, to the last file, and again whenever labels must follow an output."""
        if self.dataset and not set(self.dataset.doc.outputs) <= set(self.served().doc.outputs):
            await self.catch_up()
        if self._may_reopen and self.policy.is_served:
            self._may_reopen = False
            if (last := self.session.messages) and last.path and not self._opening.locked():
                with suppress(InputError):  # The page then asks for it.
                    file = MessageFile(name=last.name, path=last.path, reading=last.reading)
                    await self.open(file, last.path)

    async def catch_up(self) -> None:
        """Read the open file's rows again if another version is served now."""
        async with self._opening:
            if (old := self.opened()) and not self.is_current():
                await self._read_rows(old.file, old.table, old.reader_notes)

    async def choose(self, choices: Choices) -> None:
        async with self._opening:
            old = self.opened()
            file = old.file.model_copy(update={"choices": choices, "source": secrets.token_hex()})
            await self._read_rows(file, old.table, old.reader_notes)

    async def _read_rows(self, file: MessageFile, table: Table, notes: list[str]) -> None:
        """Read them under the version that is being served. None has a verdict yet."""
        old, labels_name = self.dataset, self.label_path.name
        renamed = await asyncio.to_thread(_renamed, old.doc, self.served().doc) if old else {}
        for was, name in renamed.items():
            _follow_output(file, table, was, name)
        dataset = await asyncio.to_thread(Dataset, file, table, notes, self.served(), labels_name)
        is_other_file = not old or old.file.source != file.source
        for kind in ("messages", "effect", *["rewordings"] * is_other_file):
            await self.stop(kind)
            self.works.pop(kind, None)
        self.dataset, self._new_names = dataset, self._new_names | renamed
        with suppress(InputError):  # The page then offers to do it.
            for was in renamed.keys() & self.labels().unused(dataset.doc):
                self.labels().rename(was, renamed[was])
        self.take_labels()  # last, as one may be made during any wait
        self.remember(messages=file)
        self._may_reopen = False

    @property
    def label_path(self) -> Path:
        return self.session.label_file or self.policy.path.with_suffix(".labels.csv")

    def labels(self, name: str | None = None) -> LabelFile:
        """The file that labels go to, or another one beside the policy."""
        if name and name != self.label_path.name:
            return LabelFile(self.policy.path.with_name(name))
        if not self._labels or self._labels.path != self.label_path:
            self._labels = LabelFile(self.label_path)
        return self._labels

    def take_labels(self) -> None:
        faults: list[str] = []
        try:
            if self.dataset:
                self.unused_labels = self.labels().unused(self.dataset.doc)
                self.dataset.take_labels(self.labels().read(self.dataset.doc, faults.append))
        except InputError as error:
            faults.append(f"Your labels cannot be read or saved: {error}")
        self.label_fault = next(iter(faults), None)

    def opened(self) -> Dataset:
        """The dataset, with the labels as they are on disk now."""
        if not self.dataset:
            raise Problem(Code.NOT_FOUND, "no file of messages is open; open one under Messages")
        if not self._labels or self._labels.has_changed:
            self.take_labels()
        return self.dataset

    async def label(self, file: str, message: Cells, by_id: Mapping[str, Value | None]) -> None:
        """It needs no dataset, so that a label which waited out a restart can be saved at once."""
        doc = self.opened().doc if self.dataset else self.served().doc
        names = {id: name for name, id in label_names(doc).items()}
        names = {was: name for was, name in self._new_names.items() if name in doc.outputs} | names
        for id in by_id.keys() - names.keys():
            raise InputError(f"the policy has no output or true-or-false clause `{id}`")
        labels = {names[id]: value for id, value in by_id.items()}
        check_given(doc, {name: value for name, value in labels.items() if value is not None})
        if not any((key := MessageKey.of(doc, message)).texts):
            raise InputError("the row has no message to label")
        if self.dataset and file == self.label_path.name:
            key = self.dataset.filed_as.get(key, key)
        # Another program may hold the file's lock.
        await asyncio.to_thread(self.labels(file).write, doc, key, message, labels)
        self.take_labels()

    def is_busy(self, kind: str) -> bool:
        return kind in self.works and self.works[kind].is_running

    async def stop(self, kind: str, cause: str = "you asked") -> None:
        if kind in self.works:
            await self.works[kind].stop(cause)


def _renamed(old: Document, new: Document) -> dict[str, str]:
    """The new name of each output whose labels still mean what they did."""
    gone, come = ([n for n in a.outputs if n not in b.outputs] for a, b in ((old, new), (new, old)))
    # A named value says what it means. `true` does so only while the logic stays the same.
    if len(gone) == len(come) == 1 and old.choices.get(gone[0], ()) == new.choices.get(come[0]):
        return {gone[0]: come[0]}
    with suppress(InputError):  # Not any two versions can be compared.
        changes = diff(old, new).outputs if gone and come else {}
        return {changes[name].old_name: name for name in come if name in changes}
    return {}


def _follow_output(file: MessageFile, table: Table, was: str, name: str) -> None:
    """The column that held an output's labels under its old name goes on holding them."""
    columns, meanings = file.choices.columns, file.choices.meanings
    namesakes = (each for each in table.columns if fold(each) in (fold(was), fold(f"{was}_label")))
    if (column := columns.pop(was, next(namesakes, None))) is not None:
        columns[name] = column
    if was in meanings:
        meanings[name] = meanings.pop(was)


class Workspaces:
    def __init__(self, policies: Policies, settings: Settings) -> None:
        self._policies, self._settings = policies, settings
        first = next(iter(policies), None)
        self._folder = first.path.parent if first else Path.cwd()
        self._label_file = settings.labels and LabelFile(Path(settings.labels).absolute()).path
        self._by_name: dict[str, Workspace] = {}
        self._waiting: asyncio.Task[None] | None = None
        if path := settings.messages and Path(settings.messages).absolute():
            self._messages = MessageFile(name=path.name, path=path)
            # A file that cannot be read is refused now, and opened when a page asks.
            read_messages(self._messages, path, first.version.doc if first else None)
        for policy in policies:
            self._add(Workspace(policy))
        if settings.has_local_workbench:
            for file in sorted(_sessions_of(self._folder).glob("*.lt.json")):
                self._restore(Workspace(policies.unserved(self._folder / file.stem)))

    def __iter__(self) -> Iterator[Workspace]:
        return iter(list(self._by_name.values()))

    async def new(self, file_name: str, text: str, *, replace: bool) -> Workspace:
        """For a policy that is to lie beside the first one. It can `replace` only a draft."""
        policy = self._policies.unserved(self._folder / file_name)
        earlier = self._by_name.get(policy.name)
        if os.path.lexists(policy.path) or (earlier and earlier.policy.is_served):
            raise InputError(f"there is a {file_name} already; choose another name")
        if earlier and not replace:
            raise Problem(Code.CONFLICT, f"there is an unsaved draft of {file_name} already")
        if earlier:
            await earlier.stop("drafting")
        self._add(workspace := Workspace(policy))
        workspace.remember(is_made_here=True, draft=text)
        return workspace

    def serve(self, workspace: Workspace) -> None:
        self._policies.add(workspace.policy, load(workspace.policy.path))
        workspace.remember(draft=None)

    def find(self, name: str) -> Workspace | None:
        """Any request for one shows that a page is still open."""
        if self._waiting:
            self._waiting.cancel()
        self._waiting = asyncio.create_task(self._stop_when_unattended())
        return self._by_name.get(name)

    async def named(self, name: str) -> Workspace:
        return self.find(name) or self._by_name[self._policies.named(name).name]

    def _add(self, workspace: Workspace) -> None:
        """Every policy gets the settings' messages. Only the first gets their file of labels."""
        session = workspace.session
        if self._settings.messages:
            is_last = session.messages and session.messages.path == self._messages.path
            session.messages = session.messages if is_last else self._messages.model_copy(deep=True)
        session.label_file, self._label_file = self._label_file or session.label_file, None
        self._by_name[workspace.policy.name] = workspace

    def _restore(self, workspace: Workspace) -> None:
        """A policy that was made here is served again. A draft or a broken one is only listed."""
        session, policy = workspace.session, workspace.policy
        is_kept = session.draft is not None or policy.path.exists()
        if session.is_made_here and is_kept and policy.name not in self._by_name:
            self._add(workspace)
            if session.draft is None:
                with suppress(InputError):
                    self.serve(workspace)

    async def _stop_when_unattended(self) -> None:
        """Nobody is left to pay for. A tuning has its own budget, and is worth coming back to."""
        await asyncio.sleep(SECONDS_UNATTENDED)
        for workspace in self:
            for kind in workspace.works.keys() - {"tuning"}:
                await workspace.stop(kind, "no page was open")
