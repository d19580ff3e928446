"""Lay out a task and its worked examples as the turns of a chat."""

from collections.abc import Mapping


def few_shot(task: str, examples: Mapping[str, str]) -> tuple[str, ...]:
    first, *others = (turn for example in examples.items() for turn in example)
    return (f"{task}\n\n{first}", *others)
