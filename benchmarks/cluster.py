"""The rounds and bytes of a default fit on a Dask cluster of two workers on loopback.

A round is a function sent to every partition, with one sum returned. Bytes are pickled sizes.
"""

import argparse
import time
from unittest.mock import patch

import cloudpickle
import dask.array
import numpy as np
from distributed import Client

from benchmarks.data import planted
from benchmarks.results_table import write_table
from quadlearn import QuadraticClassifier
from quadlearn.io.cluster import ClusterParts

COLUMNS, PARTITIONS = 100, 4


def measure(n_rows: int) -> dict:
    sent, returned = [], []
    send, add = ClusterParts._map, ClusterParts._sum

    def counted_send(parts, function):
        sent.append(len(cloudpickle.dumps(function)))
        return send(parts, function)

    def counted_add(parts, terms):
        returned.append(len(cloudpickle.dumps(total := add(parts, terms))))
        return total

    X, y = planted(n_rows, COLUMNS)
    X = X.astype(np.float32)
    rows, labels = (dask.array.from_array(a, n_rows // PARTITIONS).persist() for a in (X, y))
    with (
        patch.object(ClusterParts, "_map", counted_send),
        patch.object(ClusterParts, "_sum", counted_add),
    ):
        started = time.perf_counter()
        model = QuadraticClassifier().fit(rows, labels)
        seconds = time.perf_counter() - started
    local = QuadraticClassifier().fit(X, y)
    return {
        "rows": n_rows,
        "rounds": len(returned),
        "megabytes_to_each_partition": sum(sent) / 1e6,
        "megabytes_from_each_partition": sum(returned) / 1e6,
        "seconds": seconds,
        "objective_over_one_process": model.objective_ / local.objective_ - 1,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    sizes = parser.parse_args().rows
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        write_table("cluster", [measure(n_rows) for n_rows in sizes])


if __name__ == "__main__":
    main()
