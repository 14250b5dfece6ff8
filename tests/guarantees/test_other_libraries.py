"""Certificates of other libraries' models, and their thresholds and searches."""

import pickle
import threading

import array_api_strict
import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import quadlearn as ql

RNG = np.random.default_rng(0)
X = RNG.normal(size=(4000, 3))
Y = 1 * (X[:, 0] + 0.8 * RNG.normal(size=4000) > 0)
HANDLES = {}


class Opaque(ClassifierMixin, BaseEstimator):
    """Like a booster, it keeps its fit behind a handle, and its attributes change as it is used."""

    def fit(self, X, y):
        self.classes_, self.calls_ = np.arange(2), 0
        HANDLES[threading.get_ident()] = np.linalg.lstsq(X, y - 0.5)[0]
        return self

    def predict_proba(self, X):
        self.calls_ += 1
        chances = (0.5 + X @ HANDLES[threading.get_ident()]).clip(0, 1)
        return np.c_[1 - chances, chances]

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


@pytest.mark.parametrize("wrap", [lambda model: model, ql.TableModel])
def test_a_certificate_follows_what_the_model_predicts(wrap):
    certificate = ql.certify(wrap(Opaque()), X, Y, coverage=0.9)
    copy = pickle.loads(pickle.dumps(certificate.model))
    assert (copy.predict_set(X) == certificate.model.predict_set(X)).all()
    Opaque().fit(X[:2000], Y[:2000])
    assert certificate.void
    with pytest.raises(ValueError, match="no guarantee"):
        copy.predict_set(X)


def test_other_columns_void_it_and_random_answers_do_not():
    certificate = ql.certify(KNeighborsClassifier(), X[:300], Y[:300])
    certificate.model.fit(X[:, :2], Y)
    assert certificate.void
    assert not ql.certify(DummyClassifier(strategy="stratified"), X, Y).void


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("share", [0.5, 0.95])
@pytest.mark.parametrize(
    "estimator", [DecisionTreeClassifier(), RandomForestClassifier(5), KNeighborsClassifier(3)]
)
def test_the_stated_threshold_picks_the_rows_that_predict_does(estimator, share, positive):
    found = ql.certify(estimator, X[:2000], Y[:2000], min_recall=share, positive=positive)
    chances, chosen = found.model.predict_proba(X)[:, positive], found.model.predict(X) == positive
    printed = float(found.summary().partition("threshold of ")[2].partition(",")[0])
    assert ((chances >= found.threshold) == chosen).all()
    assert ((chances >= printed) == chosen).all()


@pytest.mark.parametrize("estimator", [ql.QuadraticClassifier(), RandomForestClassifier(5)])
def test_a_new_certificate_states_the_threshold_that_is_still_in_use(estimator):
    first = ql.certify(estimator, X[:2000], Y[:2000], min_recall=0.9, positive=0)
    threshold, again = first.threshold, ql.certify_fitted(first.model, X[2000:], Y[2000:])
    assert (again.threshold, again.details["positive_index"]) == (pytest.approx(threshold), 0)
    assert "which it already had" in again.summary()


@pytest.mark.parametrize("routes", [False, True])
@pytest.mark.parametrize(
    "wrap", [lambda search: search, ql.TableModel, lambda s: make_pipeline(StandardScaler(), s)]
)
def test_groups_reach_a_search(wrap, routes):
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 9]}, cv=GroupKFold(2))
    groups = np.arange(150).repeat(4)
    with config_context(enable_metadata_routing=routes):
        model = ql.certify(wrap(search), X[groups], Y[groups], groups=groups).model
    fitted = model[-1] if hasattr(model, "steps") else model
    assert fitted.best_score_ < 0.85  # Copies in other folds would all be right.


def test_groups_may_be_on_a_device_and_matrices_need_no_transpose_attribute(monkeypatch):
    xp, device = array_api_strict, array_api_strict.Device("device1")
    groups = xp.asarray(np.arange(400) // 4, device=device)
    certificate = ql.certify(ql.QuadraticClassifier(), X[:400], Y[:400], groups=groups)
    assert certificate.details["n_groups"] == 20
    monkeypatch.delattr(type(groups), "mT")
    matrices = xp.asarray(X[:200, :, None] * X[:200, None], device=device)
    model = ql.MatrixClassifier(tol=1e-2).fit(matrices, abs(X[:200, 0]) > 0.7)
    assert model.score(matrices, abs(X[:200, 0]) > 0.7) > 0.9
