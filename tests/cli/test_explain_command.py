import numpy as np
import pandas as pd
import pytest
from onnxruntime import InferenceSession

import quadlearn as ql

ODD = "[red]\x1b[2J"


@pytest.fixture
def model(run, customers):
    customers.rename(columns={"x": ODD}).to_csv("data.csv", index=False)
    fitted = run("fit", "data.csv", "--target", "plan", "--no-search", "--tol", "0.01", "-o", "m")
    assert fitted.status == 0, fitted.err
    return ql.load("m")


def test_explain_names_the_interaction(run, model):
    best = run("explain", "m", "--top", 2, "--json").json["interactions"]
    found = {(term["first"], term["second"], term["effect"] > 0, term["label"]) for term in best}
    assert found == {(ODD, "city=Oslo", False, "=gold"), (ODD, "city=Rome", True, "=gold")}
    text = run("explain", "m").out
    assert "[red]\\x1b[2J" in text
    assert "\x1b" not in text
    assert f"{best[0]['effect']:+.3g}" in text
    assert "favour =gold" in text


def test_explain_splits_the_scores_of_a_file(run, model):
    frame = pd.read_csv("data.csv", dtype={"plan": str})
    rows = run("explain", "m", "data.csv", "--json").json["explanations"]
    totals = [row["baseline"] + sum(row["contributions"].values()) for row in rows]
    assert totals == pytest.approx(model.decision_function(frame))
    assert [row["prediction"] for row in rows] == model.predict(frame).tolist()
    printed = run("explain", "m", "data.csv", "-o", "out.csv")
    assert "over 400 rows" in printed.out
    assert "Filled missing cells" in printed.err
    assert "Put an apostrophe" in printed.err
    written = pd.read_csv("out.csv", dtype={"prediction": str})
    assert set(written["prediction"]) == {"007", "'=gold"}
    assert written.iloc[:, 3:].sum(axis=1).tolist() == pytest.approx(totals)


def test_explain_one_class_of_a_model_from_python(run):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), columns=["a", "b"])
    model = ql.QuadraticClassifier(tol=1e-2).fit(frame, np.digitize(frame.a, [-0.5, 0.5]) - 1)
    ql.save(model, "m")
    frame[["b", "a"]].to_csv("data.csv", index=False)
    assert {
        t["label"] for t in run("explain", "m", "--class", "-1", "--json").json["features"]
    } == {-1}
    result = run("explain", "m", "data.csv", "--class", "1", "--json")
    scores = [row["score"] for row in result.json["explanations"]]
    assert scores == pytest.approx(model.decision_function(frame)[:, 2])
    assert result.err == ""


def test_explain_refuses(run, model):
    assert "not among the classes" in run("explain", "m", "--class", "tin").error
    assert "share one score" in run("explain", "m", "--class", "007").error
    assert "--top" in run("explain", "m", "--top", "0").error
    assert "also an input" in run("explain", "m", "data.csv", "-o", "data.csv").error
    pd.DataFrame({ODD: [1, 1e300], "city": "Oslo", "noise": 0}).to_csv("huge.csv", index=False)
    assert "huge.csv, line 3" in run("explain", "m", "huge.csv").error
    ql.save(model.encoder_, "encoder")
    assert "not a TableEncoder" in run("explain", "encoder").error


def test_export_writes_what_it_describes(run, model):
    frame = pd.read_csv("data.csv")
    columns = run("export", "m", "-o", "m.onnx", "--json").json["columns"]
    inputs = {
        "X": frame[columns["X"]].to_numpy("float32"),
        "categories": frame[columns["categories"]].to_numpy(object),
    }
    labels = InferenceSession("m.onnx").run(["prediction"], inputs)[0]
    assert labels.tolist() == model.predict(frame).tolist()
    assert "text: 'city'" in run("export", "m", "-o", "m.onnx").out
    assert "also an input" in run("export", "m", "-o", "m").error
    assert "--output" in run("export", "m").error
