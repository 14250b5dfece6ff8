"""Counts, quantiles, dates, groups, time and promises, from the command line."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import quadlearn as ql

QUICK = ("--curves", "--degree", 1)
PLACES = [(), ("--out-of-core",)]


def policies(n=2000, seed=0):
    rng = np.random.default_rng([5, seed])
    table = pd.DataFrame(
        {
            "age": rng.uniform(18, 80, n).round(2),
            "years": rng.uniform(0.1, 3, n).round(3),
            "area": rng.choice(["north", "south"], n),
        }
    )
    rates = np.exp((50 - table.age) / 30) * np.where(table.area == "north", 0.4, 0.8)
    return table.assign(claims=rng.poisson(rates * table.years)), rates


def churn(n=2500, seed=0):
    rng = np.random.default_rng([6, seed])
    x = rng.uniform(-2, 2, (n, 2)).round(4)
    return pd.DataFrame(
        {
            "x": x[:, 0],
            "z": x[:, 1],
            "y": np.where(x[:, 0] + 0.4 * rng.logistic(size=n) > 1, "gone", "kept"),
        }
    )


def read(result):
    assert result.status == 0, result.err
    return pd.read_csv(io.StringIO(result.out))


@pytest.mark.parametrize("place", PLACES)
def test_claims_with_an_exposure(run, place):
    table, rates = policies()
    table.to_parquet("t.parquet")
    fit = run(
        "fit",
        "t.parquet",
        "--target",
        "claims",
        "--exposure",
        "years",
        "--decreasing",
        "age",
        "-o",
        "m",
        "--json",
        *QUICK,
        *place,
    ).json
    assert (fit["settings"]["loss"], fit["features"], fit["certificate"]) == ("poisson", 2, None)
    assert fit["holdout_deviance"] < fit["baselines"]["mean"]["deviance"]
    means = read(run("predict", "m", "t.parquet", "--interval"))
    assert np.mean(abs(means.prediction / table.years / rates - 1)) < 0.1
    assert means.lower.min() == 0
    np.testing.assert_allclose(means.prediction, ql.load("m").predict(table))
    np.testing.assert_allclose(means[["lower", "upper"]], ql.load("m").predict_interval(table))
    scores = run("evaluate", "m", "t.parquet", "--json").json
    assert scores["deviance"] == pytest.approx(
        metrics.mean_poisson_deviance(table.claims, means.prediction)
    )
    assert (scores["coverage"] > 0.89, scores["certificate_broken"]) == (True, False)
    table.drop(columns="years").to_csv("bare.csv", index=False)
    bare = run("predict", "m", "bare.csv")
    assert "for an exposure of 1" in bare.err
    np.testing.assert_allclose(read(bare).prediction * table.years, means.prediction)
    assert run("export", "m", "-o", "m.onnx", "--json").json["columns"]["exposure"] == ["years"]


@pytest.mark.parametrize(
    ("cell", "flags", "message"),
    [
        (("claims", -1), ("--loss", "poisson"), "line 9, column 'claims': with --loss poisson"),
        (("years", -1), ("--exposure", "years"), "line 9, column 'years': an exposure must"),
        (("age", 20), ("--exposure", "years", "--loss", "huber"), "--exposure needs"),
        (("age", 20), ("--quantile", 0.9, "--loss", "gamma"), "--quantile is for"),
        (("age", 20), ("--cyclic", "age"), "COLUMN=PERIOD"),
        (("age", 20), ("--increasing", "age", "--no-curves"), "is for the GAM"),
        (("age", 20), ("--time", "age", "--coverage", 0.9), "With --time there is no guarantee"),
        (("area", ""), ("--group", "area"), "line 9, column 'area': --group needs"),
    ],
)
def test_refusals(run, cell, flags, message):
    table = policies(100)[0]
    table.loc[7, cell[0]] = cell[1]
    table.to_csv("t.csv", index=False)
    assert message in run("fit", "t.csv", "--target", "claims", *flags).error


def test_counts_that_are_taken_as_classes_get_a_note(run):
    policies(300)[0].to_csv("t.csv", index=False)
    assert (
        "--task regression --loss poisson"
        in run("fit", "t.csv", "--target", "claims", "--no-search").err
    )


def test_a_skewed_target_gets_a_log_link_and_a_quantile_its_own_score(run):
    table, rates = policies(1000)
    table.assign(claims=100 * rates**2 * np.random.default_rng(0).gamma(100, 0.01, 1000)).to_csv(
        "t.csv", index=False
    )
    fit = run("fit", "t.csv", "--target", "claims", *QUICK)
    assert "Chose a log link" in fit.err
    assert "mean deviance" in fit.out
    fit = run("fit", "t.csv", "--target", "claims", "--quantile", 0.8, "--json", *QUICK).json
    assert fit["holdout_share_below"] == pytest.approx(0.8, abs=0.1)
    assert fit["holdout_pinball_loss"] < fit["baselines"]["mean"]["pinball_loss"] / 2


@pytest.mark.parametrize("place", PLACES)
def test_time_holds_out_the_latest_rows_and_guarantees_nothing(run, place):
    when = pd.date_range("2001-01-01", periods=300, freq="MS")
    table = pd.DataFrame(
        {
            "when": when.strftime("%d/%m/%Y"),
            "y": np.where(np.arange(300) < 240, 0.5, 100.5) + when.month,
        }
    )
    table.sample(frac=1, random_state=0).to_parquet("t.parquet")
    flags = (
        "fit",
        "t.parquet",
        "--target",
        "y",
        "--time",
        "when",
        "--task",
        "regression",
        *QUICK,
        *place,
    )
    assert "--date-order" in run(*flags).error
    fit = run(*flags, "--date-order", "dmy", "--json", "-o", "m").json
    assert (fit["holdout_rows"], fit["interval"]) == (60, None)
    assert fit["holdout_mae"] == pytest.approx(100, abs=1)
    assert ql.load("m").estimator.cv == "forward"


@pytest.mark.parametrize("place", PLACES)
def test_groups_and_copies(run, place):
    rng = np.random.default_rng(0)
    people = (
        pd.DataFrame(rng.normal(size=(120, 16)))
        .add_prefix("x")
        .assign(y=rng.choice(["a", "b"], 120))
    )
    people.sample(1000, replace=True, random_state=0).rename_axis("who").reset_index().assign(
        id=range(1000)
    ).to_parquet("t.parquet")
    flags = ("fit", "t.parquet", "--target", "y", "--alpha", 0.001, "--json", *place)
    assert "duplicates" in run(*flags, "--drop", "who").json["certificate"]["summary"]
    certificate = run(*flags, "--group", "who").json["certificate"]
    assert (certificate["bound"] > 0.4, certificate["caveats"]) == (True, [])


@pytest.mark.parametrize("command", ["fit", "certify"])
def test_the_sentence_says_that_rows_were_skipped(run, command):
    table = churn(300)
    table.assign(y=table.y.where(table.index % 3 > 0, "NA")).to_csv("t.csv", index=False)
    assert run(command, "t.csv", "--target", "y", "--no-search", "-o", "m").status == 0
    assert "new rows that have a target (33% of" in ql.load("m").certificate_.summary()


def test_the_sentence_says_that_weights_are_ignored(run):
    churn(300).assign(w=2).to_csv("t.csv", index=False)
    assert (
        "those of weight 0 are left out, and other weights are ignored"
        in run("fit", "t.csv", "--target", "y", "--no-search", "--weight", "w").out
    )


def test_a_promise_is_kept_and_watched(run):
    churn().to_csv("t.csv", index=False)
    (new := churn(seed=1)).to_csv("new.csv", index=False)
    fit = run(
        "fit",
        "t.csv",
        "--target",
        "y",
        "--min-recall",
        0.9,
        "--coverage",
        0.9,
        "-o",
        "m",
        "--no-search",
    )
    assert "finds at least 90% of those that are 'gone'" in fit.out
    assert fit.out.index("AUC") < fit.out.index("accuracy")
    said, scores = (
        read(run("predict", "m", "new.csv", "--proba", "--set")),
        run("evaluate", "m", "new.csv", "--json").json,
    )
    assert scores["recall"] == metrics.recall_score(new.y, said.prediction, pos_label="gone") > 0.9
    assert scores["precision"] == metrics.precision_score(new.y, said.prediction, pos_label="gone")
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(new.y, said.probability_kept))
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(new.y, said.probability_kept))
    assert np.where(new.y == "gone", said.in_set_gone, said.in_set_kept).mean() > 0.9
    assert scores["certificate_broken"] is False
    moved = read(run("predict", "m", "new.csv", "--threshold", 0.7))
    assert ((moved.prediction == "gone") == (said.probability_gone >= 0.7)).all()
    new.assign(x=new.x - 1).to_csv("new.csv", index=False)
    drifted = run("evaluate", "m", "new.csv")
    assert "NOT in force" in drifted.out
    assert "outside the training range in 'x'" in drifted.err
    assert "--set is for classes" in run("predict", "m", "new.csv", "--interval").error


def test_too_few_rows_for_an_interval_is_a_note_unless_it_was_asked_for(run):
    churn(60).to_csv("t.csv", index=False)
    flags = ("fit", "t.csv", "--target", "x", "--no-search")
    assert "no prediction intervals" in run(*flags).err
    assert "takes at least 29 held-out rows" in run(*flags, "--coverage", 0.9).error


def test_the_table_of_terms_rebuilds_the_predictions(run):
    table = policies()[0].assign(age=lambda t: t.age // 10).replace({"north": "=A1"})
    table.to_csv("t.csv", index=False)
    pinned = ("--curves", "--penalty", "frobenius", "--alpha", 0.01, "--smoothing", 0.01)
    assert (
        run("fit", "t.csv", "--target", "claims", "--exposure", "years", "-o", "m", *pinned).status
        == 0
    )
    assert "lowest and highest" in run("explain", "m", "-o", "terms.csv").out
    terms, rebuilt = pd.read_csv("terms.csv", dtype=str).fillna(""), table.years.copy()
    cells = {
        "(intercept)": "",
        "": "",
        "age": table.age.astype(str),
        "area": table.area.replace({"=A1": "'=A1"}),
    }
    for term in terms.itertuples():
        applies = (cells[term.column] == term.value) & (
            cells[term.second_column] == term.second_value
        )
        rebuilt *= np.where(applies, float(term.factor), 1)
    np.testing.assert_allclose(rebuilt, ql.load("m").predict(table))
    rows = run("explain", "m", "t.csv", "--background", "t.csv", "--json").json["explanations"]
    assert rows[0]["baseline"] == pytest.approx(np.log(rebuilt / table.years).mean())
    assert {reason["cell"] for reason in rows[0]["reasons"]} == {table.area[0], str(table.age[0])}


def test_class_weights_are_said_to_shift_the_probabilities(run):
    churn(300).to_csv("t.csv", index=False)
    fit = run(
        "fit", "t.csv", "--target", "y", "--no-search", "--class-weight", "balanced", "-o", "m"
    )
    for result in (fit, run("predict", "m", "t.csv", "--proba"), run("evaluate", "m", "t.csv")):
        assert "shifted the probabilities" in result.err


def test_evaluate_tests_the_class_limits_too(run):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=3000)})
    rows["y"] = rows.x + 0.3 * rng.normal(size=3000) > 1.8
    rows.to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "y", "--no-search", "-o", "m")
    assert not run("evaluate", "m", "t.csv", "--json").json["certificate_broken"]
    rows.assign(x=rows.x.where(~rows.y, -rows.x / 9)).to_csv("new.csv", index=False)
    checks = run("evaluate", "m", "new.csv", "--json").json["certificate_checks"]
    assert {"missed 'True'", "pairs out of order"} <= {c["loss"] for c in checks if c["broken"]}


def test_counts_are_not_scored_without_their_exposure_or_when_negative(run):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=900), "years": rng.uniform(0.5, 2, 900)})
    rows["n"] = rng.poisson(0.04 * rows.years)
    rows.to_csv("t.csv", index=False)
    fitted = run("fit", "t.csv", "--target", "n", "--exposure", "years", "--no-search", "-o", "m")
    assert "Most targets are 0" in fitted.err
    rows.drop(columns="years").to_csv("bare.csv", index=False)
    assert "--exposure" in run("evaluate", "m", "bare.csv").error
    rows.assign(n=-1).to_csv("negative.csv", index=False)
    assert "line 2, column 'n'" in run("evaluate", "m", "negative.csv").error


def test_a_wild_target_is_pointed_out(run):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["x", "y"])
    for value, warned in ((4, False), (1e9, True)):
        rows.loc[7, "y"] = value
        rows.to_csv("t.csv", index=False)
        assert (
            "line 9, column 'y'" in run("fit", "t.csv", "--target", "y", "--no-search").err
        ) == warned
