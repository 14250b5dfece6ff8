"""A binned, monotone GAM with no pairs against optbinning, and binned counts against glum.

    python -m benchmarks.scorecards --tables FOLDER

Each credit table is split 70/30 five times, by class. Every number is monotone, in the direction of
its rank correlation with the training labels.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from benchmarks.results_table import write_table
from benchmarks.tables import read_index
from quadlearn import QuadraticGAMClassifier, QuadraticGAMRegressor


def binned(X, y):
    trends = np.sign(X.select_dtypes("number").rank().corrwith(pd.Series(y, X.index)))
    return QuadraticGAMClassifier(degree=1, bins=8, monotonic=trends.astype(int).to_dict()).fit(
        X, y
    )


def optbinning(X, y, trend):
    from optbinning import BinningProcess, Scorecard

    settings = {name: {"monotonic_trend": trend} for name in X.select_dtypes("number")}
    texts = list(X.select_dtypes(exclude="number"))
    process = BinningProcess(list(X), categorical_variables=texts, binning_fit_params=settings)
    return Scorecard(process, LogisticRegression(max_iter=1000)).fit(X, y)


METHODS = {
    "quadlearn": binned,
    "optbinning, monotone": partial(optbinning, trend="auto_asc_desc"),
    "optbinning, default": partial(optbinning, trend="auto"),
}


def credit(folder: Path, name: str) -> list[dict]:
    X = pd.read_csv(folder / f"{name}.csv.gz")
    y, rows = np.unique(X.pop(read_index(folder).target[name]), return_inverse=True)[1], []
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), object))
    for seed in range(5):
        X_train, X_test, y_train, y_test = train_test_split(
            X, y, test_size=0.3, stratify=y, random_state=seed
        )
        for method, fit in METHODS.items():
            started = time.process_time()
            chances = fit(X_train, y_train).predict_proba(X_test)[:, 1]
            found = {
                "auc": roc_auc_score(y_test, chances),
                "seconds": time.process_time() - started,
            }
            rows.append({"table": name, "seed": seed, "method": method, **found})
    return rows


def distance_from_glum(folder: Path) -> float:
    """The largest relative difference in the predictions of an unpenalised, binned Poisson fit."""
    from glum import GeneralizedLinearRegressor

    rides = pd.read_csv(folder / "bike_hourly.csv.gz")
    cuts = {"hr": [6, 9, 16, 20], "temp": [0.3, 0.5, 0.7], "hum": [0.4, 0.8]}
    X, y = rides[list(cuts)], rides[read_index(folder).target["bike_hourly"]]
    ours = QuadraticGAMRegressor(loss="poisson", degree=1, bins=cuts, smoothing=1e-10, tol=1e-9)
    levels = X.apply(lambda column: np.digitize(column, cuts[column.name])).astype("category")
    peer = GeneralizedLinearRegressor(family="poisson", alpha=0, drop_first=True, gradient_tol=1e-9)
    return np.abs(ours.fit(X, y).predict(X) / peer.fit(levels, y).predict(levels) - 1).max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=Path, required=True, help="the folder of mixed tables")
    folder = parser.parse_args().tables
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        write_table("scorecards", credit(folder, "taiwan_credit") + credit(folder, "german_credit"))
        print(f"Largest relative difference from glum: {distance_from_glum(folder):.1e}")


if __name__ == "__main__":
    main()
