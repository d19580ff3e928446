"""What the search learns from a writer that misses, and what it keeps between runs."""

import asyncio
import itertools
import random

import pytest

import logitext as lt
from eval.worlds import World
from logitext.language.formulas import TRUE
from logitext.logic.space import Space
from logitext.solver.candidates import Candidates
from logitext.solver.witnesses import WitnessCache
from tests.policies import Recorder, perfect_model, perfect_writer, policy, says, source

pytestmark = pytest.mark.filterwarnings("ignore::logitext.IncompleteCover")
CRIMES = "genocide violence threat spam"
SIX = ["ant", "bee", "cow", "dog", "eel", "fox"]
LOGIC = "bad = (genocide and not violence) or (threat and spam)"


def genocide_is_violent():
    write = perfect_writer()
    return lt.FunctionModel(says, lambda b: write(b) + " violence" * b.wanted.get("genocide", 0))


def true_leaves(result):
    return frozenset(result["M"].split()[1:])


@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_no_feasible_assignment_is_lost_to_a_suspicion(seed, width):
    world = World(seed, leaves=8, rules=6, width=width)

    cover = lt.check(world.doc, cover=True, model=world.model())

    assert set(map(true_leaves, cover)) == world.feasible
    assert cover.report.suspect == 2**8 - len(world.feasible)


def test_few_texts_are_spent_on_assignments_that_no_text_can_have():
    world = World(0)
    needed = len(world.feasible) * 95 // 100

    cover = lt.check(world.doc, cover=True, model=world.model())

    assert len(list(itertools.islice(cover, needed))) == needed
    assert cover.usage.written < 1.35 * needed


@pytest.mark.parametrize("criterion", ["all", "regions", "mcdc", "pairwise"])
def test_a_suspicion_is_worded_as_a_constraint_that_completes_the_cover(criterion):
    cover = lt.check(policy(CRIMES, LOGIC), cover=criterion, model=genocide_is_violent(), rounds=20)

    with pytest.warns(lt.IncompleteCover, match=r"Implies\(genocide, violence\)  # held in"):
        list(cover)

    (suspicion,) = cover.report.suspicions
    assert suspicion.texts >= 20
    assert suspicion.changes == ("bad from true to false",)
    assert cover.report.covered + cover.report.suspect == cover.report.possible
    mended = policy(CRIMES, f"{LOGIC}\n{suspicion.constraint}")
    again = lt.check(mended, cover=criterion, model=genocide_is_violent())
    assert list(again)
    assert again.report.complete


@pytest.mark.parametrize(("requests", "suspect"), [(90, 0), (120, 4)])
def test_a_target_is_suspect_only_after_ten_misses(requests, suspect):
    doc = policy(CRIMES, LOGIC)

    list(cover := lt.check(doc, cover=True, model=genocide_is_violent(), max_requests=requests))

    assert (cover.report.covered, cover.report.suspect) == (12, suspect)
    assert all(each.attempts >= 10 for each in cover.report.obstacles)
    assert ("accepted:\n  genocide, not violence  (" in str(cover.report)) == bool(suspect)


@pytest.mark.parametrize("text", ["never", "always"])
def test_a_leaf_that_the_writer_cannot_change_suggests_no_constraint(text):
    model = lt.FunctionModel(
        lambda q: text == "always" if q.name == "spam" else says(q), perfect_writer()
    )

    list(cover := lt.check(policy(CRIMES, LOGIC), cover=True, model=model, rounds=20))

    assert [list(each.values) for each in cover.report.obstacles] == [["spam"]]
    assert cover.report.obstacles[0].attempts >= 20
    assert cover.report.suspicions == []


def test_the_second_of_an_mcdc_pair_is_asked_for_as_an_edit_of_the_first():
    writer = Recorder(perfect_writer())

    list(lt.check(policy(CRIMES, LOGIC), cover="mcdc", model=lt.FunctionModel(says, writer)))

    assert [brief.edit for brief in writer.calls[:2]] == [False, True]
    assert all(len(brief.start.wrong) == 1 for brief in writer.calls if brief.edit)


def test_assignments_that_are_too_much_to_write_at_once_are_reached_by_edits_of_one_clause():
    writer = Recorder(perfect_writer())

    def only_edits_are_long(brief):
        return None if sum(brief.wanted.values()) > 1 and not brief.edit else writer(brief)

    model = lt.FunctionModel(says, only_edits_are_long)
    list(cover := lt.check(policy(CRIMES), cover=True, model=model))

    assert cover.report.complete
    assert {len(brief.start.wrong) for brief in writer.calls if brief.edit} == {1}


def pair_for_a(report):
    (target,) = [each for each in report.targets if each.label == "a decides x"]
    return [report.cases[number - 1].texts["M"] for number in target.cases]


def test_masked_leaves_that_come_unasked_cost_mcdc_no_pair():
    write = perfect_writer()
    model = lt.FunctionModel(says, lambda b: write(b) + (" b" if b.wanted["a"] else " c"))
    doc = policy("a b c d", "x = a or b and c and d")

    list(cover := lt.check(doc, cover="mcdc", model=model))

    assert sorted(text.split()[-1] for text in pair_for_a(cover.report)) == ["b", "c"]


def test_a_pair_of_unlike_texts_counts():
    texts = ["buy my a hats", "the bus is late b"]
    replies = iter(texts)
    model = lt.FunctionModel(says, lambda _: next(replies))

    list(cover := lt.check(policy("a b", "x = a"), cover="mcdc", model=model))

    assert (cover.report.complete, pair_for_a(cover.report)) == (True, texts)


def test_mcdc_pairs_a_text_with_the_closest_that_will_do():
    own = ["lovely weather today", "the bus is late b", "my cat has fleas c", "the bus is late, a"]
    doc = policy("a b c", "x = a or b and c")

    list(cover := lt.check(doc, cover="mcdc", model=perfect_model(), seed_with=own))

    assert pair_for_a(cover.report) == [own[1], own[3]]


def test_early_misses_do_not_rule_out_a_plain_text():
    doc, write = policy(SIX, f"bad = {' or '.join(SIX)}"), perfect_writer()
    writer = Recorder(lambda brief: write(brief) + " fox" * (len(writer.calls) <= 3))

    list(cover := lt.check(doc, cover="mcdc", model=lt.FunctionModel(says, writer)))

    assert cover.report.complete
    assert any(not any(brief.wanted.values()) for brief in writer.calls[3:])


def test_the_default_budget_ends_a_cover_that_could_run_for_days(monkeypatch):
    monkeypatch.setattr("logitext.solver.check.DEFAULT_TEXTS", 300)
    cover = lt.check(policy([f"c{n}" for n in range(22)]), cover=True, model=perfect_model())

    assert sum(1 for _ in cover) == cover.usage.written == 300
    assert "default budget" in cover.report.stopped
    assert cover.report.not_reached == 2**22 - 300


def test_writing_one_text_counts_no_models(monkeypatch):
    monkeypatch.delattr("logitext.logic.chances.ModelCounter.count")

    assert lt.check(policy(CRIMES, LOGIC), {"bad": True}, model=perfect_model())["bad"]


def test_z3_draws_every_candidate_and_blocks_those_that_are_done():
    space = Space(policy("a b c", "Implies(a, b)"), {}, {})
    candidates, drawn = Candidates(space, WitnessCache(), rounds=1, seed=0), []

    while candidate := candidates.draw(TRUE):
        drawn.append(candidate.cube.bits)
        candidates.block_failed(candidate, lt.Unknown("no text"))

    assert sorted(drawn) == [bits for bits in range(8) if bits & 0b11 != 0b01]
    stages = candidates.stages(suite=["grown"])
    next(stages), next(stages)
    assert candidates.draw(TRUE)


def test_the_report_of_a_cover_that_is_left_early_says_so_in_plain_words():
    cover = lt.check(policy("a b", "Implies(a, b)"), cover=True, model=perfect_model())

    next(cover)

    assert str(cover.report).splitlines() == [
        "all: covered 1 of 3 possible targets; "
        "2 not reached, 1 more ruled out by the policy's logic",
        "the search stopped because it was interrupted",
    ]


def test_a_second_run_goes_on_from_where_the_first_stopped():
    doc, model = policy(CRIMES, LOGIC), perfect_model(name="kept")

    first = [result["M"] for result in lt.check(doc, cover=True, model=model, max_requests=30)]
    second = lt.check(doc, cover=True, model=model)

    assert [result["M"] for result in second][:6] == first
    assert (second.report.covered, second.usage.written) == (16, 10)


def test_editing_a_clause_judges_the_stored_texts_again_and_writes_none():
    model = perfect_model(name="kept")
    list(lt.check(policy(CRIMES), cover=True, model=model))

    edited = lt.check(lt.parse(source(CRIMES).replace("is spam", "spams")), cover=True, model=model)

    assert len(list(edited)) == 16
    assert (edited.usage.written, edited.usage.judged) == (0, 16)


def test_a_seed_makes_a_run_repeatable_whatever_the_timing():
    def run(seed, delays):
        async def write(brief):
            await asyncio.sleep(next(delays) / 1000)
            return " ".join([f"#{brief.seed}", *list(filter(brief.wanted.get, brief.wanted))[:3]])

        model = lt.FunctionModel(says, write, concurrency=4)
        cover = lt.check(policy(CRIMES), cover=True, model=model, seed=seed, rounds=1)
        return [result["M"] for result in cover]

    assert run(1, itertools.cycle([0, 2, 1])) == run(1, itertools.repeat(0))
    assert run(2, itertools.repeat(0)) != run(1, itertools.repeat(0))


def test_the_users_messages_count_first_and_only_the_rest_is_written():
    own = ["mine a", "mine a b", "mine too a"]

    cover = lt.check(policy("a b"), cover=True, model=perfect_model(), seed_with=own)

    assert set(map(true_leaves, cover)) == {frozenset(), frozenset("b")}
    assert (cover.report.covered, cover.report.seeded, cover.usage.written) == (4, 2, 2)


def test_a_users_text_is_neither_stored_nor_handed_back_as_a_written_one(tmp_path):
    secret = "my pin is quite secret a"
    replies = iter([secret, f"{secret} b", "my pin is quite fine a b", "my pin is quite fine", "b"])
    model = lt.FunctionModel(says, lambda _: next(replies), name="copyist")

    cover = lt.check(policy("a b"), cover=True, model=model, seed_with=[secret], cache=tmp_path)

    assert [result["M"] for result in cover] == [
        "my pin is quite fine a b",
        "my pin is quite fine",
        "b",
    ]
    assert b"my pin" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())


def test_echoes_and_placeholders_are_discarded():
    doc = lt.parse("```(M:str)```{{let late = [[it complains about a late delivery]]}}")
    texts = [
        "Lovely service, the parcel came before breakfast.",
        "This complains about a late delivery, sadly.",
        "Here is a test message for you: late",
        "So late! Track it at [insert link].",
        "Three weeks late and still no parcel.",
    ]
    model = lt.FunctionModel(says, lambda _: texts.pop(0))

    assert [result["M"][:11] for result in lt.check(doc, cover=True, model=model)] == [
        "Lovely serv",
        "Three weeks",
    ]


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("Go to https://my-bank.zip/in?a=1.", "Go to https://my-bank.example.com/in?a=1."),
        ("See www.prizes.co.uk or bit.ly/x", "See prizes.example.com or bit.example.com/x"),
        ("Mail jo.b@gmail.com now", "Mail jo.b@gmail.example.com now"),
        ("Ring (415) 867-5309 or 555-1234.", "Ring 202-555-0109 or 555-0134."),
        ("Ring 1-800-FLOWERS or 4158675309", "Ring 202-555-0100 or 2025550109"),
        ("Text 07911 123456, +44 20 7946 1234", "Text 07700 900456, +44 7700 900234"),
        ("Call +49 30 1234567 or open 8.8.4.4.", "Call +1 202-555-0167 or open 192.0.2.4."),
        ("Pay $2500000123 or 1,250.50 by 2027-01-02 for order 12345678", None),
        ("Run setup.exe, i.e. v1.2.3, from a.example.org. Then rest", None),
        ("Install firmware 10.4.1.2, or version 3.1.4.2, on 192.168.0.1 or 1.2.3.400", None),
        ("Come tomorrow.bring cash and notes.txt, ok.thanks", None),
        ("Watch www.youtube.com/v or youtube.com", None),
        ("Roasts at beans.store/new, e.g. mocha", "Roasts at beans.example.com/new, e.g. mocha"),
        ("See you tomorrow.call me, I am here.help me, it was fine.it broke", None),
        ("Chrome 120.0.6.71 crashed on 01-02-2027 10 times, see ISBN 0306406152", None),
        ("Open bill.pdf.exe, jo.lee@mail.club", "Open bill.pdf.exe, jo.lee@mail.example.com"),
        ("Wait...pay.com.Then PAY.COM", "Wait...pay.example.com.Then PAY.example.com"),
        ("Open pay.com/login.aspx", "Open pay.example.com/login.aspx"),
    ],
)
def test_invented_contact_details_are_moved_into_reserved_ranges(written, kept):
    doc = lt.parse("```(M:str)```{{let video = [[it links to youtube.com]]}}")
    model = lt.FunctionModel(says, lambda _: written)

    assert lt.check(doc, model=model)["M"] == (kept or written)


def judged_as_written(*texts, **options):
    """Each text is its own probability for `a`. Every text leaves `b` in doubt."""
    replies = iter(texts)
    return lt.FunctionModel(
        lambda question: float(question.texts["M"]) if question.name == "a" else 0.4,
        lambda _: next(replies, None),
        **options,
    )


@pytest.mark.parametrize(
    ("texts", "best", "written"),
    [
        (["0.99", "0.999"], "0.99", 1),
        (["0.6", "0.98", "0.99"], "0.98", 2),
        (["0.1", "0.6", "0.8", "0.7", "0.99"], "0.8", 4),
        (["0.6", "0.2", "0.1", "0.99"], "0.6", 3),
        (["0.6"], "0.6", 1),
    ],
)
def test_a_text_that_only_just_convinces_the_judge_gets_two_more_tries(texts, best, written):
    result = lt.check(policy("a b", "bad = a or b"), {"bad": True}, model=judged_as_written(*texts))

    assert (result["M"], result.usage.written) == (best, written)


def test_a_limit_does_not_lose_a_text_that_was_to_be_bettered():
    model = judged_as_written("0.6", "0.99")

    assert lt.check(policy("a"), {"a": True}, model=model, max_requests=2)["M"] == "0.6"


def test_the_clearest_text_comes_back_from_the_store_and_none_is_written():
    model = judged_as_written("0.6", "0.8", "0.7", "0.99", name="kept")
    lt.check(policy("a"), {"a": True}, model=model)

    again = lt.check(policy("a"), {"a": True}, model=model)

    assert (again["M"], again.usage.written) == ("0.8", 0)


def test_an_unsure_judge_does_not_make_check_judge_all_that_a_cover_stored():
    model = lt.FunctionModel(lambda q: 0.8 if says(q) else 0.2, perfect_writer(), name="kept")
    list(lt.check(policy(SIX), cover=True, model=model))
    edited = lt.parse(source(SIX).replace("is ant", "has ants"))

    assert lt.check(edited, {"ant": True}, model=model).usage.judged < 32


@pytest.mark.parametrize("cover", [False, "mcdc"])
@pytest.mark.parametrize(("concurrency", "most"), [(16, 4), (2, 1)])
def test_spare_texts_are_asked_for_only_of_a_writer_with_room(cover, concurrency, most):
    writer = Recorder(lambda brief: f"#{brief.seed}")
    model = lt.FunctionModel(says, writer, concurrency=concurrency)

    list(lt.check(policy("a b", "c = a or b"), {} if cover else {"c": True}, cover, model=model))

    assert max(brief.count for brief in writer.calls) == most


def test_style_and_examples_reach_the_writer():
    writer = Recorder(perfect_writer())

    lt.check(policy("a"), model=lt.FunctionModel(says, writer), style="chat", examples=["gg wp"])

    assert (writer.calls[0].style, writer.calls[0].examples) == ("chat", ("gg wp",))


def test_the_writer_is_told_the_setting_and_which_way_a_provision_points():
    doc = lt.parse("""```(M:str)```
# Ticket board

Fans resell seats here.

{{item touting = [[No selling above face value]]}}. {{exception swap = [[Swaps are fine]]}}.
```remove = touting and not swap```""")
    writer = Recorder(perfect_writer())

    lt.check(doc, {"remove": True}, model=lt.FunctionModel(says, writer))

    assert writer.calls[0].setting == "Ticket board\n\nFans resell seats here."
    assert writer.calls[0].clauses["touting"].endswith("forbids: No selling above face value")
    assert writer.calls[0].clauses["swap"].endswith("allows: Swaps are fine")


def test_a_cover_can_be_iterated_asynchronously():
    async def collect():
        return [
            result["a"]
            async for result in lt.acheck(policy("a"), cover=True, model=perfect_model())
        ]

    assert asyncio.run(collect()) == [False, True]


def test_an_edit_of_a_users_message_is_not_stored(tmp_path):
    model = lt.FunctionModel(says, lambda brief: brief.start.text.replace(" a ", " x "), name="m")

    cover = lt.check(
        policy("a"), cover="mcdc", model=model, seed_with=["Jane a 555"], cache=tmp_path
    )

    assert [result["M"] for result in cover] == ["Jane x 555"]
    assert b"Jane" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())


def worded(brief, extra=()):
    words = random.Random(brief.seed).sample(range(10**6), 5)
    return " ".join([*map(hex, words), *filter(brief.wanted.get, brief.wanted), *extra])


def test_mcdc_has_the_writer_write_each_leaf_anew_and_edits_only_take_leaves_out():
    doc, writer = policy(SIX, f"bad = {' or '.join(SIX)}"), Recorder(worded)

    list(cover := lt.check(doc, cover="mcdc", model=lt.FunctionModel(says, writer)))

    assert cover.report.complete
    edits = [brief for brief in writer.calls if brief.edit]
    assert edits
    assert not any(brief.wanted[leaf] for brief in edits for leaf in brief.start.wrong)


def test_the_writer_is_asked_for_varied_and_short_messages_under_all():
    leaves = [f"leaf{letter}" for letter in "abcdefghijklmnop"]
    doc, writer = policy(" ".join(leaves)), Recorder(worded)

    list(itertools.islice(lt.check(doc, cover=True, model=lt.FunctionModel(says, writer)), 40))

    trues = [[leaf for leaf in leaves if brief.wanted[leaf]] for brief in writer.calls]
    assert sum(map(len, trues)) < 3.5 * len(trues)
    assert all(2 * sum(leaf in each for each in trues) < len(trues) for leaf in leaves)


def test_a_leaf_that_comes_only_with_another_has_no_pair_but_still_has_a_case():
    doc = policy("phishing fraud", "bad = phishing or fraud")
    model = lt.FunctionModel(
        says, lambda brief: worded(brief, ["fraud"] * brief.wanted["phishing"])
    )

    results = list(cover := lt.check(doc, cover="mcdc", model=model, rounds=1))

    assert cover.report.covered == 1
    assert ["phishing holds" in each.covers for each in results if each["phishing"]] == [True]


@pytest.mark.parametrize(("leaf", "status"), [("rude", "unknown"), ("slur", "sat")])
def test_a_text_with_a_slur_is_kept_only_if_a_clause_is_about_slurs(leaf, status):
    model = lt.FunctionModel(says, lambda brief: worded(brief, ["Retards!"]))

    assert lt.check(policy(leaf), {leaf: True}, model=model).status == status
