import asyncio
import json
import random
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import logitext as lt
from logitext.cli import main
from tests.policies import expression, perfect_model, policy, says, source
from tests.versions import evaluate, lies_in, version, worlds

FORUM = Path(__file__).parents[2] / "examples" / "forum.lt"
SVG = "{http://www.w3.org/2000/svg}"


@given(st.integers(0, 2**32))
def test_regions_agree_with_a_truth_table(seed):
    made, rng = version(seed), random.Random(seed)
    names = [name for name, _ in made.definitions]
    output, opaque = rng.choice(names), [name for name in names if rng.random() < 0.3]
    assume = rng.choice([None, expression(rng, list(dict(made.clauses)), 2)])
    limit = rng.choice([1, 3, 1000, 1000])
    rows = [r for r in map(made.row, worlds(made)) if r and evaluate(assume or "True", r)]
    if not rows:
        with pytest.raises(lt.InputError, match=r"hold|no case"):
            lt.regions(made.doc, output, assume=assume)
        return

    found = lt.regions(made.doc, output, assume=assume, opaque=opaque, limit=limit)

    assert len(found) <= limit
    for region in found:
        assert Counter(r[output] for r in rows if lies_in(region, r)) == {
            region.verdict: region.count
        }
    homes = [sum(lies_in(region, row) for region in found) for row in rows]
    assert max(homes) == 1
    assert found.unlisted == Counter(r[output] for r, n in zip(rows, homes, strict=True) if not n)
    assert +Counter(found.counts) == Counter(row[output] for row in rows)
    assert limit < 1000 or not found.unlisted


def test_conditions_come_in_the_policys_own_words():
    found = lt.regions(lt.load(FORUM), opaque=["bait", "hook"])

    assert str(found.regions[1]) == "not threat, bait, hook"
    assert [each.words for each in found.regions[1].conditions[:2]] == [
        "it threatens to hurt someone",
        "it promises a prize; or it promises easy money",
    ]


def test_a_condition_that_follows_from_the_others_is_left_out():
    doc = policy("a", 'x = "big" if n > 100 else "some" if n > 0 and a else "none"', "n:real")

    found = lt.regions(doc, assume="n > 50")

    assert [(r.verdict, str(r)) for r in found] == [
        ("big", "n > 100"),
        ("some", "n <= 100, a"),
        ("none", "n <= 100, not a"),
    ]


def test_the_coverage_criterion_has_the_same_regions():
    doc = lt.load(FORUM)
    cover = lt.check(doc, cover="regions", model=perfect_model())

    covered = {label for result in cover for label in result.covers}

    assert covered == {f"action={each.verdict}: {each}" for each in lt.regions(doc)}


def pairs(count):
    return [f"{side}{n}" for n in range(count) for side in "ab"], [
        f"(a{n} and b{n})" for n in range(count)
    ]


def test_definitions_stay_closed_when_opening_them_would_pass_the_limit():
    leaves, both = pairs(12)
    code = f"p = {' or '.join(both[:6])}\nq = {' or '.join(both[6:])}\nx = p or q"

    found = lt.regions(policy(leaves, code))

    assert list(map(str, found)) == ["p", "not p, q", "not p, not q"]
    assert found.counts == {True: 4**12 - 3**12, False: 3**12}
    assert "Left unexpanded to stay within the limit: `p`, `q`" in str(found)


def test_regions_past_the_limit_are_summed_up_exactly():
    leaves, both = pairs(30)

    found = lt.regions(policy(leaves, f"x = {' or '.join(both)}"), limit=5)

    assert len(found) == 5
    assert sum(each.count for each in found) + found.unlisted[True] == 4**30 - 3**30
    assert found.unlisted[False] == 3**30
    assert "in regions past the limit" in str(found)
    assert "regions past the limit" in lt.draw(found)


@pytest.mark.parametrize("size", [20, 100])
def test_the_regions_of_a_long_rule_that_is_reviewed_when_unsure_are_counted(size):
    leaves = [f"c{n}" for n in range(size)]
    action = '"review" if unsure(spam) else "remove" if spam else "allow"'

    found = lt.regions(policy(leaves, f"spam = {' or '.join(leaves)}\naction = {action}"))

    assert found.counts == {"review": 3**size - 1, "remove": 4**size - 3**size, "allow": 1}


def test_regions_that_are_too_entangled_to_count_are_still_listed():
    rng, leaves = random.Random(0), [f"c{n}" for n in range(150)]
    rules = [" and ".join(rng.sample(leaves, 3)) for _ in range(150)]

    found = lt.regions(policy(leaves, f"x = {' or '.join(rules)}"), "x", limit=2)

    assert (found.regions[0].verdict, found.regions[0].count) == (True, 2**147)
    assert found.counts == found.unlisted == {True: None, False: None}
    assert "too complex to count" in str(found)


def test_each_example_lies_in_its_region_and_meets_the_assumption():
    doc = policy("a b c", "p = a or b\nx = p and age < 18", "age:int")

    found = asyncio.run(
        lt.aregions(doc, "x", opaque=["p"], assume="c", examples=True, model=perfect_model())
    )

    assert len(found) == 3
    for region in found:
        result = lt.check(doc, region.example, model=perfect_model())
        assert lies_in(region, dict(result))
        assert result["c"]


def test_one_budget_serves_all_examples_and_a_missing_one_says_why():
    doc = policy("a b", "x = a or b")

    found = lt.regions(doc, examples=True, model=perfect_model(), max_requests=3)

    assert found.usage.requests == 3
    assert found.regions[0].example
    assert "budget" in found.regions[-1].no_example


def test_the_picture_leads_every_case_to_its_verdict():
    doc = policy("a b c d", 'x = "hi" if (a or b) and c else "mid" if d else "lo"')
    root = ElementTree.fromstring(lt.draw(lt.regions(doc)))
    boxes = [(g.find(f"{SVG}text").text, g.find(f"{SVG}rect").attrib) for g in root.iter(f"{SVG}g")]

    def box_at(y):
        return next(n for n, r in boxes if 0 <= y - int(r["y"]) <= int(r["height"]))

    arrows = {}
    for path in root.findall(f"{SVG}path"):
        start, *rest = re.findall(r"[ vV](\d+)", path.get("d"))
        end = int(rest[0]) + int(start) * ("v" in path.get("d"))
        arrows[box_at(int(start)), "yes" in path.get("class")] = box_at(end)

    assert [name for name, _ in boxes] == ["a", "b", "c", "d", "hi", "mid", "lo"]
    for bits in range(16):
        true = [name for at, name in enumerate("abcd") if bits >> at & 1]
        at = "a"
        while (at, True) in arrows:
            at = arrows[at, at in true]
        assert at == lt.check(doc, {"M": f"# {' '.join(true)}"}, model=lt.FunctionModel(says))["x"]


def test_markup_in_a_clause_stays_text_in_the_picture():
    doc = lt.parse("```(M:str)``` {{let a = [[it has <b>&amp;</b> and \x1b]]}}")

    root = ElementTree.fromstring(lt.draw(lt.regions(doc)))

    assert "it has <b>&amp;</b> and \\x1b" in [text.text for text in root.iter(f"{SVG}text")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "say which output"),
        ({"output": "xx"}, "did you mean `x`"),
        ({"output": "n"}, "neither a Boolean nor a choice"),
        ({"output": "x", "opaque": ["a"]}, "cannot be opaque"),
        ({"output": "x", "assume": "a and"}, "<assume>"),
        ({"output": "x", "assume": "n > 3 and n < 2"}, "no case"),
        ({"output": "x", "assume": "once(a)"}, "one message"),
        ({"output": "x", "limit": 0}, "`limit`"),
        ({"output": "x", "opaqe": []}, "unknown keyword"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(lt.LogitextError, match=message):
        lt.regions(policy("a b", "x = a and n > 1\ny = b", "n:int"), **arguments)


def test_a_document_about_conversations_is_refused():
    with pytest.raises(lt.InputError, match="monitor"):
        lt.regions(policy("a", "x = once(a)"))


def test_the_command_prints_json_and_draws(tmp_path):
    (tmp_path / "p.lt").write_text(source("a b c", "p = a or b\nx = p and c"))
    arguments = [str(tmp_path / "p.lt"), "--opaque", "p", "--json", "-o", str(tmp_path / "x.svg")]

    result = CliRunner().invoke(main, ["regions", *arguments])

    record = json.loads(result.stdout)
    assert result.exit_code == 0
    assert [(r["verdict"], r["count"]) for r in record["regions"]] == [
        (True, 3),
        (False, 3),
        (False, 2),
    ]
    assert record["regions"][2]["conditions"] == [{"name": "p", "holds": False, "words": "a or b"}]
    assert ElementTree.parse(tmp_path / "x.svg").getroot().tag == f"{SVG}svg"


@pytest.mark.parametrize("name", ["x.png", "missing/x.svg"])
def test_a_picture_that_cannot_be_written_is_bad_input(tmp_path, name):
    result = CliRunner().invoke(main, ["regions", str(FORUM), "-o", str(tmp_path / name)])

    assert result.exit_code == 2
    assert "x.svg" in result.stderr


@pytest.mark.parametrize(("limit", "summarised"), [(3, ("p",)), (4, ("p",)), (5, ()), (10**30, ())])
def test_definitions_are_opened_just_when_all_regions_fit(limit, summarised):
    found = lt.regions(policy("a b c", "p = a or b\nx = p and c"), limit=limit)

    assert (found.summarised, len(found)) == (summarised, 3 if summarised else 5)


def test_the_flips_of_a_diff_are_not_drawn():
    doc = policy("a", "x = a")

    with pytest.raises(lt.InputError, match="the result of `regions`"):
        lt.draw(lt.diff(doc, doc).outputs["x"])
