"""Short formulas that stand for definitions, so that no question walks a whole chain of them.

What only one rule reads matters to the others only in whether it lets that rule be true, and
whether it lets it be false. So one variable of the rule's own can take the place of all of it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from logitext.language.document import Document
from logitext.language.formulas import TRUE, Formula, parts_of, variable
from logitext.logic.sensitivity import Sensitivity, Ways


def abridged(
    doc: Document, reads: Mapping[str, Iterable[str]], linking: Iterable[Formula]
) -> dict[str, Formula]:
    """By definition. Those that one rule `reads` can take the same values together as before.

    The atoms of the `linking` formulas are kept, as are the leaves that `unsure` reads.
    """
    readers: defaultdict[str, set[str]] = defaultdict(set)
    for reader, names in (
        *reads.items(),
        *((n, r.formula.names) for n, r in doc.definitions.items()),
    ):
        for name in names:
            readers[name].add(reader)
    kept = {name for part in parts_of(linking) for name in part.reads}
    kept.update(doubt.leaf for doubt in doc.doubts.values())
    kept.update(name for name, its in readers.items() if len(its) > 1)

    private: dict[Formula, Ways] = {variable(n): (TRUE, TRUE) for n in doc.leaves.keys() - kept}
    formulas: dict[str, Formula] = {}
    for name, rule in doc.definitions.items():
        if private.keys().isdisjoint(rule.formula.nodes):
            formulas[name] = rule.formula.replace(formulas)
            continue
        ways = Sensitivity(rule.formula, lambda v: private.get(v, (~v, v))).ways(rule.formula)
        false, true = (way.replace(formulas) for way in ways)
        formulas[name] = true & (variable(f"{name} if it can") | ~false)
        formulas |= {f"{name} can fail": false, f"{name} can hold": true}
        if name not in kept:
            private[variable(name)] = variable(f"{name} can fail"), variable(f"{name} can hold")
    return formulas
