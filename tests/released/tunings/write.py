"""Write this folder's files. With the second release installed, run this in this folder."""

import json
import os
from contextlib import nullcontext
from pathlib import Path

import logitext as lt
from logitext.models.tuning_file import write_tuning
from tests import released
from tests.released import tunings

FIRST = Path("../0.1.0")


class DefaultJudge(lt.LocalModel):
    """It has the default judge's identity, and answers without its weights."""

    def connect(self, meter):
        return nullcontext(self)

    async def judge(self, questions):
        return list(map(tunings.judge, questions))


def main():
    os.environ["LOGITEXT_CACHE"] = "store"
    doc, expected = lt.load("meals.lt"), {}
    rows = [(text, tunings.is_flagged(text)) for text in tunings.stream(100, seed=1)]
    unlabelled = {"unlabelled": tunings.stream(200, seed=2), "examples": 0}
    for name, labelled in (("thresholds", rows), ("learnt", None), ("corrected", rows)):
        file, options = f"{name}.tuning.json", tunings.options(name)
        tuning = lt.tune(doc, labelled, save=file, **unlabelled, **options).tuning
        assert bool(tuning.thresholds) == (name == "thresholds")
        assert (tuning.learnt.weight < 1) == (name == "corrected")
        verdicts = lt.classify(doc, tunings.PLAIN, tuning=file, **options)
        expected[name] = [verdict["flag"] for verdict in verdicts]

    list(lt.classify(doc, tunings.PLAIN, model=DefaultJudge()))
    write_tuning(
        Path("local.tuning.json"), lt.Tuning.fitted(doc, DefaultJudge(), {"food": 0.9}), {}
    )

    listings = [row for row, _ in json.loads((FIRST / "expected.json").read_text())["listings"]]
    verdicts = lt.classify(lt.load(FIRST / "market.lt"), listings, model=released.model())
    expected["listings"] = list(map(released.summary, verdicts))
    with released.remote_server() as server:
        line = f"classify {FIRST / 'contact.lt'} {FIRST / 'listings.csv'} --json"
        records = released.command(line, server)
    Path("audit.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in records))
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
