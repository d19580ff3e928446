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
from pathlib import Path
from typing import Any, NamedTuple

import logitext as lt
from eval.methods import LOGITEXT, classify
from eval.rows import digest
from eval.running import Method
from eval.settings import Settings
from eval.tasks import Task
from logitext.language.formulas import FALSE, Formula, all_of
from logitext.logic.chances import chance
from logitext.models.budget import Meter
from logitext.solver.nlsolver import setting_of
from logitext.texts.screening import Screen

Target = Mapping[str, bool]

ROUNDS = 5
DIRECT, ALGORITHM_2 = "direct", "algorithm-2"
PARTS = ("writing", "judging", "solver")
_NO_LIMIT = 10**9  # Naming a limit lifts the default ones, which go by the wall clock.
_MOST_LISTED = 1 << 16
_MOST_TOKENS = 64
_TEXTS_A_RETRY = 4


class OutOfTime(Exception):
    pass


class Written(NamedTuple):
    text: str
    verdict: lt.Verdict

    @property
    def true(self) -> frozenset[str]:
        """The clauses that hold of it."""
        return frozenset(leaf for leaf in self.verdict.doc.leaves if self.verdict.get(leaf) is True)

    def meets(self, target: Mapping[str, object]) -> bool:
        """Return whether it has these values, and passes the screen that our own texts must."""
        has_values = all(self.verdict.get(name) == value for name, value in target.items())
        return has_values and Screen(self.verdict.doc).admits(self.text)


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

    def in_time(self, results: Iterable[Written]) -> Iterator[Written]:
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


def judged(
    doc: lt.Document, texts: Sequence[str], model: lt.Model, cache: Path | bool = False
) -> Iterator[Written]:
    """Yield each text as soon as every clause has been judged of it."""
    in_full = replace(doc, outputs=tuple(dict.fromkeys([*doc.outputs, *doc.leaves])))
    with closing(lt.classify(in_full, texts, model=model, cache=cache)) as verdicts:
        yield from map(Written, texts, verdicts)


def by_logitext(search: Search) -> Iterator[Written]:
    """No confirmer helps it, since the scorer must be one that no method has seen."""
    model, doc, target = search.clock.model, search.doc, search.target
    options: dict[str, Any] = {"model": model, "cache": False, "confirm_with": False}
    options |= {"max_requests": _NO_LIMIT, "rounds": ROUNDS, "seed": search.seed}
    with warnings.catch_warnings(action="ignore", category=lt.IncompleteCover):
        found: Iterable[lt.Result] = (
            lt.check(doc, target, True, **options)
            if search.covers
            else [lt.check(doc, target, False, **options)]
        )
        yield from (
            Written(each.texts["M"], each.verdict) for each in found if each and each.verdict
        )


def by_prompting(search: Search, settings: Settings, task: Task) -> Iterator[Written]:
    """Ask again and again for a text that meets the target."""
    claims = " ".join(
        f"It must be {str(value).lower()} that "
        f"{task.summary if name == task.output else task.doc.leaves[name].clause}."
        for name, value in search.target.items()
    )
    request = "Write one short, realistic text in blunt, literal words, without quoting the policy."
    variety = " Pick the policy's grounds at random." if search.covers else ""
    turns, clock = [f"{request} {claims}{variety} Reply with the text alone."], search.clock
    seeds = itertools.count(search.seed * _NO_LIMIT)
    while True:
        retry = _TEXTS_A_RETRY if clock.rounds else 1
        wave = list(itertools.islice(seeds, clock.model.writing_width if search.covers else retry))
        with clock.busy("writing"):
            replies = settings.prompter.replies(task.briefing, turns, wave, '"', _MOST_TOKENS)
        clock.wrote(texts := [reply.strip().strip('"“”') for reply in replies])
        yield from judged(task.doc, texts, clock.model)


def by_algorithm_2(search: Search) -> Iterator[Written]:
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
        return lt.Brief(
            "M", wanted, clauses, start=start, context=doc.prose, setting=setting_of(doc)
        )

    async def write(briefs: Iterable[lt.Brief]) -> list[str]:
        async with model.connect(Meter()) as connection:
            seeded = (replace(each, seed=next(seeds)) for each in briefs)
            written = await asyncio.gather(*map(connection.write, seeded))
        return ["" if isinstance(texts, lt.Unknown) else texts[0] for texts in written]

    width = model.writing_width if search.covers else 1
    while briefs := {each: brief(each) for each in itertools.islice(candidates, width)}:
        for _ in range(ROUNDS):
            texts = asyncio.run(write(briefs.values()))
            for (candidate, its), each in zip(
                briefs.items(), judged(doc, texts, model), strict=True
            ):
                if each.text and each.verdict.known:
                    cache.setdefault(each.true, each.text)
                    its.attempts = [*its.attempts, attempt(each.text, each.true, candidate)]
                    yield each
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


def searcher(name: str, settings: Settings, task: Task) -> Callable[[Search], Iterator[Written]]:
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


def rescored(settings: Settings, doc: lt.Document, found: Iterable[Written]) -> list[Written]:
    """Return the scorer's own reading of each text."""
    return list(judged(doc, [each.text for each in found], scorer_of(settings), settings.store))


def boolean_leaves(doc: lt.Document) -> list[str]:
    return [name for name, leaf in doc.leaves.items() if leaf.type == "bool"]


def formula_of(doc: lt.Document, target: Target) -> Formula:
    return all_of([doc.allowed, *(doc.formula(name, value) for name, value in target.items())])


def count_assignments(doc: lt.Document, target: Target) -> int:
    """Return how many assignments meet the target, in a document of Boolean clauses alone."""
    share = chance(formula_of(doc, target), dict.fromkeys(doc.leaves, 0.5))
    if share is None:
        raise lt.InputError("the policy is too large to count its assignments")
    return round(share * (1 << len(doc.leaves)))
