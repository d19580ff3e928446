"""Where the benchmarks' labelled rows come from: a folder of JSON Lines files, or the hub."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from logitext.errors import InputError, needs_extra

Record = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Row:
    id: str
    text: str
    label: bool


@dataclass(frozen=True, slots=True)
class Source:
    file: str | Path
    """Its place in a data folder, or the path of a file that comes with the benchmarks."""
    hub: Callable[[], Iterable[Row]] | None = None
    column: str = "label"

    def read(self, data: Path | None) -> list[Row]:
        if isinstance(self.file, Path):
            return self._lines(self.file)
        if data is not None:
            return self._lines(data / self.file)
        if self.hub is None:
            raise InputError(f"`{self.file}` is not on the hub; name a folder with it in --data")
        # The hub repeats a row that has several accepted answers.
        return list({row.id: row for row in self.hub()}.values())

    def _lines(self, path: Path) -> list[Row]:
        if not path.is_file():
            raise InputError(f"there is no file `{path}`")
        lines = enumerate(path.read_bytes().splitlines(), 1)
        return [self._row(line, f"{path}, line {n}") for n, line in lines if line.strip()]

    def _row(self, line: bytes, place: str) -> Row:
        try:
            record = json.loads(line)
        except ValueError as error:
            raise InputError(f"{place} is not JSON") from error
        match record:
            case {"id": str(name), "text": str(text), self.column: bool(label)}:
                return Row(name, text, label)
        raise InputError(f"{place} needs the texts `id` and `text`, and a Boolean `{self.column}`")


def legalbench(task: str) -> Source:
    def rows() -> Iterator[Row]:
        for each in _hub("nguha/legalbench", task, split="test"):
            yield Row(f"{task}-{each['index']}", each["text"], _says_yes(each["answer"]))

    return Source(f"legalbench/{task}.jsonl", rows)


def sni(task: str) -> Source:
    def rows() -> Iterator[Row]:
        # One task's file, in place of the gigabytes that the whole set's recorded sizes describe.
        records = _hub(
            "Muennighoff/natural-instructions",
            data_files=f"*/{task}_*.jsonl",
            split="train",
            verification_mode="no_checks",
        )
        for each in records:
            yield Row(each["id"], each["inputs"], _says_yes(each["targets"]))

    return Source(f"sni/{task}.jsonl", rows)


def sib200(topic: str) -> Source:
    def rows() -> Iterator[Row]:
        for each in _hub("Davlan/sib200_14classes", "eng_Latn", split="train+validation+test"):
            yield Row(f"sib200-{each['index_id']}", each["text"], each["category"] == topic)

    return Source(f"moderation/sib200_{topic}.jsonl", rows)


def hatecheck() -> Source:
    """True of hate for a whole group that is not a religious one, as in `examples/hate.lt`."""

    def rows() -> Iterator[Row]:
        for each in _hub("Paul/hatecheck", split="test"):
            at_a_group = each["label_gold"] == "hateful" and each["direction"] == "general"
            disruptive = at_a_group and each["target_ident"] != "Muslims"
            yield Row(f"hatecheck-{each['case_id']}", each["test_case"].strip(), disruptive)

    return Source("moderation/hatecheck.jsonl", rows, "disruptive")


def _hub(*name: str, **options: str) -> Iterable[Record]:
    with needs_extra("eval", "reading rows from the hub"):
        from datasets import load_dataset

    records: Iterable[Record] = load_dataset(*name, **options)
    return records


def _says_yes(answer: str) -> bool:
    return {"yes": True, "no": False}[answer.strip(" .").lower()]
