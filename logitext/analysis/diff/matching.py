"""Tell which clauses of two versions are the same, and make one document of both.

Clauses are matched by what a judge would be asked. The joint document lets the two versions be
reasoned about, and written for, at once.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from logitext.language.document import NLTC, Document, Rule, Value
from logitext.language.exact import WordList
from logitext.language.formulas import Equality, Formula, Gate, all_of, any_of, variable
from logitext.language.numbers import amount_of, exactly
from logitext.logic.sat import is_score, satisfiable
from logitext.models.interface import Questions

_MOST_LISTED = 50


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

    # A clause whose `where` Boolean changed is another question, and so are those that read it.
    while stale := [
        n for n in before if n in same and not _has_the_same_conditions(old, new, n, same)
    ]:
        for name in stale:
            del same[name]
    taken = set(same.values())
    reworded = tuple(n for n in before if n in after and n not in same and n not in taken)
    return Matching(with_doubts(old, new, same), reworded)


def with_doubts(old: Document, new: Document, same: dict[str, str]) -> dict[str, str]:
    """Return the matches, with the doubts about the same leaves at the same confidence."""
    names = {doubt: name for name, doubt in new.doubts.items()}
    doubts = {n: replace(each, leaf=same.get(each.leaf, "")) for n, each in old.doubts.items()}
    return same | {name: names[doubt] for name, doubt in doubts.items() if doubt in names}


def same_texts(old: Document, new: Document) -> dict[str, str]:
    """Return a lone text is the same under any name."""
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


def _questions(doc: Document, texts: dict[str, str]) -> dict[str, object]:
    questions = Questions(doc, reads_prose=False)

    def question(leaf: NLTC) -> object:
        key = questions.key_of(leaf.name)
        return key, tuple(texts.get(name, former(name)) for name in leaf.texts)

    return {name: question(leaf) for name, leaf in doc.leaves.items()}


def _has_the_same_conditions(old: Document, new: Document, name: str, same: dict[str, str]) -> bool:
    pairs = zip(old.leaves[name].conditions, new.leaves[same[name]].conditions, strict=True)
    for (_, before), (_, after) in pairs:
        was = old.formula(before)
        shared = with_doubts(old, new, same)
        names = {atom: shared.get(atom, former(atom)) for atom in was.names}
        if satisfiable(translated(was, names, new) ^ new.formula(after)):
            return False
    return True


class JointDocument:
    """The new version under its own names, with whatever only the old one has."""

    def __init__(self, old: Document, new: Document, same: Mapping[str, str]) -> None:
        self.old, self.new = old, new
        taken = set(new.variables)
        self.names = {
            name: same.get(name, former(name) if name in taken else name)
            for name in (*old.texts, *old.atoms)
        }
        """What each of the old version's names is called here."""
        definitions = {**new.definitions, **self._old_definitions()}
        kept = set(self.names.values())
        self.unchanged = {name for name in new.definitions if name in kept}
        """The definitions that both versions have."""
        self.summaries: dict[str, str] = {}
        """What each definition that is made here stands for."""
        definitions = self._with_summaries(definitions)
        self.unchanged.update(self.summaries)
        self.old_constraints = [self._rule(rule) for rule in old.constraints]

        gone = {name: self.names[name] for name in (*old.texts, *old.atoms) if name not in same}
        leaves = {gone[n]: self._leaf(leaf) for n, leaf in old.leaves.items() if n in gone}
        numbers = {
            gone[n]: q._replace(name=gone[n]) for n, q in old.quantities.items() if n in gone
        }
        tests = {
            gone[n]: replace(t, text=self.names[t.text]) for n, t in old.tests.items() if n in gone
        }
        doubts = {
            gone[n]: replace(d, leaf=self.names[d.leaf]) for n, d in old.doubts.items() if n in gone
        }
        self.doc = replace(
            new,
            texts=(*new.texts, *(gone[name] for name in old.texts if name in gone)),
            inputs=(*new.inputs, *(gone[name] for name in old.inputs if name in gone)),
            leaves={**new.leaves, **leaves},
            tests={**new.tests, **tests},
            doubts={**new.doubts, **doubts},
            definitions=definitions,
            quantities={**new.quantities, **numbers},
            choices={**new.choices, **{n: q.options for n, q in numbers.items() if q.options}},
            sums={**new.sums, **{n: amount_of(q) for n, q in numbers.items() if not q.options}},
            constraints=(*new.constraints, *self.old_constraints),
            variables=(*new.variables, *gone.values()),
        )
        self.assumptions = all_of(self._relations(same))
        """What holds of every message that both versions can read."""

    def before(self, name: str, value: Value) -> Formula:
        """Return when the old version gives its variable this value."""
        return translated(self.old.claim(name, value), self.names, self.new)

    def _relations(self, same: Mapping[str, str]) -> Iterator[Formula]:
        old, new, doc = self.old, self.new, self.doc
        for name in (name for name in old.inputs if name in same and name in new.choices):
            yield from (
                ~new.claim(name, o) for o in new.choices[name] if o not in old.choices[name]
            )
        for name in (*new.doubts, *new.tests):
            for one, other in ((name, former(name)), (former(name), name)):
                if _implies(doc, one, other):
                    yield ~variable(one) | variable(other)
        names = {test: name for name, test in doc.tests.items()}
        for test, name in names.items():
            if test.function == "matches" and (count := names.get(replace(test, function="count"))):
                yield ~(variable(name) ^ doc.sums[count].compared(">=", exactly(1)))

    def _old_definitions(self) -> dict[str, Rule]:
        """Name each of them, and return those that the new version lacks."""
        by_formula = {rule.formula: name for name, rule in self.new.definitions.items()}
        own = {}
        for name, written in self.old.definitions.items():
            rule, namesake = self._rule(written), self.new.definitions.get(name)
            if namesake and namesake.formula is rule.formula:
                self.names[name] = name
            elif rule.formula in by_formula:
                self.names[name] = by_formula[rule.formula]
            else:
                self.names[name] = former(name)
                own[former(name)] = rule
        return own

    def _with_summaries(self, definitions: dict[str, Rule]) -> dict[str, Rule]:
        """Return them with one name for the many terms that an edited `and` or `or` keeps.

        A region would otherwise list them all, which nobody could read and takes quadratic time.
        """
        edited = {name: rule for name, rule in definitions.items() if name not in self.unchanged}
        old_gates = [
            gate
            for name, rule in edited.items()
            if name not in self.new.definitions
            for gate in _long_gates(rule.formula)
        ]
        swaps: dict[Formula, Formula] = {}
        made: dict[Formula, tuple[str, Formula]] = {}
        for name in filter(self.new.definitions.__contains__, edited):
            for gate in _long_gates(edited[name].formula):
                terms = set(gate.terms)
                alike = (each for each in old_gates if each.needs_all == gate.needs_all)
                was = max(alike, key=lambda each: len(terms & set(each.terms)), default=gate)
                shared = terms.intersection(was.terms)
                if len(shared) <= _MOST_LISTED or gate in swaps:
                    continue
                join = all_of if gate.needs_all else any_of
                rest = f"part {len(self.summaries) + 1} of {name.partition(' ')[0]}"
                which = "all" if gate.needs_all else "any"
                self.summaries[rest] = (
                    f"{which} of {len(shared):,} terms that the edit leaves alone"
                )
                for each in (was, gate):
                    made[each] = rest, join(term for term in gate.terms if term in shared)
                    swaps[each] = join(
                        [variable(rest), *(t for t in each.terms if t not in shared)]
                    )

        ordered: dict[str, Rule] = {}
        for name, rule in definitions.items():
            if name in edited and swaps:
                used = (made[node] for node in rule.formula.nodes if node in made)
                ordered |= {rest: Rule(formula, rule.span) for rest, formula in used}
                rule = Rule(rule.formula.swapped(swaps), rule.span)
            ordered[name] = rule
        return ordered

    def _rule(self, rule: Rule) -> Rule:
        return Rule(translated(rule.formula, self.names, self.new), rule.span)

    def _leaf(self, leaf: NLTC) -> NLTC:
        return replace(
            leaf,
            name=self.names[leaf.name],
            texts=tuple(self.names[name] for name in leaf.texts),
            phrases=tuple((phrase, self.names[name]) for phrase, name in leaf.phrases),
            conditions=tuple((phrase, self.names[name]) for phrase, name in leaf.conditions),
        )


def _implies(doc: Document, one: str, other: str) -> bool:
    """The other is the same with more words on its list, or with more confidence asked for."""
    if (low := doc.doubts.get(one)) and (high := doc.doubts.get(other)):
        return low.leaf == high.leaf and low.confidence <= high.confidence
    if (few := doc.tests.get(one)) and (many := doc.tests.get(other)):
        is_alike = few.function == many.function == "matches" and few.text == many.text
        if is_alike and isinstance(few.pattern, WordList) and isinstance(many.pattern, WordList):
            return few.pattern.phrases <= many.pattern.phrases
    return False


def _long_gates(formula: Formula) -> list[Gate]:
    gates = (node for node in formula.nodes if isinstance(node, Gate) and not is_score(node))
    return [gate for gate in gates if len(gate.terms) > _MOST_LISTED]
