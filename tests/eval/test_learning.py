"""The learnt judge's experiment, with a real encoder and a simulated teacher."""

import itertools

import logitext as lt
from tests.eval.conftest import write_rows


def test_a_learnt_judge_stands_beside_the_untuned_one(bench, data):
    who = ("Anna", "My uncle", "The neighbours", "Our teacher", "A friend", "The driver")
    what = ("won a big cash prize", "missed the bus", "baked some bread", "fed the cat")
    when = ("today", "last night", "on Monday", "at noon", "again", "this spring", "in May")
    where = ("in town", "at home", "by the sea")
    texts = [" ".join(words) for words in itertools.product(who, what, where, when)]
    rows = [{"id": text, "text": text, "label": "prize" in text} for text in texts]
    write_rows(data / "streams/smishing.jsonl", rows)
    teacher = lt.FunctionModel(
        lambda q: 0.98 if q.name == "scam" and "prize" in q.texts["M"] else 0.02, name="teacher"
    )
    options = {"task": ["smishing"], "model": teacher, "rows": 12}
    bench.run("streams", **options)

    page = bench.run("learning", method=["learnt"], **options)

    assert "| Logitext, untuned | 1.00 |" in page
    assert "| With a learnt judge and no labels | 1.00 |" in page
    assert "| Times as fast, with no labels | " in page
    weights = bench.saved("learning", **options).groupby("label")["weight"].max()
    assert weights[True] == 1 < weights[False]
    assert len(list(bench.results().settings.work.glob("*.tuning.json"))) == 1
