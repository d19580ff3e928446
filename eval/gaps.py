"""The combinatorial gap: how many of a policy's satisfying assignments a model fails to list.

The compositional gap needs no work of its own: the report takes it from task execution.
"""

import re
from collections.abc import Iterator

from eval.harness.chat import Manner, open_chat
from eval.harness.command import command
from eval.harness.policy import summary
from eval.harness.prompting import Prompts
from eval.harness.queue import Log, Rank, Unit
from eval.harness.setup import Setup
from eval.tasks import Task
from eval.tcg import size_of, space_of
from logitext.logic.space import Space

_REPLIES = 5
_LISTING = Manner(most_tokens=160, temperature=0.7, opening="[")
_LIKELY_SECONDS = 30


def listed(space: Space, reply: str) -> set[int]:
    """The assignments in a reply: each is the numbers of its true clauses, in brackets."""
    lists = (
        set(map(int, re.findall(r"\d{1,4}", each))) for each in re.findall(r"[\d, ]+\]", reply)
    )
    clauses = set(range(1, len(space.atoms) + 1))
    return {sum(1 << number - 1 for number in numbers) for numbers in lists if numbers <= clauses}


async def enumerate_by_prompt(setup: Setup, task: Task) -> Log:
    space, leaves = space_of(task), task.doc.leaves
    clauses = "\n".join(
        f"{number}. {leaves[atom].clause if atom in leaves else atom}"
        for number, atom in enumerate(space.atoms, 1)
    )
    prompt = (
        f"{Prompts(task).policy}\n\nThese are its clauses:\n{clauses}\n\n"
        f"List every combination of true clauses for which, by this policy, {summary(task)}. "
        "Give one combination a line, as the numbers of its true clauses in square brackets, "
        "separated by commas. List as many different combinations as you can, and nothing else."
    )
    async with open_chat(setup.writing()) as chat:
        replies = await chat.reply([[prompt]] * _REPLIES, _LISTING, setup.seed)
    offered = set[int]().union(*(listed(space, reply) for reply in replies))
    outcome = {
        "leaves": len(leaves),
        "possible": size_of(space),
        "offered": len(offered),
        "right": sum(map(space.allows, offered)),
    }
    return {"combinations": [outcome], "combinations_texts": [{"text": each} for each in replies]}


def units(setup: Setup) -> Iterator[Unit]:
    writer = setup.writing().writer_identity()
    for task in setup.chosen():
        if task.suite == "cmod":
            work, inputs = enumerate_by_prompt, (writer, summary(task), setup.seed)
            yield Unit("gaps", task.name, "direct", work, Rank.ANALYSES, _LIKELY_SECONDS, inputs)


main = command(__doc__, units)

if __name__ == "__main__":
    main()
