"""The GAM's growth with the rows, and its planted task.

python -m benchmarks.curves [--only growth planted]
"""

import argparse
import resource
import subprocess
import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.data import planted
from benchmarks.results_table import write_table
from quadlearn import QuadraticGAMClassifier


def fit_rows(n_rows: int) -> None:
    """Print the CPU seconds, the peak megabytes of this whole process, the gap and the accuracy."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows + 10_000, 20))
    score = np.sin(2 * X[:, 0]) + np.abs(X[:, 1]) * np.tanh(X[:, 2]) + X[:, 3] * (X[:, 4] > 0)
    y = 2 * score + rng.logistic(size=len(X)) > 0
    started = time.process_time()
    model = QuadraticGAMClassifier().fit(X[:n_rows], y[:n_rows])
    seconds, peak = (
        time.process_time() - started,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    )
    print(seconds, peak * 1024 / 1e6, model.relative_gap_, model.score(X[n_rows:], y[n_rows:]))


def growth() -> list[dict]:
    rows = []
    for n_rows in (10_000, 100_000, 1_000_000):
        command = [sys.executable, "-m", "benchmarks.curves", "--fit-rows", str(n_rows)]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        names = ("seconds", "megabytes", "gap", "accuracy")
        rows.append({"rows": n_rows} | dict(zip(names, map(float, printed.split()), strict=True)))
    return rows


def planted_task() -> list[dict]:
    rows = []
    for seed in range(3):
        X, y = planted(12_000, 100, noise=0, seed=seed)
        model = QuadraticGAMClassifier().fit(X[:2000], y[:2000])
        rows.append({"seed": seed, "accuracy": model.score(X[2000:], y[2000:])})
    return rows


def main() -> None:
    jobs = {"growth": growth, "planted": planted_task}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=list(jobs), default=list(jobs))
    parser.add_argument("--fit-rows", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    with threadpool_limits(1):
        if options.fit_rows:
            fit_rows(options.fit_rows)
            return
        for name in options.only:
            write_table(f"curves_{name}", jobs[name]())


if __name__ == "__main__":
    main()
