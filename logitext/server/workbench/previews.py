"""What the page shows of a text as it is typed: its mistakes, or how it reads."""

from typing import Literal, Self

from pydantic import BaseModel

from logitext.errors import InputError
from logitext.language.diagnostics import MOST_SHOWN, Diagnostic, DocumentError
from logitext.server.flags import Flags
from logitext.server.policies import Policy, Version
from logitext.server.workbench.reading import Tree, reading

Severity = Literal["error", "warning"]


class Remark(BaseModel):
    severity: Severity
    message: str
    hint: str = ""
    place: str = ""
    span: tuple[int, int] | None = None
    """In the units of a JavaScript string. There is none for a remark about a used file."""

    @classmethod
    def of(cls, diagnostic: Diagnostic, severity: Severity) -> Self:
        span = diagnostic.span
        remark = cls(severity=severity, message=diagnostic.message, hint=diagnostic.hint)
        if span.source.path:
            remark.place = f"{span.source.path.name}, line {span.line}"
        else:
            start = _units(span.source.text[: span.start])
            remark.place, remark.span = f"line {span.line}", (start, start + _units(span.text))
        return remark


class Layout(BaseModel):
    tree: list[Tree]
    texts: tuple[str, ...]
    inputs: dict[str, Literal["bool", "number"]]
    clauses: dict[str, str]
    outputs: tuple[str, ...]
    flagged: Flags

    @classmethod
    def of(cls, version: Version) -> Self:
        doc = version.doc
        return cls(
            tree=reading(doc),
            texts=doc.texts,
            inputs={name: "number" if name in doc.quantities else "bool" for name in doc.inputs},
            clauses={name: leaf.clause for name, leaf in doc.leaves.items()},
            outputs=doc.outputs,
            flagged=version.flags,
        )


class Preview(BaseModel):
    remarks: list[Remark]
    layout: Layout | None = None
    """`null` if the text has errors."""


def preview(policy: Policy, text: str) -> Preview:
    try:
        version = policy.draft(text)
    except DocumentError as error:
        return Preview(remarks=[Remark.of(d, "error") for d in error.diagnostics[:MOST_SHOWN]])
    except InputError as error:
        return Preview(remarks=[Remark(severity="error", message=str(error))])
    return Preview(remarks=[], layout=Layout.of(version))


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
