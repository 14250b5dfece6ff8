"""The shortcuts of large fits, forced onto problems that CVXPY can solve, leave the gap true."""

import warnings

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from quadlearn import QuadraticClassifier, QuadraticRegressor
from quadlearn.optim.design.design import Design
from quadlearn.optim.problem.gradient import FullGradient
from quadlearn.optim.problem.passes import curvature, hessians
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.problem.tempering import Tempering
from quadlearn.optim.solvers import correction, descent, factored
from quadlearn.optim.solvers.kronecker import KroneckerBuilder
from tests.oracle import objective_from_predictions, optimum, small_table

# For each shortcut: the limits that switch it on, a function, and which of its calls show it.
SHORTCUTS = {
    "tempering": ({"outlier_size": 2}, (Tempering, "temperatures"), None),
    "lanczos": ({"lanczos_dimension": 2}, (FullGradient, "compressed"), None),
    "cutoff": (
        {"cutoff_passes": 0},
        (Problem, "dual_point"),
        lambda result, problem, derivatives, batch: (result != derivatives).any(),
    ),
    "sample": ({"sample_rows": (10, 1)}, (Design, "sample"), None),
    "subspace_newton": ({"subspace_newton_share": 1}, (factored, "subspace_newton_step"), None),
    "correction": (
        {"correction_shares": (0.0, 0.0, 0.0)},
        (correction, "_correction"),
        lambda result, *_: result is not None,
    ),
    "gauss_newton": ({"hessian_passes": 1e9}, (descent, "_renewing"), None),
    "sampled_hessian": (
        {"least_hessian_rows": 30, "rows_per_unknown": 1, "hessian_passes": 1e9},
        (hessians, "feature_hessians"),
        lambda result, features, *_: features.shape[1] < 120,
    ),
    "sampled_moments": (
        {"least_hessian_rows": 20, "rows_per_unknown": 1},
        (curvature, "thinned"),
        lambda result, weights, count: np.count_nonzero(result) < weights.size / 2,
    ),
    "reused_moments": (
        {"eigenvector_cost": 5e3, "subspace_newton_share": 1},
        (KroneckerBuilder, "build"),
        lambda result, builder, *_: builder.flop_budget > 0 and len(result.among_features) > 1,
    ),
}


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("name", SHORTCUTS)
def test_the_gap_is_true_after_any_number_of_rounds(monkeypatch, tune, name, n_classes):
    if (name, n_classes) == ("reused_moments", 2):
        pytest.skip("With one output, the moments are never reused.")
    limits, (owner, function), shows = SHORTCUTS[name]
    uses, original = [], getattr(owner, function)

    def watched(*arguments):
        result = original(*arguments)
        uses.append(shows is None or shows(result, *arguments))
        return result

    monkeypatch.setattr(owner, function, watched)
    tune(float32_numbers=0, hessian_passes=0, subspace_newton_share=0, correction_shares=())
    X, y, weights = small_table(n_classes, n=120)
    X[:3] *= 8
    model = QuadraticClassifier(alpha=0.02, preprocess=None, tol=1e-5)
    if name != "reused_moments":
        model.fit(X, y, weights)
        assert not any(uses)
    tune(**limits)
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


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_direction_of_the_wrong_sign_turns_in_one_round():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    model = QuadraticRegressor(alpha=0.01, preprocess=None, warm_start=True)
    model.fit(X, X**2 @ [3, 0.2])
    assert model.rank_ == 3
    y = X**2 @ [3, -1]
    assert model.set_params(max_iter=1).fit(X, y).score(X, y) > 0.999


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_correction_that_fails_leaves_the_fit_as_it_was(tune):
    X = np.random.default_rng(90).normal(size=(20, 3))
    model = QuadraticClassifier(loss="smooth_hinge", rank=2, tol=0.03, max_iter=2)
    refit_alpha = model.fit(X, X[:, 0] * X[:, 1] > 0).refit_alpha_
    tune(correction_shares=())
    assert model.fit(X, X[:, 0] * X[:, 1] > 0).refit_alpha_ == pytest.approx(refit_alpha)
