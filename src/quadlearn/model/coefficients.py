"""A model's matrices, as directions with weights or as dense arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Integers, like
from quadlearn.linalg.eigen import diagonalise
from quadlearn.linalg.rows import Rows
from quadlearn.model.features import Space


@dataclass(frozen=True)
class Spectral:
    """`A_k = sum_j values[j] u_j u_j'` over the unit directions `vectors[j]` of output k.

    Directions are grouped by output. After `canonical` they are orthonormal within an output,
    strongest first. In a linear space `w_k = values[j] u_j`, and in a split space the values are
    the singular values of `M`.
    """

    vectors: Floats  # (R, p)
    values: Floats  # (R,)
    outputs: Integers  # (R,), ascending
    n_outputs: int

    @classmethod
    def empty(cls, space: Space, n_outputs: int) -> "Spectral":
        return cls(np.empty((0, space.dimension)), np.empty(0), np.empty(0, np.intp), n_outputs)

    @classmethod
    def stack(cls, pairs: Sequence[tuple[Floats, Floats]]) -> "Spectral":
        """From the values and vectors of each output."""
        values, vectors = zip(*pairs, strict=True)
        outputs = np.repeat(np.arange(len(pairs)), [len(own) for own in values])
        return cls(np.concatenate(vectors), np.concatenate(values), outputs, len(pairs))

    @cached_property
    def ranks(self) -> Integers:
        return np.bincount(self.outputs, minlength=self.n_outputs)

    @cached_property
    def slices(self) -> list[slice]:
        """The directions of each output."""
        return [slice(*ends) for ends in pairwise([0, *np.cumsum(self.ranks).tolist()])]

    def pairs(self) -> list[tuple[Floats, Floats]]:
        """The values and vectors of each output."""
        return [(self.values[own], self.vectors[own]) for own in self.slices]

    def spread(self, values: Floats) -> Floats:
        """The (K, R) matrix that has each direction's value in its output's row."""
        matrix = np.zeros((self.n_outputs, len(values)))
        matrix[self.outputs, np.arange(len(values))] = values
        return matrix

    def scores(self, rows: Rows) -> Array:
        forms = rows.project(self.vectors).forms()
        return like(self.spread(self.values), forms) @ forms

    def norm(self) -> float:
        """`sum_k ||A_k||_*`, if canonical, and an upper bound on it otherwise."""
        return float(np.abs(self.values).sum())

    def scaled(self, factor: float) -> "Spectral":
        return replace(self, values=self.values * factor)

    def select(self, keep: Array) -> "Spectral":
        return Spectral(self.vectors[keep], self.values[keep], self.outputs[keep], self.n_outputs)

    def strongest(self, counts: int | Integers) -> "Spectral":
        """The first `counts` directions of each output."""
        place = np.arange(len(self.values)) - np.searchsorted(self.outputs, self.outputs)
        return self.select(place < np.broadcast_to(counts, self.n_outputs)[self.outputs])

    def joined(self, other: "Spectral") -> "Spectral":
        """The sum of two models."""
        return Spectral.stack(
            [
                (np.concatenate([mine[0], theirs[0]]), np.concatenate([mine[1], theirs[1]]))
                for mine, theirs in zip(self.pairs(), other.pairs(), strict=True)
            ]
        )

    def canonical(self, space: Space) -> "Spectral":
        """The same scores from orthonormal directions, in a fixed order and sign."""
        pairs = self.pairs()
        if space.split is not None:
            pairs = [
                (np.r_[values, -values] / 2, np.r_[vectors, space.mirror(vectors)])
                for values, vectors in pairs
            ]
        return _ordered([diagonalise(vectors, values) for values, vectors in pairs], space)

    def dense(self, space: Space) -> "Dense":
        if space.linear:
            return Dense(self.spread(self.values) @ self.vectors, space)
        array = np.stack([(vectors.T * values) @ vectors for values, vectors in self.pairs()])
        return Dense(space.restrict(array), space)


@dataclass(frozen=True)
class Dense:
    """Coefficients in full, of shape (K, *space.shape)."""

    array: Floats
    space: Space

    def scores(self, rows: Rows) -> Array:
        return rows.scores(self.array)

    def norm(self) -> float:
        """`sqrt(sum_k ||A_k||_F^2)`."""
        return float(np.linalg.norm(self.array)) / self.space.frobenius_scale

    def scaled(self, factor: float) -> "Dense":
        return Dense(self.array * factor, self.space)

    def canonical(self, space: Space) -> Spectral:
        if not space.linear:
            values, vectors = np.linalg.eigh(self.array)
            return _ordered(list(zip(values, vectors.mT, strict=True)), space)
        lengths = np.linalg.norm(self.array, axis=1)
        used = np.flatnonzero(lengths)
        return Spectral(self.array[used] / lengths[used, None], lengths[used], used, len(lengths))


Coefficients = Spectral | Dense


def _ordered(eigenpairs: list[tuple[Floats, Floats]], space: Space) -> Spectral:
    pairs = []
    for values, vectors in eigenpairs:
        if space.split is not None:  # Eigenvalues come as +-s/2; one direction serves for both.
            values = 2 * values.clip(0)
        strength = np.abs(values)
        # A product of two columns gives a pair of opposite values. Rounding must not order them.
        order = np.argsort(-strength * (1 + 1e-10 * np.sign(values)), kind="stable")
        order = order[strength[order] > 1e-14 * strength.max(initial=0)]
        kept = vectors[order]
        sizes = np.abs(kept) * np.linspace(1 + 1e-8, 1, kept.shape[1])  # Of equals, the first.
        largest = np.take_along_axis(kept, sizes.argmax(axis=1)[:, None], axis=1)
        pairs.append((values[order], kept * np.sign(largest)))
    return Spectral.stack(pairs)
