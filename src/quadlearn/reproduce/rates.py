"""Experiment: how Rademacher complexity scales with d and n at intrinsic dimension d^s.

It tests the exponents that the paper's Corollary 2 predicts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from quadlearn.bounds.complexity import rademacher_complexity
from quadlearn.datasets import make_anisotropic
from quadlearn.reproduce.curves import Curve, curve, levels, select
from quadlearn.reproduce.drawing import COLOURS, NAMES, log_axes, panels, plot_curve
from quadlearn.reproduce.experiment import PENALTIES, Claim, Experiment, Row, Trial, Verdict, trial

POWERS = (0.0, 0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class Size:
    """Each of `dimensions` is tried at `rows`, and each of `row_counts` at `dimensions[1]`."""

    dimensions: tuple[int, ...]
    rows: int
    row_counts: tuple[int, ...]
    runs: int
    draws: int


def plan(size: Size) -> Iterator[Trial]:
    for s, d, run in product(POWERS, size.dimensions, range(size.runs)):
        yield trial(measure, run, against="d", s=s, d=d, n=size.rows, draws=size.draws)
    for s, n, run in product((0.0, 1.0), size.row_counts, range(size.runs)):
        yield trial(measure, run, against="n", s=s, d=size.dimensions[1], n=n, draws=size.draws)


def measure(
    rng: np.random.Generator, against: str, s: float, d: int, n: int, draws: int
) -> list[Row]:
    X = make_anisotropic(n, d, intrinsic_dimension=d**s, random_state=rng)
    # With the same signs for both norms, noise cannot put the smaller ball above the larger.
    signs = int(rng.integers(2**32))
    estimate = partial(rademacher_complexity, method="monte_carlo", n_draws=draws)
    found = {penalty: estimate(X, penalty, random_state=signs) for penalty in PENALTIES}
    return [{"penalty": penalty, "complexity": each.value} for penalty, each in found.items()]


def predicted_exponent(against: str, penalty: str, s: float) -> float:
    if against == "n":
        return -0.5
    return 1 - s / 2 if penalty == "nuclear" else 1.0


def _exponents(rows: list[Row]) -> list[Row]:
    exponents = []
    for against, penalty in product("dn", PENALTIES):
        chosen = select(rows, against=against, penalty=penalty)
        for s in levels(chosen, "s"):
            slope = curve(chosen, against, "complexity", s=s).slope
            setting = {"against": against, "penalty": penalty, "s": s}
            fit = {"fitted": slope.value, "standard_error": slope.standard_error}
            exponents.append(setting | fit | {"predicted": predicted_exponent(against, penalty, s)})
    return exponents


def judge(rows: list[Row]) -> Verdict:
    exponents = _exponents(rows)

    def agreement(name: str, statement: str, **where: str) -> Claim:
        chosen = select(exponents, **where)
        miss = max(abs(row["fitted"] - row["predicted"]) for row in chosen)
        fitted = ", ".join(f"{row['fitted']:.2f}" for row in chosen)
        evidence = f"exponents {fitted}; the largest miss is {miss:.2f}"
        return Claim(name, f"{statement} (exponents within 0.1).", miss <= 0.1, evidence)

    nuclear = "The nuclear complexity grows as d^(1 - s/2) when r = d^s"
    frobenius = "The Frobenius complexity grows as d, whatever s is"
    claims = (
        agreement("nuclear_exponent", nuclear, against="d", penalty="nuclear"),
        agreement("frobenius_exponent", frobenius, against="d", penalty="frobenius"),
        agreement("rows_exponent", "Both fall as n^(-1/2)", against="n"),
    )
    return Verdict(claims, {"exponents": exponents})


def draw(rows: list[Row], figure: Figure) -> None:
    *by_penalty, summary, by_rows = panels(figure, 2, 2, height=3.0)
    against_d, against_n = select(rows, against="d"), select(rows, against="n")
    by_penalty[1].sharey(by_penalty[0])
    for axes, penalty in zip(by_penalty, PENALTIES, strict=True):
        for s in POWERS:
            measured = curve(against_d, "d", "complexity", penalty=penalty, s=s)
            plot_curve(axes, measured, f"s = {s:g}", colormaps["viridis"](0.85 * s))
        title = f"The {NAMES[penalty]} ball, r = d^s, n = {against_d[0]['n']:,}"
        axes.set(title=title, xlabel="dimension d", ylabel="complexity")
        axes.legend()

        fits = select(_exponents(rows), against="d", penalty=penalty)
        table = np.array([[fit[key] for fit in fits] for key in ("s", "fitted", "standard_error")])
        plot_curve(summary, Curve(*table), f"{NAMES[penalty]}, fitted", COLOURS[penalty], "o")
        predicted = [fit["predicted"] for fit in fits]
        summary.plot(table[0], predicted, ":", color=COLOURS[penalty], label="predicted")

        for s, style in ((0.0, "s--"), (1.0, "o-")):
            measured = curve(against_n, "n", "complexity", penalty=penalty, s=s)
            label = f"{NAMES[penalty]}, s = {s:g}: slope {measured.slope.value:.2f}"
            plot_curve(by_rows, measured, label, COLOURS[penalty], style)
    for axes in by_penalty:
        log_axes(axes, levels(against_d, "d"))
    log_axes(by_rows, levels(against_n, "n"))
    by_rows.set_ylim(top=2 * by_rows.get_ylim()[1])
    summary.set(title="The exponent of d", xlabel="s (1 is isotropic)", ylabel="exponent")
    title = f"Against the rows, d = {against_n[0]['d']}"
    by_rows.set(title=title, xlabel="rows n", ylabel="complexity")
    summary.legend()
    by_rows.legend(ncols=2, loc="upper right", columnspacing=1)


EXPERIMENT = Experiment(
    "rates",
    "Do the complexities scale as Corollary 2 says?",
    Size((16, 32, 64, 128), 1000, (250, 1000, 4000), runs=3, draws=40),
    Size((16, 32, 64, 128, 256), 2000, (250, 1000, 4000, 16000), runs=5, draws=60),
    plan,
    judge,
    draw,
)
