"""The workbench's endpoints for a user's own messages: opening, labelling, scoring and drafting."""

import asyncio
import json
import os
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

import logitext as lt
from logitext.server import Settings, create_app
from logitext.tables.labels import read_labelled
from logitext.tables.reading import read_table
from tests.policies import Recorder, source
from tests.serving import FORUM, TOKEN, code, eventually, finished, judge, serving, status, write

URL = "/workbench/policies/forum"
MODEL = lt.FunctionModel(judge, name="words")
LABELLED = "text,label\nrude,remove\nthreat,remove\nfine,allow\nrude too,review\n???,allow\nodd,\n"


@pytest.fixture
def path(tmp_path):
    return write(tmp_path)


@pytest.fixture
def client(path):
    with serving([path], max_body=2000) as client:
        yield client


def upload(client, content, file="m.csv", **reading):
    return client.put(f"{URL}/upload", params={"file": file, **reading}, content=content)


def judged(client, content, file="m.csv"):
    assert upload(client, content, file).is_success
    finished(client, "messages")
    return summary(client)


def summary(client):
    return status(client)["messages"]


def rows(client, **search):
    ids = client.post(f"{URL}/search", json={"order": "file", **search}).json()["ids"]
    return client.post(f"{URL}/rows", json={"ids": ids[:200]}).json()["rows"]


def texts(client, **search):
    return [row["message"]["M"] for row in rows(client, **search)]


def name_labels(client, name="labels.csv"):
    return client.put(f"{URL}/label-file", json={"name": name})


def label(client, text, inputs=(), **labels):
    wish = {"file": status(client)["label_file"], "message": dict(inputs, M=text), "labels": labels}
    return client.put(f"{URL}/labels", json=wish)


def edit(client, text):
    assert client.put(URL, json={**client.get(URL).json(), "text": text}).is_success
    finished(client, "messages")


def own(client):
    return [row["own"] for row in rows(client)]


def as_lines(texts):
    return "".join(f"{json.dumps({'text': text})}\n" for text in texts)


def test_a_file_larger_than_a_body_is_read_and_written_nowhere(client, path, monkeypatch):
    file = judged(client, "text\n" + "".join(f"message {n}\n" for n in range(500)))

    assert (file["size"], file["judged"], file["labelled"]) == (500, 500, 0)
    assert list(path.parent.iterdir()) == [path]
    monkeypatch.setattr("logitext.server.workbench.message_routes._MOST_MEBIBYTES", 1)
    assert code(upload(client, "hello\n" * 2**18)) == (413, "too_large")


def test_a_file_that_cannot_be_read_is_refused_by_its_name_and_the_last_stays_open(client):
    judged(client, LABELLED)

    reply = upload(client, '{"text": "a"}\n{"text": \n{"text": "b"}\n', "broken.jsonl")

    assert reply.json()["error"]["message"].startswith("broken.jsonl: ")
    assert len(texts(client)) == 6


def test_unclear_columns_are_asked_for_and_labels_that_do_not_fit_are_left_out(client):
    file = judged(client, "first,second,label\nrude as can be,fine by us all,maybe\n")
    assert "pick a column for `M` under Columns" in file["problem"]

    client.put(f"{URL}/columns", json={"columns": {"M": "second"}})

    assert texts(client) == ["fine by us all"]
    assert summary(client)["foreign_labels"] == {"action": [["maybe", 1]]}


def test_rows_filter_by_verdict_clause_doubt_and_disagreement(client):
    judged(client, LABELLED)

    assert texts(client, verdict=["action", "review"]) == ["rude", "rude too"]
    assert texts(client, verdict=["action", None]) == ["???"]
    assert texts(client, clause=["threat", True]) == ["threat"]
    assert texts(client, only="wrong") == ["rude", "???"]
    assert texts(client, only="unlabelled") == texts(client, order="instructive")[:1] == ["odd"]
    assert "threat" not in texts(client, only="doubtful", words="T")
    assert texts(client, label=["action", "remove"], blamed="rude") == ["rude"]


def test_a_slow_judge_shows_its_verdicts_first_and_foretells_by_its_latest_pace(path, monkeypatch):
    async def slow(question):
        if question.texts["M"] == "endless":
            await asyncio.Future()
        asked.add(question.texts["M"])
        return 0.1

    def state():
        return status(client)["works"]["messages"]

    asked = set()
    clock = SimpleNamespace(time=lambda: 10 * sum("slow" in text for text in asked.copy()))
    monkeypatch.setattr("logitext.server.workbench.work.time", clock)
    labelled = ["fast 1", "fast 2", *(f"slow {n}" for n in range(9))]
    with serving([path], lt.FunctionModel(slow)) as client:
        upload(client, "text,label\nendless,\n" + "".join(f"{text},allow\n" for text in labelled))
        client.post(f"{URL}/messages")
        eventually(lambda: state()["left"])

        work = state()
        assert work["left"] == 10 * (work["total"] - work["done"])
        assert texts(client, order="instructive")[:2] == labelled[:2]


def test_the_scores_are_those_of_test(client, path):
    (path.parent / "m.csv").write_text(LABELLED)
    expected = lt.test(lt.load(path), path.parent / "m.csv", model=MODEL)
    judged(client, LABELLED)

    found = client.get(f"{URL}/scores").json()

    assert found["scores"]["action"]["accuracy"]["low"] == expected.scores["action"].accuracy.low
    assert [each["leaf"] for each in found["blame"]] == [each.leaf for each in expected.blame]
    assert ["action", "remove", "review", 1] in found["confusion"]


@pytest.mark.parametrize("name", ["labels.csv", "labels.jsonl"])
def test_labels_are_on_disk_at_once_for_the_commands_and_for_another_server(client, path, name):
    awkward = ['@ann "rude",\nyou', "=threat", "fine"]
    judged(client, as_lines(awkward), "m.jsonl")
    name_labels(client, name)

    for text in awkward:
        label(client, text, action="remove", rude=True)
    label(client, "fine", action=None, rude=None)

    wrong = lt.test(lt.load(path), path.parent / name, model=MODEL).wrong
    assert [row.message["M"] for row in wrong] == awkward[:2]
    with serving([path], labels=path.parent / name) as later:
        file = judged(later, "text\nfine\n=threat\n")
        assert own(later) == [{}, {"action": "remove", "rude": True}]
        assert (file["size"], file["labelled"], file["labelled_elsewhere"]) == (2, 1, 1)
        later.post(f"{URL}/open-labels")
        assert texts(later, only="labelled") == awkward[:2]


def test_what_another_program_or_an_older_policy_put_among_the_labels_stays(client, path):
    judged(client, LABELLED)
    name_labels(client)
    label(client, "rude", action="review")
    file = path.parent / "labels.csv"
    file.write_text("M,action_label,labelled_at,note\nold,ban,2020,ask legal\nfine,review,2020,\n")

    label(client, "odd", action="allow")
    label(client, "old", rude=True)

    assert re.search("old,ban,[^,]+,ask legal,true", file.read_text())
    assert "`ban` is not a value" in summary(client)["label_fault"]
    assert [row["own"] for row in rows(client, words="fine")] == [{"action": "review"}]


@pytest.mark.parametrize("name", ["labels.csv", "labels.jsonl"])
def test_only_true_copies_of_a_message_share_its_label(client, path, name):
    alike = ["=x y", "'=x y", "''=x y", "=x  y", "=x\ny", "=X y"]
    values = ["remove", "review", "allow"] * 2
    judged(client, as_lines([*alike, "=x y"]), "m.jsonl")
    name_labels(client, name)

    for text, value in zip(alike, values, strict=True):
        label(client, text, action=value)

    with serving([path], labels=path.parent / name) as later:
        judged(later, as_lines([*alike, "=x y"]), "m.jsonl")
        assert own(later) == own(client) == [{"action": each} for each in values]
        assert [row["copies"] for row in rows(later)] == [2, 1, 1, 1, 1, 1]
    tested = lt.test(lt.load(path), path.parent / name, model=MODEL)
    assert [row.message["M"] for row in tested.wrong] == [*alike[:2], *alike[3:5]]


def test_a_label_stays_with_its_inputs_and_outlives_the_adding_of_one(tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("M,flagged_label,labelled_at\nonce,true,2020\ntwice,true,2020\n")
    policy = source("rude", "flagged = rude and new").replace("M:str, ", "M:str, new:bool")
    with serving([write(tmp_path, policy)], labels=labels) as client:
        judged(client, "text,new\nonce,yes\ntwice,\ntwice,yes\n")
        assert own(client) == [{"flagged": True}, {"flagged": True}, {}]

        for text in ("once", "twice"):
            label(client, text, {"new": "yes"}, flagged=False)
        labels.write_text(labels.read_text().replace("yes", "TRUE"))

        assert own(client) == [{"flagged": False}, {"flagged": True}, {"flagged": False}]
    assert len(labels.read_text().splitlines()) == 4


def test_a_file_of_labels_that_a_spreadsheet_respelt_reads_as_a_clean_one(client, path):
    file = path.parent / "labels.csv"
    file.write_text(
        "Our labels\n\nm;Action Label;LABELLED_AT;Rude_Label\n"
        "'=rude;Review;2020;TRUE\nfine;review;2020;\nfine;review;2021;\n"
    )
    judged(client, "text\n=rude\nfine\n")
    table = read_table(file, names=["M"])
    (corrected,) = read_labelled(
        lt.load(path), table, labels=None, columns={}, given={}
    ).corrections

    name_labels(client)
    label(client, "fine", action="allow")

    assert (corrected.message, corrected.labels) == ({"M": "=rude"}, {"rude": True})
    assert own(client) == [{"action": "review", "rude": True}, {"action": "allow"}]
    assert file.read_text("utf-8-sig").startswith("m,Action Label,LABELLED_AT,Rude_Label\n'=rude,")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("post,action_label,labelled_at\nrude,review,2020\n", "has no column `M`"),
        ("M;spam_label;labelled_at\nfine;yes;2020\n", "has no column `action_label`"),
        ("id,labelled_at\n", "has no column `action_label`"),
        ('M,action_label,labelled_at\n"rude,review,2020\n', "opens with a quote"),
    ],
)
def test_labels_that_cannot_be_read_are_left_alone_and_keep_no_messages_shut(path, content, cause):
    file = path.parent / "labels.csv"
    with serving([path], labels=file) as client:
        file.write_text(content)

        assert cause in judged(client, LABELLED)["label_fault"]
        assert cause in label(client, "fine", action="allow").text
        assert name_labels(client, "other.csv").is_success
        assert cause in name_labels(client).text
    assert file.read_text() == content


def test_the_files_labels_and_the_users_own_follow_an_output_that_is_renamed(client, path):
    judged(client, "text,action\nrude,\nfine,allow\n")
    name_labels(client)
    label(client, "rude", action="review")

    edit(client, FORUM.replace("action", "step"))

    assert (own(client), summary(client)["labelled"]) == ([{"step": "review"}, {}], 2)
    assert label(client, "fine", action="review").is_success  # It set out before the renaming.
    assert lt.test(lt.load(path), path.parent / "labels.csv", model=MODEL).accuracy == 0.5


def test_true_and_false_follow_a_renamed_output_unasked_only_if_it_means_the_same(tmp_path):
    with serving([write(tmp_path, source("rude", "flagged = rude"))]) as client:
        judged(client, "text\nrude\n")
        label(client, "rude", flagged=True)
        edit(client, source("rude", "removed = rude"))
        assert own(client) == [{"removed": True}]
        edit(client, source("rude loud", "hidden = rude and loud"))
        assert (own(client), summary(client)["unused_labels"]) == ([{}], {"removed": 1})

        client.post(f"{URL}/rename-labels", json={"old": "removed", "new": "hidden"})

        assert (own(client), summary(client)["unused_labels"]) == ([{"hidden": True}], {})


def test_a_spam_and_ham_column_is_mapped_and_a_bad_label_costs_only_its_row(tmp_path):
    with serving([write(tmp_path, source("rude", "flagged = rude"))]) as client:
        file = judged(client, "text,label\na,spam\nb,ham\nc,spam\nd,true\ne,dunno\n")
        assert (file["labelled"], file["foreign_labels"]["flagged"][0]) == (1, ["spam", 2])

        client.put(f"{URL}/columns", json={"meanings": {"flagged": {"spam": True, "ham": False}}})

        given = [row["given"].get("flagged") for row in rows(client)]
        assert given == [True, False, True, True, None]


@pytest.mark.parametrize(
    ("name", "content", "setting"),
    [
        ("m.csv", "text\ncafé\n".encode("cp1252"), {"encoding": "cp1252"}),
        ("m.xlsx", "text\ncafé\n".encode(), {"format": "csv"}),
    ],
)
def test_a_refusal_advises_a_setting_that_the_page_has(client, name, content, setting):
    advice = upload(client, content, name).json()["error"]["message"]
    assert advice.endswith(f"set the {next(iter(setting))} under File settings")
    assert "--" not in advice

    upload(client, content, name, **setting)

    assert texts(client) == ["café"]


def test_every_cell_of_the_matrix_opens_as_many_rows_as_it_counts(client):
    file = judged(client, "text,label\nrude,\nrude,\nrude,\nfine,\nfine,allow\nfine,allow\n")
    label(client, "rude", action="remove")

    cells = client.get(f"{URL}/scores").json()["confusion"]

    assert (file["size"], file["repeats"], summary(client)["labelled"]) == (3, 3, 3)
    assert [count for *_, count in cells] == [1, 2]
    for name, given, verdict, count in cells:
        assert len(rows(client, label=[name, given], verdict=[name, verdict])) == count


def test_a_restart_leads_back_to_the_messages_and_labels_and_no_message_is_copied(path):
    (path.parent / "m.csv").write_text(content := "a,b\nrude one,x\n")
    with serving([path]) as client:
        upload(client, content)
        client.put(f"{URL}/columns", json={"columns": {"M": "a"}})
        name_labels(client, "mine.csv")
        label(client, "rude one", action="remove")

    with serving([path]) as client:
        assert (status(client)["label_file"], own(client)) == ("mine.csv", [{"action": "remove"}])
        upload(client, "text\nprivate words\n", "elsewhere.csv")

    with serving([path]) as client:
        assert (summary(client), status(client)["last_messages"]) == (None, "elsewhere.csv")
        assert label(client, "private words", action="allow").is_success
    (session,) = Path(os.environ["XDG_STATE_HOME"]).rglob("*.json")
    assert not re.search("rude one|private words", session.read_text())


def test_a_restart_serves_what_was_saved_here_and_lists_drafts_and_broken_policies(path):
    model = lt.FunctionModel(judge, chat=lambda _: "No idea.")
    with serving([path], model) as client:
        for name in ("broken", "deleted", "draft", "saved"):
            client.post("/workbench/policies", json={"name": name, "text": "Be kind."})
            eventually(lambda: not status(client, name)["works"]["drafting"]["running"])  # noqa: B023
            if name != "draft":
                client.put(f"/workbench/policies/{name}", json={"text": FORUM, "tag": None})
    (path.parent / "deleted.lt").unlink()
    write(path.parent, "{{let", "broken")

    with serving([path], model) as client:
        listed = client.get("/workbench/status").json()["server"]["policies"]
        assert [each["name"] for each in listed] == ["forum", "broken", "draft", "saved"]
        assert [each["id"] for each in client.get("/v1/models").json()["data"]] == [
            "forum",
            "saved",
        ]
        assert "kind" in client.get("/workbench/policies/draft").json()["text"]
        assert client.get("/workbench/policies/broken").json()["text"] == "{{let"


def test_a_message_that_csv_cannot_hold_does_not_spoil_the_other_labels(client, path):
    judged(client, LABELLED)
    name_labels(client)
    label(client, "rude", action="review")

    assert ".jsonl" in label(client, "r\0u\0d\0e\0", action="review").text
    assert lt.test(lt.load(path), path.parent / "labels.csv", model=MODEL).rows == 1


def test_a_file_of_labels_from_another_folder_can_be_the_messages_too(path):
    (file := path.parent / "elsewhere" / "labels.csv").parent.mkdir()
    file.write_text("M,action_label,labelled_at\n'= rude,allow,2020\nfine,remove,2020\n")
    with serving([path], messages=file, labels=file) as client:
        assert summary(client)["size"] == 2
        finished(client, "messages")

        name_labels(client)
        label(client, "= rude", action="review")
        label(client, "fine", action=None)

        assert (own(client), texts(client, only="unlabelled")) == (
            [{"action": "review"}, {}],
            ["fine"],
        )
    assert lt.test(lt.load(path), file, model=MODEL).accuracy == 1
    assert not (path.parent / "labels.csv").exists()


def test_a_turn_of_a_chat_is_labelled_together_with_the_turn_before_it(tmp_path):
    chats = [
        [{"role": "user", "content": question}, {"role": "assistant", "content": "Yes."}]
        for question in ("Half price?", "Open today?")
    ]
    with serving([write(tmp_path, FORUM.replace("M:str, ", "M:str, previous:str"))]) as client:
        judged(client, "".join(f"{json.dumps({'messages': each})}\n" for each in chats), "m.jsonl")

        label(client, "Yes.", {"previous": "Half price?"}, action="remove")
        label(client, "Open today?", {"previous": ""}, action="allow")

        assert own(client) == [{}, {"action": "remove"}, {"action": "allow"}, {}]


@pytest.mark.parametrize(
    "name", ["../labels.csv", "a/labels.csv", ".csv", "forum.lt", "theirs.csv"]
)
def test_labels_replace_no_other_file_and_leave_the_policys_folder_for_none(client, path, name):
    theirs = path.parent / "theirs.csv"
    theirs.write_text(LABELLED)
    judged(client, LABELLED)

    assert code(name_labels(client, name)) == (400, "bad_request")
    wish = {"file": name, "message": {"M": "rude"}, "labels": {"action": "allow"}}
    assert code(client.put(f"{URL}/labels", json=wish)) == (400, "bad_request")
    assert (theirs.read_text(), path.read_text()) == (LABELLED, FORUM)


def test_a_label_must_be_a_value_of_an_output_or_a_clause(client):
    judged(client, LABELLED)
    name_labels(client)

    for labels in ({"action": "ban"}, {"M": "other"}, {"rude": "very"}):
        assert code(label(client, "rude", **labels)) == (400, "bad_request")


def test_tune_reads_the_corrections_of_clauses_from_a_file_of_labels(client, path):
    judged(client, LABELLED)
    name_labels(client)
    for n in range(5):
        label(client, f"rude {n}", action="review")
        label(client, f"fine {n}", action="allow")
    label(client, "only corrected", threat=True)
    asked = Recorder(judge)

    lt.tune(lt.load(path), path.parent / "labels.csv", model=lt.FunctionModel(asked), save=False)

    assert "only corrected" in {question.texts["M"] for question in asked.calls}


def test_a_fast_judge_is_not_learnt_as_if_labels_that_wait_for_verdicts_were_none(client):
    upload(client, LABELLED)

    assert "no labelled row" in client.post(f"{URL}/tuning", json={"budget": 200}).text


def test_an_edit_says_what_it_mends_and_breaks_and_asks_only_when_told_to(client):
    judged(client, LABELLED)
    stricter = FORUM.replace("if threat", "if threat or rude")
    reworded = stricter.replace("it is rude", "it is impolite")

    assert finished(client, "effect", text=reworded)["result"]["unasked"] == 4
    found = finished(client, "effect", text=reworded, ask=True)["result"]

    assert [flip["texts"] for flip in found["mended"]["first"]] == [{"M": "rude"}]
    assert [flip["texts"] for flip in found["broken"]["first"]] == [{"M": "rude too"}]


def test_a_server_for_other_machines_gets_none_of_this_even_with_its_workbench(path):
    public = {"token": TOKEN, "allowed_hosts": ["moderation.internal"], "workbench": True}
    with serving([path], **public) as client:
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        drafted = client.post("/workbench/policies", json={"name": "new", "text": "Be kind."})
        replies = [
            upload(client, LABELLED),
            name_labels(client),
            client.post(f"{URL}/tuning", json={}),
        ]

        assert not client.get("/workbench/status").json()["server"]["is_local"]
        assert client.get(URL).is_success
        assert {reply.status_code for reply in (drafted, *replies)} <= {404, 405}
    with pytest.raises(lt.InputError, match="this machine alone"):
        Settings(messages=path, **public)


def test_a_caller_from_elsewhere_gets_no_files_however_the_app_is_bound(path):
    app = create_app([path], Settings(token=TOKEN), model=MODEL)

    # In process: the address is only what the app is told of its caller.
    with TestClient(app, "http://localhost", client=("192.0.2.1", 1234)) as stranger:
        stranger.headers["Authorization"] = f"Bearer {TOKEN}"
        assert stranger.get(URL).is_success
        assert code(upload(stranger, LABELLED)) == (403, "forbidden")


def test_other_sites_and_callers_without_the_token_are_refused(path):
    with serving([path], token=TOKEN) as client:
        assert code(upload(client, LABELLED)) == (401, "invalid_api_key")
        client.headers |= {"Authorization": f"Bearer {TOKEN}", "Sec-Fetch-Site": "cross-site"}
        assert code(upload(client, LABELLED)) == (403, "forbidden")


def test_a_draft_is_neither_a_file_nor_served_until_it_is_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wish = {"name": "forum", "text": "Posts must not insult anyone."}
    with serving([], lt.FunctionModel(judge, chat=lambda _: "No idea.")) as client:
        client.post("/workbench/policies", json=wish)
        eventually(lambda: not status(client)["works"]["drafting"]["running"])
        assert "{{item" in client.get(URL).json()["text"]
        assert (client.get("/v1/models").json()["data"], list(tmp_path.iterdir())) == ([], [])

        client.put(URL, json={**client.get(URL).json(), "text": FORUM})

        assert [each["id"] for each in client.get("/v1/models").json()["data"]] == ["forum"]
        assert "already" in client.post("/workbench/policies", json=wish).text
        assert (tmp_path / "forum.lt").read_text() == FORUM


def test_a_draft_replaces_an_unsaved_one_only_when_told_to(path):
    def draft(text, **more):
        return client.post("/workbench/policies", json={"name": "new", "text": text, **more})

    with serving([path], lt.FunctionModel(judge, chat=lambda _: "No idea.")) as client:
        draft("Be kind.")

        assert code(draft("Be brief.")) == (409, "conflict")
        assert "kind" in client.get("/workbench/policies/new").json()["text"]
        assert draft("Be brief.", replace=True).is_success
        assert "brief" in client.get("/workbench/policies/new").json()["text"]


def test_a_doubt_of_a_draft_stays_with_its_words_when_lines_are_added_above(client):
    model = lt.FunctionModel(judge, chat=lambda _: "No idea.")
    rule = 'Be "kind" to [[all]].'
    draft = "New.\n\nNewer.\n\n" + lt.annotate(f"Be brief.\n\n{rule}\n", model=model).text

    def checks(text):
        found = client.post(f"{URL}/preview", json={"text": text}).json()
        return [each for each in found["remarks"] if "comment" in each]

    *_, about_rule = checks(draft)

    assert rule in draft[slice(*about_rule["span"])].replace("\\", "")
    *_, orphan = checks(draft.replace('"kind"', "good", 1))
    assert (orphan["span"], "Be kind to" in orphan["message"]) == (None, True)
