"""Short formulas that stand for definitions, so that no question walks a whole chain of them.

What only one rule reads matters to the others only in whether it lets that rule be true, and
whether it lets it be false. So one variable of the rule's own can take the place of all of it.
The same goes for a clause that several rules share, from the rule that alone reads all of those.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence

from logitext.language.document import Document
from logitext.language.formulas import FALSE, TRUE, Formula, constant, either, parts_of, variable
from logitext.logic.sat import satisfiable
from logitext.logic.sensitivity import Sensitivity, Ways

# Hiding a shared clause takes a question of all the atoms for each case of those that stay.
_MOST_ATOMS = 24
_MOST_STAYING = 4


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
    hideable = doc.leaves.keys() - kept
    kept.update(name for name, its in readers.items() if len(its) > 1)

    private: dict[Formula, Ways] = {variable(n): (TRUE, TRUE) for n in doc.leaves.keys() - kept}
    formulas: dict[str, Formula] = {}
    readings: dict[str, Counter[str]] = {}
    """How many rules read each shared leaf, of a definition and those that only it leads to."""
    for name, rule in doc.definitions.items():
        within = Counter(n for n in rule.formula.names if n in hideable and n in kept)
        for inner in rule.formula.names:
            within.update(readings.pop(inner, ()))
        hidden = {n for n, count in within.items() if count == len(readers[n]) and name in readers}
        if name not in kept:
            readings[name] = Counter({n: count for n, count in within.items() if n not in hidden})
        if not hidden and private.keys().isdisjoint(rule.formula.nodes):
            formulas[name] = rule.formula.replace(formulas)
            continue
        ways = Sensitivity(rule.formula, lambda v: private.get(v, (~v, v))).ways(rule.formula)
        false, true = (way.replace(formulas) for way in ways)
        if hidden:
            false, true = _hiding(hidden, false), _hiding(hidden, true)
        formulas[name] = true & (variable(f"{name} if it can") | ~false)
        formulas |= {f"{name} can fail": false, f"{name} can hold": true}
        if name not in kept:
            private[variable(name)] = variable(f"{name} can fail"), variable(f"{name} can hold")
    return formulas


def _hiding(leaves: Container[str], formula: Formula) -> Formula:
    """When some values of these leaves make it true; or the same formula, if that is long."""
    atoms = [node for node in formula.nodes if node.reads]
    staying = [atom for atom in atoms if atom.reads[0] not in leaves]

    def possible(rest: Formula, atoms: Sequence[Formula]) -> Formula:
        if not atoms:
            return constant(satisfiable(rest))
        cases = (possible(rest.swapped({atoms[0]: value}), atoms[1:]) for value in (TRUE, FALSE))
        return either(atoms[0], *cases)

    is_short = len(atoms) <= _MOST_ATOMS and len(staying) <= _MOST_STAYING
    return possible(formula, staying) if is_short else formula
