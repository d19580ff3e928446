"""Per-clause accuracy: judge every leaf of messages whose true leaves are known."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import logitext as lt
from eval.harness import costs
from eval.harness.command import command
from eval.harness.policy import untuned
from eval.harness.queue import Log, Rank, Record, Unit
from eval.harness.setup import Setup
from eval.tasks import Task

# The public sets label only verdicts, so these messages are model-written and model-labelled.
_LABELS = Path(__file__).with_name("clause_labels.jsonl")


def messages(task: Task) -> list[dict[str, Any]]:
    """Each has the clauses that are `true` of its `text`, and those that are `arguable`.

    They go by their words, so a label cannot outlive a rewording.
    """
    records = map(json.loads, _LABELS.read_bytes().splitlines())
    return [record for record in records if record["task"] == task.name]


async def judge_all(setup: Setup, task: Task) -> Log:
    doc, records = untuned(task), list[Record]()
    names = {leaf.clause: name for name, leaf in doc.leaves.items()}
    for number, message in enumerate(messages(task), 1):
        if gone := {*message["true"], *message["arguable"]} - names.keys():
            raise lt.InputError(f"{_LABELS.name} labels clauses that {task.name} lacks: {gone}")
        given = {"M": message["text"]}
        verdict = (await lt.acheck(doc, given, model=setup.judging(), cache=setup.store)).verdict
        assert verdict is not None
        for clause, leaf in names.items():
            if clause not in message["arguable"]:
                label, value = clause in message["true"], verdict[leaf]
                records.append({"message": number, "leaf": leaf, "label": label, "verdict": value})
    return {"clauses": records}


def units(setup: Setup) -> Iterator[Unit]:
    for task in setup.chosen():
        if labelled := messages(task):
            seconds = costs.of_judging(task.doc, (message["text"] for message in labelled))
            inputs = (setup.judging().judge_identity(), labelled)
            yield Unit("clauses", task.name, "logitext", judge_all, Rank.ANALYSES, seconds, inputs)


main = command(__doc__, units)

if __name__ == "__main__":
    main()
