"""Write a release's files. With that release installed, run this in the release's folder."""

import csv
import json
import os
from pathlib import Path

import logitext as lt
from tests import released


def main():
    os.environ["LOGITEXT_CACHE"] = "store"
    model, expected = released.model(), {}
    docs = {path.stem: lt.load(path) for path in sorted(Path().glob("*.lt"))}
    expected["outlines"] = {name: released.outline(doc) for name, doc in docs.items()}

    listings = csv.DictReader(Path("listings.csv").read_text().splitlines())
    rows = [{"M": row.pop("text"), **row} for row in listings]
    verdicts = lt.classify(docs["market"], rows, model=model)
    expected["listings"] = [
        [row, released.summary(v)] for row, v in zip(rows, verdicts, strict=True)
    ]
    lt.check(docs["reply"], {"Q": released.LETTER, "sorry": True}, model=model)
    lt.prove(docs["market"], released.CLAIM, model=model)
    (fee,) = lt.classify(docs["fee"], [released.FEE], model=released.LOCAL)
    expected["fee"] = dict(fee.atoms)

    lt.tune(docs["contact"], released.SELLERS, model=model, save="shy.tuning.json")
    texts = [text for text, _ in released.SELLERS[:3]]
    tuned = lt.classify(docs["contact"], texts, model=model, tuning="shy.tuning.json")
    expected["tuned"] = list(map(released.summary, tuned))

    monitor = lt.Monitor(docs["chat"], model=model)
    list(monitor.watch(list(csv.reader(Path("chats.csv").read_text().splitlines()))[1:]))
    monitor.bookmark = "offset 4"
    monitor.save("python.state")
    expected["turns"] = released.later_turns(monitor)

    with released.remote_server() as server:
        records = released.command("classify contact.lt listings.csv --json", server)
        released.command("monitor alarm.lt chats.csv --state command.state --json", server)
    Path("audit.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in records))
    Path("expected.json").write_text(json.dumps(expected, default=str) + "\n")


if __name__ == "__main__":
    main()
