"""The little English that it takes to find where a condition starts and ends."""

import re


def _set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# What texts and their writers do. A verb that is missing is still known by what follows it.
BASE_VERBS = _set("""
    accuse address admit advertise advise advocate announce apply argue ask attack attempt begin
    belittle blame buy call celebrate claim come compare complain concern contain create criticise
    criticize deal demand demean deny depict describe disclose discuss display encourage endorse
    explain expose express feature give glorify harass help identify imitate impersonate imply
    incite include indicate instruct insult intimidate invite involve link list look make mention
    mock name need offer pose post praise pressure pretend promise promote propose provide publish
    quote recommend refer relate report request require reveal say seek sell send set share show
    solicit specify spread state suggest support take talk target tell threaten try urge use want
    warn wish write
""")
THIRD_PERSON = frozenset(
    re.sub(r"(?<=[^aeiou])y$", "ie", verb) + ("es" if verb.endswith(("s", "sh", "ch")) else "s")
    for verb in BASE_VERBS
)
AUXILIARIES = _set("""
    is are was were be been has have had does do did can cannot could may might must shall should
    will would
""")
DETERMINERS = _set("""
    a an the any some their its his her your our my this these those another no
""")
PREPOSITIONS = _set("""
    about against as at between by for from in into like of on over through to toward towards under
    with within without
""")
PRONOUNS = _set("it they he she we you there someone somebody anyone")
ADVERBS = _set("also either only merely just simply both not never")
CONNECTIVES = _set("and or but nor if when unless that which who whether so")
FUNCTION_WORDS = AUXILIARIES | DETERMINERS | PREPOSITIONS | PRONOUNS | ADVERBS | CONNECTIVES
_SUBJECTS = PRONOUNS | {"message", "post", "text", "comment", "that", "which", "who"}

NEGATION = re.compile(r"\b(?:no|not|never|neither|without|cannot)\b|n['’]t\b", re.IGNORECASE)
WORD = re.compile(r"\w+(?:['’-]\w+)*")


def words(text: str) -> list[str]:
    return WORD.findall(text.lower())


def is_verb(found: list[str], place: int) -> bool:
    """Whether this word is a verb with a tense, as far as its neighbours tell."""
    word, before = found[place], found[place - 1] if place else ""
    after = found[place + 1] if place + 1 < len(found) else ""
    if word in AUXILIARIES:
        return True
    if word in FUNCTION_WORDS or before in DETERMINERS | PREPOSITIONS:
        return False
    if word in THIRD_PERSON:
        return after not in ("of", "and", "or", "") or not place or before in _SUBJECTS
    if word in BASE_VERBS and (not place or before in PRONOUNS):
        return True
    is_inflected = bool(re.search("(?:[^su]s|ed)$", word))
    return is_inflected and (before in PRONOUNS or after in DETERMINERS or after == "it")


def first_verb(text: str) -> int | None:
    """Its place among the words."""
    found = words(text)
    return next((place for place in range(len(found)) if is_verb(found, place)), None)


def opens_with_verb(text: str) -> bool:
    return first_verb(re.sub(r"\A\W*(?:(?:also|only|merely|just|\w+ly)\s+)?", "", text)) == 0


def goes_on_from(statement: str, part: str) -> bool:
    """It opens with a second verb of one subject, unlike `buy` in `it asks to sell or buy`."""
    if not opens_with_verb(part):
        return False
    found, verb = words(statement), first_verb(statement)
    return verb is None or found[verb] not in THIRD_PERSON or words(part)[0] not in BASE_VERBS


def opens_with_subject(text: str) -> bool:
    found = words(text)
    if len(found) > 1 and found[0] in PRONOUNS - {"someone", "somebody", "anyone"}:
        return True
    verb = first_verb(text)
    return bool(
        verb and verb < min(5, len(found) - 1) and not CONNECTIVES.intersection(found[:verb])
    )
