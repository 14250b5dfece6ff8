"""The bounded bases of a table's columns: hat functions between knots, or indicators of levels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, issparse

from quadlearn.linalg.arrays import DenseOrSparse, Floats, Integers, Precision


@dataclass(frozen=True, eq=False)
class Basis:
    """Each column has a hat for each knot or level, and a last one for a cell that has neither.

    A row's hats sum to 1 in every column, and at most two are not zero. So a row is kept as its
    *positions*: 2.25 stands for 0.75 of the column's hat 2 and 0.25 of its hat 3.
    """

    sizes: Integers  # (d,)
    knots: Floats  # (D,), NaN for a level and for a column's last hat
    cyclic: tuple[int, ...] = ()
    """The columns whose last knot is their first, one period on."""
    rising: tuple[int, ...] = ()
    falling: tuple[int, ...] = ()
    """The columns whose curves are monotone. They take no part in interactions."""

    def __repr__(self) -> str:
        return f"Basis({len(self.sizes)} columns, {len(self.knots)} hats)"

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def slices(self) -> list[slice]:
        return [
            slice(start, start + size) for start, size in zip(self.starts, self.sizes, strict=True)
        ]

    @cached_property
    def owners(self) -> Integers:
        """Each hat's column."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def numeric(self) -> Integers:
        """The columns that have knots."""
        return np.flatnonzero(~np.isnan(self.knots[self.starts]))

    def matrix(self, X: DenseOrSparse, precision: Precision = "float64") -> csr_array:
        """The sparse (n, D) bases of rows that are given as positions, or already as bases."""
        if issparse(X) or X.shape[1] == len(self.knots):
            return csr_array(X, dtype=precision)
        (n, d), numeric = X.shape, self.numeric
        values, columns = (np.empty((n, d + len(numeric)), kind) for kind in (precision, np.int32))
        low = X.astype(np.int32)
        above = (X - low).astype(precision, copy=False)
        low += self.starts.astype(np.int32)
        values[:, :d], values[:, d:] = 1 - above, above[:, numeric]
        columns[:, :d], columns[:, d:] = low, np.minimum(low[:, numeric] + 1, len(self.knots) - 1)
        ends = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
        return csr_array((values.ravel(), columns.ravel(), ends), shape=(len(X), len(self.knots)))

    def positions(self, X: DenseOrSparse) -> DenseOrSparse:
        """The inverse of `hats`."""
        if X.shape[1] == len(self.sizes):
            return X
        owners, hats = self.owners, np.arange(len(self.knots))
        positions = X @ csr_array((1.0 * hats - self.starts[owners], (hats, owners)))
        return (positions.toarray() if issparse(positions) else positions).clip(0, self.sizes - 1)
