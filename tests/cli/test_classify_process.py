"""`logitext classify` as a real process: killed, interrupted, piped to and watched."""

import asyncio
import json
import os
import select
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from tests.cli.test_classify import POLICY, by_words, rows_of
from tests.fake_openai import FakeOpenAI

pytestmark = pytest.mark.skipif(os.name != "posix", reason="signals and terminals as on POSIX")

TEXTS = [f"message {number} {'rude' * (number % 3 == 0)}".strip() for number in range(60)]
IN_FLIGHT = 4
PATIENCE = 60


@pytest.fixture
def server():
    with FakeOpenAI(judge=by_words) as running:
        yield running


@pytest.fixture
def start(server, tmp_path):
    (tmp_path / "policy.lt").write_text(POLICY)
    (tmp_path / "in.csv").write_text("\n".join(["text", *TEXTS]))
    started = []

    def run(*arguments, **streams):
        model = ["--model", "openai:fake", "--base-url", server.url, f"--concurrency={IN_FLIGHT}"]
        command = [sys.executable, "-m", "logitext", "classify", "policy.lt", *arguments, *model]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        started.append(subprocess.Popen(command, cwd=tmp_path, text=True, **pipes))
        return started[-1]

    yield run
    for process in started:
        with process:
            process.kill()


def stall_half_way(server):
    """Answer the first half only. The event is set once every free request hangs."""
    stalled, hanging = threading.Event(), []

    async def hang(call, request):
        hanging.append(call)
        if len(hanging) == IN_FLIGHT:
            stalled.set()
        await asyncio.Event().wait()

    server.intercept = lambda call: hang if TEXTS.index(call.text) >= 30 else None
    return stalled


def next_line(stream):
    assert select.select([stream], [], [], PATIENCE)[0], "the command printed nothing"
    return stream.readline()


def test_a_kill_leaves_no_draft_and_only_what_was_in_flight_is_asked_again(start, server, tmp_path):
    assert start("in.csv", "-o", "calm.csv", "--no-cache").wait(PATIENCE) == 0
    (tmp_path / "out.csv").write_text("earlier results")
    server.calls.clear()
    stalled = stall_half_way(server)
    killed = start("in.csv", "-o", "out.csv")
    assert stalled.wait(PATIENCE)

    killed.kill()
    killed.wait()
    assert (tmp_path / "out.csv").read_text() == "earlier results"
    assert list(tmp_path.glob(".*")) == []
    first_run = len(server.calls)
    server.intercept = lambda call: None
    assert start("in.csv", "-o", "out.csv").wait(PATIENCE) == 0

    assert first_run == 30 + IN_FLIGHT
    assert sorted(call.text for call in server.calls[first_run:]) == sorted(TEXTS[30:])
    assert rows_of(tmp_path / "out.csv") == rows_of(tmp_path / "calm.csv")


def test_ctrl_c_ends_cleanly_with_the_finished_rows_written(start, server, tmp_path):
    stall_half_way(server)
    process = start("in.csv", "-o", "out.csv", "--json", "--review", "review.csv")
    for _ in range(30):
        process.stdout.readline()

    process.send_signal(signal.SIGINT)
    _, said = process.communicate(timeout=PATIENCE)

    assert [row["text"] for row in rows_of(tmp_path / "out.csv")] == TEXTS[:30]
    assert len(rows_of(tmp_path / "review.csv")) == 30
    assert "30 rows in" in said
    assert "Traceback" not in said
    assert process.returncode == 3


@pytest.mark.parametrize(
    ("header", "row"), [("", "{}"), ("id,text\n", "1,{}"), ("", '{{"words": "{}"}}')]
)
def test_a_live_pipe_gets_each_verdict_before_the_next_message(start, header, row):
    process = start("-", "--json")
    process.stdin.write(header)

    for text, removed in [("so rude", True), ("hello", False), ("so rude", True)]:
        print(row.format(text), file=process.stdin, flush=True)
        assert json.loads(next_line(process.stdout))["remove"] is removed

    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 3
    assert process.stderr.read().splitlines()[-1] == "interrupted"


def test_a_mistake_in_a_pipe_comes_after_the_verdicts_before_it(start):
    process = start("-", "--json")

    printed, said = process.communicate('{"text": "rude"}\n{"text": oops}\n', timeout=PATIENCE)

    assert json.loads(printed)["remove"] is True
    assert "standard input: line 2: not valid JSON" in said
    assert process.returncode == 2


def test_a_reader_that_leaves_early_causes_no_traceback(start):
    process = start("in.csv")
    process.stdout.close()

    assert "Error" not in process.stderr.read()
    assert process.wait(PATIENCE) == 3


def test_a_terminal_shows_the_rate_and_the_time_left(start, server):
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    start("in.csv", stdout=theirs, stderr=theirs)
    os.close(theirs)

    shown = b""
    with suppress(OSError):  # Linux ends a terminal's output with an error.
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)

    assert b"/60 [00:00<" in shown
    assert b" rows/s]" in shown


def test_the_command_starts_without_the_heavy_libraries():
    code = "import sys, logitext.cli.classify; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert "logitext.tables.reading" in loaded
    assert {"pandas", "xlsxwriter", "python_calamine", "tqdm"}.isdisjoint(loaded)
