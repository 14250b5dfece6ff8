"""What a model keeps of its training dates: their century, their zone and their open ends."""

import shutil
import subprocess
import warnings
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from onnxruntime import InferenceSession

import quadlearn as ql
from tests.export.test_sql import TABLE, run

pytestmark = pytest.mark.filterwarnings("ignore::quadlearn.TableWarning")
DAYS = pd.date_range("2019-01-01", periods=300, freq="3D")
HOURS = pd.date_range("2023-01-01", periods=100, freq="5h", tz="Asia/Tokyo")


def fitted(cells, y, name="when"):
    model = ql.QuadraticGAMRegressor(degree=1, smoothing=1e-5)
    return model.fit(pd.DataFrame({name: cells}), y)


def predicted(model, cells):
    return model.predict(pd.DataFrame({model.feature_names_in_[0]: cells}))


def reloaded(model, folder):
    ql.save(model, folder / "m")
    return ql.load(folder / "m")


@pytest.mark.parametrize("form", ["%d/%m/%y", "%Y-%m-%d"])
def test_a_later_two_digit_year_is_read_in_the_training_century(form, tmp_path):
    born = pd.date_range("1940-01-01", "2004-12-31", periods=200).normalize()
    model = reloaded(fitted(born.strftime(form), 2020 - born.year), tmp_path)
    assert predicted(model, ["20/06/50", "20JUN02"]) == pytest.approx([70, 18], abs=1)


@pytest.mark.parametrize(
    ("dates", "form", "span"),
    [(DAYS - pd.DateOffset(years=60), "%d.%m.%y", "1959 to 1961"), (DAYS, "%y-%m-%d", "2001 to")],
)
def test_a_doubtful_century_is_warned_of(dates, form, span):
    with pytest.warns(ql.TableWarning, match=f"two-digit years, written last, as {span}"):
        fitted(dates.strftime(form), np.arange(300.0))


ZONED = {
    "text": [moment.isoformat() for moment in HOURS],
    "typed": HOURS,
    "arrow": pd.Series(HOURS).convert_dtypes(dtype_backend="pyarrow"),
    "objects": HOURS.astype(object),
}


@pytest.mark.parametrize("zoned", ZONED.values(), ids=ZONED)
def test_a_zone_on_one_side_only_is_warned_of(zoned, tmp_path):
    local = HOURS.tz_localize(None)
    with pytest.warns(ql.TableWarning, match="Moved times with a time zone to UTC"):
        predicted(reloaded(fitted(local, 1.0 * HOURS.hour), tmp_path), zoned)
    model = reloaded(fitted(zoned, 1.0 * HOURS.hour), tmp_path)
    with pytest.warns(ql.TableWarning, match="without a time zone as UTC"):
        predicted(model, local)
    with warnings.catch_warnings(action="error"):
        assert predicted(model, HOURS.tz_convert("UTC")) == pytest.approx(predicted(model, zoned))


@pytest.mark.parametrize("trained", ["%Y-%m-%d", "%d.%m.%Y"])
def test_new_rows_settle_their_own_order(trained):
    model = fitted(DAYS.strftime(trained), np.arange(300.0))
    assert predicted(model, DAYS.strftime("%m/%d/%Y")) == pytest.approx(predicted(model, DAYS))


def with_open_ends(end):
    is_open = np.arange(300) % 4 == 1
    cells = np.where(is_open, end, DAYS.strftime("%Y-%m-%d"))
    return fitted(cells, np.where(is_open, -5, np.arange(300) / 100))


@pytest.mark.parametrize(
    "end", ["9999-12-31 23:59:59", "0001-01-01", "2099-12-31", "1900-01-01", "1970-01-01"]
)
def test_an_open_end_has_its_own_score_and_stretches_nothing(end, tmp_path):
    model = reloaded(with_open_ends(end), tmp_path)
    assert "read 75 open ends" in " ".join(model.encoder_.notes_)
    assert list(model.curve("when").values[[0, -1]]) == [DAYS[0], DAYS[-1]]
    assert model.encoder_.rules_[0].kinds == ("trend", "day of week", "time of year")
    assert predicted(model, [end, "2019-01-01", "2040-01-01"]) == pytest.approx([-5, 0, 3], abs=0.2)


def test_old_years_are_no_open_ends():
    years = np.arange(1790, 2021, 10)
    model = fitted([f"{year}-01-01" for year in years], 1.0 * years)
    assert model.curve("when").values[0] == np.datetime64("1790-01-01")


ROWS = ["9999-12-31", "2020-05-06", "2040-01-01", "1901-01-01"]


def test_onnx_and_sql_score_an_open_end_as_predict_does():
    model = with_open_ends("9999-12-31")
    expected, X = predicted(model, ROWS), pd.DataFrame({"when": ROWS})
    session = InferenceSession(ql.to_onnx(model, dtype="float64").SerializeToString())
    seconds = np.array(ROWS, "datetime64[s]").astype(float)[:, None]
    np.testing.assert_allclose(session.run(["prediction"], {"dates": seconds})[0], expected)
    for engine in ("duckdb", "sqlite"):
        found = run(engine, ql.to_sql(model, [TABLE], engine), X)
        np.testing.assert_allclose(found.prediction, expected)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_a_workbook_scores_an_open_end_as_predict_does(tmp_path):
    ql.to_excel(model := with_open_ends("9999-12-31"), path := tmp_path / "m.xlsx")
    book = openpyxl.load_workbook(path)
    for row, cell in enumerate(ROWS, 2):
        book["Predict"].cell(row, 1, datetime.fromisoformat(cell))
    book.save(path)
    command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    command += ["--convert-to", "xlsx", "--outdir", tmp_path / "out", path]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    found = pd.read_excel(tmp_path / "out" / "m.xlsx", "Predict").prediction[: len(ROWS)]
    np.testing.assert_allclose(found, predicted(model, ROWS), atol=1e-8)
