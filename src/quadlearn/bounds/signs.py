"""Expectations over Rademacher signs, by Monte Carlo or by enumeration."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from quadlearn.linalg.arrays import Floats, Integers, row_slices
from quadlearn.linalg.streams import stream
from quadlearn.parameters import check_count, check_probability

Method: TypeAlias = Literal["closed_form", "monte_carlo", "exact"]
Signs: TypeAlias = Callable[[Integers], Floats]
"""Gives the signs (J, m) of J draws, for the block of m rows at these positions."""
Suprema: TypeAlias = Callable[[Signs], Floats]
"""Gives ``sup_f (1/n) sum sigma_i f(z_i)`` for each of J draws."""

EXACT_ROWS = 20


@dataclass(frozen=True)
class Complexity:
    """An empirical Rademacher complexity, ``E sup_f (1/n) sum sigma_i f(z_i)``.

    Attributes
    ----------
    value : float
        An upper bound (``"closed_form"``), an unbiased estimate (``"monte_carlo"``), or the truth.
    method : {"closed_form", "monte_carlo", "exact"}
        How `value` was found.
    standard_error : float
        0 unless the method is ``"monte_carlo"``.
    sensitivity : float
        ``sqrt(w / J)``: the Lipschitz constant of the estimate, as a function of all its signs.
    """

    value: float
    method: Method
    standard_error: float = 0.0
    sensitivity: float = 0.0

    def upper_bound(self, eta: float = 0.05) -> float:
        """Give a limit that is above the truth with probability ``1 - eta`` over the draws.

        It is ``value + sqrt(8 w ln(1/eta) / J)``, by the concentration of convex Lipschitz
        functions of signs. The other two methods draw nothing, so for them it is `value`.
        """
        check_probability("eta", eta)
        return self.value + self.sensitivity * math.sqrt(-8 * math.log(eta))

    def scaled(self, factor: float) -> "Complexity":
        """Give the complexity of the class `factor` times as large (the paper's Lemma 1)."""
        error, sensitivity = self.standard_error * factor, self.sensitivity * factor
        return Complexity(self.value * factor, self.method, error, sensitivity)


def check_method(method: str, n_rows: int, n_draws: int) -> None:
    if method not in ("closed_form", "monte_carlo", "exact"):
        raise ValueError(f"method must be closed_form, monte_carlo or exact; got {method!r}.")
    if method == "monte_carlo":
        check_count("n_draws", n_draws, minimum=2)
    if method == "exact" and n_rows > EXACT_ROWS:
        raise ValueError(
            f'method="exact" tries all 2^n signs, so it takes at most {EXACT_ROWS} rows, not '
            f'{n_rows:,}. Use "monte_carlo".'
        )


def draw(suprema: Suprema, n_draws: int, block: int, rng: np.random.Generator) -> Floats:
    """Give the supremum for each of `n_draws` independent sign vectors, `block` at a time."""
    counts = [draws.stop - draws.start for draws in row_slices(n_draws, block)]
    signs = [partial(_random_signs, int(rng.integers(2**63)), count) for count in counts]
    return np.concatenate([suprema(each) for each in signs])


def average(draws: Floats, weak_variance: float) -> Complexity:
    """Average draws, for a class with ``sum (f(z_i) / n)^2 <= weak_variance``."""
    error = float(draws.std(ddof=1)) / math.sqrt(len(draws))
    sensitivity = math.sqrt(weak_variance / len(draws))
    return Complexity(float(draws.mean()), "monte_carlo", error, sensitivity)


def enumerate_signs(suprema: Suprema, free_signs: int, block: int) -> Complexity:
    """Average over every choice of the first `free_signs` signs. Any later one is +1."""
    blocks = row_slices(2**free_signs, block)
    total = sum(float(suprema(partial(_binary_signs, patterns)).sum()) for patterns in blocks)
    return Complexity(total / 2**free_signs, "exact")


def _random_signs(seed: int, count: int, positions: Integers) -> Floats:
    # Each block has a stream of its own, so blocks may be visited in any order.
    rng = stream("signs", seed, int(positions[0]))
    return 1.0 - 2.0 * rng.integers(2, size=(count, len(positions)), dtype=np.int8)


def _binary_signs(patterns: slice, positions: Integers) -> Floats:
    return 1.0 - 2.0 * (np.arange(patterns.start, patterns.stop)[:, None] >> positions & 1)
