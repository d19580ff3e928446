"""Drafting a document from a plain policy, with a model whose replies each test scripts."""

import asyncio
import json
import re

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import logitext as lt
from logitext.analysis.annotate import questions
from logitext.classifying.explanation import show_reason
from logitext.cli import main
from tests.fake_openai import FakeOpenAI
from tests.policies import Recorder

POLICY = "Hello.\n\nNo selling cats, unless\nthey come from a shelter.\n"


def answer(turns, **picks):
    """Whatever says "fine" allows, whatever starts with "No" forbids, and the rest is neither."""
    lesson = next(
        n for n, v in vars(questions).items() if isinstance(v, tuple) and v[0] == turns[0]
    )
    if (pick := picks.get(lesson.lower())) is not None:
        return pick(turns[-1]) if callable(pick) else pick
    own = re.sub(r"^\(.*?\) |.* > ", "", turns[-1])
    if lesson == "EXCUSING":
        return "yes" if "fine" in own.lower() else "no"
    if lesson not in ("HEADING", "PASSAGE"):
        return "none"
    if "fine" in own.lower():
        return "allowed"
    if re.search(r"\bNo\b", own):
        return "Banned."
    return "mixed" if lesson == "HEADING" and own != "Terms" else "purpose"


def scripted(name=None, **picks):
    """A provision holds of a message that has one of its longer, lower-case words."""

    def judge(question):
        words = set(re.findall(r"\b[a-z]{4,}", question.clause)) - {"fine", "unless"}
        return not words.isdisjoint(question.texts["M"].split())

    return lt.FunctionModel(judge, chat=lambda turns: answer(turns, **picks), name=name)


def drafted(text, **picks):
    return lt.annotate(text, model=scripted(**picks))


def verdicts(draft, *messages, output="flagged"):
    return [each[output] for each in lt.classify(draft.doc, messages, model=scripted())]


def marked(draft):
    """The words of each item, and after a plus sign, of each exception."""
    leaves = draft.doc.leaves.values()
    return ["+" * leaf.provision.is_exception + leaf.clause for leaf in leaves]


def doubted(draft, words):
    """The draft's words that the one such doubt points at."""
    (doubt,) = [each for each in draft.doubts if words in each.message]
    return draft.text[doubt.start : doubt.end]


def prose(draft):
    text = re.sub(r"\r?\n```\(M:str\)(?:(?!```).)*```\s*\Z", "", draft.text, flags=re.DOTALL)
    return re.sub(r"\{\{(?:item|exception) \w+ = \[\[|\]\]\}\}", "", text)


WRAPPED = """\
Forum rules
No post may do any of the things that are listed here, whoever wrote it and
wherever it stands:
(1) It sells goods to the members of this forum, or to their friends in
Canada.

2
Forum rules

(2) It insults a member, e.g.,
a.“You are a fool”

3
Forum rules
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ads: spam is unwelcome.", ["Ads: spam is unwelcome."]),
        ("\ufeff---\r\npath: /No\r\n---\r\nHi. No [ads](/a.b).", ["No [ads](/a.b)."]),
        (
            "Hi.\n\nNo posts with:\n- ads\n- lies;\n\nThese are fine:\n* puns",
            ["ads", "lies", "+puns"],
        ),
        ("No ads.\n- :", ["No ads."]),
        ("No:\n- ads\n- (unless asked)", ["ads", "(unless asked)"]),
        ("No:\n• ads\n• lies", ["ads", "lies"]),
        ("No:\nAds\nLies", ["Ads", "Lies"]),
        ("> No ads\nor lies. Ever.", ["No ads or lies."]),
        ("Hi. No “Hi. Buy it” ads.", ["No “Hi. Buy it” ads."]),
        ("Hi. No ads.\n<!-- No lies. -->\n```json\nNo puns.\n```", ["No ads."]),
        ("# Terms\n- No: not any\n# No\n- ads\n# Fine\n- puns", ["ads", "+puns"]),
        ("No\n===\n- ads\n\nFine\n====\n- puns", ["ads", "+puns"]),
        ("1. No\n(a) ads\n(b) lies\n2. Fine\n(a) puns", ["ads", "lies", "+puns"]),
        ("Rules\n\n1. No ads.\n2. Puns are fine.\n3. We decide.", ["No ads.", "+Puns are fine."]),
        ("No ads, but puns are fine.", ["No ads, but puns are fine."]),
        ("Hi. No ads, but puns are fine.", ["No ads", "+but puns are fine."]),
        ("No:\n- **Ads**: for goods:\n  - hats\n  - cats\n- lies", ["**Ads**: for goods", "lies"]),
        ("- No:\n  - ads\n- Fine:\n  - puns", ["ads", "+puns"]),
        ("# Terms\nHi.\n# No\nNo trade.\n\nA1.a Ads – “Buy ads now”\nOutput: NO", ["A1.a Ads"]),
        (
            "# Terms\nHi.\n# No\n**A**: ads\n\n- hats\n\n**B**: b\n\n**C**: c",
            ["**A**: ads", "**B**: b", "**C**: c"],
        ),
        ("## No spam\nIt is dull.\n## No lies\nNo fibs.", ["No spam It is dull.", "No fibs."]),
        ("| No | Fine |\n|---|---|\n| ads | puns |", ["ads", "+puns"]),
        ("| Kind | OK |\n|---|---|\n| ads | No |\n| puns | Fine |", ["ads", "+puns"]),
        ("Spam is bulk mail. Ham is not.", []),
        (
            WRAPPED,
            [
                "It sells goods to the members of this forum, or to their friends in Canada.",
                "It insults a member",
            ],
        ),
    ],
)
def test_each_thing_that_the_author_lists_is_marked_in_its_own_words(text, expected):
    draft = drafted(text)

    assert marked(draft) == expected
    assert prose(draft) == text


def test_a_policy_that_only_defines_its_subject_is_against_that():
    draft = drafted(
        "Spam is bulk mail. Thanks.", passage=lambda q: "definition" if "Spam" in q else "purpose"
    )

    assert (marked(draft), draft.stopped) == (["Spam is bulk mail."], None)


def test_a_verdict_in_so_many_words_is_not_missed():
    text = "# Ads\nHi. Do not sell. Gifts are permitted.\n## Excludes\n- puns\n# End\nBye."

    draft = drafted(text, heading="violations", passage="purpose")

    assert marked(draft) == ["Do not sell.", "+Gifts are permitted.", "+puns"]


def test_a_list_with_a_penalty_is_never_allowed():
    draft = drafted("Hi.\n\nSend to review:\n- ads\n- lies", passage="allowed", penalty="review")

    assert marked(draft) == ["ads", "lies"]


def test_a_section_that_defines_what_it_forbids_keeps_its_items():
    text = "# Spam\nSpam is bulk mail.\n\nIt is dull.\n# Abuse\nBy abuse we mean any of:\n- slurs"

    draft = drafted(
        text, heading="violations", passage=lambda q: "purpose" if "dull" in q else "definition"
    )

    assert marked(draft) == ["Spam is bulk mail.", "slurs"]


def test_an_instruction_not_to_flag_is_no_item():
    assert marked(drafted("Do not sell. Do not flag puns.", passage="purpose")) == ["Do not sell."]


def test_a_passage_is_marked_once_when_the_policy_is_read_again_for_rules():
    draft = drafted("# Terms\nNo ads.\n# Fine\nPuns are fine.")

    assert marked(draft) == ["No ads.", "+Puns are fine."]


def test_a_policy_with_no_rule_is_unfinished():
    assert "no rule" in drafted("Hello. Goodbye.").stopped


def test_questions_do_not_grow_with_the_entries_of_a_list():
    def asked(count):
        chat = Recorder(answer)
        text = "No posts with:\n" + "".join(f"- thing {n}\n" for n in range(count))
        assert len(lt.annotate(text, model=lt.FunctionModel(chat=chat)).doc.leaves) == count
        return len(chat.calls)

    assert asked(300) == asked(3) == 1


def test_names_come_from_codes_titles_and_key_words():
    draft = drafted(
        'No:\n- X1.a Cold calls: "Buy our calls now"\n- **If**: a\n- It is for the cats'
    )

    assert list(draft.doc.leaves) == ["x1_a_cold_calls", "rule", "cats"]


def test_deleting_an_item_is_deleting_its_line_and_its_name():
    draft = drafted("No:\n- spam\n- lies\n\nFine:\n- jokes\n- news")

    kept = re.sub(r"- \{\{item spam .*\n|spam, ", "", draft.text)

    found = lt.classify(lt.parse(kept), ["spam", "lies", "lies news"], model=scripted())
    assert [each["flagged"] for each in found] == [False, True, False]


@pytest.mark.parametrize(
    ("text", "excused"),
    [
        ("No abuse, unless in jest. No spam.", ["abuse"]),
        ("No abuse. A jest is fine.\n\nNo spam.", ["abuse"]),
        ("# A\nNo abuse.\n\nA jest is fine.\n# B\nNo spam.", ["abuse"]),
        ("# A\nNo abuse.\n# B\nNo spam.\n# Fine\n- jest", ["abuse", "spam"]),
        ("# A\n## No\n- abuse\n## Fine\n- jest\n# B\n## No\n- spam", ["abuse"]),
        ("No abuse. No spam. A jest is fine.", ["abuse", "spam"]),
        ("No:\n- abuse\n  - a jest is fine\n- spam", ["abuse"]),
        ("No abuse. A jest is fine. No spam, though.", ["abuse"]),
        ("| No | Fine |\n|---|---|\n| abuse | jest |\n| spam | news |", ["abuse"]),
    ],
)
def test_an_exception_has_the_scope_that_the_text_gives_it(text, excused):
    draft = drafted(text)

    assert verdicts(draft, "abuse", "spam", "jest") == [True, True, False]
    assert [rule for rule in ("abuse", "spam") if not verdicts(draft, f"{rule} jest")[0]] == excused


@pytest.mark.parametrize(("reply", "flagged"), [("yes", True), ("no", False)])
def test_an_exception_may_be_about_the_one_item_that_it_names(reply, flagged):
    draft = drafted("No guns. No spam. Plastic guns are fine.", scope=reply)

    assert verdicts(draft, "guns spam") == [flagged]


def test_what_is_fine_unless_something_holds_is_flagged_if_it_does():
    draft = drafted("Hi. Swearing is fine unless aimed at someone.")

    assert verdicts(draft, "aimed", "hello") == [True, False]


@pytest.mark.parametrize(("pick", "needed"), [("any", 1), ("2", 2), ("all", 3), ("3", 1)])
def test_a_list_needs_as_many_entries_as_its_lead_in_says(pick, needed):
    signs = ["rude", "spam", "lies"]

    draft = drafted("No post with two of these:\n- rude\n- spam\n- lies", needed=pick)

    assert verdicts(draft, *(" ".join(["hi", *signs[:n]]) for n in range(4))) == [
        n >= needed for n in range(4)
    ]


def test_an_exception_can_need_all_of_its_conditions():
    draft = drafted("No spam.\n\nIt is fine if both hold:\n- short\n- asked", needed="2")

    assert verdicts(draft, "spam short", "spam short asked") == [True, False]


@pytest.mark.parametrize("rule", ["No more than two links.", "Up to two links are fine."])
def test_a_limit_is_an_exact_test(rule):
    draft = drafted(f"No spam. {rule}", limit="links > 2")

    assert marked(draft) == ["No spam."]
    assert verdicts(draft, *(f"{n * 'https://a.example '}" for n in (2, 3)), "spam") == [
        False,
        True,
        True,
    ]


@pytest.mark.parametrize("reply", ["characters > 2,500", "characters > 2500"])
def test_a_limit_may_have_a_thousands_separator(reply):
    draft = drafted("No posts over 2,500 characters.", limit=reply)

    assert marked(draft) == []
    assert verdicts(draft, "a" * 2500, "a" * 2501) == [False, True]


def test_a_limit_that_the_policy_does_not_state_is_not_used():
    assert marked(drafted("No more than two links.", limit="links > 5")) == [
        "No more than two links."
    ]


def test_label_codes_are_tiers_and_the_highest_wins():
    draft = drafted("# Fine (S0)\n- jest\n# No (S1)\n- spam\n# No (S2)\n- abuse")

    found = verdicts(draft, "hi", "spam", "spam abuse", "abuse jest", output="tier")
    assert found == ["none", "S1", "S2", "none"]


def test_tiers_may_count_down():
    text = "# No, Tier 1: grave\n- abuse\n# No, Tier 2: mild\n- spam"

    draft = drafted(text, penalty=lambda title: "high" if "grave" in title else "low")

    assert verdicts(draft, "spam abuse", output="tier") == ["Tier 1"]


def test_actions_stay_apart():
    text = "No, remove posts that are:\n- abuse\n\nNo, review posts that are:\n- spam"

    draft = drafted(text, penalty=lambda words: words.split()[1])

    assert verdicts(draft, "hi", "spam", "spam abuse", output="action") == [
        "none",
        "review",
        "remove",
    ]
    assert verdicts(draft, "hi", "spam", "abuse") == [False, True, True]


def test_headings_that_are_topics_give_no_tiers():
    assert drafted("# Tone\nNo abuse.\n# Trade\nNo spam.").doc.outputs == ("flagged",)


@pytest.mark.parametrize(
    ("example", "fault"),
    [
        ('# No\n- spam: "this is spam"\n# Fine\n- jest: "spam in jest"', None),
        ('# No\n- spam: "buy my hats"\n# Fine\n- jest', "misses the example"),
        ('# No\n- spam\n# Fine\n- jest: "this is spam"', "flags the allowed example"),
        ('# No (S1)\n- spam\n# Terms\n- "buy my hats" -> `S1`', "misses the example"),
        ('# No (S1)\n- spam\n- jest is fine\n# Terms\n- "this is spam" -> `S1`', None),
    ],
)
def test_the_policys_examples_must_come_out_right_and_change_no_rule(example, fault):
    draft = drafted(example)

    assert marked(draft)[0] == "spam"
    assert bool(draft.stopped) == bool(fault)
    assert not fault or '"' in doubted(draft, fault)


def test_many_examples_are_sampled_from_end_to_end():
    judge = Recorder(lambda question: True)
    text = "No:\n" + "".join(f'- thing {n}: "this is example {n}"\n' for n in range(120))

    lt.annotate(text, model=lt.FunctionModel(judge, chat=answer))

    assert {int(each.texts["M"].split()[-1]) for each in judge.calls} == set(range(0, 120, 10))


def test_what_is_left_as_prose_is_listed():
    draft = drafted(POLICY)

    assert draft.doubts[0].message.endswith("check it for rules: what starts on line 1")
    assert (draft.doubts[1].line, doubted(draft, "excuses")[:11]) == (3, "{{exception")


def test_a_number_in_a_list_is_no_page_number():
    draft = drafted("No posts with:\n- 88\n- ads\n- 14/88\n\n- 2 -\n")

    assert marked(draft) == ["ads"]
    assert draft.doubts[0].message.endswith("what starts on line 2, 4")


def test_a_refusal_is_reported_and_the_model_is_not_asked_again():
    draft = drafted("No ads. No lies.", passage=lt.Unknown("the model refused", refused=True))

    assert (draft.stopped, draft.usage.requests) == ("the model refused", 2)
    assert "# CHECK unfinished" in draft.text


def test_a_draft_that_could_not_be_tried_is_unfinished():
    draft = lt.annotate('No spam: "this is spam"', model=scripted(), max_requests=0)

    assert "could not be tried" in draft.stopped
    assert verdicts(draft, "spam") == [True]


def test_a_second_draft_asks_nothing_anew():
    model, text = scripted(name="scripted"), "No abuse. No ads. Jests are fine."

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
    *["\n1. ", "\n  - ", "\n| ", "\n## ", "A1.a ", "two links", "both", ", but ", '"buy it now"'],
]


REPLIES = ["banned", "allowed", "purpose", "definition", "yes", "all", "remove", "links > 2", "?"]


@given(st.lists(st.sampled_from(HAZARDS), max_size=40).map("".join), st.booleans(), st.randoms())
def test_any_text_and_replies_give_a_draft_that_loads_and_holds_every_character(
    noise, leading, chance
):
    text = f"{noise}\n\nHide it if it is rude." if leading else f"Hide it if it is rude. X{noise}"
    model = lt.FunctionModel(lambda _: True, chat=lambda _: chance.choice(REPLIES))

    draft = lt.annotate(text, model=model)

    characters = iter(draft.text)
    assert all(character in characters for character in text)
    assert "flagged" in draft.doc.outputs


def test_what_looks_like_markup_stays_prose():
    text = "\ufeffNo {{name}} ads.\r\n\r\n```\r\nx = [[1]]\r\n```\r\n[[Wiki]] page.\r\n"

    draft = drafted(text)

    assert marked(draft) == ["No {{name}} ads."]
    assert "x = [[1]]\n```\n[[Wiki]]" in draft.doc.prose
    assert "\n" not in draft.text.replace("\r\n", "")
    assert "\\[[Wiki\\]] page." in draft.text


@pytest.mark.parametrize(
    "hazard",
    [
        *(f"{fence}\nif ~x: print(1)\n~~~" for fence in ("~~~python", "~~~ py", "~~~~z3")),
        *("<!-- use ``` here -->", "<!--\n```\nNo abuse.\n-->", "```\n<!-- ```` -->\n```"),
    ],
)
def test_code_and_comments_give_no_rule(hazard):
    draft = drafted(f"No ads.\n\n{hazard}\n")

    assert (marked(draft), draft.doc.outputs) == (["No ads."], ("flagged",))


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
        return answer([each["content"] for each in call.body["messages"]])

    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.md").write_bytes(b"\xef\xbb\xbf" + POLICY.replace("\n", "\r\n").encode())
    with FakeOpenAI(lambda clause, text: False, intercept=read) as server:
        model = ["--model", "openai:fake", "--base-url", server.url]
        yield lambda *arguments: CliRunner().invoke(main, ["annotate", *arguments, *model])


def test_the_command_saves_and_prints_the_same_bytes(command, tmp_path):
    record = json.loads(command("p.md", "-o", "p.lt", "--json").stdout)

    saved = (tmp_path / "p.lt").read_bytes()
    assert saved == command("p.md").stdout_bytes == record["text"].encode()
    assert (
        list(lt.load("p.lt").leaves) == list(record["leaves"]) == ["selling_cats", "come_shelter"]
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


def test_drafting_reports_each_stage():
    steps = []

    lt.annotate(
        'Hi. No spam: "this is spam"', model=scripted(), progress=lambda *s: steps.append(s)
    )

    assert steps[-2:] == [("reading the policy", 2, 2), ("trying the policy's examples", 1, 1)]


def test_a_note_that_names_a_label_joins_that_label():
    text = (
        "# Fine (T0)\n- puns\n# No (T1)\n- gossip\n# No (T2)\n- lies\n"
        "# No more\n- jokes stay T0\n- threats are T2\n"
    )
    draft = drafted(text)

    assert marked(draft)[-2:] == ["+jokes stay T0", "threats are T2"]
    messages = "threats", "gossip", "gossip jokes"
    assert verdicts(draft, *messages, output="tier") == ["T2", "T1", "none"]


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("# Fine\n- satire is never T1", "+satire is never T1"),
        ("# No more\n- threats aren't T0", "threats aren't T0"),
        ("# No more\n- if not cruel, jokes stay T0", "+if not cruel, jokes stay T0"),
    ],
)
def test_a_note_that_denies_a_label_keeps_its_own_role(note, expected):
    assert marked(drafted(f"# Fine (T0)\n- puns\n# No (T1)\n- gossip\n{note}"))[-1] == expected


@pytest.mark.parametrize(("kind", "expected"), [("content", ["Ads.", "lies"]), ("task", ["lies"])])
def test_a_task_for_moderators_is_not_the_rule_of_its_section(kind, expected):
    draft = drafted("# No\nAds.\n# No more\n- lies\n", passage="definition", instructing=kind)

    assert marked(draft) == expected


def test_the_table_counts_the_many_provisions_that_do_not_hold():
    draft = drafted("No:\n- spam\n- lies\n- gore\n\nThese are fine:\n- puns\n- news\n- satire\n")
    allowed, flagged = lt.classify(draft.doc, ["hello", "lies"], model=scripted())

    assert show_reason(allowed, "flagged") == "none of 3 items"
    assert show_reason(flagged, "flagged") == "lies, none of 3 exceptions"
