"""Generate random rows with a mean squared norm of d and a chosen intrinsic dimension."""

import math
from numbers import Real

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from quadlearn.parameters import check_sizes

Seed = int | np.random.Generator | None

PAPER_DECAY = 0.999
# Here the second eigenvalue is 2^-64 of the first, so the intrinsic dimension rounds to 1.
_STEEPEST_DECAY = 32.0


def make_sphere(
    n_samples: int, n_features: int, *, random_state: Seed = None
) -> NDArray[np.float64]:
    """Draw rows uniformly from the sphere of radius ``sqrt(d)``, whose second moment is ``I``.

    Returns
    -------
    ndarray of shape (n_samples, n_features)

    Examples
    --------
    >>> np.linalg.norm(make_sphere(3, 16, random_state=0), axis=1)
    array([4., 4., 4.])
    """
    check_sizes(n_samples=n_samples, n_features=n_features)
    X = np.random.default_rng(random_state).standard_normal((n_samples, n_features))
    X *= math.sqrt(n_features) / np.linalg.norm(X, axis=1, keepdims=True)
    return X


def make_anisotropic(
    n_samples: int,
    n_features: int,
    *,
    decay: float | None = None,
    intrinsic_dimension: float | None = None,
    random_state: Seed = None,
) -> NDArray[np.float64]:
    """Draw rows from the sphere, and multiply their columns by `anisotropic_scales`.

    Returns
    -------
    ndarray of shape (n_samples, n_features)

    Examples
    --------
    >>> X = make_anisotropic(20_000, 30, intrinsic_dimension=5, random_state=0)
    >>> variances = X.var(axis=0)
    >>> round(variances.sum()), round(variances.sum() / variances.max())
    (30, 5)
    """
    scales = anisotropic_scales(n_features, decay=decay, intrinsic_dimension=intrinsic_dimension)
    return make_sphere(n_samples, n_features, random_state=random_state) * scales


def anisotropic_scales(
    n_features: int, *, decay: float | None = None, intrinsic_dimension: float | None = None
) -> NDArray[np.float64]:
    """Give ``C i^-decay`` for ``i = 1, ..., d``, with the ``C`` that makes its norm ``sqrt(d)``.

    The squares are the diagonal of `make_anisotropic`'s second moment, which is 0 elsewhere.

    Parameters
    ----------
    n_features : int
    decay : float, optional
        0 is isotropic. The default is the paper's 0.999, whose intrinsic dimension is under 1.65.
    intrinsic_dimension : float, optional
        In place of `decay`: the population's intrinsic dimension, from 1 to `n_features`.

    Returns
    -------
    ndarray of shape (n_features,)

    Examples
    --------
    >>> anisotropic_scales(2, decay=1) ** 2
    array([1.6, 0.4])
    """
    check_sizes(n_features=n_features)
    positions = np.arange(1.0, n_features + 1)
    if intrinsic_dimension is not None:
        if decay is not None:
            raise ValueError("Give decay or intrinsic_dimension, not both: each fixes the other.")
        decay = _decay_for(intrinsic_dimension, positions)
    elif decay is None:
        decay = PAPER_DECAY
    if not isinstance(decay, Real) or not 0 <= float(decay) < math.inf:
        raise ValueError(f"decay must be a finite number of at least 0, got {decay!r}.")
    scales = positions ** -float(decay)
    return scales * (math.sqrt(n_features) / float(np.linalg.norm(scales)))


def _decay_for(dimension: float, positions: NDArray[np.float64]) -> float:
    if not isinstance(dimension, Real) or not 1 <= float(dimension) <= len(positions):
        raise ValueError(
            f"intrinsic_dimension must be from 1 to n_features={len(positions)}, got {dimension!r}."
        )
    return float(
        brentq(lambda decay: np.sum(positions ** (-2 * decay)) - dimension, 0, _STEEPEST_DECAY)
    )
