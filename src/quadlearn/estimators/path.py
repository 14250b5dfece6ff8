"""Warm-started fits along a sequence of penalties."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from quadlearn.estimators.base import QuadraticEstimator
from quadlearn.fitting.task import Task
from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.model.coefficients import Spectral
from quadlearn.parameters import check_number, contradiction

# How far a path of a given length falls, by whether the penalty is the nuclear norm.
_DEPTH = {True: 1e-3, False: 1e-6}


@dataclass(frozen=True)
class RegularizationPath:
    """Fitted estimators, from the strongest penalty to the weakest. It iterates over them."""

    estimators: tuple[Any, ...]

    @property
    def alphas(self) -> Floats:
        return np.array([estimator.alpha_ for estimator in self.estimators])

    @property
    def objectives(self) -> Floats:
        return np.array([estimator.objective_ for estimator in self.estimators])

    @property
    def relative_gaps(self) -> Floats:
        return np.array([estimator.relative_gap_ for estimator in self.estimators])

    @property
    def ranks(self) -> Integers:
        """Of shape (n_alphas, n_outputs)."""
        return np.array([estimator.rank_ for estimator in self.estimators])

    def __len__(self) -> int:
        return len(self.estimators)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators)

    def __getitem__(self, index: int) -> Any:
        return self.estimators[index]


def regularization_path(
    estimator: QuadraticEstimator, X: Any, y: Any, *, alphas: Any = 20, sample_weight: Any = None
) -> RegularizationPath:
    """Fit copies of an estimator at falling penalties, each starting from the one before.

    Parameters
    ----------
    estimator : QuadraticClassifier, QuadraticRegressor or MatrixClassifier
        Gives every setting but `alpha`. It is left as it is.
    X, y, sample_weight
        As for `fit`. Preprocessing is learned once.
    alphas : int or array, default=20
        The penalties, in any order; or how many, evenly spaced in the logarithm. A nuclear path
        then falls from `alpha_max` to a thousandth of it. The other penalties never empty the
        model, and fall from `mean(||z||^degree)^2` to a millionth of it.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from quadlearn import QuadraticClassifier, regularization_path
    >>> path = regularization_path(QuadraticClassifier(), *load_wine(return_X_y=True), alphas=5)
    >>> path.ranks[0], bool(path.ranks[-1].min() > 0)
    (array([0, 0, 0]), True)
    """
    if not isinstance(estimator, QuadraticEstimator):
        raise ValueError(
            "estimator must be a QuadraticClassifier, QuadraticRegressor or MatrixClassifier; "
            f"got {type(estimator).__name__}."
        )
    if estimator.radius is not None:
        raise contradiction("alphas", f"radius={estimator.radius}", "a radius replaces the penalty")
    check_alphas(alphas)
    template = clone(estimator)
    task = template._prepare(X, y, sample_weight)
    if isinstance(alphas, Integral):
        alphas = top_alpha(template, task) * np.geomspace(1, _DEPTH[template._nuclear], int(alphas))
    return RegularizationPath(tuple(walk_path(template, task, np.sort(alphas)[::-1])))


def check_alphas(alphas: Any) -> None:
    if np.ndim(alphas) == 0:
        check_number("alphas", alphas, whole=True)
    elif np.ndim(alphas) != 1 or not len(alphas):
        raise ValueError(f"alphas must be a count or a list of penalties; got {alphas!r}.")
    else:
        for alpha in alphas:
            check_number("each of alphas", alpha)


def top_alpha(estimator: QuadraticEstimator, task: Task) -> float:
    """Where a path starts, in the user's units: the model there is empty, or nearly so."""
    top = task.alpha_max * task.targets.unit if estimator._nuclear else task.sample_size**2
    return top or 1.0


def walk_path(
    prepared: QuadraticEstimator, task: Task, alphas: Iterable[float]
) -> Iterator[QuadraticEstimator]:
    """Fitted copies of an estimator whose `_prepare` made `task`, one by one."""
    solved: list[tuple[float, Spectral]] = []
    for alpha in alphas:
        fitted = copy(prepared)
        fitted.alpha = float(alpha)
        solved = [*solved[-1:], (alpha, fitted._solve(task, _start(task, solved, alpha)))]
        yield fitted


def _start(task: Task, solved: list[tuple[float, Spectral]], alpha: float) -> Spectral | None:
    """The last model, moved on along the line from the one before, at no higher rank."""
    if len(solved) < 2:
        return solved[-1][1] if solved else None
    (older_alpha, older), (last_alpha, last) = solved
    if older_alpha == last_alpha or task.design.space.linear:
        return last
    share = min(1.0, np.log(alpha / last_alpha) / np.log(last_alpha / older_alpha))
    line = last.scaled(1 + share).joined(older.scaled(-share))
    return line.canonical(task.design.space).strongest(last.ranks)
