"""What every fitted quadratic model offers, read from its `_model`."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from quadlearn.estimators.certified import Certified
from quadlearn.estimators.inputs import warn_of_drift
from quadlearn.estimators.terms import TermsMixin
from quadlearn.io.cluster import as_array, is_dask, outline
from quadlearn.linalg.arrays import Array, Floats, Integers, checked_numbers
from quadlearn.linalg.coded import CodedRows
from quadlearn.linalg.machine import memory_limit
from quadlearn.model.model import Model


class FittedModel(
    Certified, TermsMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
):
    _model: Model
    _takes_matrices: ClassVar[bool] = False
    _staged: ClassVar[bool] = False

    @property
    def components_(self) -> Floats:
        """The directions in `z`, of shape (n_components, p): by output, strongest first."""
        return self._model.spectral.vectors

    @property
    def eigenvalues_(self) -> Floats:
        """The signed weight of each direction."""
        return self._model.spectral.values

    @property
    def component_outputs_(self) -> Integers:
        """The output that each direction belongs to."""
        return self._model.spectral.outputs

    @property
    def rank_(self) -> Integers:
        """The number of directions of each output."""
        return self._model.spectral.ranks

    @property
    def offset_(self) -> Floats:
        """The fixed offset `b` of each output."""
        return self._model.offset

    def transform(self, X: Any) -> Array:
        """Project on the directions.

        Returns
        -------
        array of shape (n_samples, n_components)
            `z @ components_.T`. For matrix samples and degrees over 2, each direction's term of
            the score before it is multiplied by its eigenvalue.
        """
        check_is_fitted(self)
        return self._for_samples(X, self._model.project)

    def polynomial(self, output: int = 0) -> tuple[Floats, Floats, float]:
        """The score of one output as `x'Ax + w'x + b`, in the units of `X`.

        Returns
        -------
        A : ndarray of shape (n_features, n_features)
        w : ndarray of shape (n_features,)
        b : float
        """
        check_is_fitted(self)
        features, n_outputs = self._model.features, self._model.spectral.n_outputs
        if not isinstance(output, Integral) or not 0 <= output < n_outputs:
            raise ValueError(
                f"output must be an integer from 0 to {n_outputs - 1}; got {output!r}."
            )
        if features.degree > 2:
            raise ValueError(f"polynomial() needs degree 1 or 2; this model has {features.degree}.")
        check_matrix_fits(features.n_features)
        return self._model.polynomial(output)

    def _for_samples(self, X: Any, function: Callable[[Any], Array]) -> Array:
        """`function` of the checked samples; lazily, partition by partition, for Dask."""
        if isinstance(X, CodedRows):  # A table's own encoder made them, and has checked them.
            return function(X)
        X = self._checked(X)
        if not is_dask(X):
            answers = function(X)
            if "_is_quiet" not in vars(self):
                warn_of_drift(self, self._model.columns, X)
            return answers
        X, example = as_array(X), function(np.zeros((1, *outline(X).shape[1:])))
        return X.map_blocks(  # type: ignore[no-any-return]
            lambda block: function(checked_numbers(block)),
            chunks=(X.chunks[0], *example.shape[1:]),
            drop_axis=list(range(example.ndim, X.ndim)),
            meta=example[:0],
        )

    def _predicted(self, X: Any, exposure: Any) -> tuple[Any, Any]:
        return super()._predicted(X.compute() if is_dask(X) else X, exposure)[0], self._samples(X)

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")


def check_matrix_fits(n_features: int) -> None:
    needed = 3 * 8 * n_features**2
    if needed > memory_limit():
        raise ValueError(
            f"A {n_features:,} x {n_features:,} matrix needs about {needed / 1e9:,.0f} GB. "
            "Read components_ and eigenvalues_ instead."
        )
