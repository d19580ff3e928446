"""Remove the markup from the fifteen benchmarks, draft it again, and compare the two.

python -m eval.annotate --data FOLDER [--split scoring]
"""

import argparse
import re
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import get_args

import logitext as lt
from eval.tasks import TASKS, Split, Task
from logitext.analysis.annotate.markup import unmark
from logitext.language.clauses import Clause, expand
from logitext.language.scanner import Kind, scan
from logitext.language.syntax import Node, parse_piece

SHORT = 400
"""Characters in a row."""

Leaf = frozenset[int]
"""The places of its words in the plain policy."""


@dataclass(frozen=True)
class Score:
    intact: int
    leaves: int
    drafted: int
    recovered: int
    rows: int
    draft_agrees: int
    one_clause_agrees: int
    commoner_verdict: int


def plain(doc: lt.Document) -> tuple[str, list[Leaf]]:
    """The document without its markup, and where each leaf stands in that."""
    stretches: list[tuple[int, str]] = []
    clauses: list[Clause] = []

    def keep(node: Node) -> None:
        if node.kind == "WORDS":
            stretches.append((node.span.start, node.text))
        for child in node.children:
            keep(child)

    for piece in scan(doc.source, []):
        if piece.kind is Kind.PROSE:
            stretches.append((piece.span.start, piece.span.text))
        elif piece.kind is Kind.BINDING:
            keep(binding := parse_piece(piece))
            clauses += [each for each in expand(binding) if isinstance(each, Clause)]
    starts = [start + word.start() for start, text in stretches for word in _words(text)]
    numbers = {start: number for number, start in enumerate(starts)}
    leaves = [
        frozenset(
            numbers[part.span.start + word.start()]
            for part in clause.parts
            for word in _words(part.text)
        )
        for clause in clauses
        if clause.name in doc.leaves
    ]
    # The space after `forsome` or `forall` belongs to the markup.
    return re.sub(r"(?<=\S)  +", " ", "".join(text for _, text in stretches)).strip() + "\n", leaves


def _words(text: str) -> list[re.Match[str]]:
    return list(re.finditer(r"\w+", text))


def recovered(originals: list[Leaf], drafted: list[Leaf]) -> int:
    """Pairs, best first, that share at least half of all their words. No leaf is in two."""
    pairs = sorted(
        (-len(ours & theirs) / len(ours | theirs), one, other)
        for one, ours in enumerate(originals)
        for other, theirs in enumerate(drafted)
    )
    matches: dict[int, int] = {}
    for overlap, one, other in pairs:
        if -overlap >= 0.5 and one not in matches and other not in matches.values():
            matches[one] = other
    return len(matches)


def score(task: Task, data: Path | None, split: Split, count: int, model: str | None) -> Score:
    text, leaves = plain(task.doc)
    draft = lt.annotate(text, model=model)
    drafted = plain(draft.doc)[1]
    rows = task.rows(data, split)
    messages = sorted((row.text for row in rows), key=lambda row: max(len(row), SHORT))[:count]

    def verdicts(doc: lt.Document, output: str) -> list[object]:
        return [each[output] for each in lt.classify(doc, messages, model=model, tuning=False)]

    original = verdicts(task.doc, task.output)

    def agreement(doc: lt.Document) -> int:
        pairs = zip(verdicts(doc, doc.outputs[0]), original, strict=True)
        return sum(ours is not None and ours == theirs for ours, theirs in pairs)

    return Score(
        unmark(draft.text) == text,
        len(leaves),
        len(drafted),
        recovered(leaves, drafted),
        len(messages),
        agreement(draft.doc),
        agreement(lt.parse("```(M:str)``` {{let whole = [[" + text + "]]}}")),
        max(original.count(True), original.count(False)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of rows; by default, the hub")
    parser.add_argument("--split", choices=get_args(Split), default="development")
    parser.add_argument("--rows", type=int, default=15, help="for each task")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    print("task", *Score.__annotations__, sep="\t")
    scores = []
    for task in TASKS.values():
        found = score(task, arguments.data, arguments.split, arguments.rows, arguments.model)
        scores.append(astuple(found))
        print(task.name, *map(int, scores[-1]), sep="\t", flush=True)
    print("all", *map(sum, zip(*scores, strict=True)), sep="\t")


if __name__ == "__main__":
    main()
