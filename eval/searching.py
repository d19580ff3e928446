"""The three ways to write texts with wanted values, and the clock that they share.

Each yields every text that it has written and judged. All use the same writer and judge, and each
pays for its own judging.
"""

import asyncio
import copy
import itertools
import random
import time
import warnings
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import logitext as lt
from eval.methods import LOGITEXT, classify
from eval.rows import digest
from eval.running import Method
from eval.settings import Settings
from eval.tasks import Task
from logitext.language.formulas import FALSE, Formula, all_of
from logitext.logic.chances import chance
from logitext.models.budget import Meter

Target = Mapping[str, bool]

ROUNDS = 5
DIRECT, ALGORITHM_2 = "direct", "algorithm-2"
PARTS = ("writing", "judging", "solver")
_NO_LIMIT = 10**9  # Naming a limit lifts the default ones, which go by the wall clock.
_MOST_LISTED = 1 << 16
_MOST_TOKENS = 64
_TEXTS_A_RETRY = 4
_RECITED_WORDS = 4


class OutOfTime(Exception):
    pass


class Clock:
    """Gives each moment to writing, else to judging, else to the solver, and counts the texts.

    It reads processor time for a local model, and the wall clock for a remote one.
    """

    def __init__(self, model: lt.Model, allowance: float) -> None:
        self.allowance, self.rounds, self.texts = allowance, 0, 0
        self.round_of: dict[str, int] = {}
        self._now = time.monotonic if model.remote else time.process_time
        self._started = self._latest = self._now()
        self._busy = Counter[str]()
        self._seconds = dict.fromkeys(PARTS, 0.0)
        self._unwatched = model
        self.model = copy.copy(model)
        self.model.connect = self._connect  # type: ignore[method-assign]

    @property
    def elapsed(self) -> float:
        return self._now() - self._started

    def seconds(self) -> dict[str, float]:
        self._tick()
        return dict(self._seconds)

    def wrote(self, texts: Sequence[str]) -> None:
        self.rounds += 1
        self.texts += len(texts)
        self.round_of = dict.fromkeys(texts, self.rounds) | self.round_of

    @contextmanager
    def busy(self, part: str) -> Iterator[None]:
        if self.elapsed >= self.allowance:
            raise OutOfTime
        self._tick()
        self._busy[part] += 1
        try:
            yield
        finally:
            self._tick()
            self._busy[part] -= 1

    def in_time(self, results: Iterable[lt.Result]) -> Iterator[lt.Result]:
        """Yield the results that come before the time is up."""
        try:
            yield from itertools.takewhile(lambda _: self.elapsed < self.allowance, results)
        except* OutOfTime:
            pass

    def _tick(self) -> None:
        now = self._now()
        self._seconds[next(filter(self._busy.get, PARTS), "solver")] += now - self._latest
        self._latest = now

    @asynccontextmanager
    async def _connect(self, meter: Meter) -> AsyncIterator[Any]:
        async with self._unwatched.connect(meter) as connection:
            yield _Watched(connection, self)


@dataclass(frozen=True)
class _Watched:
    connection: Any
    clock: Clock

    def __getattr__(self, name: str) -> Any:
        return getattr(self.connection, name)

    async def judge(self, *arguments: object) -> Any:
        with self.clock.busy("judging"):
            return await self.connection.judge(*arguments)

    async def write(self, brief: lt.Brief) -> Any:
        with self.clock.busy("writing"):
            texts = await self.connection.write(brief)
        self.clock.wrote(() if isinstance(texts, lt.Unknown) else texts)
        return texts


@dataclass(frozen=True)
class Search:
    doc: lt.Document
    target: Target
    clock: Clock
    seed: int
    covers: bool
    """It is after as many different assignments as it can get, and not just one."""

    def judge(self, texts: Iterable[str]) -> list[lt.Result]:
        """Return a result for each text, with every clause judged."""

        async def judge_all() -> list[lt.Result]:
            model = self.clock.model
            checks = (lt.acheck(self.doc, {"M": text}, model=model, cache=False) for text in texts)
            return await asyncio.gather(*checks)

        return asyncio.run(judge_all())


def by_logitext(search: Search) -> Iterator[lt.Result]:
    """No confirmer helps it, since the scorer must be one that no method has seen."""
    options: dict[str, Any] = {
        "model": search.clock.model,
        "cache": False,
        "confirm_with": False,
        "max_requests": _NO_LIMIT,
        "seed": search.seed,
    }
    if not search.covers:
        yield lt.check(search.doc, search.target, False, rounds=ROUNDS, **options)
        return
    with (
        warnings.catch_warnings(action="ignore", category=lt.IncompleteCover),
        closing(lt.check(search.doc, search.target, True, **options)) as cover,
    ):
        yield from cover


def by_prompting(search: Search, settings: Settings, task: Task) -> Iterator[lt.Result]:
    """Ask again and again for a text that meets the target."""
    claims = " ".join(
        f"It must be {str(value).lower()} that "
        f"{task.summary if name == task.output else task.doc.leaves[name].clause}."
        for name, value in search.target.items()
    )
    request = f"Write one realistic text of a sentence or two, without quoting the policy. {claims}"
    turns, clock = [f"{request} Reply with the text alone."], search.clock
    seeds = itertools.count(search.seed * _NO_LIMIT)
    while True:
        retry = _TEXTS_A_RETRY if clock.rounds else 1
        wave = list(itertools.islice(seeds, clock.model.writing_width if search.covers else retry))
        with clock.busy("writing"):
            replies = settings.prompter.replies(task.briefing, turns, wave, '"', _MOST_TOKENS)
        clock.wrote(texts := [reply.strip().strip('"“”') for reply in replies])
        yield from search.judge(filter(None, texts))


def by_algorithm_2(search: Search) -> Iterator[lt.Result]:
    """The paper's Algorithm 2, with its cache of texts and its history of attempts.

    Each assignment that the logic allows is a candidate, in shuffled order. One that no cached text
    has gets five rounds, from the closest cached text. It is then blocked, met or not.
    """
    doc, model = search.doc, search.clock.model
    clauses = {name: leaf.clause for name, leaf in doc.leaves.items()}
    cache: dict[frozenset[str], str] = {}
    seeds = itertools.count(search.seed * _NO_LIMIT)
    candidates = (each for each in _candidates(search) if each not in cache)

    def attempt(text: str, true: frozenset[str], candidate: frozenset[str]) -> lt.Attempt:
        return lt.Attempt(text, tuple(sorted(true ^ candidate)))

    def brief(candidate: frozenset[str]) -> lt.Brief:
        closest = min(cache, key=lambda true: len(true ^ candidate), default=None)
        start = None if closest is None else attempt(cache[closest], closest, candidate)
        wanted = {name: name in candidate for name in boolean_leaves(doc)}
        return lt.Brief("M", wanted, clauses, start=start, context=doc.prose)

    async def write(briefs: Iterable[lt.Brief]) -> list[str]:
        async with model.connect(Meter()) as connection:
            seeded = (replace(each, seed=next(seeds)) for each in briefs)
            written = await asyncio.gather(*map(connection.write, seeded))
        return ["" if isinstance(texts, lt.Unknown) else texts[0] for texts in written]

    width = model.writing_width if search.covers else 1
    while briefs := {each: brief(each) for each in itertools.islice(candidates, width)}:
        for _ in range(ROUNDS):
            texts = dict(zip(briefs, asyncio.run(write(briefs.values())), strict=True))
            written = {candidate: text for candidate, text in texts.items() if text}
            for candidate, result in zip(written, search.judge(written.values()), strict=True):
                if result:
                    cache.setdefault(true := true_leaves(doc, result), written[candidate])
                    tried = attempt(written[candidate], true, candidate)
                    briefs[candidate].attempts = [*briefs[candidate].attempts, tried]
                    yield result
            if not (briefs := {each: briefs[each] for each in briefs if each not in cache}):
                break


def _candidates(search: Search) -> Iterator[frozenset[str]]:
    leaves, formula = boolean_leaves(search.doc), formula_of(search.doc, search.target)
    generator, size = random.Random(search.seed), 1 << len(leaves)
    numbers: Iterable[int] = (generator.randrange(size) for _ in itertools.count())
    if size <= _MOST_LISTED:
        numbers = generator.sample(range(size), size)
    for number in numbers:
        values = {name: bool(number >> place & 1) for place, name in enumerate(leaves)}
        if formula.given(values) is not FALSE:
            yield frozenset(filter(values.get, leaves))


def searcher(name: str, settings: Settings, task: Task) -> Callable[[Search], Iterator[lt.Result]]:
    if name == DIRECT:
        return lambda search: by_prompting(search, settings, task)
    return by_logitext if name == LOGITEXT else by_algorithm_2


def search_method(settings: Settings, task: Task, measure: Any, allowance: float) -> Method:
    def warm_up() -> None:
        classify(settings, task.doc, "Good morning.", stored=False)
        settings.prompter.log_odds("", ["Good morning."])

    version = digest(task.doc.digest, task.summary, allowance, scorer_of(settings).judge_identity())
    return Method(measure, settings.judge_and_writer, version, warm_up)


def scorer_of(settings: Settings) -> lt.Model:
    if settings.scorer is None and settings.model.remote:
        raise lt.InputError("name a second model in --scorer, to confirm the written texts")
    scorer = settings.scorer or lt.LocalModel("quick")
    if scorer.judge_identity() == settings.model.judge_identity():
        raise lt.InputError("--scorer must differ from --model, whose work it checks")
    return scorer


def rescored(settings: Settings, doc: lt.Document, result: lt.Result) -> lt.Result:
    """Return the scorer's own reading of a written text."""
    return lt.check(doc, {"M": result["M"]}, model=scorer_of(settings), cache=settings.store)


def meets(doc: lt.Document, result: lt.Result, target: Mapping[str, object]) -> bool:
    """Return whether it has these values, with a text that does not just recite a clause."""
    if not result or any(name not in result or result[name] != target[name] for name in target):
        return False
    clauses = (leaf.clause.casefold() for leaf in doc.leaves.values())
    text = str(result["M"]).casefold()
    return not any(each in text for each in clauses if len(each.split()) >= _RECITED_WORDS)


def boolean_leaves(doc: lt.Document) -> list[str]:
    return [name for name, leaf in doc.leaves.items() if leaf.type == "bool"]


def true_leaves(doc: lt.Document, result: lt.Result) -> frozenset[str]:
    return frozenset(name for name in boolean_leaves(doc) if result.get(name))


def formula_of(doc: lt.Document, target: Target) -> Formula:
    return all_of([doc.allowed, *(doc.formula(name, value) for name, value in target.items())])


def count_assignments(doc: lt.Document, target: Target) -> int:
    """Return how many assignments meet the target, in a document of Boolean clauses alone."""
    share = chance(formula_of(doc, target), dict.fromkeys(doc.leaves, 0.5))
    if share is None:
        raise lt.InputError("the policy is too large to count its assignments")
    return round(share * (1 << len(doc.leaves)))
