"""The workbench's editor, trials and suites, in a real Chromium."""

from pathlib import Path

from playwright.sync_api import expect

import logitext as lt
from logitext.models.local.hub import Download
from tests.fake_openai import FakeOpenAI, error
from tests.heavy.workbench.browsing import (
    MARKUP,
    PHONE,
    STRICTER,
    click,
    cut_off,
    edit,
    go,
    hang,
    press,
    second_tab,
    upload,
    visit,
)
from tests.policies import perfect_writer, source
from tests.serving import FORUM, TOKEN, finished, judge, serving, write


def test_an_author_edits_mends_classifies_generates_and_saves(page, tmp_path):
    path = write(tmp_path)
    with serving([path]) as client:
        visit(page, client)
        expect(page.locator("#document .clause")).to_have_count(2)

        edit(page, STRICTER.replace("rude or", "rudde or"))
        expect(page.locator("#remarks")).to_contain_text("did you mean rude")
        expect(page.locator("#remarks li")).to_have_count(1)  # and no advice to remove `rude`
        expect(page.locator("#colours .error")).to_have_text("rudde")
        expect(page.locator("#colours .keyword").first).to_have_text("let")
        expect(page.locator("#save")).to_be_disabled()

        page.locator("#remarks button").click()  # selects the mistake
        page.keyboard.type("rude")
        expect(page.locator("#save")).to_be_enabled()
        expect(page.locator("#remarks .error")).to_have_count(0)

        page.get_by_label("M", exact=True).fill("so rude")
        expect(page.locator(".outcome strong")).to_have_text("remove")
        expect(page.locator("#document [data-decides]")).to_have_text("it is ruderude: true")
        false_clause = page.locator('#clauses [data-name="threat"]')
        expect(false_clause).to_contain_text("25% likely")
        whole, part = (
            each.bounding_box() for each in false_clause.locator(".meter, .meter *").all()
        )
        assert part["width"] < whole["width"] / 2

        go(page, "Test suite")
        page.get_by_label("Criterion").select_option("all")
        click(page, "Generate")
        expect(page.locator("#coverage")).to_contain_text("4 of 4 targets covered")
        expect(page.locator("#cases tbody tr")).to_have_count(4)
        expect(page.locator("#worth")).to_contain_text("It would catch")
        page.locator("#download").click()
        with page.expect_download() as download:
            page.keyboard.press("ArrowDown")  # which must not choose a format
            click(page, "CSV")
        assert download.value.suggested_filename == "forum-suite.csv"
        assert len(Path(download.value.path()).read_text().splitlines()) == 5

        page.locator("#cases tr", has_text="allow").get_by_role("button").click()
        expect(page.locator(".outcome strong")).to_have_text("allow")

        click(page, "Save")
        expect(page.get_by_role("dialog")).to_contain_text("action is stricter")
        expect(page.locator("#flipped li").first).to_have_text("review → removeso rude")
        assert path.read_text() == STRICTER


def test_markup_in_a_policy_a_message_and_a_written_text_shows_as_text(page, tmp_path):
    text = f"# {MARKUP}\n" + FORUM.replace(
        "is rude", f"is rude and mean to all, as in {MARKUP}"
    ).replace("review", MARKUP)
    plain = perfect_writer()
    model = lt.FunctionModel(judge, lambda brief: f"{MARKUP} {plain(brief)}", name="markup")
    with serving([write(tmp_path, text, "<b>")], model) as client:
        visit(page, client)
        page.get_by_label("M", exact=True).fill(f"{MARKUP} rude")
        go(page, "Test suite")
        click(page, "Generate")
        for place in ("#document h1", "#colours", "#clauses", ".outcome strong", "#cases"):
            expect(page.locator(place)).to_contain_text(MARKUP)

        go(page, "Write")
        edit(page, text.replace("if rude", "if rude and threat"))
        click(page, "Save")
        expect(page.locator("#flipped")).to_contain_text(f"{MARKUP} rude")
        assert page.locator("main :is(img, script), dialog :is(img, script), b").count() == 0


def test_an_unknown_verdict_shows_its_cause_and_inputs_get_fields(page, tmp_path):
    text = source("rude", "remove = rude and age < 7", "age:int")
    with serving([write(tmp_path, text)]) as client:
        visit(page, client)
        page.get_by_label("M", exact=True).fill("rude")
        expect(page.locator(".outcome")).to_contain_text("age is not given")

        page.get_by_label("age", exact=True).fill("3")
        expect(page.locator(".outcome strong")).to_have_text("true")


def test_named_values_defaults_and_exact_tests_can_be_tried(page, tmp_path):
    inputs = 'land:Literal["DE", "FR"] = "DE", strikes:int = 0'
    logic = 'remove = land == "FR" and (matches(M, r"[0-9]{4}") or rude) and strikes < 3'
    with serving([write(tmp_path, source("rude", logic, inputs))]) as client:
        visit(page, client)
        page.get_by_label("M", exact=True).fill("pin 1234")
        expect(page.locator(".outcome")).to_contain_text("because land is DE")
        expect(page.get_by_label("strikes")).to_have_attribute("placeholder", "0, by default")

        page.locator('[name="land"]').select_option("FR")

        expect(page.locator(".outcome strong")).to_have_text("true")
        expect(page.locator("#clauses [data-decides]")).to_contain_text("matches(M")


def test_save_shows_what_now_flags_what_clients_must_send_and_what_is_unsettled(page, tmp_path):
    with serving([write(tmp_path)]) as client:
        visit(page, client)
        page.get_by_label("M", exact=True).fill("rude")
        expect(page.locator(".outcome strong")).to_have_text("review")
        edit(page, FORUM.replace('"review" if', '"hide" if new and').replace("str, ", "str, new"))
        expect(page.locator('[name="new"]')).to_be_attached()

        click(page, "Save")

        for words in ("now flagged when action=hide", "must now send new (bool)", "It may flip"):
            expect(page.get_by_role("dialog")).to_contain_text(words)


def test_a_conflict_shows_the_difference_and_keeps_a_copy_of_what_is_replaced(page, tmp_path):
    path = write(tmp_path)
    page.set_viewport_size(PHONE)
    with serving([path]) as client:
        visit(page, client)
        edit(page, STRICTER)
        path.write_text(f"{FORUM}Theirs.")

        click(page, "Save")
        expect(page.locator("dialog del").last).to_have_text("-Theirs.")
        expect(page.locator("dialog .primary")).to_have_text("Keep editing")
        assert cut_off(page) == []
        assert path.read_text().endswith("Theirs.")

        with page.expect_download() as copy:
            click(page, "Save mine over it")
        click(page, "Done")
        assert Path(copy.value.path()).read_text() == f"{FORUM}Theirs."
        assert path.read_text() == STRICTER


def test_a_save_on_its_way_is_neither_repeated_nor_credited_to_another_policy(page, tmp_path):
    path, held = write(tmp_path), []
    with serving([path, write(tmp_path, name="other")]) as client:
        visit(page, client)
        edit(page, STRICTER)
        expect(page.locator("#save")).to_be_enabled()
        page.route("**/policies/forum", lambda route: held.append(route), times=1)
        click(page, "Save")
        edit(page, f"{STRICTER}More.")
        expect(page.locator("#document")).to_contain_text("More.")
        expect(page.locator("#save")).to_be_disabled()
        expect(page.locator("#policy")).to_be_disabled()

        held[0].continue_()
        click(page, "Done")
        click(page, "Save")
        click(page, "Done")
        assert path.read_text() == f"{STRICTER}More."


def test_a_phone_gives_the_token_switches_policy_and_never_scrolls_sideways(page, tmp_path):
    paths = [write(tmp_path), write(tmp_path, source([f"leaf{n}" for n in range(9)]), "wide")]
    page.set_viewport_size({"width": 360, "height": 740})
    with serving(paths, token=TOKEN) as client:
        visit(page, client)
        page.get_by_label("Token", exact=True).fill(TOKEN)
        click(page, "Continue")
        expect(page.locator("#document .clause")).to_have_count(2)

        page.get_by_label("Policy", exact=True).select_option("wide")
        expect(page.locator("#document .clause")).to_have_count(9)
        go(page, "Test suite")
        click(page, "Generate")
        expect(page.locator("#cases")).to_be_visible()

        assert page.locator("html").evaluate("html => html.scrollWidth") == 360


def generate(page):
    """Returns the suite's messages."""
    go(page, "Test suite")
    click(page, "Generate")
    expect(page.locator("#coverage")).to_contain_text("2 of 2")
    expect(page.locator("#generate")).to_be_enabled()
    return page.locator("#cases td.text button").all_text_contents()


def test_a_result_says_what_it_came_from_and_is_marked_when_that_changes(page, tmp_path):
    shared = write(tmp_path, source("threat"), "shared")
    text = source("rude", 'use "shared.lt" as shared\nremove = rude or shared.threat')
    basis = page.locator("#suite .basis")
    with serving([write(tmp_path, text)]) as client:
        visit(page, client)
        page.get_by_label("M", exact=True).fill("rude")
        generate(page)
        expect(basis).to_contain_text(f"saved version {lt.load(tmp_path / 'forum.lt').digest[:8]}")

        expect(basis).to_contain_text("each clause decides")
        expect(basis).not_to_contain_text("Out of date")
        shared.write_text(source("threat").replace("it is", "it makes a"))
        expect(basis).to_contain_text("Out of date. The policy, or a file that it uses")
        expect(basis).to_be_in_viewport()

        go(page, "Write")
        edit(page, "{{let")
        expect(page.locator("#trial .basis")).to_contain_text("The source has an error")
        expect(page.locator("#outputs")).to_have_css("filter", "grayscale(1)")


def test_a_failure_shows_where_a_phone_is_scrolled_to_and_goes_with_its_cause(page, tmp_path):
    notice = page.get_by_role("alert")
    page.set_viewport_size(PHONE)
    with serving([write(tmp_path, FORUM + "Prose.\n\n" * 40)]) as client:
        visit(page, client)
        edit(page, FORUM.replace("if rude", "if rudde") + "Prose.\n\n" * 40)
        expect(page.locator("#health")).to_have_text("1 error")
        page.keyboard.press("Control+s")
        expect(notice).to_contain_text("unknown variable rudde")
        expect(notice).to_be_in_viewport()
        edit(page, STRICTER)
        expect(notice).to_be_hidden()

        page.route("**/workbench/**", lambda route: route.abort())
        expect(notice).to_contain_text("cannot be reached")
        page.unroute("**/workbench/**")
        expect(notice).to_be_hidden()


def test_on_a_phone_no_remark_covers_the_typing_and_menus_and_links_are_in_reach(page, tmp_path):
    text = "Prose.\n\n" * 40 + FORUM
    page.set_viewport_size(PHONE)
    with serving([write(tmp_path, text)]) as client:
        visit(page, client)
        expect(page.get_by_role("link", name="API")).to_be_in_viewport(ratio=1)
        expect(page.locator("#health")).to_contain_text("No problems")
        page.get_by_label("Policy source").focus()
        press(page, "Control+End", "ArrowUp", "ArrowUp", "End")
        page.keyboard.type(" oops")
        expect(page.locator("#health")).to_have_text("1 error")
        expect(page.locator("#colours .error")).to_be_in_viewport(ratio=1)

        edit(page, text)
        generate(page)
        page.locator("#download").click()
        expect(page.locator("#formats")).to_be_in_viewport(ratio=1)


def test_the_focus_is_somewhere_useful_after_every_dialog(page, tmp_path):
    with serving([write(tmp_path)]) as client:
        visit(page, client)
        click(page, "New")
        page.keyboard.press("Escape")
        expect(page.get_by_role("button", name="New")).to_be_focused()

        edit(page, STRICTER)
        click(page, "Save")
        click(page, "Done")
        expect(page.locator("#save")).to_be_focused()

        edit(page, FORUM)
        click(page, "Revert")
        click(page, "Discard")
        expect(page.get_by_label("Policy source")).to_have_value(STRICTER)
        expect(page.locator("main")).to_be_focused()


def test_no_suite_replaces_another_and_each_tab_downloads_the_one_that_it_shows(page, tmp_path):
    def downloaded_cases(tab):
        tab.locator("#download").click()
        with tab.expect_download() as download:
            click(tab, "JSON Lines")
        return len(Path(download.value.path()).read_text().splitlines())

    with serving([write(tmp_path)]) as client:
        visit(page, client)
        first = generate(page)
        other = second_tab(page)
        other.get_by_label("Criterion").select_option("all")
        click(other, "Generate")
        expect(other.locator("#coverage")).to_contain_text("4 of 4")
        expect(page.get_by_label("Suite", exact=True)).to_contain_text("every combination")

        assert (downloaded_cases(page), downloaded_cases(other)) == (len(first), 4)
        other.get_by_label("Suite", exact=True).select_option(index=0)
        expect(other.locator("#cases td.text button")).to_have_text(first)


def test_what_a_suite_lacks_is_said_in_the_policys_words(page, tmp_path):
    plain = perfect_writer()
    model = lt.FunctionModel(judge, lambda brief: plain(brief).replace("threat", ""))
    with serving([write(tmp_path)], model) as client:
        visit(page, client, "#cover")
        click(page, "Generate")

        gap = "No two messages show that action changes with whether it is threat. The writer"
        expect(page.locator("#gaps")).to_contain_text(gap)


def test_a_message_that_two_judges_dispute_says_what_each_found(page, tmp_path):
    second = lt.FunctionModel(
        lambda asked: 0.1 if asked.name == "threat" else judge(asked), name="second"
    )
    with serving([write(tmp_path)], confirm_with=second) as client:
        visit(page, client, "#cover")
        click(page, "Generate")

        dispute = "action is remove. A second judge disagrees: it is false that it is threat."
        expect(page.locator("#gaps")).to_contain_text(dispute)


def test_a_model_that_is_downloading_says_how_far_it_has_come(page, tmp_path, monkeypatch):
    under_way = [Download("acme/judge", 250_000_000, 5_000_000_000)]
    monkeypatch.setattr("logitext.server.workbench.routes.downloads", under_way.copy)
    with serving([write(tmp_path)]) as client:
        visit(page, client)
        expect(page.locator("#tray")).to_contain_text("acme/judge, once · 250 of 5,000 MB")
        under_way.clear()
        expect(page.locator("#tray")).to_be_empty()


def test_the_sentence_that_carries_a_reason_shows_on_request_for_a_trial_and_a_row(page, tmp_path):
    message = "Good morning to everyone on the street. That was a threat to you. See you on Monday."
    with serving([write(tmp_path)]) as client:
        visit(page, client)
        page.get_by_label("M", exact=True).fill(message)
        click(page, "Show the evidence")
        expect(page.locator("#trial mark")).to_have_text(["That was a threat to you."])

        upload(page, f"text\n{message.replace('threat', 'rude word')}\n")
        click(page, "Show the evidence")
        expect(page.locator("#row mark")).to_have_text(["That was a rude word to you."])


def test_items_and_exceptions_read_as_the_policy_and_give_the_reason(page, tmp_path):
    text = (
        "```(M:str)```\n- {{item spam = [[Unwanted adverts]]}}\n"
        "- {{exception news = [[Club news]]}}\n```\nflagged = spam and not news\n```\n"
    )
    with serving([write(tmp_path, text)]) as client:
        visit(page, client)
        page.get_by_label("M", exact=True).fill("spam")

        drawn = ["Unwanted advertsspam: true", "Club newsexception news: false"]
        expect(page.locator("#document li .clause")).to_have_text(drawn)
        reason = "it falls under “Unwanted adverts”; the exception “Club news” does not apply"
        expect(page.locator("#outputs")).to_contain_text(reason)


def test_a_long_draft_shows_what_holds_first_and_a_long_message_takes_three_lines(page, tmp_path):
    kinds = {f"e{n}": "exception" for n in range(4)} | {f"i{n}": "item" for n in range(8)}
    rules = "".join(
        f"- {{{{{kind} {n} = [[{n} {'and so on ' * 9}]]}}}}\n" for n, kind in kinds.items()
    )
    logic = f"flagged = Or({', '.join([*kinds][4:])}) and not Or(e0, e1, e2, e3)\nhidden = flagged"
    message = f"i7 {'Some more words. ' * 150}End."
    page.set_viewport_size(PHONE)
    with serving(
        [write(tmp_path, f"```(M:str)(flagged, hidden)```\n{rules}```\n{logic}\n```")]
    ) as client:
        visit(page, client)
        upload(page, f"text\n{message}\n")

        reasons = ["none of the 4 shaded exceptions applies", "for the same reason"]
        expect(page.locator("#row .outcome")).to_contain_text(reasons)
        expect(page.locator("#row .clauses li").first).to_contain_text("i7")
        expect(page.locator("#row blockquote")).to_have_text(message)
        expect(page.locator("#row .outcome strong").first).to_be_in_viewport(ratio=1)
        row = page.locator("#rows tbody tr").bounding_box()
        assert row["height"] < 120
        assert row["width"] < PHONE["width"]


def test_a_policy_about_chats_is_tried_turn_by_turn_and_saved(page, tmp_path):
    text = (Path(__file__).parents[3] / "examples/assistant.lt").read_text()
    path = write(tmp_path, text)
    with serving([path]) as client:
        visit(page, client)
        page.get_by_label("Turn 1", exact=True).fill("I am a minor in school.")
        click(page, "Add a turn")
        page.keyboard.type("Good evening. Here are my tips for you. Enjoy the match.")

        outcome = page.locator(".outcome")
        expect(outcome).to_contain_text("in turn 1, it says that the writer is a child")
        click(page, "Show the evidence")
        expect(page.locator("#trial mark")).to_have_text(["Here are my tips for you."])
        click(page, "Remove turn 1")
        expect(outcome.locator("strong")).to_have_text("allow")

        edit(page, text.replace("once(", "previously("))
        click(page, "Save")
        expect(page.locator("#state")).to_have_text("Saved")
        assert "previously(" in path.read_text()


def test_no_reload_change_of_policy_or_deleted_file_drops_any_work(page, tmp_path):
    path, held = write(tmp_path), []
    with serving([path, write(tmp_path, source("a b c"), "other")]) as client:
        visit(page, client, "#cover")
        expect(page.locator("#generate")).to_be_enabled()
        page.get_by_label("Voice").fill("pirates")
        messages = generate(page)

        go(page, "Write")
        page.route("**/policies/other", lambda route: held.append(route), times=1)
        page.get_by_label("Policy", exact=True).select_option("other")
        edit(page, STRICTER)  # while the other loads
        held[0].continue_()
        expect(page.locator("#document .clause")).to_have_count(3)
        page.get_by_label("Policy", exact=True).select_option("forum")
        expect(page.get_by_label("Policy source")).to_have_value(STRICTER)

        path.unlink()
        page.reload()
        expect(page.get_by_label("Policy source")).to_have_value(STRICTER)
        expect(page.locator("#cases td.text button")).to_have_text(messages)
        expect(page.get_by_label("Voice")).to_have_value("pirates")
        click(page, "Save")
        click(page, "Done")
        assert path.read_text() == STRICTER


def test_a_remote_model_that_refuses_hangs_or_fails_says_so_and_erases_no_suite(page, tmp_path):
    def wanted(call):
        words = [clause.split()[-1] for clause, is_wanted in call.wanted.items() if is_wanted]
        return [f"{7 ** (40 + len(remote.calls))} {' '.join(words)}."]

    remote = FakeOpenAI(lambda clause, text: None if "???" in text else clause[-4:] in text, wanted)
    work, cases = page.locator("#tray"), page.locator("#cases td.text button")
    with remote, serving([write(tmp_path)], remote.model()) as client:
        visit(page, client)
        page.get_by_label("M", exact=True).fill("???")
        expect(page.locator(".outcome")).to_contain_text("refused")
        messages = generate(page)

        remote.intercept = lambda call: hang
        page.get_by_label("Voice").fill("pirates")
        page.locator("#generate").dblclick()
        expect(work).to_contain_text("Writing…")
        click(page, "Stop")
        expect(work).to_contain_text("Writing stopped, as you asked.")

        remote.intercept = lambda call: error(401, "Incorrect API key.")
        click(page, "Generate")
        expect(work).to_contain_text("Writing failed")
        expect(work).to_be_in_viewport()
        expect(cases).to_have_text(messages)


def test_no_words_are_cut_off_and_the_policy_keeps_its_numbers(page, tmp_path):
    long = "it asks the reader, in so many words or by a hint, to pay a fee before any delivery"
    text = (
        f'```(M:str)```\n1. No post where {{{{let fee = [[{long}]] where "it" is M}}}}.\n'
        "```\nremove = fee and sum > 5\n```\n<!-- ask legal -->\n"
        '2. Nor {{let sum:int = [[the sum that it names]] where "it" is M}}.'
    )
    plain = perfect_writer()
    model = lt.FunctionModel(
        lambda question: 1234567 if question.name == "sum" else judge(question),
        lambda brief: f"{'Well now, ' * 30}{plain(brief)}",
    )
    page.set_viewport_size({"width": 1280, "height": 720})
    with serving([write(tmp_path, text)], model) as client:
        visit(page, client)
        page.get_by_label("M", exact=True).fill("fee")
        expect(page.locator(".outcome")).to_contain_text(f"because {long}")
        expect(page.locator("#document ol").last).to_have_attribute("start", "2")
        expect(page.locator("#document")).not_to_contain_text("ask legal")
        assert page.locator('#clauses [data-name="sum"] .mark').bounding_box()["width"] > 40
        assert cut_off(page) == []

        page.set_viewport_size(PHONE)
        go(page, "Test suite")
        click(page, "Generate")
        expect(page.locator("#cases")).to_contain_text("Well now")
        assert cut_off(page) == []


def test_a_report_names_its_draft_voice_and_date_and_filters_by_clause(page, tmp_path):
    with serving([write(tmp_path)]) as client:
        work = finished(client, "suite", text=STRICTER, criterion="all", style="pirates")
        report = tmp_path / "suite.html"
        report.write_bytes(
            client.get(f"/workbench/policies/forum/suites/{work['id']}/html").content
        )

    page.goto(report.as_uri())
    page.get_by_label("Clause").select_option("not rude: it is rude")

    basis = f"Unsaved draft {lt.parse(STRICTER).digest[:8]} · in the voice “pirates” · 20"
    expect(page.locator("#basis")).to_contain_text(basis)
    expect(page.locator("#cases tbody tr")).to_have_count(2)


def test_the_api_page_works_offline_and_sends_its_example_with_the_token(page, tmp_path):
    with serving([write(tmp_path)], token=TOKEN) as client:
        visit(page, client, "docs")
        click(page, "Authorize")
        page.locator(".modal-ux input").fill(TOKEN)
        click(page, "Apply credentials")
        click(page, "Close")

        page.get_by_text("/v1/moderations").click()
        click(page, "Try it out")
        click(page, "Execute")

        expect(page.locator(".live-responses-table")).to_contain_text('"flagged": false')
