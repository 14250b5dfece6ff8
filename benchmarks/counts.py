"""Test deviance on counts and prices, beside glum, EBM and LightGBM with the same objective.

    python -m benchmarks.counts --tables FOLDER [--methods curves]

The rows are those of `benchmarks.tables`. Peers take an exposure as rates and weights, which is the
same Poisson objective.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.metrics import mean_tweedie_deviance
from threadpoolctl import threadpool_limits

from benchmarks import table_peers
from benchmarks.results_table import write_table
from benchmarks.tables import split
from quadlearn import QuadraticGAMRegressor

LOSSES = {"singapore_claims": "poisson", "bike_hourly": "poisson", "king_county": "gamma"}


def curves(X, y, exposure, X_test, loss):
    return QuadraticGAMRegressor(loss=loss).fit(X, y, exposure=exposure).predict(X_test)


def glum(X, y, exposure, X_test, loss):
    from glum import GeneralizedLinearRegressorCV

    encoder = table_peers.splines().fit(X)
    model = GeneralizedLinearRegressorCV(
        family=loss, link="log", l1_ratio=0, alphas=np.geomspace(1, 1e-6, 13), cv=5, n_jobs=1
    )
    model.fit(encoder.transform(X), y / exposure, sample_weight=exposure)
    return model.predict(encoder.transform(X_test))


def ebm(X, y, exposure, X_test, loss):
    return table_peers.ebm(X, y / exposure, X_test, True, exposure, objective=f"{loss}_deviance")


def lightgbm(X, y, exposure, X_test, loss):
    return table_peers.lightgbm(X, y / exposure, X_test, True, exposure, objective=loss)


METHODS = {each.__name__: each for each in (curves, glum, ebm, lightgbm)}


def measure(method, folder: Path, table: str) -> dict:
    X, y, X_test, y_test, _ = split(folder, table, 0)
    exposure, new = (
        rows.pop("exposure").to_numpy() if "exposure" in rows else np.ones(len(rows))
        for rows in (X, X_test)
    )
    started = time.process_time()
    means = new * method(X, y, exposure, X_test, LOSSES[table])
    deviance = mean_tweedie_deviance(y_test, means, power=1 + (LOSSES[table] == "gamma"))
    return {
        "deviance": deviance,
        "least": means.min(),
        "cpu_seconds": time.process_time() - started,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=Path, required=True, help="the folder of mixed tables")
    parser.add_argument("--methods", nargs="+", choices=list(METHODS), default=list(METHODS))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for name in options.methods:
            for table, loss in LOSSES.items():
                row = {"run": f"{table}/{name}", "table": table, "loss": loss, "method": name}
                write_table("counts", [row | measure(METHODS[name], options.tables, table)], "run")


if __name__ == "__main__":
    main()
