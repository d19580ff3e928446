import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.analysis.lint.findings import SEVERITIES
from logitext.cli import main
from tests.policies import source

ROOT = Path(__file__).parents[2]
MODERATION = sorted(ROOT.glob("benchmarks/cmod/*.lt"))
SHIPPED = sorted([*ROOT.glob("benchmarks/*/*.lt"), *ROOT.glob("examples/*.lt")])


def found(text, **where):
    return [(each.code, each.span.text) for each in lt.lint(text=text, **where)]


def clause(words, lead=""):
    return f"```(M:str)``` {lead} {{{{let v = [[{words}]]}}}}"


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_the_shipped_policies_raise_no_warning(path):
    findings = lt.lint(path)

    assert findings.ok and findings.complete, str(findings)


def plant(text, code):
    """The policy with one fault, made by editing its own clauses and its main rule."""
    doc = lt.parse(text)
    (output,) = doc.outputs
    a, b = [name for name in doc.leaves if "." not in name][-1], next(iter(doc.leaves))
    rule = re.search(rf"(?m)^{output} = (.*)$", text)

    def ruled(code, prose=""):
        return f"{text[: rule.start(1)]}{code.format(rule[1])}{text[rule.end() :]}{prose}"

    def with_list(words):
        return re.sub(r"\{\{forsome", lambda list: f"{words} {list[0]}", text, count=1)

    extra = "{{let extra = [[it is written in verse]]}}"
    return {
        "mistake": ruled("{} or misspelt"),
        "contradiction": ruled(f"{{}}\nImplies({a}, {b})\nImplies({b}, not {a})\n{a}"),
        "goal-refuted": ruled(f"{{}}\nassert {output}"),
        "always-true": ruled(f"({{}}) or {a} or not {a}"),
        "never-true": ruled(f"({{}}) and {a} and not {a}"),
        "idle-clause": ruled("({0}) or (extra and ({0}))", extra),
        "dead-exception": ruled(f"({{}}) and not extra\nImplies(extra, not ({rule[1]}))", extra),
        "consumed-rule": ruled(f"{{}} or (extra and {a})\nImplies(extra, {rule[1]})", extra),
        "needless-condition": ruled(f"({{}}) and extra\nImplies({rule[1]}, extra)", extra),
        "overlap": ruled(f"{{}}\nsecond = {b}"),
        "stray-clause": text + extra,
        "hidden-output": ruled(
            f"{{}}\nsecond = ({output} == {doc.options(output)[0]!r}) and extra", extra
        ),
        "duplicate-clause": ruled("{} or again", f"{{{{let again = [[{doc.leaves[a].clause}]]}}}}"),
        "absent-phrase": text.replace('"it" is M', '"the post" is M', 1),
        "example-list": with_list("things such as"),
        "hard-wording": text.replace("[[it ", "[[unless in jest, it ", 1),
        "negated-list": with_list("anything but not"),
    }[code]


@pytest.mark.parametrize("path", MODERATION, ids=lambda path: path.stem)
def test_a_planted_fault_of_each_kind_is_found(path):
    for code in SEVERITIES.keys() - {"blocked", "undetermined", "unknown-code", "flags-harmless"}:
        assert code in [each.code for each in lt.lint(text=plant(path.read_text(), code))], code


def test_a_finding_renders_like_a_mistake():
    text = source("a b", "x = a and not b\nImplies(a, not b)")

    assert str(lt.lint(text=text, name="p.lt")) == (
        "p.lt:5:11: warning[dead-exception]: the exception `b` never applies in `x`\n"
        "5 | x = a and not b\n"
        "  |           ^^^^^\n"
        "hint: it is settled by `a`; remove it, or mend the rule"
    )


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("x = a or b or a", [("consumed-rule", "a")]),
        ("y = a or b\nx = y or (a and b)", [("hidden-output", "y"), ("consumed-rule", "a and b")]),
        ("x = Or([a, And(a, n > 1), b])", [("consumed-rule", "And(a, n > 1)")]),
        ("x = a or (b and not a)", [("dead-exception", "not a")]),
        ("x = a and n > 5 and not (b or n < 2)", [("dead-exception", "n < 2")]),
        ("x = a and b and n > 5 and n > 3", [("needless-condition", "n > 3")]),
        ("x = a and once(a or b)", [("idle-clause", "b"), ("needless-condition", "once(a or b)")]),
        ("x = a and previously(a or b)", []),
        ("strict = False\nx = (a if strict else b) != a", [("consumed-rule", "strict")]),
        (
            'x = "p" if a or n > 3 else "q" if n > 5 else "q" if b else "r"',
            [("consumed-rule", "n > 5")],
        ),
        ("x = a\nImplies(b, a)\ny = b and not b", [("never-true", "y")]),
    ],
)
def test_a_finding_points_at_the_needless_part(code, expected):
    assert found(source("a b", code, "n:int")) == expected


def test_a_contradiction_blames_the_fewest_lines():
    chain = "a\nImplies(a, b)\nImplies(b, c)\nnot c\nnot a or False"
    findings = lt.lint(text=source("a b c", f"x = a or b or c\n{chain}"))

    (contradiction,) = (each for each in findings if each.code == "contradiction")
    assert [span.text for span in contradiction.lines] == ["a", "not a or False"]


def test_a_mistake_hides_no_finding_and_blocks_what_depends_on_it():
    code = "broken = a and violense\nworse = d &\nx = broken or worse\ny = b or (b and c) or c"

    assert found(source("a b c d", code)) == [
        ("mistake", "violense"),
        ("mistake", "&"),
        ("blocked", "x"),
        ("consumed-rule", "b and c"),
    ]


def test_the_clauses_behind_a_misspelt_name_are_not_called_idle():
    text = (ROOT / "examples/forum.lt").read_text().replace("or scam ", "or scamm ")

    assert found(text) == [("mistake", "scamm")]


def test_an_output_that_is_never_defined_is_only_a_mistake():
    assert found("```(M:str)(x, y)``` ```x = True```") == [("mistake", "y"), ("always-true", "x")]


def test_a_clause_is_of_use_through_a_constraint_or_through_what_a_judge_is_told():
    text = """```(M:str)(x)``` {{let a = [[it is rude]]}} {{let b = [[it is very rude]]}}
    {{let c = [[it is a joke]]}} {{let d = [[it is long]]}}
    {{let x = [[the insult is meant, given the tone]] where "the tone" is c and "the insult" is a}}
    ```Implies(b, a)```"""

    assert found(text) == [("idle-clause", "d")]


def test_an_overlap_says_when_one_output_holds_the_other():
    (note,) = findings = lt.lint(text=source("a b", "x = a or b\ny = a and b"))

    assert findings.ok
    assert (note.message, note.witness) == ("`x` holds whenever `y` does", ({"a": 1, "b": 1},))


LIST = "{{forsome [[a cat]] or [[a dog]]}}"


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        (clause(f"it names a pet, e.g. {LIST}"), ["example-list"]),
        (clause(f"it names pets like {LIST}"), ["example-list"]),
        (clause(f"it names {LIST}, and so on"), ["example-list"]),
        (clause("it names {{forall [[a cat]], [[a dog]], etc.}}"), ["example-list"]),
        (clause(f"it names {LIST}", lead="For example,"), ["example-list"]),
        (clause("it names pets such as {{forsome [[cats]] or [[any other pet]]}}"), []),
        (clause(f"it looks like {LIST}"), []),
        (clause(f"it is like {LIST}"), []),
        (clause(f"it treats other members like {LIST}"), []),
        (clause(f"it mocks a post for including {LIST}"), []),
        (clause(f"it shows, without consent, {LIST}"), []),
        (clause(f"it shows (not in jest) {LIST}"), []),
        (clause(f"it shows, whether or not in jest, {LIST}"), []),
        (clause(f"it makes a no-refund sale of {LIST}"), []),
        (clause(f"it does not, in any way, name {LIST}"), ["negated-list"]),
        (clause(f"it says that someone would like {LIST}"), []),
        (clause(f"it doesn’t name {LIST}"), ["negated-list"]),
        (clause(f"it is short and never names {LIST} near {LIST}"), ["negated-list"] * 2),
        (clause(f"it is not a joke but names {LIST}"), []),
        (clause(f"it claims that nobody likes {LIST}"), []),
    ],
)
def test_lists_of_examples_and_under_negations(text, codes):
    assert [code for code, _ in found(text)] == codes


def test_a_phrase_must_be_whole_words_of_some_item():
    text = """```(M:str)``` {{let a = [[a bitter item]] where "it" is M}}
    {{let b = [[{{forsome [[The
    Post is rude]], [[someone swears]]}}]] where "the post" is M}}"""

    assert found(text) == [("absent-phrase", '"it"')]


@pytest.mark.parametrize("marks", [('"!!!"', '"???"'), ("?", "!"), ("1.5", "15")])
def test_clauses_about_different_punctuation_are_no_duplicates(marks):
    one, other = (f"[[it ends in {each}]]" for each in marks)

    assert found(f"```(M:str)``` {{{{let a = {one}}}}} {{{{let b = {other}}}}}") == []


def test_a_dead_rung_and_an_outweighed_clause_are_found_in_a_long_score():
    names = [f"c{n}" for n in range(40)]
    score = " + ".join(f"{10 * (1 + n % 3)} * {name}" for n, name in enumerate(names))
    ladder = '"ban" if 300 <= score else "hide" if score >= 200 else "warn" if score >= 250'

    assert found(
        source(["slight", *names], f'score = slight + {score}\nx = {ladder} else "ok"')
    ) == [
        ("idle-clause", "slight"),
        ("never-true", "x"),
        ("consumed-rule", "score >= 250"),
    ]


def test_the_same_words_about_another_text_are_no_duplicate():
    text = """```(M:str, R:str)``` {{let a = [[it is rude]] where "it" is M}}
    {{let b = [[it is rude]] where "it" is R}} {{let c = [[It is  rude.]] where "it" is R}}"""

    assert found(text) == [("duplicate-clause", "c")]


@pytest.mark.parametrize(
    "code",
    [
        "x = a or b or a  # lint: ignore consumed-rule because the law repeats it",
        "x = a or b or a  # lint: ignore consumed-rule, overlap, since the law repeats it",
        "# lint: ignore overlap, consumed-rule\nx = (a or b\n or a)",
    ],
)
def test_a_comment_silences_its_own_statement_only(code):
    findings = lt.lint(text=source("a b", f"{code}\ny = x or x", ")(y"))

    assert [each.name for each in findings] == ["y"]
    assert [each.name for each in findings.silenced] == ["x"]


def test_a_comment_in_prose_silences_a_clause_and_is_not_shown_to_the_judge():
    text = clause(f"it does not\nname {LIST}\n") + " <!-- lint: ignore negated-list-->"

    assert found(text) == []
    assert "lint" not in lt.parse(text).prose


def test_a_misspelt_code_and_a_mistake_are_not_silenced():
    text = source("a", "x = a or a # lint: ignore consumed\ny = z # lint: ignore mistake")

    codes = [code for code, _ in found(text)]
    assert codes == ["consumed-rule", "unknown-code", "mistake", "unknown-code"]


def test_a_used_file_lends_its_logic_and_keeps_its_own_findings(tmp_path):
    (tmp_path / "base.lt").write_text(source("a b", "bad = a or b or b"))
    text = source("a", 'use "base.lt" as base\nx = base.bad or base.b or a')

    assert found(text, folder=tmp_path) == [("duplicate-clause", "a"), ("consumed-rule", "base.b")]


@pytest.mark.parametrize("policy", [None, 3, "missing.lt", source("a")])
def test_bad_arguments_are_refused(policy):
    with pytest.raises(lt.InputError):
        lt.lint(policy)


@pytest.mark.parametrize(
    ("code", "status", "codes"),
    [
        ("x = a and b\ny = a", 0, ["overlap"]),
        ("x = a or b\nassert Implies(x, a)", 1, ["goal-refuted"]),
        ("x = a or b or c", 1, ["mistake"]),
        ("x = b and once(a) and not within(1000000, a)", 3, ["undetermined"]),
    ],
)
def test_the_command_fails_for_anything_worse_than_a_note(tmp_path, code, status, codes):
    (path := tmp_path / "p.lt").write_text(source("a b", code))

    result = CliRunner().invoke(main, ["lint", str(path), "--json"])

    assert result.exit_code == status
    assert {each["code"] for each in json.loads(result.stdout)["findings"]} == set(codes)


def test_every_code_is_in_the_docs():
    page = (ROOT / "docs/lint.md").read_text()
    lists = re.findall(r"(?s)These are (\w+)s:\n\n(.*?)\n\n", page)

    listed = {code: kind for kind, items in lists for code in re.findall(r"- `([\w-]+)`:", items)}
    assert listed == SEVERITIES
