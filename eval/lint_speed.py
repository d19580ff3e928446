"""Time `lint` and `prove` as whole commands: python -m eval.lint_speed"""

import random
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = 3
DRUGS = Path(__file__).parent.parent / "benchmarks/cmod/drugs.lt"
GOALS = {"proved": "Implies(rule0, remove or c199)", "refuted": "Implies(c0, remove)"}


def large_policy(*, over_time: bool) -> str:
    """200 clauses in 40 rules that share some of them, with numbers and ten constraints."""
    rng = random.Random(0)
    clauses = [f'{{{{let c{n} = [[it is about topic {n}]] where "it" is M}}}}' for n in range(200)]
    lines = []
    for rule in range(40):
        a, b, c, d, e = (f"c{5 * rule + place}" for place in range(5))
        shared = f"c{rng.randrange(0, 200, 5)}" if rule % 4 else f"age < {rule + 10}"
        c = f"within(3, {c})" if over_time and rule % 4 == 1 else c
        lines.append(f"rule{rule} = ({a} or {b}) and {c} and ({d} or {shared}) and not {e}")
    lines += [f"Implies(c{20 * n + 1}, c{20 * n + 3})" for n in range(10)]
    lines.append(f"remove = ({' or '.join(f'rule{n}' for n in range(40))}) and not c199")
    return "\n".join(["```(M:str, age:int)```", *clauses, "```", *lines, "```"])


def seconds(*arguments: str | Path) -> float:
    """The median processor time, which a busy machine changes less than the clock."""
    times = []
    for _ in range(RUNS):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run([sys.executable, "-m", "logitext", *arguments], capture_output=True)
        if done.returncode not in (0, 1):
            raise SystemExit(done.stdout.decode() + done.stderr.decode())
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return statistics.median(times)


def main() -> None:
    print(f"lint, {DRUGS.name}: {seconds('lint', DRUGS):.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        for name, over_time in (("200 clauses", False), ("200 clauses, 10 windows", True)):
            (path := Path(folder) / "large.lt").write_text(large_policy(over_time=over_time))
            print(f"lint, {name}: {seconds('lint', path):.2f} s")
            for answer, goal in GOALS.items():
                print(f"prove, {name}, {answer}: {seconds('prove', path, goal):.2f} s")


if __name__ == "__main__":
    main()
