"""Wrote this folder's files, under the release 05de718. Never run it with later code."""

from pathlib import Path

from logitext.formats.label_file import LabelFile, MessageKey
from logitext.formats.review import ReviewFile

import logitext as lt

here = Path(__file__).parent
doc = lt.load(here / "forum.lt")
for name in ("labels.csv", "labels.jsonl"):
    file = LabelFile(here / name)
    for text, strikes, labels in [
        ('@ann "rude",\nyou', "2", {"action": "remove", "rude": True}),
        ("'=привет", "", {"action": "allow"}),
        ("only a clause", "0", {"rude": False}),
    ]:
        message = {"M": text, "strikes": strikes}
        file.write(doc, MessageKey.of(doc, message), message, labels)

review = ReviewFile(here / "review.csv", doc, ["id", "text"], 9, print)
texts = ["=rude", "fine"]
with review.writing():
    verdicts = lt.classify(doc, texts, model=lt.FunctionModel(lambda _: 0.7))
    for number, (text, verdict) in enumerate(zip(texts, verdicts, strict=True)):
        review.queue.offer({"id": number, "text": text}, verdict)
