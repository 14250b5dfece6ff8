"""Moving the curves with the quadratic block, to undo the part of its step that is a curve too.

A product of two coordinates of one column is itself a curve, and others nearly are. A descent that
treats the two blocks apart zigzags between them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from quadlearn.linalg.arrays import Floats, Integers


@dataclass(frozen=True)
class SchurComplement:
    """For each output, some of an algorithm's coordinates, and how they move these axes."""

    indices: Integers
    moves: Sequence[tuple[slice, Floats]]

    def add_to_weights(self, point: Floats, weights: Floats) -> None:
        weights[:, self.indices] += [matrix @ point[own] for own, matrix in self.moves]

    def add_to_gradient(self, by_weights: Floats, gradient: Floats) -> None:
        for part, (own, matrix) in zip(by_weights[:, self.indices], self.moves, strict=True):
            gradient[own] += part.astype(matrix.dtype) @ matrix
