"""Rows through the real `datasets`, from folders named and laid out like the hub's sets."""

import json
from pathlib import Path

import pytest

from eval.rows import Row
from eval.tasks import TASKS


@pytest.fixture(autouse=True)
def local_hub(tmp_path, monkeypatch):
    """`datasets` reads a folder in place of the set of the same name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)


def all_rows(task):
    return sorted(task.rows(None, "development") + task.rows(None, "scoring"), key=lambda r: r.id)


def publish(path, *lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join(lines), "utf-8")


def publish_config(name, config, **splits):
    files = [{"split": split, "path": f"data/{config}/{split}.tsv"} for split in splits]
    card = {"configs": [{"config_name": config, "data_files": files}]}
    publish(f"{name}/README.md", "---", json.dumps(card), "---")
    for split, lines in splits.items():
        publish(f"{name}/data/{config}/{split}.tsv", *lines)


def test_legalbench_gives_a_tasks_test_split():
    header = "index\ttext\tanswer"
    publish_config(
        "nguha/legalbench",
        "diversity_2",
        train=[header, "0\tAn example\tYes"],
        test=[header, "0\tOne suit\tNo", "1\tAnother\tYes"],
    )

    assert all_rows(TASKS["diversity_2"]) == [
        Row("diversity_2-0", "One suit", False),
        Row("diversity_2-1", "Another", True),
    ]


def test_sni_gives_one_tasks_rows_and_each_of_them_once():
    task, folder = "task457_matres_conditional_classification", "Muennighoff/natural-instructions"
    line = json.dumps({"id": "a", "inputs": "It (may) rain", "targets": "Yes."})
    publish(f"{folder}/train/{task}_train.jsonl", line, line)
    publish(f"{folder}/train/task001_other_train.jsonl", line.replace('"a"', '"b"'))

    assert all_rows(TASKS[task]) == [Row("a", "It (may) rain", True)]


def test_sib200_gives_all_three_splits():
    header = "index_id\tcategory\ttext"
    publish_config(
        "Davlan/sib200_14classes",
        "eng_Latn",
        train=[header, "1\treligion\tA vigil"],
        validation=[header, "2\tsports\tA match"],
        test=[header, "3\tpolitics\tA vote"],
    )

    assert [row.label for row in all_rows(TASKS["religion"])] == [True, False, False]
