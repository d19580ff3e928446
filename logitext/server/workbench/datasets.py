"""A file of the user's own messages under one version of a policy, with verdicts and labels."""

import math
import secrets
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from pathlib import Path

from logitext.classifying.judging import Judge
from logitext.classifying.labelled import Labelled, LabelledRow, doubt
from logitext.classifying.run import Options, Run
from logitext.classifying.verdict import Verdict
from logitext.errors import InputError, SettingNeeded
from logitext.files import writing_to
from logitext.language.document import Document, Value
from logitext.models.store import digest
from logitext.server.policies import PolicyVersion
from logitext.server.workbench.work import Work
from logitext.tables.label_file import Cells, LabelFile, MessageKey
from logitext.tables.labels import header_names, read_labelled
from logitext.tables.messages import MessageColumns
from logitext.tables.reading import Table, read_table

MOST_ROWS = 200_000
MOST_BYTES = 100 * 2**20
# The embedded model answers in the order of asking, so a message that is tried waits this long.
_SECONDS_A_TURN = 3


@dataclass(frozen=True)
class MessageFile:
    """A table in memory, with what its reader remarked and the columns that the user chose."""

    table: Table
    notes: Sequence[str]
    chosen: Mapping[str, str] = field(default_factory=dict)
    """By variable. An output's column holds its labels, and is empty if they are to be ignored."""
    id: str = field(init=False, default_factory=secrets.token_hex)

    @classmethod
    def read(cls, path: Path, doc: Document | None) -> "MessageFile":
        notes: list[str] = []
        names = header_names(doc, None, {}) if doc else ()
        table = read_table(path, names=names, notify=notes.append)
        if not table.size or table.size > MOST_ROWS:
            size = table.size or 0
            raise InputError(f"{path} has {size:,} rows; the workbench takes 1 to {MOST_ROWS:,}")
        rows = list(table)
        notes = [note.removeprefix(f"{path}: ") for note in notes]
        return cls(replace(table, name=path.name, _read=rows.__iter__), notes)

    @classmethod
    def of_upload(cls, name: str, content: bytes | bytearray, doc: Document) -> "MessageFile":
        """The readers need a file, so it lies in a private folder for as long as it is read."""
        with writing_to("a temporary file"), tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, name)).write_bytes(content)
            try:
                return cls.read(path, doc)
            except InputError as error:
                raise InputError(str(error).replace(str(path), name)) from None


@dataclass(eq=False, slots=True)
class Entry:
    """One row of the page's table."""

    id: int
    message: Mapping[str, object]
    given_labels: Mapping[str, Value]
    """Those that came with the file."""
    is_copy: bool
    own_labels: Mapping[str, Value] = field(default_factory=dict)
    """Those that were made in the workbench. They prevail."""
    corrections: Mapping[str, Value] = field(default_factory=dict)
    """The right values of clauses."""
    verdict: Verdict | None = None
    doubt: float = -1.0

    def label(self, name: str) -> Value | None:
        return self.own_labels.get(name, self.given_labels.get(name))

    def has(self, name: str, value: Value | None) -> bool:
        """It was judged to have this value, where `None` is unknown."""
        return self.verdict is not None and self.verdict.get(name, ...) == value

    def wrong_outputs(self) -> list[str]:
        judged = self.verdict.items() if self.verdict and self.is_labelled else ()
        return [name for name, value in judged if self.label(name) not in (None, value)]

    @property
    def is_labelled(self) -> bool:
        return bool(self.given_labels or self.own_labels)


class Dataset:
    def __init__(self, file: MessageFile, version: PolicyVersion) -> None:
        self.id = secrets.token_hex(8)
        self.version, self.doc = version, version.doc
        self.entries: list[Entry] = []
        self.notes = list(file.notes)
        self.label_faults: list[str] = []
        """Why some of the user's labels are left out."""
        self.labelling, self._file = file.id, file
        """It stands for the messages and all their labels, whatever the policy's version."""
        self.problem: str | None = None
        """Why the file gives no messages for this policy."""
        self.revision = 0
        """It rises with every change of a verdict or a label."""
        self._copies: defaultdict[object, dict[MessageKey, list[Entry]]] = defaultdict(dict)
        """The rows of each message, by its texts and then by its whole key."""
        self._filed_as: dict[MessageKey, MessageKey] = {}
        """For each message that the user has labelled, its key in the file of labels."""
        self._relabelled: dict[int, Entry] = {}
        try:
            self._read(file)
        except SettingNeeded as error:
            self.problem = error.advising(f"pick one for `{error.advice.variable}` under Columns")
        except InputError as error:
            self.problem = str(error)

    def take_labels(self, file: LabelFile | None) -> None:
        """A message that only the file of labels has becomes a row, so that its label counts."""
        self.label_faults = []
        try:
            found = file.read(self.doc, self.label_faults.append) if file else []
        except InputError as error:
            self.label_faults.append(f"your labels cannot be read: {error}")
            return
        for entry in self._relabelled.values():
            entry.own_labels = entry.corrections = {}
        self._relabelled, self._filed_as = {}, {}
        keys = [MessageKey.of(self.doc, message) for message, _ in found]
        taken = set(keys)
        for filed, (message, values) in zip(keys, found, strict=True):
            key = self._meant_by(filed, taken)
            self._filed_as[key] = filed
            for entry in self._copies[key.texts].get(key) or [self._add(message, {})]:
                if file and file.path.name == self._file.table.name:
                    entry.given_labels = {}  # They are an older copy of these.
                for name, value in values.items():
                    if name in self.doc.outputs:
                        entry.own_labels = {**entry.own_labels, name: value}
                    else:
                        entry.corrections = {**entry.corrections, name: value}
                self._relabelled[entry.id] = entry
        self.labelling = digest(self._file.id, repr(found))
        self.revision += 1

    def label(self, file: LabelFile, message: Cells, labels: Mapping[str, Value | None]) -> None:
        key = MessageKey.of(self.doc, message)
        if not all(key.texts):
            raise InputError("this row has no message to label")
        try:
            file.write(self.doc, self._filed_as.get(key, key), message, labels)
        finally:
            self.take_labels(file)

    async def judge(self, options: Options, work: Work[None]) -> None:
        """The labelled rows go first, as the scores wait for them. Unknown ones are asked anew."""
        waiting = [each for each in self.entries if not (each.verdict and each.verdict.known)]
        waiting.sort(key=lambda entry: not entry.is_labelled)
        work.done, work.total = len(self.entries) - len(waiting), len(self.entries)
        messages, remaining = [entry.message for entry in waiting], iter(waiting)
        async with self.run(options) as run, aclosing(in_turns(self.doc, run, messages)) as batches:
            async for verdicts in batches:
                for verdict, entry in zip(verdicts, remaining, strict=False):
                    entry.verdict, entry.doubt = verdict, doubt(verdict)
                self.revision += 1
                work.advance(len(verdicts))
                if run.stopped:
                    raise InputError(run.stopped)

    def run(self, options: Options) -> Run:
        return Run({**options, "tuning": self.version.tuning})

    def scored(self) -> tuple[list[Entry], Labelled]:
        """The rows that have a verdict and a label. A label that was made once counts once."""
        entries, rows, outputs = [], [], self.doc.outputs
        for entry in self.entries:
            if entry.verdict and (entry.given_labels or (entry.own_labels and not entry.is_copy)):
                labels = {**entry.given_labels, **entry.own_labels}
                entries.append(entry)
                rows.append(LabelledRow(entry.id + 1, entry.message, labels))
        found = tuple(name for name in outputs if any(name in row.labels for row in rows))
        corrected = (e for e in self._relabelled.values() if e.corrections and not e.is_copy)
        corrections = [LabelledRow(e.id + 1, e.message, e.corrections) for e in corrected]
        return entries, Labelled(rows, found, 0, corrections)

    def _read(self, file: MessageFile) -> None:
        doc, table, note = self.doc, file.table, self.notes.append
        variables = {n: c for n, c in file.chosen.items() if n in (*doc.texts, *doc.inputs)}
        source = MessageColumns(doc, table.columns, table.sample, variables, (), note)
        chosen = {name: file.chosen[name] for name in doc.outputs if name in file.chosen}
        named = {name: column for name, column in chosen.items() if column}
        rows: Iterable[LabelledRow] = (LabelledRow(n, source.message(c), {}) for n, c in table)
        try:
            if named or not chosen:
                columns = source.by_variable
                rows = read_labelled(doc, table, named, columns, {}, note, optional=True).rows
        except SettingNeeded as error:
            note(f"the file's labels are not used: {error.advising('pick one under Columns')}")
        except InputError as error:
            note(f"the file's labels are not used: {error}")
        for row in rows:
            self._add(row.message, row.labels)

    def _meant_by(self, filed: MessageKey, taken: set[MessageKey]) -> MessageKey:
        """A label that is older than one of the inputs goes to a message, if just one fits."""
        if filed in (alike := self._copies[filed.texts]):
            return filed
        fitting = [
            key
            for key in alike.keys() - taken
            if all(old in ("", new) for old, new in zip(filed.inputs, key.inputs, strict=True))
        ]
        return fitting[0] if len(fitting) == 1 else filed

    def _add(self, message: Cells, labels: Mapping[str, Value]) -> Entry:
        key = MessageKey.of(self.doc, message)
        copies = self._copies[key.texts].setdefault(key, [])
        copies.append(entry := Entry(len(self.entries), message, labels, is_copy=bool(copies)))
        self.entries.append(entry)
        return entry


async def in_turns(
    doc: Document, run: Run, messages: Sequence[object], seconds: float = math.inf
) -> AsyncGenerator[list[Verdict]]:
    """Their verdicts. A model on this machine gets only as many at a time as it soon finishes."""
    judge, done, end = Judge(doc, run), 0, time.monotonic() + seconds
    size = len(messages) if any(tier.model.remote for tier in judge.model.tiers) else 2
    while (turn := messages[done : done + size]) and (began := time.monotonic()) < end:
        async with aclosing(judge.verdicts(turn, {})) as batches:
            async for verdicts in batches:
                yield verdicts
        done += size
        size = 1 + int(size * min(4, _SECONDS_A_TURN / (time.monotonic() - began + 1e-3)))
