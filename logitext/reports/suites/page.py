"""A suite as one HTML page that needs no other file and makes no request.

The report goes in as JSON, and the page's script shows it a screenful at a time, only ever as text.
"""

import base64
import hashlib
from importlib.resources import files
from pathlib import PurePath
from string import Template

from logitext.reports.suites.records import Suite, report_record
from logitext.tables.cells import as_json


def page(suite: Suite) -> str:
    doc = suite.doc
    data = report_record(suite) | {
        "name": PurePath(doc.source.name).name,
        "is_draft": doc.path is None,
        "style": suite.style,
        "date": f"{suite.began.astimezone():%Y-%m-%d %H:%M %Z}",
        "clauses": {name: doc.words_of(name) or name for name in doc.observed},
        "options": {name: doc.choices.get(name, ()) for name in doc.outputs},
        # Under `all`, a count can be too large for a JavaScript number.
        "counts": {fate: str(count) for fate, count in suite.report.counts.items()},
    }
    style, script = _read("page.css"), _read("page.js")
    return Template(_read("page.html")).substitute(
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        # Without a `<`, no text can end the element that holds the data.
        data=as_json(data).replace("<", "\\u003c"),
    )


def _read(name: str) -> str:
    return (files("logitext.reports.suites") / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    """How a content security policy names the one style or script that it allows."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
