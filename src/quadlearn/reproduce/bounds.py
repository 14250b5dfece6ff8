"""Experiment: compare each Rademacher complexity bound with a Monte Carlo estimate (the "truth").

It also tests the paper's Lemma 4 (a ratio of two bounds) and Remark 2 (the factor sqrt(ln d)).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from quadlearn import bounds
from quadlearn.bounds.complexity import rademacher_complexity
from quadlearn.datasets import anisotropic_scales, make_anisotropic, make_sphere
from quadlearn.linalg.arrays import Floats
from quadlearn.reproduce import drawing
from quadlearn.reproduce.curves import Curve, curve, levels, select
from quadlearn.reproduce.drawing import log_axes, panels, plot_curve
from quadlearn.reproduce.experiment import Claim, Experiment, Row, Trial, Verdict, trial

# Theorem 3 needs more than d ln(20 d) rows.
ROWS_PER_DIMENSION = 20
SHAPES = ("isotropic", "anisotropic")
LINES = {
    "kakade": ("Kakade's bound", drawing.RED, "o-"),
    "explicit": ("explicit bound", drawing.BLUE, "o-"),
    "lemma_3": ("Lemma 3", drawing.GREEN, "^--"),
    "theorem_3": ("Theorem 3 (rate)", drawing.ORANGE, "v--"),
    "theorem_1": ("Theorem 1 (rate)", drawing.PINK, "s--"),
    "truth": ("Monte Carlo truth", "black", "o-"),
}


@dataclass(frozen=True)
class Size:
    """Lemma 4 is tried in the last of the `dimensions`."""

    dimensions: tuple[int, ...]
    runs: int
    draws: int


def plan(size: Size) -> Iterator[Trial]:
    runs, draws, widest = range(size.runs), size.draws, size.dimensions[-1]
    for shape, d, run in product(SHAPES, size.dimensions, runs):
        yield trial(measure_bounds, run, part="bounds", shape=shape, d=d, draws=draws)
    powers_of_two = [2**k for k in range(1, widest.bit_length())]
    for shape, r, run in product(("equal_length", "anisotropic"), powers_of_two, runs):
        yield trial(measure_ratio, run, part="lemma_4", shape=shape, d=widest, r=r, draws=draws)
    for shape, d, run in product(("isotropic", "coordinate"), size.dimensions, runs):
        yield trial(measure_logarithm, run, part="remark_2", shape=shape, d=d, draws=draws)


def _describe(X: Floats, draws: int, rng: np.random.Generator) -> Row:
    """Compute the Monte Carlo complexity of `X`, and the bounds that need only the sample."""
    n, d = X.shape
    spectrum, B = np.linalg.eigvalsh(X.T @ X / n), float(np.max(np.sum(X * X, axis=1)))
    top, trace = float(spectrum[-1]), float(spectrum.sum())
    truth = rademacher_complexity(X, method="monte_carlo", n_draws=draws, random_state=rng)
    rate = bounds.theorem_3(n=n, d=d, trace=trace, top_eigenvalue=top, max_squared_norm=B)
    return {
        "n": n,
        "max_squared_norm": B,
        "sample_intrinsic_dimension": trace / top,
        "truth": truth.value,
        "explicit": rademacher_complexity(X).value,
        "kakade": bounds.kakade_bound(n=n, d=d, max_squared_norm=B),
        "theorem_3": rate.value,
    }


def measure_bounds(
    rng: np.random.Generator, part: str, shape: str, d: int, draws: int
) -> list[Row]:
    n = ROWS_PER_DIMENSION * d
    scales = anisotropic_scales(d, decay=0 if shape == "isotropic" else None)
    top = float(scales[0] ** 2)

    def deviation(k: int) -> float:
        X = make_sphere(k, d, random_state=rng) * scales
        return float(np.abs(np.linalg.eigvalsh(X.T @ X / k - np.diag(scales**2))).max())

    # Lemma 3's weights lie near k = n/2, so its mean deviation M_k is interpolated from there.
    sizes = [round(n / 2 + shift * math.sqrt(n)) for shift in (-1, 0, 1)]
    means = [np.mean([deviation(k) for _ in range(draws // 3)]) for k in sizes]
    population = {
        "lemma_3": bounds.lemma_3(np.interp(np.arange(1, n + 1), sizes, means), top).value,
        "theorem_1": bounds.theorem_1(n=n, d=d, r=d / top, top_eigenvalue=top).value,
    }
    return [_describe(make_sphere(n, d, random_state=rng) * scales, draws, rng) | population]


def measure_ratio(
    rng: np.random.Generator, part: str, shape: str, d: int, r: int, draws: int
) -> list[Row]:
    n = ROWS_PER_DIMENSION * d
    X = make_anisotropic(n, d, intrinsic_dimension=r, random_state=rng)
    if shape == "equal_length":
        X *= math.sqrt(d) / np.linalg.norm(X, axis=1, keepdims=True)
    row = _describe(X, draws, rng)
    # Rescaling changes the intrinsic dimension, so compare with that of the rescaled sample.
    root = bounds.lemma_4(r=row["sample_intrinsic_dimension"]).value
    # The lemma is about the matrix bound. The explicit one is also capped by the Frobenius bound.
    v = np.linalg.eigvalsh((X.T * np.sum(X * X, axis=1)) @ X)[-1]
    tropp = math.sqrt(2 * v * math.log(2 * d)) / n
    return [row | {"sqrt_r": root, "tropp": tropp, "ratio": row["kakade"] / tropp}]


def measure_logarithm(
    rng: np.random.Generator, part: str, shape: str, d: int, draws: int
) -> list[Row]:
    n = ROWS_PER_DIMENSION * d
    if shape == "coordinate":
        # As isotropic and as long as the sphere's rows, but not subgaussian.
        X = math.sqrt(d) * np.eye(d)[rng.integers(d, size=n)]
    else:
        X = make_sphere(n, d, random_state=rng)
    row = _describe(X, draws, rng)
    rate = bounds.theorem_1(n=n, d=d, r=d, top_eigenvalue=1, subgaussian=True)
    return [row | {"ratio": row["truth"] / rate.value}]


def _over_truth(rows: list[Row], name: str) -> Floats:
    """The mean of a bound over the mean truth, for each shape and dimension."""
    shapes = [select(rows, part="bounds", shape=shape) for shape in SHAPES]
    ratios = [curve(own, "d", name).mean / curve(own, "d", "truth").mean for own in shapes]
    return np.concatenate(ratios)


def _ratio_curve(rows: list[Row], shape: str) -> Curve:
    roots = curve(rows, "r", "sqrt_r", part="lemma_4", shape=shape)
    ratios = curve(rows, "r", "ratio", part="lemma_4", shape=shape)
    return Curve(roots.mean, ratios.mean, ratios.standard_error)


def judge(rows: list[Row]) -> Verdict:
    ratios = {name: _over_truth(rows, name) for name in LINES if name != "truth"}

    def within(name: str, statement: str, values: Floats, low: float, high: float) -> Claim:
        held = low <= values.min() and values.max() <= high
        return Claim(name, statement, held, f"ratios from {values.min():.2f} to {values.max():.2f}")

    def above(name: str, subject: str) -> Claim:
        return within(name, f"{subject} is above the truth.", ratios[name], 1, math.inf)

    def tracks(name: str, subject: str) -> Claim:
        statement = f"{subject}, with its constant set to 1, is within a factor 3 of the truth."
        return within(name, statement, ratios[name], 1 / 3, 3)

    def lemma_4(shape: str, where: str) -> Claim:
        measured = _ratio_curve(rows, shape)
        statement = f"Kakade's bound is sqrt(r) times Tropp's, within a factor 2, {where}."
        return within(f"lemma_4_{shape}", statement, measured.mean / measured.x, 0.5, 2)

    sphere, coordinate = (
        curve(rows, "d", "ratio", part="remark_2", shape=shape).mean
        for shape in ("isotropic", "coordinate")
    )
    rise = {"isotropic": sphere[-1] / sphere[0], "coordinate": coordinate[-1] / coordinate[0]}
    dimensions = levels(rows, "d")
    root_log = math.sqrt(math.log(max(dimensions)) / math.log(min(dimensions)))
    halfway = math.sqrt(root_log)
    remark_2 = Claim(
        "remark_2",
        "The factor sqrt(ln d) is needed on coordinate rows and not on the sphere (the truth over "
        "sqrt(r/n) rises by more, and by less, than the square root of that factor's rise).",
        rise["isotropic"] < halfway < rise["coordinate"],
        f"it rises {rise['coordinate']:.2f} and {rise['isotropic']:.2f} times, "
        f"and sqrt(ln d) {root_log:.2f} times",
    )
    claims = (
        above("explicit", "The explicit bound"),
        above("kakade", "Kakade's bound"),
        above("lemma_3", "Lemma 3"),
        tracks("theorem_1", "Theorem 1"),
        tracks("theorem_3", "Theorem 3"),
        lemma_4("equal_length", "on rows of equal length"),
        lemma_4("anisotropic", "on the paper's anisotropic rows"),
        remark_2,
    )
    ranges = {name: {"least": own.min(), "most": own.max()} for name, own in ratios.items()}
    return Verdict(claims, {"over_truth": ranges})


def draw(rows: list[Row], figure: Figure) -> None:
    *by_shape, ratio, logarithm = panels(figure, 2, 2, height=3.2)
    dimensions = levels(rows, "d")
    for axes, shape in zip(by_shape, SHAPES, strict=True):
        for name, line in LINES.items():
            plot_curve(axes, curve(rows, "d", name, part="bounds", shape=shape), *line)
        title = f"{shape.capitalize()} rows, n = {ROWS_PER_DIMENSION} d"
        axes.set(title=title, xlabel="dimension d", ylabel="complexity of the nuclear ball")
        log_axes(axes, dimensions)
    figure.legend(*by_shape[0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    _draw_ratio(rows, ratio)
    for shape, label, colour in (
        ("coordinate", "coordinate rows", drawing.RED),
        ("isotropic", "sphere (subgaussian)", drawing.BLUE),
    ):
        ratios = curve(rows, "d", "ratio", part="remark_2", shape=shape)
        plot_curve(logarithm, ratios, label, colour)
    logarithm.plot(dimensions, np.sqrt(np.log(dimensions)), "k:", label="sqrt(ln d)")
    logarithm.set(title="Remark 2", xlabel="dimension d", ylabel="truth / sqrt(r / n)")
    log_axes(logarithm, dimensions, log_y=False)
    logarithm.legend()


def _draw_ratio(rows: list[Row], axes: Axes) -> None:
    plot_curve(axes, _ratio_curve(rows, "anisotropic"), "the paper's anisotropic rows", drawing.RED)
    equal = _ratio_curve(rows, "equal_length")
    plot_curve(axes, equal, "the same, scaled to equal length", drawing.BLUE)
    axes.plot([1, equal.x.max()], [1, equal.x.max()], "k:", label="sqrt(r)")
    title = f"Lemma 4, d = {select(rows, part='lemma_4')[0]['d']}"
    axes.set(title=title, xlabel="sqrt(r)", ylabel="Kakade's bound / Tropp's")
    axes.legend(loc="lower right")


EXPERIMENT = Experiment(
    "bounds",
    "How close to the true complexity is each bound and rate?",
    Size((16, 32, 64), runs=3, draws=45),
    Size((8, 16, 32, 64, 128), runs=8, draws=60),
    plan,
    judge,
    draw,
)
