"""90% intervals of the GAM on the regression tables, beside MAPIE's split conformal.

    python -m benchmarks.intervals --tables FOLDER

The rows are those of `benchmarks.tables`. MAPIE gets the same fitted model and held-out rows. It
runs at the order statistic that ours takes, which gives the same guarantee, and also at a nominal
90%, which covers that share on average over the held-out rows but not with 95% confidence.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from mapie.regression import SplitConformalRegressor
from threadpoolctl import threadpool_limits

from benchmarks.results_table import write_table
from benchmarks.tables import read_index, split
from quadlearn import QuadraticGAMRegressor, certify
from quadlearn.bounds.order import allowed_misses
from quadlearn.guarantees.splitting import split_rows
from quadlearn.linalg.streams import stream

COVERAGE, DELTA = 0.9, 0.05


def measure(folder: Path, table: str) -> dict:
    X, y, X_test, y_test, _ = split(folder, table, 0)
    model = certify(QuadraticGAMRegressor(), X, y, DELTA, coverage=COVERAGE).model
    held = split_rows(len(y), 0.2, stream("split", 0))[1]
    rank = len(held) - allowed_misses(len(held), COVERAGE, DELTA)
    intervals = {"ours": model.predict_interval(X_test)}
    for name, level in (("mapie", (rank - 0.5) / (len(held) + 1)), ("mapie_nominal", COVERAGE)):
        peer = SplitConformalRegressor(model, confidence_level=level, prefit=True)
        intervals[name] = peer.conformalize(X.iloc[held], y[held]).predict_interval(X_test)[1][
            ..., 0
        ]
    quarters, row = np.array_split(np.argsort(model.predict(X_test), kind="stable"), 4), {}
    for name, (lower, upper) in ((name, ends.T) for name, ends in intervals.items()):
        covered = (lower <= y_test) & (y_test <= upper)
        row |= {f"{name}_coverage": covered.mean(), f"{name}_width": np.mean(upper - lower)}
        row |= {f"{name}_quarter_{k}": covered[rows].mean() for k, rows in enumerate(quarters, 1)}
    return {"table": table} | row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=Path, required=True, help="the folder of mixed tables")
    folder = parser.parse_args().tables
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        tables = read_index(folder).query("task == 'regression'").index
        write_table("intervals", [measure(folder, table) for table in tables])


if __name__ == "__main__":
    main()
