"""The numbers that steer a search. docs/solver.md says what each shortcut is measured to buy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchTuning:
    """Gains and losses are shares of the validation error."""

    folds: int = 5
    """The usual compromise between a fit that lacks rows and a search that repeats it."""
    validation_rows: int = 1500
    """More rarely change the choice, so the default leaves out later folds."""
    screening_rows: int = 400
    """Enough to tell which candidates deserve the other folds."""
    kept_folds: int = 20
    """With more, as when leaving one row out, their prepared rows would fill the memory."""

    nuclear_alphas: tuple[float, float, float] = (10**-0.25, 1e-5, 1e-2)
    euclidean_alphas: tuple[float, float, float] = (1e-1, 1e-9, 1e-4)
    """The strongest, the weakest and the first one tried, as shares of the top of the path."""
    frobenius_work: float = 3e10
    """Past this many multiplications a pass, that norm takes longer than all the others."""

    loose_gap: float = 0.05
    trial_gain: float = 0.01
    trial_rounds: int = 15
    """Validation scores settle long before the objective does, so a trial stops at this gap, or
    once a round gains under this share, or after these rounds."""

    short_grid: int = 5
    strides: int = 10
    """A grid this short is tried in full, and a long one is crossed in about this many strides."""
    gain: float = 0.005
    loss: float = 0.02
    """A gain that is worth another step, and a loss that shows that a walk has turned."""
    least_class_gain: float = 4e-4
    """Where classes nearly separate, a smaller gain is a row or two, and each step costs more."""
    nearly_empty: float = 0.1
    """While fits gain under this on the empty model, the signal may lie at a weaker penalty."""
    low_ranks: tuple[int, ...] = (1, 2, 4, 8)
    high_ranks: tuple[int, ...] = (16, 32, 64)
    """A low rank can gain nothing until it is high enough, so only high ones are skipped."""
    rank_reach: float = 0.2
    """A rank that is further behind the convex fit has no neighbour that wins."""

    finalists: int = 3
    finalist_margin: float = 0.15
    """Only a few candidates, none further behind than this, are scored on the later folds."""
    folds_for_an_error: int = 3
    """Fewer give no standard error worth the name."""

    stability_trial: tuple[float, int] = (3e-3, 3)
    stability_sizes: tuple[int, int] = (50, 500)
    """The winner's fit to one fold's rows ends at this gain or after these rounds. It is made from
    this many rows up, and for up to this many features."""
    stability_numbers: int = 2**22
    """A model holds at most this many numbers of its training rows for those fits."""
    rows_for_more_folds: int = 400
    """From here they are on twice as many folds, since five can hardly prove a pair among many."""

    # The curved model's search.
    curve_rows: int = 40_000
    """A larger table's settings are chosen on a sample of this many rows."""
    curve_validation_rows: int = 500
    """Every candidate is scored on every fold, so the default keeps only enough for this many."""
    rare_rows: int = 50
    """And for this many outside the commonest class, or not 0, since a score rests on those."""
    row_cap: float = 0.5
    """A row's error is damped past this many means, times the root of the rows' number."""
    kinked_trial_rounds: int = 6
    """A trial of a loss with a kink needs more rounds, since its first ones smooth the kink."""
    log_link_skew: float = 1.0
    """A log link is tried on a target that is never negative and at least this skewed."""
    curve_trial: tuple[float, int] = (1e-3, 2)
    """A trial ends once a round gains under this share of the objective, or after these rounds."""
    curve_turns: tuple[float, float] = (0.002, 0.003)
    """The gain and the loss of its walks. Real errors are mostly noise, so both are low."""
    least_gains: tuple[float, float] = (1e-5, 2e-4)
    """For a quantity and for classes. Without noise, the error would fall by a share for ever."""
    most_steps: int = 12
    """No walk goes further in one direction."""
    first_smoothing: float = 3e-3
    smoothing_steps: tuple[float, float] = (4, 3)
    """The smoothing is walked before the curves' room is shared out, and more finely after."""
    first_alphas: tuple[float, float] = (0.2, 2.0)
    """For the nuclear and the Frobenius norm, as multiples of the top of the path."""
    alpha_steps: tuple[float, float, float] = (2, 3, 5)
    """The factor of a step: for the nuclear norm, the same on the lines, and the Frobenius norm."""
    seeded_alpha: float = 0.8
    seed_share: float = 0.3
    """After a Frobenius walk, the nuclear one starts at this share of that gradient's norm, from
    the directions that have this share of the strongest's weight."""
    strong_interactions: float = 0.03
    """Unless pairs gain this on the curves alone, finer detail and a low rank gain nothing."""
    lines_reach: float = 0.03
    """Lines that are further behind the best are not refitted at a low rank."""
    readable_cost: float = 0.01
    """The nuclear norm is preferred within noise, but not at a greater cost than this."""
    prefers_curves_alone: bool = True
    """So are the curves alone. Pairs that gain less are mostly noise, and would be read as real."""
    slow_nuclear: tuple[int, float] = (12, 2e-3)
    """A final nuclear fit that is over this gap after these rounds may need a hundred more. Then a
    Frobenius candidate that is as good within noise takes its place."""
    few_columns: int = 12
    """With more, the few coordinates of degrees 3 and 4 cannot hold the columns' curves."""


SEARCH = SearchTuning()
