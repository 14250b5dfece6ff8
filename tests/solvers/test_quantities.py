"""Log links, quantiles and the robust losses, against CVXPY, scikit-learn and planted truths."""

import cvxpy as cp
import numpy as np
import pytest
from onnxruntime import InferenceSession
from scipy.optimize import minimize_scalar
from scipy.stats import norm
from sklearn.linear_model import TweedieRegressor

import quadlearn as ql
from quadlearn import QuadraticGAMRegressor, QuadraticRegressor, QuadraticRegressorCV
from quadlearn.io.batches import Batch
from quadlearn.linalg.parts import LocalParts
from quadlearn.optim.fitting.quantities import BatchQuantities
from quadlearn.optim.problem.losses.tweedie import Tweedie
from tests.oracle import assert_optimal, half_deviance, small_table

LOSSES = [
    {"loss": "poisson"},
    {"loss": "gamma"},
    {"loss": "tweedie", "power": 1.2},
    {"loss": "tweedie", "power": 1.9},
    {"loss": "quantile"},
    {"loss": "quantile", "quantile": 0.9},
]
FORMS = [
    {"alpha": 0.05},
    {"alpha": 0.05, "penalty": "frobenius"},
    {"alpha": 0.05, "degree": 1},
    {"radius": 0.7},
    {"alpha": 0.05, "homogeneous": True},
]


def amounts(loss, seed=0):
    X, y, weights = small_table(0, seed)
    y = 7 * np.exp((y - y.mean()) / y.std() / 1.5)
    return X, y if loss == "gamma" else np.where(y < 4, 0, y), weights


def claims(n, seed=0):
    rng = np.random.default_rng([3, seed])
    X, years = rng.uniform(-1, 1, (n, 3)), rng.uniform(0.1, 4, n)
    rates = np.exp(X[:, 0] * X[:, 1] + 0.5 * X[:, 2])
    return X, rng.poisson(rates * years), years, rates


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_every_problem_agrees_with_cvxpy(loss, form):
    X, y, weights = amounts(loss["loss"])
    model = QuadraticRegressor(preprocess=None, **loss, **form).fit(X, y, weights)
    assert_optimal(model, X, y, weights)


@pytest.mark.parametrize("power", [1, 1.001, 1.5, 1.999, 2])
def test_the_conjugate_is_the_supremum(power):
    loss, rng = Tweedie(power), np.random.default_rng(0)
    y = rng.lognormal(0, 3, (1, 12)) * (np.arange(12) % 3 > 0 if power < 2 else 1)
    derivatives = loss.evaluate(rng.normal(0, 3, y.shape), y, None)[1] * rng.uniform(
        0.5, 1, y.shape
    )
    for t, target, ours in zip(derivatives[0], y[0], loss.conjugate(derivatives, y), strict=True):

        def slack(f, t=t, target=target):
            return loss.value(np.array([[f]]), np.array([[target]]))[0] - t * f

        best = minimize_scalar(
            slack, bounds=(-2000, 25) if not target else (-25, 25), options={"xatol": 1e-10}
        )
        assert ours == pytest.approx(-best.fun, rel=1e-7, abs=1e-8)


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("gamma", 2), ("tweedie", 1.5)])
def test_a_linear_model_is_scikit_learns(loss, power):
    X, y, weights = amounts(loss)
    settings = {"degree": 1, "alpha": 0.1, "homogeneous": True, "preprocess": None, "tol": 1e-11}
    ours = QuadraticRegressor(loss=loss, **settings).fit(X, y, weights)
    theirs = TweedieRegressor(power=power, alpha=0.1, link="log", fit_intercept=False, tol=1e-11)
    np.testing.assert_allclose(ours.predict(X), theirs.fit(X, y, weights).predict(X), rtol=1e-4)


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("gamma", 2), ("tweedie", 1.5)])
def test_an_exposure_is_an_offset_of_its_logarithm(loss, power):
    (X, y, weights), years = amounts(loss), np.random.default_rng(1).uniform(1, 50, 60)
    model = QuadraticRegressor(loss=loss, degree=1, alpha=0.1, preprocess=None, tol=1e-9)
    model.fit(X, y, weights, exposure=years)
    w = cp.Variable(4)
    scores = np.c_[X, np.ones(60)] @ w + model.offset_[0] + np.log(years)
    objective = weights @ half_deviance(scores, y, power) / weights.sum() + 0.05 * cp.sum_squares(w)
    assert model.objective_ == pytest.approx(cp.Problem(cp.Minimize(objective)).solve("CLARABEL"))
    np.testing.assert_allclose(model.predict(X, exposure=years), np.exp(scores.value), rtol=1e-3)


@pytest.mark.parametrize("kind", [QuadraticRegressor, QuadraticRegressorCV, QuadraticGAMRegressor])
def test_planted_rates_are_recovered_saved_and_exported(kind, tmp_path):
    X, y, years, rates = claims(6000)
    ql.save(kind(loss="poisson").fit(X, y, exposure=years), tmp_path / "m")
    model = ql.load(tmp_path / "m")
    assert np.mean(abs(model.predict(X) / rates - 1)) < 0.06
    assert model.score(X, y, exposure=years) > model.score(X, y) + 0.3
    session = InferenceSession(ql.to_onnx(model, dtype="float64").SerializeToString())
    means = session.run(["prediction"], {"X": X, "exposure": years})[0]
    np.testing.assert_allclose(means, years * model.predict(X))


def test_merged_rows_keep_their_exposures():
    X, y, years, _ = claims(80)
    once = QuadraticRegressor(loss="poisson").fit(X, y, np.full(80, 2), exposure=years)
    twice = QuadraticRegressor(loss="poisson").fit(
        *(np.r_[a, a] for a in (X, y)), exposure=np.r_[years, years]
    )
    np.testing.assert_allclose(once.predict(X), twice.predict(X))


@pytest.mark.parametrize("kind", [QuadraticRegressorCV, QuadraticGAMRegressor])
@pytest.mark.parametrize("level", [0.1, 0.9])
def test_a_fitted_quantile_covers_its_share_of_new_rows(kind, level):
    rng = np.random.default_rng(5)
    X = rng.uniform(-1, 1, (12_000, 2))
    spreads = 0.1 + X[:, 0] ** 2
    y = X[:, 0] * X[:, 1] + spreads * rng.normal(size=12_000)
    model = kind(loss="quantile", quantile=level).fit(X[:2000], y[:2000])
    predictions = model.predict(X[2000:])
    assert np.mean(y[2000:] <= predictions) == pytest.approx(level, abs=0.025)
    assert np.mean(abs(predictions - (X[:, 0] * X[:, 1] + spreads * norm.ppf(level))[2000:])) < 0.1


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_no_score_overflows(dtype):
    X, y, *_ = claims(500)
    model, far = (
        QuadraticRegressor(loss="poisson").fit(X, y),
        np.array([[1e4, 1e4, 0], [1e4, -1e4, 0]]),
    )
    session = InferenceSession(ql.to_onnx(model, dtype=dtype).SerializeToString())
    with pytest.warns(UserWarning, match="outside the training range"):
        means = [
            model.predict(far, exposure=[1e300, 1]),
            session.run(None, {"X": far.astype(dtype)})[0],
        ]
    assert np.isfinite(means).all()
    assert np.min(means) > 0


@pytest.mark.parametrize("kind", [QuadraticRegressor, QuadraticRegressorCV, QuadraticGAMRegressor])
@pytest.mark.parametrize(
    ("loss", "target", "years", "message"),
    [
        ("poisson", -1, 1, "0 or more; row 7 has -1"),
        ("gamma", 0, 1, "above 0; row 7 has 0"),
        ("tweedie", 1, 0, "above 0 where the target is; row 7 has 0"),
        ("poisson", 1, np.nan, "row 7 has nan"),
        ("huber", 1, 1, "an exposure needs one of"),
    ],
)
def test_a_bad_row_is_named(kind, loss, target, years, message):
    X, y, exposure = claims(20)[0], np.ones(20), np.ones(20)
    y[7], exposure[7] = target, years
    with pytest.raises(ValueError, match=message):
        kind(loss=loss).fit(X, y, exposure=exposure)


def test_a_bad_row_of_no_weight_is_absent():
    X, y, years, _ = claims(300)
    clean = QuadraticRegressor(loss="poisson").fit(X[1:], y[1:], exposure=years[1:])
    y[0], years[0] = -5, 0
    model = QuadraticRegressor(loss="poisson").fit(X, y, np.arange(300) > 0, exposure=years)
    np.testing.assert_allclose(model.predict(X), clean.predict(X))


@pytest.mark.parametrize("kind", [QuadraticRegressor, QuadraticRegressorCV, QuadraticGAMRegressor])
@pytest.mark.parametrize("loss", ["huber", "quantile"])
@pytest.mark.parametrize(("count", "wrong"), [(1, 999_999), (40, -1e200)])
def test_wrong_targets_do_a_robust_loss_no_harm(kind, loss, count, wrong):
    rng = np.random.default_rng(5)
    X = rng.uniform(-2, 2, (800, 3))
    truth = X[:, 0] * X[:, 1] + 0.5 * X[:, 2]
    y = np.r_[np.full(count, wrong), truth[count:] + 0.1 * rng.normal(size=800 - count)]
    assert kind(loss=loss).fit(X, y).score(X, truth) > 0.97


def test_a_quantile_over_batches_is_numpys():
    rng = np.random.default_rng(0)
    for level in rng.random(20):
        y, weights = rng.standard_cauchy(90).round(1), rng.integers(0, 4, 90) * 1.0
        batches = LocalParts([Batch(None, y[k::3], weights[k::3]) for k in range(3)])
        expected = np.quantile(y, level, weights=weights, method="inverted_cdf")
        assert BatchQuantities(batches).quantile_of(lambda v: v, level) == expected


def test_auto_takes_a_log_link_only_where_it_predicts_better():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (1500, 5))
    product, total = (
        rng.poisson(np.exp(X.sum(axis=1) * 1.5)),
        (X**12).sum(axis=1) + 0.01 * rng.random(1500),
    )
    fits = [QuadraticGAMRegressor(loss="auto").fit(X, y) for y in (product, total, -product)]
    assert [fit.loss_ for fit in fits] == ["poisson", "squared_error", "squared_error"]
    assert [fit.link_errors_ is None for fit in fits] == [False, False, True]


@pytest.mark.parametrize("level", [0.05, 0.5, 0.9])
@pytest.mark.parametrize("ties", [False, True])
def test_a_quantile_gap_is_true_where_the_model_is_about_to_be_empty(level, ties):
    X, y, _ = small_table(0, n=101)
    y = y.clip(np.quantile(y, 0.6)) if ties else y
    model = QuadraticRegressor(loss="quantile", quantile=level, preprocess=None, alpha=1e9)
    top = model.fit(X, y).alpha_max_
    for share in (1, 0.9, 0.7, 0.5):
        assert_optimal(model.set_params(alpha=share * top).fit(X, y), X, y)
