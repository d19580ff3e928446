"""Move invented contact details into ranges that are reserved for fiction.

A model that makes up an address or a number often hits on somebody's real one.
"""

import re
from collections.abc import Container
from ipaddress import IPv4Address

# Hundreds of top-level domains are words, so a bare name needs one of these, or else a path.
_ENDING = r"(?:(?i:com|net|org)|info|biz|gov|edu|xyz|app|io|co|uk|eu|de|fr|ca|au|ru|[a-z]+(?=/\w))"
_BEFORE_A_CODE = re.compile(
    r"\b(v|ver|version|firmware|build|release|update[ds]?|upgraded?|patch|driver|i?os|section|isbn)"
    r"\W+(\w+\W+)?$",
    re.IGNORECASE,
)
# Four numbers whose second is 0 are nearly always a version.
_DETAIL = re.compile(
    r"(?P<ip>(?<![\w.])\d{1,3}\.(?!0\.)(?:\d{1,3}\.){2}\d{1,3}(?!\.?\d))"
    r"|(?P<host>(?:(?<=://)|(?<=\w@)|(?<![\w.-])(?=www\.))[\w-]+(?:\.[\w-]+)+)"
    rf"|(?<![\w@-])(?<![\w-]\.)(?:[\w-]+\.)+{_ENDING}\b(?![-'’]|[\w.]*@|\.[a-z\d])"
    r"|(?<![\w$€£+])(?<!\d[.,-])(?!\d\d-\d\d-\d{4}\b)(?P<phone>\+\d(?:[ .()-]{0,2}\d){7,14}"
    r"|(?:1[ .-]?)?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}|1-\d{3}-[A-Z\d][A-Z\d-]{5,}[A-Z\d]"
    r"|\(?0(?:[ )-]{0,2}\d){9,10}|555-\d{4}|1?[2-9]\d{9}(?<!000))(?![\w%]|[.,-]\d)"
)
_RESERVED_HOST = re.compile(r"(.+\.)?(example(\.(com|net|org))?|test|invalid)", re.IGNORECASE)


def with_reserved_contacts(text: str, meant: Container[str]) -> str:
    """The text with reserved details, but for those that are `meant`, as a clause's domain is."""

    def replacement(found: re.Match[str]) -> str:
        detail = found[0]
        is_number = found["ip"] or found["phone"]
        if detail in meant or (is_number and _BEFORE_A_CODE.search(text, 0, found.start())):
            return detail
        if found["ip"]:
            return _address(detail)
        return _phone(detail) if found["phone"] else _host(detail, meant)

    return _DETAIL.sub(replacement, text)


def _address(numbers: str) -> str:
    """An address in 192.0.2.x (RFC 5737), if these numbers are somebody's public one."""
    try:
        address = IPv4Address(numbers)
    except ValueError:
        return numbers
    return f"192.0.2.{address.packed[-1]}" if address.is_global else numbers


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
