"""Named values, defaults, exact tests and doubt against a truth table that Python evaluates."""

import functools
import itertools
import random
import re

from hypothesis import given, settings
from hypothesis import strategies as st

import logitext as lt
from tests.policies import _PYTHON, expression, policy

TIERS = ("low", "mid", "high", "top")
TYPE = f"Literal{list(TIERS)}"
DEFAULTS = {"floor": "mid"}
TEXTS = ("x", "x!", "x!!", "long x", "long x!", "long x!!")
ANSWERS = (0.02, 0.4, 0.6, 0.98)
SIGNS = ("<", "<=", "==", "!=", ">", ">=")
FACTS = (
    *('matches(M, r"!")', '(count(M, r"!") >= 2)', "(length(M) > 3)"),
    *('(floor in ["low", "top"])', '(floor not in ("mid",))'),
)
FUNCTIONS = _PYTHON | {
    "matches": lambda text, pattern: bool(re.search(pattern, text)),
    "count": lambda text, pattern: len(re.findall(pattern, text)),
    "length": len,
    "step_down": lambda rank: max(rank - 1, 0),
    "step_up": lambda rank: min(rank + 1, len(TIERS) - 1),
}


def tier(rng, terms, tiers, size):
    if size <= 1:
        return rng.choice([*tiers, *(f'"{each}"' for each in TIERS)])
    one, other = (tier(rng, terms, tiers, size - rng.randint(1, 2)) for _ in "ab")
    ladder = f"({one} if {expression(rng, terms, 2)} else {other})"
    extremes = [f"max({one}, {other})", f"min({one}, {other})"]
    return rng.choice([ladder, ladder, *extremes, f"step_down({one})", f"step_up({one})"])


@functools.cache
def compiled(code):
    """Python sees a tier as its rank."""
    return compile(re.sub(r'"(\w+)"', lambda name: str(TIERS.index(name[1])), code), "", "eval")


class Tiered:
    def __init__(self, seed):
        rng = random.Random(seed)
        terms, sign = ["a", "b", "a", "b", *rng.sample(FACTS, 2)], rng.choice(SIGNS)
        self.plain = {
            "s": f"{tier(rng, terms, ['floor'], 3)} if a else {tier(rng, terms, ['floor'], 3)}",
            "p": f"(s {sign} {tier(rng, terms, ['s', 'floor'], 2)}) != b",
        }
        self.doubted = rng.choice(["a", "p", "(a or p)", "(s if b else floor)"])
        terms += ["p", "u", "u"]
        self.rest = {"t": tier(rng, terms, ["s", "floor"], 3), "x": expression(rng, terms, 3)}
        self.goal = f"Implies(x, t {rng.choice(SIGNS)} s)"
        lines = {**self.plain, "u": f"unsure({self.doubted})", **self.rest}
        code = "\n".join(f"{name} = {each}" for name, each in lines.items())
        self.doc = policy("a b", code, f'floor:{TYPE} = "mid")(s:{TYPE}, t:{TYPE}, u, x')

    def _with(self, row, definitions):
        row = dict(row)
        for name, code in definitions.items():
            row[name] = eval(compiled(code), FUNCTIONS, row)
        return row

    def row(self, text, floor, answers):
        known = {"M": text, "floor": TIERS.index(floor)}
        ways = [(p > 0.5,) if abs(p - 0.5) > 0.3 else (False, True) for p in answers]
        doubted = self.plain | {"d": self.doubted}
        others = (dict(zip("ab", way, strict=True)) for way in itertools.product(*ways))
        known["u"] = len({self._with(known | each, doubted)["d"] for each in others}) > 1
        judged = {leaf: p > 0.5 for leaf, p in zip("ab", answers, strict=True)}
        return self._with(known | judged, self.plain | self.rest | {"goal": self.goal})

    def outputs(self, *case):
        row = self.row(*case)
        return {n: TIERS[row[n]] if n in "st" else bool(row[n]) for n in self.doc.outputs}

    @property
    def cases(self):
        return itertools.product(TEXTS, TIERS, itertools.product(ANSWERS, repeat=2))


tiered = st.integers(0, 2**32).map(Tiered)


@given(tiered, st.sampled_from(TEXTS), st.sampled_from([None, *TIERS]), st.data())
def test_a_verdict_is_the_tables_and_is_unknown_only_if_the_table_leaves_it_open(
    case, text, floor, data
):
    answers = {leaf: data.draw(st.sampled_from([None, *ANSWERS, *ANSWERS])) for leaf in "ab"}
    model = lt.FunctionModel(lambda question: answers[question.name])
    completions = itertools.product(*([p] if p else ANSWERS for p in answers.values()))
    rows = [case.outputs(text, floor or DEFAULTS["floor"], each) for each in completions]
    values = {name: {row[name] for row in rows} for name in case.doc.outputs}
    expected = {name: seen.pop() if len(seen) == 1 else None for name, seen in values.items()}
    given = {"floor": floor} if floor else {}

    (verdict,) = lt.classify(case.doc, [{"M": text, **given}], model=model)

    assert verdict == expected
    assert lt.check(case.doc, {"M": text, **given}, model=model).verdict == expected


@given(tiered)
@settings(max_examples=25)
def test_a_goal_is_proved_exactly_when_every_row_meets_it(case):
    holds = all(case.row(*each)["goal"] for each in case.cases)

    assert bool(lt.prove(case.doc, case.goal)) == holds


@given(tiered)
@settings(max_examples=25)
def test_regions_and_lint_find_exactly_the_tiers_that_some_row_has(case):
    reached = {case.outputs(*each)["t"] for each in case.cases}

    regions = lt.regions(case.doc, "t", limit=500)
    dead = [each.message for each in lt.lint(case.doc) if each.name == "t"]

    assert {region.verdict for region in regions} == reached
    assert {t for t in TIERS if f'`t == "{t}"` is never true' not in dead} == reached
