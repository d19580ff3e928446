import asyncio
import gc
import itertools
import pickle
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import logitext as lt
from tests.fake_openai import FakeOpenAI
from tests.policies import Recorder, drafted, perfect_model, policy, says, source

POSTS = policy("hateful threat quoted", "remove = hateful and threat and not quoted")
TOLD = '{{let real = [[the threat is real]] where "the threat" is threat}}'


def verdicts(doc, messages, judge=says, **options):
    return list(lt.classify(doc, messages, model=lt.FunctionModel(judge), **options))


def answers(**by_name):
    return lambda question: by_name[question.name]


def test_a_verdict_has_its_reason_and_the_probability_that_it_is_right():
    (verdict,) = verdicts(POSTS, ["hi"], answers(hateful=0.9, threat=0.7, quoted=0.2))

    assert verdict["remove"] is True
    assert verdict.reason("remove") == {"hateful": True, "threat": True, "quoted": False}
    assert verdict.confidence("remove") == pytest.approx(0.9 * 0.7 * 0.8)
    assert verdict.flip("remove") == {"threat": False}


def test_a_leaf_that_was_not_needed_is_unasked_and_not_unknown():
    (verdict,) = verdicts(POSTS, ["nice"])

    assert len(verdict.unasked) == 2
    assert verdict.unknown == {}
    with pytest.raises(lt.NoValue, match="unasked"):
        verdict[verdict.unasked[0]]


def test_the_verdict_stands_when_other_leaves_settle_it():
    (settled,) = verdicts(POSTS, ["hi"], answers(hateful=None, threat=None, quoted=True))
    (unsettled,) = verdicts(POSTS, ["hi"], answers(hateful=None, threat=True, quoted=False))

    assert settled["remove"] is False
    assert (unsettled["remove"], unsettled.cause()) == (None, "the judge gave no answer")


@pytest.mark.parametrize("reply", ["yes", 1.5, -0.1, float("nan"), [True]])
def test_a_reply_that_is_no_probability_is_unknown(reply):
    assert verdicts(policy("a"), ["hi"], lambda _: reply) == [{"a": None}]


def shown(verdict):
    return dict(verdict), verdict.reason(), verdict.confidence(), verdict.probabilities


def by_chance(question):
    return random.Random(question.name + question.texts["M"]).random()


@pytest.mark.parametrize("remote", [False, True])
def test_a_row_is_judged_alike_whatever_is_stored_and_whatever_rows_come_before(remote):
    doc = policy("a b c d e", "x = (a or b or c) and not (d and e)")
    model, rows = lt.FunctionModel(by_chance, name="chance"), list(map(str, range(60)))
    model.remote = model.thorough = remote
    alone = [shown(*lt.classify(doc, [row], model=model, cache=False)) for row in rows]

    for row in rows[::2]:
        lt.check(doc, {"M": row}, model=model)

    assert list(map(shown, lt.classify(doc, rows, model=model))) == alone


def test_the_scores_of_a_choice_sum_to_one():
    doc = policy("a b c", 'tier = "3" if a else "2" if b else "1" if c else "0"')

    (verdict,) = verdicts(doc, ["hi"], answers(a=0.2, b=0.4, c=0.1))

    expected = {"3": 0.2, "2": 0.8 * 0.4, "1": 0.8 * 0.6 * 0.1, "0": 0.8 * 0.6 * 0.9}
    assert verdict.scores() == pytest.approx(expected)


def test_a_clause_that_was_not_asked_adds_no_confidence():
    (verdict,) = verdicts(policy("a b c d", "x = a or b or c or d"), ["hi"], lambda _: 0.6)

    assert verdict.confidence() == pytest.approx(0.6)


def test_a_given_leaf_replaces_its_judgement():
    judge = Recorder()

    (verdict,) = verdicts(POSTS, [{"M": "hateful", "threat": "yes", "id": 7}], judge)

    assert verdict["remove"] is True
    assert "threat" not in judge.names


@pytest.mark.parametrize("message", ["", "  \n", None, float("nan"), {}, 7])
def test_a_message_with_no_text_is_unknown_and_costs_nothing(message):
    judge = Recorder()

    (verdict,) = verdicts(POSTS, [message], judge)

    assert (verdict["remove"], judge.calls) == (None, [])
    assert "`M` is" in verdict.cause()


def test_a_linked_group_is_judged_whole_and_its_least_confident_leaf_is_changed():
    doc = policy("genocide violence", "bad = violence\nImplies(genocide, violence)")

    (verdict,) = verdicts(doc, ["hi"], answers(genocide=0.95, violence=0.4))

    assert (verdict["bad"], verdict.repaired) == (True, {"violence": True})
    assert verdict.confidence("bad") == pytest.approx(0.4 / (0.4 + 0.6 * 0.05))
    assert "changed to satisfy a constraint" in lt.explain(verdict)


def test_a_row_whose_own_values_break_a_constraint_is_unknown_with_the_line():
    doc = policy("a", "x = a or adult\nnot (adult and child)", "adult, child")

    (verdict,) = verdicts(doc, [{"M": "a", "adult": True, "child": True}])

    assert verdict["x"] is None
    assert "line 5" in verdict.cause()


def test_a_leaf_is_told_the_settled_value_of_its_boolean():
    judge = Recorder(lambda question: question.name == "real")

    verdicts(lt.parse(source("threat") + TOLD), ["hi"], judge)

    assert [(q.name, q.facts) for q in judge.calls] == [
        ("threat", ()),
        ("real", (("the threat", False),)),
    ]


@pytest.mark.parametrize(("if_so", "if_not", "expected"), [(1, 1, True), (1, 0, None)])
def test_with_its_boolean_unknown_a_leaf_stands_only_if_both_ways_agree(if_so, if_not, expected):
    def judge(question):
        return None if question.name == "threat" else if_so if question.facts[0][1] else if_not

    assert verdicts(lt.parse(source("threat") + TOLD), ["hi"], judge) == [{"real": expected}]


def test_a_leaf_may_be_told_a_boolean_that_a_constraint_links_it_to():
    doc = lt.parse(source("threat", "Implies(real, threat)") + TOLD)

    def judge(question):
        return question.facts[0][1] if question.facts else "threat" in question.texts["M"]

    assert verdicts(doc, ["threat", "calm"], judge) == [{"real": True}, {"real": False}]


def test_clauses_of_the_same_words_are_told_apart_by_the_prose_before_them():
    doc = lt.parse("```(M:str)```Spam: {{let a = [[found]]}}\n\nHate: {{let b = [[found]]}}")

    assert verdicts(doc, ["hi"], lambda q: q.lead == "Spam:") == [{"a": True, "b": False}]


def test_a_repeated_message_is_paid_for_once_even_while_it_is_in_flight():
    async def slow(question):
        await asyncio.sleep(0.001)
        return True

    run = lt.classify(policy("a"), ["same"] * 50, model=lt.FunctionModel(slow, concurrency=16))

    assert list(run) == [{"a": True}] * 50
    assert run.usage.requests == 1


def test_verdicts_keep_the_order_of_the_messages_however_the_answers_arrive():
    async def judge(question):
        await asyncio.sleep(int(question.texts["M"]) % 3 / 1000)
        return int(question.texts["M"]) % 2

    run = lt.classify(
        policy("a"), map(str, range(60)), model=lt.FunctionModel(judge, concurrency=9)
    )

    assert [verdict["a"] for verdict in run] == [False, True] * 30


def test_an_endless_stream_is_read_only_a_little_ahead():
    numbers = itertools.count()

    run = lt.classify(POSTS, map(str, numbers), model=lt.FunctionModel(says))

    assert len(list(itertools.islice(run, 10))) == 10
    assert next(numbers) < 300


def test_verdicts_before_a_failing_source_are_not_lost():
    def messages():
        yield "hateful threat"
        raise OSError("disk")

    run = lt.classify(POSTS, messages(), model=lt.FunctionModel(says))

    assert next(run)["remove"] is True
    with pytest.raises(OSError, match="disk"):
        next(run)


@pytest.mark.parametrize("limit", [{"max_requests": 3}, {"timeout": 0}])
def test_rows_past_a_limit_come_back_unknown(limit):
    judge = Recorder()

    found = verdicts(policy("a"), list("abcdef"), judge, **limit)

    assert len(judge.calls) == limit.get("max_requests", 0)
    assert [v["a"] is not None for v in found] == [n < len(judge.calls) for n in range(6)]
    assert "budget" in found[-1].cause() or "time limit" in found[-1].cause()


def test_the_callers_iterators_and_functions_stay_on_its_thread():
    rows = (text for (text,) in sqlite3.connect(":memory:").execute("select 'hi'"))
    here = threading.get_ident()

    assert verdicts(policy("a"), rows, lambda _: threading.get_ident() == here) == [{"a": True}]


def test_the_plain_and_async_calls_work_inside_a_running_loop():
    async def stream():
        yield "hateful threat"

    async def notebook():
        model = lt.FunctionModel(says)
        return [
            *[verdict["remove"] async for verdict in lt.aclassify(POSTS, stream(), model=model)],
            *[verdict["remove"] for verdict in lt.classify(POSTS, ["hateful threat"], model=model)],
            lt.check(POSTS, {"M": "hateful threat"}, model=model)["remove"],
            (await lt.acheck(POSTS, {"M": "hateful threat"}, model=model))["remove"],
        ]

    assert asyncio.run(notebook()) == [True] * 4


def test_threads_can_share_the_solver():
    def work(number):
        a, b = f"a{number}", f"b{number}"
        doc = policy([a, b], f"x = Xor({a}, {b}) or ({a} and {b})")
        return [verdict["x"] for verdict in verdicts(doc, [a, b, "none"])]

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(work, range(40))) == [[True, True, False]] * 40


@pytest.mark.parametrize(
    ("messages", "options", "message"),
    [
        ("one message", {}, "put a single message in a list"),
        (["hi"], {"max_request": 1}, "try `max_requests`"),
        (["hi"], {"timeout": -1}, "0 or more"),
        (["hi"], {"model": "gpt"}, "openai:<name>"),
        (["hi"], {"given": {"remove": True}}, "give a leaf or an input"),
    ],
)
def test_a_bad_argument_is_refused_at_the_call(messages, options, message):
    with pytest.raises(lt.InputError, match=message):
        lt.classify(POSTS, messages, **options)


def test_a_group_that_a_limit_cuts_short_is_unknown_and_not_settled_by_its_constraint():
    doc = policy("massacre threat", "remove = threat\nImplies(massacre, threat)")
    judge = answers(massacre=0.55, threat=0.01)

    assert verdicts(doc, ["hi"], judge)[0]["remove"] is False
    assert verdicts(doc, ["hi"], judge, max_requests=1)[0]["remove"] is None


def test_a_whole_taxonomy_is_repaired():
    kinds = {f"k{n}": [f"k{n}_{m}" for m in range(10)] for n in range(20)}
    rules = [f"Implies({leaf}, {kind})" for kind, leaves in kinds.items() for leaf in leaves]
    rules += [f"Implies({kind}, harmful)" for kind in kinds]
    doc = policy(["harmful", *kinds, *itertools.chain(*kinds.values())], "\n".join(rules))

    (verdict,) = verdicts(doc, ["hi"], lambda q: 0.99 if q.name.endswith("_3") else 0.3)

    assert verdict.repaired == dict.fromkeys(["harmful", *kinds], True)


def test_a_verdict_survives_pickling():
    (verdict,) = pickle.loads(pickle.dumps(verdicts(POSTS, ["hateful threat"])))

    assert (verdict["remove"], len(verdict.reason())) == (True, 3)


def test_a_policy_with_nothing_to_decide_is_refused():
    for call in (lambda doc: lt.classify(doc, ["hi"]), lambda doc: lt.check(doc, {"M": "hi"})):
        with pytest.raises(lt.InputError, match="no clause or definition"):
            call(lt.parse("```(M:str)``` Be nice."))


@pytest.mark.parametrize("hold", [False, True])
def test_leaving_a_loop_early_cleans_up_in_silence(hold, caplog):
    kept = []

    async def leave_early(model):
        streams = [
            lambda: lt.aclassify(POSTS, map(str, range(999)), model=model),
            lambda: lt.acheck(POSTS, cover=True, model=model, writer=perfect_model()),
        ]
        for start in streams:
            kept.extend([start(), start()])
            async for _ in kept[-1] if hold else kept.pop():
                break
            for _ in kept.pop(-1 - hold):
                break

    with FakeOpenAI(latency=0.001) as server:
        asyncio.run(leave_early(server.model()))
        gc.collect()

    assert caplog.records == []


def test_constraints_that_break_only_together_through_an_unknown_leaf_get_the_least_change():
    doc = policy("a c d", "Implies(a, c)\nImplies(d, a and not c)")

    (verdict,) = verdicts(doc, ["hi"], answers(a=None, c=0.02, d=0.55))

    assert verdict.repaired == {"d": False}


def test_a_long_policy_is_not_asked_what_one_likely_no_would_spare():
    leaves = [f"c{number}" for number in range(100)]
    pairs = (f"({a} and {b})" for a, b in zip(leaves[::2], leaves[1::2], strict=True))

    (verdict,) = verdicts(policy(leaves, f"x = {' or '.join(pairs)}"), ["hi"], lambda _: 0.1)

    assert (verdict["x"], len(verdict.atoms)) == (False, 50)


@pytest.mark.parametrize(
    ("chances", "expected"), [({}, (False, 0.6)), ({"i9": 0.9, "e0": 0.2}, (True, 0.8))]
)
def test_a_policys_items_err_together_so_its_length_lowers_no_confidence(chances, expected):
    doc = drafted([f"i{n}" for n in range(30)], ["e0", "e1"])

    (verdict,) = verdicts(doc, ["hi"], lambda q: chances.get(q.name, 0.1 if q.name < "i" else 0.4))

    assert (verdict["flagged"], verdict.confidence()) == pytest.approx(expected)


def test_no_verdict_is_shown_as_if_its_opposite_were_likelier():
    (verdict,) = verdicts(policy("a b c d", "x = a or b or c or d"), ["hi"], lambda _: 0.4)

    assert (verdict["x"], verdict.shown_confidence()) == (False, 0.5)
    assert verdict.scores() == {True: 0.5, False: 0.5}
    assert lt.explain(verdict).startswith("x: false (confidence 0.50)")


def ladder(values):
    branches = " ".join(f'"{value}" if c{n} else' for n, value in enumerate(values))
    return policy([f"c{n}" for n in range(len(values))], f'x = {branches} "none"')


@pytest.mark.parametrize("kinds", [3, 70])
def test_a_long_ladder_takes_the_first_branch_that_holds(kinds):
    values = [f"v{n % kinds}" for n in range(70)]
    holding = [[], [69], [31, 32], [32, 64], [65, 3], [63]]

    found = verdicts(ladder(values), [" ".join(["#", *(f"c{n}" for n in h)]) for h in holding])

    assert [verdict["x"] for verdict in found] == [values[min(h)] if h else "none" for h in holding]


def test_the_store_says_once_that_the_judge_of_its_answers_is_gone():
    earlier, model = (lt.FunctionModel(says, name=name) for name in ("earlier", "now"))
    model.former_identities = (earlier.judge_identity(),)
    list(lt.classify(POSTS, ["one", "two"], model=earlier))

    with pytest.warns(lt.StaleTuning, match="that judge is gone") as notices:
        assert all(each.known for each in lt.classify(POSTS, ["one", "two"], model=model))

    assert len(notices) == 1
