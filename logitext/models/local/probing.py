"""The default judge: it reads the policy once, each text once, and then a short statement."""

import asyncio
import math
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np

from logitext.language.document import Provision
from logitext.models.interface import Question, Unknown
from logitext.models.local import statements
from logitext.models.local.judge import OVERLAP, LocalJudge, Read, Submit, YesOrNoJudge
from logitext.models.local.legibility import readable
from logitext.models.local.llama import Llama
from logitext.models.local.network import Floats, Prompt
from logitext.models.local.policy import ShownPolicy, show
from logitext.models.local.probe import Probe
from logitext.models.local.survey import Overview, Shares, Survey
from logitext.models.local.vocabulary import Vocabulary
from logitext.models.local.wording import claim_of, facts_of, is_involved, labels_of, subjects_of

T = TypeVar("T")

_PASSAGE = 720
_LONGEST_STATEMENT = 700
_MOST_PROVISIONS = 300
_SLICE = 64  # Other messages can take a turn after so many tokens of a long one.
_REPLY_SCALE = 1 / 3  # The model's yes and no are about three times too sure.
_NEUTRAL = "See you on Tuesday, then."
_SURVEYS = 512  # More than the passages that a run has in hand.


class ProbingJudge(LocalJudge):
    most_passages = 28

    def __init__(self, network: Llama, vocabulary: Vocabulary, submit: Submit) -> None:
        super().__init__(vocabulary, submit)
        self._network, self._replying = network, YesOrNoJudge(network, vocabulary, submit)
        self._clauses = Probe("clauses", vocabulary)
        self._provisions = Probe("provisions", vocabulary)
        self._show = lru_cache(maxsize=32)(partial(show, vocabulary=vocabulary))
        self._surveys: OrderedDict[object, Survey] = OrderedDict()
        self._known_priors: dict[object, Shares] = {}

    def prompts(self, question: Question) -> list[Prompt] | Unknown:
        if question.provision and len(question.provisions) > _MOST_PROVISIONS:
            cause = f"the policy has too many provisions for the local model ({_MOST_PROVISIONS})"
            return Unknown(cause, unreadable=True)
        return super().prompts(question)

    async def log_odds(self, question: Question, prompts: Sequence[Prompt]) -> float:
        if question.provision and len(question.provisions) > 1:
            return await self._by_surveys(question, question.provision, prompts)
        passages = [await self._probed(question, prompt) for prompt in prompts]
        if len(passages) == 1:
            return await self._with_reply(question, passages[0])
        # What holds of a blank text, as `names no price` does, must hold in every passage.
        blank = self._prompt(question, dict.fromkeys(question.texts, "Hello."), claim_of(question))
        return min(passages) if await self._probed(question, blank) > 0 else max(passages)

    async def _with_reply(self, question: Question, probed: float) -> float:
        """The probe leans towards true on an involved clause, so all the layers answer it too."""
        if question.provision or not is_involved(question):
            return probed
        prompts = self._replying.prompts(question)
        if isinstance(prompts, Unknown) or len(prompts) > 1:
            return probed
        return (probed + _REPLY_SCALE * await self._replying.log_odds(question, prompts)) / 2

    async def _by_surveys(
        self, question: Question, provision: Provision, prompts: Sequence[Prompt]
    ) -> float:
        surveys = [self._survey(question, prompt) for prompt in prompts]
        items = [each for each in question.provisions if not each.is_exception]
        if provision.is_exception and items and len(surveys) > 1:
            # An exception in a harmless passage must not excuse what another passage does.
            worst = [max([await each.log_odds(item) for item in items]) for each in surveys]
            surveys = [surveys[worst.index(max(worst))]]
        return max([await each.log_odds(provision) for each in surveys])

    def _survey(self, question: Question, prompt: Prompt) -> Survey:
        policy = self._show(question.context, question.provisions)

        async def overview() -> Overview:
            priors = await self._priors(policy)
            violates = self._provisions.stating(prompt, statements.VIOLATES)
            shares, said = await asyncio.gather(
                self._shares(prompt, policy), self._read(self._network.logits, violates)
            )
            # The probe and the model's own next word err in different ways.
            true, false = self._logits_of(said, " true", " false").tolist()
            violation = (2 * await stated(statements.VIOLATES) + true - false) / 3
            return Overview(shares, priors, violation)

        async def stated(statement: str) -> float:
            return await self._probed(question, self._provisions.stating(prompt, statement))

        async def covers(provision: Provision) -> float:
            return await stated(statements.of_provision(provision, question.context, policy))

        key = (question.context, question.provisions, tuple(prompt.request))
        if key not in self._surveys:
            self._surveys[key] = Survey(overview, covers)
            if len(self._surveys) > _SURVEYS:
                self._surveys.popitem(last=False)
        return self._surveys[key]

    async def _shares(self, prompt: Prompt, policy: ShownPolicy) -> Shares:
        closest = prompt._replace(opening=self._vocabulary.encode(statements.CLOSEST))
        logits = await self._read(self._network.logits, closest)
        picks = self._logits_of(logits, *policy.labels.values())
        return dict(zip(policy.labels, (picks - np.logaddexp.reduce(picks)).tolist(), strict=True))

    async def _priors(self, policy: ShownPolicy) -> Shares:
        key = (policy.text, *policy.labels)
        if key not in self._known_priors:
            neutral = self._provisions.about(policy.text, {"Message": _NEUTRAL})
            self._known_priors[key] = await self._shares(neutral, policy)
        return self._known_priors[key]

    async def _read(self, read: Read[T], prompt: Prompt) -> T:
        for until in range(_SLICE, len(prompt.request) - _SLICE // 2, _SLICE):
            if self._network.already_read(prompt) < until:
                await self._submit(read, prompt._replace(until=until), _SLICE)
        return await self._submit(read, prompt, len(prompt.opening))

    def _logits_of(self, logits: Floats, *words: str) -> Floats:
        return logits[[self._vocabulary.encode(word)[0] for word in words]]

    def _probe_for(self, question: Question) -> Probe:
        return self._provisions if question.provision else self._clauses

    async def _probed(self, question: Question, prompt: Prompt) -> float:
        state = await self._read(self._network.states, prompt)
        return self._probe_for(question).log_odds(state)

    def _legible(self, text: str) -> str | Unknown:
        return readable(text)

    def _room(self, question: Question, claim: str, tokens: int) -> int:
        """The same for every clause, so that they all share one reading of each passage."""
        if not question.provision and len(self._vocabulary.encode(claim)) > _LONGEST_STATEMENT:
            return 0
        if tokens <= _PASSAGE or len(question.texts) > 1:
            return _PASSAGE
        passages = math.ceil((tokens - OVERLAP) / (_PASSAGE - OVERLAP))
        return OVERLAP + math.ceil((tokens - OVERLAP) / passages)

    def _prompt(self, question: Question, texts: Mapping[str, str], claim: str) -> Prompt:
        policy = self._show(question.context, question.provisions)
        labelled = {label: texts[name] for name, label in labels_of(question).items()}
        probe = self._probe_for(question)
        about = probe.about(policy.text, labelled, facts_of(question))
        if question.provision:
            statement = statements.of_provision(question.provision, question.context, policy)
        else:
            statement = statements.of_claim(claim, subjects_of(question).values())
        return probe.stating(about, statement)
