"""The quadratic regressor."""

from typing import Any, Self

from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from quadlearn.estimators.base import QuadraticEstimator
from quadlearn.estimators.fitted import ArrayModel
from quadlearn.estimators.offsets import training_batch
from quadlearn.estimators.whitener import Whitener
from quadlearn.linalg.arrays import to_host
from quadlearn.optim.problem.losses import LOSSES, loss_class
from quadlearn.parameters import check_number, given


class Regressor(RegressorMixin):
    """The score and the tags of every regressor here."""

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None, offset: Any = None
    ) -> float:
        """R^2 of the predictions, whatever the loss."""
        from sklearn.metrics import r2_score  # Predicting does not need it.

        predicted = to_host(self.predict(X, exposure=exposure, **given(offset=offset)))
        return float(r2_score(to_host(y), predicted, sample_weight=to_host(sample_weight)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        known = isinstance(self.loss, str) and self.loss in LOSSES
        tags.target_tags.positive_only = known and loss_class(self.loss).link == "log"
        return tags


class QuantityPredictions(Regressor, ArrayModel):
    def predict(self, X: Any, exposure: Any = None, *, offset: Any = None) -> Any:
        """The predicted targets, of shape (n_samples,).

        Under a log link they are `exposure * exp(score)`: without `exposure`, rates for one unit.
        `offset` is added to the score.
        """
        return self._answer(self._fitted_model().predict, X, exposure, offset)


class QuadraticRegressor(QuantityPredictions, QuadraticEstimator):
    """A quadratic regression with the score `z'Az + b`, fitted to a proved duality gap.

    `b` is the best constant score, such as the target's weighted mean. Other parameters and the
    fitted attributes are those of `QuadraticClassifier`. `alpha`, `radius` and `objective_` are in
    the units of the loss of `y`.

    Parameters
    ----------
    loss : {"squared_error", "huber", "poisson", "gamma", "tweedie", "quantile"}
        Half the squared error, which is the default; that up to a threshold, and a straight line
        beyond it; half a deviance, with the prediction `exp(score)`; or the pinball loss.
    huber_threshold : float, default=0.5
        That threshold, as a multiple of the mean absolute deviation of `y` from `b`. Both means
        leave out targets that are over 30 median deviations from the median.
    power : float, default=1.5
        For the Tweedie loss, from 1 (Poisson) to 2 (gamma).
    quantile : float, default=0.5
        For the quantile loss, the share of targets that should lie under the prediction.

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
        power: float = 1.5,
        quantile: float = 0.5,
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
        self.power = power
        self.quantile = quantile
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

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None, offset: Any = None
    ) -> Self:
        """As `QuadraticClassifier.fit`, with one more parameter.

        Parameters
        ----------
        exposure : array of shape (n_samples,), optional
            Positive, such as the years that each policy ran. The mean of `y` is then
            `exposure * exp(score)`. It needs a loss with a log link.
        """
        return self._fit_batch(
            training_batch(self.loss, X, y, sample_weight, None, exposure, offset)
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("huber_threshold", self.huber_threshold)
