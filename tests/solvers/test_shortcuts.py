"""The shortcuts of large fits, forced onto problems that CVXPY can solve, leave the gap true."""

import warnings

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from quadlearn import QuadraticClassifier
from quadlearn.fitting import task
from quadlearn.problem import gap, gradient, tempering
from quadlearn.solvers import curvature, descent, factored, fit, kronecker
from tests.oracle import objective_from_predictions, optimum, small_table

# For each shortcut: the limits that switch it on, a function, and which of its calls show it.
SHORTCUTS = {
    "tempering": ([(tempering, "_OUTLIER", 2)], (tempering.Tempering, "temperatures"), None),
    "lanczos": (
        [(gap, "KRYLOV_DIMENSION", 2), (gradient, "KRYLOV_DIMENSION", 2)],
        (gradient.FullGradient, "compressed"),
        None,
    ),
    "cutoff": (
        [(factored, "_cutoff_pays", lambda *_: True)],
        (gap.Problem, "dual_point"),
        lambda result, problem, residuals, batch: (result != residuals).any(),
    ),
    "sample": (
        [(fit, "_SAMPLE_ROWS", 10), (fit, "_SAMPLE_ROWS_PER_DIMENSION", 1)],
        (task.Design, "sample"),
        None,
    ),
    "gauss_newton": ([(descent, "_HESSIAN_PASSES", 1e9)], (descent, "_renewing"), None),
    "sampled_hessian": (
        [
            (curvature, "_LEAST_HESSIAN_ROWS", 30),
            (curvature, "_ROWS_PER_UNKNOWN", 1),
            (descent, "_HESSIAN_PASSES", 1e9),
        ],
        (curvature, "feature_hessians"),
        lambda result, features, *_: features.shape[1] < 120,
    ),
    "reused_moments": (
        [(kronecker, "_EIGENVECTOR_COST", 5e3)],
        (kronecker.KroneckerBuilder, "build"),
        lambda result, builder, *_: builder.credit > 0 and len(result.among_features) > 1,
    ),
}


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("name", SHORTCUTS)
def test_the_gap_is_true_after_any_number_of_rounds(monkeypatch, name, n_classes):
    if (name, n_classes) == ("reused_moments", 2):
        pytest.skip("One output's moments are always renewed.")
    limits, (owner, function), shows = SHORTCUTS[name]
    uses, original = [], getattr(owner, function)

    def watched(*arguments):
        result = original(*arguments)
        uses.append(shows is None or shows(result, *arguments))
        return result

    monkeypatch.setattr(owner, function, watched)
    monkeypatch.setattr(task, "_FLOAT32_NUMBERS", 0)
    monkeypatch.setattr(descent, "_HESSIAN_PASSES", 0)
    X, y, weights = small_table(n_classes, n=120)
    X[:3] *= 8
    model = QuadraticClassifier(alpha=0.02, preprocess=None, tol=1e-5)
    if name != "reused_moments":
        model.fit(X, y, weights)
        assert not any(uses)
    for limit in limits:
        monkeypatch.setattr(*limit)
    best = optimum(model.fit(X, y, weights), X, y, weights)
    assert any(uses)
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
