"""Save the states of conversations, and refuse those that other logic made.

The file is JSON Lines: a header, a line for each conversation, and a checksum of all before it.
"""

import hashlib
import json
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from logitext.drafts import replace_file
from logitext.errors import InputError
from logitext.language.diagnostics import listed
from logitext.language.document import Document
from logitext.language.formulas import Comparison, Formula, Gate
from logitext.models.store import digest
from logitext.solver.conversations.machine import Machine
from logitext.solver.conversations.state import Bits, Clue, Grounds, State

FORMAT = 1
_KIND = "logitext monitor state"
_SIGNS = {False: "0", True: "1", None: "?"}
_MOST_NAMED = 5


class Saved(NamedTuple):
    states: dict[str, State]
    bookmark: str


def write_states(path: Path, machine: Machine, saved: Saved) -> None:
    def checked_lines() -> Iterator[bytes]:
        checksum = hashlib.sha256()
        for line in _lines(machine, saved):
            checksum.update(line)
            yield line
        yield _line(checksum.hexdigest())

    replace_file(path, checked_lines(), mode=0o600)


def read_states(path: Path, machine: Machine) -> Saved:
    try:
        lines = [line + b"\n" for line in path.read_bytes().splitlines()]
    except OSError as error:
        raise InputError(f"cannot read {path}: {str(error.strerror).lower()}") from None
    header = _header(path, lines)
    if lines[-1] != _line(hashlib.sha256(b"".join(lines[:-1])).hexdigest()):
        raise InputError(f"{path} is damaged: it was cut short or edited after it was saved")
    if changes := _changes(header["logic"], _logic_of(machine.doc)):
        raise InputError(
            f"{path} was saved under other logic: {changes}; go back to that policy, or replay "
            "the conversations into a new state"
        )

    @cache
    def bits(signs: str) -> tuple[Bits, ...]:
        return tuple(tuple(None if s == "?" else s == "1" for s in b) for b in signs.split(" "))

    states = {
        key: State(turns, bits(signs), tuple(Grounds(c, _clues(clues)) for c, clues in grounds))
        for key, turns, signs, grounds in map(json.loads, lines[1:-1])
    }
    return Saved(states, header["bookmark"])


def _lines(machine: Machine, saved: Saved) -> Iterator[bytes]:
    logic = _logic_of(machine.doc)
    yield _line({"kind": _KIND, "format": FORMAT, "logic": logic, "bookmark": saved.bookmark})
    for key, (turns, possible, grounds) in list(saved.states.items()):
        signs = " ".join("".join(map(_SIGNS.__getitem__, bits)) for bits in possible)
        yield _line([key, turns, signs, grounds])


_encode = json.JSONEncoder(separators=(",", ":"), default=str).encode


def _line(value: object) -> bytes:
    return f"{_encode(value)}\n".encode()


def _clues(saved: list[list[Any]]) -> tuple[Clue, ...]:
    return tuple(
        Clue(turn, name, Decimal(v) if isinstance(v, str) else v) for turn, name, v in saved
    )


def _header(path: Path, lines: list[bytes]) -> dict[str, Any]:
    try:
        header = json.loads(lines[0])
    except (IndexError, ValueError, RecursionError):
        header = None
    if not isinstance(header, dict) or header.get("kind") != _KIND:
        raise InputError(f"{path} is not a saved state of a monitor")
    if header.get("format") != FORMAT:
        raise InputError(
            f"{path} has format {header.get('format')}, and this Logitext reads {FORMAT}; "
            "use the version that saved it"
        )
    return header


def _logic_of(doc: Document) -> dict[str, str]:
    """A hash of each named part of the logic. Prose, comments and line order are left out."""
    logic = {
        name: digest(
            _encode([leaf.clause, leaf.type, leaf.phrases, leaf.conditions, leaf.examples])
        )
        for name, leaf in doc.leaves.items()
    }
    logic |= {name: digest(_encode(doc.quantities.get(name))) for name in doc.inputs}
    logic |= {words: digest(m.operator, str(m.window)) for words, m in doc.memories.items()}
    for name in doc.variables:
        if name in doc.choices:
            logic[name] = digest(*(o + _shape(doc.formula(name, o)) for o in doc.choices[name]))
        elif name in doc.definitions:
            logic[name] = _shape(doc.definitions[name].formula)
        elif name in doc.sums and name not in doc.quantities:
            logic[name] = _shape(doc.claim(name, 1))
    for rule in doc.constraints:
        logic[" ".join(rule.span.text.split())] = _shape(rule.formula)
    return logic


def _shape(formula: Formula) -> str:
    shapes: dict[Formula, str] = {}
    for node in formula.nodes:
        own = node.words if isinstance(node, Comparison) else node.reads
        gate = (node.bound, node.weights) if isinstance(node, Gate) else None
        shapes[node] = digest(_encode([own, gate]), *(shapes[term] for term in node.terms))
    return shapes[formula]


def _changes(then: dict[str, str], now: dict[str, str]) -> str:
    kinds = {
        "changed": [name for name in now if then.get(name, now[name]) != now[name]],
        "added": [name for name in now if name not in then],
        "removed": [name for name in then if name not in now],
    }
    return "; ".join(
        f"{kind} {listed(names[:_MOST_NAMED])}{' and more' * (len(names) > _MOST_NAMED)}"
        for kind, names in kinds.items()
        if names
    )
