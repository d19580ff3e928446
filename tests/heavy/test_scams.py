"""The example about scams, on the quick judge and the embedded writer."""

import csv

import pytest

import logitext as lt
from logitext.files import shipped_folder

EXAMPLES = shipped_folder("examples")
DOC = lt.load(EXAMPLES / "scams.lt")


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setenv("LOGITEXT_MODEL", "local:quick")


def test_the_scams_are_flagged_and_their_reorderings_pass():
    rows = csv.DictReader((EXAMPLES / "chats.csv").read_text().splitlines())

    turns = list(lt.Monitor(DOC).watch((row["chat"], row | {"M": row["text"]}) for row in rows))

    raised = {(t.conversation, name) for t in turns for name in t if t[name] is not False}
    assert raised == {("romance", "romance_scam"), ("account", "account_scam")}
    assert all(turn.known for turn in turns)


def test_the_monitor_flags_a_conversation_that_was_written_for_it():
    cover = lt.check(DOC, {"romance_scam": True}, cover=True)
    written = next(cover)
    cover.close()

    *_, last = lt.Monitor(DOC, cache=False).watch((1, each) for each in written.messages)

    assert last["romance_scam"]
