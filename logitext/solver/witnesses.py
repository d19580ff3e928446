"""NLSolver's cache: texts, by the values that they really have, whatever they were written for.

The texts are also kept in the store, so that a second run goes on from where the first stopped.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice

from logitext.classifying.verdict import Verdict
from logitext.language.document import Document, Value
from logitext.language.formulas import Scalar
from logitext.logic.space import Cube, single_bits
from logitext.models.sealing import unseal
from logitext.models.store import Store, digest, written_entry

# The nearest text is sought among this many of the latest.
_RECENT = 256
# Sets of values that no witness has are sought up to this size, and among so many of each size.
_LARGEST_SET = 3
_MOST_SETS_TRIED = 20_000


@dataclass(eq=False, slots=True)
class Witness:
    """Texts that were judged, and the assignment that they have."""

    texts: Mapping[str, str]
    bits: int
    verdict: Verdict | None
    """Dropped once it is handed to the caller, as a long cover could not keep them all."""
    numbers: Mapping[str, Scalar]
    seeded: bool = False
    """The user's own message."""
    private: bool = False
    """It is one of the user's messages or was written from one, so it is never stored."""
    number: int = 0
    """Its place in the suite, from 1; 0 while no target needs it."""
    labels: Mapping[str, Scalar] | None = None
    """The outputs that the user gave their own message."""
    objections: Mapping[str, Value] = field(default_factory=dict)
    """The second reading of each leaf that an independent judge reads otherwise."""
    disputed: int = 0
    """The atoms that this would change. With any, the witness is never cached."""
    is_confirmed: bool = True
    """The values that nobody disputes are enough to give it its verdicts."""

    def misses(self, cube: Cube) -> int:
        """The atoms of the cube that it does not clearly have."""
        return (self.bits ^ cube.bits | self.disputed) & cube.mask


class WitnessCache:
    def __init__(self) -> None:
        self.by_bits: dict[int, Witness] = {}
        self.written: list[Witness] = []
        """Those that are not the user's own, oldest first."""
        self.seen: Counter[int] = Counter()
        """How many texts had each assignment."""
        self._having: defaultdict[int, int] = defaultdict(int)
        """For each atom's bit, the column of the cached witnesses that have it."""

    def add(self, witness: Witness) -> bool:
        """Whether its assignment is a new one."""
        self.seen[witness.bits] += 1
        if witness.disputed or witness.bits in self.by_bits:
            return False
        for bit in single_bits(witness.bits):
            self._having[bit] |= 1 << len(self.by_bits)
        self.by_bits[witness.bits] = witness
        self.written += [] if witness.seeded else [witness]
        return True

    def nearest(self, cube: Cube) -> Witness | None:
        """The written text that has most of these values; of equals, the latest."""
        recent = reversed(self.written[-_RECENT:])
        return min(recent, key=lambda witness: witness.misses(cube).bit_count(), default=None)

    def never_together(self, cube: Cube, wrong: int) -> list[Cube]:
        """The smallest sets of the cube's values that no witness has. Each has a `wrong` one."""
        sightings = sorted(self._sightings(cube), key=lambda each: not each[0].mask & wrong)
        unseen = []
        for size in range(1, _LARGEST_SET + 1):
            for (first, shared), *rest in islice(combinations(sightings, size), _MOST_SETS_TRIED):
                if not first.mask & wrong:
                    break
                for _, having in rest:
                    shared &= having
                if not shared:
                    unseen.append(cube.within(first.mask + sum(value.mask for value, _ in rest)))
            if unseen:
                break
        return unseen

    def _sightings(self, cube: Cube) -> Iterator[tuple[Cube, int]]:
        """Each of the cube's values, and the column of the witnesses that have it."""
        everyone = (1 << len(self.by_bits)) - 1
        for bit in single_bits(cube.mask):
            having = self._having[bit]
            yield cube.within(bit), having if cube.bits & bit else everyone ^ having


@dataclass(frozen=True, slots=True)
class Proposal:
    """Texts that are written and not yet judged, and the values that they were written for."""

    texts: Mapping[str, str]
    wanted: Mapping[str, Scalar | str]
    """A number that comes back from the store is its digits."""
    private: bool = False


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
                        yield Proposal(stored["texts"], stored["wanted"])

    def add(self, proposal: Proposal) -> None:
        if not self._is_listed:
            entry = {self._name: sorted(self._clauses)}
            self._store.update(self._index, lambda names: (names or {}) | entry)
            self._is_listed = True
        number = self._store.update(f"n:{self._name}", lambda count: (count or 0) + 1)
        wanted = {name: v if isinstance(v, bool) else str(v) for name, v in proposal.wanted.items()}
        stored = {"texts": dict(proposal.texts), "wanted": wanted}
        content = written_entry(self._secret, stored)
        self._store.update(f"w:{self._name}:{number}", lambda _: content)
