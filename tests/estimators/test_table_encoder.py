import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from quadlearn import TableEncoder
from quadlearn.io import limits


@parametrize_with_checks([TableEncoder()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_set_output_transform,
    ],
)
def test_feature_name_contract(check):
    check("TableEncoder", TableEncoder())


def columns():
    rng = np.random.default_rng(0)
    return {
        "age": [None if k % 7 == 0 else int(v) for k, v in enumerate(rng.integers(18, 80, 60))],
        "city": rng.choice(["Oslo", "Paris", "Rome"], 60).tolist(),
    }


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pl.DataFrame, lambda c: pd.DataFrame(c).convert_dtypes()]
)
def test_matches_scikit_learn(make):
    frame = pd.DataFrame(columns())
    filled = SimpleImputer(strategy="median").fit_transform(frame[["age"]])
    expected = np.c_[filled, OneHotEncoder().fit_transform(frame[["city"]]).toarray()]
    np.testing.assert_array_equal(TableEncoder().fit_transform(make(columns())), expected)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_set_output(library):
    out = TableEncoder().set_output(transform=library).fit_transform(pd.DataFrame(columns()))
    assert type(out).__module__.startswith(library)
    assert list(out.columns) == ["age", "city=Oslo", "city=Paris", "city=Rome"]


def test_columns_are_found_by_name_and_rules_come_from_training_rows():
    train = pd.DataFrame({"Home Town": list("aabbc"), "x": [1, 2, 3, 4, 50]})
    encoder = TableEncoder().fit(train)
    assert encoder.get_feature_names_out().tolist()[2] == "Home Town=(other)"
    new = pl.DataFrame({"X": [None, 900], "extra": [0, 0], "home_town ": ["unseen", " B."]})
    np.testing.assert_array_equal(encoder.transform(new), [[0, 0, 1, 3], [0, 1, 0, 900]])
    with pytest.raises(ValueError, match="lacks 1 column that the model needs: 'x'"):
        encoder.transform(train[["Home Town"]])


def test_what_is_set_aside_is_reported_and_not_needed_again():
    n = 60
    frame = pd.DataFrame(
        {
            "n": np.arange(n),
            "customerId": np.arange(n) * 977 + 10_000,
            "name": [f"person {k}" for k in range(n)],
            "when": pd.date_range("2024-01-01", periods=n, tz="UTC"),
            "written": [f"{k % 3 + 1}.02.2024" for k in range(n)],
            "nothing": [None] * n,
            "income": np.arange(n) * 977 + 10_000,
        }
    )
    encoder = TableEncoder().fit(frame)
    assert encoder.feature_sources_ == ("income",)
    assert all(repr(name) in " ".join(encoder.notes_) for name in frame.columns[:-1])
    assert encoder.transform(frame[["income"]]).shape == (n, 1)
    forced = TableEncoder(numeric=["n"], categorical=["written"], drop=["income"]).fit(frame)
    assert forced.feature_sources_ == ("n", "written", "written", "written")


def test_dates_stored_as_numbers_are_known_by_name_and_range_together():
    days = np.arange(30) * 7.0
    dates = {"Signup date": 45_000 + days, "dueDate": 20_240_101 + days % 28}
    dates |= {"created_at": 1.7e9 + days, "timestamp": 1.7e12 + days}
    amounts = {"spend_to_date": 45_000 + days, "updates": 45_000 + days, "date": days}
    encoder = TableEncoder().fit(pd.DataFrame(dates | amounts))
    assert encoder.feature_sources_ == tuple(amounts)
    assert "stored as numbers" in encoder.notes_[0]
    assert TableEncoder(numeric="dueDate").fit(pd.DataFrame(dates)).feature_sources_ == ("dueDate",)


@pytest.mark.parametrize("cell", ["oops", "1_000", "12 kg", "inf", "1,5", "2024-01-01"])
def test_a_stray_cell_is_named(cell):
    cells = [f"{k}.5" for k in range(100)]
    encoder = TableEncoder().fit(pd.DataFrame({"x": cells}))
    cells[41] = cell
    with pytest.raises(ValueError, match=f"row 41, column 'x': '{cell}'"):
        TableEncoder().fit(pd.DataFrame({"x": cells}))
    with pytest.raises(ValueError, match=f"row 41, column 'x': '{cell}'"):
        encoder.transform(pd.DataFrame({"x": cells}))


def test_levels_that_are_partly_numbers_are_categories():
    encoder = TableEncoder().fit(pd.DataFrame({"doors": ["2", "3", "4", "5more"] * 10}))
    np.testing.assert_array_equal(
        encoder.transform(pd.DataFrame({"doors": [3.0, 4.0]})), [[0, 1, 0, 0], [0, 0, 1, 0]]
    )


def test_case_and_declared_categories():
    frame = pd.DataFrame({"g": list("aaAAbb"), "code": pd.Categorical([1, 1, 2, 2, 3, 3])})
    assert TableEncoder().fit_transform(frame).shape == (6, 5)
    assert TableEncoder(case_sensitive=True).fit_transform(frame).shape == (6, 6)


def test_max_categories_keeps_the_most_frequent():
    frame = pd.DataFrame({"g": [level for k, level in enumerate("abcde") for _ in range(k + 2)]})
    names = TableEncoder(max_categories=2).fit(frame).get_feature_names_out()
    assert names.tolist() == ["g=d", "g=e", "g=(other)"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop": ["nope"]}, "'nope', which is not a column"),
        ({"drop": "age", "numeric": [0]}, "both drop and numeric"),
        ({"drop": ["age", "city"]}, "No column is left"),
        ({"min_frequency": 0}, "min_frequency"),
        ({"numeric": ["city"]}, "column 'city'.*not a number"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder(**options).fit(pd.DataFrame(columns()))


def test_an_encoding_too_large_for_memory_is_refused_before_it_is_made(monkeypatch):
    encoder = TableEncoder().fit(np.eye(100))
    monkeypatch.setattr(limits, "memory_limit", lambda: 2**27)
    with pytest.raises(ValueError, match="GiB of memory"):
        encoder.transform(np.broadcast_to(0.0, (10**6, 100)))
