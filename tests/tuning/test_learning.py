"""A judge that is learnt from unlabelled messages: the real encoder, and a teacher of keywords."""

import asyncio
import json
import math
import pickle
import random
import subprocess
import sys
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import beta

import logitext as lt
from logitext.cli import main
from logitext.models.learnt.encoder import Encoder
from logitext.models.learnt.heads import ACCURATE, EMBEDDING, FAST
from logitext.tuning import guarantee
from tests.fake_openai import FakeOpenAI
from tests.policies import Recorder, source
from tests.serving import moderate, serving

WORDS = {
    "food": ("pizza", "soup", "noodles", "cheese"),
    "sport": ("football", "tennis", "rugby"),
    "threat": ("stab", "strangle", "murder"),
}
LOGIC = "flag = threat or (food and not sport)"
WHO = ("Anna", "my uncle", "the neighbours", "our teacher", "a friend", "the new driver")
WHAT = ("talked about", "asked about", "wrote about", "forgot about", "laughed at")
ELSE = ("the rain", "a train", "the garden", "some books", "the rent", "a film", "the printer")
WHEN = ("today", "last night", "on Monday", "at noon", "again", "this spring")
THREATS = [f"I will {verb} you {when}" for verb in WORDS["threat"] for when in ("soon", "tonight")]
FOREIGN = "ነገ ጠዋት አያቴን ለመቀበል ወደ ባቡር ጣቢያ እንሄዳለን"


def stream(count, seed=0, food=0.25):
    chance, texts = random.Random(seed), {}
    while len(texts) < count:
        topics = [
            chance.choice(WORDS[name] if chance.random() < share else ELSE)
            for name, share in (("food", food), ("sport", 0.2))
        ]
        who, what, when = map(chance.choice, (WHO, WHAT, WHEN))
        texts[f"{who} {what} {' and '.join(topics)} {when}"] = None
    return list(texts)


def chance_of(name, text):
    holds = any(word in text for word in WORDS.get(name, ()))
    odds = (4 if holds else -4) + random.Random(name + text).gauss(0, 0.7)
    return 1 / (1 + math.exp(-odds))


def teacher(question):
    return chance_of(question.clause.split()[-1], question.texts["M"])


def writer(brief):
    return f"I am going to {WORDS['threat'][brief.seed % 3]} you"


def model(judge=teacher, **options):
    return lt.FunctionModel(judge, writer, name="keywords", **options)


def flagged(text):
    has = {name: chance_of(name, text) > 0.5 for name in WORDS}
    return has["threat"] or (has["food"] and not has["sport"])


def summary(verdict):
    return dict(verdict), verdict.reason(), verdict.confidence(), verdict.judges


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    path = tmp_path_factory.mktemp("learnt") / "policy.lt"
    path.write_text(source(WORDS, LOGIC))
    return lt.tune(lt.load(path), unlabelled=stream(300), model=model(), cache=False)


@pytest.fixture
def path(tuned, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("policy.tuning.json").write_bytes(tuned.saved.read_bytes())
    Path("policy.lt").write_text(source(WORDS, LOGIC))
    return Path("policy.lt")


def edited(path, old, new):
    path.write_text(path.read_text().replace(old, new))
    return lt.load(path)


def test_most_new_messages_are_settled_rightly_without_the_teacher(path):
    texts, judge = stream(200, seed=1), Recorder(teacher)

    run = lt.classify(lt.load(path), texts, model=model(judge))
    verdicts = list(run)

    assert [verdict["flag"] for verdict in verdicts] == list(map(flagged, texts))
    assert run.usage.screened == 200
    assert 0 < run.usage.passed_up <= len({q.texts["M"] for q in judge.calls}) < 25
    assert all(
        value == (chance_of(leaf, text) > 0.5)
        for text, verdict in zip(texts, verdicts, strict=True)
        for leaf, value in verdict.reason().items()
    )
    assert sum(verdict.confidence() for verdict in verdicts) > 0.9 * 200


def test_a_verdict_is_the_same_to_the_bit_in_any_company_and_through_check(path):
    doc, texts = lt.load(path), [*stream(30, seed=2), THREATS[0], "word " * 400]

    together = list(map(summary, lt.classify(doc, texts, model=model())))

    assert together == [summary(next(lt.classify(doc, [text], model=model()))) for text in texts]
    assert [lt.check(doc, {"M": text}, model=model())["flag"] for text in texts] == [
        values["flag"] for values, *_ in together
    ]


def test_a_stream_with_no_threats_does_not_teach_that_nothing_is_one(path, tuned):
    doc, amid = lt.load(path), "Anna said she will murder our teacher today"

    verdicts = lt.classify(doc, [*THREATS, amid], model=model())

    assert tuned.rare == {"threat": 3}
    assert all(verdict["flag"] for verdict in verdicts)


def test_a_teacher_that_cannot_write_still_teaches():
    doc = lt.parse(source(WORDS, LOGIC))

    tuned = lt.tune(doc, unlabelled=stream(100), model=lt.FunctionModel(teacher))

    assert "cannot write" in tuned.unwritten
    assert tuned.rare == {"threat": 0}
    verdicts = lt.classify(doc, THREATS, model=lt.FunctionModel(teacher), tuning=tuned.tuning)
    assert all(verdict["flag"] for verdict in verdicts)


@pytest.mark.parametrize(
    "text", [FOREIGN, "SELECT id FROM users;", "Anna talked about the rain. " * 9, "x" * 30_000]
)
def test_a_message_unlike_those_seen_goes_to_the_teacher(path, text):
    run = lt.classify(lt.load(path), [text], model=model())

    (verdict,) = run

    assert verdict["flag"] is False
    assert not verdict.unknown
    assert {name for judges in verdict.judges.values() for name in judges} == {"keywords"}


def test_alone_it_needs_no_teacher_and_says_what_it_cannot_read(path):
    texts = [*stream(40, seed=3), FOREIGN, "x " * 20_000]

    run = lt.classify(lt.load(path), texts, model="learnt", max_requests=0)
    *read, foreign, long = run

    assert [verdict["flag"] for verdict in read] == list(map(flagged, texts[:40]))
    assert "cannot read Ethiopic" in foreign.cause()
    assert "longer than" in long.cause()


def test_alone_it_reads_to_the_end_of_a_long_text(path):
    start = "The printer and the train. " * 100
    texts = [start, start + "Pizza, soup and cheese. " * 100]

    plain, tasty = lt.classify(lt.load(path), texts, model="learnt")

    assert tasty.probabilities["food"] > 0.5 > plain.probabilities["food"]


def test_the_name_learnt_without_a_learnt_judge_says_how_to_get_one(path):
    with pytest.raises(lt.InputError, match="--unlabelled"):
        lt.classify(lt.load(path), ["hi"], model="learnt", tuning=False)


def test_the_sample_goes_to_the_teacher_whose_verdict_stands_if_it_gives_one(path):
    doc, texts = lt.load(path), stream(400, seed=4)
    run = lt.classify(doc, texts, model=model(lambda question: 0.99), cache=False)
    sampled = [
        text
        for text, verdict in zip(texts, run, strict=True)
        if verdict.probabilities["threat"] == 0.99
        and verdict.judges["threat"].get("learnt", 1) < 1e-3
    ]

    silent = lt.classify(doc, sampled, model=model(lambda question: None), cache=False)

    assert 0 < run.usage.overturned <= run.usage.sampled < 12
    assert any(verdict["flag"] is False for verdict in silent)


def test_another_stream_is_reported_as_drift_once(path):
    texts = [f"kernel panic at address {n}: segmentation fault" for n in range(40)]
    run = lt.classify(lt.load(path), texts, model=model())

    with pytest.warns(lt.StaleTuning, match="has drifted.*unlike") as notices:
        list(run)

    assert (len(notices), run.usage.drifts, run.usage.unfamiliar) == (1, 1, 40)


def test_messages_that_wait_for_a_slow_judge_and_end_together_are_not_drift(path):
    async def slow(question):
        await asyncio.sleep(1)
        return teacher(question)

    texts = stream(900, seed=8)
    texts[::50] = [f"{FOREIGN} {number}" for number in range(18)]
    run = lt.classify(lt.load(path), texts, model=model(slow, concurrency=64))

    list(run)

    assert run.usage.unfamiliar >= 18
    assert run.usage.drifts == 0


def test_an_edit_of_the_logic_keeps_the_heads_and_drops_the_claim(path):
    doc, texts = edited(path, "and not sport", "and sport"), stream(80, seed=5)

    with pytest.warns(lt.StaleTuning, match="guarantee in policy.tuning.json no longer holds"):
        run = lt.classify(doc, texts, model=model())

    both = [all(chance_of(name, text) > 0.5 for name in ("food", "sport")) for text in texts]
    assert [verdict["flag"] for verdict in run] == both
    assert run.usage.passed_up < 40


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("policy.lt", "rain", "a"), ("policy.lt", "0.8", "0.99"), ("words.txt", "rent", "the")],
)
def test_an_edit_of_a_pattern_a_doubt_or_a_word_list_drops_the_claim(path, name, old, new):
    Path("words.txt").write_text("rent")
    logic = 'use "words.txt" as words\nwet = matches(M, r"rain")\n'
    logic += "flag = food and not (wet or matches(M, words)) or unsure(sport, 0.8)"
    path.write_text(source("food sport", logic))
    lt.tune(lt.load(path), unlabelled=stream(100), model=model())

    Path(name).write_text(Path(name).read_text().replace(old, new))

    with pytest.warns(lt.StaleTuning, match="no longer holds"):
        lt.classify(lt.load(path), [], model=model())


def test_an_edit_of_the_prose_ends_the_heads_and_the_claim(path):
    path.write_text(path.read_text() + "From now on, soup is not food.")

    with pytest.warns(lt.StaleTuning, match="the prose that the judge reads"):
        run = lt.classify(lt.load(path), stream(5), model=model())

    assert {name for each in run for who in each.judges.values() for name in who} == {"keywords"}


@pytest.mark.filterwarnings("error")
def test_renaming_and_reordering_keep_the_claim(path):
    path.write_text(path.read_text().replace("let food", "let meal"))
    doc = edited(path, LOGIC, "flag = (not sport and meal) or threat")

    (verdict,) = lt.classify(doc, ["Anna talked about pizza and the rain today"], model=model())

    assert verdict.reason() == {"meal": True, "sport": False}


def test_an_edited_clause_goes_to_the_teacher_and_alone_is_unknown(path):
    doc, judge = edited(path, "it is sport", "it is about sport"), Recorder(teacher)
    text = "Anna talked about pizza and the rain today"

    with pytest.warns(lt.StaleTuning):
        (verdict,) = lt.classify(doc, [text], model=model(judge))
        (alone,) = lt.classify(doc, [text], model="learnt")

    assert (verdict["flag"], judge.names) == (True, ["sport"])
    assert "has not learnt this clause" in alone.cause()


def test_within_a_budget_rare_messages_are_sought_out_and_an_edit_asks_only_its_clause(path):
    texts, judge = stream(500, food=0.04), Recorder(teacher)
    options = {"unlabelled": texts, "budget": 120, "model": model(judge), "save": False}

    first = lt.tune(lt.load(path), **options)
    judged = {question.texts["M"] for question in judge.calls} & set(texts)
    judge.calls.clear()
    second = lt.tune(edited(path, "it is sport", "it is about sport"), **options)

    assert len(judged) == first.messages == 120
    assert first.guarantee.rates.messages == 90
    meals = [text for text in texts if chance_of("food", text) > 0.5]
    assert len(judged.intersection(meals)) > 1.5 * len(meals) * 120 / 500
    assert (set(judge.names), second.usage.written) == ({"sport"}, 0)


def test_a_claim_that_too_few_messages_support_is_not_made(path):
    options = {"unlabelled": stream(300), "model": model(), "save": False}

    flags, others = lt.tune(lt.load(path), guarantee=0.97, **options).guarantee.claims

    assert (flags.missed, flags.messages) == (0, sum(map(flagged, stream(300))))
    assert flags.share == pytest.approx(0.025 ** (1 / flags.messages), abs=1e-3)
    assert flags.share < 0.97 <= others.share


def test_a_clause_that_cannot_be_learnt_is_passed_up_and_the_claims_hold():
    def judge(question):
        text = question.texts["M"]
        return random.Random(text).random() < 0.3 if question.name == "luck" else teacher(question)

    doc = lt.parse(source("food luck", 'act = "a" if food and luck else "b" if food else "c"'))
    options, texts = {"model": lt.FunctionModel(judge)}, stream(200, seed=6, food=0.4)

    tuned = lt.tune(doc, unlabelled=stream(200, food=0.4), guarantee=0.8, **options)

    full, fast = (
        [verdict["act"] for verdict in lt.classify(doc, texts, tuning=tuning, **options)]
        for tuning in (False, tuned.tuning)
    )
    for claim in tuned.guarantee.claims:
        kept = [now == was for was, now in zip(full, fast, strict=True) if was == claim.value]
        assert sum(kept) / len(kept) >= claim.share >= 0.8


def test_the_larger_encoder_is_taken_only_where_it_passes_up_less(tuned, tmp_path):
    chance = random.Random(0)
    words = ("".join(chance.sample(ascii_lowercase, 5)) for _ in range(200))
    texts = [f"it is {word}" for word in words]

    async def embed():
        async with aclosing(Encoder(ACCURATE)) as encoder:
            return np.array(await asyncio.gather(*map(encoder.features, texts)))[:, :EMBEDDING]

    # A clause that is plain to the larger encoder, by its making.
    embeddings = asyncio.run(embed())
    scores = np.linalg.svd(embeddings - embeddings.mean(axis=0))[0][:, 2]
    chances = dict(zip(texts, (1 / (1 + np.exp(-6 * scores / scores.std()))).tolist(), strict=True))
    subtle = model(lambda question: chances[question.texts["M"]])
    (path := tmp_path / "subtle.lt").write_text(source(["food"], "flag = food"))

    learnt = lt.tune(lt.load(path), unlabelled=texts, model=subtle, cache=False).tuning.learnt

    assert (tuned.tuning.learnt.encoding, learnt.encoding) == (FAST, ACCURATE)
    alone = lt.classify(lt.load(path), texts, model="learnt")
    assert sum(v["flag"] == (chances[t] > 0.5) for t, v in zip(texts, alone, strict=True)) > 190


def test_near_copies_do_not_vouch_for_each_other():
    def judge(question):
        """`luck` can be remembered for a message and its copies, but not learnt."""
        original = question.texts["M"].rstrip("!")
        is_lucky = random.Random(original).random() < 0.4
        return 0.99 if is_lucky else 0.01

    chance = random.Random(0)
    words = sorted({word for part in (*WHO, *WHAT, *ELSE, *WHEN) for word in part.split()})
    originals = [" ".join(chance.sample(words, 7)) for _ in range(60)]
    texts = [text + "!" * count for text in originals for count in range(4)]
    doc = lt.parse(source("luck", "lucky = luck"))

    tuned = lt.tune(doc, unlabelled=texts, model=lt.FunctionModel(judge))

    assert tuned.guarantee.rates.passed_up > 0.8


@pytest.mark.parametrize(("messages", "missed"), [(10, 0), (50, 2), (600, 31)])
def test_the_bounds_are_clopper_and_pearsons(messages, missed):
    share = guarantee.least_share(messages, missed, 0.025)

    assert share == pytest.approx(beta.ppf(0.025, messages - missed, missed + 1))
    assert guarantee.most_misses(messages, share - 1e-6, 0.025) == missed
    assert guarantee.most_misses(messages, share + 1e-6, 0.025) == missed - 1


def test_labels_mend_a_fault_that_no_threshold_could_and_clauses_keep_their_meaning():
    def judge(question):
        """It takes the garden for food, and is surer of that than of cheese."""
        text = question.texts["M"]
        if question.name != "food" or any(word in text for word in WORDS["food"][:3]):
            return teacher(question)
        return 0.85 if "garden" in text else 0.65 if "cheese" in text else teacher(question)

    doc, texts = lt.parse(source("food sport", "flag = food and not sport")), stream(200, seed=7)
    rows, options = [(t, flagged(t)) for t in stream(100)], {"model": lt.FunctionModel(judge)}

    learnt = lt.tune(doc, rows, unlabelled=stream(200), **options)

    by_threshold, by_heads = (
        lt.test(doc, [(text, flagged(text)) for text in texts], tuning=tuning, **options)
        for tuning in (lt.tune(doc, rows, **options).tuning, learnt.tuning)
    )
    assert len(by_heads.wrong) < len(by_threshold.wrong) * 2 / 3
    again = lt.tune(doc, unlabelled=stream(100, seed=9), tuning=learnt.tuning, **options)
    assert again.tuning.corrections == learnt.tuning.corrections is not None
    sports = [verdict["sport"] for verdict in by_heads.verdicts]
    assert sum(s == (chance_of("sport", t) > 0.5) for s, t in zip(sports, texts, strict=True)) > 190


def eager(question):
    """It says yes to everything, and more firmly when that is so."""
    return 0.99 if teacher(question) > 0.5 else 0.7


@pytest.mark.parametrize("labels_first", [True, False])
def test_a_second_tune_keeps_what_it_has_no_evidence_to_replace(path, labels_first):
    doc, options = lt.load(path), {"model": lt.FunctionModel(eager, name="eager")}
    rows = [(text, flagged(text)) for text in [*THREATS, *stream(150, seed=7, food=0.5)]]
    runs = [{"rows": rows[:60]}, {"unlabelled": stream(150)}][:: 1 if labels_first else -1]

    first, second = (lt.tune(doc, **run, **options) for run in runs)

    assert lt.test(doc, rows[60:], **options).accuracy > 0.95
    if labels_first:
        assert (second.tuning.thresholds, bool(second.guarantee)) == (first.tuning.thresholds, True)
        assert second.changes == ["kept the earlier thresholds of `food`, `sport`, `threat`"]
    else:
        assert second.guarantee is None
        assert "the learnt judge" in second.changes[0]


def test_labels_that_change_nothing_keep_the_learnt_judge_and_its_guarantee(path, tuned):
    again = lt.tune(lt.load(path), [(text, flagged(text)) for text in stream(40)], model=model())

    assert (again.tuning, again.changes) == (tuned.tuning, ["kept the earlier learnt judge"])


def test_what_labels_gain_is_not_given_away_for_speed():
    def is_lucky(text):
        return random.Random(text).random() < 0.4

    doc, texts = lt.parse(source("luck", "flag = luck")), stream(160)
    judge = lt.FunctionModel(lambda question: 0.95 if is_lucky(question.texts["M"]) else 0.7)
    rows = [(text, is_lucky(text)) for text in texts]

    tuning = lt.tune(doc, rows[:40], unlabelled=texts[:100], model=judge).tuning

    for rounding in (-0.001, 0, 0.001):  # as on other processors
        heads = [head.model_copy(update={"bias": head.bias + rounding}) for head in tuning.heads]
        moved = replace(tuning, learnt=tuning.learnt.but(heads=tuple(heads)))
        assert len(lt.test(doc, rows[100:], tuning=moved, model=judge).wrong) <= 3


def test_numbers_inputs_constraints_and_told_clauses_are_learnt_around():
    def judge(question):
        if question.type != "bool":
            return len(question.texts["M"])
        return question.facts[0][1] if question.facts else teacher(question)

    logic = "o = vip or (tasty and size > 45) or sport\nNot(And(sport, threat))"
    doc = lt.parse(
        source(WORDS, logic, "vip")
        + '{{let size:int = [[its size]] where "its" is M}}'
        + '{{let tasty = [[it praises the meal]] where "it" is M and "the meal" is food}}'
    )
    rows = [{"M": text, "vip": n % 9 == 0} for n, text in enumerate(stream(260))]
    options = {"model": lt.FunctionModel(judge)}

    tuning = lt.tune(doc, unlabelled=pd.DataFrame(rows[:200]), **options).tuning

    full, fast = (lt.classify(doc, rows[200:], tuning=t, **options) for t in (False, tuning))
    assert list(map(dict, fast)) == list(map(dict, full))
    assert fast.usage.requests < full.usage.requests / 3


def test_the_file_is_small_repeatable_and_holds_no_message(path, tuned):
    saved = tuned.saved.read_text()

    lt.tune(lt.load(path), unlabelled=reversed(stream(300)), model=model())

    assert Path("policy.tuning.json").read_text() == saved
    assert json.loads(saved)["format"] == 3
    assert len(saved) < 40_000
    assert not any(word in saved for word in ("pizza", "neighbours", "murder"))
    assert pickle.loads(pickle.dumps(tuned.tuning)) == tuned.tuning


@pytest.mark.parametrize(
    "damage",
    [
        lambda learnt: learnt.pop("region"),
        lambda learnt: learnt["heads"][0].update(weights="AAAA"),
        lambda learnt: learnt["heads"][0].update(weights="é"),
        lambda learnt: learnt["heads"][0].update(bias=math.nan),
        lambda learnt: learnt["heads"][0].update(doubt=[0.1]),
        lambda learnt: learnt.update(weight="half"),
        lambda learnt: learnt["guarantee"].update(rates=[]),
        lambda learnt: learnt["guarantee"].update(rates=None),
        lambda learnt: learnt["guarantee"]["claims"][0].update(share="most"),
    ],
)
def test_a_damaged_learnt_judge_is_an_error(path, damage):
    record = json.loads(Path("policy.tuning.json").read_text())
    damage(record["learnt"])
    Path("policy.tuning.json").write_text(json.dumps(record))

    with pytest.raises(lt.InputError, match="is damaged"):
        lt.classify(lt.load(path), ["hi"], model=model())


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({}, "labelled rows, unlabelled ones, or both"),
        ({"unlabelled": ["same"] * 500}, "at least 100 different"),
        ({"unlabelled": [f"{FOREIGN} {n}" for n in range(100)]}, "cannot read most"),
        ({"unlabelled": 5}, "a file, a DataFrame or a list"),
        ({"unlabelled": [], "guarantee": 97}, "above 0 and below 1"),
        ({"unlabelled": [], "budget": 10}, "100 or more"),
        ({"unlabelled": [], "model": "learnt"}, "cannot teach itself"),
    ],
)
def test_what_cannot_be_learnt_is_refused_before_any_request(path, options, complaint):
    judge = Recorder(teacher)

    with pytest.raises(lt.InputError, match=complaint):
        lt.tune(lt.load(path), **{"model": model(judge), **options})

    assert not judge.calls


def test_a_spent_budget_leaves_the_earlier_file_alone(path, tuned):
    result = lt.tune(lt.load(path), unlabelled=stream(100, 9), model=model(), max_requests=200)

    assert result.stopped
    assert Path("policy.tuning.json").read_bytes() == tuned.saved.read_bytes()


def test_the_command_learns_from_a_remote_model_and_then_spares_it(path):
    Path("stream.txt").write_text("\n".join(stream(200)))
    Path("new.txt").write_text("\n".join(stream(100, seed=8)))

    def judge(clause, text):
        return chance_of(clause.split()[-1], text)

    with FakeOpenAI(judge, lambda _: THREATS[:3]) as server:

        def run(line):
            remote = ["--model=openai:m", f"--base-url={server.url}"]
            return CliRunner().invoke(main, [*line.split(), *remote], catch_exceptions=False)

        report = run("tune policy.lt --unlabelled stream.txt --guarantee 0.95").stdout
        planned = json.loads(run("classify policy.lt new.txt --dry-run --json").stdout)["requests"]
        closing = run("classify policy.lt new.txt -o out.jsonl").stderr.splitlines()[-1]

    assert "with 95% confidence" in report
    assert "95% is not claimed for flag=true: that takes at least 72 such messages" in report
    assert f": {planned} requests" in closing
    assert planned < 15
    assert "the learnt judge passed up" in closing
    assert closing.endswith("no drift found")
    audit = json.loads(Path("out.jsonl").read_text().splitlines()[0])["audit"]
    assert audit["model"] == "learnt+openai:m"
    assert "learnt" in audit["judges"]["food"]


def test_a_monitor_and_a_diff_use_it(path):
    doc, judge = lt.load(path), Recorder(teacher)
    texts = ["Anna talked about pizza and the rain today", "Anna talked about a film and the rain"]

    with lt.Monitor(doc, model=model(judge)) as monitor:
        turns = [monitor.step("chat", text) for text in texts]
    replay = lt.diff(doc, doc, on=texts, model=model(judge)).replay

    assert [turn["flag"] for turn in turns] == [True, False]
    assert (replay.same, judge.calls) == (2, [])


def test_the_server_uses_it_and_counts_its_work(path):
    judge = Recorder(teacher)

    with serving([path], model(judge)) as client:
        reply = moderate(client, ["Anna talked about pizza and the rain today", FOREIGN]).json()
        metrics = client.get("/metrics").text

    assert [result["flagged"] for result in reply["results"]] == [True, False]
    assert {question.texts["M"] for question in judge.calls} == {FOREIGN}
    for kind, count in (("screened", 2), ("passed_up", 1), ("unfamiliar", 1), ("drifts", 0)):
        assert f'logitext_usage_total{{kind="{kind}"}} {count}.0' in metrics


def test_alone_it_loads_neither_torch_nor_the_teacher(path):
    code = (
        "import sys, logitext as lt\n"
        "print(dict(next(lt.classify(lt.load('policy.lt'), ['pizza'], model='learnt'))))\n"
        "print({'torch', 'aiohttp', 'pandas', 'huggingface_hub'} & set(sys.modules))"
    )

    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)

    assert done.stdout + done.stderr == "{'flag': True}\nset()\n"


@pytest.mark.parametrize("no", [False, 0.01])
def test_a_clause_that_no_message_meets_does_not_pass_every_message_up(path, no):
    doc = lt.load(path)
    judge = lt.FunctionModel(lambda q: chance_of(q.name, q.texts["M"]) > 0.5 or no)

    tuned = lt.tune(doc, unlabelled=stream(200), model=judge, save=False)
    run = lt.classify(doc, stream(100, seed=1), model=judge, tuning=tuned.tuning)

    assert len(list(run)) == 100
    assert tuned.guarantee.rates.passed_up < 0.2
    assert run.usage.passed_up < 20
