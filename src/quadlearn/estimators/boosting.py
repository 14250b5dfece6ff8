"""Boosting over rank-one quadratics."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from quadlearn.estimators.classifier import BaseClassifier
from quadlearn.estimators.whitener import Whitener
from quadlearn.linalg.arrays import Array
from quadlearn.model.coefficients import Spectral
from quadlearn.model.term_model import TermModel
from quadlearn.parameters import check_number


class QuadraticBoostingClassifier(BaseClassifier):
    """Corrective Frank-Wolfe over the atoms `+-radius * (u'z)^2`, whose hull is the nuclear ball.

    Each round adds at most one atom, the gradient's strongest new eigenvector, and then corrects
    the weights and directions of all the atoms. Every stage lies in the ball and has a training
    loss no higher than the last, and the stages converge to the model that
    `QuadraticClassifier(radius=radius)` finds.

    Parameters
    ----------
    radius : float, default=10.0
        The limit on `sum_k ||A_k||_*`.
    max_iter : int, default=500
        The most rounds. Stopping before the gap is within `tol` gives a `ConvergenceWarning`.

    Notes
    -----
    Other parameters and the fitted attributes are those of `QuadraticClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from quadlearn import QuadraticBoostingClassifier
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> model = QuadraticBoostingClassifier(radius=5).fit(X, y)
    >>> accuracies = [(labels == y).mean() for labels in model.staged_predict(X)]
    >>> print(accuracies[0] < accuracies[-1] == 1)
    True
    """

    penalty, alpha, refit_alpha = "nuclear", "auto", "auto"
    degree, rank, warm_start, _staged = 2, None, False, True
    _stages: tuple[Spectral, ...]

    def __init__(
        self,
        radius: float = 10.0,
        *,
        loss: str = "logistic",
        homogeneous: bool = False,
        preprocess: Whitener | str | None = "auto",
        class_weight: Any = None,
        tol: float = 1e-4,
        max_iter: int = 500,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.radius = radius
        self.loss = loss
        self.homogeneous = homogeneous
        self.preprocess = preprocess
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    def staged_decision_function(self, X: Any, *, offset: Any = None) -> Iterator[Array]:
        """`decision_function` after each of the `n_iter_` rounds."""
        for model in self._staged_models():
            yield self._answer(model.decisions, X, offset=offset)

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[Array]:
        """`predict` after each of the `n_iter_` rounds."""
        for model in self._staged_models():
            yield self._answer(model.predict, X, offset=offset)

    @property
    def staged_norms_(self) -> list[float]:
        """`sum_k ||A_k||_*` after each round."""
        return [model.low_rank.spectral.norm() for model in self._staged_models()]

    def _staged_models(self) -> list[TermModel]:
        last = self._fitted_model()
        blocks = (replace(last.low_rank, spectral=stage) for stage in self._stages)
        return [*(replace(last, low_rank=block) for block in blocks), last]

    def _check_parameters(self) -> None:
        check_number("radius", self.radius)
        super()._check_parameters()
