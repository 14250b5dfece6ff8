"""The warning of float32 comes when it is due, and many levels are one lookup."""

import warnings

import numpy as np
import pandas as pd
import pytest
from onnxruntime import InferenceSession

import quadlearn as ql
from tests.exported import onnx_outputs

SECONDS = np.random.default_rng(0).uniform(0, 600, 500)


@pytest.mark.parametrize(
    "model", [ql.QuadraticGAMRegressor(), ql.QuadraticGAMRegressor(bins=8), ql.QuadraticRegressor()]
)
@pytest.mark.parametrize(("start", "level"), [(0, 0), (1.7e9, 0), (0, 1e9), (1e4, 1e2)])
@pytest.mark.parametrize("has_zero", [False, True])
def test_it_warns_just_where_float32_changes_the_predictions(model, start, level, has_zero):
    X = (start + SECONDS)[:, None]
    X[0] *= not has_zero
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        exact = model.fit(X, level + np.sin(SECONDS / 100)).predict(X)
    with warnings.catch_warnings(record=True, action="always") as caught:
        session = InferenceSession(ql.to_onnx(model).SerializeToString())
    error = np.sqrt(
        np.mean((session.run(["prediction"], {"X": X.astype("float32")})[0] - exact) ** 2)
    )
    assert any("float32" in str(each.message) for each in caught) == (error > 1e-3 * exact.std())


@pytest.mark.filterwarnings("ignore::quadlearn.TableWarning")
def test_a_column_of_many_levels_is_one_lookup():
    shops = np.random.default_rng(0).integers(900, size=4000)
    model = ql.QuadraticGAMRegressor().fit(
        pd.DataFrame({"shop": shops}).astype(str).radd("Shop "), shops % 7
    )
    assert len(ql.to_onnx(model).graph.node) < 15
    rows = pd.DataFrame({"shop": ["Shop 5", "shop 6", "SHOP 8", "", "NA", "mall"]})
    np.testing.assert_allclose(onnx_outputs(model, rows)["prediction"], model.predict(rows))
