"""The command's small parts, and the package as it is installed."""

import ast
import json
import re
import subprocess
import sys
import tokenize
import tomllib
import zipfile
from collections import Counter
from contextlib import suppress
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from click.testing import CliRunner
from hatchling.builders.wheel import WheelBuilder

from logitext.cli import main
from tests.fake_openai import FakeOpenAI
from tests.policies import source

ROOT = Path(__file__).parent.parent
LAYERS = [
    ["language", "concurrency"],
    ["logic", "models"],
    ["classifying", "texts"],
    ["solver", "tables"],
    ["coverage"],
    ["monitor"],
    ["analysis"],
    ["tuning", "reports"],
    ["cluster"],
    ["api"],
    ["server", "lsp", "mcp"],
    ["cli"],
]
EXTRAS = {
    "local": "models/local",
    "server": "server",
    "ray": "cluster",
    "lsp": "lsp",
    "mcp": "mcp.py",
}
"""The part of the package that may import what each extra installs."""
LOADED_BY_OTHERS = {"fastapi-offline"}  # the files of Swagger UI


def python(code, folder=ROOT):
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.fixture
def check(tmp_path):
    (tmp_path / "p.lt").write_text(source("rude quoted", "remove = rude and not quoted"))

    def judge(clause, text):
        return 0.9 if clause.split()[-1] in text else 0.2

    with FakeOpenAI(judge, lambda _: ["How rude \x1b[2J"]) as server:
        start = ["check", str(tmp_path / "p.lt"), "--model=openai:m", f"--base-url={server.url}"]
        yield lambda *arguments: CliRunner().invoke(main, [*start, *arguments])


def test_check_says_what_decided_a_verdict_and_what_would_flip_it(check):
    assert check("--set", "M=so rude").stdout.splitlines() == [
        "remove: true (confidence 0.72)",
        "  because",
        "    rude    true   p=0.90   it is rude",
        "    quoted  false  p=0.20   it is quoted",
        "  it would change with",
        "    quoted  true   p=0.20   it is quoted",
    ]


def test_check_writes_a_text_that_cannot_steer_the_terminal(check):
    assert check("--set", "remove=yes").stdout.startswith("M: How rude \\x1b[2J\n")


def test_check_gives_programs_the_same_as_json(check):
    record = json.loads(check("--set", "M=fine", "--json").stdout)

    assert record["values"] == {"M": "fine", "rude": False, "quoted": False, "remove": False}
    assert record["outputs"]["remove"]["flip"] == {"rude": True}
    assert record["audit"]["format"] == 2


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--set", "M=fine", "--set", "remove=true"], 1, "rude=False (judged)"),
        (["--set", "rud=true"], 2, "did you mean `rude`"),
        (["--set", "M"], 2, "has no `=`"),
        (["--set", "M=fine", "--max-requests", "0"], 3, "budget"),
    ],
)
def test_the_exit_status_tells_no_from_bad_input_from_incomplete(check, arguments, status, message):
    result = check(*arguments)

    assert result.exit_code == status
    assert message in result.output


def test_init_keeps_a_file_that_exists(tmp_path):
    (tmp_path / "forum.lt").write_text("mine")

    CliRunner().invoke(main, ["init", str(tmp_path)])

    assert (tmp_path / "forum.lt").read_text() == "mine"
    assert (tmp_path / "messages.csv").exists()


def test_the_wheel_carries_the_grammar_and_the_examples(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path)

    output = python(
        "import logitext as lt, logitext.cli\n"
        "logitext.cli.main(['init', 'demo'], standalone_mode=False)\n"
        "print(lt.__file__, lt.load('demo/forum.lt').outputs)",
        tmp_path,
    )

    assert f"{tmp_path / 'logitext' / '__init__.py'} ('action',)" in output


def test_starting_up_loads_nothing_heavy():
    heavy = {"aiohttp", "numpy", "onnxruntime", "openai", "pandas", "torch", "z3"}

    start = "import sys, logitext.cli.classify; from logitext import *"

    assert python(f"{start}; print({heavy} & set(sys.modules))") == "set()\n"


def test_a_missing_extra_gives_the_command_that_installs_it():
    output = python(
        "import sys, logitext.cli; sys.modules['onnxruntime'] = None\n"
        "logitext.cli.main(['check', 'examples/forum.lt', '--set', 'M=hello'])"
    )

    assert output.endswith('-m pip install --prefer-binary "logitext[local]"\n')
    assert "Traceback" not in output


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_no_pattern_is_possessive_as_python_before_3_11_5_matches_those_wrongly():
    for path in (ROOT / "logitext").rglob("*.py"):
        with path.open("rb") as file:
            tokens = [token.string for token in tokenize.tokenize(file.readline)]
        for raw in filter(re.compile("f?rf?[\"'].").match, tokens):
            with suppress(re.error):  # a piece of a pattern
                parsed = repr(re._parser.parse(raw))
                assert "POSSESSIVE" not in parsed, path


def test_imports_run_one_way_and_one_module_knows_z3():
    level = {package: number for number, layer in enumerate(LAYERS) for package in layer}
    for path in (ROOT / "logitext").rglob("*.py"):
        own = path.relative_to(ROOT / "logitext").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import) and "z3" in [alias.name for alias in node.names]:
                assert path.name == "sat.py"
            if isinstance(node, ast.ImportFrom) and own in level:
                top, used, *_ = f"{node.module}.".split(".")
                used = used or node.names[0].name
                assert top != "logitext" or used == own or level.get(used, -1) < level[own], path


def declared(extra=None):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = project["optional-dependencies"][extra] if extra else project["dependencies"]
    return {canonical(re.match(r"[\w.-]+", line)[0]) for line in lines}


def canonical(name):
    return name.lower().replace("_", "-")


@pytest.fixture(scope="module")
def imported():
    """The distributions that the package imports, by the extra whose folder does so."""
    providers, package = packages_distributions(), ROOT / "logitext"
    found = {extra: set() for extra in (None, *EXTRAS)}
    for path in package.rglob("*.py"):
        extra = next((e for e in EXTRAS if path.is_relative_to(package / EXTRAS[e])), None)
        nodes = list(ast.walk(ast.parse(path.read_text())))
        modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        modules += [a.name for node in nodes if isinstance(node, ast.Import) for a in node.names]
        for top in {module.partition(".")[0] for module in modules}:
            if top not in {*sys.stdlib_module_names, "logitext"}:
                found[extra].add(canonical(providers.get(top, [top])[0]))
    return found


@pytest.mark.parametrize("extra", [None, *EXTRAS])
def test_every_import_is_declared_where_it_is_needed(imported, extra):
    assert imported[extra] - declared() - declared(extra) == set()


@pytest.mark.parametrize("extra", [None, *EXTRAS])
def test_every_declared_dependency_is_imported(imported, extra):
    assert declared(extra) - imported[extra] - LOADED_BY_OTHERS == set()


def test_readers_and_reports_run_nothing():
    running = {"asyncio", "threading", "Run", "Options", "CheckOptions", "resolve_model"}
    running |= {"Judge", "Classification", "Monitor", "Cover"}
    for path in [*ROOT.glob("logitext/tables/*.py"), *ROOT.glob("logitext/reports/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            assert not isinstance(node, ast.AsyncFunctionDef), path
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert running.isdisjoint(alias.name for alias in node.names), path


def test_no_class_name_is_used_twice():
    sources = "".join(path.read_text() for path in (ROOT / "logitext").rglob("*.py"))
    names = Counter(re.findall(r"(?m)^ *class (\w+)[(:]", sources))

    assert {name for name, uses in names.items() if uses > 1} <= set()
