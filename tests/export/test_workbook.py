"""The workbook, with rows typed in and recalculated by LibreOffice, against `predict`."""

import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest

import quadlearn as ql
from tests.export.conftest import LEVELS, assert_equal, case, new_rows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SEEDS = [0, 1, 2, 3, 6, 10, 11, 12]


@pytest.fixture(scope="module")
def recalculated(tmp_path_factory):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    folder, X = tmp_path_factory.mktemp("workbooks"), new_rows()[1:11]
    for seed in SEEDS:
        ql.to_excel(case(seed).model, path := folder / f"{seed}.xlsx")
        sheet = (book := openpyxl.load_workbook(path))["Predict"]
        for header, *cells in sheet.iter_cols():
            for cell, value in zip(cells, X.get(header.value, ()), strict=False):
                cell.value = None if pd.isna(value) else value
                cell.data_type = "s" if isinstance(value, str) else cell.data_type
        book.save(path)
    command = ["soffice", f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
    paths = sorted(folder.glob("*.xlsx"))
    subprocess.run(
        [*command, "--convert-to", "xlsx", "--outdir", folder / "out", *paths],
        check=True,
        capture_output=True,
        timeout=300,
    )
    return X, folder / "out"


def test_typed_rows_give_the_models_predictions(recalculated):
    X, folder = recalculated
    for seed in SEEDS:
        expected = case(seed).expected(X)
        shown = {n: own for n, own in expected.items() if n.startswith(("pre", "pro", "score"))}
        assert_equal(pd.read_excel(folder / f"{seed}.xlsx", "Predict"), shown)


def test_a_terms_sheet_has_factors_rows_and_errors_against_the_base(recalculated):
    sheet = pd.read_excel(recalculated[1] / "1.xlsx", "grade", header=3)[:5]
    curve = case(1).model.curve("grade")
    assert sheet.value.tolist() == curve.values.tolist()
    np.testing.assert_allclose(
        sheet.factor, np.exp(curve.scores - curve.scores[curve.values == curve.base])
    )
    np.testing.assert_allclose(sheet["standard error"], curve.errors)
    np.testing.assert_allclose(sheet.rows, 350 * curve.shares)


def test_every_curve_has_a_chart_and_a_users_text_is_no_formula(tmp_path):
    X = pd.DataFrame(
        {"=1+1": list(LEVELS.values()) * 40, "[a]/b": np.arange(120) % 9, "[A]:B": [0, 1] * 60}
    )
    model = ql.QuadraticGAMClassifier().fit(X, np.where(X["[a]/b"] % 3, "=SUM(1)", "@x"))
    ql.to_excel(model, tmp_path / "model.xlsx")
    book = openpyxl.load_workbook(tmp_path / "model.xlsx")
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {"=1+1", "=SUM(1)", LEVELS["=Köln"]} <= {c.value for c in cells if c.data_type == "s"}
    assert not [
        c for c in cells if c.data_type == "f" and ("Köln" in c.value or "SUM(1)" in c.value)
    ]
    assert book.sheetnames[2:5] == ["1 1", "a b", "A B 2"]
    assert [len(sheet._charts) for sheet in book.worksheets[2:5]] == [1, 1, 1]


def test_the_plain_model_is_refused_with_the_way_out(tmp_path):
    with pytest.raises(ValueError, match="Fit a GAM, or export this one as SQL or ONNX"):
        ql.to_excel(case(4).model, tmp_path / "model.xlsx")
