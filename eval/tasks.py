"""The paper's fifteen tasks. Each is a document of `benchmarks/` and labelled rows."""

import csv
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import logitext as lt
from eval.rows import ROOT, Row, number_of, read_rows

_BENCHMARKS = ROOT / "benchmarks"
_CODE = re.compile(r"```.*?```", re.DOTALL)
_MARKUP = re.compile(
    r"""\{\{\s*(?:let\s+\w+(?::\s*\w+)?\s*=|forsome|forall)\s*  # what opens a clause or a list
    | \]\]\s+where\s[^}]* | \[\[ | \]\] | \}\} | \*\*""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Task:
    name: str
    suite: str
    path: Path
    summary: str
    """What it means for the output to be true, after the data set's own definition."""
    file: str = ""
    """Its place in a data folder. A task with none has its rows beside its document."""

    @cached_property
    def doc(self) -> lt.Document:
        """The document without its place on disk, so that no saved tuning applies."""
        return lt.parse(self.path.read_text("utf-8"))

    @property
    def output(self) -> str:
        return self.doc.outputs[0]

    @cached_property
    def prose(self) -> str:
        """The policy as the rivals read it: each clause in its place, and no markup or logic."""
        text = _MARKUP.sub("", _CODE.sub("", self.path.read_text("utf-8")))
        blocks = re.split(r"\n\s*\n|\n(?=- )", text)
        return "\n".join(" ".join(block.split()) for block in blocks if block.strip())

    @property
    def briefing(self) -> str:
        """The system turn of the rivals' prompts."""
        return f"Apply this policy exactly as written.\n\n{self.prose}"

    def question(self, text: str) -> str:
        asked = f"By the policy, is it true of the text that {self.summary}?"
        return f'Text: "{text}"\n\n{asked} Answer Yes or No.'

    def rows(self, data: Path | None, split: str) -> list[Row]:
        """Return a split's rows. A third are for development."""
        if not self.file:
            rows = read_rows(self.path.with_suffix(".jsonl"))
        elif data is None:
            raise lt.InputError(f"name a folder that holds `{self.file}` in --data")
        else:
            rows = read_rows(data / self.file)
        return [row for row in rows if split_of(row.id) == split]


def split_of(name: object) -> str:
    return "scoring" if number_of(name) % 3 else "development"


TASKS = {
    line["name"]: Task(path=_BENCHMARKS / line["suite"] / f"{line['name']}.lt", **line)
    for line in csv.DictReader((_BENCHMARKS / "tasks.csv").read_text("utf-8").splitlines())
}
MODERATION = [task.name for task in TASKS.values() if task.suite == "cmod"]
