"""Centring, scaling and partial decorrelation as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from quadlearn.estimators.inputs import check_samples, fit_inputs
from quadlearn.io.batches import Batch
from quadlearn.io.cluster import as_array, is_dask
from quadlearn.linalg.arrays import Floats, cast
from quadlearn.linalg.whitening import LeadingAxes
from quadlearn.optim.design.whitening import WhiteningRule
from quadlearn.parameters import check_components, check_flag, check_number


class Whitener(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Multiply rows by `covariance^(-strength/2)`, and scale them to a mean squared norm of d.

    Parameters
    ----------
    strength : float, default=0.5
        From 0, which leaves correlations alone, to 1, which is full ZCA whitening.
    standardize : bool, default=True
        Give each column unit variance first, so that its units do not matter.
    center : bool, default=True
        Subtract the mean. If False, moments are taken about zero.
    ridge : float, default=1e-6
        Added to the covariance's eigenvalues, as a share of their mean.
    mean_squared_norm : float, optional
        Scale the rows to this instead of d. At 1 they weigh as much as a model's constant
        coordinate, which makes linear terms cheap beside the many products.
    n_components : int or float, optional
        Keep only the leading principal axes: this many, up to d, or, for a number under 1, the
        fewest that hold that share of the variance. Their count takes the place of d. A model's
        work shrinks with it, and its gap is then about the models on those axes.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
    n_components_ : int
        The number of columns that `transform` gives. Axes with no variance are never kept.
    matrix_ : ndarray of shape (n_features, n_components_)
        `transform(X)` is `(X - mean_) @ matrix_`. It is formed only when read.

    Notes
    -----
    Sparse rows need `strength=0` and `center=False`. They stay sparse, and `standardize` gives the
    non-zero entries of each column a mean square of one.

    Examples
    --------
    >>> import numpy as np
    >>> from quadlearn import Whitener
    >>> X = np.random.default_rng(0).normal(size=(500, 2)) @ [[3, 1], [0, 0.5]]
    >>> Z = Whitener(strength=1).fit_transform(X)
    >>> np.allclose(Z.T @ Z / len(Z), np.eye(2), atol=1e-4)
    True
    """

    def __init__(
        self,
        strength: float = 0.5,
        *,
        standardize: bool = True,
        center: bool = True,
        ridge: float = 1e-6,
        mean_squared_norm: float | None = None,
        n_components: float | None = None,
    ) -> None:
        self.strength = strength
        self.standardize = standardize
        self.center = center
        self.ridge = ridge
        self.mean_squared_norm = mean_squared_norm
        self.n_components = n_components

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the mean and covariance of `X` (n_samples, n_features). `y` is ignored."""
        self._whitening = rule_of(self).learn(fit_inputs(self, Batch(X, None, sample_weight)))
        return self

    def transform(self, X: Any) -> Any:
        """The whitened rows, in float32 if `X` is, and otherwise in float64."""
        check_is_fitted(self)
        X = check_samples(self, X, reset=False)
        if is_dask(X):
            X = as_array(X)
            chunks = X.chunks[0], (self.n_components_,)
            return X.map_blocks(self._whitening.apply, dtype=float, chunks=chunks)
        single = str(X.dtype).endswith("float32")
        whitened = self._whitening.apply(X)
        return cast(whitened, "float32") if single else whitened

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The input's names or, for leading axes, "whitener0", "whitener1" and so on."""
        names = super().get_feature_names_out(input_features)
        if not isinstance(self._whitening, LeadingAxes):
            return names
        return np.array([f"whitener{j}" for j in range(self.n_components_)], object)

    @property
    def n_components_(self) -> int:
        return self._whitening.width

    @property
    def mean_(self) -> Floats:
        return self._whitening.mean

    @property
    def matrix_(self) -> Floats:
        return self._whitening.matrix

    def _keeps_sparsity(self) -> bool:
        return not (self.strength or self.center or self.n_components)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_whitening")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._keeps_sparsity()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def rule_of(whitener: Whitener) -> WhiteningRule:
    """A `Whitener`'s settings, checked."""
    check_number("mean_squared_norm", whitener.mean_squared_norm, also=[None])
    check_number("strength", whitener.strength, zero=True, most=1)
    check_number("ridge", whitener.ridge, zero=True)
    check_components("n_components", whitener.n_components)
    check_flag("standardize", whitener.standardize)
    check_flag("center", whitener.center)
    return WhiteningRule(**{name: getattr(whitener, name) for name in vars(WhiteningRule())})
