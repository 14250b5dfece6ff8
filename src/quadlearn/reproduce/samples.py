"""Experiment: how many rows each penalty needs to learn a rank-one rule, by dimension."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from matplotlib.figure import Figure

from quadlearn.datasets import make_low_rank_teacher, make_sphere
from quadlearn.estimators.classifier import QuadraticClassifier
from quadlearn.linalg.arrays import Array, Floats
from quadlearn.reproduce.curves import curve, levels, select
from quadlearn.reproduce.drawing import COLOURS, NAMES, log_axes, panels, plot_curve
from quadlearn.reproduce.experiment import PENALTIES, Claim, Experiment, Row, Trial, Verdict, trial
from quadlearn.reproduce.tuning import TOLERANCE, best_alpha, unconverged_fits_allowed

TARGET_ERROR = 0.15
VALIDATION_ROWS, TEST_ROWS = 1000, 4000


@dataclass(frozen=True)
class Size:
    dimensions: tuple[int, ...]
    runs: int


def plan(size: Size) -> Iterator[Trial]:
    for d, run in product(size.dimensions, range(size.runs)):
        yield trial(measure, run, d=d)


def measure(rng: np.random.Generator, d: int) -> list[Row]:
    """Double the training rows until the target is met. Both norms see the same rows."""
    counts = [2 * d * 2**k for k in range(d.bit_length() + 2)]
    X = make_sphere(TEST_ROWS + VALIDATION_ROWS + counts[-1], d, random_state=rng)
    y = make_low_rank_teacher(d, rank=1, random_state=rng).labels(X)
    rows = []
    for penalty in PENALTIES:
        for n in counts:
            rows.append({"penalty": penalty, "n": n} | _learn(penalty, X, y, n))
            if rows[-1]["test_error"] <= TARGET_ERROR:
                break
    return rows


def _learn(penalty: str, X: Floats, y: Array, n: int) -> Row:
    held_out = TEST_ROWS + VALIDATION_ROWS
    test, validation, train = np.split(np.arange(held_out + n), [TEST_ROWS, held_out])
    if len(set(y[train].tolist())) == 1:
        return {"test_error": np.mean(y[test] != y[train[0]]), "converged": True}
    model = QuadraticClassifier(penalty, preprocess=None, tol=TOLERANCE)
    with unconverged_fits_allowed():
        model.set_params(alpha=best_alpha(model, X, y, [(train, validation)]))
        model.fit(X[train], y[train])
    return {"test_error": 1 - model.score(X[test], y[test]), "converged": model.converged_}


def rows_needed(learning_curve: list[Row]) -> float:
    """Interpolate in ``ln n`` where the error reaches the target, or return the last n tried."""
    last = learning_curve[-1]
    if len(learning_curve) == 1 or last["test_error"] > TARGET_ERROR:
        return float(last["n"])
    previous = learning_curve[-2]
    errors = [last["test_error"], previous["test_error"]]
    return math.exp(np.interp(TARGET_ERROR, errors, np.log([last["n"], previous["n"]])))


def _sample_sizes(rows: list[Row]) -> list[Row]:
    needs = []
    for penalty, d, run in product(PENALTIES, levels(rows, "d"), levels(rows, "run")):
        curve_rows = select(rows, penalty=penalty, d=d, run=run)
        reached = curve_rows[-1]["test_error"] <= TARGET_ERROR
        needs.append({"penalty": penalty, "d": d, "n": rows_needed(curve_rows), "reached": reached})
    return needs


def judge(rows: list[Row]) -> Verdict:
    needs = _sample_sizes(rows)
    curves = {penalty: curve(needs, "d", "n", penalty=penalty) for penalty in PENALTIES}
    nuclear, frobenius = curves.values()
    noise = math.hypot(nuclear.slope.standard_error, frobenius.slope.standard_error)
    claims = (
        Claim(
            "nuclear_needs_fewer",
            f"The nuclear norm reaches {TARGET_ERROR:.0%} test error with fewer rows, at every d.",
            all(nuclear.mean < frobenius.mean)
            and not select(needs, penalty="nuclear", reached=False),
            f"{nuclear.mean[-1]:,.0f} rows against {frobenius.mean[-1]:,.0f} "
            f"at d = {nuclear.x[-1]:g}",
        ),
        Claim(
            "nuclear_scales_better",
            "Its need grows more slowly with d (exponents two standard errors apart).",
            frobenius.slope.value - nuclear.slope.value > 2 * noise,
            f"exponents {nuclear.slope} (nuclear) and {frobenius.slope} (Frobenius)",
        ),
    )
    measurements = {
        "slopes": {penalty: own.slope.value for penalty, own in curves.items()},
        "dimensions": levels(rows, "d"),
        "rows_needed": {penalty: own.mean.tolist() for penalty, own in curves.items()},
        "runs_short_of_target": len(select(needs, reached=False)),
        "unconverged_fits": len(select(rows, converged=False)),
    }
    return Verdict(claims, measurements)


def draw(rows: list[Row], figure: Figure) -> None:
    needed, learning = panels(figure, 1, 2)
    dimensions = levels(rows, "d")
    widest = select(rows, d=dimensions[-1])
    for penalty in PENALTIES:
        counts = curve(_sample_sizes(rows), "d", "n", penalty=penalty)
        label = f"{NAMES[penalty]}: slope {counts.slope.value:.2f}"
        plot_curve(needed, counts, label, COLOURS[penalty])
        # Runs stop at different counts, so a mean over them would be biased.
        for run in levels(widest, "run"):
            errors = curve(widest, "n", "test_error", penalty=penalty, run=run)
            name = None if run else NAMES[penalty]
            learning.plot(errors.x, errors.mean, color=COLOURS[penalty], label=name, linewidth=0.8)
    learning.axhline(TARGET_ERROR, color="black", linestyle=":", label="target")
    title = f"Rows for {TARGET_ERROR:.0%} test error on a rank-one teacher"
    needed.set(title=title, xlabel="dimension d", ylabel="training rows")
    title = f"Each run's learning curve, d = {dimensions[-1]}"
    learning.set(title=title, xlabel="training rows", ylabel="test error")
    log_axes(needed, dimensions)
    log_axes(learning, levels(widest, "n"), log_y=False)
    needed.legend()
    learning.legend()


EXPERIMENT = Experiment(
    "samples",
    "How many rows does each norm need to learn a rank-one teacher?",
    Size((8, 16, 32), runs=3),
    Size((8, 16, 32, 64), runs=8),
    plan,
    judge,
    draw,
)
