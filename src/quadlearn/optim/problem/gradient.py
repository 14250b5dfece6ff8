"""The loss's gradient `G_k = sum_i w_i derivative_ik C_i`: its dual norms and its eigenvectors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Precision, take_rows
from quadlearn.linalg.eigen import Compression, block_lanczos, largest_norm
from quadlearn.linalg.streams import stream
from quadlearn.linalg.threads import parallel_map
from quadlearn.model.coefficients import Spectral
from quadlearn.model.features import Space
from quadlearn.optim.design.design import CastBlock, Design
from quadlearn.optim.problem import tuning

_DENSE_KRYLOV = 12  # both the width of a block and the number of steps


class Gradient(Protocol):
    def spectral_norm(self) -> float:
        """The largest over the outputs, which is dual to the sum of nuclear norms."""

    def along(self, model: Spectral) -> Floats:
        """`u_j' G u_j` for the directions of the model that this is the gradient at."""

    def outside(self, model: Spectral, above: float) -> Spectral:
        """Eigenpairs of each `G_k` outside that model's span and over this size, largest first."""


@dataclass(frozen=True)
class FullGradient:
    """The gradient as a dense array of shape (K, *space.shape)."""

    array: Floats
    space: Space

    def spectral_norm(self) -> float:
        return self._norm

    @cached_property
    def _norm(self) -> float:
        if self.space.linear:
            return float(np.linalg.norm(self.array, axis=1).max())
        return largest_norm(list(self.array))

    @property
    def is_large(self) -> bool:
        return self.space.dimension >= tuning.SOLVER.lanczos_dimension

    def frobenius_norm(self) -> float:
        return float(np.linalg.norm(self.array)) * self.space.frobenius_scale

    def along(self, model: Spectral) -> Floats:
        pairs = zip(self.array, model.pairs(), strict=True)
        return np.concatenate([((vectors @ G) * vectors).sum(axis=1) for G, (_, vectors) in pairs])

    def outside(self, model: Spectral, above: float) -> Spectral:
        if self.is_large:
            return self.compressed(model).outside(model, above)
        pairs = []
        for G, span in zip(self.array, _spans(model, self.space), strict=True):
            half = G - span.T @ (span @ G)
            values, vectors = np.linalg.eigh(half - (half @ span.T) @ span)
            pairs.append((values, vectors.T))
        return _by_size(pairs, self.space, above)

    def leading(self, above: float) -> Spectral:
        """The eigenpairs over this size, largest first."""
        pairs = parallel_map(np.linalg.eigh, list(self.array))
        return _by_size([(values, vectors.T) for values, vectors in pairs], self.space, above)

    def compressed(self, model: Spectral) -> "KrylovGradient":
        """A Lanczos approximation, whose eigenpairs cost far less than the exact ones."""

        def compress(output: tuple[Floats, Floats]) -> Compression:
            G, span = output
            start = stream("Lanczos", len(span)).standard_normal((_DENSE_KRYLOV, len(G)))
            return block_lanczos(lambda rows: [rows[0] @ G], [span], [start], _DENSE_KRYLOV)[0]

        outputs = list(zip(self.array, _spans(model, self.space), strict=True))
        return KrylovGradient(list(parallel_map(compress, outputs)), self.space, self)


@dataclass(frozen=True)
class KrylovGradient:
    """`G` on the model's span and a Krylov space, for designs too wide for p x p matrices."""

    compressions: list[Compression]
    space: Space
    whole: FullGradient | None = None
    """The dense gradient that this approximates, if it was formed."""

    @classmethod
    def estimate(
        cls, design: Design, model: Spectral, precision: Precision, width: int, steps: int
    ) -> "KrylovGradient":
        """Run block Lanczos, with the loss derivatives that the design stores.

        With no steps, it is `G` on the model's span alone.
        """

        def multiply(vectors: list[Floats]) -> list[Floats]:
            stacked = Spectral.stack([(np.ones(len(own)), own) for own in vectors])
            if not len(stacked.values):
                return vectors

            def term(block: CastBlock) -> Array:
                weights = take_rows(block.derivatives * block.weights, stacked.outputs)
                return block.rows.project(stacked.vectors).adjoint_times(weights)

            images = design.reduce(term, precision)
            return [images[own] for own in stacked.slices]

        if not steps:
            own = [vectors for _, vectors in model.pairs()]
            pairs = zip(own, multiply(own), strict=True)
            return cls([Compression(span, span @ images.T) for span, images in pairs], design.space)
        random = stream("Lanczos", design.seed, len(model.values))
        starts = [random.standard_normal((width, design.space.dimension)) for _ in model.slices]
        spans = _spans(model, design.space)
        return cls(block_lanczos(multiply, spans, starts, steps), design.space)

    def spectral_norm(self) -> float:
        return largest_norm([compression.matrix for compression in self.compressions])

    def along(self, model: Spectral) -> Floats:
        pairs = zip(self.compressions, model.ranks, strict=True)
        return np.concatenate([np.diag(compression.matrix)[:rank] for compression, rank in pairs])

    def outside(self, model: Spectral, above: float) -> Spectral:
        pairs = []
        for compression, span in zip(self.compressions, _spans(model, self.space), strict=True):
            rest = slice(len(span), None)
            values, rotation = np.linalg.eigh(compression.matrix[rest, rest])
            pairs.append((values, rotation.T @ compression.basis[rest]))
        return _by_size(pairs, self.space, above)


def _spans(model: Spectral, space: Space) -> list[Floats]:
    spans = [vectors for _, vectors in model.pairs()]
    return spans if space.split is None else [np.r_[span, space.mirror(span)] for span in spans]


def _by_size(eigenpairs: list[tuple[Floats, Floats]], space: Space, above: float) -> Spectral:
    pairs = []
    for values, vectors in eigenpairs:
        order = np.argsort(-np.abs(values), kind="stable")
        order = order[np.abs(values[order]) > above]
        if space.split is not None:  # The positive half mirrors the negative one.
            order = order[values[order] < 0]
        pairs.append((values[order], vectors[order]))
    return Spectral.stack(pairs)
