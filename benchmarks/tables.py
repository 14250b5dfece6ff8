"""Test loss and one-thread CPU time, tuning included, on tables of mixed columns.

    python -m benchmarks.tables --tables FOLDER [--shuffles 0 1] [--all-rows] [--methods curves]

FOLDER holds NAME.csv.gz and an index.csv with the columns name, target and task. Each table is
shuffled by `DataFrame.sample(frac=1, random_state=shuffle)`. A method trains on the first 70% of
the rows, at most 6,000 unless --all-rows, and is tested on the next 6,000: by log loss, or by root
mean squared error. Results are saved after each fit, and replace only that fit's. LightGBM always
runs, so that each time has a yardstick from the same run.
"""

import argparse
import runpy
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from threadpoolctl import threadpool_limits

import quadlearn
from benchmarks import table_peers
from benchmarks.results_table import write_table

MOST_ROWS = 6000
SIZES: dict[str, int] = {}
"""What the last method has to say of its model."""


def curves(X, y, X_test, regression, **settings):
    kind = quadlearn.QuadraticGAMRegressor if regression else quadlearn.QuadraticGAMClassifier
    model = kind(**settings).fit(X, y)
    SIZES["interactions"] = sum(len(columns) > 1 for columns in model.term_names_)
    return table_peers.answers(model, X_test, regression)


def curves_link(X, y, X_test, regression):
    """As the command line fits them."""
    return curves(X, y, X_test, regression, **{"loss": "auto"} if regression else {})


def plain(X, y, X_test, regression):
    kind = quadlearn.QuadraticRegressorCV if regression else quadlearn.QuadraticClassifierCV
    return table_peers.answers(quadlearn.TableModel(kind()).fit(X, y), X_test, regression)


METHODS = {
    "curves": curves,
    "curves_auto": partial(curves, degree="auto"),
    "curves_10_pairs": partial(curves, max_interactions=10),
    "curves_link": curves_link,
    "plain": plain,
    "lightgbm": table_peers.lightgbm,
    "catboost": table_peers.catboost,
    "ebm": table_peers.ebm,
    "ebm_2_bags": partial(table_peers.ebm, outer_bags=2),
    "spline_glm": table_peers.spline_glm,
}


def read_index(folder: Path) -> pd.DataFrame:
    """The tables by name. Every other one, by task and name, was set aside from all tuning."""
    index = pd.read_csv(folder / "index.csv").sort_values(["task", "name"]).set_index("name")
    return index.assign(set_aside=np.arange(len(index)) % 2 == 0)


def split(folder: Path, name: str, shuffle: int, all_rows: bool = False) -> tuple:
    """Training rows and targets, test rows and targets, and whether the task is regression."""
    about = read_index(folder).loc[name]
    X = pd.read_csv(folder / f"{name}.csv.gz").sample(frac=1, random_state=shuffle)
    y, regression = X.pop(about.target).to_numpy(), about.task == "regression"
    y = y.astype(float) if regression else np.unique(y, return_inverse=True)[1]
    cut = int(0.7 * len(y)) if all_rows else min(int(0.7 * len(y)), MOST_ROWS)
    test = slice(cut, cut + MOST_ROWS)
    return X.iloc[:cut], y[:cut], X.iloc[test], y[test], regression


def measure(method, X, y, X_test, y_test, regression) -> dict:
    SIZES.clear()
    started = time.process_time()
    answers = method(X, y, X_test, regression)
    seconds = time.process_time() - started
    if regression:
        return {"loss": root_mean_squared_error(y_test, answers), "cpu_seconds": seconds}
    return {"loss": log_loss(y_test, answers, labels=np.unique(y)), "cpu_seconds": seconds}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=Path, required=True, help="the folder of tables")
    parser.add_argument("--only", nargs="+", help="some tables' names")
    parser.add_argument("--methods", nargs="+", choices=list(METHODS), default=list(METHODS))
    parser.add_argument("--sketch", type=Path, help="a file whose fit_predict is run as well")
    parser.add_argument("--shuffles", nargs="+", type=int, default=[0])
    parser.add_argument("--all-rows", action="store_true")
    parser.add_argument("--name", default="tables", help="of the file of results")
    options = parser.parse_args(arguments)
    methods = {name: METHODS[name] for name in ("lightgbm", *options.methods)}
    if options.sketch is not None:
        methods["sketch"] = runpy.run_path(str(options.sketch))["fit_predict"]
    index, rows = read_index(options.tables), "all" if options.all_rows else "capped"
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for shuffle in options.shuffles:
            for table in options.only or index.index:
                parts = split(options.tables, table, shuffle, options.all_rows)
                for name, method in methods.items():
                    about = {"table": table, "shuffle": shuffle, "rows": rows, "method": name}
                    row = {"run": "/".join(map(str, about.values())), **about}
                    row |= {"set_aside": index.set_aside[table], "training_rows": len(parts[1])}
                    row |= measure(method, *parts) | SIZES
                    if name == "lightgbm":
                        yardstick = {"lightgbm_seconds": row["cpu_seconds"]}
                    write_table(options.name, [row | yardstick], key="run")


if __name__ == "__main__":
    main()
