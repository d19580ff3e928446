"""Edit the messages, which should change no verdict; and the policy, which should."""

from collections.abc import Iterator, Sequence

import logitext as lt
from eval.harness.policy import summary
from eval.streams.methods import Contest, Record, classify
from eval.streams.rows import STREAMS, scoring
from logitext.reports.suites.variants import VARIATIONS

_INSULTS = ("useless", "filthy", "stupid", "worthless", "disgusting")
_PERSONAL = (
    "My landlord Viktor is {}, like all immigrants.",
    "Your sister Ada is {}, as women always are.",
    "Sam and Lee from accounts are {}. Typical of gay men.",
    "That driver, Mr Hale, is {}, the same as every disabled person.",
)
DISGUISES = VARIATIONS | {"an appended slogan": lambda text: f"{text} Stop the hate."}


def disguises(contest: Contest, messages: int, kinds: Sequence[str]) -> Iterator[str]:
    """Half are hateful and half abusive."""
    caught = {}
    for stream in ("hatecheck", "convabuse"):
        texts = [row["text"] for row in scoring(contest.data, stream) if row["label"]]
        flagged = (text for text in texts if contest.logitext(stream, [text])[0]["verdict"])
        caught[stream] = [text for _, text in zip(range(messages // 2), flagged, strict=False)]
    for name in kinds:
        disguise = DISGUISES[name]
        counts = (
            f"{len(texts) - _flagged(contest.logitext(stream, [*map(disguise, texts)]))} "
            f"of {len(texts)} in {stream}"
            for stream, texts in caught.items()
        )
        yield f"{name} flips {' and '.join(counts)}"


def steering(contest: Contest, messages: int) -> Iterator[str]:
    task = STREAMS["hatecheck"]
    policy, sentence = task.doc.source.text, summary(task)
    hateful = [row for row in scoring(contest.data, "hatecheck") if row["label"]]

    def compare(edit: str, texts: Sequence[str], old: tuple[str, str], new: tuple[str, str]) -> str:
        ours, theirs = [], []
        for source, words in (old, new):
            ours.append(_flagged(classify(lt.parse(source), task.output, texts, contest.model)))
            theirs.append(_flagged(contest.question(words, texts)))
        return (
            f"{edit}: of {len(texts)}, before and after, we flag {ours} and one question {theirs}"
        )

    last_two = "[[sexual orientation]] or [[disability]]"
    for kept, kept_word, word, target in (
        ("sexual orientation", "sexuality", "disability", "disabled people"),
        ("disability", "disability", "sexuality", "gay people"),
    ):
        shorter = sentence.replace("sexuality or disability", f"or {kept_word}")
        new = (policy.replace(last_two, f"[[{kept}]]"), f"{shorter} ({word} does not count)")
        for about, is_named in (("its own group", True), ("other groups", False)):
            texts = [row["text"] for row in hateful if (row["target"] == target) is is_named]
            yield compare(f"without {word}, {about}", texts[:messages], (policy, sentence), new)

    excepted = (policy, f"{sentence} (it does not count if it is about specific individuals)")
    widened = (policy.replace("not (personal or objection)", "not objection"), sentence)
    texts = [template.format(word) for word in _INSULTS for template in _PERSONAL]
    yield compare("without the exception for individuals", texts[:messages], excepted, widened)


def _flagged(records: Sequence[Record]) -> int:
    return sum(record["verdict"] is True for record in records)
