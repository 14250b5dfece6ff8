"""Each column's basis, scaled so that a ridge on it prefers smooth curves, on principal axes.

A number's basis is its softly clipped line, a ramp between each pair of knots, and an indicator of
a missing cell. A ramp is as high as the root of its step in rank, so a ridge on the ramps is a
first-difference penalty. A category's basis is its indicators. A cyclic number has a sine and a
cosine in place of the line, and ramps that end where they began.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from quadlearn.columns.basis import Basis
from quadlearn.io.batches import Batch, read
from quadlearn.linalg.arrays import Array, Floats, Integers
from quadlearn.linalg.parts import Parts

# Indicators of more levels are nearly uncorrelated already, and stay sparse.
_MOST_ROTATED_LEVELS = 64
# The constant is this large, so that its ridge is light.
_CONSTANT = 3.0
_LINE_HEIGHT, _RAMP_HEIGHT = 0.5, 2.0
# This share of a curve's freedom is spread evenly over its knots, so rare values get some too.
_EVEN_SHARE = 0.3
_CLIPPED_SPREADS = 4
# Monotone columns share this many ramps, within these limits for each: their Hessian is dense.
_ALL_RAMPS, _FEWEST_RAMPS, _MOST_RAMPS = 400, 8, 64


@dataclass(frozen=True, eq=False)
class RotatedBasis:
    """`splines @ matrix` are the bases `B`. The last is a constant, which no column owns."""

    matrix: sparse.csc_array  # (D, Q)
    variances: Floats  # (Q,), falling within each column that is not monotone
    owners: Integers  # (Q,), ascending
    means: Floats  # (D,), of the splines
    squares: Floats  # (D,), their mean squares
    lines: Floats  # (D,), each knot's value on its column's standardised, clipped line
    bounded: Array  # (Q,), true where a weight may not be negative

    @cached_property
    def transposed(self) -> sparse.csr_array:
        return self.matrix.T

    @property
    def places(self) -> Integers:
        """Each axis's place among its column's."""
        return np.arange(len(self.owners)) - np.searchsorted(self.owners, self.owners)

    def scaled(self, gains: Floats) -> "RotatedBasis":
        matrix = sparse.csc_array(self.matrix * gains)
        return replace(self, matrix=matrix, variances=self.variances * gains**2)


def rotate_basis(batches: Parts[Batch], basis: Basis) -> RotatedBasis:
    """One pass. The targets play no part."""

    def sums(batch: Batch) -> tuple[float, Array, Array, Array]:
        X, weights = read(batch.X), np.repeat(batch.weights, len(basis.sizes))
        low = X.astype(np.intp)
        above, low, size = (X - low).ravel(), (low + basis.starts).ravel(), basis.size
        total, first, second = (np.bincount(low, weights * above**k, size) for k in range(3))
        means = total - first + np.roll(first, 1)
        return (
            batch.weights.sum(),
            means,
            total - 2 * first + second + np.roll(second, 1),
            first - second,
        )

    weight, *totals = batches.reduce(sums)
    means, squares, neighbours = (each.clip(0) / weight for each in totals)
    blocks, variances, lines = [], [], np.zeros(len(means))
    bounded, monotone = list[int](), basis.monotone
    for j, own in enumerate(basis.slices):
        shares, spline = means[own], basis.splines.get(j)
        if spline is None and len(shares) - 1 > _MOST_ROTATED_LEVELS:
            order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
            blocks.append(sparse.eye_array(len(shares), format="csc")[:, order])
            variances.append(shares[order])
            continue
        raw: Floats = np.eye(len(shares))
        if spline is not None and shares[:-1].any():
            present = shares[:-1] / shares[:-1].sum()
            if spline.period:
                raw = _with_indicator(_cyclic_basis(spline.knots, present), present)
            else:
                lines[own][:-1] = line = _line(spline.knots, present)
                ramps = _ramps(present, _ALL_RAMPS // len(monotone) if j in monotone else None)
                raw = _with_indicator(np.c_[_LINE_HEIGHT * line, ramps], present)
        raw = centred(raw, shares)
        cross = (raw[:-1].T * neighbours[own][:-1]) @ raw[1:]
        moment = (raw.T * squares[own]) @ raw + cross + cross.T
        if j in monotone:  # A rotation would lose the signs that make the curve monotone.
            values, vectors = np.diag(moment), np.eye(len(moment)) * basis.splines[j].trend
            kept = np.flatnonzero(values > 1e-10)
            bounded += (sum(map(len, variances)) + np.flatnonzero(kept < len(values) - 1)).tolist()
        else:
            values, vectors = np.linalg.eigh(moment)
            kept = np.flatnonzero(values > 1e-10)[::-1]
        blocks.append(sparse.csc_array(raw @ vectors[:, kept]))
        variances.append(values[kept])
    constant = sparse.csc_array(_CONSTANT * (np.arange(len(means)) < basis.sizes[0])[:, None])
    matrix = sparse.hstack([sparse.block_diag(blocks), constant], format="csc")
    owners = np.repeat(np.arange(len(blocks) + 1), [*map(len, variances), 1])
    is_bounded = np.isin(np.arange(len(owners)), bounded)
    return RotatedBasis(
        matrix, np.concatenate([*variances, [0.0]]), owners, means, squares, lines, is_bounded
    )


def centred(values: Floats, shares: Floats) -> Floats:
    """Functions of one column, by B-spline, with mean 0. A last B-spline that no row has gets 0."""
    values = values - shares @ values
    if not shares[-1]:
        values[-1] = 0
    return values


def _line(knots: Floats, shares: Floats) -> Floats:
    """The spread ignores the outer hundredths, so that a few wrong cells cannot set it."""
    values, ranks = knots / (np.abs(knots).max() or 1), np.cumsum(shares)
    low, middle, high = values[np.searchsorted(ranks, [0.01, 0.5, 0.99]).clip(max=len(ranks) - 1)]
    inner = values.clip(low, high) if low < high else values
    spread = np.sqrt(shares @ (inner - shares @ inner) ** 2) or 1
    with np.errstate(over="ignore"):
        line = ((values - middle) / spread).clip(-1e6, 1e6)
    line /= (1 + (line / _CLIPPED_SPREADS) ** 4) ** 0.25
    centred_line: Floats = line - shares @ line
    return centred_line


def _ramps(shares: Floats, most: int | None = None) -> Floats:
    """By knot. With `most`, neighbouring ramps are joined so that there are about that many."""
    steps = (shares[:-1] + shares[1:]) / 2
    steps = (1 - _EVEN_SHARE) * steps / (steps.sum() or 1) + _EVEN_SHARE / max(len(steps), 1)
    count = len(steps) if most is None else min(max(most, _FEWEST_RAMPS), _MOST_RAMPS, len(steps))
    joined = (np.arange(len(steps)) * count // max(len(steps), 1))[:, None] == np.arange(count)
    rises = _RAMP_HEIGHT * steps[:, None] * joined / np.sqrt(steps @ joined)
    return np.vstack([np.zeros(count), np.cumsum(rises, axis=0)])


def _cyclic_basis(knots: Floats, shares: Floats) -> Floats:
    ramps, angles = _ramps(shares), 2 * np.pi * (knots - knots[0]) / (knots[-1] - knots[0])
    ramps -= np.outer(ramps @ ramps[-1], ramps[-1]) / (ramps[-1] @ ramps[-1])
    functions = np.c_[_LINE_HEIGHT * np.c_[np.sin(angles), np.cos(angles)], ramps]
    return np.vstack([functions[:-1], functions[0]])


def _with_indicator(functions: Floats, shares: Floats) -> Floats:
    """By B-spline. The indicator of a missing cell is measured from the curve's mean."""
    return np.asarray(block_diag(functions - shares @ functions, 1.0))
