"""Write a release's monitor states. With that release installed, run this in this folder."""

import json
from pathlib import Path

from tests import released

LOGS = {"guessed.csv": "", "named.csv": "", "chosen.csv": "--column age=days", "typed.jsonl": ""}
"""With their options. They differ in how the columns are found."""


def main():
    for log, options in LOGS.items():
        with released.remote_server() as server:
            released.command(f"monitor alarm.lt {log} --state new --json {options}", server)
        version = json.loads(Path("new").read_text().splitlines()[0])["format"]
        Path("new").rename(f"{log}.{version}.state")


if __name__ == "__main__":
    main()
