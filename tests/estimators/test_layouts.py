"""Sparse, wide and memory-mapped rows give the dense fit."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from quadlearn import QuadraticClassifier, QuadraticRegressor
from quadlearn.io import batches
from quadlearn.optim.design import design
from tests.oracle import small_table

MODELS = {
    "nuclear": (QuadraticClassifier(), 2),
    "softmax": (QuadraticClassifier(), 3),
    "frobenius": (QuadraticClassifier("frobenius"), 3),
    "linear": (QuadraticClassifier(degree=1), 3),
    "hinge": (QuadraticClassifier(loss="hinge", tol=1e-3), 2),
    "ball": (QuadraticClassifier(radius=2), 2),
    "huber": (QuadraticRegressor(loss="huber"), 0),
    "cubic": (QuadraticClassifier(degree=3), 2),
    "quartic": (QuadraticClassifier("frobenius", degree=4), 2),
}
LOW_DEGREES = list(MODELS)[:-2]


def assert_same_optimum(first, second):
    assert first.converged_
    assert second.converged_
    slack = max(first.relative_gap_, second.relative_gap_) + 1e-12
    assert first.objective_ == pytest.approx(second.objective_, rel=1.01 * slack)


def sparse_table(n_classes, d):
    X, y, weights = small_table(n_classes, n=300, d=4)
    noise = sparse.random_array((300, d - 4), density=0.1, rng=0)
    return sparse.hstack([sparse.csr_array(X * (abs(X) > 0.5)), noise], format="csr"), y, weights


@pytest.mark.parametrize("name", LOW_DEGREES)
def test_sparse_rows(name):
    model, n_classes = MODELS[name]
    model = clone(model).set_params(preprocess=None)
    X, y, weights = sparse_table(n_classes, 12)
    fitted = clone(model).fit(X.tocoo(), y, weights)
    assert fitted.gap_is_exact_
    assert_same_optimum(fitted, model.fit(X.toarray(), y, weights))
    np.testing.assert_allclose(fitted.transform(X), fitted.transform(X.toarray()), atol=1e-12)


@pytest.mark.parametrize("name", [name for name in LOW_DEGREES if name != "frobenius"])
def test_the_wide_path_reaches_the_exact_optimum(name, monkeypatch):
    model, n_classes = MODELS[name]
    X, y, weights = sparse_table(n_classes, 260)
    exact = clone(model).set_params(preprocess=None).fit(X, y, weights)
    monkeypatch.setattr(design, "_WIDE_SPARSE_DIMENSION", 10)
    wide = clone(exact).fit(X, y, weights)
    assert wide.gap_is_exact_ == (name == "linear")
    assert wide.alpha_max_ == pytest.approx(exact.alpha_max_, rel=1e-8)
    assert_same_optimum(wide, exact)


def test_wide_sparse_rows_never_become_dense():
    X, y, _ = sparse_table(2, 5)
    X = sparse.hstack([X, sparse.random_array((300, 20_000), density=1e-4, rng=0)], format="csr")
    tracemalloc.start()
    try:
        model = QuadraticClassifier(alpha=0.05).fit(X, y)
        accuracy, peak = model.score(X, y), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert accuracy > 0.7
    assert peak < 8 * 20_000**2 / 20


@pytest.mark.parametrize("name", MODELS)
def test_a_memory_map_is_streamed_in_blocks(name, tmp_path, monkeypatch):
    model, n_classes = MODELS[name]
    X, y, weights = small_table(n_classes, n=500)
    expected = clone(model).fit(X, y, weights)
    np.save(tmp_path / "rows.npy", X)
    monkeypatch.setattr(design, "BATCH_NUMBERS", 600)
    monkeypatch.setattr(batches, "BATCH_NUMBERS", 600)
    monkeypatch.setattr(design, "_CACHE_BYTES", 0)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    streamed = clone(model).fit(mapped, y, weights)
    assert_same_optimum(streamed, expected)
    np.testing.assert_allclose(streamed.transform(mapped), streamed.transform(X), atol=1e-12)


def test_unsaved_changes_to_a_copy_on_write_map_are_kept(tmp_path):
    X, y, _ = small_table(2)
    np.save(tmp_path / "rows.npy", np.zeros_like(X))
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="c")
    mapped[:] = X
    assert_same_optimum(QuadraticClassifier().fit(mapped, y), QuadraticClassifier().fit(X, y))
    np.testing.assert_array_equal(mapped, X)


@pytest.mark.parametrize("name", MODELS)
def test_a_start_from_a_sample_changes_no_optimum(name, tune):
    model, n_classes = MODELS[name]
    X, y, weights = small_table(n_classes, n=1500)
    weights[::3] = 0
    expected = clone(model).fit(X, y, weights)
    tune(sample_rows=(1, 60))
    assert_same_optimum(clone(model).fit(X, y, weights), expected)
