"""What the GAM learns, and how it treats odd cells."""

import logging

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import entropy
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold

from benchmarks.data import planted
from quadlearn import (
    QuadraticClassifier,
    QuadraticClassifierCV,
    QuadraticGAMClassifier,
    QuadraticGAMRegressor,
    QuadraticRegressor,
    QuadraticRegressorCV,
    TableEncoder,
    TableModel,
)

PINNED = {"penalty": "nuclear", "alpha": 1e-3, "smoothing": 1e-3}


@pytest.fixture(scope="module")
def fitted(table):
    return QuadraticGAMRegressor().fit(*table(800))


def test_it_finds_the_bend_the_step_the_empty_cells_and_the_interaction(table, fitted):
    X, y = table(seed=1)
    assert fitted.score(X, y) > 0.95  # The noise leaves 0.975.
    assert fitted.relative_gap_ <= 1e-4
    assert TableModel(QuadraticRegressorCV(cv=2)).fit(*table(800)).score(X, y) < 0.7
    pair = fitted.top_interactions(1)[0]
    assert (pair.first, pair.second.split("=")[0]) == ("hour", "city")


def test_the_polynomial_and_the_contributions_are_exact(table, fitted):
    X = table(30, seed=2)[0]
    X.loc[0, "city"], X.loc[1, "hour"] = "Lima", np.nan
    hats, (A, w, b) = fitted.encoder_.transform(X), fitted.polynomial()
    assert hats.shape[1] == len(fitted.encoder_.get_feature_names_out())
    np.testing.assert_allclose(((hats @ A) * hats).sum(axis=1) + hats @ w + b, fitted.predict(X))
    np.testing.assert_allclose(fitted.estimator_.predict(hats), fitted.predict(X))
    for background in (None, X[:9]):
        shares = fitted.contributions(X, background=background)
        assert shares.feature_names == ("hour", "income", "city")
        np.testing.assert_allclose(shares.scores, fitted.predict(X))


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
@pytest.mark.parametrize("n_levels", [3, 90])
def test_a_new_level_scores_as_the_average_of_the_levels(table, penalty, n_levels):
    X, y = table()
    X["city"] += (np.arange(400) % (n_levels // 3)).astype(str)
    model = QuadraticGAMRegressor(**PINNED | {"penalty": penalty}).fit(X, y)
    for row in (0, 1):
        everywhere = X.assign(hour=X.hour[row], income=X.income[row])
        new = model.predict(everywhere[:1].assign(city="Lima"))[0]
        assert new == pytest.approx(model.predict(everywhere).mean(), abs=1e-9)


def test_an_empty_cell_where_training_had_none_scores_near_the_average(table, fitted):
    X = table(800)[0].assign(income=3.0, city="Oslo")
    empty = fitted.predict(X[:1].assign(hour=np.nan))[0]
    assert empty == pytest.approx(fitted.predict(X).mean(), abs=0.02)


def test_no_finite_input_gives_a_wild_prediction(table, fitted):
    X = table(800)[0]
    for far, end in ((1e308, X.hour.max()), (-1e308, X.hour.min()), (25, X.hour.max())):
        assert fitted.predict(X[:5].assign(hour=far)) == pytest.approx(
            fitted.predict(X[:5].assign(hour=end))
        )


def spoiled():
    X = np.random.default_rng(0).normal(size=(1600, 5))
    y = X[:, 0] * X[:, 1] + 0.5 * X[:, 2] > 0
    X[2:5, 0] = 99999
    return X[:800], y[:800], X[800:], y[800:]


def test_a_few_wrong_cells_do_no_harm():
    X, y, X_new, y_new = spoiled()
    assert QuadraticGAMClassifier().fit(X, y).score(X_new, y_new) > 0.95


@pytest.mark.parametrize("model", [QuadraticClassifier(), QuadraticClassifierCV(cv=2, alphas=1)])
def test_the_plain_model_warns_of_them(model):
    X, y, *_ = spoiled()
    with pytest.warns(UserWarning, match="such as 99999, set the scale of the feature 'a'"):
        model.fit(pd.DataFrame(X, columns=list("abcde")), y)


@pytest.mark.filterwarnings("error")
def test_tails_rare_indicators_and_rows_of_no_weight_are_not_warned_of():
    rng = np.random.default_rng(0)
    X = np.c_[rng.lognormal(size=6000), np.arange(6000) == 3, rng.normal(size=(6000, 2))]
    X[0, 2] = 1e6
    assert QuadraticRegressor().fit(X, X[:, 3], np.arange(6000) > 0).converged_


def test_thousands_of_levels_each_get_their_effect():
    rng = np.random.default_rng(0)
    shop, effects, x = (
        rng.integers(2000, size=14_000),
        rng.normal(size=2000),
        rng.normal(size=14_000),
    )
    X = pd.DataFrame({"shop": [f"s{k}" for k in shop], "x": x.round(1)})
    y = effects[shop] + np.abs(x) + 0.3 * rng.normal(size=14_000)
    model = QuadraticGAMRegressor().fit(X[:12_000], y[:12_000])
    assert model.score(X[12_000:], y[12_000:]) > 0.88
    assert model.relative_gap_ <= 1e-4


def test_a_step_at_a_value_that_many_rows_share_is_sharp():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(4000) < 0.01, 0.5, rng.random(4000))
    model = QuadraticGAMRegressor(degree=1).fit(
        x[:, None], (x == 0.5) + 0.1 * rng.normal(size=4000)
    )
    assert model.predict([[0.498], [0.5], [0.502]]) == pytest.approx([0, 1, 0], abs=0.15)


def test_a_low_rank_form_of_many_columns_is_found_on_the_lines():
    X, y = planted(5000, 100, noise=0)
    model = QuadraticGAMClassifier().fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) >= 0.88
    assert (model.best_params_["coordinates"], model.rank_.tolist()) == ("lines", [4])


def test_auto_finds_a_product_of_three_columns_which_pairs_cannot():
    X = np.random.default_rng(0).uniform(-1, 1, size=(700, 3)).round(1)
    y = 3 * X.prod(axis=1) + 0.1 * np.random.default_rng(1).normal(size=700)
    pairs, auto = (QuadraticGAMRegressor(degree=d, cv=2).fit(X[:400], y[:400]) for d in (2, "auto"))
    assert pairs.score(X[400:], y[400:]) < 0.4
    assert auto.score(X[400:], y[400:]) > 0.9
    assert auto.best_params_["degree"] > 2


@pytest.mark.parametrize(
    ("allowed", "found"),
    [(["hour", 2], True), (["income", "city"], False), (0, False), ([], False), (3, True)],
)
def test_only_the_columns_named_interact(table, allowed, found):
    model = QuadraticGAMRegressor(**PINNED, interactions=allowed).fit(*table())
    A, sources = model.polynomial()[0], np.array(model.encoder_.feature_sources_)
    assert A[sources == "hour"].any() == found
    assert (model.score(*table(seed=1)) > 0.9) == found


def test_validation_does_not_flatter_a_target_of_pure_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 30)), rng.integers(2, size=300)
    model = QuadraticGAMClassifier().fit(X, y)
    assert model.best_score_ < 0.02
    assert log_loss(y, model.predict_proba(rng.normal(size=(300, 30)))) < 0.72


def test_class_weights_groups_scorers_and_threads(table):
    X, y = table(300)
    rare, seen = y > 2.6, []
    model = QuadraticGAMClassifier(
        degree=1, cv=GroupKFold(3), scoring=lambda m, X, y: seen.append(len(y)) or m.score(X, y)
    )
    plain = clone(model).fit(X, rare, groups=np.arange(300) // 100)
    assert set(seen) == {100}
    balanced = QuadraticGAMClassifier(degree=1, class_weight="balanced").fit(X, rare)
    assert balanced.predict(X)[rare].mean() > plain.predict(X)[rare].mean()
    one, two = (QuadraticGAMRegressor(cv=2, n_jobs=n).fit(X, y).predict(X) for n in (1, 2))
    np.testing.assert_allclose(one, two, atol=0.01)


@pytest.mark.parametrize("pins", [{}, {"degree": 3}, {"alpha": 0.01}])
def test_with_no_time_there_is_still_a_proved_model(table, pins, caplog):
    with caplog.at_level(logging.INFO, "quadlearn"):
        model = QuadraticGAMRegressor(max_time=1e-9, **pins).fit(*table(150))
    assert len(model.cv_results_["params"]) == 1
    assert model.converged_
    assert pins.items() <= model.best_params_.items()
    assert caplog.messages[0].startswith("search: weighing the curves")


def test_a_large_table_is_searched_on_a_sample_and_fitted_whole(tune, table):
    tune(chosen_rows=300)
    X, y = table(3000)
    model = QuadraticGAMRegressor().fit(X, y)
    assert model.smoothing_ < QuadraticGAMRegressor().fit(X[:300], y[:300]).smoothing_ / 4
    assert model.score(*table(seed=1)) > 0.96


@pytest.mark.parametrize(
    "X", [np.ones((20, 2)), np.eye(20)[:, :1] * 1e300, np.arange(20.0)[:, None] * 1e-310]
)
@pytest.mark.parametrize("y", [np.full(20, 3.0), np.arange(20.0) * 1e100])
def test_degenerate_tables_give_predictions_inside_the_targets_range(X, y):
    predictions = QuadraticGAMRegressor().fit(X, y).predict(X)
    assert np.abs(predictions - y.mean()).max() <= 0.6 * np.ptp(y)


def test_an_encoder_says_how_columns_are_read(table):
    X, y = table()
    reading = TableEncoder(drop=["income"])
    for model in (
        QuadraticGAMRegressor(**PINNED, encoder=reading),
        TableModel(QuadraticGAMRegressor(**PINNED), encoder=reading),
    ):
        assert set(model.fit(X, y).encoder_.feature_sources_) == {"hour", "city"}
        assert model.predict(X[["city", "hour"]]).shape == (400,)


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({}, sparse.eye_array(20, format="csr"), "sparse rows. Use QuadraticClassifierCV"),
        ({}, np.ones((20, 501)), "501 columns .* QuadraticClassifierCV"),
        ({"loss": "hinge"}, np.eye(20), "loss must be one of 'logistic', 'smooth_hinge'"),
        ({"degree": 5}, np.eye(20), "degree must be"),
        ({"smoothing": 0}, np.eye(20), "smoothing must be"),
        ({"interactions": ["age"]}, np.eye(20), "interactions names 'age'"),
        ({"interactions": [(0, 1), 2]}, np.eye(20), "either single columns"),
        ({"interactions": -1}, np.eye(20), "interactions, unless"),
    ],
)
def test_what_it_cannot_take_is_named(settings, X, message):
    with pytest.raises(ValueError, match=message):
        QuadraticGAMClassifier(**settings).fit(X, np.arange(20) % 2)


def test_a_row_that_a_classifier_gets_badly_wrong_counts_in_full():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (900, 1))
    y, train, test = X[:, 0] > 0, np.arange(600), np.arange(600, 900)
    X[-1], y[-1] = 0.9, False

    def clipped(model, rows, labels):
        return np.log(model.predict_proba(rows)[np.arange(300), 1 * labels].clip(1e-9)).mean()

    own, scored = (
        QuadraticGAMClassifier(degree=1, cv=[(train, test)], scoring=scoring).fit(X, y).best_score_
        for scoring in (None, clipped)
    )
    assert (1 - own) * entropy(np.bincount(y)) == pytest.approx(-scored, rel=0.02)
