"""The benchmark documents, and how their rows are read and split."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

import logitext as lt
from eval.tasks import TASKS, Task


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_document_has_one_text_one_output_and_no_repeated_clause(task: Task) -> None:
    clauses = [leaf.clause for leaf in task.doc.leaves.values()]

    assert (task.doc.texts, task.doc.outputs) == (("M",), (task.output,))
    assert len(set(clauses)) == len(clauses)


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_the_rivals_read_the_policy_without_its_markup(task: Task) -> None:
    assert not any(mark in task.prose for mark in ("{{", "}}", "[[", "]]", "`" * 3, " is M"))
    assert all(leaf.clause.split()[-1] in task.prose for leaf in task.doc.leaves.values())


def test_the_moderation_policies_are_as_large_as_the_papers() -> None:
    sizes = {name: len(task.doc.leaves) for name, task in TASKS.items() if task.suite == "cmod"}

    assert sizes == {"drugs": 22, "politics": 8, "religion": 6, "bullying": 21, "fraud": 12}


def test_rows_are_split_and_ordered_by_id_alone(tmp_path: Path) -> None:
    task, file = TASKS["fraud"], tmp_path / "moderation" / "smishing.jsonl"
    file.parent.mkdir()
    lines = [
        json.dumps({"id": str(n), "text": "a\u2028b", "label": True}, ensure_ascii=False)
        for n in range(300)
    ]
    file.write_text("\n".join(lines), "utf-8")
    development, scoring = task.rows(tmp_path, "development"), task.rows(tmp_path, "scoring")

    file.write_text("\n".join(reversed(lines)), "utf-8")

    assert task.rows(tmp_path, "development") == development
    assert sorted(int(row.id) for row in development + scoring) == list(range(300))
    assert 80 < len(development) < 120


@pytest.mark.parametrize("empty_folder", [True, False])
def test_missing_rows_are_named(empty_folder: bool, tmp_path: Path) -> None:
    with pytest.raises(lt.InputError, match=r"smishing\.jsonl"):
        TASKS["fraud"].rows(tmp_path if empty_folder else None, "development")


@pytest.mark.parametrize("line", ["{", '{"id": "b"}', '{"id": "b", "text": "hi", "label": "no"}'])
def test_a_file_with_a_bad_row_is_named(line: str, tmp_path: Path) -> None:
    (tmp_path / "moderation").mkdir()
    good = '{"id": "a", "text": "hi", "label": false}'
    (tmp_path / "moderation" / "smishing.jsonl").write_text(f"{good}\n\n{line}")

    with pytest.raises(lt.InputError, match=r"smishing\.jsonl"):
        TASKS["fraud"].rows(tmp_path, "scoring")


@pytest.mark.parametrize(
    ("claim", "second", "expected"),
    [(75_000, None, False), (75_001, None, True), (40_000, 35_000, False), (40_000, 35_001, True)],
)
def test_jurisdiction_adds_the_claims_in_the_logic(
    claim: int, second: int | None, expected: bool
) -> None:
    replies: dict[str, bool | Decimal | None] = {
        "claim": Decimal(claim),
        "second_claim": None if second is None else Decimal(second),
        "joined": second is not None,
        "same_state": False,
    }
    model = lt.FunctionModel(judge=lambda question: replies[question.name])

    (verdict,) = lt.classify(TASKS["diversity_2"].doc, ["a suit"], model=model)

    assert verdict["jurisdiction"] is expected
