"""How a leaf is put to a judge, and the key that its answer is stored under."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from logitext.language.document import NLTC, Document
from logitext.models.store import digest


@dataclass(frozen=True, slots=True)
class Wording:
    """A question without its texts. The key holds all else that the judge is shown."""

    key: str
    leaf: NLTC
    facts: tuple[tuple[str, bool], ...]
    context: str
    lead: str


class Wordings(dict[tuple[str, tuple[bool, ...]], Wording]):
    """How each leaf is asked, by its name and the values of its conditions."""

    def __init__(self, doc: Document, *, reads_prose: bool, number_reading: str = "") -> None:
        self._reads_prose, self._number_reading = reads_prose, number_reading
        self._leaves = doc.leaves
        self._context_key = cache(digest)
        self._leads: defaultdict[object, set[str]] = defaultdict(set)
        """What comes before each of the clauses that would otherwise look alike."""
        for leaf in doc.leaves.values():
            self._leads[leaf.clause, leaf.texts, leaf.context].add(leaf.lead)

    def __missing__(self, asked: tuple[str, tuple[bool, ...]]) -> Wording:
        leaf, told = self._leaves[asked[0]], asked[1]
        facts = tuple(zip((phrase for phrase, _ in leaf.conditions), told, strict=True))
        lead = leaf.lead if len(self._leads[leaf.clause, leaf.texts, leaf.context]) > 1 else ""
        # A lone text goes unnamed, so that renaming its variable asks nothing anew.
        several = len(leaf.texts) > 1
        phrases = leaf.phrases if several else [phrase for phrase, _ in leaf.phrases]
        shown: list[object] = [leaf.clause, phrases, leaf.texts if several else (), facts, lead]
        shown += [leaf.type, leaf.examples]
        if leaf.type != "bool" and self._number_reading:
            shown.append(self._number_reading)
        if leaf.provision:
            shown += [leaf.provision, leaf.provisions]
        context = leaf.context if self._reads_prose else ""
        key = digest(self._context_key(context), json.dumps(shown))[:16]
        wording = self[asked] = Wording(key, leaf, facts, context, lead)
        return wording
