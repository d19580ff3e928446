"""Join a policy's items and exceptions into definitions, and write the draft's code block."""

import json
import keyword
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from logitext.analysis.annotate import questions
from logitext.analysis.annotate.outline import CODE, Block, Layout
from logitext.analysis.annotate.reading import PolicyRule, Reader, Role
from logitext.concurrency.pipeline import together
from logitext.language.diagnostics import listed

OUTPUT = "flagged"
_NOTHING = "none"
_WORDS_IN_A_NAME = 3
_SHORT_LINE = 70
_MOST_SCOPE_QUESTIONS = 2
# Words that do not tell one rule from another.
_FILLER = re.compile(
    r"\b(?:an?|the|and|or|but|if|of|to|in|on|at|for|with|by|as|from|about|that|which|who|whether"
    r"|it|its|we|you|your|our|their|they|this|these|there|such|any|all|also|an?other|others?|some\w*"
    r"|is|are|be|do|does|have|has|may|must|should|will|can|no|not|never|please|however|unless"
    r"|except|for example|in addition|content|posts?|messages?|following|allow(?:ed)?|\w)\b"
)


class Logic:
    def __init__(self, reader: Reader, asker: questions.Asker) -> None:
        self._asker, self._doubts = asker, reader.doubts
        self._items = [rule for rule in reader.rules if rule.role is Role.ITEM]
        self._exceptions = [rule for rule in reader.rules if rule.role is Role.EXCEPTION]
        self._taken = {OUTPUT, _NOTHING, "tier", "label", "action", *keyword.kwlist}
        self._lines: list[str] = []
        self.marked: list[PolicyRule] = []
        """The passages that the logic reads."""

    async def code(self) -> list[str]:
        """The header, and then the definitions."""
        for rule in self._items:
            self._name(rule)
        excuses = await self._define_exceptions()
        penalties = await self._penalties()
        groups: dict[tuple[Block, str, str], list[PolicyRule]] = {}
        for rule in self._items:
            groups.setdefault((_group(rule), rule.label, penalties[rule]), []).append(rule)
        if len(groups) <= 1:
            return [f"(M:str)({OUTPUT})", *self._lines, *_definition(OUTPUT, self._items, excuses)]
        labels: dict[str, list[str]] = {}
        grades: dict[str, list[str]] = {}
        for (block, label, penalty), rules in groups.items():
            is_whole = sum(each == label for _, each, _ in groups) == 1
            name = self._unique((is_whole and label) or f"{penalty} {_title(block)}", "rules")
            self._lines += _definition(name, rules, excuses)
            labels.setdefault(label, []).append(name)
            grades.setdefault(penalty, []).append(name)
        names = [name for each in labels.values() for name in each]
        self._lines += _call(OUTPUT, "Or", names)
        outputs = [self._choice(*each) for each in _choices(labels, grades)]
        return [f"(M:str)({', '.join([OUTPUT, *outputs])})", *self._lines]

    def _choice(self, output: str, options: dict[str, list[str]]) -> str:
        """Define an output whose last option that holds wins, and return its declaration."""
        self._doubts.append(
            (None, f"where several hold, `{output}` is the last of {', '.join(options)}")
        )
        cases = [f'"{option}" if {" or ".join(names)} else' for option, names in options.items()]
        self._lines += [
            f"{output} = (",
            *(f"    {c}" for c in [*cases[::-1], f'"{_NOTHING}"']),
            ")",
        ]
        return f"{output}:Literal{json.dumps([_NOTHING, *options])}"

    async def _define_exceptions(self) -> dict[PolicyRule, list[str]]:
        """For each item, the names that excuse it. Exceptions of one list and scope share one."""
        groups: dict[tuple[Block, tuple[PolicyRule, ...]], list[PolicyRule]] = {}
        scopes = await together([self._scope(e.follows or e) for e in self._exceptions])
        for exception, scope in zip(self._exceptions, scopes, strict=True):
            if scope:
                self._name(exception)
                groups.setdefault((_group(exception), tuple(scope)), []).append(exception)
            else:
                self._doubts.append((exception.block, "this allows something, but excuses no item"))
        excuses: dict[PolicyRule, list[str]] = {rule: [] for rule in self._items}
        for (_, excused), exceptions in groups.items():
            name = exceptions[0].name
            if len(exceptions) > 1:
                name = self._unique(f"{exceptions[0].label} exceptions", "")
                self._lines += _call(name, "Or", [each.name for each in exceptions])
            for rule in excused:
                excuses[rule].append(name)
            reach = (
                "every item"
                if len(excused) == len(self._items)
                else listed(r.name for r in excused)
            )
            self._doubts.append((exceptions[0].block, f"`{name}` excuses {reach}"))
        return excuses

    async def _scope(self, exception: PolicyRule) -> list[PolicyRule]:
        """The items of the smallest part of the policy that holds both an item and the exception.

        A sentence on its own may be about only those of them that it shares a word with.
        """
        items = [rule for rule in self._items if not _takes_back(rule, exception)]
        for around in exception.block.ancestors:
            if near := [r for r in items if around in (r.block, *r.block.ancestors)]:
                break
        else:
            return []
        if len(near) == 1 or exception.block.kind is not Layout.SENTENCE:
            return near
        stems = {rule: _stems(rule.words) & _stems(exception.words) for rule in near}
        counts = Counter(stem for each in stems.values() for stem in each)
        rare = {rule: sum(counts[stem] == 1 for stem in each) for rule, each in stems.items()}
        likely = sorted(filter(rare.get, near), key=lambda r: -rare[r])[:_MOST_SCOPE_QUESTIONS]
        asked = (f"Rule: {rule.words} Exception: {exception.words}" for rule in likely)
        replies = await together([self._asker.word(questions.SCOPE, each) for each in asked])
        return [rule for rule, reply in zip(likely, replies, strict=True) if reply == "yes"] or near

    async def _penalties(self) -> dict[PolicyRule, str]:
        """The action or severity that the policy states for each item, where it states several."""
        stated = {rule: _penalty_words(rule.follows or rule) for rule in self._items}
        asked = list(dict.fromkeys(stated.values()))
        if len(asked) > 1:
            replies = await together([self._asker.word(questions.PENALTY, each) for each in asked])
            for scale in (questions.ACTIONS, questions.TIERS):
                found = {
                    w: reply for w, reply in zip(asked, replies, strict=True) if reply in scale
                }
                if len(set(found.values())) > 1:
                    return {rule: found.get(words, "") for rule, words in stated.items()}
        return dict.fromkeys(self._items, "")

    def _name(self, rule: PolicyRule) -> None:
        siblings = [
            r for r in self._items + self._exceptions if r.block.section is rule.block.section
        ]
        heading = rule.block.section.words if siblings == [rule] and rule.role is Role.ITEM else ""
        rule.name = self._unique(rule.block.title or heading or rule.words, "rule")
        for part in rule.parts:
            self._name(part)
        if rule.parts:
            names = [part.name for part in rule.parts]
            if rule.needed == len(names):
                self._lines += _call(rule.name, "And", names)
            else:
                self._lines += _call(rule.name, "AtLeast", [*names, str(rule.needed)])
        elif rule.test:
            self._lines.append(f"{rule.name} = {rule.test}")
        else:
            self.marked.append(rule)

    def _unique(self, words: str, suffix: str) -> str:
        """A new name, made of a passage's code and its first key words."""
        code = re.match(CODE, words)
        lead = re.findall(r"\w+", code[0].lower()) if code else []
        rest = words[code.end() if code else 0 :].lower().replace("’", "'")
        keys = re.findall(r"[^\W_]+", _FILLER.sub(" ", re.sub(r"n't\b|'\w+", "", rest)))
        stem = "_".join(word[:20] for word in [*lead, *keys[:_WORDS_IN_A_NAME]]) or suffix
        if not (stem.isidentifier() and stem[0].isalpha()):
            stem = f"{suffix}_{stem}" if f"_{stem}".isidentifier() else suffix
        tries = (f"{stem}_{number}" for number in range(2, len(self._taken) + 2))
        name = next(each for each in (stem, *tries) if each not in self._taken)
        self._taken.add(name)
        return name


def _choices(
    labels: dict[str, list[str]], grades: dict[str, list[str]]
) -> Iterator[tuple[str, dict[str, list[str]]]]:
    """Each further output, with the definitions that give each of its options, mildest first."""
    scale = ["", *questions.TIERS, *questions.ACTIONS]
    graded = {each or "flag": grades[each] for each in scale if each in grades}
    rank = {name: scale.index(each) for each, names in grades.items() for name in names}
    codes = sorted(filter(None, labels), key=lambda code: [*map(int, re.findall(r"\d+", code))])
    if len(codes) > 1:
        if rank[labels[codes[0]][0]] > rank[labels[codes[-1]][0]] > 0:
            codes.reverse()
        are_tiers = len({re.sub(r"\d", "", code) for code in codes}) == 1
        uncoded = {"other": labels[""]} if "" in labels else {}
        yield "tier" if are_tiers else "label", uncoded | {code: labels[code] for code in codes}
    if graded.keys() & questions.ACTIONS:
        yield "action", graded
    elif len(graded) > 1 >= len(codes):
        yield "tier", graded


def _group(rule: PolicyRule) -> Block:
    """The list, table or section whose definition a rule belongs in."""
    rule = rule.follows or rule
    is_listed = rule.source.kind in (Layout.LIST, Layout.ENTRY) and rule.source is not rule.block
    return rule.source if is_listed and not rule.block.section.words else rule.block.section


def _title(block: Block) -> str:
    """Its words, after those of its section if other sections have the same heading."""
    twins = [
        each for each in (block.ancestors or [block])[-1].walk() if each.source == block.source
    ]
    return f"{block.section.words} {block.words}" if len(twins) > 1 else block.words


def _penalty_words(rule: PolicyRule) -> str:
    """What introduces an item, with its section's heading and any line such as `Action: hide`."""
    section = rule.block.section
    sentences = (each for each in section.walk() if each.kind is Layout.SENTENCE)
    fields = [each for each in sentences if each.title and len(each.words.split()) <= 6]
    heading = [section] if section.section.parent or len(section.section.children) > 1 else []
    said = dict.fromkeys(each.words for each in [*heading, rule.source, *fields] if each.words)
    return " / ".join(each[:100] for each in said)


def _takes_back(item: PolicyRule, exception: PolicyRule) -> bool:
    """Whether an item follows an exception in its prose, as "but not if..." does."""
    is_nested = exception.block in item.block.ancestors
    is_later = item.block.start > exception.block.start and item.block.kind is Layout.SENTENCE
    return is_nested or (is_later and item.block.section is exception.block.section)


def _stems(words: str) -> set[str]:
    return set(re.findall(r"\b\w{4,5}", _FILLER.sub(" ", words.lower())))


def _definition(
    name: str, rules: Sequence[PolicyRule], excuses: dict[PolicyRule, list[str]]
) -> list[str]:
    """It holds if any of the items does. Exceptions that they all share are written once."""
    if not rules:
        return [f"{name} = False"]
    shared = [each for each in excuses[rules[0]] if all(each in excuses[rule] for rule in rules)]
    terms = [r.name + _unless(e for e in excuses[r] if e not in shared) for r in rules]
    *lines, last = _call(name, "Or", terms)
    return [*lines, last + _unless(shared)]


def _unless(names: Iterable[str]) -> str:
    return "".join(f" and not {name}" for name in names)


def _call(name: str, function: str, terms: Sequence[str]) -> list[str]:
    """A definition on one line if it is short, and else with each term on a line of its own."""
    if len(terms) == 1:
        return [f"{name} = {terms[0]}"]
    if len(line := f"{name} = {function}({', '.join(terms)})") <= _SHORT_LINE:
        return [line]
    return [f"{name} = {function}(", *(f"    {term}," for term in terms), ")"]
