"""The quadratic regressor."""

from typing import Any

from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from quadlearn.estimators.base import QuadraticEstimator
from quadlearn.estimators.fitted import FittedModel
from quadlearn.estimators.whitener import Whitener
from quadlearn.linalg.arrays import Array
from quadlearn.parameters import check_number
from quadlearn.problem.losses import LOSSES, loss_class
from quadlearn.problem.losses.base import Loss


class QuantityPredictions(RegressorMixin, FittedModel):
    def predict(self, X: Any) -> Array:
        """The predicted targets, of shape (n_samples,)."""
        check_is_fitted(self)
        link = (loss_class(self.loss) if self.loss in LOSSES else Loss).link
        return self._for_samples(X, lambda samples: link(self._model.scores(samples))[:, 0])


class QuadraticRegressor(QuantityPredictions, QuadraticEstimator):
    """A quadratic regression `z'Az + b`, fitted to a proved duality gap.

    `b` is the target's weighted mean. Other parameters and the fitted attributes are those of
    `QuadraticClassifier`. `alpha`, `radius` and `objective_` are in the units of `y`.

    Parameters
    ----------
    loss : {"squared_error", "huber"}, default="squared_error"
        Half the squared error; or that up to a threshold, and a straight line beyond it.
    huber_threshold : float, default=0.5
        That threshold, as a multiple of the mean absolute deviation of `y` from `b`.

    Examples
    --------
    >>> import numpy as np
    >>> from quadlearn import QuadraticRegressor
    >>> X = np.random.default_rng(0).normal(size=(300, 4))
    >>> y = 3 * X[:, 0] * X[:, 1] + X[:, 2]
    >>> A, w, b = QuadraticRegressor(alpha=1e-4).fit(X, y).polynomial()
    >>> print(round(2 * A[0, 1], 2), round(w[2], 2))
    3.0 1.0
    """

    def __init__(
        self,
        penalty: str = "nuclear",
        *,
        alpha: float | str = "auto",
        radius: float | None = None,
        loss: str = "squared_error",
        huber_threshold: float = 0.5,
        degree: int = 2,
        rank: int | None = None,
        refit_alpha: float | str = "auto",
        homogeneous: bool = False,
        preprocess: Whitener | str | None = "auto",
        tol: float = 1e-4,
        max_iter: int = 200,
        warm_start: bool = False,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.radius = radius
        self.loss = loss
        self.huber_threshold = huber_threshold
        self.degree = degree
        self.rank = rank
        self.refit_alpha = refit_alpha
        self.homogeneous = homogeneous
        self.preprocess = preprocess
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("huber_threshold", self.huber_threshold)
