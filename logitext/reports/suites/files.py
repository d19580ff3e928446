"""Save a suite in the format of a file's ending, without risking a file that exists."""

import base64
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import chain
from pathlib import Path, PurePath
from string import Template
from typing import Self

from logitext.errors import InputError
from logitext.files import replace_file, writing_to
from logitext.language.document import Document
from logitext.reports.suites.promptfoo import promptfoo_tests
from logitext.reports.suites.records import ConversationColumns, Suite, SuiteColumns, report_record
from logitext.tables.cells import as_json
from logitext.tables.rows import Notify
from logitext.tables.writing import output_format, partial_path, write_table

_Save = Callable[[Suite, Path, Notify], None]


@dataclass(frozen=True)
class SuiteFile:
    path: Path
    _save: _Save
    _needs_cases: bool = True
    has_variants: bool = False

    @classmethod
    def of_cases(cls, path: Path, doc: Document, *, variants: bool = False) -> Self:
        save = _SAVE_BY_ENDING.get(path.suffix.lower())
        if doc.memories:
            if save not in (None, _as_table):
                raise InputError(f"{path} cannot hold conversations; write a table such as .csv")
            output_format(path)
            return cls(path, _as_conversations)
        if save is None:
            raise InputError(
                f"cannot tell what to write to {path}; end its name with one of "
                f"{', '.join(_SAVE_BY_ENDING)}"
            )
        return cls(path, save, has_variants=variants and save is not _as_page)

    @classmethod
    def of_report(cls, path: Path) -> Self:
        if path.suffix.lower() != ".json":
            raise InputError(f"the report is JSON, so end its name with .json, unlike {path}")
        return cls(path, _as_text(lambda suite: [as_json(report_record(suite)), "\n"]), False)

    def save(self, suite: Suite, *, may_replace: bool, notify: Notify) -> Path | None:
        """Return where it went: beside a file that it may not replace, as `NAME.partial.ENDING`.

        An empty suite goes nowhere.
        """
        if self._needs_cases and not (suite.report.cases or suite.report.failing):
            return None
        path = self.path if may_replace or not self.path.exists() else partial_path(self.path)
        with writing_to(path):
            self._save(replace(suite, has_variants=self.has_variants), path, notify)
        return path


def _as_table(suite: Suite, path: Path, notify: Notify) -> None:
    columns, for_json = SuiteColumns(suite.doc), output_format(path) in ("json", "jsonl")
    with write_table(path, columns.all, notify=notify) as write:
        for case, covers in suite.cases():
            write(columns.row(case, covers, for_json=for_json))


def _as_conversations(suite: Suite, path: Path, notify: Notify) -> None:
    columns = ConversationColumns(suite.doc)
    with write_table(path, columns.all, notify=notify) as write:
        for row in chain.from_iterable(map(columns.rows, suite.conversations)):
            write(row)


def _as_text(render: Callable[[Suite], Iterable[str]]) -> _Save:
    def save(suite: Suite, path: Path, notify: Notify) -> None:
        replace_file(path, (piece.encode() for piece in render(suite)))

    return save


_as_page = _as_text(lambda suite: [page(suite)])
_SAVE_BY_ENDING: dict[str, _Save] = {
    **dict.fromkeys([".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".json"], _as_table),
    **dict.fromkeys([".yaml", ".yml"], _as_text(promptfoo_tests)),
    **dict.fromkeys([".html", ".htm"], _as_page),
}


def page(suite: Suite) -> str:
    """One HTML page that makes no request. Its script shows the report only ever as text."""
    doc = suite.doc
    data = report_record(suite) | {
        "name": PurePath(doc.source.name).name,
        "is_draft": doc.path is None,
        "style": suite.style,
        "date": f"{suite.began.astimezone():%Y-%m-%d %H:%M %Z}",
        "clauses": {name: doc.words_of(name) or name for name in doc.observed},
        "options": {name: doc.choices.get(name, ()) for name in doc.outputs},
        # Under `all`, a count can be too large for a JavaScript number.
        "counts": {status: str(count) for status, count in suite.report.counts.items()},
    }
    style, script = _read("page.css"), _read("page.js")
    return Template(_read("page.html")).substitute(
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        # Without a `<`, no text can end the element that holds the data.
        data=as_json(data).replace("<", "\\u003c"),
    )


def _read(name: str) -> str:
    return (files("logitext.reports.suites") / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    """How a content security policy names the one style or script that it allows."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
