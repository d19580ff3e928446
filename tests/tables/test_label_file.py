"""The file of labels keeps every label, stays in its folder, and opens as releases wrote it."""

import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest

import logitext as lt
from logitext.tables.label_file import LabelFile, MessageKey
from logitext.tables.labels import read_labelled
from logitext.tables.reading import read_table
from tests.policies import perfect_model, policy

RELEASED = Path(__file__).parent.parent / "released" / "labels"
DOC = lt.load(RELEASED / "forum.lt")


def label(file, text, **labels):
    message = {"M": text}
    file.write(DOC, MessageKey.of(DOC, message), message, labels)


def labels_of(path):
    return {message["M"]: labels for message, labels in LabelFile(path).read(DOC, pytest.fail)}


def label_many(path, who):
    file = LabelFile(path)
    for number in range(60):
        label(file, f"{who} {number}", action="allow")


def test_two_processes_on_one_file_lose_no_label(tmp_path):
    path = tmp_path / "labels.csv"

    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        list(pool.map(label_many, [path] * 2, ["ann", "bob"]))

    assert len(labels_of(path)) == 120


def test_a_link_out_of_the_folder_is_refused_even_if_it_is_made_later(tmp_path):
    (folder := tmp_path / "policies").mkdir()
    file = LabelFile(folder / "labels.csv")
    file.path.symlink_to(tmp_path / "outside.csv")

    for use in (lambda: label(file, "hi", action="allow"), lambda: LabelFile(file.path)):
        with pytest.raises(lt.InputError, match="a link out of its folder"):
            use()
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize("name", ["labels.csv", "labels.jsonl"])
def test_a_released_file_opens_whole_and_takes_more_labels(tmp_path, name):
    path = Path(shutil.copy(RELEASED / name, tmp_path))

    label(LabelFile(path), "'=привет", rude=False)

    assert labels_of(path) == {
        '@ann "rude",\nyou': {"action": "remove", "rude": True},
        "'=привет": {"action": "allow", "rude": False},
        "only a clause": {"rude": False},
    }
    assert LabelFile(path).read(DOC, pytest.fail)[0][0]["strikes"] == "2"


def test_a_released_review_is_labelled_in_place_and_then_tested(tmp_path):
    path = Path(shutil.copy(RELEASED / "review.csv", tmp_path))

    label(LabelFile(path), "=rude", action="remove")

    assert [row.cells["label"] for row in read_table(path)] == ["remove", ""]
    assert labels_of(path) == {"=rude": {"action": "remove"}}
    assert [row.message["M"] for row in lt.test(DOC, path, model=perfect_model()).wrong] == [
        "=rude"
    ]


def test_a_files_own_words_are_mapped_and_a_bad_label_costs_only_its_row(tmp_path):
    (path := tmp_path / "sms.csv").write_text("text,label\na,spam\nb,ham\nc,dunno\nd,skip\n")
    meanings, bad = {"junk": {"spam": True, "ham": False, "skip": None}}, []

    found = read_labelled(
        policy("junk"), read_table(path), None, {}, {}, meanings=meanings, on_bad_label=bad.append
    )

    assert [row.labels for row in found.rows] == [{"junk": True}, {"junk": False}]
    assert [(each.line, each.text) for each in bad] == [(4, "dunno")]


def test_a_correction_follows_the_words_of_an_item_and_not_its_place(tmp_path):
    def offering(first, second):
        items = f"{{{{forsome [[{first}]], [[{second}]]}}}}"
        return lt.parse(f"```(M:str)``` {{{{let bait = [[it offers {items}]]}}}}")

    doc, swapped = offering("cash", "a prize"), offering("a prize", "cash")
    (path := tmp_path / "labels.csv").write_text("M,bait.1_label,labelled_at\nold,true,2020\n")
    file = LabelFile(path)

    file.write(doc, MessageKey.of(doc, {"M": "new"}), {"M": "new"}, {"bait.2": False})

    found = [labels for _, labels in file.read(swapped, pytest.fail)]
    assert found == [{"bait.2": True}, {"bait.1": False}]


def test_labels_can_follow_an_output_that_was_renamed(tmp_path):
    file, renamed = LabelFile(tmp_path / "labels.csv"), policy("junk")
    label(file, "hi", rude=True)
    assert file.unused(renamed) == {"rude": 1}

    file.rename("rude", "junk")

    assert LabelFile(file.path).read(renamed, pytest.fail) == [({"M": "hi"}, {"junk": True})]
