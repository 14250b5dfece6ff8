"""The constants of the solver's heuristics. They affect speed, never the validity of a gap.

benchmarks/heuristics.py measures what they save. A pass is one sweep over the rows, and a round is
a gap check and a step. Costs are counted in flops, never timed, so a fit repeats exactly.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class SolverTuning:
    float32_numbers: float = 20_000
    """A design with more stored numbers than this starts its passes in float32."""
    float32_gap: float = 2e-5
    """Below this relative gap, rounding error dominates and passes switch to float64."""
    wide_float32_gap: float = 3e-3
    """Below this gap, a wide design takes its Newton steps and gap checks in float64."""
    wide_newton_steps: int = 3
    """The most float64 subspace Newton steps in a round on a wide design."""
    idle_rounds: tuple[int, int] = (3, 12)
    """Rounds without progress before leaving float32, and before giving up in float64."""
    smoothing_share: float = 0.6
    """A smoothed loss is sharpened once smoothing causes this fraction of the gap."""
    tempering_share: float = 0.2
    """Tempering is reduced once its part of the gap is this fraction of a round's gain."""

    cold_steps: int = 10
    """L-BFGS iterations in the first round of a nuclear fit from zero, whose rank is wrong."""
    warm_steps: int = 30
    """L-BFGS iterations in the first round of a warm-started nuclear fit."""
    more_steps: int = 5
    """L-BFGS iterations added with each round of a nuclear fit."""
    most_steps: int = 200
    """The most L-BFGS iterations in any round."""
    entry_steps: tuple[int, int] = (8, 6)
    """L-BFGS iterations in the first round of a Frobenius fit, and those added each round."""
    reductions: tuple[float, float] = (0.05, 0.5)
    """The range of factors by which a round of a nuclear fit aims to shrink the gradient."""
    entry_reductions: tuple[float, float] = (0.03, 0.5)
    """The range of factors by which a round of a Frobenius fit aims to shrink the gradient."""
    least_growth: int = 4
    """A round may double an output's rank or add this many (twice as many for one output)."""
    slow_rounds: int = 8
    """After this many rounds, a fit gives up the shortcuts that bias its steps."""

    working_numbers: float = 200_000
    """A classification with about this many stored numbers may use a working set of rows."""
    working_share: float = 0.3
    """A working set is used only if it holds at most this fraction of the rows."""
    settled_derivative: float = 0.02
    """A row joins the working set with probability `sqrt(|loss derivative| / this)`."""
    settled_share: float = 0.01
    """The probability added to each row's chance of joining the working set."""
    working_hessian_steps: int = 12
    """L-BFGS iterations for each Gauss-Newton Hessian on a working set, where they are cheap."""

    subspace_newton_share: float = 1.0
    """A subspace Newton step may cost this fraction of the flop budget earned by passes."""
    subspace_newton_gap: float = 0.2
    """Above this gap, a subspace Newton step would be premature."""
    correction_shares: tuple[float, ...] = (0.01, 0.1)
    """The fraction of the gap that each successive correction of the dual point should leave."""
    correction_passes: float = 60
    """The Hessian for a correction of the dual point may cost this many passes."""
    correction_band: float = 3
    """A correction constrains eigenvalues above `alpha - this * |spectral norm - alpha|`."""
    correction_more: int = 3
    """A correction constrains at most this many more eigenvalues than the rank."""
    correction_pull: float = 0.04
    """A correction raises an eigenvalue by this fraction of what zeroing its weight would."""
    flip_solves: int = 4
    """The most solves in a subspace Newton step, each without the directions that flipped sign."""
    hessian_passes: float = 4
    """The Gauss-Newton Hessian is the preconditioner if it costs at most this many passes."""
    hessian_steps: int = 4
    """L-BFGS iterations before the Gauss-Newton Hessian is recomputed."""
    matrix_hessian_steps: int = 40
    """On matrix samples, L-BFGS runs longer than this use a Gauss-Newton Hessian by output."""
    matrix_hessian_share: float = 0.5
    """Gauss-Newton Hessians by output may cost this fraction of their L-BFGS run."""
    entry_hessian_share: float = 1.0
    """A Frobenius fit's full Hessian may cost this fraction of the flop budget."""
    entry_hessian_steps: int = 16
    """L-BFGS iterations for which a Frobenius fit keeps a full Hessian, at the least."""
    rows_per_unknown: int = 20
    """A Hessian is estimated from this many sampled rows for each unknown."""
    least_hessian_rows: float = 5000
    """The fewest rows sampled for a Hessian. With fewer, Newton steps are too inexact."""
    size_power: float = 0.5
    """The Kronecker preconditioner weights a row by its squared projection to this power."""
    eigenvector_cost: float = 30
    """Diagonalising a p x p matrix is taken to cost this many times p^3 flops."""
    moment_reuses: int = 8
    """A costly eigendecomposition is reused until the passes have cost this many times as much."""

    kernel_rows: tuple[int, int] = (500, 4000)
    """A Frobenius or ridge fit always uses a kernel up to the first, and never past the second."""
    kernel_share: float = 0.5
    """In between, it does so if the rows are at most this fraction of the unknowns."""
    kernel_factor_rows: int = 300
    """A kernel's preconditioner is exact for about this many rows of each output."""

    ridge_steps: int = 60
    """The most L-BFGS iterations in a round of a GAM's fit."""
    stale_curvature: float = 0.25
    """A GAM's last Hessian is renewed if the squared derivatives have changed by this fraction."""

    lanczos_dimension: float = 400
    """From this dimension, new directions come from Lanczos, not a full eigendecomposition."""
    cutoff_passes: float = 4
    """If the full gradient costs more passes than this, rows with tiny derivatives are skipped."""
    steering_cutoff: float = 30
    """A gap check that only has to find new directions multiplies `Problem.cutoff` by this."""
    most_steering_cutoff: float = 5e-3
    """The cap on a multiplied cutoff, which could else keep the gap too high for a Newton step."""

    sample_stride: int = 6
    """A large fit from zero starts on a subsample of one row in this many."""
    sample_rows: tuple[float, int] = (9000, 60)
    """The fewest rows in a starting subsample: in all, and for each dimension of each output."""
    sample_stopping: tuple[float, int] = (0.2, 5)
    """The gap and the number of rounds at which the fit to a starting subsample stops."""
    sample_excess: float = 1.3
    """A subsample's fit is discarded if its objective on all rows is this many times higher."""
    path_reach: float = 1.0
    """A path extrapolates from its last two solutions by up to this many steps in log alpha."""
    outlier_size: float = 100
    """The loss is tempered if some row's `||C||_F` is this many times the mean."""
    ceilings: tuple[float, float] = (2, 8)
    """Tempering's first ceiling, as a multiple of the mean `||C||_F`, and its growth factor."""


SOLVER = SolverTuning()
