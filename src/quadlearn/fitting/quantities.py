"""Weighted summaries of a regression's targets, by passes over their chunks."""

from typing import Any

import numpy as np

from quadlearn.design.chunks import Chunk
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.parts import Parts
from quadlearn.problem.losses.units import OfTargets

_SIGN = np.uint64(1 << 63)


class ChunkQuantities:
    """Rows of no weight are left out."""

    def __init__(self, chunks: Parts[Chunk]) -> None:
        self._chunks = chunks
        self._weight, weighted, extremes = chunks.reduce(_survey)
        # Clipping makes the mean of a constant target exact.
        self.mean = float(np.clip(weighted / self._weight, min(extremes), max(extremes)))

    def mean_of(self, function: OfTargets) -> float:
        def term(chunk: Chunk) -> float:
            y, weights = _used(chunk)
            return float(weights @ function(y))

        return float(self._chunks.reduce(term) / self._weight)

    def quantile_of(self, function: OfTargets, level: float) -> float:
        """The least value with that share of the weight at or under it.

        It is found a byte at a time, so that only sums leave the chunks.
        """
        found, wanted = 0, level * self._weight * (1 - 1e-12)
        for shift in range(56, -1, -8):

            def histogram(chunk: Chunk, prefix: int = found, shift: int = shift) -> Any:
                y, weights = _used(chunk)
                bits = np.ascontiguousarray(function(y)).view(np.uint64)
                keys = np.where(bits & _SIGN, ~bits, bits | _SIGN) >> np.uint64(shift)
                inside = keys >> np.uint64(8) == prefix
                return np.bincount(keys[inside].astype(np.uint8), weights[inside], 256)

            totals = self._chunks.reduce(histogram)
            byte = int(min(np.searchsorted(np.cumsum(totals), wanted), np.flatnonzero(totals)[-1]))
            found, wanted = found << 8 | byte, wanted - totals[:byte].sum()
        key = np.uint64(found)
        return float((key ^ _SIGN if key & _SIGN else ~key).view(np.float64))


def as_numbers(y: Any) -> Floats:
    try:
        return np.asarray(y, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold numbers for a regression: {error}.") from error


def _used(chunk: Chunk) -> tuple[Floats, Floats]:
    used = chunk.weights > 0
    return as_numbers(chunk.y)[used], chunk.weights[used]


def _survey(chunk: Chunk) -> tuple[float, float, list[float]]:
    if not np.isfinite(as_numbers(chunk.y)).all():
        raise ValueError("Input y contains NaN or infinity.")
    y, weights = _used(chunk)
    return float(weights.sum()), float(weights @ y), [y.min(), y.max()] if len(y) else []
