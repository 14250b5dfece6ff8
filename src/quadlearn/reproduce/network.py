"""Experiment: does a quadratic network with weight decay reach the nuclear-norm optimum?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.special import expit

from quadlearn.datasets import make_low_rank_teacher, make_sphere
from quadlearn.estimators.classifier import QuadraticClassifier
from quadlearn.linalg.arrays import Array, Floats
from quadlearn.reproduce.curves import column, levels, select
from quadlearn.reproduce.drawing import panels
from quadlearn.reproduce.experiment import Claim, Experiment, Row, Trial, Verdict, trial

ROWS, COLUMNS, TEACHER_RANK = 500, 12, 6
WEIGHT_DECAY, STEP_SIZE = 0.03, 0.25
WIDTHS = (1, 2, 4, COLUMNS)
SOLVER_GAP, REACHED = 1e-8, 1e-4


@dataclass(frozen=True)
class Size:
    steps: int
    runs: int


def plan(size: Size) -> Iterator[Trial]:
    for run in range(size.runs):
        yield trial(measure, run, steps=size.steps)


def measure(rng: np.random.Generator, steps: int) -> list[Row]:
    X = make_sphere(ROWS, COLUMNS, random_state=rng)
    y = make_low_rank_teacher(COLUMNS, TEACHER_RANK, random_state=rng).labels(X)
    convex = QuadraticClassifier(
        alpha=WEIGHT_DECAY, homogeneous=True, preprocess=None, tol=SOLVER_GAP
    ).fit(X, y)
    optimum = convex.polynomial()[0]
    needed = max(np.sum(convex.eigenvalues_ > 0), np.sum(convex.eigenvalues_ < 0))
    return [
        {
            "units_per_sign": width,
            "units_needed": needed,
            "step": step,
            "excess": objective / convex.objective_ - 1,
            "distance": np.linalg.norm(matrix - optimum) / np.linalg.norm(optimum),
        }
        for width in WIDTHS
        for step, objective, matrix in _train(X, y, width, steps, rng)
    ]


def _train(
    X: Floats, y: Array, width: int, steps: int, rng: np.random.Generator
) -> Iterator[tuple[int, float, Floats]]:
    """Gradient descent on ``logistic loss of sum s_j (u_j'x)^2 + decay sum ||u_j||^2``.

    It shares no code with the solver. It yields (step, objective, matrix) at log-spaced steps.
    """
    signs = np.repeat([1.0, -1.0], width)
    U = 0.1 * rng.standard_normal((X.shape[1], 2 * width))
    reported = set(np.geomspace(1, steps, 30).round().tolist())
    for step in range(1, steps + 1):
        hidden = X @ U
        score_gradients = -y * expit(-y * (hidden**2 @ signs)) / len(y)
        U -= STEP_SIZE * 2 * (X.T @ (score_gradients[:, None] * hidden) * signs + WEIGHT_DECAY * U)
        if step in reported:
            loss = np.logaddexp(0, -y * ((X @ U) ** 2 @ signs)).mean()
            yield step, float(loss + WEIGHT_DECAY * np.sum(U * U)), (U * signs) @ U.T


def judge(rows: list[Row]) -> Verdict:
    final = select(rows, step=rows[0]["steps"])
    wide = [row for row in final if row["units_per_sign"] >= row["units_needed"]]
    excess, distance = column(wide, "excess").max(), column(wide, "distance").max()
    lowest = column(rows, "excess").min()
    narrowest = column(select(final, units_per_sign=1), "excess").min()
    claims = (
        Claim(
            "reaches_optimum",
            f"With enough units of each sign, the net's objective comes within {REACHED:.2%} of "
            "the nuclear-norm optimum, and its matrix within 5%.",
            excess <= REACHED and distance <= 0.05,
            f"worst of {len(wide)} nets: objective {excess:.1e} above, matrix {distance:.1e} away",
        ),
        Claim(
            "never_below",
            "No net goes below the optimum by more than the solver's duality gap.",
            lowest >= -SOLVER_GAP,
            f"least relative excess {lowest:.1e}, for a gap of {SOLVER_GAP:g}",
        ),
        Claim(
            "width_matters",
            "A net with one unit of each sign stays at least 1% above it.",
            narrowest >= 0.01,
            f"{narrowest:.1%} above at best",
        ),
    )
    return Verdict(claims, {"largest_excess": excess, "largest_distance": distance})


def draw(rows: list[Row], figure: Figure) -> None:
    titles = {
        "excess": "Objective above the nuclear-norm optimum (relative)",
        "distance": "Distance from the optimal matrix (relative)",
    }
    for axes, (name, title) in zip(panels(figure, 1, 2), titles.items(), strict=True):
        for shade, width in zip(np.linspace(0.85, 0, len(WIDTHS)), WIDTHS, strict=True):
            for run in levels(rows, "run"):
                own = select(rows, units_per_sign=width, run=run)
                # Below the solver's own gap, a difference means nothing.
                values = column(own, name).clip(SOLVER_GAP)
                label = None if run else str(width)
                colour = colormaps["viridis"](shade)
                axes.loglog(column(own, "step"), values, color=colour, label=label, linewidth=1)
        axes.set(title=title, xlabel="gradient steps")
        axes.legend(title="units of each sign")


EXPERIMENT = Experiment(
    "network",
    "Does weight decay on a quadratic net find the nuclear-norm optimum?",
    Size(steps=4000, runs=2),
    Size(steps=10_000, runs=8),
    plan,
    judge,
    draw,
)
