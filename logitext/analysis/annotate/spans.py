"""Cut a policy into spans: its sentences, list items and table rows, each with its context."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, zip_longest

from markdown_it import MarkdownIt
from mdit_py_plugins.front_matter import front_matter_plugin

# Code blocks and comments are already blank, and in a policy, indentation is layout.
_MARKDOWN = MarkdownIt().use(front_matter_plugin).enable("table")
_MARKDOWN.disable(["code", "fence", "html_block"])
# Text from a word processor has bullets and headings that Markdown takes for running text.
_BULLET = re.compile(r"(?:[•◦▪–]|\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)]|[A-Z]*\d+(?:\.\w+)+\.?)\s+")
_TITLE = re.compile(r"""(?:[^\s.,;:!?"“|]+ ){0,15}[^\s.,;:!?"“|]+""")
_WRAPPED_WIDTH = 60
_SENTENCE_END = re.compile(
    r"""(?P<quotation>“[^“”]{0,300}[^“”.!?](?=[.!?]*”)|(?<!\S)"[^"]{0,300}[^".!?](?=[.!?]*"))"""
    r"""|(?<!\be\.g)(?<!\bi\.e)(?<!\b[A-Z])(?<!\bvs)[.!?]["”)]?(?=\s+[^\sa-z"“])"""
)
_QUOTATION = re.compile(r'(?:^|(?<=[-–—:(,.] )|(?<=[(])|(?<=\bor )|(?<=\bas ))["“]([^"“”]+)["”]')
_FEWEST_EXAMPLE_WORDS = 3
_PLAIN_HEADING = 7


@dataclass(frozen=True, eq=False, slots=True)
class TextSpan:
    start: int
    end: int
    words: str
    """As a reader sees them, without Markdown."""
    headings: tuple[str, ...] = ()
    """Those that it stands under, the outermost first."""
    lead: "TextSpan | None" = None
    """What introduces its list."""
    previous: "TextSpan | None" = None
    """The sentence before it in its paragraph or item."""

    @property
    def titles(self) -> tuple[str, ...]:
        """Its headings, and then the lead-ins of its lists."""
        return (*self.lead.titles, self.lead.words) if self.lead else self.headings

    @property
    def examples(self) -> list[str]:
        """The messages that it quotes. A shorter quotation is likely a term."""
        quoted = _QUOTATION.findall(self.words)
        return [each for each in quoted if len(each.split()) >= _FEWEST_EXAMPLE_WORDS]

    @property
    def without_examples(self) -> str:
        """Its words before the first example, if it ends with a quotation."""
        if not (self.examples and self.words.endswith(('"', "”"))):
            return self.words
        return self.words.partition(self.examples[0])[0].rstrip(' "“-–—:')

    @property
    def is_example(self) -> bool:
        return bool(self.examples) and self.words.startswith(('"', "“"))


@dataclass(frozen=True, slots=True)
class _Block:
    start: int
    end: int
    words: str
    depth: int = 0
    """How many lists it is in."""
    rank: int = 0
    """Its level, if it is a heading."""


def spans(text: str) -> Iterator[TextSpan]:
    """`text` has `\\n` for its line ends."""
    headings: dict[int, str] = {}
    leads: dict[int, TextSpan] = {}
    for block in _with_plain_layout(list(_blocks(text))):
        if block.rank:
            outer = {rank: words for rank, words in headings.items() if rank < block.rank}
            headings, leads = {**outer, block.rank: block.words}, {}
            continue
        leads = {depth: span for depth, span in leads.items() if depth < block.depth}
        lead, span = next(reversed(leads.values()), None), None
        stops = _SENTENCE_END.finditer(text, block.start, block.end)
        ends = [stop.end() for stop in stops if not stop["quotation"]]
        for start, end in pairwise([block.start, *ends, block.end]):
            if any(map(str.isalpha, words := _plain(source := text[start:end].lstrip()))):
                span = TextSpan(end - len(source), end, words, tuple(headings.values()), lead, span)
                leads[block.depth] = span
                yield span


def _blocks(text: str) -> Iterator[_Block]:
    lines = text.split("\n")
    starts = [*accumulate((len(line) + 1 for line in lines), initial=0)]
    depth = 0
    for before, token in pairwise(_MARKDOWN.parse(text.lstrip(" "))):
        depth += {"list_item_open": 1, "list_item_close": -1}.get(token.type, 0)
        first = token.map[0] if token.map else 0
        if token.type == "tr_open" and before.type != "thead_open":
            yield _line(text, starts[first], lines[first].strip("| \t"), depth + 1)
        elif before.type == "heading_open":
            yield _Block(0, 0, _plain(token.content), rank=int(before.tag[1]))
        elif before.type == "paragraph_open":
            content = enumerate(token.content.split("\n"), first)
            found = [_line(text, starts[number], line.strip(), depth) for number, line in content]
            yield from _unwrapped(found, depth)


def _line(text: str, line_start: int, source: str, depth: int) -> _Block:
    start = max(line_start, text.find(source, line_start))
    end = start + len(source)
    if bullet := _BULLET.match(source):
        start, depth = start + bullet.end(), depth + 1
    return _Block(start, end, _plain(text[start:end]), depth)


def _unwrapped(lines: list[_Block], depth: int) -> list[_Block]:
    """Join each line to the one before, if that ended only because it was full."""
    blocks = lines[:1]
    for above, line in pairwise(lines):
        is_full = len(above.words) >= _WRAPPED_WIDTH and re.search(r"[\w,.]$", above.words)
        if line.depth == depth and (is_full or line.words[:1].islower()):
            words = f"{blocks[-1].words} {line.words}"
            blocks[-1] = replace(blocks[-1], end=line.end, words=words)
        else:
            blocks.append(line)
    return blocks


def _with_plain_layout(blocks: list[_Block]) -> Iterator[_Block]:
    """A short line with no punctuation is a heading, unless it is one of a list of such lines."""

    def is_bare(block: _Block) -> bool:
        return not (block.depth or block.rank) and bool(_TITLE.fullmatch(block.words))

    in_list = False
    for block, following in zip_longest(blocks, blocks[1:]):
        if not is_bare(block):
            in_list = block.words.endswith(":") and not block.rank
            yield block
        elif in_list or not following or is_bare(following):
            yield replace(block, depth=1)
        else:
            yield replace(block, rank=_PLAIN_HEADING)


def _plain(source: str) -> str:
    parts = _MARKDOWN.parseInline(source)[0].children or []
    shown = (
        " " if "break" in each.type else each.content * (each.type != "html_inline")
        for each in parts
    )
    return " ".join("".join(shown).split())
