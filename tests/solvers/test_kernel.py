"""The kernel machine solves the same problem as the solver that works on every entry."""

import numpy as np
import pytest

from quadlearn import QuadraticClassifier, QuadraticRegressor, QuadraticRegressorCV
from quadlearn.optim.solvers import kernel
from tests.oracle import assert_optimal, small_table

LOSSES = [("logistic", 2), ("logistic", 4), ("smooth_hinge", 4), ("squared_error", 0), ("huber", 0)]


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize(("loss", "n_classes"), LOSSES)
@pytest.mark.parametrize("way", ["exact", "sampled", "entries"])
def test_each_way_agrees_with_cvxpy(tune, monkeypatch, way, loss, n_classes, degree):
    if way == "entries":
        tune(kernel_rows=(0, 0))
    elif way == "sampled":
        tune(kernel_factor_rows=10)
        monkeypatch.setattr(kernel, "_FLOAT32_ROWS", 0)
    X, y, weights = small_table(n_classes)
    kind = QuadraticClassifier if n_classes else QuadraticRegressor
    model = kind("frobenius", loss=loss, degree=degree, alpha=0.002, preprocess=None)
    assert_optimal(model.fit(X, y, weights), X, y, weights)
    assert (len(model.gap_history_) == 1) == (way != "entries")


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
@pytest.mark.parametrize("n_columns", [4, 80])
def test_a_trial_without_a_model_scores_as_the_model_does(tune, loss, n_columns):
    rng = np.random.default_rng(0)
    X, offset = rng.normal(size=(90, n_columns)), rng.normal(size=90) / 3
    y = rng.poisson(np.exp(2 + X[:, 0] * X[:, 1] / 3 + offset))
    search = QuadraticRegressorCV(penalties=["frobenius", "linear"], alphas=3, cv=2, loss=loss)
    tune(trial_gain=1e-7, loose_gap=1e-7, trial_rounds=100)
    found = search.fit(X, y, offset=offset).cv_results_["mean_test_score"]
    tune(kernel_rows=(0, 0))
    expected = search.fit(X, y, offset=offset).cv_results_["mean_test_score"]
    np.testing.assert_allclose(found, expected, rtol=0.01, atol=0.002)
