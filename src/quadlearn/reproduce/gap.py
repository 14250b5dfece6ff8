"""Experiment: the largest gap of test over training loss by dimension (the paper's Figure 1)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from matplotlib.figure import Figure

from quadlearn import datasets
from quadlearn.guarantees.maximized_gap import maximized_gap
from quadlearn.reproduce.curves import Estimate, curve, levels
from quadlearn.reproduce.drawing import COLOURS, NAMES, log_axes, panels, plot_curve
from quadlearn.reproduce.experiment import PENALTIES, Claim, Experiment, Row, Trial, Verdict, trial

SHAPES = ("isotropic", "anisotropic")
LABELS = ("teacher", "coin")


@dataclass(frozen=True)
class Size:
    """The run counts are per kind of label. The anisotropic gap is noisier, so it needs more."""

    dimensions: tuple[int, ...]
    isotropic_runs: int
    anisotropic_runs: int


def plan(size: Size) -> Iterator[Trial]:
    runs = dict(zip(SHAPES, (size.isotropic_runs, size.anisotropic_runs), strict=True))
    for d, shape, labels in product(size.dimensions, SHAPES, LABELS):
        for run in range(runs[shape]):
            n = 5 * d * math.floor(math.log(d))
            yield trial(measure, run, d=d, n=n, shape=shape, labels=labels)


def measure(rng: np.random.Generator, d: int, n: int, shape: str, labels: str) -> list[Row]:
    make_rows = datasets.make_sphere if shape == "isotropic" else datasets.make_anisotropic
    X = make_rows(2 * n, d, random_state=rng)
    if labels == "teacher":
        y = datasets.make_gaussian_teacher(d, random_state=rng).labels(X)
    else:
        y = datasets.make_coin_labels(2 * n, random_state=rng)
    train, test = np.split(X.astype(np.float32), 2)
    gaps = {norm: maximized_gap(train, y[:n], test, y[n:], penalty=norm) for norm in PENALTIES}
    return [{"penalty": norm, "gap": gap.value, "steps": gap.n_iter} for norm, gap in gaps.items()]


def _slopes(rows: list[Row], **where: str) -> dict[str, Estimate]:
    return {
        f"{penalty}_{shape}": curve(rows, "d", "gap", penalty=penalty, shape=shape, **where).slope
        for penalty, shape in product(PENALTIES, SHAPES)
    }


def judge(rows: list[Row]) -> Verdict:
    slopes = _slopes(rows)
    nuclear, frobenius = slopes["nuclear_isotropic"], slopes["frobenius_isotropic"]
    anisotropic = slopes["nuclear_anisotropic"], slopes["frobenius_anisotropic"]
    claims = (
        Claim(
            "nuclear_flat",
            "On isotropic rows the nuclear gap does not grow with d (slope under 0.1).",
            nuclear.value < 0.1,
            f"slope {nuclear}",
        ),
        Claim(
            "frobenius_grows",
            "On isotropic rows the Frobenius slope is at least 0.25 above the nuclear one.",
            frobenius.value - nuclear.value >= 0.25,
            f"slope {frobenius}, which is {frobenius.value - nuclear.value:.2f} above",
        ),
        Claim(
            "anisotropic_grows",
            "On anisotropic rows both gaps grow with d (slopes two standard errors above 0).",
            all(slope.value > 2 * slope.standard_error for slope in anisotropic),
            "slopes {} (nuclear) and {} (Frobenius)".format(*anisotropic),
        ),
    )
    by_labels = {
        labels: {name: slope.value for name, slope in _slopes(rows, labels=labels).items()}
        for labels in LABELS
    }
    measurements = {
        "slopes": {name: slope.value for name, slope in slopes.items()},
        "slope_standard_errors": {name: slope.standard_error for name, slope in slopes.items()},
        "slopes_by_labels": by_labels,
    }
    return Verdict(claims, measurements)


def draw(rows: list[Row], figure: Figure) -> None:
    titles = ("Labels from a Gaussian teacher", "Labels from a coin")
    left, right = panels(figure, 1, 2, height=4.0)
    right.sharey(left)
    for axes, labels, title in zip((left, right), LABELS, titles, strict=True):
        for shape, penalty in product(SHAPES, PENALTIES):
            gaps = curve(rows, "d", "gap", penalty=penalty, shape=shape, labels=labels)
            label = f"{NAMES[penalty]}, {shape}: slope {gaps.slope.value:.2f}"
            style = "o-" if shape == "isotropic" else "s--"
            plot_curve(axes, gaps, label, COLOURS[penalty], style)
        axes.set(title=title, xlabel="dimension d", ylabel="largest test loss - training loss")
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2, columnspacing=1)
    for axes in (left, right):
        log_axes(axes, levels(rows, "d"))


EXPERIMENT = Experiment(
    "gap",
    "How far can each norm's unit ball overfit, as the dimension grows?",
    Size((10, 20, 40, 80), isotropic_runs=5, anisotropic_runs=10),
    Size((10, 20, 40, 80, 160), isotropic_runs=20, anisotropic_runs=50),
    plan,
    judge,
    draw,
)
