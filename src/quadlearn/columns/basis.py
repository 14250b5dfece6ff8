"""The basis functions of several columns side by side, as one sparse matrix."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from quadlearn.columns.column import Axis, Column
from quadlearn.columns.numeric import Spline
from quadlearn.linalg.arrays import Floats, Integers, Precision


@dataclass(frozen=True, eq=False)
class Basis:
    """Of splines and categories, whose basis functions sum to 1 in each column."""

    columns: tuple[Column, ...]

    @cached_property
    def sizes(self) -> Integers:
        return np.array([column.size for column in self.columns], np.intp)

    @cached_property
    def size(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def slices(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise([*self.starts.tolist(), self.size])]

    @cached_property
    def owners(self) -> Integers:
        """Each basis function's column."""
        return np.repeat(np.arange(len(self.columns)), self.sizes)

    @cached_property
    def splines(self) -> dict[int, Spline]:
        return {j: column for j, column in enumerate(self.columns) if isinstance(column, Spline)}

    @cached_property
    def axes(self) -> dict[int, Axis]:
        return {j: column.axis for j, column in enumerate(self.columns) if column.axis}

    @cached_property
    def monotone(self) -> list[int]:
        return [j for j, axis in self.axes.items() if axis.trend]

    def matrix(self, positions: Floats, precision: Precision = "float64") -> csr_array:
        """`Column.basis` for all columns at once, of shape (rows, size)."""
        (n, d), splines = positions.shape, list(self.splines)
        shape = n, d + len(splines)
        values, columns = np.empty(shape, precision), np.empty(shape, np.int32)
        index = positions.astype(np.int32)
        fraction = (positions[:, splines] - index[:, splines]).astype(precision, copy=False)
        index += self.starts.astype(np.int32)
        values[:, :d], values[:, splines], values[:, d:] = 1, 1 - fraction, fraction
        columns[:, :d], columns[:, d:] = index, np.minimum(index[:, splines] + 1, self.size - 1)
        ends = np.arange(0, values.size + 1, shape[1], dtype=np.int32)
        return csr_array((values.ravel(), columns.ravel(), ends), shape=(n, self.size))
