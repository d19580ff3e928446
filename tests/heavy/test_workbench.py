"""The workbench in a real Chromium, found on PATH."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import logitext as lt
from tests.policies import perfect_writer, source
from tests.serving import FORUM, TOKEN, judge, serving, write

# Without these, Chromium calls home.
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
STRICTER = FORUM.replace('"remove" if threat', '"remove" if rude or threat')


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need Chromium on PATH; on Debian, `apt-get install chromium`"
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """A test fails if its page raises, breaks its security policy, or calls another site."""
    troubles = []

    def watch_console(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            troubles.append(message.text)

    def watch_request(request):
        if not request.url.removeprefix("blob:").startswith("http://127.0.0.1:"):
            troubles.append(request.url)

    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", watch_console)
        page.on("request", watch_request)
        yield page
    assert not troubles


def visit(page, client, path=""):
    page.goto(f"{client.base_url}/{path}")


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def edit(page, text):
    page.get_by_label("Policy source").fill(text)


def test_an_author_edits_mends_classifies_generates_and_saves(page, tmp_path):
    path = write(tmp_path)
    with serving([path]) as client:
        visit(page, client)
        expect(page.locator("#document .clause")).to_have_count(2)

        edit(page, STRICTER.replace("rude or", "rudde or"))
        expect(page.locator("#remarks")).to_contain_text("did you mean rude")
        expect(page.locator("#colours .error")).to_have_text("rudde")
        expect(page.locator("#save")).to_be_disabled()

        page.locator("#remarks button").click()  # selects the mistake
        page.keyboard.type("rude")
        expect(page.locator("#save")).to_be_enabled()
        expect(page.locator("#remarks .error")).to_have_count(0)

        page.get_by_label("M", exact=True).fill("so rude")
        expect(page.locator(".outcome strong")).to_have_text("remove")
        expect(page.locator("#document [data-decides]")).to_have_text("it is ruderude ✓ 90%")
        expect(page.locator('#clauses [data-name="threat"]')).to_contain_text("75%")

        page.get_by_label("Criterion").select_option("all")
        click(page, "Generate")
        expect(page.locator("#coverage")).to_contain_text("4 of 4 targets covered")
        expect(page.locator("#cases tbody tr")).to_have_count(4)
        with page.expect_download() as download:
            page.get_by_label("Download").select_option("csv")
        assert download.value.suggested_filename == "forum-suite.csv"
        assert len(Path(download.value.path()).read_text().splitlines()) == 5

        page.locator("#cases tr", has_text="allow").get_by_role("button").click()
        expect(page.locator(".outcome strong")).to_have_text("allow")

        click(page, "Save")
        expect(page.get_by_role("dialog")).to_contain_text("action is stricter")
        expect(page.locator("#flipped li").first).to_have_text("review → removeso rude")
        assert path.read_text() == STRICTER


def test_markup_in_a_policy_a_message_and_a_written_text_shows_as_text(page, tmp_path):
    text = f"# {MARKUP}\n" + FORUM.replace("it is rude", MARKUP).replace("review", MARKUP)
    plain = perfect_writer()
    model = lt.FunctionModel(judge, lambda brief: f"{MARKUP} {plain(brief)}", name="markup")
    with serving([write(tmp_path, text, "<b>")], model) as client:
        visit(page, client)
        page.get_by_label("M", exact=True).fill(f"{MARKUP} rude")
        click(page, "Generate")
        for place in ("#document h1", "#colours", "#clauses", ".outcome strong", "#cases"):
            expect(page.locator(place)).to_contain_text(MARKUP)

        edit(page, text.replace("if rude", "if rude and threat"))
        expect(page.locator("#outdated")).to_be_visible()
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


def test_an_edit_made_elsewhere_is_overwritten_only_on_request(page, tmp_path):
    path = write(tmp_path)
    with serving([path]) as client:
        visit(page, client)
        edit(page, STRICTER)
        path.write_text(f"{FORUM}Theirs.")

        click(page, "Save")
        expect(page.get_by_role("dialog")).to_contain_text("Someone has changed the file")
        assert path.read_text().endswith("Theirs.")

        click(page, "Save mine over it")
        click(page, "Done")
        assert path.read_text() == STRICTER


def test_a_save_on_its_way_is_neither_repeated_nor_credited_to_another_policy(page, tmp_path):
    path, held = write(tmp_path), []
    with serving([path, write(tmp_path, name="other")]) as client:
        visit(page, client)
        edit(page, STRICTER)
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
        click(page, "Generate")
        expect(page.locator("#cases")).to_be_visible()

        assert page.locator("html").evaluate("html => html.scrollWidth") == 360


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
