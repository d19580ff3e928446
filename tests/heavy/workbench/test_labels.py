"""No label is lost or given to the wrong thing, whatever else happens, in a real Chromium."""

import asyncio
import json
import random
import re
import subprocess

from playwright.sync_api import expect

import logitext as lt
from tests.fake_openai import FakeOpenAI
from tests.heavy.workbench.browsing import (
    COMMAND,
    MARKUP,
    PHONE,
    STRICTER,
    Process,
    choose_row,
    click,
    cut_off,
    edit,
    go,
    options_for,
    press,
    saved_labels,
    second_tab,
    upload,
    visit,
)
from tests.serving import FORUM, judge, serving, write

LISTED = FORUM.replace("[[it is rude]]", "[[it is {{forsome [[rude]] or [[loud]]}}]]")
SWAPPED = LISTED.replace("[[rude]] or [[loud]]", "[[loud]] or [[rude]]")
VALUES = ["remove", "review", "allow"]


def by_last_word(clause, text):
    return 0.9 if clause.split()[-1] in text else 0.2


def test_labels_are_made_by_keyboard_from_the_least_sure_row_and_undone(page, tmp_path):
    selected = page.locator("#row blockquote")
    with serving([write(tmp_path)]) as client:
        visit(page, client)
        upload(page, f"text\nthreat\nrude\n{MARKUP}\n???\n")
        expect(selected).to_have_text("???")
        expect(page.locator("#rows td.text")).to_have_text(["???", MARKUP, "rude", "threat"])
        expect(page.locator("#rows .pill")).to_have_count(4)

        press(page, "3", "Enter", "1", "z")
        expect(selected).to_have_text("rude")
        press(page, "ArrowDown", "c", "Space", "Enter")  # Enter must not undo the correction.

        assert saved_labels(page, tmp_path / "forum.labels.csv") == {
            "???": {"action": "allow"},
            MARKUP: {"action": "allow"},
            "threat": {"action": "remove", "threat": "false"},
        }
        click(page, "Sort again")
        expect(selected).to_have_text("rude")
        page.reload()
        page.get_by_label("Rows").select_option("wrong")
        expect(page.locator("#rows td.text")).to_have_text(["???"])


def test_a_slow_judge_moves_no_selection_and_erases_no_error(page, tmp_path):
    async def slow(question):
        while question.texts["M"] not in released:
            await asyncio.sleep(0.01)
        return judge(question)

    released, path, selected = {"threat"}, write(tmp_path), page.locator("#row blockquote")
    page.set_viewport_size(PHONE)
    with serving([path], lt.FunctionModel(slow)) as client:
        visit(page, client)
        upload(page, "text\nthreat\nfine\nrude\n???\n")
        expect(page.locator("#tray")).to_contain_text("1 of 4 messages")
        expect(page.locator("#tray progress")).to_be_in_viewport(ratio=1)
        expect(page.locator("#rows .pill")).to_have_count(1)
        press(page, "1", "ArrowDown")  # With no row selected, the first key labels nothing.
        expect(selected).to_have_text("threat")
        upload(page, '{"text": "a"}\n{"text": \n{"text": "b"}\n', "broken.jsonl")
        expect(page.get_by_role("alert")).to_contain_text("broken.jsonl")

        released |= {"fine", "rude", "???"}
        expect(page.locator("#rows .pill")).to_have_text(["remove", "allow", "review", "unknown"])
        path.write_text(STRICTER)
        expect(page.locator("#rows .pill")).to_have_text(["remove", "allow", "remove", "unknown"])

        expect(page.get_by_role("alert")).to_contain_text("broken.jsonl")
        press(page, "2")
        assert saved_labels(page, tmp_path / "forum.labels.csv") == {"threat": {"action": "review"}}


def test_a_correction_stays_with_its_words_when_items_change_places(page, tmp_path):
    path, loud = write(tmp_path, LISTED), page.get_by_label("Correct: it is loud")
    with serving([path]) as client:
        visit(page, client)
        upload(page, "text\nfine\n")
        expect(page.locator("#row .outcome")).to_be_visible()
        loud.click()
        press(page, "Enter")
        saved_labels(page, tmp_path / "forum.labels.csv")

        path.write_text(SWAPPED)

        expect(page.locator("#row .clauses li").nth(1)).to_contain_text("it is loud")
        expect(page.locator("#row .correction")).to_have_text(["Mark true", "✓ true", "Mark true"])
        expect(page.locator("#rows td.label")).to_have_text("✓ allow")


def test_on_a_phone_the_message_is_in_sight_with_the_buttons_that_label_it(page, tmp_path):
    texts = [f"message {n} {'and so on ' * (n % 4 * 12)}".strip() for n in range(30)]
    page.set_viewport_size(PHONE)
    with serving([write(tmp_path)]) as client:
        visit(page, client)
        upload(page, "\n".join(["text", *texts]))
        expect(page.locator("#row .outcome")).to_be_visible()

        for text in (texts[23], texts[2]):
            choose_row(page, text)
            for part in ("#row .message", "#row .choices"):
                expect(page.locator(part)).to_be_in_viewport(ratio=1)
        assert cut_off(page) == []


def test_two_tabs_share_labels_and_neither_puts_a_message_under_the_others_keys(page, tmp_path):
    with serving([write(tmp_path)]) as client:
        visit(page, client)
        upload(page, "text\nrude\n")
        expect(page.locator("#row .outcome")).to_be_visible()
        other = second_tab(page)
        expect(other.locator("#row .outcome")).to_be_visible()

        click(page, "Correct: it is rude")
        press(other, "1")
        expect(page.locator("#rows td.label")).to_have_text("✗ remove")
        expect(other.get_by_label("Correct: it is rude")).to_have_text("✓ false")
        press(page, "z")
        expect(other.get_by_label("Correct: it is rude")).to_have_text("Mark false")

        upload(other, "text\nthreat\n", "other.csv")
        expect(page.get_by_role("alert")).to_contain_text("other.csv was opened elsewhere")
        expect(page.locator("#rows .pill")).to_have_text(["remove"])
        press(page, "3")
        assert saved_labels(page, tmp_path / "forum.labels.csv") == {"rude": {"action": "remove"}}
        expect(page.locator("#file")).to_have_text("other.csv · 1 row · 0 labelled")
        click(page, "Open all your labels")
        expect(page.locator("#file")).to_have_text("forum.labels.csv · 1 row · 1 labelled")


def test_a_label_that_cannot_be_written_waits_and_can_go_to_another_file(page, tmp_path):
    with serving([write(tmp_path)]) as client:
        visit(page, client)
        upload(page, "text\nrude\n")
        expect(page.locator("#row .outcome")).to_be_visible()
        (tmp_path / "forum.labels.csv").mkdir()

        press(page, "1")

        expect(page.get_by_role("alert")).to_contain_text("1 label could not be saved")
        expect(page.locator("#label-file")).to_have_text("1 label not saved yet")
        click(page, "Use another file")
        page.get_by_label("File name").fill("mine.csv")
        press(page, "Enter")
        assert saved_labels(page, tmp_path / "mine.csv") == {"rude": {"action": "remove"}}
        expect(page.get_by_role("alert")).to_have_count(0)


def test_labels_under_a_name_that_changed_overnight_are_offered_back(page, tmp_path):
    (tmp_path / "forum.labels.csv").write_text("M,step_label,labelled_at\nrude,remove,2020\n")
    with serving([write(tmp_path)]) as client:
        visit(page, client)
        upload(page, "text\nrude\n")

        click(page, "Use them for action")
        click(page, "Move them")

        expect(page.locator("#rows td.label")).to_have_text("✗ remove")
        expect(page.locator("#notes .failure, #notes .caution")).to_have_count(0)


def test_a_files_own_encoding_and_words_for_labels_can_be_named(page, tmp_path):
    with serving([write(tmp_path)]) as client:
        visit(page, client)
        upload(page, "text,label\ncafé,ham\nthreat,spam\nrude,review\n".encode("cp1252"))
        click(page, "File settings")
        page.get_by_label("Encoding").fill("cp1252")
        click(page, "Open it")
        expect(page.locator("#file")).to_have_text("messages.csv · 3 rows · 1 labelled")

        click(page, "Say what they mean")
        page.get_by_label("spam").select_option(label="action is remove")
        page.get_by_label("ham").select_option(label="action is allow")
        click(page, "Use these")

        go(page, "Scores")
        expect(page.locator("#scored")).to_have_text("on 3 labelled rows")
        expect(page.locator(".big b").first).to_have_text("100%")


def test_a_held_out_file_is_scored_alone_and_a_cell_opens_as_many_rows_as_it_counts(page, tmp_path):
    (tmp_path / "forum.labels.csv").write_text(
        "M,action_label,labelled_at\nrude,remove,2020\nearlier,allow,2020\n"
    )
    with serving([write(tmp_path)]) as client:
        visit(page, client)
        upload(page, "text,label\nrude,\nrude,\nrude,\nfine,allow\nodd,dunno\n")
        expect(page.locator("#file")).to_have_text("messages.csv · 3 rows · 2 labelled")
        go(page, "Scores")
        expect(page.locator("#scored")).to_have_text("on 2 labelled rows")

        click(page, "1 labelled remove, judged review")

        expect(page.locator("#rows td.text")).to_have_text(["rude ×3"])


def test_a_killed_server_loses_no_policy_edit_or_label_even_of_a_tab_that_closes(page, tmp_path):
    with FakeOpenAI(by_last_word) as remote:
        remote.intercept = lambda call: None if call.text else "No idea."
        server = Process(tmp_path, remote)
        with server:
            visit(page, server)
            click(page, "Start a policy")
            page.get_by_label("Name", exact=True).fill("chat")
            page.get_by_label("Rules").fill("Be kind.")
            click(page, "Draft it")
            edit(page, FORUM)
            click(page, "Save")
            expect(page.locator("#state")).to_have_text("Saved")
            edit(page, STRICTER)
            upload(page, "text\none\ntwo\nthree\nfour\n")
            choose_row(page, "one")
            press(page, "1")
            saved_labels(page, tmp_path / "chat.labels.csv")
            other = second_tab(page)
            choose_row(other, "four")

        press(page, "2", "2", "z")
        press(other, "3")
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        expect(page.locator("#label-file")).to_have_text("2 labels not saved yet")
        expect(other.locator("#label-file")).to_have_text("1 label not saved yet")
        other.close()
        expect(page.locator("#label-file")).to_have_text("3 labels not saved yet")

        with server:
            assert saved_labels(page, tmp_path / "chat.labels.csv") == {
                "one": {"action": "remove"},
                "two": {"action": "review"},
                "four": {"action": "allow"},
            }
            expect(page.locator("#file")).to_have_text("messages.csv · 4 rows · 3 labelled")
            expect(page.locator("#row blockquote")).to_have_text("three")
            expect(page.get_by_role("alert")).to_have_count(0)

        tomorrow = page.context.new_page()
        page.close()
        with server:
            visit(tomorrow, server)
            expect(tomorrow.get_by_label("Policy source")).to_have_value(STRICTER)
            go(tomorrow, "Messages")
            expect(tomorrow.locator("#no-messages")).to_contain_text("worked on messages.csv")
            click(tomorrow, "Open your labels in chat.labels.csv")
            expect(tomorrow.locator("#rows td.label")).to_have_count(3)


class Walk:
    """A person at the page, with their own note of what the labels should be."""

    def __init__(self, page, seed):
        self.page, self.random = page, random.Random(seed)
        self.labels, self.history = {}, []
        self.text, self.output = LISTED, "action"

    def selected(self):
        expect(self.page.locator("#range")).not_to_have_text("Searching…")
        if self.page.locator("#range").inner_text() == "No row matches.":
            self.page.get_by_label("Rows").select_option("")
            return self.selected()
        expect(self.page.locator("#row .outcome")).to_be_visible()
        return self.page.locator("#row blockquote").inner_text()

    def change(self, keys, **labels):
        message = self.selected()
        before = self.labels.get(message, {})
        self.history.append((message, before))
        self.labels[message] = {n: value for n, value in (before | labels).items() if value}
        press(self.page, *keys)

    def label(self):
        number = self.random.randrange(3)
        self.change([str(number + 1)], output=VALUES[number])

    def agree(self):
        self.selected()
        self.change(["Enter"], output=self.page.locator("#row .outcome strong").inner_text())

    def correct(self):
        clause = f"it is {self.random.choice(['rude', 'loud'])}"
        self.selected()
        button = self.page.get_by_label(f"Correct: {clause}")
        self.change([], **{f"rude: {clause}": button.inner_text().partition("Mark ")[2]})
        button.click()

    def clear(self):
        if labels := self.labels.get(self.selected()):
            self.change(["Backspace"], **dict.fromkeys(labels))

    def undo(self):
        self.selected()
        press(self.page, "z")
        if self.history:
            message, self.labels[message] = self.history.pop()

    def move(self):
        self.selected()
        press(self.page, self.random.choice(["ArrowUp", "ArrowDown"]))

    def filter(self):
        only = self.random.choice(["", "labelled", "unlabelled", "wrong"])
        self.page.get_by_label("Rows").select_option(only)

    def edit(self):
        """Swap a list's items, and perhaps rename the output."""
        self.text = SWAPPED if self.text == LISTED else LISTED
        self.output = self.random.choice(["action", "step"])
        text = self.text.replace("action", self.output)
        go(self.page, "Write")
        edit(self.page, text)
        click(self.page, "Save")
        click(self.page, "Done")
        go(self.page, "Messages")
        self.page.locator("#messages").get_by_role("button", name=re.compile("^Judge ")).click()
        expect(self.page.locator("#rows th").nth(2)).to_have_text(self.output)
        expect(self.page.locator("#messages .basis")).to_contain_text(lt.parse(text).digest[:8])
        expect(self.page.locator("#tray")).to_have_text("")
        self.selected()
        first_item = "it is rude" if self.text == LISTED else "it is loud"
        expect(self.page.locator("#row .clauses li").nth(1)).to_contain_text(first_item)
        expect(self.page.locator("#rows td.text + td", has_text="…")).to_have_count(0)


def test_after_a_random_walk_the_page_the_file_and_the_test_command_agree(page, tmp_path):
    texts = [f"{word} {n}" for word in ("threat", "rude", "loud", "fine") for n in range(3)]
    path, file, walk = write(tmp_path, LISTED), tmp_path / "forum.labels.csv", Walk(page, seed=7)
    steps = [walk.label] * 20 + [walk.agree, walk.correct, walk.undo, walk.move, walk.filter] * 8
    steps += [walk.clear, walk.edit] * 4
    walk.random.shuffle(steps)
    with FakeOpenAI(by_last_word) as remote, serving([path], remote.model()) as client:
        visit(page, client)
        upload(page, "\n".join(["text", *texts, *texts[::5]]))
        click(page, "Judge 12 messages")
        expect(page.locator("#rows .pill")).to_have_count(12)

        for step in steps:
            step()

        assert saved_labels(page, file) == {
            message: {name.replace("output", walk.output): value for name, value in labels.items()}
            for message, labels in walk.labels.items()
            if labels
        }
        expected = [walk.labels.get(text, {}).get("output", "") for text in texts]
        page.get_by_label("Rows").select_option("")
        page.get_by_label("Order").select_option("file")
        expect(page.locator("#rows td.text")).to_contain_text(texts)
        shown = [re.compile(f"^[✓✗] {label}$" if label else "^$") for label in expected]
        expect(page.locator("#rows td.label")).to_have_text(shown)

        command = [*COMMAND, "test", path, file, "--json", *options_for(remote)]
        tested = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
        assert tested["rows"] == sum(map(bool, expected)) > 5
        expect(page.locator("#rows td.wrong")).to_have_count(len(tested["wrong"]))
        go(page, "Scores")
        expect(page.locator("#scored")).to_have_text(f"on {tested['rows']} labelled rows")
        accuracy = 1 - len(tested["wrong"]) / tested["rows"]
        expect(page.locator(".big b").first).to_have_text(f"{int(100 * accuracy + 0.5)}%")
