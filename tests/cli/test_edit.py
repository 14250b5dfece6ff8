"""An expert's flags for `fit`, and `edit` with the file that comes back from a spreadsheet."""

from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import quadlearn as ql
from tests.exported import onnx_outputs
from tests.gam.conftest import GRADES, loan_table

pytestmark = pytest.mark.filterwarnings("ignore::quadlearn.TableWarning")
X, SCORE = loan_table(1000)
LABELS = np.where(np.random.default_rng(0).random(1000) < expit(2 * SCORE), "bad", "good")


@cache
def fitted():
    shapes = {"special": {"months": [-7, -8]}, "bins": {"age": 4}, "cyclic": {"hour": 24}}
    return ql.QuadraticGAMClassifier(interactions=[("debt", "city")], **shapes).fit(X, LABELS)


@pytest.fixture
def curves(run):
    ql.save(fitted(), "m.quad")
    assert run("explain", "m.quad", "-o", "curves.csv").status == 0
    return pd.read_csv("curves.csv", dtype={"value": str, "second_value": str})


def cell(curves, column, value):
    return (curves.column == column) & (curves.value == value) & curves.second_column.isna()


def edits(run, path="curves.csv"):
    return [
        (e["action"], *e["term"])
        for e in run("edit", "m.quad", "--curves", path, "-o", "e.quad", "--json").json["edits"]
    ]


SAVED = {
    "as it is": lambda frame: frame.to_csv("saved.csv", index=False),
    "few digits": lambda frame: frame.to_csv("saved.csv", index=False, float_format="%.7g"),
    "four decimals": lambda frame: frame.round(4).to_csv("saved.csv", index=False),
    "sorted": lambda frame: frame.sort_values("score").to_csv(
        "saved.csv", index=False, encoding="utf-8-sig"
    ),
    "German": lambda frame: frame.assign(value=frame.value.str.replace(".", ",")).to_csv(
        "saved.csv", index=False, sep=";", decimal=",", encoding="cp1252", lineterminator="\r\n"
    ),
    "workbook": lambda frame: frame.to_excel("saved.xlsx", index=False),
}


@pytest.mark.parametrize("way", SAVED)
def test_only_the_changed_cells_are_set_however_the_file_was_saved(run, curves, way):
    path = "saved.xlsx" if way == "workbook" else "saved.csv"
    SAVED[way](curves)
    assert edits(run, path) == []
    curves.loc[cell(curves, "city", "'=Köln"), "score"] += 1
    curves.loc[cell(curves, "months", "-7.0"), "factor"] *= 2
    curves.loc[cell(curves, "months", "30.0"), "score"] -= 1
    SAVED[way](curves)
    assert sorted(edits(run, path)) == [("set", "city"), ("set", "months")]
    change = ql.load("e.quad").decision_function(X) - fitted().decision_function(X)
    expected = 1 * (X.city == "=Köln") + np.log(2) * (X.months == -7) - 1 * (X.months == 30)
    np.testing.assert_allclose(change, expected - expected.mean(), atol=1e-3)


def test_a_file_of_ones_own_points_and_a_changed_intercept(run, curves):
    start = curves.score[0] + 1
    Path("own.csv").write_text(
        f"column,value,score\nDebt,0,0\nDebt,4,2\nwhen (trend),2024-02-01,1\n(intercept),,{start}\n"
    )
    assert edits(run, "own.csv") == [("set", "debt"), ("set", "when (trend)"), ("shift",)]
    model = ql.load("e.quad")
    np.testing.assert_allclose(np.diff(model.curve("debt", values=range(5)).scores), 0.5)
    assert np.mean(model.decision_function(X) - fitted().decision_function(X)) == pytest.approx(
        1, abs=0.01
    )


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("column,value,score\ntown,Oslo,1", "line 2, column 'column': 'town' is not a column"),
        (
            "column,value,score\ncity,Oslo,1\ncity,Lima,1",
            "line 3, column 'value': 'city' has no level 'Lima'",
        ),
        ("column,value,score\ndebt,much,1", "'much' is no value of 'debt'"),
        ("column,value,score\ndebt,1,\ndebt,2,1", "give a score"),
        ("column,value,score,factor\ndebt,1,5,7", "disagree"),
        ("column,value,score\nage,61,1", "no bin starts at 61"),
        ("column,value,score\ncity,Oslo,1\ncity,oslo,2", "has this value twice"),
        ("label,column,value,score\nbad,city,Oslo,1", "scores are those of 'good'"),
        ("column,value,points\ndebt,1,1", "has no column 'score'"),
        ("column,value,second_column,score\ndebt,1,city,99", "Only curves can be set"),
    ],
)
def test_a_wrong_file_is_refused_by_its_cell(run, lines, message):
    ql.save(fitted(), "m.quad")
    Path("own.csv").write_text(lines + "\n")
    assert message in run("edit", "m.quad", "--curves", "own.csv", "-o", "e.quad").error
    assert not Path("e.quad").exists()


def test_fit_edit_refit_and_certify_with_every_shape_and_an_offset(run):
    rows = X.assign(risk=LABELS, old=np.cos(X.hour / 3.82) * 2)
    rows[:700].to_csv("old.csv", index=False)
    rows[700:].to_csv("new.csv", index=False)
    flags = "--special months=-7,-8 --bins 5 --bins age=30,41 --offset old"
    flags += f" --ordered grade={','.join(GRADES)} --report p.html"
    flags += " --positive bad --increasing debt --decreasing grade --interactions debt:city"
    fit = run("fit", "old.csv", "--target", "risk", *flags.split(), "-o", "m.quad", "--json")
    assert "flattens" not in fit.err
    assert "The constraints speak of the chance of 'bad'." in fit.json["notes"]
    model = ql.load("m.quad")
    assert (
        np.diff(model.curve("debt").scores).max() <= 1e-12 < np.ptp(model.curve("debt").scores) - 1
    )
    assert (model.curve("age").values.tolist(), len(model.curve("hour").values)) == (
        [18, 30, 41],
        5,
    )
    assert np.ptp(model.curve("hour").scores) < 1  # The offset already has its effect.
    chances = pd.DataFrame(
        run("predict", "m.quad", "new.csv", "--proba", "--json").json["predictions"]
    )
    np.testing.assert_allclose(
        chances.probability_bad, model.predict_proba(X[700:], offset=-rows.old[700:])[:, 0]
    )
    explained = run("explain", "m.quad", "new.csv", "--json").json["explanations"]
    np.testing.assert_allclose(expit([-row["score"] for row in explained]), chances.probability_bad)
    np.testing.assert_allclose(
        onnx_outputs(model, X[700:], offset=rows.old[700:])["probabilities"][:, 0],
        chances.probability_bad,
    )
    found = duckdb.sql(ql.to_sql(model, ["new.csv"])).df()
    np.testing.assert_allclose(found.probability_bad, chances.probability_bad)
    edit = run("edit", "m.quad", "--drop", "when", "--scale", "age=0.5", "-o", "e.quad")
    assert "has no certificate" in edit.err
    assert "Scaled 'age' by 0.5." in edit.out
    flags = "--refit old.csv --certify new.csv -o r.quad --report r.html --json"
    record = run("edit", "e.quad", *flags.split()).json
    assert record["certificate"]["bound"] == ql.load("r.quad").certificate_.bound < 0.3
    assert "Dropped &#39;when (trend)&#39;." in Path("r.html").read_text()
    rows.drop(columns="old").to_csv("bare.csv", index=False)
    assert (
        "no column 'old', and the model was fitted with an offset"
        in run("predict", "r.quad", "bare.csv").error
    )


@pytest.mark.parametrize("command", ["fit", "certify"])
def test_a_constraint_on_the_wrong_class_is_a_warning(run, command):
    X[["debt", "age"]].assign(risk=LABELS).to_csv("rows.csv", index=False)
    arguments = (command, "rows.csv", "--target", "risk", "--increasing", "debt")
    assert "flattens most of an effect" in run(*arguments).err
    assert "flattens" not in run(*arguments, "--positive", "bad").err


def test_degree_1_stays_linear_and_says_how_to_get_curves(run):
    X.assign(y=SCORE).to_csv("rows.csv", index=False)
    record = run("fit", "rows.csv", "--target", "y", "--degree", "1", "--no-search", "--json").json
    assert not record["settings"]["curves"]
    assert (
        "--degree 1 fits straight lines. For curves with no pairs, add --curves." in record["notes"]
    )
