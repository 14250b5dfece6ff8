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
    trial_rounds: int = 15
    """Validation scores settle long before the objective does, so a trial stops at either."""

    short_grid: int = 5
    strides: int = 10
    """A grid this short is tried in full, and a long one is crossed in about this many strides."""
    gain: float = 0.005
    loss: float = 0.02
    """A gain that is worth another step, and a loss that shows that a walk has turned."""
    low_ranks: tuple[int, ...] = (1, 2, 4, 8)
    high_ranks: tuple[int, ...] = (16, 32, 64)
    """A low rank can gain nothing until it is high enough, so only high ones are skipped."""
    rank_reach: float = 0.2
    """A rank that is further behind the convex fit has no neighbour that wins."""

    finalists: int = 3
    hopeless: float = 0.15
    """Only a few candidates, none further behind than this, are scored on the later folds."""
    folds_for_an_error: int = 3
    """Fewer give no standard error worth the name."""


SEARCH = SearchTuning()
