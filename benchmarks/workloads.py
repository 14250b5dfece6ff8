"""Fits and searches of many shapes, on which the heuristics are judged."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.model_selection import train_test_split

from benchmarks.data import load_table, planted
from quadlearn import (
    MatrixClassifier,
    QuadraticClassifier,
    QuadraticClassifierCV,
    QuadraticRegressor,
    QuadraticRegressorCV,
    Whitener,
    regularization_path,
)

FASHION_AXES, FASHION_DIVISORS = 150, (333, 600)
"""For a quick fit and an accurate one. They were chosen on the last 10,000 training images."""


def quantities(n_rows: int, n_columns: int, noise: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """Correlated columns, and a target with two products and a line."""
    rng = np.random.default_rng(n_columns)
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    return X, X[:, 0] * X[:, 1] - X[:, 2] * X[:, 3] + X[:, 4] + noise * rng.normal(size=n_rows)


def with_outliers(n_rows: int, n_columns: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = planted(n_rows, n_columns, n_classes)
    X[:8] *= 100
    return X, y


def decaying(n_rows: int, n_columns: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Like images: few strong directions, mixed into many columns, and well-parted classes."""
    latent, y = planted(n_rows, 12, n_classes, noise=0.1)
    rng = np.random.default_rng(0)
    X = latent @ rng.normal(size=(12, n_columns))
    return X + 0.3 * rng.normal(size=X.shape), y


def covariances(n_samples: int, d: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    rng, y = np.random.default_rng(0), np.arange(n_samples) % n_classes
    signals = rng.normal(size=(n_samples, d, 60))
    signals[np.arange(n_samples), y] *= 1.3
    signals = rng.normal(size=(d, d)) @ signals
    return signals @ signals.mT / 60, y


def scaled_covariances(n_samples: int, d: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Like images' patches: the samples differ in overall power far more than in shape."""
    rng, y = np.random.default_rng(0), np.arange(n_samples) % n_classes
    signals = rng.normal(size=(n_samples, d, 200))
    signals *= np.exp(0.1 * rng.normal(size=(n_classes, d)))[y, :, None]
    signals *= np.exp(0.5 * rng.normal(size=(n_samples, 1, 1)))
    signals = rng.normal(size=(d, d)) @ signals
    return signals @ signals.mT / 200, y


def words(n_rows: int, n_columns: int, seed: int = 0) -> tuple[sparse.csr_array, np.ndarray]:
    """Eight words a row, of which the 30 commonest decide the class."""
    rng, popularity = np.random.default_rng(seed), 1 / np.arange(20, n_columns + 20)
    drawn = rng.choice(n_columns, size=8 * n_rows, p=popularity / popularity.sum())
    entries = np.ones(len(drawn)), (np.arange(len(drawn)) // 8, drawn)
    X = sparse.csr_array(entries, (n_rows, n_columns))
    return X, (X[:, :30] @ rng.normal(size=(30, 2))).prod(axis=1) > 0


def planted_sparse(n: int, d: int) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Thirty entries a row. A rank-4 rule uses the 300 commonest columns."""
    rng, entries = np.random.default_rng(0), 30
    popularity = 1 / np.arange(20, d + 20)
    drawn = rng.choice(d, size=(n, 2 * entries), p=popularity / popularity.sum())
    columns = np.array([list(dict.fromkeys(row))[:entries] for row in drawn.tolist()])
    X = sparse.csr_matrix(
        (np.ones(n * entries), columns.ravel(), np.arange(n + 1) * entries), (n, d)
    )
    X.sort_indices()
    score = (X[:, :300] @ rng.normal(size=(300, 4))) ** 2 @ [1, 1, -1, -1]
    return X, score > np.median(score)


def thinned(n_rows: int, n_columns: int) -> tuple[sparse.csr_array, np.ndarray]:
    X = sparse.random_array((n_rows, n_columns), density=20 / n_columns, rng=0, format="csr")
    sides = X @ np.random.default_rng(0).normal(size=(n_columns, 2))
    return X, sides.prod(axis=1) > 0


def fashion_model(
    X: np.ndarray, y: np.ndarray, divisor: float = FASHION_DIVISORS[0]
) -> QuadraticClassifier:
    whitener = Whitener(standardize=False, n_components=FASHION_AXES)
    model = QuadraticClassifier(preprocess=whitener, tol=1e-2, alpha=1e9)
    return model.set_params(alpha=model.fit(X, y).alpha_max_ / divisor)


def fits(folder: Path | None) -> dict[str, Callable]:
    """Each gives its fitted estimators."""

    def fit(data, kind=QuadraticClassifier, **settings):
        return lambda: [kind(**settings).fit(*data)]

    def path(data):
        return partial(regularization_path, QuadraticClassifier(), *data, alphas=10)

    names = ("spam", "dna", "satellite", "letter", "shuttle", "sonar", "glass", "digits")
    table = {name: load_table(name, folder) for name in names}
    table["shuttle"] = tuple(part[::3] for part in table["shuttle"])
    frobenius = {"penalty": "frobenius"}
    return {
        **{name: fit(data) for name, data in table.items()},
        **{f"{n}, Frobenius": fit(table[n], **frobenius) for n in (*names[::2], "letter")},
        **{f"{name}, gap 0.05": fit(table[name], tol=0.05) for name in names[:3]},
        **{f"{name}, path": path(table[name]) for name in ("spam", "glass")},
        "shuttle, weak": fit(table["shuttle"], alpha=1e-3, tol=1e-2),
        "spam, linear": fit(table["spam"], degree=1),
        "40,000 x 20, nearly separable": fit(planted(40_000, 20, noise=0.02), alpha=3e-5),
        "100,000 x 20": fit(planted(100_000, 20)),
        "60,000 x 8, 3 classes": fit(planted(60_000, 8, 3)),
        "3,000 x 12, 5 classes, Frobenius": fit(planted(3000, 12, 5), **frobenius),
        "4,000 x 500": fit(decaying(4000, 500, 2)),
        "6,000 x 450, 4 classes, gap 0.01": fit(decaying(6000, 450, 4), tol=1e-2),
        "5,000 x 150, 8 classes": fit(decaying(5000, 150, 8)),
        "30,000 x 120, 4 classes, gap 0.01": fit(decaying(30_000, 120, 4), tol=1e-2),
        "350 x 10": fit(planted(350, 10)),
        "5,000 x 50, regression": fit(quantities(5000, 50), QuadraticRegressor),
        "3,000 x 30, path": path(planted(3000, 30)),
        "outliers": fit(with_outliers(5000, 6, 3), alpha=1e-4),
        "hinge": fit(planted(2000, 20), loss="hinge"),
        "radius": fit(planted(3000, 30, 3), radius=10),
        "cubic": fit(planted(3000, 8), degree=3),
        "matrices": fit(covariances(600, 16, 4), MatrixClassifier),
        "matrices of varying power": fit(scaled_covariances(1000, 12, 8), MatrixClassifier),
        "many matrices of varying power": fit(scaled_covariances(3000, 12, 10), MatrixClassifier),
        "100,000 x 2,000, sparse": fit(words(100_000, 2000)),
        "sparse": fit(thinned(4000, 1500), tol=1e-2, alpha=0.002),
    }


def wide() -> dict[str, Callable]:
    """Each gives a fit to sparse rows, which is stopped after 12 rounds."""

    def fit(data):
        return lambda: [QuadraticClassifier(max_iter=12).fit(*data)]

    X, y = planted_sparse(120_000, 50_000)
    X, _, y, _ = train_test_split(X, y, train_size=100_000, random_state=0)
    return {
        "100,000 x 2,000, sparse": fit(words(100_000, 2000)),
        "100,000 x 50,000, sparse": fit((X, y)),
    }


def searches(folder: Path | None) -> dict[str, Callable]:
    """Each gives its fitted search."""

    def search(data, kind=QuadraticClassifierCV, **settings):
        return lambda: [kind(**settings).fit(*data)]

    return {
        "spam": search(load_table("spam", folder)),
        "satellite": search([part[::3] for part in load_table("satellite", folder)]),
        "digits": search(load_table("digits", folder)),
        "planted": search(planted(1200, 60, noise=0)),
        "planted, wide": search(planted(6000, 100, noise=0.2)),
        "planted, 3 classes": search(planted(2500, 12, 3)),
        "separable": search(planted(8000, 4, noise=0), penalties="frobenius", whitenings=0),
        "weak signal": search(quantities(20_000, 6, noise=20), QuadraticRegressorCV),
    }
