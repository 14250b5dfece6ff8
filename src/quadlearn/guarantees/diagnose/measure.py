"""Measure how hard a table is for a quadratic model, before any fit."""

from typing import Any, Literal

import numpy as np

from quadlearn.bounds.closed_form import Norm, ball_bound
from quadlearn.bounds.complexity import rademacher_complexity
from quadlearn.bounds.diagnosis import Diagnosis
from quadlearn.bounds.moments import Moments
from quadlearn.bounds.samples import scaled_samples
from quadlearn.bounds.signs import check_method
from quadlearn.columns.basis import Basis
from quadlearn.columns.encoding import encode
from quadlearn.columns.inference import ColumnSettings
from quadlearn.columns.schema import Schema
from quadlearn.estimators.table.encoder import learn_schema
from quadlearn.estimators.whitener import Whitener
from quadlearn.guarantees.diagnose.advice import (
    advise,
    advise_axes,
    check_conditions,
    find_warnings,
    rows_needed,
)
from quadlearn.io.batches import local_batches
from quadlearn.linalg.arrays import Array, Floats, is_sparse
from quadlearn.linalg.streams import stream
from quadlearn.linalg.whitening import Whitening
from quadlearn.model.features import Space
from quadlearn.optim.design.interaction_basis import smooth_coordinates
from quadlearn.optim.design.rotated_basis import rotate_basis
from quadlearn.parameters import check_nonnegative, check_probability

_MOST_EIGENVALUES = 4096
_NORMS: tuple[Norm, ...] = ("nuclear", "frobenius")


def diagnose(
    X: Any,
    *,
    gap: float = 0.05,
    radius: float = 1.0,
    delta: float = 0.05,
    method: Literal["closed_form", "monte_carlo"] = "closed_form",
    n_draws: int = 50,
    random_state: int | np.random.Generator | None = 0,
    curves: bool = False,
) -> Diagnosis:
    """Give the spectrum, intrinsic dimensions and complexities of the rows, with advice.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        Numbers; `TableEncoder` encodes a frame with text or empty cells. One of n and d must be at
        most 4,096, and for sparse rows that must be d.
    gap, radius, delta : float
        The advice says how many rows would bring a bound within `gap` of the measured loss, with
        confidence ``1 - delta``, for models of norm `radius` on half-whitened rows.
    method : {"closed_form", "monte_carlo"}
        How to find the complexities. Each of the `n_draws` draws costs about four products ``X'X``.
    n_draws, random_state
        For ``"monte_carlo"``.
    curves : bool
        Diagnose the rows as the GAM sees them: the leading coordinates of every column's
        basis, before a target has weighted the columns. `X` may then have text and empty cells.

    Returns
    -------
    Diagnosis
        Print it.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> found = diagnose(load_digits().data).intrinsic_dimensions
    >>> round(found["raw"], 1), round(found["standardized"], 1)
    (1.4, 8.3)
    """
    check_probability("gap", gap)
    check_probability("delta", delta)
    check_nonnegative(radius=radius)
    if method not in ("closed_form", "monte_carlo"):
        raise ValueError(f'method must be "closed_form" or "monte_carlo", got {method!r}.')
    if curves:
        X = gam_coordinates(learn_schema(X, None, ColumnSettings(model="gam")), X)
    X, unit = scaled_samples(X)
    n, d = X.shape
    check_method(method, n, n_draws)
    _check_size(X, unit)
    moments = Moments(X)
    if not moments.centered.values.any():
        raise ValueError("Every row of X is the same, so there is nothing to diagnose.")

    defaults = Whitener()
    half, full = (moments.whitening(strength, defaults.ridge) for strength in (0.5, 1.0))
    spectra = {
        "raw": moments.raw.values * unit**2,
        "centered": moments.centered.values * unit**2,
        "standardized": moments.standardized.values,
        "half_whitened": _whitened_spectrum(moments, half),
        "whitened": _whitened_spectrum(moments, full),
    }
    dimensions = {stage: float(values.sum() / values[0]) for stage, values in spectra.items()}

    complexities, conditions = {}, []
    for stage, whitening, size in (("raw", None, unit**2), ("half_whitened", half, 1.0)):
        measured = moments.row_moments(whitening)
        if method == "closed_form":
            values = [ball_bound(measured.variance, Space(d), norm) for norm in _NORMS]
        else:
            values = _sample(np.concatenate(list(moments.rows(whitening))), n_draws, random_state)
        nuclear, frobenius = values
        ratio = nuclear / frobenius if frobenius > 0 else 1.0
        complexities[stage] = {
            "nuclear": size * nuclear,
            "frobenius": size * frobenius,
            "ratio": ratio,
        }
        conditions += check_conditions(stage, measured.squared_lengths, d, dimensions[stage], delta)

    needed = rows_needed(complexities["half_whitened"], n, gap, radius, delta)
    return Diagnosis(
        n_rows=n,
        n_features=d,
        spectra=spectra,
        intrinsic_dimensions=dimensions,
        complexities=complexities,
        method=method,
        conditions=tuple(conditions),
        gap=float(gap),
        rows_needed=needed,
        warnings=tuple(find_warnings(moments, dimensions)),
        advice=(
            *advise(dimensions, complexities["half_whitened"]["ratio"], needed, gap, radius),
            *(() if curves else advise_axes(spectra["standardized"], n)),
        ),
    )


def gam_coordinates(schema: Schema, X: Any) -> Floats:
    """The coordinates `z` of a table's rows, with the same prior scale for every column."""
    basis = Basis(schema.columns)
    rotated = rotate_basis(batches := local_batches(positions := encode(schema, X)), basis)
    leading = smooth_coordinates(batches, rotated, np.ones(schema.n_columns))
    return np.asarray(basis.matrix(positions) @ leading)


def _check_size(X: Array, unit: float) -> None:
    n, d = X.shape
    if (d if is_sparse(X) else min(n, d)) > _MOST_EIGENVALUES:
        raise ValueError(
            f"A table of {n:,} x {d:,} is too wide for a full spectrum, which is limited to "
            f"{_MOST_EIGENVALUES:,} eigenvalues. intrinsic_dimension and rademacher_complexity "
            "take any width."
        )
    if not 1e-140 < unit < 1e140:
        raise ValueError(
            f"X holds numbers of about {unit:.0e}, whose squares do not fit in a float."
        )


def _whitened_spectrum(moments: Moments, whitening: Whitening) -> Floats:
    gains = whitening.gains * (whitening.scale[0] / moments.scale[0])
    return np.sort(moments.standardized.values * gains**2)[::-1]


def _sample(
    rows: Floats, n_draws: int, random_state: int | np.random.Generator | None
) -> list[float]:
    # The same signs serve both norms, so that their ratio is steadier than either.
    seed = int(stream("diagnosis", random_state).integers(2**32))
    return [
        rademacher_complexity(
            rows, norm, method="monte_carlo", n_draws=n_draws, random_state=seed
        ).value
        for norm in _NORMS
    ]
