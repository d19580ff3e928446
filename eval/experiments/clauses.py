"""Judge single clauses that come with each row, against one prompt."""

import re
from collections.abc import Iterator
from functools import partial

import logitext as lt
from eval.intervals import balanced_accuracy
from eval.methods import LOGITEXT, ONE_PROMPT, by_logitext, by_prompt
from eval.results import Record, Results
from eval.rows import Row, digest, read_split
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part, paired, score_lines, table

# What a true label means, as a clause and as a question.
_WORDINGS = {
    "sharc": (
        'the writer of the message would answer yes to the question "{}"',
        'Would the writer of the message answer yes to the question "{}"?',
    ),
    "complibench": (
        'the message follows the instruction "{}"',
        'Does the message follow the instruction "{}"?',
    ),
}


def series(settings: Settings) -> Iterator[Series]:
    methods = {LOGITEXT: _by_logitext, ONE_PROMPT: _by_prompt}
    for task in settings.tasks(_WORDINGS):
        rows = read_split(settings.folder / "clauses" / f"{task}.jsonl", settings.split)
        for name in settings.methods(methods):
            yield Series(task, name, rows, partial(methods[name], settings, task))


def _by_logitext(settings: Settings, task: str) -> Method:
    wording = _WORDINGS[task][0]

    def method_for(words: str) -> Method:
        clause = re.sub(r"\{\{|\}\}|\[\[|\]\]", r"\\\g<0>", wording.format(words))
        doc = lt.parse(f'```(M:str)``` {{{{let holds = [[{clause}]] where "the message" is M}}}}')
        return by_logitext(settings, doc, "holds")

    def measure(row: Row) -> Record:
        return method_for(row.fields["clause"]).measure(row)

    return Method(measure, settings.judge, digest(wording), method_for("Hello").warm_up)


def _by_prompt(settings: Settings, task: str) -> Method:
    def turns(row: Row) -> list[str]:
        question = _WORDINGS[task][1].format(row.fields.get("clause"))
        return [f'Message: "{row.text}"\n\n{question} Answer Yes or No.']

    return by_prompt(settings, "", turns)


def report(results: Results) -> Iterator[Part]:
    rows = paired(results.frame("clauses"))
    lines = score_lines(rows, balanced_accuracy, "Balanced accuracy")
    yield table(line for line in lines if "Rows" in line)
