"""Fits on a Dask cluster on loopback."""

import logging
import os
import signal

import cloudpickle
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone

from benchmarks.data import planted
from quadlearn import QuadraticClassifier, QuadraticRegressor, TableModel
from quadlearn.io.cluster import ClusterParts
from tests.oracle import small_table


def local_client(**options):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        **options,
    )
    return cluster, Client(cluster)


@pytest.fixture
def client():
    cluster, client = local_client(processes=False)
    with cluster, client:
        yield client


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (QuadraticClassifier(class_weight="balanced", tol=1e-3), 3),
        (QuadraticClassifier("frobenius", tol=1e-3), 2),
        (QuadraticRegressor(tol=1e-3), 0),
    ],
)
def test_a_cluster_reaches_the_one_process_objective(client, model, n_classes):
    X, y, weights = small_table(n_classes, n=300)
    order = np.argsort(y)  # So that a partition lacks some classes.
    X, y, weights = X[order], y[order], weights[order]
    rows = da.from_array(X, chunks=((100, 0, 200), 2))
    fitted = clone(model).fit(rows, da.from_array(y, chunks=170), weights)
    assert fitted.objective_ == pytest.approx(clone(model).fit(X, y, weights).objective_, rel=1e-3)
    np.testing.assert_allclose(fitted.predict(rows).compute(), fitted.predict(X))
    np.testing.assert_allclose(fitted.transform(rows).compute(), fitted.transform(X))


def test_a_usual_pass_sends_the_factors_once_in_the_rows_precision(client, monkeypatch):
    sizes, send = [], ClusterParts._map

    def measured(parts, function):
        sizes.append(len(cloudpickle.dumps(function)))
        return send(parts, function)

    monkeypatch.setattr(ClusterParts, "_map", measured)
    X, y = planted(2000, 100)
    model = QuadraticClassifier(tol=0.01).fit(da.from_array(X.astype(np.float32), -1), y)
    float64_factors = 8 * model.rank_[0] * X.shape[1]
    assert np.median(sizes) < float64_factors


def test_a_frame_keeps_its_names_and_text_labels(client):
    X, y, _ = small_table(2, n=200)
    table = pd.DataFrame(X, columns=["a", "b", "c"]).assign(label=np.array(["no", "yes"])[y])
    frame = dd.from_pandas(table, npartitions=2)
    fitted = QuadraticClassifier(tol=1e-2).fit(frame[["a", "b", "c"]], frame["label"])
    assert fitted.feature_names_in_.tolist() == ["a", "b", "c"]
    predictions = fitted.predict(frame[["a", "b", "c"]]).compute()
    assert (predictions == fitted.predict(table[["a", "b", "c"]])).all()
    assert (predictions == table["label"]).mean() > 0.7


def test_bad_values_on_a_worker_are_named(client):
    with pytest.raises(ValueError, match="X contains NaN"):
        QuadraticClassifier().fit(da.from_array(np.array([[0.0], [np.nan]]), chunks=1), [0, 1])


def test_a_missing_cluster_is_named():
    with pytest.raises(ValueError, match=r"distributed.Client\(\)"):
        QuadraticClassifier().fit(da.ones((4, 2)), [0, 1, 0, 1])


def test_a_worker_killed_in_mid_fit_loses_nothing(caplog):
    X, y, _ = small_table(2, n=400)
    expected = QuadraticClassifier(tol=1e-6).fit(X, y)
    cluster, client = local_client(processes=True)
    killed = []

    def kill_after_first_round(record):
        if record.getMessage().startswith("round 1:"):
            holder = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
            killed.append(client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], signal.SIGKILL)
        return True

    logger = logging.getLogger("quadlearn")
    with cluster, client, caplog.at_level(logging.INFO, "quadlearn"):
        logger.addFilter(kill_after_first_round)
        try:
            fitted = QuadraticClassifier(tol=1e-6).fit(da.from_array(X, chunks=(100, 3)), y)
        finally:
            logger.removeFilter(kill_after_first_round)
    assert len(killed) == 1
    assert fitted.n_iter_ > 1
    assert fitted.objective_ == pytest.approx(expected.objective_, rel=1e-6)


def test_exposures_reach_the_workers(client):
    rng = np.random.default_rng(0)
    X, years = rng.normal(size=(600, 3)), rng.uniform(0.1, 5, 600)
    y = rng.poisson(years * np.exp(0.4 * X[:, 0] * X[:, 1]))
    model = QuadraticRegressor(loss="poisson", alpha=0.01, tol=1e-3)
    local = clone(model).fit(X, y, exposure=years)
    rows, counts, exposure = (da.from_array(each, 300) for each in (X, y, years))
    model.fit(rows, counts, exposure=exposure)
    assert model.objective_ == pytest.approx(local.objective_, rel=2e-3)
    np.testing.assert_allclose(model.predict(X), local.predict(X), rtol=0.1)


@pytest.mark.parametrize("wrap", [False, True])
def test_the_manuals_folder_of_parquet_files(client, tmp_path, wrap):
    X, y, _ = small_table(2, n=200)
    rows = pd.DataFrame(X).add_prefix("x").assign(label=np.where(y == y[0], "a", "b"))
    for k in range(4):
        rows[k::4].to_parquet(tmp_path / f"{k}.parquet")
    frame, model = dd.read_parquet(tmp_path), QuadraticClassifier(tol=1e-3)
    model = TableModel(model) if wrap else model
    local = clone(model).fit(rows.drop(columns="label"), rows.label)
    model.fit(frame.drop(columns="label"), frame["label"])
    assert model.objective_ == pytest.approx(local.objective_, rel=2e-3)
    assert set(model.predict(frame.drop(columns="label")).compute()) == {"a", "b"}
