"""Written tables are safe to open, hold every row, and never cost an existing file."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

from logitext.errors import InputError
from logitext.tables import workbook
from logitext.tables.reading import read_table
from logitext.tables.writing import write_table

ENDINGS = [".csv", ".tsv", ".jsonl", ".json", ".xlsx"]
FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", "{=1+1}"]


def write(path, texts, column="text"):
    notes = []
    with write_table(path, ["id", column], notify=notes.append) as write_row:
        for number, text in enumerate(texts):
            write_row({"id": number, column: text})
    return notes


def texts_in(path):
    return [row.cells["text"] for row in read_table(path)]


@pytest.mark.parametrize("ending", [*ENDINGS, ".txt"])
def test_awkward_texts_survive_a_round_trip(tmp_path, ending):
    texts = ["007", "NA", 'a, "b";\tc', "two\nlines", "nul\0", "é😀", "<r>&</r>", "_x0041_", "-5"]

    write(tmp_path / f"out{ending}", texts)

    assert texts_in(tmp_path / f"out{ending}") == texts


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_lone_surrogate_is_written_as_its_escape(tmp_path, ending):
    write(tmp_path / f"out{ending}", ["a\ud83d"])

    assert texts_in(tmp_path / f"out{ending}") == ["a\ud83d" if "json" in ending else r"a\ud83d"]


def test_no_cell_or_header_of_a_csv_file_starts_a_formula(tmp_path):
    write(tmp_path / "out.csv", FORMULAS[:-1], column="=header")

    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        written = [row[1] for row in csv.reader(file)]
    assert written == [f"'{text}" for text in ["=header", *FORMULAS[:-1]]]


def test_a_workbook_holds_text_and_no_formula_or_link(tmp_path):
    write(tmp_path / "out.xlsx", [*FORMULAS, "http://example.com"], column="=header")

    column = openpyxl.load_workbook(tmp_path / "out.xlsx").active["B"]
    assert {(cell.data_type, cell.hyperlink) for cell in column} == {("s", None)}
    assert [cell.value for cell in column[:2]] == ["=header", "=1+1"]


def test_a_number_too_long_for_excel_keeps_its_digits(tmp_path):
    write(tmp_path / "out.xlsx", [1234567890123456789, 12, True])

    assert texts_in(tmp_path / "out.xlsx") == ["1234567890123456789", 12, True]


def test_a_cell_too_long_for_excel_is_marked_and_told(tmp_path):
    notes = write(tmp_path / "out.xlsx", ["😀" * 20_000, "x" * 32_767])

    cut, whole = texts_in(tmp_path / "out.xlsx")
    assert cut.endswith("😀 [cut]")
    assert len(cut.encode("utf-16-le")) <= 2 * 32_767
    assert whole == "x" * 32_767
    assert "(1 in all)" in notes[0]


def test_rows_beyond_a_sheets_limit_continue_on_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 3)

    notes = write(tmp_path / "out.xlsx", "abc")

    sheets = openpyxl.load_workbook(tmp_path / "out.xlsx").worksheets
    assert [[cell.value for cell in sheet["B"]] for sheet in sheets] == [
        ["text", "a", "b"],
        ["text", "c"],
    ]
    assert "continue on `Sheet2`" in notes[0]


def test_a_single_column_is_written_as_plain_lines(tmp_path):
    with write_table(tmp_path / "out.txt", ["text"]) as write_row:
        write_row({"text": "two\nlines"})
        write_row({"text": "=1"})

    assert (tmp_path / "out.txt").read_text() == "two lines\n'=1\n"


def test_json_holds_nothing_that_steers_a_terminal(tmp_path):
    text = "é\x1b[2J\x9b2J\u2028\u202e"

    write(tmp_path / "out.jsonl", [text])

    line = (tmp_path / "out.jsonl").read_text(encoding="utf-8").removesuffix("\n")
    assert line.isprintable()
    assert json.loads(line)["text"] == text


def failing_after(texts):
    yield from texts
    raise KeyboardInterrupt


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_failed_run_keeps_its_rows_beside_an_existing_file(tmp_path, ending):
    path = tmp_path / f"out{ending}"

    for texts in ([], ["first"], ["second"], ["third"], []):
        with pytest.raises(KeyboardInterrupt):
            write(path, failing_after(texts))

    assert {each.stem: texts_in(each) for each in tmp_path.iterdir()} == {
        "out": ["first"],
        "out.partial": ["second"],
        "out.partial_2": ["third"],
    }


def test_replacing_a_file_keeps_its_permissions_and_links(tmp_path):
    private, link = tmp_path / "private.csv", tmp_path / "link.csv"
    private.touch(0o600)
    link.symlink_to(private)

    write(link, ["new"])

    assert texts_in(private) == ["new"]
    assert private.stat().st_mode & 0o777 == 0o600


def test_saving_removes_the_hidden_copy_of_a_killed_run_but_not_of_a_live_one(tmp_path):
    dead, live, mine = (tmp_path / f".out.csv.{x}.tmp" for x in ("0123abcd", "4567abcd", "mine"))
    for path in (dead, live, mine):
        path.touch()
        os.utime(path, None if path is live else (0, 0))

    write(tmp_path / "out.csv", ["new"])

    assert set(tmp_path.glob(".*")) == {live, mine}


def test_a_key_without_a_column_is_not_dropped_silently(tmp_path):
    notes = []
    with write_table(tmp_path / "out.csv", ["text"], notify=notes.append) as write_row:
        write_row({"text": "a", "late": 1})
        write_row({"text": "b", "late": 2})

    assert ["left out `late`" in note for note in notes] == [True]


@pytest.mark.parametrize(
    ("name", "said"), [("out.pdf", "end its name with"), ("gone/out.csv", "no such file")]
)
def test_a_file_that_cannot_be_written_is_refused_at_the_start(tmp_path, name, said):
    with pytest.raises(InputError, match=said):
        write(tmp_path / name, failing_after([]))


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_full_disk_is_reported_and_costs_no_existing_file(tmp_path, ending):
    pytest.importorskip("resource")
    path = tmp_path / f"out{ending}"
    path.write_text("earlier results")
    script = (
        "import resource, sys; from tests.tables.test_writing import InputError, write\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))\n"
        "try: write(sys.argv[1], ['a message'] * 50_000)\n"
        "except InputError as error: print(error)"
    )

    run = subprocess.run(
        [sys.executable, "-c", script, path], cwd=Path(__file__).parents[2], capture_output=True
    )

    assert (run.stdout.decode(), run.stderr) == (f"cannot write {path}: file too large\n", b"")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier results"]
