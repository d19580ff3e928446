"""Put the tables of results into a Markdown page, between its `<!-- table: name -->` marks."""

import re
from collections.abc import Mapping

import pandas as pd

from eval.harness.execution_tables import TUNED
from eval.harness.plots import short

_SLOT = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_SCORE = "balanced accuracy"


def filled(page: str, tables: Mapping[str, pd.DataFrame]) -> str:
    views = _views({name: _in_words(table) for name, table in tables.items()})

    def fill(slot: re.Match[str]) -> str:
        view = views.get(slot[2])
        if view is None or view.empty:
            return f"{slot[1]}Not measured.\n{slot[3]}"
        markdown = view.fillna("").to_markdown(index=False, disable_numparse=True)
        return f"{slot[1]}{re.sub(' {2,}', ' ', re.sub('-{4,}', '---', markdown))}\n{slot[3]}"

    return _SLOT.sub(fill, page)


def _views(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Long tables are turned so that the methods stand side by side."""
    if (te := tables.get("te")) is not None:
        te = te.assign(cell=te[_SCORE] + ", n=" + te["rows"])
        is_tuned = te["method"].str.endswith(TUNED)
        tables["te_untuned"] = _side_by_side(te[~is_tuned], "task", "method", "cell")
        tables["te_tuned"] = _side_by_side(te[is_tuned], "task", "method", "cell")
        tables["te_logitext"] = te.loc[
            te["method"] == "logitext",
            ["task", "rows", "right", "unknown", "accuracy", "leaves asked"],
        ]
    if (suites := tables.get("te_suites")) is not None:
        suites = suites.assign(cell=suites[_SCORE] + ", " + suites["tasks"] + " tasks")
        tables["te_suites"] = _side_by_side(suites, "method", "suite", "cell")
    return tables


def _side_by_side(table: pd.DataFrame, rows: str, columns: str, values: str) -> pd.DataFrame:
    wide = table.pivot(index=rows, columns=columns, values=values)
    return wide.reindex(index=table[rows].unique(), columns=table[columns].unique()).reset_index()


def _in_words(table: pd.DataFrame) -> pd.DataFrame:
    """Each measure in one cell with its count and its interval, if it has them."""
    words = pd.DataFrame({name: _column(table[name]) for name in table.columns})
    for name in table.columns:
        if f"{name} low" in words:
            low, high = words.pop(f"{name} low"), words.pop(f"{name} high")
            words[name] += (" (" + low + " to " + high + ")").where(low != high, "")
        if f"{name} count" in words:
            words[name] = words.pop(f"{name} count") + ": " + words[name]
    if "task" in words:
        words["task"] = words["task"].map(short)
    return words.drop(columns="suite") if {"suite", "task"} <= set(words) else words


def _column(values: "pd.Series[float]") -> "pd.Series[str]":
    if not pd.api.types.is_numeric_dtype(values):
        return values.astype(str)
    if pd.api.types.is_integer_dtype(values):
        return values.map("{:,}".format)
    digits = 2 if values.abs().max() <= 1 else 1
    return values.map(lambda value: "" if pd.isna(value) else f"{value:,.{digits}f}")
