"""Cut a condition into clauses and lists, by its commas and conjunctions."""

import re
from collections.abc import Callable
from itertools import pairwise

from logitext.analysis.annotate import english
from logitext.analysis.annotate.conditions import Condition, joined
from logitext.analysis.annotate.plan import Phrase, TextRange

_JOINT = re.compile(
    r"(?P<pause>[,;])?\s+(?P<word>and/or|and|or|but)\s+(?:(?:if|when|where|that|whether)\s+)?"
    r"|(?P<bare>[,;])\s+(?:(?:if|when)\s+)?"
)
_ENCLOSED = re.compile(r'\([^()]*\)|"[^"]*"|“[^“”]*”|`[^`]*`')
_OPENING = re.compile(r"(?:[\s*_,;:>]|(?:either|both|and|but|or|if|when)\s)*", re.IGNORECASE)
_ASIDE = re.compile(
    r"(?:,?\s+(?:such as|for example|for instance|e\.g\.|including|even (?:if|when)|regardless)"
    r"|,\s+(?:like|so|because|since|which|whether|however|whatever)|\s+(?:--|—))(?!\w)"
)
_CLOSING = re.compile(r"(?:[\s*_.,;:!?]|(?<=[,;] )(?:and|or)\b|(?<=\s)\([^()]*\))*\Z")
_MOST_NOUN_WORDS = 6


def read_condition(text: str, place: TextRange) -> Condition | None:
    """Statements with their own subjects become clauses; verbs or nouns in a row become a list."""
    # A comma in brackets or in a quotation joins nothing.
    piece = _ENCLOSED.sub(lambda found: re.sub(r"[\s,;]", "~", found[0]), place.of(text))
    return _PhraseSplitter(piece, place.start).statements(TextRange(0, len(piece)))


class _PhraseSplitter:
    def __init__(self, text: str, origin: int) -> None:
        self._text, self._origin = text, origin

    def statements(self, place: TextRange) -> Condition | None:
        place = self._trimmed(place)
        parts, needs_all = self._split(place, english.opens_with_subject)
        if len(parts) > 1:
            return joined(map(self.statements, parts), needs_all)
        if aside := _ASIDE.search(self._text, *place):
            place = self._trimmed(TextRange(place.start, aside.start()))
        return self._verbs(place) if english.WORD.search(self._text, *place) else None

    def _verbs(self, place: TextRange) -> Phrase:
        """`it insults someone or asks for money`"""
        whole = place.of(self._text)
        parts, needs_all = self._split(place, lambda part: english.goes_on_from(whole, part))
        verb = english.first_verb(parts[0].of(self._text))
        if len(parts) == 1 or verb is None:
            return self._nouns(place)
        parts[0] = TextRange(self._words(parts[0])[verb].start(), parts[0].end)
        if len(self._words(parts[-2])) == 1:
            # In `insults or threatens a member`, the object belongs to both.
            parts[-1] = TextRange(*self._words(parts[-1])[0].span())
        return self._phrase(place, [self._nouns(part) for part in parts], needs_all)

    def _nouns(self, place: TextRange) -> Phrase:
        """`it offers weapons, animals or medicines`"""
        joints = list(_JOINT.finditer(self._text, *place))
        last = next((n for n, joint in enumerate(joints) if joint["word"]), None)
        has_verb = english.first_verb(place.of(self._text)) is not None
        # A bare `weapons and drugs` names two cases, whereas `it shows a cat and a dog` is one.
        if last is None or (has_verb and "or" not in joints[last]["word"]):
            return self._phrase(place)
        while last + 1 < len(joints) and joints[last + 1]["word"] == "or":
            last += 1
        end = joints[last + 1].start() if last + 1 < len(joints) else place.end
        parts = self._between(TextRange(place.start, end), joints[: last + 1])
        if not all(map(self._words, parts)):
            return self._phrase(place)
        parts[0] = self._first_noun(parts[0], parts[-1])
        parts[-1] = self._last_noun(parts[-1], parts[-2])
        if any(len(self._words(part)) > _MOST_NOUN_WORDS for part in parts):
            return self._phrase(place)
        return self._phrase(place, [self._phrase(part) for part in parts])

    def _first_noun(self, first: TextRange, last: TextRange) -> TextRange:
        """Leave out the words that all the items share."""
        found, following = (english.words(part.of(self._text)) for part in (first, last))
        start = 0
        for place, word in enumerate(found[:-1]):
            if word == following[0]:
                start = place
                break
            if word in english.PREPOSITIONS:
                start = place + (following[0] not in english.PREPOSITIONS)
            elif english.is_verb(found, place) or (word.endswith("ing") and place < 2):
                start = place + (not following[0].endswith("ing"))
        owns = found[start] in english.DETERMINERS - {"a", "an"} or found[start].endswith("'s")
        if owns and following[0] not in english.DETERMINERS and start + 1 < len(found):
            start += 1
        return TextRange(self._words(first)[start].start(), first.end) if start else first

    def _last_noun(self, last: TextRange, previous: TextRange) -> TextRange:
        """The same at the end, as in `cats or dogs for sale`."""
        enders = english.PREPOSITIONS | english.CONNECTIVES | english.AUXILIARIES
        if enders.isdisjoint(english.words(previous.of(self._text))):
            for word, following in pairwise(self._words(last)):
                if following[0] in enders - {"of"}:
                    return TextRange(last.start, word.end())
        return last

    def _split(
        self, place: TextRange, opens: Callable[[str], bool]
    ) -> tuple[list[TextRange], bool]:
        """At the loosest joints that `opens` follows; and whether all the parts must hold."""
        joints = list(_JOINT.finditer(self._text, *place))
        ends = [*(joint.start() for joint in joints[1:]), place.end]
        joints = [
            joint
            for joint, end in zip(joints, ends, strict=False)
            if opens(self._text[joint.end() : end])
            and english.first_verb(self._text[place.start : joint.start()]) is not None
        ]
        worded = [joint for joint in joints if joint["word"]]
        if not worded:
            return [place], False
        loosest = max(worded, key=lambda joint: (bool(joint["pause"]), "or" in joint["word"]))
        kept = [joint for joint in worded if ("or" in joint["word"]) == ("or" in loosest["word"])]
        kept += [joint for joint in joints if joint["bare"] and joint.start() < kept[-1].start()]
        parts = self._between(place, sorted(kept, key=re.Match.start))
        return (parts if all(map(self._words, parts)) else [place]), "or" not in loosest["word"]

    def _between(self, place: TextRange, joints: list[re.Match[str]]) -> list[TextRange]:
        edges = [place.start, *(edge for joint in joints for edge in joint.span()), place.end]
        return [
            self._trimmed(TextRange(*ends)) for ends in zip(edges[::2], edges[1::2], strict=True)
        ]

    def _trimmed(self, place: TextRange) -> TextRange:
        opening = _OPENING.match(self._text, *place)
        start = opening.end() if opening else place.start
        closing = _CLOSING.search(self._text, start, place.end)
        return TextRange(start, closing.start() if closing else place.end)

    def _words(self, place: TextRange) -> list[re.Match[str]]:
        return list(english.WORD.finditer(self._text, *place))

    def _phrase(
        self, place: TextRange, items: list[Phrase] | None = None, needs_all: bool = False
    ) -> Phrase:
        start, end = (self._origin + edge for edge in place)
        # A list scopes over a negation before it, which is never what `not a or b` means.
        if not items or english.NEGATION.search(
            self._text, place.start, items[0].place.start - self._origin
        ):
            return Phrase(TextRange(start, end))
        return Phrase(TextRange(start, end), tuple(items), needs_all)
