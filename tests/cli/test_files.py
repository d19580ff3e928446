"""Whatever a command is told to read or write, it loses no file and shows no traceback."""

import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

from tests.cli.test_classify import POLICY, by_words
from tests.fake_openai import FakeOpenAI

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a shell, links and /dev/full")

LONG = "x" * 300


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.lt").write_text(POLICY)
    Path("main.lt").write_text('```(M:str)\nuse "p.lt" as p\nhide = p.remove\n```\n')
    Path("p.md").write_text("Do not be rude.")
    Path("m.csv").write_text("# exported today\nchat,text,label\n1,rude,true\n")
    Path("p.tuning.json").write_text('{"format": 1, "model": "m", "judge": "j", "leaves": {}}')
    book = openpyxl.Workbook()
    book.active.append(["text", "total"])
    book.active.append(["rude", "=1+1"])
    book.save("m.xlsx")
    os.link("m.csv", "hard.csv")
    for name in ("policy.csv", "policy.svg", "policy.tuning.json"):
        Path(name).symlink_to("p.lt")
    for name in ("loop", "loop.csv", "loop.svg"):
        Path(name).symlink_to(name)

    with FakeOpenAI(judge=by_words) as server:
        monkeypatch.setenv("LOGITEXT_MODEL", "openai:fake")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
        yield lambda line: subprocess.run(
            ["sh", "-c", f'"$0" -m logitext {line}', sys.executable],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "classify p.lt m.xlsx -o m.xlsx",
        "classify p.lt m.csv -o hard.csv",
        "classify p.lt - --review m.csv < m.csv",
        "classify p.lt m.csv >> m.csv",
        "classify p.lt m.csv -o p.tuning.json",
        "classify main.lt m.csv -o policy.csv",
        "monitor p.lt - -o m.csv < m.csv",
        "cover p.lt --seed-with - -o m.csv < m.csv",
        "regions p.lt -o policy.svg",
        "tune p.lt m.csv -o policy.tuning.json",
        "annotate p.md >> p.md",
    ],
)
def test_no_output_destroys_an_input(shell, line):
    before = contents()

    done = shell(line)

    assert contents() == before
    assert "would be overwritten" in done.stderr
    assert done.returncode == 2


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("classify p.lt - <&-", 2, "cannot read standard input"),
        ("classify p.lt m.csv --json >&-", 3, "standard output is closed"),
        ("cover p.lt --set M=rude --criterion regions >&-", 3, "standard output is closed"),
        ("classify p.lt m.csv --json > /dev/full", 3, "the disk is full"),
        ("regions p.lt > /dev/full", 3, "the disk is full"),
        ("--help > /dev/full", 3, "the disk is full"),
        ("classify p.lt m.csv --cache ~nosuch/x", 2, "no such user"),
        ("cache --cache ~nosuch/x", 2, "no such user"),
        (f"cache --cache {LONG}", 2, "file name too long"),
        (f"classify p.lt m.csv -o {LONG}.csv", 2, "file name too long"),
        (f"annotate p.md -o {LONG}", 2, "file name too long"),
        ("classify p.lt m.csv --review loop.csv", 2, "symbolic links"),
        ("monitor p.lt m.csv --state loop", 2, "symbolic links"),
        ("regions p.lt -o loop.svg", 2, "symbolic links"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_file_or_stream_that_cannot_be_used_ends_in_one_line(shell, line, status, said):
    done = shell(line)

    assert done.stderr.splitlines()[-1].startswith("error: ")
    assert said in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert done.returncode == status


def test_a_command_that_needs_no_standard_stream_runs_without_any(shell):
    assert shell("classify p.lt m.csv -o out.csv <&- >&- 2>&-").returncode == 0
    assert "rude,true,true" in Path("out.csv").read_text()
