"""Check the editor's text as it is typed, and save it without losing an edit made elsewhere."""

import re
from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from logitext.analysis.lint import lint
from logitext.errors import InputError
from logitext.files import read_text, replace_file
from logitext.language.diagnostics import MOST_SHOWN, Diagnostic, Source
from logitext.language.loading import MAX_CHARACTERS
from logitext.language.tokens import runs
from logitext.models.store import digest
from logitext.server.policies import Policy
from logitext.server.problems import Code, Problem
from logitext.server.workbench.layout import Record, TreeBuilder, layout_record

_MOST_LINES_OF_DIFFERENCE = 400
_CHECK = re.compile(r"(?m)^# CHECK (line ([0-9]{1,9}), \"([^\"\n]*)\": )?(.*(?:\n#   .*)*)\n?")
_MARKUP = re.compile(r"\{\{\w+ \w+ = |\W")


def preview(policy: Policy, text: str) -> Record:
    """What is wrong with a text, its colours and, if it could be served, how it reads."""
    findings = list(lint(text=text, name=policy.path.name, folder=policy.path.parent))
    # Warnings wait for errors to be mended: one misspelt name makes good clauses look unused.
    errors = [finding for finding in findings if finding.severity == "error"]
    remarks = [*map(_remark, (errors or findings)[:MOST_SHOWN]), *_doubts(text)]
    colours = [(_units(words), role) for words, role in runs(Source("", text))]
    found: Record = {"remarks": remarks, "colours": colours, "layout": None, "tree": []}
    try:
        draft = policy.draft(text)
    except InputError as error:
        if not errors:  # Only a server objects to it.
            remarks.insert(0, {"severity": "error", "message": str(error)})
        return found
    return found | {"layout": layout_record(draft), "tree": TreeBuilder(draft.doc).tree()}


def _remark(found: Diagnostic) -> Record:
    """One that is about a used file has no span."""
    remark: Record = {"severity": found.severity, "message": found.message, "hint": found.hint}
    if path := (span := found.span).source.path:
        return remark | {"place": f"{path.name}, line {span.line}", "span": None}
    start = _units(span.source.text[: span.start])
    return remark | {"place": f"line {span.line}", "span": (start, start + _units(span.text))}


def _doubts(text: str) -> Iterator[Record]:
    """Those that `annotate` leaves as comments, each at the nearest line that has its quote."""
    comments = list(islice(_CHECK.finditer(text), MOST_SHOWN))
    lines = list(re.finditer("(?m)^.*$", text[: comments[0].start()])) if comments else []
    plain = [_MARKUP.sub("", line[0]) for line in lines]
    for found in comments:
        place, number, quote, message = found.groups("")
        quote = _MARKUP.sub("", quote)
        having = (at for at, words in enumerate(plain) if quote and quote in words)
        at = min(having, key=lambda at: abs(at + 1 - int(number)), default=None)
        yield {
            "severity": "note",
            "place": "Check" if at is None else f"Check line {at + 1}",
            "message": place * (at is None) + message.replace("\n#   ", " "),
            "span": None if at is None else [_units(text[:end]) for end in lines[at].span()],
            "comment": found[0],
        }


def read_file(path: Path) -> Record | None:
    """The text as it stands, mistakes and all, and the tag that a later save must quote."""
    text = _content(path)
    return None if text is None else {"text": _as_edited(text), "tag": digest(text)}


def save_edit(path: Path, text: str, tag: str | None) -> str:
    """In one step, keeping the file's permissions and line ends. Returns the new tag."""
    old, text = _content(path), _as_edited(text)
    if old is not None and digest(old) != tag:
        lines = unified_diff(_as_edited(old).split("\n"), text.split("\n"), n=1, lineterm="")
        raise Problem(
            Code.CONFLICT,
            f"{path.name} has changed on disk since you opened it",
            theirs={"text": _as_edited(old), "tag": digest(old)},
            difference=list(islice(lines, 2, _MOST_LINES_OF_DIFFERENCE)),
        )
    new = text.replace("\n", "\r\n") if old and "\r\n" in old else text
    replace_file(path, [new.encode()])
    return digest(new)


def _content(path: Path) -> str | None:
    return read_text(path, MAX_CHARACTERS + 1, path.name) if path.exists() else None


def _as_edited(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _units(text: str) -> int:
    """Its length as a JavaScript string."""
    return len(text.encode("utf-16-le")) // 2
