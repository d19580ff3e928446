"""Ask the judge what part a sentence plays in its policy."""

from dataclasses import dataclass
from enum import Enum

from logitext.language.loading import parse
from logitext.models.interface import Unknown
from logitext.solver.answers import Answers
from logitext.solver.run import Run

# A document, so that the answers are stored like any others. The leaves are the fields of `Role`.
_QUESTIONS = """```(M:str)```
{{let is_rule = [[This states a rule]]}}
{{let allows = [[This says that something is allowed]]}}
{{let bars = [[This says that something is not allowed]]}}
{{let describes = [[This describes what a message contains]]}}
{{let is_procedure = [[This is about moderators or procedure]]}}
{{let is_penalty = [[This is about a penalty for people]]}}
"""


class Part(Enum):
    RULE = "a rule"
    EXCEPTION = "an exception"
    NEITHER = "neither a rule nor an exception"


@dataclass(frozen=True, slots=True)
class Role:
    """What the judge says of a sentence. The default is to say nothing, which leaves the cue."""

    is_rule: bool = False
    allows: bool = False
    bars: bool = False
    describes: bool = False
    is_procedure: bool = False
    is_penalty: bool = False

    def part(self, cue: Part, *, names_a_deed: bool, is_preamble: bool) -> tuple[Part, bool]:
        """Weigh what the sentence's wording suggests. Also says whether the two agree."""
        # "Repeat offenders are banned" is about people, but "Anyone who sells pets" names a deed.
        if (self.is_procedure and not self.bars) or (self.is_penalty and not names_a_deed):
            return Part.NEITHER, cue is Part.NEITHER
        if cue is not Part.NEITHER:
            # The wording is the better guide to which way a rule points.
            return cue, not (self.allows if cue is Part.RULE else self.bars and not self.allows)
        if is_preamble and not self.bars:
            # What sets the scene is true of every message, so as a rule it would flag them all.
            return Part.NEITHER, not (self.is_rule or self.describes)
        if self.allows:
            return (Part.EXCEPTION if self.is_rule else Part.NEITHER), not self.is_rule
        if self.bars or self.describes:
            return Part.RULE, False
        return Part.NEITHER, not self.is_rule


class Roles:
    def __init__(self, run: Run) -> None:
        doc = parse(_QUESTIONS)
        self._usage = run.usage
        self._answers = Answers(doc, run, (run.model.quick or run.model).tiers[0].model)
        self._wordings = [self._answers.wording(leaf) for leaf in doc.leaves.values()]

    async def of(self, sentence: str) -> Role | Unknown:
        record = self._answers.record([sentence])
        self._usage.reused += sum(wording.key in record.answers for wording in self._wordings)
        asks = [(wording, record) for wording in self._wordings]
        if failures := await self._answers.ask(asks, {"M": sentence}):
            return next(iter(failures.values()))
        return Role(**{each.leaf.name: record.answers[each.key] > 0.5 for each in self._wordings})
