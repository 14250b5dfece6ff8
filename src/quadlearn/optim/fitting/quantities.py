"""Weighted summaries of a regression's targets, by passes over their batches."""

from typing import Any

import numpy as np

from quadlearn.io.batches import Batch
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.parts import Parts
from quadlearn.optim.problem.losses.units import OfTargets

_SIGN = np.uint64(1 << 63)


class BatchQuantities:
    """Rows of no weight are left out."""

    def __init__(self, batches: Parts[Batch]) -> None:
        self._batches = batches
        self._weight, weighted, extremes = batches.reduce(_survey)
        # Clipping makes the mean of a constant target exact.
        self.mean = float(np.clip(weighted / self._weight, min(extremes), max(extremes)))

    def mean_of(self, function: OfTargets) -> float:
        def term(batch: Batch) -> float:
            y, weights = _used(batch)
            return float(weights @ function(y))

        return float(self._batches.reduce(term) / self._weight)

    def quantile_of(self, function: OfTargets, level: float) -> float:
        """The least value with that share of the weight at or under it.

        It is found a byte at a time, so that only sums leave the batches.
        """
        found, wanted = 0, level * self._weight * (1 - 1e-12)
        for shift in range(56, -1, -8):

            def histogram(batch: Batch, prefix: int = found, shift: int = shift) -> Any:
                y, weights = _used(batch)
                bits = np.ascontiguousarray(function(y)).view(np.uint64)
                keys = np.where(bits & _SIGN, ~bits, bits | _SIGN) >> np.uint64(shift)
                inside = keys >> np.uint64(8) == prefix
                return np.bincount(keys[inside].astype(np.uint8), weights[inside], 256)

            totals = self._batches.reduce(histogram)
            byte = int(min(np.searchsorted(np.cumsum(totals), wanted), np.flatnonzero(totals)[-1]))
            found, wanted = found << 8 | byte, wanted - totals[:byte].sum()
        key = np.uint64(found)
        return float((key ^ _SIGN if key & _SIGN else ~key).view(np.float64))


def as_numbers(y: Any) -> Floats:
    try:
        return np.asarray(y, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold numbers for a regression: {error}.") from error


def _used(batch: Batch) -> tuple[Floats, Floats]:
    used = batch.weights > 0
    return as_numbers(batch.y)[used], batch.weights[used]


def _survey(batch: Batch) -> tuple[float, float, list[float]]:
    if not np.isfinite(as_numbers(batch.y)).all():
        raise ValueError("Input y contains NaN or infinity.")
    y, weights = _used(batch)
    return float(weights.sum()), float(weights @ y), [y.min(), y.max()] if len(y) else []
