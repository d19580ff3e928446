"""`lint` and `prove` against truth tables."""

import ast
import itertools
import re

from hypothesis import given

import logitext as lt
from tests.tabled import holds, tabled

TERM_CODES = ("dead-exception", "consumed-rule", "needless-condition")


def with_code(findings, *codes):
    return [each for each in findings if each.code in codes]


@given(tabled)
def test_every_finding_agrees_with_the_truth_table(case):
    findings = lt.lint(case.doc)

    check_contradictions(case, findings)
    if case.table:
        check_constants(case, findings)
        check_idle_clauses(case, findings)
        check_terms(case, findings)
        check_overlaps(case, findings)
        fails = not all(holds(case.goal, row) for row in case.table)
        assert bool(with_code(findings, "goal-refuted")) == fails


def check_contradictions(case, findings):
    blamed = [[s.text for s in each.lines] for each in with_code(findings, "contradiction")]
    assert bool(blamed) == (not case.table)
    assert not any(map(case.allowed_by, blamed))
    if blamed:
        fewer = itertools.combinations(case.constraints, min(map(len, blamed)) - 1)
        assert all(map(case.allowed_by, fewer))


def check_constants(case, findings):
    expected = set()
    for name, code in case.definitions.items():
        seen = {row[name] for row in case.table}
        if '"high"' in code:
            expected |= {f'`{name} == "{o}"` is never true' for o in {"high", "mid", "low"} - seen}
    for name in {*case.definitions, *case.doc.outputs} - case.doc.choices.keys():
        if len(seen := {row[name] for row in case.table}) == 1:
            expected.add(f"`{name}` is {'always' if seen.pop() else 'never'} true")
    assert {each.message for each in with_code(findings, "always-true", "never-true")} == expected


def check_idle_clauses(case, findings):
    def is_idle(leaf):
        verdicts = {}
        for row in case.unconstrained:
            rest = tuple(row[name] for name in case.domains if name != leaf)
            verdicts.setdefault(rest, set()).add(tuple(row[name] for name in case.doc.outputs))
        return all(len(each) == 1 for each in verdicts.values())

    constrained = " ".join(case.constraints)
    for name, code in reversed(case.definitions.items()):
        constrained = re.sub(rf"\b{name}\b", code, constrained)
    idle = set(filter(is_idle, case.doc.leaves))
    reported = {each.name for each in with_code(findings, "idle-clause")}
    assert idle - set(re.findall(r"\w+", constrained)) <= reported <= idle


def check_terms(case, findings):
    def is_unchanged(name, code):
        code = compile(code, "", "eval")
        return all(holds(code, row) == row[name] for row in case.table)

    reported = with_code(findings, *TERM_CODES)
    for each in reported:
        span, text = each.span, case.text
        start, end = text.rfind(" = ", 0, span.start) + 3, text.find("\n", span.end)
        neutral = re.search("no condition|never applies|is ever", each.message)
        struck = f"{text[start : span.start]}{bool(neutral)}{text[span.end : end]}"
        assert is_unchanged(each.name, struck), each

    for name, code in case.definitions.items():
        if len({row[name] for row in case.table}) > 1 and not re.search(r"[A-Z]|if|\) [=!]=", code):
            has_spare = any(is_unchanged(name, struck) for struck in each_part_struck(code))
            if not any(isinstance(n, ast.Compare) and "or " in ast.unparse(n) for n in nodes(code)):
                assert has_spare == any(each.name == name for each in reported), name


def nodes(code):
    return ast.walk(ast.parse(code, mode="eval"))


def each_part_struck(code):
    for node in nodes(code):
        for part in node.values if isinstance(node, ast.BoolOp) else ():
            neutral = isinstance(node.op, ast.And)
            yield f"{code[: part.col_offset]}{neutral}{code[part.end_col_offset :]}"


def check_overlaps(case, findings):
    rules = [n for n in case.doc.outputs if n in case.definitions and n not in case.doc.choices]
    pairs = itertools.combinations(rules, 2)
    expected = {later for one, later in pairs if any(r[one] and r[later] for r in case.table)}
    overlaps = with_code(findings, "overlap")
    assert {each.name for each in overlaps} == expected
    for each in overlaps:
        rows = case.fitting(each.witness[0])
        assert all(row[each.name] and row[each.lines[0].text] for row in rows)
        assert any(all(holds(code, row) for code in case.constraints) for row in rows)


@given(tabled)
def test_every_proof_and_counterexample_agrees_with_the_truth_table(case):
    proof = lt.prove(case.doc, case.goal)

    if not case.table:
        assert proof.status == "undetermined"
    elif all(holds(case.goal, row) for row in case.table):
        assert proof.status == "proved"
        lines = [span.text for span in proof.lines]
        assert follows(case, lines)
        assert not any(follows(case, set(lines) - {line}) for line in lines)
    else:
        assert proof.status == "refuted"
        (values,) = proof.counterexample
        rows = case.fitting(values)
        assert not any(holds(case.goal, row) for row in rows)
        assert any(all(holds(code, row) for code in case.constraints) for row in rows)


def follows(case, lines):
    """A definition that is not among the lines may be anything."""
    kept = {line[0] for line in lines if line[1:4] == " = "}
    constraints = [line for line in lines if line[1:4] != " = "]
    rows = [{name: row[name] for name in case.domains} for row in case.unconstrained]
    for name, code in case.definitions.items():
        free = ("mid", "low") if '"high"' in code else (False, True)
        code = compile(code, "", "eval")
        rows = [r | {name: v} for r in rows for v in ([holds(code, r)] if name in kept else free)]
    claim = compile(f"Implies(And({', '.join(constraints)}), {case.goal})", "", "eval")
    return all(holds(claim, row) for row in rows)
