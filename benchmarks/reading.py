"""The time to read and encode a table, and the same table with ten times the rows."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import dump_svmlight_file

from benchmarks.results_table import write_table
from quadlearn import TableEncoder
from quadlearn.io.labelled import read_labelled

NUMERIC_COLUMNS = 18


def make_table(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, NUMERIC_COLUMNS)).round(4)).add_prefix("x")
    return table.assign(city=rng.choice(list("ABCDEFGH"), rows), label=rng.integers(0, 2, rows))


def write_libsvm(table: pd.DataFrame, path: Path) -> None:
    dump_svmlight_file(table.iloc[:, :NUMERIC_COLUMNS].to_numpy().copy(), table.label, str(path))


WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "csv.gz": lambda table, path: table.to_csv(path, index=False),
    "semicolons.csv": lambda table, path: table.to_csv(path, index=False, sep=";", decimal=","),
    "parquet": lambda table, path: table.to_parquet(path),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "libsvm": write_libsvm,
}


def seconds_to_encode(path: Path) -> float:
    start = time.perf_counter()
    data = read_labelled(path, "label")
    TableEncoder(**data.encoder_settings).fit_transform(data.X)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000, help="rows of the smaller table")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for name, write in WRITERS.items():
            path, seconds = Path(folder) / f"table.{name}", []
            for rows in (options.rows, 10 * options.rows):
                write(make_table(rows), path)
                seconds.append(min(seconds_to_encode(path) for _ in range(options.repeats)))
            results.append(
                {
                    "format": name,
                    "rows": options.rows,
                    "seconds": seconds[0],
                    "seconds_for_ten_times": seconds[1],
                    "ratio": seconds[1] / seconds[0],
                }
            )
    write_table("reading", results)


if __name__ == "__main__":
    main()
