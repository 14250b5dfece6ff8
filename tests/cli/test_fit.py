from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

from quadlearn import load
from quadlearn.guarantees.splitting import split_rows
from quadlearn.linalg.streams import stream

QUICK = ("--target", "plan", "--no-search")


def test_the_figures_are_about_the_saved_model(run, customers):
    customers.loc[::25, "plan"] = "007"
    customers.to_csv("t.csv", index=False)
    result = run("fit", "t.csv", *QUICK, "-o", "m.quad", "--seed", 3, "--json").json
    assert (result["rows"], result["features"], result["classes"]) == (400, 3, 2)
    assert result["labels"] == ["007", "=gold"]

    model = load("m.quad")
    train, test = split_rows(400, 0.2, stream("split", 3))
    held_out = customers.iloc[test]
    errors = int((model.predict(held_out) != held_out.plan).sum())
    assert result["holdout_accuracy"] == pytest.approx(1 - errors / 80)
    assert result["error_bound"] == pytest.approx(beta.ppf(0.95, errors + 1, 80 - errors))
    assert model.certificate_.bound == result["error_bound"]
    majority = customers.plan.iloc[train].mode()[0]
    assert result["majority_accuracy"] == pytest.approx((held_out.plan == majority).mean())
    assert result["holdout_accuracy"] > 0.9 > 0.7 > result["linear_accuracy"]
    assert result["rank"] == list(model.rank_)
    assert result["relative_gap"] <= 1e-4
    assert model.encoder_.rules_[3].fill == customers.noise.iloc[train].median()


def test_a_messy_file_gives_the_clean_file_s_result(run, customers):
    customers.to_csv("clean.csv", index=False)
    messy = customers.rename(columns={"plan": " Plan "})
    messy.loc[::9, "city"] = messy.city[::9].str.upper() + " "
    messy.loc[::11, " Plan "] = messy[" Plan "][::11].str.upper()
    text = "Kunden 2024\r\n\r\n" + messy.to_csv(sep=";", decimal=",", index=False, na_rep="n/a")
    Path("messy.csv").write_text(text + "99999;1,5;Oslo;2;\n", encoding="utf-16")
    clean, other = (run("fit", name, *QUICK, "--json").json for name in ("clean.csv", "messy.csv"))
    for key in ("rows", "labels", "holdout_accuracy", "relative_gap", "settings"):
        assert other[key] == clean[key]
    notes = " ".join(other["notes"])
    for expected in ("above the table", "decimal commas", "'OSLO' as 'Oslo'", "line 404", "'id'"):
        assert expected in notes


def test_the_search_says_what_it_chose_and_keeps_what_is_pinned(run, customers):
    customers.to_csv("t.csv", index=False)
    done = run("fit", "t.csv", "--target", "plan", "--penalty", "frobenius", "--whitening", 0)
    assert done.status == 0
    for expected in ("tuned settings", "penalty frobenius", "whitening 0", "95% confidence"):
        assert expected in done.out
    assert "note: Set aside 'id'" in done.err


def test_the_printed_settings_reproduce_the_tuned_model(run, customers):
    customers.to_csv("t.csv", index=False)
    flags = ("fit", "t.csv", "--target", "plan", "--penalty", "frobenius", "--whitening", 0.5)
    chosen = run(*flags, "-o", "tuned.quad", "--json").json["settings"]
    assert run(*flags, "--alpha", chosen["alpha"], "-o", "pinned.quad").status == 0
    assert load("pinned.quad").objective_ == pytest.approx(load("tuned.quad").objective_, rel=2e-4)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--alpha", 0.01, "--loss", "hinge"], {"alpha": 0.01, "loss": "hinge"}),
        (["--radius", 5], {"radius": 5, "alpha": None}),
        (["--alpha", "auto", "--rank", 1, "--whitening", 1], {"rank": 1, "whitening": 1}),
        (["--degree", 3], {"degree": 3}),
    ],
)
def test_pinned_settings(run, customers, flags, expected):
    customers.to_csv("t.csv", index=False)
    settings = run("fit", "t.csv", "--target", "plan", *flags, "--json").json["settings"]
    assert settings.items() >= (expected | {"searched": False}).items()


def test_regression_is_recognised_and_task_overrides(run, customers):
    customers.assign(plan=customers.x**2).to_csv("t.csv", index=False)
    result = run("fit", "t.csv", *QUICK, "--json").json
    assert (result["task"], result["error_bound"]) == ("regression", None)
    assert result["holdout_r2"] > 0.99 > 0.1 > result["linear_r2"]
    assert result["holdout_rmse"] < 0.2
    customers.assign(plan=customers.x.abs().round()).to_csv("t.csv", index=False)
    assert run("fit", "t.csv", *QUICK, "--json").json["task"] == "classification"
    assert "R^2" in run("fit", "t.csv", *QUICK, "--task", "regression").out


def test_refit_uses_every_row_and_drops_the_bound(run, customers):
    customers.to_csv("t.csv", index=False)
    result = run("fit", "t.csv", *QUICK, "--refit", "-o", "m.quad", "--json").json
    model = load("m.quad")
    assert (result["error_bound"], result["refitted"]) == (None, True)
    assert not hasattr(model, "certificate_")
    assert model.encoder_.rules_[3].fill == customers.noise.median()


def test_weights_and_column_flags(run, customers):
    wrong = customers.assign(plan=customers.plan.map({"007": "=gold", "=gold": "007"}), w=0)
    pd.concat([customers.assign(w=1), wrong, wrong]).to_csv("t.csv", index=False)
    done = run("fit", "t.csv", *QUICK, "--weight", "w", "--drop", "ID,noise", "-o", "m.quad")
    assert done.status == 0
    model = load("m.quad")
    assert model.encoder_.feature_sources_ == ("x", "city", "city")
    assert model.score(customers, customers.plan) > 0.95


def test_a_stray_word_among_held_out_rows_is_found_before_the_fit(run, customers, monkeypatch):
    row = split_rows(400, 0.2, stream("split", 0))[1][0]
    customers["x"] = customers.x.astype(object)
    customers.loc[row, "x"] = "oops"
    customers.to_csv("t.csv", index=False)
    monkeypatch.delattr("quadlearn.commands.fit.assess.make_estimator")
    assert f"t.csv, line {row + 2}, column 'x': 'oops'" in run("fit", "t.csv", *QUICK).error


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--target"),
        (["--target", "plna"], "Did you mean 'plan'"),
        (["--target", "id"], "400 different values"),
        (["--target", "plan", "--task", "regression"], "column 'plan': '=gold' is not a number"),
        ([*QUICK, "--alpha", 1, "--radius", 1], "--alpha and --radius"),
        ([*QUICK, "--max-time", 5], "--max-time is for the search, and --no-search"),
        ([*QUICK, "--loss", "huber"], "--loss huber does not suit classification"),
        ([*QUICK, "--weight", "x"], "column 'x': a weight must be 0 or more"),
        ([*QUICK, "--drop", "plan"], "--drop and --target"),
        ([*QUICK, "--delta", 2], "--delta"),
        ([*QUICK, "--out-of-core"], "Only Parquet and .npy"),
        ([*QUICK, "-o", "t.csv"], "also an input"),
        ([*QUICK, "-o", "no/m.quad"], "folder does not exist"),
    ],
)
def test_refusals(run, customers, flags, message):
    customers.to_csv("t.csv", index=False)
    assert message in run("fit", "t.csv", *flags).error


def test_ctrl_c_leaves_the_old_model(run, customers, monkeypatch, tmp_path):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    customers.to_csv("t.csv", index=False)
    (tmp_path / "m.quad").write_text("old")
    monkeypatch.setattr(np.lib.format, "write_array", interrupt)
    assert run("fit", "t.csv", *QUICK, "-o", "m.quad").status == 130
    assert (tmp_path / "m.quad").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_demo(run):
    result = run("demo", "--json").json
    assert (result["rows"], result["classes"], result["settings"]["curves"]) == (3000, 5, True)
    assert result["holdout_accuracy"] > result["linear_accuracy"] + 0.05
    assert result["error_bound"] < 0.33


@pytest.mark.parametrize("search", ["--search", "--no-search"])
def test_components_pin_the_axes_and_the_gap_says_so(run, customers, search):
    customers.to_csv("c.csv", index=False)
    fit = ("fit", "c.csv", "--target", "plan", search, "--components")
    assert run(*fit, 2, "--json").json["settings"]["components"] == 2
    assert "on these axes" in run(*fit, 0.5).out
    assert "components" not in run(*fit, "all", "--json").json["settings"]
    assert "--components must be" in run(*fit, 1.0).error
    assert "--components 50 asks for more" in run(*fit, 50).error
