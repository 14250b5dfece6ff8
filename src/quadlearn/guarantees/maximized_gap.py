"""Maximise test loss minus training loss over a norm ball, as in the paper's Figure 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from quadlearn.bounds.closed_form import Norm
from quadlearn.bounds.samples import scaled_samples
from quadlearn.linalg.arrays import Array, Floats
from quadlearn.linalg.rows import VectorRows, vector_rows
from quadlearn.linalg.streams import stream
from quadlearn.optim.problem.losses import loss_class, loss_names
from quadlearn.optim.problem.losses.base import Loss
from quadlearn.parameters import check_choice, check_count, check_nonnegative

_MOST_COLUMNS = 2048
# Step lengths are multiples of the radius. The longest reaches the linearised gap's maximiser.
_LONGEST_STEP, _SHORTEST_STEP = 2.0**10, 2.0**-20
_PATIENCE = 10
# Scores up to this size, and sums of their gradients, fit in float32.
_FLOAT32_SCORE = 1e20


@dataclass(frozen=True, eq=False)
class MaximizedGap:
    """The worst model found.

    Attributes
    ----------
    value : float
        ``test_loss - train_loss``. It is a lower bound on the true maximum.
    train_loss, test_loss : float
        The mean losses of ``f(x) = x'Ax``.
    matrix : ndarray of shape (d, d)
        ``A``, which lies in the ball.
    n_iter : int
        The steps tried from the start that found it.
    """

    value: float
    train_loss: float
    test_loss: float
    matrix: Floats
    n_iter: int


def maximized_gap(
    X_train: Any,
    y_train: Any,
    X_test: Any,
    y_test: Any,
    *,
    penalty: Norm = "nuclear",
    radius: float = 1.0,
    loss: str = "smooth_hinge",
    n_starts: int = 1,
    max_iter: int = 150,
    tol: float = 1e-4,
    random_state: int | np.random.Generator | None = 0,
) -> MaximizedGap:
    """Find the model ``x'Ax``, ``||A|| <= radius``, whose test loss most exceeds its training loss.

    This is how far the class can overfit these rows. They are used exactly as given: nothing is
    whitened and no constant is appended. The method is projected gradient ascent, whose step
    doubles on success and halves on failure. The problem is not concave, so the result is a lower
    bound on the maximum, and never a guarantee.

    Parameters
    ----------
    X_train, X_test : array-like or sparse matrix of shapes (n, d) and (m, d)
        At most 2,048 columns. If both are float32, so are the passes over them.
    y_train, y_test : array-like of shapes (n,) and (m,)
        Two classes, of any type. The greater is the positive one.
    penalty : {"nuclear", "frobenius"}
    radius : float
    loss : {"smooth_hinge", "logistic", "hinge"}
    n_starts : int
        The first start is ``A = 0``, and the others are random. The best result is kept.
    max_iter : int
        The most steps from each start.
    tol : float
        Stop when ten steps together have raised the gap by less than this share of it.
    random_state : int, Generator or None
        Seeds the starts after the first.

    Returns
    -------
    MaximizedGap

    Examples
    --------
    >>> from quadlearn.datasets import make_coin_labels, make_sphere
    >>> X, y = make_sphere(1200, 40, random_state=0), make_coin_labels(1200, random_state=1)
    >>> halves = X[:600], y[:600], X[600:], y[600:]
    >>> maximized_gap(*halves, penalty="frobenius").value > 2 * maximized_gap(*halves).value
    True
    """
    check_choice("penalty", penalty, ("nuclear", "frobenius"))
    check_choice("loss", loss, loss_names(classifies=True))
    check_nonnegative(radius=radius, tol=tol)
    check_count("n_starts", n_starts)
    check_count("max_iter", max_iter)
    X, n_train = _stack_rows(X_train, X_test, radius)
    targets = _stack_targets(y_train, y_test, n_train, X.shape[0] - n_train)
    sharp_loss = loss_class(loss).create(1, {}).sharpened(fully=True)
    gap = _Gap(vector_rows(X), targets.astype(X.dtype), n_train, sharp_loss, radius)

    rng, d = stream("maximized gap", random_state), X.shape[1]
    results = []
    for start in range(n_starts):
        noise = rng.standard_normal((d, d)) if start else np.zeros((d, d))
        results.append(_ascend(gap, noise + noise.T, penalty, max_iter, tol))
    return max(results, key=lambda result: result.value)


@dataclass(frozen=True)
class _Point:
    """A matrix in the unit ball, with the losses and loss gradients of `radius` times it."""

    matrix: Floats
    train_loss: float
    test_loss: float
    score_gradients: Array

    @property
    def value(self) -> float:
        return self.test_loss - self.train_loss


@dataclass(frozen=True)
class _Gap:
    """The objective, test loss minus training loss. The first `n_train` rows are for training."""

    rows: VectorRows
    targets: Array
    n_train: int
    loss: Loss
    radius: float

    def at(self, matrix: Floats, penalty: Norm) -> _Point:
        """Evaluate the point of the unit ball that is nearest to `matrix`."""
        if penalty == "nuclear":
            values, vectors = _nearest_in_nuclear_ball(matrix)
            matrix = (vectors.T * values) @ vectors
            weights = (self.radius * values[None]).astype(self.targets.dtype)
            scores = weights @ self.rows.project(vectors).forms()
        else:
            matrix = matrix / max(1.0, float(np.linalg.norm(matrix)))
            scores = self.rows.scores(self.radius * matrix[None])
        losses = self.loss.value(scores, self.targets).astype(np.float64)
        score_gradients = self.loss.evaluate(scores, self.targets, None)[1]
        train, test = losses[: self.n_train], losses[self.n_train :]
        return _Point(matrix, float(train.mean()), float(test.mean()), score_gradients)

    def ascent_direction(self, point: _Point) -> Floats:
        """The gradient, scaled to length 1 unless it is 0."""
        weights = point.score_gradients.copy()
        weights[:, : self.n_train] /= -self.n_train
        weights[:, self.n_train :] /= weights.shape[1] - self.n_train
        gradient: Floats = self.rows.adjoint(weights)[0].astype(np.float64)
        gradient = (gradient + gradient.T) / (np.abs(gradient).max() or 1.0)
        return gradient / (float(np.linalg.norm(gradient)) or 1.0)


def _ascend(gap: _Gap, start: Floats, penalty: Norm, max_iter: int, tol: float) -> MaximizedGap:
    best, step = gap.at(start, penalty), 1.0
    direction, history = gap.ascent_direction(best), [best.value]
    while len(history) <= max_iter and step >= _SHORTEST_STEP:
        trial = gap.at(best.matrix + step * direction, penalty)
        if trial.value > best.value:
            best, direction, step = trial, gap.ascent_direction(trial), min(2 * step, _LONGEST_STEP)
        else:
            step /= 2
        history.append(best.value)
        if len(history) > _PATIENCE and best.value - history[-1 - _PATIENCE] < tol * best.value:
            break
    matrix = gap.radius * best.matrix
    return MaximizedGap(best.value, best.train_loss, best.test_loss, matrix, len(history) - 1)


def _nearest_in_nuclear_ball(matrix: Floats) -> tuple[Floats, Floats]:
    """Project onto the unit nuclear-norm ball. Return eigenvalues (r,) and eigenvectors (r, d)."""
    values, vectors = np.linalg.eigh(matrix)
    sizes = np.abs(values)
    excess = np.cumsum(np.sort(sizes)[::-1]) - 1
    threshold = max(0.0, float(np.max(excess / np.arange(1, len(sizes) + 1))))
    kept = sizes > threshold
    return np.sign(values[kept]) * (sizes[kept] - threshold), vectors.T[kept]


def _stack_rows(X_train: Any, X_test: Any, radius: float) -> tuple[Array, int]:
    (train, train_unit), (test, test_unit) = scaled_samples(X_train), scaled_samples(X_test)
    d = train.shape[1]
    if test.shape[1] != d:
        raise ValueError(f"X_train has {d} columns and X_test has {test.shape[1]}.")
    if d > _MOST_COLUMNS:
        raise ValueError(f"maximized_gap takes at most {_MOST_COLUMNS:,} columns, not {d:,}.")
    if train_unit != 1 or test_unit != 1:
        raise ValueError("The largest entry must be between 1e-18 and 1e18. Rescale the rows.")
    if sparse.issparse(train) or sparse.issparse(test):
        X = sparse.vstack([sparse.csr_array(train), sparse.csr_array(test)], format="csr")
    else:
        X = np.vstack([train, test])
    largest_score = max(radius, 1.0) * d * max(float(abs(X).max()), 1.0) ** 2
    return X.astype(np.float64) if largest_score > _FLOAT32_SCORE else X, train.shape[0]


def _stack_targets(y_train: Any, y_test: Any, n_train: int, n_test: int) -> Array:
    """Encode the training and then the test labels as 0 or 1, in an array of shape (1, n + m)."""
    labels = []
    for name, y, n in (("y_train", y_train, n_train), ("y_test", y_test, n_test)):
        if np.shape(y) != (n,):
            raise ValueError(f"{name} must have the shape ({n},) of its rows, got {np.shape(y)}.")
        labels += np.asarray(y).tolist()
    try:
        classes = sorted(set(labels))
        complete = all(label == label and label is not None for label in classes)
    except TypeError:
        complete = False
    if not complete:
        raise ValueError("The labels must all be numbers or all be text, with none missing.")
    if len(classes) == 1 and classes[0] in (-1, 0, 1):
        # Generated labels can all be equal. With -1, 0 or 1 it is still clear which class that is.
        return np.full((1, len(labels)), classes[0] == 1)
    if len(classes) != 2:
        raise ValueError(f"maximized_gap needs two classes, and there are {len(classes)}.")
    return np.array([[label == classes[1] for label in labels]])
