"""Keep written texts in the store, so that a second run goes on from where the first stopped."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from logitext.language.document import Document
from logitext.language.formulas import Scalar
from logitext.models.sealing import unseal
from logitext.models.store import Store, digest, written_entry


@dataclass(frozen=True, slots=True)
class Proposal:
    """Texts that are written and not yet judged, and the values that they were written for."""

    texts: Mapping[str, str]
    wanted: Mapping[str, Scalar | str]
    """A number that comes back from the store is its digits."""
    private: bool = False
    target: str | None = None


class StoredProposals:
    """The texts that one writer wrote in one voice for one set of clauses.

    Those for nearly the same clauses are read too, so an edit to a clause wastes no text.
    """

    def __init__(self, store: Store, doc: Document, voice: Sequence[str], own: Sequence[str]):
        """`own` are the user's texts that the writer is shown; forgetting one erases these."""
        self._store = store
        self._clauses = {digest(leaf.clause)[:12] for leaf in doc.leaves.values()}
        self._secret = digest(*voice, *own)
        self._index = f"v:{digest(self._secret)}"
        self._name = "+".join([digest(self._index, *sorted(self._clauses)), *map(digest, own)])
        self._is_listed = False

    def __iter__(self) -> Iterator[Proposal]:
        for name, clauses in (self._store.read(self._index) or {}).items():
            if 2 * len(self._clauses.intersection(clauses)) >= max(
                len(self._clauses), len(clauses)
            ):
                for number in range(1, (self._store.read(f"n:{name}") or 0) + 1):
                    entry = self._store.read(f"w:{name}:{number}") or {}
                    if stored := unseal(self._secret, entry.get("sealed")):
                        yield Proposal(**stored)

    def add(self, proposal: Proposal) -> None:
        if not self._is_listed:
            entry = {self._name: sorted(self._clauses)}
            self._store.update(self._index, lambda names: (names or {}) | entry)
            self._is_listed = True
        number = self._store.update(f"n:{self._name}", lambda count: (count or 0) + 1)
        wanted = {name: v if isinstance(v, bool) else str(v) for name, v in proposal.wanted.items()}
        stored = {"texts": dict(proposal.texts), "wanted": wanted, "target": proposal.target}
        content = written_entry(self._secret, stored)
        self._store.update(f"w:{self._name}:{number}", lambda _: content)
