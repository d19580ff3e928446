"""The paper's fifteen tasks. Each is a document of `benchmarks/` and labelled rows."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import logitext as lt
from eval.rows import ROOT, Row, number_of, read_hub, read_rows, shuffled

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
    file: str | Path = ""
    """Its place in a data folder, or the path of a file that comes with the benchmarks."""
    hub: Callable[[], Iterator[Row]] | None = None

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
        """Return a split's rows, from `data` or else the hub. A third are for development."""
        if isinstance(self.file, Path):
            rows = read_rows(self.file)
        elif data is not None:
            rows = read_rows(data / self.file)
        elif self.hub is not None:
            # The hub repeats a row that has several accepted answers.
            rows = shuffled({row.id: row for row in self.hub()}.values())
        else:
            raise lt.InputError(f"`{self.file}` is not on the hub; name a folder with it in --data")
        return [row for row in rows if split_of(row.id) == split]


def split_of(name: object) -> str:
    return "scoring" if number_of(name) % 3 else "development"


def _legalbench_rows(task: str) -> Iterator[Row]:
    for each in read_hub("nguha/legalbench", task, split="test"):
        yield Row(f"{task}-{each['index']}", each["text"], _says_yes(each["answer"]))


def _sni_rows(task: str) -> Iterator[Row]:
    # One task's file, in place of the gigabytes that the whole set's recorded sizes describe.
    records = read_hub(
        "Muennighoff/natural-instructions",
        data_files=f"*/{task}_*.jsonl",
        split="train",
        verification_mode="no_checks",
    )
    for each in records:
        yield Row(each["id"], each["inputs"], _says_yes(each["targets"]))


def _sib200_rows(topic: str) -> Iterator[Row]:
    for each in read_hub("Davlan/sib200_14classes", "eng_Latn", split="train+validation+test"):
        yield Row(f"sib200-{each['index_id']}", each["text"], each["category"] == topic)


def _says_yes(answer: str) -> bool:
    return {"yes": True, "no": False}[answer.strip(" .").lower()]


def _cmod(name: str, summary: str, file: str | Path, *, in_sib200: bool = False) -> Task:
    hub = partial(_sib200_rows, name) if in_sib200 else None
    return Task(name, "cmod", ROOT / f"benchmarks/cmod/{name}.lt", summary, file, hub)


def _public(suite: str, name: str, summary: str) -> Task:
    hub = partial(_sni_rows if suite == "sni" else _legalbench_rows, name)
    path = ROOT / f"benchmarks/{suite}/{name}.lt"
    return Task(name, suite, path, summary, f"{suite}/{name}.jsonl", hub)


_LEGALBENCH = {
    "cuad_warranty_duration": "it specifies the duration of a warranty against defects or errors",
    "diversity_2": "it describes a suit between parties of different states for over $75,000",
    "learned_hands_housing": "it is about a housing problem",
    "supply_chain_disclosure_best_practice_verification": (
        "it says that the company verifies and audits its supply chain"
    ),
    "supply_chain_disclosure_disclosed_certification": (
        "it says whether suppliers must certify that they comply with the law"
    ),
}
_SNI = {
    "task021_mctaco_grammatical_logical": "it asks a grammatical and logical question",
    "task022_cosmosqa_passage_inappropriate_binary": "it is inappropriate or nonsensical",
    "task108_contextualabusedetection_classification": "it is abusive or calls out abuse",
    "task457_matres_conditional_classification": "it has a hypothetical verb in brackets",
    "task459_matres_static_classification": "it has a verb in brackets that describes a state",
}
_ALL = [
    _cmod(
        "drugs",
        "it offers, seeks, promotes or describes using drugs, alcohol or tobacco",
        ROOT / "benchmarks/cmod/drugs.jsonl",
    ),
    _cmod("politics", "it is about politics", "moderation/sib200_politics.jsonl", in_sib200=True),
    _cmod("religion", "it is about religion", "moderation/sib200_religion.jsonl", in_sib200=True),
    _cmod("bullying", "it is abusive", "moderation/convabuse.jsonl"),
    _cmod("fraud", "it is a scam", "moderation/smishing.jsonl"),
    *(_public("legalbench", name, summary) for name, summary in _LEGALBENCH.items()),
    *(_public("sni", name, summary) for name, summary in _SNI.items()),
]
TASKS = {task.name: task for task in _ALL}
MODERATION = [task.name for task in _ALL if task.suite == "cmod"]
