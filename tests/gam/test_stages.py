"""Each stage of a GAM's fit earns its place: switched off, the model is worse in its own way."""

import logging
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss

from benchmarks.data import planted
from quadlearn import QuadraticGAMClassifier, QuadraticGAMRegressor
from quadlearn.search.folds import Sample
from quadlearn.search.gam.rows import counted_rows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def uniform(n, d, seed=0):
    rng = np.random.default_rng([5, seed])
    return rng.uniform(-1, 1, (n, d)), rng.normal(size=n)


def error(X, truth, noise, n, **settings):
    """From the noiseless truth, on the rows after the first n."""
    model = QuadraticGAMRegressor(**settings).fit(X[:n], (truth + noise)[:n])
    return np.sqrt(np.mean((model.predict(X[n:]) - truth[n:]) ** 2))


def interactions(model):
    return [names for names in model.term_names_ if len(names) > 1]


def test_each_curve_gets_its_own_smoothness(tune):
    X, noise = uniform(2000, 12)
    table = X, np.sin(12 * X[:, 0]) + X[:, 1], noise / 2, 600
    learned = error(*table, degree=1)
    tune(steps=(0, 0))
    assert learned < 0.85 * error(*table, interactions=0)


def test_screening_finds_a_strong_triple_within_one_round(tune):
    X, noise = uniform(2500, 12)
    table = X, X[:, :5].sum(axis=1) + 6 * X[:, 9:].prod(axis=1), noise / 5, 1000
    tune(rounds=(1, 1))
    screened = error(*table, degree=3)
    tune(screens=False)
    assert screened < 0.8 * error(*table, degree=3)


def test_a_few_noisy_rows_do_not_earn_interactions(tune):
    X, noise = uniform(2000, 5)
    X[:, 0] = X[:, 0] > 0.94
    y = X[:, 1] + noise * np.where(X[:, 0], 4, 0.5)

    def freedom():
        return sum(term.edf for term in QuadraticGAMRegressor().fit(X, y).importances())

    allowing = freedom()
    tune(allows_for_local_noise=False)
    assert allowing < freedom() / 2


def test_rounds_go_on_while_they_gain(tune):
    X, noise = uniform(3000, 6)
    table = X, np.sin(6 * X[:, 0]) * np.sin(6 * X[:, 1]), noise / 5, 1500
    converged = error(*table)
    tune(round_gain=1)
    assert converged < 0.97 * error(*table)


def test_pruning_keeps_the_planted_pairs_and_no_others(tune):
    X, noise = uniform(3000, 8)
    y = X[:, 0] * X[:, 1] + np.abs(X[:, 2]) * X[:, 3] + X.sum(axis=1) + noise / 2
    assert interactions(QuadraticGAMRegressor().fit(X, y)) == [("x0", "x1"), ("x2", "x3")]
    tune(pruning_cost=0)
    assert len(interactions(QuadraticGAMRegressor().fit(X, y))) > 10


@pytest.mark.parametrize("most", [0, 1, 3])
def test_max_interactions_keeps_the_strongest(most):
    X, noise = uniform(1500, 6)
    y = sum((6 - j) * X[:, j] * X[:, j + 1] for j in range(5)) + noise / 3
    model = QuadraticGAMRegressor(max_interactions=most, degree="auto").fit(X, y)
    assert interactions(model) == [(f"x{j}", f"x{j + 1}") for j in range(most)]
    assert list(model.terms(X[:2]).titles) == model.term_names_


def test_products_outside_the_hessian_add_detail(tune):
    X, noise = uniform(4000, 2)
    table = X, np.sin(14 * X[:, 0] * X[:, 1]), noise / 10, 2500
    tune(leading=(100, 100))
    with_them = error(*table)
    tune(most_products=100)
    assert with_them < 0.8 * error(*table)


def test_rare_levels_learn_their_own_variance(tune):
    rng = np.random.default_rng(0)
    shop = rng.integers(1500, size=6000)
    X, effects = pd.DataFrame({"shop": shop.astype(str)}).radd("s"), rng.normal(size=1500)
    table = X, effects[shop], rng.normal(size=6000) / 5, 5000
    learned = error(*table)
    tune(learns_rare_levels=False)
    assert learned < 0.8 * error(*table)


def test_the_low_rank_block_joins_only_where_the_test_finds_structure(tune, caplog):
    X, y = planted(3000, 40, noise=0)
    with caplog.at_level(logging.INFO, "quadlearn"):
        QuadraticGAMRegressor().fit(X[:, 1:], X[:, 0] + X[:, 1] + X[:, 2] * X[:, 3])
    assert "low-rank" not in caplog.text
    joined = QuadraticGAMClassifier().fit(X[:700], y[:700])
    assert np.isnan(joined.curve(0).lower).all()
    tune(low_rank_ratios=(np.inf,) * 3)
    without = QuadraticGAMClassifier().fit(X[:700], y[:700])
    assert joined.score(X[700:], y[700:]) > without.score(X[700:], y[700:]) + 0.08


@pytest.mark.parametrize("off", [{"unsure_freedom": (np.inf,) * 2}, {"separating_freedom": np.inf}])
def test_classes_that_nearly_separate_get_a_flatter_and_weaker_prior(tune, off):
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    X, y = X[order, ::2], y[order] % 4

    def loss():
        model = QuadraticGAMClassifier(penalty="frobenius").fit(X[:500], y[:500])
        return log_loss(y[500:], model.predict_proba(X[500:]))

    with_it = loss()
    tune(**off)
    assert with_it < 0.97 * loss()


def test_few_rows_of_noise_give_nearly_a_constant(tune):
    def worst():
        tables = [uniform(n + 300, 10, seed) for seed in range(4) for n in (5, 20, 50)]
        errors = [error(X, 0 * y, y, len(y) - 300) ** 2 - y[:-300].mean() ** 2 for X, y in tables]
        return np.mean(errors)

    assert (priced := worst()) < 0.08
    tune(freedom_price=0)
    assert worst() > 1.5 * priced


def test_a_class_of_one_row_is_not_learned_by_heart():
    X, _ = uniform(1200, 5)
    chances = QuadraticGAMClassifier().fit(X[:200], np.arange(200) == 0).predict_proba(X)[:, 1]
    assert 0.002 < chances.min() < chances.max() < 0.02


def test_a_triple_is_bounded_where_no_row_has_been(tune):
    rng = np.random.default_rng(0)
    X = (
        1.0 * (rng.random((3000, 3)) < 0.04) * rng.exponential(size=(3000, 3))
        + uniform(3000, 3)[0] / 30
    )
    y = 300 * np.clip(X, -0.05, 0.05).prod(axis=1) * 100 + rng.normal(size=3000) / 5

    def corner():
        return abs(QuadraticGAMRegressor(degree=3).fit(X, y).predict([X.max(axis=0)])[0])

    bounded = corner()
    tune(corner_variance=np.inf)
    assert bounded < 0.8 * corner()


def test_groups_stop_a_model_from_learning_each_group_by_heart():
    rng = np.random.default_rng(0)
    groups, traits = np.repeat(np.arange(80), 20), rng.normal(size=(80, 3))
    y = rng.normal(size=80)[groups] + rng.normal(size=1600) / 3
    alone, grouped = (
        QuadraticGAMRegressor().fit(traits[groups], y, groups=g) for g in (None, groups)
    )
    new = rng.normal(size=(500, 3))
    assert grouped.predict(new).std() < alone.predict(new).std() / 2
    assert not any(term.stable for term in grouped.importances())


@pytest.mark.parametrize("kind", [QuadraticGAMRegressor, QuadraticGAMClassifier])
def test_a_whole_weight_is_a_repeat_and_a_sampling_weight_is_one_row(kind):
    X, noise = uniform(400, 4)
    y = np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2] + noise / 2 > 0
    counts = np.random.default_rng(0).integers(1, 5, 400)

    def scores(*rows):
        return kind().fit(*rows).terms(X).values.sum(axis=1)

    weighted = scores(X, y, counts)
    np.testing.assert_allclose(
        scores(X.repeat(counts, axis=0), y.repeat(counts)), weighted, atol=0.02
    )
    np.testing.assert_allclose(scores(X, y, counts * 1234.5), weighted, atol=0.02)
    np.testing.assert_allclose(scores(X, y, np.full(400, 1000)), scores(X, y), atol=0.02)


@pytest.mark.parametrize("levels", [2, 3, 40])
def test_a_table_that_settles_its_target_is_learned(levels):
    places = np.arange(50 * levels) % levels
    X, prices = [[f"item {place}"] for place in places], np.sqrt(places)
    np.testing.assert_allclose(QuadraticGAMRegressor().fit(X, prices).predict(X), prices, atol=0.01)
    assert QuadraticGAMClassifier().fit(X, places % 2).predict_proba(X).max(axis=1).min() > 0.9


def test_repeats_count_where_chance_explains_them(tune):
    rng = np.random.default_rng(0)
    flags, y, weights = rng.integers(2, size=(2000, 2)), rng.integers(2, size=2000), np.ones(2000)

    def count(X, weights):
        return counted_rows(Sample(X, y, weights), weights, None).counts.sum()

    assert count(flags, weights) == count(flags, 7.5 * weights) == 2000
    assert count(rng.normal(size=(2000, 2)), rng.integers(1, 900, 2000) * 1.0) == 2000
    tune(chance_repeats=0)
    assert count(flags, weights) == 8


@pytest.mark.parametrize("settings", [{}, {"degree": 1}, {"penalty": "nuclear"}])
def test_the_best_parameters_can_be_set_and_give_the_same_model(table, settings):
    X, y = table()
    first = QuadraticGAMRegressor(**settings).fit(X, y)
    again = clone(first).set_params(**first.best_params_).fit(X, y)
    assert again.best_params_ == first.best_params_
    # A block's directions depend a little on where their search started.
    assert np.std(again.predict(X) - first.predict(X)) < (0.05 if "penalty" in settings else 0.01)


def test_pinned_strengths_shrink_their_own_terms_and_withhold_the_bands(table):
    X, y = table()
    free = QuadraticGAMRegressor().fit(X, y)
    flat, apart = (
        clone(free).set_params(**{name: 1e6}).fit(X, y) for name in ("smoothing", "alpha")
    )
    assert np.ptp(flat.curve("income").scores) < 1e-3 < np.ptp(apart.curve("income").scores)
    assert (
        np.ptp(apart.surface("hour", "city").scores)
        < 1e-3
        < np.ptp(flat.surface("hour", "city").scores)
    )
    assert np.isnan(flat.curve("income").lower).all()


def test_the_user_is_told_of_triples_and_of_negative_predictions():
    X, noise = uniform(1500, 4)
    with pytest.warns(UserWarning, match='degree="auto"'):
        QuadraticGAMRegressor().fit(X, 2 * X[:, :3].prod(axis=1) + noise / 3)
    with pytest.warns(UserWarning, match='never negative.*loss="auto"'):
        QuadraticGAMRegressor(degree=1).fit(X, np.exp(2 * X.sum(axis=1)))
    with warnings.catch_warnings(action="error"):
        QuadraticGAMRegressor().fit(X, 9 + X[:, 0] * X[:, 1] + noise / 3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("loss", ["squared_error", "huber", "tweedie"])
def test_a_target_with_no_noise_converges_and_gets_no_false_advice(loss):
    X, _ = uniform(600, 3)
    model = QuadraticGAMRegressor(loss=loss).fit(X, 3 + X[:, 0] + X[:, 1])
    assert model.converged_
    assert interactions(model) == [] or loss == "tweedie"


def test_a_small_pair_is_found_beside_a_huge_curve():
    X, noise = uniform(1500, 3)
    assert error(X, 100 * X[:, 0] + X[:, 1] * X[:, 2], noise / 20, 1000) < 0.06


def test_many_weak_pairs_must_gain_clearly_together(tune):
    def count():
        tables = [uniform(500, 20, seed) for seed in range(4)]
        models = [QuadraticGAMClassifier().fit(X, X[:, :6].sum(axis=1) > 2 * e) for X, e in tables]
        return sum(len(interactions(model)) for model in models)

    assert count() <= 2
    tune(clear_gain=-np.inf)
    assert count() > 10
