"""The levels of a column beyond its commonest, which may be thousands.

No row has two of them, so each is fitted on its own to what the other features leave, and they
share one prior variance, by MacKay's update.
"""

import numpy as np

from quadlearn.linalg.arrays import Floats
from quadlearn.search.gam.laplace import Laplace

_FIRST_VARIANCE, _UPDATES = 0.1, 12


class RareLevels:
    """`weights` (levels, K) and `variances` follow `RotatedBasis.rare`."""

    def __init__(self, fit: Laplace) -> None:
        rare, basis = fit.rotated.rare, fit.rotated.basis
        self.weights = np.zeros((len(rare), len(fit.targets)))
        self.variances, self.freedom = np.full(len(rare), _FIRST_VARIANCE), 0.0
        places = (np.flatnonzero(basis.owners[rare] == j) for j in np.unique(basis.owners[rare]))
        self._columns = [(own, fit.matrix[:, rare[own]]) for own in places]

    def update(self, fit: Laplace) -> None:
        self.weights, self.variances, self.freedom = self.weights.copy(), self.variances.copy(), 0.0
        for own, indicators in self._columns:
            scale = fit.row_weights / fit.dispersion
            slopes, curvatures = (indicators.T @ (each * scale).T for each in fit.derivatives())
            # Each level's curvature times the weight that it would have without a prior.
            pulls, variance = curvatures * self.weights[own] - slopes, self.variances[own[0]]
            for _ in range(_UPDATES):
                weights: Floats = pulls / (curvatures + 1 / variance)
                freedom = float(np.sum(curvatures / (curvatures + 1 / variance)))
                variance = (np.sum(weights**2) + variance) / (freedom + 1)
            change = weights - self.weights[own]
            change = change if fit.loss.has_fixed_curvature else change.clip(-1, 1)
            self.weights[own] += change
            self.variances[own], self.freedom = variance, self.freedom + freedom
            moved = (indicators @ change).T
            fit.fixed, fit.scores = fit.fixed + moved, fit.scores + moved
