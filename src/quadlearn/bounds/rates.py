"""The rates of Latorre, Dadi, Rolland and Cevher (NeurIPS 2021), with constants set to 1.

They say how a complexity scales. None of them is a guarantee. Throughout, ``d`` is the number of
columns, ``n`` the number of rows and ``r`` the intrinsic dimension.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binom

from quadlearn.parameters import check_count, check_nonnegative, check_probability, check_sizes


@dataclass(frozen=True)
class Rate:
    """A formula whose constants are hidden. No bound and no `Certificate` accepts one.

    Attributes
    ----------
    value : float
        The formula with its constants set to 1.
    name : str
        The result's name in the paper.
    conditions : str
        What the paper assumes.
    """

    value: float
    name: str
    conditions: str

    def __str__(self) -> str:
        caveat = f"a rate, not a guarantee; it assumes {self.conditions}"
        return f"{self.name}: {self.value:.4g} ({caveat})"


def theorem_1(
    *,
    n: int,
    d: int,
    r: float,
    top_eigenvalue: float,
    radius: float = 1.0,
    subgaussian: bool = False,
) -> Rate:
    """Give the nuclear class's rate ``radius sqrt(r ln d / n) ||Sigma||_2``.

    With `subgaussian`, the logarithm goes (Remark 2).

    Parameters
    ----------
    n, d : int
        The numbers of rows and of columns.
    r : float
        The intrinsic dimension.
    top_eigenvalue : float
        The spectral norm of the rows' second moment.
    radius : float
        The limit on the model's norm.
    subgaussian : bool
        Whether the rows are subgaussian.

    Examples
    --------
    >>> round(theorem_1(n=1000, d=50, r=50, top_eigenvalue=1).value, 3)
    0.442
    """
    _check(n, d, r=r, top_eigenvalue=top_eigenvalue, radius=radius)
    value = radius * math.sqrt(r / n) * top_eigenvalue
    if subgaussian:
        return Rate(value, "Remark 2", "subgaussian rows and n >= r")
    conditions = "||x||^2 at most a constant times its mean, and n >= r ln d"
    return Rate(value * math.sqrt(math.log(d)), "Theorem 1", conditions)


def theorem_2(*, n: int, d: int, max_spectral_norm: float, radius: float = 1.0) -> Rate:
    """Give Kakade, Shalev-Shwartz and Tewari's rate ``radius max||C||_2 sqrt(ln d / n)``.

    Parameters
    ----------
    n, d : int
        The number of samples, and the side of each.
    max_spectral_norm : float
        The largest spectral norm of a sample.
    radius : float
        The limit on the model's norm.

    Examples
    --------
    >>> round(theorem_2(n=1000, d=50, max_spectral_norm=2).value, 3)
    0.125
    """
    _check(n, d, max_spectral_norm=max_spectral_norm, radius=radius)
    value = radius * max_spectral_norm * math.sqrt(math.log(d) / n)
    return Rate(value, "Theorem 2", "matrix samples of bounded spectral norm")


def corollary_1(*, n: int, d: int, max_squared_norm: float, radius: float = 1.0) -> Rate:
    """Give Theorem 2 for ``C = xx'``: ``radius max||x||^2 sqrt(ln d / n)``.

    Parameters
    ----------
    n, d, max_squared_norm, radius
        As in `theorem_3`.

    Examples
    --------
    >>> round(corollary_1(n=1000, d=50, max_squared_norm=50).value, 3)
    3.127
    """
    rate = theorem_2(n=n, d=d, max_spectral_norm=max_squared_norm, radius=radius)
    return Rate(rate.value, "Corollary 1", "rows of bounded length")


def corollary_2(
    *,
    n: int,
    d: int,
    s: float,
    penalty: Literal["nuclear", "frobenius"] = "nuclear",
    radius: float = 1.0,
) -> Rate:
    """Give ``radius d^(1 - s/2) sqrt(ln d / n)`` (nuclear) or ``radius d / sqrt(n)`` (Frobenius).

    Parameters
    ----------
    n, d, radius
        As in `theorem_1`.
    s : float
        The exponent in ``r = d^s``, from 0 to 1, where 1 is isotropic.
    penalty : {"nuclear", "frobenius"}
        The norm.

    Examples
    --------
    >>> corollary_2(n=100, d=50, s=1, penalty="frobenius").value
    5.0
    """
    _check(n, d, radius=radius)
    if not 0 <= s <= 1:
        raise ValueError(f"s is the exponent in r = d^s, between 0 and 1, got {s!r}.")
    growth = {"nuclear": d ** (1 - s / 2) * math.sqrt(math.log(d)), "frobenius": d}
    if penalty not in growth:
        raise ValueError(f'penalty must be "nuclear" or "frobenius", got {penalty!r}.')
    conditions = "||x||^2 about d, r about d^s, and n >= r ln d"
    return Rate(radius * growth[penalty] / math.sqrt(n), "Corollary 2", conditions)


def lemma_3(deviations: ArrayLike, dual_norm: float, *, radius: float = 1.0) -> Rate:
    """Give ``radius [sum_k k C(n,k) M_k / (n 2^(n-1)) + ||Sigma|| / sqrt(n)]``, for any norm.

    It hides no constant, but its inputs belong to the population, so from a sample it is an
    estimate. The weights outside ``n/2 +- 4 sqrt(n)`` add up to less than 1e-13.

    Parameters
    ----------
    deviations : array-like of shape (n,)
        ``M_k = E||S_k - Sigma||`` in the dual norm, for samples of ``k = 1, ..., n`` rows.
    dual_norm : float
        The dual norm of ``Sigma``.
    radius : float
        The limit on the model's norm.

    Examples
    --------
    >>> round(lemma_3([0.2] * 10_000, dual_norm=1.0).value, 3)
    0.21
    """
    check_nonnegative(dual_norm=dual_norm, radius=radius)
    M = np.asarray(deviations, dtype=np.float64)
    if M.ndim != 1 or M.size == 0 or not np.all(np.isfinite(M) & (M >= 0)):
        raise ValueError("deviations must be a vector of finite numbers of at least 0.")
    n = len(M)
    weights = np.exp(binom.logpmf(np.arange(n), n - 1, 0.5))  # k C(n,k) / n = C(n-1, k-1)
    value = radius * (float(weights @ M) + dual_norm / math.sqrt(n))
    return Rate(value, "Lemma 3", "the population's own M_k and Sigma")


def lemma_4(*, r: float) -> Rate:
    """Give ``sqrt(r)``, the rate of Corollary 1 over that of Theorem 1.

    Parameters
    ----------
    r : float
        The intrinsic dimension.

    Examples
    --------
    >>> lemma_4(r=25).value
    5.0
    """
    check_nonnegative(r=r)
    return Rate(math.sqrt(r), "Lemma 4", "max ||x||^2 about tr Sigma")


def theorem_3(
    *,
    n: int,
    d: int,
    trace: float,
    top_eigenvalue: float,
    max_squared_norm: float,
    delta: float = 0.05,
    radius: float = 1.0,
    margin_loss: float | None = None,
) -> Rate:
    """Give the complexity's rate ``radius M`` from the sample's own second moment ``S``.

    With ``t = ln d + ln(1/delta)``, ``M = sqrt(K1 tr S ||S||_2 + B K2 ||S||_2)``,
    ``K1 = ln d / (n - sqrt(n d t))`` and
    ``K2 = sqrt(2 ln(1/delta) ln d) / (2n (sqrt n - sqrt(d t)))``, as the paper prints it. Given
    `margin_loss`, it is the risk's rate, ``margin_loss + radius M + sqrt(ln(1/delta) / 2n)``.
    It assumes that ``||x||^2`` is at most ``B``, and at most a constant times its mean.

    Parameters
    ----------
    n, d : int
        The numbers of rows and of columns.
    trace, top_eigenvalue : float
        ``tr S`` and ``||S||_2``.
    max_squared_norm : float
        ``B``, the largest squared length of a row.
    delta : float
        The paper's confidence is ``1 - 3 delta``, and ``1 - 4 delta`` for the risk.
    radius : float
        The limit on the model's norm.
    margin_loss : float, optional
        The mean margin loss on the rows.

    Raises
    ------
    ValueError
        If ``n <= d t``, where the formula is undefined.

    Examples
    --------
    >>> rate = theorem_3(n=10_000, d=50, trace=50, top_eigenvalue=1, max_squared_norm=50)
    >>> round(rate.value, 3)
    0.155
    """
    _check(n, d, trace=trace, top_eigenvalue=top_eigenvalue, radius=radius)
    check_nonnegative(max_squared_norm=max_squared_norm, margin_loss=margin_loss or 0.0)
    if n < (needed := theorem_3_rows(d, delta)):
        raise ValueError(
            f"Theorem 3 is undefined for {n:,} rows: with d={d} and delta={delta} it needs at "
            f"least {needed:,}."
        )
    log_d, log_confidence = math.log(d), -math.log(delta)
    excess = math.sqrt(n) - math.sqrt(d * (log_d + log_confidence))
    k1 = log_d / (math.sqrt(n) * excess)
    k2 = math.sqrt(2 * log_confidence * log_d) / (2 * n * excess)
    value = radius * math.sqrt((k1 * trace + k2 * max_squared_norm) * top_eigenvalue)
    conditions = "||x||^2 <= B, and at most a constant times its mean"
    if margin_loss is None:
        return Rate(value, "Theorem 3", f"{conditions}, with confidence 1 - 3 delta")
    value += margin_loss + math.sqrt(log_confidence / (2 * n))
    return Rate(value, "Theorem 3 (risk)", f"{conditions}, with confidence 1 - 4 delta")


def theorem_3_rows(d: int, delta: float = 0.05) -> int:
    """Give the fewest rows for which Theorem 3 is defined: ``n > d ln(d / delta)``.

    Parameters
    ----------
    d, delta
        As in `theorem_3`.

    Examples
    --------
    >>> theorem_3_rows(50)
    346
    """
    check_count("d", d)
    check_probability("delta", delta)
    return math.floor(d * math.log(d / delta)) + 1


def _check(n: int, d: int, **sizes: float) -> None:
    check_sizes(n=n, d=d)
    check_nonnegative(**sizes)
