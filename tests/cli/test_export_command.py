"""`export` to SQL, a workbook and a scorecard, and the reasons of `explain`."""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import quadlearn as ql
from tests.export.test_scorecard import X, binned


@pytest.fixture(autouse=True)
def saved(run):
    ql.save(binned(degree=1), "m.quad")
    X[:20].assign(id=[f"00{k}" for k in range(20)]).to_csv("new.csv", index=False)


def test_the_suffix_says_what_is_written(run):
    assert (
        run("export", "m.quad", "-o", "m.SQL", "--table", "loans", "--json").json["dialect"]
        == "duckdb"
    )
    database = duckdb.connect()
    database.sql("CREATE VIEW loans AS FROM 'new.csv'")
    np.testing.assert_allclose(
        database.sql(Path("m.SQL").read_text()).df().score,
        binned(degree=1).decision_function(X[:20]),
    )
    assert run("export", "m.quad", "-o", "m.xlsx").status == 0
    assert list(pd.read_excel("m.xlsx", None))[:2] == ["Predict", "About"]
    assert (
        "Rounding moves a total by at most"
        in run("export", "m.quad", "-o", "card.csv", "--points", 500).out
    )
    assert pd.read_csv("card.csv").points.tolist() == [
        each.points for each in ql.scorecard(binned(degree=1), 500)
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("m.pmml", "not .pmml"),
        ("m.onnx --points 600", "--points is for an --output that ends in .csv"),
        ("m.sql --dialect db2", "dialect must be one of"),
    ],
)
def test_a_wrong_request_writes_nothing(run, flags, message):
    assert message in run("export", "m.quad", "-o", *flags.split()).error
    assert not Path(flags.split()[0]).exists()


def test_reasons_against_a_class_come_with_the_rows_id(run):
    arguments = ("explain", "m.quad", "new.csv", "--against", "good", "--id", "id")
    rows = run(*arguments, "--json").json["explanations"]
    assert [row["id"] for row in rows[:2]] == ["000", "001"]
    assert max(reason["contribution"] for row in rows for reason in row["reasons"]) < 0
    assert "against 'good'" in run(*arguments, "-o", "why.csv").out
    written = pd.read_csv("why.csv", dtype=str).filter(regex="^id|reason")
    assert list(written) == ["id", "reason_1", "reason_2", "reason_3", "reason_4"]
    assert (written.notna().sum(axis=1) - 1).tolist() == [len(row["reasons"]) for row in rows]
