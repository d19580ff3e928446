"""A DataFrame or a Series is classified like a file, and comes back with its verdicts."""

import pandas as pd
import pytest

import logitext as lt
from tests.policies import perfect_model, policy

DOC = policy("rude", "remove = rude and not admin", "admin")


def classify(data, **options):
    return lt.classify(DOC, data, model=perfect_model(), **options)


def test_a_frame_comes_back_with_its_index_columns_and_types():
    frame = pd.DataFrame(
        {"Text": ["rude", None, "hi"], "admin": False, "remove": [1.5, 2.5, 3.5]}, index=[9, 9, 2]
    )
    before = frame.copy()

    result = classify(frame).to_frame()

    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(result[frame.columns], frame)
    assert result["logitext_remove"].dtype == "boolean"
    assert result["logitext_remove"].tolist() == [True, pd.NA, False]
    assert result["remove_reason"].iloc[2] == "not rude"
    assert result["unknown_cause"].iloc[1] == "`M` is missing"


def test_a_frame_is_iterated_by_row_and_its_columns_can_be_chosen():
    frame = pd.DataFrame([["so rude", "so kind", 0], ["so kind", "so rude", 0]])

    verdicts = classify(frame, columns={"M": 1, "admin": 2})

    assert [verdict["remove"] for verdict in verdicts] == [False, True]
    with pytest.raises(lt.InputError, match="already taken"):
        verdicts.to_frame()


@pytest.mark.parametrize("name", [None, "label", "What did you think?"])
def test_a_series_holds_the_messages_whatever_its_name(name):
    series = pd.Series(["rude", "hi", pd.NA], index=list("abc"), name=name)

    result = classify(series, given={"admin": False}).to_frame()

    assert result["remove"].to_dict() == {"a": True, "b": False, "c": None}


def test_an_empty_frame_gets_the_result_columns():
    assert "remove_reason" in classify(pd.DataFrame({"text": []})).to_frame()


def test_a_doubt_about_the_column_is_put_in_pythons_terms():
    frame = pd.DataFrame({"question": ["how so"], "answer": ["just so"]})

    with pytest.raises(lt.InputError, match=r'columns=\{"M": "COLUMN"\}.*`question` .*`answer`'):
        classify(frame)


@pytest.mark.parametrize("hold", [pd.DataFrame, list, iter])
def test_a_nested_field_is_read_by_its_path(hold):
    parts = [{"type": "text", "text": "so"}, {"type": "text", "text": "rude"}]
    rows = [
        {"text": "hi", "data": {"body": body, "by": {"admin": admin}}}
        for body, admin in [("rude", False), ("rude", True), ("hi", False), (parts, False)]
    ]

    verdicts = classify(hold(rows), columns={"M": "data.body", "admin": "data.by.admin"})

    assert [verdict["remove"] for verdict in verdicts] == [True, False, False, True]


def test_the_message_is_found_inside_a_column_of_objects():
    frame = pd.DataFrame([{"channel": "general", "data": {"text": "rude", "admin": False}}])

    assert classify(frame).to_frame()["remove"].tolist() == [True]


def test_a_column_that_holds_several_messages_in_a_row_needs_a_position():
    frame = pd.DataFrame({"status": ["ok"], "turns": [[{"text": "hi"}, {"text": "rude"}]]})

    with pytest.raises(lt.InputError, match=r"a row has a list of `turns\.text`"):
        classify(frame, columns={"M": "turns.text"})
    (verdict,) = classify(frame, columns={"M": "turns.-1.text"}, given={"admin": False})
    assert verdict["remove"] is True


@pytest.mark.parametrize("hold", [pd.DataFrame, list])
def test_a_number_is_read_in_the_notation_of_its_column(hold):
    doc = policy("rude", "large = amount > 1000", "amount: real")
    rows = [{"text": "hi", "amount": cell} for cell in ["1.500", *["7"] * 40, "1.500,00"]]

    first, *_ = lt.classify(doc, hold(rows), columns={"M": "text"}, model=perfect_model())

    assert first["large"] is True


def test_columns_are_refused_for_plain_texts():
    with pytest.raises(lt.InputError, match="with `columns`, a message is a mapping"):
        list(classify(["hi"], columns={"M": "text"}))
