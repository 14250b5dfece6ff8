"""Each row's outcome beside what a model expected, and their means over slices of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import stats

from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.validation.records import Slice

Kind = Literal["share", "amount", "number"]
"""An outcome is 0 or 1, or is never negative, or is any number."""
_LARGEST_SHAPE = 1e8  # Past it, SciPy's quantiles can fail to converge.


@dataclass(frozen=True, eq=False)
class Outcomes:
    kind: Kind
    actual: Floats
    expected: Floats
    """NaN for a classifier with no probabilities."""
    ranking: Floats
    """Higher where more is expected, for a unit of exposure."""
    weights: Floats
    exposures: Floats
    clusters: Integers | None = None
    """Rows that share one are not independent."""

    def __getitem__(self, rows: Any) -> "Outcomes":
        parts: dict[str, Any] = {
            name: own[rows] for name, own in vars(self).items() if isinstance(own, np.ndarray)
        }
        return replace(self, **parts)

    @property
    def sizes(self) -> Floats:
        return self.weights * self.exposures

    @cached_property
    def rebalanced(self) -> "Outcomes":
        """With the model's mean moved to the outcomes'."""
        actual, expected = self.weights @ self.actual, self.weights @ self.expected
        if self.kind == "number":
            return replace(self, expected=self.expected + (actual - expected) / self.weights.sum())
        if self.kind == "amount":
            return replace(self, expected=self.expected * actual / (expected or 1))
        spread = self.expected * (1 - self.expected)
        moved = self.expected + spread * (actual - expected) / (self.weights @ spread or 1)
        return replace(self, expected=moved.clip(0, 1))

    def variances(self, values: Floats, codes: Integers, count: int) -> Floats:
        """Of each slice's weighted sum of these values, whose mean is 0."""
        values = self.weights * values
        found = np.bincount(codes, values**2, count)
        if self.clusters is not None:
            keys, places = np.unique(self.clusters * count + codes, return_inverse=True)
            found = np.maximum(
                found, np.bincount(keys % count, np.bincount(places, values) ** 2, count)
            )
        return np.asarray(found, float)

    def slices(self, codes: Integers, names: Sequence[str]) -> list[Slice]:
        """Those that have rows."""
        means = SliceMeans(self, codes, len(names))
        columns = (
            means.rows,
            means.sizes / means.sizes.sum(),
            means.actual,
            means.expected,
            *means.interval(0.05),
        )
        cells = zip(names, *(column.tolist() for column in columns), strict=True)
        return [Slice(*each) for each in cells if each[1]]


class SliceMeans:
    def __init__(self, outcomes: Outcomes, codes: Integers, count: int) -> None:
        self.kind, self.rows, o = outcomes.kind, np.bincount(codes, minlength=count), outcomes
        self.sizes = np.bincount(codes, o.sizes, count) + 1e-300
        self.actual, self.expected = (
            np.bincount(codes, o.weights * own, count) / self.sizes
            for own in (o.actual, o.expected)
        )
        # What the model explains within a slice is no noise.
        known = np.nan_to_num(o.expected) if o.kind != "amount" else o.expected
        means = np.bincount(codes, o.weights * known, count) / self.sizes
        if o.kind == "amount":
            residuals = o.actual - known * (self.actual / (means + 1e-300))[codes]
        else:
            residuals = o.actual - known - (self.actual - means)[codes]
        self._freedom = (self.rows - 1).clip(1)
        self.variances = (
            o.variances(residuals, codes, count)
            * self.rows
            / self._freedom
            / (self.sizes + 1e-150) ** 2
        )

        # With a few heavy rows, the outcomes can agree by luck. The model's own variance cannot.
        spread = known * (1 - known) * (o.kind == "share")
        self.model_variances = (
            np.bincount(codes, o.weights**2 * spread, count) / (self.sizes + 1e-150) ** 2
        )

        # How far one more event would move a slice's mean. Where there are few, that is its error.
        def jump(sizes: Floats, events: Floats) -> Floats:
            total, squares = o.weights @ events, o.weights**2 @ sizes**2
            return np.asarray(
                (squares / total if total else o.weights.mean()) / (self.sizes + 1e-150)
            )

        self._jumps = (
            [jump(own, own) for own in (o.actual, 1 - o.actual)]
            if o.kind == "share"
            else [jump(residuals, o.actual)]
        )

    def interval(self, alpha: float, widening: Floats | float = 1.0) -> tuple[Floats, Floats]:
        """For each slice's true mean outcome, with the variance multiplied by `widening`.

        A share's is Korn and Graubard's (1998), which is Clopper and Pearson's for the effective
        number of rows. An amount's is Fay and Feuer's (1997), which is exact for Poisson counts.
        """
        mean, variance, jumps = (
            self.actual,
            widening * self.variances,
            [widening * j for j in self._jumps],
        )
        with np.errstate(all="ignore"):
            if self.kind == "number":
                reach = stats.t.isf(alpha / 2, self._freedom) * np.sqrt(variance)
                reach = np.where(self.rows > 1, reach, np.inf)
                return mean - reach, mean + reach
            if self.kind == "amount":
                variance = np.maximum(variance, mean**2 / _LARGEST_SHAPE)
                more, wider = mean + jumps[0], variance + jumps[0] ** 2 + 1e-300
                variance = np.maximum(variance, np.minimum(jumps[0] * mean, jumps[0] ** 2)) + 1e-300
                lower = stats.gamma.ppf(alpha / 2, mean**2 / variance) * variance / mean
                return np.nan_to_num(lower), stats.gamma.isf(
                    alpha / 2, more**2 / wider
                ) * wider / more
            mean = mean.clip(0, 1)
            count = np.where(
                mean % 1 > 0,
                mean * (1 - mean) / (variance + 1e-300),
                1 / np.where(mean, *jumps[::-1]),
            ).clip(max=_LARGEST_SHAPE)
            lower = stats.beta.ppf(alpha / 2, count * mean, count * (1 - mean) + 1)
            upper = stats.beta.isf(alpha / 2, count * mean + 1, count * (1 - mean))
        return np.nan_to_num(lower), np.nan_to_num(upper, nan=1)


def tenths(values: Floats, sizes: Floats) -> Integers:
    """Of the total size, from the lowest values up. Equal values stay together."""
    places = np.unique(values, return_inverse=True)[1]
    totals = np.bincount(places, sizes)
    return np.asarray(
        (10 * (np.cumsum(totals) - totals / 2) / totals.sum()).astype(np.intp).clip(0, 9)[places]
    )


def ranking_scores(outcomes: Outcomes) -> dict[str, float]:
    """Gini's coefficient and Kolmogorov and Smirnov's distance.

    For a share they compare the two classes, so the first is `2 AUC - 1`. For an amount they
    compare its Lorenz curve, in the order of the predictions, with the exposure's.
    """
    o, places = outcomes, np.unique(outcomes.ranking, return_inverse=True)[1]
    others = o.weights * (1 - o.actual) if o.kind == "share" else o.sizes
    found, rest = (
        np.cumsum(np.r_[0, np.bincount(places, own)]) for own in (o.weights * o.actual, others)
    )
    if o.actual.min() < 0 or not (found[-1] and rest[-1]):
        return {}
    found, rest = found / found[-1], rest / rest[-1]
    return {
        "gini": float(1 - 2 * np.trapezoid(found, rest)),
        "ks": float(np.abs(rest - found).max()),
    }
