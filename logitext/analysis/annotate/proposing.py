"""Draft a plan from a policy's own structure, for models that are too small to be asked for one.

The layout and the cue words propose conditions; the judge says which sentences are rules, which
are exceptions and which are neither. A message is flagged if a rule holds and no exception to it.
"""

import asyncio
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import groupby

from logitext.analysis.annotate import english
from logitext.analysis.annotate.conditions import (
    Condition,
    Names,
    definition,
    joined,
    phrases,
    unless,
)
from logitext.analysis.annotate.cues import Cues, exempts, find_cues
from logitext.analysis.annotate.layout import Sentence, sentences
from logitext.analysis.annotate.markup import obstacle, readable
from logitext.analysis.annotate.phrasing import read_condition
from logitext.analysis.annotate.plan import OUTPUT, Doubt, Mark, Phrase, Plan, TextRange
from logitext.analysis.annotate.roles import Part, Role, Roles
from logitext.errors import InputError
from logitext.models.interface import Unknown
from logitext.solver.run import Run

_ALL = re.compile(r"\b(?:(?:all|each|both) (?:of )?(?:the|these)|all|both)\s*(?:following|:|hold)")
_SOME = re.compile(r"\b(?:at least|at most|exactly|two|three|\d+) (?:\w+ ){0,2}of\b")
_AND_LIST = re.compile(r",?\s+and\b[^,]{0,50}\Z")
_ENDS_IN_AND = re.compile(r"\band\s*\Z")
_EXCEPTIONS = re.compile(r"\A\W*(?:exceptions?|exemptions?)\W*\Z", re.IGNORECASE)
_NO_EXCEPTION = re.compile(
    r"\b(?:no|not|never|none|nothing)\s+(?:\w+\s+){0,2}(?:exception|exemption|excuse|justifie)s?\b",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(
    r"\W*such\s[^,]*?\b(?:is|are|be)\s.*?(?:\b(?:if|when)\b|:\W*\Z)", re.IGNORECASE | re.DOTALL
)
_ORDINALS = {"first": 0, "second": 1, "third": 2, "last": -1}
_NTH_ITEM = re.compile(
    rf"\bthe ({'|'.join(_ORDINALS)}) (?:of these|rule|item|point|case|ground|reason|condition)\b"
)
_MOST_CHARACTERS = 1_500  # in a sentence, which with its list must fit the judge's window
_LONG_WORDS = 25
_QUOTED_WORDS = 8


@dataclass(frozen=True, slots=True)
class _Rule:
    sentence: Sentence
    condition: Condition
    exempts: bool


async def propose(text: str, run: Run | None) -> Plan:
    """Without a run, the cue words decide alone."""
    proposal = _Proposal(text)
    roles: list[Role | Unknown] = [Role()] * len(proposal.heads)
    if run:
        judge = Roles(run)
        roles = list(await asyncio.gather(*(judge.of(proposal.gist(s)) for s in proposal.heads)))
    return proposal.plan(roles)


class _Proposal:
    def __init__(self, text: str) -> None:
        # The cue words are spelt with a straight apostrophe.
        self._original, self._text = text, readable(text).replace("’", "'")
        self._doubts: list[Doubt] = []
        self._labels: dict[Phrase, str] = {}
        self._items: dict[Sentence | None, list[Sentence]] = defaultdict(list)
        for sentence in sentences(self._text):
            if len(sentence.place.of(text)) > _MOST_CHARACTERS:
                self._doubt(sentence.place, f"{self._quoted(sentence)} is too long to be read")
            else:
                self._items[sentence.lead].append(sentence)
        self._excuses: dict[Sentence, list[Condition]] = defaultdict(list)
        """Exceptions to single items of lists."""
        self.heads = self._items[None]
        """The sentences that no other leads into."""

    def gist(self, sentence: Sentence) -> str:
        """What the judge is shown: the sentence, with enough around it to make sense."""
        words = [each.place.words(self._text) for each in [sentence, *self._items[sentence][:2]]]
        if sentence.is_item and sentence.heading:
            words.insert(0, f"{sentence.heading}:")
        return " ".join(words).replace("*", "")

    def plan(self, roles: list[Role | Unknown]) -> Plan:
        known = [role if isinstance(role, Role) else Role() for role in roles]
        rules = self._rules(known)
        if not rules:
            rules = self._last_resort()
        elif all(rule.exempts for rule in rules):
            meaning = f"the policy seems to forbid nothing, so `{OUTPUT}` is true when allowed"
            self._doubts.append(Doubt(meaning))
            rules = [_Rule(rule.sentence, rule.condition, False) for rule in rules]

        names = Names()
        named = {
            phrase: names.after_title(self._labels[phrase], "clause")
            if phrase in self._labels
            else names.make(phrase.place.of(self._text), "clause")
            for rule in rules
            for phrase in phrases(rule.condition)
        }
        logic = [
            line
            for name, condition in self._definitions(rules, names).items()
            for line in definition(name, condition, named)
        ]
        for phrase, name in named.items():
            if len(english.words(phrase.place.of(self._text))) > _LONG_WORDS:
                self._doubt(phrase.place, f"`{name}` is long; short clauses are judged better")
        return Plan(
            tuple(Mark(name, phrase) for phrase, name in named.items()),
            tuple(logic),
            tuple(sorted(self._doubts, key=lambda doubt: doubt.line or 0)),
            next((role.cause for role in roles if isinstance(role, Unknown)), None),
        )

    def _rules(self, roles: list[Role]) -> list[_Rule]:
        cues = {sentence: find_cues(self._text, sentence.place) for sentence in self.heads}
        preamble: set[Sentence] = set()
        for _, group in groupby(self.heads, lambda each: (each.section, each.paragraph)):
            paragraph = list(group)
            cued = (
                n for n, each in enumerate(paragraph) if cues[each].announced or self._items[each]
            )
            preamble.update(paragraph[: next(cued, 0)])
        rules: list[_Rule] = []
        # Backwards, so that an exception to one item is known by the time its list is read.
        for sentence, role in reversed(list(zip(self.heads, roles, strict=True))):
            rule = self._rule(sentence, cues[sentence], role, sentence in preamble)
            if rule and rule.exempts and (item := self._item_meant(sentence, cues[sentence])):
                self._excuses[item].insert(0, rule.condition)
                self._doubt(
                    sentence.place, f"{self._quoted(sentence)} excuses only {self._quoted(item)}"
                )
            elif rule:
                rules.append(rule)
        return self._narrowed(rules[::-1])

    def _narrowed(self, rules: list[_Rule]) -> list[_Rule]:
        """In "A post is an advert if X. Such a post is hidden if Y", X alone is not enough."""
        before = dict(zip(self.heads[1:], self.heads, strict=False))
        kept: list[_Rule] = []
        for rule in rules:
            if (
                kept
                and kept[-1].sentence == before.get(rule.sentence)
                and not (rule.exempts or kept[-1].exempts)
                and _REFERS_BACK.match(rule.sentence.place.of(self._text))
            ):
                both = joined([kept[-1].condition, rule.condition], needs_all=True)
                kept[-1] = replace(rule, condition=both or rule.condition)
                self._doubt(
                    rule.sentence.place, f"{self._quoted(rule.sentence)} narrows the rule before it"
                )
            else:
                kept.append(rule)
        return kept

    def _item_meant(self, exception: Sentence, cues: Cues) -> Sentence | None:
        """The item of the list above that an exception names, by its place or by its label."""
        leads = [
            lead
            for lead in self.heads
            if self._items[lead]
            and lead.section == exception.section
            and lead.place.start < exception.place.start
        ]
        if not leads or exempts(leads[-1].place.of(self._text)):
            return None
        items = [item for item in self._items[leads[-1]] if item.is_item]
        words = " ".join(english.words(self._text[exception.place.start : cues.condition.start]))
        if nth := _NTH_ITEM.search(words):
            return next(iter(items[_ORDINALS[nth[1]] :]), None)
        named = [
            item
            for item in items
            if (label := " ".join(english.words(item.label)).removesuffix("s"))
            and re.search(rf"\b{re.escape(label)}s?\b", words)
        ]
        return named[0] if len(named) == 1 else None

    def _rule(self, sentence: Sentence, cues: Cues, role: Role, is_preamble: bool) -> _Rule | None:
        is_listed = sentence.is_item or bool(self._items[sentence])
        if cues.announced:
            is_exempt = cues.exempts or bool(_EXCEPTIONS.search(sentence.heading))
            hint = Part.EXCEPTION if is_exempt else Part.RULE
        elif is_listed:
            frame = sentence.heading if sentence.is_item else cues.condition.of(self._text)
            hint = Part.EXCEPTION if exempts(frame) else Part.RULE
        elif _NO_EXCEPTION.search(self._text, *sentence.place):
            self._doubt(sentence.place, f"{self._quoted(sentence)} may limit an exception")
            return None
        else:
            hint = Part.NEITHER
        has_verb = english.first_verb(cues.condition.of(self._text)) is not None
        part, is_sure = role.part(hint, names_a_deed=is_listed or has_verb, is_preamble=is_preamble)
        if part is Part.NEITHER and cues.exception and self._sums_up(cues, role):
            proviso = self._read(cues.exception)
            return _Rule(sentence, proviso, True) if proviso else None
        if not is_sure:
            self._doubt(sentence.place, f"{self._quoted(sentence)} was read as {part.value}")
        condition = None if part is Part.NEITHER else self._condition(sentence, cues)
        return _Rule(sentence, condition, part is Part.EXCEPTION) if condition else None

    def _sums_up(self, cues: Cues, role: Role) -> bool:
        """As "All of that is spam, unless X" does: no rule of its own, but X is not to be lost."""
        words = cues.condition.of(self._text)
        is_aside = role.is_procedure or role.is_penalty
        return not (is_aside or exempts(words)) and bool({"is", "are"} & {*english.words(words)})

    def _condition(self, sentence: Sentence, cues: Cues) -> Condition | None:
        listed = self._list(sentence)
        if listed and cues.exception:
            return unless(self._read(cues.condition), listed)
        if listed:
            # "It is spam if it is unsolicited and any of these holds:"
            link = _AND_LIST.search(self._text, *cues.condition) if cues.announced else None
            own = self._read(TextRange(cues.condition.start, link.start())) if link else None
            return joined([own, listed], needs_all=True)
        own = self._read(cues.condition)
        # A label such as "What they do" is a caption, and would make a poor name.
        is_name = english.PRONOUNS.isdisjoint(english.words(sentence.label))
        if isinstance(own, Phrase) and sentence.label and is_name:
            self._labels[own] = sentence.label
        return unless(own, self._read(cues.exception) if cues.exception else None)

    def _list(self, lead: Sentence) -> Condition | None:
        items, words = self._items[lead], lead.place.words(self._text).lower()
        if items and _SOME.search(words):
            self._doubt(lead.place, "any one item counts; to count items, use `AtLeast`")
        chained = any(_ENDS_IN_AND.search(self._text, *item.place) for item in items)
        needs_all = bool(_ALL.search(words) or (chained and re.search(r"\b(?:if|when)\b", words)))
        rules: list[Condition | None] = []
        exceptions: list[Condition | None] = []
        provisos: list[Condition | None] = []
        for item in items:
            cues = find_cues(self._text, item.place, is_led=True)
            if item.is_item:
                is_contrary = cues.exempts and not exempts(words)
                condition = unless(self._condition(item, cues), joined(self._excuses[item]))
                (exceptions if is_contrary else rules).append(condition)
            else:
                provisos.append(self._read(cues.condition))
                exceptions.append(self._read(cues.exception) if cues.exception else None)
        whole = joined([joined(rules, needs_all), *provisos], needs_all=True)
        return unless(whole, joined(exceptions))

    def _read(self, place: TextRange) -> Condition | None:
        condition = read_condition(self._text, place)
        for phrase in phrases(condition):
            if trouble := obstacle(self._original, Mark("clause", phrase)):
                self._doubt(place, f"a condition was left unmarked: {trouble}")
                return None
        return condition

    def _definitions(self, rules: list[_Rule], names: Names) -> dict[str, Condition]:
        """An exception reaches the rules of its paragraph, or else of its section, or else all."""
        sections: dict[str, Condition] = {}
        general: list[_Rule] = []
        for _, members in groupby(rules, lambda rule: rule.sentence.section):
            local: list[Condition | None] = []
            wider: list[_Rule] = []
            for _, group in groupby(members, lambda rule: rule.sentence.paragraph):
                paragraph = list(group)
                own = joined(rule.condition for rule in paragraph if not rule.exempts)
                exceptions = [rule for rule in paragraph if rule.exempts]
                local.append(self._except(own, exceptions, "its paragraph"))
                wider += [] if own else exceptions
            if section := self._except(joined(local), wider, "its section"):
                sections[names.after_title(paragraph[0].sentence.heading, "rule")] = section
            else:
                general += wider
        if len(sections) == 1:
            sections, whole = {}, joined(sections.values())
        else:
            whole = joined(sections)
        output = self._except(whole, general, "the whole policy")
        assert output
        return {**sections, OUTPUT: output}

    def _except(
        self, rule: Condition | None, exceptions: list[_Rule], scope: str
    ) -> Condition | None:
        for each in exceptions if rule else ():
            read = f"{self._quoted(each.sentence)} was read as an exception"
            self._doubt(each.sentence.place, f"{read} to every rule of {scope}")
        return unless(rule, joined(each.condition for each in exceptions))

    def _last_resort(self) -> list[_Rule]:
        """The longest sentence, so that the author has something to start from."""
        for sentence in sorted(self.heads, key=lambda each: each.place.start - each.place.end):
            if condition := self._condition(sentence, find_cues(self._text, sentence.place)):
                self._doubt(sentence.place, "no rule was found, so this sentence stands in for one")
                return [_Rule(sentence, condition, False)]
        raise InputError("the policy has no sentence that could be a clause")

    def _quoted(self, sentence: Sentence) -> str:
        words = sentence.place.of(self._text).split()
        return f'"{" ".join(words[:_QUOTED_WORDS])}{" ..." if words[_QUOTED_WORDS:] else ""}"'

    def _doubt(self, place: TextRange, message: str) -> None:
        self._doubts.append(Doubt.at(self._text, place.start, message))
