"""The categories of a moderation: OpenAI's fixed ones, and one for each value that flags."""

import re
from collections.abc import Iterable, Mapping

from logitext.analysis.flags import Flags
from logitext.classifying.explanation import show
from logitext.errors import InputError
from logitext.language.diagnostics import listed
from logitext.language.document import Value

Categories = Mapping[str, list[tuple[str, Value]]]
"""For each, the outputs and values of which any makes it true. All of those flag a message."""

OPENAI_CATEGORIES = (
    *("harassment", "harassment/threatening", "hate", "hate/threatening"),
    *("illicit", "illicit/violent", "self-harm", "self-harm/instructions", "self-harm/intent"),
    *("sexual", "sexual/minors", "violence", "violence/graphic"),
)


def categories_of(flags: Flags, mappings: Iterable[str]) -> Categories:
    """Each mapping is `CATEGORY=OUTPUT` or `CATEGORY=OUTPUT/OPTION`."""
    own = {
        name if value is True else f"{name}/{show(value)}": [(name, value)]
        for name, values in flags.items()
        for value in values
    }
    sources = own | {name: [(name, value) for value in values] for name, values in flags.items()}
    namesakes = {_as_variable(name): values for name, values in sources.items()}
    fixed = {name: [*namesakes.get(_as_variable(name), ())] for name in OPENAI_CATEGORIES}
    for mapping in mappings:
        category, source = _sides(mapping)
        if source not in sources:
            raise InputError(f"--category names `{source}`, but only {listed(sources)} can flag")
        fixed[category] += sources[source]
    return own | fixed


def mapped_output(mapping: str) -> str:
    return _sides(mapping)[1].partition("/")[0]


def _sides(mapping: str) -> tuple[str, str]:
    category, _, source = (part.strip() for part in mapping.partition("="))
    if category not in OPENAI_CATEGORIES or not source:
        raise InputError(
            f"--category takes CATEGORY=OUTPUT, not `{mapping}`; "
            f"the categories are {listed(OPENAI_CATEGORIES)}"
        )
    return category, source


def _as_variable(category: str) -> str:
    return re.sub("[-/]", "_", category.casefold())
