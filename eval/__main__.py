"""Run every part of the evaluation from one queue. `python -m eval.report` then writes it up."""

from eval import clauses, gaps, tcg, te, tig
from eval.harness.command import command

main = command(__doc__, te.units, tig.units, tcg.units, gaps.units, clauses.units)

if __name__ == "__main__":
    main()
