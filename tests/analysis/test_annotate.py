"""Drafting a document from a plain policy, with a model whose replies each test scripts."""

import asyncio
import json
import re

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import logitext as lt
from logitext.analysis.annotate import lessons
from logitext.analysis.lint.harmless import MESSAGES
from logitext.cli import main
from tests.fake_openai import FakeOpenAI
from tests.policies import Recorder

POLICY = "Hello.\n\nWe remove a post if it sells cats, unless\nit comes from a shelter.\n"
REPLY = "banned: it sells cats\nallowed: it is from a shelter"
REMOVED, FINE = "A message is removed if", "A message is fine if"
ROLES = {"banned": "forbids", "allowed": "permits", "still banned": "limits"}
RUDE, SPAM, JOKE = "it is rude", "it is spam", "it is a joke"


def reading(lesson, script):
    """The reply to a lesson on a span, from lines such as `banned: it sells cats`."""
    lines = re.findall(r"(?m)^(banned|allowed|still banned): (.*)", script)
    if lessons.SORTING[0] in lesson:
        roles = {ROLES[role] for role, _ in lines} or {"explains"}
        return "both" if len(roles) > 1 else roles.pop()
    is_allowed = lessons.PERMITTING[0] in lesson
    opening = FINE if is_allowed else REMOVED
    own = [words for role, words in lines if (role == "allowed") == is_allowed]
    return "\n".join(f"{opening} {words}." for words in own) or lessons.NOTHING


def scripted(readings, holds=(), name=None, **picks):
    """`readings` has the script of each span that holds a word, and `picks` any lesson's reply.

    A clause holds of a message that states it, and of those that `holds` lists for it. The model
    illustrates a clause by stating it.
    """
    picks = {"contrasting": ""} | picks

    def chat(turns):
        for lesson, reply in picks.items():
            if turns[0] == getattr(lessons, lesson.upper())[0]:
                return reply(turns[-1]) if callable(reply) else reply
        if "Text: " not in turns[-1]:
            return turns[-1]
        span = turns[-1].rpartition("Text: ")[2]
        return reading(turns[0], next((s for word, s in readings.items() if word in span), ""))

    def judge(question):
        text = question.texts["M"]
        stated = question.clause in text or text in dict(holds).get(question.clause, ())
        return dict(question.examples).get(text, stated)

    return lt.FunctionModel(judge, chat=chat, name=name)


def drafted(text, readings, holds=(), **picks):
    return lt.annotate(text, model=scripted(readings, holds, **picks))


def verdict(draft, *holding, output="flagged"):
    (found,) = lt.classify(draft.doc, [", ".join(holding) or "Hi"], model=scripted({}))
    return found[output]


def clauses(draft):
    return [leaf.clause for leaf in draft.doc.leaves.values()]


def doubted(draft, words):
    """The policy's words that the one such doubt points at."""
    (doubt,) = [each for each in draft.doubts if words in each.message]
    return draft.text[doubt.start : doubt.end]


def prose(draft):
    marked = re.sub(r"\r?\n```\(M:str\)(?:(?!```).)*```\s*\Z", "", draft.text, flags=re.DOTALL)
    return re.sub(r" \{\{let \w+_\w+ = \[\[.*?\}\}", "", marked)


def shown(text):
    chat = Recorder(lambda turns: "explains")
    lt.annotate(text, model=lt.FunctionModel(chat=chat))
    return [turns[-1].replace("\n", " / ") for turns in chat.calls]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\ufeff---\r\npath: /no-spam\r\n---\r\nNo [ads](/a.b).", ["Text: No ads."]),
        (
            "# A\n## B\nNo **ads**.\n# C\nFine.",
            ["Heading: A > B / Text: No ads.", "Heading: C / Text: Fine."],
        ),
        ("Excludes\nAds, e.g. Acme's.", ["Heading: Excludes / Text: Ads, e.g. Acme's."]),
        (
            "No:\n- ads\n  - big",
            ["Text: No:", "Before: No: / Text: ads", "Before: No: ads / Text: big"],
        ),
        (
            "No:\n• ads\n(b) lies",
            ["Text: No:", "Before: No: / Text: ads", "Before: No: / Text: lies"],
        ),
        ("No:\nAds\nLies", ["Text: No:", "Before: No: / Text: Ads", "Before: No: / Text: Lies"]),
        (
            "> No ads\nor lies. Ever.",
            ["Text: No ads or lies.", "Before: No ads or lies. / Text: Ever."],
        ),
        ("No “Hi. Buy it” ads.", ["Text: No “Hi. Buy it” ads."]),
        ("| Rule | Why |\n|---|---|\n| Ads | Law |", ["Text: Ads | Law"]),
        ("No ads.\n<!-- No lies. -->\n```\nx = 1\n```", ["Text: No ads."]),
    ],
)
def test_the_model_reads_each_span_with_its_context(text, expected):
    assert shown(text) == expected


def test_a_clause_stands_after_the_words_that_it_is_from():
    draft = drafted(POLICY, {"cats": REPLY})

    assert "shelter. {{let sells_cats = [[it sells cats]]}} {{let is_from_shelter" in draft.text
    assert (prose(draft), draft.stopped) == (POLICY, None)
    assert (doubted(draft, "neither"), draft.doubts[0].line) == ("Hello.", 1)


def test_an_exception_excuses_only_the_rule_of_its_own_sentence():
    draft = drafted(
        "No abuse, save in jest. No ads.",
        {"abuse": f"banned: {RUDE}\nallowed: {JOKE}", "ads": f"banned: {SPAM}"},
    )

    assert verdict(draft, RUDE)
    assert not verdict(draft, RUDE, JOKE)
    assert verdict(draft, SPAM, JOKE)


THREE = {"abuse": f"banned: {RUDE}", "ads": f"banned: {SPAM}", "Jests": f"allowed: {JOKE}"}


@pytest.mark.parametrize(
    ("text", "pick", "excused"),
    [
        ("# A\nNo abuse.\n\nJests are fine.\n# B\nNo ads.", "all", [RUDE]),
        ("# A\nNo abuse.\n# B\nNo ads.\n# Excludes\n- Jests", "all", [RUDE, SPAM]),
        ("No abuse. No ads. Jests are fine.", "2", [SPAM]),
        ("No abuse. No ads. Jests are fine.", "7", [RUDE, SPAM]),
        ("No lies. No lies. No lies. No abuse. No ads. Jests.", "1, 2, 3", [RUDE, SPAM]),
        ("- No abuse\n  - Jests are fine\n- No ads", "all", [RUDE]),
    ],
)
def test_an_exception_reaches_the_nearest_rules_that_the_model_picks(text, pick, excused):
    draft = drafted(text, THREE | {"lies": "banned: it lies"}, scoping=pick)

    assert [rule for rule in (RUDE, SPAM) if not verdict(draft, rule, JOKE)] == excused
    assert not verdict(draft, JOKE)
    assert doubted(draft, "excuses").startswith("Jests")


def test_an_exception_can_have_an_exception():
    draft = drafted(
        "No abuse. Jests are fine. Not on kids.", THREE | {"kids": "still banned: it names a child"}
    )

    assert not verdict(draft, RUDE, JOKE)
    assert verdict(draft, RUDE, JOKE, "it names a child")
    assert not verdict(draft, "it names a child")


@pytest.mark.parametrize(("pick", "needed"), [("any", 1), ("2", 2), ("all", 3), ("3", 1)])
def test_a_list_needs_as_many_items_as_its_lead_in_says(pick, needed):
    signs = [RUDE, SPAM, JOKE]
    readings = {
        word: f"banned: {sign}" for word, sign in zip(("aa", "bb", "cc"), signs, strict=True)
    }

    draft = drafted("Two of these:\n- aa\n- bb\n- cc", readings, needing=pick)

    assert [verdict(draft, *signs[:n]) for n in range(4)] == [n >= needed for n in range(4)]


@pytest.mark.parametrize("empty", ["This includes:", "We mean that."])
def test_a_sentence_with_no_content_gives_no_rule(empty):
    readings = {"adverts": f"banned: {SPAM}", empty: "banned: it includes adverts"}

    assert clauses(drafted(f"No adverts. {empty}", readings)) == [SPAM]


def test_a_rule_can_need_two_clauses():
    draft = drafted("No rude ads.", {"ads": f"banned: {RUDE} AND {SPAM}"})

    assert (verdict(draft, RUDE), verdict(draft, RUDE, SPAM)) == (False, True)


@pytest.mark.parametrize(
    ("pick", "exact"), [("links > 2", True), ("links > 5", False), ("none", False)]
)
def test_a_count_is_exact_if_its_number_is_the_policys(pick, exact):
    draft = drafted("Two links at most.", {"links": "banned: it has over 2 links"}, counting=pick)

    assert clauses(draft) == ([] if exact else ["it has over 2 links"])
    assert verdict(draft, *["https://a.example "] * 3) == exact
    assert not verdict(draft, *["https://a.example "] * 2)


def test_the_highest_tier_wins_and_the_lowest_excuses_nothing():
    text = "# Grave (S2)\nNo abuse.\n# Mild (S1)\nNo ads.\n# Fine (S0)\nJests. Mock abuse."
    grades = {"G": "high", "M": "Low.", "F": "none"}
    misread = {"Mock": "banned: it teases"}

    draft = drafted(text, misread | THREE, grading=lambda title: grades[title[0]])

    cases = [[], [SPAM], [SPAM, RUDE], [SPAM, JOKE]]
    assert [verdict(draft, *each, output="tier") for each in cases] == ["none", "S1", "S2", "S1"]
    assert [verdict(draft, *each) for each in cases] == [False, True, True, True]
    assert clauses(draft) == [RUDE, SPAM]


def test_headings_that_are_topics_give_no_tiers():
    draft = drafted("# Tone\nNo abuse.\n# Trade\nNo ads.", THREE, grading="topic")

    assert draft.doc.outputs == ("flagged",)


def test_a_clause_that_flags_harmless_messages_is_left_out():
    draft = drafted("No abuse. No ads.", THREE, {SPAM: MESSAGES[:3]})

    assert (clauses(draft), draft.stopped) == ([RUDE], None)
    assert doubted(draft, "flags 3 of 20") == "No ads."


def test_a_draft_that_would_flag_everything_is_unfinished():
    assert "no usable rule" in drafted("No ads.", THREE, {SPAM: MESSAGES}).stopped


def test_a_draft_is_unfinished_if_its_mending_does_not_help():
    text = "No abuse. No ads."
    flags = {RUDE: MESSAGES[:2], SPAM: MESSAGES[2:4]}
    judge = lt.FunctionModel(lambda question: question.texts["M"] in flags[question.clause])

    draft = lt.annotate(text, model=judge, writer=scripted(THREE))

    assert draft.stopped == "it flags 4 of 20 harmless messages"


def test_a_clause_learns_the_few_messages_that_it_gets_wrong():
    draft = drafted("No ads: “Buy my hats”", THREE, {SPAM: MESSAGES[:1]})

    assert draft.doc.leaves["is_spam"].examples == ((MESSAGES[0], False), ("Buy my hats", True))
    assert not [doubt for doubt in draft.doubts if "the draft" in doubt.message]


def test_a_clause_is_worded_without_sight_of_its_example():
    chat = Recorder(lambda _: f"{REMOVED} {SPAM}")

    drafted("Ads - “Buy my hats”", THREE, sorting="forbids", forbidding=chat)

    assert chat.calls == ["Text: Ads"]


def test_an_example_that_cannot_be_mended_is_listed():
    draft = drafted("No ads.\n\n- “Buy my hats”", THREE | {"hats": "banned: it sells hats"})

    assert clauses(draft) == [SPAM]
    assert doubted(draft, "misses the example") == "“Buy my hats”"


@pytest.mark.parametrize(("voided", "left"), [([RUDE], [SPAM]), ([RUDE, SPAM], [])])
def test_an_exception_is_taken_off_the_rules_that_it_would_void(voided, left):
    draft = drafted("No abuse. No ads. Jests are fine.", THREE, {JOKE: voided}, scoping="all")

    assert [rule for rule in (RUDE, SPAM) if not verdict(draft, rule, JOKE)] == left
    assert doubted(draft, f'would excuse "{RUDE}"') == "Jests are fine."


def test_an_exception_with_examples_excuses_only_the_rules_that_those_break():
    draft = drafted(f"No abuse. No ads. Jests: “{RUDE}, {JOKE}”", THREE)

    assert (verdict(draft, RUDE, JOKE), verdict(draft, SPAM, JOKE)) == (False, True)


def test_an_exception_that_only_denies_something_is_left_out():
    draft = drafted("No ads. Kind posts.", THREE | {"Kind": "allowed: it doesn't swear"})

    assert (clauses(draft), doubted(draft, 'out "it does not swear"')) == ([SPAM], "Kind posts.")


def test_a_disclaimer_after_a_written_breach_is_not_judged():
    written = f'"{RUDE}" (Note: {JOKE}.)'

    draft = drafted("No abuse. Jests are fine.", THREE, illustrating=written)

    assert not verdict(draft, RUDE, JOKE)


@pytest.mark.parametrize(("chance", "unlike"), [(0.3, False), (0.7, True), (0.99, False)])
def test_a_clause_learns_a_near_miss_unless_the_judge_is_sure_of_it(chance, unlike):
    near = "I hate ads."
    judge = lt.FunctionModel(lambda question: chance if question.texts["M"] == near else 0.01)

    draft = lt.annotate("No ads.", model=judge, writer=scripted(THREE, contrasting=near))

    assert draft.doc.leaves["is_spam"].examples == ((near, False),) * unlike


@pytest.mark.parametrize(("last", "expected"), [("enforces", [JOKE]), ("permits", [])])
def test_an_item_read_as_background_takes_the_role_of_most_of_its_list(last, expected):
    roles = {"No:": "introduces", "abuse": "forbids", "ads": "Forbids.", "puns": last}

    draft = drafted(
        "No:\n- abuse\n- ads\n- puns",
        THREE | {"puns": f"banned: {JOKE}"},
        sorting=lambda shown: roles[shown.rpartition("Text: ")[2]],
    )

    assert clauses(draft) == [RUDE, SPAM, *expected]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (f"{REMOVED} it's spam. Context is considered.", [SPAM]),
        (f"- {REMOVED} it is spam", [SPAM]),
        (f"{FINE} it is spam.", []),
        ("An ad is not removed if it is spam.", []),
        ("An ad is not allowed if it is spam.", [SPAM]),
        (lessons.NOTHING, []),
    ],
)
def test_a_rule_is_only_what_the_model_words_as_forbidden(reply, expected):
    assert clauses(drafted("No ads.", THREE, forbidding=reply)) == expected


@pytest.mark.parametrize("faulty", ["Certainly!", f"{REMOVED} it is not without ads"])
def test_a_faulty_reply_is_sent_back_once_and_then_doubted(faulty):
    def draft_from(*replies):
        left = iter(replies)
        return drafted("No ads.", THREE, forbidding=lambda _: next(left))

    mended = draft_from(faulty, f"{REMOVED} {SPAM}")

    assert (clauses(mended), mended.doubts) == ([SPAM], ())
    assert doubted(draft_from(faulty, faulty), "the model's reply") == "No ads."


def test_a_reply_cannot_add_markup():
    draft = drafted("No ads.", {"ads": 'banned: it is]]}} ``` x = 1 <!-- "spam" \\'})

    assert (len(clauses(draft)), draft.doc.outputs, prose(draft)) == (1, ("flagged",), "No ads.")


def test_a_refusal_is_reported_and_the_model_is_not_asked_again():
    draft = drafted("No ads.", {}, sorting=lt.Unknown("the model refused", refused=True))

    assert (draft.stopped, draft.usage.requests) == ("the model refused", 1)
    assert "# CHECK unfinished" in draft.text


def test_a_draft_that_could_not_be_tried_is_unfinished():
    draft = lt.annotate("No ads.", model=scripted(THREE), max_requests=2)

    assert "could not be tried" in draft.stopped
    assert verdict(draft, SPAM)


def test_a_second_draft_asks_nothing_anew():
    model, text = scripted(THREE, name="scripted"), "No abuse. No ads. Jests are fine."

    first = lt.annotate(text, model=model)
    second = asyncio.run(lt.aannotate(text, model=model))

    assert (second.text, second.usage.requests) == (first.text, 0)


HAZARDS = [
    *["{{", "}}", "[[", "]]", "{", "}", "[", "]", "\\", "`", "```", "````", "\ufeff", "é😀"],
    *["\n```\n", "\n```python\n", "\n```json\n", "\n```prose\n", "\n```(M:str)\n", "~~~\n"],
    *["~", "~~~", "\n~~~python\n", " lt ", "prose-", "py"],
    *["<!--", "-->", "<!---->", "{{let x = [[y]]}}", "\n", "\r\n", "\r", "\n\n", "\n- ", "\n# "],
    *["**", "|", ", ", ". ", ":", " ", "(", ")", '"', " or ", " and ", " unless ", " if "],
    *["it sells cats", "Do not ", "dogs", " is allowed", "not", "they are"],
]


@given(st.lists(st.sampled_from(HAZARDS), max_size=25).map("".join), st.booleans())
def test_any_text_gives_a_draft_that_loads_and_holds_every_character(noise, leading):
    text = f"{noise}\n\nHide it if it is rude." if leading else f"Hide it if it is rude. X{noise}"

    draft = drafted(text, {"": f"banned: {RUDE}"})

    characters = iter(draft.text)
    assert all(character in characters for character in text)
    assert (draft.doc.outputs, set(clauses(draft))) == (("flagged",), {RUDE})


def test_what_looks_like_markup_stays_prose():
    text = "\ufeffNo {{name}} ads.\r\n\r\n```\r\nx = [[1]]\r\n```\r\n[[Wiki]] page.\r\n"

    draft = drafted(text, THREE)

    assert clauses(draft) == [SPAM]
    assert "x = [[1]] ``` [[Wiki]]" in draft.doc.prose
    assert "\n" not in draft.text.replace("\r\n", "")
    assert doubted(draft, "neither") == "\\[[Wiki\\]] page."


@pytest.mark.parametrize(
    "hazard",
    [
        *(f"{fence}\nif ~x: print(1)\n~~~" for fence in ("~~~python", "~~~ py", "~~~~z3")),
        *("<!-- use ``` here -->", "<!--\n```\nNo abuse.\n-->", "```\n<!-- ```` -->\n```"),
    ],
)
def test_code_and_comments_give_no_rule(hazard):
    draft = drafted(f"No ads.\n\n{hazard}\n", THREE)

    assert (clauses(draft), draft.doc.outputs) == ([SPAM], ("flagged",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n<!-- later -->", "no prose"),
        ("# Only a heading", "no prose"),
        (b"bytes", "not a bytes"),
        ("word " * 30_000, "part by part"),
    ],
    ids=range(4),
)
def test_bad_input_is_refused(text, message):
    with pytest.raises(lt.InputError, match=message):
        lt.annotate(text, model=lt.FunctionModel())


@pytest.fixture
def command(tmp_path, monkeypatch):
    def read(call):
        first, *others = call.body["messages"]
        return reading(first["content"], REPLY) if len(others) > 1 else None

    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.md").write_bytes(b"\xef\xbb\xbf" + POLICY[8:].replace("\n", "\r\n").encode())
    with FakeOpenAI(lambda clause, text: False, intercept=read) as server:
        model = ["--model", "openai:fake", "--base-url", server.url]
        yield lambda *arguments: CliRunner().invoke(main, ["annotate", *arguments, *model])


def test_the_command_saves_and_prints_the_same_bytes(command, tmp_path):
    record = json.loads(command("p.md", "-o", "p.lt", "--json").stdout)

    saved = (tmp_path / "p.lt").read_bytes()
    assert saved == command("p.md").stdout_bytes == record["text"].encode()
    assert (
        list(lt.load("p.lt").leaves) == list(record["leaves"]) == ["sells_cats", "is_from_shelter"]
    )


def test_a_file_is_replaced_only_on_request_and_the_policy_never(command, tmp_path):
    (tmp_path / "p.lt").write_text("mine")

    assert "--force" in command("p.md", "-o", "p.lt").stderr
    assert (tmp_path / "p.lt").read_text() == "mine"
    assert "named twice" in command("p.md", "-o", "p.md", "--force").stderr
    assert command("p.md", "-o", "p.lt", "--force").exit_code == 0
    assert lt.load("p.lt").outputs == ("flagged",)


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


def test_a_clause_that_is_copied_from_a_lesson_is_left_out_unless_the_policy_says_it():
    copied = {"cats": "banned: it sells cats", "content": "banned: it contains pirated content"}

    stray = drafted("Never sell cats. We may hide such content.", copied)
    meant = drafted("Never sell cats. Never post pirated content.", copied)

    assert clauses(stray) == ["it sells cats"]
    assert doubted(stray, "from elsewhere") == "We may hide such content."
    assert "it contains pirated content" in clauses(meant)


def test_a_lead_in_whose_condition_is_its_list_is_no_rule():
    readings = {"abusive": "banned: it is abusive", "cats": "banned: it sells cats"}

    draft = drafted("It is abusive if it does the following:\n\n- Sells cats\n", readings)

    assert clauses(draft) == ["it sells cats"]


def test_drafting_reports_each_stage():
    steps = []

    lt.annotate(POLICY, model=scripted({"cats": REPLY}), progress=lambda *step: steps.append(step))

    assert steps[:3] == [("sorting the sentences", done, 2) for done in range(3)]
    assert ("wording the clauses", 2, 2) in steps
    assert steps[-1] == ("trying the draft: mended rules", 4, 5)
