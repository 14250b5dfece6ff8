"""Accuracy where the truth has low rank, and that of `quadlearn fit` on spam over ten seeds."""

import argparse
import json
import subprocess
import sys

import numpy as np
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import METHODS
from benchmarks.data import add_data_options, planted
from benchmarks.results_table import write_table

DRAWS = 3


def summary(task: str, method: str, accuracies: list[float]) -> dict:
    figures = {"mean": np.mean(accuracies), "least": min(accuracies), "most": max(accuracies)}
    return {"task": task, "method": method, **figures}


def planted_accuracy(method: str, seed: int) -> float:
    X, y = planted(12_000, 100, noise=0, seed=seed)
    folds = list(StratifiedKFold().split(X[:2000], y[:2000]))
    return METHODS[method](folds, 100).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])


def command_accuracy(path: str, seed: int) -> float:
    command = [
        sys.executable,
        "-m",
        "quadlearn",
        "fit",
        path,
        "--target=type",
        "--no-curves",
        f"--seed={seed}",
    ]
    result = subprocess.run([*command, "--json"], capture_output=True, check=True)
    return json.loads(result.stdout)["holdout_accuracy"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    folder = parser.parse_args().data
    with threadpool_limits(1):
        rows = [
            summary("planted", method, [planted_accuracy(method, seed) for seed in range(DRAWS)])
            for method in ("quadlearn", "quadratic_svm", "lightgbm")
        ]
    if folder is not None:
        accuracies = [command_accuracy(str(folder / "spam.csv.gz"), seed) for seed in range(10)]
        rows.append(summary("spam", "quadlearn fit --no-curves", accuracies))
    write_table("planted", rows)


if __name__ == "__main__":
    main()
