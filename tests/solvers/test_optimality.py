"""Objectives and gaps against CVXPY, libsvm and liblinear."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC

from quadlearn import (
    MatrixClassifier,
    QuadraticBoostingClassifier,
    QuadraticClassifier,
    QuadraticRegressor,
)
from tests.oracle import assert_optimal, objective_from_predictions, optimum, small_table

CLASSES = {"linear": {"degree": 1}, "nuclear": {}, "frobenius": {"penalty": "frobenius"}}
FORMS = {"penalised": {"alpha": 0.02}, "constrained": {"radius": 1.5}}
LOSSES = [(loss, k) for loss in ("logistic", "hinge", "smooth_hinge") for k in (2, 4)]
LOSSES += [("squared_error", 0), ("huber", 0)]


def estimator(loss, n_classes, **parameters):
    kind = QuadraticClassifier if n_classes else QuadraticRegressor
    return kind(loss=loss, preprocess=None, **parameters)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("norm", CLASSES)
@pytest.mark.parametrize(("loss", "n_classes"), LOSSES)
def test_every_convex_problem_agrees_with_cvxpy(loss, n_classes, norm, form):
    X, y, weights = small_table(n_classes)
    model = estimator(loss, n_classes, **CLASSES[norm], **FORMS[form]).fit(X, y, weights)
    assert_optimal(model, X, y, weights)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
@pytest.mark.parametrize(("degree", "n_classes"), [(3, 2), (3, 3), (4, 2)])
def test_higher_degrees_agree_with_cvxpy(degree, n_classes, penalty, form):
    X, y, weights = small_table(n_classes, d=2)
    model = estimator("logistic", n_classes, degree=degree, penalty=penalty, **FORMS[form])
    assert_optimal(model.fit(X, y, weights), X, y, weights)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_indefinite_matrix_samples_agree_with_cvxpy(n_classes, penalty, form):
    X, y, weights = small_table(n_classes)
    noise = np.random.default_rng(1).normal(size=(len(X), 3, 3))
    C = X[:, :, None] * X[:, None, :] + noise + noise.mT
    model = MatrixClassifier(penalty, preprocess=None, **FORMS[form]).fit(C, y, weights)
    assert_optimal(model, C, y, weights)


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
def test_more_columns_than_rows_agrees_with_cvxpy(penalty):
    X, y, weights = small_table(2, n=8, d=11)
    assert_optimal(estimator("logistic", 2, penalty=penalty).fit(X, y, weights), X, y, weights)


@settings(max_examples=25, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(
    seed=st.integers(0, 10_000),
    task=st.sampled_from(LOSSES),
    norm=st.sampled_from(sorted(CLASSES)),
    form=st.sampled_from(["alpha", "radius"]),
    strength=st.floats(-1.3, 1.3),
    homogeneous=st.booleans(),
)
def test_random_problems_agree_with_cvxpy(seed, task, norm, form, strength, homogeneous):
    X, y, weights = small_table(task[1], seed, n=40)
    size = {form: 10**strength * (0.03 if form == "alpha" else 1)}
    model = estimator(*task, homogeneous=homogeneous, **CLASSES[norm], **size)
    assert_optimal(model.fit(X, y, weights), X, y, weights)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("norm", ["nuclear", "frobenius"])
@pytest.mark.parametrize(("loss", "n_classes"), [("logistic", 2), ("logistic", 4), ("hinge", 2)])
def test_an_unfinished_fit_warns_and_its_gap_is_still_true(tune, loss, n_classes, norm, form):
    tune(kernel_rows=(0, 0))
    X, y, weights = small_table(n_classes)
    objectives = []
    for rounds in (1, 2, 3):
        model = estimator(loss, n_classes, tol=0, max_iter=rounds, **CLASSES[norm], **FORMS[form])
        with pytest.warns(ConvergenceWarning, match=rf"duality gap is \d.*max_iter={rounds}"):
            model.fit(X, y, weights)
        best = optimum(model, X, y, weights) if rounds == 1 else best  # noqa: F821
        assert not model.converged_
        assert model.objective_ == pytest.approx(objective_from_predictions(model, X, y, weights))
        assert model.objective_ * (1 - model.relative_gap_) <= best + 1e-7
        objectives.append(model.objective_)
    assert objectives == sorted(objectives, reverse=True)


@pytest.mark.parametrize("norm", CLASSES)
def test_tight_gaps_are_reached_from_float32_passes(norm):
    X, y, _ = small_table(3, n=3000, d=8)
    model = estimator("logistic", 3, tol=1e-10, **CLASSES[norm]).fit(X, y)
    assert model.relative_gap_ <= 1e-10
    assert model.objective_ == pytest.approx(objective_from_predictions(model, X, y), rel=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_sparse_dual_point_proves_a_true_gap(n_classes):
    """With many columns and a loose tolerance, small derivatives are left out of the gradient."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2500, 150)) / np.arange(1, 151)
    y = np.digitize(X[:, 0] * X[:, 1], [-0.1, 0.1][: n_classes - 1])
    loose, tight = (estimator("logistic", 2, tol=tol).fit(X, y) for tol in (3e-2, 1e-8))
    assert loose.objective_ == pytest.approx(objective_from_predictions(loose, X, y), rel=1e-12)
    assert loose.objective_ * (1 - loose.relative_gap_) <= tight.objective_


def test_the_frobenius_hinge_fit_is_the_quadratic_kernel_svm():
    """libsvm's intercept is free. Each row comes with its image under a symmetry that swaps the
    labels, which makes that intercept zero, as ours is."""
    X = np.random.default_rng(0).normal(size=(60, 3))
    y = X[:, 0] ** 2 - X[:, 1] ** 2 + 0.5 * np.random.default_rng(1).normal(size=60) > 0
    X, y = np.r_[X, X[:, [1, 0, 2]]], np.r_[y, ~y]
    svm = SVC(C=0.5, kernel="poly", degree=2, gamma=1, coef0=1, tol=1e-9).fit(X, y)
    ours = estimator("hinge", 2, penalty="frobenius", alpha=1 / (0.5 * len(X)), tol=1e-8).fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), svm.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_linear_hinge_fit_is_liblinears(n_classes):
    """liblinear penalises its intercept, as we do the constant coordinate."""
    X, y, _ = small_table(n_classes)
    X += np.eye(4)[y, :3]
    svm = LinearSVC(C=0.5, loss="hinge", tol=1e-9, max_iter=10**6, random_state=0).fit(X, y)
    ours = estimator("hinge", 2, degree=1, alpha=1 / (0.5 * len(X)), tol=1e-8).fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), svm.decision_function(X), atol=1e-3)


@pytest.mark.parametrize(("loss", "n_classes"), LOSSES[:6])
def test_boosting_reaches_the_constrained_optimum_one_atom_at_a_time(loss, n_classes):
    X, y, weights = small_table(n_classes)
    model = QuadraticBoostingClassifier(2.0, loss=loss, preprocess=None).fit(X, y, weights)
    assert_optimal(model, X, y, weights)
    stages = list(model.staged_decision_function(X))
    assert len(stages) == len(model.staged_norms_) == model.n_iter_
    np.testing.assert_array_equal(stages[-1], model.decision_function(X))
    assert max(model.staged_norms_) <= 2.0 * (1 + 1e-12)
    assert all(len(stage.values) <= number for number, stage in enumerate(model._stages, 1))
