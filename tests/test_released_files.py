"""What users stored with a release opens whole."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

import logitext as lt
from logitext.classifying.run import Run
from tests import released
from tests.released import command, summary

FOLDER = Path(released.__file__).parent / "0.1.0"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
NO_REQUEST = {"model": released.model(), "max_requests": 0}


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDER, tmp_path / "copy"))
    monkeypatch.setenv("LOGITEXT_CACHE", "store")


def decisions(summaries):
    """Values and reasons. Confidence is now worked out through the logic."""
    return [{name: each[:2] for name, each in outputs.items()} for outputs in summaries]


def stored_bytes():
    return b"".join(path.read_bytes() for path in Path("store").iterdir())


@pytest.mark.parametrize("name", EXPECTED["outlines"])
def test_a_document_has_the_same_clauses_inputs_and_outputs(name):
    assert released.outline(lt.load(f"{name}.lt")) == EXPECTED["outlines"][name]


def test_stored_answers_and_numbers_give_the_same_verdicts_with_no_request():
    rows, expected = zip(*EXPECTED["listings"], strict=True)

    verdicts = lt.classify(lt.load("market.lt"), rows, **NO_REQUEST)

    assert decisions(map(summary, verdicts)) == decisions(expected)


def test_stored_texts_and_replies_are_reused_and_no_longer_in_clear():
    secrets = [b"Quennell", b"555-0142", b"Implies(fireworks"]
    assert all(secret in stored_bytes() for secret in secrets)

    result = lt.check(lt.load("reply.lt"), {"Q": released.LETTER, "sorry": True}, **NO_REQUEST)

    async def reply():
        """`prove` now words its dialogue otherwise, so the one that was stored is sent."""
        async with Run(NO_REQUEST) as run:
            return await run.chat(**json.loads(Path("dialogue.json").read_text()))

    assert (result["R"], asyncio.run(reply())) == (released.REPLY, released.FORMULA)
    assert not any(secret in stored_bytes() for secret in secrets)


def test_a_store_is_sealed_by_any_use_and_can_still_forget_a_written_text():
    with released.remote_server() as server:
        (facts,) = command("cache --json", server)
    assert (facts["written"], b"Quennell" in stored_bytes()) == (3, False)

    Path("erase.csv").write_text(f'text\n"{released.REPLY}"\n')
    with released.remote_server() as server:
        assert command("cache --json --forget-file erase.csv", server)[0]["written"] == 0


def test_a_number_that_was_misread_is_not_served_but_the_other_answers_are():
    assert EXPECTED["fee"] == {"asks": False, "fee": "1.500"}

    doc = lt.load("fee.lt")
    (verdict,) = lt.classify(doc, [released.FEE], model=released.LOCAL, max_requests=0)

    assert dict(verdict) == {"asks": False, "dear": None}


def test_a_tuning_file_gives_the_same_tuned_verdicts():
    doc, texts = lt.load("contact.lt"), [text for text, _ in released.SELLERS[:3]]

    tuned, untuned = (
        decisions(map(summary, lt.classify(doc, texts, tuning=tuning, **NO_REQUEST)))
        for tuning in ("shy.tuning.json", False)
    )

    assert tuned == decisions(EXPECTED["tuned"]) != untuned


def test_a_monitor_resumes_with_its_clues_and_doubts_and_then_saves_nothing_in_clear():
    def restored():
        return lt.Monitor(lt.load("chat.lt"), model=released.model()).restore("python.state")

    restored().save("python.state")
    monitor = restored()

    assert (len(monitor), monitor.bookmark) == (2, "offset 4")
    assert released.later_turns(monitor) == EXPECTED["turns"]
    for secret in ("orla@example.com", "4417123456"):
        assert secret in (FOLDER / "python.state").read_text()
        assert secret not in Path("python.state").read_text()


def test_the_monitor_command_resumes_at_its_place_in_a_log():
    with Path("chats.csv").open("a") as log:
        log.write("tam@example.com,Now hurry\n")

    with released.remote_server() as server:
        line = f"monitor alarm.lt chats.csv --state command.state --json --base-url {server.url}"
        (record,) = command(line, server)

    assert (record["message_number"], record["alarm"]) == (3, True)
    assert "@example.com" not in Path("command.state").read_text()


def test_an_audit_record_is_made_again_from_a_remote_judges_stored_answers():
    then = [json.loads(line) for line in Path("audit.jsonl").read_text().splitlines()]

    with released.remote_server() as server:
        now = command("classify contact.lt listings.csv --json --max-requests 0", server)

    for old, new in zip(then, now, strict=True):
        before, after = old.pop("audit"), new["audit"]
        assert all(new[key] == old[key] for key in old if not key.endswith("_confidence"))
        assert after.pop("probabilities").items() <= before["probabilities"].items()
        assert after == {key: before[key] for key in after} | {"time": after["time"], "format": 2}
