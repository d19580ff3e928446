"""Join provisions into rules: lists that count, exceptions and their reach, and tiers.

The layout says what could belong together, and the model picks among that.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from logitext.analysis.annotate import lessons
from logitext.analysis.annotate.logic import NO_TIER, give_names
from logitext.analysis.annotate.plan import Plan, Provision, Role
from logitext.analysis.annotate.reading import ask, first_word, numbers_in
from logitext.analysis.annotate.spans import TextSpan
from logitext.classifying.run import Run
from logitext.concurrency.pipeline import together
from logitext.language.diagnostics import listed

_MOST_OPTIONS = 40  # A local model's prompt holds no more.
_CODE = re.compile(r"\b(?:[A-Z]+-?\d+|(?i:tier|level) \w+)\b")


async def arrange(plan: Plan, run: Run, readings: Mapping[TextSpan, list[Provision]]) -> None:
    provisions = []
    for is_read, group in groupby(readings, lambda span: bool(readings[span])):
        spans = list(group)
        if not is_read:
            passage = TextSpan(spans[0].start, spans[-1].end, "")
            plan.doubt(passage, f"{_extent(spans)} read as neither a rule nor an exception")
        for span in spans:
            if len({each.role for each in readings[span]}) == 1:
                plan.examples |= dict.fromkeys(span.examples, readings[span][0])
            provisions += [] if span.is_example else readings[span]
    provisions = await _counted(plan, run, provisions)
    give_names(provisions)
    _attach_limits(plan, provisions)
    harmless = await _rank(plan, run, provisions)
    for span, own in groupby(provisions, lambda each: each.span):
        if harmless.intersection(span.titles):
            plan.doubt(span, "this is in the harmless tier, so it neither flags nor excuses")
            for each in own:
                each.role = Role.EXCEPTION
    plan.rules = [each for each in provisions if each.role is Role.RULE]
    for rule in plan.rules:
        if plan.tiers and not plan.tier_of(rule):
            plan.doubt(rule.span, f"`{rule.name}` is under no tier, so it was put in the lowest")
    exceptions = [
        each
        for each in provisions
        if each.role is Role.EXCEPTION and harmless.isdisjoint(each.span.titles)
    ]
    scopes = await together([_scope(plan, run, each) for each in exceptions])
    for exception, rules in zip(exceptions, scopes, strict=True):
        for rule in rules:
            rule.exceptions.append(exception)


def _extent(spans: Sequence[TextSpan]) -> str:
    return "this was" if len(spans) == 1 else f"{len(spans)} sentences from here were"


async def _counted(plan: Plan, run: Run, provisions: list[Provision]) -> list[Provision]:
    """A list that needs several of its items becomes one provision, in its lead-in's place."""
    lists: dict[tuple[TextSpan, Role], dict[TextSpan, list[Provision]]] = {}
    for each in provisions:
        if each.span.lead and each.span.lead.words.endswith(":") and not each.span.previous:
            lists.setdefault((each.span.lead, each.role), {}).setdefault(each.span, []).append(each)
    lists = {key: items for key, items in lists.items() if len(items) > 1}
    replies = await together([ask(plan, run, lessons.NEEDING, lead.words) for lead, _ in lists])
    for ((lead, role), items), reply in zip(lists.items(), replies, strict=True):
        stated = set(numbers_in(reply)) & set(numbers_in(lead.words))
        needed = len(items) if first_word(reply) == "all" else min(stated, default=1)
        if 1 < needed <= len(items):
            parts = [
                each[0] if len(each) == 1 else Provision(span, role, "", parts=each, needed=1)
                for span, each in items.items()
            ]
            words = (
                f"it meets {needed} of these: {'; '.join(each[0].words for each in items.values())}"
            )
            provisions = [p for p in provisions if p.span not in (lead, *items) or p.role != role]
            provisions.append(Provision(lead, role, words, parts=parts, needed=needed))
            plan.doubt(lead, f"read as needing {needed} of its {len(items)} items")
    return sorted(provisions, key=lambda each: each.span.start)


def _attach_limits(plan: Plan, provisions: list[Provision]) -> None:
    """A limit is on the latest exceptions of its section, or else is a rule of its own."""
    exceptions: list[Provision] = []
    for each in provisions:
        if each.role is Role.EXCEPTION:
            exceptions.append(each)
        elif each.role is Role.LIMIT:
            latest = [e for e in exceptions if e.span is exceptions[-1].span]
            if not latest or latest[0].span.headings != each.span.headings:
                each.role = Role.RULE
                continue
            for exception in latest:
                exception.exceptions.append(each)
            plan.doubt(each.span, f"`{each.name}` takes away {listed(e.name for e in latest)}")


async def _rank(plan: Plan, run: Run, provisions: list[Provision]) -> set[str]:
    """Set the plan's tiers, if it has any, and return the titles of the harmless one."""
    rules = [each for each in provisions if each.role is Role.RULE]
    # Lead-ins count as titles only where headings do not tell the rules apart.
    by_heading = len({rule.span.headings for rule in rules}) > 1
    titles = [t for p in provisions for t in (p.span.headings if by_heading else p.span.titles)]
    titles = list(dict.fromkeys(titles))
    with_rules = {title for rule in rules for title in rule.span.titles}
    if len(with_rules.intersection(titles)) < 2:
        return set()
    replies = await together([ask(plan, run, lessons.GRADING, title) for title in titles])
    grades = {
        title: lessons.GRADES.index(grade)
        for title, reply in zip(titles, replies, strict=True)
        if (grade := first_word(reply)) in lessons.GRADES
    }
    tiers = [title for title, grade in grades.items() if grade and title in with_rules]
    # Where a policy numbers its levels, a title without a number is not one of them.
    if len(numbered := list(filter(_CODE.search, tiers))) > 1:
        tiers = numbered
    if len({grades[title] for title in tiers}) < 2:
        return set()
    if grades[tiers[0]] > grades[tiers[-1]]:
        tiers.reverse()  # So that those of one grade keep the direction in which the policy runs.
    tiers.sort(key=lambda title: grades[title])
    plan.tiers = dict(zip(tiers, _tier_names(tiers), strict=True))
    order = " < ".join(plan.tiers.values())
    plan.doubt(None, f"the tiers were read as {order}, and the highest wins")
    return {title for title, grade in grades.items() if not grade}


def _tier_names(titles: Sequence[str]) -> list[str]:
    codes = [code[0] if (code := _CODE.search(title)) else title for title in titles]
    names = [" ".join(re.findall(r"\w+", code)[:4]) for code in codes]
    are_distinct = len({name.casefold() for name in ("", NO_TIER, *names)}) == len(names) + 2
    return names if are_distinct else [f"tier {number + 1}" for number in range(len(names))]


async def _scope(plan: Plan, run: Run, exception: Provision) -> list[Provision]:
    """Among the nearest rules: those of its sentence, its list's lead-in or its sections."""
    span = exception.span
    own = [rule for rule in plan.rules if rule.span is span]
    if own:
        return own
    if exception.words.startswith(("it does not ", "it is not ")):
        plan.doubt(span, f'left out "{exception.words}", as most breaches of other rules fit that')
        return []
    rings = (
        [
            rule
            for rule in plan.rules
            if rule.span.titles[:depth] == span.titles[:depth] or rule.span is span.lead
        ]
        for depth in range(len(span.titles), -1, -1)
    )
    rules = next(filter(None, rings), [])
    if not 1 < len(rules) <= _MOST_OPTIONS or span.examples:
        return rules
    options = [f"{number}. {rule.words}" for number, rule in enumerate(rules, 1)]
    question = "\n".join([*options, f"Exception: {exception.words}"])
    picked = numbers_in((await ask(plan, run, lessons.SCOPING, question)).partition("\n")[0])
    # A small model says "all" by counting, and loses count.
    if len(picked) > 2 and picked[:2] == [1, 2]:
        return rules
    return [rule for number, rule in enumerate(rules, 1) if number in picked] or rules
