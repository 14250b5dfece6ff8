import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import fractional_matrix_power

from quadlearn import Whitener


@pytest.mark.parametrize("shape", [(50, 4), (6, 9)])
@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("strength", [0, 0.5, 1])
def test_the_map_is_a_power_of_the_weighted_covariance(strength, standardize, center, shape):
    rng = np.random.default_rng(0)
    (n, d), ridge = shape, 0.01
    X, w = rng.normal(size=shape) @ rng.normal(size=(d, d)) + 3, rng.dirichlet(np.ones(n))
    mean = w @ X * center
    spread = np.sqrt(w @ (X - mean) ** 2) if standardize else np.ones(d)
    scaled = (X - mean) / spread
    C = (scaled.T * w) @ scaled
    root = fractional_matrix_power(C + ridge * np.trace(C) / d * np.eye(d), -strength / 2)
    matrix = root / spread[:, None] * np.sqrt(d / np.trace(root @ C @ root))

    whitener = Whitener(strength, standardize=standardize, center=center, ridge=ridge)
    new = rng.normal(size=(5, d))
    found = whitener.fit(X, sample_weight=w).transform(new)
    np.testing.assert_allclose(found, (new - mean) @ matrix, atol=1e-9)
    np.testing.assert_allclose((new - whitener.mean_) @ whitener.matrix_, found, atol=1e-9)
    assert w @ (whitener.transform(X) ** 2).sum(axis=1) == pytest.approx(d)


def test_a_column_that_varies_only_by_rounding_is_constant():
    X = np.c_[[0.3, 0.1 + 0.2, 0.3, 0.3], [1, 2, 3, 4]]
    assert not Whitener().fit(X).matrix_[0].any()


def test_sparse_columns_get_entries_of_unit_size():
    X = sparse.csr_array([[300.0, 0, 0], [0, 0, 1e-3], [-400, 0, 1e-3], [0, 0, 0]])
    scaled = Whitener(0, center=False).fit_transform(X)
    expected = [[3 / 12.5**0.5, 0, 0], [0, 0, 1], [-4 / 12.5**0.5, 0, 1], [0, 0, 0]]
    np.testing.assert_allclose(scaled.toarray(), expected)
