"""The solver for the Frobenius and ridge penalties on few rows, where they make a kernel machine.

The optimum is `A_k = sum_i c_ki z_i z_i'`, and its scores are `c K` for `K_ij = (z_i'z_j)^2`. So a
step costs products with one n x n matrix, whatever the number of columns. Each is Newton's, found
by conjugate gradients. A matrix is held as its coefficients `c`, and `<A, B>` is `sum(a K * b)`.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.gram import thinned
from quadlearn.linalg.parts import LocalParts
from quadlearn.model.coefficients import Dense
from quadlearn.optim.problem.problem import Problem

_MOST_STEPS, _MOST_PRODUCTS, _TRIAL_LENGTHS = 50, 40, 30
_FLOAT32_ROWS, _FLOAT32_CONDITION = 500, 1e5


def suits_kernel(problem: Problem) -> bool:
    """Whether the rows are plain, at hand, and so few that the kernel is the cheaper form."""
    design, tuning = problem.design, problem.tuning
    if not (problem.loss.smooth and isinstance(design.blocks, LocalParts)):
        return False
    samples = design.blocks.items[0].samples
    features = samples.features
    if not isinstance(samples.X, np.ndarray) or features.matrices or features.degree > 2:
        return False
    always, at_most = tuning.kernel_rows
    break_even = tuning.kernel_share * design.n_outputs * design.space.n_entries
    return design.n_rows <= min(max(break_even, always), at_most)


class KernelMachine:
    """One problem at any number of penalties. Each fit starts from the nearest earlier one."""

    def __init__(self, problem: Problem) -> None:
        assert isinstance(problem.design.blocks, LocalParts)
        blocks: Any = problem.design.blocks.items
        self.features = blocks[0].samples.features
        self._loss, self._most_rows = problem.loss, problem.tuning.kernel_factor_rows
        self._Z = np.concatenate([self.features.embed(block.samples.X) for block in blocks])
        self._targets = np.concatenate([block.targets for block in blocks], axis=1)
        self._weights = np.concatenate([block.weights for block in blocks])
        self._origin = problem.intercept[:, None] + np.zeros(self._targets.shape)
        if blocks[0].offsets is not None:
            self._origin += np.concatenate([block.offsets for block in blocks], axis=1)
        self._kernel = self.kernel(self._Z)
        self.solved: dict[float, Floats] = {}

    def kernel(self, Z: Floats) -> Floats:
        """Of the training rows with these, (n, m)."""
        inner: Floats = self._Z @ Z.T
        return inner if self.features.degree == 1 else np.square(inner, out=inner)

    @cached_property
    def _single(self) -> Floats:
        return self._kernel.astype(np.float32)

    def _times(self, coefficients: Floats, rough: bool) -> Floats:
        """The product with the kernel. A large one waits on memory, so float32 halves its time."""
        unit = rough and len(self._kernel) > _FLOAT32_ROWS and np.abs(coefficients).max()
        if not unit:
            return coefficients @ self._kernel
        product: Floats = self._single @ np.array(coefficients.T / unit, np.float32, order="C")
        return np.asarray(product.T * np.float64(unit))

    def model(self, coefficients: Floats) -> Dense:
        return Dense(self.features.lift(self._Z).adjoint(coefficients), self.features.space)

    def solve(self, alpha: float, tol: float, least_gain: float = 0.0) -> tuple[Floats, float]:
        """The coefficients (K, n) and their objective, once the gap or a step's gain is small."""
        nearest = min(self.solved, key=lambda known: abs(math.log(known / alpha)), default=None)
        c = np.zeros(self._targets.shape) if nearest is None else self.solved[nearest]
        forms = c @ self._kernel
        value, derivatives = self._objective(alpha, c, forms)
        for number in range(_MOST_STEPS):
            gradient = derivatives * self._weights + alpha * c
            curvature = self._loss.curvature(derivatives, self._targets) * self._weights
            rough = (curvature @ self._kernel.diagonal()).max() < _FLOAT32_CONDITION * alpha
            image = self._times(gradient, rough)
            if number and np.vdot(gradient, image) <= 2 * alpha * tol * value:  # The duality gap.
                break
            step = self._newton_step(alpha, derivatives, curvature, gradient, image, rough)
            change, slope = self._times(step, rough and least_gain > 0), float(np.vdot(step, image))
            best, length = None, 1.0
            # Where classes separate, the curvature fades, and a longer step is better.
            for _ in range(_TRIAL_LENGTHS if slope < 0 else 0):
                moved = c + length * step, forms + length * change
                reached, new_derivatives = self._objective(alpha, *moved)
                if reached < value:
                    is_fading = length >= 1 and value - reached > -0.55 * slope * (best is None)
                    best, value, derivatives = moved, reached, new_derivatives
                    if not is_fading:
                        break
                elif best is not None:
                    break
                length *= 1 / 3 if best is None else 2
            if best is None:
                break
            c, forms = best
            if -slope < 2 * least_gain * value:
                break
        self.solved[alpha] = c
        return c, value

    def _objective(self, alpha: float, c: Floats, forms: Floats) -> tuple[float, Floats]:
        values, derivatives = self._loss.evaluate(self._origin + forms, self._targets, None)
        return float(values @ self._weights + alpha * np.vdot(c, forms) / 2), derivatives

    def _newton_step(
        self,
        alpha: float,
        derivatives: Floats,
        curvature: Floats,
        gradient: Floats,
        image: Floats,
        rough: bool,
    ) -> Floats:
        """`image` is the gradient's product with the kernel."""
        coupling = self._loss.coupling(derivatives, self._targets)
        divide = self._preconditioner(alpha, curvature)
        step, direction = np.zeros_like(gradient), np.zeros_like(gradient)
        residual, image, size, first = -gradient, -image, math.inf, 0.0
        for _ in range(_MOST_PRODUCTS):
            divided = divide(residual, image)
            if coupling is not None:  # Adding one matrix to every class changes no probability.
                divided -= divided.mean(axis=0)
            before, size = size, float(np.vdot(divided, image))
            if size <= 0.05 * (first := first or size):
                break
            direction = divided + size / before * direction
            moved = self._times(direction, rough)
            bent = curvature * moved + alpha * direction
            if coupling is not None:
                own = coupling * moved
                bent -= coupling * (own.sum(axis=0) - own) * self._weights
            if not (bend := float(np.vdot(bent, moved))) > 0:
                break
            step += size / bend * direction
            residual = residual - size / bend * bent
            image = self._times(residual, rough)
        return step

    def _preconditioner(
        self, alpha: float, curvature: Floats
    ) -> Callable[[Floats, Floats], Floats]:
        """Division by each output's own Hessian on a sample of the rows, by Woodbury's identity."""
        factors, sizes = [], self._kernel.diagonal()
        kept = curvature * (curvature * sizes > 0.1 * alpha)
        for k, own in enumerate(thinned(kept, self._most_rows, sizes)):
            if len(rows := np.flatnonzero(own)):
                matrix = self._kernel.take(rows[:, None] * len(sizes) + rows)
                matrix.flat[:: len(rows) + 1] += alpha / own[rows] + 1e-13 * sizes[rows]
                factor, failed = dpotrf(matrix.T, overwrite_a=True, clean=False)
                factors += [(k, rows, factor)] * (not failed)

        def divide(residual: Floats, image: Floats) -> Floats:
            divided = residual.copy()
            for k, rows, factor in factors:
                divided[k, rows] -= dpotrs(factor, image[k, rows])[0]
            return divided / alpha

        return divide
