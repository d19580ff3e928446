"""The endpoints behind the workbench. `tests/heavy/workbench` drives the page itself."""

import asyncio
import csv
import re
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

import logitext as lt
from logitext.models.priority import BACKGROUND, current_rank
from logitext.server.workbench import workspaces
from tests.policies import perfect_writer, source
from tests.serving import FORUM, code, eventually, finished, judge, moderate, serving, status, write

ROOT = Path(__file__).parents[2]
URL = "/workbench/policies/forum"
STRICTER = FORUM.replace('"remove" if threat', '"remove" if threat or rude')


@pytest.fixture
def path(tmp_path):
    return write(tmp_path)


@pytest.fixture
def client(path):
    with serving([path]) as client:
        yield client


def preview(client, text):
    return client.post(f"{URL}/preview", json={"text": text}).json()


def save(client, text, **fields):
    return client.put(URL, json={**client.get(URL).json(), "text": text, **fields})


def nodes(tree):
    for node in tree:
        if isinstance(node, dict):
            yield node
            yield from nodes(node["children"])


def words(tree):
    return "".join(node if isinstance(node, str) else words(node["children"]) for node in tree)


def test_the_page_is_told_the_colours_of_the_source_and_of_its_logic(client):
    text = "😀 " + source("a b", "x = a or (b  # why\n  and a)")

    found = preview(client, text)

    units, keywords = text.encode("utf-16-le"), []
    for length, role in found["colours"]:
        keywords += [units[: 2 * length].decode("utf-16-le")] * (role == "keyword")
        units = units[2 * length :]
    (logic,) = [node for node in nodes(found["tree"]) if node["tag"] == "logic"]
    assert (keywords[-2:], units) == (["or", "and"], b"")
    assert words([logic]) == "x = a or (b  # why\n  and a)"
    assert [words([n]) for n in logic["children"] if n["role"] == "comment"] == ["# why"]


def test_a_mistake_is_placed_in_the_units_of_a_javascript_string(client):
    text = "😀 " + FORUM.replace("if rude", "if rudde")

    remark, *_ = preview(client, text)["remarks"]

    start, end = remark["span"]
    assert text.encode("utf-16-le")[2 * start : 2 * end].decode("utf-16-le") == "rudde"
    assert "did you mean `rude`" in remark["hint"]


def test_a_mistake_in_a_used_file_names_that_file(client, path):
    write(path.parent, source("a", "bad = oops"), "shared")

    remark, *_ = preview(client, source("b", 'use "shared.lt" as shared'))["remarks"]

    assert (remark["place"], remark["span"]) == ("shared.lt, line 4", None)


def test_lint_findings_show_but_do_not_stop_the_work(client):
    found = preview(client, source("a b", "x = a or (a and b)"))

    assert {remark["severity"] for remark in found["remarks"]} == {"warning"}
    assert found["layout"]["outputs"] == {"x": [True, False]}


def test_one_misspelt_name_brings_one_error_and_no_advice_to_remove_good_clauses(client):
    text = (ROOT / "examples/forum.lt").read_text().replace("bait and hook", "bait and hok")

    assert [remark["severity"] for remark in preview(client, text)["remarks"]] == ["error"]


def test_items_and_exceptions_are_drawn_in_place_and_told_apart(client):
    text = (
        "```(M:str)```\n- {{item spam = [[**Unwanted** adverts]]}}\n"
        "- {{exception news = [[Club news]]}}\n```\nflagged = spam and not news\n```\n"
    )

    found = preview(client, text)

    drawn = [node for node in nodes(found["tree"]) if node["tag"] == "clause"]
    assert [(node["name"], node["role"], words([node])) for node in drawn] == [
        ("spam", "item", "Unwanted adverts"),
        ("news", "exception", "Club news"),
    ]
    assert found["layout"]["clauses"][0]["words"] == "Unwanted adverts"
    assert [clause["kind"] for clause in found["layout"]["clauses"]] == ["item", "exception"]


def test_a_policy_about_conversations_is_tried_on_a_chat_and_saved(client):
    text = source("rude", "again = rude and previously(rude)")
    chat = [{"role": "user", "content": words} for words in ("rude", "rude too")]

    tried = client.post(f"{URL}/try", json={"text": text, "message": {"M": chat}}).json()

    assert (tried["values"]["again"], tried["earlier"]) == (True, {"again": [[1, "rude", True]]})
    assert save(client, text).is_success
    assert moderate(client, chat).json()["results"][0]["categories"]["again"]


def test_a_policy_reads_as_a_document_with_its_clauses_in_place(client):
    text = (
        "```(M:str)```\n# Rules ⸨0⸩\n\n- No **{{let ad = [[it sells {{forsome [[cars]] or "
        '{{let pets = [[pets]]}}}}]] where "it" is M}}** <b>[here](javascript:x)</b>\n'
    )

    tree = preview(client, text)["tree"]

    assert words(tree) == "Rules ((0))No it sells  cars or pets <b>[here](javascript:x)</b>"
    assert [(node["tag"], node.get("name")) for node in nodes(tree)] == [
        *[(tag, None) for tag in ("h1", "ul", "li", "strong")],
        *[("clause", "ad"), ("item", "ad.1"), ("item", "pets")],
    ]


def test_every_clause_of_the_shipped_policies_is_shown(client):
    for policy in [*ROOT.glob("examples/*.lt"), *ROOT.glob("benchmarks/*/*.lt")]:
        doc = lt.load(policy)
        if not doc.memories and not doc.used:
            tree = preview(client, doc.source.text)["tree"]
            shown = [leaf for node in nodes(tree) for leaf in node.get("leaves", ())]
            assert sorted(shown) == sorted(doc.leaves), policy


def test_a_draft_is_tried_on_every_clause_and_is_not_served(client):
    tried = client.post(f"{URL}/try", json={"text": STRICTER, "message": {"M": "rude"}}).json()

    assert tried["values"] == {"threat": False, "rude": True, "action": "remove"}
    assert moderate(client, "rude").json()["results"][0]["categories"]["action/review"]


def test_saving_serves_the_edit_at_once_and_says_what_it_flips(client, path):
    moderate(client, ["rude", "fine"])

    changes = save(client, STRICTER, messages=[{"M": "rude"}, {"M": "fine"}]).json()["changes"]

    assert path.read_text() == STRICTER
    assert moderate(client, "rude").json()["results"][0]["categories"]["action/remove"]
    assert changes["outputs"]["action"]["relation"] == "stricter"
    assert [row["texts"] for row in changes["replay"]["changed"]] == [{"M": "rude"}]


def test_saving_says_what_now_flags_and_what_clients_must_send(path):
    text = source(
        "threat rude", 'action = "remove" if threat else "hide" if rude and new else "allow"', "new"
    )

    with serving([path]) as client:
        by_default = save(client, text).json()["changes"]["serving"]
    with serving([write(path.parent)], flags=["action=remove"]) as client:
        as_chosen = save(client, text).json()["changes"]["serving"]

    assert (by_default["now_flags"], as_chosen["now_flags"]) == (["action=hide"], [])
    assert by_default["no_longer_flags"] == ["action=review"]
    assert by_default["must_send"] == as_chosen["must_send"] == ["new (bool)"]


def test_saving_keeps_a_files_link_permissions_and_line_ends(tmp_path):
    real, link = write(tmp_path, FORUM.replace("\n", "\r\n"), "real"), tmp_path / "forum.lt"
    real.chmod(0o640)
    link.symlink_to(real)

    with serving([link]) as client:
        save(client, STRICTER)

    assert real.read_bytes() == STRICTER.replace("\n", "\r\n").encode()
    assert real.stat().st_mode & 0o777 == 0o640
    assert sorted(tmp_path.iterdir()) == [link, real]


def test_a_file_in_another_encoding_is_not_opened_for_editing(client, path):
    path.write_bytes(f"Café. {FORUM}".encode("cp1252"))

    assert "forum.lt is not UTF-8" in client.get(URL).json()["error"]["message"]


def test_a_broken_text_is_not_saved_nor_one_over_an_edit_made_elsewhere(client, path):
    opened = client.get(URL).json()
    path.write_text(STRICTER)

    assert code(save(client, "{{let")) == (400, "bad_request")
    assert code(client.put(URL, json=opened)) == (409, "conflict")
    assert path.read_text() == STRICTER


@pytest.mark.parametrize(
    ("text", "tuning", "words"),
    [
        ("", None, "no clause or definition"),
        (source("", 'use "forum.lt" as old\nx = old.rude'), None, "would use itself"),
        (STRICTER, "{", "forum.tuning.json is damaged"),
    ],
    ids=["empty", "itself", "tuning"],
)
def test_a_text_that_would_not_be_served_is_not_saved(client, path, text, tuning, words):
    if tuning:
        path.with_suffix(".tuning.json").write_text(tuning)

    assert words in preview(client, text)["remarks"][0]["message"]
    assert words in save(client, text).json()["error"]["message"]
    assert path.read_text() == FORUM


def test_a_deleted_file_opens_as_it_is_served_and_can_be_saved_again(client, path):
    opened = client.get(URL).json()
    path.unlink()

    assert client.get(URL).json() == {"text": FORUM, "tag": None}
    assert client.put(URL, json=opened | {"text": STRICTER}).is_success
    assert path.read_text() == STRICTER


def test_numbered_rules_keep_their_numbers_and_comments_are_not_prose(client):
    rules = "1. One <!-- a note -->\n   ```\n   x = a\n   ```\n1. Two\n```\ny = x\n```\n3. Three\n"

    tree = preview(client, source("a") + rules)["tree"]

    lists = [node for node in tree if node["tag"] == "ol"]
    assert [(each.get("start"), len(each["children"])) for each in lists] == [(None, 2), (3, 1)]
    assert "note" not in words(tree)


def test_a_suite_downloads_as_the_cover_command_writes_it(client):
    url = f"{URL}/suites/{finished(client, 'suite', text=FORUM, criterion='all')['id']}"
    suite = client.get(url).json()

    content = client.get(f"{url}/csv").content.decode("utf-8-sig")

    rows = list(csv.DictReader(content.splitlines()))
    assert [row["M"] for row in rows] == [case["texts"]["M"] for case in suite["cases"]]
    assert sorted(row["action"] for row in rows) == ["allow", "remove", "remove", "review"]
    assert suite["report"]["complete"]
    assert "variant: " in client.get(f"{url}/jsonl", params={"variants": True}).text
    assert all(client.get(f"{url}/{f}").is_success for f in ("xlsx", "jsonl", "yaml", "html"))


def test_only_the_workbench_asks_the_model_at_low_priority(path):
    asked = []

    def noting(question):
        asked.append(current_rank.get() == BACKGROUND)
        return judge(question)

    with serving([path], lt.FunctionModel(noting, perfect_writer())) as client:
        client.post(f"{URL}/try", json={"text": FORUM, "message": {"M": "rude"}})
        finished(client, "suite", text=FORUM)
        moderate(client, "threat")

    *workbench, live = asked
    assert len(workbench) > 2
    assert (all(workbench), live) == (True, False)


@pytest.fixture
def stalling(path):
    """A server whose writer never finishes its second text."""
    write_one, briefs = perfect_writer(), []

    async def write(brief):
        briefs.append(brief)
        return write_one(brief) if len(briefs) == 1 else await asyncio.Future()

    with serving([path], lt.FunctionModel(judge, write)) as client:
        yield client


def test_a_stopped_suite_keeps_its_cases_and_lists_the_combinations_that_it_lacks(stalling):
    wish = {"text": FORUM, "criterion": "all"}
    url = f"{URL}/suites/{stalling.post(f'{URL}/suites', json=wish).json()['id']}"
    eventually(lambda: status(stalling)["works"]["suite"]["done"])
    assert code(stalling.post(f"{URL}/suites", json=wish)) == (429, "busy")

    stalling.post(f"{URL}/stop/suite")

    suite = stalling.get(url).json()
    assert (suite["covered"], suite["possible"], suite["report"]["complete"]) == (1, 4, False)
    assert len({target["label"] for target in suite["report"]["targets"]}) == 3
    assert len(stalling.get(f"{url}/jsonl").text.splitlines()) == 1


def test_work_stops_once_no_page_is_open(stalling, monkeypatch):
    monkeypatch.setattr(workspaces, "SECONDS_UNATTENDED", 0)

    work = finished(stalling, "suite", text=FORUM)

    assert work["stopped"] == "no page was open"


def test_a_suite_that_cannot_be_written_says_why_and_leaves_the_last_one(client):
    url = f"{URL}/suites/{finished(client, 'suite', text=FORUM)['id']}"
    last = client.get(url).json()

    work = finished(client, "suite", text=source("a", "x = a and not a"))

    assert "no output can change" in work["failure"]
    assert client.get(url).json() == last


def test_a_suite_that_ends_without_a_message_says_so(path):
    with serving([path], lt.FunctionModel(judge, lambda _: "???")) as client:
        assert "no message could be written" in finished(client, "suite", text=FORUM)["failure"]


def test_the_wheel_carries_the_pages_and_they_name_no_other_site(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])

    for path in (ROOT / "logitext/server/static").iterdir():
        content = zipfile.ZipFile(wheel).read(path.relative_to(ROOT).as_posix()).decode()
        assert not re.search(r"https?://(?!www\.w3\.org/2000/svg)", content), path
