"""Closed-form upper bounds on the Rademacher complexity of a norm ball, with every constant."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

from quadlearn.model.features import Space
from quadlearn.parameters import check_nonnegative, check_sizes

Norm: TypeAlias = Literal["nuclear", "frobenius"]


@dataclass(frozen=True)
class Variance:
    """Upper bounds on the trace and the spectral norm of ``V = sum (C_i / n)^2``."""

    trace: float
    norm: float


def ball_bound(variance: Variance, space: Space, penalty: Norm, outputs: int = 1) -> float:
    """Bound the complexity of the unit ball, for a model with this many outputs.

    Linear and Frobenius classes get Jensen's ``sqrt(K tr V)``. The nuclear ball lies inside the
    Frobenius ball, and also gets Tropp's ``sqrt(2 ||V|| ln(2 p K))``.
    """
    jensen = space.frobenius_scale * math.sqrt(outputs * variance.trace)
    if space.linear or penalty == "frobenius":
        return jensen
    # A rectangular sample's symmetric form already has both signs of each singular value.
    eigenvalues = space.dimension * (2 if space.split is None else 1)
    return min(jensen, math.sqrt(2 * variance.norm * math.log(eigenvalues * outputs)))


def intrinsic_dimension_bound(
    *, n: int, d: int, max_squared_norm: float, top_eigenvalue: float, radius: float = 1.0
) -> float:
    """Bound the nuclear class's complexity by ``radius sqrt(2 B ||S||_2 ln(2d) / n)``.

    It holds for any n rows with ``||z||^2 <= B`` and second moment ``S``. When ``B`` is about
    ``tr S``, it is the paper's Theorems 1 and 3 with their constants.

    Parameters
    ----------
    n, d : int
        The numbers of rows and of columns.
    max_squared_norm : float
        ``B``, the largest squared length of a row.
    top_eigenvalue : float
        The spectral norm of the rows' second moment.
    radius : float
        The limit on the model's norm.

    Examples
    --------
    >>> round(intrinsic_dimension_bound(n=1000, d=50, max_squared_norm=50, top_eigenvalue=1), 3)
    0.679
    """
    check_sizes(n=n, d=d)
    check_nonnegative(
        max_squared_norm=max_squared_norm, top_eigenvalue=top_eigenvalue, radius=radius
    )
    return radius * math.sqrt(2 * max_squared_norm * top_eigenvalue * math.log(2 * d) / n)


def kakade_bound(*, n: int, d: int, max_squared_norm: float, radius: float = 1.0) -> float:
    """Bound the nuclear class's complexity by ``radius B sqrt(2 ln(2d) / n)``, blind to ``S``.

    This is the bound of Kakade, Shalev-Shwartz and Tewari. It holds for any rows with
    ``||z||^2 <= B``, and for any matrix samples with ``||C||_2 <= B``.

    Parameters
    ----------
    n, d, max_squared_norm, radius
        As in `intrinsic_dimension_bound`.

    Examples
    --------
    >>> round(kakade_bound(n=1000, d=50, max_squared_norm=50), 3)
    4.799
    """
    B = max_squared_norm
    return intrinsic_dimension_bound(n=n, d=d, max_squared_norm=B, top_eigenvalue=B, radius=radius)


def worst_case_bound(*, n: int, max_norm: float, degree: int = 1, radius: float = 1.0) -> float:
    """Bound the complexity by ``radius max||z||^degree / sqrt(n)``, which has no dimension in it.

    Degree 1 is the lecture's Observation 6. At higher degrees it holds for both norms.

    Parameters
    ----------
    n : int
        The number of rows.
    max_norm : float
        The largest length of a row.
    degree : int
        The degree of the model.
    radius : float
        The limit on the model's norm.

    Examples
    --------
    >>> worst_case_bound(n=100, max_norm=3)
    0.3
    """
    check_sizes(n=n, degree=degree)
    check_nonnegative(max_norm=max_norm, radius=radius)
    return radius * max_norm**degree / math.sqrt(n)
