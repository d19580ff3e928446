"""From plain rules and a file of messages to a tuned, served policy, in a real Chromium."""

from playwright.sync_api import expect

import logitext as lt
from tests.fake_openai import FakeOpenAI, error
from tests.heavy.workbench.browsing import (
    PHONE,
    choose_row,
    click,
    cut_off,
    edit,
    go,
    hang,
    upload,
    visit,
)
from tests.policies import source
from tests.serving import FORUM, moderate, serving, write
from tests.tuning.test_learning import LOGIC, WORDS, model, stream


def test_scores_open_their_rows_and_a_rewording_shows_its_effect_before_it_is_saved(page, tmp_path):
    def judge(clause, text):
        return 0.9 if "scoff" in text and "mocks" in clause else 0.4 if "rude" in clause else 0.1

    def propose(call):
        return "1. it mocks someone" if "Statement (rude)" in call.prompt else None

    rows = "".join(f"scoff {n},review\nhello {n},allow\n" for n in range(6))
    path = write(tmp_path)
    with FakeOpenAI(judge, intercept=propose) as remote, serving([path], remote.model()) as client:
        visit(page, client)
        upload(page, f"text,label\n{rows}")
        expect(page.locator("#file")).to_have_text("messages.csv · 12 rows · 12 labelled")
        assert not remote.calls  # It costs money, so it waits to be asked.
        expect(page.locator("#rows td.label").first).to_have_text("review")  # and has no tick
        click(page, "Judge 12 messages")
        go(page, "Scores")
        expect(page.locator(".big .estimate").first).to_have_text("50%25–75%")
        expect(page.locator("#blamed li").first).to_contain_text("it is rude")

        click(page, "6 labelled review, judged allow")
        expect(page.locator("#rows td.text")).to_have_text([f"scoff {n}" for n in range(6)])
        verdict = page.get_by_label("Verdict", exact=True)
        expect(verdict.locator("option:checked")).to_have_text("Judged allow")
        verdict.select_option(label="Judged remove")
        expect(page.locator("#range")).to_have_text("No row matches.")

        go(page, "Scores")
        click(page, "Propose rewordings")
        expect(page.locator("#proposals li")).to_contain_text("it mocks someonemends 3, breaks 0")
        click(page, "Use")
        click(page, "Ask the judge")
        expect(page.locator("#effect")).to_contain_text("mends 6 and breaks 0 of 12")
        assert path.read_text() == FORUM
        page.set_viewport_size(PHONE)
        assert cut_off(page) == []

        click(page, "Save")
        click(page, "Done")
        expect(page.locator("#accuracy .basis")).to_contain_text("Out of date")
        expect(page.locator("#rewordings .basis")).to_contain_text("From earlier version")
        click(page, "Judge again")
        expect(page.locator(".big b").first).to_have_text("100%")

        upload(page, "text\nhello\n")  # which no filter of the last file may hide
        expect(page.locator("#rows td.text")).to_have_text(["hello"])


def test_a_remote_judge_that_refuses_hangs_or_fails_loses_no_verdict(page, tmp_path):
    remote = FakeOpenAI(lambda clause, text: None if text == "refused" else 0.1)
    remote.intercept = lambda call: hang if call.text == "slow" else None
    work, verdicts = page.locator("#tray"), page.locator("#rows .pill")
    with remote, serving([write(tmp_path)], remote.model()) as client:
        visit(page, client)
        upload(page, "text\nfine\nrefused\nslow\n")
        click(page, "Judge 3 messages")
        expect(work).to_contain_text("2 of 3 messages")
        choose_row(page, "refused")
        expect(page.locator("#row .outcome")).to_contain_text("refused")
        click(page, "Stop")

        remote.intercept = lambda call: error(401, "Incorrect API key.")
        click(page, "Judge the rest")
        expect(work).to_contain_text("Judging failed")
        expect(verdicts).to_have_count(2)

        remote.intercept = lambda call: None
        click(page, "Judge the rest")
        expect(verdicts).to_have_count(3)
        expect(work).to_be_empty()


def test_a_second_draft_of_a_name_asks_before_it_replaces_the_first(page, tmp_path):
    def draft(rules):
        page.get_by_label("Name", exact=True).fill("chat")
        page.get_by_label("Rules").fill(rules)
        click(page, "Draft it")

    model = lt.FunctionModel(lambda _: 0.1, chat=lambda _: "No idea.")
    with serving([write(tmp_path)], model) as client:
        visit(page, client)
        click(page, "New")
        draft("Be kind.")
        expect(page.locator("#document")).to_contain_text("kind")

        click(page, "New")
        draft("Be brief.")
        click(page, "Choose another name")

        expect(page.get_by_label("Rules")).to_have_value("Be brief.")
        assert "kind" in client.get("/workbench/policies/chat").json()["text"]
        click(page, "Draft it")
        click(page, "Replace it")
        expect(page.locator("#document")).to_contain_text("brief")


def test_plain_rules_become_a_tuned_policy_that_is_served(page, tmp_path, monkeypatch):
    def shy(question):
        """It ranks rightly, but is never sure enough."""
        return 0.4 if "fool" in question.texts.get("M", "") else 0.05

    monkeypatch.chdir(tmp_path)
    rows = "".join(f"fool {n},true\nhello {n},false\n" for n in range(10))
    with serving([], lt.FunctionModel(shy, chat=lambda _: "No idea.", name="shy")) as client:
        visit(page, client)
        click(page, "Start a policy")
        page.keyboard.type("chat")
        page.get_by_label("Rules").fill("Do not insult anyone.\n\nBe sensible.")
        click(page, "Draft it")
        doubts = page.locator("#remarks li", has_text="Checked")
        expect(doubts.first).to_be_visible()
        count = doubts.count()
        doubts.first.get_by_text("Checked").click()
        expect(doubts).to_have_count(count - 1)

        edit(page, source("rude", "flagged = rude"))
        click(page, "Save")
        upload(page, f"text,label\n{rows}")
        go(page, "Scores")
        expect(page.locator("#scored")).to_have_text("on 20 labelled rows")
        assert not moderate(client, "you fool").json()["results"][0]["flagged"]

        click(page, "Tune")

        accuracy = page.locator(".before-after tr", has_text="Balanced").locator("b")
        expect(accuracy).to_have_text(["50%", "100%"])
        expect(page.locator(".before-after")).to_contain_text("Messages a second")
        expect(page.locator("#accuracy .basis")).to_contain_text("tuned judge")
        assert moderate(client, "you fool").json()["results"][0]["flagged"]
        expect(page.locator("#tuning .basis")).not_to_contain_text("Out of date")
        upload(page, "text,label\n" + rows.replace("hello", "good day"))
        expect(page.locator("#tuning .basis")).to_contain_text("messages or their labels have")

        go(page, "Scores")
        expect(page.locator("#scored")).to_have_text("on 20 labelled rows")
        click(page, "Tune")

        expect(page.locator("#tuned .earlier")).to_contain_text("the earlier thresholds of rude")
        assert moderate(client, "you fool").json()["results"][0]["flagged"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["chat.lt", "chat.tuning.json"]


def test_messages_without_labels_teach_a_fast_judge_that_then_judges_the_table(page, tmp_path):
    with serving([write(tmp_path, source(WORDS, LOGIC))], model()) as client:
        visit(page, client)
        upload(page, "\n".join(["text", *stream(200)]))
        go(page, "Scores")
        expect(page.get_by_label("Most messages to learn from")).to_have_value("200")

        click(page, "Tune")

        expect(page.locator("#tuned")).to_contain_text("learnt from 175 messages", timeout=120_000)
        expect(page.locator("#tuned")).to_contain_text("kept back 25 messages")
        expect(page.locator("#tuned")).to_contain_text("at /v1/moderations as the model forum")
        expect(page.locator(".before-after small")).to_have_text(["timed on 25"] * 2)
        go(page, "Messages")
        expect(page.locator("#messages .basis")).to_contain_text("tuned judge learnt")
        expect(page.locator("#rows .pill").first).to_be_visible()
