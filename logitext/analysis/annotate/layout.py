"""Cut a policy into sentences, each with the heading and the list that it stands in.

Policies come as Markdown or pasted from a word processor, with bullets such as `•` and `(a)` that a
Markdown parser reads as running text. So this goes by lines.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from logitext.analysis.annotate import english
from logitext.analysis.annotate.plan import TextRange

_DEEPEST_LIST = 6
_HEADING = r"[ \t]*(?:#{1,6}[ \t].*|\*\*[^*\n]*[^*.:\n]\*\*[ \t]*$|\S.*\n(?:={3,}|-{3,})[ \t]*$)"
_BULLET = r"[ \t]*(?:[-*+•◦▪–]|\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)]|\d+(?:\.\d+)+\.?)[ \t]+"
_ROW = r"[ \t]*\|.*"
_BLOCK = re.compile(
    rf"^(?:(?P<heading>{_HEADING})|(?P<row>{_ROW})"
    rf"|(?P<bullet>{_BULLET})?"
    rf"(?P<body>[ \t]*\S.*(?:\n(?!{_HEADING}|{_BULLET}|{_ROW})[ \t]*\S.*)*))",
    re.MULTILINE,
)
_LABEL = re.compile(r"\s*(\*\*|__)(?P<label>[^*_\n]{1,60}?)(?:[.:]\1|\1\s?[.:–—-])\s+(?=\S)")
_PLAIN_LABEL = re.compile(r"(?P<label>\w[\w '-]{0,40}):\s+(?=\w)")
_LEADS_ON = re.compile(r"(?::|\b(?:if|when|that|following|below)\.?)[*_\s]*\Z")
_CARRIES_ON = re.compile(r"\s*(?:and|but|unless|except)\b")
_SENTENCE = re.compile(
    r"[^\s>].*?(?:(?<!\be\.g)(?<!\bi\.e)(?<!\b[A-Z])(?<!\bMr)(?<!\bDr)(?<!\bvs)"
    r"[.!?][\"”)*_]*(?=\s+[^\sa-z])"
    r"|;(?=\s+(?!and|or|if|when)[^;.]*\s(?:if|when)\s)|\Z)",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Sentence:
    place: TextRange
    heading: str
    section: int
    paragraph: int
    """A list is in the paragraph that leads into it."""
    label: str = ""
    """Words that name it, as in `**Spam.** Repeated links` or `- Spam: it repeats a link`."""
    is_item: bool = False
    """It opens an item of a list, or is a row of a table."""
    lead: "Sentence | None" = None
    """What introduces its list, or the list whose sentence it finishes."""


def sentences(text: str) -> Iterator[Sentence]:
    heading, section, paragraph = "", 0, 0
    leads: list[tuple[int, Sentence]] = []  # With the indentation of each; a paragraph's is -1.
    for block in _BLOCK.finditer(text):
        if block["heading"]:
            heading, section, leads = block[0].split("\n")[0].strip("#* \t"), section + 1, []
            continue
        if block["row"]:
            if cell := _longest_cell(text, block):
                yield Sentence(cell, heading, section, paragraph, is_item=True)
            continue
        is_item = bool(block["bullet"])
        depth = len(block[0]) - len(block[0].lstrip()) if is_item else -1
        start, end = block.span("body")
        if not is_item and leads and _CARRIES_ON.match(text, start):
            yield Sentence(TextRange(start, end), heading, section, paragraph, lead=leads[0][1])
            continue
        leads = [each for each in leads if each[0] < depth]
        paragraph += not is_item
        label = ""
        labelled = _LABEL.match(text, start, end)
        if labelled := labelled or (_plain_label(text, start, end) if is_item else None):
            start, label = labelled.end(), labelled["label"]
        for found in _SENTENCE.finditer(text, start, end):
            lead = leads[-1][1] if is_item and leads else None
            place = TextRange(*found.span())
            sentence = Sentence(place, heading, section, paragraph, label, is_item, lead)
            yield sentence
            is_item, label = False, ""
            if len(leads) < _DEEPEST_LIST and _LEADS_ON.search(found[0]):
                leads.append((depth, sentence))


def _plain_label(text: str, start: int, end: int) -> re.Match[str] | None:
    """Only before a whole statement, as a fragment may need the words before its colon."""
    found = _PLAIN_LABEL.match(text, start, end)
    if not found or re.search(r"(?i)\b(?:if|when|unless|except\w*|allowed)\b", found["label"]):
        return None
    return found if english.opens_with_subject(text[found.end() : end]) else None


def _longest_cell(text: str, row: re.Match[str]) -> TextRange | None:
    """Which holds the rule, as a rule. The header and the line under it have none."""
    ruler = re.compile(r"\n?[ \t]*\|[ :]*--")
    if ruler.match(text, row.start()) or ruler.match(text, row.end()):
        return None
    cells = [TextRange(*cell.span()) for cell in re.compile(r"[^|]+").finditer(text, *row.span())]
    return max(cells, key=lambda cell: len(cell.words(text)), default=None)
