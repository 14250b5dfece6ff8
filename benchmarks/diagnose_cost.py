"""The CPU time of `diagnose` on Fashion-MNIST, in products X'X of the same array."""

import argparse
import time

from threadpoolctl import threadpool_limits

from benchmarks.data import add_data_options, load_fashion
from benchmarks.results_table import write_table
from quadlearn import diagnose


def fastest(function, X, repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        function(X)
        seconds.append(time.process_time() - start)
    return min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    pixels, _ = load_fashion(options.fashion)
    rows = []
    for dtype in ("float64", "float32"):
        X = pixels.astype(dtype)
        with threadpool_limits(1):  # idle threads spin, and would count
            product = fastest(lambda X: X.T @ X, X, options.repeats)
            whole = fastest(diagnose, X, options.repeats)
        rows.append(
            {
                "dtype": dtype,
                "product_cpu_seconds": product,
                "diagnose_cpu_seconds": whole,
                "products": whole / product,
            }
        )
    write_table("diagnose_cost", rows)


if __name__ == "__main__":
    main()
