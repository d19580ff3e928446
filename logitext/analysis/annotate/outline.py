"""Parse the layout of a policy into a tree of sections, lists, tables and sentences.

Policies come as Markdown, as plain text and as text from a PDF, so this goes by what they share:
the marker, indentation, length and last character of each line.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise
from math import inf
from statistics import median

from markdown_it import MarkdownIt

HIDDEN = "\0"
"""Stands for each character that is not the policy's prose, such as those of a comment."""
CODE = r"[A-Z]+-?\d+(?:\.\w+)*"

_MARKDOWN = MarkdownIt()
_LINE = re.compile(
    r"(?m)^(?P<indent>(?:[^\S\n]|[>\0])*)(?:(?P<hashes>#{1,6}) +"
    r"|(?P<marker>[-*+•◦▪●○■‣·–—](?=\s)|\d+(?:\.\d+)+\.?(?=\s)"
    r"""|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{2,4})[.)](?=[\s"“]))[^\S\n]*)?"""
    r"(?P<words>(?:.*[^\s\0])?)"
)
_RULER = re.compile(r"[-=_*~+](?: ?[-=_*~+]){2,}|(?=.*\|)[-|:+ ]{3,}")
# `- 3 -` is a page number, but `- 88` is the entry of a list.
_PAGE_NUMBER = re.compile(
    r"(?i)(?!\s*[-*+•] .*\d\s*$)\W*(?:page )?\d{1,3}(?: ?(?:of|/) ?\d+)?[\s-]*"
)
_BARE = re.compile(r"""(?!.*[^\d]: )(?:[^\s"“]+ ){0,15}[^\s"“]*[^\s.,;:!"“”]""")
_TITLED = re.compile(
    r"(\*\*|__)(?P<bold>.{2,90}?)\1\W*\w|(?P<plain>[^.:|\n]{2,50})(?:: | \|) *[\w`]"
)
_SENTENCE_END = re.compile(
    r"""(?P<quotation>“[^“”]{0,300}[^“”.!?](?=[.!?]*”)|(?<!\S)"[^"]{0,300}[^".!?](?=[.!?]*"))"""
    r"""|(?<!\be\.g)(?<!\bi\.e)(?<!\b[A-Z])(?<!\bvs)[.!?]["”)*]*(?=\s+[^\sa-z"“])|[。！？]"""
)
_PLAIN_RANK = 7  # Below every Markdown heading.
_NARROWEST_PAGE = 40
_FEWEST_TITLED = 3


class Layout(Enum):
    SECTION = auto()
    PARAGRAPH = auto()
    SENTENCE = auto()
    LIST = auto()
    ENTRY = auto()
    TABLE = auto()
    ROW = auto()
    CELL = auto()


@dataclass(eq=False, slots=True)
class Block:
    """The own words of a section are its heading, and those of a list or table its lead-in."""

    kind: Layout
    text: str = field(repr=False)
    """The whole policy."""
    start: int
    end: int
    rank: int = 0
    """The level of a heading, or the indentation of a line."""
    marker: str = ""
    parent: "Block | None" = None
    children: list["Block"] = field(default_factory=list)

    @property
    def source(self) -> str:
        return self.text[self.start : self.end]

    @property
    def words(self) -> str:
        return plain(self.source)

    @property
    def title(self) -> str:
        """The words in bold or before a colon that it starts with, if more follow."""
        found = _TITLED.match(self.source)
        return plain(found["bold"] or found["plain"]).rstrip(":.") if found else ""

    @property
    def ancestors(self) -> list["Block"]:
        """The blocks that it is in, the nearest first."""
        return [self.parent, *self.parent.ancestors] if self.parent else []

    @property
    def section(self) -> "Block":
        return next((each for each in self.ancestors if each.kind is Layout.SECTION), self)

    def walk(self) -> Iterator["Block"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def add(self, child: "Block") -> "Block":
        child.parent = self
        self.children.append(child)
        return child

    def part(self, kind: Layout, start: int, end: int) -> "Block":
        """A new child for this stretch of the policy, without the space around it."""
        stretch = self.text[start:end]
        start += len(stretch) - len(stretch.lstrip(f" \t\n>{HIDDEN}"))
        return self.add(Block(kind, self.text, start, max(start, end - _trailing(stretch))))

    def sentences(self) -> list["Block"]:
        """New children, one for each of its sentences."""
        stops = _SENTENCE_END.finditer(self.text, self.start, self.end)
        ends = [stop.end() for stop in stops if not stop["quotation"] and stop.end() < self.end]
        return [
            self.part(Layout.SENTENCE, *each) for each in pairwise([self.start, *ends, self.end])
        ]


def outline(text: str) -> Block:
    """The tree of a policy whose lines end with `\\n`."""
    text = _without_page_furniture(text)
    blocks = list(_blocks(text))
    _find_plain_headings(blocks)
    root = Block(Layout.SECTION, text, 0, 0)
    contents: dict[Block, list[Block]] = {root: []}
    section = root
    for block in blocks:
        if block.kind is Layout.SECTION:
            outer = next(s for s in [section, *section.ancestors] if s.rank < block.rank)
            section = outer.add(block)
            contents[section] = []
        else:
            contents[section].append(block)
    for section, own in contents.items():
        _nest(section, own)
        section.children.sort(key=lambda child: child.start)
    return root


def plain(source: str) -> str:
    """The words as a reader sees them, without Markdown."""
    parts = _MARKDOWN.parseInline(source.replace(HIDDEN, ""))[0].children or []
    shown = (
        " " if "break" in each.type else each.content for each in parts if "html" not in each.type
    )
    return " ".join("".join(shown).split())


def _trailing(stretch: str) -> int:
    return len(stretch) - len(stretch.rstrip())


def _without_page_furniture(text: str) -> str:
    """The text with page numbers hidden, and the lines around them that other pages repeat."""
    lines = text.split("\n")
    shapes = [re.sub(r"\d+", "0", line.strip()) for line in lines]
    repeated = {shape for shape, count in Counter(shapes).items() if count > 1 or not shape}
    furniture = set[str]()
    for number, line in enumerate(lines):
        if _PAGE_NUMBER.fullmatch(line):
            furniture.add(shapes[number])
        elif "\f" not in line:
            continue
        for side in (reversed(shapes[max(number - 6, 0) : number]), shapes[number : number + 7]):
            for shape in side:
                if shape not in repeated | furniture or shape.endswith((":", ".")):
                    break
                furniture.add(shape)
    pairs = zip(lines, shapes, strict=True)
    return "\n".join(HIDDEN * len(line) if shape in furniture else line for line, shape in pairs)


def _blocks(text: str) -> Iterator[Block]:
    """Each heading, paragraph, list entry and table row, with its wrapped lines joined."""
    lines = [line for line in _LINE.finditer(text) if line["words"]]
    wrapped = [len(a[0]) for a, b in pairwise(lines) if b["words"][0].islower() and not b["marker"]]
    width = median([each for each in wrapped if each >= _NARROWEST_PAGE] or [inf])
    last, above = None, ""
    for line in lines:
        words, indent = line["words"], len(line["indent"].expandtabs(4))
        block = Block(Layout.PARAGRAPH, text, *line.span("words"), indent, line["marker"] or "")
        is_adjacent = last is not None and text.count("\n", last.end, block.start) == 1
        if _RULER.fullmatch(line[0].strip()):
            if last and is_adjacent and last.kind is Layout.PARAGRAPH:
                last.kind = Layout.ROW if "|" in words else Layout.SECTION
                last.rank = 1 if "=" in words else 2
            continue
        if line["hashes"]:
            block.kind, block.rank = Layout.SECTION, len(line["hashes"])
        elif words[0] == "|" or ("|" in words and last and last.kind is Layout.ROW):
            block.kind = Layout.ROW
        elif block.marker or re.match(r"[A-Z]+-?\d+(?:\.\w+)+\W", words):
            block.kind = Layout.ENTRY
        elif last and last.kind in (Layout.PARAGRAPH, Layout.ENTRY):
            is_open = not re.search(r"""[.:!?]["”)*]*$""", above)
            is_full = len(above) + len(words.split()[0]) >= 0.9 * width
            hangs = last.kind is Layout.ENTRY and indent > last.rank + 1
            goes_on = is_full and (is_open or not (above[-1] == ":" or _is_bare(block)))
            if (is_open and words[0].islower() and (is_adjacent or is_full)) or (
                is_adjacent and (hangs or goes_on or above[-1] == ",")
            ):
                last.end, above = block.end, line[0]
                continue
        last, above = block, line[0]
        yield block


def _is_bare(block: Block) -> bool:
    """Whether it is one short line with no closing punctuation."""
    is_line = block.kind in (Layout.PARAGRAPH, Layout.ENTRY) and "\n" not in block.source
    return is_line and bool(_BARE.fullmatch(block.words))


def _find_plain_headings(blocks: list[Block]) -> None:
    """Make headings of bare lines that have text under them, and entries of those after a colon."""
    counts = Counter(block.source for block in blocks)
    for at, (block, below) in enumerate(pairwise([*blocks, None])):
        assert block
        above = blocks[at - 1] if at else None
        if above and block.kind is Layout.PARAGRAPH and not block.words.endswith(":"):
            starts = above.words.endswith(":") and below and _is_next_line(block, below)
            goes_on = above.marker == "\n" and _is_next_line(above, block)
            if goes_on or (
                starts and below and below.kind is block.kind and below.words[-1:] != ":"
            ):
                block.kind, block.marker = Layout.ENTRY, "\n"
        if not (below and _is_bare(block)) or below.kind is Layout.SECTION:
            continue
        is_repeated = counts[block.source] > 1
        if block.kind is Layout.PARAGRAPH:
            is_subheading = counts[below.source] > 1 and not is_repeated
            if below.kind is not Layout.PARAGRAPH or not _is_bare(below) or is_subheading:
                block.kind, block.rank = Layout.SECTION, 2 * _PLAIN_RANK + is_repeated
        elif block.marker[:1].isdigit() and _style(below) != _style(block):
            is_listed = above and (above.words.endswith(":") or _style(above) == _style(block))
            if not is_listed:
                depth = len(re.findall(r"\d+", block.marker))
                block.kind, block.rank, block.marker = Layout.SECTION, _PLAIN_RANK + depth, ""


def _is_next_line(above: Block, below: Block) -> bool:
    return above.text.count("\n", above.end, below.start) == 1


def _style(entry: Block) -> str:
    """What its marker shares with those of its list: `(1)` for `(4)`, and `a.` for `c.`."""
    return re.sub(r"\d+", "1", re.sub("[a-z]+", "a", re.sub("[A-Z]", "A", entry.marker)))


def _nest(section: Block, blocks: list[Block]) -> None:
    """Put a section's blocks under it, each list under its lead-in or the entry that it is in."""
    titles = Counter(block.title for block in blocks if block.kind is Layout.PARAGRAPH)
    titled = [b for b in blocks if b.kind is Layout.PARAGRAPH and b.title and titles[b.title] == 1]
    owner, listing = section, None
    entries: list[Block] = []  # The latest at each depth.
    for above, block in pairwise([section, *blocks]):
        if len(titled) >= _FEWEST_TITLED and block in titled:
            # Paragraphs with titles are a list, and each has what follows it, if the others do.
            listing = listing or _container(Layout.LIST, section, above, block)
            block.kind, entries = Layout.ENTRY, []
            listing.add(block)
            owner = block if block is not titled[-1] or owner.children else section
        elif block.kind is Layout.PARAGRAPH:
            within = [entry for entry in entries if entry.rank + 1 < block.rank]
            (within[-1] if within else owner).add(block).sentences()
        elif block.kind is Layout.ROW:
            is_next = (
                above.kind is Layout.ROW and block.text.count("\n", above.end, block.start) < 3
            )
            table = above.parent if is_next else None
            (table or _container(Layout.TABLE, owner, above, block)).add(block)
            for cell in re.finditer(r"(?:\\\||[^|])+", block.source):
                block.part(Layout.CELL, block.start + cell.start(), block.start + cell.end())
        else:
            # A numbered list goes on after a note between its entries.
            resumes = re.search(r"\w", block.marker) and not re.search(
                r"\b[1aAi]\W*$", block.marker
            )
            if above.kind is not Layout.ENTRY and above.parent not in entries and not resumes:
                entries = []
            entries = _place(block, entries) or [
                _container(Layout.LIST, owner, above, block).add(block)
            ]


def _place(entry: Block, entries: list[Block]) -> list[Block]:
    """Add an entry beside or under the latest ones, and return those that are then the latest."""
    entries = [each for each in entries if each.rank <= entry.rank + 1] or entries[:1]
    for depth, each in enumerate(entries):
        if each.parent and _style(each) == _style(entry) and entry.rank <= each.rank + 1:
            return [*entries[:depth], each.parent.add(entry)]
    return [*entries, entries[-1].add(entry)] if entries else []


def _container(kind: Layout, owner: Block, above: Block, first: Block) -> Block:
    """A new list or table. The sentence before it is its lead-in, unless that is complete."""
    if above.kind is Layout.PARAGRAPH and not above.words.endswith((".", "!")):
        above.children[-1].kind = kind
        return above.children[-1]
    return owner.part(kind, first.start, first.start)
