"""Whole points, and the reasons that count against a row."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

import quadlearn as ql
from tests.gam.conftest import loan_table

pytestmark = pytest.mark.filterwarnings("ignore::quadlearn.TableWarning")
X, SCORE = loan_table(1500)
X, Y = X[["debt", "months", "city"]], np.where(SCORE > 0.5, "bad", "good")


@cache
def binned(**settings):
    return ql.QuadraticGAMClassifier(bins=4, special={"months": [-7, -8]}, **settings).fit(X, Y)


def every_row(card):
    """One row for each combination of bins, with the names of its bins."""
    lines = pd.DataFrame(card)
    cells = {
        name: [
            (
                line.bin,
                line.bin
                if name == "city"
                else np.clip(line.lower, -6, None)
                if line.lower != line.upper
                else line.lower,
            )
            for line in lines[lines.column == name].itertuples()
        ]
        for name in X
    }
    combinations = np.array(list(product(*cells.values())), object)
    return (pd.DataFrame(combinations[..., k], columns=X.columns) for k in (0, 1))


@pytest.mark.parametrize("interactions", [(), (("debt", "city"),)])
def test_points_follow_the_odds_within_the_stated_rounding(interactions):
    model = binned(interactions=interactions)
    card = ql.scorecard(model, points=700, odds=20, pdo=15)
    bins, rows = every_row(card)
    points = {(line.column, line.bin): line.points for line in card}
    totals = sum(
        np.array([points[":".join(term), " and ".join(own)] for own in bins[list(term)].to_numpy()])
        for term in model.term_names_
    )
    bad, good = model.predict_proba(rows).T
    errors = np.abs(totals - 700 - 15 * np.log2(good / bad / 20))
    assert card.positive == "bad"
    assert errors.max() <= card.rounding_error + 1e-9 <= len(model.term_names_) / 2
    assert interactions or errors.max() == pytest.approx(card.rounding_error)
    assert all(type(line.points) is int for line in card)


def test_the_other_class_turns_the_points_round():
    good, bad = (
        pd.DataFrame(ql.scorecard(binned(degree=1), 0, 1, positive=each))
        for each in ("good", "bad")
    )
    assert (good.points == -bad.points).all()


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (ql.QuadraticGAMClassifier(bins={"debt": 3}), Y, "these are curves: 'months'.*bins=8"),
        (ql.TableModel(ql.QuadraticClassifier(degree=1)), Y, "bins=8"),
        (ql.QuadraticGAMRegressor(bins=3), SCORE, "two classes"),
    ],
)
def test_another_model_is_refused(model, y, message):
    with pytest.raises(ValueError, match=message):
        ql.scorecard(model.fit(X[:300], y[:300]))


def test_reasons_against_a_class_all_push_away_from_it():
    shares = binned(degree=1).contributions(X[:50])
    for row, values in enumerate(shares.values):
        against_good, against_bad = (
            shares.reasons(row, 4, against=each) for each in ("good", "bad")
        )
        assert [each.contribution for each in against_good] == sorted(values[values < 0])
        assert [each.contribution for each in against_bad] == sorted(values[values > 0])[::-1]
    with pytest.raises(ValueError, match="'fine'"):
        shares.reasons(0, against="fine")


def test_with_more_classes_the_reasons_need_that_classes_scores():
    model = ql.QuadraticGAMClassifier(degree=1).fit(X, np.digitize(SCORE, [-1, 0.5]))
    assert all(
        each.contribution < 0 for each in model.contributions(X[:1], 2).reasons(0, against=2)
    )
    with pytest.raises(ValueError, match=r"contributions\(X, output=2\)"):
        model.contributions(X[:1], 0).reasons(0, against=2)
