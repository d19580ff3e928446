"""Clauses whose judgement can change no output."""

from collections.abc import Iterator

from logitext.analysis.lint.context import LintContext
from logitext.analysis.lint.findings import Finding, finding
from logitext.language.formulas import TRUE, Formula, all_of, any_of, variable
from logitext.logic.conversations import sources
from logitext.logic.sensitivity import depends_on


def idle_clauses(context: LintContext) -> Iterator[Finding]:
    useful = _useful(context)
    for name, leaf in context.doc.leaves.items():
        if name in context.definitions and name not in useful:
            message = f"`{name}` can never affect an output"
            hint = "the outputs are the same whatever it is: mend the rules, or remove the clause"
            yield finding("idle-clause", leaf.span, message, hint, name=name)


def _useful(context: LintContext) -> set[str]:
    """An atom is of use if it can change an output, or what the judge is told for a useful one.

    So is one that a constraint links to a useful one, as it can overrule that one's judgement.
    """
    doc = context.doc
    useful: set[str] = set()
    for name in context.in_doubt & doc.sums.keys():
        useful.update(term.quantity.name for term in doc.sums[name].terms if term.quantity)
        useful.update(atom for when in doc.sums[name].conditions for atom in doc.expand(when).names)
    watched: set[str] = set()
    fresh = {*doc.outputs, *context.in_doubt.difference(doc.sums)}
    while fresh:
        watched |= fresh
        for name in sorted(fresh):
            for value in doc.choices.get(name, [True]):
                useful |= _deciders(context, doc.formula(name, value), useful)
        useful.update([doc.doubts[name].leaf for name in useful & doc.doubts.keys()])
        useful.update(context.constraints_on(useful).names)
        told = (doc.leaves[name].conditions for name in useful & doc.leaves.keys())
        fresh = {boolean for conditions in told for _, boolean in conditions} - watched
    return useful


def _deciders(context: LintContext, formula: Formula, known: set[str]) -> set[str]:
    """The atoms, beyond those known, that can change the formula when all else stays the same."""
    updates = context.updates
    read = sources([formula], updates)
    atoms = [name for name in read if name not in known and name not in updates]
    if not updates.keys().isdisjoint(read):
        at_once = _deciders(context, formula.given(dict.fromkeys(updates, False)), known)
        return at_once | {
            name for name in atoms if name not in at_once and _ever_decides(context, formula, name)
        }
    return {name for name in atoms if depends_on(formula, name)}


def _ever_decides(context: LintContext, formula: Formula, atom: str) -> bool:
    """Run two monitors on conversations that differ only in this atom, and see if they part."""
    updates = context.updates
    bits = [name for name in sources([formula], updates) if name in updates]
    touched = [bit for bit in bits if atom in sources([updates[bit]], updates)]
    twins = {name: f"{name}'" for name in (atom, *touched)}
    both = updates | {twins[bit]: updates[bit].renamed(twins) for bit in touched}
    # The first part is always true. It has each twin laid out beside its original.
    layout = all_of(any_of([v := variable(bit), variable(twins[bit]), ~v]) for bit in touched)
    parting = layout & (formula ^ formula.renamed(twins))
    project, spans = context.resolver.project, context.resolver.observations.spans
    about = spans.get(atom) or (project.definitions.get(atom) or project.declarations[atom]).span
    return context.reachable(parting, both, TRUE, about)
