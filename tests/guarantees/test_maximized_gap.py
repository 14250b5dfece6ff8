import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from quadlearn import maximized_gap
from quadlearn.datasets import make_coin_labels, make_sphere

LOSSES = {
    "smooth_hinge": lambda m: np.where(m < 0, 0.5 - m, np.clip(1 - m, 0, None) ** 2 / 2),
    "hinge": lambda m: np.clip(1 - m, 0, None),
    "logistic": lambda m: np.logaddexp(0, -m),
}
ORDERS = {"nuclear": "nuc", "frobenius": "fro"}


def halves(d=6, n=70, m=50, seed=0):
    rng = np.random.default_rng(seed)
    X, y = make_sphere(n + m, d, random_state=rng), make_coin_labels(n + m, random_state=rng)
    return X[:n], y[:n], X[n:], y[n:]


def mean_loss(A, X, y, loss="smooth_hinge"):
    return LOSSES[loss](y * np.einsum("ni,...ij,nj->...n", X, A, X)).mean(axis=-1)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", ORDERS)
def test_the_matrix_is_in_the_ball_and_has_the_gap_reported(penalty, loss):
    X, y, X_test, y_test = halves()
    gap = maximized_gap(X, y, X_test, y_test, penalty=penalty, loss=loss, radius=2.5)
    assert np.linalg.norm(gap.matrix, ORDERS[penalty]) <= 2.5 * (1 + 1e-9)
    assert gap.train_loss == pytest.approx(mean_loss(gap.matrix, X, y, loss))
    assert gap.test_loss == pytest.approx(mean_loss(gap.matrix, X_test, y_test, loss))
    assert gap.value == gap.test_loss - gap.train_loss > 0


@pytest.mark.parametrize(("penalty", "dual"), [("nuclear", 2), ("frobenius", "fro")])
def test_where_the_hinge_is_straight_the_gap_is_a_dual_norm(penalty, dual):
    X, y, X_test, y_test = halves()
    gradient = (X.T * y) @ X / len(y) - (X_test.T * y_test) @ X_test / len(y_test)
    gap = maximized_gap(X, y, X_test, y_test, penalty=penalty, loss="hinge", radius=0.1)
    assert gap.value == pytest.approx(0.1 * np.linalg.norm(gradient, dual), rel=1e-6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("penalty", ORDERS)
def test_it_matches_a_search_of_the_whole_ball_in_two_dimensions(penalty, seed):
    X, y, X_test, y_test = halves(d=2, n=20, m=20, seed=seed)
    grid = np.linspace(-1, 1, 41)
    a, b, c = (axis.ravel() for axis in np.meshgrid(grid, grid, grid))
    A = np.stack([a, b, b, c], axis=1).reshape(-1, 2, 2)
    A /= np.linalg.norm(A, ORDERS[penalty], axis=(1, 2), keepdims=True).clip(1)
    best = np.max(mean_loss(A, X_test, y_test) - mean_loss(A, X, y))
    gap = maximized_gap(X, y, X_test, y_test, penalty=penalty, n_starts=10)
    assert 0.995 * best <= gap.value <= 1.03 * best


@pytest.mark.parametrize("penalty", ORDERS)
@pytest.mark.parametrize("convert", [sparse.csr_matrix, pd.DataFrame, np.float32])
def test_other_containers_and_text_labels_give_the_same_gap(convert, penalty):
    X, y, X_test, y_test = halves()
    words = [pd.Series(np.where(labels > 0, "yes", "no")) for labels in (y, y_test)]
    gap = maximized_gap(convert(X), words[0], convert(X_test), words[1], penalty=penalty)
    expected = maximized_gap(X, y, X_test, y_test, penalty=penalty)
    assert gap.value == pytest.approx(expected.value, rel=1e-3)


def test_degenerate_problems_have_no_gap():
    X, y, X_test, y_test = halves()
    assert maximized_gap(X, y, X, y).value == pytest.approx(0, abs=1e-12)
    assert maximized_gap(X, y, X_test, y_test, radius=0).value == 0
    assert maximized_gap(0 * X, y, 0 * X_test, y_test).value == 0


def test_labels_of_one_sign_keep_that_sign():
    X, y, X_test, y_test = halves()
    gap = maximized_gap(X, -abs(y), X_test, -abs(y_test))
    assert gap.train_loss == pytest.approx(mean_loss(gap.matrix, X, -1))


def test_large_float32_rows_do_not_overflow():
    X, y, X_test, y_test = halves()
    gap = maximized_gap(np.float32(1e17 * X), y, np.float32(1e17 * X_test), y_test, radius=1e6)
    assert 1e38 < gap.value < np.inf


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"penalty": "l1"}, "penalty"),
        ({"loss": "huber"}, "loss"),
        ({"radius": -1}, "radius"),
        ({"n_starts": 0}, "n_starts"),
        ({"X_test": np.ones((50, 5))}, "6 columns"),
        ({"X_test": np.full((50, 6), np.nan)}, "NaN"),
        ({"X_test": np.full((50, 6), 1e200)}, "Rescale"),
        ({"X_train": np.ones((70, 3000)), "X_test": np.ones((50, 3000))}, "at most 2,048"),
        ({"y_test": np.ones(49)}, "y_test"),
        ({"y_test": np.zeros(50)}, "there are 3"),
        ({"y_test": np.full(50, np.nan)}, "missing"),
        ({"y_test": ["a"] * 50}, "all be text"),
    ],
)
def test_bad_input_is_named(change, message):
    arguments = dict(zip(("X_train", "y_train", "X_test", "y_test"), halves(), strict=True))
    with pytest.raises(ValueError, match=message):
        maximized_gap(**arguments | change)
