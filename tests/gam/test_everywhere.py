"""The GAM in ONNX, certificates, diagnoses, row blocks and scikit-learn's checks."""

import numpy as np
import pytest
from onnxruntime import InferenceSession
from sklearn.utils.estimator_checks import parametrize_with_checks

import quadlearn as ql
from quadlearn.bounds.one_form import as_one_form
from quadlearn.linalg.streams import stream

PINNED = {"penalty": "nuclear", "alpha": 1e-3, "smoothing": 1e-3}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("n_classes", "degree"), [(0, 2), (2, 1), (3, 2), (0, 3), (2, 4)])
def test_onnx_goes_from_raw_columns(table, n_classes, degree, dtype):
    X, y = table(120)
    X["flat"], X["kind"] = 7.0, np.where(y > 1, "a", None)
    kind = ql.QuadraticGAMClassifier if n_classes else ql.QuadraticGAMRegressor
    y = np.digitize(y, [0.5, 1.5][: n_classes - 1]) if n_classes else y
    model = kind(**PINNED | {"alpha": 0.01}, degree=degree, tol=1e-2).fit(X, y)
    new = table(40, seed=1)[0].assign(flat=[7, 8, np.nan, 6] * 10, kind=["a", "", "b", "A "] * 10)
    new.loc[:3, "hour"], new.loc[4:5, "city"] = [np.nan, -1e30, 1e30, 0], ["Lima", ""]
    session = InferenceSession(ql.to_onnx(model, dtype=dtype).SerializeToString())
    inputs = {
        "X": new[["hour", "income", "flat"]].to_numpy(dtype),
        "categories": new[["city", "kind"]].to_numpy(object),
    }
    found = session.run(["probabilities" if n_classes else "prediction"], inputs)[0]
    expected = model.predict_proba(new) if n_classes else model.predict(new)
    np.testing.assert_allclose(found, expected, atol=1e-4 if dtype == "float32" else 1e-10)


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
def test_one_form_gives_the_same_scores(table, penalty):
    X, y = table(200)
    model = ql.QuadraticGAMClassifier(**PINNED | {"penalty": penalty}).fit(
        X, np.digitize(y, [0, 1.5])
    )
    new = table(50, seed=1)[0]
    new.loc[0, "city"], new.loc[1, "hour"] = "Lima", np.nan
    features, spectral = as_one_form(model._model, model._problem[1].design.rotated)
    rows = features.rows(model._rows(new))
    scores = spectral.dense(features.space).scores(rows).T + model.offset_
    np.testing.assert_allclose(scores, model.decision_function(new), atol=1e-7)


@pytest.mark.parametrize("method", ["holdout", "disagreement", "pac_bayes", "margin"])
def test_every_certificate_holds_and_is_saved(table, method, tmp_path):
    def rows(seed):
        X = table(3000, seed)[0].round({"hour": 0}).drop(columns="income")
        return X, (X.hour > 12) == (X.city == "Oslo")

    (X, y), (X_new, y_new) = rows(0), rows(1)
    unlabeled = X_new if method == "disagreement" else None
    with pytest.warns(UserWarning, match="rows are"):
        certificate = ql.certify(
            ql.QuadraticGAMClassifier(cv=2), X, y, method=method, unlabeled=unlabeled
        )
    assert 1 - certificate.model.score(X_new, y_new) <= certificate.bound < certificate.baseline
    ql.save(certificate, tmp_path / "m")
    assert ql.load(tmp_path / "m").certificate_ == certificate


def test_the_margin_bound_keeps_what_the_uncertified_rows_chose(table):
    X, y = table(300)
    changed = X.copy()
    certified = ql.guarantees.splitting.split_rows(300, 0.8, stream("split", 0))[1]
    changed.loc[certified, "hour"] += 0.05
    first, second = (
        ql.certify(
            ql.QuadraticGAMRegressor(cv=2), rows, y, method="margin", y_range=(-4, 5)
        ).model.estimator_
        for rows in (X, changed)
    )
    np.testing.assert_array_equal(
        first._model.low_rank.features.projection, second._model.low_rank.features.projection
    )
    assert (first.alpha_, first.smoothing_) == (second.alpha_, second.smoothing_)
    assert first.objective_ != second.objective_
    with pytest.raises(ValueError, match="degrees 1 and 2"):
        ql.certify(ql.QuadraticGAMClassifier(degree="auto"), X, y > 0, method="margin")


def test_a_diagnosis_of_the_coordinates_is_blind_to_a_wrong_cell(table):
    X = table()[0]
    clean = ql.diagnose(X, curves=True).intrinsic_dimensions["raw"]
    X.loc[0, "hour"] = 1e9
    assert ql.diagnose(X, curves=True).intrinsic_dimensions["raw"] == pytest.approx(clean, rel=0.02)


def test_row_blocks_give_the_fit_in_memory(table, tmp_path):
    X, y = table(2000)
    X.assign(y=y).to_parquet(tmp_path / "t.parquet")
    model = ql.QuadraticGAMRegressor(**PINNED)
    streamed = ql.fit_out_of_core(model, tmp_path / "t.parquet", "y")
    assert streamed.objective_ == pytest.approx(model.fit(X, y).objective_, rel=1e-3)
    np.testing.assert_allclose(streamed.predict(X), model.predict(X), atol=0.05)


def test_a_dask_frame_is_searched_on_a_sample_and_fitted_in_place(table, tune):
    import dask.dataframe as dd
    from distributed import Client

    tune(chosen_rows=400)
    X, y = table(1500)
    with Client(processes=False, n_workers=1, threads_per_worker=1, dashboard_address=None):
        rows = dd.from_pandas(X.assign(y=y), npartitions=2)
        model = ql.QuadraticGAMRegressor(penalty="frobenius", tol=1e-2).fit(rows[list(X)], rows.y)
        np.testing.assert_allclose(model.predict(rows[list(X)]).compute(), model.predict(X))
    assert model.score(*table(seed=1)) > 0.94


@parametrize_with_checks(
    [
        ql.QuadraticGAMClassifier(cv=2, penalty="frobenius", smoothing=0.01),
        ql.QuadraticGAMRegressor(**PINNED | {"alpha": 0.1}),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
