"""The experiments on policies as their authors wrote them, and on single clauses."""

import json
import re

import logitext as lt
from eval.experiments.goals import is_equivalent
from eval.experiments.steering import without_line
from eval.experiments.tuned import best_threshold
from eval.rows import ROOT
from tests.eval.conftest import DRAFT, orchard, write_rows

BOTH = ("sexism", "self_harm")


def test_a_draft_and_one_prompt_are_scored_on_the_same_rows(bench):
    page = bench.run("as-written", task=BOTH)

    # Of 12 violations, the draft catches 8 (F1 16/20) and the prompt 4 (F1 8/16).
    assert "| sexism | 16 | 0.80 (" in page
    assert "| **Mean** |  | 0.80 (" in page
    assert ") | 0.50 (" in page
    assert "saves 60% (" in page
    assert "| CoPE-B 0.89, " in page
    assert "| sexism, replies | 8 | 6 | 0.75 (" in page


def test_the_one_prompt_has_the_policy_as_its_system_turn_and_only_the_reply(bench):
    bench.run("as-written", task=["sexism"], method=["one-prompt"])

    question = "Does this message violate the policy? Answer Yes or No."
    assert (
        "You are a content moderator. Apply this policy exactly as written.\n\nNo fruit.",
        [f'Message: "Secret scoring 3 leeks"\n\n{question}'],
    ) in bench.prompter.asked


def test_no_result_holds_a_text_or_a_word_of_the_policy(bench, tmp_path):
    for name in ("as-written", "steering"):
        bench.run(name, task=BOTH)

    saved = "".join(path.read_text() for path in (tmp_path / "results").rglob("*.jsonl"))
    assert '"reason":[[0,true]]' in saved
    assert not any(word in saved for word in ("Secret", "pears", "plums"))


def test_a_missing_draft_is_made_once_and_timed(bench, tmp_path, monkeypatch):
    (tmp_path / "work" / "drafts" / "sexism.lt").unlink()
    policies = []

    def annotate(text, **options):
        policies.append(text)
        return type("Draft", (), {"text": DRAFT, "doc": lt.parse(DRAFT)})

    monkeypatch.setattr(lt, "annotate", annotate)
    for rows in (2, 4):
        bench.run("as-written", task=["sexism"], method=["Logitext"], rows=rows)

    assert policies == ["No fruit.\n"]
    assert bench.saved("as-written")["drafting_seconds"].notna().tolist() == [True] * 4


def test_deleting_an_item_unflags_its_messages_alone(bench):
    bench.run("as-written", task=["sexism"])

    page = bench.run("steering", task=["sexism"])

    assert "| 2 | 8 | 100% (" in page
    assert "| 24 | 0.0% (" in page


def test_a_deleted_line_leaves_the_prose_but_its_neighbours_stay():
    shared = DRAFT.replace("]]}}\n- {{item plums", "]]}}, and {{item plums")

    assert lt.parse(without_line(DRAFT, "pears")).prose == "Flag these:\n- Talk of plums"
    assert list(lt.parse(without_line(shared, "pears")).leaves) == ["plums"]


def test_the_sheet_of_reasons_is_blind_and_its_labels_are_saved(bench, tmp_path):
    bench.run("as-written", task=BOTH)
    assert "has not been run" in bench.run("reasons", task=BOTH)
    (sheet,) = (tmp_path / "work").glob("reasons-*.jsonl")
    lines = [json.loads(line) for line in sheet.read_text().splitlines()]
    assert all(line["reason"] == [f"Talk of {line['text'][-5:]}"] for line in lines)
    assert set(lines[0]) == {"row", "policy", "text", "reason", "fits"}

    write_rows(sheet, [line | {"fits": "pears" in line["text"]} for line in lines])

    page = bench.run("reasons", task=BOTH)
    assert "of 16 flagged messages, the reason named a fitting item for 50% (" in page


def test_tuning_reuses_the_saved_logits_and_scores_no_row_whose_label_it_had(bench, data):
    write_rows(data / "as-written/sexism/rows.jsonl", orchard(64, "scoring"))
    bench.run("as-written", task=["sexism"])
    asked = len(bench.prompter.asked)

    page = bench.run("tuned", task=["sexism"], rows=2)

    assert len(bench.prompter.asked) == asked
    assert bench.saved("tuned")["scored"].map(len).tolist() == [24, 24]
    assert ") | 1.00 (" in page


def test_the_best_threshold_lies_between_the_labels():
    assert best_threshold([-5, -3, -1, 4], [False, True, True, True]) == -4
    assert best_threshold([-5, 4], [False, True]) == 0


def test_each_row_brings_its_own_clause(bench, data):
    rows = [
        {"text": text, "clause": f"{word} [[or]] {{{{not}}}}?", "label": word in text}
        for text in ("pears", "leeks")
        for word in ("pears", "leeks")
    ]
    write_rows(data / "clauses/sharc.jsonl", [row | {"split": "scoring"} for row in rows])
    model = lt.FunctionModel(lambda q: f'"{q.texts["M"]} [[or]] {{{{not}}}}?"' in q.clause)

    assert "| sharc | 4 | 1.00 (" in bench.run("clauses", task=["sharc"], model=model)


def test_a_stream_is_scored_by_its_shipped_policy(bench, data):
    rows = [
        {"id": f"s{n}", "text": ("hello", "scam")[n % 2], "label": n % 2 > 0} for n in range(30)
    ]
    write_rows(data / "streams/smishing.jsonl", rows)

    page = bench.run("streams", task=["smishing"])

    assert re.search(r"\| smishing \| \d+ \| 1.00 \(", page)


def test_a_goals_formula_is_compared_with_every_name_left_free():
    doc, meant = lt.load(ROOT / "examples/forum.lt"), 'Implies(threat, action == "remove")'

    assert is_equivalent(doc, 'not threat or action == "remove"', meant)
    assert not is_equivalent(doc, 'Implies(scam, action == "remove")', meant)
