"""Ceilings on the passes over the rows that seeded fits take. They need no clock."""

import pytest

from benchmarks.data import planted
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


def with_outliers(n_rows, n_columns, n_classes):
    X, y = planted(n_rows, n_columns, n_classes)
    X[:8] *= 100
    return X, y


# Each ceiling is about a quarter over the count, which rounding moves from machine to machine.
CEILINGS = {
    "two classes": (lambda: QuadraticClassifier().fit(*planted(3000, 30)), 135),
    "five classes": (lambda: QuadraticClassifier().fit(*planted(3000, 12, 5)), 150),
    "frobenius": (lambda: QuadraticClassifier("frobenius").fit(*planted(3000, 12, 3)), 40),
    "regression": (lambda: QuadraticRegressor().fit(*quantities(3000, 30)), 100),
    "hinge": (lambda: QuadraticClassifier(loss="hinge").fit(*planted(1000, 10)), 670),
    "radius": (lambda: QuadraticClassifier(radius=5).fit(*planted(2000, 20)), 110),
    "outliers": (lambda: QuadraticClassifier(alpha=1e-4).fit(*with_outliers(3000, 6, 3)), 1235),
    "path": (
        lambda: regularization_path(QuadraticClassifier(), *planted(2000, 15), alphas=10),
        450,
    ),
    "search": (lambda: QuadraticClassifierCV().fit(*planted(2000, 10)), 1480),
}


@pytest.mark.parametrize("name", CEILINGS)
def test_a_fit_takes_no_more_passes_than_it_did(name):
    work, ceiling = CEILINGS[name]
    assert count_passes(work) <= ceiling
