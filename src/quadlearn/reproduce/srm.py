"""Experiment: choosing a radius by structural risk minimisation, and boosting's complexity."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.model_selection import KFold, cross_val_score

from quadlearn import bounds
from quadlearn.bounds.complexity import rademacher_complexity
from quadlearn.datasets import make_gaussian_teacher, make_low_rank_teacher, make_sphere
from quadlearn.estimators.boosting import QuadraticBoostingClassifier
from quadlearn.estimators.classifier import QuadraticClassifier
from quadlearn.linalg.arrays import Floats
from quadlearn.reproduce import drawing
from quadlearn.reproduce.curves import average, column, curve, levels, select
from quadlearn.reproduce.drawing import log_axes, panels, plot_curve
from quadlearn.reproduce.experiment import Claim, Experiment, Row, Trial, Verdict, trial
from quadlearn.reproduce.tuning import unconverged_fits_allowed

COLUMNS, FLIPPED, TEST_ROWS, DELTA = 6, 0.05, 10_000, 0.05
RADII = tuple(2.0**k for k in range(9))
BOOSTING_ROWS, BOOSTING_COLUMNS, BOOSTING_RADIUS, ROUNDS, DRAWS = 1000, 16, 100.0, 16, 200


@dataclass(frozen=True)
class Size:
    """The first row count overfits, and the second makes the bound informative."""

    row_counts: tuple[int, int]
    runs: int


def plan(size: Size) -> Iterator[Trial]:
    for n, run in product(size.row_counts, range(size.runs)):
        yield trial(measure_radii, run, part="radii", n=n)
    for run in range(size.runs):
        yield trial(measure_boosting, run, part="boosting", n=BOOSTING_ROWS)


def _unit_rows(n: int, d: int, rng: np.random.Generator) -> Floats:
    """Draw rows of unit length. They need no fitted preprocessing, so the bound uses them all."""
    return make_sphere(n + TEST_ROWS, d, random_state=rng) / math.sqrt(d)


def measure_radii(rng: np.random.Generator, part: str, n: int) -> list[Row]:
    X = _unit_rows(n, COLUMNS, rng)
    y = make_low_rank_teacher(COLUMNS, rank=2, random_state=rng).labels(X)
    y[rng.random(len(y)) < FLIPPED] *= -1
    (X, X_test), (y, y_test) = np.split(X, [n]), np.split(y, [n])
    complexity, rows = rademacher_complexity(X).value, []
    for level, radius in enumerate(RADII, start=1):
        model = QuadraticClassifier(
            radius=radius, loss="smooth_hinge", homogeneous=True, preprocess=None, tol=1e-3
        )
        with unconverged_fits_allowed():
            validated = cross_val_score(model, X, y, cv=KFold(4), error_score="raise").mean()
            margins = y * model.fit(X, y).decision_function(X)
        ramp_loss, share = np.clip(1 - margins, 0, 1).mean(), bounds.srm_share(level, DELTA)
        norm = np.abs(model.eigenvalues_).sum()
        bound = bounds.lipschitz_bound(ramp_loss, radius * complexity, n, delta=share)
        rows.append(
            {
                "radius": radius,
                "converged": model.converged_,
                "train_error": np.mean(margins <= 0),
                "cv_error": 1 - validated,
                "test_error": 1 - model.score(X_test, y_test),
                "bound": bound.value,
                "margin_bound": bounds.margin_bound(margins, norm, complexity, delta=DELTA).value,
            }
        )
    return rows


def measure_boosting(rng: np.random.Generator, part: str, n: int) -> list[Row]:
    X = _unit_rows(n, BOOSTING_COLUMNS, rng)
    y = make_gaussian_teacher(BOOSTING_COLUMNS, random_state=rng).labels(X)
    (X, X_test), (y, y_test) = np.split(X, [n]), np.split(y, [n])
    model = QuadraticBoostingClassifier(
        BOOSTING_RADIUS, homogeneous=True, preprocess=None, max_iter=ROUNDS
    )
    with unconverged_fits_allowed():
        model.fit(X, y)
    # Rank-one models (atoms) have the same complexity as the whole ball: both give a spectral norm.
    atom = rademacher_complexity(X, method="monte_carlo", n_draws=DRAWS, random_state=rng).value
    stages = [
        {
            "complexity": norm * atom,
            "atom_complexity": BOOSTING_RADIUS * atom,
            "train_error": np.mean(train != y),
            "test_error": np.mean(test != y_test),
        }
        for norm, train, test in zip(
            model.staged_norms_, model.staged_predict(X), model.staged_predict(X_test), strict=True
        )
    ]
    # A fit that has converged keeps its model for the remaining rounds.
    return [{"round": k + 1} | stages[min(k, len(stages) - 1)] for k in range(ROUNDS)]


def _choices(rows: list[Row], n: int, criterion: str) -> list[Row]:
    """Return each run's row with the lowest `criterion`. Ties go to the smallest radius."""
    own = select(rows, part="radii", n=n)
    return [min(select(own, run=run), key=lambda row: row[criterion]) for run in levels(own, "run")]


def judge(rows: list[Row]) -> Verdict:
    radii, rounds = select(rows, part="radii"), select(rows, part="boosting")
    few, many = levels(radii, "n")
    bound, test_error = column(radii, "bound"), column(radii, "test_error")
    slack = (np.minimum(bound, column(radii, "margin_bound")) - test_error).min()
    least = average(column(_choices(rows, many, "bound"), "bound")).value
    choices = [
        {
            "n": n,
            "method": method,
            "radius": _typical_radius(_choices(rows, n, criterion)),
            "test_error": column(_choices(rows, n, criterion), "test_error").mean(),
        }
        for n in (few, many)
        for method, criterion in (("srm", "bound"), ("cross_validation", "cv_error"))
    ]
    pairs = list(zip(choices[::2], choices[1::2], strict=True))
    ratio = (column(rounds, "complexity") / column(rounds, "atom_complexity")).max()
    first, *_, last = curve(rounds, "round", "train_error").mean
    claims = (
        Claim(
            "bound_holds",
            "Both bounds are above the test error at every radius.",
            slack >= 0,
            f"the least slack of {len(radii)} fits is {slack:.2f}",
        ),
        Claim(
            "bound_informs",
            f"With {many:,} rows, the least bound is under a coin's error of 0.5.",
            least < 0.5,
            f"it is {least:.2f}",
        ),
        Claim(
            "srm_chooses_well",
            "The radius with the least bound tests within a point of cross-validation's choice.",
            all(srm["test_error"] <= cv["test_error"] + 0.01 for srm, cv in pairs),
            "; ".join(
                f"{srm['test_error']:.1%} against {cv['test_error']:.1%} with {srm['n']:,} rows"
                for srm, cv in pairs
            ),
        ),
        Claim(
            "boosting_flat",
            "Boosting halves its training error and never exceeds the complexity of one atom.",
            ratio <= 1 + 1e-9 and last <= first / 2,
            f"error from {first:.1%} to {last:.1%}; at most {ratio:.3f} times an atom's complexity",
        ),
    )
    unconverged = len(select(radii, converged=False))
    return Verdict(claims, {"choices": choices, "unconverged_fits": unconverged})


def _typical_radius(chosen: list[Row]) -> float:
    return float(np.quantile(column(chosen, "radius"), 0.5, method="lower"))


def draw(rows: list[Row], figure: Figure) -> None:
    *by_rows, errors, complexity = panels(figure, 2, 2, height=3.1)
    for axes, n in zip(by_rows, levels(select(rows, part="radii"), "n"), strict=True):
        _draw_radii(rows, n, axes)
    figure.legend(*by_rows[0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    rounds = select(rows, part="boosting")
    plot_curve(errors, curve(rounds, "round", "test_error"), "test error", drawing.RED)
    plot_curve(errors, curve(rounds, "round", "train_error"), "training error", drawing.BLUE, "--")
    errors.set(title=f"Boosting inside radius {BOOSTING_RADIUS:g}", xlabel="round", ylabel="error")
    stages, atom = (curve(rounds, "round", name) for name in ("complexity", "atom_complexity"))
    plot_curve(complexity, stages, "the smallest ball that holds the model", drawing.GREEN)
    complexity.plot(atom.x, atom.mean, "k:", label="one atom of the full radius")
    complexity.set(title="Its complexity", xlabel="round", ylim=(0, 1.2 * atom.mean[0]))
    errors.legend()
    complexity.legend(loc="lower right")


def _draw_radii(rows: list[Row], n: int, axes: Axes) -> None:
    for name, *line in (
        ("bound", "bound at margin 1", "black", "o-"),
        ("margin_bound", "bound at the best margin", drawing.GREEN, "o-"),
        ("test_error", "test error", drawing.RED, "o-"),
        # With many rows it lies on the test error, which must show through.
        ("train_error", "training error", drawing.BLUE, "--"),
    ):
        plot_curve(axes, curve(rows, "radius", name, part="radii", n=n), *line)
    for criterion, label, colour, style in (
        ("bound", "SRM choice", "grey", ":"),
        ("cv_error", "cross-validation choice", drawing.ORANGE, "-."),
    ):
        radius = _typical_radius(_choices(rows, n, criterion))
        axes.axvline(radius, color=colour, linestyle=style, label=label)
    axes.set(title=f"{n:,} rows", xlabel="radius", ylabel="error", ylim=(0, 1.5))
    log_axes(axes, RADII, log_y=False)


EXPERIMENT = Experiment(
    "srm",
    "Can a bound choose the radius, and does boosting add complexity?",
    Size((100, 50_000), runs=2),
    Size((100, 100_000), runs=6),
    plan,
    judge,
    draw,
)
