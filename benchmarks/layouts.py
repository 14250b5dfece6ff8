"""Accuracy and one-thread time for cubic models, matrix samples and sparse rows, beside peers.

Every method is tuned on its training rows alone, and its time includes the tuning.
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, ShuffleSplit, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.data import add_data_options, load_fashion, load_table
from benchmarks.measure import timed, traced
from benchmarks.results_table import write_table
from benchmarks.workloads import planted_sparse
from quadlearn import MatrixClassifier, QuadraticClassifier, QuadraticClassifierCV

ONE_SPLIT = ShuffleSplit(1, test_size=0.25, random_state=0)
SEEDS = 3


def tuned(model: BaseEstimator, **grid: list) -> GridSearchCV:
    return GridSearchCV(model, grid, cv=ONE_SPLIT)


def tuned_alpha(model: BaseEstimator, X, y, shares: list[float]) -> GridSearchCV:
    alpha_max = clone(model).set_params(alpha=1e9).fit(X, y).alpha_max_
    return tuned(model, alpha=[alpha_max * share for share in shares])


def compare(task: str, method: str, trials: list[tuple]) -> dict:
    """Each trial is a model, and the four results of `train_test_split`."""
    seconds, accuracies = [], []
    for model, X, X_test, y, y_test in trials:
        seconds.append(timed(partial(model.fit, X, y), budget=0)[0])
        accuracies.append(model.score(X_test, y_test))
    spread = np.std(accuracies, ddof=1) if len(trials) > 1 else np.nan
    figures = {"accuracy": np.mean(accuracies), "spread": spread, "seconds": np.mean(seconds)}
    return {"task": task, "method": method, **figures}


def cubic(options: argparse.Namespace) -> Iterator[dict]:
    """The sign of the product of three orthonormal projections of 15 Gaussian columns."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(21_000, 15))
    labels = (rows @ np.linalg.qr(rng.normal(size=(15, 3)))[0]).prod(axis=1) > 0
    for n in (1000, 2000, 4000, 16_000):
        X, _, y, _ = split = rows[:n], rows[16_000:], labels[:n], labels[16_000:]
        shares = [0.3, 0.1, 0.03, 0.01]
        for method, model in {
            "degree 2": tuned_alpha(QuadraticClassifier(tol=1e-2), X, y, shares),
            "degree 3": tuned_alpha(QuadraticClassifier(degree=3, tol=1e-2), X, y, shares),
            "cubic SVM": tuned(SVC(kernel="poly", degree=3, coef0=1), C=[0.1, 1, 10]),
        }.items():
            yield compare(f"planted cubic, {n} rows", method, [(model, *split)])


def simulated_trials(seed: int, channels: int = 24, length: int = 100) -> tuple:
    """Mixed sources whose powers vary by trial. The class moves power between two of them."""
    rng, y = np.random.default_rng(seed), np.arange(1200) % 2
    log_powers = 0.25 * rng.normal(size=(len(y), channels))
    log_powers[:, :2] += 0.2 * np.outer(2 * y - 1, [1, -1])
    sources = rng.normal(size=(len(y), channels, length)) * np.exp(log_powers / 2)[:, :, None]
    signals = rng.normal(size=(channels, channels)) @ sources
    return train_test_split(signals @ signals.mT / length, y, train_size=200, random_state=seed)


def patch_covariances(images: np.ndarray, side: int = 5) -> np.ndarray:
    patches = sliding_window_view(images.reshape(-1, 28, 28), (side, side), axis=(1, 2))
    patches = patches.reshape(len(images), -1, side**2)
    patches = patches - patches.mean(axis=1, keepdims=True)
    return patches.mT @ patches / patches.shape[1] + 1e-4 * np.eye(side**2)


def matrices(options: argparse.Namespace) -> Iterator[dict]:
    from pyriemann.spatialfilters import CSP
    from pyriemann.tangentspace import TangentSpace

    tangent = make_pipeline(TangentSpace(), LogisticRegression(max_iter=1000))
    frobenius = MatrixClassifier("frobenius", tol=1e-2)
    csp = make_pipeline(CSP(), LinearDiscriminantAnalysis())
    images, labels = (part[:8000] for part in load_fashion(options.fashion))
    patches = train_test_split(patch_covariances(images), labels, train_size=5000, random_state=0)
    for task, splits, shares in (
        ("simulated trials", [simulated_trials(seed) for seed in range(5)], [0.5, 0.25, 0.1, 0.03]),
        ("Fashion-MNIST patches", [patches], [1e-2, 3e-3]),
    ):
        ours = [tuned_alpha(MatrixClassifier(tol=1e-2), s[0], s[2], shares) for s in splits]
        for method, models in {
            "nuclear": ours,
            "Frobenius": [tuned(frobenius, alpha=[10, 1, 0.1, 1e-2, 1e-3, 1e-4])] * len(ours),
            "tangent space": [tuned(tangent, logisticregression__C=[0.01, 0.1, 1, 10])] * len(ours),
            "CSP + LDA": [tuned(csp, csp__nfilter=[2, 4, 8, 24])] * len(ours),
        }.items():
            yield compare(task, method, [(m, *s) for m, s in zip(models, splits, strict=True)])


def one_hot(name: str, options: argparse.Namespace) -> list:
    X, y = load_table(name, options.data)
    y = y < "N" if name == "letter" else y
    X = OneHotEncoder().fit_transform(X) if name == "letter" else X
    return train_test_split(sparse.csr_matrix(X), y, random_state=0)


def sparse_rows(options: argparse.Namespace) -> Iterator[dict]:
    """The spread is over the models' seeds, on fixed rows."""
    from modern_fm import FMClassifier

    tasks = {f"one-hot {name}": one_hot(name, options) for name in ("votes", "dna", "letter")}
    wide = train_test_split(*planted_sparse(120_000, 50_000), train_size=100_000, random_state=0)
    tasks["planted 100,000 x 50,000"] = wide
    for task, split in tasks.items():
        ours, peer = QuadraticClassifierCV(), FMClassifier(max_iter=20, n_jobs=1)
        if split is wide:
            ours = tuned_alpha(QuadraticClassifier(tol=1e-2), split[0], split[2], [0.1, 0.03])
        theirs = tuned(peer, n_factors=[4, 16], l2_factors=[1e-5, 1e-3, 1e-2, 1e-1])
        for method, model in (("quadlearn", ours), ("modern-fm", theirs)):
            name = "estimator__random_state" if isinstance(model, GridSearchCV) else "random_state"
            seeded = [clone(model).set_params(**{name: seed}) for seed in range(SEEDS)]
            yield compare(task, method, [(each, *split) for each in seeded])
    seconds, memory, model = traced(partial(QuadraticClassifier().fit, wide[0], wide[2]))
    figures = {"accuracy": model.score(wide[1], wide[3]), "seconds": seconds, "megabytes": memory}
    yield {"task": task, "method": "one default fit", **figures}


CASES = {"cubic": cubic, "matrices": matrices, "sparse": sparse_rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_options(parser)
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="pyriemann")
    with threadpool_limits(1):
        for case in options.only:
            rows = [{"case": case} | each for each in CASES[case](options)]
            write_table("layouts", rows, key="case")


if __name__ == "__main__":
    main()
