"""Draft a plain policy once, and score the unedited draft on labelled messages.

python -m eval.annotate POLICY LABELS [--model MODEL] [--cache FOLDER]

LABELS is a table, such as CSV or JSON lines, with a `text` and a `label`, which is true if the
policy is broken. Without `--cache` nothing is stored, so the time is that of a first draft.
"""

import argparse
import time
from pathlib import Path

import logitext as lt
from logitext.analysis.annotate.drafting import MAX_CHARACTERS
from logitext.classifying.run import Options
from logitext.files import read_text
from logitext.tables.labels import labelled_from


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    options: Options = {"model": arguments.model, "cache": arguments.cache or False}
    # Read against a stand-in, so that a faulty file is found before minutes of drafting.
    stand_in = lt.parse("```(M:str)``` {{let flagged = [[it breaks the policy]]}}")
    rows = labelled_from(stand_in, arguments.labels, labels=None, columns=None, given={}).rows

    started, used = time.monotonic(), time.process_time()
    draft = lt.annotate(read_text(arguments.policy, MAX_CHARACTERS + 1), **options)
    seconds = (
        f"{time.monotonic() - started:.0f} s ({time.process_time() - used:.0f} s of processor)"
    )
    print(draft.text, f"drafted in {seconds}", sep="\n", flush=True)

    right = 0
    verdicts = lt.classify(draft.doc, [row.message for row in rows], **options)
    for row, verdict in zip(rows, verdicts, strict=True):
        if verdict["flagged"] == row.labels["flagged"]:
            right += 1
        else:
            print(f"flagged: {verdict['flagged']}", row.message["M"], sep="\t")
    print(f"{right} of {len(rows)} right")


if __name__ == "__main__":
    main()
