"""Delete an item from a draft, and count the verdicts that change. Run `as-written` first."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

import logitext as lt
from eval.drafts import OUTPUT, POLICIES, draft_of, rows_of
from eval.intervals import share
from eval.methods import LOGITEXT, classify
from eval.results import Record, Results
from eval.rows import Row
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part, table

_ITEMS_A_POLICY = 3


def series(settings: Settings) -> Iterator[Series]:
    for task in settings.tasks(POLICIES):
        judged = judged_rows(settings, task)
        # Deleting a policy's only clause would unflag everything, and show nothing.
        if not judged or len(judged[0].fields["probabilities"]) < 2:
            continue
        counts = Counter(item for row in judged if (item := _sole_item(row)) is not None)
        for item, _ in counts.most_common(_ITEMS_A_POLICY):
            prepare = partial(_prepare, settings, task, item)
            yield Series(f"{task}, item {item}", "line", judged, prepare)


def judged_rows(settings: Settings, task: str) -> list[Row]:
    """Return the rows that `as-written` has classified, with its results as their fields."""
    saved = Results(settings).frame("as-written")
    saved = saved[(saved["task"] == task) & (saved["method"] == LOGITEXT)]
    if saved.empty:
        return []
    if saved["version"].iloc[0] != draft_of(settings, task).doc.digest[:12]:
        raise lt.InputError(f"the draft of {task} has changed; run `as-written` again first")
    by_id = {record["row"]: record for record in saved.to_dict("records")}
    rows = (row for row in rows_of(settings, task) if row.id in by_id)
    return [
        Row(row.id, row.text, row.label, {str(k): v for k, v in by_id[row.id].items()})
        for row in rows
    ]


def _sole_item(row: Row) -> int | None:
    true = [number for number, value in row.fields["reason"] if value is True]
    return true[0] if row.fields["verdict"] is True and len(true) == 1 else None


def without_line(text: str, name: str) -> str:
    """Return the draft with a clause made false, and its words gone from what the judge reads."""
    clause = rf"\{{\{{\s*\w+ {name}\s*=(?:[^{{}}]|\{{\{{.*?\}}\}})*\}}\}}"
    # The rest of its line stays if another clause stands there.
    line = rf"^[^{{}}\n]*{clause}[^{{}}\n]*\n"
    edited, count = re.subn(f"{line}|{clause}", "", text, count=1, flags=re.MULTILINE | re.DOTALL)
    if not count:
        raise lt.InputError(f"`{name}` is part of a list, and has no line of its own to delete")
    return f"{edited}\n\n```\n{name} = False\n```\n"


def _prepare(settings: Settings, task: str, item: int) -> Method:
    draft = draft_of(settings, task).doc
    name = list(draft.leaves)[item]
    doc = lt.parse(without_line(draft.source.text, name))

    def measure(row: Row) -> Record:
        verdict, _ = classify(settings, doc, row.text)
        before = row.fields["verdict"]
        return {"its_own": _sole_item(row) == item, "before": before, "verdict": verdict[OUTPUT]}

    return Method(measure, settings.judge, draft.digest[:12])


def report(results: Results) -> Iterator[Part]:
    rows = results.frame("steering").query("method == 'line'")
    own, others = rows[rows["its_own"]], rows[~rows["its_own"]]
    changed = others["verdict"].astype(str) != others["before"].astype(str)
    line = {
        "Item deleted": "From the logic and the prose",
        "Items": rows["task"].nunique(),
        "Its messages": len(own),
        "Unflagged": f"{share(own, own['verdict'].eq(False)):.0%}",
        "Others": len(others),
        "Changed": f"{share(others, changed):.1%}",
    }
    yield table([line])
