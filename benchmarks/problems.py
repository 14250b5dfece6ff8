"""The solver beside a plain prototype of it, to a gap of 1e-4, on problems of many shapes.

    python -m benchmarks.problems --tables FOLDER --sketch FILE [--half tuned]

The solver is developed on the `tuned` half. The other dozen are only reported.
"""

import argparse
import runpy
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.convex_peers import DenseProblem
from benchmarks.data import planted, standardise
from benchmarks.measure import timed
from benchmarks.results_table import write_table
from benchmarks.tables import split
from benchmarks.workloads import decaying
from quadlearn import QuadraticClassifier


def real(name: str, n_classes: int, folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """One-hot encoded, with a quantity cut into classes of equal size."""
    X, y, _, _, regression = split(folder, name, 0)
    X = pd.get_dummies(X.loc[:, [X[c].dtype.kind in "fiub" or X[c].nunique() < 50 for c in X]])
    X = X.astype(float).fillna(X.astype(float).median()).to_numpy()
    return X, pd.qcut(y, n_classes, labels=False, duplicates="drop") if regression else y


def problems(folder: Path) -> dict[str, dict]:
    """By half and name: a function that gives the rows, and the share of `alpha_max`."""

    def table(name: str, divisor: int, n_classes: int = 2) -> dict:
        return {name: (partial(real, name, n_classes, folder), divisor)}

    def drawn(make, divisor: int, *shape: int) -> dict:
        return {
            f"{make.__name__} {shape[0]:,} x {shape[1]}, {shape[2]} classes": (
                partial(make, *shape),
                divisor,
            )
        }

    return {
        "tuned": table("german_credit", 30) | table("phoneme", 300) | table("pendigits", 300)
        | table("telco_churn", 100) | table("qsar_biodeg", 300) | table("abalone", 300, 5)
        | table("taiwan_credit", 1000) | table("airfoil", 100, 3)
        | drawn(planted, 30, 400, 12, 2) | drawn(planted, 100, 5000, 30, 4)
        | drawn(decaying, 300, 2000, 160, 2) | drawn(decaying, 100, 1000, 60, 11),
        "set aside": table("adult", 100) | table("electricity", 300) | table("compas", 100)
        | table("bank_marketing", 100) | table("online_shoppers", 300) | table("mammography", 1000)
        | table("kin8nm", 100, 8) | table("energy_efficiency", 300, 4)
        | drawn(planted, 50, 350, 20, 3) | drawn(planted, 30, 7000, 80, 2)
        | drawn(decaying, 300, 3000, 170, 3) | drawn(decaying, 200, 600, 25, 10),
    }  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=Path, required=True, help="the folder of mixed tables")
    parser.add_argument("--sketch", required=True, help="a baseline with fit(Z, codes, alpha)")
    parser.add_argument("--half", nargs="+", default=["tuned", "set aside"])
    options = parser.parse_args()
    sketch, rows = runpy.run_path(options.sketch)["fit"], []
    for half in options.half:
        for name, (make, divisor) in problems(options.tables)[half].items():
            X, y = make()
            problem = DenseProblem(X := standardise(X), y := np.unique(y, return_inverse=True)[1])
            alpha = problem.alpha_max() / divisor
            model = QuadraticClassifier(alpha=alpha, preprocess=None)
            with threadpool_limits(1):
                (ours, _), (theirs, fit) = (
                    timed(work, 1.5, time.process_time)
                    for work in (partial(model.fit, X, y), partial(sketch, problem.Z, y, alpha))
                )
            row = {"problem": name, "half": half, "seconds": ours, "sketch_seconds": theirs}
            rows.append(
                row | {"speedup": theirs / ours, "gap": model.relative_gap_, "sketch_gap": fit.gap}
            )
    write_table("problems", rows, key="problem")


if __name__ == "__main__":
    main()
