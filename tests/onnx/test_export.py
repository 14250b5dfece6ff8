import json
import sys

import numpy as np
import onnx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnxruntime import InferenceSession, SessionOptions
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

import quadlearn as ql

T = np.random.default_rng(0).normal(size=(120, 4))
X = (T * [1, 5, 0.2, 1] + [0, 30, -1, 0]).astype("float32").astype(float)
Y = T[:, 0] * T[:, 1] + T[:, 2]
TWO, THREE = np.where(Y > 0, "007", "Köln"), np.digitize(Y, [-0.5, 0.5])
MATRICES = T[:, :, None] * T[:, None, :] + np.eye(4)
METHODS = {
    "prediction": "predict",
    "probabilities": "predict_proba",
    "scores": "decision_function",
    "features": "transform",
}


def run(exported, **inputs):
    onnx.checker.check_model(exported, full_check=True)
    options = SessionOptions()
    options.intra_op_num_threads = 1
    session = InferenceSession(exported.SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def assert_same(outputs, model, rows, tolerance):
    for name, found in outputs.items():
        expected = getattr(model, METHODS[name])(rows)
        assert found.shape == expected.shape
        if expected.dtype.kind == "f":
            assert found == pytest.approx(expected, rel=tolerance, abs=tolerance), name
        else:
            assert found.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("model", "rows", "y"),
    [
        (ql.QuadraticClassifier(), X, TWO),
        (ql.QuadraticClassifier(rank=2), X, THREE),
        (ql.QuadraticClassifier(loss="hinge", penalty="frobenius"), X, Y > 0),
        (ql.QuadraticClassifier(degree=1), X, THREE * 1.0),
        (ql.QuadraticClassifier(degree=3), X, THREE),
        (ql.QuadraticClassifier(alpha=1e6), X, THREE),
        (ql.QuadraticClassifier(), X[:3], [0, 1, 0]),
        (ql.QuadraticRegressor(degree=4), X, Y),
        (ql.QuadraticRegressor(degree=3, homogeneous=True, preprocess=None), T, Y),
        (ql.QuadraticRegressor(preprocess=None), T, Y),
        (ql.QuadraticBoostingClassifier(), X, TWO),
        (ql.QuadraticClassifierCV(alphas=2, cv=2, whitenings=(0.5,)), X, TWO),
        (ql.MatrixClassifier(), MATRICES, TWO),
        (ql.MatrixClassifier(alpha=1e6), MATRICES, TWO),
        (ql.Whitener(), X, None),
        (ql.Whitener(strength=0), X, None),
    ],
    ids=lambda value: repr(value) if hasattr(value, "fit") else "",
)
def test_onnxruntime_gives_our_outputs(model, rows, y):
    if y is not None:
        model.set_params(tol=1e-2)
    model.fit(rows, y)
    for dtype, tolerance in [("float64", 1e-10), ("float32", 1e-4)]:
        outputs = run(ql.to_onnx(model, dtype=dtype), X=rows.astype(dtype))
        assert ("probabilities" in outputs) == hasattr(model, "predict_proba")
        assert ("scores" in outputs) == hasattr(model, "decision_function")
        assert_same(outputs, model, rows, tolerance)


def test_a_table_model_brings_its_encoding(tmp_path):
    rng = np.random.default_rng(0)
    cities = rng.choice(["New York", "Köln", "a.b", "Straße", "l'Aquila"], 120).astype(object)
    cities[:3], cities[3] = "", "Rare"
    frame = pd.DataFrame(
        {
            "city": cities,
            "id": np.arange(120),
            "x": np.where(T[:, 3] > 1, np.nan, X[:, 0]),
            "doors": rng.choice(["2", "2.5", "007", "more", "NA"], 120),
            'a"b': X[:, 1],
            "pet": rng.choice(["cat", "dog"], 120),
        }
    )
    encoder = ql.TableEncoder(categorical=["doors"])
    model = ql.TableModel(ql.QuadraticClassifier(tol=1e-2), encoder=encoder).fit(frame, TWO)
    new = frame.copy()
    new.loc[:9, "city"] = [
        *(" new\xa0 YORK ", "KÖLN", "Ko\u0308ln", "axb", "STRASSE", "L\u2019Aquila"),
        *("n/a", " ", "Rare", "New York City"),
    ]
    new.loc[:7, "doors"] = ["2.0", "2,00", "2,000", "2,5", "2.50", "7", "NaN", "MORE"]
    new.loc[:1, "pet"] = ["", "fish"]
    ql.to_onnx(model, tmp_path / "m.onnx", dtype="float64")
    exported = onnx.load(tmp_path / "m.onnx")
    metadata = {entry.key: json.loads(entry.value) for entry in exported.metadata_props}
    assert metadata == {
        "columns": {"X": ["x", 'a"b'], "categories": ["city", "doors", "pet"]},
        "classes": ["007", "Köln"],
    }
    inputs = {name: new[columns].to_numpy() for name, columns in metadata["columns"].items()}
    assert_same(run(exported, **inputs), model, new, 1e-10)
    assert_same(run(ql.to_onnx(model.encoder_, dtype="float64"), **inputs), model.encoder_, new, 0)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.text("aB0 .,-'\\|([*$?é", max_size=4), min_size=8, max_size=8), st.booleans())
def test_any_level_is_matched_as_text(cells, case_sensitive):
    encoder = ql.TableEncoder(categorical=[0], case_sensitive=case_sensitive)
    encoder.fit([[cell] for cell in [*cells[:5], "yes", "no"] * 2 + ["rare"]])
    rows = np.array([[cell] for cell in cells + [f" {c.swapcase()}" for c in cells]], object)
    assert_same(run(ql.to_onnx(encoder), categories=rows), encoder, rows, 0)


def test_a_wide_sparse_model_stays_factored():
    rows = sparse.random_array((60, 5000), density=0.002, rng=0, format="csr")
    model = ql.TableModel(ql.QuadraticClassifier(tol=0.1, rank=2)).fit(rows, TWO[:60])
    exported = ql.to_onnx(model)
    assert exported.ByteSize() < 40 * 5000
    assert_same(run(exported, X=rows.toarray().astype("float32")), model, rows, 1e-4)


def test_float32_is_not_used_in_silence_where_it_cannot_serve():
    stamps = X + np.array([1.7e9, 0, 0, 0])
    model = ql.QuadraticRegressor(tol=1e-2).fit(stamps, Y)
    with pytest.warns(UserWarning, match="variation in 'x0'"):
        ql.to_onnx(model)
    assert_same(run(ql.to_onnx(model, dtype="float64"), X=stamps), model, stamps, 1e-9)
    with pytest.raises(ValueError, match="too large for float32"):
        ql.to_onnx(model.fit(X * 1e60, Y))


def test_refusals(monkeypatch):
    with pytest.raises(NotFittedError):
        ql.to_onnx(ql.QuadraticClassifier())
    with pytest.raises(ValueError, match="not a LogisticRegression"):
        ql.to_onnx(ql.TableModel(LogisticRegression()).fit(T, TWO))
    with pytest.raises(ValueError, match="dtype must be"):
        ql.to_onnx(ql.Whitener().fit(X), dtype="float16")
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "quadlearn.export.onnx.graph")
    with pytest.raises(ImportError, match=r'pip install "\.\[onnx\]"'):
        ql.to_onnx(ql.Whitener().fit(X))
