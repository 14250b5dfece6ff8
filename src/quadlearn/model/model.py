"""A fitted model: a feature map, directions with their weights, and the fixed offset."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import issparse

from quadlearn.linalg.arrays import Array, Floats, cast, like, namespace, row_slices, to_host
from quadlearn.linalg.coded import CodedRows
from quadlearn.model.coefficients import Spectral
from quadlearn.model.features import FeatureMap
from quadlearn.optim.design.moments import ColumnMoments

_BLOCK_NUMBERS = 2**18
# An origin this many spreads from zero costs four digits if it is subtracted after projecting.
_NEAR_ORIGIN = 1e4


@dataclass(frozen=True)
class Folded:
    """Directions in the user's units: `u_j' z = loadings[j] @ (x - origin) + constants[j]`."""

    loadings: Floats  # (R, d)
    origin: Floats  # (d,)
    constants: Floats  # (R,)


@dataclass(frozen=True)
class Background:
    """What contributions are measured from: the training rows' mean `m`, and `mean(t_i (A t)_i)`.

    `t` is a row less `m`, and `A` is an output's quadratic part in the features' own units.
    """

    mean: Floats  # (d,)
    scatter: Floats  # (K, d)


@dataclass(frozen=True)
class Model:
    """Output k scores `<A_k, C(x)> + offset[k]`. A curved model adds `slopes[k] @ x`."""

    features: FeatureMap
    spectral: Spectral
    offset: Floats
    columns: ColumnMoments | None = None
    slopes: Floats | None = None  # (K, d)
    background: Background | None = None
    level_bends: Floats | None = None
    """Adds `level_bends[k] @ (x - x^2)`, which is 0 on indicators. See `with_average_levels`."""

    @cached_property
    def folded(self) -> Folded:
        """The directions with the whitening multiplied in. For degrees 1 and 2."""
        d, whitening = self.features.n_features, self.features.whitening
        if (curves := self.features.curves) is not None:
            own, constant = np.split(self.spectral.vectors, [curves.modes.shape[1]], axis=1)
            return Folded((curves.modes @ own.T).T, np.zeros(d), constant.sum(axis=1))
        loadings, constants = self.spectral.vectors[:, :d], self.spectral.vectors[:, d:].sum(axis=1)
        if whitening is None:
            return Folded(loadings, np.zeros(d), constants)
        return Folded(whitening.fold(loadings), whitening.mean, constants)

    def scores(self, X: Array) -> Array:
        """Scores (n, K) in float64, in the library and on the device of `X`."""
        weights = self.spectral.spread(self.spectral.values).T

        def score(block: Array) -> Array:
            if (curves := self.features.curves) is not None:
                block = curves.basis.matrix(block)
            forms = self._forms(block)
            scores: Array = forms @ like(weights, forms) + like(self.offset, forms)
            if self.level_bends is not None:
                scores += self.level_squares(block) @ self.level_bends.T
            return scores if self.slopes is None else scores + block @ self.slopes.T

        with np.errstate(over="ignore", invalid="ignore"):
            if isinstance(X, CodedRows) and self._folds:
                scores = self._coded_scores(X, weights)
            else:
                scores = self._in_blocks(score, np.asarray(X) if isinstance(X, CodedRows) else X)
        xp = namespace(scores)
        if not xp.all(xp.isfinite(scores)):
            row = int(np.argmin(np.isfinite(to_host(scores)).all(axis=1)))
            raise ValueError(f"Row {row} of X has a value so large that its score overflows.")
        return scores

    def _coded_scores(self, X: CodedRows, weights: Floats) -> Floats:
        folded, degree = self.folded, self.features.degree
        runs = X.products(folded.loadings.T, folded.origin, folded.constants)
        scores: Floats = np.concatenate([run**degree @ weights for run in runs]) + self.offset
        if self.level_bends is not None:
            for each in X.codes:
                squares = each.unseen - each.unseen**2
                scores[np.flatnonzero(each.slots < 0)] += (
                    self.level_bends[:, each.features] @ squares
                )
        return scores

    def level_squares(self, X: Array) -> Array:
        """`x - x^2` for the features that have a `level_bends`, and 0 for the others."""
        assert self.level_bends is not None
        indicators = X * self.level_bends.any(axis=0)
        squares: Array = indicators - indicators * indicators
        return squares

    def project(self, X: Array) -> Array:
        """Coordinates (n, R): `u_j' z` for degrees 1 and 2, and `u_j' C u_j` otherwise."""
        return self._in_blocks(self._project if self._folds else self._forms, X)

    def polynomial(self, output: int) -> tuple[Floats, Floats, float]:
        """`(A, w, b)` with score `x'Ax + w'x + b` in the user's units. For degrees 1 and 2."""
        own, folded = self.spectral.slices[output], self.folded
        values, loadings = self.spectral.values[own], folded.loadings[own]
        shifts = folded.constants[own] - loadings @ folded.origin
        if self.features.degree == 1:
            A, w, b = np.zeros((len(folded.origin),) * 2), values @ loadings, values @ shifts
        else:
            A = (loadings.T * values) @ loadings
            A, w, b = (A + A.T) / 2, 2 * (values * shifts) @ loadings, values @ shifts**2
        if self.features.matrices:  # The score is <A, C> + b.
            w = np.zeros_like(w)
        if self.slopes is not None:
            w = w + self.slopes[output]
        if self.level_bends is not None:
            A, w = A - np.diag(self.level_bends[output]), w + self.level_bends[output]
        return A, w, float(b + self.offset[output])

    @property
    def _folds(self) -> bool:
        return self.features.degree <= 2 and not self.features.matrices

    @cached_property
    def _origin_is_near(self) -> bool:
        whitening = self.features.whitening
        return whitening is None or bool(
            np.abs(whitening.mean * whitening.scale).max() < _NEAR_ORIGIN
        )

    def _project(self, X: Array) -> Array:
        if (curves := self.features.curves) is not None:
            products: Array = curves.basis.matrix(X) @ self.folded.loadings.T
            return products + self.folded.constants
        X, folded = cast(X, "float64"), self.folded
        constants = folded.constants
        if issparse(X) or self._origin_is_near:
            constants = constants - folded.loadings @ folded.origin
        else:
            X = X - like(folded.origin, X)
        projected: Array = X @ like(folded.loadings.T, X) + like(constants, X)
        return projected

    def _forms(self, X: Array) -> Array:
        if not self._folds:
            return self.features.rows(X).project(self.spectral.vectors).forms().T
        projections = self._project(X)
        return projections if self.features.degree == 1 else projections * projections

    def _in_blocks(self, function: Callable[[Array], Array], X: Array) -> Array:
        width, rank = self.features.space.dimension, len(self.spectral.values)
        numbers = width * (width + rank) if self.features.matrices else width + rank
        numbers += 0 if self.features.curves is None else 4 * len(self.features.curves.basis.sizes)
        most = max(256, _BLOCK_NUMBERS // numbers) if not issparse(X) else 2**14
        results = [function(X[rows, ...]) for rows in row_slices(X.shape[0], most)]
        return results[0] if len(results) == 1 else namespace(results[0]).concat(results)
