"""The distance from a point to where a quadratic changes sign."""

import numpy as np

from quadlearn.linalg.arrays import Floats

_BISECTIONS = 80


def distances_to_zero(margins: Floats, eigenvalues: Floats, linear: Floats) -> Floats:
    """The least `|t|` with `c + 2 h't + t' diag(a) t <= 0`, for each row's `c` and `h` (n, r).

    By the S-lemma its square is the largest `mu c - mu^2 sum h_j^2 / (1 + mu a_j)` over `mu >= 0`
    with every `1 + mu a_j > 0`. That is concave, and any such `mu` gives a lower bound, so rounding
    in the search can only make a distance too small. It is infinite if the sign never changes.
    """
    squares, least = linear**2, eigenvalues.min(initial=0)
    # As mu grows without limit, the slope of that function tends to the least of the quadratic.
    with np.errstate(divide="ignore", invalid="ignore"):
        lowest = margins - np.where(squares > 0, squares / eigenvalues, 0).sum(axis=1)
    never = (least >= 0) & (lowest > 0)
    top = np.log((1 - 1e-12) / -least) if least < 0 else 150.0
    low, high = np.full(len(margins), top - 450), np.full(len(margins), top)
    for _ in range(_BISECTIONS):
        mu = np.exp(middle := (low + high) / 2)[:, None]
        shares = 1 / (1 + mu * eigenvalues)
        rising = margins > (squares * mu * shares * (1 + shares)).sum(axis=1)
        low, high = np.where(rising, middle, low), np.where(rising, high, middle)
    mu = np.exp(low)
    values = mu * (margins - (squares * mu[:, None] / (1 + mu[:, None] * eigenvalues)).sum(axis=1))
    return np.where(never, np.inf, np.sqrt(values.clip(0)))
