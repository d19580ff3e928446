"""Find the condition in a sentence, and any exception to it, by the words that announce them."""

import re
from dataclasses import dataclass

from logitext.analysis.annotate import english
from logitext.analysis.annotate.plan import TextRange

_ALLOWED = r"allowed|permitted|acceptable|fine|ok|okay|welcome|exempt|tolerated"
_BARRED = (
    r"prohibited|forbidden|banned|removed|hidden|deleted|blocked|rejected|flagged|restricted"
    r"|escalated|suspended|unacceptable|considered|treated|against|a violation"
)
_VERDICT = (
    rf",?\s+(?:(?:is|are|(?:will|may|must|should)(?: not)? be|gets?)(?:n't)?\s+"
    rf"(?:(?:not|never|also|always|still|\w+ly)\s+)*[*_]*(?:{_ALLOWED}|{_BARRED})"
    r"|(?:(?:do|does)(?: not|n't)\s+|also\s+)?(?:counts?|qualif(?:y|ies)|violates?)"
    r")\b"
)
_IF = r"(?:if|when|whenever|whether|provided that|as long as)"


def _frame(pattern: str) -> re.Pattern[str]:
    """Its group `it` is the condition. A space stands for any white space."""
    return re.compile(pattern.replace(" ", r"\s+"), re.IGNORECASE | re.DOTALL)


_NOT_A_CONDITION = "".join(
    rf"(?<!\b{word}\s)" for word in ("even", "as", "ask", "asks", "says", "matter", "of")
)
_IF_FIRST = _frame(rf"\A\W*(?:{_IF}|where) (?P<it>.+?)(?:,? then |,(?! (?:and|or)\b)[^,]*\Z)")
_COLON = _frame(r"\A[^:\"“]+[^:\d]:[*_]* (?P<it>.*\w.*)")
_HEDGE = r"(?:any|so|possible|necessary|needed|applicable|appropriate)\s*(?:[,.;)]|\Z)"
_IF_LAST = _frame(rf"{_NOT_A_CONDITION}\b{_IF}(?: and only if)?\b(?! {_HEDGE})[*_,]* (?P<it>.+)")
_WHERE = _frame(r"\bwhere (?P<it>(?:it|they) \w+ .+)")
_ORDER = _frame(
    r"\A\W*(?:please |you )?(?:do not|don.t|never|(?:\w+ )?(?:must|may|shall) not"
    r"|no(?!.*\b(?:is|are|was|were|has|have)\b)) (?P<it>.+)"
)
_RELATIVE = _frame(rf"\A\W*(?:\w+ ){{1,3}}(?:that|which|who) (?P<it>.+?){_VERDICT}")
_SUBJECT = _frame(rf"\A(?:no )?(?P<it>.+?){_VERDICT}")
_OBJECT = _frame(
    r"\b(?:we|moderators|staff)(?: [\w']+){0,2}? "
    r"(?:remove|delete|hide|block|flag|reject|allow|permit|prohibit|ban|forbid|restrict|tolerate) "
    r"(?:(?:\w+ ){1,3}(?:that|which|who) )?(?P<it>.+)"
)
_MEANING = _frame(r"\b(?:includes?|covers?|means|is defined as|appl(?:y|ies) to) (?P<it>.+)")
_DESCRIPTION = _frame(
    r"\A\W*(?:it|this|(?:such )?an?(?: \w+){1,2}) (?:\w+ly |often |also )?"
    rf"(?P<it>(?:{'|'.join(sorted(english.THIRD_PERSON))}) .+)"
)
# The first that matches counts.
_FRAMES = (
    _IF_FIRST,
    _COLON,
    _IF_LAST,
    _OBJECT,
    _ORDER,
    _RELATIVE,
    _SUBJECT,
    _MEANING,
    _DESCRIPTION,
    _WHERE,
)
# After a lead such as "We remove posts that:", an item is a condition unless it is a whole rule.
_ITEM_FRAMES = (_OBJECT, _ORDER, _RELATIVE, _SUBJECT)
_UNLESS = re.compile(
    rf"\(?\b(?:unless|(?:except|but\s+not)(?:\s+(?:{_IF}|where|for))?)\b", re.IGNORECASE
)
_ONLY_IF = _frame(rf"(?<!\band\s)\bonly {_IF}\b")
_PEOPLE = r"(?:you|members|users|people|readers|customers|visitors)"
_LEAVE = _frame(rf"\A\W*{_PEOPLE} (?:may|can) (?!not\b|be\b)(?P<it>.+)")
_OF_PEOPLE = _frame(rf"\A\W*{_PEOPLE} (?!(?:{'|'.join(sorted(english.AUXILIARIES))}|get|who)\b)")
# "No spam" as a heading, or "You must not:" before a list.
_BAN = re.compile(
    r"\A\W*no\b|\b(?:do not|don.t|never|(?:must|may) not)(?: \w+)?:\W*\Z", re.IGNORECASE
)
_ALLOWS = re.compile(rf"\b(?:{_ALLOWED}|allows?|permits?|tolerates?|exceptions?)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Cues:
    condition: TextRange
    """The whole sentence up to its exception, if nothing announces a condition."""
    exception: TextRange | None
    announced: bool
    exempts: bool
    """The words around the condition let a message off."""


def find_cues(text: str, sentence: TextRange, *, is_led: bool = False) -> Cues:
    main, exception = sentence, None
    if unless := _UNLESS.search(text, *sentence):
        main = TextRange(sentence.start, unless.start())
        exception = TextRange(unless.end(), sentence.end)
        if unless[0].startswith("(") and (close := text.find(")", *exception)) > 0:
            exception = TextRange(exception.start, close)
        elif not english.WORD.search(text, *main) and (comma := text.rfind(",", *exception)) > 0:
            main, exception = TextRange(comma + 1, sentence.end), TextRange(exception.start, comma)
    elif prerequisite := _prerequisite(text, sentence):
        return prerequisite
    words = main.of(text)
    for frame in _ITEM_FRAMES if is_led else _FRAMES:
        if found := frame.search(words):
            start, end = found.span("it")
            around = f"{words[:start]} {words[end:]}"
            condition = TextRange(main.start + start, main.start + end)
            return Cues(condition, exception, True, frame is not _ORDER and exempts(around))
    return Cues(main, exception, False, False)


def _prerequisite(text: str, sentence: TextRange) -> Cues | None:
    """`X is allowed only if Y` bars X unless Y. Of what people do, `only if` announces nothing."""
    only = _ONLY_IF.search(text, *sentence)
    if not only:
        return None
    main, needed = TextRange(sentence.start, only.start()), TextRange(only.end(), sentence.end)
    if leave := _LEAVE.search(main.of(text)):
        return Cues(TextRange(main.start + leave.start("it"), main.end), needed, True, False)
    cues = find_cues(text, main)
    if cues.exempts and _ALLOWS.search(text, *main):
        return Cues(cues.condition, needed, True, False)
    if not cues.announced and _OF_PEOPLE.search(main.of(text)):
        return Cues(sentence, None, False, False)
    return None


def exempts(words: str) -> bool:
    """`is allowed` and `is not removed` do; `is not allowed` and `is removed` do not."""
    if _BAN.search(words):
        return False
    return bool(_ALLOWS.search(words)) != bool(english.NEGATION.search(words))
