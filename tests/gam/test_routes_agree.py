"""Rows in memory, in a streamed file and on Dask give one model."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import quadlearn as ql

PINNED = {"degree": 1, "smoothing": 1e-4, "tol": 1e-8}


@pytest.fixture(scope="module")
def weighted():
    """Nearly all the weight is on a tenth of the range, which needs most of the knots."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 3000)
    y = np.sin(25 * x) + rng.normal(size=3000) / 10
    return pd.DataFrame({"x": x, "y": y, "w": np.where(x < 1, 100.0, 1.0)})


def test_a_streamed_fit_with_weights_is_the_fit_in_memory(weighted, tmp_path):
    weighted.to_parquet(tmp_path / "rows.parquet", row_group_size=500)
    X, gam = weighted[["x"]], ql.QuadraticGAMRegressor(**PINNED)
    streamed = ql.fit_out_of_core(gam, tmp_path / "rows.parquet", "y", weight="w")
    assert (type(streamed), streamed.tol) == (ql.QuadraticGAMRegressor, 1e-8)
    expected = gam.fit(X, weighted.y, weighted.w).predict(X)
    np.testing.assert_allclose(streamed.predict(X), expected, atol=1e-3)


def test_a_dask_fit_with_weights_is_the_fit_in_memory(weighted):
    X, parts = weighted[["x"]], dd.from_pandas(weighted, npartitions=4)
    expected = ql.QuadraticGAMRegressor(**PINNED).fit(X, weighted.y, weighted.w).predict(X)
    with Client(processes=False, n_workers=1, threads_per_worker=1, dashboard_address=None):
        spread = ql.QuadraticGAMRegressor(**PINNED).fit(parts[["x"]], parts.y, parts.w)
    np.testing.assert_allclose(spread.predict(X), expected, atol=1e-3)


def test_top_interactions_ranks_pairs_as_importances_does():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 5))
    X[:, 4] = X[:, 4] > 2  # A rare flag's pair has a large spread, but moves few rows.
    y = X[:, 0] * X[:, 1] + 4 * X[:, 2] * X[:, 4] + 0.3 * X[:, 1] * X[:, 3]
    model = ql.QuadraticGAMRegressor().fit(X, y + rng.normal(size=1500) / 5)
    pairs = [term.columns for term in model.importances() if len(term.columns) == 2]
    assert [(each.first, each.second) for each in model.top_interactions(3)] == pairs[:3]
