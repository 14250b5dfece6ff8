"""Test accuracy and one-thread CPU time, tuning included, of the default search and its peers.

    python -m benchmarks.accuracy --data FOLDER [--sets spam dna] [--methods quadlearn lightgbm]

Each table is split at random, by class, into 75% for training and 25% for testing: 20 times if it
has under 1,000 rows, 3 times under 10,000, and otherwise once. Every method is tuned on the
training rows alone. The peers use five folds, or the first of them where the training rows are over
10,000, and choose by accuracy. Results are saved after each method, and replace only the same table
and method.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from itertools import islice

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.covariance import empirical_covariance
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, StratifiedShuffleSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.data import BUNDLED, TARGETS, add_data_options, load_table
from benchmarks.results_table import write_table
from quadlearn import QuadraticClassifierCV, QuadraticGAMClassifier

ONE_FOLD_ROWS = 10_000
SVM_COSTS = [0.1, 1, 10, 100]


class ShrunkToIdentity(BaseEstimator):
    """`(1 - share) * covariance + share * I`, even for fewer rows than columns."""

    def __init__(self, share: float = 0.1) -> None:
        self.share = share

    def fit(self, X: np.ndarray) -> "ShrunkToIdentity":
        identity = np.eye(X.shape[1])
        self.covariance_ = (1 - self.share) * empirical_covariance(X) + self.share * identity
        return self


class EarlyStoppedTrees(ClassifierMixin, BaseEstimator):
    """LightGBM, with its leaves and number of trees chosen on the folds by early stopping."""

    def __init__(self, folds: list) -> None:
        self.folds = folds

    def fit(self, X: np.ndarray, y: np.ndarray) -> "EarlyStoppedTrees":
        import lightgbm

        classes, codes = np.unique(y, return_inverse=True)
        # Without a little L2 penalty, steps for a rare class diverge.
        shared = {"reg_lambda": 1.0, "n_jobs": 1, "verbose": -1, "random_state": 0}
        objective = {"objective": "binary"}
        if len(classes) > 2:
            objective = {"objective": "multiclass", "num_class": len(classes)}
        trials = []
        for leaves, least in ((7, 5), (31, 20)):
            shape = {"num_leaves": leaves, "min_child_samples": least, **shared}
            history = lightgbm.cv(
                shape | objective,
                lightgbm.Dataset(X, codes),
                num_boost_round=1000,
                folds=self.folds,
                callbacks=[lightgbm.early_stopping(20, verbose=False, min_delta=1e-5)],
            )
            losses = next(values for name, values in history.items() if name.endswith("-mean"))
            trials.append((losses[-1], shape | {"n_estimators": len(losses)}))
        self.model_ = lightgbm.LGBMClassifier(**min(trials, key=lambda trial: trial[0])[1])
        self.model_.fit(X, y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(X)


def tuned(model: BaseEstimator, **grid: list) -> Callable[[list, int], GridSearchCV]:
    """A grid search over a model that sees standardised columns."""
    pipeline = Pipeline([("scale", StandardScaler()), ("model", model)])
    named = {f"model__{name}": values for name, values in grid.items()}
    return lambda folds, n_features: GridSearchCV(pipeline, named, cv=folds)


def rbf_svm(folds: list, n_features: int) -> GridSearchCV:
    gammas = [factor / n_features for factor in (0.25, 1, 4)]
    return tuned(SVC(), C=[1, 10, 100], gamma=gammas)(folds, n_features)


def factorisation_machine(folds: list, n_features: int) -> GridSearchCV:
    from modern_fm import FMClassifier

    model = FMClassifier(max_iter=30, random_state=0, n_jobs=1)
    return tuned(model, n_factors=[4, 16], l2_factors=[1e-5, 1e-3, 1e-1])(folds, n_features)


METHODS = {
    "curves": lambda folds, n_features: QuadraticGAMClassifier(),
    "quadlearn": lambda folds, n_features: QuadraticClassifierCV(),
    "quadratic_svm": tuned(SVC(kernel="poly", degree=2, coef0=1), C=SVM_COSTS),
    "rbf_svm": rbf_svm,
    "logistic": tuned(LogisticRegression(max_iter=1000), C=[0.01, 0.1, 1, 10, 100]),
    "qda": tuned(
        QuadraticDiscriminantAnalysis(solver="eigen", tol=0),
        covariance_estimator=[ShrunkToIdentity(s) for s in (1e-4, 1e-3, 0.01, 0.1, 0.3, 0.6, 0.9)],
    ),
    "lightgbm": lambda folds, n_features: EarlyStoppedTrees(folds),
    "modern_fm": factorisation_machine,
}


def measure(name: str, method: str, X: np.ndarray, y: np.ndarray, seed: int) -> dict:
    count = 20 if len(y) < 1000 else 3 if len(y) < 10_000 else 1
    accuracies, seconds = [], []
    for train, test in StratifiedShuffleSplit(count, test_size=0.25, random_state=seed).split(X, y):
        folds = StratifiedKFold(5, shuffle=True, random_state=seed).split(X[train], y[train])
        used = list(islice(folds, 1 if len(train) > ONE_FOLD_ROWS else 5))
        model = METHODS[method](used, X.shape[1])
        started = time.process_time()
        model.fit(X[train], y[train])
        seconds.append(time.process_time() - started)
        accuracies.append(model.score(X[test], y[test]))
    return {
        "run": f"{name}/{method}",
        "set": name,
        "method": method,
        "splits": count,
        "accuracy": np.mean(accuracies),
        "accuracy_std": np.std(accuracies, ddof=1) if count > 1 else np.nan,
        "cpu_seconds": np.mean(seconds),
    }


def main() -> None:
    sets = [*TARGETS, *BUNDLED]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_options(parser)
    parser.add_argument("--sets", nargs="+", choices=sets, default=sets)
    parser.add_argument("--methods", nargs="+", choices=list(METHODS), default=list(METHODS))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "The least populated class|X does not have valid feature")
    with threadpool_limits(1):
        for name in options.sets:
            X, y = load_table(name, options.data)
            for method in options.methods:
                row = measure(name, method, X, y, options.seed)
                table = write_table("accuracy", [row], key="run")
    accuracies = table.pivot(index="set", columns="method", values="accuracy")
    accuracies.loc["mean"] = accuracies.mean(skipna=False)
    print(accuracies.round(4).to_string())


if __name__ == "__main__":
    main()
