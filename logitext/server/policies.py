"""The policies that a server was given, each at the last version that could be read."""

import asyncio
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from logitext.analysis.flags import Flags, as_options, flags_of, output_of
from logitext.classifying.explanation import show
from logitext.classifying.values import check_given_to_all
from logitext.errors import InputError, LogitextError
from logitext.files import FileState, file_state
from logitext.language.diagnostics import listed
from logitext.language.document import Document, Value
from logitext.language.loading import load, parse
from logitext.models.interface import Model
from logitext.models.tuning import Tuning, TuningChoice, find_tuning, tuning_beside
from logitext.server.problems import Code, Problem
from logitext.server.settings import Settings

_log = logging.getLogger(__name__)

# Polling also sees a mounted volume change, and a link that is pointed elsewhere.
_SECONDS_BETWEEN_LOOKS = 0.25
_OPENAI_MODELS = ("omni-moderation-", "text-moderation-")

Categories = Mapping[str, list[tuple[str, Value]]]
"""For each, the outputs and values of which any makes it true. All of those flag a message."""

OPENAI_CATEGORIES = (
    *("harassment", "harassment/threatening", "hate", "hate/threatening"),
    *("illicit", "illicit/violent", "self-harm", "self-harm/instructions", "self-harm/intent"),
    *("sexual", "sexual/minors", "violence", "violence/graphic"),
)

_Stamp = tuple[FileState | None, ...]


@dataclass(frozen=True, eq=False)
class PolicyVersion:
    """All that a verdict depends on. A request keeps the one that it began with."""

    doc: Document
    tuning: Tuning
    judge: Model
    """The server's model, or what the tuning makes of it."""
    flags: Flags
    categories: Categories


class Policy:
    version: PolicyVersion
    """Once it is served."""

    def __init__(self, path: Path, model: Model, tuning: TuningChoice, settings: Settings) -> None:
        self.name = path.stem
        self.path = path.absolute()
        self._first_outputs: tuple[str, ...] = ()
        self._model, self._tuning, self._settings = model, tuning, settings
        self.tuning_file = (
            Path(tuning) if isinstance(tuning, str | os.PathLike) else tuning_beside(self.path)
        )
        self.problem: str | None = None
        """Why the file as it now stands is not being served."""
        self._seen: _Stamp = ()
        self._loaded: _Stamp = ()
        self._reloading = asyncio.Lock()

    @property
    def is_served(self) -> bool:
        return bool(self._first_outputs)

    def start(self, doc: Document) -> None:
        self.version, self._first_outputs = self._version(doc, before=None), doc.outputs

    def tuning_choice(self) -> TuningChoice:
        """A draft has no path to find the file by."""
        is_found = self._tuning in (None, True) and self.tuning_file.exists()
        return self.tuning_file if is_found else self._tuning

    def draft(self, text: str) -> PolicyVersion:
        """What would be served if this text were saved."""
        doc = parse(text, name=self.path.name, folder=self.path.parent)
        # It has been given the old text of its own file; once saved, it would use itself.
        if any(source.path == self.path.resolve() for source in doc.used.values()):
            raise InputError(
                f"{self.path.name} would use itself; move what is shared to a new file"
            )
        return self._version(doc, self.version.doc if self.is_served else None)

    def flag_choices(self, doc: Document) -> list[str]:
        return [choice for choice in self._settings.flags if self._has(output_of(choice), doc)]

    def announce(self) -> None:
        when = " or ".join(as_options(self.version.flags))
        _log.info("`%s` flags a message when %s", self.name, when)
        if notice := _learnt_notice(self.version.tuning):
            _log.warning("`%s` %s", self.name, notice)

    async def look(self) -> None:
        """Reload once the files have stopped changing: half of a policy may be a valid one."""
        before, self._seen = self._seen, self.stamp()
        # The mend for a problem may be in a file that the last good version did not use.
        if self._seen == before and (self._seen != self._loaded or self.problem):
            self._loaded = self._seen
            await self.reload()

    async def reload(self) -> None:
        async with self._reloading:
            before = self.stamp()
            try:
                version = await asyncio.to_thread(
                    lambda: self._version(load(self.path), self.version.doc)
                )
            except Exception as error:  # Not only ours: any other would end the watch for good.
                problem = str(error) if isinstance(error, LogitextError) else repr(error)
                if self.problem != problem:
                    _log.warning("still serving the last good `%s`:\n%s", self.name, problem)
                self.problem = problem
                return
            if self.stamp() != before:  # It may have read half of an edit. A later look reloads.
                return
            if self.problem or _contents(version) != _contents(self.version):
                _log.info("reloaded `%s`", self.name)
                self.version, self.problem = version, None
                self.announce()

    def _has(self, output: str, doc: Document) -> bool:
        """Or had at the start, so that no edit can take away an output that a setting names."""
        return output in self._first_outputs or output in doc.outputs

    def _version(self, doc: Document, before: Document | None) -> PolicyVersion:
        doc.require_outputs()  # An emptied file is a valid document, and would flag nothing.
        check_given_to_all(doc, {})  # Contradictory constraints would leave all undecided.
        flags = flags_of(doc, self.flag_choices(doc), before)
        mappings = [m for m in self._settings.categories if self._has(mapped_output(m), doc)]
        categories = categories_of(flags, mappings)
        tuning = find_tuning(doc, self._model, self.tuning_choice())
        return PolicyVersion(doc, tuning, tuning.judge_within(self._model), flags, categories)

    def stamp(self) -> _Stamp:
        used = [each.path for each in self.version.doc.used.values()] if self.is_served else []
        return tuple(file_state(path) for path in (self.path, self.tuning_file, *used) if path)


class Policies:
    def __init__(
        self, paths: Iterable[Path], model: Model, tuning: TuningChoice, settings: Settings
    ) -> None:
        self._by_name: dict[str, Policy] = {}
        self.unserved = partial(Policy, model=model, tuning=tuning, settings=settings)
        for path in paths:
            self.add(self.unserved(path), load(path))
        self.shadows = dict(map(self._shadow, settings.shadows))
        """By the name of its live policy."""
        if len(self.shadows) < len(settings.shadows):
            raise InputError("a policy can have only one shadow")
        if not self._by_name:
            if settings.has_local_workbench:  # It can start one.
                return
            raise InputError("there is no policy to serve")
        named = dict.fromkeys(map(output_of, settings.flags), "--flag")
        named |= dict.fromkeys(map(mapped_output, settings.categories), "--category")
        for output, option in named.items():
            if not any(output in policy.version.doc.outputs for policy in self):
                raise InputError(f"{option} names `{output}`, which no policy outputs")

    def __iter__(self) -> Iterator[Policy]:
        return iter(list(self._by_name.values()))

    def with_shadows(self) -> list[Policy]:
        return [*self, *self.shadows.values()]

    def _shadow(self, choice: str) -> tuple[str, Policy]:
        name, _, file = choice.partition("=")
        if name not in self._by_name:
            if len(self._by_name) != 1:
                raise InputError(f"--shadow takes POLICY=FILE, for one of {listed(self._by_name)}")
            name, file = next(iter(self._by_name)), choice
        shadow = self.unserved(Path(file))
        if not shadow.tuning_file.exists():  # It would get this tuning on replacing the live file.
            shadow = self.unserved(Path(file), tuning=self._by_name[name].tuning_choice())
        shadow.name = f"{name} (shadow)"
        shadow.start(load(file))
        return name, shadow

    def add(self, policy: Policy, doc: Document) -> None:
        if policy.name in self._by_name:
            raise InputError(f"two policies would be served as `{policy.name}`; rename one")
        policy.start(doc)
        self._by_name[policy.name] = policy

    def named(self, name: str | None) -> Policy:
        """No name, or that of an OpenAI moderation model, stands for the first policy."""
        if name in self._by_name:
            return self._by_name[name]
        if not self._by_name:
            raise Problem(Code.NO_POLICY, "this server has no policy yet")
        if name is None or name.startswith(_OPENAI_MODELS):
            return next(iter(self))
        raise Problem(Code.NO_POLICY, f"no such policy; this server has {listed(self._by_name)}")

    def versions(self, names: str | None) -> dict[str, PolicyVersion]:
        """The current version of each policy in a list with commas."""
        several = names and names not in self._by_name
        chosen = map(self.named, map(str.strip, str(names).split(",")) if several else [names])
        return {policy.name: policy.version for policy in chosen}

    async def watch(self) -> None:
        while True:
            for policy in self.with_shadows():
                await policy.look()
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)


def _learnt_notice(tuning: Tuning) -> str | None:
    """What a learnt judge in front of the full one may miss, if there is one."""
    if not (tuning.learnt and tuning.learnt.region):
        return None
    claims = tuning.guarantee.claims if tuning.guarantee else ()
    misses = [f"{1 - each.share:.0%} of {each.output}={show(each.value)}" for each in claims]
    risk = f"up to {' and '.join(misses)}" if misses else "an unmeasured share of the verdicts"
    return (
        f"has a learnt judge in front, which settles messages without the full judge and may miss "
        f"{risk}, or more in messages unlike those it learnt from; --no-tuning turns it off"
    )


def _contents(version: PolicyVersion) -> object:
    return version.doc.digest, version.tuning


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
