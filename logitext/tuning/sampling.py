"""Find messages to learn from: a fair sample of the user's, and written ones for rare clauses."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from heapq import nsmallest

from logitext.classifying.run import Run
from logitext.classifying.values import Message, read_message
from logitext.classifying.verdict import Verdict
from logitext.concurrency.pipeline import together
from logitext.errors import InputError, ModelError
from logitext.language.document import NLTC, Document, Value
from logitext.models.interface import Brief, Unknown
from logitext.models.sealing import unseal
from logitext.models.store import digest, written_entry

LEAST_MESSAGES = 100
RARE = 8
"""A clause is rare if it has one of its values in fewer messages."""
_EXAMPLES_A_CLAUSE = 3


def draw(
    doc: Document, rows: Iterable[object], given: Mapping[str, Value], most: int, seed: int
) -> list[Message]:
    """Distinct messages in the order of their hashes, so that any prefix is a fair sample.

    A file that has grown gives mostly the same ones, whose answers are in the store.
    """
    kept: dict[str, Message] = {}
    for row in rows:
        message = read_message(doc, row, given)
        if message.texts and len(message.texts) == len(doc.texts):
            kept.setdefault(digest(str(seed), *message.texts.values()), message)
        if len(kept) > 2 * most:
            kept = {key: kept[key] for key in nsmallest(most, kept)}
    if len(kept) < LEAST_MESSAGES:
        raise InputError(
            f"learning needs at least {LEAST_MESSAGES} different unlabelled messages and works "
            f"well from about 600; got {len(kept)}"
        )
    return [kept[key] for key in nsmallest(most, kept)]


def rare_values(doc: Document, verdicts: Sequence[Verdict]) -> dict[str, bool]:
    """The rare clauses, the rarest first, each with the value that it seldom has."""
    counts = Counter(item for verdict in verdicts for item in verdict.atoms.items())
    judged = {leaf for verdict in verdicts for leaf in verdict.findings.probabilities}
    leaves = [name for name, leaf in doc.leaves.items() if leaf.type == "bool" and name in judged]
    rarer = [(leaf, counts[leaf, True] <= counts[leaf, False]) for leaf in leaves]
    return dict(each for each in sorted(rarer, key=counts.__getitem__) if counts[each] < RARE)


async def write_examples(
    doc: Document, rare: Mapping[str, bool], most: int, run: Run
) -> tuple[list[dict[str, str]], str | None]:
    """At most so many messages, and why any are missing. The judge will say what they show."""
    writable = [name for name in rare if doc.leaves[name].texts == doc.texts[:1] == doc.texts]
    chosen = writable[: most // _EXAMPLES_A_CLAUSE]
    if not chosen:
        return [], None
    try:
        written = await together([_write(doc, doc.leaves[n], rare[n], run) for n in chosen])
    except ModelError as error:  # Many a judge has no writer, and learning goes on without one.
        return [], str(error)
    texts = (text for each in written if not isinstance(each, Unknown) for text in each)
    cause = next((each.cause for each in written if isinstance(each, Unknown)), None)
    return [{doc.texts[0]: text} for text in texts], cause


async def _write(doc: Document, leaf: NLTC, value: bool, run: Run) -> Sequence[str] | Unknown:
    """Stored by the clause alone, so that no other edit has them written again."""
    identity = run.writer.writer_identity()
    store = run.store_for(identity)
    secret = digest("examples", str(identity), leaf.clause, str(value), str(run.seed))
    key = f"w:{digest(secret)}:1"
    if store and (entry := store.read(key)) and (stored := unseal(secret, entry["sealed"])):
        return list(stored["texts"].values())
    texts: list[str] = []
    while (missing := _EXAMPLES_A_CLAUSE - len(texts)) > 0:
        brief = Brief(
            leaf.texts[0],
            {leaf.name: value},
            {name: each.clause for name, each in doc.leaves.items()},
            context=doc.prose,
            count=missing,
            seed=run.seed * _EXAMPLES_A_CLAUSE + len(texts),
        )
        if isinstance(more := await run.write(brief), Unknown):
            return texts or more
        texts += more[:missing]
    if store:
        content = {"texts": {str(number): text for number, text in enumerate(texts)}}
        store.update(key, lambda _: written_entry(secret, content))
    return texts
