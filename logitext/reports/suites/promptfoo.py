"""A suite as a promptfoo test file, whose messages reach the provider exactly as written."""

import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

import yaml

from logitext.classifying.explanation import show_values
from logitext.coverage.report import Case
from logitext.language.document import Document
from logitext.reports.suites.records import Suite
from logitext.tables.cells import as_text

_HEADER = "# Written by `logitext cover`. In promptfooconfig.yaml: `tests: file://<this file>`\n"
# promptfoo renders a variable as a template, runs the file or the package that it names, and drops
# its last line break. No escape survives both its text prompts and its JSON prompts.
_NOT_TAKEN_AS_TEXT = re.compile(r"\{[{%#]|#\}|\A(file://|package:)|\n\Z")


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
    """One verdict is a word; several are a JSON object, of which a seed may label only some."""
    if len(outputs) < len(doc.outputs):
        fields = {name: {"const": value} for name, value in _quoted(outputs).items()}
        schema = {"type": "object", "required": list(outputs), "properties": fields}
        return {"type": "is-json", "value": schema}
    expected = _Quoted(as_text(*outputs.values())) if len(outputs) == 1 else _quoted(outputs)
    return {"type": "equals", "value": expected}


def _boxing(names: Sequence[str]) -> str:
    """JavaScript that makes each a `String` object, which promptfoo prints but never interprets."""
    boxed = (f"{key}: new String(vars[{key}])" for key in map(json.dumps, names))
    return f"({{{', '.join(boxed)}}})"


def _quoted(values: Mapping[str, object]) -> dict[str, object]:
    return {
        name: _Quoted(value) if isinstance(value, str) else value for name, value in values.items()
    }
