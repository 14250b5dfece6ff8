"""Long tables take shortcuts: codes for indicators, coded text, and a table of whole numbers."""

import numpy as np
import pandas as pd
import pytest

import quadlearn as ql
from quadlearn.cli import main
from quadlearn.io.frames import as_table

pytestmark = pytest.mark.filterwarnings("ignore::quadlearn.TableWarning")


def rows(n, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({f"c{k}": rng.choice(k, n).astype(str) for k in (2, 3, 7, 25)}).radd("v")
    frame["moment"] = 1.7e12 + rng.normal(size=n)
    frame["age"] = rng.integers(-5, 60, n)
    frame.loc[rng.random(n) < 0.1, "c7"] = None
    y = (frame.c2 == "v1") * frame.age / 30 + (frame.c3 == "v0") * (frame.moment - 1.7e12)
    return frame, y.to_numpy() + rng.normal(size=n) / 5


def new_rows():
    frame, _ = rows(12_000, seed=1)
    frame.loc[::50, "c3"], frame.loc[::70, "c25"], frame.loc[::90, "c2"] = "new", "newer", None
    frame.loc[::110, "age"] = 200
    return frame


@pytest.mark.parametrize(
    "model",
    [
        ql.TableModel(ql.QuadraticRegressor()),
        ql.TableModel(ql.QuadraticRegressor(degree=1)),
        ql.TableModel(ql.QuadraticRegressor(alpha=1e9)),
        ql.TableModel(
            ql.QuadraticRegressor("frobenius", degree=3), encoder=ql.TableEncoder(drop=["c25"])
        ),
        ql.TableModel(ql.QuadraticClassifier(alpha=0.02)),
        ql.QuadraticGAMRegressor(degree=2, penalty="nuclear", alpha=0.01, smoothing=0.01),
    ],
    ids=["quadratic", "linear", "empty", "cubic", "classes", "curved"],
)
def test_many_rows_score_as_they_do_in_small_batches(model):
    (X, y), new = rows(600), new_rows()
    classifies = hasattr(model, "predict_proba")
    model.fit(X, np.digitize(y, [0, 1]) if classifies else y)
    score = model.predict_proba if classifies else model.predict
    in_batches = np.concatenate([score(new[start : start + 400]) for start in range(0, 2000, 400)])
    np.testing.assert_allclose(score(new)[:2000], in_batches, atol=1e-9)


def test_positions_score_as_their_one_hot_features_do():
    model, new = ql.TableModel(ql.QuadraticRegressor()).fit(*rows(600)), new_rows()
    of_features = model.estimator_.predict(model.encoder_.transform(new))
    np.testing.assert_allclose(model.predict(new), of_features, atol=1e-8)


def test_text_that_repeats_is_coded_and_reads_the_same():
    new = new_rows().astype({"c7": "string[pyarrow]"})
    column = as_table(pd.concat([new[:5000], new[5000:]])).column("c7")
    assert column.codes is not None
    assert column.tolist() == new.c7.fillna("").tolist()


def test_an_overflow_among_many_rows_names_its_cell(tmp_path, capsys):
    ql.save(ql.TableModel(ql.QuadraticRegressor()).fit(*rows(600)), tmp_path / "model")
    new = new_rows().astype({"age": float})
    new.loc[7000, "age"] = 1e200
    new.to_csv(tmp_path / "new.csv", index=False)
    assert main(["predict", str(tmp_path / "model"), str(tmp_path / "new.csv")])
    assert "line 7002" in capsys.readouterr().err
