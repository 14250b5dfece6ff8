"""An offset is added to the score, in every estimator and on every route."""

import cvxpy as cp
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from scipy.special import expit, softmax
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import quadlearn as ql
from tests.exported import onnx_outputs

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(-1, 1, (1500, 2)), columns=["a", "b"])
# The offset shares a column's effect, so a fit that ignored it would count that twice.
OFFSET, TRUTH = (2 * X.a + RNG.normal(size=1500) + 3).to_numpy(), (X.b - 3).to_numpy()
CLASSES = RNG.random(1500) < expit(TRUTH + OFFSET)
TARGETS = {
    "identity": TRUTH + OFFSET + RNG.normal(size=1500) / 3,
    "log": np.exp(TRUTH + OFFSET) * RNG.gamma(8, 1 / 8, 1500),
}
CLASSIFIERS = [
    ql.QuadraticClassifier(),
    ql.QuadraticClassifierCV(alphas=4, cv=2, scoring="neg_log_loss"),
    ql.QuadraticBoostingClassifier(radius=3),
    ql.TableModel(ql.QuadraticClassifier(degree=1)),
    ql.QuadraticGAMClassifier(),
    ql.QuadraticGAMClassifier(cv=3, scoring="neg_log_loss", class_weight="balanced"),
]


@pytest.mark.parametrize("estimator", CLASSIFIERS)
def test_a_classifier_learns_what_the_offset_leaves(estimator):
    model = clone(estimator).fit(X, CLASSES, offset=OFFSET)
    own = model.decision_function(X, offset=0)
    assert np.abs(own - TRUTH).mean() < 0.35
    np.testing.assert_allclose(model.predict_proba(X, offset=OFFSET)[:, 1], expit(own + OFFSET))
    assert model.score(X, CLASSES, offset=OFFSET) == np.mean((own + OFFSET > 0) == CLASSES)
    assert getattr(model, "best_score_", 0) > -0.55
    shares = model.contributions(X, offset=OFFSET)
    np.testing.assert_allclose(
        shares.baselines + shares.values.sum(axis=1), own + OFFSET, atol=1e-9
    )
    with pytest.warns(UserWarning, match="fitted with an offset, and none was given"):
        model.predict(X)


@pytest.mark.parametrize("kind", [ql.QuadraticRegressor, ql.QuadraticGAMRegressor])
@pytest.mark.parametrize(
    "loss", ["squared_error", "huber", "quantile", "poisson", "gamma", "tweedie"]
)
def test_a_regressor_does_too(kind, loss):
    is_log = loss in ("poisson", "gamma", "tweedie")
    model = kind(loss=loss, tol=1e-3).fit(
        X, TARGETS["log" if is_log else "identity"], offset=OFFSET
    )
    predictions = model.predict(X, offset=OFFSET)
    assert np.abs((np.log(predictions) if is_log else predictions) - OFFSET - TRUTH).mean() < 0.08
    assert not hasattr(model, "has_exposure_")


def test_an_offset_and_an_exposure_add_up_also_in_the_file_and_in_onnx(tmp_path):
    y, exposure = TARGETS["log"], np.linspace(0.5, 2, len(X))
    both = {"exposure": exposure, "offset": OFFSET - np.log(exposure)}
    ql.save(ql.QuadraticGAMRegressor(loss="auto").fit(X, y, **both), tmp_path / "model.quad")
    model = ql.load(tmp_path / "model.quad")
    expected = (
        ql.QuadraticGAMRegressor(loss="poisson").fit(X, y, offset=OFFSET).predict(X, offset=OFFSET)
    )
    np.testing.assert_allclose(model.predict(X, **both), expected, rtol=1e-3)
    np.testing.assert_allclose(
        onnx_outputs(model, X, **both)["prediction"], model.predict(X, **both)
    )


@pytest.mark.parametrize("kind", [ql.QuadraticClassifier, ql.QuadraticGAMClassifier])
def test_many_classes_have_an_offset_each(kind):
    offsets = 2 * np.random.default_rng(1).normal(size=(1500, 3)) + [5, 0, 0]
    truth = softmax(offsets + np.c_[X.a - 5, X.b, 0 * X.a], axis=1)
    y = (np.random.default_rng(2).random((1500, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    model = kind().fit(X, y, offset=offsets)
    chances = model.predict_proba(X, offset=offsets)
    assert np.abs(chances - truth).mean() < 0.025
    np.testing.assert_allclose(onnx_outputs(model, X, offset=offsets)["probabilities"], chances)
    for wrong in (lambda: kind().fit(X, y, offset=OFFSET), lambda: model.predict(X, offset=OFFSET)):
        with pytest.raises(ValueError, match=r"shape \(n_samples, 3\)"):
            wrong()


@pytest.mark.parametrize(
    "estimator", [ql.QuadraticClassifier(tol=1e-7), ql.QuadraticGAMClassifier(tol=1e-7)]
)
def test_streamed_and_dask_fits_are_the_fit_in_memory(estimator, tmp_path):
    expected = (
        ql.TableModel(estimator).fit(X, CLASSES, offset=OFFSET).predict_proba(X, offset=OFFSET)
    )
    (frame := X.assign(y=CLASSES, old=OFFSET)).to_parquet(
        tmp_path / "rows.parquet", row_group_size=400
    )
    streamed = ql.fit_out_of_core(estimator, tmp_path / "rows.parquet", "y", offset="old")
    np.testing.assert_allclose(streamed.predict_proba(frame), expected, atol=2e-3)
    rows, offsets = da.from_array(X.to_numpy(), (400, 2)), da.from_array(OFFSET, 500)
    with Client(processes=False, n_workers=1, threads_per_worker=1, dashboard_address=None):
        spread = clone(estimator).fit(rows, da.from_array(CLASSES, 300), offset=offsets)
        np.testing.assert_allclose(
            spread.predict_proba(rows, offset=offsets).compute(), expected, atol=2e-3
        )


def test_it_goes_through_pipelines_folds_and_certify():
    pipeline = make_pipeline(StandardScaler(), ql.QuadraticGAMClassifier())
    certificate = ql.certify(pipeline, X, CLASSES, offset=OFFSET)
    assert certificate.bound < 0.32
    model = ql.certify(
        pipeline[-1], X, CLASSES, offset=OFFSET, min_precision=0.7, coverage=0.8
    ).model
    assert model.predict_set(X, offset=OFFSET)[np.arange(1500), 1 * CLASSES].mean() > 0.8
    assert CLASSES[model.predict(X, offset=OFFSET)].mean() > 0.7
    with config_context(enable_metadata_routing=True):
        pipeline[-1].set_fit_request(offset=True).set_score_request(offset=True, sample_weight=True)
        assert cross_val_score(pipeline, X, CLASSES, cv=2, params={"offset": OFFSET}).min() > 0.73


@pytest.mark.parametrize(
    ("offset", "message"),
    [
        (OFFSET[:9], r"shape \(9,\)"),
        (np.r_[np.nan, OFFSET[1:]], "finite number; row 0"),
        ("a", "must hold numbers"),
        (1e3 + OFFSET, "is a logarithm"),
    ],
)
def test_a_wrong_offset_is_refused(offset, message):
    with pytest.raises(ValueError, match=message):
        ql.QuadraticGAMRegressor(loss="gamma").fit(X, TARGETS["log"], offset=offset)


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_the_plain_fit_agrees_with_cvxpy(loss):
    rows, y, offsets = X.to_numpy()[:150], CLASSES[:150], OFFSET[:150]
    model = ql.QuadraticClassifier(loss=loss, alpha=0.02, preprocess=None, tol=1e-6)
    model.fit(rows, y, offset=offsets)
    Z, A = np.c_[rows, np.ones(150)], cp.Variable((3, 3), symmetric=True)
    margins = cp.multiply(
        2 * y - 1, cp.sum(cp.multiply(Z @ A, Z), axis=1) + offsets + model.offset_[0]
    )
    losses = cp.logistic(-margins) if loss == "logistic" else cp.pos(1 - margins)
    best = cp.Problem(cp.Minimize(cp.mean(losses) + 0.02 * cp.normNuc(A))).solve(solver="CLARABEL")
    assert model.objective_ == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize(
    ("offset", "kind"), [(expit(OFFSET - 3), "probabilities"), (600 - 30 * OFFSET, "points")]
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_offset_that_is_no_log_odds_is_a_warning(offset, kind):
    with pytest.warns(UserWarning, match=f"as {kind} do"):
        ql.QuadraticClassifier(degree=1).fit(X, CLASSES, offset=offset)
