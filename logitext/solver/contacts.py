"""Move invented contact details into ranges that are reserved for fiction.

A model that makes up an address or a number often hits on somebody's real one.
"""

import re
from collections.abc import Container

# There are over a thousand endings of domains, so any but a file's is taken for one.
_FILES = (
    "exe|apk|msi|dmg|zip|rar|pdf|docx?|xlsx?|pptx?|csv|txt|jpe?g|png|gif|html?|php|aspx?|jsp?|py"
)
# Any other capital after a full stop starts a sentence.
_ENDING = rf"(?:(?!(?:{_FILES})\b)[a-z]{{2,}}|COM|NET|ORG|Com)"
_DETAIL = re.compile(
    r"(?P<ip>(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d))"
    r"|(?P<host>(?:(?<=://)|(?<=\w@)|(?<![\w.-])(?=www\.))[\w-]+(?:\.[\w-]+)+"
    rf"|(?<![\w@-])(?<![\w-]\.)(?:[\w-]+\.)+{_ENDING}\b(?![-'’]|[\w.]*@|\.[a-z\d]))"
    r"|(?<![\w$€£+])(?<!\d[.,-])(?P<phone>\+\d(?:[ .()-]{0,2}\d){7,14}"
    r"|(?:1[ .-]?)?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}|1-\d{3}-[A-Z\d][A-Z\d-]{5,}[A-Z\d]"
    r"|\(?0(?:[ )-]{0,2}\d){9,10}|555-\d{4}|1?[2-9]\d{9}(?<!000))(?![\w%]|[.,-]\d)"
)
_RESERVED_HOST = re.compile(r"(.+\.)?(example(\.(com|net|org))?|test|invalid)", re.IGNORECASE)


def with_reserved_contacts(text: str, meant: Container[str]) -> str:
    """Details that are `meant`, such as a domain that a clause names, stay as they are."""

    def replacement(found: re.Match[str]) -> str:
        if found[0] in meant:
            return found[0]
        if found["ip"]:
            return f"192.0.2.{int(found['ip'].rpartition('.')[2]) % 256}"  # RFC 5737
        return _host(found[0], meant) if found["host"] else _phone(found[0])

    return _DETAIL.sub(replacement, text)


def _host(host: str, meant: Container[str]) -> str:
    """Under `example.com` (RFC 2606), which still looks like a link to a judge."""
    name = host.removeprefix("www.")
    if _RESERVED_HOST.fullmatch(host) or name in meant:
        return host
    return f"{name.partition('.')[0]}.example.com"


def _phone(number: str) -> str:
    """In Ofcom's range for drama if it is written the British way, or else in 555-01xx."""
    digits = re.sub(r"\D", "", number)
    if number.lstrip("(").startswith(("0", "+44")):
        return f"{'+44 ' if number.startswith('+') else '0'}7700 900{digits[-3:]}"
    if number.isdigit():
        return f"20255501{digits[-2:]}"
    area = "" if len(number) == len("555-0100") else "202-"
    return f"{'+1 ' * number.startswith('+')}{area}555-01{digits[-2:]}"
