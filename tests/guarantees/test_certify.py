import pickle
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats
from scipy.linalg import block_diag, sqrtm
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import quadlearn
from quadlearn import (
    QuadraticClassifier,
    QuadraticRegressor,
    TableModel,
    bounds,
    certify,
    certify_fitted,
    rademacher_complexity,
)
from quadlearn.bounds.coordinates import Coordinates, fold_intercept
from quadlearn.guarantees.splitting import split_rows
from quadlearn.linalg.streams import stream

RNG = np.random.default_rng(0)
X, FRESH = RNG.normal(size=(2, 600, 3))
Y, FRESH_Y = (rows[:, 0] * rows[:, 1] > 0.2 for rows in (X, FRESH))
FRESH_METHODS = ["holdout", "pac_bayes", "margin"]
UNIFORM = ["pac_bayes", "margin"]


def split(test_size, n=600):
    return split_rows(n, test_size, stream("split", 0))


class Spy(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.seen_ = np.array(X)
        return self

    def transform(self, X):
        return X


def test_holdout_counts_errors_on_rows_that_no_step_saw():
    estimator = make_pipeline(Spy(), DecisionTreeClassifier(random_state=0))
    certificate = certify(estimator, X, Y, delta=0.1)
    unseen = ~np.isin(X[:, 0], certificate.model[0].seen_[:, 0])
    errors = np.count_nonzero(certificate.model.predict(X[unseen]) != Y[unseen])
    assert certificate.n_rows == unseen.sum() == 120
    assert certificate.bound == pytest.approx(stats.beta.ppf(0.9, errors + 1, 120 - errors))
    assert certificate.baseline == pytest.approx(Y.mean())
    assert not hasattr(estimator[0], "seen_")


def test_the_split_is_not_stratified():
    spies = [
        certify(make_pipeline(Spy(), DummyClassifier()), np.c_[Y, X], Y, random_state=seed).model[0]
        for seed in range(60)
    ]
    hypergeometric = stats.hypergeom.std(600, Y.sum(), 480)
    assert np.std([spy.seen_[:, 0].sum() for spy in spies]) == pytest.approx(
        hypergeometric, rel=0.3
    )


def test_disagreement_is_about_the_fit_on_all_rows():
    tree = DecisionTreeClassifier(random_state=0)
    certificate = certify(tree, X, Y, method="disagreement", unlabeled=FRESH)
    train, test = split(0.2)
    tree.fit(X[train], Y[train])
    errors = np.count_nonzero(tree.predict(X[test]) != Y[test])
    differences = np.count_nonzero(tree.predict(FRESH) != certificate.model.predict(FRESH))
    assert certificate.model.score(X, Y) == 1
    assert differences > 0
    assert certificate.bound == bounds.disagreement_bound(errors, 120, differences, 600).value


@pytest.mark.parametrize("method", UNIFORM)
def test_certified_rows_reach_the_last_fit_and_no_preprocessing(method):
    train, test = split(0.5)
    moved = X.copy()
    moved[test] *= 3
    first, second = (
        certify(
            make_pipeline(Spy(), QuadraticClassifier()), rows, Y, method=method, test_size=0.5
        ).model
        for rows in (X, moved)
    )
    np.testing.assert_array_equal(first[0].seen_, X[train])
    features = [model[-1]._model.low_rank.features for model in (first, second)]
    np.testing.assert_array_equal(features[0].embed(FRESH), features[1].embed(FRESH))
    assert not np.allclose(first.decision_function(FRESH), second.decision_function(FRESH))


def homogeneous_form(model, output=0):
    """The matrix of the model's own polynomial in z = (x, 1)."""
    A, w, b = model.polynomial(output)
    return np.block([[A, w[:, None] / 2], [w[None, :] / 2, np.array([[b]])]])


def change_of_coordinates(certificate, reference):
    """T and its inverse, from the matrices of a fit on the uncertified rows."""
    floor = certificate.details.get("coordinate_floor")
    if floor is None:
        return np.eye(4), np.eye(4)
    magnitude = sum(sqrtm(A0 @ A0).real for A0 in reference)
    T = sqrtm(magnitude / np.linalg.norm(magnitude, 2) + floor * np.eye(4)).real
    return T, np.linalg.inv(T)


def unit_rows(rows, T):
    Z = np.c_[rows, np.ones(len(rows))] @ T
    return Z / np.linalg.norm(Z, axis=1, keepdims=True)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_margin_certificate_can_be_recomputed_from_the_polynomial(n_classes):
    rng = np.random.default_rng(1)
    y = rng.choice(n_classes, size=5000, p=np.arange(1, n_classes + 1) / sum(range(n_classes + 1)))
    rows = 2 * np.eye(3)[y] + 0.3 * rng.normal(size=(5000, 3))
    estimator = QuadraticClassifier(preprocess=None, random_state=0)
    certificate = certify(estimator, rows, y, method="margin")
    (train, test), outputs = split(0.8, 5000), 1 if n_classes == 2 else n_classes
    A, A0 = (
        np.array([homogeneous_form(model, k) for k in range(outputs)])
        for model in (certificate.model, estimator.fit(rows[train], y[train]))
    )
    T, inverse = change_of_coordinates(certificate, A0)
    Z, A = unit_rows(rows[test], T), inverse @ A @ inverse
    scores = np.einsum("ip,kpq,iq->ik", Z, A, Z)
    scores = np.c_[np.zeros(4000), scores] if outputs == 1 else scores
    own = np.eye(n_classes, dtype=bool)[y[test]]
    margins = scores[own] - np.where(own, -np.inf, scores).max(axis=1)
    penalty, complexity = certificate.details["penalty"], certificate.details["unit_complexity"]
    norm = np.abs(np.linalg.eigvalsh(A)).sum() if penalty == "nuclear" else np.linalg.norm(A)
    expected = bounds.margin_bound(margins, norm, complexity, outputs=outputs, delta=0.15 * 0.05)
    assert certificate.bound == pytest.approx(expected.value)
    assert (
        complexity > rademacher_complexity(Z, penalty, method="monte_carlo", random_state=0).value
    )
    assert certificate.informative


def test_the_pac_bayes_certificate_can_be_recomputed_from_the_polynomials():
    estimator = QuadraticClassifier(preprocess=None, random_state=0)
    certificate = certify(estimator, X, Y, method="pac_bayes")
    train, test = split(0.5)
    A, A0 = homogeneous_form(certificate.model), homogeneous_form(estimator.fit(X[train], Y[train]))
    T, inverse = change_of_coordinates(certificate, [A0])
    Z, A, A0 = unit_rows(X[test], T), inverse @ A @ inverse, inverse @ A0 @ inverse
    margins = np.where(Y[test], 1, -1) * np.einsum("ip,pq,iq->i", Z, A, Z)
    cosine = np.vdot(A, A0) / np.linalg.norm(A) / np.linalg.norm(A0)
    expected = bounds.pac_bayes_bound(
        margins, np.linalg.norm(A), 10, prior_cosine=cosine, delta=0.05 / 3
    )
    assert certificate.bound == pytest.approx(expected.value)
    assert certificate.informative


def test_the_regression_certificate_can_be_recomputed_from_the_polynomial():
    y = 5 + X[:, 0] * X[:, 1]
    estimator = QuadraticRegressor(preprocess=None, random_state=0)
    certificate = certify(estimator, X, y, method="margin", y_range=(2, 8))
    train, test = split(0.8)
    A, A0 = homogeneous_form(certificate.model), homogeneous_form(estimator.fit(X[train], y[train]))
    offset = np.diag([0, 0, 0, y[train].mean()])
    _, inverse = change_of_coordinates(certificate, [A0 - offset])
    A = inverse @ (A - offset) @ inverse
    order = "nuc" if certificate.details["penalty"] == "nuclear" else "fro"
    predictions, complexity = (
        certificate.model.predict(X[test]),
        certificate.details["unit_complexity"],
    )
    expected = bounds.clipped_loss_bound(
        predictions, y[test], (2, 8), np.linalg.norm(A, order), complexity, delta=0.15 * 0.05
    )
    assert certificate.details["norm"] == pytest.approx(np.linalg.norm(A, order))
    assert certificate.terms == pytest.approx(expected.terms)


def flattening(model):
    """The matrix M with score a(z)' M b(z), offset included, from the public attributes."""
    U, values = model.components_, model.eigenvalues_
    M = 2 * (U[:, :4].T * values) @ U[:, 4:] if model.degree == 3 else (U.T * values) @ U
    M[-1, -1] += model.offset_[0]
    return M


@pytest.mark.parametrize("method", UNIFORM)
@pytest.mark.parametrize("kind", [3, 4, "matrices"])
def test_higher_degrees_and_matrices_can_be_recomputed_from_their_coefficients(kind, method):
    train, test = split(0.5)
    rows, y, Z = X, X[:, 0] > 0.3, np.c_[X, np.ones(600)]
    estimator = QuadraticClassifier(degree=kind, preprocess=None, tol=0.01)
    if kind == "matrices":
        rows = X[:, :, None] * X[:, None] + FRESH[:, :, None] * FRESH[:, None] / 10
        y, estimator = Y, quadlearn.MatrixClassifier(preprocess=None, tol=0.01)
    certificate = certify(estimator, rows, y, method=method, test_size=0.5)
    models = certificate.model, estimator.fit(rows[train], y[train])
    if kind == "matrices":
        A, A0 = map(homogeneous_form, models)
        T, inverse = change_of_coordinates(certificate, [A0])
        A, A0, entries, delta = inverse @ A @ inverse, inverse @ A0 @ inverse, 10, 0.05 / 3
        samples = np.array([T @ block_diag(C, 1) @ T for C in rows[test]])
        lengths = np.linalg.norm(samples, axis=(1, 2))
        unit = samples / lengths[:, None, None]
    else:
        (A, A0), entries, delta = map(flattening, models), {3: 4 * 10, 4: 55}[kind], 0.05
        lengths, unit = np.linalg.norm(Z[test], axis=1) ** kind, unit_rows(X[test], np.eye(4))
    margins = np.where(y[test], 1, -1) * models[0].decision_function(rows[test]) / lengths
    if method == "pac_bayes":
        cosine = np.vdot(A, A0) / np.linalg.norm(A) / np.linalg.norm(A0)
        expected = bounds.pac_bayes_bound(
            margins, np.linalg.norm(A), entries, prior_cosine=cosine, delta=delta
        )
    else:
        penalty, limit = certificate.details["penalty"], certificate.details["unit_complexity"]
        norm = np.linalg.norm(A, "nuc" if penalty == "nuclear" else "fro")
        expected = bounds.margin_bound(margins, norm, limit, delta=0.45 * delta)
        options = {"degree": 2 if kind == "matrices" else kind, "random_state": 0}
        assert limit > rademacher_complexity(unit, penalty, method="monte_carlo", **options).value
        assert certificate.details["norm"] == pytest.approx(norm)
    assert certificate.terms == pytest.approx(expected.terms)


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_folding_the_offset_keeps_every_score(degree):
    model = QuadraticClassifier(degree=degree, tol=0.01).fit(X, Y)._model
    folded = fold_intercept(
        model.low_rank.spectral, model.intercept, model.low_rank.features
    ).dense(model.low_rank.features.space)
    assert model.intercept[0] != 0
    np.testing.assert_allclose(
        folded.scores(model.low_rank.features.rows(X)).T, model.scores(X), atol=1e-9
    )


def clusters(n, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    return np.c_[3.0 * y - 1.5, np.zeros(n)] + 0.4 * rng.normal(size=(n, 2)), y


def covariances(rows):
    shifted = rows + np.array([2.0, 1.0])
    return shifted[:, :, None] * shifted[:, None, :] + 0.1 * np.eye(2)


def frame(rows):
    return pd.DataFrame({"size": rows[:, 1], "side": np.where(rows[:, 0] > 0, "right", "left")})


MODELS = {
    "linear": (lambda: QuadraticClassifier(degree=1), np.asarray),
    "cubic": (lambda: QuadraticClassifier(degree=3), np.asarray),
    "quartic": (lambda: QuadraticClassifier(degree=4), np.asarray),
    "frobenius": (lambda: QuadraticClassifier(penalty="frobenius"), np.asarray),
    "hinge": (lambda: QuadraticClassifier(loss="hinge", tol=0.01), pl.DataFrame),
    "rank": (lambda: QuadraticClassifier(rank=2, class_weight="balanced"), np.ndarray.tolist),
    "sparse": (QuadraticClassifier, sparse.coo_matrix),
    "matrices": (lambda: quadlearn.MatrixClassifier(), covariances),
    "boosting": (lambda: quadlearn.QuadraticBoostingClassifier(), np.asarray),
    "search": (lambda: quadlearn.QuadraticClassifierCV(cv=2), np.asarray),
    "grid": (lambda: GridSearchCV(QuadraticClassifier(), {"degree": [1, 2]}, cv=2), np.asarray),
    "table": (lambda: TableModel(QuadraticClassifier()), frame),
    "pipeline": (lambda: make_pipeline(StandardScaler(), QuadraticClassifier()), pd.DataFrame),
}


@pytest.mark.parametrize("method", UNIFORM)
@pytest.mark.parametrize("name", MODELS)
def test_every_kind_of_model_gets_a_true_and_informative_bound(name, method):
    make, convert = MODELS[name]
    (rows, y), (fresh, fresh_y) = clusters(3000, 0), clusters(3000, 1)
    certificate = certify(make(), convert(rows), y, method=method)
    assert np.mean(certificate.model.predict(convert(fresh)) != fresh_y) < certificate.bound < 0.45
    assert certificate.bound == pytest.approx(sum(certificate.terms.values()))


@pytest.mark.parametrize("matrices", [False, True])
def test_every_system_of_coordinates_keeps_every_score(matrices):
    rows, y = clusters(200, 0)
    rows = covariances(rows) if matrices else rows
    make = quadlearn.MatrixClassifier if matrices else QuadraticClassifier
    model, reference = (make().fit(rows[:n], y[:n])._model for n in (200, 50))
    own = Coordinates(
        rows, model.low_rank.features, model.low_rank.spectral, reference.low_rank.spectral
    )
    views = list(own.alternatives())
    assert len({view.norms(view.model)["nuclear"] for view in views}) == own.count == 3
    for view in views:
        scores = view.model.scores(view.features.rows(view.X)).T + model.intercept
        np.testing.assert_allclose(scores, model.scores(rows), atol=1e-9)


def test_a_far_certified_row_does_not_spoil_the_refit():
    rows, y = clusters(3000, 0)
    rows[split(0.8, 3000)[1][0], 1] = 1e5
    assert certify(QuadraticClassifier(), rows, y, method="margin").model.score(rows, y) > 0.99


def test_a_search_predicts_with_the_refit_that_was_certified():
    model = certify(quadlearn.QuadraticClassifierCV(cv=2), X, Y, method="pac_bayes").model
    inner = model.best_estimator_
    np.testing.assert_array_equal(model.decision_function(FRESH), inner.decision_function(FRESH))
    np.testing.assert_array_equal(model.eigenvalues_, inner.eigenvalues_)


def test_a_class_seen_only_in_certified_rows_counts_as_errors():
    rows, y = clusters(3000, 0)
    y[split(0.8, 3000)[1][:600]] = 2
    certificate = certify(QuadraticClassifier(), rows, y, method="margin")
    assert certificate.model.classes_.tolist() == [0, 1]
    assert certificate.terms["training_loss"] >= 600 / 2400


@pytest.mark.parametrize("method", FRESH_METHODS)
def test_random_labels_are_uninformative(method):
    coins = np.random.default_rng(1).integers(2, size=600)
    assert "uninformative" in str(certify(QuadraticClassifier(), X, coins, method=method))


def test_texts_in_a_list_and_labels_in_a_shuffled_series():
    texts = [f"{'good' if label else 'bad'} item{at}" for at, label in enumerate(Y)]
    labels = pd.Series(np.where(Y, "yes", "no"), index=RNG.permutation(600))
    certificate = certify(make_pipeline(CountVectorizer(), LogisticRegression()), texts, labels)
    assert certificate.details["errors"] == 0


def test_regression_holdout_clips_both_sides():
    model = LinearRegression().fit(X, X[:, 0])
    y = FRESH[:, 0] + np.r_[1e9, np.zeros(599)]
    certificate = certify_fitted(model, FRESH, y, y_range=(-1, 1))
    assert certificate.terms["holdout_loss"] == pytest.approx(
        (1 - np.clip(FRESH[0, 0], -1, 1)) ** 2 / 600
    )
    assert "clipped to [-1.0, 1.0]" in certificate.summary()


@pytest.mark.parametrize("name", ["frobenius", "matrices", "boosting", "search", "table"])
def test_the_certificate_stays_with_its_model_until_a_refit(name, tmp_path):
    make, convert = MODELS[name]
    rows, y = clusters(200, 0)
    certificate = certify(make(), convert(rows), y, method="margin")
    quadlearn.save(certificate.model, tmp_path / "model.quad")
    for copy in (
        quadlearn.load(tmp_path / "model.quad"),
        pickle.loads(pickle.dumps(certificate.model)),
    ):
        assert copy.certificate_ == certificate
        assert copy.certificate_.model is copy
        assert not hasattr(copy.fit(convert(rows), y), "certificate_")


def test_another_librarys_model_is_left_unmarked():
    assert not hasattr(certify(SVC(), X, Y).model, "certificate_")


def transformed_by(function):
    return make_pipeline(FunctionTransformer(function), SVC())


SCALER = StandardScaler().fit(X)
FROZEN = FrozenEstimator(SCALER)


@pytest.mark.parametrize(
    "estimator",
    [
        FrozenEstimator(SVC().fit(X, Y)),
        make_pipeline(FROZEN, SVC()),
        VotingClassifier([("deep", make_pipeline(make_pipeline(FROZEN), SVC()))]),
        GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"standardscaler": [FROZEN]}),
        QuadraticClassifier(preprocess=FROZEN),
        transformed_by(SCALER.transform),
        transformed_by(partial(StandardScaler.transform, SCALER)),
        transformed_by(lambda rows: SCALER.transform(rows)),
    ],
    ids=["whole", "step", "deep", "grid", "preprocess", "method", "partial", "closure"],
)
def test_a_frozen_step_is_refused_at_any_depth(estimator):
    with pytest.raises(ValueError, match="is frozen"):
        certify(estimator, X, Y)


@pytest.mark.parametrize("estimator", [SVC().fit(X, Y), make_pipeline(SCALER, SVC())])
def test_a_fitted_estimator_gets_a_warning(estimator):
    with pytest.warns(UserWarning, match="arrived fitted") as caught:
        certify(estimator, X, Y)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("last", [SVC(), GaussianNB(), QuadraticClassifier()])
def test_a_step_that_looks_at_the_whole_batch_gets_a_warning(last):
    estimator = make_pipeline(FunctionTransformer(scale), last)
    with pytest.warns(UserWarning, match="depends on the other rows") as caught:
        model = certify(estimator, X, Y).model
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="depends on the other rows"):
        certify_fitted(model, FRESH, FRESH_Y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", [None, 0])
def test_random_predictions_are_not_taken_for_a_batch_step(seed):
    assert not certify(DummyClassifier(strategy="stratified", random_state=seed), X, Y).informative


def test_clean_input_gets_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        certificate = certify(transformed_by(np.tanh), X, Y, method="disagreement", unlabeled=FRESH)
    assert certificate.informative


@pytest.mark.parametrize(
    "container", [np.asarray, sparse.csr_array, pd.DataFrame, pl.DataFrame, frame]
)
def test_many_duplicates_get_a_warning(container):
    with pytest.warns(UserWarning, match="50% of the rows are duplicates") as caught:
        certify(DummyClassifier(), container(np.r_[X, X]), np.r_[Y, Y])
    assert caught[0].filename == __file__


def test_labelled_rows_cannot_pose_as_unlabelled_ones():
    disguised = frame(X).assign(target=Y).iloc[::-2, ::-1]
    with pytest.raises(ValueError, match="100% of the unlabelled rows"):
        certify(DummyClassifier(), frame(X), Y, method="disagreement", unlabeled=disguised)


def test_a_copy_that_differs_only_in_an_unused_column_is_refused():
    labelled, copy = (frame(X).assign(key=np.arange(600) + start) for start in (0, 600))
    model = TableModel(DummyClassifier(), encoder=quadlearn.TableEncoder(drop=["key"]))
    with pytest.raises(ValueError, match="100% of the unlabelled rows"):
        certify(model, labelled, Y, method="disagreement", unlabeled=copy)


def test_honest_collisions_of_discrete_rows_only_warn():
    with pytest.warns(UserWarning, match="independent observations"):
        certify(DummyClassifier(), X > 0, Y, method="disagreement", unlabeled=FRESH > 0)


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (SVC(), {"sample_weight": np.ones(600)}, "Weighted rows"),
        (SVC(), {"method": "margin"}, "does not cover SVC"),
        (TableModel(SVC()), {"method": "pac_bayes"}, "does not cover SVC"),
        (SVC(), {"method": "best"}, "method must be"),
        (SVC(), {"method": "disagreement"}, "needs unlabeled"),
        (SVC(), {"unlabeled": FRESH}, "Only"),
        (SVC(), {"delta": 5}, "delta must be"),
        (SVC(), {"test_size": 1.0}, "test_size must be"),
        (SVC(), {"test_size": 600}, "2 others to fit"),
        (SVC(), {"y": np.arange(600) == split(0.2)[1][0]}, "only one class"),
        (SVC(), {"y_range": (0, 1)}, "for regression"),
        (SVC(), {"y": Y[:5]}, "one target for each row"),
        (SVC(), {"y": [None, *Y[1:]]}, "1 of the 600 targets"),
        (SVC(), {"y": pd.array([None] + ["a"] * 599, dtype="string")}, "1 of the 600 targets"),
        (SVC(kernel="precomputed"), {}, "precomputed"),
        (QuadraticClassifier(), {"method": "pac_bayes", "y": np.arange(600) % 3}, "two classes"),
        (QuadraticRegressor(), {}, "needs y_range"),
        (QuadraticRegressor(), {"y_range": (1, 0)}, "low < high"),
        (QuadraticRegressor(), {"y_range": (0, np.inf)}, "finite"),
        (QuadraticRegressor(), {"y_range": (0, 1), "method": "pac_bayes"}, "classifiers only"),
    ],
)
def test_refusals_name_their_cause(estimator, options, message):
    with pytest.raises(ValueError, match=message):
        certify(estimator, **{"X": X, "y": Y} | options)


def test_dask_rows_are_refused_before_they_are_read():
    array = pytest.importorskip("dask.array")
    with pytest.raises(ValueError, match="Dask rows"):
        certify(QuadraticClassifier(), array.from_array(X), Y)


def test_certify_fitted_refusals():
    with pytest.raises(TypeError, match="classifier or regressor"):
        certify_fitted(SCALER, X, Y)
    with pytest.raises(ValueError, match="not fitted"):
        certify_fitted(SVC(), X, Y)
    with pytest.raises(ValueError, match="None of the labels"):
        certify_fitted(SVC().fit(X, Y), FRESH, FRESH_Y.astype(str))
