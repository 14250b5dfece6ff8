"""Awkward tables get a right answer, and bad ones an error that names the cause."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from benchmarks.data import planted
from benchmarks.workloads import decaying
from quadlearn import (
    MatrixClassifier,
    QuadraticBoostingClassifier,
    QuadraticClassifier,
    QuadraticClassifierCV,
    QuadraticRegressor,
    Whitener,
)
from quadlearn.estimators import inputs
from tests.oracle import small_table

VARIANTS = {
    "default": {},
    "raw": {"preprocess": None},
    "whitened": {"preprocess": Whitener(1, ridge=0)},
    "frobenius": {"penalty": "frobenius"},
    "hinge": {"loss": "hinge"},
    "ball": {"radius": 20.0},
    "refit": {"rank": 3},
}


def awkward(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 4))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    if name == "two rows":
        return np.array([[100_000.1, 0.0], [100_000.1, 1.0]]), np.array([0, 1])
    if name == "dead columns":
        return np.c_[X, np.zeros(120), np.full(120, 0.7), X[:, :2]], y
    if name == "more columns than rows":
        return rng.normal(size=(20, 300)), y[:20]
    if name == "a class on a line":
        return np.where(y[:, None], X[:, :1] * [1, 2, -1, 0.5], X), y
    if name == "a class of one row":
        return X, np.r_[2, y[1:]]
    if name == "separable":
        return X + 8 * y[:, None], y
    assert name == "nearly singular"
    rotation = np.linalg.qr(rng.normal(size=(4, 4)))[0]
    return X * [1, 0.7, 1e-5, 1e-9] @ rotation, y


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    "name",
    [
        "dead columns",
        "more columns than rows",
        "a class on a line",
        "a class of one row",
        "separable",
        "nearly singular",
    ],
)
def test_awkward_tables_are_fitted_well_cold_and_warm(name, variant):
    X, y = awkward(name)
    model = QuadraticClassifier(warm_start=True, **VARIANTS[variant])
    for _ in range(2):
        model.fit(X, y)
        assert model.converged_
        assert np.isfinite(model.decision_function(X)).all()
        assert model.score(X, y) >= 0.85


@pytest.mark.parametrize("variant", sorted(set(VARIANTS) - {"raw"}))
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_two_rows_with_a_large_constant(dtype, variant):
    X, y = awkward("two rows")
    model = QuadraticClassifier(**VARIANTS[variant]).fit(X.astype(dtype), y)
    assert model.converged_
    assert model.predict(X.astype(dtype)).tolist() == [0, 1]


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
def test_rows_that_say_nothing_give_the_null_model(penalty):
    model = QuadraticClassifier(penalty).fit(np.full((10, 3), 0.1), [0] * 7 + [1] * 3)
    assert (model.alpha_max_, model.relative_gap_, model.rank_.tolist()) == (0, 0, [0])
    np.testing.assert_allclose(model.predict_proba(np.eye(3)), [[0.7, 0.3]] * 3)
    assert model.transform(np.eye(3)).shape == (3, 0)


@pytest.mark.parametrize("n", [150, 6000])
@pytest.mark.parametrize(
    ("dtype", "units", "origins"),
    [
        ("float64", [1e-150, -1e150, 3, 1], [0, 1e152, 1e9, -1e5]),
        ("float32", [2.0**-60, -(2.0**60), 4, 1], [0, 2.0**65, 2.0**18, -(2.0**16)]),
    ],
)
def test_units_and_origins_do_not_change_predictions(n, dtype, units, origins):
    X, y, _ = small_table(3, n=n, d=4)
    X = np.round(X * 64) / 64  # So that float32 holds the moved values exactly.
    moved = (X * units + origins).astype(dtype)
    expected = QuadraticClassifier(tol=1e-7).fit(X, y).predict_proba(X)
    found = QuadraticClassifier(tol=1e-7).fit(moved, y).predict_proba(moved)
    np.testing.assert_allclose(found, expected, atol=2e-4)


@pytest.mark.parametrize("loss", ["squared_error", "huber"])
@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1e12, 1e200])
def test_the_targets_unit_only_scales_predictions(unit, penalty, loss):
    X, y, _ = small_table(0)
    model = QuadraticRegressor(penalty, loss=loss, tol=1e-9)
    expected = model.fit(X, y).predict(X)
    np.testing.assert_allclose(model.fit(X, y * unit).predict(X) / unit, expected, atol=1e-3)


@pytest.mark.parametrize("constant", [0.0, 0.1, -3e20])
def test_a_constant_target_is_predicted_exactly(constant):
    X, _, weights = small_table(0)
    model = QuadraticRegressor(rank=1).fit(X, np.full(len(X), constant), weights)
    assert model.relative_gap_ == 0
    assert (model.predict(X) == constant).all()


def test_predict_is_the_arg_max_of_probabilities_even_when_they_round_to_a_tie():
    model = QuadraticClassifier(degree=1, homogeneous=True, preprocess=None)
    model.fit([[-1.0], [1.0]], ["a", "b"])
    X = np.array([[0], [1e-300], [-1e-300], [1e-17], [1e-3], [1e100], [-1e100]])
    assert (model.predict(X) == model.classes_[model.predict_proba(X).argmax(axis=1)]).all()
    assert np.isfinite(model.predict_log_proba(X)).all()


def test_a_warm_start_from_an_unrelated_fit_reaches_the_same_optimum():
    X, y, _ = small_table(3)
    cold = QuadraticClassifier(preprocess=None).fit(X, y)
    warm = QuadraticClassifier(preprocess=None, warm_start=True)
    for other_X, other_y in [(X * 1e-4, y), (X[:, :2], y), (X, y > 0), (X, y[::-1])]:
        warm.fit(other_X, other_y).fit(X, y)
        assert warm.objective_ == pytest.approx(cold.objective_, rel=1e-4)
    assert warm.fit(X, y).n_iter_ < cold.n_iter_


X, Y, _ = small_table(2, n=20)


def spoiled(values, value):
    values = np.array(values, type(value) if isinstance(value, float) else object)
    values[3] = value
    return values


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((spoiled(X, np.nan), Y), "NaN"),
        ((spoiled(X, np.inf), Y), "infinity"),
        ((X, spoiled(Y, np.nan)), "y contains NaN"),
        ((X, spoiled(Y, None)), "missing"),
        ((X, spoiled(Y, pd.NA)), "missing"),
        ((X, spoiled(Y, "text")), "mixes labels.*int, str"),
        ((X, Y + 0.5), "QuadraticRegressor"),
        ((X, Y * 0), "only one class, 0"),
        ((X, Y, Y), "only one class, 1, of positive weight"),
        ((X, Y[1:]), "20 and 19"),
        ((X, Y, np.zeros(20)), "sample_weight is all zero"),
        ((X, Y, spoiled(np.ones(20), -1.0)), "negative; row 3"),
        ((X, Y, spoiled(np.ones(20), np.nan)), "sample_weight contains NaN"),
        ((X, Y, np.ones(19)), r"shape \(19,\)"),
    ],
)
def test_bad_data_is_refused_by_name_and_the_last_model_survives(arguments, cause):
    model = QuadraticClassifier().fit(X[:, :2], Y + 5)
    before = model.predict(X[:, :2])
    with pytest.raises(ValueError, match=cause):
        model.fit(*arguments)
    np.testing.assert_array_equal(model.predict(X[:, :2]), before)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (QuadraticClassifier("l1"), "penalty must be one of 'nuclear', 'frobenius'"),
        (QuadraticClassifier(alpha=0), "alpha must be a positive number or 'auto'"),
        (QuadraticClassifier(alpha=np.nan), "alpha"),
        (QuadraticClassifier(alpha=[1, 2]), "alpha"),
        (QuadraticClassifier(radius=np.inf), "radius"),
        (QuadraticClassifier(loss="huber"), "loss"),
        (QuadraticClassifier(degree=5), "degree"),
        (QuadraticClassifier(rank=1.5), "rank must be a positive integer"),
        (QuadraticClassifier(tol=-1), "tol"),
        (QuadraticClassifier(max_iter=0), "max_iter"),
        (QuadraticClassifier(homogeneous="no"), "homogeneous"),
        (QuadraticClassifier(random_state="seed"), "random_state"),
        (QuadraticClassifier(preprocess="zca"), "preprocess"),
        (QuadraticClassifier(preprocess=Whitener(2)), "strength"),
        (QuadraticClassifier(class_weight="even"), "class_weight"),
        (QuadraticClassifier(class_weight={"0": 2}), r"class_weight names \['0'\]"),
        (QuadraticClassifier(class_weight={0: -2}), r"class_weight\[0\]"),
        (QuadraticClassifier(alpha=1, radius=2), "alpha=1 and radius=2 contradict"),
        (QuadraticClassifier(rank=1, radius=2), "rank=1 and radius=2 contradict"),
        (QuadraticClassifier(rank=1, degree=1), "rank=1 and degree=1 contradict"),
        (QuadraticClassifier(refit_alpha=1), "refit_alpha=1 and rank=None contradict"),
        (QuadraticRegressor(huber_threshold=0), "huber_threshold"),
        (QuadraticBoostingClassifier(None), "radius"),
        (MatrixClassifier(), r"\(n_samples, d, d\)"),
    ],
)
def test_bad_parameters_are_refused_by_name(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, Y)


@pytest.mark.parametrize(
    ("model", "X", "cause"),
    [
        (QuadraticClassifier(preprocess=None), X * 1e90, "too large"),
        (QuadraticClassifier(preprocess=None, homogeneous=True), X * 1e-50, "too small"),
        (QuadraticClassifier(preprocess=None, homogeneous=True), X * 1e-120, "too small"),
        (QuadraticClassifier(degree=4), np.tile(X, 400), r"needs about [\d,]+ GB"),
        (
            QuadraticClassifier(degree=3),
            sparse.csr_array(X),
            "degree=3 is not supported for sparse",
        ),
        (QuadraticClassifier("frobenius"), sparse.eye_array(20, 9000), "not supported for 9,000"),
        (QuadraticClassifier(preprocess=Whitener()), sparse.csr_array(X), "sparse rows dense"),
        (MatrixClassifier(), np.tile(X, 3).reshape(20, 3, 3), "not symmetric"),
        (MatrixClassifier(), np.tile(np.diag([1, -1]), (20, 1, 1)), "preprocess=None"),
    ],
)
def test_unsupported_tables_are_refused_with_advice(model, X, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, Y)


def test_a_score_that_overflows_is_refused():
    with pytest.raises(ValueError, match="Row 3 of X has a value so large"):
        QuadraticClassifier().fit(X, Y).predict_proba(spoiled(X, 1e300))


def test_a_wrong_column_count_is_refused():
    with pytest.raises(ValueError, match=r"X has 2 features, but .* is expecting 3"):
        QuadraticClassifier().fit(X, Y).predict(X[:, :2])


@pytest.mark.parametrize(
    "model",
    [
        QuadraticClassifier(),
        QuadraticRegressor(),
        QuadraticClassifierCV(alphas=1, cv=2, whitenings=0),
    ],
)
@pytest.mark.parametrize("mapped", [False, True])
def test_a_far_row_of_no_weight_is_absent_from_a_large_table(model, mapped, tmp_path):
    X = np.random.default_rng(0).normal(size=(5000, 6))
    y, X[0] = 1.0 * (X[:, 0] * X[:, 1] > 0), 1e200
    np.save(tmp_path / "X.npy", X)
    rows = np.load(tmp_path / "X.npy", mmap_mode="r" if mapped else None)
    found = model.fit(rows, y, np.arange(5000) > 0).score(X[1:], y[1:])
    assert found == pytest.approx(model.fit(X[1:], y[1:]).score(X[1:], y[1:]), abs=0.01)


def test_a_long_fit_under_the_noise_is_warned_of_first(monkeypatch):
    monkeypatch.setattr(inputs, "_LONG_FIT", 0)
    X, y = planted(4000, 60)
    with pytest.warns(UserWarning, match="under the noise") as seen:
        usual = QuadraticClassifier(tol=0.01).fit(X, y)
    advised = float(re.search(r"Try alpha=([^,]+),", str(seen[0].message))[1])
    with warnings.catch_warnings(action="error"):
        model = QuadraticClassifier(alpha=advised, tol=0.01).fit(X, y)
        QuadraticClassifier(tol=0.01).fit(*decaying(4000, 60, 2))
    assert 4 <= model.rank_[0] < usual.rank_[0] / 4
    assert model.score(*planted(4000, 60, seed=1)) > usual.score(*planted(4000, 60, seed=1))
