import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import logitext as lt
from tests.policies import policy, says, source

HEADER = "```(M:str)```\n"
RUDE = '{{let rude = [[it is rude]] where "it" is M}}'


def clauses(text):
    return {name: leaf.clause for name, leaf in lt.parse(HEADER + text).leaves.items()}


def verdict(doc, text):
    return next(lt.classify(doc, [text], model=lt.FunctionModel(says)))


def mistakes(text):
    with pytest.raises(lt.DocumentError) as caught:
        lt.parse(text, name="policy.lt")
    return caught.value.diagnostics


def test_each_item_becomes_the_whole_clause_with_that_item_in_place():
    text = "{{let v = [[it does not name {{forall [[a cat]], and also [[a dog]]}} at all]]}}"

    assert clauses(text) == {
        "v.1": "it does not name a cat at all",
        "v.2": "it does not name a dog at all",
    }


def test_lists_multiply_with_the_leftmost_outermost():
    text = "{{let v = [[{{forsome [[a]] [[b]]}} {{forall [[x]] [[y]]}}]]}}"
    doc = lt.parse(HEADER + text)

    assert clauses(text) == {"v.1.1": "a x", "v.1.2": "a y", "v.2.1": "b x", "v.2.2": "b y"}
    assert verdict(doc, "v.2.1 v.2.2")["v"] is True
    assert verdict(doc, "v.1.1 v.2.2")["v"] is False


def test_lists_nest():
    text = "{{let v = [[has {{forsome [[{{forall [[red]] [[big]]}} cars]], [[boats]]}}]]}}"

    assert clauses(text) == {"v.1.1": "has red cars", "v.1.2": "has big cars", "v.2": "has boats"}


@pytest.mark.parametrize("item", ["[[{{let cat = [[a cat]]}}]]", "{{let cat = [[a cat]]}}"])
def test_a_let_in_an_item_names_that_leaf(item):
    text = "{{let pet = [[it names {{forsome " + item + ", [[a dog]]}}]]}}"

    assert clauses(text) == {"cat": "it names a cat", "pet.2": "it names a dog"}
    assert lt.parse(HEADER + text).outputs == ("pet",)


def test_outputs_are_what_no_definition_or_where_reads():
    told = '{{let real = [[the threat is real]] where "the threat" is b}}'
    doc = lt.parse(source("a b c", "x = a\ny = not x\nImplies(c, a)") + told)

    assert set(doc.outputs) == {"c", "y", "real"}


def test_the_second_header_form_lists_inputs_and_then_outputs():
    doc = lt.parse("```python(text, adult:bool)(x)\n```\n{{let a = [[hi]]}}```\nx = a\ny = x\n```")

    assert (doc.texts, doc.inputs, doc.outputs) == (("text",), ("adult",), ("x",))


def test_a_clause_that_binds_no_text_reads_them_all():
    doc = lt.parse('```(A:str, B:str)```{{let x = [[x]]}} {{let y = [[y]] where "y" is B}}')

    assert [leaf.texts for leaf in doc.leaves.values()] == [("A", "B"), ("B",)]


def test_a_phrase_that_is_the_whole_clause_makes_no_leaf():
    doc = lt.parse(source("a") + '{{let same = [[It is\n bad.]] where "it IS bad" is a}}')

    assert list(doc.leaves) == ["a"]
    assert verdict(doc, "a") == {"same": True}


@pytest.mark.parametrize(
    "code",
    [
        "x = a and\n  not b  # a comment",
        "x = (a\n  and not b)",
        "x = a\n  and not b",
        "x = z3.And([a, z3.Not(b)])",
        "x = y\ny = a and not b",
        "x = Sum(a, If(b, -1, 0)) >= 1",
        "x = (\"yes\" if a and not b else 'no # really') == “yes”",
    ],
)
def test_ways_of_writing_the_same_logic(code):
    doc = policy("a b", code)

    assert [verdict(doc, text)["x"] for text in ("a", "a b", "b")] == [True, False, False]


def test_names_may_begin_with_a_keyword():
    doc = policy("android note iffy", "x = android and note or iffy")

    assert verdict(doc, "iffy")["x"] is True


def test_other_fences_and_escaped_brackets_are_prose():
    text = '```json\n{"a": {{"b": [[1]]}}}\n```\nWrite \\{{name}} or \\[[this]].\n'
    doc = lt.parse(HEADER + text + "{{let v = [[it has \\{{name}} or [x]]]}}")

    assert '{{"b": [[1]]}}' in doc.prose
    assert "Write {{name}} or [[this]]." in doc.prose
    assert doc.leaves["v"].clause == "it has {{name}} or [x]"


def test_a_byte_order_mark_line_ends_and_curly_quotes_change_nothing(tmp_path):
    text = source("a b", "x = a or\n b")
    saved = text.replace('"it"', "“it”").replace("\n", "\r\n")
    (tmp_path / "p.lt").write_bytes(saved.encode("utf-8-sig"))

    def meaning(doc):
        return [(leaf.clause, leaf.phrases) for leaf in doc.leaves.values()], doc.formula("x")

    assert meaning(lt.load(tmp_path / "p.lt")) == meaning(lt.parse(text))


def test_a_document_survives_pickling():
    doc = pickle.loads(pickle.dumps(policy("a b", "x = a and not b")))

    assert verdict(doc, "a") == {"x": True}


def test_definitions_chain_to_any_depth():
    steps = [f"x{n} = x{n - 1} {'and' if n % 2 else 'or'} c{n % 7}" for n in range(1, 1500)]
    doc = policy([f"c{n}" for n in range(7)], "\n".join(["x0 = c0", *steps]))

    assert verdict(doc, "c0 c1") == {"x1499": True}


def test_a_mistake_shows_its_place_its_source_and_a_hint():
    (mistake,) = mistakes(source("violence", "bad = not violense"))

    assert str(mistake).splitlines() == [
        "policy.lt:4:11: error: unknown variable `violense`",
        "4 | bad = not violense",
        "  |           ^^^^^^^^",
        "hint: did you mean `violence`, bound on line 2?",
    ]


@pytest.mark.parametrize(
    ("text", "underlined", "message"),
    [
        ("{{let a = [[x]] and so on", "{{", "never closed"),
        ('{{let a = [[x where "x" is M}}', "[[", "never closed"),
        ("{{let a = [[x {{forsome [[y]] ]]}}", "{{", "never closed"),
        ("```\nx = True", "```", "never closed"),
        ("{{forsome [[a]]}}", "{{forsome [[a]]}}", "outside any `let`"),
        ("[[a]]", "[[a]]", "no name"),
        ("{{lett a = [[x]]}}", "lett", "expected `let`"),
        ("{{let a = [[x]] where it is M}}", "it", "a phrase in quotes"),
        ("{{let a = [[ ]]}}", "a", "no words"),
        ("{{let a = [[x {{let b = [[y]]}}]]}}", "b", "inside another clause"),
        ("{{let a = [[" + "{{forall [[x]] [[y]]}}" * 40 + "]]}}", "a", "multiply"),
        (RUDE + RUDE, "rude", "second time"),
        (RUDE + "```rude = True```", "rude", "second time"),
        ("```x = y\ny = x```", "x", "depends on itself"),
        ('{{let a = [[it is so]] where "so" is x}}```x = not a```', "a", "depends on itself"),
        (RUDE + "```x = rude and M```", "M", "is a text"),
        (RUDE + '```x = "a" if rude else True```', "True", "the first is a choice"),
        (RUDE + '```x = "on" if rude else "off"\ny = x == "of"```', '"of"', "can never be"),
        (RUDE + "```x = rude && rude```", "&", "unexpected"),
        (RUDE + "```x = Implies(rude)```", "Implies(rude)", "arguments"),
        (RUDE + "```x = __import__(rude)```", "__import__", "unknown function"),
        ("```(N:string)```", "string", "unknown type"),
        ("```x = " + "not " * 500 + "True```", None, "nested"),
    ],
)
def test_one_mistake_gives_one_diagnostic_at_its_place(text, underlined, message):
    (mistake,) = mistakes(HEADER + text)

    assert message in mistake.message
    assert underlined in (None, mistake.span.text)
    assert mistake.hint


def test_independent_mistakes_are_reported_together_and_cause_no_others():
    text = f"""{HEADER}{{{{let a = [[x where "x" is M}}}}
{{{{let b = [[y]] where "y" is M
{RUDE}
```
x = a and b and rood and nice
y = (x or
z = z
```"""

    assert [mistake.span.line for mistake in mistakes(text)] == [2, 3, 6, 6, 7, 8]


def test_an_unreadable_file_names_the_cause(tmp_path):
    (tmp_path / "old.lt").write_bytes("café".encode("cp1252"))

    with pytest.raises(lt.InputError, match="not UTF-8"):
        lt.load(tmp_path / "old.lt")
    with pytest.raises(lt.InputError, match="No such file"):
        lt.load(tmp_path / "missing.lt")


FRAGMENTS = (
    '{{|}}|[[|]]|```|\n| |let a = |let b = |forsome |forall | where |"it"| is |M|a|b|a.1|(M:str)|'
    "(|)|[|]|,|=|==|<| and | not | if | else |Sum(|AtMost(|1|#|\\|python|:|'|\0|\ud800"
)


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(FRAGMENTS.split("|")) | st.text(max_size=3)), st.data())
def test_any_text_loads_or_gives_a_diagnostic(fragments, data):
    whole = source("a b", 'x = "p" if Sum(a, b) > 1 else "q"\nImplies(a, x == "p")')
    start = data.draw(st.integers(0, len(whole)))
    text = whole[:start] + "".join(fragments) + whole[data.draw(st.integers(start, len(whole))) :]

    try:
        assert isinstance(lt.parse(text), lt.Document)
    except lt.DocumentError as error:
        assert "error: " in str(error)


@pytest.mark.parametrize("fence", ["``` python\n{}\n```", "~~~python\n{}\n~~~", "````\n{}\n````"])
def test_each_way_of_fencing_logic_is_read(fence):
    doc = lt.parse(source("a b") + "Title\n~~~~~\n" + fence.format("x = a and not b"))

    assert doc.outputs == ("x",)


def test_a_line_that_starts_with_an_operator_continues_the_one_before():
    doc = policy("a b c", "x = a\n  + b\n  - c\n  >= 2")

    assert [verdict(doc, text) for text in ("a b", "a b c")] == [{"x": True}, {"x": False}]


def test_what_is_commented_out_is_gone():
    doc = lt.parse(source("a") + "<!-- Secret: {{let old = [[old]]}}\n```\nnot a\n``` -->")

    assert (doc.outputs, doc.constraints, doc.prose) == (("a",), (), "…")


def test_items_and_exceptions_stay_in_the_prose_in_their_own_words():
    doc = lt.parse(
        "```(M:str)```\n# Rules\n\n- {{item spam = [[Unwanted  adverts]]}}\n"
        "- {{exception news = [[Club news]]}}, or {{let short = [[it is short]]}}\n"
    )

    assert doc.prose == "# Rules\n- Unwanted adverts\n- Club news, or …"
    assert [
        (doc.prose[p.start : p.end], p.is_exception) for p in doc.leaves["spam"].provisions
    ] == [
        ("Unwanted adverts", False),
        ("Club news", True),
    ]
    assert doc.leaves["short"].provision is None


def test_an_item_cannot_have_a_list():
    with pytest.raises(lt.DocumentError, match="an `item` cannot have a list"):
        lt.parse("```(M:str)``` {{item a = [[{{forsome [[b]], [[c]]}}]]}}")
