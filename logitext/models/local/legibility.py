"""Tell the texts that the default judge cannot read, as it would answer about them all the same."""

import re
from functools import cache, lru_cache

import ftfy
from babel import Locale, UnknownLocaleError
from ftfy.badness import is_bad
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from logitext.models.interface import Unknown

# Those that Granite 3.3 was trained to converse in.
_LANGUAGES = frozenset({"ar", "cs", "de", "en", "es", "fr", "it", "ja", "ko", "nl", "pt", "zh"})
# Slang and short texts look a little like many languages, so only a clear case is refused.
_LEAST_CHANCE = 1e-3
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_LOST = "\N{REPLACEMENT CHARACTER}"


@lru_cache(maxsize=64)
def readable(text: str) -> str | Unknown:
    """The text with a wrong encoding undone, or the reason that it cannot be judged."""
    if not text.isascii() or "\\u" in text:
        unescaped = _ESCAPES.sub(lambda run: run[0].encode().decode("unicode_escape"), text)
        text = ftfy.fix_encoding(ftfy.fixes.fix_surrogates(unescaped))
        if _is_garbled(text):
            return Unknown("the text is garbled, as if by a wrong encoding", unreadable=True)
    ranking = _identifier().rank(text.lower())
    if any(chance >= _LEAST_CHANCE for language, chance in ranking if language in _LANGUAGES):
        return text
    cause = f"the text seems to be in {_name(ranking[0][0])}, which the local model cannot read"
    return Unknown(cause, unreadable=True)


def _is_garbled(text: str) -> bool:
    """Whether most of it is damaged. One broken quotation mark leaves a text readable."""
    # A word is capped, as some scripts have no spaces.
    words = re.findall(r"\S{1,8}", text)
    return 2 * sum(len(word) for word in words if _LOST in word or is_bad(word)) > len(text)


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _name(language: str) -> str:
    try:
        return Locale(language).english_name or language
    except UnknownLocaleError:
        return f"the language `{language}`"
