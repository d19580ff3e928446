"""Give an expression its type and its meaning. Comparing anything gives a Boolean formula."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from logitext.errors import InputError
from logitext.language.choices import (
    Choice,
    Order,
    at_or_above,
    fitting_orders,
    highest,
    merged,
    stepped,
)
from logitext.language.diagnostics import Mistake, closest, listed
from logitext.language.exact import ExactTest, Pattern, Regex, WordList, plain_form
from logitext.language.formulas import TRUE, Formula, all_of, any_of, constant, variable
from logitext.language.numbers import MAX_CONDITIONS, Sum, Term, exactly
from logitext.language.observations import DEFAULT_CONFIDENCE, Observations
from logitext.language.syntax import Node
from logitext.language.temporal import MAX_WINDOW, Branching, Future, Memory, Past, remember

CONSTANTS = {"True": constant(True), "False": constant(False)}
# Definitions that square one another would otherwise grow without end.
_MOST_TERMS = 10_000
_LARGEST_FACTOR = 10**100
FUNCTIONS = {
    "And": "And(a, b, ...)",
    "Or": "Or(a, b, ...)",
    "Not": "Not(a)",
    "Implies": "Implies(a, b)",
    "Xor": "Xor(a, b)",
    "If": "If(condition, a, b)",
    "Sum": "Sum(a, b, ...)",
    "AtLeast": "AtLeast(a, b, ..., 2)",
    "AtMost": "AtMost(a, b, ..., 1)",
    **{name: f"{name}(a, b, ...)" for name in ("max", "min")},
    **{name: f"{name}(tier)" for name in ("step_down", "step_up")},
    **{name: f'{name}(M, r"pattern")' for name in ("matches", "count")},
    "length": "length(M)",
    "unsure": "unsure(a)` or `unsure(a, 0.9)",
    **{name: f"{name}(a)" for name in ("previously", "once", "historically")},
    "since": "since(a, b)",
    "within": "within(3, a)",
    **{name: f"{name}(a)" for name in ("AX", "EX", "AF", "EF", "AG", "EG")},
    **{name: f"{name}(a, b)" for name in ("AU", "EU")},
}


@dataclass(frozen=True, slots=True)
class Text:
    """A text variable, which only a clause or an exact test can read."""

    name: str


Meaning = Formula | Choice | Sum | Text


def describe(meaning: Meaning | WordList) -> str:
    kinds = {Choice: "a choice", Sum: "a number", Text: "a text", WordList: "a word list"}
    return kinds.get(type(meaning), "true or false")


class Interpreter:
    def __init__(
        self,
        look_up: Callable[[Node], Meaning | WordList],
        orders: Collection[Order],
        observations: Observations,
        prefix: str = "",
        *,
        for_goal: bool = False,
    ) -> None:
        """`prefix` keeps apart the memories of different files that have the same words."""
        self.memories: dict[str, Memory] = {}
        self.branchings: dict[str, Branching] = {}
        """Both by their words, each after those inside it."""
        self.observed: list[str] = []
        """The exact tests and the doubts that it has met."""
        self._look_up, self._orders, self._observations = look_up, orders, observations
        self._prefix = "goal " if for_goal else prefix
        self._for_goal = for_goal

    def meaning(self, node: Node) -> Meaning:
        match node.kind:
            case "name":
                (name,) = node.children
                if isinstance(found := CONSTANTS.get(name.text) or self._look_up(name), WordList):
                    raise _only_for_tests(node, "a word list")
                return found
            case "pattern":
                raise _only_for_tests(node, "a pattern")
            case "number":
                return exactly(Fraction(node.children[0].text))
            case "signed":
                return self._signed(*node.children)
            case "sum":
                first, *rest = node.children
                signed = map(self._signed, rest[::2], rest[1::2])
                return _total([self._number(first), *signed])
            case "product":
                return self._product(node)
            case "option":
                return Choice({node.children[0].text[1:-1]: TRUE})
            case "negation":
                return ~self.truth(node.children[0])
            case "conjunction":
                return all_of(map(self.truth, node.children))
            case "disjunction":
                return any_of(map(self.truth, node.children))
            case "conditional":
                values = (*node.children[:-1:2], node.children[-1])
                return self._ladder(node.children[1::2], values)
            case "comparison":
                sides = zip(pairwise(node.children[::2]), node.children[1::2], strict=True)
                return all_of(self._compare(left, sign, right) for (left, right), sign in sides)
            case "call":
                return self._call(node)
        raise Mistake(node.span, "a list cannot stand here", "put it after `in`, or in a call")

    def truth(self, node: Node) -> Formula:
        meaning = self.meaning(node)
        if not isinstance(meaning, Formula):
            raise _wrong_type(node, meaning, "true or false")
        return meaning

    def exact_test(self, call: Node) -> ExactTest | None:
        """Return the exact test that the call is, or `None` if it is another call."""
        name, *rest = call.children
        match name.text, spread(rest):
            case ("matches" | "count", [text, _] as operands) | ("length", [text] as operands):
                if not isinstance(read := self.meaning(text), Text):
                    hint = f"write it as `{FUNCTIONS[name.text]}`, with a `str` variable as `M`"
                    raise Mistake(text.span, f"`{text.span.words}` is not a text", hint)
                return ExactTest(name.text, read.name, *map(self._pattern, operands[1:]))
        return None

    def _pattern(self, node: Node) -> Pattern:
        if node.kind == "name" and isinstance(words := self._look_up(node.children[0]), WordList):
            return words
        if node.kind != "pattern":
            hint = 'write `r"pattern"`, or name a file of words: `use "words.txt" as words`'
            raise Mistake(node.span, "this is neither a pattern nor a word list", hint)
        try:
            return Regex.read(plain_form(node.children[0].text))
        except InputError as error:
            message, _, hint = str(error).rpartition("; ")
            raise Mistake(node.span, message, hint) from None

    def _unsure(self, call: Node, node: Node, level: Node | None = None) -> Formula:
        confidence = None if self._for_goal else DEFAULT_CONFIDENCE
        if level:
            confidence = float(level.children[0].text) if level.kind == "number" else 0
            if not 0.5 < confidence < 1:
                hint = "give a number above 0.5 and below 1"
                raise Mistake(level.span, f"`{level.text}` is no confidence to ask for", hint)
        formula, names = self._observations.unsure(self._cases(node), confidence, call.span)
        self.observed += names
        return formula

    def _cases(self, node: Node) -> list[Formula]:
        """Return when a Boolean or a choice takes each of its values."""
        if isinstance(meaning := self.meaning(node), Choice):
            return list(meaning.options.values())
        return [truth := self.truth(node), ~truth]

    def _number(self, node: Node) -> Sum:
        meaning = self.meaning(node)
        if isinstance(meaning, Formula):
            return exactly(1).times(Fraction(1), meaning)
        if not isinstance(meaning, Sum):
            raise _wrong_type(node, meaning, "a number")
        return meaning

    def _signed(self, sign: Node, node: Node) -> Sum:
        return self._number(node).times(Fraction(f"{sign.text}1"))

    def _product(self, node: Node) -> Sum:
        first, *rest = node.children
        product = self._number(first)
        for operator, operand in zip(rest[::2], rest[1::2], strict=True):
            scale = self._number(operand)
            if operator.text == "/":
                divisor = sum(term.factor for term in scale.terms)
                if scale.has_variables or scale.conditions or not divisor:
                    hint = "multiply the other side of the comparison instead"
                    raise Mistake(operand.span, "only a fixed number other than 0 can divide", hint)
                scale = exactly(1 / Fraction(divisor))
            if scale.has_variables:
                product, scale = scale, product
            if scale.has_variables:
                hint = "arithmetic is linear: one side of `*` must be a fixed number"
                raise Mistake(node.span, "this multiplies two variables", hint)
            product = _total(product.times(term.factor, term.guard) for term in scale.terms)
            if len(product.terms) > _MOST_TERMS or any(map(_is_huge, product.terms)):
                raise Mistake(node.span, "this product is too large", "write it more simply")
        return product

    def _ladder(self, conditions: Sequence[Node], values: Sequence[Node]) -> Meaning:
        """Return the first value whose condition holds, or else the last one."""
        truths, meanings = [*map(self.truth, conditions), TRUE], list[Meaning]()
        for value in values:
            meaning = self.meaning(value)
            if isinstance(meaning, Text):
                raise _wrong_type(value, meaning, "true or false, a choice or a number")
            if meanings and describe(meaning) != describe(meanings[0]):
                message = f"this is {describe(meaning)}, but the first is {describe(meanings[0])}"
                raise Mistake(value.span, message, "give every branch the same type")
            meanings.append(meaning)

        arms, reached = [], TRUE
        for condition, meaning in zip(truths, meanings, strict=True):
            arms.append((reached & condition, meaning))
            reached &= ~condition
        if choices := [(taken, each) for taken, each in arms if isinstance(each, Choice)]:
            cases = ((o, taken & when) for taken, c in choices for o, when in c.options.items())
            return merged(cases, fitting_orders([choice for _, choice in choices]))
        if sums := [each.times(Fraction(1), when) for when, each in arms if isinstance(each, Sum)]:
            return _total(sums)
        return any_of(taken & truth for taken, truth in arms if isinstance(truth, Formula))

    def _compare(self, left: Node, sign: Node, right: Node) -> Formula:
        if not sign.text.endswith("in"):
            return self._relate(left, sign, sign.text, right)
        is_in = any_of(self._relate(left, sign, "==", item) for item in spread([right]))
        return is_in if sign.text == "in" else ~is_in

    def _relate(self, left: Node, place: Node, sign: str, right: Node) -> Formula:
        one, other = self.meaning(left), self.meaning(right)
        if isinstance(one, Sum) or isinstance(other, Sum):
            return _compare_sums(place, self._number(left), sign, self._number(right))
        if isinstance(one, Text):
            raise _wrong_type(left, one, "true or false, a choice or a number")
        if sign not in ("==", "!="):
            if not isinstance(one, Choice):
                message = f"`{sign}` compares numbers, and `{left.text}` is {describe(one)}"
                raise Mistake(place.span, message, "use `==` or `!=`")
            sides, (order, *_) = self._in_order(place, [left, right])
            first, second = sides if sign in (">=", "<") else sides[::-1]
            reaches = at_or_above(first, second, order)
            return reaches if "=" in sign else ~reaches
        if isinstance(one, Formula) and isinstance(other, Formula):
            equal = ~(one ^ other)
        elif isinstance(one, Choice) and isinstance(other, Choice):
            shared = [option for option in one.options if option in other.options]
            if not shared:
                typo, choice = (left, other) if left.kind == "option" else (right, one)
                raise no_such_option(typo, choice.options)
            equal = any_of(one.options[option] & other.options[option] for option in shared)
        else:
            raise _wrong_type(right, other, describe(one))
        return equal if sign == "==" else ~equal

    def _in_order(self, place: Node, nodes: Sequence[Node]) -> tuple[list[Choice], list[Order]]:
        choices = []
        for node in nodes:
            if not isinstance(meaning := self.meaning(node), Choice):
                raise _wrong_type(node, meaning, "a choice")
            choices.append(meaning)
        if fitting := fitting_orders(choices, self._orders):
            return choices, fitting
        options = dict.fromkeys(option for choice in choices for option in choice.options)
        orders = [choice.order for choice in choices if choice.order] or self._orders
        nearest = max(orders, key=lambda order: len(options.keys() & order), default=())
        strays = options.keys() - nearest if options.keys() & nearest else ()
        for typo in (each for node in nodes for each in node.find("option")):
            if typo.text[1:-1] in strays:
                raise no_such_option(typo, nearest)
        hint = 'declare one type that has them all, lowest first: `(tier:Literal["low", "high"])`'
        raise Mistake(place.span, f"{listed(options)} are in no one order", hint)

    def _extreme(self, call: Node, nodes: Sequence[Node], *, is_max: bool) -> Meaning:
        if isinstance(self.meaning(nodes[0]), Choice):
            choices, orders = self._in_order(call, nodes)
            options = highest(choices, orders[0] if is_max else orders[0][::-1]).items()
            return merged(options if is_max else reversed([*options]), orders)
        best, *others = map(self._number, nodes)
        for other in others:
            stays = _compare_sums(call, best, ">=" if is_max else "<=", other)
            best = _total([best.times(Fraction(1), stays), other.times(Fraction(1), ~stays)])
        return best

    def _call(self, call: Node) -> Meaning:
        name, (function, given) = call.children[0], called(call)
        if function not in FUNCTIONS:
            guess = closest(function, FUNCTIONS)
            hint = f"did you mean `{guess}`?" if guess else f"there are {listed(FUNCTIONS)}"
            raise Mistake(name.span, f"unknown function `{name.text}`", hint)

        if test := self.exact_test(call):
            meaning, atom = self._observations.test(test, call.span)
            self.observed.append(atom)
            return meaning
        match function, given:
            case "And", arguments:
                return all_of(map(self.truth, arguments))
            case "Or", arguments:
                return any_of(map(self.truth, arguments))
            case "Not", [only]:
                return ~self.truth(only)
            case "Implies", [premise, conclusion]:
                return ~self.truth(premise) | self.truth(conclusion)
            case "Xor", [one, other]:
                return self.truth(one) ^ self.truth(other)
            case "If", [condition, *values] if len(values) == 2:
                return self._ladder([condition], values)
            case "Sum", arguments:
                return _total(map(self._number, arguments))
            case "AtLeast" | "AtMost", [*arguments, bound] if arguments and bound.kind == "number":
                total = Sum(tuple(Term(Fraction(1), None, self.truth(n)) for n in arguments))
                sign = ">=" if function == "AtLeast" else "<="
                return _compare_sums(call, total, sign, self._number(bound))
            case "max" | "min", [_, _, *_] as operands:
                return self._extreme(call, operands, is_max=function == "max")
            case "step_down" | "step_up", [_] as operands:
                (choice,), (order, *others) = self._in_order(call, operands)
                if others:
                    message = f"more than one type has {listed(choice.options)}"
                    hint = "give this choice a name, and declare its type in the header"
                    raise Mistake(operands[0].span, message, hint)
                return stepped(choice, order, 1 if function == "step_up" else -1)
            case "unsure", [_] | [_, _] as operands:
                return self._unsure(call, *operands)
            case "previously" | "once" | "historically" as past, [_] as operands:
                return self._remember(call, past, operands)
            case "since", [_, _] as operands:
                return self._remember(call, "since", operands)
            case "within", [size, operand] if size.kind == "number":
                window = Fraction(size.children[0].text)
                if window % 1 or not 1 <= window <= MAX_WINDOW:
                    hint = f"give a whole number of messages from 1 to {MAX_WINDOW:,}"
                    raise Mistake(size.span, f"`{size.text}` is no size for a window", hint)
                return self._remember(call, "within", [operand], int(window))
            case "AX" | "EX" | "AF" | "EF" | "AG" | "EG" as future, [_] as operands:
                return self._branch(call, future, operands)
            case "AU" | "EU" as until, [_, _] as operands:
                return self._branch(call, until, operands)
        message = f"these are not the arguments that `{function}` takes"
        raise Mistake(call.span, message, f"write it as `{FUNCTIONS[function]}`")

    def _remember(self, call: Node, operator: Past, nodes: list[Node], window: int = 0) -> Formula:
        operands = tuple(map(self.truth, nodes))
        if any(name in self.branchings for operand in operands for name in operand.names):
            hint = "put the operator about the future on the outside"
            raise Mistake(call.span, f"`{operator}` cannot look at the future", hint)
        name = self._prefix + call.span.words
        memory = remember(name, operator, operands, window, call.span)
        return self.memories.setdefault(name, memory).value

    def _branch(self, call: Node, operator: Future, nodes: list[Node]) -> Formula:
        if not self._for_goal:
            hint = "it belongs in a goal: `assert AG(...)`"
            raise Mistake(call.span, f"`{operator}` is about messages still to come", hint)
        name = call.span.words
        self.branchings[name] = Branching(operator, tuple(map(self.truth, nodes)))
        return variable(name)


def called(call: Node) -> tuple[str, list[Node]]:
    """Return the name of the function, and its arguments."""
    return call.children[0].text.removeprefix("z3."), spread(call.children[1:])


def spread(nodes: Iterable[Node]) -> list[Node]:
    """Return the arguments, with lists spread out as z3py does."""
    flat: list[Node] = []
    for node in nodes:
        flat += spread(node.children) if node.kind in ("arguments", "sequence") else [node]
    return flat


def _total(sums: Iterable[Sum]) -> Sum:
    return Sum(()) + Sum(tuple(term for each in sums for term in each.terms))


def _is_huge(term: Term) -> bool:
    return max(map(abs, term.factor.as_integer_ratio())) > _LARGEST_FACTOR


def _compare_sums(node: Node, left: Sum, sign: str, right: Sum) -> Formula:
    both = Sum((*left.terms, *right.terms))
    if both.has_variables and len(both.conditions) > MAX_CONDITIONS:
        message = f"this mixes numeric variables with more than {MAX_CONDITIONS} conditions"
        raise Mistake(node.span, message, "compare the conditions and the variables separately")
    return left.compared(sign, right)


def _wrong_type(node: Node, meaning: Meaning, wanted: str) -> Mistake:
    words = node.span.words
    if isinstance(meaning, Text):
        clause = f'{{{{let v = [[it ...]] where "it" is {words}}}}}'
        hint = f'only a clause can read it, `{clause}`, or a test: `matches({words}, r"...")`'
    elif isinstance(meaning, Choice) and node.kind != "option":
        hint = f'compare it with an option, as in `{words} == "{next(iter(meaning.options))}"`'
    elif isinstance(meaning, Sum):
        hint = f"compare it, as in `{words} >= 1`"
    else:
        hint = "quotes are only for the options of a choice"
    return Mistake(node.span, f"`{words}` is {describe(meaning)}, not {wanted}", hint)


def _only_for_tests(node: Node, what: str) -> Mistake:
    hint = f"look for it in a text, as in `matches(M, {node.text})`"
    return Mistake(node.span, f"{what} cannot stand here", hint)


def no_such_option(node: Node, options: Iterable[str]) -> Mistake:
    guess = closest(node.text[1:-1], options)
    hint = f'did you mean `"{guess}"`?' if guess else f"its options are {listed(options)}"
    return Mistake(node.span, f"the choice can never be `{node.text}`", hint)
