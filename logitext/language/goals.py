"""Read a claim about a document, in the document's own names."""

from logitext.language.choices import Choice
from logitext.language.diagnostics import DocumentError, Mistake, Source, Span, closest, listed
from logitext.language.document import Document, Goal
from logitext.language.exact import WordList
from logitext.language.expressions import Interpreter, Meaning, Text
from logitext.language.formulas import variable
from logitext.language.observations import Observations
from logitext.language.scanner import Kind, Piece
from logitext.language.syntax import Node, parse_piece


def read_goal(doc: Document, text: str, *, name: str = "<goal>") -> Goal:
    """Raises a `DocumentError` if the text is not a Boolean expression over these names."""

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
