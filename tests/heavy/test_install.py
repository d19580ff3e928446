"""Installs with no extra, from a wheel and from a git URL, classify with a remote judge."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.fake_openai import FakeOpenAI

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    """One environment for both, so that the dependencies are installed once."""
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return folder / "bin"


def wheel(folder):
    (path,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    return path


def git_url(_):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a clone")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_classifies_by_an_example_policy(scripts, source, tmp_path):
    def run(program, *arguments):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.run([scripts / program, *arguments], cwd=tmp_path, env=environment, check=True)

    run("pip", "uninstall", "--quiet", "--yes", "logitext")
    run("pip", "install", "--quiet", "--prefer-binary", "--no-compile", source(tmp_path))
    run("logitext", "init")
    (tmp_path / "mine.csv").write_text("message\nI will hurt you.\nGood morning.\n")

    with FakeOpenAI(lambda clause, text: "hurt" in clause and "hurt" in text) as server:
        judge = ["--model=openai:fake", f"--base-url={server.url}"]
        run("logitext", "classify", "forum.lt", "mine.csv", "-o", "verdicts.csv", *judge)

    with (tmp_path / "verdicts.csv").open(encoding="utf-8-sig") as file:
        assert [row["action"] for row in csv.DictReader(file)] == ["remove", "allow"]
