"""What users stored with a release opens whole."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

import logitext as lt
from logitext.classifying.run import Run
from logitext.models.tuning import find_tuning
from logitext.reports.audit import AuditRecord
from tests import released
from tests.released import command, summary, tunings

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


@pytest.fixture
def second(tmp_path, monkeypatch):
    """The second release's files, and what it made of them."""
    monkeypatch.chdir(shutil.copytree(Path(tunings.__file__).parent, tmp_path / "second"))
    return json.loads(Path("expected.json").read_text())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["thresholds", "learnt", "corrected"])
def test_a_learnt_judge_gives_the_same_verdicts_and_keeps_its_guarantee(second, name):
    doc, file, options = lt.load("meals.lt"), f"{name}.tuning.json", tunings.options(name)
    saved = json.loads(Path(file).read_text())["learnt"]

    verdicts = lt.classify(doc, tunings.PLAIN, tuning=file, **options)
    tuning = find_tuning(doc, options["model"], file)

    assert [verdict["flag"] for verdict in verdicts] == second[name]
    assert verdicts.usage.screened == len(tunings.PLAIN)
    assert tuning.guarantee.model_dump(mode="json")["claims"] == saved["guarantee"]["claims"]
    assert [head.bias for head in tuning.heads] == [head["bias"] for head in saved["heads"]]


def test_tuning_again_without_labels_keeps_the_heads_that_labels_corrected(second):
    doc, file, options = lt.load("meals.lt"), "corrected.tuning.json", tunings.options("corrected")
    saved = json.loads(Path(file).read_text())["learnt"]

    again = lt.tune(doc, unlabelled=tunings.stream(100, seed=3), examples=0, save=file, **options)

    verdicts = lt.classify(doc, tunings.PLAIN, tuning=file, **options)
    assert [verdict["flag"] for verdict in verdicts] == second["corrected"]
    kept = again.tuning.corrections
    assert [head.bias for head in kept.heads] == [head["bias"] for head in saved["heads"]]
    assert kept.weight == saved["weight"]
    assert again.changes[0] == "kept the earlier corrections"


def test_a_tuning_and_a_store_of_the_earlier_default_judge_say_that_it_is_gone(second):
    class NewJudge(lt.LocalModel):
        def connect(self, meter):
            return lt.FunctionModel(tunings.judge).connect(meter)

        def judge_identity(self):
            return "another than the released one"

    doc, options = lt.load("meals.lt"), {"model": NewJudge(), "tuning": "local.tuning.json"}

    with pytest.warns(lt.StaleTuning, match="is gone") as notices:
        assert all(verdict.known for verdict in lt.classify(doc, tunings.PLAIN, **options))

    of_tuning, of_store = (str(notice.message) for notice in notices)
    assert of_tuning.startswith("ignoring local.tuning.json: its judge")
    assert of_store.startswith("the store has answers from an earlier version")


def test_the_second_releases_store_gives_the_same_verdicts_and_audit_records(second):
    rows = [row for row, _ in EXPECTED["listings"]]
    then = [json.loads(line) for line in Path("audit.jsonl").read_text().splitlines()]

    verdicts = lt.classify(lt.load(FOLDER / "market.lt"), rows, **NO_REQUEST)
    with released.remote_server() as server:
        files = "../copy/contact.lt ../copy/listings.csv"
        now = command(f"classify {files} --json --max-requests 0", server)

    assert list(map(summary, verdicts)) == second["listings"]
    for old, new in zip(then, now, strict=True):
        assert new["audit"] == old["audit"] | {"time": new["audit"]["time"]}


@pytest.mark.parametrize("folder", [FOLDER, Path(tunings.__file__).parent])
def test_an_audit_record_of_either_release_fits_the_description_whole(folder):
    for line in (folder / "audit.jsonl").read_text().splitlines():
        audit = json.loads(line)["audit"]

        assert AuditRecord.model_validate(audit).model_dump(exclude_unset=True) == audit
