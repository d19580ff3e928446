"""Have a model restate a requirement in a fixed shape, and name each condition in that.

A small model can turn a sentence round, and can swap a phrase for a name, but not both at once.
All that we can check is that the formula is well formed, says something and has the names that the
English has. Whether it means the English is for the reader, who is always shown it.
"""

import re
from collections.abc import Iterable, Sequence
from textwrap import shorten

from logitext.analysis.few_shot import few_shot
from logitext.analysis.prove_lessons import NAMED, NAMING, RESTATED, RESTATING
from logitext.classifying.run import Run
from logitext.errors import InputError
from logitext.language.diagnostics import DocumentError
from logitext.language.document import Document, Goal
from logitext.language.resolver import read_goal
from logitext.logic.cases import forced
from logitext.models.interface import Unknown

_ATTEMPTS = 2
_MOST_TOKENS = 60
_MOST_CHARACTERS = 1000
_MEANING_WIDTH = 160

_WORD = r"(?!(?:and|or|not|if|else|assert)\b)[^\W\d][\w']*"
_TWO_WORDS = re.compile(rf"\b{_WORD}\s+{_WORD}")
_NOT_PROSE = re.compile(r"""["“”][^"“”]*["“”]|(?<!\w)'[^']*'(?!\w)|#.*""")
_SPARE_BRACKETS = re.compile(r"(?<!\w)\(([\w.]+)\)|(?:(?<=\()|(?<=, ))\(([^()]*)\)(?=[,)])")
_BRACKETED = re.compile(r"\([^()]*\)")
# "It only goes if" says "it goes only if", and a model drops the word. It is another "only" if the
# verb is still to come, as in "a post with only a link is hidden if".
_EARLY_ONLY = re.compile(r"(?<=\w )only ((?:(?!(?:if|when|after|is|are|gets?) )\w+ )+)(if|when) ")
_CONCESSION = re.compile(r",? (?:even (?:if|when)|whether or not|regardless of) [^,]*$")
_SECOND_GOAL = re.compile(r", (?:then|otherwise) ")
_FENCE = re.compile(r"```\w*\n|`")

_IMPLICATION = "Implies({A}, {B})"
# These say which way they run, so a goal that has one is not restated.
_CONNECTIVES = {
    "A (?:exactly when|if and only if) B": "({A}) == ({B})",
    "A only (?:when|if) B": _IMPLICATION,
    "A only after B": "Implies({A}, once({B}))",
    "A (?:is|are) enough (?:for|to) B": _IMPLICATION,
}
# The first that fits is taken.
_SHAPES = {
    "if A then B unless C": "Implies({A} and not ({C}), {B})",
    "if A then B": _IMPLICATION,
    "if A, B": _IMPLICATION,
    **_CONNECTIVES,
    "B (?<!even )if A": _IMPLICATION,
    "possibly,? A": "EF({A})",
    "A unless C": "Implies(not ({C}), {A})",
    "A": "{A}",
}
# The loosest first. "Three or more" is one condition.
_JOINTS = (
    (", or |, (?!and |but )(?=.*, or )", "or"),
    (",? (?:and|but) | (?=without )", "and"),
    (", (?=.* or )| n?or (?!more|less|fewer|worse|higher|lower|above|below)", "or"),
)
_NEGATION = re.compile(
    r"(?i)\b(?:not|never|neither|without|lacks|no(?! more| less| fewer)) "
    r"|(?:n['’]t|(?<=\bcan)not)\b"
)
_SUBJECT = re.compile(r"(?i)(?:it|its|they|there|we|the)\b")
# These say nothing of a message, so what is left of a statement may be a name, or nothing.
_LIGHT_WORDS = re.compile(
    r"(?i)\b(?:it|they|there|we|an?|the|any|is|are|be|being|do|does|can|must|will|gets?|has|have"
    r"|makes?|involves?|contains?|\w+ as|should|ever|considered|from|always|also|both|either"
    r"|their|marked|mentions?|about|appl(?:y|ies)|post|message|text|conversation|member|user)\b"
)
# No clause speaks of an input or an output, so each of these is a condition of its own.
_QUALIFIED = re.compile(r"(.+) (?:from|by|is|are) (.*`(\w+)`.*)")
_ENDING = re.compile(r"(?:ed|es|e|s)$")
_TIMES = {"earlier": "once", "previously": "previously", "later possibly": "EF"}
_TIME = re.compile(rf"\b({'|'.join(_TIMES)})\b,?")


class _UntranslatableError(Exception):
    pass


def reads_as_english(text: str) -> bool:
    """No formula has two plain words in a row, and a slip in one should not go to a model."""
    return bool(_TWO_WORDS.search(_NOT_PROSE.sub("_", text)))


async def translate(doc: Document, requirement: str, run: Run) -> Goal | Unknown:
    if len(requirement) > _MOST_CHARACTERS:
        raise InputError(f"an English goal can have at most {_MOST_CHARACTERS:,} characters")
    try:
        sentence = _EARLY_ONLY.sub(r"\1only \2 ", requirement.rstrip(". "))
        if not _is_plain(sentence):
            sentence = await _restated(doc, run, requirement)
            if isinstance(whole := _read(doc, sentence), Goal):
                return whole
        # What holds "even if" something does holds anyway.
        sentence, requirement = (_CONCESSION.sub("", each) for each in (sentence, requirement))
        formula = _SPARE_BRACKETS.sub(r"\1\2", await _shaped(doc, run, sentence))
        if isinstance(read := _read(doc, formula), str):
            raise _UntranslatableError(f"`{formula}`: {read}")
        read_names = set(re.findall(r"[\w.]+", formula)).intersection(doc.variables)
        if lost := _lost(doc, requirement, " ".join([formula, *map(doc.words_of, read_names)])):
            raise _UntranslatableError(f"`{formula}` leaves out {lost}")
    except _UntranslatableError as error:
        return Unknown(f"the model gave no usable formula: {error}")
    return read


def _is_plain(sentence: str) -> bool:
    """Only a model can tell how far the "no" reaches in "a post with no link goes only if"."""
    fits = filter(None, (_fit(shape, sentence) for shape in _CONNECTIVES))
    return any(not _NEGATION.search(parts["A"]) for parts in fits)


async def _restated(doc: Document, run: Run, requirement: str) -> str:
    """A restatement that loses one of the goal's names has lost a condition, so it is redone."""
    lesson, marked = few_shot(RESTATING, RESTATED), _marked(doc, requirement)
    sentence = await _line(run, [*lesson, marked])
    if lost := _lost(doc, requirement, sentence):
        return await _line(run, [*lesson, f"{marked} (Keep {lost}.)"])
    return sentence


def _lost(doc: Document, requirement: str, kept: str) -> str:
    """The names and options that the requirement spells out and `kept` does not."""
    said, left = set(_gist(requirement)), set(_gist(kept))
    spelt = (name for name in _names_and_options(doc) if said >= set(_gist(name)))
    return " and ".join(f"`{name}`" for name in spelt if not left >= set(_gist(name)))


async def _shaped(doc: Document, run: Run, sentence: str) -> str:
    """The last part of a shape may have a shape of its own."""
    formula, parts = next((f, fit) for s, f in _SHAPES.items() if (fit := _fit(s, sentence)))
    terms = {
        slot: await (_shaped if slot == "B" else _formula)(doc, run, words)
        for slot, words in parts.items()
    }
    is_unconditional = terms["A"] == "True" and formula == _IMPLICATION
    return terms["B"] if is_unconditional else formula.format_map(terms)


async def _line(run: Run, turns: Iterable[str]) -> str:
    """Models may fence a reply, or explain it afterwards."""
    reply = await run.chat(tuple(turns), _MOST_TOKENS)
    if isinstance(reply, Unknown):
        raise _UntranslatableError(reply.cause)
    if not (line := _FENCE.sub("", reply).strip().partition("\n")[0].rstrip(". ")):
        raise _UntranslatableError("its reply was empty")
    return line


def _fit(shape: str, sentence: str) -> dict[str, str]:
    """The words in each of the shape's slots, or nothing."""
    found = re.fullmatch(re.sub(r"\b[ABC]\b", r"(?P<\g<0>>.+?),?", shape), sentence, re.IGNORECASE)
    return found.groupdict() if found else {}


async def _formula(doc: Document, run: Run, words: str) -> str:
    """It can stand beside `and`."""
    for joint, operator in _JOINTS:
        if len(parts := re.split(joint, words)) > 1:
            if _shares_negation(parts, operator):
                break
            terms = dict.fromkeys([await _formula(doc, run, part) for part in parts])
            terms.pop("True", None)
            joined = f" {operator} ".join(terms) or "True"
            return f"({joined})" if operator == "or" and len(terms) > 1 else joined
    if _NEGATION.search(words):
        term = await _formula(doc, run, _NEGATION.sub("", words, count=1))
        if _owns_negation(doc, term, words):
            return term
        is_option = re.fullmatch(r'\w+ == "[^"]*"', term)
        term = f"({term})" if " and " in term and not _BRACKETED.fullmatch(term) else term
        return term.replace("==", "!=", 1) if is_option else f"not {term}"
    if time := _TIME.search(words):
        return f"{_TIMES[time[1]]}({await _formula(doc, run, _TIME.sub('', words))})"
    return await _condition(doc, run, " ".join(words.split()))


def _owns_negation(doc: Document, name: str, words: str) -> bool:
    """As the clause `it names no price` does in "it has no price"."""
    _, denied, *again = _NEGATION.split(words)
    if again or name not in doc.variables:
        return False
    own = (_NEGATION.split(each)[1:] for each in (doc.words_of(name), name.replace("_", " ")))
    return any(set(_gist(denied)).intersection(_gist(after[0])[:2]) for after in own if after)


def _shares_negation(parts: Sequence[str], operator: str) -> bool:
    """As in `it is not torn or wet`, and `it cannot be both torn and wet`."""
    first, *others = parts
    stand_alone = any(_SUBJECT.match(each) or _NEGATION.search(each) for each in others)
    reaches = operator == "or" or " both " in first
    return reaches and not stand_alone and bool(_NEGATION.search(first))


def _marked(doc: Document, words: str) -> str:
    """Unless a name is marked, the model may reword it, or prefer a clause that sounds like it."""
    names = sorted((n for n in doc.variables if n not in doc.texts), key=len, reverse=True)
    spoken = {name.replace("_", " ").lower(): name for name in names}
    pattern = rf"(?i)\b({'|'.join(map(re.escape, spoken))})(s?)\b(?!\.\d)"
    return re.sub(pattern, lambda at: f"`{spoken.get(at[1].lower(), at[1])}`{at[2]}", words)


def _gist(words: str) -> list[str]:
    said = _LIGHT_WORDS.sub(" ", words.replace("_", " ").lower())
    return [_ENDING.sub("", word) for word in re.findall(r"\w+", said)]


def _names_and_options(doc: Document) -> list[str]:
    options = (each for name in doc.outputs for each in doc.choices.get(name, ()))
    return [name for name in dict.fromkeys([*doc.variables, *options]) if name not in doc.texts]


def _named_outright(doc: Document, statement: str) -> str | None:
    """The name or the option that is all that the statement says, or `True` if it says nothing."""
    gist = _gist(statement)
    if not gist:  # A clause may be all light words, as `it mentions a user` is.
        quoted = (name for name in doc.leaves if doc.words_of(name).lower() == statement.lower())
        if name := next(quoted, None):
            return name
    found = (name for name in _names_and_options(doc) if _gist(name) == gist)
    # A name may itself be a light word, as `text` is.
    said = (name for name in found if gist or name in statement.split())
    usable = (code for name in said if isinstance(_read(doc, code := _spelt(doc, name)), Goal))
    return next(usable, None if gist else "True")


async def _condition(doc: Document, run: Run, statement: str) -> str:
    if named := _named_outright(doc, statement):
        return named
    if _SECOND_GOAL.search(statement):
        raise _UntranslatableError(f'"{statement}" holds a second goal; prove one at a time')
    marked = _marked(doc, statement)
    if (both := _QUALIFIED.fullmatch(marked)) and both[3] in (*doc.inputs, *doc.outputs):
        parts = [_FENCE.sub("", part) for part in both.group(1, 2)]
        if _gist(parts[0]):
            return " and ".join(dict.fromkeys([await _condition(doc, run, p) for p in parts]))
    turns = [*few_shot(NAMING, NAMED), *_introduction(doc, marked), marked]
    for _ in range(_ATTEMPTS):
        code = _spelt(doc, reply := await _line(run, turns))
        if not isinstance(read := _read(doc, code), str):
            return f"({code})" if re.search(" (and|or|if) ", code) else code
        turns += [reply, f"That will not do: {read}\n{marked}"]
    raise _UntranslatableError(f'for "{statement}" it gave `{code}`: {read}')


def _introduction(doc: Document, statement: str) -> list[str]:
    """The policy's names come with an example of their own, which keeps the model to the form."""
    # A step towards a choice would be taken for that choice, and a doubt for its clause.
    steps = {*doc.choices, *doc.doubts} - {*doc.outputs, *doc.inputs}
    hidden = {name for name in steps if name.partition("(")[0] not in statement}
    names = [name for name in doc.variables if name not in doc.texts and name not in hidden]
    described = "\n".join(_described(doc, name) for name in names)
    booleans = (n for n in names if n.isidentifier() and not (n in doc.choices or n in doc.sums))
    name = next(booleans, "True")
    return [f"New names:\n{described}\n\n{doc.words_of(name) or f'it is {name}'}", name]


def _described(doc: Document, name: str) -> str:
    if name in doc.choices:
        return f"{name}: one of {', '.join(doc.choices[name])}"
    clause = shorten(doc.words_of(name), _MEANING_WIDTH)
    if name in doc.sums:
        return f"{name}: {clause or 'a number'}"
    items = [each for each in doc.variables if re.fullmatch(rf"{re.escape(name)}\.\d+", each)]
    return f"{name}: {clause or ' or '.join(items)}".rstrip(": ")


def _spelt(doc: Document, part: str) -> str:
    """An option says which choice is meant, so the model need not name that, nor quote it."""
    choices = sorted(doc.choices, key=lambda name: name not in doc.outputs)
    options = sorted(
        {each for name in choices for each in doc.choices[name]}, key=len, reverse=True
    )

    def spell(found: re.Match[str]) -> str:
        name, sign, option = found["name"], found["sign"], found["option"]
        if found["list"] or (not sign and option in doc.variables):
            return found[0]
        owners = [each for each in choices if option in doc.choices[each]]
        sign = "==" if sign in (None, "=", "is") else sign
        return f'{name if name in owners else owners[0]} {sign} "{option}"'

    pattern = (
        r"(?P<list>\[.*?\])|(?:(?P<name>[\w.]+) *(?P<sign>[<>=!]=?|\bis\b) *)?"
        rf"""["“']?(?<![\w.])(?P<option>{"|".join(map(re.escape, options))})(?![\w.])["”']?"""
    )
    return re.sub(pattern, spell, part) if options else part


def _read(doc: Document, formula: str) -> Goal | str:
    """The goal, or what is wrong with it."""
    try:
        goal = read_goal(doc, formula)
    except DocumentError as error:
        return "; ".join(f"{found.message} ({found.hint})" for found in error.diagnostics)
    if (value := forced(goal.formula)) is not None:
        return f"it is {str(value).lower()} whatever the policy says"
    return goal
