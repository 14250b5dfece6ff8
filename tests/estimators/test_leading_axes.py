"""Models on the leading axes: the same as on PCA's, and still read by the user's columns."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import parametrize_with_checks

import quadlearn as ql
from quadlearn.plot import DirectionImagesDisplay
from tests.oracle import assert_optimal


def steep(n, d=16, power=1.0):
    """Rows, and the independent factors of which they are made, the largest first."""
    rng = np.random.default_rng(0)
    factors, turn = rng.normal(size=(n, d)), np.linalg.qr(rng.normal(size=(d, d)))[0]
    return factors * np.arange(1, d + 1) ** -power @ turn + 5, factors


X, FACTORS = steep(400)
Y = FACTORS[:, 0] * FACTORS[:, 1] + FACTORS[:, 2] > 0


def on_axes(kind=ql.QuadraticClassifier, **settings):
    return kind(preprocess=ql.Whitener(n_components=4), **settings)


@pytest.mark.parametrize("n_rows", [400, 12])
@pytest.mark.parametrize("wanted", [3, 0.9])
@pytest.mark.parametrize("strength", [0, 0.5, 1])
def test_the_axes_are_principal_components(strength, wanted, n_rows):
    pca, rows = PCA(wanted).fit(X[:n_rows]), X[:n_rows]
    whitener = ql.Whitener(strength, standardize=False, ridge=0, n_components=wanted).fit(rows)
    expected = pca.transform(X) * pca.explained_variance_ ** (-strength / 2)
    expected /= np.sqrt(np.mean(expected[:n_rows] ** 2))
    np.testing.assert_allclose(whitener.transform(X), expected, atol=1e-6)
    np.testing.assert_allclose((X - whitener.mean_) @ whitener.matrix_, expected, atol=1e-6)
    assert len(whitener.get_feature_names_out()) == whitener.n_components_ == pca.n_components_


@parametrize_with_checks([ql.Whitener(n_components=0.9)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("settings", [{}, {"penalty": "frobenius"}, {"degree": 1}, {"degree": 3}])
def test_the_fit_is_that_of_the_projected_rows(settings, tmp_path):
    model, Z = on_axes(**settings).fit(X, Y), ql.Whitener(n_components=4).fit_transform(X)
    projected = ql.QuadraticClassifier(preprocess=None, **settings).fit(Z, Y)
    assert model.objective_ == pytest.approx(projected.objective_, rel=2e-4)
    ql.save(model, tmp_path / "m")
    expected = model.predict_proba(X)
    np.testing.assert_array_equal(ql.load(tmp_path / "m").predict_proba(X), expected)
    session = onnxruntime.InferenceSession(ql.to_onnx(model, dtype="float64").SerializeToString())
    np.testing.assert_allclose(session.run(["probabilities"], {"X": X})[0], expected, atol=1e-9)


def test_the_gap_is_about_those_axes():
    model, Z = (
        on_axes(alpha=0.02).fit(X[:60], Y[:60]),
        ql.Whitener(n_components=4).fit_transform(X[:60]),
    )
    projected = ql.QuadraticClassifier(alpha=0.02, preprocess=None).fit(Z, Y[:60])
    assert_optimal(projected, Z, Y[:60], np.ones(60))
    assert model.objective_ * (1 - model.relative_gap_) <= projected.objective_


def test_it_is_read_by_the_columns():
    model = on_axes().fit(X, Y)
    A, w, b = model.polynomial()
    scores = model.decision_function(X)
    np.testing.assert_allclose(((X @ A) * X).sum(axis=1) + X @ w + b, scores, atol=1e-8)
    shares = model.contributions(X)
    np.testing.assert_allclose(shares.values.sum(axis=1) + shares.baselines, scores, atol=1e-8)
    images = DirectionImagesDisplay.from_estimator(model, (4, 4)).images.reshape(-1, 16)
    axes = PCA(4).fit((X - X.mean(axis=0)) / X.std(axis=0)).components_
    np.testing.assert_allclose(images @ axes.T @ axes, images, atol=1e-8)
    assert images.any(axis=1).all()
    assert ql.certify(on_axes(), X, Y, method="margin").bound <= 1


def test_a_whitener_alone_is_saved_and_exported(tmp_path):
    whitener = ql.Whitener(n_components=3).fit(X)
    ql.save(whitener, tmp_path / "w")
    session = onnxruntime.InferenceSession(
        ql.to_onnx(ql.load(tmp_path / "w"), dtype="float64").SerializeToString()
    )
    np.testing.assert_allclose(session.run(None, {"X": X})[0], whitener.transform(X), atol=1e-9)


def test_a_warm_start_is_carried_to_other_axes():
    model = on_axes(warm_start=True, tol=1e-2).fit(X, Y)
    model.set_params(preprocess=ql.Whitener(n_components=8), alpha=model.alpha_).fit(X, Y)
    cold = ql.QuadraticClassifier(preprocess=model.preprocess, alpha=model.alpha_).fit(X, Y)
    assert model.gap_history_[0] < 0.9 * cold.gap_history_[0]


def test_matrix_samples_and_dask_rows():
    samples = X[:, :, None] * X[:, None, :] + np.eye(16)
    assert on_axes(ql.MatrixClassifier).fit(samples, Y).components_.shape[1] == 5
    rows = pytest.importorskip("dask.array").from_array(X, (100, 16))
    whitener = ql.Whitener(n_components=3).fit(X)
    assert whitener.transform(rows).shape == (400, 3)
    np.testing.assert_allclose(whitener.transform(rows), whitener.transform(X), atol=1e-8)


@pytest.mark.parametrize(
    ("wanted", "rows", "message"),
    [
        (17, X, "n_components=17 asks for more axes than there are"),
        (0, X, "must be a positive integer"),
        (2.5, X, "must be a positive integer"),
        (True, X, "must be a positive integer"),
        (2, sparse.csr_array(X), "dense"),
    ],
)
def test_bad_counts_are_named(wanted, rows, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ql.Whitener(n_components=wanted).fit(rows)


@pytest.mark.parametrize(("pair", "truncates"), [((0, 1), True), ((90, 95), False)])
def test_the_search_keeps_the_axes_in_which_the_target_lives(pair, truncates):
    rows, factors = steep(5000, 100)
    y = factors[:, pair].prod(axis=1) > 0
    # Unwhitened, the small axes do no harm, so all axes tie with the leading ones.
    whitenings = 0.5 if truncates else "auto"
    model = ql.QuadraticClassifierCV(whitenings=whitenings, tol=1e-2).fit(rows[:3000], y[:3000])
    assert (model.best_params_["n_components"] is not None) == truncates
    assert model.score(rows[3000:], y[3000:]) > 0.88
    assert None in model.cv_results_["param_n_components"]


def test_keeping_every_axis_still_finds_a_target_in_the_small_ones():
    rows, factors = steep(4000, 100)
    y = factors[:, 90] * factors[:, 95] > 0
    model = ql.QuadraticClassifierCV(n_components=None, tol=1e-2).fit(rows[:3000], y[:3000])
    assert model.score(rows[3000:], y[3000:]) > 0.88


def test_an_axis_with_no_variance_is_not_kept():
    assert ql.Whitener(1, n_components=10).fit(X[:10]).n_components_ == 9


def test_a_flat_spectrum_keeps_every_axis_and_gets_no_advice():
    for power, is_steep in ((0.0, False), (1.0, True)):
        rows, factors = steep(400, 100, power)
        model = ql.QuadraticRegressorCV(alphas=1, cv=2, ranks=None).fit(rows, factors[:, 0])
        assert ("n_components" in model.best_params_) == is_steep
        assert ("Whitener(n_components=" in str(ql.diagnose(rows))) == is_steep


def test_listed_counts_are_all_tried():
    model = ql.QuadraticClassifierCV(n_components=[2, 4, None], penalties="nuclear", alphas=2, cv=2)
    results = pd.DataFrame(model.fit(X, Y).cv_results_)
    assert set(results.param_n_components) == {2, 4, None}
    assert model.best_estimator_.preprocess.n_components == model.best_params_["n_components"]
