"""Written conversations as rows that `monitor` reads, and as lines for a person."""

from collections.abc import Iterator

from logitext.classifying.explanation import show, show_values
from logitext.language.document import Document
from logitext.monitor.suites import Conversation
from logitext.tables.cells import printable
from logitext.tables.rows import own_columns


class ConversationColumns:
    """A row for each message, with the verdicts that it is expected to get."""

    def __init__(self, doc: Document) -> None:
        names = ("conversation", "covers", *(f"expected_{name}" for name in doc.outputs))
        self._key, self._covers, *self._expected = own_columns(names, doc.variables)
        self.all = [self._key, *doc.texts, *doc.inputs, *self._expected, self._covers]

    def rows(self, found: Conversation) -> Iterator[dict[str, object]]:
        for message, turn in zip(found.messages, found.turns, strict=True):
            expected = dict(zip(self._expected, turn.values(), strict=True))
            row = {self._key: turn.conversation, **message, **expected}
            yield row | {self._covers: found.covers[0]}


def conversation_lines(doc: Document, found: Conversation) -> Iterator[str]:
    yield printable(found.covers[0])
    for message, turn in zip(found.messages, found.turns, strict=True):
        texts = " | ".join(str(message[name]) for name in doc.texts)
        inputs = show_values({n: v for n in doc.inputs if (v := turn.atoms[n]) is not None})
        raised = [n if v is True else f"{n}={show(v)}" for n, v in turn.items() if v is not False]
        parts = [texts, inputs and f"({inputs})", ", ".join(raised) and f"-> {', '.join(raised)}"]
        yield printable(f"  {turn.number}. {'  '.join(filter(None, parts))}")
