"""Faults in the words of clauses. The cues are English, and are kept few to be sure."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from logitext.analysis.lint.context import LintContext
from logitext.analysis.lint.findings import Finding, finding
from logitext.language.diagnostics import Span
from logitext.language.document import NLTC
from logitext.language.outline import Clause, ListClause, Reference

_INTRODUCES_EXAMPLES = re.compile(
    r"(\bsuch as|\bfor (?:example|instance)|\be\.g\.?|(?<!\bfor )(?<!\bby )\bincluding"
    r"|\bnot limited to|\bexamples(?: include| are)?|(?<=[,(s]) ?\blike)[\s,:(]*$"
)
# "it treats members like ..." compares, whereas "it names pets like ..." gives examples.
_COMPARES = re.compile(
    r"\b(?:(?:looks|sounds|seems|feels|reads|acts|behaves|smells|.s|was)"
    r"|treat(?:s|ed|ing)?(?: \w+){1,3}) like\s*$"
)
_TRAILS_OFF = r"(etc\b|and so (?:on|forth)\b|(?:and|or) (?:the like|similar)\b|among others\b)"
_CATCH_ALL = re.compile(r"\b(?:other|another|similar|else|any such|the like)\b")
_NEGATION = re.compile(
    r"(?<!whether or )"
    r"\b(not|no|never|without|neither|none|nobody|nothing|cannot|lacks|fails to|\w+n['’]t)\b"
    r"(?! only\b| limited\b|-)"
)
_ASIDE = re.compile(r"\([^()]*\)|, (?:without|with no)\b[^,]*,")
# Punctuation that stands alone or in quotes is what the clause is about.
_PUNCTUATION = re.compile(r"(?<=\S)(?<![.,;:!?])[.,;:!?]+(?!\S)")
_NEW_STATEMENT = re.compile(r"[;.]\s|\b(?:and|but)\b")
_REPORTED = re.compile(r"\b(?:that|who|which|says|claims|tells|asks|warns|urges)\b")
_QUOTATION = re.compile(r'["“][^"“”]*["”]')
_MOST_WORDS = 30


class HardWording(NamedTuple):
    cue: re.Pattern[str]
    fault: str
    hint: str
    when_reported: bool = False
    """It is a fault even in what the text is said to say."""


_HARD = (
    HardWording(
        re.compile(
            r"^ *(?:do not|don.t|never|avoid)\b|^ *(?:you|users|members) +(?:must|should|may|can)"
            r"|^ *(?:(?!\b(?:it|message|post|text)\b).)*?\b(?:is|are) +"
            r"(?:prohibited|forbidden|banned|not +(?:allowed|permitted))\W*$"
        ),
        "is worded as a rule, so a judge cannot tell whether true means kept or broken",
        'say what the message does, as in "it shares an address"',
        when_reported=True,
    ),
    HardWording(
        re.compile(
            r"\b(?:(?:this|these|our) +(?:polic(?:y|ies)|rules?|guidelines|section)"
            r"|(?:listed|described|defined|mentioned|of +the) +(?:above|below)"
            r"|the +following\W*$|such +(?:content|behaviou?r|conduct|material)\b(?! +as\b))"
        ),
        "points to the policy's prose, which a local judge does not see",
        "name the thing itself in the clause",
        when_reported=True,
    ),
    HardWording(
        re.compile(r"\b(?:unless|except|but +not|(?:as|so) +long +as|only +(?:if|when))\b"),
        "holds an exception, which a judge may overlook",
        "make the exception a clause of its own, and put `and not` in the rule",
    ),
    HardWording(
        re.compile(r"\b(?:and|but) +(?:also +\w+|it +\w+s|is|has|does|contains|includes)\b"),
        "makes two statements, and a judge may answer for one",
        "write two clauses, and join them with `and` in the rule",
    ),
    HardWording(
        re.compile(
            rf"{_NEGATION.pattern}(?:(?!\b(?:and|or|nor)\b)[^,;]){{1,60}}?{_NEGATION.pattern}"
        ),
        "has a double negative",
        "state it positively, and put any `not` in the rule",
    ),
    HardWording(
        re.compile(rf"^ *(?:\S+ +){{{_MOST_WORDS}}}\S"),
        f"has over {_MOST_WORDS} words",
        "split it into short statements, and join them in the rule",
        when_reported=True,
    ),
)


def duplicates(context: LintContext) -> Iterator[Finding]:
    seen: dict[object, NLTC] = {}
    # Those of used files first, as it is this file's copy that should go.
    for leaf in sorted(context.doc.leaves.values(), key=lambda x: x.name in context.definitions):
        if leaf.provision:  # The same words can mean different things in different sections.
            continue
        words = " ".join(_PUNCTUATION.sub("", leaf.clause.casefold()).split())
        bound = frozenset((p.casefold(), name) for p, name in (*leaf.phrases, *leaf.conditions))
        if len(leaf.texts) == 1 and not leaf.conditions:
            bound = frozenset()
        first = seen.setdefault((words, leaf.type, frozenset(leaf.texts), bound), leaf)
        if first is not leaf and leaf.name in context.definitions:
            message = f"`{leaf.name}` asks the same as `{first.name}`, on line {first.span.line}"
            hint = "the logic lets the two differ; keep one, and use its name in both places"
            lines = [first.span]
            yield finding("duplicate-clause", leaf.span, message, hint, name=leaf.name, lines=lines)


def absent_phrases(context: LintContext) -> Iterator[Finding]:
    # The items of a list share their `where`, and a phrase need only be in one of them.
    sharing: dict[Reference, list[Clause]] = {}
    for clause in context.resolver.project.main.definitions.values():
        for reference in clause.references if isinstance(clause, Clause) else ():
            assert isinstance(clause, Clause)
            sharing.setdefault(reference, []).append(clause)
    for reference, clauses in sharing.items():
        if not any(has_phrase(clause.words, reference.phrase) for clause in clauses):
            message = f"the clause does not say {reference.span.words}"
            hint = f"quote the clause's own words for `{reference.variable.text}`"
            yield finding("absent-phrase", reference.span, message, hint, name=clauses[0].name)


def has_phrase(words: str, phrase: str) -> bool:
    """Return whether the phrase occurs: as whole words, in a script that has spaces."""
    return bool(
        re.search(rf"(?<![a-z0-9]){re.escape(_folded(phrase))}(?![a-z0-9])", _folded(words))
    )


def _folded(words: str) -> str:
    return words.casefold().replace("’", "'").rstrip(". ")


def hard_clauses(context: LintContext) -> Iterator[Finding]:
    """Yield at most one note a clause. Words that the items of a list share get one."""
    seen: set[tuple[Span, str]] = set()
    for name, clause in context.definitions.items():
        leaf = context.doc.leaves.get(name)
        # A provision is the author's own words, and is judged with the policy in view.
        if not isinstance(clause, Clause) or not leaf or leaf.provision:
            continue
        if found := hard_wording("".join(part.text for part in clause.parts)):
            hard, cue = found
            if (key := (span := _span_in(clause, *cue.span()), hard.fault)) not in seen:
                seen.add(key)
                yield finding("hard-wording", span, f"`{name}` {hard.fault}", hard.hint, name=name)


def hard_wording(words: str) -> tuple[HardWording, re.Match[str]] | None:
    """Return the first thing in a clause's words that judges handle badly, and where it is."""
    # Each step keeps the length, so that a match's place is its place in `words`.
    plain = _QUOTATION.sub(lambda quoted: "_" * len(quoted[0]), words)
    plain = re.sub(r"[A-Z\s]", lambda each: each[0].strip().lower() or " ", plain)
    own = _REPORTED.split(plain)[0]
    cues = ((hard, hard.cue.search(plain if hard.when_reported else own)) for hard in _HARD)
    return next(((hard, cue) for hard, cue in cues if cue), None)


def _span_in(clause: Clause, start: int, end: int) -> Span:
    """A stretch of the clause's joined parts, as far as it lies in the first that it touches."""
    for part in clause.parts:
        if start < (size := len(part.text)):
            break
        start, end = start - size, end - size
    return part.span.part(start, min(end, size))


def lists(context: LintContext) -> Iterator[Finding]:
    outline = context.resolver.project.main
    # A later list is repeated for each item of an earlier one.
    every = [each for each in outline.definitions.values() if isinstance(each, ListClause)]
    for listing in {each.written.span: each for each in reversed(every)}.values():
        span, name = listing.written.children[0].span, listing.name
        if cue := _cue_for_examples(listing, outline.prose.leads[listing.span]):
            message = f'"{cue}" gives this list as examples, but `{span.text}` takes it as complete'
            hint = (
                "every example would be required; write them as plain words of one clause"
                if listing.needs_all
                else "a case that is not listed is missed; use plain words, or add a catch-all item"
            )
            yield finding("example-list", span, message, hint, name=name)
        if negation := _negation(listing.before):
            message = f'this list is under "{negation}", which is applied to each item alone'
            effect = "it must hold for every item" if listing.needs_all else "one item is enough"
            hint = f"so {effect}; state the clause without the negation, and put `not` in the rule"
            yield finding("negated-list", span, message, hint, name=name)


def _cue_for_examples(listing: ListClause, lead: str) -> str | None:
    parts = listing.written.children[1:]
    last_item = [part for part in parts if part.kind != "WORDS"][-1]
    if not listing.needs_all and _CATCH_ALL.search(last_item.text.casefold()):
        return None
    dropped = " ".join(part.span.words for part in parts if part.kind == "WORDS")
    cue = (
        _introduction(listing.before.casefold())
        or _introduction(lead.casefold())
        or re.search(rf"\b{_TRAILS_OFF}", dropped.casefold())
        or re.match(rf"[\s,]*{_TRAILS_OFF}", listing.after.casefold())
    )
    return cue[1].strip() if cue else None


def _introduction(words: str) -> re.Match[str] | None:
    return None if _COMPARES.search(words) else _INTRODUCES_EXAMPLES.search(words)


def _negation(before: str) -> str | None:
    """Return the word that negates what follows, unless it is in reported speech."""
    statement = _NEW_STATEMENT.split(_ASIDE.sub("", before.casefold()))[-1]
    found = _NEGATION.search(_REPORTED.split(statement)[0])
    return found[1] if found else None
