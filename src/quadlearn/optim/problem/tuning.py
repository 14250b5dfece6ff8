"""The numbers that steer the solver. None of them can make a gap untrue.

docs/solver.md says what each shortcut is measured to buy. Rules count operations and never read a
clock, so a fit repeats exactly.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class SolverTuning:
    float32_numbers: float = 20_000
    """Under this many stored numbers, a second look in float64 costs more than float32 saves."""
    float32_gap: float = 2e-5
    """Under this gap, rounding in float32 is as large as what is left to gain."""
    wide_float32_gap: float = 3e-3
    wide_newton_steps: int = 3
    """On wide rows, no correction of the dual point takes up what rounding and a sampled Hessian
    leave. So under this gap they get up to this many Newton steps, and then a look, in float64."""
    idle_rounds: tuple[int, int] = (3, 12)
    """Rounds without progress that show that float32, and then float64, can do no more."""
    smoothing_share: float = 0.6
    tempering_share: float = 0.2
    """Smoothing is cut back once it causes this share of the gap, or of a round's gain."""

    cold_steps: int = 10
    warm_steps: int = 30
    more_steps: int = 5
    most_steps: int = 200
    """Descents start short while the rank is still wrong, and lengthen with each round."""
    entry_steps: tuple[int, int] = (8, 6)
    """The same start and growth, for descents on every entry."""
    reductions: tuple[float, float] = (0.05, 0.5)
    entry_reductions: tuple[float, float] = (0.03, 0.5)
    """A descent cuts the gradient by what the gap asks, within these. Then a look is worth more."""
    loose_tol: float = 3e-3
    loose_more_steps: int = 2
    """A fit to a gap this loose ends in a few rounds, so its descents lengthen less."""
    least_growth: int = 4
    """An output may gain this many directions a round, or double its rank."""
    slow_rounds: int = 8
    """A fit that has taken this many rounds gives up the shortcuts that bias its steps."""

    working_numbers: float = 200_000
    working_share: float = 0.3
    """A problem this large descends on its working rows, if they are at most this share."""
    settled_derivative: float = 0.02
    settled_share: float = 0.01
    """A row with a smaller derivative is drawn in proportion to its root, at least this often."""
    working_hessian_steps: int = 12
    """On working rows, steps are so cheap that a Gauss-Newton Hessian serves for more of them."""

    subspace_newton_share: float = 1.0
    """A Newton step in the span may cost this share of the passes since the last one."""
    subspace_newton_gaps: tuple[float, float] = (0.2, 0.7)
    """Above this gap, for a tight and a loose fit, the span still moves and a step is wasted."""
    correction_shares: tuple[float, ...] = (0.01, 0.1)
    correction_passes: float = 60
    """A first and a second correction of the dual point may leave these shares of the gap. Each is
    tried if that would do, and if its Hessian costs at most this many passes."""
    correction_band: float = 3
    correction_more: int = 3
    correction_pull: float = 0.04
    """It holds the eigenvalues within this many excesses of alpha, up to a few more than the rank.
    One under alpha is raised by this share of what emptying the model's weight there would do."""
    flip_solves: int = 4
    """It is solved again this often, without the directions whose signs it would flip."""
    hessian_passes: float = 4
    hessian_steps: int = 4
    """The Gauss-Newton Hessian is used if it costs at most this many passes, for a few steps."""
    matrix_hessian_steps: int = 40
    matrix_hessian_share: float = 0.5
    """On matrix samples, a longer descent uses each output's part of it, at up to this share of
    the cost of its passes. An easy fit, which it would slow, has no descent so long."""
    entry_hessian_share: float = 1.0
    entry_hessian_steps: int = 16
    """The Hessian by every entry may cost this share of the passes so far, and serves this long."""
    rows_per_unknown: int = 20
    least_hessian_rows: float = 5000
    """With fewer sampled rows, Newton steps stop closing the gap at one go."""
    curve_hessian_rows: float = 20_000
    """Products of curves are far from 0 on few rows, so those in a span need a larger sample."""
    rare_spline_weight: float = 2
    """With curves, rows are drawn this much more for their rare hats than for anything else."""
    size_power: float = 0.5
    """Rows with long projections bend the objective most, so a preconditioner favours them."""
    eigenvector_cost: float = 30
    moment_reuses: int = 8
    """Diagonalising takes this many times p^3 operations. Where that is dear, it is reused until
    the passes have cost several times as much."""

    hessian_basis_functions: int = 200
    """The additive block's Hessian is kept in full among this many axes, and is diagonal beyond."""
    hessian_products: tuple[int, int] = (600, 300)
    """And under the Frobenius norm among this many products: for one output, and for more."""
    product_reductions: tuple[float, float] = (0.1, 0.5)
    """That Hessian is so good that a descent soon has nothing left to gain."""
    joint_newton_step: bool = True
    """With one output, those axes join the Newton step in the span. Light smoothing needs it."""
    additive_share: float = 0.1
    additive_steps: int = 60
    """After each step, that block is solved until it causes this share of the gap that is asked."""

    bound_steps: int = 6
    """With monotone curves, up to this many times, each after choosing the weights to hold at 0."""
    lanczos_dimension: float = 400
    """From this size, rounds are steered by estimates of the gradient's eigenvalues."""
    cutoff_passes: float = 4
    """Where the full gradient costs more passes than this, small derivatives are left out of it."""
    steering_cutoff: float = 30
    most_steering_cutoff: float = 5e-3
    """A look that follows no Newton step only steers, so its cutoff is many times higher. Past this
    one, it could hold the gap above `subspace_newton_gaps` by itself."""

    sample_stride: int = 6
    sample_rows: tuple[float, int] = (9000, 60)
    sample_stopping: tuple[float, int] = (0.2, 5)
    """A cold fit starts on a sample, if that has this many rows in all and for each dimension. It
    goes to this gap, or for this many rounds."""
    sample_excess: float = 1.3
    """If its objective is this much higher on all rows, it missed outliers, and is dropped."""
    path_reach: float = 1.0
    """A path starts each fit on the line through the last two, up to this many steps on."""
    outlier_size: float = 100
    ceilings: tuple[float, float] = (2, 8)
    """A row this many times the mean size makes tempering pay. The first ceiling, and its rise."""


SOLVER = SolverTuning()
