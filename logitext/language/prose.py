"""The text of a policy as a judge reads it: no logic, and `…` where statements stand."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate

from logitext.language.diagnostics import Span
from logitext.language.document import Provision

_BOUNDARY = "\0"


class Prose:
    """The pieces of one file are added in reading order, and then it is read."""

    def __init__(self) -> None:
        self.leads: dict[Span, str] = {}
        """By the place of each clause: the prose just before it."""
        self._pieces = [""]
        self._is_exception: dict[Span, bool] = {}

    def add_text(self, text: str) -> None:
        self._pieces.append(text.replace(_BOUNDARY, " "))

    def add_statements(self, spans: Iterable[Span]) -> None:
        """Their words are left out, so that rewording one makes no other question stale."""
        lead = " ".join(re.split(r"\n\s*\n", self._pieces[-1].rstrip())[-1].split())
        self.leads |= dict.fromkeys(spans, lead)
        self._pieces.append(" … ")

    def add_provision(self, span: Span, words: str, *, is_exception: bool) -> None:
        self.leads[span] = ""
        self._is_exception[span] = is_exception
        self._pieces.append(_BOUNDARY + words.replace(_BOUNDARY, " ") + _BOUNDARY)

    @cached_property
    def text(self) -> str:
        return "".join(self._parts)

    @cached_property
    def provisions(self) -> dict[Span, Provision]:
        bounds = list(accumulate(map(len, self._parts)))
        places = zip(self._is_exception.items(), bounds[:-1:2], bounds[1::2], strict=True)
        return {span: Provision(excepts, start, end) for (span, excepts), start, end in places}

    @cached_property
    def all_provisions(self) -> tuple[Provision, ...]:
        return tuple(self.provisions.values())

    @cached_property
    def _parts(self) -> list[str]:
        """The text between provisions and the words of each, in alternation."""
        whole = "".join(self._pieces)
        # Headings and lists give provisions their meaning, so their lines are kept.
        lines = whole.splitlines() if self._is_exception else [whole]
        tidy = "\n".join(filter(None, (" ".join(line.split()) for line in lines)))
        return re.sub(r"…( …)+", "…", tidy).split(_BOUNDARY)
