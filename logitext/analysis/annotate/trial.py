"""Try a plan on messages, mend what it gets wrong, and say what was done.

One overeager clause in a long `or` flags everything, and one vague exception excuses everything.
Neither shows in the words, so each is judged on messages whose verdict we know.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import aclosing
from math import inf
from textwrap import shorten

from logitext.analysis.annotate import lessons
from logitext.analysis.annotate.logic import condition, formula
from logitext.analysis.annotate.markup import mark_up
from logitext.analysis.annotate.plan import Plan, Provision, Role
from logitext.analysis.lint.harmless import MESSAGES
from logitext.classifying.judging import Judge
from logitext.classifying.run import Run
from logitext.concurrency.pipeline import together
from logitext.language.diagnostics import listed
from logitext.language.loading import parse

# A clause that flags more harmless messages than this means something else, and examples would
# only hide that.
_MOST_MENDABLE = 2
# Every rule is judged on every near miss, so their number must not grow with the rules.
_MOST_NEAR_MISSES = 8
# A near miss that the judge is this sure of may be a breach, and would raise the threshold too far.
_SURE = 0.9
_EXAMPLE_TOKENS = 40
_QUOTED_WIDTH = 60
# What follows a message in quotation marks is the model's disclaimer, which would sway the judge.
_QUOTED = re.compile(r'"([^"]+)')


class Trial:
    def __init__(self, plan: Plan, run: Run) -> None:
        self._plan, self._run = plan, run
        allowed = [text for text, of in plan.examples.items() if of.role is Role.EXCEPTION]
        self._banned = [text for text in plan.examples if text not in allowed]
        self._harmless = [*MESSAGES, *allowed]

    async def mend(self) -> None:
        steps = {
            "exceptions": self._narrow_exceptions,
            "harmless messages": self._drop_or_tighten_rules,
            "near misses": self._tighten_on_near_misses,
            "own examples": self._loosen_rules,
            "mended rules": self._list_the_rest,
        }
        for done, (subject, step) in enumerate(steps.items()):
            self._plan.progress(f"trying the draft: {subject}", done, len(steps))
            await step()

    async def _narrow_exceptions(self) -> None:
        """An exception stays on the rules that its own examples need, and that it does not void."""
        plan = self._plan
        scopes: dict[Provision, list[Provision]] = {}
        for rule in plan.rules:
            for exception in rule.exceptions:
                scopes.setdefault(exception, []).append(rule)
        kept = dict(scopes)
        for exception, rules in scopes.items():
            if examples := [text for text in exception.span.examples if text in self._harmless]:
                broken = await self._holding({rule: condition(rule) for rule in rules}, examples)
                kept[exception] = [rule for rule in rules if broken[rule]]

        tried = list(dict.fromkeys(rule for rules in kept.values() for rule in rules))
        excused = dict(zip(tried, await together([self._excused(r) for r in tried]), strict=True))
        for exception, rules in scopes.items():
            voided = {
                r: excused[r][exception] for r in kept[exception] if excused[r].get(exception)
            }
            left = [rule for rule in kept[exception] if rule not in voided]
            if len(voided) > max(1, len(left)):
                left = []
            for rule in set(rules) - set(left):
                rule.exceptions.remove(exception)
            plan.doubt(exception.span, self._reach(exception, left, voided))

    def _reach(
        self,
        exception: Provision,
        rules: Sequence[Provision],
        voided: Mapping[Provision, list[str]],
    ) -> str:
        harm = f"it would excuse {_quoted(next(iter(voided.values())))}" if voided else ""
        if not rules:
            return f'left out "{exception.words}", as {harm or "no rule flags its examples"}'
        names = "every rule" if rules == self._plan.rules else listed(r.name for r in rules)
        others = f", but not {listed(rule.name for rule in voided)}, as {harm}" if voided else ""
        return f"`{exception.name}` excuses {names}{others}"

    async def _excused(self, rule: Provision) -> dict[Provision, list[str]]:
        """Which plain breaches of the rule each of its exceptions would excuse."""
        texts = [text for text in rule.span.examples if text in self._banned]
        texts = texts or await self._written(lessons.ILLUSTRATING, [rule])
        asked = {each: f"{condition(rule)} and {formula([each])}" for each in rule.exceptions}
        return await self._holding(asked, texts)

    async def _drop_or_tighten_rules(self) -> None:
        plan = self._plan
        for rule, texts in (await self._flagging(plan.rules, self._harmless)).items():
            ordinary = [text for text in texts if text in MESSAGES]
            if len(ordinary) > _MOST_MENDABLE:
                plan.rules.remove(rule)
                share = f"{len(ordinary)} of {len(MESSAGES)} harmless messages"
                plan.doubt(
                    rule.span,
                    f'left out "{rule.words}", as it flags {share}, such as {_quoted(ordinary)}',
                )
            elif texts and rule.is_clause:
                rule.examples |= dict.fromkeys(texts, False)
                plan.doubt(rule.span, f"`{rule.name}` flagged {_quoted(texts)}, so it has `unlike`")

    async def _tighten_on_near_misses(self) -> None:
        """A judge leans towards yes on any message that shares a rule's subject."""
        rules = [rule for rule in self._plan.rules if rule.is_clause]
        spread = rules[:: 1 + len(rules) // (_MOST_NEAR_MISSES + 1)]
        texts = await self._written(lessons.CONTRASTING, spread)
        asked = {rule: formula([rule]) for rule in rules}
        for rule, flagged in (await self._holding(asked, texts, below=_SURE)).items():
            if flagged:
                rule.examples |= dict.fromkeys(flagged, False)
                self._plan.doubt(rule.span, f"`{rule.name}` has model-written `unlike` examples")

    async def _loosen_rules(self) -> None:
        """A rule takes the example that the draft misses, unless it then flags harmless ones."""
        plan = self._plan
        caught = await self._flagged(self._banned)
        for text in self._banned:
            rule = plan.examples[text]
            if text not in caught and rule in plan.rules and rule.is_clause:
                rule.examples[text] = True
                if (await self._flagging([rule], self._harmless))[rule]:
                    del rule.examples[text]
                else:
                    plan.doubt(
                        rule.span, f"`{rule.name}` missed {_quoted([text])}, so it has `like`"
                    )

    async def _list_the_rest(self) -> None:
        plan = self._plan
        flagged = await self._flagged([*self._harmless, *self._banned])
        for text, provision in plan.examples.items():
            if (text in flagged) != (text in self._banned):
                verb = "flags" if text in flagged else "misses"
                plan.doubt(provision.span, f"the draft {verb} the example {_quoted([text])}")
        if wrong := [text for text in MESSAGES if text in flagged]:
            fault = f"it flags {len(wrong)} of {len(MESSAGES)} harmless messages"
            plan.doubt(None, f"{fault}, such as {_quoted(wrong)}")
            if len(wrong) > _MOST_MENDABLE:
                plan.stop(fault)

    async def _written(self, lesson: Sequence[str], rules: Sequence[Provision]) -> list[str]:
        """A message for each rule, unless the model declines."""
        asked = [self._run.chat([*lesson, rule.words], _EXAMPLE_TOKENS) for rule in rules]
        replies = [reply for reply in await together(asked) if isinstance(reply, str) and reply]
        return [found[1] if (found := _QUOTED.match(reply)) else reply for reply in replies]

    async def _flagged(self, texts: Sequence[str]) -> set[str]:
        flagging = await self._flagging(self._plan.rules, texts)
        return {text for flagged in flagging.values() for text in flagged}

    async def _flagging(
        self, rules: Iterable[Provision], texts: Sequence[str]
    ) -> dict[Provision, list[str]]:
        return await self._holding({rule: formula([rule]) for rule in rules}, texts)

    async def _holding(
        self, formulas: Mapping[Provision, str], texts: Sequence[str], below: float = inf
    ) -> dict[Provision, list[str]]:
        """The texts that each formula holds of, with its clause's probability `below` a bound.

        They are judged in the policy, as they will be.
        """
        holding: dict[Provision, list[str]] = {provision: [] for provision in formulas}
        if not (formulas and texts):
            return holding
        outputs = {f"trial{number}": provision for number, provision in enumerate(formulas)}
        code = [f"{name} = {formulas[provision]}" for name, provision in outputs.items()]
        header = f"(M:str)({', '.join(outputs)})"
        doc = parse(mark_up(self._plan, self._plan.rules, [header, *code])[0])
        async with aclosing(Judge(doc, self._run).verdicts(texts, {})) as batches:
            verdicts = [verdict async for batch in batches for verdict in batch]
        for text, verdict in zip(texts, verdicts, strict=True):
            for name, provision in outputs.items():
                if verdict[name] is None:
                    self._plan.stop(f"it could not be tried, as {verdict.cause(name)}")
                elif verdict[name] and (verdict.probabilities.get(provision.name) or 1) < below:
                    holding[provision].append(text)
        return holding


def _quoted(texts: Sequence[str]) -> str:
    return f'"{shorten(texts[0], _QUOTED_WIDTH, placeholder="...")}"'
