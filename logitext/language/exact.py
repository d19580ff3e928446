"""Exact tests on a text: its length, and where a pattern or a list of words occurs in it.

They ask no model, so their values are known before anything is judged. RE2 does the searching, as
it never backtracks; the `regex` package says what Unicode counts as a word.
"""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from itertools import islice
from typing import Any

from logitext.errors import InputError

Place = tuple[int, int]

FUNCTIONS = ("matches", "count", "length")
# Each search may read to the end of the text. Limiting their number keeps counting linear.
_MOST_READ = 10**9

PIECE = re.compile(
    r"""(?P<flags>\(\?[\w-]+\))
    | (?: (?P<open>\((?:\?P?<\w+>|\?[\w-]*:)?) | (?P<bar>\|) | \\Q(?P<quoted>.*?)(?:\\E|\Z) )
    | (?: (?P<close>\))
        | (?P<single>\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]
            | \\[pPx]\{[^}]*\} | \\[pP]. | \\x.. | \\[0-7]{1,3} | \\. | .) )
      (?P<counted> (?P<repeat>[*+?]|\{(?P<least>\d+)(?:,\d*)?\}) \?? )?""",
    re.VERBOSE | re.DOTALL,
)
"""RE2's syntax, as far as it takes to tell groups, counts and single characters apart."""

_ANCHORS = ("^", "$", r"\A", r"\z", r"\b", r"\B")
# RE2's own classes know only ASCII.
_CLASSES = {
    r"\w": r"\pL\pM\pN\p{Pc}",
    r"\W": r"\pS\pZ\pC\p{Pd}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Po}",
    r"\d": r"\p{Nd}",
    r"\D": r"\P{Nd}",
    r"\s": r"\t-\r\x85\pZ",
    r"\S": r"\0-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\pL\pM\pN\pP\pS\p{Cf}\p{Co}\x{1F000}-\x{10FFFF}",
}
_MISLEADING = {
    r"\{(,\d+|\d+, +\d+)\}": "RE2 takes `{0}` for plain text; write a count as in `{{0,3}}`",
    r"\[:\w+:\]": "`{0}` is a set of those very letters; write `[{0}]`",
    r"\\r\\n": r"every line ends in `\n` alone, so `{0}` is never found; leave out `\r`",
    r"\\C": "`{0}` is a byte and not a character; write `.`",
    r"\[[^\]]*([^\0-\xff-][\ufe0f\u200d🏻-🏿]|[🇦-🇿]{2})[^\]]*\]": (
        "`{0}` holds an emoji of several characters, and would match each alone; write `(a|b)`"
    ),
}

# In scripts that put no spaces between words, each character stands alone.
_UNSPACED = r"[[\p{Line_Break=SA}\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]&&[\p{L}\p{N}]]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
_LISTED_WORD = rf"{_LETTER}[{_LETTER}\p{{M}}\p{{DI}}]*|\S[ﾞﾟ]?"
_PATTERN_WORD = rf"([{_LETTER}\p{{Pc}}][{_LETTER}\p{{Pc}}\p{{M}}]*|{_UNSPACED}\p{{M}}*)|(?s:.)"
# Any other apostrophe parts two words, as in "bitcoin's", "l'idiot" and "İstanbul'da".
_CONTRACTION = re.compile(r"(?i)(?<=[^\W\d_])['’´`](?:t|ll|re|ve|d|m)\b")
_MOST_TITLES = 5
_HEADER = re.compile(r"(?i)(key ?)?(word|phrase|term)s?")


@dataclass(frozen=True)
class Regex:
    source: str
    words: str = field(compare=False)
    """As the policy writes it."""

    @classmethod
    def read(cls, written: str) -> "Regex":
        """The pattern in `r"..."`, or an `InputError` with a cause, a semicolon and a hint."""
        source = written[2:-1]
        search = _re2(source).search
        if re.search(
            r"\d{3}\}|\}\)+\{", source
        ):  # Repeating Unicode's classes may make it too large.
            compiled(source, tagged=True)
        for piece in PIECE.finditer(source):
            for misleading, why in _MISLEADING.items():
                if found := re.compile(misleading).match(source, piece.start()):
                    raise InputError(why.format(found[0]))
        if search("") and (match := search("\1")) and not match[0]:
            raise InputError(
                "this pattern matches every text; look for a stray `|`, or a `*` or `?` that "
                "leaves nothing to match"
            )
        return cls(source, written)

    def places(self, text: str) -> Iterator[Place]:
        if text.isascii() and "\v" not in text:  # RE2's own classes are far quicker to compile.
            return (match.span() for match in _re2(self.source).finditer(text))
        if re.search(r"\\[bB]", self.source):
            return _places_among_tags(compiled(self.source, tagged=True), _tagged(text))
        return (match.span() for match in compiled(self.source).finditer(text))


@dataclass(frozen=True)
class WordList:
    """Words and phrases, which are found whole and in any letter case."""

    phrases: frozenset[tuple[str, ...]]
    """Stored tunings and monitor states hold a hash of these."""
    words: str = field(compare=False)
    """Its name in the policy."""
    entries: tuple[str, ...] = field(compare=False)

    @classmethod
    def read(cls, name: str, text: str, *, is_csv: bool = False) -> "WordList":
        """Return the list, of one entry a line. `# ` opens a comment, but `#tag` is an entry."""
        lines = [line for line in text.splitlines() if not re.match(r'\s*"?(#\s|#?$)', line)]
        entries = tuple(filter(None, map(str.strip, _column_of_words(lines, is_csv))))
        phrases = (tuple(word for word, _ in _words(entry)) for entry in entries)
        return cls(frozenset(filter(None, phrases)), name, entries)

    def places(self, text: str) -> Iterator[Place]:
        """Yield the matches from the left, each the longest that starts there."""
        found, taken = list(_words(text)), 0
        words = tuple(_as_in_capitals(word) for word, _ in found)
        # "won" is not a word of "won't".
        inside = {match.start() + step for match in _CONTRACTION.finditer(text) for step in (0, 1)}
        for at, word in enumerate(words):
            for size in self._sizes.get(word, ()) if at >= taken else ():
                start, end = found[at][1][0], found[min(at + size, len(words)) - 1][1][1]
                entries = self._entries.get(words[at : at + size], ())
                is_whole = inside.isdisjoint((start, end))
                if is_whole and any(_has_same_dots(each, text[start:end]) for each in entries):
                    taken = at + size
                    yield start, end
                    break

    @cached_property
    def _entries(self) -> dict[tuple[str, ...], list[str]]:
        """The entries by the words that are looked up."""
        entries: dict[tuple[str, ...], list[str]] = {}
        for entry in self.entries:
            key = tuple(_as_in_capitals(word) for word, _ in _words(entry))
            entries.setdefault(key, []).append(entry)
        return entries

    @cached_property
    def _sizes(self) -> dict[str, dict[int, None]]:
        """By first word, the lengths of the phrases, longest first."""
        sizes: dict[str, dict[int, None]] = {}
        for phrase in sorted(filter(None, self._entries), key=len, reverse=True):
            sizes.setdefault(phrase[0], {})[len(phrase)] = None
        return sizes


Pattern = Regex | WordList


@dataclass(frozen=True, slots=True)
class ExactTest:
    function: str
    text: str
    """The variable that it reads."""
    pattern: Pattern | None = None

    @property
    def words(self) -> str:
        return f"{self.function}({self.text}{f', {self.pattern.words}' if self.pattern else ''})"

    def of(self, text: str) -> bool | int:
        """Return its value for a text in `plain_form`. A count stops at `most_counted`."""
        if self.pattern is None:
            return len(text)
        if self.function == "matches":
            return any(self.pattern.places(text))
        return sum(1 for _ in islice(self.pattern.places(text), most_counted(text)))


def plain_form(text: str) -> str:
    """Return the text with composed accents and one kind of line end, whichever system saved it."""
    text = text.encode(errors="replace").decode()
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n"))


def most_counted(text: str) -> int:
    return _MOST_READ // (len(text) + 1)


@lru_cache(maxsize=1 << 12)
def compiled(source: str, *, tagged: bool = False) -> Any:
    """The pattern for RE2, with Unicode's classes. A `tagged` one searches a `_tagged` text."""

    def translate(piece: re.Match[str]) -> str:
        if piece["quoted"] is not None:
            return PIECE.sub(translate, re.escape(piece["quoted"]))
        if (single := piece["single"]) is None or single in _ANCHORS:
            return piece[0]
        if single in _CLASSES:
            single = f"[{'^' * single.isupper()}{_CLASSES[single.lower()]}]"
        elif single.startswith("["):
            single = re.sub(r"\\.", lambda escape: _CLASSES.get(escape[0], escape[0]), single)
        if tagged:  # a character between its tags, or a line end, which has none
            single = f"(?:[0<]{single}[1>]|(?m:$){single})"
        return single + (piece["counted"] or "")

    return _re2(PIECE.sub(translate, source))


@lru_cache(maxsize=1 << 12)
def _re2(source: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors, options.never_capture, options.max_mem = False, True, 2**26
    try:
        return re2.compile(source, options)
    except (re2.error, UnicodeError) as error:
        cause = error.args[0].decode() if isinstance(error.args[0], bytes) else error.args[0]
        raise InputError(
            f"this pattern cannot be read: {cause}; RE2 has no lookaround and no backreferences, "
            r"and writes `\u00e9` as `\x{e9}`"
        ) from None


@lru_cache(maxsize=1)
def _tagged(text: str) -> str:
    r"""The text with each character between two tags, so that `\b` works in any script.

    RE2's `\b` lies between an ASCII letter or digit and anything else. So one of two neighbouring
    tags is a digit just where a word starts or ends: "é a" becomes "0é1< >0a1". A line end has no
    tags, for the sake of `^` and `$`.
    """
    parts = [""]
    for match in unicode_pattern(_PATTERN_WORD).finditer(text):
        if match[1]:
            parts.append(f"{'<' if parts[-1].endswith('1') else '0'}{'><'.join(match[1])}1")
        else:
            parts.append("\n" if match[0] == "\n" else f"<{match[0]}>")
    return "".join(parts)


def _places_among_tags(pattern: Any, tagged: str) -> Iterator[Place]:
    position = untagged = 0  # `untagged` counts thirds of a character
    for match in pattern.finditer(tagged):
        ends = []
        for end in match.span():
            untagged += end - position + 2 * tagged.count("\n", position, end)
            position = end
            ends.append(untagged)
        if ends[0] % 3 == 0:  # An empty match can lie between a character and its tag.
            yield ends[0] // 3, ends[1] // 3


@cache
def unicode_pattern(pattern: str) -> Any:
    """Return one of our own patterns, compiled with Unicode's properties at hand."""
    import regex

    return regex.compile(pattern, regex.VERSION1)


def _words(text: str) -> Iterator[tuple[str, Place]]:
    """Yield each word, and each sign outside a word, in one form however it is typed."""
    for match in unicode_pattern(_LISTED_WORD).finditer(text):
        word = match[0]
        if not word.isascii():
            word = unicode_pattern(r"[\p{DI}\u2800]").sub("", word)
            word = unicodedata.normalize("NFKC", word).replace("’", "'")
        if word:
            yield word.casefold(), match.span()


def _as_in_capitals(word: str) -> str:
    """The word without what capitals do not show: Greek accents, and the Turkish dot on `i`."""
    if word.isascii():
        return word
    lost = unicode_pattern(r"(\p{Greek})\p{M}+|(i)\u0307")
    return str(lost.sub(r"\1\2", unicodedata.normalize("NFD", word))).replace("ı", "i")


def _has_same_dots(entry: str, found: str) -> bool:
    """Whether they agree on the dot of each `i`, as Turkish words must. `I` can be either."""
    pairs = zip(re.findall("[iıIİ]", entry), re.findall("[iıIİ]", found), strict=False)
    return not any("ı" in pair and ("i" in pair or "İ" in pair) for pair in pairs)


def _column_of_words(lines: Sequence[str], is_csv: bool) -> list[str]:
    """Return the lines of a list, or the cells of its column if a spreadsheet has saved it."""
    tables = [
        [next(csv.reader([line[:100_000]], delimiter=separator)) for line in lines]
        for separator in ",;\t"
    ]
    rows = max(tables, key=lambda rows: sum(len(row) > 1 for row in rows))
    for at, row in enumerate(rows[:_MOST_TITLES]):
        named = [column for column, name in enumerate(row) if _HEADER.fullmatch(name.strip())]
        if named and (is_csv or (len(row) > 1 and not at)):
            return [cell for row in rows[at + 1 :] for cell in row[named[0] : named[0] + 1]]
    # In "buy now, pay later" and "1,000", a comma is text.
    split = [len(row) > 1 and not re.match(r" |\d{3}\b", row[1]) for row in rows]
    is_one_row = len(rows) == 1 and len(rows[0]) > 2
    if not is_one_row and not (any if is_csv or rows is tables[-1] else all)(split):
        return [re.sub(r'^"(.+)"$', r"\1", line.strip()).replace('""', '"') for line in lines]
    if len({at for row in rows for at, cell in enumerate(row) if cell.strip()}) > 1:
        raise InputError("this list has several columns; write an entry a line, or head one `word`")
    return ["".join(row) for row in rows]
