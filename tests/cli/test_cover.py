"""`logitext cover` and the suites that it writes, against a server on loopback."""

import asyncio
import base64
import hashlib
import json
import os
import random
import re
import signal
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

import logitext as lt
from logitext.classifying.values import read_truth
from logitext.cli import main
from logitext.reports.suites.files import SuiteFile
from logitext.reports.suites.records import Suite
from logitext.tables.reading import read_table
from tests.fake_openai import FAULTS, FakeOpenAI, error
from tests.policies import perfect_model, source

POLICY = source("rude threat quoted", "remove = (rude or threat) and not quoted")


def leaf_of(clause):
    return clause.split()[2].strip(".")


def by_words(clause, text):
    return leaf_of(clause) in text.split()


def writer(dress="{}", adding=lambda leaves: []):
    """Names the wanted leaves, among enough other words that no text is a copy of another."""
    noise = random.Random(0)

    def write(call):
        leaves = [leaf_of(clause) for clause, value in call.wanted.items() if value]
        filler = ["".join(noise.choices("bcdfgkmpvxz", k=6)) for _ in range(6)]
        return [dress.replace("{}", " ".join([*filler[:3], *leaves, *adding(leaves), *filler[3:]]))]

    return write


@pytest.fixture
def server():
    with FakeOpenAI(judge=by_words, write=writer()) as running:
        yield running


@pytest.fixture
def cover(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, policy=POLICY):
        Path("policy.lt").write_text(policy)
        model = ["--model", "openai:fake", "--base-url", server.url]
        command = ["cover", "policy.lt", *model, *arguments]
        return CliRunner().invoke(main, command, catch_exceptions=False)

    return run


def rows_of(name):
    return [row.cells for row in read_table(name)]


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def json_in(name):
    return json.loads(Path(name).read_text(encoding="utf-8"))


def is_removed(text):
    words = text.split()
    return ("rude" in words or "threat" in words) and "quoted" not in words


def test_people_get_each_message_under_its_verdict_and_then_the_report(cover):
    result = cover()

    lines = result.stdout.splitlines()
    assert len(lines) == 8
    for verdict, text in zip(lines[::2], lines[1::2], strict=True):
        assert verdict.startswith(f"remove={str(is_removed(text)).lower()}  (")
        assert text.startswith("  M: ")
    report, score, caveat, usage = result.stderr.splitlines()
    assert score == "the suite would catch 7 of 7 small mistakes in the logic (100%)"
    assert caveat.startswith("no independent judge confirmed")
    assert report == "mcdc: covered 3 of 3 possible targets"
    assert usage.startswith("4 cases in ")
    assert result.exit_code == 0


def test_every_kind_of_table_holds_the_same_labelled_rows(cover):
    names = [f"suite.{ending}" for ending in ("csv", "tsv", "xlsx", "jsonl", "json")]

    result = cover(*(f"--output={name}" for name in names), "--json")

    expected = [(row["M"], is_removed(row["M"])) for row in records(result)]
    assert len(expected) == 4
    for name in names:
        rows = rows_of(name)
        assert list(rows[0]) == ["case", "M", "remove", "leaves", "covers", "source"]
        assert [(row["M"], read_truth(row["remove"])) for row in rows] == expected


def test_a_suite_that_is_fed_back_is_judged_afresh(cover):
    cover("-o", "suite.csv", "-o", "suite.jsonl")
    blind = lt.FunctionModel(lambda question: False)

    for rows in map(rows_of, ["suite.csv", "suite.jsonl"]):
        assert any(read_truth(row["remove"]) for row in rows)
        assert not any(v["remove"] for v in lt.classify(lt.parse(POLICY), rows, model=blind))


@pytest.mark.parametrize("name", ["suite.csv", "suite.jsonl"])
def test_a_suites_own_columns_are_never_guessed_to_be_the_message(cover, name):
    cover("-o", name)
    renamed = lt.parse(POLICY.replace("M", "post"))
    # Messages of one word leave the suite's descriptions as its only prose.
    rows = [row | {"M": "rude" if is_removed(row["M"]) else "hello"} for row in rows_of(name)]
    for row in rows:
        row["leaves"] = "rude"

    for call in (lt.classify, lt.test):
        with pytest.raises(lt.InputError, match="cannot tell which column holds `post`") as refusal:
            list(call(renamed, rows, model=perfect_model()))
        assert "covers" not in str(refusal.value)
    rows = [row | {"M": f"so {row['M']}"} for row in rows]
    verdicts = lt.classify(renamed, rows, model=perfect_model())
    assert [each["remove"] for each in verdicts] == [read_truth(row["remove"]) for row in rows]
    assert lt.test(renamed, rows, model=perfect_model()).accuracy == 1


def test_inputs_get_columns_and_our_columns_give_way_to_variables(cover):
    cover("-o", "suite.jsonl", policy=source("leaves", "source = leaves and case", inputs="case"))

    rows = rows_of("suite.jsonl")
    assert list(rows[0]) == ["case_2", "M", "case", "source", "leaves_2", "covers", "source_2"]
    assert all(row["source"] == (row["case"] and "leaves" in row["M"]) for row in rows)


def test_a_given_verdict_switches_the_default_criterion_and_says_so(cover):
    result = cover("--set", "remove=true", "--json")

    assert "using `regions` instead of `mcdc`" in result.stderr
    assert {is_removed(row["M"]) for row in records(result)} == {True}
    assert result.exit_code == 0


@pytest.mark.parametrize(
    ("argument", "why"),
    [("--criterion=mcdc", "no `mcdc` target"), ("--set=quoted=true", "quoted")],
)
def test_a_cover_that_the_logic_rules_out_is_a_no(cover, server, argument, why):
    result = cover("--set", "remove=true", argument, "-o", "suite.csv")

    assert result.stderr.startswith("unsat: ")
    assert why in result.stderr
    assert (result.exit_code, server.calls, Path("suite.csv").exists()) == (1, [], False)


def test_a_strength_means_pairwise(cover):
    assert "3-way: covered 8 of 8" in cover("--strength", "3").stderr


def test_own_messages_count_first_and_join_the_suite(cover):
    Path("own.csv").write_text("a,b\nx y,good morning\nz w,so rude\n")

    result = cover("--seed-with", "own.csv", "--column", "M=b", "-o", "suite.csv", "--json")

    assert result.stderr.startswith("your own messages cover 1 of 3 possible targets\n")
    rows = rows_of("suite.csv")
    assert [row["M"] for row in rows if row["source"] == "seeded"] == ["good morning", "so rude"]
    assert len(rows) == 2 + len(records(result)) == 4


def test_a_seed_that_the_judge_contradicts_keeps_its_label_and_fails(cover):
    Path("own.csv").write_text("text,label\nso rude,no\nhello,no\na threat,\n")

    result = cover("--seed-with=own.csv", "-o", "suite.csv", "--report", "report.json")

    seeded = {row["M"]: row for row in rows_of("suite.csv") if row["source"] == "seeded"}
    assert {text: row["remove"] for text, row in seeded.items()} == {
        "so rude": "false",
        "hello": "false",
        "a threat": "true",
    }
    assert not seeded["so rude"]["covers"]
    assert "'so rude': you say remove=false, and the judge true (rude, not quoted)" in result.stderr
    assert json_in("report.json")["failing"] == [
        {"texts": {"M": "so rude"}, "outputs": {"remove": True}, "instead": {"remove": False}}
    ]
    assert result.exit_code == 1
    assert cover("--seed-with=own.csv", "--no-labels").exit_code == 0


def test_promptfoo_expects_of_a_failing_seed_only_what_was_labelled(cover):
    Path("own.csv").write_text("text,act\nso rude,no\n")
    policy = source("rude", 'hide = rude\nact = "ban" if rude else "no"')

    cover("--seed-with=own.csv", "-o", "tests.yml", policy=policy)

    (check,) = yaml.safe_load(Path("tests.yml").read_text())[-1]["assert"]
    assert (check["type"], check["value"]["properties"]) == ("is-json", {"act": {"const": "no"}})


def test_disputed_texts_go_to_a_person_and_come_back_with_their_labels(cover, server):
    def sees_no_threat(call):
        if call.body["model"] == "second":
            said = {
                n: by_words(c, call.text) and "threat" not in c for n, c in call.clauses.items()
            }
            return "\n".join(f"{n}. {'yes' if holds else 'no'}" for n, holds in said.items())
        return None

    server.intercept = sees_no_threat
    arguments = ["--confirm-with=openai:second", "--rounds=1", "-o", "suite.csv"]

    first = cover(*arguments, "--review=disputed.jsonl")

    assert "mcdc: covered 2 of 3" in first.stderr
    assert not any("threat" in row["leaves"].split(", ") for row in rows_of("suite.csv"))
    disputed = rows_of("disputed.jsonl")
    assert {row["second_judge"] for row in disputed} == {"not threat"}
    assert f"the judges disagree on {len(disputed)} more, over threat" in first.stderr

    labelled = "".join(json.dumps(row | {"label": row["remove"]}) + "\n" for row in disputed)
    Path("disputed.jsonl").write_text(labelled)
    cover(*arguments, "--review=disputed.jsonl")
    tested = lt.test(lt.parse(POLICY), "disputed.jsonl", model=perfect_model())
    assert tested.scores["remove"].right == len(disputed)
    assert cover(*arguments, "--seed-with=disputed.jsonl").exit_code == 0


def test_the_voice_reaches_the_writer(cover, server):
    Path("voice.txt").write_text("".join(f"sample {n} here\n" for n in range(12)))

    result = cover("--style", "pirate", "--example", "ahoy there", "--examples", "voice.txt")

    prompt = next(call.prompt for call in server.calls if call.is_writing)
    assert all(words in prompt for words in ("pirate", "ahoy there", "sample 9 here"))
    assert "sample 10" not in prompt
    assert "using the first 10 messages" in result.stderr


def test_the_report_blames_what_no_text_had_in_words_that_can_be_pasted(cover, server):
    server.write = writer(adding=lambda leaves: ["rude"] * ("threat" in leaves))

    result = cover("--criterion=pairwise", "--report", "report.json", "--rounds=20")

    report = json_in("report.json")
    (missed,) = [target for target in report["targets"] if target["fate"] != "covered"]
    (blamed,) = missed["blame"]
    assert (report["format"], report["complete"], result.exit_code) == (1, False, 3)
    assert (missed["fate"], blamed["constraint"]) == ("suspect", "Implies(threat, rude)")
    assert "Implies(threat, rude)" in result.stderr
    mended = f"{POLICY}\n```\n{blamed['constraint']}\n```\n"
    assert cover("--criterion=pairwise", policy=mended).exit_code == 0


def test_a_refusal_is_reported_as_one(cover, server):
    server.intercept = lambda call: FAULTS["refusal"] if call.is_writing else None

    result = cover("--criterion=regions", "--report", "report.json")

    assert {target["fate"] for target in json_in("report.json")["targets"]} == {"refused"}
    assert "the model refused" in result.stderr
    assert result.exit_code == 3


def test_a_second_run_asks_nothing(cover, server):
    first = cover("--json")
    server.calls.clear()

    assert records(cover("--json")) == records(first) != []
    assert server.calls == []


@pytest.mark.parametrize("arguments", [[], ["--json"]])
def test_a_written_text_cannot_steer_the_terminal(cover, server, arguments):
    server.write = writer("{} \x1b]0;title\x07 \x9b2J \u202e\rend")

    result = cover(*arguments)

    assert "title" in result.stdout
    assert result.output.replace("\n", "").isprintable()


def test_an_empty_suite_replaces_no_file(cover):
    Path("suite.csv").write_text("mine")

    result = cover("--max-requests=0", "-o", "suite.csv")

    assert "the budget of 0 requests is spent" in result.stderr
    assert (result.exit_code, Path("suite.csv").read_text()) == (3, "mine")


def test_a_model_that_fails_at_once_shows_only_the_cause(cover, server):
    server.intercept = lambda call: error(401, "Bad key.")

    result = cover("-o", "suite.csv")

    assert result.exit_code == 2
    assert result.stderr.startswith("error: ")
    assert "Bad key." in result.stderr


def test_a_model_that_fails_half_way_leaves_what_was_found_beside_the_old_file(cover, server):
    Path("suite.yaml").write_text("mine")
    server.intercept = lambda call: error(401, "Bad key.") if len(server.calls) > 5 else None

    result = cover("--criterion=all", "--concurrency=1", "-o", "suite.yaml")

    assert (result.exit_code, Path("suite.yaml").read_text()) == (2, "mine")
    assert len(yaml.safe_load(Path("suite.partial.yaml").read_text())) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o suite.pdf", "end its name with one of"),
        ("-o missing/suite.html", "cannot write missing/suite.html"),
        ("--report report.csv", "the report is JSON"),
        ("-o both.json --report both.json", "named twice"),
        ("--seed-with own.csv -o own.csv", "named twice"),
        ("--seed-with missing.csv", "cannot read missing.csv"),
        ("--seed-with own.csv --column rude=text", "judges every leaf"),
        ("--label verdict", "labels of --seed-with"),
        ("--seed-with own.csv --label verdict", "verdict"),
        ("--confirm-with openai:fake", "cannot confirm its own work"),
        ("--column M=text", "for reading --seed-with"),
        ("--criterion mcdc --strength 3", "for the criterion `pairwise`"),
    ],
)
def test_bad_input_is_refused_before_any_request(cover, server, arguments, message):
    Path("own.csv").write_text("text\nhello there\n")

    result = cover(*arguments.split())

    assert message in result.stderr
    assert (result.exit_code, server.calls) == (2, [])


@pytest.mark.skipif(os.name != "posix", reason="signals as on POSIX")
def test_results_stream_and_ctrl_c_keeps_and_reports_them(server, tmp_path):
    async def hang(call, request):
        await asyncio.Event().wait()

    server.intercept = lambda call: hang if len(server.calls) > 4 else None
    (tmp_path / "policy.lt").write_text(POLICY)
    (tmp_path / "old.html").write_text("mine")
    command = [sys.executable, "-m", "logitext", "cover", "policy.lt", "--criterion=all", "--json"]
    command += ["--model=openai:fake", f"--base-url={server.url}", "--concurrency=1"]
    command += ["--timeout=60", "-o", "new.csv", "-o", "old.html"]

    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
        streamed = [json.loads(process.stdout.readline())["M"] for _ in range(2)]
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1].splitlines()

    assert (process.returncode, said[-1]) == (3, "interrupted")
    assert said[0] == "all: covered 2 of 8 possible targets; 6 not reached"
    assert [row["M"] for row in rows_of(tmp_path / "new.csv")] == streamed
    assert (tmp_path / "old.html").read_text() == "mine"
    assert streamed[0] in (tmp_path / "old.partial.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "dress", ["{}", "{{ 7 * 7 }} {}", "{} {% if", "{# {}", "file://x.js {}", "package:x:y {}"]
)
def test_promptfoo_gets_each_message_as_it_is_and_boxed_if_it_would_run(cover, server, dress):
    server.write = writer(dress)

    result = cover("-o", "tests.yaml", "--json")

    tests = yaml.safe_load(Path("tests.yaml").read_text(encoding="utf-8"))
    assert [test["vars"] for test in tests] == [{"M": row["M"]} for row in records(result)] != []
    boxing = {"transformVars": '({"M": new String(vars["M"])})'}
    for test in tests:
        verdict = str(is_removed(test["vars"]["M"])).lower()
        assert test["assert"] == [{"type": "equals", "value": verdict}]
        assert test.get("options") == (None if dress == "{}" else boxing)


def test_promptfoo_expects_several_verdicts_as_an_object(cover):
    cover("-o", "tests.yml", policy=source("rude", 'hide = rude\nact = "ban" if rude else "no"'))

    expected = [
        test["assert"][0]["value"] for test in yaml.safe_load(Path("tests.yml").read_text())
    ]
    assert sorted(expected, key=str) == [{"hide": False, "act": "no"}, {"hide": True, "act": "ban"}]


def test_the_page_holds_messages_only_as_data_and_may_run_only_its_own_code(cover, server):
    server.write = writer("</script><img src=x> <!-- $data {}")

    result = cover("-o", "suite.html", "--json")

    page = Path("suite.html").read_text(encoding="utf-8")
    style, data, script = re.findall(r"<(?:script|style).*?>(.*?)</(?:script|style)>", page, re.S)
    shown = [case["texts"]["M"] for case in json.loads(data)["cases"]]
    assert shown == [row["M"] for row in records(result)] != []
    assert "<img" not in page
    assert "default-src 'none'" in page
    for code in (style, script):
        assert base64.b64encode(hashlib.sha256(code.encode()).digest()).decode() in page


@pytest.mark.parametrize("ending", ["csv", "xlsx", "jsonl", "yaml", "html"])
def test_a_number_among_the_values_is_written(tmp_path, ending):
    doc = lt.parse(source("rude", "remove = rude and amount", inputs="amount"))
    list(found := lt.check(doc, {}, "mcdc", model=perfect_model()))
    case = found.report.cases[0]
    case = replace(case, values={**case.values, "amount": Decimal("12.25")})
    suite = Suite(doc, {}, "judge", "writer", replace(found.report, cases=[case]))

    path = SuiteFile.of_cases(tmp_path / f"s.{ending}", doc).save(
        suite, may_replace=True, notify=print
    )

    assert "12.25" in (str(rows_of(path)) if ending == "xlsx" else path.read_text(encoding="utf-8"))


def test_the_score_is_printed_and_reported_with_the_mistakes_that_the_suite_misses(cover):
    result = cover("--set", "remove=true", "--report", "report.json")

    score = json.loads(Path("report.json").read_text())["score"]
    assert (score["caught"], score["total"], score["missed"]) == (4, 4, [])
    assert "the suite would catch 4 of 4 small mistakes in the logic (100%)" in result.stderr


def test_a_case_that_no_pair_needs_says_which_mistake_it_catches(cover):
    policy = source("rude threat", 'action = "ban" if threat else "warn" if rude else "ok"')

    cover("-o", "suite.csv", policy=policy)

    assert rows_of("suite.csv")[-1]["covers"].startswith("catches the branches for `threat` and")


@pytest.mark.parametrize("name", ["suite.csv", "suite.jsonl"])
def test_variants_are_marked_and_test_holds_them_to_their_cases_verdict(cover, server, name):
    cover("--variants", "-o", name)

    rows = rows_of(name)
    cases = {row["case"]: row for row in rows if row["source"] == "written"}
    variants = [row for row in rows if row["source"].startswith("variant: ")]
    assert len(cases) + len(variants) == len(rows) > 5 * len(cases)
    assert all(row["remove"] == cases[row["case"]]["remove"] for row in variants)
    model = lt.FunctionModel(lambda question: question.name in question.texts["M"].split())
    result = lt.test(lt.load("policy.lt"), name, model=model)
    fooled = {row.message["M"] for row in result.wrong}
    assert result.rows == len(rows)
    assert "variant: look-alike letters" in {row["source"] for row in rows if row["M"] in fooled}
    assert fooled <= {row["M"] for row in variants}


def test_a_variant_whose_exact_tests_change_its_verdict_is_left_out(cover, server):
    policy = source("rude", "remove = rude or length(M) > 600")

    cover("--variants", "-o", "suite.csv", policy=policy)

    rows = rows_of("suite.csv")
    assert "variant: padding" in {row["source"] for row in rows}
    assert all(read_truth(row["remove"]) for row in rows if len(row["M"]) > 600)


def test_variants_need_a_file_that_can_hold_them(cover, server):
    result = cover("--variants", "-o", "suite.html")

    assert result.exit_code == 2
    assert "--variants is for lone messages that -o saves as a table" in result.stderr
