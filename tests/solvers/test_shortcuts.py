"""The shortcuts of large fits, forced onto problems that CVXPY can solve, leave the gap true."""

import warnings

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from quadlearn import QuadraticClassifier
from quadlearn.estimators import task
from quadlearn.problem import gap, gradient, losses, tempering
from quadlearn.solvers import curvature, descent, factored, fit, kronecker
from tests.oracle import objective_from_predictions, optimum, small_table

# For each shortcut, the limits that switch it on, and a function that it calls.
SHORTCUTS = {
    "tempering": ([(tempering, "_OUTLIER", 2)], (tempering.Tempering, "cooled")),
    "lanczos": (
        [(gap, "KRYLOV_DIMENSION", 2), (gradient, "KRYLOV_DIMENSION", 2)],
        (gradient.FullGradient, "compressed"),
    ),
    "cutoff": ([(factored, "_cutoff_pays", lambda *_: True)], (losses.Logistic, "sparsified")),
    "sample": (
        [(fit, "_SAMPLE_ROWS", 10), (fit, "_SAMPLE_ROWS_PER_DIMENSION", 1)],
        (task.Design, "sample"),
    ),
    "gauss_newton": ([(descent, "_HESSIAN_PASSES", 1e9)], (descent, "_renewing")),
    "sampled_hessian": (
        [(curvature, "_LEAST_HESSIAN_ROWS", 30), (curvature, "_ROWS_PER_UNKNOWN", 1)],
        (curvature.PairFeatures, "hessians"),
    ),
    "reused_moments": (
        [(descent, "_HESSIAN_PASSES", 0), (kronecker, "_EIGENVECTOR_COST", 2e4)],
        (kronecker, "_eigenpairs"),
    ),
}


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("name", SHORTCUTS)
def test_the_gap_is_true_after_any_number_of_rounds(monkeypatch, name, n_classes):
    limits, (owner, function) = SHORTCUTS[name]
    if owner is losses.Logistic and n_classes > 2:
        owner = losses.Softmax
    for limit in [*limits, (task, "_FLOAT32_NUMBERS", 0)]:
        monkeypatch.setattr(*limit)
    calls, original = [], getattr(owner, function)
    monkeypatch.setattr(owner, function, lambda *a: calls.append(1) or original(*a))
    X, y, weights = small_table(n_classes, n=120)
    X[:3] *= 8
    model = QuadraticClassifier(alpha=0.02, preprocess=None, tol=1e-3)
    best = optimum(model.fit(X, y, weights), X, y, weights)
    assert calls
    assert model.converged_
    for rounds in (200, 3, 2, 1):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.set_params(max_iter=rounds).fit(X, y, weights)
        assert model.objective_ == pytest.approx(objective_from_predictions(model, X, y, weights))
        assert model.objective_ * (1 - model.relative_gap_) <= best * (1 + 1e-6)


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
def test_far_outliers_do_not_stop_a_fit(penalty):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    y = np.digitize(X[:, 0] * X[:, 1] + 0.1 * rng.normal(size=3000), [-0.3, 0.3])
    X[:12, 2:] *= 300
    model = QuadraticClassifier(penalty, alpha=1e-4, max_iter=30).fit(X, y)
    assert model.relative_gap_ <= 1e-4
    assert model.score(X, y) > 0.85
