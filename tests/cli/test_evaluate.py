import pytest
from scipy.stats import beta
from sklearn import metrics

from quadlearn import load


def test_classification_matches_scikit_learn(run, customers):
    customers.to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "plan", "--no-search", "-o", "m.quad")
    customers.loc[:19, "plan"] = "007"
    customers.loc[20:22, "plan"] = "new"
    spelled = customers.assign(plan=customers.plan.str.upper())
    spelled.loc[399, "plan"] = None
    spelled.to_csv("new.csv", index=False)
    result = run("evaluate", "m.quad", "new.csv", "--json").json

    y, guesses = customers.plan[:399], load("m.quad").predict(customers[:399])
    errors = int((y != guesses).sum())
    assert result["rows"] == 399
    assert result["accuracy"] == pytest.approx(metrics.accuracy_score(y, guesses))
    assert result["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(y, guesses))
    assert result["error_bound"] == pytest.approx(beta.ppf(0.95, errors + 1, 399 - errors))
    assert "Counted 3 rows as wrong" in result["notes"][-1]
    assert "played no part" in run("evaluate", "m.quad", "new.csv").out

    assert "None of the labels" in run("evaluate", "m.quad", "t.csv", "--target", "city").error
    customers.drop(columns="plan").to_csv("bare.csv", index=False)
    assert "predicts 'plan'" in run("evaluate", "m.quad", "bare.csv").error


def test_regression_matches_scikit_learn(run, customers):
    customers.to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "x", "--no-search", "-o", "m.quad")
    result = run("evaluate", "m.quad", "t.csv", "--json").json
    y, guesses = customers.x, load("m.quad").predict(customers)
    assert result["r2"] == pytest.approx(metrics.r2_score(y, guesses))
    assert result["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, guesses))
    assert result["mae"] == pytest.approx(metrics.mean_absolute_error(y, guesses))
