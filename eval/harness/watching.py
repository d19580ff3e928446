"""Stand between the solver and its models, to count their calls and time them."""

import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field

import logitext as lt
from eval.harness.setup import Setup
from logitext.models.budget import BudgetSpent, Meter
from logitext.models.interface import Answer, Connection


class Clock:
    """Gives each moment to one component: writing, else judging, else the solver."""

    def __init__(self) -> None:
        self._started = self._latest = time.monotonic()
        self._busy: Counter[str] = Counter()
        self._seconds: defaultdict[str, float] = defaultdict(float)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def seconds(self) -> dict[str, float]:
        self._tick()
        return {name: self._seconds[name] for name in ("writing", "judging", "solver")}

    @contextmanager
    def busy(self, component: str) -> Iterator[None]:
        self._tick()
        self._busy[component] += 1
        try:
            yield
        finally:
            self._tick()
            self._busy[component] -= 1

    def _tick(self) -> None:
        now = time.monotonic()
        component = next((name for name in ("writing", "judging") if self._busy[name]), "solver")
        self._seconds[component] += now - self._latest
        self._latest = now


@dataclass(frozen=True, slots=True)
class Models:
    """A judge and a writer that are open, so that concurrent runs share their batches."""

    judge: lt.Model
    writer: lt.Model
    judging: Connection
    writing: Connection
    clock: Clock = field(default_factory=Clock)


@asynccontextmanager
async def open_models(setup: Setup, *, to_write: bool = True) -> AsyncIterator[Models]:
    """The clock starts once they have loaded."""
    judge, writer = setup.judging(), setup.writing()
    async with AsyncExitStack() as stack:
        judging = writing = await stack.enter_async_context(judge.connect(Meter()))
        if writer.name != judge.name:
            writing = await stack.enter_async_context(writer.connect(Meter()))
        greeting = "it is a greeting"
        await judging.judge([lt.Question("greets", greeting, {"M": "Hello."})])
        if to_write:
            await writing.write(lt.Brief("M", {"greets": True}, {"greets": greeting}))
        yield Models(judge, writer, judging, writing)


class Watched(lt.Model):
    """The models, for one run. `max_requests` then limits only its rounds of writing."""

    def __init__(self, models: Models, width: int | None = None) -> None:
        self.rounds = self.writes = self.judgements = 0
        self.judged: dict[str, int] = {}
        """The texts that the judge has answered about, in order, each with its round."""
        self._models, self._meter = models, Meter()
        judge, writer = models.judge, models.writer
        self.name, self.remote, self.reads_prose = judge.name, judge.remote, judge.reads_prose
        self.judging_width = judge.judging_width
        self.verbatim, self.writing_width = writer.verbatim, width or writer.writing_width

    @asynccontextmanager
    async def connect(self, meter: Meter) -> AsyncIterator[Connection]:
        self._meter = meter
        yield self

    def judge_identity(self) -> str | None:
        return self._models.judge.judge_identity()

    def writer_identity(self) -> None:
        """No run is to start from another's texts."""

    async def judge(self, questions: Sequence[lt.Question]) -> Sequence[Answer]:
        with self._models.clock.busy("judging"):
            answers = await self._models.judging.judge(questions)
        self.judgements += 1 if self.remote else len(questions)
        for text in questions[0].texts.values():
            self.judged.setdefault(text, self.rounds)
        return answers

    async def write(self, brief: lt.Brief) -> Sequence[str] | lt.Unknown:
        try:
            await self._meter.admit()
        except BudgetSpent as spent:
            return lt.Unknown(str(spent))
        self.rounds += 1
        self.writes += 1 if self._models.writer.remote else brief.count
        with self._models.clock.busy("writing"):
            return await self._models.writing.write(brief)

    async def chat(self, turns: Sequence[str], most_tokens: int) -> str | lt.Unknown:
        return await self._models.writing.chat(turns, most_tokens)
