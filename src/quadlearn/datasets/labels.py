"""Generate labels of +1 and -1, from a known quadratic rule (a "teacher") or at random."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq
from scipy.special import chdtr, chdtri

from quadlearn.datasets.rows import Seed
from quadlearn.parameters import check_sizes


@dataclass(frozen=True, eq=False)
class Teacher:
    """The rule ``sign(x'Ax - threshold)``. One teacher labels both training and test rows.

    Attributes
    ----------
    matrix : ndarray of shape (n_features, n_features)
        The symmetric ``A``.
    threshold : float

    Examples
    --------
    >>> Teacher(np.eye(2), threshold=1.0).labels([[0.5, 0.5], [2.0, 0.0]])
    array([-1,  1])
    """

    matrix: NDArray[np.float64]
    threshold: float = 0.0

    def labels(self, X: ArrayLike) -> NDArray[np.int64]:
        """Label the rows `X` (n_samples, n_features). A row on the boundary gets -1."""
        rows, d = np.asarray(X, dtype=np.float64), len(self.matrix)
        if rows.ndim != 2 or rows.shape[1] != d:
            raise ValueError(f"This teacher labels rows of shape (n, {d}), got {rows.shape}.")
        if not np.isfinite(rows).all():
            raise ValueError("X holds NaN or infinity.")
        return np.where(np.sum(rows @ self.matrix * rows, axis=1) > self.threshold, 1, -1)


def make_gaussian_teacher(n_features: int, *, random_state: Seed = None) -> Teacher:
    """Draw the full-rank rule ``sign(x'Gx)``, where ``G`` has standard normal entries.

    The classes need not be balanced. On rows of low intrinsic dimension they rarely are.

    Examples
    --------
    >>> make_gaussian_teacher(4, random_state=0).labels(np.eye(4))
    array([ 1,  1, -1, -1])
    """
    check_sizes(n_features=n_features)
    G = np.random.default_rng(random_state).standard_normal((n_features, n_features))
    return Teacher((G + G.T) / 2)


def make_low_rank_teacher(n_features: int, rank: int = 1, *, random_state: Seed = None) -> Teacher:
    """Draw the rule ``(u_1'x)^2 - (u_2'x)^2 + ... > threshold``, with orthonormal directions.

    The threshold balances the classes on standard normal rows, and nearly so on the sphere. It is
    0 for an even `rank`.

    Examples
    --------
    >>> teacher = make_low_rank_teacher(10, rank=1, random_state=0)
    >>> int(np.linalg.matrix_rank(teacher.matrix)), round(teacher.threshold, 3)
    (1, 0.455)
    """
    check_sizes(n_features=n_features, rank=rank)
    if rank > n_features:
        raise ValueError(f"rank must be at most n_features={n_features}, got {rank}.")
    U = np.linalg.qr(np.random.default_rng(random_state).standard_normal((n_features, rank))).Q
    signs = (-1.0) ** np.arange(rank)
    return Teacher((U * signs) @ U.T, _median_score(rank))


def make_coin_labels(n_samples: int, *, random_state: Seed = None) -> NDArray[np.int64]:
    """Toss a fair coin for each row. No model can learn these labels.

    Returns
    -------
    ndarray of shape (n_samples,)

    Examples
    --------
    >>> make_coin_labels(5, random_state=0)
    array([ 1,  1,  1, -1, -1])
    """
    check_sizes(n_samples=n_samples)
    return 2 * np.random.default_rng(random_state).integers(2, size=n_samples) - 1


def _median_score(rank: int) -> float:
    """The median of a difference of chi-squared variables, one for the directions of each sign."""
    negative, odd = divmod(rank, 2)
    if not odd:
        return 0.0
    subtracted = chdtri(negative, (np.arange(1000) + 0.5) / 1000) if negative else 0.0
    return float(brentq(lambda t: np.mean(chdtr(negative + 1, t + subtracted)) - 0.5, 0, 2))
