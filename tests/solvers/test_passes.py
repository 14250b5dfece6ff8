"""Ceilings on the passes over the rows that seeded fits take. They need no clock."""

import pytest

from benchmarks.data import planted
from benchmarks.heuristics import SEARCH, SOLVER
from benchmarks.workloads import with_outliers
from quadlearn import (
    QuadraticClassifier,
    QuadraticClassifierCV,
    QuadraticRegressor,
    regularization_path,
)
from quadlearn.linalg.parts import LocalParts


def count_passes(work):
    passes = []
    with pytest.MonkeyPatch.context() as patch:
        for name in ("reduce", "update"):
            method = getattr(LocalParts, name)
            patch.setattr(LocalParts, name, lambda *a, m=method: passes.append(1) or m(*a))
        work()
    return len(passes)


def quantities(n_rows, n_columns):
    X, signs = planted(n_rows, n_columns)
    return X, X[:, 0] * X[:, 1] + X[:, 2] + signs


# Each ceiling is about a quarter over the count, which rounding moves from machine to machine.
CEILINGS = {
    "two classes": (lambda: QuadraticClassifier().fit(*planted(3000, 30)), 135),
    "five classes": (lambda: QuadraticClassifier().fit(*planted(3000, 12, 5)), 150),
    "frobenius": (lambda: QuadraticClassifier("frobenius").fit(*planted(3000, 12, 3)), 40),
    "regression": (lambda: QuadraticRegressor().fit(*quantities(3000, 30)), 100),
    # One hinge fit's count swings by a half with rounding.
    "hinge": (
        lambda: [
            QuadraticClassifier(loss="hinge").fit(*planted(1000, 10, seed=s)) for s in range(6)
        ],
        5220,
    ),
    "radius": (lambda: QuadraticClassifier(radius=5).fit(*planted(2000, 20)), 110),
    "outliers": (lambda: QuadraticClassifier(alpha=1e-4).fit(*with_outliers(3000, 6, 3)), 1235),
    "path": (
        lambda: regularization_path(QuadraticClassifier(), *planted(2000, 15), alphas=10),
        450,
    ),
    "long path": (
        lambda: regularization_path(QuadraticClassifier(), *planted(300, 9, 4), alphas=10),
        670,
    ),
    "small": (lambda: QuadraticClassifier().fit(*planted(350, 10)), 97),
    "search": (lambda: QuadraticClassifierCV().fit(*planted(2000, 10)), 1480),
}


@pytest.mark.parametrize("name", CEILINGS)
def test_a_fit_takes_no_more_passes_than_it_did(name):
    work, ceiling = CEILINGS[name]
    assert count_passes(work) <= ceiling


@pytest.mark.parametrize(
    ("heuristic", "name"),
    [
        ("Newton step in the span", "five classes"),
        ("Gauss-Newton coordinates", "outliers"),
        ("Tempering", "outliers"),
        ("Each output's Hessian", "frobenius"),
        ("Longer descents from a warm start", "long path"),
        ("Extrapolating along a path", "long path"),
        ("Moments weighted by projections", "small"),
        ("Screening on the first folds", "search"),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_without_a_heuristic_a_fit_takes_more_passes(tune, heuristic, name):
    work, _ = CEILINGS[name]
    passes = count_passes(work)
    tune(**(SOLVER | SEARCH)[heuristic])
    assert count_passes(work) > 1.05 * passes
