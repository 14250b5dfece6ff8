"""`evaluate`, `drift` and the pages of a saved model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import quadlearn as ql
from tests.validation.conftest import applicants, policies

FIT = ("fit", "old.csv", "--target", "y", "--degree", 1, "--curves", "-o", "m.quad")


def write(name, seed, **faults):
    X, y, regions = applicants(2000, seed, **faults)
    weights = np.where(y == "bad", 1, 5) * (np.arange(2000) % 10 > 0)
    rows = (
        X.assign(y=y, w=weights) if name == "old.csv" else X.assign(y=y, w=weights, region=regions)
    )
    rows.to_csv(name, index=False)
    return rows


def test_evaluate_agrees_with_validate_and_keeps_its_keys_meanings(run):
    write("old.csv", 0)
    rows = write("new.csv", 1, region=1.0)
    fitted = run(*FIT, "--weight", "w", "--json").json
    assert fitted["holdout_weighted_log_loss"] < 0.6 * fitted["holdout_log_loss"]
    flags = ("--by", "region", "--baseline", "m.quad", "--report", "page.html")
    found = run("evaluate", "m.quad", "new.csv", *flags, "--json").json
    model, kept = ql.load("m.quad"), rows[rows.w > 0]
    chances = model.predict_proba(kept)
    assert found["rows"] == 1800
    assert found["log_loss"] == pytest.approx(log_loss(kept.y, chances))
    assert found["weighted_log_loss"] == pytest.approx(
        log_loss(kept.y, chances, sample_weight=kept.w)
    )
    same = ql.validate(model, rows, rows.y, by="region")
    assert [each["text"] for each in found["findings"]] == list(map(str, same.findings))
    assert found["findings"][0]["columns"] == ["region"]
    assert [each["difference"] for each in found["baseline"]["differences"]] == [0, 0]
    assert "Scores by <bdi>region" in Path("page.html").read_text()
    shown = run("evaluate", "m.quad", "new.csv", "--by", "Region").out
    assert "Where 'region' is east" in shown
    assert "\\n" not in shown
    assert "nope" in run("evaluate", "m.quad", "new.csv", "--baseline", "nope").error


def test_rows_of_weight_0_do_not_break_a_certificate(run):
    write("old.csv", 0)
    assert run(*FIT, "--weight", "w").status == 0
    rows = write("new.csv", 1)
    wrong = rows.assign(y=rows.y.map({"bad": "good", "good": "bad"}), w=0)
    pd.concat([rows, wrong]).to_csv("new.csv", index=False)
    assert run("evaluate", "m.quad", "new.csv", "--json").json["certificate_broken"] is False


def test_drift_needs_no_target_and_predict_warns(run):
    write("old.csv", 0)
    rows = write("new.csv", 1).drop(columns="y")
    rows.assign(debt=rows.debt + 1.5).to_csv("new.csv", index=False)
    assert run(*FIT, "--drop", "w").status == 0
    found = run("drift", "m.quad", "new.csv", "--json").json
    assert (found["columns"][0]["column"], found["label"]) == ("debt", "bad")
    assert found["columns"][0]["shift"] == pytest.approx(1.5, abs=0.4)
    assert "debt" in run("drift", "m.quad", "new.csv").out
    assert "quadlearn drift" in run("predict", "m.quad", "new.csv", "-o", "p.csv").err
    assert "drift" not in run("predict", "m.quad", "old.csv", "-o", "p.csv").err


def test_a_page_shows_every_column_with_or_without_rows(run):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 16))).add_prefix("<b>c")
    X["ends"] = np.where(X.index % 5, pd.date_range("2020", periods=500).astype(str), "9999-12-31")
    model = ql.QuadraticGAMRegressor(degree=1).fit(X, X.iloc[:, 0] + rng.normal(size=500))
    ql.save(model.scale_term("<b>c0", 0.5), "m.quad")
    X.to_csv("new.csv", index=False)
    for rows in ((), ("new.csv",)):
        assert run("explain", "m.quad", *rows, "--report", "page.html").status == 0
        page = Path("page.html").read_text()
        assert all(f"&lt;b&gt;c{k}<" in page for k in range(16))
        assert ("stability index" in page, "<b>c0" in page) == (bool(rows), False)
    assert "<svg" in model._repr_html_()


def test_rows_with_no_exposure_and_no_claim_are_skipped_and_predicted_0(run):
    X, counts, exposure = policies(600, 0)
    rows = X.assign(y=counts, years=exposure)
    rows.loc[:2, ["y", "years"]] = 0
    rows.to_csv("old.csv", index=False)
    assert "Skipped 3 rows of weight 0 or exposure 0" in run(*FIT, "--exposure", "years").err
    assert run("evaluate", "m.quad", "old.csv", "--json").json["rows"] == 597
    run("predict", "m.quad", "old.csv", "-o", "p.csv")
    assert (pd.read_csv("p.csv").prediction > 0).tolist() == (rows.years > 0).tolist()
    rows.assign(y=1).to_csv("old.csv", index=False)
    assert "line 2" in run(*FIT, "--exposure", "years").error


def test_a_trend_is_named_by_the_certificate_the_fit_and_predict(run):
    rng, days = np.random.default_rng(0), pd.date_range("2021-01-01", periods=605)
    rows = pd.DataFrame({"day": days, "y": np.arange(605) / 10 + rng.normal(size=605)})
    rows[:600].to_csv("old.csv", index=False)
    rows[600:].to_csv("new.csv", index=False)
    assert "--time" in run(*FIT).err
    assert "not cover later dates: those after 2022-08-2" in str(
        ql.load("m.quad").certificate_.caveats
    )
    assert "beyond the training dates" in run("predict", "m.quad", "new.csv").err
    assert "training dates" not in run("predict", "m.quad", "old.csv").err
    rows.assign(x=(x := rng.normal(size=605)), y=x + rng.normal(size=605)).to_csv(
        "old.csv", index=False
    )
    assert "--time" not in run(*FIT).err
