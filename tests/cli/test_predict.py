import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from onnxruntime import InferenceSession
from sklearn.datasets import dump_svmlight_file

from quadlearn import QuadraticClassifier, Whitener, load, save, to_onnx
from quadlearn.io.readers import grid


@pytest.fixture
def model(run, customers):
    customers.to_csv("t.csv", index=False)
    assert run("fit", "t.csv", "--target", "plan", "--no-search", "-o", "m.quad").status == 0
    return load("m.quad")


def predictions(done):
    return [row["prediction"] for row in done.json["predictions"]]


def test_csv_has_ids_labels_and_probabilities_in_order(run, customers, model, monkeypatch):
    monkeypatch.setattr(grid, "BATCH_CELLS", 100)
    new = customers[["noise", "city", "id", "x"]].assign(extra="z").rename(columns={"x": "X"})
    new.loc[0, "city"] = "Lima"
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    done = run("predict", "m.quad", "new.csv", "--proba", "--id", "id")
    out = pd.read_csv(io.StringIO(done.out), dtype={"id": str, "prediction": str})
    assert list(out) == ["id", "prediction", "probability_007", "probability_=gold"]
    assert out.id.tolist() == customers.id.tolist()
    assert out.prediction.tolist() == [p.replace("=", "'=") for p in model.predict(new)]
    np.testing.assert_allclose(out.iloc[:, 2:], model.predict_proba(new), atol=1e-12)
    assert "'city' (1)" in done.err
    assert "apostrophe" in done.err
    assert run("predict", "m.quad", "new.csv", "-o", "p.csv", "--json").json["rows"] == 400
    assert Path("p.csv").read_text().startswith("prediction\n")


@pytest.mark.parametrize("columns", [slice(None), slice(4)])
def test_a_file_without_a_header_goes_by_position(run, customers, model, columns):
    customers.iloc[:, columns].to_csv("new.csv", index=False, header=False)
    done = run("predict", "m.quad", "new.csv", "--json")
    assert predictions(done) == model.predict(customers).tolist()
    assert "by position" in done.err


def test_a_model_without_names_knows_where_its_target_was(run, customers):
    table = customers[["plan", "x", "city"]]
    table.to_csv("t.csv", index=False, header=False)
    table.iloc[:, 1:].to_csv("new.csv", index=False, header=False)
    assert run("fit", "t.csv", "--target", 1, "--no-search", "-o", "m.quad").status == 0
    for name in ("t.csv", "new.csv"):
        assert predictions(run("predict", "m.quad", name, "--json")) == table.plan.tolist()
    assert run("evaluate", "m.quad", "t.csv", "--json").json["accuracy"] == 1


def test_a_late_error_leaves_no_partial_result(run, customers, model, monkeypatch):
    monkeypatch.setattr(grid, "BATCH_CELLS", 100)
    Path("new.csv").write_text(customers.to_csv(index=False) + "1,oops,Oslo,1,007\n")
    Path("p.csv").write_text("old")
    assert "line 402, column 'x'" in run("predict", "m.quad", "new.csv").error
    assert run("predict", "m.quad", "new.csv", "-o", "p.csv").status == 2
    assert Path("p.csv").read_text() == "old"


def test_a_declared_missing_code_stays_missing_wherever_the_model_goes(run, customers):
    customers.loc[:29, "city"] = "none given"
    customers.fillna(-999).to_csv("t.csv", index=False)
    declared = ("--missing", "-999", "--missing", "none given")
    run("fit", "t.csv", "--target", "plan", "--no-search", "-o", "m.quad", *declared)
    model, coded = load("m.quad"), pd.read_csv("t.csv")
    expected = model.predict_proba(customers.replace("none given", ""))[:, 1]
    rows = run("predict", "m.quad", "t.csv", "--proba", "--json").json["predictions"]
    assert [row["probability_=gold"] for row in rows] == pytest.approx(expected)
    assert model.predict_proba(coded)[:, 1] == pytest.approx(expected)
    session = InferenceSession(to_onnx(model, dtype="float64").SerializeToString())
    inputs = {"X": coded[["x", "noise"]].to_numpy(), "categories": coded[["city"]].to_numpy()}
    assert session.run(["probabilities"], inputs)[0][:, 1] == pytest.approx(expected)


def test_a_new_category_is_reported_beside_rare_ones(run, customers):
    customers.loc[:9, "city"] = [f"village {k}" for k in range(10)]
    customers.to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "plan", "--no-search", "--tol", 0.01, "-o", "m.quad")
    customers[:3].assign(city=["Lima", "Oslo", "Quito"]).to_csv("new.csv", index=False)
    assert "were new in 'city' (2)" in run("predict", "m.quad", "new.csv").err


def test_refusals(run, customers, model):
    customers.drop(columns=["x", "city"]).to_csv("new.csv", index=False)
    assert "needs: 'x', 'city'" in run("predict", "m.quad", "new.csv").error
    customers.assign(x=1e300).to_csv("new.csv", index=False)
    assert "line 2, column 'x': 1e+300 is so large" in run("predict", "m.quad", "new.csv").error
    assert "t.csv is not a quadlearn model" in run("predict", "t.csv", "m.quad").error
    assert "saved model, not a table" in run("predict", "m.quad", "m.quad").error
    save(Whitener().fit(np.eye(3)), "w.quad")
    assert "does not make predictions" in run("predict", "w.quad", "t.csv").error
    run("fit", "t.csv", "--target", "x", "--no-search", "-o", "r.quad")
    assert "regression" in run("predict", "r.quad", "t.csv", "--proba").error


def test_libsvm_may_be_narrower_or_wider(run):
    X = np.random.default_rng(0).normal(size=(200, 3))
    dump_svmlight_file(X, np.where(X[:, 0] * X[:, 1] > 0, 1, -1), "t.svm", zero_based=False)
    assert run("fit", "t.svm", "--no-search", "-o", "m.quad", "--json").json["features"] == 3
    Path("narrow.svm").write_text("0 1:1 2:1\n0 1:1 2:-1\n")
    Path("wide.svm").write_text("1:1 2:1 9:5\n1:1 2:-1\n")
    for name in ("narrow.svm", "wide.svm"):
        assert run("predict", "m.quad", name).out == "prediction\n1\n-1\n"
    assert run("evaluate", "m.quad", "t.svm", "--json").json["accuracy"] > 0.9


@pytest.mark.parametrize("named", [True, False])
def test_an_estimator_saved_from_python(run, named):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["a", "b"])
    y = (X.a * X.b > 0).astype(int)
    rows = X if named else X.to_numpy()
    estimator = QuadraticClassifier().fit(rows, y)
    save(estimator, "m.quad")
    X[["b", "a"] if named else ["a", "b"]].assign(y=y).to_csv("t.csv", index=False)
    done = run("evaluate", "m.quad", "t.csv", "--target", "y", "--json")
    assert done.json["accuracy"] == estimator.score(rows, y)
    assert "warning" not in done.err
    Path("gap.csv").write_text("a,b\n1,\n2,3\n")
    assert "line 2, column" in run("predict", "m.quad", "gap.csv").error
