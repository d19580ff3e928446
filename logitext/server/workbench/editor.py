"""Check the editor's text as it is typed, and save it without losing an edit made elsewhere."""

import hashlib
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from logitext.analysis.lint import lint
from logitext.errors import InputError
from logitext.files import encoding_of, replace_file
from logitext.language.diagnostics import MOST_SHOWN, Diagnostic, Source
from logitext.language.tokens import runs
from logitext.server.policies import Policy
from logitext.server.problems import Code, Problem
from logitext.server.workbench.layout import Record, doubts_in, layout_record, prose_tree

_MOST_LINES_OF_DIFFERENCE = 400


def preview(policy: Policy, text: str) -> Record:
    """What is wrong with a text, its colours and, if it could be served, how it reads."""
    findings = list(lint(text=text, name=policy.path.name, folder=policy.path.parent))
    # Warnings wait for errors to be mended: one misspelt name makes good clauses look unused.
    errors = [finding for finding in findings if finding.severity == "error"]
    remarks = list(map(_remark, (errors or findings)[:MOST_SHOWN]))
    for about, message, _ in doubts_in(text)[:MOST_SHOWN]:
        span = about and [_units(text[:place]) for place in about]
        remarks.append({"severity": "note", "message": message, "place": "Check", "span": span})
    colours = [(_units(words), role) for words, role in runs(Source("", text))]
    found: Record = {"remarks": remarks, "colours": colours, "layout": None, "tree": []}
    try:
        draft = policy.draft(text)
    except InputError as error:
        if not errors:  # Only a server objects to it.
            remarks.insert(0, {"severity": "error", "message": str(error)})
        return found
    return found | {"layout": layout_record(draft, policy), "tree": prose_tree(draft.doc)}


def _remark(found: Diagnostic) -> Record:
    """One that is about a used file has no span."""
    remark: Record = {"severity": found.severity, "message": found.message, "hint": found.hint}
    if path := (span := found.span).source.path:
        return remark | {"place": f"{path.name}, line {span.line}", "span": None}
    start = _units(span.source.text[: span.start])
    return remark | {"place": f"line {span.line}", "span": (start, start + _units(span.text))}


def read_file(path: Path) -> tuple[str, str] | None:
    """The text as it stands, mistakes and all, and the tag that a later save must quote."""
    content = _content(path)
    return None if content is None else (_decoded(path, content), _tag(content))


def save_edit(path: Path, text: str, tag: str | None) -> str:
    """In one step, keeping the file's permissions and line ends. Returns the new tag."""
    path, old, text = path.resolve(), _content(path), text.replace("\r\n", "\n")
    if old is not None and _tag(old) != tag:
        theirs = _decoded(path, old)
        lines = unified_diff(theirs.split("\n"), text.split("\n"), n=1, lineterm="")
        raise Problem(
            Code.CONFLICT,
            f"{path.name} has changed on disk since you opened it",
            theirs={"text": theirs, "tag": _tag(old)},
            difference=list(islice(lines, 2, _MOST_LINES_OF_DIFFERENCE)),
        )
    had_returns = old and "\r\n" in old.decode(encoding_of(old), "replace")
    new = (text.replace("\n", "\r\n") if had_returns else text).encode()
    try:
        replace_file(path, [new])
    except InputError as error:
        raise Problem(Code.CONFLICT, str(error).replace(str(path), path.name)) from None
    return _tag(new)


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        cause = str(error.strerror).lower()
        raise Problem(Code.CONFLICT, f"cannot read {path.name}: {cause}") from None


def _decoded(path: Path, content: bytes) -> str:
    try:
        return content.decode(encoding_of(content)).replace("\r\n", "\n")
    except UnicodeDecodeError:  # saving it back would lose the letters that could not be read
        raise Problem(Code.CONFLICT, f"{path.name} is not UTF-8; save it again as UTF-8") from None


def _tag(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _units(text: str) -> int:
    """Its length as a JavaScript string."""
    return len(text.encode("utf-16-le")) // 2
