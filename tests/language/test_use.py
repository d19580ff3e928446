import pickle

import pytest

import logitext as lt
from tests.policies import Recorder, says

GROUPS = """```(T:str, adult)```
Shared words. {{let race = [[it mentions race]] where "it" is T}} {{let slur = [[it has a slur]]}}
{{let spare = [[it is spare]]}}
```
protected = race and adult
Implies(slur, race)
```"""
MAIN = """```(M:str, adult)
use "shared/groups.lt" as groups
remove = groups.protected and rude
```
Our words. {{let rude = [[it is rude]]}}"""


@pytest.fixture
def load(tmp_path):
    def load(main=MAIN, **others):
        (tmp_path / "policy" / "shared").mkdir(parents=True, exist_ok=True)
        for name, text in {"groups": GROUPS, **others}.items():
            (tmp_path / "policy" / "shared" / f"{name}.lt").write_text(text)
        (tmp_path / "policy" / "main.lt").write_text(main)
        return lt.load(tmp_path / "policy" / "main.lt")

    return load


def test_a_policy_takes_only_what_it_reads_and_what_constrains_that(load):
    doc = pickle.loads(pickle.dumps(load()))
    row = {"M": "rude groups.race", "adult": True}

    assert set(doc.leaves) == {"rude", "groups.race", "groups.slur"}
    assert (doc.texts, doc.inputs, doc.outputs) == (("M",), ("adult",), ("remove",))
    assert list(lt.classify(doc, [row], model=lt.FunctionModel(says))) == [{"remove": True}]


def test_a_shared_clause_keeps_its_context_and_its_stored_answers(load):
    judge = Recorder()
    model = lt.FunctionModel(judge, name="judge")
    lt.check(lt.parse(GROUPS), {"T": "hello", "adult": True}, model=model)

    lt.check(load(), {"M": "hello", "adult": True}, model=model)

    assert [(q.name, q.context) for q in judge.calls[3:]] == [("rude", "Our words. …")]


def test_a_file_that_is_reached_two_ways_gives_one_set_of_clauses(load):
    main = MAIN.replace(
        "remove =", 'use "shared/other.lt" as other\nsame = other.race == groups.race\nx ='
    )
    doc = load(main, other='```(T:str)\nuse "groups.lt" as g\nrace = g.race\n```')

    assert lt.check(doc, {"M": "hi", "same": False}, model=lt.FunctionModel()).status == "unsat"


def test_editing_a_used_file_changes_the_policys_hash(load):
    assert load().digest != load(groups=GROUPS.replace("a slur", "slurs")).digest


def test_a_mistake_points_into_the_file_that_has_it(load):
    with pytest.raises(lt.DocumentError) as caught:
        load(groups=GROUPS.replace("race and adult", "rase and adult"))

    (mistake,) = caught.value.diagnostics
    assert (mistake.span.source.name[-9:], mistake.span.line) == ("groups.lt", 5)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("../outside.lt", "leads out of"),
        ("link.lt", "leads out of"),
        ("shared/notes.json", "only an `.lt` file"),
        ("shared/missing.lt", "No such file"),
        ("main.lt", "use each other"),
    ],
)
def test_a_path_that_cannot_be_used_is_one_mistake(load, tmp_path, path, message):
    load()
    (tmp_path / "outside.lt").write_text(GROUPS)
    (tmp_path / "policy" / "link.lt").symlink_to(tmp_path / "outside.lt")

    with pytest.raises(lt.DocumentError, match=message) as caught:
        load(MAIN.replace("shared/groups.lt", path))

    assert len(caught.value.diagnostics) == 1


def test_a_parsed_string_reads_no_files_unless_it_is_given_a_folder(load, tmp_path):
    load()

    assert lt.parse(MAIN, folder=tmp_path / "policy").outputs == ("remove",)
    with pytest.raises(lt.DocumentError, match="needs a `folder`"):
        lt.parse(MAIN)
