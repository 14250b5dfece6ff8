"""The time that DuckDB takes to score a million of adult's rows, beside `predict_proba`'s.

python -m benchmarks.sql --tables FOLDER
"""

import argparse
import time
import warnings
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.results_table import write_table
from benchmarks.tables import read_index
from quadlearn import QuadraticGAMClassifier, to_sql

MODELS = {"default": {}, "binned, no pairs": {"bins": 8, "degree": 1}}


def timed(work):
    started = time.process_time()
    return work(), time.process_time() - started


def measure(name: str, X: pd.DataFrame, y: pd.Series) -> dict:
    model = QuadraticGAMClassifier(**MODELS[name]).fit(X, y)
    rows, query = X.sample(1_000_000, replace=True, random_state=0), to_sql(model, "people")
    with duckdb.connect(config={"threads": 1}) as database:
        database.from_df(rows).create("people")
        _, seconds = timed(lambda: database.execute(f"CREATE TABLE scored AS {query}"))
        scores = database.sql("SELECT score FROM scored").fetchnumpy()["score"]
    np.testing.assert_allclose(scores, model.decision_function(rows), atol=1e-9)
    return {
        "model": name,
        "interactions": sum(len(term) > 1 for term in model.term_names_),
        "kilobytes": len(query) / 1000,
        "python": timed(lambda: model.predict_proba(rows))[1],
        "duckdb": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=Path, required=True, help="the folder of mixed tables")
    folder = parser.parse_args().tables
    X = pd.read_csv(folder / "adult.csv.gz")
    y = X.pop(read_index(folder).target["adult"])
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        write_table("sql", [measure(name, X, y) for name in MODELS])


if __name__ == "__main__":
    main()
