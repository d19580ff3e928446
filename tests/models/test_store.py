import pickle
import sqlite3
import stat
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import diskcache
import pytest

import logitext as lt
from tests.policies import Recorder, says, source

POLICY = "Be kind. " + source("a b c", "x = a and b and c")
MESSAGES = ["a b c", "a b c again"]


def asked(folder, text=POLICY, judge=says, name="judge", messages=MESSAGES):
    judge = Recorder(judge)
    model = lt.FunctionModel(judge, name=name)
    list(lt.classify(lt.parse(text), messages, model=model, cache=folder))
    return sorted(set(judge.names))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("a and b and c", "AtLeast(c, b, a, 3)", []),
        ("M", "Message", []),
        ("let a =", "let first =", []),
        ("Be kind. ", "Be\n  kind.\n\n```\nTrue\n```\n", []),
        ("it is b", "it really is b", ["b"]),
        ("Be kind.", "Be nice.", ["a", "b", "c"]),
    ],
)
def test_an_edit_asks_only_what_it_changed(tmp_path, old, new, expected):
    asked(tmp_path)
    edited = POLICY.replace(old, new)

    assert (
        asked(tmp_path, edited.replace("x = a", "x = first") if "first" in new else edited)
        == expected
    )


def test_new_logic_asks_the_clauses_that_the_old_did_not_need_and_no_others(tmp_path):
    before = asked(tmp_path, messages=["none of them"])
    after = asked(tmp_path, POLICY.replace(" and ", " or "), messages=["none of them"])

    assert (len(before), sorted(before + after)) == (1, ["a", "b", "c"])


def test_another_model_is_asked_anew(tmp_path):
    asked(tmp_path)

    assert asked(tmp_path, name="other") == ["a", "b", "c"]


def test_an_unknown_is_never_stored(tmp_path):
    asked(tmp_path, judge=lambda question: None if question.name == "b" else True)

    assert asked(tmp_path) == ["b"]


def test_a_model_with_no_name_leaves_nothing_on_disk(tmp_path):
    asked(tmp_path / "store", name=None)

    assert not (tmp_path / "store").exists()


def test_answers_given_before_a_crash_are_kept(tmp_path):
    with pytest.raises(ZeroDivisionError):
        asked(tmp_path, judge=lambda q: q.name != "c" or 1 / 0, messages=MESSAGES[:1])

    assert asked(tmp_path, messages=MESSAGES[:1]) == ["c"]


def test_the_store_is_private_and_never_evicts(tmp_path):
    asked(tmp_path / "store")

    for path in (tmp_path / "store", *(tmp_path / "store").iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    assert diskcache.Cache(tmp_path / "store").eviction_policy == "none"


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_in_the_store_is_not_loaded(tmp_path):
    asked(tmp_path)
    with sqlite3.connect(tmp_path / "cache.db") as database:
        planted = (diskcache.core.MODE_PICKLE, pickle.dumps(Trap(tmp_path / "sprung")))
        database.execute("update Cache set mode = ?, value = ? where key like 'a:%'", planted)

    assert asked(tmp_path) == ["a", "b", "c"]
    assert not (tmp_path / "sprung").exists()


def test_a_newer_or_damaged_store_is_refused_with_the_cause(tmp_path):
    diskcache.Cache(tmp_path / "newer").set("format", 99)
    (tmp_path / "cache.db").write_bytes(b"not a database" * 100)

    with pytest.raises(lt.StoreError, match="has format 99"):
        asked(tmp_path / "newer")
    with pytest.raises(lt.StoreError, match="damaged"):
        asked(tmp_path)


MANY = [f"a b c {number}" for number in range(150)]


def ask_one_leaf(folder, leaf):
    return asked(folder, "Be kind. " + source(leaf), messages=MANY)


def test_processes_that_write_the_same_records_lose_nothing(tmp_path):
    with ProcessPoolExecutor(3, get_context("spawn")) as processes:
        assert list(processes.map(ask_one_leaf, [tmp_path] * 3, "abc")) == [["a"], ["b"], ["c"]]

    assert asked(tmp_path, messages=MANY) == []
