"""Warm-started fits along a sequence of penalties."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from quadlearn.estimators.base import QuadraticEstimator, spec_of
from quadlearn.estimators.inputs import fit_inputs
from quadlearn.estimators.offsets import absorb_offsets, training_batch
from quadlearn.estimators.storing import store_fit
from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.optim.fitting.far_targets import reaching_far_groups
from quadlearn.optim.fitting.path import check_alphas, solve_path
from quadlearn.optim.fitting.task import prepare
from quadlearn.parameters import contradiction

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
    estimator: QuadraticEstimator,
    X: Any,
    y: Any,
    *,
    alphas: Any = 20,
    sample_weight: Any = None,
    exposure: Any = None,
    offset: Any = None,
) -> RegularizationPath:
    """Fit copies of an estimator at falling penalties, each starting from the one before.

    Parameters
    ----------
    estimator : QuadraticClassifier, QuadraticRegressor or MatrixClassifier
        Gives every setting but `alpha`. It is left as it is.
    X, y, sample_weight, exposure, offset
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
    batch = training_batch(template.loss, X, y, sample_weight, None, exposure, offset)
    spec, batch = absorb_offsets(spec_of(template), batch)
    inputs = fit_inputs(template, batch, matrices=spec.matrices)
    task = prepare(inputs, spec := reaching_far_groups(spec, inputs))
    if isinstance(alphas, Integral):
        alphas = task.top_alpha(spec.nuclear) * np.geomspace(1, _DEPTH[spec.nuclear], int(alphas))
    alphas = sorted(map(float, alphas), reverse=True)
    fits = zip(alphas, solve_path(task, spec, alphas), strict=True)
    return RegularizationPath(
        tuple(store_fit(copy(template).set_params(alpha=alpha), fit, inputs) for alpha, fit in fits)
    )
