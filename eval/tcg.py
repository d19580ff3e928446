"""Text coverage generation: in a fixed time, write texts for as many assignments as possible.

The assignments are those that make the task's output true. Every method has the same writer, judge
and screen, and pays for its own judging: a text whose values are unknown covers nothing. Once the
time is up, an assignment counts only if the scorer, which no method sees, confirms its text.
"""

import asyncio
import warnings
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, suppress
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import logitext as lt
from eval.algorithm2 import Algorithm2
from eval.harness import prompting, validity
from eval.harness.chat import Chat, open_chat
from eval.harness.command import command
from eval.harness.policy import summary, untuned
from eval.harness.queue import Log, Rank, Unit
from eval.harness.setup import Setup
from eval.harness.watching import Clock, Watched, open_models
from eval.tasks import Task
from logitext.classifying.judging import Judge
from logitext.classifying.run import Run
from logitext.classifying.values import Message
from logitext.logic import cases
from logitext.logic.space import Space
from logitext.solver.screening import Screen

# So that a method ends by its own timeout, and still hands over what it had judged by then.
_GRACE_SECONDS = 2
_SCORING_SHARE = 0.25  # A rough share of the time that the texts took to write and judge.


class Trial(NamedTuple):
    task: Task
    space: Space
    model: Watched
    chat: Chat
    clock: Clock
    store: Path
    seconds: float
    seed: int


Method = Callable[[Trial], AsyncGenerator[str]]
"""Yields a text for each further assignment that it covers."""


def space_of(task: Task) -> Space:
    return Space(untuned(task), {task.output: True}, {})


def size_of(space: Space) -> int:
    return cases.count(space.formula, len(space.atoms))


async def logitext(trial: Trial) -> AsyncGenerator[str]:
    cover = lt.acheck(
        trial.space.doc,
        {trial.task.output: True},
        cover=True,
        model=trial.model,
        cache=trial.store,
        timeout=trial.seconds,
        seed=trial.seed,
    )
    with warnings.catch_warnings(action="ignore", category=lt.IncompleteCover):
        async with aclosing(cover):
            async for result in cover:
                yield result.texts["M"]


async def algorithm2(trial: Trial) -> AsyncGenerator[str]:
    search = Algorithm2(
        trial.space.doc,
        {trial.task.output: True},
        model=trial.model,
        cache=trial.store,
        timeout=trial.seconds,
        seed=trial.seed,
    )
    async with aclosing(search.cover()) as found:
        async for _, text in found:
            yield text


async def direct(trial: Trial) -> AsyncGenerator[str]:
    """Ask again and again for a text that the policy applies to, and keep each with new values."""
    space, model, covered = trial.space, trial.model, set[int]()
    screen = Screen(space.doc, ())
    dialogue = prompting.Prompts(trial.task).writing({trial.task.output: True})
    async with Run({"model": model, "cache": trial.store, "timeout": trial.seconds}) as run:
        judge, seeds = Judge(space.doc, run), count(trial.seed * 1_000_003)
        while not run.stopped:
            with trial.clock.busy("writing"):
                wave = [dialogue] * model.writing_width
                written = await prompting.write(trial.chat, wave, next(seeds))
            model.writes += len(written)
            texts = [text for text in written if screen.admit(text)]
            verdicts = await asyncio.gather(*(judge.in_full(Message({"M": t})) for t in texts))
            for text, verdict in zip(texts, verdicts, strict=True):
                if verdict.unknown or verdict.repaired:
                    continue
                if space.allows(bits := space.assignment(verdict.atoms)) and bits not in covered:
                    covered.add(bits)
                    yield text


_METHODS: dict[str, Method] = {"logitext": logitext, "direct": direct, "algorithm 2": algorithm2}


async def _run(method: str, setup: Setup, task: Task) -> Log:
    space, seconds, found = space_of(task), _allowance(setup, task), list[tuple[float, str]]()
    possible = size_of(space)
    # A store of its own, or a unit that was killed would be given its judgements for free.
    with TemporaryDirectory() as folder:
        async with open_chat(setup.writing()) as chat, open_models(setup) as models:
            model, clock, store = Watched(models, setup.width), models.clock, Path(folder)
            trial = Trial(task, space, model, chat, clock, store, seconds, setup.seed)
            with suppress(TimeoutError):
                async with (
                    asyncio.timeout(seconds + _GRACE_SECONDS),
                    aclosing(_METHODS[method](trial)) as texts,
                ):
                    async for text in texts:
                        found.append((clock.elapsed, text))
                        if len(found) == possible:
                            break
            spent = clock.seconds()

        written = [(text, {task.output: True}) for _, text in found]
        scores = await validity.score(space.doc, written, setup, store)
    outcome = {
        "leaves": len(task.doc.leaves),
        "allowance": seconds,
        "possible": possible,
        "covered": len(found),
        "confirmed": sum(each.confirmed for each in scores),
        "writes": model.writes,
        "judgements": model.judgements,
    }
    return {
        "tcg": [outcome | spent],
        "tcg_texts": [{"seconds": moment, "text": text} for moment, text in found],
        "agreement": [row for each in scores for row in each.agreement],
    }


def _allowance(setup: Setup, task: Task) -> float:
    return setup.cover_seconds[task.suite != "cmod"]


def units(setup: Setup) -> Iterator[Unit]:
    judges = (setup.judging().judge_identity(), setup.scoring().judge_identity())
    shared = (judges, setup.writing().writer_identity(), setup.width, setup.seed)
    for task in setup.chosen():
        seconds, is_policy = _allowance(setup, task), task.suite == "cmod"
        scoring = seconds * _SCORING_SHARE
        rank = Rank.POLICY_COVERAGE if is_policy else Rank.OTHER_COVERAGE
        ranks = {"logitext": rank, "direct": rank}
        if setup.algorithm2 and is_policy:
            ranks["algorithm 2"] = Rank.ALGORITHM_2
        for method, rank in ranks.items():
            work, inputs = partial(_run, method), (shared, seconds, summary(task))
            yield Unit("tcg", task.name, method, work, rank, seconds + scoring, inputs)


main = command(__doc__, units)

if __name__ == "__main__":
    main()
