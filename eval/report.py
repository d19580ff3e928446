"""Write the figures in the docs from the saved results.

A page marks each place with `<!-- results: NAME -->` and `<!-- end -->`, where the name is an
experiment or `headline`.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from eval.experiments import EXPERIMENTS, as_written, streams
from eval.results import WITHOUT_A_MODEL, Results
from eval.tables import Part, Plot, table

PAGES = ("README.md", "docs/benchmarks.md")
PLOTS = "docs/plots"
_PLACE = re.compile(r"(<!-- results: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def parts_of(name: str, results: Results) -> list[Part]:
    if name == "headline":
        lines = [*as_written.headline(results), *streams.headline(results)]
        return [table(lines) if lines else "Accuracy has not been measured with the current judge."]
    if results.frame(name).empty:
        judge = "" if name in WITHOUT_A_MODEL else " with the current judge"
        return [f"`{name}` has not been run{judge}."]
    return list(EXPERIMENTS[name].report(results))


def in_markdown(parts: list[Part]) -> str:
    return "\n\n".join(
        f"![{part.title}](plots/{part.name}.png)" if isinstance(part, Plot) else part
        for part in parts
    )


def write(root: Path, results: Results) -> Iterator[Path]:
    """Bring the docs into step, and yield each file that changed."""
    plots: dict[Path, Plot] = {}

    def fill(place: re.Match[str]) -> str:
        parts = parts_of(place[2], results)
        plots.update({root / PLOTS / f"{p.name}.png": p for p in parts if isinstance(p, Plot)})
        return f"{place[1]}{in_markdown(parts)}\n{place[3]}"

    for page in PAGES:
        text = (root / page).read_text("utf-8")
        if (filled := _PLACE.sub(fill, text)) != text:
            (root / page).write_text(filled, "utf-8")
            yield root / page
    for path, plot in plots.items():
        if not path.exists() or plot.version.encode() not in path.read_bytes():
            plot.draw(path)
            yield path
    for path in sorted(set((root / PLOTS).glob("*.png")) - plots.keys()):
        path.unlink()
        yield path
