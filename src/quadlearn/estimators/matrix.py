"""The classifier for samples that are symmetric matrices."""

from typing import Any

from sklearn.utils import Tags

from quadlearn.estimators.classifier import BaseClassifier
from quadlearn.estimators.whitener import Whitener
from quadlearn.linalg.arrays import Floats


class MatrixClassifier(BaseClassifier):
    """Classify symmetric matrices `C`, such as covariances, by the score `<A, diag(C, 1)> + b`.

    `X` has the shape (n_samples, d, d). A direction of `A` is a spatial filter `f`, and adds its
    eigenvalue times the power `f'Cf` to the score. `polynomial` gives the score as `<A, C> + b`.

    Parameters
    ----------
    preprocess : "auto", None or Whitener, default="auto"
        Replace `C` by `T'CT`, where `T` whitens the mean matrix: fully for "auto", or as a
        `Whitener`'s `strength`, `standardize` and `ridge` say. Nothing is centred.

    Attributes
    ----------
    filters_ : ndarray of shape (n_components, d)
        The directions in the units of `X`, in the order of `eigenvalues_`. A direction that only
        carries the bias has a filter near zero.

    Notes
    -----
    Other parameters and the fitted attributes are those of `QuadraticClassifier`.

    Examples
    --------
    >>> import numpy as np
    >>> from quadlearn import MatrixClassifier
    >>> y = np.arange(100) % 2
    >>> signals = np.random.default_rng(0).normal(size=(100, 4, 200))
    >>> signals[y == 1, 2] *= 1.5
    >>> model = MatrixClassifier().fit(signals @ signals.mT / 200, y)
    >>> print(np.abs(model.filters_[model.eigenvalues_.argmax()]).argmax())
    2
    """

    _takes_matrices = True
    degree = 2

    def __init__(
        self,
        penalty: str = "nuclear",
        *,
        alpha: float | str = "auto",
        radius: float | None = None,
        loss: str = "logistic",
        rank: int | None = None,
        refit_alpha: float | str = "auto",
        homogeneous: bool = False,
        preprocess: Whitener | str | None = "auto",
        class_weight: Any = None,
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
        self.rank = rank
        self.refit_alpha = refit_alpha
        self.homogeneous = homogeneous
        self.preprocess = preprocess
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.random_state = random_state
        self.verbose = verbose

    @property
    def filters_(self) -> Floats:
        return self._fitted_model().low_rank.affine.loadings

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags
