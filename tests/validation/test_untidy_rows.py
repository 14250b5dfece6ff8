"""Rows as a validator really has them."""

import numpy as np
import pandas as pd
import pytest

import quadlearn as ql
from tests.validation.conftest import applicants, policies
from tests.validation.test_figures import REGIONS, X, Y, frequency, model

EAST = REGIONS == "east"


@pytest.mark.parametrize("absent", [None, np.nan, pd.NA])
def test_a_missing_outcome_is_no_class(absent):
    y = Y.astype(object)
    y[EAST] = absent
    with pytest.warns(UserWarning, match=f"Skipped {EAST.sum()} rows with no outcome"):
        found = ql.validate(model(), X, y)
    assert found.scores == ql.validate(model(), X[~EAST], Y[~EAST]).scores
    with pytest.raises((ValueError, TypeError)):
        model().score(X, y)


def test_an_unknown_label_is_named():
    with pytest.warns(UserWarning, match="lacks, such as 'open'"):
        ql.validate(model(), X, np.where(EAST, "open", Y))


def test_the_positive_class_does_not_depend_on_the_sample():
    most_bad = (Y == "bad") | (np.arange(len(Y)) % 5 == 0)
    assert ql.validate(model(), X[most_bad], Y[most_bad]).positive == "bad"
    assert ql.drift(model(), X).label == "bad"


def test_a_baseline_with_gaps_is_compared_where_it_has_none():
    old = np.where(EAST, np.nan, 1 / (1 + np.exp(1 - X.debt)))
    found = ql.validate(model(), X, Y, baseline=old).baseline
    expected = ql.validate(model(), X[~EAST], Y[~EAST], baseline=old[~EAST]).baseline
    assert (found.differences, expected.cautions) == (expected.differences, ())
    assert found.cautions == (f"The baseline has no prediction for {EAST.sum()} rows.",)


def test_a_baseline_of_the_other_class_or_of_rates_is_noticed():
    assert "other class" in str(ql.validate(model(), X, Y, baseline=model().predict_proba(X)[:, 1]))
    rows, counts, exposure = policies(3000, 1)
    for factor, is_rate in ((1, True), (exposure, False)):
        old = frequency().predict(rows) * factor
        found = ql.validate(frequency(), rows, counts, exposure=exposure, baseline=old)
        assert ("hold rates" in str(found)) == is_rate


def test_groups_are_read_as_levels_and_dates_are():
    def names(by):
        return [group.name for group in ql.validate(model(), X, Y, by=by).groups]

    assert names(np.resize(["North", "North", "north ", "NA", ""], 3000)) == ["(missing)", "North"]
    days = names(pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(3000), "D")))
    assert (len(days), days[0]) == (10, "2020-01-01 to 2020-10-26")


def test_one_of_many_classes_taken_for_another_is_found():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(6000, 2))
    y = np.argmax(np.c_[rows[:, 0], -rows[:, 0], rows[:, 1]] + rng.gumbel(size=(6000, 3)), axis=1)
    fitted = ql.QuadraticGAMClassifier(degree=1).fit(rows[:3000], y[:3000])
    assert not ql.validate(fitted, rows[3000:], y[3000:], by=REGIONS).findings
    wrong = np.where(EAST & (y[3000:] == 0), 1, y[3000:])
    assert "is east" in ql.validate(fitted, rows[3000:], wrong, by=REGIONS).findings[0].text


def test_very_uneven_weights_raise_few_alarms():
    alarms = 0
    for seed in range(20):
        (rows, y, _), weights = (
            applicants(4000, seed),
            np.random.default_rng([1, seed]).lognormal(0, 1.5, 4000),
        )
        fitted = ql.QuadraticGAMClassifier(degree=1).fit(rows[:2000], y[:2000], weights[:2000])
        alarms += bool(
            ql.validate(fitted, rows[2000:], y[2000:], sample_weight=weights[2000:]).findings
        )
    assert alarms <= 1
