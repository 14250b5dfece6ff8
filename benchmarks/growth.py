"""How a default fit's time and memory grow, and how near it comes to a matrix product's rate."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.data import add_data_options, load_fashion, planted
from benchmarks.measure import timed, traced
from benchmarks.results_table import write_table
from benchmarks.workloads import fashion_model
from quadlearn import QuadraticClassifier
from quadlearn.linalg.rows.vector import VectorProjection, VectorRows

SHAPES = [
    *((rows, 50, 2) for rows in (10_000, 100_000, 1_000_000)),
    *((100_000, 50, classes) for classes in (5, 20)),
]
MAPPED_ROWS, MAPPED_BLOCK = (500_000, 5_000_000), 100_000


def measure(place: str, X: np.ndarray, y: np.ndarray) -> dict:
    fit = partial(QuadraticClassifier().fit, X, y)
    seconds, memory, model = traced(fit)
    # Tracing slows a short fit noticeably.
    seconds = timed(fit)[0] if seconds < 5 else seconds
    shape = {"rows": len(X), "columns": X.shape[1], "classes": len(model.classes_)}
    result = {"rank": model.rank_.sum(), "gap": model.relative_gap_}
    return {"place": place, **shape, "seconds": seconds, "megabytes": memory, **result}


def in_memory(options: argparse.Namespace) -> None:
    write_table("growth", [measure("memory", *planted(*shape)) for shape in SHAPES], key="place")


def memory_mapped(options: argparse.Namespace) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for n_rows in MAPPED_ROWS:
            path, y = Path(folder) / f"{n_rows}.npy", np.empty(n_rows, np.int8)
            X = np.lib.format.open_memmap(path, "w+", np.float32, (n_rows, 100))
            for start in range(0, n_rows, MAPPED_BLOCK):
                block = slice(start, start + MAPPED_BLOCK)
                X[block], y[block] = planted(MAPPED_BLOCK, 100, seed=start)
            X.flush()
            rows.append(measure("memory map", np.load(path, mmap_mode="r"), y))
    write_table("growth", rows, key="place")


@contextmanager
def counting_operations() -> Iterator[list[float]]:
    """Count the operations of products with the rows. One in float64 counts twice."""
    counts = []

    def counting(owner: type, name: str, cost):
        method = getattr(owner, name)

        def counted(self, argument):
            Z = getattr(self, "rows", self).Z
            counts.append(cost(self, Z, argument) * Z.itemsize / 4)
            return method(self, argument)

        return patch.object(owner, name, counted)

    with (
        counting(VectorRows, "project", lambda _, Z, vectors: 2 * Z.size * len(vectors)),
        counting(VectorProjection, "adjoint_times", lambda own, Z, _: 2 * Z.size * len(own.inner)),
        counting(VectorRows, "adjoint", lambda _, Z, w: np.count_nonzero(w) * Z.shape[1] ** 2),
    ):
        yield counts


def share_of_peak(options: argparse.Namespace) -> None:
    square = np.random.default_rng(0).random((2048, 2048), np.float32)
    peak = 2 * len(square) ** 3 / timed(lambda: square @ square)[0]
    X, y = load_fashion(options.fashion)
    model = fashion_model(X, y)
    with counting_operations() as counts:
        seconds, _ = timed(partial(model.fit, X, y), budget=0)
    rate = sum(counts) / seconds
    row = {"fit_gflops": rate / 1e9, "product_gflops": peak / 1e9, "share": rate / peak}
    write_table("rate", [row])


CASES = {"memory": in_memory, "mapped": memory_mapped, "rate": share_of_peak}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    options = parser.parse_args()
    with threadpool_limits(1):
        for case in options.only:
            CASES[case](options)


if __name__ == "__main__":
    main()
