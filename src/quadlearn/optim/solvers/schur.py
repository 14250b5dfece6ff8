"""Block elimination of a GAM's curves from a step on its interactions.

A product of two features of one column is itself a curve, so alternating between the blocks
zigzags. Moving the curves by `-H_ww^-1 H_wa` times the step leaves the Schur complement as Hessian.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from quadlearn.linalg.arrays import Floats, Integers


@dataclass(frozen=True)
class SchurComplement:
    """`moves[k]` maps a slice of the step to the change in output k's weights at `indices`."""

    indices: Integers
    moves: Sequence[tuple[slice, Floats]]

    def add_to_weights(self, point: Floats, weights: Floats) -> None:
        weights[:, self.indices] += [matrix @ point[own] for own, matrix in self.moves]

    def add_to_gradient(self, by_weights: Floats, gradient: Floats) -> None:
        for part, (own, matrix) in zip(by_weights[:, self.indices], self.moves, strict=True):
            gradient[own] += part.astype(matrix.dtype) @ matrix
