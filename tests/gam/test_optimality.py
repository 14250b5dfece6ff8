"""The joint fit against CVXPY, and its bases against their definition."""

import warnings

import cvxpy as cp
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from quadlearn import QuadraticGAMClassifier, QuadraticGAMRegressor
from quadlearn.optim.solvers import driver
from tests.oracle import mean_loss

TASKS = [("logistic", 2), ("logistic", 3), ("smooth_hinge", 3), ("squared_error", 0), ("huber", 0)]
QUANTITIES = [(loss, 0) for loss in ("poisson", "gamma", "tweedie", "quantile")]


def problem(n_classes, loss=None, n=50):
    rng = np.random.default_rng(n_classes)
    X = np.c_[rng.integers(0, 4, n), rng.integers(0, 3, n) ** 2].astype(float)
    score = (X[:, 0] - 1.5) * (X[:, 1] - 1) + (X[:, 0] == 2) + rng.normal(size=n)
    X[:4, 0] = np.nan
    y = np.digitize(score, [0, 1.5][: n_classes - 1]) if n_classes else 10 * score + 100
    y = np.exp(score / 2) if loss in dict(QUANTITIES) else y
    return X, y, rng.uniform(0.3, 2, n)


def optimum(model, X, y, weights):
    """From the model's bases and coordinates alone, with nothing that the solver found."""
    curves, hats = model._problem[1], model.encoder_.transform(X)
    B, Z, K = hats @ curves.rotated.matrix.toarray(), hats @ curves.projection, len(model.rank_)
    # A Frobenius optimum is symmetric anyway, and CVXPY 1.6 gets it wrong if told so.
    W, As = (
        cp.Variable((B.shape[1], K)),
        [cp.Variable((Z.shape[1],) * 2, symmetric=model.penalty == "nuclear") for _ in range(K)],
    )
    forms = cp.vstack([cp.sum(cp.multiply(Z @ A, Z), axis=1) for A in As]).T
    sizes = [cp.normNuc(A) if model.penalty == "nuclear" else cp.sum_squares(A) / 2 for A in As]
    loss = mean_loss(model, B @ W + forms, y, weights / weights.sum())
    objective = loss + model.smoothing * cp.sum_squares(W) / 2 + model.alpha * sum(sizes)
    with warnings.catch_warnings(action="ignore"):
        return cp.Problem(
            cp.Minimize(objective), [W[curves.rotated.bounded] >= 0] if model.monotonic else []
        ).solve(solver="CLARABEL")


def estimator(loss, n_classes, penalty, **settings):
    kind = QuadraticGAMClassifier if n_classes else QuadraticGAMRegressor
    alpha = 0.003 if n_classes or penalty == "frobenius" or loss in dict(QUANTITIES) else 0.1
    return kind(loss=loss, penalty=penalty, alpha=alpha, smoothing=0.02, **settings)


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
@pytest.mark.parametrize(("loss", "n_classes"), TASKS + QUANTITIES)
def test_the_joint_fit_agrees_with_cvxpy(loss, n_classes, penalty):
    X, y, weights = problem(n_classes, loss)
    model = estimator(loss, n_classes, penalty, tol=1e-6).fit(X, y, weights)
    assert model.rank_.any()
    assert model.relative_gap_ <= 1e-6
    assert model.objective_ == pytest.approx(optimum(model, X, y, weights), rel=3e-6)


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
@pytest.mark.parametrize(("loss", "n_classes"), TASKS[1::2])
def test_an_unfinished_fit_warns_and_its_gap_is_still_true(tune, loss, n_classes, penalty):
    tune(
        additive_steps=1,
        hessian_basis_functions=2,
        hessian_products=(2, 2),
        entry_steps=(1, 0),
        cold_steps=1,
        float32_numbers=0,
    )
    X, y, weights = problem(n_classes)
    for rounds in (1, 2):
        with pytest.warns(ConvergenceWarning):
            model = estimator(loss, n_classes, penalty, tol=0, max_iter=rounds).fit(X, y, weights)
        best = optimum(model, X, y, weights)
        assert model.objective_ * (1 - model.relative_gap_) <= best * (1 + 1e-7) < model.objective_


@pytest.mark.parametrize(("loss", "n_classes"), [*TASKS, QUANTITIES[0]])
def test_a_corrected_dual_point_gives_a_true_gap(monkeypatch, tune, loss, n_classes):
    tune(cold_steps=2, more_steps=1, subspace_newton_share=0, correction_passes=1e9)
    proved, looks = [], driver.corrected_gap_checks

    def watched(*arguments):
        for look in looks(*arguments):
            proved.append(look.dual / look.primal)
            yield look

    monkeypatch.setattr(driver, "corrected_gap_checks", watched)
    X, y, weights = problem(n_classes, loss)
    model = estimator(loss, n_classes, "nuclear", tol=1e-3).fit(X, y, weights)
    assert 0.99 < max(proved) <= 1
    best = optimum(model, X, y, weights)
    assert model.objective_ * (1 - model.relative_gap_) <= best * (1 + 1e-7)
    assert best <= model.objective_ * (1 + 1e-7)


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
def test_the_objective_is_that_of_the_model_that_predicts(penalty):
    X, y, weights = problem(0)
    model = estimator("squared_error", 0, penalty).fit(X, y, weights)
    hats = model.encoder_.transform(X)
    B = hats @ model._problem[1].rotated.matrix.toarray()
    w = np.linalg.lstsq(
        B, hats @ np.concatenate([t.coefficients[:, 0] for t in model._model.terms])
    )[0]
    size = (
        abs(model.eigenvalues_).sum() if penalty == "nuclear" else (model.eigenvalues_**2).sum() / 2
    )
    loss = np.average((model.predict(X) - y) ** 2, weights=weights) / 2
    assert loss + 0.02 * w @ w / 2 + model.alpha_ * size == pytest.approx(
        model.objective_, rel=1e-5
    )


def test_the_bases_interpolate_between_knots_and_level_off(table):
    frame, y = table()
    encoder = QuadraticGAMRegressor(degree=1, smoothing=1).fit(frame[["hour"]], y).encoder_
    knots, x = encoder.rules_[0].knots, np.random.default_rng(0).uniform(-5, 30, 200)
    heights = np.cos(knots)
    hats = encoder.transform(x[:, None])
    np.testing.assert_allclose(hats @ np.r_[heights, 99], np.interp(x, knots, heights), atol=1e-12)
    assert encoder.transform([[np.nan]])[0].tolist() == [0] * len(knots) + [1]


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
@pytest.mark.parametrize("trend", [1, -1])
@pytest.mark.parametrize(("loss", "n_classes"), [TASKS[0], *TASKS[3:], *QUANTITIES[::3]])
def test_a_monotone_fit_agrees_with_cvxpy(loss, n_classes, penalty, trend):
    X, y, weights = problem(n_classes, loss)
    wavy = 2 * y / y.std() + 2 * np.random.default_rng(0).normal(size=len(y))
    X = np.c_[X, np.where(np.arange(len(y)) % 9, trend * wavy.round(1), np.nan)]
    model = estimator(loss, n_classes, penalty, tol=1e-6, monotonic={2: trend}).fit(X, y, weights)
    assert model.relative_gap_ <= 1e-6
    assert model.objective_ == pytest.approx(optimum(model, X, y, weights), rel=3e-6)
    steps = trend * np.diff(model.polynomial()[1][-len(model.encoder_.rules_[2].knots) - 1 : -1])
    assert steps.min() > -1e-12
    assert steps.max() > 1e-3
