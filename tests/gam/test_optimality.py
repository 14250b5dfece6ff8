"""The joint fit against CVXPY, and its bases against their definition."""

import warnings
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from quadlearn import QuadraticGAMClassifier, QuadraticGAMRegressor
from tests.oracle import mean_loss

TASKS = [("logistic", 2), ("logistic", 3), ("smooth_hinge", 3), ("squared_error", 0), ("huber", 0)]
QUANTITIES = [(loss, 0) for loss in ("poisson", "gamma", "tweedie", "quantile")]


def problem(n_classes, loss=None, n=120):
    rng = np.random.default_rng(n_classes)
    X = np.c_[rng.integers(0, 4, n), rng.integers(0, 3, n) ** 2].astype(float)
    score = (X[:, 0] - 1.5) * (X[:, 1] - 1) + (X[:, 0] == 2) + rng.normal(size=n)
    X[:4, 0] = np.nan
    y = np.digitize(score, [0, 1.5][: n_classes - 1]) if n_classes else 10 * score + 100
    y = np.exp(score / 2) if loss in dict(QUANTITIES) else y
    return X, y, rng.uniform(0.3, 2, n)


def posed(model, X):
    """The last problem's features at these rows, formed in full, and their ridge in y's units."""
    problem, splines = model._problem[1], model.encoder_.transform(X)
    design, rotated = problem.design, problem.design.rotated
    functions = splines @ rotated.matrix(np.arange(len(rotated.owners)))
    functions[:, 0] = 1
    products, squares = (
        functions[:, design.products].prod(axis=2),
        (splines @ design.directions) ** 2,
    )
    return np.c_[functions, products, squares], problem.precisions * problem.targets.units.ridge


def optimum(model, X, y, weights, offsets=None):
    """From the model's features and penalties alone, with nothing that the solver found."""
    (features, ridge), problem = posed(model, X), model._problem[1]
    # In units of the prior's deviations. A direction has no weight in the other outputs.
    W, deviations = cp.Variable(ridge.shape), np.where(ridge < 1e20, ridge**-0.5, 0)
    units = problem.targets.units
    fixed = SimpleNamespace(
        **model.get_params(), offset_=units.shift + units.unit * problem.targets.intercept
    )
    vars(fixed).update({"classes_": model.classes_} if hasattr(model, "classes_") else {})
    scores, shares = features @ cp.multiply(deviations, W), weights / weights.sum()
    if offsets is not None:  # A regression's intercept is fixed on what the offsets leave.
        fixed.homogeneous = True
        scores = scores + offsets.reshape(len(y), -1) + fixed.offset_[None]
    loss, design = mean_loss(fixed, scores, y, shares), problem.design
    of_pairs = np.isin(design.rotated.owners[design.products], design.rotated.basis.monotone)
    bounded = np.flatnonzero(np.append(design.rotated.bounded, of_pairs.any(axis=1)))
    with warnings.catch_warnings(action="ignore"):
        objective = cp.Minimize(loss + cp.sum_squares(W) / 2)
        return cp.Problem(objective, [W[bounded] >= 0] if len(bounded) else []).solve(
            solver="CLARABEL"
        )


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


@pytest.mark.parametrize("settings", [{}, {"degree": 3}, {"degree": 4}])
def test_a_fit_that_chose_its_own_terms_agrees_with_cvxpy(settings):
    rng = np.random.default_rng(0)
    X, weights = rng.integers(-1, 2, (300, 4)).astype(float), rng.uniform(0.5, 2, 300)
    y = (
        X[:, :2].prod(axis=1)
        + X[:, 1:].prod(axis=1)
        + 2 * X.prod(axis=1)
        + rng.normal(size=300) / 3
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        model = QuadraticGAMRegressor(tol=1e-7, **settings).fit(X, y, weights)
    assert max(map(len, model.term_names_)) == settings.get("degree", 2)
    assert model.objective_ == pytest.approx(optimum(model, X, y, weights), rel=1e-6)
    features, ridge = posed(model, X)
    mean, shares = np.average(y, weights=weights), weights / weights.sum()
    exact = np.linalg.solve(
        (features.T * shares) @ features + np.diag(ridge[:, 0]), features.T @ (shares * (y - mean))
    )
    np.testing.assert_allclose(model.predict(X), mean + features @ exact, atol=1e-3)


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
@pytest.mark.parametrize(("loss", "n_classes"), [*TASKS[1::2], QUANTITIES[-1]])
def test_an_unfinished_fit_warns_and_its_gap_is_still_true(tune, loss, n_classes, penalty):
    tune(ridge_steps=1, leading=(3, 3))
    X, y, weights = problem(n_classes)
    for rounds in (1, 2):
        with pytest.warns(ConvergenceWarning):
            model = estimator(loss, n_classes, penalty, tol=0, max_iter=rounds).fit(X, y, weights)
        best = optimum(model, X, y, weights)
        assert model.objective_ * (1 - model.relative_gap_) <= best * (1 + 1e-7) < model.objective_


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
def test_the_objective_is_that_of_the_model_that_predicts(penalty):
    X, y, weights = problem(0)
    model = estimator("squared_error", 0, penalty).fit(X, y, weights)
    (features, ridge), predictions = posed(model, X), model.predict(X)
    # Of all the weights that give these predictions, the optimum's have the least penalty.
    scores = predictions - np.average(y, weights=weights)
    w = np.linalg.lstsq(features / np.sqrt(ridge.T), scores)[0]
    loss = np.average((predictions - y) ** 2, weights=weights) / 2
    assert loss + w @ w / 2 == pytest.approx(model.objective_, rel=1e-4)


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


@pytest.mark.parametrize(("loss", "n_classes"), [*TASKS[:4], *QUANTITIES])
def test_a_fit_with_offsets_agrees_with_cvxpy(loss, n_classes):
    X, y, weights = problem(n_classes, loss)
    offsets = np.random.default_rng(1).normal(0.5, 1, (len(y), 3) if n_classes == 3 else len(y))
    model = estimator(loss, n_classes, "frobenius", tol=1e-6).fit(X, y, weights, offset=offsets)
    assert model.objective_ == pytest.approx(optimum(model, X, y, weights, offsets), rel=3e-6)


@pytest.mark.filterwarnings("ignore:The constraint on")
@pytest.mark.parametrize(
    "shapes",
    [
        {"bins": {0: [1.5], 1: 3}},
        {"bins": 3, "monotonic": {0: 1}},
        {"monotonic": {0: 1}, "interactions": [(0, 1)]},
        {"monotonic": {0: 1, 1: -1}, "interactions": [(0, 1)], "special": {0: [2]}},
    ],
)
@pytest.mark.parametrize(("loss", "n_classes"), [TASKS[0], TASKS[3], QUANTITIES[0]])
def test_bins_and_monotone_pairs_agree_with_cvxpy(loss, n_classes, shapes):
    X, y, weights = problem(n_classes, loss)
    model = estimator(loss, n_classes, "frobenius", tol=1e-6, **shapes).fit(X, y, weights)
    assert model.objective_ == pytest.approx(optimum(model, X, y, weights), rel=3e-6)
