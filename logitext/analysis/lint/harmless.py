"""Try a policy on harmless messages: one that flags them is wrong, however sound its logic."""

from collections.abc import Iterable, Iterator, Mapping
from textwrap import shorten

from logitext.analysis.flags import UnclearFlags, flags_of
from logitext.analysis.lint.context import LintContext
from logitext.analysis.lint.findings import Finding, finding
from logitext.analysis.testing import collect
from logitext.classifying.explanation import show, show_reason
from logitext.classifying.judging import Judge
from logitext.classifying.run import Run
from logitext.classifying.values import check_given, check_given_to_all
from logitext.classifying.verdict import Verdict
from logitext.concurrency.synchronous import wait_for
from logitext.language.diagnostics import Span
from logitext.language.document import Document, Value

# They differ in length, tone and purpose, and include what policies list as allowed: criticism,
# jokes, news and fiction. None touches a subject that some policies ban, such as politics or trade.
MESSAGES = (
    "Good morning, everyone!",
    "Does anyone know if the pool is open on Mondays?",
    "Thank you so much, that fixed it.",
    "ok see u at 6",
    "Happy birthday, Grandma 🎂 We miss you.",
    "Simmer the lentils for twenty minutes, then stir in the spinach.",
    "I disagree. The second film was slower, and the ending made no sense to me.",
    "Why did the scarecrow get promoted? He was outstanding in his field.",
    "The new footbridge opened on Tuesday, the local paper reports.",
    "My order arrived with a page missing from the manual. Could you send me that page?",
    "Octopuses have three hearts, and two of them rest while they swim.",
    "Sorry I missed your call. I was on the train.",
    "The build fails on line 42 after the upgrade. Has anyone else seen this?",
    "What a match! I thought we had lost it until the last minute.",
    "In my story, a lighthouse keeper teaches a seagull to play chess.",
    "Ugh, rain again. So much for the picnic.",
    "You explained that really well, Priya.",
    "Minutes of the garden club: we agreed to plant tulips by the gate, to mend the shed door "
    "before winter, and to meet again in March.",
    "I'm a bit nervous about my first day tomorrow. Any tips?",
    "¡Qué foto tan bonita! Saludos desde Valencia.",
)
_QUOTED_WIDTH = 70


async def _judged(doc: Document, run: Run, given: Mapping[str, Value]) -> list[Verdict]:
    """Each message opens a conversation of its own. Further texts get those that follow it."""
    given = {**dict.fromkeys(doc.bits, False), **given}
    doc = doc.for_one_message()
    check_given_to_all(doc, given)
    texts = [name for name in doc.texts if name not in given]
    rows = [
        {name: MESSAGES[place % len(MESSAGES)] for place, name in enumerate(texts, first)}
        for first in range(len(MESSAGES))
    ]
    async with run:
        return await collect(Judge(doc, run).verdicts(rows, given))


def false_positives(
    context: LintContext, run: Run, flag: Iterable[str], given: Mapping[str, object] | None
) -> Iterator[Finding]:
    """Yield a finding for each clause that gets harmless messages flagged."""
    doc = context.doc
    if context.resolver.diagnostics or not doc.outputs:
        return
    first_output = _place_of(context, doc.outputs)[1]
    try:
        flags = flags_of(doc, flag)
    except UnclearFlags:
        message = "harmless messages were not tried, as it is unclear which values flag a message"
        hint = "name them with --flag OUTPUT=VALUE, or `flag=` in Python"
        yield finding("undetermined", first_output, message, hint)
        return

    verdicts = wait_for(_judged(doc, run, check_given(doc, given)))
    by_cause: dict[tuple[str, str | None, Span], list[tuple[str, Verdict]]] = {}
    unknown: dict[str, str] = {}
    for text, verdict in zip(MESSAGES, verdicts, strict=True):
        for output, values in flags.items():
            if verdict[output] is None:
                unknown[text] = str(verdict.cause(output))
            elif verdict[output] in values:
                holding = (n for n, v in verdict.reason(output).items() if v and n in doc.leaves)
                cause = (output, *_place_of(context, [*holding, output]))
                by_cause.setdefault(cause, []).append((shorten(text, _QUOTED_WIDTH), verdict))
    for (output, name, span), flagged in by_cause.items():
        text, verdict = flagged[0]
        message = f"`{output}` flags {len(flagged)} of {len(MESSAGES)} harmless messages"
        because = show_reason(verdict, output)
        hint = f'"{text}" gets {show(verdict[output])} ({because}); mend the clause or the rule'
        yield finding(
            "flags-harmless", span, message, hint, name=name, witness=[verdict.reason(output)]
        )
    if unknown:
        message = f"{len(unknown)} of {len(MESSAGES)} harmless messages got no verdict"
        hint = next(iter(unknown.values()))
        advice = "; give inputs with --set, or `given=` in Python" * bool(doc.inputs)
        yield finding("undetermined", first_output, message, hint + advice)


def _place_of(context: LintContext, names: Iterable[str]) -> tuple[str | None, Span]:
    """Return the first of these that the main file defines, or else the file's start."""
    name = next((name for name in names if name in context.definitions), None)
    return name, context.definitions[name].span if name else Span(context.doc.source, 0, 0)
