"""Have the model pick each span's role, and word its clauses for a judge to read alone."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from textwrap import shorten

from logitext.analysis.annotate import lessons
from logitext.analysis.annotate.markup import quotable
from logitext.analysis.annotate.plan import Plan, Provision, Role
from logitext.analysis.annotate.spans import TextSpan
from logitext.analysis.lint.wording import hard_wording
from logitext.analysis.stages import stage
from logitext.classifying.run import Run
from logitext.models.interface import Unknown

_MOST_TOKENS = 80
_START_WIDTH = 50
_LEAD_WIDTH = 100
_ROLES = {role.value: (role,) for role in Role} | {"both": (Role.RULE, Role.EXCEPTION)}
_CLAUSE = re.compile(r"(?im)^\W*(.*?\bif) (it\b.*?\w.*?)(?:(?<=\w\w)\. .*)?$")
_PERMITS = re.compile(r"\b(?:fine|allowed|permitted|acceptable|valid)\b")
# A lead-in whose condition is its list says nothing by itself.
_UNFINISHED = re.compile(r"(?i)\b(?:if|when)\b[^,;]*\b(?:following|these|below|it|they)\W*:$")
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNTS = {
    "links": r'count(M, r"(?i)(https?://|www\.)\S+")',
    "hashtags": r'count(M, r"\B#\pL")',
    "mentions": r'count(M, r"\B@\w")',
    "emoji": r'count(M, r"\p{So}")',
    "words": r'count(M, r"\S+")',
    "characters": "length(M)",
}
_COUNT = re.compile(rf"({'|'.join(_COUNTS)}) ([<>]=?) (\d{{1,9}})\b")


async def ask(plan: Plan, run: Run, lesson: Sequence[str], question: str) -> str:
    """The reply. If none comes, it is empty and the plan is unfinished."""
    reply = await run.chat([*lesson, question], _MOST_TOKENS)
    if isinstance(reply, Unknown):
        plan.stop(reply.cause)
        return ""
    return reply.strip()


def first_word(reply: str) -> str:
    return "".join(re.findall(r"\w+", reply.lower())[:1])


def numbers_in(words: str) -> list[int]:
    found = re.findall(r"[a-z]+|\d{1,9}", words.lower().replace(",000", "000"))
    return [
        int(word) if word.isdigit() else _NUMBERS.index(word)
        for word in found
        if word.isdigit() or word in _NUMBERS
    ]


async def read(plan: Plan, run: Run, spans: Sequence[TextSpan]) -> dict[TextSpan, list[Provision]]:
    """What each span provides, which for background is nothing. One that is unread is left out."""
    sorting = [ask(plan, run, lessons.SORTING, _shown(span)) for span in spans]
    replies = await stage(plan.progress, "sorting the sentences", sorting)
    roles: dict[TextSpan, tuple[Role, ...]] = {}
    lists: dict[TextSpan, list[TextSpan]] = {}
    for span, reply in zip(spans, replies, strict=True):
        if not reply:
            plan.doubt(span, "the model gave no reply about this")
            continue
        roles[span] = () if _UNFINISHED.search(span.words) else _ROLES.get(first_word(reply), ())
        if span.lead and not span.previous:
            lists.setdefault(span.lead, []).append(span)
    for items in lists.values():
        # One item alone can look like background, where the rest of its list shows what it is.
        ((usual, count),) = Counter(roles[item] for item in items).most_common(1)
        if 2 * count > len(items):
            roles |= {item: usual for item in items if not roles[item]}

    async def provisions(span: TextSpan) -> list[Provision]:
        return [
            await _provision(plan, run, span, role, words)
            for role in roles[span]
            for words in await _worded(plan, run, span, role)
        ]

    worded = await stage(plan.progress, "wording the clauses", [provisions(s) for s in roles])
    return dict(zip(roles, worded, strict=True))


async def _worded(plan: Plan, run: Run, span: TextSpan, role: Role) -> list[str]:
    is_exception = role is Role.EXCEPTION
    lesson = lessons.PERMITTING if is_exception else lessons.FORBIDDING
    # Shown an example, a model words a clause that fits that example alone.
    shown = _shown(replace(span, words=span.without_examples or span.words))
    reply = await ask(plan, run, lesson, shown)
    if reply and (fault := _fault(reply)):
        # Not as a further turn, for which a local model would read the whole lesson again.
        again = f"Your last reply {fault}. Try again.\n{shown}"
        reply = await ask(plan, run, lesson, again) or reply
    if fault := _fault(reply):
        plan.doubt(span, f"the model's reply {fault}")
    # A clause needs both readings to agree on which way the span points.
    clauses = [words for words, permits in _clauses(reply).items() if permits == is_exception]
    for words in (copied := [words for words in clauses if _is_copied(words, lesson, shown)]):
        plan.doubt(span, f'"{words}" was left out, as it seems to come from elsewhere')
    return [words for words in clauses if words not in copied and not _is_borrowed(words, span)]


def _is_copied(clause: str, lesson: Sequence[str], shown: str) -> bool:
    """With nothing to say of a span, a model may fall back on the topic of one of its lessons."""
    pairs = zip(lesson[::2], lesson[1::2], strict=True)
    topics = {
        word[:5]
        for question, reply in pairs
        for word in re.findall(r"[a-z]{6,}", reply.rpartition(" if ")[2])
        if word in question.rpartition("Text: ")[2].lower()
    }
    own, stems = _stems(shown), _stems(clause)
    return len(stems & topics - own) >= max(len(stems & own), 1)


def _is_borrowed(clause: str, span: TextSpan) -> bool:
    """A sentence with no content of its own, such as "This includes:", is given its context's."""
    if span.words.endswith(":"):
        after_verb = clause.split(maxsplit=2)[-1]
        return not _stems(after_verb) & _stems(span.words)
    context = " ".join([*span.headings, span.previous.words]) if span.previous else ""
    return bool(_stems(clause) & _stems(context)) and not _stems(clause) & _stems(span.words)


def _stems(words: str) -> set[str]:
    return set(re.findall(r"\b[a-z]{5}", words.lower()))


def _shown(span: TextSpan) -> str:
    """A sentence's start shows which way it points. Any more of it leaks into the clause."""

    def start(near: TextSpan | None) -> str:
        return shorten(near.words, _START_WIDTH, placeholder="...") if near else ""

    before = start(span.previous)
    if (lead := span.lead) and not before:
        # A lead-in such as "This includes:" says nothing without the sentence before it.
        outer = start(lead.previous or lead.lead) if len(lead.words) < _START_WIDTH else ""
        is_whole = len(lead.words) <= _LEAD_WIDTH
        words = lead.words if is_whole else f"{start(lead)} {' '.join(lead.words.split()[-6:])}"
        before = f"{outer} {words}".strip()
    fields = {"Heading": " > ".join(span.headings[-2:]), "Before": before, "Text": span.words}
    return "\n".join(f"{label}: {words}" for label, words in fields.items() if words)


def _clauses(reply: str) -> dict[str, bool]:
    """Each with whether its line permits it."""
    spelt = re.sub(r"\b(does|is)n['’]t\b", r"\1 not", re.sub(r"\bit['’]s\b", "it is", reply))
    return {
        quotable(words).rstrip("."): bool(_PERMITS.search(start)) != (" not " in start)
        for start, words in _CLAUSE.findall(spelt)
    }


def _fault(reply: str) -> str | None:
    if not (clauses := _clauses(reply)) and first_word(reply) != first_word(lessons.NOTHING):
        return 'has no condition that starts with "if it"'
    hard = (hard_wording(part) for words in clauses for part in words.split(" AND "))
    return next((found[0].fault for found in hard if found), None)


async def _provision(plan: Plan, run: Run, span: TextSpan, role: Role, words: str) -> Provision:
    provision = Provision(span, role, words)
    if len(parts := words.split(" AND ")) > 1:
        provision.parts = [await _provision(plan, run, span, role, part) for part in parts]
        provision.needed = len(parts)
    elif stated := set(numbers_in(words)) & set(numbers_in(span.words)):
        count = _COUNT.match(await ask(plan, run, lessons.COUNTING, words))
        if count and int(count[3]) in stated:
            provision.test = f"({_COUNTS[count[1]]} {count[2]} {count[3]})"
            plan.doubt(span, f"drafted as an exact count, {count[0]}")
    return provision
