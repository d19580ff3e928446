"""Run the examples in the docs, page by page, against a server on loopback."""

import itertools
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.cli import main
from tests.fake_openai import FakeOpenAI

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(`{3,4})(\w*)\n(.*?)^\1$", re.MULTILINE | re.DOTALL)


def code_word(clause):
    """A stand-in for a clause that a text can hold without echoing it."""
    return f"<{sum(map(ord, clause)):x}>"


@pytest.fixture
def newcomer(tmp_path, monkeypatch):
    numbers = itertools.count()

    def write(call):
        words = [code_word(clause) for clause, wanted in call.wanted.items() if wanted]
        return [" ".join([str(7 ** (60 + next(numbers)))[-40:], *words])]

    with FakeOpenAI(lambda clause, text: code_word(clause) in text, write) as server:
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("LOGITEXT_MODEL", "openai:fake")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        CliRunner().invoke(main, ["init"])
        yield


@pytest.mark.usefixtures("newcomer")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page):
    namespace = {}
    for _, language, code in BLOCK.findall(page.read_text()):
        if language == "lt":
            assert lt.parse(code).outputs
        elif language == "python":
            exec(code, namespace)
        elif language == "sh":
            for line in re.findall(r"^logitext (.*)", code.replace("\\\n", ""), re.MULTILINE):
                arguments = shlex.split(line, comments=True)
                result = CliRunner().invoke(main, arguments, catch_exceptions=False)
                expected = 1 if "--min-accuracy" in line else 0  # this judge is no good
                assert result.exit_code == expected, (line, result.output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
