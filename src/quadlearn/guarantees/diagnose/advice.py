"""Turn a diagnosis into warnings and advice. The thresholds are rules of thumb, not theorems."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from quadlearn.bounds.diagnosis import Condition
from quadlearn.bounds.lipschitz import lipschitz_bound
from quadlearn.bounds.moments import Moments
from quadlearn.bounds.rates import theorem_3_rows
from quadlearn.io.wording import worded
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.whitening import axes_holding
from quadlearn.optim.fitting.defaults import LEADING_SHARE
from quadlearn.search.candidates import counts_to_try

_LONG_ROW = 10
_ROWS_PER_DIMENSION = 10
_FEW_ROWS = 0.01
_CLEAR_ADVANTAGE = 0.7


def check_conditions(
    stage: str, squared_lengths: Floats, d: int, dimension: float, delta: float
) -> list[Condition]:
    n, longest = len(squared_lengths), float(squared_lengths.max() / squared_lengths.mean())
    first, third = math.ceil(dimension * math.log(d)), theorem_3_rows(d, delta)
    conditions = [
        Condition(
            "row_lengths",
            stage,
            longest <= _LONG_ROW,
            f"the largest squared row length is {longest:,.1f} times the mean (Theorems 1 and 3 "
            f"want a constant; up to {_LONG_ROW} passes here).",
        ),
        Condition("enough_rows", stage, n >= first, f"Theorem 1 needs r ln d = {first:,} rows."),
    ]
    if stage == "raw":  # It does not depend on the stage.
        detail = f"Theorem 3 needs over d ln(d / delta), that is {third:,} rows."
        conditions.insert(0, Condition("theorem_3_rows", stage, n >= third, detail))
    return conditions


def rows_needed(
    complexities: Mapping[str, float], n: int, gap: float, radius: float, delta: float
) -> dict[str, int]:
    """Estimate the rows for each bound to come within `gap`, as its terms fall as 1 / sqrt(n)."""
    needed = {"holdout": math.ceil(-math.log(delta) / (2 * gap**2))}
    for norm in ("nuclear", "frobenius"):
        present = lipschitz_bound(0.0, radius * complexities[norm], n, delta=delta).value
        needed[norm] = math.ceil(n * (present / gap) ** 2)
    return needed


def find_warnings(moments: Moments, dimensions: Mapping[str, float]) -> Iterator[str]:
    n, d = moments.X.shape
    if moments.centered.values[0] < moments.raw.values[0] / 2:
        yield (
            f"The mean sets the top eigenvalue of the raw rows. Their intrinsic dimension is "
            f"{dimensions['raw']:.1f}, and {dimensions['centered']:.1f} once they are centred, as "
            "the estimators do by default."
        )
    direction = moments.standardized.vectors[0] * moments.scale
    projections = {
        "raw": moments.project(moments.raw.vectors[0]),
        "standardised": moments.project(direction) - moments.mean @ direction,
    }
    few = max(1, int(_FEW_ROWS * n))
    for stage, projected in projections.items():
        energy = np.sort(projected**2)
        if n >= 20 and energy[-few:].sum() > energy.sum() / 2:
            yield (
                f"A few long rows set the top eigenvalue of the {stage} rows: {few:,} of {n:,} "
                f"hold {energy[-few:].sum() / energy.sum():.0%} of it. Look for outliers, or "
                "take the logarithm of heavy-tailed columns."
            )
    largest = max(dimensions[stage] for stage in ("raw", "centered", "standardized"))
    if n <= d or n < _ROWS_PER_DIMENSION * largest:
        yield (
            f"There are too few rows ({n:,}) to estimate the intrinsic dimension of {d:,} "
            "features. The figures are probably too low, and whitening fits noise."
        )


def advise(
    dimensions: Mapping[str, float],
    ratio: float,
    needed: Mapping[str, int],
    gap: float,
    radius: float,
) -> Iterator[str]:
    if ratio <= _CLEAR_ADVANTAGE:
        yield (
            f"At equal radius, the nuclear norm has {ratio:.0%} of the Frobenius norm's complexity "
            "on half-whitened rows. It should need fewer rows if a few directions are enough."
        )
    else:
        yield (
            "These figures show little advantage for the nuclear norm on half-whitened rows. "
            "Choose it for a short, readable model, and let cross-validation compare the two."
        )
    if dimensions["whitened"] > 1.5 * dimensions["standardized"]:
        yield (
            f"Whitening raises the intrinsic dimension from {dimensions['standardized']:.1f} to "
            f"{dimensions['half_whitened']:.1f} (half) or {dimensions['whitened']:.1f} (full), "
            "which lowers the nuclear complexity. It also inflates noise, so let cross-validation "
            "choose how much."
        )
    else:
        yield "Whitening would add little to standardising: the variance is already spread evenly."
    yield (
        f"To bound the error within {100 * gap:g} points of the measured one, hold out "
        f"{needed['holdout']:,} rows; fewer do if the error is small."
    )
    yield (
        f"To do that from training rows alone, for every model of norm {radius:g} at margin 1, "
        f"takes about {_two_digits(needed['nuclear'])} rows with the nuclear norm and "
        f"{_two_digits(needed['frobenius'])} with the Frobenius norm."
    )


def advise_axes(variances: Floats, n: int) -> Iterator[str]:
    """`variances` are the standardised rows'."""
    d = len(variances)
    for count in counts_to_try(n, d, lambda: axes_holding(LEADING_SHARE, variances))[:1]:
        setting = worded(f"--components {count}", f"Whitener(n_components={count})")
        yield (
            f"The leading {count:,} of the {d:,} axes hold {LEADING_SHARE:.0%} of the variance. "
            f"{setting} fits on those alone, which is faster. A target may still live in the "
            "small axes, so let the search compare."
        )


def _two_digits(count: int) -> str:
    return f"{round(count, 2 - len(str(count))):,}"
