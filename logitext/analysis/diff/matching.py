"""Tell which clauses of two versions are the same, by what a judge would be asked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from logitext.language.document import NLTC, Document
from logitext.language.formulas import Equality, Formula
from logitext.logic.sat import satisfiable
from logitext.models.interface import Questions


@dataclass(frozen=True, slots=True)
class Matching:
    same: dict[str, str]
    """From old names to new: the texts and atoms that have one value in both."""
    reworded: tuple[str, ...]
    """Leaves that keep their name, but not their question."""


def match(old: Document, new: Document) -> Matching:
    same = same_texts(old, new)
    same |= {
        name: name
        for name in old.inputs
        if name in new.inputs and type_of(old, name) == type_of(new, name)
    }
    names = {test: name for name, test in new.tests.items()}
    for name, test in old.tests.items():
        if now := names.get(replace(test, text=same.get(test.text, former(test.text)))):
            same[name] = now
    before, after = _questions(old, same), _questions(new, {name: name for name in new.texts})
    # Among clauses that ask the same, the one of the same name has first claim.
    same |= {name: name for name, question in before.items() if after.get(name) == question}
    unclaimed: dict[object, list[str]] = {}
    for name, question in after.items():
        if same.get(name) != name:
            unclaimed.setdefault(question, []).append(name)
    for name, question in before.items():
        if name not in same and unclaimed.get(question):
            same[name] = unclaimed[question].pop(0)

    # A clause that is told something else is another question, and so are those told of it.
    while stale := [n for n in before if n in same and not _is_told_the_same(old, new, n, same)]:
        for name in stale:
            del same[name]
    taken = set(same.values())
    reworded = tuple(n for n in before if n in after and n not in same and n not in taken)
    return Matching(with_doubts(old, new, same), reworded)


def with_doubts(old: Document, new: Document, same: dict[str, str]) -> dict[str, str]:
    """Add the doubts that are about the same leaves, at the same confidence."""
    names = {doubt: name for name, doubt in new.doubts.items()}
    doubts = {n: replace(each, leaf=same.get(each.leaf, "")) for n, each in old.doubts.items()}
    return same | {name: names[doubt] for name, doubt in doubts.items() if doubt in names}


def same_texts(old: Document, new: Document) -> dict[str, str]:
    """A lone text is the same under any name."""
    if len(old.texts) == len(new.texts) == 1:
        return {old.texts[0]: new.texts[0]}
    return {name: name for name in old.texts if name in new.texts}


def type_of(doc: Document, name: str) -> str:
    if (quantity := doc.quantities.get(name)) is None:
        return "bool"
    return "Literal" if quantity.options else "int" if quantity.whole else "real"


def translated(formula: Formula, names: Mapping[str, str], new: Document) -> Formula:
    """A formula of the old version under these names, and over the new one's named values."""

    def swap(node: Formula) -> Formula:
        if isinstance(node, Equality):
            return node.over(lambda quantity: new.quantities.get(quantity.name, quantity))
        return node

    return formula.renamed(names).rebuilt(swap) if new.orders else formula.renamed(names)


def former(name: str) -> str:
    """The old version's variable, where the new one has another. No author's name has a space."""
    return f"{name} (old)"


def atoms_read(doc: Document, formulas: Iterable[Formula]) -> list[str]:
    """The atoms that these formulas read, or that those are told."""
    atoms = list(dict.fromkeys(atom for formula in formulas for atom in formula.names))
    for atom in atoms:
        if atom in doc.doubts and doc.doubts[atom].leaf not in atoms:
            atoms.append(doc.doubts[atom].leaf)
        for _, told in doc.leaves[atom].conditions if atom in doc.leaves else ():
            atoms += [other for other in doc.formula(told).names if other not in atoms]
    return atoms


def _questions(doc: Document, texts: dict[str, str]) -> dict[str, object]:
    questions = Questions(doc, reads_prose=False)

    def question(leaf: NLTC) -> object:
        key = questions.key_of(leaf.name)
        return key, tuple(texts.get(name, former(name)) for name in leaf.texts)

    return {name: question(leaf) for name, leaf in doc.leaves.items()}


def _is_told_the_same(old: Document, new: Document, name: str, same: dict[str, str]) -> bool:
    told = zip(old.leaves[name].conditions, new.leaves[same[name]].conditions, strict=True)
    for (_, before), (_, after) in told:
        was = old.formula(before)
        shared = with_doubts(old, new, same)
        names = {atom: shared.get(atom, former(atom)) for atom in was.names}
        if satisfiable(translated(was, names, new) ^ new.formula(after)):
            return False
    return True
