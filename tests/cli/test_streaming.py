"""Fits in row blocks, on disk and on a cluster."""

import sys

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

from quadlearn import (
    QuadraticClassifier,
    QuadraticClassifierCV,
    QuadraticRegressor,
    TableModel,
    fit_out_of_core,
    load,
)
from quadlearn.commands.fit import streamed as streaming
from quadlearn.io.readers import reader
from quadlearn.linalg.streams import stream


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_CELLS", 3_000)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3_000, 2)), columns=["a", "b"])
    frame["kind"] = rng.choice(["p", "q"], 3_000)
    frame["w"] = rng.integers(1, 4, 3_000)
    score = frame.a * frame.b + (frame.kind == "p") + 0.3 * rng.normal(size=3_000)
    frame["y"] = np.where(score > 0.5, "high", "low")
    frame.loc[5, "y"] = None
    frame.loc[7, "a"] = None
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=700)
    return frame.dropna(subset="y")


def test_blocks_give_the_in_memory_optimum(rows, tmp_path):
    estimator = QuadraticClassifier(alpha=0.01)
    streamed = fit_out_of_core(estimator, tmp_path / "t.parquet", "y", weight="w")
    whole = TableModel(estimator).fit(rows[["a", "b", "kind"]], rows.y, rows.w)
    assert streamed.objective_ == pytest.approx(whole.objective_, rel=2e-4)
    assert np.mean(streamed.predict(rows) == whole.predict(rows)) > 0.995


def test_a_far_origin_keeps_its_digits(tmp_path):
    x = np.random.default_rng(0).normal(size=1_000)
    np.save(tmp_path / "t.npy", np.c_[1e9 + x, x**2])
    model = fit_out_of_core(QuadraticRegressor(), tmp_path / "t.npy", "2")
    assert model.score(1e9 + x[:, None], x**2) > 0.99


@pytest.mark.parametrize("flags", [("--no-curves",), ("--curves", "--penalty", "frobenius")])
def test_a_large_file_is_never_read_whole(run, rows, monkeypatch, flags):
    rows.loc[2_999, "y"] = "rare"
    rows.to_parquet("t.parquet", index=False)
    monkeypatch.setattr(streaming, "LARGE_CELLS", 10_000)
    monkeypatch.setattr(streaming, "SAMPLE_CELLS", 1)
    monkeypatch.delattr(reader.TableReader, "read")
    result = run("fit", "t.parquet", "--target", "y", "-o", "m.quad", "--json", *flags).json
    held_out = rows[stream("split").random(len(rows)) < 0.2]
    assert (result["holdout_rows"], result["labels"]) == (len(held_out), ["high", "low", "rare"])
    assert result["holdout_accuracy"] == load("m.quad").score(held_out, held_out.y) > 0.85
    assert result["settings"]["searched"] == result["settings"]["curves"] == ("--curves" in flags)
    refitted = run("fit", "t.parquet", "--target", "y", "--refit", "--json", *flags).json
    assert refitted["settings"]["alpha"] != result["settings"]["alpha"]


def test_a_cluster_matches_one_process(run, rows):
    flags = ("fit", "t.parquet", "--target", "y", "--weight", "w", "--no-curves", "--json", "-o")
    local = run(*flags, "local.quad", "--out-of-core").json
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
    ) as cluster:
        remote = run(*flags, "remote.quad", "--scheduler", cluster.scheduler_address).json
    assert (remote["rows"], remote["holdout_rows"]) == (2_999, local["holdout_rows"])
    assert load("remote.quad").objective_ == pytest.approx(load("local.quad").objective_, rel=2e-4)
    assert remote["holdout_accuracy"] == pytest.approx(local["holdout_accuracy"], abs=0.01)


def test_what_is_not_supported_says_so(run, rows, monkeypatch):
    fit = ("fit", "t.parquet", "--target", "y")
    assert (
        "--max-time is for the search"
        in run(*fit, "--out-of-core", "--no-curves", "--max-time", 5).error
    )
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[dask]"' in run(*fit, "--scheduler", "unused").error
    with pytest.raises(ValueError, match="not a QuadraticClassifierCV"):
        fit_out_of_core(QuadraticClassifierCV(), "t.parquet", "y")
