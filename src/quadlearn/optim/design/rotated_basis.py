"""Each column's functions, scaled so that a ridge on them prefers smooth curves.

A number's functions are its softly clipped line, a ramp between each pair of knots, and an
indicator of a missing cell. A ramp is as high as the root of its step in rank, so a ridge on the
ramps is a first-difference penalty. Bins and ordered levels are like knots. Another
category's functions are its indicators. A cyclic number has
a sine and a cosine in place of the line, and ramps that end where they began.

They are centred, and rotated until they are uncorrelated over the training rows, which changes no
ridge. The first few then hold nearly all the variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from quadlearn.columns.basis import Basis
from quadlearn.columns.column import Axis
from quadlearn.io.batches import Batch, read
from quadlearn.linalg.arrays import Array, Floats, Integers, Precision
from quadlearn.linalg.parts import Parts
from quadlearn.optim.design.monotone_pairs import pair_factors

MOST_FACTORS = 4
"""A feature is written as this many of the functions, padded with the constant."""

# Indicators of further, rarer levels are nearly uncorrelated already, and stay sparse.
_MOST_ROTATED_LEVELS = 128
_LINE_HEIGHT, _RAMP_HEIGHT = 0.5, 2.0
# This share of a curve's freedom is spread evenly over its knots, so rare values get some too.
_EVEN_SHARE = 0.3
_CLIPPED_SPREADS = 8
# Monotone columns share this many ramps, within these limits for each: their Hessian is dense.
_ALL_RAMPS, _FEWEST_RAMPS, _MOST_RAMPS = 400, 8, 64
_MOST_POINTS = 400


@dataclass(frozen=True, eq=False)
class RotatedBasis:
    """Functions are numbered: the constant, each column's `tables`, and the `rare` levels."""

    basis: Basis
    tables: tuple[Floats, ...]
    """For each column, its functions' coefficients on its basis, of shape (size, functions)."""
    rare: Integers
    """Levels that have an indicator of their own, by their places in the basis."""
    variances: Floats  # (Q,)
    bounded: Array  # (Q,), true where a weight may not be negative
    means: Floats  # (D,), of the basis functions
    squares: Floats  # (D,), their mean squares
    lines: Floats  # (D,), each knot's value on its column's standardised, clipped line
    in_curves: Array  # (Q,), false for a function that is only a factor of products
    monotone_products: Integers  # (P, MOST_FACTORS), of the pairs that hold a monotone column

    def is_bounded(self, features: Integers) -> Array:
        """Whether each one's weight may not be negative."""
        of_pairs = np.isin(features[:, 1], self.monotone_products[:, 1])
        return np.where(features[:, 1] > 0, of_pairs, self.bounded[features[:, 0]])

    @cached_property
    def starts(self) -> Integers:
        """Each column's first function, and then the first of the rare levels."""
        return np.cumsum([1, *(table.shape[1] for table in self.tables)])

    @cached_property
    def owners(self) -> Integers:
        """Each function's column. The constant's is -1."""
        rotated = np.repeat(np.arange(len(self.tables)), np.diff(self.starts))
        return np.concatenate([[-1], rotated, self.basis.owners[self.rare]])

    def coefficients(self, weights: Floats) -> Floats:
        """Weights (Q, K) as coefficients (D, K) on the basis, leaving out the constant."""
        pieces = np.split(weights, self.starts)[1:]
        found = np.concatenate([t @ own for t, own in zip(self.tables, pieces, strict=False)])
        found[self.rare] += pieces[-1]
        return found

    def adjoint(self, sums: Floats, power: int = 1) -> Floats:
        """Sums (D, K) by basis function, as sums (Q, K) by each function to this power."""
        slices, tables = self.basis.slices, self.tables if power == 1 else self._squared_tables
        rotated = [table.T @ sums[own] for table, own in zip(tables, slices, strict=True)]
        return np.concatenate([sums[slices[0]].sum(axis=0)[None], *rotated, sums[self.rare]])

    @cached_property
    def _squared_tables(self) -> tuple[Floats, ...]:
        return tuple(table**2 for table in self.tables)

    def values(self, rows: Floats, functions: Integers, precision: Precision) -> Floats:
        """These rotated functions, in ascending order, at rows of positions: (functions, rows)."""
        values, ends = (
            np.empty((len(functions), len(rows)), precision),
            functions.searchsorted(self.starts),
        )
        values[: ends[0]] = 1
        for j in np.flatnonzero(np.diff(ends)).tolist():
            own = slice(ends[j], ends[j + 1])
            table = self.tables[j].T[functions[own] - self.starts[j]].astype(precision)
            index = rows[:, j].astype(np.intp)
            np.take(table, index, axis=1, out=values[own], mode="clip")
            if (fractions := (rows[:, j] - index).astype(precision)).any():
                rises = np.diff(table, axis=1).take(index, axis=1, mode="clip")
                rises *= fractions
                values[own] += rises
        return values

    def matrix(self, functions: Integers) -> Floats:
        """These functions' coefficients (D, functions) on the basis."""
        chosen = sparse.eye_array(len(self.owners), format="csc")[:, functions]
        return self.coefficients(chosen.toarray())


def rotate_basis(
    batches: Parts[Batch],
    basis: Basis,
    terms: Sequence[Sequence[int]] = (),
    held: Sequence[int] = (),
) -> RotatedBasis:
    """One pass. `terms` are the named interactions, and the `held` columns get no curve."""

    def sums(batch: Batch) -> tuple[float, Array, Array, Array]:
        X, weights = read(batch.X), np.repeat(batch.weights, len(basis.sizes))
        low = X.astype(np.intp)
        above, low, size = (X - low).ravel(), (low + basis.starts).ravel(), basis.size
        total, first, second = (np.bincount(low, weights * above**k, size) for k in range(3))
        means, squares = total - first + np.roll(first, 1), total - 2 * first + second
        return batch.weights.sum(), means, squares + np.roll(second, 1), first - second

    weight, *totals = batches.reduce(sums)
    means, squares, neighbours = (each.clip(0) / weight for each in totals)
    tables, variances, bounded, rare = [], [np.ones(1)], [np.zeros(1, bool)], []
    lines = np.zeros(basis.size)
    for j, own in enumerate(basis.slices):
        shares, axis = means[own], basis.axes.get(j)
        count = len(shares) - 1 if axis is None else len(axis.points)
        if axis is not None and shares[:count].any():
            ramps = _ALL_RAMPS // len(basis.monotone) if axis.trend else None
            ramps = ramps or (_MOST_RAMPS if count > _MOST_POINTS else None)
            raw = _axis_functions(axis, shares, ramps, lines[own][:count])
        else:
            order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
            raw = 1.0 * (np.arange(len(shares))[:, None] == order[:_MOST_ROTATED_LEVELS])
            rare += sorted(own.start + order[_MOST_ROTATED_LEVELS:]) * (j not in held)
        raw -= shares @ raw
        raw[count:][shares[count:] == 0] = 0  # A cell that no row has scores as the average.
        cross = (raw[:-1].T * neighbours[own][:-1]) @ raw[1:]
        moment = (raw.T * squares[own]) @ raw + cross + cross.T
        if axis is not None and axis.trend:  # A rotation would lose the signs of the ramps.
            values, vectors = np.diag(moment), np.eye(len(moment)) * axis.trend
            kept = np.flatnonzero(values > 1e-10)
        else:
            values, vectors = np.linalg.eigh(moment)
            kept = np.flatnonzero(values > 1e-10)[::-1]
        tables.append(raw @ vectors[:, kept])
        variances.append(values[kept])
        bounded.append(
            (kept < len(values) - len(shares) + count) & (j in basis.monotone and j not in held)
        )
    levels = np.array(rare, np.intp)
    variances.append(means[levels])
    bounded.append(np.zeros(len(levels), bool))
    by_function = np.concatenate(variances), np.concatenate(bounded)
    in_curves = np.repeat(
        [True, *(j not in held for j in range(len(tables))), True], list(map(len, variances))
    )
    none = np.zeros((0, MOST_FACTORS), np.intp)
    rotated = RotatedBasis(
        basis, tuple(tables), levels, *by_function, means, squares, lines, in_curves, none
    )
    for j, k in (term for term in terms if np.isin(term, basis.monotone).any()):
        shares = means[basis.slices[j]], means[basis.slices[k]]
        for first, second in pair_factors((basis.columns[j], basis.columns[k]), shares):
            rotated = _with_factors(_with_factors(rotated, j, first), k, second)
            ends = rotated.starts[[j + 1, k + 1]]
            places = np.argwhere(np.ones((first.shape[1], second.shape[1])))
            products = np.pad(ends - 1 - places, ((0, 0), (0, MOST_FACTORS - 2)))
            rotated = replace(rotated, monotone_products=np.r_[rotated.monotone_products, products])
    return rotated


def _with_factors(rotated: RotatedBasis, j: int, functions: Floats) -> RotatedBasis:
    """These follow the column's own functions."""
    tables, at, count = list(rotated.tables), rotated.starts[j + 1], functions.shape[1]
    tables[j], products = np.c_[tables[j], functions], rotated.monotone_products
    squares = rotated.means[rotated.basis.slices[j]] @ functions**2
    return replace(
        rotated,
        tables=tuple(tables),
        variances=np.insert(rotated.variances, at, squares.clip(1e-10)),
        bounded=np.insert(rotated.bounded, at, [False] * count),
        in_curves=np.insert(rotated.in_curves, at, [False] * count),
        monotone_products=products + count * (products >= at),
    )


def _axis_functions(axis: Axis, shares: Floats, most_ramps: int | None, line: Floats) -> Floats:
    """Last come the indicators of cells outside the order. The line is also written to `line`."""
    present = shares[: len(line)] / shares[: len(line)].sum()
    if axis.period:
        functions = _cyclic_basis(axis.points, present)
    else:
        line[:] = _line(axis.points, present)
        functions = np.c_[_LINE_HEIGHT * line, _ramps(present, most_ramps)]
    return np.asarray(block_diag(functions - present @ functions, np.eye(len(shares) - len(line))))


def _line(knots: Floats, shares: Floats) -> Floats:
    """The spread ignores the outer hundredths, so that a few wrong cells cannot set it."""
    values, ranks = knots / (np.abs(knots).max() or 1), np.cumsum(shares)
    low, middle, high = values[np.searchsorted(ranks, [0.01, 0.5, 0.99]).clip(max=len(ranks) - 1)]
    inner = values.clip(low, high) if low < high else values
    spread = np.sqrt(shares @ (inner - shares @ inner) ** 2) or 1
    with np.errstate(over="ignore"):
        line = ((values - middle) / spread).clip(-1e6, 1e6)
    line /= (1 + (line / _CLIPPED_SPREADS) ** 8) ** 0.125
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
