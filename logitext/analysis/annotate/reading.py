"""Find the passages of a policy that are its items and exceptions, and the examples it quotes.

The outline gives the passages. The model says what each heading, lead-in and sentence of running
prose is for, and the entries of a list take the role of what introduces them.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from textwrap import shorten

from logitext.analysis.annotate import questions
from logitext.analysis.annotate.outline import CODE, HIDDEN, Block, Layout, plain
from logitext.concurrency.pipeline import together

_CONTEXT_WIDTH = 70
_PASSAGE_WIDTH = 240
_LONGEST_QUESTION = 400
_MOST_LABEL_WORDS = 4
_FEWEST_EXAMPLE_WORDS = 3  # A shorter quotation is likely a term.
_QUOTATION = re.compile(r'["“]([^"“”]+)["”]')
_LAST_QUOTATIONS = re.compile(
    r"""(?i)(?:^|[-–—:(|,.]|\bsuch as|\blike)(?:[\s*_(,:]|e\.g\.|(?:for )?examples?)*"""
    r"""(?P<quoted>(?:["“][^"“”]+["”](?:[\s*_,;./)]|or\b|and\b)*)+)$"""
)
_LOOSE_END = re.compile(
    r"(?i)(?:[\s,;:(|\\–—-]|\be\.g\.|\bfor example|\bsuch as|[,;] (?:and|or))+$"
)
_CLOSING_LEAD_IN = re.compile(r"(?<=[.!?])(?:\s+[\w,]+){1,4}:$")
_UNLESS = re.compile(r"(?i)[\s,;(–—]+(?=(?:unless|except)\b)")
_BUT = re.compile(r"(?i)[,;]\s+(?=(?:but|however|though|although|while)\b)|;\s+")
# An entry with one of these words may depart from its list, so it gets a question of its own.
_VERDICT = re.compile(
    r"(?i)\b(?:allowed|permitted|acceptable|fine|ok|okay|welcome|exempt|exceptions?|prohibited)\b"
)
# Where a small model finds no verdict in words that state one outright, the words decide.
_PERMITS = re.compile(r"(?i)\b(?:is|are) (?:allowed|permitted|acceptable|exempt|fine)\b")
_FORBIDS = re.compile(
    r"(?i)(?:(?:^|\. )(?:no|never|do not|don['’]t)|\b(?:you may|must|shall) not) "
    r"(?!one |flag|label|mark|remove)"
    r"|\b(?:is|are) (?:prohibited|forbidden|not allowed|not permitted)\b"
)
_EXCLUDES = re.compile(r"(?i)\b(?:excludes|exclusions|exceptions|exemptions)\W*$")
_LABEL = re.compile(rf"\b(?:{CODE}|(?i:tier|level|severity) \d+)\b|(?<=\()[A-Z][A-Z_/]+(?=\))")
_OUTPUT_LINE = re.compile(r"[^:]{1,20}: [^a-z]+")
_NEGATION = re.compile(r"(?i)\b(?:not|never)\b|n['’]t\b")
_ALL = re.compile(r"(?i)\b(?:all|each|every)\b")
_SPELT = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_NUMBERS = {word: number for number, word in enumerate(_SPELT)} | {"both": 2}
_THOUSANDS_MARK = re.compile(r"(?<=\d),(?=\d{3}\b)")
_COUNTS = {
    "links": r'count(M, r"(?i)(https?://|www\.)\S+")',
    "hashtags": r'count(M, r"\B#\pL")',
    "mentions": r'count(M, r"\B@\w")',
    "emoji": r'count(M, r"\p{So}")',
    "words": r'count(M, r"\S+")',
    "characters": "length(M)",
}
_COUNTED = re.compile(rf"(?i)\b(?:url|{'|'.join(unit.rstrip('s') for unit in _COUNTS)})s?\b")
_LIMIT = re.compile(rf"({'|'.join(_COUNTS)})s? ?([<>]=?) ?(\d{{1,9}})\b")


class Role(Enum):
    ITEM = auto()
    EXCEPTION = auto()
    MIXED = auto()
    """It does not say, so what stands under it is read part by part."""
    DEFINITION = auto()
    PURPOSE = auto()
    PROCEDURE = auto()


_ROLES = {
    "violations": Role.ITEM,
    "banned": Role.ITEM,
    "exceptions": Role.EXCEPTION,
    "allowed": Role.EXCEPTION,
    "introduction": Role.PURPOSE,
    "instructions": Role.PROCEDURE,
    "procedure": Role.PROCEDURE,
    "purpose": Role.PURPOSE,
    "definitions": Role.DEFINITION,
    "definition": Role.DEFINITION,
}
_BACKGROUND = (Role.DEFINITION, Role.PURPOSE, Role.PROCEDURE)
_OPPOSITE = {Role.ITEM: Role.EXCEPTION, Role.EXCEPTION: Role.ITEM}


@dataclass(eq=False, slots=True)
class PolicyRule:
    """An item or exception: one passage, an exact test, or `needed` of several `parts`."""

    block: Block
    role: Role
    source: Block
    """The heading, lead-in, cell or sentence that gave it its role."""
    name: str = ""
    label: str = ""
    """The policy's code for it, such as `HS2` or `Tier 1`."""
    follows: "PolicyRule | None" = None
    """The first rule under the label that it names, whose group, scope and penalty it shares."""
    test: str = ""
    parts: list["PolicyRule"] = field(default_factory=list)
    needed: int = 0

    @property
    def end(self) -> int:
        """Where its words end, which is before any examples that close it."""
        words = self.block.source.partition(HIDDEN)[0]
        if _quoted(self.block) and (last := _LAST_QUOTATIONS.search(words)):
            words = words[: last.start("quoted")].rstrip("*_") or words
        words = _CLOSING_LEAD_IN.sub("", words)
        return self.block.start + len(_LOOSE_END.sub("", words))

    @property
    def words(self) -> str:
        return plain(self.block.text[self.block.start : self.end])


class Reader:
    def __init__(self, asker: questions.Asker) -> None:
        self.rules: list[PolicyRule] = []
        self.examples: dict[str, tuple[Block, Role]] = {}
        """Each message that the policy quotes, with its place and what it is an example of."""
        self.doubts: list[tuple[Block | None, str]] = []
        self._asker = asker

    async def read(self, root: Block) -> None:
        passages = [each for each in root.walk() if each.kind in (Layout.SENTENCE, Layout.ENTRY)]
        if len(passages) == 1:
            await self._provide(passages[0], Role.ITEM, passages[0])
        else:
            await self._visit(root.children, Role.MIXED, root)
        if not self._has_items():
            # A policy may do no more than define what it is against.
            await together([self._passage(each, Role.MIXED, each) for each in passages])
        if not (self._has_items() or self._asker.failure):
            for each in passages:
                if await self._role(each) in (Role.DEFINITION, Role.MIXED):
                    self.doubts.append((each, "no rule was found, so this was taken for one"))
                    await self._provide(each, Role.ITEM, each)
        self.rules.sort(key=lambda rule: rule.block.start)
        self._follow_labels()

    def _follow_labels(self) -> None:
        """A rule that sends content to one of the policy's labels takes that label's role."""
        for rule in self.rules:
            rule.label = _label_over(rule.block)
        firsts = self.firsts_by_label()
        for rule in self.rules:
            named = set(re.findall(r"\w[\w/-]*", rule.words)) & firsts.keys()
            if rule.label or len(named) != 1:
                continue
            first = firsts[named.pop()]
            if first.role is rule.role or not _denies(rule.words, first.label):
                rule.follows, rule.label, rule.role = first, first.label, first.role

    def firsts_by_label(self) -> dict[str, PolicyRule]:
        """The first rule under each label, whose role is the label's."""
        return {rule.label: rule for rule in reversed(self.rules) if rule.label}

    def _has_items(self) -> bool:
        return any(rule.role is Role.ITEM for rule in self.rules)

    async def _visit(self, blocks: Iterable[Block], role: Role, source: Block) -> None:
        """Read blocks that stand under `source`, which has this role."""
        readers = {
            Layout.SECTION: self._section,
            Layout.PARAGRAPH: self._paragraph,
            Layout.LIST: self._list,
            Layout.TABLE: self._table,
            Layout.ENTRY: self._entry,
            Layout.SENTENCE: self._sentence,
        }
        await together([readers[block.kind](block, role, source) for block in blocks])

    async def _section(self, section: Block, role: Role, source: Block) -> None:
        if any(child.kind is not Layout.SECTION for child in section.children):
            role, source = await self._heading(section)
        await self._visit(section.children, role, source)
        is_empty = not any(section in rule.block.ancestors for rule in self.rules)
        if is_empty and role is Role.ITEM and source is section:
            await self._implied_rule(section)

    async def _implied_rule(self, section: Block) -> None:
        """Find the rule of a section that forbids something, though none of its sentences does."""
        first = section.children[0]
        if first.kind is not Layout.PARAGRAPH:
            return
        opening = first.children[0]
        if await self._role(opening) is Role.DEFINITION:
            if await self._asker.word(questions.INSTRUCTING, _cut(opening.words)) != "task":
                await self._provide(opening, Role.ITEM, section)
        elif len(section.children) == 1:
            # The heading may be the rule, as in "No spam", and its text only a reason.
            passage = section.part(Layout.SENTENCE, section.start, first.end)
            if await self._role(passage) is Role.ITEM:
                await self._provide(passage, Role.ITEM, section)

    async def _heading(self, section: Block) -> tuple[Role, Block]:
        """The role of the nearest heading that has one, and that heading."""
        outer = section.parent
        if not outer or _is_policy_title(section):
            return Role.MIXED, section
        if _EXCLUDES.search(section.words) and _is_label(section):
            return Role.EXCEPTION, section
        role = alone = await self._ask(questions.HEADING, section.words)
        if outer.parent and not _is_policy_title(outer):
            # A subheading may mean little alone, yet the topic above it sways the answer.
            under = await self._ask(questions.HEADING, f"{outer.words} > {section.words}")
            is_note = alone is Role.PROCEDURE and under is Role.EXCEPTION
            role = alone if alone is Role.EXCEPTION or is_note else under
        return await self._heading(outer) if role is Role.MIXED else (role, section)

    async def _paragraph(self, paragraph: Block, role: Role, source: Block) -> None:
        await self._visit(paragraph.children, role, source)

    async def _sentence(self, sentence: Block, outer: Role, source: Block) -> None:
        is_label = _is_title(sentence) or _OUTPUT_LINE.fullmatch(sentence.words)
        is_frame = is_label or sentence.words.endswith(":") or _is_example(sentence)
        is_summary = outer in _OPPOSITE and _describes_entries(sentence)
        if not (outer in _BACKGROUND or is_frame or is_summary):
            await self._passage(sentence, Role.MIXED, source)

    async def _list(self, listing: Block, role: Role, source: Block) -> None:
        entries = [each for each in listing.children if each.kind is Layout.ENTRY]
        are_examples = all(map(_is_example, entries))
        if _is_asked(listing, role, are_examples):
            own = await self._role(listing)
            if own in _OPPOSITE:
                role, source = own, source if _is_label(listing) and own is role else listing
            elif own in (Role.PURPOSE, Role.PROCEDURE) and not _is_label(listing):
                role = own
        elif role is Role.ITEM and not listing.words and _are_numbered_sentences(entries):
            role = Role.MIXED
        if are_examples and role in _OPPOSITE and not _is_label(listing):
            await self._provide(listing, role, listing)
            return
        await self._visit(listing.children, role, source)
        parts = [each for each in self.rules if each.block in entries and each.role is role]
        if 1 < (needed := await self._needed(listing, parts)) <= len(parts):
            parts.sort(key=lambda part: part.block.start)
            self.rules = [each for each in self.rules if each not in parts]
            self.rules.append(PolicyRule(listing, role, source, parts=parts, needed=needed))
            self.doubts.append((listing, f"read as needing {needed} of its {len(parts)} entries"))

    async def _needed(self, listing: Block, parts: Sequence[PolicyRule]) -> int:
        """How many entries of a list must hold."""
        stated = _numbers_in(listing.words)
        is_joined = any(part.block.words.endswith(" and") for part in parts)
        is_counted = is_joined or stated - {1} or _ALL.search(listing.words)
        if len(parts) < 2 or not (listing.words and is_counted):
            return 1
        lead_in = _cut(listing.words).rstrip(":") + " (a) and (b)" * is_joined
        reply = await self._asker.word(questions.NEEDED, f'"{lead_in}" Needed?')
        if reply in ("all", "both"):
            return len(parts)
        return min(stated & _numbers_in(reply), default=1)

    async def _entry(self, entry: Block, role: Role, source: Block) -> None:
        is_complete = entry.title or not (entry.words.endswith(":") or _is_label(entry))
        if not is_complete and not all(map(_is_example, entry.children)):
            await self._list(entry, role, source)
            under = {rule.role for rule in self.rules if entry in rule.block.ancestors}
            if under == {_OPPOSITE.get(role)} and not entry.words.endswith(":"):
                await self._provide(entry, role, source)
        elif role not in _BACKGROUND:
            await self._passage(entry, role, source)

    async def _table(self, table: Block, role: Role, source: Block) -> None:
        """Roles come from the columns' headers, from a column of verdicts, or row by row."""
        header, *rows = table.children
        if table.words and (own := await self._role(table)) in _OPPOSITE:
            role, source = own, table
        if role in _BACKGROUND:
            return
        rows = [row for row in rows if len(row.children) == len(header.children) > 0]
        roles = await together([self._ask(questions.HEADING, c.words) for c in header.children])
        columns = list(zip(header.children, *(row.children for row in rows), strict=True))
        if set(roles) >= set(_OPPOSITE):
            for own, (head, *cells) in zip(roles, columns, strict=True):
                await together([self._provide(c, own, head) for c in cells if own in _OPPOSITE])
            return
        labels = [at for at, column in enumerate(columns) if at and all(map(_is_label, column))]
        for row in rows:
            cells, own, origin = row.children, role, source
            if labels:
                origin = cells[labels[-1]]
                verdict = f"{header.children[labels[-1]].words}: {origin.words}"
                stated = await self._ask(questions.PASSAGE, f"Posts like these get this {verdict}")
                if stated not in _OPPOSITE and await self._has_penalty(origin.words):
                    stated = Role.ITEM
                own = stated if stated in _OPPOSITE else role
            said = [c for at, c in enumerate(cells) if at not in labels[-1:] and not _is_example(c)]
            row.start, row.end = (said or cells)[0].start, (said or cells)[-1].end
            await self._passage(row, own, origin)

    async def _passage(self, block: Block, role: Role, source: Block) -> None:
        """Mark a passage in the role of its list, or else in the one that the model gives it."""
        has_verdict = _VERDICT.search(block.words)
        if has_verdict and await self._divide(block):
            return
        if role not in _OPPOSITE or has_verdict:
            own = await self._role(block)
            if own in _OPPOSITE and own is not role:
                role, source = own, block
        if role in _OPPOSITE:
            await self._provide(block, role, source)
            await self._departures(block, role)

    async def _departures(self, block: Block, role: Role) -> None:
        """Read what stands under a marked passage and says the opposite, such as its exception."""
        for child in block.children:
            is_asked = child.kind is not Layout.PARAGRAPH and _VERDICT.search(child.words)
            if child.start < block.end or not is_asked or _is_example(child):
                await self._departures(child, role)
            elif await self._role(child) is _OPPOSITE[role]:
                read = self._list if child.kind is Layout.LIST else self._provide
                await read(child, _OPPOSITE[role], child)

    async def _divide(self, block: Block) -> bool:
        """Whether a passage forbids one thing and allows another, which are then marked apart."""
        under = list(block.children)
        parts = block.sentences()
        if len(parts) == 1:
            parts = [*(_halves(parts[0], _BUT) or ())]
        roles = await together([self._role(part) for part in parts])
        if not set(roles) >= set(_OPPOSITE):
            block.children = under
            return False
        for part, role in zip(parts, roles, strict=True):
            if role in _OPPOSITE:
                await self._provide(part, role, part)
        return True

    async def _provide(self, block: Block, role: Role, source: Block) -> None:
        """Make a rule of a passage, and keep the examples in it and under it."""
        for each in block.walk():
            self.examples |= dict.fromkeys(_quoted(each), (each, role))
        rule = PolicyRule(block, role, source)
        marked = (part.block for each in self.rules for part in each.parts or [each])
        is_marked = any(each.start < block.end and block.start < each.end for each in marked)
        if is_marked or _is_example(block) or not any(map(str.isalpha, rule.words)):
            return
        # An exception in a list keeps its own "unless", which flags nothing by itself.
        stands_alone = role is Role.ITEM or source is block
        if stands_alone and (halves := _halves(block, _UNLESS)):
            self.rules.append(PolicyRule(halves[1], _OPPOSITE[role], source))
            block.end = halves[0].end
        self.rules.append(rule)
        if stands_alone and _COUNTED.search(rule.words) and (stated := _numbers_in(rule.words)):
            reply = await self._asker.ask(questions.LIMIT, rule.words)
            limit = _LIMIT.match(_THOUSANDS_MARK.sub("", reply))
            if limit and int(limit[3]) in stated:
                rule.role, rule.test = Role.ITEM, f"{_COUNTS[limit[1]]} {limit[2]} {limit[3]}"
                self.doubts.append((block, f"drafted as an exact test, {limit[0]}"))

    async def _role(self, block: Block) -> Role:
        """What a lead-in, an entry or a sentence is for."""
        role = await self._ask(questions.PASSAGE, _question(block))
        words = block.words
        if role in (Role.DEFINITION, Role.PURPOSE) and _FORBIDS.search(words):
            return Role.ITEM
        if role in _BACKGROUND and _PERMITS.search(words):
            return Role.EXCEPTION
        is_hinted = _VERDICT.search(words) or re.search(r"(?i)\bnot\b|n['’]t\b", words)
        if role is Role.EXCEPTION and block.kind is Layout.LIST and not is_hinted:
            return Role.ITEM if await self._has_penalty(words) else role
        may_excuse = role is Role.EXCEPTION or (role is Role.DEFINITION and is_hinted)
        if may_excuse and block.kind is Layout.SENTENCE and not _PERMITS.search(words):
            reply = await self._asker.word(questions.EXCUSING, _cut(words))
            if reply == "yes":
                return Role.EXCEPTION
            return Role.PURPOSE if role is Role.EXCEPTION else role
        return role

    async def _has_penalty(self, words: str) -> bool:
        return bool(words) and await self._asker.word(questions.PENALTY, words) in questions.ACTIONS

    async def _ask(self, lesson: tuple[str, ...], question: str) -> Role:
        reply = await self._asker.word(lesson, _cut(question, _LONGEST_QUESTION))
        return _ROLES.get(reply, Role.MIXED)


def _label_over(block: Block) -> str:
    """The code in the nearest heading or lead-in over a block that has one."""
    titles = (each.words for each in block.ancestors if each.kind in (Layout.SECTION, Layout.LIST))
    return next((found[0] for title in titles if (found := _LABEL.search(title))), "")


def _denies(words: str, label: str) -> bool:
    """Whether the words keep content from a label, as "satire is never H1" does."""
    lead_up = re.split(r"[.,;:]", words.partition(label)[0])[-1]
    return bool(_NEGATION.search(lead_up))


def _quoted(block: Block) -> list[str]:
    """The messages that a passage ends by quoting."""
    last = _LAST_QUOTATIONS.search(block.words)
    found = _QUOTATION.findall(last["quoted"]) if last else []
    return [each for each in found if len(each.split()) >= _FEWEST_EXAMPLE_WORDS]


def _numbers_in(words: str) -> set[int]:
    found = re.findall(r"[a-z]+|\d{1,9}", _THOUSANDS_MARK.sub("", words.lower()))
    spelt = {_NUMBERS[word] for word in found if word in _NUMBERS}
    return spelt | {int(word) for word in found if word.isdigit()}


def _is_example(block: Block) -> bool:
    return bool(_QUOTATION.match(block.words)) and bool(_quoted(block) or " " in block.words)


def _is_label(block: Block) -> bool:
    return len(block.words.split()) <= _MOST_LABEL_WORDS


def _is_asked(listing: Block, role: Role, are_examples: bool) -> bool:
    """Whether a list gets a question, given the role of its heading."""
    if role in _OPPOSITE and re.fullmatch(r"(?i)(for )?examples?:?", listing.words):
        return False
    if role in _BACKGROUND:
        return bool(listing.words) and not are_examples
    return bool(listing.words) or not (
        _are_numbered_sentences(listing.children) or role in _OPPOSITE
    )


def _are_numbered_sentences(entries: Sequence[Block]) -> bool:
    """Such a list may hold rules of any kind, so with no lead-in each entry is read alone."""
    return all(each.marker[:1].isdigit() and each.words.endswith(".") for each in entries)


def _is_title(sentence: Block) -> bool:
    """Whether it is a line with no full stop that stands before the policy's first heading."""
    later = sentence.section.children[1:2]
    is_first = not sentence.section.parent and any(each.kind is Layout.SECTION for each in later)
    return is_first and not sentence.words.endswith((".", "!"))


def _is_policy_title(section: Block) -> bool:
    """Whether a heading is the only one at the top of the policy."""
    outer = section.section
    return not outer.parent and sum(each.kind is Layout.SECTION for each in outer.children) == 1


def _describes_entries(sentence: Block) -> bool:
    """Whether it only sums up the titled entries of its section, or is a note on them."""
    entries = [each for each in sentence.section.walk() if each.kind is Layout.ENTRY]
    if not entries or not all(map(_is_named, entries[:2])):
        return False
    is_note = sentence.title and not _VERDICT.search(sentence.title)
    return sentence.start < entries[0].start or bool(is_note)


def _is_named(entry: Block) -> bool:
    return bool(entry.title or re.match(r"[A-Z]+-?\d", entry.words))


def _halves(block: Block, joint: re.Pattern[str]) -> tuple[Block, Block] | None:
    """New children for what is before and after a joint, if that is in the last sentence."""
    found = joint.search(block.text, block.start + 1, block.end)
    if not found or re.search(r"[.!?)]\s+\w", block.text[found.end() : block.end]):
        return None
    if not any(map(str.isalpha, plain(block.text[block.start : found.start()]))):
        return None
    first = block.part(Layout.SENTENCE, block.start, found.start())
    return first, block.part(Layout.SENTENCE, found.end(), block.end)


def _question(block: Block) -> str:
    """A block as the model is shown it: under its heading. A short lead-in gets its neighbours."""
    titles = [
        b for b in block.ancestors if b.kind not in (Layout.PARAGRAPH, Layout.ROW) and b.words
    ]
    outer = [_short(b) for b in titles if b.kind is not Layout.SECTION or not _is_policy_title(b)]
    words = PolicyRule(block, Role.MIXED, block).words
    if block.kind is Layout.LIST and _is_label(block):
        before = block.parent.children[-2:-1] if block.parent and block.words else []
        words = " ".join([*map(_short, before), block.words, _short(block.children[0])]).strip()
    elif block.words.endswith(":"):
        words = block.words
    return "".join(f"({title}) " for title in outer[:1]) + _cut(words)


def _short(block: Block) -> str:
    return shorten(block.words, _CONTEXT_WIDTH, placeholder="...")


def _cut(words: str, width: int = _PASSAGE_WIDTH) -> str:
    """Its start and its end, which is where a sentence says what it is for."""
    if len(words) <= width:
        return words
    start, end = words[: width * 2 // 3].rpartition(" ")[0], words[-width // 3 :].partition(" ")[2]
    return f"{start} ... {end}"
