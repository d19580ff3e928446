"""List what an edit adds, removes, renames and rewords, and what it changes for clients."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse
from types import MappingProxyType
from typing import Literal

from logitext.analysis.diff.matching import JointDocument, Matching, same_texts, type_of
from logitext.analysis.flags import UnclearFlags, as_options, flags_of, output_of
from logitext.classifying.explanation import show
from logitext.errors import InputError
from logitext.language.diagnostics import listed
from logitext.language.document import NLTC, Document, option_name
from logitext.language.exact import WordList

_MOST_ENTRIES = 10
_Part = Literal["clause", "test", "input", "default", "text", "constraint", "output", "option"]


@dataclass(frozen=True, slots=True)
class Edit:
    part: _Part
    kind: Literal["added", "removed", "renamed", "reworded"]
    name: str
    old: str | None = None
    """What it said, or for one that is renamed, what it was called."""
    new: str | None = None

    def __str__(self) -> str:
        if self.kind == "renamed":
            return f"renamed {self.part} {self.old} to {self.name}"
        if self.part == "default":
            return f"a message that lacks {self.name} now takes it as {self.new}, not {self.old}"
        heading = f"{self.kind} {self.part} {self.name}"
        if self.kind == "reworded":
            return f"{heading}\n  - {self.old}\n  + {self.new}"
        return f"{heading}: {words}" if (words := self.old or self.new) else heading


def edits(joint: JointDocument, matching: Matching, outputs: Mapping[str, str]) -> Iterator[Edit]:
    """Yield every edit. `outputs` holds the old name of each output that both versions have."""
    old, new, same = joint.old, joint.new, matching.same
    reworded = {name: _both_wordings(old, new, name) for name in matching.reworded}
    yield from _compared(
        "clause", old.leaves, new.leaves, same, reworded, (old.words_of, new.words_of)
    )
    yield from _tests(old, new, same)
    yield from _compared("text", old.texts, new.texts, same)
    types = partial(type_of, old), partial(type_of, new)
    yield from _compared("input", old.inputs, new.inputs, same, {}, types)
    for name in filter(same.__contains__, old.inputs):
        yield from _options(old, new, name, name)
        if (before := old.defaults.get(name)) != (after := new.defaults.get(name)):
            yield Edit("default", "reworded", name, show(before), show(after))
    yield from _constraints(joint)
    yield from _compared("output", old.outputs, new.outputs, {w: n for n, w in outputs.items()})
    for name, was in outputs.items():
        yield from _options(old, new, was, name)


def _compared(
    part: _Part,
    old: Collection[str],
    new: Collection[str],
    same: Mapping[str, str],
    reworded: Mapping[str, tuple[str, str]] = MappingProxyType({}),
    words: Sequence[Callable[[str], str]] = (),
) -> Iterator[Edit]:
    """Yield the edits between two lists of names. `words` describe a name in each version."""
    for name in old:
        if name in reworded:
            yield Edit(part, "reworded", name, *reworded[name])
        elif name not in same:
            yield Edit(part, "removed", name, old=words[0](name) if words else None)
        elif same[name] != name:
            yield Edit(part, "renamed", same[name], old=name)
    for name in filterfalse({*same.values(), *reworded}.__contains__, new):
        yield Edit(part, "added", name, new=words[1](name) if words else None)


def prose_changed(old: Document, new: Document, matching: Matching) -> bool:
    """Return whether a clause that is otherwise the same has another context."""
    same = matching.same
    return any(
        leaf.context != new.leaves[same[name]].context
        for name, leaf in old.leaves.items()
        if name in same
    )


def _both_wordings(old: Document, new: Document, name: str) -> tuple[str, str]:
    """Return the clause in both versions, with as much else as it takes to show a difference."""
    before, after = old.leaves[name], new.leaves[name]
    if before.clause != after.clause:
        return before.clause, after.clause
    for was, now in zip(_aspects(before), _aspects(after), strict=True):
        if was != now:
            return f"{before.clause} {was}".strip(), f"{after.clause} {now}".strip()
    read = ", ".join(variable for _, variable in after.conditions)
    reason = f"depends on `{read}`, which changed" if read else "cannot be matched to the old one"
    return before.clause, f"{after.clause} ({reason})"


def _aspects(leaf: NLTC) -> list[str]:
    where = " and ".join(f'"{words}" is {name}' for words, name in leaf.phrases + leaf.conditions)
    examples = (f'{"like" if holds else "unlike"} "{text}"' for text, holds in leaf.examples)
    reads = f"where {where}" if where else f"(of {', '.join(leaf.texts)})"
    return [f"({leaf.type})", " ".join(examples), reads, f"(after: {leaf.lead})"]


def _tests(old: Document, new: Document, same: Mapping[str, str]) -> Iterator[Edit]:
    kept = set(same.values())
    added = [name for name in (*new.tests, *new.doubts) if name not in kept]
    for name in (*old.tests, *old.doubts):
        if name in same:
            if same[name] != name and old.words_of(name) and name in old.tests:
                yield Edit("test", "renamed", same[name], old=name)
        elif name in added:
            added.remove(name)
            before, after = _sought(old, new, name), _sought(new, old, name)
            if before != after:  # Or else its clause or its text has changed, which is listed.
                yield Edit("test", "reworded", name, before, after)
        else:
            yield Edit("test", "removed", name, old=old.words_of(name))
    yield from (Edit("test", "added", name, new=new.words_of(name)) for name in added)


def _sought(doc: Document, other: Document, name: str) -> str:
    """Return a test's words or, for a word list, the entries that the other version lacks."""
    own, theirs = (test and test.pattern for test in (doc.tests.get(name), other.tests.get(name)))
    if not (isinstance(own, WordList) and isinstance(theirs, WordList)) or own == theirs:
        return doc.words_of(name)
    return listed(sorted(set(own.entries) - set(theirs.entries)), _MOST_ENTRIES) or "(no entry)"


def _constraints(joint: JointDocument) -> Iterator[Edit]:
    before, after = (
        {joint.doc.expand(rule.formula): " ".join(rule.span.text.split()) for rule in rules}
        for rules in (joint.old_constraints, joint.new.constraints)
    )
    old_words, new_words = set(before.values()), set(after.values())
    # One that reads the same but means something else follows from another edit.
    for formula, words in before.items():
        if formula not in after and words not in new_words:
            yield Edit("constraint", "removed", words)
    for formula, words in after.items():
        if formula not in before and words not in old_words:
            yield Edit("constraint", "added", words)


def _options(old: Document, new: Document, was: str, name: str) -> Iterator[Edit]:
    before, after = old.choices.get(was, ()), new.choices.get(name, ())
    yield from (Edit("option", "removed", option_name(was, o)) for o in before if o not in after)
    yield from (Edit("option", "added", option_name(name, o)) for o in after if o not in before)


@dataclass(frozen=True, slots=True)
class ServingChange:
    now_flags: tuple[str, ...]
    """Each as `OUTPUT=VALUE`."""
    no_longer_flags: tuple[str, ...]
    refused: str | None
    """Why the server would not take the new version in place of the old."""
    must_send: tuple[str, ...]
    """Texts and inputs that were not needed before, or not with this type."""
    must_not_send: tuple[str, ...]
    """Those that are gone, so that a request which gives one is refused."""

    def lines(self) -> Iterator[str]:
        if self.refused:
            yield f"the server would refuse this edit: {self.refused}"
        for words, names in (
            ("a message is now flagged when", self.now_flags),
            ("a message is no longer flagged when", self.no_longer_flags),
            ("clients must now send", self.must_send),
            ("clients must no longer send", self.must_not_send),
        ):
            yield from (f"{words} {name}" for name in names)


def serving_change(
    old: Document, new: Document, outputs: Mapping[str, str], choices: Sequence[str]
) -> ServingChange:
    """Return what changes for clients. `outputs` is as for `edits`; `choices` are `--flag`'s."""
    for name in map(output_of, choices):
        if name not in (*old.outputs, *new.outputs):
            raise InputError(f"--flag names `{name}`, which neither version outputs")
    before: list[str] = []
    renamed = {was: name for name, was in outputs.items()}
    try:
        flags = flags_of(old, [choice for choice in choices if output_of(choice) in old.outputs])
        before = as_options({renamed.get(name, name): values for name, values in flags.items()})
    except UnclearFlags:
        pass  # Many policies are never served.
    try:
        after, refused = as_options(flags_of(new, choices, old)), None
    except InputError as error:
        after, refused = before, str(error) if before else None

    texts, needed = same_texts(old, new), set(_needed_inputs(old))
    steady, known = set(before) & set(after), {*texts, *new.texts, *new.atoms}
    return ServingChange(
        now_flags=tuple(flag for flag in after if flag not in steady),
        no_longer_flags=tuple(flag for flag in before if flag not in steady),
        refused=refused,
        must_send=(
            *(f"{name} (str)" for name in new.texts if name not in texts.values()),
            *(each for each in _needed_inputs(new) if each not in needed),
        ),
        must_not_send=(
            *(n for n in (*old.texts, *old.inputs) if n not in known),
            *(
                f"{name}={option}"
                for name in old.inputs
                for option in old.choices.get(name, ())
                if option not in new.choices.get(name, [option])
            ),
        ),
    )


def _needed_inputs(doc: Document) -> list[str]:
    read = {*doc.atoms_behind(doc.formula(n, v) for n in doc.outputs for v in doc.options(n))}
    read -= doc.defaults.keys()
    return [f"{name} ({type_of(doc, name)})" for name in doc.inputs if name in read]
