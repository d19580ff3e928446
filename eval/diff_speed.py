"""Time `regions` and `diff` on policies of 200 clauses: `python -m eval.diff_speed`."""

import subprocess
import sys
import tempfile
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

RULES = [f"(a{n} or b{n}) and c{n} and not d{n}" for n in range(50)]
CLAUSES = "\n".join(
    f"{{{{let {kind}{n} = [[it is {kind} number {n}]]}}}}" for n in range(50) for kind in "abcd"
)
SECTIONS = [
    *(f"rule{n} = {rule}" for n, rule in enumerate(RULES)),
    *(f"part{n} = Or({', '.join(f'rule{5 * n + at}' for at in range(5))})" for n in range(10)),
    'action = "remove" if Or(part0, part1, part2, part3, part4)'
    ' else "review" if Or(part5, part6, part7, part8, part9) else "allow"',
]
SHAPES = {
    "50 named rules in 10 sections": SECTIONS,
    "the same with 20 constraints": [*SECTIONS, *(f"Implies(a{n}, c{n + 25})" for n in range(20))],
    "one expression": [f"remove = {' or '.join(RULES)}"],
}


def seconds(*arguments: object) -> float:
    """The processor time of a whole command, start-up included."""
    before = getrusage(RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "logitext", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    after = getrusage(RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder, "old.lt"), Path(folder, "new.lt")
        for shape, lines in SHAPES.items():
            text = "\n".join(["```(M:str)```", CLAUSES, "```", *lines, "```"])
            old.write_text(text)
            new.write_text(text.replace("and not d37", "").replace("a number 12]", "a twelfth]"))
            regions, diff = seconds("regions", old), seconds("diff", old, new)
            print(f"{shape}: regions {regions:.2f} s, diff {diff:.2f} s", flush=True)


if __name__ == "__main__":
    main()
