"""Drafting a document from a plain policy."""

import asyncio
import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import logitext as lt
from logitext.analysis.annotate.markup import unmark
from logitext.cli import main
from tests.fake_openai import FakeOpenAI

POLICY = "We remove a post if it sells cats or dogs, unless\nit comes from a shelter.\n"
SALE = {"name": "sale", "quote": "it sells cats or dogs", "items": ["cats", "dogs"]}
SHELTER = {"name": "shelter", "quote": "it comes from a shelter"}
GOOD = {"clauses": [SALE, SHELTER], "logic": ["remove = sale and not shelter"]}


def by_structure(text, judge=lambda question: 0.5, **options):
    return lt.annotate(text, method="structure", model=lt.FunctionModel(judge), **options)


def by_asking(*replies, text=POLICY):
    """The draft, and what the model was last told. Its last reply repeats."""
    told = []

    def chat(turns):
        told.append(turns[-1])
        reply = replies[min(len(told), len(replies)) - 1]
        return json.dumps(reply) if isinstance(reply, dict) else reply

    return lt.annotate(text, model=lt.FunctionModel(chat=chat)), told[-1]


def clauses(draft):
    return [leaf.clause for leaf in draft.doc.leaves.values()]


def verdict(draft, *holding):
    assert set(holding) <= set(clauses(draft))
    model = lt.FunctionModel(lambda question: question.clause in holding)
    (found,) = lt.classify(draft.doc, ["a message"], model=model)
    return found[draft.doc.outputs[0]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We hide it if it names a, b or c.", ["it names a", "it names b", "it names c"]),
        ("Do not mock or insult a member.", ["mock a member", "insult a member"]),
        ("We bar two things: hoaxes and spam.", ["hoaxes", "spam"]),
        ("Hide it if it is rude; keep it back if it is new.", ["it is rude", "it is new"]),
        ("If it is rude, we hide it.", ["it is rude"]),
        ("Posts that reveal the ending will be hidden.", ["reveal the ending"]),
        ("Selling cats or dogs is prohibited.", ["Selling cats", "Selling dogs"]),
        ("Spam includes hoaxes and fake prizes.", ["hoaxes", "fake prizes"]),
        ("Hide it if it sells pets, such as cats or dogs.", ["it sells pets"]),
        ("Hide it if it does not name a cat or a dog.", ["it does not name a cat or a dog"]),
        ('Hide it if it says "pay, or else".', ['it says "pay, or else"']),
        (
            "Hide it if:\n(a) it is rude\n(b) no source is named",
            ["it is rude", "no source is named"],
        ),
        ("| Rule | Why |\n|---|---|\n| Threats of harm | Law |", ["Threats of harm"]),
        ("Hide it if it is rude.\n<!-- Or if it is dull. -->", ["it is rude"]),
        ("Hide it if:\n- Tone: it is rude\n- Size: it is long", ["it is rude", "it is long"]),
        ("Hide it if:\n- Links to: shops", ["Links to: shops"]),
        ("Hide it if it asks us to vote or share.", ["it asks us to vote", "it asks us to share"]),
        ("Hide it if it is rude. Say why, if possible, in a note.", ["it is rude"]),
        ("Hide one where it is rude, or where it is long.", ["it is rude", "it is long"]),
        ("Children read this, so we restrict posts that show gore.", ["show gore"]),
        ("Users receive mail only if they sign up. Hide it if it is rude.", ["it is rude"]),
    ],
)
def test_clauses_and_lists_are_found_by_their_wording(text, expected):
    assert clauses(by_structure(text)) == expected


def test_an_unless_excuses_only_its_own_rule():
    draft = by_structure("Hide it if it is rude, unless it is a joke. Hide it if it is spam.")

    assert verdict(draft, "it is rude")
    assert not verdict(draft, "it is rude", "it is a joke")
    assert verdict(draft, "it is spam", "it is a joke")


def test_an_exception_reaches_its_section_or_else_the_whole_policy():
    draft = by_structure(
        "# Tone\nDo not swear.\n\nQuoting is fine.\n# Trade\nNo adverts.\n# Exceptions\n- Tests\n"
    )

    assert not verdict(draft, "swear", "Quoting")
    assert verdict(draft, "adverts", "Quoting")
    assert not verdict(draft, "adverts", "Tests")
    assert "# CHECK line 8: " in draft.text


@pytest.mark.parametrize(("lead", "one_is_enough"), [("any", True), ("all", False)])
def test_the_lead_of_a_list_says_how_many_items_it_takes(lead, one_is_enough):
    draft = by_structure(f"Hide it if {lead} of these hold:\n\n1. it is rude\n2. it is long\n")

    assert verdict(draft, "it is rude") == one_is_enough
    assert verdict(draft, "it is rude", "it is long")


def test_a_sentence_can_go_on_after_its_list():
    draft = by_structure(
        "Hide it if it:\n- is rude, or\n- is long,\n\nand it is new, unless it is ours."
    )

    assert verdict(draft, "is long", "it is new")
    assert not verdict(draft, "is long")
    assert not verdict(draft, "is long", "it is new", "it is ours")


def test_the_judge_finds_rules_without_cue_words_and_drops_procedure():
    def judge(question):
        said = {"bars": "no place", "is_procedure": "appeal", "is_rule": "polite"}
        return said.get(question.name, "?") in question.texts["M"]

    draft = by_structure("Gossip has no place here.\nIf you object, appeal.\nBe polite.", judge)

    assert clauses(draft) == ["Gossip has no place here"]
    assert [doubt.line for doubt in draft.doubts] == [1, 2, 3]


def test_what_sets_the_scene_is_no_rule_but_what_elaborates_is():
    text = "Each entry is a recipe. Hide it if it is rude. Name-calling is typical."

    draft = by_structure(text, lambda question: question.name == "describes")

    assert clauses(draft) == ["it is rude", "Name-calling is typical"]
    assert '"Each entry is a recipe." was read as neither a rule nor an exception' in draft.text


def test_such_a_message_narrows_the_rule_before_it():
    draft = by_structure("It is an advert if it names a price. Such a post is hidden if it is new.")

    assert verdict(draft, "it names a price", "it is new")
    assert not verdict(draft, "it names a price")
    assert not verdict(draft, "it is new")


def test_such_a_message_narrows_nothing_if_it_is_only_described():
    draft = by_structure("Hide it if it begs. Such a post asks when it will be paid.")

    assert verdict(draft, "it begs")


@pytest.mark.parametrize("opening", ["A link is allowed", "The second rule does not apply"])
def test_an_exception_that_names_an_item_excuses_only_that(opening):
    draft = by_structure(
        f"Hide it if:\n- Tone: it is rude\n- Links: it has a URL\n\n{opening} if it is ours."
    )

    assert verdict(draft, "it has a URL")
    assert not verdict(draft, "it has a URL", "it is ours")
    assert verdict(draft, "it is rude", "it is ours")


def test_a_denial_of_exceptions_is_no_rule():
    text = "Hide it if it is rude. There are no exceptions."

    draft = by_structure(text, lambda question: question.name == "bars")

    assert clauses(draft) == ["it is rude"]
    assert "may limit an exception" in draft.text


def test_an_unless_is_kept_when_its_sentence_has_no_rule_of_its_own():
    draft = by_structure("Hide it if it is rude.\n\nAll that is abuse, unless it is a quotation.")

    assert verdict(draft, "it is rude")
    assert not verdict(draft, "it is rude", "it is a quotation")


@pytest.mark.parametrize(
    ("opening", "deed"), [("Links are allowed", "Links"), ("You may post links", "post links")]
)
def test_what_is_allowed_only_if_is_barred_otherwise(opening, deed):
    draft = by_structure(f"{opening} only if they are relevant. Hide it if it is rude.")

    assert verdict(draft, deed)
    assert not verdict(draft, deed, "they are relevant")
    assert verdict(draft, "it is rude", "they are relevant")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("We remove posts that are not in English.", "not_english"),
        ("Hide it if it doesn’t cite sources.", "not_cite_sources"),
        ("Hide it if it has no title.", "no_title"),
        ("Hide it if it is not.", "not_clause"),
        ("- **No spam.** Repeated links", "spam"),
    ],
)
def test_a_name_says_what_holds_when_it_is_true(text, name):
    assert list(by_structure(text).doc.leaves) == [name]


@pytest.mark.parametrize("comment", ["<!-- use ``` here -->", "<!--\n```\nHide it if old.\n-->"])
def test_backticks_in_a_comment_leave_it_a_comment(comment):
    text = f"{comment}\nHide it if it is rude.\n\n```\nx = 1\n```\n"

    draft = by_structure(text)

    assert draft.text.startswith(comment)
    assert (clauses(draft), unmark(draft.text)) == (["it is rude"], text)
    assert "-->" not in draft.doc.prose


def test_a_stray_fence_does_not_reach_past_a_comment_with_backticks():
    text = "Hide it if it is rude.\n\n```\n<!-- ```` -->\n```\n"

    assert unmark(by_structure(text).text) == text


def test_a_judge_that_gives_no_answer_leaves_a_draft_that_says_so():
    draft = by_structure(POLICY, max_requests=0)

    assert "budget" in draft.stopped
    assert "# CHECK unfinished" in draft.text
    assert verdict(draft, "it sells cats")


def test_a_second_draft_asks_nothing_anew():
    model = lt.FunctionModel(lambda question: 0.5, name="even")

    first = lt.annotate(POLICY, method="structure", model=model)
    second = asyncio.run(lt.aannotate(POLICY, method="structure", model=model))

    assert (second.text, second.usage.requests) == (first.text, 0)
    assert second.usage.reused == first.usage.requests > 0


HAZARDS = [
    *["{{", "}}", "[[", "]]", "{", "}", "[", "]", "\\", "`", "```", "````", "\ufeff", "é😀"],
    *["\n```\n", "\n```python\n", "\n```json\n", "\n```prose\n", "\n```(M:str)\n", "~~~\n"],
    *["~", "~~~", "\n~~~python\n", " lt ", "prose-", "py"],
    *["<!--", "-->", "<!---->", "{{let x = [[y]]}}", "\n", "\r\n", "\r", "\n\n", "\n- ", "\n# "],
    *["**", "|", ", ", ". ", ":", " ", "(", ")", '"', " or ", " and ", " unless ", " if "],
    *["it sells cats", "Do not ", "dogs", " is allowed", "not", "they are"],
]


@given(st.lists(st.sampled_from(HAZARDS), max_size=25).map("".join), st.booleans())
def test_any_text_gives_a_draft_that_loads_and_holds_it_unchanged(noise, leading):
    text = f"{noise}\n\nHide it if it is rude." if leading else f"Hide it if it is rude. X{noise}"

    draft = by_structure(text, cache=False)

    assert unmark(draft.text) == text
    assert lt.parse(draft.text).outputs == ("flagged",)


def test_what_looks_like_markup_stays_prose():
    text = "\ufeffHide it if it has {{name}} in it.\r\n\r\n```\r\nx = [[1]]\r\n```\r\n[[Wiki]]\r\n"

    draft = by_structure(text)

    assert clauses(draft) == ["it has {{name}} in it"]
    assert "x = [[1]] ``` [[Wiki]]" in draft.doc.prose
    assert "\n" not in draft.text.replace("\r\n", "")
    assert unmark(draft.text) == text


@pytest.mark.parametrize("fence", ["~~~python", "~~~ py", "~~~~z3", "~~~prose-lt", "~~~json"])
def test_a_block_between_tildes_stays_prose(fence):
    text = f"Hide it if it is rude.\n\n{fence}\nif ~x: print(1)\n~~~\n"

    draft = by_structure(text)

    assert (clauses(draft), draft.doc.outputs) == (["it is rude"], ("flagged",))
    assert unmark(draft.text) == text


def test_a_doubt_does_not_close_a_comment_that_the_policy_left_open():
    draft = by_structure("Toys --> are allowed.\n\nDo not spam. <!--\n\nDo not lie.")

    assert verdict(draft, "lie")


@pytest.mark.parametrize("rule", ["Spam isn’t allowed.", "We don’t allow Spam."])
def test_a_curly_apostrophe_reads_like_a_straight_one(rule):
    draft = by_structure(f"{rule} Toys are allowed.")

    assert verdict(draft, "Spam")
    assert not verdict(draft, "Spam", "Toys")


def test_a_capable_model_picks_the_clauses_and_the_logic():
    reply = {
        "clauses": [SALE, SHELTER | {"quote": "unless it comes", "doubt": "Which\n``` shelters?"}],
        "logic": ['action = "remove" if sale and not shelter else "allow"'],
    }
    with FakeOpenAI(intercept=lambda call: f"```json\n{json.dumps(reply)}\n```") as server:
        draft = lt.annotate(POLICY, model=server.model())

    assert clauses(draft) == ["it sells cats", "it sells dogs", "unless it comes"]
    assert verdict(draft, "it sells dogs") == "remove"
    assert [doubt.line for doubt in draft.doubts] == [1]
    assert "Which" not in draft.doc.prose
    assert (unmark(draft.text), len(server.calls)) == (POLICY, 1)


def test_a_model_can_mark_a_number_and_choose_between_repeats():
    price = {"name": "price", "quote": "the price", "occurrence": 2, "type": "real"}
    reply = {"clauses": [price], "logic": ["dear = price > 50"]}

    draft, _ = by_asking(reply, text="Read the price. Hide it if the price is over 50.")

    assert "if {{let price:real = [[the price]]}} is" in draft.text


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        ("Certainly!", "Invalid JSON"),
        (GOOD | {"prose": "Better."}, "prose: Extra inputs"),
        (GOOD | {"clauses": [SALE, SHELTER | {"quote": "it is a gift"}]}, "not in the policy"),
        (GOOD | {"clauses": [SALE, SHELTER | {"quote": "it"}]}, '"occurrence" from 1 to 2'),
        (GOOD | {"clauses": [SALE, SHELTER | {"quote": "dogs, unless"}]}, "overlaps `sale`"),
        (GOOD | {"clauses": [SALE | {"items": ["dogs", "cats"]}, SHELTER]}, "out of order"),
        (GOOD | {"clauses": [SALE | {"type": "int"}, SHELTER]}, "a number cannot have a list"),
        (GOOD | {"logic": ["remove = sale and not sheltr"]}, "did you mean `shelter`"),
        (GOOD | {"logic": ["remove = sale"]}, "never reads `shelter`"),
        (GOOD | {"logic": ["remove = sale ``` New prose. ``` x = shelter"]}, "backtick"),
    ],
)
def test_a_faulty_reply_is_sent_back_and_never_spoils_the_draft(reply, complaint):
    mended, told = by_asking(reply, GOOD)
    unmended, _ = by_asking(reply)

    assert complaint in told
    assert (mended.doc.outputs, mended.doubts) == (("remove",), ())
    assert unmark(unmended.text) == POLICY
    assert unmended.doubts


def test_a_refusal_is_reported_and_the_model_is_not_asked_again():
    draft, _ = by_asking(lt.Unknown("the model refused", refused=True))

    assert (draft.stopped, draft.method) == ("the model refused", "structure")
    assert draft.usage.requests == 1


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (" \n<!-- later -->", {}, "no prose"),
        ("# Only a heading", {"method": "structure"}, "no sentence"),
        (b"bytes", {}, "not a bytes"),
        ("word " * 30_000, {}, "part by part"),
        (POLICY, {"method": "guess"}, "`method` must be"),
    ],
    ids=range(5),
)
def test_bad_input_is_refused(text, options, message):
    with pytest.raises(lt.InputError, match=message):
        lt.annotate(text, model=lt.FunctionModel(), **options)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.md").write_bytes(b"\xef\xbb\xbf" + POLICY.replace("\n", "\r\n").encode())
    with FakeOpenAI(intercept=lambda call: json.dumps(GOOD)) as server:
        model = ["--model", "openai:fake", "--base-url", server.url]
        yield lambda *arguments: CliRunner().invoke(main, ["annotate", *arguments, *model])


def test_the_command_saves_and_prints_the_same_bytes(command, tmp_path):
    record = json.loads(command("p.md", "-o", "p.lt", "--json").stdout)

    saved = (tmp_path / "p.lt").read_bytes()
    assert saved == command("p.md").stdout_bytes == record["text"].encode()
    assert unmark(saved.decode()).encode() == (tmp_path / "p.md").read_bytes()
    assert list(lt.load("p.lt").leaves) == list(record["leaves"])


def test_a_file_is_replaced_only_on_request_and_the_policy_never(command, tmp_path):
    (tmp_path / "p.lt").write_text("mine")

    assert "--force" in command("p.md", "-o", "p.lt").stderr
    assert (tmp_path / "p.lt").read_text() == "mine"
    assert "named twice" in command("p.md", "-o", "p.md", "--force").stderr
    assert command("p.md", "-o", "p.lt", "--force").exit_code == 0
    assert lt.load("p.lt").outputs == ("remove",)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["missing.md"], 2, "cannot read"),
        (["p.lt"], 2, "a document already"),
        (["p.md", "-o", "nowhere/p.lt"], 2, "cannot write nowhere/p.lt"),
        (["p.md", "--max-requests", "0"], 3, "unfinished"),
    ],
)
def test_the_exit_status_tells_bad_input_from_an_unfinished_draft(
    command, arguments, status, message
):
    result = command(*arguments)

    assert (result.exit_code, message in result.stderr) == (status, True)
