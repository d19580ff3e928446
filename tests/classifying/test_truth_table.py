"""`check` and `classify` against a truth table, over generated documents."""

import itertools
import math

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import logitext as lt
from tests.policies import Recorder, documents

ANSWERS = st.sampled_from([None, 0.02, 0.2, 0.45, 0.55, 0.8, 0.98])


@st.composite
def cases(draw):
    generated = draw(documents())
    answers = {leaf: draw(ANSWERS) for leaf in generated.leaves}
    inputs = {name: draw(st.booleans()) for name in generated.inputs if draw(st.booleans())}
    assume(generated.rows(inputs))
    return generated, answers, inputs


def settled(generated, answers, inputs):
    """The values that all the likeliest allowed rows share."""
    judged = {leaf: p for leaf, p in answers.items() if p is not None}

    def likelihood(row):
        return round(sum(math.log(p if row[n] else 1 - p) for n, p in judged.items()), 6)

    best = max(map(likelihood, generated.rows(inputs)))
    rows = [row for row in generated.rows(inputs) if likelihood(row) == best]
    return inputs | {n: rows[0][n] for n in judged if len({row[n] for row in rows}) == 1}


def model(answers):
    return lt.FunctionModel(lambda question: answers[question.name])


@given(cases())
def test_classify_knows_an_output_exactly_when_every_completion_agrees(case):
    generated, answers, inputs = case
    values = settled(generated, answers, inputs)

    (verdict,) = lt.classify(generated.doc, [{"M": "hi", **inputs}], model=model(answers))

    assert verdict == {name: generated.forced(name, values) for name in generated.doc.outputs}
    assert verdict.known or verdict.cause()


@given(cases())
def test_check_gives_the_same_values_and_is_sat_when_the_outputs_are_known(case):
    generated, answers, inputs = case
    values = settled(generated, answers, inputs)
    expected = {name: generated.forced(name, values) for name in generated.doc.outputs}

    result = lt.check(generated.doc, {"M": "hi", **inputs}, model=model(answers))

    assert result.status == ("unknown" if None in expected.values() else "sat")
    assert result.verdict == expected
    assert {n: v for n, v in result.verdict.atoms.items() if v is not None} == values


@given(cases())
def test_a_reason_forces_its_output_and_has_nothing_spare(case):
    generated, answers, inputs = case

    (verdict,) = lt.classify(generated.doc, [{"M": "hi", **inputs}], model=model(answers))

    for name, value in verdict.items():
        reason = verdict.reason(name)
        assert reason.items() <= settled(generated, answers, inputs).items()
        assert value is None or generated.forced(name, reason) == value
        for spare in reason:
            assert generated.forced(name, {n: v for n, v in reason.items() if n != spare}) is None


@given(cases(), st.data())
def test_a_requirement_is_unsat_exactly_when_no_row_allows_it(case, data):
    generated, answers, inputs = case
    name = data.draw(st.sampled_from([*generated.leaves, *dict(generated.definitions)]))
    wanted = data.draw(st.sampled_from(generated.doc.options(name)))
    rows = generated.rows(settled(generated, answers, inputs))

    result = lt.check(generated.doc, {"M": "hi", name: wanted, **inputs}, model=model(answers))

    assert (result.status == "unsat") == all(row[name] != wanted for row in rows)
    if result:
        assert all(row[name] == wanted for row in rows)
    if result.status == "unsat":
        blamed = [*result.conflict.given.items(), *result.conflict.judged.items()]
        assert not any(all(row[n] == v for n, v in blamed) for row in generated.table)


@given(documents())
def test_no_leaf_is_asked_that_could_not_change_an_output(generated):
    assume(not generated.constraints)
    doc, known = generated.doc, dict.fromkeys(generated.inputs, True)
    judge = Recorder(lambda question: question.name in "ace")

    list(lt.classify(doc, [{"M": "hi", **known}], model=lt.FunctionModel(judge)))

    for leaf in judge.names:
        pairs = zip(*(generated.rows(known | {leaf: v}) for v in (False, True)), strict=True)
        assert any(off[name] != on[name] for off, on in pairs for name in doc.outputs)
        known[leaf] = leaf in "ace"


@given(documents(), st.data())
def test_the_flip_changes_the_output_and_no_smaller_change_would(generated, data):
    assume(generated.table)
    row = data.draw(st.sampled_from(generated.table))
    inputs = {name: row[name] for name in generated.inputs}

    verdict = lt.check(generated.doc, {"M": "hi", **inputs}, model=model(row)).verdict

    for name in generated.doc.outputs:
        others = [other for other in generated.rows(inputs) if other[name] != row[name]]
        changes = [{n: o[n] for n in generated.leaves if o[n] != row[n]} for o in others]
        flip = verdict.flip(name)
        assert flip in changes or (flip is None and not changes)
        assert len(flip or ()) == min(map(len, changes), default=0)


@given(documents())
def test_the_order_of_the_rows_never_changes_a_verdict(generated):
    assume(generated.table)
    names = generated.leaves
    texts = [" ".join(["#", *some]) for n in range(4) for some in itertools.combinations(names, n)]
    judge = lt.FunctionModel(lambda q: 0.9 if q.name in q.texts["M"].split() else 0.3)

    forwards = list(lt.classify(generated.doc, texts, model=judge))
    backwards = list(lt.classify(generated.doc, texts[::-1], model=judge))

    assert forwards == backwards[::-1]


@given(cases())
def test_confidence_is_the_probability_that_the_judged_leaves_force_the_value(case):
    generated, answers, inputs = case
    (verdict,) = lt.classify(generated.doc, [{"M": "hi", **inputs}], model=model(answers))
    judged = {n: p for n, p in verdict.probabilities.items() if n not in verdict.unknown}
    worlds = {}
    for truths in itertools.product([False, True], repeat=len(judged)):
        values = dict(zip(judged, truths, strict=True))
        if generated.rows(values | inputs):
            weight = math.prod(p if values[n] else 1 - p for n, p in judged.items())
            worlds[truths] = (weight, values | inputs)

    for name in (name for name in verdict if verdict[name] is not None):
        right = sum(
            w for w, each in worlds.values() if generated.forced(name, each) == verdict[name]
        )
        assert verdict.confidence(name) == pytest.approx(right / sum(w for w, _ in worlds.values()))
        assert sum(verdict.scores(name).values()) == pytest.approx(1)


@given(cases(), st.data())
def test_a_cascade_gives_the_verdict_of_the_sure_answers_and_the_second_opinions(case, data):
    generated, first, inputs = case
    assume(not generated.constraints)
    second = {leaf: data.draw(ANSWERS) for leaf in generated.leaves}
    final = {leaf: p if p in (0.02, 0.98) else second[leaf] for leaf, p in first.items()}
    dearer = Recorder(lambda question: second[question.name])
    cascade = lt.Cascade(model(first), lt.FunctionModel(dearer))

    (verdict,) = lt.classify(generated.doc, [{"M": "hi", **inputs}], model=cascade)

    values = settled(generated, final, inputs)
    assert verdict == {name: generated.forced(name, values) for name in generated.doc.outputs}
    assert not any(first[name] in (0.02, 0.98) for name in dearer.names)
