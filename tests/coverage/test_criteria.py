"""Every criterion, confirmed by a checker that works from the truth table alone."""

import itertools
import random
import warnings

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import logitext as lt
from tests.policies import documents, perfect_model, policy, says


@st.composite
def requests(draw):
    generated = draw(documents())
    assume(generated.table)
    row = draw(st.sampled_from(generated.table))
    names = draw(st.lists(st.sampled_from(sorted(row)), max_size=1))
    return generated, {name: row[name] for name in names}


def suite(generated, values, criterion, **options):
    """The rows that a complete cover yields, each checked to be allowed and true to its text."""
    cover = lt.check(generated.doc, values, cover=criterion, model=perfect_model(), **options)
    with warnings.catch_warnings(action="error"):
        results = list(cover)
    rows = [{name: result[name] for name in generated.table[0]} for result in results]
    for result, row in zip(results, rows, strict=True):
        assert row in generated.rows(values)
        assert set(result["M"].split()[1:]) == {leaf for leaf in generated.leaves if row[leaf]}
    assert len({tuple(row.values()) for row in rows}) == len(rows) == len(cover.report.cases)
    return rows, cover.report


@given(requests())
def test_all_yields_each_allowed_assignment_once(request):
    generated, values = request

    rows, report = suite(generated, values, "all")

    assert len(rows) == len(generated.rows(values)) == report.covered == report.possible


@given(requests(), st.integers(1, 3))
def test_t_way_shows_every_combination_that_any_row_has(request, strength):
    generated, values = request
    free = [atom for atom in generated.atoms if atom in generated.leaves or atom not in values]

    rows, report = suite(generated, values, "pairwise", strength=strength)

    def shown(rows):
        sets = list(itertools.combinations(free, min(strength, len(free))))
        return {tuple((name, row[name]) for name in names) for row in rows for names in sets}

    assert shown(rows) == shown(generated.rows(values))
    assert report.covered == len(shown(rows))


@given(requests())
def test_regions_partition_each_output_and_each_has_a_message(request):
    generated, values = request

    rows, report = suite(generated, values, "regions")

    for output in generated.doc.outputs:
        regions = [t for t in report.targets if t.label.startswith(f"{output}=")]
        for row in generated.rows(values):
            (region,) = [target for target in regions if is_in(row, target.label)]
            assert region.label.startswith(f"{output}={str(row[output]).lower()}:")
            assert is_in(rows[region.cases[0] - 1], region.label)


def is_in(row, label):
    conditions = label.partition(": ")[2].replace(", ", " and ")
    return conditions == "always" or eval(conditions, {}, row)


@given(requests())
def test_mcdc_has_a_pair_for_every_leaf_and_output_that_can_have_one(request):
    generated, values = request
    doc = generated.doc

    def linked(atom):
        group = {atom}
        for _ in generated.atoms:
            for rule in doc.constraints:
                names = set(doc.expand(rule.formula).names)
                group |= names if names & group else set()
        return group

    def decided(rows):
        return {
            (atom, output)
            for one, other in itertools.combinations(rows, 2)
            for changed in [{atom for atom in generated.atoms if one[atom] != other[atom]}]
            for atom in changed
            for output in doc.outputs
            if one[output] != other[output] and changed <= linked(atom)
        }

    def swapped(row, other, atom):
        atoms = {each: (other if each in linked(atom) else row)[each] for each in generated.atoms}
        (found,) = generated.rows(values | atoms)
        return found

    if possible := decided(generated.rows(values)):
        rows, report = suite(generated, values, "mcdc")
        pairs = {tuple(t.label.split(" decides ")): t.cases for t in report.targets if t.cases}
        assert pairs.keys() == possible
        assert report.covered == report.possible == len(possible)
        for (atom, output), cases in pairs.items():
            one, other = (rows[number - 1] for number in cases)
            new_one, new_other = swapped(one, other, atom), swapped(other, one, atom)
            assert (atom, output) in decided([one, new_one]) & decided([other, new_other])
            assert one[output] != other[output]
            assert new_one[output] == other[output] or new_other[output] == one[output]
    else:
        with pytest.raises(lt.Unsatisfiable):
            suite(generated, values, "mcdc")


@pytest.mark.filterwarnings("ignore::logitext.IncompleteCover")
@pytest.mark.parametrize(
    ("code", "messages", "is_pair"),
    [
        ("x = a or b and c", ["a b", "c"], True),
        ("x = a or b and c", ["a b c", "c"], False),
        ("x = a != b", ["a", "b"], False),
        ('x = "high" if a else "mid" if b else "low"', ["a b", "none"], True),
        (
            'n = (2 if b else 1) + (0 if a else 1)\nx = "r" if n > 2 else "q" if n > 1 else "p"',
            ["a", "b"],
            False,
        ),
    ],
)
def test_only_masked_leaves_may_differ_within_a_pair(code, messages, is_pair):
    model = lt.FunctionModel(says, lambda _: lt.Unknown("no", refused=True))

    list(cover := lt.check(policy("a b c", code), cover="mcdc", model=model, seed_with=messages))

    (target,) = [each for each in cover.report.targets if each.label == "a decides x"]
    assert (target.status == "covered") is is_pair


def read_once(rng, names):
    if len(names) == 1:
        return rng.choice(["", "not "]) + names[0]
    parts = rng.randint(2, min(3, len(names)))
    cuts = [0, *sorted(rng.sample(range(1, len(names)), parts - 1)), len(names)]
    terms = ", ".join(read_once(rng, names[a:b]) for a, b in itertools.pairwise(cuts))
    shapes = ["And({})", "Or({})", "Not(Or({}))", "AtLeast({}, 2)"]
    return rng.choice([*shapes, "Xor({})" if parts == 2 else "If({})"]).format(terms)


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 14), st.sampled_from([1, 8]))
def test_mcdc_needs_at_most_two_messages_for_each_leaf_that_is_read_once(seed, size, width):
    leaves = [f"c{number}" for number in range(size)]
    doc = policy(leaves, f"x = {read_once(random.Random(seed), leaves)}")

    list(cover := lt.check(doc, cover="mcdc", model=perfect_model(concurrency=width)))

    assert cover.report.covered == size
    assert len({number for target in cover.report.targets for number in target.cases}) <= 2 * size


@pytest.mark.parametrize("width", [1, 3, 16])
def test_pairwise_packs_the_combinations_of_twenty_free_leaves_into_few_messages(width):
    doc = policy([f"c{number}" for number in range(20)])

    cover = lt.check(doc, cover="pairwise", model=perfect_model(concurrency=width))

    assert len(list(cover)) <= 24
    assert cover.report.covered == 4 * 190


def test_constraints_add_few_messages_to_a_pairwise_cover():
    rules = "\n".join(f"Implies(c{n}, c{n + 2})" for n in range(0, 60, 10))
    doc = policy([f"c{number}" for number in range(60)], rules)

    assert len(list(lt.check(doc, cover="pairwise", model=perfect_model()))) <= 20


@pytest.mark.filterwarnings("ignore::logitext.IncompleteCover")
@given(requests(), st.sampled_from(["all", "regions", "pairwise"]), st.integers(0, 60))
def test_the_report_accounts_for_every_target_however_the_run_ends(request, criterion, budget):
    generated, values = request
    rng, numbers = random.Random(budget), itertools.count()

    def erratic(brief):
        true = [name for name, wanted in brief.wanted.items() if wanted and rng.random() < 0.7]
        outcomes = [
            None,
            lt.Unknown("no", refused=True),
            *[f"#{next(numbers)} {' '.join(true)}"] * 8,
        ]
        return rng.choice(outcomes)

    model = lt.FunctionModel(lambda q: q.name in q.texts["M"].split(), erratic)
    cover = lt.check(generated.doc, values, cover=criterion, model=model, max_requests=4 * budget)
    rows = [{name: result[name] for name in generated.table[0]} for result in cover]

    _, complete = suite(generated, values, criterion)
    assert all(row in generated.rows(values) for row in rows)
    assert min(cover.report.counts.values()) >= 0
    assert (cover.report.total, cover.report.possible) == (complete.total, complete.possible)
    assert cover.usage.requests <= 4 * budget
