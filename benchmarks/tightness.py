"""Each method's bound beside the test error, on five two-class tasks."""

import argparse
import warnings

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, add_dummy_feature

from benchmarks.data import add_data_options, load_fashion, load_table
from benchmarks.results_table import write_table
from quadlearn import (
    QuadraticClassifier,
    QuadraticClassifierCV,
    QuadraticGAMClassifier,
    Whitener,
    certify,
)

GARMENTS = {"trouser_dress": (1, 3), "tshirt_shirt": (0, 6)}
TASKS = [*GARMENTS, "shuttle", "spam", "letter"]
SETTINGS = [("nuclear", 1e-3), ("frobenius", 3e-4), ("frobenius", 3e-5), ("frobenius", 3e-7)]
METHODS = ("holdout", "disagreement", "pac_bayes", "margin")
DELTA = 0.05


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


def on_unit_rows(penalty: str, alpha: float):
    """A model of rows of length 1, which is how the margin and PAC-Bayes bounds see them."""
    model = QuadraticClassifier(
        penalty=penalty, alpha=alpha, preprocess=None, homogeneous=True, tol=0.01
    )
    return make_pipeline(Whitener(), FunctionTransformer(add_dummy_feature), Normalizer(), model)


def measure(estimators: dict, method: str, X, y, X_test, y_test) -> dict:
    """The smallest bound among the estimators, which share delta equally."""
    unlabeled = X_test if method == "disagreement" else None
    try:
        certificates = {
            name: certify(estimator, X, y, DELTA / len(estimators), method, unlabeled=unlabeled)
            for name, estimator in estimators.items()
        }
    except ValueError as refusal:
        if "bases" not in str(refusal):
            raise
        return {"method": method}
    best = min(certificates, key=lambda name: certificates[name].bound)
    return {
        "method": method,
        "model": best,
        "bound": certificates[best].bound,
        "test_error": np.mean(certificates[best].model.predict(X_test) != y_test),
        "baseline": certificates[best].baseline,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    parser.add_argument("--only", nargs="*", choices=TASKS, help="tasks")
    parser.add_argument("--choices", nargs="*", help="default, tuned, curved or best_of_four")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "[0-9]+% of the")  # spam repeats some rows
    candidates = {
        "default": {"default": QuadraticClassifier()},
        "tuned": {"QuadraticClassifierCV": QuadraticClassifierCV()},
        "curved": {"QuadraticGAMClassifier": QuadraticGAMClassifier()},
        "best_of_four": {
            f"{name} {alpha:g}": on_unit_rows(name, alpha) for name, alpha in SETTINGS
        },
    }
    for task in options.only or TASKS:
        X, y, X_test, y_test = load_task(task, options)
        rows = [
            {"run": f"{task}/{choice}", "task": task, "rows": len(y), "choice": choice}
            | measure(estimators, method, X, y, X_test, y_test)
            for choice, estimators in candidates.items()
            if choice in (options.choices or candidates)
            for method in (METHODS[:1] if choice == "tuned" else METHODS)
        ]
        write_table("tightness", rows, key="run")


if __name__ == "__main__":
    main()
