"""Tables as people save them give the clean file's rows, or a message that says what to mend."""

import csv
import datetime
import gzip
import io
import json
import re
import tempfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import logitext as lt
from logitext.errors import InputError, SettingNeeded
from logitext.tables.columns import match_columns
from logitext.tables.messages import MessageColumns
from logitext.tables.reading import read_table
from tests.policies import source

CLEAN = "id,text,label\n007,NA,a\n8,hello there,b\n9,null,c\n"
ROWS = [["007", "NA", "a"], ["8", "hello there", "b"], ["9", "null", "c"]]


def saved(folder: Path, content: str | bytes, name: str = "messages.csv") -> Path:
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def workbook(folder: Path, **sheets: list[list[object]]) -> Path:
    book = openpyxl.Workbook()
    book.remove(book.worksheets[0])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "messages.xlsx")
    return folder / "messages.xlsx"


def cells(path: Path, **options: str) -> list[list[object]]:
    table = read_table(path, **options)
    return [[row.cells.get(column) for column in table.columns] for row in table]


def messages(path: Path) -> list[object]:
    table = read_table(path, names=["M"])
    column = match_columns(table.columns, table.sample, texts=["M"])["M"]
    return [row.cells.get(column) for row in table]


def on_the_command_line(error):
    return error.for_command_line() if isinstance(error, SettingNeeded) else str(error)


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "title": "Weekly export\n\n" + CLEAN,
    "padded title": "Weekly export,,\n,,\n" + CLEAN,
    "title that is a column's name": "Message\n\n" + CLEAN,
    "comments": "# Exported: today, by hand, twice\n# Source: forum\n" + CLEAN,
    "empty rows": CLEAN.replace("\n8", "\n\n  \n,,\n8") + ",,\n\n",
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "in a code block": f"```csv\n{CLEAN}```\n",
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "spaces after separators": CLEAN.replace(",", ", "),
    "separator ends each line": CLEAN.replace("\n", ",\n"),
    "separator ends each row": CLEAN.replace("\n", ",\n").replace("label,", "label"),
    "two exports joined": CLEAN.replace("\n9", "\n\ufeffid,text,label\n9"),
}


@pytest.mark.parametrize("header", ["text", "TEXT ", "feedback"])
@pytest.mark.parametrize("way", SAVED_AS)
def test_a_csv_file_gives_the_same_rows_however_it_was_saved(tmp_path, way, header):
    path = saved(tmp_path, SAVED_AS[way].replace("text", header))

    assert cells(path) == ROWS
    assert messages(path) == ["NA", "hello there", "null"]


@settings(deadline=None)
@given(
    st.lists(st.text(',;\t|"\r\n\0 #aé', min_size=1).filter(str.strip), min_size=1, max_size=5),
    st.sampled_from(",;"),
)
def test_whatever_the_csv_module_writes_is_read_back(texts, separator):
    rows = [[str(number), text] for number, text in enumerate(texts)]
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows([["id", "text"], *rows])

    with tempfile.TemporaryDirectory() as folder:
        assert cells(saved(Path(folder), content.getvalue())) == rows


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.csv", "id,text\n1,hi\n2,hello, you\n", "line 3: 3 cells.*comma.*double quotes"),
        ("a.csv", "id,text\n1,hello, you\n2,well, then\n", "line 2: 3 cells"),
        ("a.csv", "id,text,label\n1,hello, you,\n2,hi,\n", "line 2: 4 cells"),
        ("a.csv", 'id,text\n1,"a\nb"\n2,"hello\n3,hi\n', "line 4: a cell opens with a quote"),
        ("a.csv", 'id,text\n1,"hello\n2,"hi"\n', "line 2: a cell opens with a quote"),
        ("a.tsv", 'id\ttext\n1\t"hello\n2\tsize 5"\n', "line 2: the quotes here and on line 3"),
        ("a.csv", "id,text\n1,café\n".encode("cp1252"), "not UTF-8 text.*--encoding"),
        ("a.txt", b"\x3f\x04\x20\x00\x40\x04", "line 1 has NUL.*--encoding"),
        (
            "a.csv.gz",
            gzip.compress(CLEAN.encode(), mtime=0)[:-9],
            "the gzip file is damaged or cut short",
        ),
        ("a.parquet", CLEAN, "cannot be read as Parquet"),
        ("a.jsonl", '{"text": "a"}\n\n{"text": "b",}\n', "line 3: not valid JSON"),
        ("a.jsonl", '{"text": "a", "text": "b"}\n', "line 1: .*`text` twice"),
        ("a.jsonl", '{"text": "a"}\n7\n', "line 2: expected an object"),
        ("a.jsonl", '{"text": ' + "[" * 100_000, "line 1: .*nested too deeply"),
        ("a.json", '[\n{"text": "a"},\n{"text" "b"}]', "line 3: not valid JSON"),
        ("a.csv", "", "the file is empty"),
        ("a.xlsx", CLEAN, "cannot be read as a workbook"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_doubtful_file_is_refused_before_any_row_is_handed_out(tmp_path, name, content, said):
    with pytest.raises(InputError) as refusal:
        read_table(saved(tmp_path, content, name))

    assert re.search(f"{name}: {said}", on_the_command_line(refusal.value))
    assert "--" not in str(refusal.value)


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*gone\.csv: no such file"):
        read_table(tmp_path / "gone.csv")
    with pytest.raises(InputError, match="cannot read"):
        read_table(tmp_path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding_is_used(tmp_path, encoding):
    path = saved(tmp_path, "id\ttext\n1\tcafé\n".encode(encoding), "unicode.txt")

    assert cells(path, encoding=encoding) == [["1", "café"]]


@pytest.mark.parametrize("named", [None, "cp1252"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_byte_order_mark_decides_the_encoding(tmp_path, encoding, named):
    path = saved(tmp_path, "\ufeffcafé\r\nпривет\r\n".encode(encoding), "chat.txt")

    assert cells(path, encoding=named) == [["café"], ["привет"]]


@pytest.mark.parametrize("named", [None, "cp1252"])
@pytest.mark.parametrize(
    "content",
    [
        "你好\nI will hurt you".encode("utf-16-le"),
        "привет\nпока\n".encode("utf-16-be"),
        b"hello\n" + "I will hurt you\n".encode("utf-16-le"),
    ],
    ids=["Chinese first", "Russian", "appended to UTF-8"],
)
def test_utf_16_without_a_mark_is_never_read_as_text_full_of_nuls(tmp_path, content, named):
    with pytest.raises(InputError, match="has NUL bytes"):
        cells(saved(tmp_path, content, "chat.txt"), encoding=named)


def test_a_policy_may_be_utf_16(tmp_path):
    text = source("rude", "remove = rude") + "Café rules.\n"
    path = saved(tmp_path, text.replace("\n", "\r\n").encode("utf-16"), "p.lt")

    assert lt.load(path).digest == lt.parse(text).digest


@pytest.mark.parametrize("name", ["a.csv.gz", "A.CSV.GZ", "a.csv", "a.gz"])
def test_a_gzip_file_is_read_as_what_it_holds(tmp_path, name):
    assert cells(saved(tmp_path, gzip.compress(CLEAN.encode("utf-16")), name)) == ROWS


def test_a_gzip_file_that_unpacks_beyond_reason_is_refused(tmp_path):
    path = saved(tmp_path, gzip.compress(b"a" * 2**20) * 1000, "a.txt.gz")

    with pytest.raises(InputError, match="unpacks to over 200 times its size"):
        read_table(path)


def test_parquet_gives_the_rows_that_json_would(tmp_path):
    columns = {"id": ["007", "8"], "text": [b"hi", None], "by": [{"karma": float("nan")}, None]}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")

    assert cells(tmp_path / "a.parquet") == [["007", "hi", {"karma": None}], ["8", None, None]]


@pytest.mark.parametrize(
    "first",
    [
        "if you need me, text",
        "ok, text",
        "[12:01] ann: call,text",
        "say my name, text",
        "id; me; text",
    ],
)
def test_a_line_of_chat_that_ends_in_text_is_not_a_header(tmp_path, first):
    lines = [first, "I will hurt you, really"]

    assert messages(saved(tmp_path, "\n".join(lines), "chat.log")) == lines


@pytest.mark.parametrize(
    "header", ["id,text", "user_id, text", "ID, Text", "Sent by\ttext", ",text"]
)
def test_a_header_is_known_in_a_file_without_an_ending(tmp_path, header):
    row = "1\thi" if "\t" in header else "1,hi"

    assert messages(saved(tmp_path, f"{header}\n{row}\n", "export")) == ["hi"]


def test_an_unknown_encoding_is_named(tmp_path):
    with pytest.raises(InputError, match="unknown encoding `klingon`"):
        read_table(saved(tmp_path, CLEAN), encoding="klingon")


def test_quotes_in_an_unquoted_tsv_are_text(tmp_path):
    path = saved(tmp_path, 'id\ttext\n1\t"No" she said\n2\t"open\n3\tlast\n', "a.tsv")

    assert messages(path) == ['"No" she said', '"open', "last"]


def test_separators_in_a_single_column_are_text(tmp_path):
    path = saved(tmp_path, 'Message\nhello, you\nwell, then; go\n"two\nlines"\nMessage\n')

    assert messages(path) == ["hello, you", "well, then; go", "two\nlines", "Message"]


def test_a_title_above_a_single_column_is_not_its_header(tmp_path):
    assert messages(saved(tmp_path, "Report\n\ntext\nhello\n")) == ["hello"]
    assert messages(workbook(tmp_path, Data=[["Report"], [], ["text"], ["hello"]])) == ["hello"]


def test_names_of_groups_above_the_header_are_skipped(tmp_path):
    path = saved(tmp_path, "Post,,Counts,\nid,feedback,likes,shares\n1,so good,2,3\n")

    assert messages(path) == ["so good"]


def test_a_remark_among_numbers_does_not_make_them_messages(tmp_path):
    path = saved(tmp_path, "likes,feedback\nabout 12,so good\n3,fine\n4,bad\n")

    assert messages(path) == ["so good", "fine", "bad"]


def test_long_messages_of_many_lines_do_not_hide_the_separator(tmp_path):
    long = "one, two, three\n" * 20_000
    path = saved(tmp_path, f'id;comment_text;toxic\n1;"{long}";0\n2;hi;1\n')

    assert messages(path) == [long, "hi"]


def test_a_message_that_is_a_columns_name_is_not_a_header(tmp_path):
    assert messages(saved(tmp_path, "id,feedback\n1,so good\n2,text\n")) == ["so good", "text"]


def test_unnamed_and_repeated_columns_are_all_kept(tmp_path):
    table = read_table(saved(tmp_path, ",text,note,note,note_2\n0,hi,a,b,c\n"))

    assert [row.cells for row in table] == [
        {"column_1": "0", "text": "hi", "note": "a", "note_3": "b", "note_2": "c"}
    ]


def test_whatever_is_skipped_or_short_is_told_once(tmp_path):
    notes = []
    path = saved(tmp_path, "Report\nid,text,label\n1,broken\nline,a\nid,text,label\n")

    list(read_table(path, notify=notes.append))

    assert len(notes) == 3
    assert "line 2 as the header" in notes[0]
    assert "line 3 is the first with fewer cells" in notes[1]
    assert "repeated header on line 5" in notes[2]


OBJECTS = [{"id": "007", "text": "a\u2028b"}, {"id": 8, "text": "null", "tags": ["x"]}]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(json.dumps(each, ensure_ascii=False) for each in OBJECTS),
        "\r\n \r\n".join("\ufeff" + json.dumps(each) for each in OBJECTS),
        "\n".join(json.dumps(each, indent=2) for each in OBJECTS),
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=2),
    ],
)
@pytest.mark.parametrize("name", ["a.JSONL", "export"])
def test_json_gives_the_same_rows_however_it_was_saved(tmp_path, content, name):
    table = read_table(saved(tmp_path, content, name))

    assert [row.cells for row in table] == OBJECTS
    assert (table.columns, table.size) == (["id", "text", "tags"], 2)


def test_plain_lines_are_taken_as_they_are(tmp_path):
    path = saved(tmp_path, '"Hello, you\r\n\r\n{not json}\n007', "a.txt")

    assert messages(path) == ['"Hello, you', "{not json}", "007"]


def test_the_table_is_found_in_a_workbook_with_notes_and_a_title(tmp_path):
    day = datetime.date(2026, 3, 4)
    data = [[], [None, "Report"], [None, "ID", "Text", "Day"], [None, 7, "007", day], []]
    path = workbook(tmp_path, Notes=[["Read me"]] * 9, Data=[*data, [None, 8.5, "NA"]])

    assert cells(path) == [[7, "007", day], [8.5, "NA", ""]]
    assert [row.line for row in read_table(path)] == [4, 6]
    assert isinstance(cells(path)[0][0], int)


def test_a_sheet_is_chosen_by_name(tmp_path):
    path = workbook(tmp_path, May=[["text"], ["a"]], June=[["text"], ["b"]], Empty=[])

    assert cells(path, sheet="june") == [["b"]]
    assert cells(path, sheet="Empty") == []
    with pytest.raises(InputError, match="no sheet `July`; the sheets are May, June"):
        read_table(path, sheet="July")


@pytest.mark.parametrize(
    ("row", "column"),
    [
        ({"id": "1", "m": "x", "text": "a b"}, "m"),
        ({"id": "1", "Text": "hi", "target": "some people"}, "Text"),
        ({"post": "17", "commentText": "hi"}, "commentText"),
        ({"id": "a1", "name": "Ann Lee", "kind": "spam", "words": "hello you"}, "words"),
        ({"id": "1", "отзыв": "привет", "ok": "true"}, "отзыв"),
    ],
)
def test_the_only_column_that_can_be_the_message_is_found(row, column):
    assert match_columns(list(row), [row], texts=["M"]) == {"M": column}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (
            "question,answer\nhow so,just so\n",
            "--column M=COLUMN.*`question` .*how so.*`answer` .*just so",
        ),
        ("text,text\na,b\n", "`text` .*`text_2`"),
        ("M,M\na,b\n", "two columns could be `M`"),
        ("id,label\n1,spam\n", "cannot tell which column holds `M`"),
        ("you are all awful\nhello\n", "reads like a message"),
        ("1,you are awful,spam\n2,hello there,ham\n", "reads like a message"),
    ],
)
def test_a_doubt_about_the_message_column_says_what_to_pass(tmp_path, content, said):
    with pytest.raises(InputError) as refusal:
        messages(saved(tmp_path, content))

    assert re.search(said, on_the_command_line(refusal.value))


def test_columns_are_matched_by_choice_and_by_name_in_any_spelling():
    doc = lt.parse(source("rude", "remove = rude", "title: str, is_admin, is_new"))

    matched = MessageColumns(doc, ["Title", "Body", "Is Admin"], [], {"M": "body"}).by_variable

    assert matched == {"title": "Title", "M": "Body", "is_admin": "Is Admin"}


@pytest.mark.parametrize(
    ("rows", "expected", "skipped"),
    [
        ("Hi,3\nTotal,3\n", ["Hi"], "totals"),
        ("Hi,3\nGrand total:,3.0\n,\n", ["Hi"], "totals"),
        (",days\nHi,3\n", ["Hi"], "units"),
        (",-\nHi,3\n", ["Hi"], "units"),
        ("Total,3\nHi,3\nTotal,\n", ["Total", "Hi", "Total"], None),
        ("-,\nHi,3\n", ["-", "Hi"], None),
    ],
)
def test_rows_of_totals_and_units_are_no_messages(tmp_path, rows, expected, skipped):
    notes = []

    table = read_table(saved(tmp_path, f"text,age (days)\n{rows}"), notify=notes.append)

    assert [row.cells["text"] for row in table] == expected
    assert [note.split()[-1] for note in notes] == ([skipped] if skipped else [])
