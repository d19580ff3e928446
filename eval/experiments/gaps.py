"""Ask the model to list a policy's satisfying assignments. The other gap comes from `te`."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from eval import searching
from eval.experiments.te import ZERO_SHOT
from eval.intervals import balanced_accuracy, combine
from eval.methods import LOGITEXT
from eval.results import Record, Results
from eval.rows import Row, digest
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part, groups, paired, table
from eval.tasks import MODERATION, TASKS, Task
from logitext.language.formulas import TRUE

_REPLIES = 5
_MOST_TOKENS = 400


def series(settings: Settings) -> Iterator[Series]:
    for name in settings.tasks(MODERATION):
        yield Series(name, "listing", [Row("0")], partial(_prepare, settings, TASKS[name]))


def _prepare(settings: Settings, task: Task) -> Method:
    doc, target = task.doc, {task.output: True}
    leaves, formula = dict(enumerate(doc.leaves, 1)), searching.formula_of(doc, target)
    clauses = "\n".join(f"{number}. {doc.leaves[name].clause}" for number, name in leaves.items())
    request = (
        f"These are the policy's clauses:\n{clauses}\n\n"
        f"List every combination of true clauses for which, by the policy, {task.summary}. "
        "Give one combination a line, as the numbers of its true clauses in square brackets, "
        "separated by commas. List as many different combinations as you can, and nothing else."
    )

    def is_right(true: frozenset[int]) -> bool:
        values = {name: number in true for number, name in leaves.items()}
        return true <= leaves.keys() and formula.given(values) is TRUE

    def measure(_: Row) -> Record:
        seeds = range(_REPLIES)
        replies = settings.prompter.replies(task.briefing, [request], seeds, "[", _MOST_TOKENS)
        lists = re.findall(r"[\d, ]+\]", "\n".join(replies))
        offered = {frozenset(map(int, re.findall(r"\d{1,4}", each))) for each in lists}
        right, possible = sum(map(is_right, offered)), searching.count_assignments(doc, target)
        return {"offered": len(offered), "right": right, "possible": possible}

    return Method(measure, settings.prompter.identity, digest(doc.digest, request))


def report(results: Results) -> Iterator[Part]:
    classified = groups(paired(results.frame("te")), "task")
    lines = []
    for each in results.frame("gaps").to_dict("records"):
        task, right, possible = each["task"], each["right"], each["possible"]
        methods = groups(classified[task], "method") if task in classified else {}
        scores = [balanced_accuracy(methods[m]) for m in (LOGITEXT, ZERO_SHOT) if m in methods]
        lines.append(
            {
                "Policy": task,
                "Clauses": len(TASKS[task].doc.leaves),
                "Compositional gap": combine(np.subtract, *scores) if len(scores) == 2 else "",
                "Assignments listed": f"{right:,} of {possible:,}",
                "Combinatorial gap": f"{1 - right / possible:.3%}",
            }
        )
    yield table(lines)
