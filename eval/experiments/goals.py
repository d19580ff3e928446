"""Count the English goals that `prove` turns into the right formula. A model wrote both."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import logitext as lt
from eval.results import Record, Results
from eval.rows import ROOT, Row, digest, read_rows
from eval.running import Method, Series
from eval.settings import Settings
from eval.tables import Part
from logitext.analysis.prove_english import translate
from logitext.classifying.run import Run
from logitext.concurrency.pipeline import together
from logitext.concurrency.synchronous import blocking
from logitext.language.document import Goal
from logitext.models.interface import Unknown


def series(settings: Settings) -> Iterator[Series]:
    rows = read_rows(Path(__file__).with_suffix(".jsonl"), labels=str)

    @cache
    @blocking
    async def translated() -> dict[str, Goal | Unknown]:
        """All goals in one run, since a step of writing costs the same for one text or many."""
        async with Run({"model": settings.model}) as run:
            asked = [translate(lt.load(ROOT / r.fields["policy"]), r.text, run) for r in rows]
            return dict(zip((row.id for row in rows), await together(asked), strict=True))

    def measure(row: Row) -> Record:
        goal = translated()[row.id]
        if isinstance(goal, Unknown):
            return {"formula": None, "right": False, "cause": goal.cause}
        doc, formula = lt.load(ROOT / row.fields["policy"]), goal.span.words
        return {"formula": formula, "right": is_equivalent(doc, formula, row.label), "cause": None}

    method = Method(measure, settings.prompter.identity, digest([row.id for row in rows]))
    yield Series("goals", "prove", rows, lambda: method)


def is_equivalent(doc: lt.Document, one: str, other: str) -> bool:
    """Every name is made a free input, since the policy's logic makes all true goals alike."""

    def declared(name: str) -> str:
        if name in doc.choices:
            return f"{name}:Literal{list(doc.choices[name])}"
        return f"{name}:int" if name in doc.sums else f"{name}:bool"

    def undotted(code: str) -> str:
        return re.sub(r"(?<=[a-z])\.(?=\d)", "_", code)

    names = [n for n in doc.variables if n.replace(".", "").isidentifier() and n not in doc.texts]
    lists = {name: [each for each in names if each.rpartition(".")[0] == name] for name in names}
    # A list's name may stand for its items, and all of these lists are `forsome`.
    same = "".join(f"\n{name} == ({' or '.join(items)})" for name, items in lists.items() if items)
    free = lt.parse(undotted(f"```({', '.join(map(declared, names))}){same}\n```"))
    try:
        return bool(lt.prove(free, undotted(f"({one}) == ({other})"), english=False))
    except lt.InputError:
        # An exact test has no free name, so a formula that uses one counts as wrong.
        return False


def report(results: Results) -> Iterator[Part]:
    rows = results.frame("goals")
    right, undetermined = rows["right"].sum(), rows["formula"].isna().sum()
    yield (
        f"Of {len(rows)} English goals, {right} become the right formula, "
        f"{len(rows) - right - undetermined} a wrong one, and {undetermined} none."
    )
