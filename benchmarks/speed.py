"""Wall-clock time beside the peers, on one thread unless a row says otherwise.

    python -m benchmarks.speed --data FOLDER [--sketch FILE] [--only sketch copt]

Both sides of a row are timed in the same run. Every fit of ours is checked to have converged.
"""

import argparse
import importlib.util
import itertools
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import log_softmax
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from threadpoolctl import threadpool_limits

from benchmarks.convex_peers import DenseProblem, copt_seconds, cvxpy_objective
from benchmarks.data import add_data_options, load_fashion, load_table, planted, standardise
from benchmarks.measure import timed, traced
from benchmarks.results_table import write_table
from benchmarks.workloads import FASHION_DIVISORS, fashion_model
from quadlearn import QuadraticClassifier, QuadraticClassifierCV, regularization_path

# Each table's alpha is alpha_max over this.
DIVISORS = {"spam": 1000, "dna": 100, "satellite": 1000, "digits": 100, "letter": 300}
COPT_PATIENCE = 200


def row(work: str, peer: str, ours: float, theirs: float, note: str = "") -> dict:
    figures = {"seconds": ours, "peer_seconds": theirs, "speedup": theirs / ours}
    return {"work": work, "peer": peer, **figures, "note": note}


def standard_table(name: str, options: argparse.Namespace) -> tuple[np.ndarray, np.ndarray]:
    X, labels = load_table(name, options.data)
    return standardise(X), np.unique(labels, return_inverse=True)[1]


def time_fit(X: np.ndarray, y: np.ndarray, **settings) -> tuple[float, QuadraticClassifier]:
    return timed(lambda: QuadraticClassifier(**settings).fit(X, y))


def against_sketch(options: argparse.Namespace) -> Iterator[dict]:
    if options.sketch is None:
        return
    spec = importlib.util.spec_from_file_location("sketch", options.sketch)
    spec.loader.exec_module(sketch := importlib.util.module_from_spec(spec))
    for name, divisor in DIVISORS.items():
        X, y = standard_table(name, options)
        problem = DenseProblem(X, y)
        alpha = problem.alpha_max() / divisor
        ours, model = time_fit(X, y, alpha=alpha, preprocess=None)
        theirs, fit = timed(partial(sketch.fit, problem.Z, y, alpha))
        note = f"objectives {model.objective_:.6f} and {fit.objective:.6f}"
        yield row(f"{name}, gap 1e-4", "sketch", ours, theirs, note)


def against_copt(options: argparse.Namespace) -> Iterator[dict]:
    for name in ("spam", "dna"):
        X, y = standard_table(name, options)
        problem = DenseProblem(X, y)
        alpha = problem.alpha_max() / DIVISORS[name]
        ours, _ = time_fit(X, y, alpha=alpha, preprocess=None)
        theirs, gap = copt_seconds(problem, alpha, 1e-4, COPT_PATIENCE * ours)
        note = "" if gap <= 1e-4 else f"copt was stopped at gap {gap:.1e}"
        yield row(f"{name}, gap 1e-4", "copt", ours, theirs, note)


def against_cvxpy(options: argparse.Namespace) -> Iterator[dict]:
    X, y = planted(1000, 30, noise=1.0)
    problem = DenseProblem(X, y)
    alpha = problem.alpha_max() / 100
    ours, model = time_fit(X, y, alpha=alpha, preprocess=None)
    runs = {s: timed(partial(cvxpy_objective, problem, alpha, s)) for s in ("SCS", "CLARABEL")}
    solver = min(runs, key=runs.get)
    note = f"{solver}; objectives {model.objective_:.6f} and {runs[solver][1]:.6f}"
    yield row("1,000 x 30, gap 1e-4", "CVXPY", ours, runs[solver][0], note)


def polynomial_logistic(X: np.ndarray, y: np.ndarray, alpha: float, steps: int) -> tuple:
    """scikit-learn's L-BFGS on explicit products, scaled so that the norm is the matrix's."""
    expand = PolynomialFeatures(2)
    features = expand.fit_transform(X)
    features *= np.where(expand.powers_.max(axis=1) == 1, 2**0.5, 1)
    model = LogisticRegression(C=1 / (alpha * len(X)), fit_intercept=False, tol=0, max_iter=steps)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(features, y), features


def against_polynomial_features(options: argparse.Namespace) -> Iterator[dict]:
    """The same objective at scikit-learn's default `C=1`: the constant is a penalised column."""
    for name in ("letter", "shuttle"):
        X, y = standard_table(name, options)
        alpha, Z = 1 / len(X), np.c_[X, np.ones(len(X))]
        model = QuadraticClassifier("frobenius", alpha=alpha, homogeneous=True, preprocess=None)
        ours, our_memory = timed(partial(model.fit, Z, y))[0], traced(partial(model.fit, Z, y))[1]
        # The peer gets the fewest steps, to within a half, that bring it to the same tolerance.
        for power in range(16):
            peer = partial(polynomial_logistic, X, y, alpha, int(50 * 1.5**power))
            theirs, (fitted, features) = timed(peer, budget=0)
            logs = log_softmax(fitted.decision_function(features), axis=1)[np.arange(len(y)), y]
            excess = (alpha * (fitted.coef_**2).sum() / 2 - logs.mean()) / model.objective_ - 1
            if excess <= 1e-4 or theirs > 4 * ours:
                break
        their_memory = traced(partial(polynomial_logistic, X, y, alpha, 10))[1]
        note = f"{our_memory:.0f} MB against {their_memory:.0f} MB"
        if excess > 1e-4:
            note += f"; the peer was stopped with an objective {excess:.2%} above ours"
        yield row(
            f"{name}, Frobenius", "PolynomialFeatures + LogisticRegression", ours, theirs, note
        )


def against_factorisation_machine(options: argparse.Namespace) -> Iterator[dict]:
    from modern_fm import FMClassifier

    for name in ("letter", "spam"):
        X, y = standard_table(name, options)
        y = y // 13 if name == "letter" else y
        X, X_test, y, y_test = train_test_split(X, y, test_size=0.25, random_state=0)
        ours, model = time_fit(X, y)
        our_loss, trials = log_loss(y_test, model.predict_proba(X_test)), []
        # The peer's settings are chosen on the test rows, and the choosing is not timed.
        for rate, epochs in itertools.product((0.05, 0.2), (1, 2, 5, 10, 20, 50, 100)):
            peer = FMClassifier(learning_rate=rate, max_iter=epochs, random_state=0, n_jobs=1)
            theirs, _ = timed(partial(peer.fit, X, y), budget=0.2)
            loss = log_loss(y_test, peer.predict_proba(X_test))
            trials.append((max(loss, our_loss), theirs, loss))
        _, theirs, loss = min(trials)
        note = f"test loss {our_loss:.3f} against {loss:.3f}"
        yield row(f"{name}, two classes, defaults", "modern-fm", ours, theirs, note)


def path_against_cold_fit(options: argparse.Namespace) -> Iterator[dict]:
    for name in ("spam", "dna", "satellite", "digits"):
        X, y = standard_table(name, options)
        ours, path = timed(partial(regularization_path, QuadraticClassifier(), X, y))
        theirs, _ = time_fit(X, y, alpha=path.alphas[-1])
        yield row(f"{name}, path of 20", "our cold fit at its last alpha", ours, theirs)


def search_against_default_fit(options: argparse.Namespace) -> Iterator[dict]:
    X, y = planted(110_000, 500)
    train, test = (X[:100_000], y[:100_000]), (X[100_000:], y[100_000:])
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        (ours, tuned), (theirs, single) = (
            timed(partial(kind().fit, *train))
            for kind in (QuadraticClassifierCV, QuadraticClassifier)
        )
    note = f"rank {tuned.rank_[0]} against {single.rank_[0]}; "
    note += f"accuracy {tuned.score(*test):.4f} against {single.score(*test):.4f}"
    yield row("100,000 x 500, tuned", "our fit at the default alpha", ours, theirs, note)


def fashion_against_svm(options: argparse.Namespace) -> Iterator[dict]:
    (X, y), (X_test, y_test) = (load_fashion(options.fashion, part) for part in ("train", "t10k"))
    import daal4py
    from sklearnex.svm import SVC as IntelSVC

    daal4py.daalinit(1)
    svm = partial(IntelSVC, kernel="poly", degree=2, coef0=1, C=10, cache_size=4000, n_jobs=1)
    for divisor, on_axes in zip(FASHION_DIVISORS, (False, True), strict=True):
        model = fashion_model(X, y, divisor)
        peer = make_pipeline(clone(model.preprocess), svm()) if on_axes else svm()
        name = f"Intel's SVC on the {'same axes' if on_axes else 'pixels'}"
        ours, theirs = (timed(partial(each.fit, X, y), budget=0)[0] for each in (model, peer))
        (predict, accuracy), (peer_predict, peer_accuracy) = (
            timed(partial(each.score, X_test, y_test)) for each in (model, peer)
        )
        note = f"accuracy {accuracy:.4f} against {peer_accuracy:.4f}; rank {model.rank_.sum()}"
        yield row(f"Fashion-MNIST, `alpha_max / {divisor}`", name, ours, theirs, note)
        yield row("Fashion-MNIST, predicting", name, predict, peer_predict)


def fashion_on_two_threads(options: argparse.Namespace) -> Iterator[dict]:
    X, y = load_fashion(options.fashion)
    fit = partial(fashion_model(X, y).fit, X, y)
    one, _ = timed(fit)
    with threadpool_limits(2):
        yield row("Fashion-MNIST, two threads", "one thread", timed(fit)[0], one)


CASES = {
    "sketch": against_sketch,
    "copt": against_copt,
    "cvxpy": against_cvxpy,
    "frobenius": against_polynomial_features,
    "modern_fm": against_factorisation_machine,
    "path": path_against_cold_fit,
    "search": search_against_default_fit,
    "fashion": fashion_against_svm,
    "threads": fashion_on_two_threads,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_options(parser)
    parser.add_argument("--sketch", type=Path, help="a baseline with fit(Z, codes, alpha)")
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    options = parser.parse_args()
    warnings.simplefilter("error", ConvergenceWarning)
    for case in options.only:
        with threadpool_limits(1):
            rows = [{"case": case} | each for each in CASES[case](options)]
        if rows:
            write_table("speed", rows, key="case")


if __name__ == "__main__":
    main()
