import asyncio
import itertools

import pytest

import logitext as lt
from logitext.files import shipped_folder
from tests.policies import Recorder, perfect_model, perfect_writer, policy, says

POSTS = policy("hateful threat quoted", "remove = hateful and threat and not quoted")
REPLIES = lt.parse("""```(Q:str, A:str)```
{{let asks = [[it asks]] where "it" is Q}} {{let polite = [[it is polite]] where "it" is A}}
{{let fits = [[the reply fits the question]] where "the reply" is A and "the question" is Q}}
```good = asks and polite and fits```""")


def test_on_a_given_text_it_returns_the_full_assignment():
    result = lt.check(POSTS, {"M": "threat"}, model=perfect_model())

    assert result.status == "sat"
    assert result == {
        "M": "threat",
        "hateful": False,
        "threat": True,
        "quoted": False,
        "remove": False,
    }
    assert result.usage.requests == 3


def test_an_unknown_leaf_raises_its_cause_though_the_result_is_sat():
    model = lt.FunctionModel(lambda question: None if question.name == "quoted" else False)

    result = lt.check(POSTS, {"M": "hi"}, model=model)

    assert result["remove"] is False
    assert "quoted" not in result
    with pytest.raises(lt.NoValue, match="gave no answer"):
        result["quoted"]


def test_a_text_that_disagrees_with_a_given_value_is_unsat_and_the_proof_is_named():
    result = lt.check(POSTS, {"M": "hateful threat quoted", "remove": True}, model=perfect_model())

    assert not result
    assert result.why == (
        "these cannot all hold: remove=True (given); quoted=True (judged); "
        "`remove = hateful and threat and not quoted` (<policy>, line 6)"
    )
    with pytest.raises(lt.NoValue, match="unsat"):
        result["remove"]


def test_what_the_logic_rules_out_costs_no_request():
    result = lt.check(POSTS, {"remove": True, "threat": False}, model=perfect_model())

    assert (result.status, result.usage.requests) == ("unsat", 0)
    with pytest.raises(lt.Unsatisfiable, match="threat=False"):
        list(lt.check(POSTS, {"remove": True, "threat": False}, cover=True, model=perfect_model()))


def test_the_writer_is_asked_only_for_the_leaves_that_the_target_fixes():
    writer = Recorder(perfect_writer())

    result = lt.check(POSTS, {"remove": False}, model=lt.FunctionModel(says, writer))

    assert result["remove"] is False
    assert [len(brief.wanted) for brief in writer.calls] == [1]


def test_a_choice_can_be_given_and_inputs_are_chosen():
    code = 'action = "ban" if rude and repeat else "warn" if rude else "allow"'

    result = lt.check(policy("rude", code, "repeat"), {"action": "ban"}, model=perfect_model())

    assert (result["action"], result["rude"], result["repeat"]) == ("ban", True, True)


@pytest.mark.parametrize("write", [lambda _: None, lambda _: "Good morning.", lambda _: ""])
def test_failing_to_write_a_text_is_unknown_and_never_unsat(write):
    result = lt.check(POSTS, {"remove": True}, model=lt.FunctionModel(says, write), rounds=3)

    assert result.status == "unknown"
    assert result.usage.requests <= 3 * 4


def test_refinement_gets_the_earlier_attempts_and_what_was_wrong_with_them():
    drafts = ["hateful", "hateful quoted", "threat", "hateful threat quoted", "hateful threat"]
    writer = Recorder(lambda brief: drafts[len(brief.attempts)])

    result = lt.check(POSTS, {"remove": True}, model=lt.FunctionModel(says, writer))

    assert result["M"] == "hateful threat"
    assert writer.calls[2].attempts == [
        lt.Attempt("hateful", ("threat",)),
        lt.Attempt("hateful quoted", ("threat", "quoted")),
    ]


def test_it_finds_the_one_assignment_that_a_writer_can_manage():
    def write(brief):
        return "b d" if brief.wanted == {"a": False, "b": True, "c": False, "d": True} else None

    doc = policy("a b c d", "x = a or b or c")

    assert lt.check(doc, {"x": True}, model=lt.FunctionModel(says, write))["M"] == "b d"


def test_a_text_whose_values_needed_repair_is_not_returned():
    doc = policy("genocide violence", "Implies(genocide, violence)")
    model = lt.FunctionModel(
        lambda q: {"genocide": 0.99, "violence": 0.4}[q.name], perfect_writer()
    )

    assert lt.check(doc, {"genocide": True}, model=model).status == "unknown"


def test_a_refusal_is_reported_and_not_worked_around():
    writer = Recorder(lambda _: lt.Unknown("I will not write that", refused=True))

    result = lt.check(POSTS, {"remove": True}, model=lt.FunctionModel(says, writer))

    assert "I will not write that" in result.why
    assert len(writer.calls) == 1


def test_running_out_of_time_is_its_own_status():
    for given in ({"M": "hi"}, {"remove": True}):
        assert lt.check(POSTS, given, model=perfect_model(), timeout=0).status == "timeout"


def test_two_texts_are_written_and_the_second_sees_the_first():
    writer = Recorder(perfect_writer())

    result = lt.check(REPLIES, {"good": True}, model=lt.FunctionModel(says, writer))

    assert (result["Q"], result["A"]) == ("#0 asks fits", "#1 polite fits")
    assert writer.calls[1].texts == {"Q": result["Q"]}


def test_a_given_text_is_judged_first_and_can_prove_unsat():
    model = perfect_model()

    assert lt.check(REPLIES, {"Q": "asks", "good": True}, model=model)["A"] == "#0 polite fits"
    assert lt.check(REPLIES, {"Q": "states", "good": True}, model=model).status == "unsat"


def test_only_the_text_that_went_wrong_is_written_again():
    replies = iter(["rude fits", "polite fits"])
    writer = Recorder(lambda brief: "asks" if brief.variable == "Q" else next(replies))

    assert lt.check(REPLIES, {"good": True}, model=lt.FunctionModel(says, writer))
    assert [brief.variable for brief in writer.calls] == ["Q", "A", "A"]


def test_judging_and_writing_can_use_different_models():
    judge, writer = lt.FunctionModel(judge=says), lt.FunctionModel(write=perfect_writer())

    assert lt.check(POSTS, {"remove": True}, model=judge, writer=writer)


def test_the_example_in_the_shape_of_the_papers_figure_has_every_assignment_it_should():
    doc = lt.load(shipped_folder("examples") / "hate.lt")
    given = {"hateful": True, "violence": False, "exclusion": False}

    results = list(lt.check(doc, given, cover=True, model=perfect_model()))

    assert len(doc.leaves) == 14
    assert len({tuple(result[leaf] for leaf in doc.leaves) for result in results}) == 127 * 2


def test_a_cover_streams_so_that_millions_of_assignments_cost_nothing_up_front():
    cover = lt.check(policy([f"c{n}" for n in range(40)]), cover=True, model=perfect_model())

    assert len(list(itertools.islice(cover, 3))) == cover.usage.written == 3
    assert cover.report.not_reached == 2**40 - 3


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ({"remov": True}, {}, "did you mean `remove`"),
        ({"remove": "yes"}, {}, "one of `True`, `False`"),
        ({"M": 7}, {}, "is a text"),
        ("a message", {}, "as a mapping"),
        ({}, {"cover": "most"}, "`mcdc`"),
        ({}, {"rounds": 0}, "1 or more"),
        ({}, {"strength": 3}, "pairwise"),
        ({}, {"examples": "one"}, "list of texts"),
    ],
)
def test_a_bad_argument_is_refused_by_name(given, options, message):
    with pytest.raises(lt.InputError, match=message):
        lt.check(POSTS, given, model=perfect_model(), **options)


def test_answers_that_came_before_the_time_limit_are_kept():
    async def judge(question):
        await asyncio.sleep(60 if question.name == "quoted" else 0)
        return True

    result = lt.check(POSTS, {"M": "hi"}, model=lt.FunctionModel(judge), timeout=0.5)

    assert (result.status, result.usage.judged) == ("timeout", 2)


def test_a_proof_rests_on_what_the_judge_said_and_not_on_its_repair():
    doc = policy("massacre threat", "Implies(massacre, threat)")
    model = lt.FunctionModel(lambda question: {"massacre": 0.55, "threat": 0.01}[question.name])

    conflict = lt.check(doc, {"M": "hi", "massacre": True}, model=model).conflict

    assert (conflict.judged, len(conflict.lines)) == ({"threat": False}, 1)
