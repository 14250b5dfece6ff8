"""Class limits, thresholds, intervals, sets, groups, and certificates that cannot be fooled."""

import copy
import pickle
import warnings

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from onnxruntime import InferenceSession
from scipy.stats import beta, binom
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, SGDClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import quadlearn as ql
from quadlearn import (
    QuadraticClassifier,
    QuadraticClassifierCV,
    QuadraticGAMClassifier,
    QuadraticGAMRegressor,
    QuadraticRegressor,
    TableModel,
    certify,
    certify_fitted,
)
from quadlearn.bounds import betting_bound, holdout_loss_bound
from quadlearn.bounds.order import allowed_misses, rows_needed
from quadlearn.bounds.wording import at_least, at_most, confidence

CLASSIFIERS = [
    QuadraticClassifier(),
    QuadraticClassifierCV(cv=2, alphas=1),
    TableModel(QuadraticClassifier()),
    QuadraticGAMClassifier(degree=1),
]


def churn(n=3000, seed=0):
    rng = np.random.default_rng([1, seed])
    X = rng.uniform(-2, 2, (n, 3))
    return X, np.where(X[:, 0] + 0.4 * rng.logistic(size=n) > 1, "churn", "stay")


def noisy(n=4000, seed=0):
    rng = np.random.default_rng([2, seed])
    X = rng.uniform(-1, 1, (n, 3))
    return X, X[:, 0] + np.exp(1.5 * X[:, 1]) * 0.2 * rng.normal(size=n)


def exported(model, X, name):
    session = InferenceSession(ql.to_onnx(model, dtype="float64").SerializeToString())
    return session.run([name], {"X": X})[0]


def reloaded(model, tmp_path):
    ql.save(model, tmp_path / "m")
    return ql.load(tmp_path / "m")


def test_class_limits_are_clopper_pearsons_at_their_share_of_delta():
    model, (X, y) = LogisticRegression().fit(*churn()), churn(500, 1)
    certificate, said = certify_fitted(model, X, y, 0.1), model.predict(X)
    for label in model.classes_:
        right = np.sum((y == label) & (said == label))
        for limits, count in (
            (certificate.recall, np.sum(y == label)),
            (certificate.precision, np.sum(said == label)),
        ):
            assert limits[label] == pytest.approx(beta.ppf(0.1 / 5, right, count - right + 1))
    assert certificate.claims[-1].measured == pytest.approx(
        roc_auc_score(y, model.decision_function(X))
    )
    assert 0.75 < certificate.auc < certificate.claims[-1].measured
    assert "together with the above with 80%" in " ".join(str(certificate).split())


@pytest.mark.parametrize("estimator", CLASSIFIERS)
@pytest.mark.parametrize("promise", ["min_recall", "min_precision"])
def test_a_threshold_keeps_its_promise_by_every_route(estimator, promise, tmp_path):
    certificate, (X, y) = certify(estimator, *churn(9000), **{promise: 0.75}), churn(20_000, 1)
    model = reloaded(certificate.model, tmp_path)
    said = model.predict(X)
    assert 0.75 < np.mean((y == said)[(y if promise == "min_recall" else said) == "churn"]) < 0.99
    assert np.mean(said != y) < certificate.bound
    assert ((model.predict_proba(X)[:, 0] >= certificate.threshold) == (said == "churn")).all()
    assert (exported(model, X, "prediction") == said).all()
    assert model.certificate_ == certificate
    assert (model.fit(*churn()).predict(X) != said).any()


def test_another_librarys_model_is_wrapped():
    X, y = churn(20_000, 1)
    forest = RandomForestClassifier(20, min_samples_leaf=20, random_state=0)
    model = certify(forest, *churn(), min_recall=0.9, positive="stay", coverage=0.95).model
    assert np.mean(model.predict(X)[y == "stay"] == "stay") > 0.9
    assert model.predict_set(X)[y[:, None] == model.classes_].mean() > 0.95
    X, y = noisy(seed=1)
    lower, upper = certify(LinearRegression(), *noisy(), coverage=0.8).model.predict_interval(X).T
    assert 0.8 < np.mean((lower <= y) & (y <= upper)) < 0.87


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (
            {"min_recall": 0.99},
            f"at least {rows_needed(0.99, 0.025)} held-out rows of the class 'churn'",
        ),
        ({"coverage": 0.999}, "at least 3,688 held-out rows"),
        ({"min_precision": 0.995}, "it takes 736|takes [0-9,]+ of them"),
        ({"min_recall": 0.5, "min_precision": 0.5}, "both"),
        ({"min_recall": 0.5, "positive": "gone"}, "not among the classes"),
        ({"coverage": 0.9, "method": "margin"}, 'need "holdout"'),
        ({"coverage": 90}, "between 0 and 1"),
        ({"groups": [1, None] * 500}, "row 1 has none"),
    ],
)
def test_what_cannot_be_promised_is_refused(asked, message):
    with pytest.raises(ValueError, match=message):
        certify(QuadraticClassifier(), *churn(1000), **asked)


@pytest.mark.parametrize(("n", "share"), [(28, 0.9), (29, 0.9), (500, 0.8), (3000, 0.99)])
def test_the_order_statistic_is_the_binomials(n, share):
    assert allowed_misses(n, share, 0.05) == np.sum(binom.cdf(range(n), n, 1 - share) <= 0.05) - 1


@pytest.mark.parametrize(
    "estimator", [QuadraticRegressor(), TableModel(QuadraticRegressor()), QuadraticGAMRegressor()]
)
def test_intervals_follow_each_rows_noise_by_every_route(estimator, tmp_path):
    model, (X, y) = (
        reloaded(certify(estimator, *noisy(), coverage=0.9).model, tmp_path),
        noisy(8000, 1),
    )
    lower, upper = (intervals := model.predict_interval(X)).T
    covered = (lower <= y) & (y <= upper)
    assert 0.9 < covered.mean() < 0.95
    assert min(covered[X[:, 1] < -0.5].mean(), covered[X[:, 1] > 0.5].mean()) > 0.85
    assert np.mean(upper - lower) < 2 * np.quantile(abs(y - model.predict(X)), covered.mean())
    np.testing.assert_allclose(exported(model, X, "interval"), intervals, atol=1e-9)
    assert not hasattr(model.fit(*noisy(300)), "predict_interval")


@pytest.mark.parametrize("estimator", CLASSIFIERS[::3])
def test_sets_cover_by_every_route(estimator, tmp_path):
    (X, y), (X_new, y_new) = ((X, np.digitize(y, [-0.3, 0.4])) for X, y in (noisy(), noisy(seed=1)))
    model = reloaded(certify(estimator, X, y, coverage=0.9).model, tmp_path)
    sets = model.predict_set(X_new)
    assert 0.9 < sets[np.arange(len(y_new)), y_new].mean() < 0.95
    assert sets.sum(axis=1).mean() < 2
    assert (exported(model, X_new, "set") == sets).all()


def test_groups_are_held_out_whole():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), 8)
    X, y = (
        rng.normal(size=(150, 20))[groups] + 0.01 * rng.normal(size=(1200, 20)),
        rng.integers(2, size=150)[groups],
    )
    assert certify(QuadraticClassifier(), X, y).bound < 0.1
    certificate = certify(QuadraticClassifier(), X, y, groups=groups.astype(str))
    assert (certificate.bound > 0.5, certificate.details["n_groups"]) == (True, 30)
    assert "new groups" in certificate.summary()


def test_betting_gains_from_a_small_variance():
    losses = np.random.default_rng(0).beta(2, 100, 1000)
    assert (
        losses.mean() < betting_bound(losses, 1).value < 0.025 < holdout_loss_bound(losses, 1).value
    )
    assert betting_bound(np.ones(50), 1).value == 1


@pytest.mark.parametrize("seed", [0, np.random.default_rng(0)])
def test_the_split_does_not_follow_the_users_stream(seed):
    X, y = churn(5000)
    y, rows = X[:, 0] > 0, np.random.default_rng(0).permutation(5000)
    y[rows[-1000:]] ^= True
    assert certify(QuadraticClassifier(), X, y, random_state=seed).bound > 0.19


def inner(model):
    model = getattr(model, "estimator_", model)
    return getattr(model, "best_estimator_", model)


def encoded(model, X):
    return model.encoder_.transform(X) if hasattr(model, "encoder_") else X


EDITS = {
    "refit": lambda m: inner(m).fit(encoded(m, churn(200)[0]), churn(200, 1)[1]),
    "offset": lambda m: m.offset_.__iadd__(1),
    "classes": lambda m: setattr(inner(m), "classes_", m.classes_[::-1]),
    "own classes": lambda m: setattr(m, "classes_", m.classes_[::-1]),
    "names": lambda m: setattr(m, "feature_names_in_", np.array(list("abc"), object)),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("estimator", CLASSIFIERS[1:])
def test_a_certificate_does_not_outlive_its_model(estimator, edit, tmp_path):
    certificate = certify(estimator, *churn(600), coverage=0.8)
    model = certificate.model
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert twin.certificate_ == certificate
    EDITS[edit](model)
    assert "void" in certificate.summary() == str(certificate)
    with pytest.warns(UserWarning, match="void"):
        assert certificate.bound < 1
    with pytest.warns(UserWarning, match="has changed since"):
        assert not hasattr(model, "certificate_")
    with pytest.raises(ValueError, match="void"):
        certificate.to_dict()
    with pytest.raises(ValueError, match="no guarantee"):
        model.predict_set(churn(5)[0])
    if edit != "own classes":
        with pytest.warns(UserWarning, match="has changed since"):
            assert not hasattr(reloaded(model, tmp_path), "certificate_")
    with pytest.warns(UserWarning, match="has changed since"):
        graph = ql.to_onnx(model)
    assert "guarantee" not in str(graph.metadata_props)
    assert "set" not in [output.name for output in graph.graph.output]


def test_another_librarys_refit_voids_it_too():
    certificate = certify(LogisticRegression(), *churn(300))
    assert not certificate.void
    certificate.model.fit(*churn(300, 1))
    assert certificate.void


@pytest.mark.parametrize("as_frame", [False, True])
def test_copies_behind_an_identifier_are_in_the_sentence(as_frame):
    rng = np.random.default_rng(0)
    rows = rng.integers(100, size=1000)
    X, y = (
        np.c_[rng.permutation(1000) * 7, rng.normal(size=(100, 5))[rows]],
        rng.integers(2, size=100)[rows],
    )
    estimator = TableModel(QuadraticClassifier()) if as_frame else QuadraticClassifier()
    with pytest.warns(UserWarning, match="duplicates"):
        certificate = certify(estimator, pd.DataFrame(X).add_prefix("x") if as_frame else X, y)
    assert "90% of the rows are duplicates" in certificate.summary()


def test_rows_that_agree_by_chance_but_for_a_real_column_are_no_copies():
    X, y = churn(1000)
    assert not certify(QuadraticClassifier(), np.c_[X[:, 0], X[:, 1:].round()], y).caveats


def test_numbers_are_rounded_against_the_model():
    assert (at_most(4.2701e-5), at_least(0.99999), at_least(0.9)) == ("0.00428%", "99.9%", "90%")
    assert (confidence(1e-9), confidence(0.05, 0.05)) == ("99.9999999%", "90%")


@pytest.mark.parametrize("estimator", CLASSIFIERS)
def test_predict_warns_of_a_column_in_other_units(estimator, recwarn):
    X, y = churn(500)
    model = copy.deepcopy(estimator).fit(frame := pd.DataFrame(X, columns=list("abc")), y)
    model.predict_proba(pd.DataFrame(churn(500, 1)[0], columns=list("abc")))
    assert not recwarn
    with pytest.warns(UserWarning, match="outside the training range in 'b'") as seen:
        model.predict_proba(frame.assign(b=100 * frame.b))
    assert sum("outside" in str(each.message) for each in seen) == 1


@pytest.mark.parametrize(("n_classes", "degree"), [(2, 1), (2, 2), (3, 2)])
def test_the_robustness_radius_is_the_semidefinite_programs(n_classes, degree):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3)) * [1, 3, 0.5] + 2
    y = np.digitize((X[:, 0] - 2) * (X[:, 1] - 2) + X[:, 2], [2, 3.5][: n_classes - 1])
    model = QuadraticClassifier(degree=degree).fit(X, y)
    forms = [
        np.block([[A, w[:, None] / 2], [w / 2, b]])
        for A, w, b in map(model.polynomial, range(len(model.rank_)))
    ]
    forms = [0 * forms[0], *forms] if n_classes == 2 else forms

    def squared_distance(x, lead):
        M = cp.Variable((4, 4), PSD=True)
        cost = cp.trace(M[:3, :3]) - 2 * x @ M[:3, 3] + x @ x
        return cp.Problem(cp.Minimize(cost), [M[3, 3] == 1, cp.trace(lead @ M) <= 0]).solve(
            "CLARABEL"
        )

    for x, k, radius in zip(
        X[:5], model.predict(X), ql.robustness_radius(model, X[:5]), strict=False
    ):
        best = min(squared_distance(x, forms[k] - other) for j, other in enumerate(forms) if j != k)
        assert radius**2 == pytest.approx(best, rel=1e-4, abs=1e-6)


def test_the_radius_follows_a_threshold_and_is_infinite_where_nothing_flips():
    X, y = churn()
    model = certify(QuadraticClassifier(degree=1), X, y, min_recall=0.95).model
    _, w, _ = model.polynomial()
    radii, steps = (
        ql.robustness_radius(model, X[:50]),
        np.where(model.predict(X[:50]) == "stay", -1, 1)[:, None] * w,
    )
    for share, flips in ((0.999, False), (1.001, True)):
        moved = X[:50] + share * radii[:, None] * steps / np.linalg.norm(w)
        assert ((model.predict(moved) != model.predict(X[:50])) == flips).all()
    assert np.isinf(ql.robustness_radius(QuadraticClassifier(alpha=1e3).fit(X, y), X[:3])).all()
    with pytest.raises(ValueError, match="plain classifier"):
        ql.robustness_radius(QuadraticGAMClassifier(degree=1).fit(X, y), X)


def test_the_betting_bound_holds_on_sorted_rows():
    rng, X = np.random.default_rng(0), np.zeros((348, 1))
    model = DummyRegressor(strategy="constant", constant=0).fit(X, X[:, 0])
    with warnings.catch_warnings(action="ignore"):
        bounds = [
            certify_fitted(model, X, np.sort(1.0 * (rng.random(348) < 0.3)), y_range=(0, 1)).bound
            for _ in range(150)
        ]
    assert np.mean(np.array(bounds) < 0.3) < 0.12


@pytest.mark.parametrize(
    "model",
    [RandomForestClassifier(3), KNeighborsClassifier(), HistGradientBoostingClassifier(max_iter=3)],
)
def test_refitting_another_librarys_model_voids_its_certificate(model):
    X, y = churn(300)
    certificate = certify_fitted(model.fit(X, y), *churn(300, 1))
    model.predict(X)
    assert not certificate.void
    model.fit(X, y[::-1])
    assert certificate.void


def test_a_wrapped_model_takes_a_second_promise_and_has_intervals():
    class Mine(QuadraticClassifier):
        pass

    first = certify(Mine(), *churn(), min_recall=0.5).model
    with pytest.raises(ValueError, match="positive="):
        certify_fitted(first, *churn(seed=1), min_recall=0.95)
    model = certify_fitted(first, *churn(seed=1), min_recall=0.95, positive="churn").model
    X, y = churn(seed=2)
    assert np.mean(model.predict(X)[y == "churn"] == "churn") > 0.95
    X, y = noisy(seed=1)
    lower, upper = certify(TableModel(Ridge()), *noisy(), coverage=0.9).model.predict_interval(X).T
    assert np.mean((lower <= y) & (y <= upper)) > 0.9


def test_a_threshold_is_a_probability_where_scores_are_not_log_odds():
    estimator = SGDClassifier("modified_huber", alpha=0.1, random_state=0)
    certificate, (X, _) = certify(estimator, *churn(), min_recall=0.85), churn(seed=1)
    passed = certificate.model.predict_proba(X)[:, 0] >= certificate.threshold
    assert (passed == (certificate.model.predict(X) == "churn")).all()


def test_float32_intervals_cover_far_from_zero():
    X, y = noisy()
    model = certify(QuadraticRegressor(), X, 5e7 + y, coverage=0.9).model
    with pytest.warns(UserWarning, match="intervals were widened"):
        session = InferenceSession(ql.to_onnx(model).SerializeToString())
    lower, upper = session.run(["interval"], {"X": X.astype("f4")})[0].T
    assert np.mean((lower <= 5e7 + y) & (5e7 + y <= upper)) > 0.9


def test_a_radius_that_rounding_would_spoil_is_refused():
    X, y = churn(300)
    model = QuadraticClassifier().fit(X := X * [1e7, 0.1, 1], y)
    with pytest.raises(ValueError, match="standardized=True"):
        ql.robustness_radius(model, X)
