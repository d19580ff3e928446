"""The states that each release saved resume at their place in a log."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from logitext.cli import main
from tests import released
from tests.released.states import write

FOLDER = Path(write.__file__).parent
NEW_ROWS = {
    ".csv": "orla,3,no,Now hurry\n",
    ".jsonl": '{"chat": "orla", "text": "Now hurry", "verified": false, "age": 3}\n',
}


@pytest.fixture(params=[(log, version) for log in write.LOGS for version in (1, 2)], ids=str)
def saved(request, tmp_path, monkeypatch):
    """A log that a release has read, and the command that goes on from its state."""
    monkeypatch.chdir(shutil.copytree(FOLDER, tmp_path / "copy"))
    log, version = request.param
    state = f"{log}.{version}.state"
    return Path(log), f"monitor alarm.lt {log} --state {state} --json {write.LOGS[log]}"


def test_only_the_new_rows_of_a_grown_log_are_judged(saved):
    log, line = saved

    for number in (2, 3):
        log.write_text(log.read_text() + NEW_ROWS[log.suffix])
        with released.remote_server() as server:
            (record,) = released.command(f"{line} --base-url {server.url}", server)

        assert (record["message_number"], record["alarm"]) == (number, True)
        assert record["alarm_earlier"] == [{"message": 1, "name": "fee", "value": True}]


def test_a_log_that_has_not_grown_is_known_to_be_done(saved):
    result = CliRunner().invoke(main, saved[1].split(), env=released.REMOTE)

    assert "already holds every row" in result.stderr
