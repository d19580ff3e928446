"""Score a learnt judge beside SetFit. Run `streams` too, for the untuned judge.

Every method learns from a stream's development rows, and is scored on the rows of `streams`.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from tempfile import TemporaryDirectory

import pandas as pd

import logitext as lt
from eval.experiments.streams import OUTPUTS, STREAMS, in_split, sample
from eval.intervals import balanced_accuracy, combine, total
from eval.methods import LOGITEXT, classify, describe, noting
from eval.results import Record, Results
from eval.rows import Row, digest
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part, groups, mean_over_tasks, paired, processors, table

LEARNT = "learnt"
_STREAMS = ("convabuse", "sib200_politics", "smishing")
_MESSAGES = 600
_LABELS = 100
_SETFIT_BODY = "sentence-transformers/all-MiniLM-L6-v2"
_TITLES = {
    LOGITEXT: "Logitext, untuned",
    LEARNT: "With a learnt judge and no labels",
    "labelled": f"With a learnt judge and {_LABELS} labels",
    "SetFit": f"SetFit, {_LABELS} labels",
}


def series(settings: Settings) -> Iterator[Series]:
    if settings.split != "scoring":
        raise lt.InputError("`learning` learns from the development rows, so it cannot score them")
    for stream in settings.tasks(_STREAMS, on_request=["hatecheck"]):
        natural = in_split(settings, stream, "scoring")
        rows = sample(natural)
        weights = {
            side: sum(row.label is side for row in natural) / sum(row.label is side for row in rows)
            for side in {row.label for row in rows}
        }
        for name in settings.methods([LEARNT, "labelled"], on_request=["SetFit"]):
            yield Series(stream, name, rows, partial(_prepare, settings, stream, name, weights))


def _prepare(settings: Settings, stream: str, name: str, weights: dict[bool, float]) -> Method:
    pool = in_split(settings, stream, "development")[:_MESSAGES]
    if name == "SetFit":
        predict = _setfit(pool[:_LABELS])
        return Method(lambda row: {"label": row.label, "verdict": predict(row.text)})
    method = _learnt(settings, stream, pool, 0 if name == LEARNT else _LABELS)
    # True rows are oversampled for accuracy, and they cost more, so times are weighted back.
    return noting(method, lambda row: {"weight": weights[row.label]})


def _learnt(settings: Settings, stream: str, pool: Sequence[Row], labels: int) -> Method:
    doc, output = STREAMS[stream].doc, OUTPUTS[stream]
    version = digest(doc.digest, settings.judge, labels, [row.id for row in pool])
    path = settings.work / f"{stream}-{version}.tuning.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        lt.tune(
            doc,
            [{"M": row.text, output: row.label} for row in pool[:labels]] or None,
            unlabelled=[row.text for row in pool[labels:]],
            examples=0,
            save=path,
            model=settings.model,
            cache=settings.store,
        )
    # Nothing is saved if nothing helped, and then the user goes on untuned.
    run = partial(classify, settings, doc, tuning=path if path.exists() else False, stored=False)

    def measure(row: Row) -> Record:
        verdict, usage = run(row.text)
        return {
            "label": row.label,
            "passed_up": usage.passed_up,
            **describe(verdict, usage, output),
        }

    def warm_up() -> None:
        classify(settings, doc, "Good morning.", stored=False)
        run("Good morning.")

    return Method(measure, settings.judge, version, warm_up)


def _setfit(given: Sequence[Row]) -> Callable[[str], bool]:
    """It has its makers' default training, one whole epoch of pairs, and a balanced head."""
    from datasets import Dataset
    from sentence_transformers import SentenceTransformer
    from setfit import SetFitModel, Trainer, TrainingArguments
    from sklearn.linear_model import LogisticRegression

    body = SentenceTransformer(_SETFIT_BODY, device="cpu")
    model = SetFitModel(body, LogisticRegression(class_weight="balanced"))
    rows = Dataset.from_list([{"text": row.text, "label": int(row.label)} for row in given])
    with TemporaryDirectory() as folder:
        arguments = TrainingArguments(folder, save_strategy="no", report_to="none")
        Trainer(model, arguments, train_dataset=rows).train()
    return lambda text: bool(model.predict([text])[0])


def report(results: Results) -> Iterator[Part]:
    own, untuned = results.frame("learning"), results.frame("streams")
    untuned = untuned[untuned["task"].isin(own["task"])]
    rows = paired(pd.concat([untuned, own], ignore_index=True) if len(untuned) else own)
    means = mean_over_tasks(rows, balanced_accuracy)
    counts = {task: its["row"].nunique() for task, its in groups(rows, "task").items()}
    lines: list[dict[str, object]] = [{"Balanced accuracy": "Rows", **counts}]
    for method, its in groups(rows, "method").items():
        scores = {
            task: f"{balanced_accuracy(of).value:.2f}" for task, of in groups(its, "task").items()
        }
        lines.append(
            {"Balanced accuracy": _TITLES[method], **scores, "Mean": means.get(method, "")}
        )
    missing = [title for name, title in _TITLES.items() if name not in set(rows["method"])]
    lines += [{"Balanced accuracy": title, "Mean": "not run"} for title in missing]
    yield table([*lines, *_speed_ups(rows)])
    yield processors(rows)


def _speed_ups(rows: pd.DataFrame) -> Iterator[dict[str, object]]:
    methods = groups(rows, "method")
    if LEARNT not in methods or LOGITEXT not in methods:
        return
    timed = methods[LOGITEXT][methods[LOGITEXT]["reused"] == 0][["task", "row", "seconds"]]
    both = methods[LEARNT].merge(timed, on=["task", "row"], suffixes=("", "_untuned"))
    line: dict[str, object] = {"Balanced accuracy": "Times as fast, with no labels"}
    for task, own in groups(both, "task").items():
        slow, fast = (
            total(own, own[each] * own["weight"]) for each in ("seconds_untuned", "seconds")
        )
        line[task] = f"{combine(lambda a, b: a / b, slow, fast):.1f}"
    yield line
