"""A small data folder, and models that read a message's words."""

import json

import pytest

import logitext as lt
from eval import running
from eval.experiments import EXPERIMENTS
from eval.report import in_markdown, parts_of
from eval.results import Results
from eval.settings import Settings

DRAFT = """```(M:str)(flagged)```
Flag these:

- {{item pears = [[Talk of pears]]}}
- {{item plums = [[Talk of plums]]}}

```
flagged = pears or plums
```
"""


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def orchard(count, split):
    """A quarter each of pears, plums, figs (which violate too, but no item says so) and leeks."""
    for number in range(count):
        word = ("pears", "plums", "figs", "leeks")[number % 4]
        row = {"text": f"Secret {split} {number} {word}", "label": word != "leeks", "split": split}
        yield row | ({"prompt": "Any pears?"} if number % 8 < 4 else {})


class WordPrompter:
    """It says yes to pears alone, but ranks every fruit above leeks."""

    identity = "words"

    def __init__(self):
        self.asked = []

    def log_odds(self, system, turns):
        self.asked.append((system, list(turns)))
        return 2.0 if "pears" in turns[-1] else -3.0 if "leeks" in turns[-1] else -1.0


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data"
    for task in ("sexism", "self_harm"):
        rows = [*orchard(16, "scoring"), *orchard(48, "development")]
        write_rows(folder / "as-written" / task / "rows.jsonl", rows)
        (folder / "as-written" / task / "policy.md").write_text("No fruit.\n")
        (tmp_path / "work" / "drafts").mkdir(parents=True, exist_ok=True)
        (tmp_path / "work" / "drafts" / f"{task}.lt").write_text(DRAFT)
    return folder


@pytest.fixture
def bench(tmp_path, data):
    class Bench:
        prompter = WordPrompter()
        model = lt.FunctionModel(lambda q: 0.9 if q.name in q.texts["M"] else 0.1, name="words")

        def results(self, **options):
            places = {"data": data, "results": tmp_path / "results", "work": tmp_path / "work"}
            models = {"model": self.model, "prompter": self.prompter}
            return Results(Settings(**places | models | options))

        def run(self, name, **options):
            """Return the experiment's section of the docs."""
            results = self.results(**options)
            running.run(name, EXPERIMENTS[name].series(results.settings), results)
            return in_markdown(parts_of(name, results))

        def saved(self, name, **options):
            return self.results(**options).frame(name)

    return Bench()
