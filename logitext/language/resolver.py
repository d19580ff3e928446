"""Resolve names and check types: of a project, to make its `Document`, or of a goal about one."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from logitext.language.choices import Choice, Order, option_of
from logitext.language.diagnostics import (
    MOST_SHOWN,
    Diagnostic,
    DocumentError,
    Mistake,
    Source,
    Span,
    closest,
    listed,
)
from logitext.language.document import NLTC, Document, Goal, Rule, Type, Value, option_name
from logitext.language.exact import FUNCTIONS, WordList
from logitext.language.expressions import (
    CONSTANTS,
    Interpreter,
    Meaning,
    Text,
    describe,
    no_such_option,
)
from logitext.language.formulas import FALSE, Formula, Quantity, all_of, any_of, reachable, variable
from logitext.language.linking import Project
from logitext.language.numbers import Sum, amount_of
from logitext.language.observations import Observations, tally
from logitext.language.outline import Clause, Definition, Equation, ListClause
from logitext.language.syntax import Kind, Node, Piece, parse_piece
from logitext.language.temporal import Memory

# A clause is asked both ways for each of them that is unknown.
MAX_CONDITIONS = 8
_MEANING_OF_TYPE = {"bool": Formula, "str": Choice, "Literal": Choice, "int": Sum, "real": Sum}


class _Blocked(Exception):
    """A definition reads something whose mistake is already reported."""


class Resolver:
    """Reports mistakes in `diagnostics`, and leaves whatever depends on one out of the document."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.diagnostics = list(project.diagnostics)
        self._quantities: dict[str, Quantity] = {}
        self._meanings: dict[str, Meaning] = {
            name: self._unknown(name, declaration.type, declaration.options)
            for name, declaration in project.declarations.items()
            if name not in project.definitions and name not in project.broken
        }
        self._orders = [each.options for each in project.declarations.values() if each.options]
        self._memories: dict[str, dict[str, Memory]] = {}
        """For each definition that depends on earlier messages, the operators in it."""
        self._leaves: dict[str, NLTC] = {}
        self._rules: dict[str, Rule] = {}
        self._expanded: dict[str, Formula] = {}
        """Each of those rules over atoms alone."""
        self._constraints: dict[Node, Rule] = {}
        self._goals: list[Goal] = []
        self.observations = Observations(self._expand, self._leaves)
        self._observed: dict[str, list[str]] = {}
        """The exact tests and the doubts in each definition."""

        self.reads = {name: self._reads(each) for name, each in project.definitions.items()}
        """The names in each definition and clause."""
        self._mentions = {s: self._names_in(s) for s in (*project.constraints, *project.main.goals)}
        self._register_tests()
        self._order = self._in_order(self.reads)
        for name in self._order:
            with self._reporting():
                self._meanings[name] = self._define(project.definitions[name])
        for statement in project.main.goals:
            with self._reporting():
                interpreter = self._interpreter(statement, for_goal=True)
                self._goals.append(goal_of(statement, interpreter))
                self._mentions[statement] += interpreter.observed
        for statement in project.constraints:
            with self._reporting():
                self._constraints[statement] = self._constraint(statement)
        self._check_outputs()

    def document(self) -> Document:
        main, needed = self.project.main, self._needed()
        order = {**self.project.declarations, **self.project.definitions}
        meanings = {n: self._meanings[n] for n in order if n in needed and n in self._meanings}
        free = [name for name in meanings if name not in self.project.definitions]
        read = {name for names in self.reads.values() for name in names}
        unread = [name for name in meanings if name in main.definitions and name not in read]
        rules = {n: rule for n, rule in self._rules.items() if n.partition(" ")[0] in needed}
        tests = {name: test for name, test in self.observations.tests.items() if name in needed}
        doubts = {name: each for name, each in self.observations.doubts.items() if name in needed}
        tallies = {name: tally(name) for name, test in tests.items() if test.function != "matches"}
        for name in (*tests, *doubts):
            meanings[name] = amount_of(tallies[name]) if name in tallies else variable(name)
        choices = {name: m for name, m in meanings.items() if isinstance(m, Choice)}
        defaults = {name: self.project.declarations[name].default for name in free}
        return Document(
            source=main.source,
            used=self.project.used,
            prose=main.prose.text,
            texts=tuple(name for name in free if isinstance(meanings[name], Text)),
            inputs=tuple(name for name in free if not isinstance(meanings[name], Text)),
            defaults={name: value for name, value in defaults.items() if value is not None},
            leaves={n: self._leaves[n] for n in self.reads if n in self._leaves and n in needed},
            tests=tests,
            doubts=doubts,
            definitions=rules,
            choices={name: tuple(choice.options) for name, choice in choices.items()},
            orders={name: choice.order for name, choice in choices.items() if choice.order},
            quantities={n: q for n, q in self._quantities.items() if n in needed} | tallies,
            sums={name: m for name, m in meanings.items() if isinstance(m, Sum)},
            constraints=tuple(
                rule
                for s, rule in self._constraints.items()
                if needed.issuperset(self._mentions[s])
            ),
            memories={
                words: memory
                for name, memories in self._memories.items()
                if name in needed
                for words, memory in memories.items()
            },
            goals=tuple(self._goals),
            outputs=tuple(
                n for n in main.outputs or unread if isinstance(meanings.get(n), Formula | Choice)
            ),
            lists_outputs=bool(main.outputs),
            variables=tuple(meanings),
        )

    def meaning_of(self, node: Node) -> Meaning:
        """Return the meaning of any part of a definition that is in the document."""
        return self._interpreter(node).meaning(node)

    def outputs_with(
        self, definition: Definition, doc: Document
    ) -> dict[tuple[str, Value], Formula]:
        """Return when each output that reads this definition has each value, were it written so.

        Raises a `Mistake` if the policy would then not load.
        """
        edited = copy(self)
        edited._meanings, edited._expanded = dict(self._meanings), dict(self._expanded)
        edited._rules, edited._observed = {}, {}
        edited.observations = replace(self.observations, expand=edited._expand)
        changed = {definition.name: edited._define(definition)}
        for name in self._order[self._order.index(definition.name) + 1 :]:
            if name not in self._leaves and not changed.keys().isdisjoint(self.reads[name]):
                edited._meanings |= changed
                changed[name] = edited._define(self.project.definitions[name])
        outputs: dict[tuple[str, Value], Formula] = {}
        for name in filter(changed.__contains__, doc.outputs):
            if isinstance(meaning := changed[name], Choice):
                outputs |= {(name, o): meaning.options.get(o, FALSE) for o in doc.choices[name]}
            elif isinstance(meaning, Formula):
                outputs[name, True] = meaning
        return {case: edited._expand(when) for case, when in outputs.items()}

    def _expand(self, formula: Formula) -> Formula:
        return formula.replace(self._expanded)

    def _interpreter(self, node: Node, *, for_goal: bool = False) -> Interpreter:
        prefix = self.project.scopes[node.span.source].prefix
        orders, observations = self._orders, self.observations
        return Interpreter(self._look_up, orders, observations, prefix, for_goal=for_goal)

    def _register_tests(self) -> None:
        definitions = self.project.definitions.items()
        names = {each.statement: n for n, each in definitions if isinstance(each, Equation)}
        for statement in (*names, *self._mentions):
            has_tests = any(function in statement.text for function in FUNCTIONS)
            for call in statement.find("call") if has_tests else ():
                with suppress(Mistake, _Blocked):  # It is reported when its turn comes.
                    if test := self._interpreter(call).exact_test(call):
                        is_whole = call is statement.children[-1]
                        self.observations.register(test, names.get(statement) if is_whole else None)

    def _needed(self) -> set[str]:
        """The main file's names, and of used files only what those read or are constrained with."""
        main = self.project.main
        own = [name for s in (*main.constraints, *main.goals) for name in self._mentions[s]]
        needed = self._closure([*main.declarations, *main.definitions, *own])
        links = [self._closure(self._mentions[s]) for s in self.project.constraints]
        while linked := [n for link in links for n in link - needed if not link.isdisjoint(needed)]:
            needed.update(linked)
        return needed.union(main.declarations)

    def _closure(self, names: list[str]) -> set[str]:
        """Return these names and all that they read, but for texts, which link nothing."""
        found = reachable(names, lambda n: [*self.reads.get(n, ()), *self._observed.get(n, ())])
        return {name for name in found if not isinstance(self._meanings.get(name), Text)}

    def _constraint(self, statement: Node) -> Rule:
        interpreter = self._interpreter(statement)
        formula = interpreter.truth(statement.children[0])
        if interpreter.memories or not self._memories.keys().isdisjoint(self._mentions[statement]):
            hint = "a constraint is about one message; to have this proved, put `assert` before it"
            raise Mistake(statement.span, "this constraint looks at earlier messages", hint)
        self._mentions[statement] += interpreter.observed
        doubts = self.observations.doubts.keys()
        if doubts and not doubts.isdisjoint(self._closure(self._mentions[statement])):
            hint = "a constraint is about a message, not about its judge; use a definition"
            raise Mistake(statement.span, "this constraint depends on `unsure`", hint)
        return Rule(formula, statement.span)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            self.diagnostics.append(mistake.diagnostic)
        except _Blocked:
            pass

    def _reads(self, definition: Definition) -> list[str]:
        if isinstance(definition, ListClause):
            return list(definition.items)
        if isinstance(definition, Equation):
            return self._names_in(definition.statement)
        return self._known([reference.variable for reference in definition.references])

    def _names_in(self, statement: Node) -> list[str]:
        names = [node.children[0] for node in statement.find("name")]
        return self._known([name for name in names if name.text not in CONSTANTS])

    def _known(self, nodes: list[Node]) -> list[str]:
        """Return the full names, but for word lists. Each that the document lacks is reported."""
        project = self.project
        nodes = [node for node in nodes if project.name_of(node) not in project.word_lists]
        names = [project.name_of(node) for node in nodes]
        for node, name in zip(nodes, names, strict=True):
            if not (
                name in project.definitions
                or name in project.declarations
                or project.is_broken(name)
            ):
                message = f"unknown variable `{node.text}`"
                self.diagnostics.append(Diagnostic(node.span, message, self._guess(name)))
        return names

    def _guess(self, name: str) -> str:
        if len(self.diagnostics) < MOST_SHOWN:  # each guess reads every name
            definitions, declarations = self.project.definitions, self.project.declarations
            guess = closest(name, [*definitions, *declarations, *CONSTANTS])
            if guess in CONSTANTS:
                return f"did you mean `{guess}`?"
            if guess in definitions:
                how = "defined" if isinstance(definitions[guess], Equation) else "bound"
                return f"did you mean `{guess}`, {how} on line {definitions[guess].span.line}?"
            if guess:
                return f"did you mean `{guess}`, declared on line {declarations[guess].span.line}?"
        return f"bind it with `let`, define it, or declare it: ```({name})``` or ```({name}:str)```"

    def _in_order(self, reads: dict[str, list[str]]) -> list[str]:
        """Return each definition after those that it reads. Cycles are reported and left out."""
        graph = dict(reads)
        while len(self.diagnostics) < MOST_SHOWN:
            try:
                return [name for name in TopologicalSorter(graph).static_order() if name in graph]
            except CycleError as error:
                cycle = error.args[1][::-1]
            hint = f"break the circle: {' → '.join(cycle)}"
            span = self.project.definitions[cycle[0]].span
            self.diagnostics.append(Diagnostic(span, f"`{cycle[0]}` depends on itself", hint))
            graph = {name: names for name, names in graph.items() if name not in cycle}
        return []

    def _unknown(self, name: str, type: str | None, options: Order = ()) -> Meaning:
        """Return a variable whose value comes from a caller or a judge."""
        if options:
            self._quantities[name] = Quantity(name, True, options)
            return option_of(self._quantities[name])
        if type in ("int", "real"):
            self._quantities[name] = Quantity(name, whole=type == "int")
            return amount_of(self._quantities[name])
        return Text(name) if type == "str" else variable(name)

    def _look_up(self, node: Node) -> Meaning | WordList:
        name = self.project.name_of(node)
        meaning = self._meanings.get(name) or self.project.word_lists.get(name)
        if meaning is None:
            raise _Blocked
        return meaning

    def _define(self, definition: Definition) -> Meaning:
        name, span = definition.name, definition.span
        meaning: Meaning
        if isinstance(definition, Clause):
            meaning = self._bind(definition)
        elif isinstance(definition, ListClause):
            if not all(item in self._meanings for item in definition.items):
                raise _Blocked
            meaning = (all_of if definition.needs_all else any_of)(map(variable, definition.items))
        else:
            span = definition.statement.span
            interpreter = self._interpreter(definition.statement)
            meaning = interpreter.meaning(definition.statement.children[1])
            self._observed[name] = interpreter.observed
            if interpreter.memories:
                self._memories[name] = interpreter.memories
        if not self._memories.keys().isdisjoint(self.reads[name]):
            self._memories.setdefault(name, {})
        if isinstance(meaning, Text):
            raise Mistake(span, "a text cannot be given a second name", "use its own name")

        declaration = self.project.declarations.get(name)
        declared = declaration and declaration.type
        if declared and not isinstance(meaning, _MEANING_OF_TYPE[declared]):
            message = f"`{name}` is declared as `{declared}`, but it is {describe(meaning)}"
            raise Mistake(definition.span, message, "rename it, or change the declaration")

        if declaration and declaration.default is not None:
            hint = "only an input has one: remove the default, or the definition"
            raise Mistake(declaration.span, f"`{name}` is defined, so it has no default", hint)

        if isinstance(meaning, Choice):
            if declaration and declaration.options and isinstance(definition, Equation):
                meaning = _of_type(meaning, declaration.options, definition)
            whens = meaning.options.items()
            named = {o: self._name(option_name(name, o), when, span) for o, when in whens}
            return Choice(named, meaning.order)
        is_atom = name in self._leaves or name in self.observations.tests
        if isinstance(meaning, Formula) and not is_atom:
            return self._name(name, meaning, span)
        return meaning

    def _name(self, name: str, formula: Formula, span: Span) -> Formula:
        self._rules[name], self._expanded[name] = Rule(formula, span), self._expand(formula)
        return variable(name)

    def _bind(self, clause: Clause) -> Meaning:
        declaration = self.project.declarations.get(clause.name)
        written = clause.type.text if clause.type else declaration and declaration.type
        type: Type = "int" if written == "int" else "real" if written == "real" else "bool"
        if clause.examples and type != "bool":
            hint = "say in the clause which number you mean"
            raise Mistake(clause.examples[0].span, "a number cannot have examples", hint)
        phrases: list[tuple[str, str]] = []
        conditions: list[tuple[str, str]] = []
        for reference in clause.references:
            name = self.project.name_of(reference.variable)
            meaning = self._look_up(reference.variable)
            if not isinstance(meaning, Formula | Text):
                message = f"`{name}` is {describe(meaning)}, which a phrase cannot stand for"
                hint = f"define a Boolean that compares `{name}`, and use that"
                raise Mistake(reference.variable.span, message, hint)
            is_whole = type == "bool" and _plain(reference.phrase) == _plain(clause.words)
            if isinstance(meaning, Formula) and is_whole:
                return meaning
            (phrases if isinstance(meaning, Text) else conditions).append((reference.phrase, name))

        if len(conditions) > MAX_CONDITIONS:
            message = f"`{clause.name}` refers to more than {MAX_CONDITIONS} Booleans"
            raise Mistake(clause.span, message, "combine them in a definition")
        scope = self.project.scopes[clause.span.source]
        every = [scope.qualify(n) for n, t in scope.outline.free_variables.items() if t == "str"]
        texts = tuple(dict.fromkeys([name for _, name in phrases] or every))
        if not texts:
            if self.diagnostics:
                raise _Blocked
            hint = "declare one in a code block: ```(M:str)```"
            raise Mistake(clause.span, f"`{clause.name}` has no text to be judged on", hint)
        self._leaves[clause.name] = NLTC(
            name=clause.name,
            clause=clause.words,
            span=clause.span,
            texts=texts,
            phrases=tuple(phrases),
            conditions=tuple(conditions),
            lead=scope.outline.prose.leads[clause.span],
            context=scope.outline.prose.text,
            type=type,
            examples=tuple((example.text, example.holds) for example in clause.examples),
            provision=scope.outline.prose.provisions.get(clause.span),
            provisions=scope.outline.prose.all_provisions,
        )
        return self._unknown(clause.name, type)

    def _check_outputs(self) -> None:
        outline = self.project.main
        for name in outline.outputs:
            span = outline.declarations[name].span
            if name not in outline.definitions and name not in outline.broken:
                message, hint = f"the output `{name}` is never defined", f"add `{name} = ...`"
                self.diagnostics.append(Diagnostic(span, message, hint))
            elif isinstance(self._meanings.get(name), Sum):
                message, hint = f"the output `{name}` is a number", "compare it with something"
                self.diagnostics.append(Diagnostic(span, message, hint))


def _of_type(choice: Choice, order: Order, definition: Equation) -> Choice:
    for stray in (option for option in choice.options if option not in order):
        for typo in definition.statement.find("option"):
            if typo.text[1:-1] == stray:
                raise no_such_option(typo, order)
        message = f"`{definition.name}` can be `{stray}`, which its type does not list"
        raise Mistake(definition.span, message, "add that to the type")
    return Choice({option: choice.options.get(option, FALSE) for option in order}, order)


def _plain(words: str) -> str:
    return words.casefold().rstrip(". ")


def read_goal(doc: Document, text: str, *, name: str = "<goal>") -> Goal:
    """Return the goal, or raise a `DocumentError` if it is no claim over these names."""

    patterns = (test.pattern for test in doc.tests.values())
    word_lists = {each.words: each for each in patterns if isinstance(each, WordList)}
    observations = Observations(doc.expand, doc.leaves, {**doc.tests}, {**doc.doubts}, True)

    def look_up(node: Node) -> Meaning | WordList:
        if node.text in word_lists:
            return word_lists[node.text]
        if node.text not in doc.variables:
            guess = closest(node.text, doc.variables)
            hint = f"did you mean `{guess}`?" if guess else f"there are {listed(doc.variables, 40)}"
            raise Mistake(node.span, f"unknown variable `{node.text}`", hint)
        if options := doc.choices.get(node.text):
            whens = {option: doc.claim(node.text, option) for option in options}
            return Choice(whens, doc.orders.get(node.text, ()))
        if node.text in doc.texts:
            return Text(node.text)
        return doc.sums.get(node.text, variable(node.text))

    source = Source(name, text.strip())
    try:
        statement = parse_piece(Piece(Kind.STATEMENT, Span(source, 0, len(source.text))))
        if statement.kind not in ("statement", "goal") or len(statement.children) > 1:
            raise Mistake(statement.span, "this is not a claim", "compare with `==`, not `=`")
        return goal_of(
            statement, Interpreter(look_up, doc.orders.values(), observations, for_goal=True)
        )
    except Mistake as mistake:
        raise DocumentError([mistake.diagnostic]) from None


def goal_of(statement: Node, interpreter: Interpreter) -> Goal:
    formula = interpreter.truth(statement.children[0])
    return Goal(formula, statement.span, interpreter.memories, interpreter.branchings)
