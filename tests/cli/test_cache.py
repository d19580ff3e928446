"""`logitext cache` shows the store and erases from it, and the store holds no message."""

import json
import time

import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.cli import main
from logitext.models.store import digest, store_folder
from tests.policies import Recorder, policy

DOC = policy("rude threat", "remove = rude or threat")
TEXTS = ["my secret is marmalade", "@ann meet me at the lighthouse", "a third message"]


def asked_about(texts):
    """Classify, and return the texts that the store could not answer for."""
    judge = Recorder()
    list(lt.classify(DOC, texts, model=lt.FunctionModel(judge, name="judge")))
    return list(dict.fromkeys(question.texts["M"] for question in judge.calls))


def cache(*arguments):
    return CliRunner().invoke(main, ["cache", *arguments], catch_exceptions=False)


def stored_bytes():
    return b"".join(path.read_bytes() for path in store_folder().rglob("*") if path.is_file())


def test_the_store_is_shown_to_people_and_to_programs():
    asked_about(TEXTS)

    facts = json.loads(cache("--json").stdout)

    assert (facts["folder"], facts["records"], facts["answers"]) == (str(store_folder()), 3, 6)
    assert "6 answers in 3 records" in cache().stdout
    assert asked_about(TEXTS) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_the_stores_bytes_hold_a_messages_hash_and_none_of_its_words(encoding):
    asked_about(TEXTS)

    assert digest(TEXTS[0]).encode() in stored_bytes()
    assert "marmalade".encode(encoding) not in stored_bytes()


LETTER = "Hello, Orla Quennell here, on 555-0142. My parcel is late."
REPLY = "Sorry, Orla Quennell. We will ring 555-0142."


def written_in_reply():
    """Ask for a reply to the letter, and return how many texts had to be written."""
    doc = lt.parse(
        '```(Q:str, R:str)``` {{let sorry = [[it apologises to the letter]] where "it" is R '
        'and "the letter" is Q}}'
    )
    writer = Recorder(lambda brief: REPLY)
    model = lt.FunctionModel(lambda question: True, writer, name="clerk")
    assert lt.check(doc, {"Q": LETTER, "sorry": True}, model=model)["R"] == REPLY
    return len(writer.calls)


def test_a_text_written_from_the_policy_alone_is_not_called_secret():
    def written_by(write):
        model = lt.FunctionModel(lambda question: True, write, name="clerk")
        return lt.check(DOC, {"rude": True}, model=model)["M"]

    # The second reader knows nothing but the policy and the model's name.
    assert written_by(lambda _: "Go away now.") == written_by(lambda _: "Other.") == "Go away now."
    assert "Anyone who can read its folder" in " ".join(cache("--help").stdout.split())


def test_a_reply_to_a_given_text_is_reused_but_cannot_be_read_in_the_store():
    assert (written_in_reply(), written_in_reply()) == (1, 0)

    assert b"Quennell" not in stored_bytes()
    assert b"555-0142" not in stored_bytes()


@pytest.mark.parametrize("text", [LETTER, REPLY])
def test_a_reply_is_forgotten_by_its_own_text_or_by_the_given_one(text):
    written_in_reply()

    cache("--forget", text)

    assert written_in_reply() == 1


def test_clear_erases_everything():
    asked_about(TEXTS)

    assert "erased   3 records" in cache("--clear").stdout
    assert asked_about(TEXTS) == TEXTS


def test_only_old_records_are_erased_by_age(monkeypatch):
    last_month = time.time() - 31 * 86_400
    with monkeypatch.context() as past:
        past.setattr(time, "time", lambda: last_month)
        asked_about(TEXTS[:1])
    asked_about(TEXTS)

    cache("--older-than", "30")

    assert asked_about(TEXTS) == TEXTS[:1]


def test_a_forgotten_message_leaves_not_even_its_hash():
    asked_about(TEXTS)

    cache("--forget", TEXTS[0])

    assert digest(TEXTS[0]).encode() not in stored_bytes()
    assert asked_about(TEXTS) == TEXTS[:1]


@pytest.mark.parametrize("layout", ["id,question,answer\n1,{},'{}\n", "{}\n{}\n"])
def test_the_messages_of_a_table_are_forgotten_wherever_they_stand(tmp_path, layout):
    asked_about(TEXTS)
    (tmp_path / "erase.csv").write_text(layout.format(*TEXTS))

    cache("--forget-file", str(tmp_path / "erase.csv"))

    assert asked_about(TEXTS) == TEXTS[:2]


@pytest.mark.parametrize(
    "arguments", [["--clear", "--forget", "x"], ["--forget", TEXTS[0], "--forget-file", "gone.csv"]]
)
def test_a_mistaken_command_erases_nothing(arguments):
    asked_about(TEXTS)

    assert cache(*arguments).exit_code == 2
    assert asked_about(TEXTS) == []
