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
    """The largest, smallest and first nuclear alpha, as fractions of the path's top alpha."""
    euclidean_alphas: tuple[float, float, float] = (1e-1, 1e-9, 1e-4)
    """The largest, smallest and first Frobenius or ridge alpha, as fractions of the top alpha."""
    frobenius_work: float = 3e10
    """By default, the Frobenius norm is skipped if a pass takes more multiplications than this."""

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
    least_class_gain: float = 4e-4
    """In classification, a smaller absolute gain is only a row or two, and is ignored."""
    nearly_empty: float = 0.1
    """While fits beat the empty model by less than this fraction, weaker penalties are tried."""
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

    stability_trial: tuple[float, int] = (3e-3, 3)
    """The gain in objective and the rounds at which the fits that test terms' stability stop."""
    stability_sizes: tuple[int, int] = (50, 500)
    """The fewest rows and the most features for which the stability of terms is tested."""
    stability_numbers: int = 2**22
    """A model keeps at most this many numbers of its training rows to test stability."""
    rows_for_more_folds: int = 400
    """From this many rows, stability is tested on twice as many folds, for more power."""

    curve_rows: int = 40_000
    """A GAM's hyperparameters are chosen on a sample of at most this many rows."""
    curve_validation_rows: int = 500
    """By default, a GAM's search uses only enough folds to validate on this many rows."""
    rare_rows: int = 50
    """A GAM's folds must validate on this many rows that are not 0 or of the commonest class."""
    row_cap: float = 0.5
    """A GAM's validation error on a row is damped above `this * sqrt(n)` times the mean."""
    kinked_trial_rounds: int = 6
    """The most rounds in a GAM's trial with a non-smooth loss, whose first rounds are smoothed."""
    log_link_skew: float = 1.0
    """A log link is tried on a target that is never negative and at least this skewed."""
    curve_trial: tuple[float, int] = (1e-3, 2)
    """The gain in objective and the number of rounds at which a GAM's trial stops."""
    curve_turns: tuple[float, float] = (0.002, 0.003)
    """`gain` and `loss` for a GAM's line searches. Both are low, as errors are mostly noise."""
    least_gains: tuple[float, float] = (1e-5, 2e-4)
    """The least absolute gain that a GAM's line search counts: in regression, and for classes."""
    most_steps: int = 12
    """The most points in one direction of a GAM's line search."""
    first_smoothing: float = 3e-3
    """The smoothing parameter at which a GAM's search starts."""
    smoothing_steps: tuple[float, float] = (4, 3)
    """The factor between smoothing parameters, before and after the prior scales are estimated."""
    first_alphas: tuple[float, float] = (0.2, 2.0)
    """A GAM's first nuclear and Frobenius alpha, as multiples of the path's top alpha."""
    alpha_steps: tuple[float, float, float] = (2, 3, 5)
    """The factor between a GAM's alphas: nuclear, nuclear on linear features, and Frobenius."""
    seeded_alpha: float = 0.8
    """A GAM's first nuclear alpha, as a fraction of the Frobenius fit's gradient spectral norm."""
    seed_share: float = 0.3
    """A nuclear fit starts from the Frobenius directions above this fraction of the strongest."""
    strong_interactions: float = 0.03
    """Finer bases and low ranks are tried only if interactions gain this on the additive model."""
    lines_reach: float = 0.03
    """Interactions of linear features get a low-rank refit only within this of the best error."""
    readable_cost: float = 0.01
    """A simpler GAM is preferred within a standard error, if it loses at most this fraction."""
    prefers_curves_alone: bool = True
    """Whether the additive model wins if interactions do not beat it by more than noise."""
    slow_nuclear: tuple[int, float] = (12, 2e-3)
    """(rounds, gap): a final nuclear fit still above that gap yields to a tied Frobenius one."""
    few_columns: int = 12
    """A GAM tries degrees 3 and 4 only on tables with at most this many columns."""


SEARCH = SearchTuning()
