"""Save a suite as a table, a page or promptfoo tests, without risking a file that exists."""

import base64
import hashlib
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from importlib.resources import files
from itertools import chain
from pathlib import Path, PurePath
from string import Template
from typing import Self

import yaml

from logitext.classifying.explanation import show_values
from logitext.coverage.report import Case
from logitext.errors import InputError
from logitext.files import replace_file, writing_to
from logitext.language.document import Document
from logitext.reports.suites.records import ConversationColumns, Suite, SuiteColumns, report_record
from logitext.tables.cells import as_json, as_text
from logitext.tables.rows import Notify
from logitext.tables.writing import output_format, partial_path, write_table

_HEADER = "# Written by `logitext cover`. In promptfooconfig.yaml: `tests: file://<this file>`\n"
# promptfoo renders a variable as a template, runs the file or the package that it names, and drops
# its last line break. No escape survives both its text prompts and its JSON prompts.
_NOT_TAKEN_AS_TEXT = re.compile(r"\{[{%#]|#\}|\A(file://|package:)|\n\Z")
_Save = Callable[[Suite, Path, Notify], None]


class _Quoted(str):
    """PyYAML would leave `1e3` bare, which is a number to promptfoo's newer YAML."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(
    _Quoted, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"')
)
_Dumper.add_representer(Decimal, lambda dumper, number: dumper.represent_float(float(number)))


def promptfoo_tests(suite: Suite) -> Iterator[str]:
    yield _HEADER
    for case, covers in suite.cases():
        test = _test(suite.doc, case, covers)
        yield yaml.dump(
            [test], Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=sys.maxsize
        )


def _test(doc: Document, case: Case, covers: Sequence[str]) -> dict[str, object]:
    inputs = {name: case.values[name] for name in doc.inputs}
    leaves = {name: case.values[name] for name in doc.observed if name in case.values}
    test: dict[str, object] = {
        "description": f"case {case.number}" + (f", with {case.variant}" if case.variant else ""),
        "vars": _quoted({**case.texts, **inputs}),
        "assert": [_assertion(doc, case.outputs)],
        "metadata": {"leaves": show_values(leaves), "covers": list(covers), "source": case.source},
    }
    if risky := [name for name, text in case.texts.items() if _NOT_TAKEN_AS_TEXT.search(text)]:
        test["options"] = {"transformVars": _boxing(risky)}
    return test


def _assertion(doc: Document, outputs: Mapping[str, object]) -> dict[str, object]:
    """Return the check of a reply: one verdict is a word, and several are a JSON object."""
    if len(outputs) < len(doc.outputs):
        fields = {name: {"const": value} for name, value in _quoted(outputs).items()}
        schema = {"type": "object", "required": list(outputs), "properties": fields}
        return {"type": "is-json", "value": schema}
    expected = _Quoted(as_text(*outputs.values())) if len(outputs) == 1 else _quoted(outputs)
    return {"type": "equals", "value": expected}


def _boxing(names: Sequence[str]) -> str:
    """Return JavaScript that makes each a `String` object, which promptfoo never interprets."""
    boxed = (f"{key}: new String(vars[{key}])" for key in map(json.dumps, names))
    return f"({{{', '.join(boxed)}}})"


def _quoted(values: Mapping[str, object]) -> dict[str, object]:
    return {
        name: _Quoted(value) if isinstance(value, str) else value for name, value in values.items()
    }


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
    """Return one HTML page that makes no request, and shows the report only ever as text."""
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
    """Return how a content security policy names the one style or script that it allows."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
