"""Each method's bound beside the test error, on five two-class tasks."""

import argparse
import warnings

import numpy as np

from benchmarks.data import add_data_options, load_fashion, load_table
from benchmarks.results_table import write_table
from quadlearn import QuadraticClassifier, certify

GARMENTS = {"trouser_dress": (1, 3), "tshirt_shirt": (0, 6)}
TASKS = [*GARMENTS, "shuttle", "spam", "letter"]


def load_task(name: str, options: argparse.Namespace):
    """Labelled rows, and test rows, which also serve as the unlabelled ones."""
    if name in GARMENTS:
        parts = []
        for part in ("train", "t10k"):
            pixels, labels = load_fashion(options.fashion, part)
            chosen = np.isin(labels, GARMENTS[name])
            pooled = pixels[chosen].reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4), dtype=float)
            parts += [pooled.reshape(-1, 196), labels[chosen]]
        return parts
    X, labels = load_table(name, options.data)
    y = {"shuttle": labels == "Rad.Flow", "spam": labels == "spam", "letter": labels <= "M"}[name]
    test, train = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) // 5])
    return X[train], y[train], X[test], y[test]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    parser.add_argument("--only", nargs="*", choices=TASKS, help="tasks")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "[0-9]+% of the")  # spam repeats some rows
    for task in options.only or TASKS:
        X, y, X_test, y_test = load_task(task, options)
        rows = []
        for method in ("holdout", "disagreement", "pac_bayes", "margin"):
            unlabeled = X_test if method == "disagreement" else None
            certificate = certify(QuadraticClassifier(), X, y, method=method, unlabeled=unlabeled)
            rows.append(
                {
                    "task": task,
                    "rows": len(y),
                    "method": method,
                    "bound": certificate.bound,
                    "test_error": np.mean(certificate.model.predict(X_test) != y_test),
                    "baseline": certificate.baseline,
                }
            )
        write_table("tightness", rows, key="task")


if __name__ == "__main__":
    main()
