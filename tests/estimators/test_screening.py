"""Which families the plain model's search tries, and how far."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits

from benchmarks.data import planted as noisy_planted
from quadlearn import QuadraticClassifierCV, rademacher_complexity
from quadlearn.io.batches import local_inputs
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.task import prepare


def tried(X, y, **settings):
    return pd.DataFrame(QuadraticClassifierCV(tol=1e-2, **settings).fit(X, y).cv_results_)


def planted(n, d):
    X = np.random.default_rng(0).normal(size=(n, d))
    return X, X[:, 0] * X[:, 1] > 0


def test_a_family_that_is_behind_is_dropped_unless_it_was_named():
    data = load_breast_cancer(return_X_y=True)
    nuclear = tried(*data).query("param_penalty == 'nuclear'")
    assert nuclear.n_splits.max() < 4
    assert (set(nuclear.param_rank), set(nuclear.param_whitening)) == ({None}, {0.5})
    named = tried(*data, penalties=["nuclear", "frobenius"]).query("param_penalty == 'nuclear'")
    assert named.n_splits.min() >= 4
    assert len(set(named.param_rank)) > 2


def test_the_noise_level_is_the_rademacher_complexity():
    X, y = planted(3000, 60)
    spec = Spec(loss="logistic", homogeneous=True, whitening=None)
    task = prepare(local_inputs(X, y, np.ones(3000)), spec)
    # Every row's loss has a slope of about a half.
    expected = rademacher_complexity(X, method="monte_carlo").value / 2
    assert task.noise_alpha == pytest.approx(expected, rel=0.15)


def test_a_nuclear_path_starts_where_the_rank_is_low(tune):
    ranks = []

    def first_rank():
        ranks.clear()
        spy = lambda model, X, y: ranks.append(model.rank_[0]) or model.score(X, y)  # noqa: E731
        tried(*planted(2000, 60), penalties="nuclear", whitenings=0, ranks=None, scoring=spy)
        return ranks[0]

    assert first_rank() <= 5
    tune(starts_at_noise=False)
    assert first_rank() > 20


def test_a_path_that_slows_far_behind_the_leader_is_given_up(tune):
    X, y = load_digits(return_X_y=True)
    tune(least_class_gain=(0, 0))
    short = tried(X[:700], y[:700]).query("param_penalty == 'nuclear'")
    tune(reach=np.inf)
    assert len(short) < len(tried(X[:700], y[:700]).query("param_penalty == 'nuclear'"))


def test_a_gain_of_less_than_a_row_does_not_lengthen_a_path(tune):
    X, y = load_digits(return_X_y=True)
    short = tried(X[:700], y[:700], penalties="frobenius")
    tune(least_class_gain=(4e-4, 0))
    assert len(short) < len(tried(X[:700], y[:700], penalties="frobenius"))


def test_a_path_ends_once_noise_multiplies_the_rank(tune):
    def weakest():
        results = tried(*noisy_planted(6000, 100, noise=0.2))
        return results.query("param_penalty == 'nuclear'").param_alpha.min()

    early = weakest()
    tune(rank_jump=np.inf)
    assert weakest() < early
