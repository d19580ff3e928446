"""`logitext monitor`, and `logitext cover` on a policy about conversations."""

import csv
import itertools
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from logitext import Monitor
from logitext.cli import main
from tests.fake_openai import FakeOpenAI
from tests.policies import source

HEADER, *ROWS = ["chat,text", "1,love", "2,money", "1,hello", "2,love", "1,money"]


@pytest.fixture
def server(tmp_path, monkeypatch):
    numbers = itertools.count(60)

    def write(call):
        words = [clause.split()[-1] for clause, wanted in call.wanted.items() if wanted]
        return [" ".join([str(7 ** next(numbers))[-40:], *words])]

    monkeypatch.chdir(tmp_path)
    Path("p.lt").write_text(source("money love", "scam = money and once(love)"))
    table("chats.csv", ROWS)
    with FakeOpenAI(lambda clause, text: clause.split()[-1] in text, write) as server:
        monkeypatch.setenv("LOGITEXT_MODEL", "openai:m")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


pytestmark = pytest.mark.usefixtures("server")


def table(name, rows, header=HEADER):
    Path(name).write_text("\n".join([header, *rows, ""]))


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def rows_of(name):
    return list(csv.DictReader(Path(name).read_text("utf-8-sig").splitlines()))


def test_a_person_sees_each_verdict_with_the_messages_behind_it():
    result = run("monitor p.lt chats.csv")

    assert result.stdout.splitlines()[-1].endswith("money, once(love); message 1: love")
    assert "5 messages, 2 conversations" in result.stderr


def test_files_and_json_carry_the_same():
    last = records(run("monitor p.lt chats.csv -o out.csv --json"))[-1]

    assert last["scam_earlier"] == [{"message": 1, "name": "love", "value": True}]
    assert (last["message_number"], last["audit"]["probabilities"]["money"]) == (3, None)
    assert [row["scam"] for row in rows_of("out.csv")] == ["false"] * 4 + ["true"]
    assert rows_of("out.csv")[-1]["scam_earlier"] == "message 1: love"


@pytest.mark.parametrize("second", [ROWS[2:], ROWS], ids=["next file", "grown file"])
def test_a_state_carries_conversations_from_one_run_to_the_next(second):
    table("first.csv", ROWS[:2])
    table("second.csv", second)
    run("monitor p.lt first.csv --state s")

    found = records(run("monitor p.lt second.csv --state s --json"))

    assert [(r["message_number"], r["scam"]) for r in found] == [(2, False), (2, False), (3, True)]
    assert "already holds every row" in run("monitor p.lt second.csv --state s").stderr


@pytest.mark.parametrize(
    "second",
    [[*ROWS[:2], "1,love"], ROWS[:2], [ROWS[0], *ROWS[2:]]],
    ids=["row replaced", "older", "row deleted"],
)
def test_a_log_whose_rows_have_changed_is_not_taken_in_twice(second):
    table("log.csv", [*ROWS[:2], "1,hel"])
    run("monitor p.lt log.csv --state s")
    saved = Path("s").read_bytes().splitlines()[1:-1]
    table("log.csv", second)

    result = run("monitor p.lt log.csv --state s")

    assert (result.exit_code, Path("s").read_bytes().splitlines()[1:-1]) == (2, saved)
    assert "count twice" in result.stderr


EVENTS = [("1", "hi"), ("12", "love"), ("1", "money"), ("12", "é money"), ("1", "bye")]
LOGS = {
    "log.csv": [HEADER, *map(",".join, EVENTS)],
    "log.jsonl": [json.dumps({"chat": c, "text": t}, ensure_ascii=False) for c, t in EVENTS],
    "log.txt": [text for _, text in EVENTS],
}


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("end", [b"h", b"lo", b"\xc3", b"by"])
def test_a_half_written_line_gets_no_verdict_until_it_is_finished(name, end):
    def verdicts(*results):
        return [(r["text"], r["message_number"], r["scam"]) for x in results for r in records(x)]

    log = "\n".join([*LOGS[name], ""]).encode()
    Path(name).write_bytes(log[: log.index(end, 4 * (name != "log.txt")) + len(end)])
    early = run(f"monitor p.lt {name} --state s --json")
    Path(name).write_bytes(log)

    late = run(f"monitor p.lt {name} --state s --json")

    assert (early.exit_code, late.exit_code) == (3, 0)
    assert "half written" in early.stderr
    assert verdicts(early, late) == verdicts(run(f"monitor p.lt {name} --json"))


def test_an_opening_brace_is_a_half_written_line():
    Path("log.jsonl").write_text('{"chat": 1, "text": "love"}\n{')

    assert len(records(run("monitor p.lt log.jsonl --state s --json"))) == 1


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", f"{HEADER}\n1,love", ""),
        ("a.jsonl", '{"chat": 1, "text": "love"}', "--state s"),
        ("a.json", '[{"chat": 1, "text": "love"}]', "--state s"),
        ("a.json", '[\n{"chat": 1, "text": "love"}\n]', "--state s"),
    ],
)
def test_a_last_line_needs_no_break_if_it_is_json_or_there_is_no_state(name, content, options):
    Path(name).write_text(content)

    result = run(f"monitor p.lt {name} --json {options}")

    assert (result.exit_code, len(records(result))) == (0, 1)


def test_a_new_file_that_starts_like_a_finished_row_is_new():
    table("monday.csv", ["1,love"])
    table("tuesday.csv", ["1,love and money"])
    run("monitor p.lt monday.csv --state s")

    assert records(run("monitor p.lt tuesday.csv --state s --json"))[0]["message_number"] == 2


def test_a_second_monitor_on_one_state_is_refused_until_the_first_has_ended():
    command = [sys.executable, "-m", "logitext", "monitor", "p.lt", "-", "--state", "s", "--json"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    table("next.csv", ["1,money"])
    with subprocess.Popen(command, text=True, **pipes) as first:
        print(json.dumps({"chat": 1, "text": "love"}), file=first.stdin, flush=True)
        first.stdout.readline()
        second = run("monitor p.lt next.csv --state s --json")
        first.communicate()

    assert (first.returncode, second.exit_code, second.stdout) == (0, 2, "")
    assert "another monitor is using" in second.stderr
    assert records(run("monitor p.lt next.csv --state s --json"))[0]["scam"] is True


def test_rows_that_a_log_gains_during_a_run_are_taken_in_once(monkeypatch):
    def grow_and_save(monitor, path):
        table("chats.csv", [*ROWS, "2,hello"])
        save(monitor, path)

    save = Monitor.save
    monkeypatch.setattr(Monitor, "save", grow_and_save)

    runs = [records(run("monitor p.lt chats.csv --state s --json")) for _ in range(2)]

    assert [r["message_number"] for r in runs[0] + runs[1] if r["chat"] == "2"] == [1, 2, 3]


def test_a_file_without_rows_keeps_the_place_in_the_log():
    table("empty.csv", [])
    run("monitor p.lt chats.csv --state s")
    run("monitor p.lt empty.csv --state s")
    table("chats.csv", [*ROWS, "2,hello"])

    found = records(run("monitor p.lt chats.csv --state s --json"))

    assert [record["message_number"] for record in found] == [3]


def test_a_file_that_a_budget_cuts_short_can_be_run_again():
    assert run("monitor p.lt chats.csv --state s --max-requests 1").exit_code == 3

    last = records(run("monitor p.lt chats.csv --state s --json"))[-1]

    assert (last["message_number"], last["scam"]) == (3, True)


def test_a_stream_that_is_terminated_saves_what_it_has_answered():
    command = [sys.executable, "-m", "logitext", "monitor", "p.lt", "-", "--state", "s", "--json"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        print(json.dumps({"chat": 1, "text": "love"}), file=process.stdin, flush=True)
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 3
    table("next.csv", ["1,money"])

    assert records(run("monitor p.lt next.csv --state s --json"))[0]["scam"] is True


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("monitor p.lt odd.csv", "pass --key COLUMN"),
        ("monitor p.lt odd.csv --key whom", "no column `whom`"),
        ("monitor p.lt chats.csv --state chats.csv", "named twice"),
        ("monitor p.lt chats.csv --state no/s", "cannot write"),
        ("monitor p.lt chats.csv --state s.csv -o s.csv", "named twice"),
        ("monitor p.lt chats.csv --state s -o ./chats.csv", "named twice"),
        ("classify p.lt chats.csv", "use `logitext monitor`"),
        ("cover p.lt --criterion mcdc", "name no criterion"),
        ("cover p.lt -o suite.html", "cannot hold conversations"),
    ],
)
def test_bad_input_is_named_before_anything_is_asked(server, line, cause):
    table("odd.csv", ROWS, header="who,text")

    result = run(line)

    assert (result.exit_code, server.calls) == (2, [])
    assert cause in result.stderr


TIMES = {
    "timestamp_ms": ["1798000100000", "1798000200000"],
    "ts": ["1", "2"],
    "Created At": ["2027-01-04T10:00:00+02:00", "2027-01-04T09:00:00Z"],
    "sent": ["12/01/2027 23:59", "13/01/2027 00:01"],
    "Date": ["Jan 4 2027 11:30 AM", "Jan 4 2027 1:05 PM"],
    "Date Sent": ["2027-01-04 10:00", "2027-01-04 10:05"],
    "received_at": ["2027-01-04 10:00", "2027-01-04 10:05"],
    "user.created_at,event_time": ["2020-01-01,2027-01-04 10:00", "2015-01-01,2027-01-04 10:05"],
    "time,date": ["23:59,2027-01-04", "00:01,2027-01-05"],
}


@pytest.mark.parametrize("columns", TIMES)
def test_a_chat_that_is_listed_newest_first_is_refused(server, columns):
    first, second = TIMES[columns]
    rows = [f"1,love,{first}", f"1,money,{second}"]
    table("oldest.csv", [f"2,hello,{second}", *rows], f"{HEADER},{columns}")
    table("newest.csv", rows[::-1], f"{HEADER},{columns}")

    refused = run("monitor p.lt newest.csv")

    assert (refused.exit_code, server.calls) == (2, [])
    assert "line 3" in refused.stderr
    assert "oldest first" in refused.stderr
    assert records(run("monitor p.lt oldest.csv --json"))[-1]["scam"] is True
    assert run("monitor p.lt newest.csv --ignore-times").exit_code == 0


def test_clocks_that_differ_a_little_and_missing_times_are_no_disorder():
    table("log.csv", ["1,love,1798000101", "1,hi,", "1,money,1798000100"], f"{HEADER},time")

    assert records(run("monitor p.lt log.csv --json"))[-1]["scam"] is True


def test_the_monitor_gives_a_written_suite_its_expected_verdicts():
    assert run("cover p.lt -o suite.csv --report report.json").exit_code == 0

    found = records(run("monitor p.lt suite.csv --json"))

    assert [r["covers"] for r in found if r["scam"]] == ["scam"]
    assert [r["expected_scam"] for r in found] == [str(r["scam"]).lower() for r in found]
    assert json.loads(Path("report.json").read_text())["counts"]["covered"] == 4
    assert run("cover p.lt").stdout.splitlines()[2].endswith("money  -> scam")


def test_a_cover_that_writes_nothing_keeps_the_old_suite():
    Path("suite.csv").write_text("mine")

    assert run("cover p.lt -o suite.csv --max-requests 0").exit_code == 3
    assert Path("suite.csv").read_text() == "mine"
