"""The Rademacher complexity of the nuclear and Frobenius unit balls on a given set of rows."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from quadlearn.bounds.closed_form import Norm, Variance, ball_bound
from quadlearn.bounds.signs import Complexity, Signs, average, draw, enumerate_signs
from quadlearn.io.batches import BATCH_NUMBERS, local_batches
from quadlearn.linalg.arrays import DenseOrSparse, Floats
from quadlearn.linalg.rows import Rows
from quadlearn.model.features import FeatureMap
from quadlearn.optim.design.design import CastBlock, Design, build_design


@dataclass(frozen=True)
class NormBalls:
    """The classes ``<A, C>`` with ``||A|| <= 1``. With `unit_rows`, each ``C`` has length 1."""

    X: DenseOrSparse
    features: FeatureMap
    unit_rows: bool = False

    @cached_property
    def design(self) -> Design:
        """The rows, with their indices as targets so that a block can look up its random signs."""
        return build_design(local_batches(self.X, np.arange(self.X.shape[0])), self.features)

    @cached_property
    def lengths(self) -> Floats:
        """What each sample is divided by."""
        return np.concatenate(self.design.reduce(lambda block: [self._lengths(block.rows)]))

    @cached_property
    def trace(self) -> float:
        """The trace of ``V = sum (C_i / n)^2``."""
        return float(
            self.design.reduce(lambda block: self._scales(block) ** 2 @ block.rows.squared_norms())
        )

    @cached_property
    def variance(self) -> Variance:
        if self.design.wide:
            # An iterative eigensolver underestimates, and the trace is a proved limit.
            return Variance(self.trace, self.trace)
        V = self.design.reduce(lambda block: block.rows.square_sum(self._scales(block) ** 2))
        return variance_of(V)

    def closed_form(self, penalty: Norm, outputs: int = 1) -> Complexity:
        space = self.design.space
        needs_norm = penalty == "nuclear" and not space.linear
        variance = self.variance if needs_norm else Variance(self.trace, self.trace)
        return Complexity(ball_bound(variance, space, penalty, outputs), "closed_form")

    def monte_carlo(
        self, penalty: Norm, n_draws: int, rng: np.random.Generator, outputs: int = 1
    ) -> Complexity:
        """With several outputs, each has signs of its own and the norms add as the penalty's do."""
        draws = draw(partial(self._suprema, penalty), n_draws * outputs, self._batch, rng)
        order = np.inf if penalty == "nuclear" and not self.design.space.linear else 2
        combined = np.linalg.norm(draws.reshape(n_draws, outputs), order, axis=1)
        return average(combined, self._weak_variance(penalty))

    def exact(self, penalty: Norm) -> Complexity:
        # Flipping every sign keeps a norm, so the last sign can be fixed.
        free_signs = self.design.n_rows - 1
        return enumerate_signs(partial(self._suprema, penalty), free_signs, self._batch)

    @property
    def draw_cost(self) -> float:
        """About how many multiplications one draw takes."""
        p = self.design.space.dimension
        if self.design.space.linear:
            return self.design.n_rows * p
        return self.design.n_rows * p * (p + 50) + 10 * p**3

    @property
    def _batch(self) -> int:
        space = self.design.space
        if self.design.wide and not space.linear:
            raise ValueError(
                f"Drawing signs needs matrices of {space.dimension:,} x {space.dimension:,}, which "
                'is too large. Use method="closed_form".'
            )
        numbers = int(np.prod(space.shape)) + min(self.design.n_rows, 2**14) * space.dimension
        return max(1, BATCH_NUMBERS // numbers)

    def _suprema(self, penalty: Norm, signs: Signs) -> Floats:
        """The dual norm of the signed sum of the samples, for each draw."""

        def signed_sum(block: CastBlock) -> Floats:
            return block.rows.adjoint(signs(block.targets[0].astype(int)) * self._scales(block))

        sums, space = self.design.reduce(signed_sum), self.design.space
        if space.linear or penalty == "frobenius":
            flat = sums.reshape(len(sums), -1)
            return np.asarray(space.frobenius_scale * np.linalg.norm(flat, axis=1))
        return np.asarray(np.abs(np.linalg.eigvalsh(sums)).max(axis=1))

    def _weak_variance(self, penalty: Norm) -> float:
        """A limit on ``sum (f(z_i) / n)^2`` over the ball."""
        if penalty == "frobenius" and self.features.matrices:
            # <A, C>^2 <= rank(C) tr(A^2 C^2), so ||V|| alone serves only for samples of rank one.
            return self.variance.trace
        return self.variance.norm

    def _scales(self, block: CastBlock) -> Floats:
        return block.weights / self._lengths(block.rows) if self.unit_rows else block.weights

    def _lengths(self, rows: Rows) -> Floats:
        lengths = np.sqrt(rows.squared_norms()) * self.design.space.frobenius_scale
        return np.where(self.unit_rows & (lengths > 0), lengths, 1.0)


def variance_of(V: Floats) -> Variance:
    """Measure ``V`` with a dense eigensolver."""
    return Variance(float(V.trace()), max(float(np.linalg.eigvalsh(V)[-1]), 0.0))
