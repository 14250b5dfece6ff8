"""How often class limits, thresholds, intervals, sets and group bounds are wrong.

Each distribution is a fixed population, sampled with replacement, so the truth is known exactly. A
trial fails if its bound or any of its claims is false. The leaky twin certifies on the rows that it
was fitted on or, with groups, takes the rows for independent.
"""

import argparse
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.metrics import roc_auc_score

from benchmarks.coverage import Y_RANGE, most_failures
from benchmarks.results_table import write_table
from quadlearn import QuadraticClassifier, QuadraticRegressor, certify, certify_fitted
from quadlearn.guarantees.certify.thresholds import TooFewRowsError

POPULATION, COLUMNS = 4000, 24


@dataclass(frozen=True)
class Case:
    """With `group`, each run of that many rows is a group, and a draw is of whole groups."""

    X: np.ndarray
    y: np.ndarray
    estimator: Any
    asked: dict = field(default_factory=dict)
    group: int = 1
    draws: int = 400


def cases() -> dict[str, Case]:
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(POPULATION, COLUMNS)), rng.normal(size=POPULATION)
    signal = X[:, 0] + 0.4 * noise
    varying = X[:, 0] + noise * np.exp(0.5 * X[:, 1].clip(-2, 2)) / 2
    # With this many products, the model fits its own rows far better than new ones.
    loose = {"penalty": "frobenius", "alpha": 0.3, "tol": 0.05}
    classifier, regressor = QuadraticClassifier(**loose), QuadraticRegressor(**loose)
    near = np.repeat(X[:500], 8, axis=0) + 0.05 * X
    return {
        "recall, precision and AUC; a rare class": Case(X, signal > 1.5, classifier),
        "recall and precision; three classes": Case(X, np.digitize(signal, [0, 1.5]), classifier),
        "a recall of 0.7; a rare class": Case(X, signal > 1.2, classifier, {"min_recall": 0.7}),
        "a precision of 0.7": Case(X, signal > 0, classifier, {"min_precision": 0.7}),
        "sets": Case(X, np.digitize(signal, [0, 1.5]), classifier, {"coverage": 0.9}),
        "intervals; noise that varies by row": Case(X, varying, regressor, {"coverage": 0.9}),
        "the betting bound": Case(X, 2 * varying, regressor, {"y_range": Y_RANGE}),
        "error; grouped rows": Case(near, np.repeat(signal[:500] > 0, 8), classifier, {}, 8, 80),
        "intervals; grouped rows": Case(
            near, np.repeat(varying[:500], 8) + 0.05 * noise, regressor, {"coverage": 0.8}, 8, 80
        ),
    }


def run_trial(case: Case, leaky: bool, delta: float, seed: int):
    rng = np.random.default_rng(seed)
    drawn = rng.integers(POPULATION // case.group, size=case.draws)
    rows = (case.group * drawn[:, None] + np.arange(case.group)).ravel()
    X, y = case.X[rows], case.y[rows]
    if leaky and case.group == 1:
        return certify_fitted(clone(case.estimator).fit(X, y), X, y, delta, **case.asked)
    groups = None if leaky or case.group == 1 else np.arange(len(rows)) // case.group
    return certify(
        case.estimator, X, y, delta, test_size=0.5, random_state=rng, groups=groups, **case.asked
    )


def is_false(certificate, case: Case) -> bool:
    """Without a promise, the class limits have a `delta` of their own, so only they count."""
    model, X, y = certificate.model, case.X, case.y
    said, truths = model.predict(X), []
    for claim in certificate.claims:
        if claim.measure == "auc":
            truth = roc_auc_score(y, model.decision_function(X))
        elif claim.measure != "coverage":
            rows = (y if claim.measure == "recall" else said) == claim.label
            truth = np.mean(said[rows] == y[rows]) if rows.any() else 0.0
        elif is_classifier(model):
            truth = (model.predict_set(X) & (y[:, None] == model.classes_)).any(axis=1).mean()
        else:
            lower, upper = model.predict_interval(X).T
            truth = np.mean((lower <= y) & (y <= upper))
        truths.append(truth >= claim.at_least)
    if certificate.loss == "clipped_squared_error":
        return np.mean((said.clip(*Y_RANGE) - y.clip(*Y_RANGE)) ** 2) > certificate.bound
    holds = certificate.loss != "error" or np.mean(said != y) <= certificate.bound
    if not case.asked:
        return not (holds if case.group > 1 else all(truths))
    return not (holds and all(truths))


def measure(case: Case, leaky: bool, delta: float, trials: int) -> dict:
    """A trial that refuses to promise has said nothing false."""
    verdicts = []
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for seed in range(trials):
            try:
                verdicts.append(is_false(run_trial(case, leaky, delta, seed), case))
            except TooFewRowsError:
                continue
    failures = int(sum(verdicts))
    return {
        "issued": len(verdicts),
        "failures": failures,
        "covered": failures <= most_failures(trials, delta),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--delta", type=float, default=0.05)
    parser.add_argument("--only", nargs="+", choices=list(cases()), default=list(cases()))
    options = parser.parse_args()
    for name in options.only:
        case = cases()[name]
        sound, leaky = (
            measure(case, twin, options.delta, options.trials) for twin in (False, True)
        )
        row = {
            "guarantee": name,
            "trials": options.trials,
            **sound,
            "leaky_failures": leaky["failures"],
        }
        write_table("promises", [row], key="guarantee")


if __name__ == "__main__":
    main()
