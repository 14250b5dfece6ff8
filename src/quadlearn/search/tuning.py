"""The constants of the hyperparameter searches. benchmarks/heuristics.py measures the main ones."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchTuning:
    """A trial is a rough fit on one fold. A line search's gain is a fraction of the error."""

    folds: int = 5
    """The default number of cross-validation folds."""
    validation_rows: int = 1500
    """By default, later folds are left out once this many rows have been validated on."""
    screening_rows: int = 400
    """Candidates are screened on the first folds that hold this many validation rows."""
    kept_folds: int = 20
    """The most folds whose preprocessed rows and warm starts are kept in memory."""

    nuclear_alphas: tuple[float, float, float] = (10**-0.25, 1e-5, 1e-2)
    """The largest, smallest and usual nuclear alpha, as fractions of the path's top alpha."""
    euclidean_alphas: tuple[float, float, float] = (1e-1, 1e-9, 1e-4)
    """The largest, smallest and first Frobenius or ridge alpha, as fractions of the top alpha."""
    frobenius_work: tuple[float, float] = (1.5e9, 3e10)
    """The Frobenius norm is skipped past this many products a pass: on many rows, and on few."""

    starts_at_noise: bool = True
    """Whether a nuclear line search starts at the Rademacher level, and not at the usual alpha."""
    reach: float = 2.0
    """A slowing line search gives up if its rival is ahead by this many times its last gain."""
    wide_columns: int = 100
    """From this many dense columns, models on the leading axes are tried."""

    loose_gap: float = 0.05
    """A trial stops at this duality gap, since validation scores settle before the objective."""
    trial_gain: float = 0.01
    """A trial stops once a round lowers the objective by less than this fraction."""
    trial_rounds: int = 15
    """The most solver rounds in a trial."""

    short_grid: int = 5
    """A grid of at most this many alphas is tried in full."""
    strides: int = 10
    """A line search crosses a long grid of alphas in about this many strides."""
    gain: float = 0.005
    """A line search counts a step as an improvement if it gains this much."""
    loss: float = 0.02
    """A line search stops at a step whose error is this fraction above the best."""
    least_class_gain: tuple[float, float] = (4e-4, 0.5)
    """In classification, a gain is ignored if under the first, or the second in validation rows."""
    nearly_empty: float = 0.1
    """While fits beat the empty model by less than this fraction, weaker penalties are tried."""
    rank_jump: float = 4
    """Once a step multiplies a rank by more than this, noise has come in, and the path ends."""
    low_ranks: tuple[int, ...] = (1, 2, 4, 8)
    """Ranks tried even without a gain, since a rank may gain nothing until it is high enough."""
    high_ranks: tuple[int, ...] = (16, 32, 64)
    """Ranks tried only while the error keeps falling."""
    rank_reach: float = 0.2
    """Ranks near the best are tried if its error is within this fraction of the convex fit's."""

    finalists: int = 3
    """The number of screened candidates that are scored on the remaining folds."""
    finalist_margin: float = 0.15
    """After the best two, a finalist's error must be within this fraction of the best."""
    folds_for_an_error: int = 3
    """The fewest folds on which the one-standard-error rule is applied."""

    row_cap: float = 0.5
    """A GAM's validation error on a row is damped above `this * sqrt(n)` times the mean."""


SEARCH = SearchTuning()
