"""Laplace's approximation to a GAM's posterior, on the features that the rows say most about.

The log likelihood is the weighted sum of the losses over the *dispersion*. That is estimated as the
variance of the loss's derivative over its curvature, which is the noise variance for the squared
error, about 1 for unweighted classes, and the overdispersion for counts. Unequal weights and
correlated rows raise it.
"""

import numpy as np

from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.linalg.eigen import inverse_factor
from quadlearn.linalg.gram import row_grams
from quadlearn.linalg.products import multiplied
from quadlearn.optim.design.rotated_basis import MOST_FACTORS, RotatedBasis
from quadlearn.optim.fitting.targets import Targets
from quadlearn.optim.problem.losses.quantile import Quantile
from quadlearn.optim.solvers.lbfgs import StoppingRule, minimise
from quadlearn.search.gam import tuning
from quadlearn.search.gam.quantiles import AsymmetricHuber, pinball_dispersion
from quadlearn.search.gam.rows import Counted

# A target with no noise would drive the penalty to 0, where no gap can be proved. These are
# fractions of a constant's dispersion: under the squared error, and under other losses.
_LEAST_DISPERSIONS = 1e-6, 1e-4
# Separable classes would drive a hinge's dispersion to 0.
_LEAST_HINGE_DISPERSION = 0.2
# Under this dispersion, float32 would round away what the rows say.
_FLOAT32_DISPERSION = 0.01


class Laplace:
    """`weights` (F, K) of the `features`, and `roots`: each output's covariance is `R R'`."""

    def __init__(self, rows: Counted, rotated: RotatedBasis, targets: Targets) -> None:
        assert rows.counts is not None
        self.rows, self.rotated, self.loss = rows, rotated, targets.loss
        self.targets = targets.encode(rows.y).astype(float)
        self.row_weights = rows.weights * (rows.counts.sum() / rows.weights.sum())
        self._squares = self.row_weights**2 / rows.counts
        self.n_rows = float(self.row_weights.sum() ** 2 / self._squares.sum())
        self.n_outputs = max(len(self.targets) - 1, 1)
        """Scores that differ only by a constant give the same probabilities."""
        self.matrix = rotated.basis.matrix(rows.X)
        offsets = 0 if rows.offsets is None else rows.offsets.T
        self.fixed = targets.intercept[:, None] + offsets + 0 * self.targets
        """The part of the scores that is not from the `features`."""
        self.scores, self.dispersion, self.freedom = self.fixed.copy(), 1.0, 0.0
        self.features: Integers = np.zeros((0, MOST_FACTORS), np.intp)
        self.weights: Floats = np.zeros((0, len(self.targets)))
        shares = np.average(self.targets, axis=1, weights=self.row_weights)
        # Tuning a prior to few rows fits their noise, so each degree of freedom is priced higher.
        rarest = (
            min(1.0, 2 * float(1 - np.max(np.r_[shares, 1 - shares.sum()])))
            if self.loss.classifies
            else 1
        )
        self._freedom_price = 1 + tuning.GAM.freedom_price / max(rarest * self.n_rows, 1)
        self._known: dict[int, Floats] = {}
        self._least_dispersion = _LEAST_HINGE_DISPERSION if self.loss.classifies else 1e-12
        self.estimate_dispersion()
        least = _LEAST_DISPERSIONS[not self.loss.has_fixed_curvature] * self.dispersion
        self._least_dispersion = max(self._least_dispersion, least)
        self.null_loss = self.total_loss * self.dispersion
        self.dispersion /= 1 if self.loss.classifies else 2

    def derivatives(self) -> tuple[Floats, Floats]:
        """The first and second of the loss by the scores, (K, n), without the rows' weights."""
        first = self.loss.evaluate(self.scores, self.targets, None)[1]
        return first, self.loss.exact_curvature(first, self.targets)

    @property
    def total_loss(self) -> float:
        """The negative log likelihood, from a perfect fit's."""
        return (
            max(float(self.loss.value(self.scores, self.targets) @ self.row_weights), 0)
            / self.dispersion
        )

    def values(self, functions: Integers) -> Floats:
        """These rotated functions, in ascending order, at the rows."""
        known = self._known
        new = np.array([each for each in functions.tolist() if each not in known], np.intp)
        known.update(
            zip(new.tolist(), self.rotated.values(self.rows.X, new, "float32"), strict=True)
        )
        return np.array([known[each] for each in functions.tolist()])

    def choose(self, features: Integers) -> None:
        """Take these features in place of the last, with the curvature at the present scores."""
        self.weights, self.features = self.weights_of(features), features
        functions, factors = np.unique(np.append(features, 0), return_inverse=True)
        vars(self).pop("_columns", None)
        columns = multiplied(self.values(functions), factors[:-1].reshape(features.shape))
        self._columns = columns.astype(float) if self.dispersion < _FLOAT32_DISPERSION else columns
        first, second = self.derivatives()
        self.grams = row_grams(self._columns, second * self.row_weights)
        # Outputs are taken apart, so a full step on every one of many would overshoot.
        working = second * (self.scores - self.fixed) - first / min(len(first), 2)
        self._right: Floats | None = self._adjoint(working * self.row_weights)

    def weights_of(self, features: Integers) -> Floats:
        """The present weights of these features, which are 0 for those outside the fit."""
        places = self.places_of(features)
        return np.concatenate([self.weights, np.zeros((1, self.weights.shape[1]))])[places]

    def places_of(self, features: Integers) -> Integers:
        """Each one's place in the fit, or -1."""
        record = np.dtype((np.void, features.itemsize * MOST_FACTORS))
        own, given = (
            np.ascontiguousarray(each).view(record).ravel().tolist()
            for each in (self.features, features)
        )
        places = dict(zip(own, range(len(own)), strict=True))
        return np.array([places.get(each, -1) for each in given], np.intp)

    def solve(self, variances: Floats, steps: int) -> None:
        """Move to the posterior's mode under this prior, in at most this many steps."""
        self.variances, dispersion = variances, self.dispersion
        ridge = 10 * float(np.finfo(self.grams.dtype).eps)
        self.roots = [inverse_factor(gram, dispersion / variances, ridge) for gram in self.grams]
        for root in self.roots:
            root *= dispersion**0.5
        start = self.weights
        if self._right is not None:
            newton, self._right = (
                self._to_weights(self._from_weights(self._right)) / dispersion,
                None,
            )
            start = min(start, newton, key=lambda weights: self._objective(weights)[0])

        def objective(point: Floats) -> tuple[float, Floats]:
            value, gradient = self._objective(start + self._to_weights(point))
            return value, self._from_weights(gradient)

        stopping = StoppingRule(0.03, steps, "float64")
        descent = minimise(objective, start.size, stopping, noise=2 * ridge)
        self.weights = start + self._to_weights(descent.point)
        self.scores = self.fixed + self.weights.T.astype(self._columns.dtype) @ self._columns
        spreads = sum(np.einsum("ij,ij->i", root, root) for root in self.roots)
        self.freedom = float(np.sum(len(self.roots) - spreads / variances))

    def evidence_derivatives(self, ratios: Floats) -> tuple[Floats, Floats, Floats]:
        """The log marginal likelihood's slopes and information by the log prior variances, and
        each feature's degrees of freedom.

        A feature on rows of `ratios` times the usual dispersion fits as much more noise, so its
        freedom is priced as much higher.
        """
        scale, size = self.variances**-0.5, len(self.variances)
        information, freedom = np.zeros((size, size), np.float32), np.zeros(size)
        scaled = self.weights.T * scale
        for root, weights in zip(self.roots, scaled.astype(np.float32), strict=True):
            whitened = np.multiply(root, scale[:, None], dtype=np.float32, casting="unsafe")
            # Less the identity, this is the influence of the rows on the weights, negated.
            influence = whitened @ whitened.T
            influence[np.diag_indices(size)] -= 1
            freedom -= np.diag(influence)
            # The mean of the observed and the expected information, which is never indefinite.
            influence *= influence - np.outer(weights, weights)
            information += influence
        return (
            ((scaled**2).sum(axis=0) - self._freedom_price * ratios * freedom) / 2,
            information / 4,
            freedom,
        )

    def estimate_dispersion(self, more_freedom: float = 0.0) -> None:
        loss, weights = self.loss, self.row_weights
        if isinstance(loss, Quantile | AsymmetricHuber):
            self.loss = AsymmetricHuber.near(loss.level, (self.targets - self.scores)[0], weights)
        first, second = self.derivatives()
        squares = (first**2).sum(axis=0) + 1e-300
        variance = float(squares @ self._squares)
        if (groups := self.rows.groups) is not None:
            variance = max(
                variance, sum((np.bincount(groups, each * weights) ** 2).sum() for each in first)
            )
        if loss.has_probabilities:
            self.dispersion = variance / float(squares @ weights)
            return
        used = min((self.freedom + more_freedom) / len(first) / self.n_rows, 0.9)
        estimate = variance / float(second.sum(axis=0) @ weights) / (1 - used)
        self.dispersion = max(estimate, self._least_dispersion)

    @property
    def is_exact(self) -> bool:
        """Whether so little noise is left that no further term could matter."""
        return not self.loss.classifies and self.dispersion <= self._least_dispersion

    @property
    def true_dispersion(self) -> float:
        """That of the user's loss, where this is a stand-in for it."""
        if not isinstance(self.loss, AsymmetricHuber):
            return self.dispersion
        own = pinball_dispersion(self.loss.level, (self.targets - self.scores)[0], self.row_weights)
        return own * float(self.row_weights.sum()) / self.n_rows

    def _objective(self, weights: Floats) -> tuple[float, Floats]:
        scores = self.fixed + weights.T.astype(self._columns.dtype) @ self._columns
        values, first = self.loss.evaluate(scores, self.targets, None)
        own, pull = self.row_weights / self.dispersion, weights / self.variances[:, None]
        return float(values @ own + np.vdot(pull, weights) / 2), self._adjoint(first * own) + pull

    def _adjoint(self, by_row: Floats) -> Floats:
        return np.asarray(self._columns @ by_row.T.astype(self._columns.dtype), float)

    def _to_weights(self, point: Floats) -> Floats:
        parts = point.reshape(len(self.roots), -1).astype(self.grams.dtype)
        return np.array([root @ own for root, own in zip(self.roots, parts, strict=True)], float).T

    def _from_weights(self, gradient: Floats) -> Floats:
        parts = gradient.T.astype(self.grams.dtype)
        return np.array(
            [own @ root for root, own in zip(self.roots, parts, strict=True)], float
        ).ravel()
