"""Every convex problem of the library, written again in CVXPY from its definition."""

import itertools
import warnings

import cvxpy as cp
import numpy as np
from scipy.special import xlogy


def small_table(n_classes, seed=0, n=60, d=3):
    """Rows, noisy quadratic targets (labels, or numbers if `n_classes` is 0) and weights."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    scores = np.einsum("ni,kij,nj->nk", X, rng.normal(size=(max(n_classes, 1), d, d)), X)
    scores += X[:, :1] + 1.5 * rng.normal(size=scores.shape)
    return X, scores.argmax(axis=1) if n_classes else 3 * scores[:, 0] + 5, rng.uniform(0.2, 3, n)


def _power(Z, order):
    """The full tensor power. It has the inner products of the symmetric one, with repeats."""
    products = itertools.product(range(Z.shape[1]), repeat=order)
    return np.stack([Z[:, list(index)].prod(axis=1) for index in products], axis=1)


def _samples(model, X):
    """Each sample as a matrix, so that the score is its inner product with the coefficients."""
    if X.ndim == 3:
        C = np.pad(X, ((0, 0), (0, 1), (0, 1)))
        C[:, -1, -1] = 1
        return X if model.homogeneous else C
    Z = X if model.homogeneous else np.c_[X, np.ones(len(X))]
    return _power(Z, model.degree // 2)[:, :, None] * _power(Z, (model.degree + 1) // 2)[:, None, :]


def half_deviance(f, y, power):
    if power == 1:
        return cp.exp(f) - cp.multiply(y, f) + xlogy(y, y) - y
    if power == 2:
        return f + cp.multiply(y, cp.exp(-f)) - np.log(y) - 1
    a, b = 2 - power, power - 1
    return cp.exp(a * f) / a + cp.multiply(y, cp.exp(-b * f)) / b - y**a / (a * b)


def mean_loss(model, scores, y, w):
    n_classes = len(getattr(model, "classes_", ()))
    homogeneous = getattr(model, "homogeneous", False)
    if model.loss in ("poisson", "gamma", "tweedie"):
        power = {"poisson": 1, "gamma": 2}.get(model.loss, model.power)
        return w @ half_deviance(scores[:, 0] + (0 if homogeneous else np.log(w @ y)), y, power)
    if model.loss == "quantile":
        offset = np.quantile(y, model.quantile, weights=w, method="inverted_cdf")
        errors = y - scores[:, 0] - (0 if homogeneous else offset)
        return w @ cp.maximum(model.quantile * errors, (model.quantile - 1) * errors)
    known = ("squared_error", "huber", "logistic", "hinge", "smooth_hinge")
    assert model.loss in known, "Write this loss here too."
    if not n_classes:
        offset = 0 if homogeneous else w @ y
        errors = scores[:, 0] + offset - y
        if model.loss == "squared_error":
            return w @ cp.square(errors) / 2
        return w @ cp.huber(errors, model.huber_threshold * (w @ np.abs(y - offset))) / 2
    Y = (y[:, None] == model.classes_).astype(float)
    if model.loss == "logistic":
        if n_classes == 2:
            scores = cp.hstack([np.zeros((len(y), 1)), scores])
        if not homogeneous:
            scores = scores + np.tile(np.log(w @ Y), (len(y), 1))
        return w @ (cp.log_sum_exp(scores, axis=1) - cp.sum(cp.multiply(Y, scores), axis=1))
    shortfall = cp.pos(1 - cp.multiply(2 * Y[:, -scores.shape[1] :] - 1, scores))
    return cp.sum(w @ (shortfall if model.loss == "hinge" else cp.huber(shortfall, 1) / 2))


def optimum(model, X, y, weights=None, **solver):
    """The least objective of the problem that a model fitted with `preprocess=None` solved."""
    w = np.ones(len(y)) if weights is None else weights
    C = _samples(model, X)
    symmetric = model.degree == 2
    A = [cp.Variable(C.shape[1:], symmetric=symmetric) for _ in model.rank_]
    scores = cp.vstack([C.reshape(len(C), -1) @ cp.vec(Ak, order="C") for Ak in A]).T
    loss = mean_loss(model, scores, y, w / w.sum())
    if model.penalty == "nuclear" and model.degree > 1:
        norm = size = sum(cp.normNuc(Ak) for Ak in A)
    else:
        norm, size = cp.norm(cp.vstack(A), "fro"), cp.sum_squares(cp.vstack(A)) / 2
    if model.radius is None:
        problem = cp.Problem(cp.Minimize(loss + model.alpha_ * size))
    else:
        problem = cp.Problem(cp.Minimize(loss), [norm <= model.radius])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return problem.solve(**(solver or {"solver": "CLARABEL"}))


def objective_from_predictions(model, X, y, weights=None):
    """The objective, from nothing but the model's public scores and eigenvalues."""
    w = np.ones(len(y)) if weights is None else weights
    scores = getattr(model, "decision_function", model.predict)(X).reshape(len(y), -1)
    scores = np.log(scores) if model.loss in ("poisson", "gamma", "tweedie") else scores
    loss = mean_loss(model, cp.Constant(scores - model.offset_), y, w / w.sum()).value
    if model.radius is not None:
        return loss
    nuclear = model.penalty == "nuclear" and model.degree > 1
    values = model.eigenvalues_
    return loss + model.alpha_ * (np.abs(values).sum() if nuclear else values @ values / 2)


def assert_optimal(model, X, y, weights=None):
    best, precision = optimum(model, X, y, weights), 2e-7 * max(1, model.objective_)
    assert model.converged_
    assert model.relative_gap_ <= model.tol
    assert (
        abs(objective_from_predictions(model, X, y, weights) - model.objective_) < 1e-3 * precision
    )
    assert (
        -precision <= model.objective_ - best <= model.relative_gap_ * model.objective_ + precision
    )
    if model.radius is not None:
        order = 1 if model.penalty == "nuclear" and model.degree > 1 else 2
        assert np.linalg.norm(model.eigenvalues_, order) <= model.radius * (1 + 1e-12)
