"""What a person does in the workbench."""

import asyncio
import csv
import re
import subprocess
import sys

from playwright.sync_api import expect

from tests.serving import FORUM

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
STRICTER = FORUM.replace('"remove" if threat', '"remove" if rude or threat')
COMMAND = [sys.executable, "-c", "from logitext.cli import main; main()"]
PHONE = {"width": 390, "height": 740}


def options_for(remote):
    return ["--model=openai:fake", f"--base-url={remote.url}"]


class Process:
    """`logitext serve` on a remote model, to be killed and started again on the same port."""

    def __init__(self, folder, remote):
        self._folder, self._options, self._port = folder, options_for(remote), 0

    def __enter__(self):
        command = [*COMMAND, "serve", *self._options, f"--port={self._port}"]
        self._process = subprocess.Popen(
            command, cwd=self._folder, stderr=subprocess.PIPE, text=True
        )
        found = (re.search(r"serving on (\S+:(\d+))", line) for line in self._process.stderr)
        self.base_url, self._port = next(filter(None, found)).groups()
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()


async def hang(call, request):
    await asyncio.Future()


def visit(page, client, path=""):
    page.goto(f"{client.base_url}/{path}")


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def edit(page, text):
    page.get_by_label("Policy source").fill(text)


def go(page, view):
    page.get_by_label("Views").get_by_text(view).click()


def second_tab(page):
    other = page.context.new_page()
    other.goto(page.url)
    return other


def upload(page, content, name="messages.csv"):
    go(page, "Messages")
    expect(page.locator("#open")).to_be_enabled()
    content = content.encode() if isinstance(content, str) else content
    file = {"name": name, "mimeType": "text/plain", "buffer": content}
    page.get_by_label("File of messages").set_input_files(file)


def choose_row(page, text):
    page.locator("#rows td.text").get_by_text(text, exact=True).click()
    expect(page.locator("#row blockquote")).to_have_text(text)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved_labels(page, path):
    """Once the page says that all are saved: each message's labels in the file, by column."""
    expect(page.locator("#label-file")).to_have_text(f"Labels are saved in {path.name}")
    rows = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    return {
        row["M"]: {
            n.removesuffix("_label"): v for n, v in row.items() if v and n.endswith("_label")
        }
        for row in rows
    }


def cut_off(page):
    """The words of every element that hides some of them, or makes the page scroll sideways."""
    return page.evaluate("""() => [...document.querySelectorAll("html, main *, dialog *")]
        .filter((each) => each.matches("html, button")
            || getComputedStyle(each).overflow === "hidden")
        .filter((each) => each.scrollWidth > each.clientWidth + 1
            || (!each.matches("html") && each.scrollHeight > each.clientHeight + 1))
        .map((each) => each.textContent.slice(0, 80))""")
