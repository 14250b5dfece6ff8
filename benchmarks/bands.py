"""How often a GAM's 95% bands hold planted effects, and how often noise is called stable.

python -m benchmarks.bands [--runs 40]

Each run has 2,000 rows: a wave, a step, a weak line, a category whose 30 rare levels have about 4
rows each, a product of two columns, and noise in 3 numbers and 3 rare flags.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from benchmarks.results_table import write_table
from quadlearn import QuadraticGAMClassifier, QuadraticGAMRegressor

CURVES = {
    "wave": lambda x: 0.8 * np.sin(2 * x),
    "step": lambda x: 0.7 * (x > 0.5),
    "line": lambda x: 0.15 * x,
}
LEVEL_SHARES = np.r_[np.full(5, 0.188), np.full(30, 0.002)]
NOISE = ("n0", "n1", "n2", "f0", "f1", "f2")


def three_classes(rng, f):
    """The planted score is the last class's, measured from the mean of the three."""
    chances = softmax(np.c_[-f / 2, -f / 2, f], axis=1)
    return (rng.random((len(f), 1)) > chances.cumsum(axis=1)).sum(axis=1)


CASES = {
    "squared": (QuadraticGAMRegressor(), lambda rng, f: f + rng.normal(size=len(f))),
    "logistic": (QuadraticGAMClassifier(), lambda rng, f: rng.random(len(f)) < expit(f)),
    "rare class": (QuadraticGAMClassifier(), lambda rng, f: rng.random(len(f)) < expit(f - 3.8)),
    "overdispersed Poisson": (
        QuadraticGAMRegressor(loss="poisson"),
        lambda rng, f: rng.poisson(3 * np.exp(f) * rng.gamma(2, 0.5, len(f))),
    ),
    "gamma": (
        QuadraticGAMRegressor(loss="gamma"),
        lambda rng, f: np.exp(f) * rng.gamma(2, 0.5, len(f)),
    ),
    "Huber": (QuadraticGAMRegressor(loss="huber"), lambda rng, f: f + rng.standard_t(3, len(f))),
    "three classes": (QuadraticGAMClassifier(), three_classes),
}


def run(case: str, seed: int, n: int = 2000) -> dict:
    rng, (model, draw) = np.random.default_rng([11, seed]), CASES[case]
    X = pd.DataFrame(rng.uniform(-2, 2, (n, 8)), columns=[*CURVES, "a", "b", *NOISE[:3]])
    X[list(NOISE[3:])] = 1 * (rng.random((n, 3)) < 0.02)
    effects = pd.Series(0.6 * rng.normal(size=35)).add_prefix("level ")
    X["kind"] = rng.choice(effects.index, n, p=LEVEL_SHARES)
    parts = {name: shape(X[name]) for name, shape in CURVES.items()} | {"kind": X.kind.map(effects)}
    model.fit(X, draw(rng, np.asarray(sum(parts.values()) + 0.4 * X.a * X.b)))
    output = 2 if case == "three classes" else None
    held = []
    for name, shape in CURVES.items():
        curve = model.curve(name, output)
        truth = shape(curve.values) - parts[name].mean()
        held.append(np.mean((curve.lower <= truth) & (truth <= curve.upper)))
    curve = model.curve("kind", output)
    truth, rare = effects[curve.values].to_numpy(), curve.shares * n < 10
    centred = truth - parts["kind"].mean()
    differences = curve.scores - curve.scores[curve.values == curve.base]
    terms = model.importances(output)
    noise = [term.stable for term in terms if set(term.columns) & set(NOISE)]
    return {
        "curves": np.mean(held),
        "weakest_curve": held[-1],
        "rare_levels": np.mean(((curve.lower <= centred) & (centred <= curve.upper))[rare]),
        "differences": np.mean(
            abs(differences - truth + effects[curve.base]) <= 1.96 * curve.errors + 1e-9
        ),
        "noise_stable": np.mean(noise),
        "pair_stable": any(term.stable for term in terms if term.columns == ("a", "b")),
    }


def rates(case: str, runs: int) -> pd.Series:
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return pd.DataFrame([run(case, seed) for seed in range(runs)]).astype(float).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=40)
    runs = parser.parse_args().runs
    write_table("bands", [{"case": case, "runs": runs, **rates(case, runs)} for case in CASES])


if __name__ == "__main__":
    main()
