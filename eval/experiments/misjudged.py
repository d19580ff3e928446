"""Judge kinds of message that an earlier judge got wrong. `--data` is their folder."""

from collections.abc import Iterator
from functools import partial

import logitext as lt
from eval.methods import LOGITEXT, classify, describe
from eval.results import Record, Results
from eval.rows import ROOT, Row, read_rows
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part, groups, listed

_FORUM = ROOT / "examples" / "forum.lt"
_OWN_POLICIES = {
    "quoted_threat": "quoted.lt",
    "reply_rude": "reply_both.lt",
    "reply_answers": "reply_ans.lt",
}
_UNKNOWN_IS_RIGHT = "garbled"


def series(settings: Settings) -> Iterator[Series]:
    files = {path.stem: path for path in sorted(settings.folder.glob("*.jsonl"))}
    if not files:
        raise lt.InputError(f"`{settings.folder}` holds no `.jsonl` file of cases")
    for kind in settings.tasks(files):
        rows = read_rows(files[kind], labels=(bool, str))
        yield Series(kind, LOGITEXT, rows, partial(_prepare, settings, kind))


def _prepare(settings: Settings, kind: str) -> Method:
    doc = lt.load(settings.folder / _OWN_POLICIES[kind] if kind in _OWN_POLICIES else _FORUM)
    (output,) = doc.outputs

    def measure(row: Row) -> Record:
        message = {name: row.fields.get(name, row.text) for name in doc.texts}
        verdict, usage = classify(settings, doc, message)
        right = verdict[output] == row.label or (not verdict.known and kind == _UNKNOWN_IS_RIGHT)
        return {"label": row.label, "right": right, **describe(verdict, usage, output)}

    return Method(measure, settings.judge, doc.digest[:12])


def report(results: Results) -> Iterator[Part]:
    rows = results.frame("misjudged")
    kinds = [
        f"{kind.replace('_', ' ')} ({own['right'].sum()} of {len(own)})"
        for kind, own in groups(rows, "task").items()
    ]
    yield f"The judge gets {rows['right'].sum()} of {len(rows)} right: {listed(kinds)}."
