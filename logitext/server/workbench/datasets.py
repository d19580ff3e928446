"""A file of the user's own messages under one version of a policy, with verdicts and labels."""

import hashlib
import math
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, StrictBool

from logitext.analysis.testing import doubts
from logitext.classifying.chats import find_turn
from logitext.classifying.judging import Judge
from logitext.classifying.labelled import Labelled, LabelledRow, doubt, teaching_order
from logitext.classifying.run import Options, Run
from logitext.classifying.verdict import Verdict
from logitext.errors import InputError, SettingNeeded
from logitext.language.document import Document, Value
from logitext.models.store import digest
from logitext.server.policies import PolicyVersion
from logitext.server.workbench.layout import Basis, Record, layout_record, verdict_record
from logitext.server.workbench.work import Work
from logitext.tables.cells import as_text
from logitext.tables.fields import fields_of
from logitext.tables.label_file import Cells, MessageKey
from logitext.tables.labels import BadLabel, header_names, label_names, read_labelled
from logitext.tables.messages import MessageColumns
from logitext.tables.reading import Table, read_table

Having = tuple[str, StrictBool | str | None]
"""A variable with a value, or with `None` for unknown."""

MOST_ROWS = 200_000
# The embedded model finishes the messages of a batch together, so none shows before this.
_SECONDS_A_TURN = 3
_DOUBTFUL = 0.2
# Spreading rows over the clauses is dear, and nobody labels more than this in one pass.
_MOST_SPREAD = 400
_MOST_FOREIGN_LABELS = 20


class Choices(BaseModel):
    columns: dict[str, str] = {}
    """By variable. An output's column holds its labels, and is empty if they are to be ignored."""
    meanings: dict[str, dict[str, StrictBool | str]] = {}
    """By output, the value that each of the file's own words stands for."""


class MessageFile(BaseModel):
    """Which file is open and how it is read. It holds none of the messages."""

    name: str
    path: Path | None
    """Where it can be read again, which is not known of most uploads."""
    reading: dict[str, str] = {}
    """Its format, sheet and encoding, where the user has named them."""
    digest: str = ""
    choices: Choices = Choices()
    source: str = Field(default_factory=secrets.token_hex)
    """The numbers of rows mean the same for as long as this does."""


def read_messages(file: MessageFile, path: Path, doc: Document | None) -> tuple[Table, list[str]]:
    """The table in memory, and the reader's remarks. The file is given its digest."""
    notes: list[str] = []
    names = header_names(doc, None, {}) if doc else ()
    format, sheet, encoding = (file.reading.get(n) or None for n in ("format", "sheet", "encoding"))
    try:
        table = read_table(
            path, names=names, format=format, sheet=sheet, encoding=encoding, notify=notes.append
        )
        if not 0 < (size := table.size or 0) <= MOST_ROWS:
            raise InputError(f"{path} has {size:,} rows; the workbench takes 1 to {MOST_ROWS:,}")
        rows = list(table)
    except InputError as error:
        raise InputError(_for_the_page(error).replace(str(path), file.name)) from None
    file.digest = hashlib.sha256(path.read_bytes()).hexdigest()
    notes = [note.removeprefix(f"{path}: ") for note in notes]
    return replace(table, name=file.name, _read=rows.__iter__), notes


def _for_the_page(error: InputError) -> str:
    """Its words, with advice that names the page's controls."""
    if not isinstance(error, SettingNeeded):
        return str(error)
    if variable := error.advice.variable:
        return error.advising(f"pick a column for `{variable}` under Columns")
    return f"{error.cause}, or set the {error.advice.setting} under File settings"


@dataclass(eq=False, slots=True)
class Entry:
    """One row of the page's table."""

    id: int
    """Its number in the file."""
    message: Mapping[str, object]
    given_labels: Mapping[str, Value]
    """Those that came with the file."""
    copies: int = 1
    own_labels: dict[str, Value] = field(default_factory=dict)
    """Those that were made in the workbench. They prevail."""
    corrections: dict[str, Value] = field(default_factory=dict)
    """The right values of clauses."""
    verdict: Verdict | None = None
    doubt: float = -1.0

    @property
    def labels(self) -> dict[str, Value]:
        return {**self.given_labels, **self.own_labels}

    @property
    def is_labelled(self) -> bool:
        return bool(self.given_labels or self.own_labels)

    def wrong_outputs(self) -> list[str]:
        verdict = self.verdict
        return [name for name, label in self.labels.items() if verdict and verdict[name] != label]


class Dataset:
    """Each entry counts once in every figure. A repeat is an entry only if it brings a label."""

    def __init__(
        self,
        file: MessageFile,
        table: Table,
        notes: list[str],
        version: PolicyVersion,
        labels_name: str,
    ) -> None:
        self.file, self.table, self.reader_notes = file, table, notes
        self.version, self.doc = version, version.doc
        self.basis, self.ids = Basis.of(version), label_names(self.doc)
        self.layout = layout_record(version)
        self.entries: list[Entry] = []
        self.by_message: dict[MessageKey, list[Entry]] = {}
        self.filed_as: dict[MessageKey, MessageKey] = {}
        """For each message that the user has labelled, its key in the file of labels."""
        self.revision = secrets.token_hex(8)
        """It changes with any verdict or label."""
        self.labelling = file.source
        """It stands for the messages and all their labels, whatever the policy's version."""
        self._by_number: list[Entry] = []
        self._by_texts: defaultdict[object, list[MessageKey]] = defaultdict(list)
        self._foreign: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._notes, self._problem, self._labelled_elsewhere = notes.copy(), "", 0
        try:
            for row in self._rows():
                # The file of labels can be the messages too, and its own labels are then newer.
                self._add(row.message, {} if file.name == labels_name else row.labels)
        except InputError as error:
            self._problem = _for_the_page(error)

    def take_labels(self, found: Sequence[tuple[Cells, Mapping[str, Value]]]) -> None:
        """Replace the user's own labels with these. Those of other messages are only counted."""
        for key in self.filed_as:
            for entry in self.by_message[key]:
                entry.own_labels = entry.corrections = {}
        by_key: defaultdict[MessageKey, dict[str, Value]] = defaultdict(dict)
        for message, values in found:
            by_key[MessageKey.of(self.doc, message)] |= values
        meant = {self._meant_by(filed, by_key): filed for filed in by_key}
        self.filed_as = {key: filed for key, filed in meant.items() if key in self.by_message}
        own = {key: by_key[filed] for key, filed in self.filed_as.items()}
        for key, values in own.items():
            for entry in self.by_message[key]:
                entry.own_labels = {n: v for n, v in values.items() if n in self.doc.outputs}
                entry.corrections = {n: v for n, v in values.items() if n not in self.doc.outputs}
        self._labelled_elsewhere = len(by_key) - len(own)
        self.labelling = digest(self.file.source, repr(own))
        self.revision = secrets.token_hex(8)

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
                self.revision = secrets.token_hex(8)
                work.advance(len(verdicts))
                if run.stopped:
                    raise InputError(run.stopped)

    def run(self, options: Options) -> Run:
        return Run({**options, "tuning": self.version.tuning})

    def scored(self) -> tuple[list[Entry], Labelled]:
        """The entries that have a verdict and a label, and the same as `test` takes them."""
        entries = [entry for entry in self.entries if entry.verdict and entry.is_labelled]
        rows = [LabelledRow(entry.id, entry.message, entry.labels) for entry in entries]
        outputs = tuple(name for name in self.doc.outputs if any(name in r.labels for r in rows))
        own = (self.by_message[key][0] for key in self.filed_as)
        corrections = [LabelledRow(e.id, e.message, e.corrections) for e in own if e.corrections]
        return entries, Labelled(rows, outputs, 0, corrections)

    def summary(self) -> Record:
        file, foreign = self.file, self._foreign
        for output in file.choices.meanings.keys() & self.doc.outputs:
            foreign[output].update(dict.fromkeys(file.choices.meanings[output], 0))
        return {
            **file.model_dump(include={"source", "name", "choices"}),
            "revision": self.revision,
            "labelling": self.labelling,
            "columns": [each.path for each in fields_of(self.table.columns, self.table.sample)],
            "foreign_labels": {n: foreign[n].most_common(_MOST_FOREIGN_LABELS) for n in foreign},
            "notes": list(dict.fromkeys(self._notes)),
            "problem": self._problem,
            "layout": self.layout,
            "size": len(self.entries),
            "repeats": len(self._by_number) - len(self.entries),
            "judged": sum(entry.verdict is not None for entry in self.entries),
            "labelled": sum(entry.is_labelled for entry in self.entries),
            "labelled_elsewhere": self._labelled_elsewhere,
        }

    def records(self, numbers: Iterable[int]) -> list[Record]:
        found = {n: self._by_number[n - 1] for n in numbers if 0 < n <= len(self._by_number)}
        return [
            {
                "id": number,
                "key": digest(repr(MessageKey.of(self.doc, entry.message))),
                "message": {name: as_text(cell) for name, cell in entry.message.items()},
                "copies": entry.copies,
                "given": entry.given_labels,
                "own": {self.ids[n]: v for n, v in (entry.own_labels | entry.corrections).items()},
                "verdict": entry.verdict and verdict_record(entry.verdict),
            }
            for number, entry in found.items()
        ]

    def _rows(self) -> Iterable[LabelledRow]:
        doc, table, choices, note = self.doc, self.table, self.file.choices, self._notes.append
        doc.require_timeless("the workbench")
        variables = {n: c for n, c in choices.columns.items() if n in (*doc.texts, *doc.inputs)}
        source = MessageColumns(doc, table.columns, table.sample, variables, (), note)
        chosen = {name: choices.columns[name] for name in doc.outputs if name in choices.columns}

        def count(bad: BadLabel) -> None:
            if bad.name in doc.outputs:
                self._foreign[bad.name][bad.text] += 1

        try:
            if (named := {name: column for name, column in chosen.items() if column}) or not chosen:
                return read_labelled(
                    doc,
                    table,
                    named,
                    source.by_variable,
                    {},
                    note,
                    optional=True,
                    meanings=choices.meanings,
                    on_bad_label=count,
                ).rows
        except InputError as error:
            note(f"the file's labels are not used: {_for_the_page(error)}")
        return (LabelledRow(line, source.message(cells), {}) for line, cells in table)

    def _add(self, message: Cells, labels: Mapping[str, Value]) -> None:
        if found := find_turn(self.doc, message, ()):  # A label is about the turn before it too.
            others, variable, turn = found
            message = others | turn.values(self.doc, variable) | {variable: str(turn)}
        if (key := MessageKey.of(self.doc, message)) not in self.by_message:
            self._by_texts[key.texts].append(key)
        same = self.by_message.setdefault(key, [])
        if same and not (labels and same[-1].given_labels):
            same[-1].copies += 1
            same[-1].given_labels = same[-1].given_labels or labels
        else:
            same.append(Entry(len(self._by_number) + 1, message, labels))
            self.entries.append(same[-1])
        self._by_number.append(same[-1])

    def _meant_by(self, filed: MessageKey, taken: Mapping[MessageKey, object]) -> MessageKey:
        """A label that is older than one of the inputs goes to a message, if just one fits."""
        if filed in self.by_message:
            return filed
        fitting = [
            key
            for key in self._by_texts.get(filed.texts, ())
            if key not in taken
            and all(old in ("", new) for old, new in zip(filed.inputs, key.inputs, strict=True))
        ]
        return fitting[0] if len(fitting) == 1 else filed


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
        found, names = dataset.entries.copy(), {id: name for name, id in dataset.ids.items()}
        match self.only:
            case "labelled" | "unlabelled":
                found = [each for each in found if each.is_labelled == (self.only == "labelled")]
            case "wrong":
                found = [each for each in found if each.wrong_outputs()]
            case "doubtful":
                found = [each for each in found if each.doubt > _DOUBTFUL]
        if self.label:
            found = [each for each in found if each.labels.get(self.label[0]) == self.label[1]]
        for id, value in filter(None, (self.verdict, self.clause)):
            name = names.get(id, id)
            found = [e for e in found if e.verdict and e.verdict.get(name, ...) == value]
        if self.blamed:
            found = [each for each in found if _blames(each, names.get(self.blamed, self.blamed))]
        if words := self.words.casefold():
            texts = ("\n".join(map(as_text, each.message.values())) for each in found)
            found = [e for e, text in zip(found, texts, strict=True) if words in text.casefold()]
        if self.order == "instructive":
            # Rows that wait for a slow judge would hide all that it has done.
            found.sort(key=lambda each: (each.verdict is None, each.is_labelled, -each.doubt))
            first = takewhile(lambda entry: not entry.is_labelled, found[:_MOST_SPREAD])
            order = teaching_order(each.verdict for each in first if each.verdict)
            found[: len(order)] = [found[place] for place in order]
        return [entry.id for entry in found]


def _blames(entry: Entry, leaf: str) -> bool:
    verdict = entry.verdict
    return any(verdict and leaf in doubts(verdict, name) for name in entry.wrong_outputs())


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
