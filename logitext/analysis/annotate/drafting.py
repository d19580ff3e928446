"""From a policy's text to a draft that loads."""

import re
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass
from textwrap import shorten
from typing import Unpack

from logitext.analysis.annotate.logic import OUTPUT, Logic
from logitext.analysis.annotate.markup import Doubt, mark_up, readable
from logitext.analysis.annotate.outline import Block, Layout, outline
from logitext.analysis.annotate.questions import Asker
from logitext.analysis.annotate.reading import Reader, Role
from logitext.analysis.stages import StageProgress
from logitext.classifying.judging import Judge
from logitext.classifying.run import Options, Run
from logitext.concurrency.synchronous import blocking
from logitext.errors import InputError
from logitext.language.document import Document
from logitext.language.loading import parse
from logitext.models.budget import Usage

# About forty pages: more than an author can check in one sitting.
MAX_CHARACTERS = 100_000
_MOST_EXAMPLES = 12
_QUOTED_WIDTH = 60
_LABELLED = re.compile(r'["“]([^"“”]+)["”]\W+(\w[\w.]*)\W*')


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    """The policy with markup inserted, to be saved as an `.lt` file."""
    doc: Document
    doubts: tuple[Doubt, ...]
    """What the author should check. Each is also a comment in the text."""
    stopped: str | None
    """Why it is unfinished, if it is. It loads all the same."""
    usage: Usage


async def aannotate(
    text: str, *, progress: StageProgress | None = None, **options: Unpack[Options]
) -> Draft:
    """Mark the items and exceptions of a plain policy, and draft their logic. No word changes.

    The writer reads the policy, and the judge tries the draft on the policy's own examples.
    """
    run = Run(options)
    _check(text)
    root = outline(readable(text))
    if not any(block.kind is not Layout.SECTION and block.words for block in root.walk()):
        raise InputError("the policy has no prose to annotate")
    asker = Asker(run, progress or (lambda *_: None))
    reader = Reader(asker)
    async with run:
        await reader.read(root)
        logic = Logic(reader, asker)
        code = await logic.code()
        stopped = asker.failure
        if not any(rule.role is Role.ITEM for rule in reader.rules):
            stopped = stopped or "no rule was found in the policy"
        if not stopped:
            doc = parse(mark_up(text, logic.marked, code, [])[0])
            stopped = await _try(doc, _sample(root, reader), reader, asker)
    notes = [*reader.doubts, *_unmarked(root, reader)]
    if stopped:
        notes.insert(0, (None, f"unfinished: {stopped}"))
    marked, doubts = mark_up(text, logic.marked, code, notes)
    return Draft(marked, parse(marked), tuple(doubts), stopped, run.usage)


annotate = blocking(aannotate)


def _check(text: str) -> None:
    if not isinstance(text, str):
        raise InputError(f"`annotate` takes the policy's text, not a {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"the policy is longer than {MAX_CHARACTERS:,} characters; annotate it part by part"
        )


def _unmarked(root: Block, reader: Reader) -> list[tuple[Block | None, str]]:
    """A doubt that lists where the policy was left as prose, as a rule may be hidden there."""
    used = [part.block for rule in reader.rules for part in rule.parts or [rule]]
    used += [place for place, _ in reader.examples.values()]
    around = {root, *(outer for block in used for outer in block.ancestors)}
    left = [child for block in around.difference(used) for child in block.children]
    starts = sorted(block.start for block in set(left).difference(around, used))
    lines = dict.fromkeys(str(root.text.count("\n", 0, start) + 1) for start in starts)
    message = f"left as prose, so check it for rules: what starts on line {', '.join(lines)}"
    return [(None, message)] if lines else []


def _sample(root: Block, reader: Reader) -> dict[str, tuple[Block, Role]]:
    """The policy's examples, or as many as are tried, evenly spread over the policy."""
    examples = dict(reader.examples)
    firsts = reader.firsts_by_label()
    for block in root.walk():
        if (found := _LABELLED.fullmatch(block.words)) and found[2] in firsts:
            examples[found[1]] = (block, firsts[found[2]].role)
    texts = sorted(examples, key=lambda text: examples[text][0].start)
    count = min(len(texts), _MOST_EXAMPLES)
    spread = (texts[place * len(texts) // count] for place in range(count))
    return {text: examples[text] for text in spread}


async def _try(
    doc: Document, examples: Mapping[str, tuple[Block, Role]], reader: Reader, asker: Asker
) -> str | None:
    """Judge the examples, doubt each that comes out wrong, and return what is amiss."""
    verdicts = []
    async with aclosing(Judge(doc, asker.run).verdicts(list(examples), {})) as batches:
        async for batch in batches:
            verdicts += batch
            asker.progress("trying the policy's examples", len(verdicts), len(examples))
    wrong = 0
    for (text, (block, role)), verdict in zip(examples.items(), verdicts, strict=True):
        if verdict[OUTPUT] is None:
            return f"it could not be tried, as {verdict.cause(OUTPUT)}"
        if verdict[OUTPUT] != (role is Role.ITEM):
            wrong += 1
            fault = "flags the allowed" if verdict[OUTPUT] else "misses the"
            shown = shorten(text, _QUOTED_WIDTH, placeholder="...")
            reader.doubts.append((block, f'the draft {fault} example "{shown}"'))
    return f"it is wrong on {wrong} of {len(examples)} of the policy's examples" if wrong else None
