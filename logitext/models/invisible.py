"""Drop the characters that a reader cannot see, which would split a word for a small model."""

import re

# Unicode's default ignorable code points.
_INVISIBLE = re.compile(
    "(?P<emoji>[\u2190-\u2bff\U0001f000-\U0001faff]\ufe0f?\u200d?)"  # These shape an emoji.
    "|[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]"
)


def visible(text: str) -> str:
    return text if text.isascii() else _INVISIBLE.sub(r"\g<emoji>", text)
