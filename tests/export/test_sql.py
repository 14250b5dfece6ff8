"""The query, run by real engines, against `predict`."""

import os
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest
import sqlglot

import quadlearn as ql
from quadlearn.export.sql.export import DIALECTS
from tests.export.conftest import assert_equal, case, new_rows, rows

pytestmark = pytest.mark.filterwarnings("ignore::quadlearn.TableWarning")
TABLE = 'new "rows"; --'
TYPES = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp", "O": "text"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def run(engine, text, frame):
    if engine == "duckdb":
        with duckdb.connect() as database:
            database.register(TABLE, frame)
            return database.sql(text).df()
    if engine == "sqlite":
        frame.to_sql(TABLE, database := sqlite3.connect(":memory:"), index=False)
        return pd.read_sql(text, database)
    if "QUADLEARN_POSTGRES" not in os.environ:
        pytest.skip("no PostgreSQL server: .ci/with-postgres starts one")
    with psycopg.connect(os.environ["QUADLEARN_POSTGRES"]) as database, database.cursor() as cursor:
        columns = ", ".join(f"{quoted(name)} {TYPES[frame[name].dtype.kind]}" for name in frame)
        cursor.execute(f"CREATE TEMPORARY TABLE {quoted(TABLE)} ({columns})")
        with cursor.copy(f"COPY {quoted(TABLE)} FROM STDIN") as copy:
            for row in frame.astype(object).where(frame.notna(), None).itertuples(index=False):
                copy.write_row(row)
        found = cursor.execute(text).fetchall()
        return pd.DataFrame(found, columns=[each.name for each in cursor.description])


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def predicted(request):
    return lambda model, frame, **more: run(
        request.param, ql.to_sql(model, [TABLE], request.param, **more), frame
    )


@pytest.mark.parametrize("seed", range(16))
def test_the_query_gives_the_tables_rows_with_the_models_answers(predicted, seed):
    X = new_rows().iloc[[*range(40), 0, 4]]
    found, expected = predicted(case(seed).model, X), case(seed).expected(X)
    assert_equal(found, expected)
    assert list(found)[: X.shape[1]] == list(X)
    assert all(name in expected or name.startswith("score") for name in list(found)[X.shape[1] :])


@pytest.mark.parametrize("seed", [1, 3, 10])
def test_each_terms_column_is_that_term(predicted, seed):
    model, X = case(seed).model, new_rows()
    found, ending = predicted(model, X, terms=True), "_maybe" * (len(model.offset_) > 1)
    terms = model.terms(X, 0)
    expected = {
        f"term_{':'.join(t)}{ending}": own
        for t, own in zip(terms.titles, terms.values.T, strict=True)
    }
    assert_equal(found, expected | {f"intercept{ending}": np.full(len(X), terms.intercept)})


def test_an_edited_model_needs_no_other_care(predicted):
    with pytest.warns(UserWarning, match="no certificate"):
        model = case(5).model.drop_terms(["age", "when"]).set_curve("debt", [0.333, 9], [1, -1])
    assert_equal(predicted(model, X := new_rows()), {"prediction": model.predict(X)})


def test_many_columns_and_levels_stay_within_the_engines_limits(predicted):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(4, size=(3000, 70)) / 3).add_prefix("a very long name " * 2)
    X["shop"] = [f"s{k}" for k in rng.integers(1200, size=3000)]
    model = ql.QuadraticGAMRegressor(degree=1).fit(X, X.iloc[:, :70].sum(axis=1) + X.shop.str.len())
    assert_equal(predicted(model, X[:30]), {"prediction": model.predict(X[:30])})


def test_a_model_of_plain_numbers_and_a_column_that_is_called_score(predicted):
    X = pd.DataFrame(np.random.default_rng(0).normal(5, 2, (200, 2)), columns=["Score", "b"])
    model = ql.QuadraticClassifier().fit(X, X.Score * X.b > 25)
    with pytest.warns(UserWarning, match="adds 'model_score'"):
        found = predicted(model, X)
    assert_equal(found, {"model_score": model.decision_function(X), "prediction": model.predict(X)})


def test_a_missing_exposure_gives_no_prediction_and_words_for_missing_are_missing():
    X = new_rows()[:3].assign(exposure=[1, np.nan, 1], debt=["", "1.5", "NA"])
    found = run("sqlite", ql.to_sql(case(1).model, [TABLE], "sqlite"), X).prediction
    assert np.isnan(found[1])
    np.testing.assert_allclose(found[::2], case(1).model.predict(X[::2], 1))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_is_one_select_in_which_names_stay_names(dialect):
    [query] = sqlglot.parse(ql.to_sql(case(3).model, "risk.loans", dialect), read=dialect)
    assert {table.name for table in query.find_all(sqlglot.exp.Table) if table.db} == {"loans"}
    assert set(rows(9, 0)[0].columns[:-2]) <= {
        each.name for each in query.find_all(sqlglot.exp.Column)
    }


def test_what_a_query_cannot_hold_is_refused_with_the_way_out():
    X = np.random.default_rng(0).normal(size=(60, 900))
    with pytest.raises(ValueError, match="degree 3. Export it as ONNX"):  # noqa: RUF043
        ql.to_sql(ql.QuadraticRegressor(degree=3).fit(X[:, :2], X[:, 0]), "t")
    with pytest.raises(ValueError, match="over 1,600 columns in one step"):
        ql.to_sql(ql.TableModel(ql.QuadraticRegressor(degree=1)).fit(X, X[:, 0]), "t")
    with pytest.raises(ValueError, match="dialect must be one of"):
        ql.to_sql(case(0).model, "t", "oracle")


def test_cells_as_a_database_holds_them(predicted):
    rng = np.random.default_rng(0)
    hours, is_member = rng.integers(24, size=600), rng.random(600) < 0.5
    X = pd.DataFrame(
        {
            "member": np.where(is_member, "Yes", "No"),
            "city": rng.choice(["İzmir", "ΒΟΛΟΣ", "Oslo"], 600),
            "opens": [f"{hour:02d}:30" for hour in hours],
            "sent": [f"2024-03-{1 + hour:02d} {hour:02d}:00:00+02:00" for hour in hours[::-1]],
        }
    )
    means = is_member + (X.city > "P") + np.sin(hours / 4) + hours[::-1] / 20
    exposure = 1.0 * (np.arange(600) > 2)
    model = ql.QuadraticGAMRegressor(degree=1, loss="poisson")
    model.fit(X, exposure * rng.poisson(np.exp(means)), exposure=exposure)
    found = predicted(model, X.assign(member=is_member, exposure=exposure)).prediction
    np.testing.assert_allclose(found, model.predict(X, exposure), rtol=1e-9)
    assert found[:3].tolist() == [0, 0, 0]


def test_a_column_that_was_written_with_its_unit_is_named():
    X = pd.DataFrame({"rate": [f"{k}%" for k in range(60)]})
    with pytest.warns(UserWarning, match="'rate' as a plain number, such as 0.12 for 12%"):
        ql.to_sql(ql.QuadraticGAMRegressor().fit(X, np.arange(60)), "t")
