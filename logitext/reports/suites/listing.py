"""Show a case to a person as soon as it is found."""

from collections.abc import Iterator

from logitext.classifying.explanation import show_values
from logitext.language.document import Document
from logitext.solver.result import Result
from logitext.tables.cells import as_text, printable

_TARGETS_NAMED = 3


def case_lines(doc: Document, result: Result) -> Iterator[str]:
    """Its verdicts, then its texts in full and indented, so that no text can pose as a verdict."""
    values = dict(result)
    verdicts = ", ".join(f"{name}={as_text(values[name])}" for name in doc.outputs)
    if not result.covers:
        purpose = show_values({name: values[name] for name in doc.leaves if values.get(name)})
    elif len(result.covers) <= _TARGETS_NAMED:
        purpose = "; ".join(result.covers)
    else:
        purpose = f"{len(result.covers):,} targets"
    yield printable(f"{verdicts}  ({purpose})" if purpose else verdicts)
    for name in (*doc.texts, *doc.inputs):
        if name in values:
            yield printable(f"  {name}: {as_text(values[name])}")
