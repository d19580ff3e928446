"""Draw regions as a decision diagram, in an SVG that needs no other file or program.

Questions stand one under another, in the order that they are asked. Arrows run beside them in
lanes of their own, yes on the right and no on the left, so none ever crosses a box.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import count
from textwrap import wrap

from logitext.errors import InputError
from logitext.language.document import Value
from logitext.logic.regions import Condition, Decomposition, Region
from logitext.tables.cells import as_text, printable

_WIDTH, _LINE, _GAP, _LANE, _MARGIN = 340, 17, 26, 14, 40
_CHARACTERS, _LINES = 44, 3
_VERDICT_FILLS = ("#fbd9d3", "#fdecc0", "#dbe5fa", "#e9dcf5", "#d5f0ef")
_LAST_FILL, _QUESTION_FILL, _UNLISTED_FILL = "#d8efd5", "#ffffff", "#e8e8e8"
_STYLE = (
    "text{font:12px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#1c1c1c;text-anchor:middle}"
    ".name{font-weight:bold}.box{stroke:#777}.edge{fill:none;stroke:#444;stroke-width:1.3}"
    ".no{stroke-dasharray:5 3}.answer{font-size:11px;fill:#555}"
)


@dataclass(frozen=True, eq=False, slots=True)
class _Box:
    name: str
    words: str
    fill: str
    answers: tuple["_Box", ...] = ()
    """Where yes and no lead, if it is a question."""

    @property
    def lines(self) -> list[str]:
        name = wrap(_legal(self.name), _CHARACTERS, max_lines=1, placeholder=" …") or [""]
        return name + wrap(_legal(self.words), _CHARACTERS, max_lines=_LINES, placeholder=" …")

    @property
    def height(self) -> int:
        return _LINE * len(self.lines) + 14


def draw(found: Decomposition[Value]) -> str:
    """Return the result of `regions` as the text of an SVG file."""
    # The flips of a diff are a decomposition too, but they do not form one tree.
    if not isinstance(found, Decomposition) or not hasattr(found, "output"):
        raise InputError(f"expected the result of `regions`, not a {type(found).__name__}")
    boxes = _boxes(found)
    tops, bottom = {}, _MARGIN // 2
    for box in boxes:
        tops[box], bottom = bottom, bottom + box.height + _GAP
    sides = [_lanes(boxes, side) for side in (0, 1)]
    right, left = (_MARGIN + _LANE * (max(lanes.values(), default=0) + 1) for lanes in sides)
    width = left + _WIDTH + right
    parts = [part for box in boxes for part in _shape(box, left, tops[box])]
    parts += [part for box in boxes for part in _arrows(box, left, tops, sides)]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom}" '
        f'viewBox="0 0 {width} {bottom}" role="img" aria-label="Decision diagram">\n'
        f"<style>{_STYLE}</style>\n"
        '<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" '
        'orient="auto"><path d="M0 0L8 4L0 8z" fill="#444"/></marker>\n'
        '<rect width="100%" height="100%" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def _boxes(found: Decomposition[Value]) -> list[_Box]:
    """Return each box before those that it leads to. Questions that end alike are one box."""
    fills = [_VERDICT_FILLS[at % len(_VERDICT_FILLS)] for at in range(len(found.counts) - 1)]
    ends = {
        verdict: _Box(as_text(verdict), "" if cases is None else f"cases: {cases:,}", fill)
        for (verdict, cases), fill in zip(found.counts.items(), [*fills, _LAST_FILL], strict=True)
    }
    unlisted = _Box("…", "regions past the limit", _UNLISTED_FILL)
    below = {_answers(region): ends[region.verdict] for region in found.regions}
    asked: dict[tuple[bool, ...], Condition] = {
        answers[:depth]: condition
        for region in found.regions
        for answers in [_answers(region)]
        for depth, condition in enumerate(region.conditions)
    }
    questions: dict[tuple[str, tuple[_Box, ...]], _Box] = {}
    for path in sorted(asked, key=lambda path: (len(path), path), reverse=True):
        condition = asked[path]
        answers = tuple(below.get((*path, answer), unlisted) for answer in (True, False))
        box = _Box(condition.name, condition.words, _QUESTION_FILL, answers)
        below[path] = questions.setdefault((condition.name, answers), box)
    reached = {below[()], *(box for each in questions.values() for box in each.answers)}
    return [*reversed(questions.values()), *(b for b in (*ends.values(), unlisted) if b in reached)]


def _answers(region: Region[Value]) -> tuple[bool, ...]:
    return tuple(condition.holds for condition in region.conditions)


def _lanes(boxes: Sequence[_Box], side: int) -> dict[_Box, int]:
    """Return a lane for each box that arrows reach from this side. Shorter runs lie further in."""
    place = {box: at for at, box in enumerate(boxes)}
    runs: dict[_Box, range] = {}
    for box in boxes:
        if box.answers and place[target := box.answers[side]] > place[box] + 1:
            runs.setdefault(target, range(place[box], place[target]))
    taken: set[tuple[int, int]] = set()
    lanes = {}
    for target, run in sorted(runs.items(), key=lambda item: len(item[1])):
        lanes[target] = next(n for n in count() if taken.isdisjoint((n, at) for at in run))
        taken.update((lanes[target], at) for at in run)
    return lanes


def _shape(box: _Box, left: int, top: int) -> Iterator[str]:
    yield f"<g><title>{escape(_legal(f'{box.name}: {box.words}'))}</title>"
    yield (
        f'<rect class="box" x="{left}" y="{top}" width="{_WIDTH}" height="{box.height}" '
        f'rx="{4 if box.answers else 16}" fill="{box.fill}"/>'
    )
    for at, line in enumerate(box.lines):
        yield _text("words" if at else "name", left + _WIDTH // 2, top + _LINE * at + 20, line)
    yield "</g>"


def _arrows(
    box: _Box, left: int, tops: dict[_Box, int], sides: Sequence[dict[_Box, int]]
) -> Iterator[str]:
    bottom = tops[box] + box.height
    for target, lanes, answer, sign in zip(
        box.answers, sides, ("yes", "no"), (1, -1), strict=False
    ):
        middle = left + _WIDTH // 2
        if tops[target] == bottom + _GAP:
            route, label = (
                f"M{middle + sign * 20} {bottom}v{_GAP}",
                (middle + sign * 38, bottom + 16),
            )
        else:
            edge, start = middle + sign * _WIDTH // 2, bottom - 9
            lane = edge + sign * (_MARGIN - 6 + _LANE * lanes[target])
            route = f"M{edge} {start}H{lane}V{tops[target] + 9}H{edge}"
            label = (edge + sign * 16, start - 4)
        yield f'<path class="edge {answer}" d="{route}" marker-end="url(#tip)"/>'
        yield _text("answer", *label, answer)


def _text(kind: str, x: int, y: int, text: str) -> str:
    return f'<text class="{kind}" x="{x}" y="{y}">{escape(text)}</text>'


def _legal(text: str) -> str:
    """Return the text without the characters that XML cannot hold, even escaped."""
    return printable(text).replace("\ufffe", "").replace("\uffff", "")
