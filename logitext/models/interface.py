"""What the solver asks of a model: judge clauses, and write texts.

A `Model` is a description, cheap to make and safe to share between threads. Whatever belongs to
one event loop lives in the `Connection` that it opens for a run. Models know nothing of the logic
or the store, and a judge is never shown the answer that we hope for.
"""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple, Protocol

from logitext.errors import InputError
from logitext.language.document import Document, Provision, Type
from logitext.language.formulas import Scalar
from logitext.models.budget import Meter, Usage
from logitext.models.store import digest


@dataclass(slots=True)
class Question:
    """Does one clause hold of these texts? Or, for a number: which one do they state?

    An answer is stored under every field but `name`, so `name` must not reach a prompt. Nor may
    the name of the variable, when the clause reads only one text.
    """

    name: str
    clause: str
    texts: Mapping[str, str]
    """The texts that the clause reads, by variable."""
    phrases: tuple[tuple[str, str], ...] = ()
    """Each phrase of the clause that stands for a text, with that text's variable."""
    facts: tuple[tuple[str, bool], ...] = ()
    """Each phrase of the clause whose truth is already settled."""
    context: str = ""
    """The policy's prose, with `…` where its clauses stand; empty unless `Model.reads_prose`."""
    lead: str = ""
    """The prose just before the clause, if only that tells it from a clause of the same words."""
    type: Type = "bool"
    """An `int` or `real` question is answered with a `Reading`."""
    examples: tuple[tuple[str, bool], ...] = ()
    """The author's own texts that the clause holds of, or does not."""
    provision: Provision | None = None
    """Set if the clause is a passage of `context`: the question is whether it covers the texts."""
    provisions: tuple[Provision, ...] = ()
    """Every such passage of `context`."""

    def about(self, texts: Sequence[str]) -> "Question":
        """Return the same question about other texts, one for each of its variables."""
        # `dataclasses.replace` takes twice as long, and this runs for each clause of each row.
        name, clause, variables, *rest = _fields_of(self)
        return Question(name, clause, dict(zip(variables, texts, strict=True)), *rest)

    def key(self, number_reading: str = "") -> str:
        """Return a hash of all that the judge is shown but the texts.

        Stored answers, thresholds, heads and guarantees all hold only while this stays the same.
        """
        # A lone text goes unnamed, so that renaming its variable asks nothing anew.
        names = list(self.texts) if len(self.texts) > 1 else []
        phrases = self.phrases if names else [phrase for phrase, _ in self.phrases]
        shown: list[object] = [self.clause, phrases, names, self.facts, self.lead]
        shown += [self.type, self.examples]
        if self.type != "bool" and number_reading:
            shown.append(number_reading)
        if self.provision:
            shown += [self.provision, self.provisions]
        return digest(_digest_of_prose(self.context), json.dumps(shown))[:16]


_fields_of = attrgetter(*Question.__match_args__)


_digest_of_prose = lru_cache(maxsize=16)(digest)


class Questions(dict[tuple[str, tuple[bool, ...]], tuple[str, Question]]):
    """The key and the question, with empty texts, by leaf and the values of its Booleans."""

    def __init__(self, doc: Document, *, reads_prose: bool, number_reading: str = "") -> None:
        self._leaves, self._reads_prose = doc.leaves, reads_prose
        self._number_reading = number_reading
        self._leads: defaultdict[object, set[str]] = defaultdict(set)
        """What comes before each of the clauses that would otherwise look alike."""
        for leaf in doc.leaves.values():
            self._leads[leaf.clause, leaf.texts, leaf.context].add(leaf.lead)

    def __missing__(self, asked: tuple[str, tuple[bool, ...]]) -> tuple[str, Question]:
        leaf, truths = self._leaves[asked[0]], asked[1]
        question = Question(
            leaf.name,
            leaf.clause,
            dict.fromkeys(leaf.texts, ""),
            leaf.phrases,
            tuple(zip((phrase for phrase, _ in leaf.conditions), truths, strict=True)),
            leaf.context if self._reads_prose else "",
            leaf.lead if len(self._leads[leaf.clause, leaf.texts, leaf.context]) > 1 else "",
            leaf.type,
            leaf.examples,
            leaf.provision,
            leaf.provisions,
        )
        return self.setdefault(asked, (question.key(self._number_reading), question))

    def key_of(self, name: str) -> str:
        """Return one key that stands for all the ways in which a leaf can be asked."""
        return self[name, (True,) * len(self._leaves[name].conditions)][0]


@dataclass(frozen=True, slots=True)
class Unknown:
    """No answer, and why. It never becomes true or false, and it is never stored."""

    cause: str
    refused: bool = False
    """The model or its provider declined, so asking again would be working around a refusal."""
    unreadable: bool = False
    """This judge cannot read the text, however often it is asked."""


UNFAMILIAR = Unknown("the message is unlike those that the judge learnt from", unreadable=True)
"""Any tier that is spot-checked may answer this. Too many such answers show drift."""


@dataclass(frozen=True, slots=True)
class Reading:
    """The answer to a question about a number."""

    number: Decimal | None
    """`None` if the judge read the text and it states no such number."""
    confidence: float = 1.0


Answer = float | Reading | Unknown
"""The probability that a clause holds. `Model.exact` says what 0 and 1 mean.

A `bool` is a certain answer from a judge that cannot be unsure.
"""


@dataclass(frozen=True, slots=True)
class Attempt:
    """A text that was written and judged."""

    text: str
    wrong: tuple[str, ...]
    """The leaves in `Brief.wanted` whose wanted value it does not have."""


@dataclass(slots=True)
class Brief:
    """Write a text that gives these leaves these values."""

    variable: str
    wanted: Mapping[str, Scalar]
    """True or false, or for a leaf that reads a number, the number to state."""
    clauses: Mapping[str, str]
    """The words of every leaf, by name."""
    attempts: Sequence[Attempt] = ()
    """Earlier tries at this same brief, oldest first."""
    start: Attempt | None = None
    """The closest text written for another brief."""
    edit: bool = False
    """Change `start` as little as possible. Otherwise the text should be a new one."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """The other text variables, as far as they are given or written."""
    context: str = ""
    style: str = ""
    examples: Sequence[str] = ()
    """The user's messages, to be followed in voice and not in content."""
    count: int = 1
    """How many different texts are welcome. One is always enough."""
    seed: int = 0
    """The same brief with the same seed should give the same texts."""
    setting: str = ""
    """The policy's title and opening, which say where the text would be sent."""


class Connection(Protocol):
    """A model in use by one run. Calls arrive concurrently; batching and pacing happen here.

    Every request passes through the run's `Meter`. Trouble with one text, a spent budget included,
    is an `Unknown`; trouble that no other text would escape raises `ModelError`.
    """

    async def judge(self, questions: Sequence[Question]) -> Sequence[Answer]:
        """Return an answer to each question, in order. All of them are about one message."""

    async def write(self, brief: Brief) -> Sequence[str] | Unknown:
        """Return at least one text, or the reason that there is none."""

    async def chat(self, turns: Sequence[str], most_tokens: int, form: str = "") -> str | Unknown:
        """Return the reply to a dialogue, in which our turns alternate with the model's.

        A model whose tokens we choose keeps to `form`, a pattern of the `regex` package.
        """


class Tier(NamedTuple):
    """One of a model's judges."""

    model: "Model"
    doubt: tuple[float, float]
    """A probability above the one and up to the other settles nothing while more can be asked."""
    weight: float = 1.0
    """Its share of the log-odds, beside the judges before it."""
    doubts: Mapping[tuple[str, tuple[bool, ...]], tuple[float, float]] = {}
    """In the place of `doubt`, for a leaf whose Booleans have these values."""
    is_exhaustive: bool = False
    """It judges every leaf, whether or not that matters, as the others cost it nothing more."""
    is_spot_checked: bool = False
    """A sample of the messages that it settles go to the later tiers all the same."""


class Model(ABC):
    """A judge of clauses and a writer of texts."""

    name: str
    """As users give it to `model=`."""
    remote: bool = False
    """It is on a server, and costs by the request."""
    reads_prose: bool = True
    """It is shown the policy's prose, so editing the prose makes its answers stale."""
    exact: bool = True
    """Its 0 and 1 are certainties. Otherwise they are a no and a yes with no confidence."""
    number_reading: str = ""
    """The version of how it reads numbers, so that a change makes only those answers stale."""
    doubt: tuple[float, float] = (0.05, 0.95)
    """Between these probabilities, it is wrong often enough for a second opinion to pay."""
    thorough: bool = False
    """When a clause is in doubt, it goes on to others that might settle the verdict."""
    quick: "Model | None" = None
    """A smaller model, which takes its place under a tuning that was fitted to that one."""
    former_identities: tuple[str, ...] = ()
    """Those of released judges that had its name and are gone."""
    judging_width: int = 1
    """How many messages to keep in hand so that it is never idle."""
    writing_width: int = 1
    """How many briefs it takes at once to good effect."""

    @abstractmethod
    def connect(self, meter: Meter) -> AbstractAsyncContextManager[Connection]:
        """Return its connection for one run. This is only called once something must be asked."""

    @abstractmethod
    def judge_identity(self) -> str | None:
        """Return all but the question that decides an answer; `None` keeps answers off the disk.

        That is the endpoint, the weights, the settings and the version of the prompt.
        """

    @abstractmethod
    def writer_identity(self) -> str | None:
        """Return the same for the texts that it writes."""

    @property
    def tiers(self) -> tuple[Tier, ...]:
        """Its judges, in the order that they are asked."""
        return (Tier(self, self.doubt if self.thorough else (0, 0)),)

    @property
    def writer(self) -> "Model":
        """The last of its judges does the writing."""
        return self.tiers[-1].model

    @property
    def independent(self) -> "Model | None":
        """A judge of another family, which confirms a cover's cases unless the user names one."""
        return None

    def asks_all_at_once(self, texts: Mapping[str, str]) -> bool:
        """Return whether every open leaf of this message goes in one call to its connection."""
        return self.remote

    def normalised(self, text: str) -> str:
        """Return the text as it is put to this judge, and as its answers are stored."""
        return text

    def revision(self) -> str | None:
        """Return the exact version of the judge, for the audit trail, as far as it is known yet."""
        return None

    def recall(self, revision: str) -> None:  # noqa: B027
        """Hear which revision last answered, for a judge that tells it only in its replies."""

    def estimate(self, questions: Sequence[Question]) -> Usage:
        """Return what `Connection.judge` would use, without loading or asking anything."""
        return Usage(requests=len(questions))


def few_shot(task: str, examples: Mapping[str, str]) -> tuple[str, ...]:
    """Return a task and its worked examples as the first turns of a chat."""
    first, *others = (turn for example in examples.items() for turn in example)
    return (f"{task}\n\n{first}", *others)


class Cascade(Model):
    """`first` judges, and `second` is asked about doubtful clauses that can change a verdict.

    Args:
        doubt: The probabilities of `first`, above the one and up to the other, that are in doubt.
            By default, those at which that model is known to be often wrong.
        weight: The second opinion's share of the log-odds. At 1, it replaces the first.

    `second` does the writing.
    """

    def __init__(
        self,
        first: Model,
        second: Model,
        *,
        doubt: tuple[float, float] | None = None,
        weight: float = 1.0,
    ) -> None:
        if not isinstance(first, Model) or not isinstance(second, Model):
            raise InputError("a cascade is made of two models, such as `LocalModel()`")
        match first.doubt if doubt is None else doubt:
            case (int() | float() as low, int() | float() as high) if 0 <= low <= high <= 1:
                pass
            case _:
                raise InputError(f"`doubt` is two probabilities, the lower first, not {doubt!r}")
        if not isinstance(weight, int | float) or not 0 < weight <= 1:
            raise InputError(f"`weight` must be above 0 and at most 1, not {weight!r}")
        *earlier, last = first.tiers
        following, *later = second.tiers
        self._tiers = (
            *earlier,
            last._replace(doubt=(float(low), float(high))),
            following._replace(weight=float(weight)),
            *later,
        )
        self.name = f"{first.name}+{second.name}"
        self.doubt, self.remote = second.doubt, first.remote or second.remote
        self.reads_prose = first.reads_prose or second.reads_prose
        self.judging_width = max(first.judging_width, second.judging_width)

    @property
    def tiers(self) -> tuple[Tier, ...]:
        return self._tiers

    def connect(self, meter: Meter) -> AbstractAsyncContextManager[Connection]:
        return self.writer.connect(meter)

    def judge_identity(self) -> str | None:
        """Return one for a tuning. Each judge's answers are stored under its own identity."""
        parts = [(tier.model.judge_identity(), tier.doubt, tier.weight) for tier in self.tiers]
        return repr(parts) if all(identity for identity, _, _ in parts) else None

    def writer_identity(self) -> str | None:
        return self.writer.writer_identity()

    def revision(self) -> str | None:
        return " + ".join(filter(None, (tier.model.revision() for tier in self.tiers))) or None
