"""`prove` and `lint` over conversations, against an explicit graph and pyModelChecking."""

import itertools
import re

import pytest
from hypothesis import given
from pyModelChecking import CTL, Kripke

import logitext as lt
from tests.histories import LEAVES, formula, randoms
from tests.policies import perfect_model, policy

FUTURES = ("AX", "EX", "AF", "EF", "AG", "EG", "AU", "EU")
SCAMS = policy(
    "love money",
    "scam = money and once(love) and not once(verified)\nflagged = since(not verified, scam)",
    "verified",
)


def step(node, past, message):
    """Its value now, and all that it needs of the past. `past` is `None` at the first message."""
    own, pasts = past or ((), [None] * len(node.operands))
    results = [step(part, each, message) for part, each in zip(node.operands, pasts, strict=True)]
    x, y, *_ = [*(value for value, _ in results), None, None]
    match node.operator:
        case "previously":
            value, own = any(own), (x,)
        case "within":
            value = x or bool(own)
            own = own[1:] if not x else (True,) * (node.window - 1)
        case "once" | "historically" | "since":
            value = {"once": x or any(own), "historically": x and all(own)}.get(
                node.operator, y or (x and any(own))
            )
            own = (value,)
        case operator:
            plain = {"not": not x, "and": x and y, "or": x or y, "==": x == y}
            value = plain.get(operator, operator in message)
    return value, (own, tuple(each for _, each in results))


class World:
    """A policy of two rules over time, with every moment of its conversations spelt out."""

    def __init__(self, rng, most_nodes):
        self.rules = {name: formula(rng, rng.randint(1, most_nodes)) for name in "xy"}
        lines = [f"{name} = {rule}" for name, rule in self.rules.items()]
        self.names = sorted(set(re.findall(r"\b(?:[abc]|flag)\b", " ".join(lines))))
        self.messages = [
            frozenset(itertools.compress(self.names, picks))
            for picks in itertools.product([0, 1], repeat=len(self.names))
        ]
        if len(self.names) > 1 and rng.random() < 0.4:
            one, other = rng.sample(self.names, 2)
            lines.append(f"Implies({one}, {other})")
            self.messages = [m for m in self.messages if one not in m or other in m]
        self.doc = policy(LEAVES, "\n".join(lines), "flag")

        # A moment is told by what is true in it and the state that it leaves.
        self.first = self._after((None, None))
        self.depths, self.edges = dict.fromkeys(self.first, 1), {}
        following, pending = {}, list(self.first)
        for moment in pending:
            if moment[1] not in following:
                following[moment[1]] = self._after(moment[1])
            self.edges[moment] = following[moment[1]]
            for fresh in self.edges[moment] - self.depths.keys():
                self.depths[fresh] = self.depths[moment] + 1
                pending.append(fresh)

    def _after(self, state):
        moments = set()
        for message in self.messages:
            steps = [step(r, s, message) for r, s in zip(self.rules.values(), state, strict=True)]
            true = frozenset(name for name, (value, _) in zip("xy", steps, strict=True) if value)
            moments.add((true, tuple(past for _, past in steps)))
        return moments

    def shortest(self, moments):
        return min((self.depths[moment] for moment in moments), default=None)


@given(randoms)
def test_an_invariant_is_proved_or_refuted_by_a_shortest_conversation(rng):
    world = World(rng, 8)
    shortest = world.shortest(m for m in world.depths if m[0] == {"x"})

    # The second rule is the goal's own, so that a goal's memory is tested too.
    # Under `AG` it says the same, but even short conversations come from the search of states.
    goal = f"Implies(x, {world.rules['y']})"
    for proof in (lt.prove(world.doc, goal), lt.prove(world.doc, f"AG({goal})")):
        assert proof.status == ("proved" if shortest is None else "refuted")
        if not proof:
            trace = [{name for name in values if values[name]} for values in proof.counterexample]
            assert len(trace) == shortest
            assert [rule.values(trace)[-1] for rule in world.rules.values()] == [True, False]


@given(randoms)
def test_a_rule_that_always_or_never_fires_is_a_finding(rng):
    world = World(rng, 8)
    seen = {name: {name in true for true, _ in world.depths} for name in "xy"}
    codes = {(True,): "always-true", (False,): "never-true"}

    findings = lt.lint(world.doc)

    expected = {(name, codes[tuple(seen[name])]) for name in "xy" if len(seen[name]) == 1}
    assert {(f.name, f.code) for f in findings if f.code in codes.values()} == expected
    overlap = world.shortest(m for m in world.depths if m[0] == {"x", "y"})
    assert [len(f.witness) for f in findings if f.code == "overlap"] == [overlap] * bool(overlap)


def ctl(rng, depth, operator=None):
    """The same formula in our words and as pyModelChecking's."""
    if depth == 0:
        name = rng.choice("xy")
        return rng.choice([(name, CTL.AtomicProposition(name)), (f"Not({name})", CTL.Not(name))])
    operator = operator or rng.choice(["Not", "And", "Or", *FUTURES])
    arity = 2 if operator in ("And", "Or", "AU", "EU") else 1
    words, parts = zip(*(ctl(rng, rng.randrange(depth)) for _ in range(arity)), strict=True)
    return f"{operator}({', '.join(words)})", getattr(CTL, operator)(*parts)


class WholeKripke(Kripke):
    def get_subgraph(self, nodes):
        """Keep the other states, without edges: this release's `EU` raises if one is missing."""
        graph = super().get_subgraph(nodes)
        for state in set(self.states()) - set(graph.nodes()):
            graph.add_node(state)
        return graph


@given(randoms)
def test_ctl_agrees_with_pymodelchecking(rng):
    world = World(rng, 5)
    numbers = {moment: number for number, moment in enumerate(world.depths)}
    kripke = WholeKripke(
        S=numbers.values(),
        R=[(numbers[one], numbers[other]) for one in numbers for other in world.edges[one]],
        L={number: set(moment[0]) for moment, number in numbers.items()},
    )
    words, theirs = ctl(rng, 3, rng.choice(FUTURES))
    satisfied = set(CTL.modelcheck(kripke, theirs))

    of_whole_conversations = lt.prove(world.doc, words)
    at_every_message = lt.prove(world.doc, f"Implies(x, {words})")

    quantifier = any if words[0] == "E" else all
    holds = quantifier(numbers[moment] in satisfied for moment in world.first)
    assert of_whole_conversations.status == ("proved" if holds else "refuted")
    shortest = world.shortest(m for m in numbers if "x" in m[0] and numbers[m] not in satisfied)
    assert at_every_message.status == ("proved" if shortest is None else "refuted")
    assert len(at_every_message.counterexample) == (shortest or 0)


@pytest.mark.parametrize(
    ("goal", "status", "length"),
    [
        ("Implies(flagged, EF(not flagged))", "proved", 0),
        ("Implies(flagged, AF(not flagged))", "refuted", 1),
        ("EF(scam)", "proved", 0),
        ("AG(EF(scam))", "refuted", 1),
        ("not EF(flagged and not scam)", "refuted", 2),
        ("EF(flagged and verified)", "refuted", 0),
    ],
)
def test_goals_about_the_future(goal, status, length):
    proof = lt.prove(SCAMS, goal)

    assert (proof.status, len(proof.counterexample)) == (status, length)


def test_a_proof_over_conversations_names_the_lines_that_it_read():
    doc = policy("a b c", "x = once(a)\ny = once(b)\nz = once(c)\nImplies(a, b)")

    proof = lt.prove(doc, "Implies(x, y)")

    assert [span.text for span in proof.lines] == ["x = once(a)", "y = once(b)", "Implies(a, b)"]


def test_numbers_are_related_within_a_message_and_free_between_messages():
    doc = policy("a", "rise = n > 9 and previously(n < 3)\nodd = once(n > 9 and n < 3)", "n:int")

    assert lt.prove(doc, "not odd")
    for goal in ("not rise", "AG(not rise)"):
        assert lt.prove(doc, goal).counterexample == ({"n": 2}, {"n": 10})


def test_each_message_of_a_refuting_conversation_can_be_written():
    proof = lt.prove(SCAMS, "Implies(scam, love)", write=True, model=perfect_model())

    assert [result["M"].split()[1:] for result in proof.messages] == [["love"], ["money"]]
    assert "1. love\n       M: #" in str(proof)


def test_a_long_window_gives_a_long_conversation():
    doc = policy("a", "faded = once(a) and not within(40, a)")

    assert len(lt.prove(doc, "not faded").counterexample) == 41


def test_a_clause_that_is_remembered_to_no_effect_is_idle():
    doc = policy("a b", "x = previously(previously(a)) and (once(b) or historically(not b))")

    assert [each.name for each in lt.lint(doc) if each.code == "idle-clause"] == ["b"]


def test_past_the_limit_the_answer_is_undetermined():
    doc = policy("a", "faded = once(a) and not within(1000000, a)")

    proof = lt.prove(doc, "not faded")

    assert proof.status == "undetermined"
    assert "too many states" in proof.cause
