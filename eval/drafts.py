"""Policies as their authors wrote them, their rows, and the drafts that `annotate` makes of them.

A draft holds its author's text, so it is kept in the work folder and never among the results.
"""

import json
import time
from dataclasses import dataclass

import logitext as lt
from eval.rows import Row, read_split
from eval.settings import Settings
from logitext.files import replace_file

OUTPUT = "flagged"
POLICIES = (
    "self_harm",
    "age_restricted",
    "body_ideals",
    "reddit_advertising",
    "reddit_legal_advice",
    "openai_hate",
    "openai_violence",
    "sexism",
)
WORDINGS = ("self_harm-simple", "self_harm-full", "self_harm-very_long")
"""The same rows under the policy's other wordings."""


@dataclass(frozen=True)
class Draft:
    doc: lt.Document
    seconds: float | None
    """The processor time that drafting took, unless the draft was put in the folder by hand."""


def policy_of(settings: Settings, task: str) -> str:
    name, dash, wording = task.partition("-")
    path = settings.folder / "as-written" / name / f"policy{dash}{wording}.md"
    if not path.is_file():
        raise lt.InputError(f"there is no file `{path}`")
    return path.read_text("utf-8").strip()


def rows_of(settings: Settings, task: str, split: str | None = None) -> list[Row]:
    path = settings.folder / "as-written" / task.partition("-")[0] / "rows.jsonl"
    return read_split(path, split or settings.split)


def draft_of(settings: Settings, task: str) -> Draft:
    """Return the draft in the work folder, after making it if there is none."""
    path = settings.work / "drafts" / f"{task}.lt"
    timing = path.with_suffix(".json")
    if not path.exists():
        started = time.process_time()
        draft = lt.annotate(policy_of(settings, task) + "\n", model=settings.model, cache=False)
        path.parent.mkdir(parents=True, exist_ok=True)
        timing.write_text(json.dumps({draft.doc.digest: time.process_time() - started}))
        replace_file(path, [draft.text.encode()])
    doc = lt.parse(path.read_text("utf-8"))
    seconds = json.loads(timing.read_bytes()).get(doc.digest) if timing.exists() else None
    return Draft(doc, seconds)
