"""The same fits on a GPU, through torch and CuPy, and on its machine's processors.

    python -m benchmarks.gpu [--fashion FOLDER] [--only Fashion]

The rows are on the device before the clock starts. A small fit first loads each library's kernels.
"""

import argparse
import os
import warnings
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from benchmarks.data import add_data_options, load_fashion, planted
from benchmarks.measure import timed
from benchmarks.results_table import write_table
from benchmarks.workloads import fashion_model
from quadlearn import QuadraticClassifier


def drawn(*shape: int) -> tuple:
    return *planted(*shape), QuadraticClassifier()


def fashion(options: argparse.Namespace) -> tuple:
    X, y = load_fashion(options.fashion)
    return X, y, fashion_model(X, y)


def main() -> None:
    import cupy
    import torch

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_options(parser)
    parser.add_argument("--only", nargs="+", default=[""], help="the starts of some works' names")
    options = parser.parse_args()
    warnings.simplefilter("error", ConvergenceWarning)
    places = {"numpy": np.asarray, "torch": partial(torch.asarray, device="cuda")}
    places["cupy"] = cupy.asarray
    works = {
        "5,000 x 30, 4 classes": partial(drawn, 5000, 30, 4),
        "1,000,000 x 100": partial(drawn, 1_000_000, 100),
        "5,000,000 x 20, 4 classes": partial(drawn, 5_000_000, 20, 4),
        "Fashion-MNIST, gap 0.01": partial(fashion, options),
    }
    X, y, model = drawn(3000, 60, 3)
    for place in places.values():
        model.fit(place(X), y)
    for work, make in works.items():
        if not work.startswith(tuple(options.only)):
            continue
        X, y, model = make()
        row, objectives = {"work": work}, []
        for name, place in places.items():
            row[name], fitted = timed(partial(clone(model).fit, place(X), y))
            objectives.append(fitted.objective_)
        row["objectives_differ"] = np.ptp(objectives) / max(objectives)
        machine = {"gpu": torch.cuda.get_device_name(), "cores": os.cpu_count()}
        write_table("gpu", [row | machine], key="work")


if __name__ == "__main__":
    main()
