"""Task execution: classify labelled rows with Logitext, and with the baselines."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial

import logitext as lt
from eval.harness import costs, prompting
from eval.harness.chat import open_chat
from eval.harness.command import command
from eval.harness.policy import in_prose, summary
from eval.harness.queue import Log, Rank, Record, Unit
from eval.harness.router import route
from eval.harness.setup import Setup
from eval.harness.watching import open_models
from eval.tasks import Row, Task

Answer = Callable[[str], Awaitable[Record]]
"""From a text to its `probability`, which is `None` for unknown, and whatever else is to note."""
Baseline = Callable[[Setup, Task], AbstractAsyncContextManager[Answer]]

_REMOTE_ROWS_AT_ONCE = 16


async def logitext(setup: Setup, task: Task, tuning: lt.Tuning | bool = False) -> Log:
    rows, model = setup.rows_of(task, "scoring"), setup.judging()
    texts = [row.text for row in rows]
    found = lt.aclassify(task.doc, texts, model=model, cache=setup.store, tuning=tuning)
    verdicts = [verdict async for verdict in found]
    return {
        "te": [
            _about(row) | {"verdict": verdict[task.output], "asked": len(verdict.atoms)}
            for row, verdict in zip(rows, verdicts, strict=True)
        ]
    }


async def tuned(setup: Setup, task: Task) -> Log:
    rows = [{"M": row.text, task.output: row.label} for row in setup.rows_of(task, "development")]
    try:
        fit = await lt.atune(task.doc, rows, save=False, model=setup.judging(), cache=setup.store)
        tuning, why_not = fit.tuning, fit.why_not
    except lt.InputError as refusal:  # Too few rows: the user would go on untuned.
        tuning, why_not = lt.Tuning(), str(refusal)
    note = {"rows": len(rows), "outcome": why_not or "tuned"}
    return {**await logitext(setup, task, tuning), "tuning": [note]}


@asynccontextmanager
async def _ask_judge(setup: Setup, clause: str) -> AsyncIterator[Answer]:
    async with open_models(setup, to_write=False) as models:

        async def answer(text: str) -> Record:
            question = lt.Question("verdict", clause, {"M": text}, (("it", "M"),))
            (said,) = await models.judging.judge([question])
            return {"probability": said if isinstance(said, float) else None}

        yield answer


def one_sentence(setup: Setup, task: Task) -> AbstractAsyncContextManager[Answer]:
    return _ask_judge(setup, summary(task))


def whole_policy(setup: Setup, task: Task) -> AbstractAsyncContextManager[Answer]:
    return _ask_judge(setup, f"{summary(task)}, by this policy: {in_prose(task.doc)}")


@asynccontextmanager
async def _prompt(setup: Setup, task: Task, examples: Sequence[Row]) -> AsyncIterator[Answer]:
    prompts = prompting.Prompts(task)
    async with open_chat(setup.writing()) as chat:

        async def answer(text: str) -> Record:
            return {"probability": await prompting.yes(chat, prompts.classifying(text, examples))}

        yield answer


def zero_shot(setup: Setup, task: Task) -> AbstractAsyncContextManager[Answer]:
    return _prompt(setup, task, ())


def few_shot(setup: Setup, task: Task) -> AbstractAsyncContextManager[Answer]:
    return _prompt(setup, task, prompting.examples(task.rows(setup.data, "development")))


@asynccontextmanager
async def router(setup: Setup, task: Task) -> AsyncIterator[Answer]:
    prompts = prompting.Prompts(task)
    async with open_chat(setup.writing()) as chat:

        async def answer(text: str) -> Record:
            return (await route(chat, prompts, text))._asdict()

        yield answer


_BASELINES: dict[str, tuple[Baseline, Rank]] = {
    "whole policy": (whole_policy, Rank.MAIN_BASELINES),
    "one sentence": (one_sentence, Rank.MAIN_BASELINES),
    "few-shot": (few_shot, Rank.MAIN_BASELINES),
    "zero-shot": (zero_shot, Rank.OTHER_BASELINES),
    "router": (router, Rank.OTHER_BASELINES),
}


async def _run_baseline(method: str, setup: Setup, task: Task) -> Log:
    """Rows that the time does not reach are left out, not counted as wrong."""
    rows, records = setup.rows_of(task, "scoring"), list[Record]()
    width = _REMOTE_ROWS_AT_ONCE if setup.judging().remote and setup.writing().remote else 1
    async with _BASELINES[method][0](setup, task) as answer:
        deadline = time.monotonic() + setup.baseline_seconds
        while (batch := rows[len(records) :][:width]) and time.monotonic() < deadline:
            answers = await asyncio.gather(*(answer(row.text) for row in batch))
            for row, said in zip(batch, answers, strict=True):
                chance = said["probability"]
                verdict = chance >= 0.5 if isinstance(chance, float) else None
                records.append({**_about(row), **said, "verdict": verdict})
    return {"te": records}


def _about(row: Row) -> dict[str, object]:
    return {"row": row.id, "label": row.label}


def units(setup: Setup) -> Iterator[Unit]:
    judge, writer = setup.judging().judge_identity(), setup.writing().writer_identity()
    for task in setup.chosen("hatecheck"):
        rows, development = setup.rows_of(task, "scoring"), setup.rows_of(task, "development")
        in_full = costs.of_judging(task.doc, (row.text for row in rows))
        fitting = costs.of_judging(task.doc, (row.text for row in development))
        unit = partial(Unit, "te", task.name)
        yield unit("logitext", logitext, Rank.EXECUTION, in_full * costs.ASKED_SHARE, (judge, rows))
        yield unit("logitext, tuned", tuned, Rank.TUNING, fitting, (judge, rows, development))
        shots = prompting.examples(task.rows(setup.data, "development"))
        for method, (_, rank) in _BASELINES.items():
            seconds = setup.baseline_seconds
            inputs = (judge, writer, rows, shots, summary(task), seconds)
            if method == "one sentence":
                seconds = min(seconds, in_full / len(task.doc.leaves))
            yield unit(method, partial(_run_baseline, method), rank, seconds, inputs)


main = command(__doc__, units)

if __name__ == "__main__":
    main()
