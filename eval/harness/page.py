"""Put the summary of accuracies into a Markdown page, after its `<!-- table -->` mark."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

_SLOT = re.compile(r"(?<=<!-- table -->\n).*?(?=<!-- end -->)", re.DOTALL)
_SCORE = "balanced accuracy"
_HEADLINE = "five public moderation sets"
_SUITES = ("cmod", "legalbench", "sni", _HEADLINE)


def filled(page: str, suites: pd.DataFrame | None) -> str:
    if suites is None:
        return _SLOT.sub("Not measured.\n", page)
    return _SLOT.sub("".join(f"| {' | '.join(row)} |\n" for row in _rows(suites)), page)


def _rows(suites: pd.DataFrame) -> Iterator[list[str]]:
    yield ["method", *_SUITES]
    yield ["---"] * (1 + len(_SUITES))
    for method, scores in suites.groupby("method", sort=False):
        cells = {score["suite"]: _cell(score) for _, score in scores.iterrows()}
        yield [str(method), *(cells.get(suite, "") for suite in _SUITES)]


def _cell(score: "pd.Series[Any]") -> str:
    interval = f" ({score[f'{_SCORE} low']:.2f} to {score[f'{_SCORE} high']:.2f})"
    return f"{score[_SCORE]:.2f}{interval if score['suite'] == _HEADLINE else ''}"
