"""What explanations return. pandas and Polars make a frame of a list of the first three."""

import re
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np

from quadlearn.io.cells import cell_text
from quadlearn.io.targets import find_class
from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.parameters import check_number

_ROUNDING = 1e-12
_LONG_FRACTION = re.compile(r"-?\d+\.\d{7,}")


@dataclass(frozen=True)
class Interaction:
    """The term of a score in the product of two features.

    Attributes
    ----------
    first, second : str
    effect : float
        What the product adds to the score when both features are one standard deviation above
        their training means.
    coefficient : float
        The product's coefficient in the features' own units.
    output : int
    label : object
        The class that a higher score favours; None for regression.
    """

    first: str
    second: str
    effect: float
    coefficient: float
    output: int
    label: Any


@dataclass(frozen=True)
class MainEffect:
    """One feature alone: `t` standard deviations from its mean, it adds `slope t + curvature t^2`.

    Attributes
    ----------
    feature : str
    slope, curvature : float
        A feature that is always 0 or 1 has no curvature.
    output : int
    label : object
    """

    feature: str
    slope: float
    curvature: float
    output: int
    label: Any


@dataclass(frozen=True)
class Direction:
    """The term `sign * strength * (v @ t - center)^2`, for standardised features `t`.

    Attributes
    ----------
    sign : int
        1 if the score rises on both sides of `center`, and -1 if it falls.
    strength : float
    center : float
    features : tuple of str
    loadings : tuple of float
        The largest entries of the unit vector `v`, with the first positive.
    component : int
        The direction's row in `components_`, and its column in `transform`.
    output : int
    label : object
    """

    sign: int
    strength: float
    center: float
    features: tuple[str, ...]
    loadings: tuple[float, ...]
    component: int
    output: int
    label: Any


@dataclass(frozen=True)
class Reason:
    """One column's part in one row's score. As text it reads `tenure = 11`.

    Attributes
    ----------
    column : str
    cell : str or None
        Empty for a missing cell, and None where rows were sparse.
    contribution : float
    """

    column: str
    cell: str | None
    contribution: float

    def __str__(self) -> str:
        return self.column if self.cell is None else f"{self.column} = {self.cell or '(missing)'}"


@dataclass(frozen=True, eq=False)
class Contributions:
    """Shapley values: a row's score is its `baselines` entry plus the sum of its `values`.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_features)
    baselines : ndarray of shape (n_samples,)
    outputs : ndarray of shape (n_samples,)
        The output whose score each row explains.
    feature_names : tuple of str
    cells : tuple of ndarray
        Each feature's cells, as they were given. It is empty for sparse rows.
    """

    values: Floats
    baselines: Floats
    outputs: Integers
    feature_names: tuple[str, ...]
    cells: tuple[Any, ...] = field(default=(), repr=False)
    classes: Any = field(default=None, repr=False)

    @property
    def scores(self) -> Floats:
        """The scores that are explained, of shape (n_samples,)."""
        scores: Floats = self.baselines + self.values.sum(axis=1)
        return scores

    def reasons(self, row: int, n: int = 3, *, against: Any = None) -> list[Reason]:
        """The `n` columns that move this row's score most, each with its cell.

        With `against`, a class such as "approved", only those that push the row away from it. There
        may then be fewer than `n`.
        """
        check_number("n", n, whole=True)
        sizes = np.abs(self.values[row]) if against is None else self._away(row, against)
        main = np.argsort(-sizes, kind="stable")[
            : n if against is None else min(n, np.sum(sizes > _ROUNDING))
        ]
        return [
            Reason(self.feature_names[j], self._cell(row, j), float(self.values[row, j]))
            for j in main
        ]

    def to_shap(self) -> Any:
        """The same as a `shap.Explanation`, which shap's plots take. It needs the shap package.

        As shap expects, text is numbered in its `data`, and stands as text in `display_data`.
        """
        try:
            shap = import_module("shap")
        except ImportError as error:
            raise ImportError("to_shap needs the shap package: pip install shap") from error
        data = shown = None
        if self.cells:
            data = np.column_stack(list(map(_as_numbers, self.cells)))
            if any(column.dtype.kind not in "biuf" for column in self.cells):
                shown = np.column_stack([column.astype(object) for column in self.cells])
        names = list(self.feature_names)
        return shap.Explanation(self.values, self.baselines, data, shown, feature_names=names)

    def _away(self, row: int, label: Any) -> Floats:
        if self.classes is None:
            raise ValueError("against names a class, and this model has none.")
        place = find_class(self.classes, label)
        if len(self.classes) > 2 and self.outputs[row] != place:
            raise ValueError(
                f"These are another class's scores. Use contributions(X, output={place})."
            )
        return np.asarray(self.values[row] * (1 if len(self.classes) == 2 and not place else -1))

    def _cell(self, row: int, j: int) -> str | None:
        if not self.cells:
            return None
        cell = self.cells[j][row]
        if isinstance(cell, str) and _LONG_FRACTION.fullmatch(cell):
            cell = np.float64(cell)
        is_fraction = isinstance(cell, np.floating) and np.isfinite(cell) and cell % 1
        return f"{cell:.7g}" if is_fraction else cell_text(cell).strip()


def _as_numbers(cells: Any) -> Floats:
    """Each cell's number, or for text its level's place in sorted order."""
    if cells.dtype.kind in "biuf":
        return np.asarray(cells, float)
    texts = [cell_text(cell).strip() for cell in cells]
    try:
        return np.array([float(text or "nan") for text in texts])
    except ValueError:
        return 1.0 * np.unique(texts, return_inverse=True)[1]
