"""How often each certificate is wrong, on distributions whose true loss is known.

Each distribution is a fixed population of rows, sampled with replacement, so a model's true loss
is its mean loss on the population, exactly.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.stats import binom

from benchmarks.results_table import write_table
from quadlearn import (
    MatrixClassifier,
    QuadraticClassifier,
    QuadraticRegressor,
    certify,
    certify_fitted,
)

Y_RANGE = (-2.0, 2.0)
POPULATION = 4000
UNIFORM = ("pac_bayes", "margin")


@dataclass(frozen=True)
class Population:
    X: np.ndarray
    y: np.ndarray
    n_rows: int
    methods: tuple[str, ...] = ("holdout", "disagreement", "pac_bayes", "margin")
    kind: Callable = QuadraticClassifier

    @property
    def regression(self) -> bool:
        return self.kind is QuadraticRegressor

    def loss(self, model) -> float:
        if self.regression:
            errors = np.clip(model.predict(self.X), *Y_RANGE) - np.clip(self.y, *Y_RANGE)
            return float(np.mean(errors**2))
        return float(np.mean(model.predict(self.X) != self.y))


def populations() -> dict[str, Population]:
    rng = np.random.default_rng(0)
    normal, wide = rng.normal(size=(POPULATION, 4)), rng.normal(size=(POPULATION, 24))
    heavy = rng.standard_t(1.5, size=(POPULATION, 3))
    noise = rng.random(POPULATION)
    coins = np.repeat([0, 1], POPULATION // 2)
    corners = rng.choice([-1.0, 1.0], size=(POPULATION, 2))
    rare = np.where(noise < 0.005, 2, np.where(noise < 0.02, 3, normal[:, 0] * normal[:, 1] > 0))
    easy = corners + 0.2 * normal[:, :2], (corners.prod(axis=1) > 0) ^ (noise < 0.03)
    return {
        # Every row appears once with each label, so every model's error is exactly one half.
        "random_labels": Population(np.tile(normal[: POPULATION // 2], (2, 1)), coins, 100),
        "heavy_tails": Population(heavy, (heavy[:, 0] * heavy[:, 1] > 0) ^ (noise < 0.05), 200),
        "more_columns_than_rows": Population(wide, wide[:, 0] > 0, 20),
        "rare_class": Population(normal, normal[:, 0] + noise > 2.2, 200, ("holdout", "pac_bayes")),
        "rare_classes_of_four": Population(
            normal, rare, 150, ("holdout", "disagreement", "margin")
        ),
        # Easy enough for every method to say something.
        "easy": Population(*easy, 1000),
        "regression": Population(
            normal,
            normal[:, 0] * normal[:, 1] + 0.2 * heavy[:, 0],
            500,
            ("holdout", "margin"),
            QuadraticRegressor,
        ),
        "cubic": Population(*easy, 600, UNIFORM, partial(QuadraticClassifier, degree=3)),
        "matrices": Population(
            easy[0][:, :, None] * easy[0][:, None] + 0.1 * np.eye(2),
            easy[1],
            600,
            UNIFORM,
            MatrixClassifier,
        ),
    }


def run_trial(population: Population, method: str, delta: float, seed: int):
    """Give the certificate of one sample. "leaky" certifies on the training rows."""
    rng = np.random.default_rng(seed)
    sample, fresh = rng.integers(POPULATION, size=(2, population.n_rows))
    X, y = population.X[sample], population.y[sample]
    # A rough fit is as good a test as a precise one: the bounds hold for any model.
    estimator = population.kind(tol=0.3)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "[0-9]+% of the")  # Repeats here are independent draws.
        if method == "leaky":
            return certify_fitted(estimator.fit(X, y), X, y, delta)
        return certify(
            estimator,
            X,
            y,
            delta,
            method,
            unlabeled=population.X[fresh] if method == "disagreement" else None,
            y_range=Y_RANGE if population.regression else None,
            random_state=rng,
        )


def most_failures(trials: int, delta: float) -> int:
    """A sound method goes past this count in at most one run in a thousand."""
    return int(binom.ppf(0.999, trials, delta))


def measure(population: Population, method: str, delta: float, trials: int) -> dict:
    issued = []
    for seed in range(trials):
        try:
            certificate = run_trial(population, method, delta, seed)
        except ValueError as refusal:
            if "only one class" not in str(refusal):
                raise
        else:
            issued.append((certificate.bound, population.loss(certificate.model)))
    bounds, losses = np.transpose(issued)
    failures = int(np.count_nonzero(losses > bounds))
    return {
        "trials": trials,
        "issued": len(issued),
        "delta": delta,
        "failures": failures,
        "covered": failures <= most_failures(len(issued), delta),
        "mean_loss": losses.mean(),
        "mean_bound": bounds.mean(),
        "least_bound": bounds.min(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--delta", type=float, default=0.05)
    parser.add_argument("--only", nargs="*", choices=list(populations()), help="distributions")
    options = parser.parse_args()
    for name, population in populations().items():
        if options.only and name not in options.only:
            continue
        leaky = ["leaky"] if name in ("random_labels", "more_columns_than_rows") else []
        rows = [
            {"distribution": name, "method": method}
            | measure(population, method, options.delta, options.trials)
            for method in [*population.methods, *leaky]
        ]
        write_table("coverage", rows, key="distribution")


if __name__ == "__main__":
    main()
