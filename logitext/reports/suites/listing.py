"""Show a case or a conversation to a person as soon as it is found."""

from collections.abc import Iterator

from logitext.classifying.explanation import show, show_values
from logitext.language.document import Document
from logitext.monitor.suites import Conversation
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


def conversation_lines(doc: Document, found: Conversation) -> Iterator[str]:
    yield printable(found.covers[0])
    for message, turn in zip(found.messages, found.turns, strict=True):
        texts = " | ".join(str(message[name]) for name in doc.texts)
        inputs = show_values({n: v for n in doc.inputs if (v := turn.atoms[n]) is not None})
        raised = [n if v is True else f"{n}={show(v)}" for n, v in turn.items() if v is not False]
        parts = [texts, inputs and f"({inputs})", ", ".join(raised) and f"-> {', '.join(raised)}"]
        yield printable(f"  {turn.number}. {'  '.join(filter(None, parts))}")
