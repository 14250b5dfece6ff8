"""Learning a whitening from weighted rows, in two passes over their batches."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, issparse

from quadlearn.io.batches import Batch, Inputs, read
from quadlearn.io.wording import worded
from quadlearn.linalg.arrays import Array, Floats, beside, cast, like, namespace, take_rows, to_host
from quadlearn.linalg.parts import Parts
from quadlearn.linalg.whitening import LeadingAxes, Whitening, axes_holding

MOST_WHITENED_COLUMNS = 5000
"""Past this many rows *and* columns, the covariance is too large to diagonalise."""


@dataclass(frozen=True)
class WhiteningRule:
    """How to learn a whitening. The fields are those of `Whitener`."""

    strength: float = 0.5
    standardize: bool = True
    center: bool = True
    ridge: float = 1e-6
    mean_squared_norm: float | None = None
    n_components: float | None = None

    def learn(self, inputs: Inputs, matrices: bool = False) -> Whitening:
        batches, d = inputs.batches, inputs.n_features
        if (self.n_components or 0) > d:
            raise ValueError(
                f"{worded('--components ', 'n_components=')}{self.n_components} asks for more axes "
                f"than there are: the rows have {d} feature(s)."
            )
        if not inputs.sparse:
            whitening = (_of_matrices if matrices else _of_dense)(batches, self)
        elif self.n_components:
            raise ValueError("Leading axes would make sparse rows dense. Pass dense rows.")
        elif self.strength or self.center:
            raise ValueError(
                f"Whitener(strength={self.strength}, center={self.center}) would make sparse rows "
                "dense. Use Whitener(strength=0, center=False), or pass dense rows."
            )
        else:
            unscaled = Whitening.scaling(np.zeros(d), np.ones(d))
            whitening = _of_sparse(batches) if self.standardize else unscaled
        if self.mean_squared_norm is None:
            return whitening
        reached = _sparse_squared_norm(batches, whitening) if inputs.sparse else whitening.width
        factor = np.sqrt(self.mean_squared_norm / (reached or 1))
        return replace(whitening, scale=whitening.scale * factor)

    def from_spectrum(
        self, mean: Floats, scale: Floats, variances: Floats, basis: Floats
    ) -> Whitening:
        whole = Whitening.from_spectrum(mean, scale, variances, basis, self.strength, self.ridge)
        if (wanted := self.n_components) is None or not len(whole.basis):
            return whole
        count = axes_holding(wanted, variances) if wanted < 1 else int(wanted)
        return LeadingAxes.of(whole, variances, count)


def _sparse_squared_norm(batches: Parts[Batch], whitening: Whitening) -> float:
    def term(batch: Batch) -> tuple[float, float]:
        X: csr_array = whitening.apply(batch.X)
        return batch.weights @ X.power(2).sum(axis=1), batch.weights.sum()

    total, weight = batches.reduce(term)
    return float(total / weight)


def _of_dense(batches: Parts[Batch], rule: WhiteningRule) -> Whitening:
    """Constant columns are mapped to zero, if rows are centred."""
    rotates, standardize = bool(rule.strength or rule.n_components), bool(rule.standardize)
    n_rows, weight, sums, extremes = batches.reduce(_first_pass)
    low, high, d = np.min(extremes, axis=(0, 1)), np.max(extremes, axis=(0, 1)), len(sums)
    mean = np.clip(sums / weight, low, high) if rule.center else np.zeros(d)
    # Dividing by the range first keeps squares of very large or small numbers finite.
    reach = np.maximum(high - mean, mean - low)
    varies = reach > np.maximum(4 * np.finfo(float).eps * np.abs(mean), 1e-300)
    if not varies.any():
        return Whitening.scaling(mean, np.zeros(d))
    unit = varies / np.where(varies & standardize, reach, reach.max())
    if rotates and min(n_rows, d) > MOST_WHITENED_COLUMNS:
        raise ValueError(
            f"Whitening {n_rows:,} rows of {d:,} columns needs a {d:,} x {d:,} covariance, past "
            f"the limit of {MOST_WHITENED_COLUMNS:,}. Use Whitener(strength=0), which only scales."
        )

    def scaled(batch: Batch) -> Array:
        X = cast(read(batch.X), "float64")
        X = X - like(mean, X)
        X *= like(np.sqrt(batch.weights / weight)[:, None], X)
        X *= like(unit, X)
        return X

    def gram(batch: Batch) -> Array:
        X = scaled(batch)
        if rule.n_components and str(batch.X.dtype).endswith("float32"):
            X = cast(X, "float32")  # Only the small axes, which are dropped, need more digits.
            return cast(X.T @ X, "float64")
        return X.T @ X if rotates else namespace(X).sum(X * X, axis=0)

    few_rows = rotates and n_rows < d
    if few_rows:
        rows = np.concatenate(batches.reduce(lambda batch: [to_host(scaled(batch))]))
        squares = np.sum(rows**2, axis=0)
    else:
        moment = batches.reduce(gram)
        squares = np.diag(moment) if rotates else moment
    spread = np.sqrt(np.where(squares > 0, squares, 1)) if standardize else np.ones(d)
    if not rotates:
        return Whitening.scaling(mean, unit / spread * np.sqrt(d / np.sum(squares / spread**2)))
    if few_rows:
        _, singular_values, basis = np.linalg.svd(rows / spread, full_matrices=False)
        variances = singular_values**2
    else:
        variances, columns = np.linalg.eigh(moment / np.outer(spread, spread))
        basis = np.ascontiguousarray(columns.T)
    return rule.from_spectrum(mean, unit / spread, variances, basis)


def _of_sparse(batches: Parts[Batch]) -> Whitening:
    """Scale each column so that its non-zero entries have a mean square of one.

    Dividing by the standard deviation instead would let the rarest columns dominate.
    """
    largest = np.max(batches.reduce(lambda batch: [abs(batch.X).max(axis=0).toarray()]), axis=0)
    unit = 1 / np.where(largest > 1e-300, largest, 1).astype(float).ravel()

    def term(batch: Batch) -> tuple[Floats, Floats]:
        X = csr_array(batch.X).multiply(unit).tocsr()
        return batch.weights @ (X != 0), batch.weights @ X.multiply(X)

    present, squares = batches.reduce(term)
    scale = unit * np.sqrt(present / np.where(squares > 0, squares, 1))
    return Whitening.scaling(np.zeros(len(scale)), scale)


def _of_matrices(batches: Parts[Batch], rule: WhiteningRule) -> Whitening:
    """The whitening whose covariance is the mean of matrix samples."""

    def term(batch: Batch) -> tuple[float, Array]:
        C = cast(read(batch.X), "float64")
        weighted = beside(batch.weights, C)[:, None, None] * C
        return float(batch.weights.sum()), namespace(C).sum(weighted, axis=0)

    weight, total = batches.reduce(term)
    diagonal = np.abs(np.diag(total)) / weight
    if not rule.standardize:
        diagonal = np.full_like(diagonal, diagonal.mean())
    scale = (diagonal > 0) / np.sqrt(np.where(diagonal > 0, diagonal, 1))
    variances, columns = np.linalg.eigh(total / weight * np.outer(scale, scale))
    if variances[0] < -1e-6 * np.abs(variances).max() or (total.any() and not scale.any()):
        raise ValueError(
            "The mean of the matrices is not positive semidefinite, so it cannot whiten them. "
            "Pass preprocess=None."
        )
    basis = np.ascontiguousarray(columns.T)
    return rule.from_spectrum(0 * scale, scale, variances, basis)


def _first_pass(batch: Batch) -> tuple[int, float, Array, list[Floats]]:
    assert not issparse(batch.X)
    X, used = read(batch.X), np.flatnonzero(batch.weights)
    xp, sums = namespace(X), beside(batch.weights, X) @ cast(X, "float64")
    if len(used) < len(batch.weights):
        X = take_rows(X, used)
    if not len(used):
        return len(batch.weights), 0.0, sums, []
    extremes = np.array([to_host(xp.min(X, axis=0)), to_host(xp.max(X, axis=0))], np.float64)
    return len(batch.weights), float(batch.weights.sum()), sums, [extremes]
