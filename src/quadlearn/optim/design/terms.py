"""A GAM's features as a linear map, from their weights to the scores of a block of rows."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from quadlearn.io.batches import read
from quadlearn.linalg.arrays import Floats, Integers, Precision
from quadlearn.linalg.products import Products, multiplied
from quadlearn.optim.design.rotated_basis import MOST_FACTORS, RotatedBasis


@dataclass(frozen=True, eq=False)
class TermDesign:
    """The features are every rotated function, then the `products`, then each direction squared."""

    rotated: RotatedBasis
    products: Integers  # (P, MOST_FACTORS)
    directions: Floats  # (D, R), on the columns' basis

    @cached_property
    def n_curves(self) -> int:
        """The number of features of one column or none."""
        return len(self.rotated.owners)

    @cached_property
    def functions(self) -> Integers:
        """Those that the products are made of, starting with the constant."""
        return np.unique(np.append(self.products, 0))

    @cached_property
    def factors(self) -> Integers:
        """The other features, by rows of `TermRows.values`."""
        squares = np.zeros((self.directions.shape[1], MOST_FACTORS), np.intp)
        squares[:, :2] = len(self.functions) + np.arange(len(squares))[:, None]
        return np.concatenate([self.functions.searchsorted(self.products), squares])

    @cached_property
    def operator(self) -> Products:
        return Products(self.factors)


@dataclass(frozen=True, eq=False)
class TermRows:
    """Rows of positions. With `keeps`, what is made of them is kept for the next pass."""

    design: TermDesign
    X: Any
    keeps: bool = True
    _kept: dict[str, Any] = field(default_factory=dict, repr=False)

    def loaded(self, precision: Precision) -> "LoadedRows":
        """Curves are always in float64, and `precision` is that of the products."""
        design, kept = self.design, self._kept if self.keeps else {}
        if precision not in kept:
            rows = read(self.X)
            if "matrix" not in kept:
                kept["matrix"] = design.rotated.basis.matrix(rows)
            values = design.rotated.values(rows, design.functions, precision)
            if design.directions.size:
                values = np.concatenate(
                    [values, (kept["matrix"] @ design.directions).T], dtype=precision
                )
            kept[precision] = values
        return LoadedRows(design, kept["matrix"], kept[precision])

    def features(self, chosen: Integers) -> Floats:
        """Some features, in ascending order and without rare levels, in float32: (chosen, rows)."""
        design, curves = self.design, chosen < self.design.n_curves
        own = design.rotated.values(read(self.X), chosen[curves], "float32")
        others = multiplied(
            self.loaded("float32").values, design.factors[chosen[~curves] - design.n_curves]
        )
        return np.concatenate([own, others])


@dataclass(frozen=True, eq=False)
class LoadedRows:
    design: TermDesign
    matrix: csr_array  # (m, D)
    values: Floats  # (p, m)

    def scores(self, coefficients: Floats, weights: Floats) -> Floats:
        """(K, m), for weights (F, K) whose curves have these coefficients (D, K) on the basis."""
        others = self.design.operator.scores(self.values, weights[self.design.n_curves :])
        return np.asarray(others + (self.matrix @ coefficients).T + weights[:1].T)

    def adjoint(self, by_row: Floats, power: int = 1) -> tuple[Floats, Floats]:
        """The sums of numbers (K, m) by basis function, and by the other features to this power."""
        values = self.values if power == 1 else self.values**power
        return self.matrix.T @ by_row.T, self.design.operator.adjoint(values, by_row)
