"""A GAM's terms of several columns, as sums of products of a few functions of each column."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.linalg.products import Products
from quadlearn.model.coefficients import Spectral
from quadlearn.model.features import FeatureMap
from quadlearn.model.low_rank import LowRank


@dataclass(frozen=True, eq=False)
class TermTable:
    """A function of one column, or of several, as a coefficient for each product of functions.

    One column's functions are its basis. In an interaction, they are the first few of the column's
    interaction basis.
    """

    columns: tuple[int, ...]
    coefficients: Floats  # (*the numbers of functions, K)


@dataclass(frozen=True, eq=False)
class Interactions:
    """`bases[j]`, of shape (size, functions), is column j's interaction basis on its own basis."""

    bases: tuple[Floats, ...]
    terms: tuple[TermTable, ...]

    @cached_property
    def table(self) -> Floats:
        """The constant, and then every column's functions, on the joint basis: (D, 1 + p)."""
        table = block_diag(*self.bases)
        return np.column_stack([np.arange(len(table)) < len(self.bases[0]), table])

    @cached_property
    def starts(self) -> Integers:
        """Where each column's functions start in that table."""
        return np.cumsum([1, *(basis.shape[1] for basis in self.bases)])

    @cached_property
    def order(self) -> int:
        return max(len(term.columns) for term in self.terms)

    def places(self, term: TermTable) -> list[slice]:
        """The functions in `table` that each axis of the term's coefficients stands for."""
        sizes = zip(self.starts[list(term.columns)], term.coefficients.shape, strict=False)
        return [slice(start, start + size) for start, size in sizes]

    @cached_property
    def _products(self) -> tuple[Products, Floats, Integers]:
        """Those whose coefficients are not 0, with their weights (F, K) and their terms."""
        factors, weights = [], []
        for term in self.terms:
            index = np.argwhere(term.coefficients.any(axis=-1))
            weights.append(term.coefficients[tuple(index.T)])
            factors.append(np.zeros((len(index), self.order), np.intp))
            factors[-1][:, : len(term.columns)] = index + self.starts[list(term.columns)]
        owners = np.repeat(np.arange(len(factors)), list(map(len, factors)))
        return Products(np.concatenate(factors)), np.concatenate(weights), owners

    def sums(self, matrix: csr_array, row_weights: Floats) -> tuple[Floats, Floats]:
        """Over rows of the joint basis: of the functions' products in pairs, and of each term."""
        (operator, weights, owners), values = self._products, (matrix @ self.table).T
        by_term = np.zeros((len(self.terms), weights.shape[1]))
        np.add.at(by_term, owners, weights * operator.adjoint(values, row_weights[None]))
        return (values * row_weights) @ values.T, by_term

    def scores(self, matrix: csr_array) -> Floats:
        """Of all the terms together, (n, K)."""
        operator, weights, _ = self._products
        return operator.scores(np.ascontiguousarray((matrix @ self.table).T), weights).T

    def with_pairs(self, low_rank: LowRank) -> LowRank:
        """One quadratic form that is a GAM's low-rank block plus the terms of two columns."""
        block, own = low_rank.spectral, low_rank.features.projection
        assert own is not None
        projection = np.column_stack([self.table[:, 1:], own])
        features = FeatureMap(len(projection), homogeneous=True, projection=projection)
        padded = np.pad(block.vectors, ((0, 0), (features.width - own.shape[1], 0)))
        form = Spectral(padded, block.values, block.outputs, block.n_outputs).dense(features.space)
        for term in self.terms:
            if len(term.columns) == 2:
                rows, columns = (slice(s.start - 1, s.stop - 1) for s in self.places(term))
                form.array[:, rows, columns] = halves = term.coefficients.transpose(2, 0, 1) / 2
                form.array[:, columns, rows] = halves.mT
        return LowRank(features, form.canonical(features.space))


def contract(coefficients: Floats, values: Sequence[Floats]) -> Floats:
    """A term of one output at each row, from each of its columns' functions (n, functions)."""
    n_rows = len(values[0])
    total = values[0][:, : len(coefficients)] @ coefficients.reshape(len(coefficients), -1)
    for size, own in zip(coefficients.shape[1:], values[1:], strict=True):
        total = np.einsum("ni,nij->nj", own[:, :size], total.reshape(n_rows, size, -1))
    return total[:, 0]


def summed(first: Floats, second: Floats) -> Floats:
    """Two tables of one term, which may use different numbers of its columns' functions."""
    shape = np.maximum(first.shape, second.shape)
    return np.asarray(sum(np.pad(t, np.c_[0 * shape, shape - t.shape]) for t in (first, second)))
