"""The weighted ridge that a GAM's fit ends on, and its passes over the rows.

    minimise   mean loss(intercept + offset + features @ w) + sum_fk precision_fk w_fk^2 / 2

Weights of monotone terms may not be negative. For the loss's derivatives `t` and its gradient `g`
by the weights, weak duality bounds the distance to the optimum by

    sum_fk (g_fk + precision_fk w_fk)^2 / (2 precision_fk),

plus the slack of the Fenchel-Young inequality at `t`, which is 0 for a smooth loss.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Integers, Precision
from quadlearn.linalg.gram import row_grams
from quadlearn.linalg.parts import Parts
from quadlearn.optim.design.terms import LoadedRows, TermDesign, TermRows
from quadlearn.optim.problem.losses.base import Loss


@dataclass(frozen=True, eq=False)
class RidgeBlock:
    """m rows. `weights` sum to one over the whole problem."""

    rows: TermRows
    targets: Floats  # (K, m)
    weights: Floats  # (m,)
    offsets: Floats | float = 0.0  # (K, m)
    anchor: Floats | None = None
    """For a loss with a kink, the derivatives about which it is smoothed."""

    def __sizeof__(self) -> int:
        # A cluster's scheduler reads this to decide that moving rows is dear.
        return int(8 * self.rows.X.size)


@dataclass(frozen=True)
class Evaluation:
    """`value` and `gradient` are of the smoothed objective, and `objective` is the true one."""

    value: float
    gradient: Floats
    objective: float
    gap: float
    slack: float
    """The part of the gap that is due to smoothing the loss."""
    curvature: float
    """The loss's mean curvature, which tells whether a Hessian is out of date."""


@dataclass(frozen=True, eq=False)
class Hessian:
    """Of the loss, for each output: in full among the `leading` features, and its diagonal."""

    leading: Integers
    matrices: Floats  # (K, q, q)
    diagonal: Floats  # (F, K)
    noise: Floats  # (F, K)
    """The same as `diagonal`, of the loss's squared derivatives in place of its curvature."""
    by_basis: tuple[Floats, Floats]
    """The sums (D, K) of that curvature and of those squares, under each basis function."""


@dataclass(frozen=True, eq=False)
class Ridge:
    blocks: Parts[RidgeBlock]
    design: TermDesign
    loss: Loss
    intercept: Floats
    precisions: Floats  # (F, K)

    @cached_property
    def bounded(self) -> Array:
        """A mask (F, 1) of the weights that may not be negative."""
        rotated = self.design.rotated
        own = np.append(rotated.bounded, rotated.is_bounded(self.design.products))
        return np.pad(own, (0, len(self.precisions) - len(own)))[:, None]

    def evaluate(self, weights: Floats, precision: Precision) -> Evaluation:
        loss, scores_of = self.loss, self._scorer(weights)

        def term(block: RidgeBlock) -> tuple[Floats, Floats, Floats]:
            scores = scores_of(rows := block.rows.loaded(precision)) + block.offsets
            targets = block.targets
            values, derivatives = loss.evaluate(scores, targets, block.anchor)
            true, slack = values, 0 * values
            if not loss.smooth:
                true = loss.value(scores, targets)
                slack = (
                    true + loss.conjugate(derivatives, targets) - (scores * derivatives).sum(axis=0)
                )
            sizes = (derivatives**2).sum(axis=0)
            sums = np.array([values, true, slack, sizes]) @ block.weights
            return sums, *rows.adjoint(derivatives * block.weights)

        (value, true, slack, sizes), by_basis, others = self.blocks.reduce(term)
        pull = self.precisions * weights
        penalty, by_loss = float(np.vdot(pull, weights)) / 2, self._by_feature(by_basis, others)
        # A bounded weight's gradient counts only where it points into the allowed side.
        idle = np.where(self.bounded, by_loss.clip(0), 0)
        gap = np.sum((by_loss - idle + pull) ** 2 / self.precisions / 2 + idle * weights)
        return Evaluation(
            value + penalty, by_loss + pull, true + penalty, gap + slack, slack, sizes
        )

    def hessian(self, weights: Floats, leading: Integers) -> Hessian:
        loss, scores_of = self.loss, self._scorer(weights)

        def term(block: RidgeBlock) -> tuple[Floats, Floats, Floats]:
            scores = scores_of(rows := block.rows.loaded("float32")) + block.offsets
            derivatives = loss.evaluate(scores, block.targets, block.anchor)[1]
            curvature = loss.exact_curvature(derivatives, block.targets) * block.weights
            matrices = row_grams(block.rows.features(leading), curvature)
            both = np.concatenate([curvature, derivatives**2 * block.weights])
            return matrices, *rows.adjoint(both, power=2)

        matrices, by_basis, others = self.blocks.reduce(term)
        diagonal, noise = np.hsplit(self._by_feature(by_basis, others, power=2), 2)
        masses, squares = np.hsplit(by_basis, 2)
        return Hessian(leading, matrices, diagonal, noise, (masses, squares))

    def anchored(self, weights: Floats) -> Self:
        """Smoothed about the derivatives at these weights, as in the method of multipliers."""
        loss, scores_of = self.loss, self._scorer(weights)

        def visit(block: RidgeBlock) -> tuple[RidgeBlock, int]:
            scores = scores_of(block.rows.loaded("float64")) + block.offsets
            return replace(block, anchor=loss.evaluate(scores, block.targets, block.anchor)[1]), 0

        return replace(self, blocks=self.blocks.update(visit)[0])

    def _scorer(self, weights: Floats) -> "_Scorer":
        coefficients = self.design.rotated.coefficients(weights[: self.design.n_curves])
        return _Scorer(coefficients, weights, self.intercept[:, None])

    def _by_feature(self, by_basis: Floats, others: Floats, power: int = 1) -> Floats:
        return np.concatenate([self.design.rotated.adjoint(by_basis, power), others])


@dataclass(frozen=True)
class _Scorer:
    """All that a cluster is sent in order to score its rows."""

    coefficients: Floats
    weights: Floats
    intercept: Floats

    def __call__(self, rows: LoadedRows) -> Floats:
        return rows.scores(self.coefficients, self.weights) + self.intercept
