"""Upper limits on how many passes over the rows seeded fits take: speed tests with no clock."""

import numpy as np
import pytest

from benchmarks.data import planted
from benchmarks.heuristics import SEARCH, SOLVER, WIDE
from benchmarks.workloads import decaying, scaled_covariances, with_outliers, words
from quadlearn import (
    MatrixClassifier,
    QuadraticClassifier,
    QuadraticClassifierCV,
    QuadraticGAMClassifier,
    QuadraticGAMRegressor,
    QuadraticRegressor,
    regularization_path,
)
from quadlearn.linalg.parts import LocalParts
from quadlearn.optim.problem.problem import Problem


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


def frobenius_search(X, y):
    return QuadraticClassifierCV(penalties="frobenius", whitenings=0).fit(X, y)


def gam_surface(n_rows):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(n_rows, 3))
    X[:, 1] += X[:, 0]
    y = np.sin(4 * X[:, 0] * X[:, 1]) + np.abs(X[:, 2]) * X[:, 0] + 0.1 * rng.normal(size=n_rows)
    return QuadraticGAMRegressor(penalty="nuclear", smoothing=1e-4, alpha=2e-4, degree=2).fit(X, y)


def exact_amounts(n_rows, share, **settings):
    """In this share of the rows, an exact amount settles the class."""
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_rows, 3))
        X[:, 2] = rng.integers(1, 60, n_rows) * (rng.random(n_rows) < share)
        y = np.where(X[:, 2] > 0, X[:, 2] % 2, X[:, 0] + rng.logistic(size=n_rows) > 0)
        QuadraticGAMClassifier(degree=1, **settings).fit(X, y)


# Each ceiling is about a quarter over the count, which rounding moves from machine to machine.
CEILINGS = {
    "two classes": (lambda: QuadraticClassifier().fit(*planted(3000, 30)), 125),
    "five classes": (lambda: QuadraticClassifier().fit(*planted(3000, 12, 5)), 130),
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
    # So does this one's, between 700 and 1,500.
    "outliers": (lambda: QuadraticClassifier(alpha=1e-4).fit(*with_outliers(3000, 6, 3)), 1700),
    "path": (
        lambda: regularization_path(QuadraticClassifier(), *planted(2000, 15), alphas=10),
        345,
    ),
    "long path": (
        lambda: regularization_path(QuadraticClassifier(), *planted(300, 9, 4), alphas=10),
        670,
    ),
    "coarse path": (
        lambda: [
            regularization_path(QuadraticClassifier(), *table, alphas=5)
            for table in (planted(300, 9, 4), decaying(400, 30, 4))
        ],
        770,
    ),
    "matrices": (lambda: MatrixClassifier().fit(*scaled_covariances(1000, 12, 8)), 460),
    "small": (lambda: QuadraticClassifier().fit(*planted(350, 10)), 97),
    "separable search": (lambda: frobenius_search(*planted(2500, 6, 4, noise=0)), 1100),
    "long separable search": (lambda: frobenius_search(*planted(8000, 4, noise=0)), 280),
    "gam": (lambda: gam_surface(1500), 640),
    "amounts": (lambda: exact_amounts(4000, 0.3), 1900),
    "rare amounts": (lambda: exact_amounts(30_000, 0.01, smoothing=1e-9), 700),
    "search": (lambda: QuadraticClassifierCV().fit(*planted(2000, 10)), 1150),
    "nuclear search": (
        lambda: QuadraticClassifierCV(penalties="nuclear").fit(*planted(2000, 10)),
        1000,
    ),
}


@pytest.mark.parametrize("name", CEILINGS)
def test_a_fit_takes_no_more_passes_than_it_did(name):
    work, ceiling = CEILINGS[name]
    assert count_passes(work) <= ceiling


@pytest.mark.parametrize(
    ("heuristic", "name"),
    [
        ("Subspace Newton step", "five classes"),
        ("Correcting the dual point", "path"),
        ("Gauss-Newton coordinates", "outliers"),
        ("Gauss-Newton by output, on matrices", "matrices"),
        ("Tempering", "outliers"),
        ("Each output's Hessian", "frobenius"),
        ("Longer descents from a warm start", "coarse path"),
        ("Extrapolating along a path", "long path"),
        ("Moments weighted by projections", "small"),
        ("Ending a trial on its gain", "separable search"),
        ("Ignoring gains of a row or two", "long separable search"),
        ("Screening on the first folds", "nuclear search"),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_without_a_heuristic_a_fit_takes_more_passes(tune, heuristic, name):
    work, _ = CEILINGS[name]
    passes = count_passes(work)
    tune(**(SOLVER | SEARCH)[heuristic])
    assert count_passes(work) > 1.05 * passes


def test_newton_steps_in_float64_prove_a_smaller_gap_on_wide_rows(tune):
    def log_gap():
        fits = [QuadraticClassifier().fit(*words(12_000, 1100, seed)) for seed in range(3)]
        assert not any(fit.gap_is_exact_ for fit in fits)
        return np.log([fit.relative_gap_ for fit in fits]).mean()

    with_steps = log_gap()
    tune(**WIDE["Float64 Newton steps on wide fits"])
    assert log_gap() > with_steps + np.log(3)


def test_working_rows_reach_the_same_optimum_from_fewer_rows(tune):
    # Rounding moves one fit's count by a factor of two, so several are summed.
    samples = [planted(12_000, 16, noise=0, seed=seed) for seed in range(5)]

    def fit():
        rows, loss = [], Problem.smooth_loss
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                Problem, "smooth_loss", lambda *a: rows.append(len(a[2].weights)) or loss(*a)
            )
            models = [QuadraticClassifier(alpha=1e-5).fit(X, y) for X, y in samples]
        return [model.objective_ for model in models], sum(rows)

    objectives, rows = fit()
    tune(**SOLVER["Working rows"])
    on_all_rows = fit()
    assert on_all_rows[0] == pytest.approx(objectives, rel=1e-4)
    assert on_all_rows[1] > 1.2 * rows
