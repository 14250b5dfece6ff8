"""What a fitted model shows, against its definition."""

import logging

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

from quadlearn import (
    MatrixClassifier,
    QuadraticClassifier,
    QuadraticRegressor,
    Whitener,
    regularization_path,
)
from tests.oracle import small_table


@pytest.mark.parametrize("homogeneous", [False, True])
@pytest.mark.parametrize("preprocess", ["auto", None, Whitener(1, center=False)])
@pytest.mark.parametrize("settings", [{}, {"penalty": "frobenius"}, {"degree": 1}, {"rank": 1}])
def test_the_polynomial_gives_the_scores_in_the_users_units(settings, preprocess, homogeneous):
    X, y, _ = small_table(3)
    X = X * [1, 5, 0.2] + [2, -3, 0]
    model = QuadraticClassifier(preprocess=preprocess, homogeneous=homogeneous, **settings)
    for k, scores in enumerate(model.fit(X, y).decision_function(X).T):
        A, w, b = model.polynomial(k)
        np.testing.assert_allclose(np.einsum("ni,ij,nj->n", X, A, X) + X @ w + b, scores, atol=1e-9)
        np.testing.assert_array_equal(A, A.T)


@pytest.mark.parametrize("shape", [(80, 4), (12, 30)])
@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
def test_components_are_ordered_orthonormal_directions_in_z(penalty, shape):
    X, y, _ = small_table(3, n=shape[0], d=shape[1])
    model = QuadraticClassifier(penalty).fit(X, y)
    Z = np.c_[Whitener().fit_transform(X), np.ones(len(X))]
    np.testing.assert_allclose(model.transform(X), Z @ model.components_.T, atol=1e-8)
    for k, scores in enumerate(model.decision_function(X).T):
        own = model.component_outputs_ == k
        U, values = model.components_[own], model.eigenvalues_[own]
        np.testing.assert_allclose(U @ U.T, np.eye(model.rank_[k]), atol=1e-10)
        np.testing.assert_allclose(
            (Z @ U.T) ** 2 @ values + np.log(np.mean(y == k)), scores, atol=1e-8
        )
        assert (np.diff(np.abs(values)) <= 0).all()
        assert (U.max(axis=1) >= -U.min(axis=1)).all()


@pytest.mark.parametrize("n_classes", [2, 4])
def test_alpha_max_is_where_the_model_empties(n_classes):
    X, y, weights = small_table(n_classes)
    model = QuadraticClassifier(preprocess=None).fit(X, y, weights)
    Z, Y, w = np.c_[X, np.ones(len(X))], np.eye(n_classes)[y], weights / weights.sum()
    expected = max(np.linalg.norm((Z.T * w * r) @ Z, 2) for r in (w @ Y - Y).T)
    assert (model.alpha_max_, model.alpha_) == pytest.approx((expected, expected / 100))
    assert model.set_params(alpha=1.001 * expected).fit(X, y, weights).rank_.sum() == 0
    assert model.set_params(alpha=0.99 * expected).fit(X, y, weights).rank_.sum() > 0


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
def test_the_multiplier_of_a_radius_is_the_equivalent_alpha(penalty):
    X, y, _ = small_table(0)
    ball = QuadraticRegressor(penalty, radius=4, tol=1e-8).fit(X, y)
    penalised = QuadraticRegressor(penalty, alpha=ball.alpha_, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(penalised.predict(X), ball.predict(X), atol=1e-2)


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
def test_auto_alpha_ignores_the_scale_of_rows_and_of_weights(penalty):
    X, y, weights = small_table(2)
    model = QuadraticClassifier(penalty, preprocess=None, homogeneous=True, tol=1e-9)
    expected = model.fit(X, y, weights).decision_function(X)
    found = model.fit(X * 1e7, y, weights * 1e-5).decision_function(X * 1e7)
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
def test_integer_weights_are_repeated_rows_in_a_table_too_large_to_merge(penalty):
    X, y, _ = small_table(3, n=3000, d=8)
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    X[counts == 0] *= 1e3
    weighted = QuadraticClassifier(penalty, tol=1e-9).fit(X, y, counts)
    X, y = X.repeat(counts, axis=0), y.repeat(counts)
    repeated = QuadraticClassifier(penalty, tol=1e-9).fit(X, y)
    assert weighted.alpha_max_ == pytest.approx(repeated.alpha_max_, rel=1e-10)
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-4)


def test_class_weights_multiply_sample_weights():
    X, y, weights = small_table(3)
    balancing = 1 / np.bincount(y, weights)
    for class_weight, factors in [({0: 3, 2: 0.5}, np.array([3, 1, 0.5])), ("balanced", balancing)]:
        by_class = QuadraticClassifier(class_weight=class_weight, tol=1e-9).fit(X, y, weights)
        by_row = QuadraticClassifier(tol=1e-9).fit(X, y, weights * factors[y])
        np.testing.assert_allclose(by_class.predict_proba(X), by_row.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["b", "é"]),
        np.array([False, True]),
        np.array([-7, 2**60]),
        np.array([1.0, 3.0]),
        np.array([3, 4], object),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
    ],
)
def test_labels_of_any_type_come_back_as_they_were(labels):
    X, y, _ = small_table(2)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = QuadraticClassifier().fit(frame, labels[y])
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    assert model.predict(frame).dtype == labels.dtype
    assert (model.predict(frame) == labels[QuadraticClassifier().fit(X, y).predict(X)]).all()


def test_only_the_logistic_loss_has_probabilities():
    losses = ["logistic", "hinge", "smooth_hinge"]
    found = [hasattr(QuadraticClassifier(loss=loss), "predict_proba") for loss in losses]
    assert found == [True, False, False]


def test_rounds_are_logged_and_printed_on_request(capsys, caplog):
    X, y, _ = small_table(2)
    with caplog.at_level(logging.INFO, "quadlearn"):
        model = QuadraticClassifier(verbose=1).fit(X, y)
    printed = capsys.readouterr()
    assert not printed.out
    assert printed.err.count("gap") == len(caplog.records) == model.n_iter_ + 1


def test_a_refit_of_the_strongest_directions_cuts_the_error():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4800, 40))
    y = (X @ np.linalg.qr(rng.normal(size=(40, 4)))[0]) ** 2 @ [1, 1, -1, -1] > 0
    convex = QuadraticClassifier().fit(X[:800], y[:800])
    convex.set_params(alpha=convex.alpha_max_ / 5).fit(X[:800], y[:800])
    refitted = QuadraticClassifier(alpha=convex.alpha_, rank=4).fit(X[:800], y[:800])
    assert refitted.rank_.tolist() == [4]
    # Its gap is about the model that predicts, among those with the same directions' span.
    signs, U = 2 * y[:800] - 1, refitted.transform(X[:800])
    loss = np.logaddexp(0, -signs * refitted.decision_function(X[:800])).mean()
    assert refitted.objective_ == pytest.approx(
        loss + refitted.refit_alpha_ * abs(refitted.eigenvalues_).sum()
    )
    M = cp.Variable((4, 4), symmetric=True)
    scores = cp.sum(cp.multiply(U @ M, U), axis=1) + refitted.offset_
    objective = cp.mean(
        cp.logistic(-cp.multiply(signs, scores))
    ) + refitted.refit_alpha_ * cp.normNuc(M)
    best = cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")
    assert refitted.converged_
    assert (
        refitted.objective_ * (1 - refitted.relative_gap_)
        <= best * (1 + 1e-6)
        <= refitted.objective_ * (1 + 2e-6)
    )
    assert 1 - refitted.score(X[800:], y[800:]) < 0.7 * (1 - convex.score(X[800:], y[800:]))


def test_the_regressor_recovers_a_low_rank_matrix_from_fewer_rows_than_entries():
    rng = np.random.default_rng(0)
    U = np.linalg.qr(rng.normal(size=(40, 2)))[0]
    truth, X = (U * [2, -1]) @ U.T, rng.normal(size=(400, 40))  # 820 free entries
    y = np.einsum("ni,ij,nj->n", X, truth, X)
    errors = {}
    for penalty in ("nuclear", "frobenius"):
        model = QuadraticRegressor(penalty, alpha=1e-3, homogeneous=True, preprocess=None).fit(X, y)
        errors[penalty] = np.linalg.norm(model.polynomial()[0] - truth) / np.linalg.norm(truth)
    assert errors["nuclear"] < 0.01 < 0.5 < errors["frobenius"]


def test_huber_resists_outliers():
    X = np.random.default_rng(0).normal(size=(300, 3))
    clean = X[:, 0] * X[:, 1]
    y = clean + 60 * (np.arange(300) < 9)
    errors = [
        np.abs(QuadraticRegressor(loss=loss).fit(X, y).predict(X) - clean).mean()
        for loss in ("huber", "squared_error")
    ]
    assert errors[0] < errors[1] / 5


def test_degree_three_learns_a_cubic_that_degree_two_and_the_kernel_svm_do_not():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 12))
    y = (X @ np.linalg.qr(rng.normal(size=(12, 3)))[0]).prod(axis=1) > 0
    models = [
        QuadraticClassifier(degree=2),
        SVC(kernel="poly", coef0=1),
        QuadraticClassifier(degree=3),
    ]
    square, kernel, cubic = (m.fit(X[:600], y[:600]).score(X[600:], y[600:]) for m in models)
    assert square < 0.56
    assert cubic > kernel + 0.1


def test_matrix_filters_and_polynomial_give_the_scores_whatever_the_mixing():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    sources = rng.normal(size=(120, 5, 60)) * np.where(
        y[:, None, None], [[1.3], [1], [1], [1], [1]], 1
    )
    mixing = rng.normal(size=(5, 5))
    plain = sources @ sources.mT / 60
    mixed = mixing @ plain @ mixing.T
    model = MatrixClassifier(preprocess=Whitener(1, ridge=0), tol=1e-9)
    expected = model.fit(plain, y).decision_function(plain)
    np.testing.assert_allclose(model.fit(mixed, y).decision_function(mixed), expected, atol=1e-3)
    A, _, b = model.polynomial()
    np.testing.assert_allclose(np.einsum("ij,nij->n", A, mixed) + b, expected, atol=1e-3)
    unmixed = model.filters_[model.eigenvalues_.argmax()] @ mixing
    assert abs(unmixed[0]) > 0.9 * np.linalg.norm(unmixed)


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("settings", [{}, {"penalty": "frobenius"}, {"degree": 1}])
def test_each_point_of_a_path_is_the_cold_fit(settings, n_classes):
    X, y, weights = small_table(n_classes)
    model = (QuadraticClassifier if n_classes else QuadraticRegressor)(**settings)
    path = regularization_path(model, X, y, alphas=8, sample_weight=weights)
    assert not hasattr(model, "n_features_in_")
    assert len(path) == 8
    assert (np.diff(path.alphas) < 0).all()
    assert (path.relative_gaps <= 1e-4).all()
    cold = [model.set_params(alpha=alpha).fit(X, y, weights).objective_ for alpha in path.alphas]
    np.testing.assert_allclose(path.objectives, cold, rtol=1e-4)
    if not settings:
        assert path.alphas[0] == pytest.approx(model.alpha_max_)
        assert path.ranks[0].sum() == 0 < path.ranks[1].sum()


def test_a_path_sorts_given_alphas_and_refuses_bad_ones():
    X, y, _ = small_table(2)
    path = regularization_path(QuadraticClassifier(), X, y, alphas=[0.01, 0.1])
    assert path.alphas.tolist() == [0.1, 0.01]
    for alphas in (0, [], [0.1, -1], "many"):
        with pytest.raises(ValueError, match="alphas"):
            regularization_path(QuadraticClassifier(), X, y, alphas=alphas)
    with pytest.raises(ValueError, match="alphas and radius=1 contradict"):
        regularization_path(QuadraticClassifier(radius=1), X, y)
