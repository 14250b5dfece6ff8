"""The constants of a GAM's fit. tests/gam/test_stages.py shows what each stage gains.

A feature's *signal* is its prior variance times the loss's curvature along it: far above 1, the
rows decide its weight, and far below, the prior keeps it at 0.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class GAMTuning:
    chosen_rows: int = 40_000
    """Terms and penalties are chosen on a sample of at most this many rows."""
    rounds: tuple[int, int] = (1, 3)
    """Rounds with curves alone, and the most with each further order."""
    round_gain: float = 0.003
    """An order's rounds end with one that lowers the expected loss by less than this fraction."""
    steps: tuple[int, int] = (3, 2)
    """Steps of Fisher scoring in a round: with curves alone, and with interactions."""
    freedom_price: float = 20.0
    """A degree of freedom costs `1 + this / rows`, where a rare class makes the rows fewer."""
    separating_freedom: float = 0.8
    """Classes nearly separate if the degrees of freedom pass this fraction of the summed loss."""
    many_class_functions: int = 128
    """With several outputs, at most this many functions are factors, since passes cost more."""
    functions: tuple[int, int, int] = (200, 48, 24)
    """How many of the columns' functions may be factors in products of two, three and four."""
    leading: tuple[int, int] = (1000, 600)
    """The most features in the Hessian: with one output, and with more."""
    leading_rows: tuple[int, float] = (300, 1.5)
    """With few rows there are fewer: at least this many, and this many for each row."""
    least_signals: tuple[float, float] = (0.015, 0.003)
    """The least signal of a feature in the Hessian, and of a product in the model."""
    most_products: int = 6000
    """The most products in a model."""
    allows_for_local_noise: bool = True
    """Whether a quantity's features must explain more where its rows are noisier."""
    screens: bool = True
    """Whether a term outside the fit gets a first scale from the loss's slope along it."""
    learns_rare_levels: bool = True
    """Whether levels beyond a column's commonest have a prior variance of their own."""
    corner_variance: float = 15.0
    """The largest prior variance of a product of three or more, at its most extreme corner."""

    pruning_cost: float = 0.003
    """The weakest interactions are dropped while they cost this fraction of the loss together."""
    clear_gain: float = 4.0
    """Weak interactions are kept only if all together gain this much log likelihood, times the
    root of their degrees of freedom."""
    triple_gains: tuple[float, float] = (0.01, 0.03)
    """The gain of triples from which `degree="auto"` keeps them, and a user is told of them."""
    chance_repeats: float = 30.0
    """A row's repeats count as rows, up to this many times those that chance would give."""

    flattening: tuple[float, float, float] = (0.5, 10.0, 0.002)
    """A user is warned if a constraint takes this share of a column's variance, where that has this
    chi-squared statistic and is this fraction of the loss."""

    low_rank_columns: int = 8
    """The fewest coordinates for which the low-rank block is considered."""
    low_rank_ratios: tuple[float, float, float] = (1.1, 0.9, 1.15)
    """The block is tried if the gradient's spectral norm is this many times its value for random
    signs: after the curves, and after the interactions. Past the last ratio, it is also tried
    on top of the interactions, and not only in their place."""
    low_rank_gain: float = 0.02
    """It joins the model if it gains this fraction of the validation error."""

    unsure_freedom: tuple[float, float] = (0.35, 0.5)
    """Laplace's approximation is checked on folds if the degrees of freedom pass this fraction of
    the rows (a quantity), or of the summed loss (classes)."""
    checked_rows: int = 1000
    """By default, only as many folds are used as hold this many validation rows."""
    factor_step: float = 4.0
    """The ratio between the factors on the prior variances that are validated."""
    factor_gains: tuple[float, float] = (0.01, 0.001)
    """That search ends at a step that gains less: by default, and if the user asked for it."""
    log_link_skew: float = 1.0
    """A log link is tried on a target that is never negative and at least this skewed."""


GAM = GAMTuning()
