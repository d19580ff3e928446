"""A progress bar for work of several stages."""

from collections.abc import Iterator
from contextlib import contextmanager

from logitext.analysis.stages import StageProgress


@contextmanager
def stage_bar(unit: str) -> Iterator[StageProgress]:
    from tqdm import tqdm

    with tqdm(unit=f" {unit}", disable=None, leave=False) as bar:

        def show_stage(stage: str, done: int, total: int) -> None:
            if not bar.disable and (stage != bar.desc or total != bar.total):
                bar.set_description_str(stage, refresh=False)
                bar.reset(total)
            bar.update(done - bar.n)

        yield show_stage
