import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.utils.estimator_checks import parametrize_with_checks

from quadlearn import (
    QuadraticClassifier,
    QuadraticClassifierCV,
    QuadraticRegressor,
    TableModel,
    certify,
)
from quadlearn.guarantees.splitting import take_rows


@parametrize_with_checks([TableModel(QuadraticClassifier()), TableModel(QuadraticRegressor())])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame])
def problem(request):
    rng = np.random.default_rng(0)
    x, city = rng.normal(size=200), rng.choice(["Oslo", "Rome"], 200)
    frame = request.param({"x": x, "city": city.tolist(), "noise": [None, 1.0, 2.0, 4.0] * 50})
    return frame, np.where((x > 0) == (city == "Oslo"), "yes", "no")


def test_it_is_the_estimator_on_the_encoded_rows(problem):
    X, y = problem
    with config_context(transform_output="pandas"):
        model = TableModel(QuadraticClassifier()).fit(X, y)
    encoded = model.encoder_.transform(X)
    plain = QuadraticClassifier().fit(encoded, y)
    np.testing.assert_allclose(model.predict_proba(X), plain.predict_proba(encoded))
    assert list(model.rank_) == list(plain.rank_)
    assert model.feature_names_in_.tolist() == ["x", "city", "noise"]
    assert "city=" in str(model.top_interactions(1))


def test_inside_a_search_and_a_calibration(problem):
    model = TableModel(QuadraticClassifier())
    search = GridSearchCV(model, {"estimator__degree": [1, 2]}, cv=2).fit(*problem)
    assert search.best_params_ == {"estimator__degree": 2}
    assert CalibratedClassifierCV(model, cv=2).fit(*problem).score(*problem) > 0.9


def test_a_new_fit_voids_the_certificate(problem):
    model = certify(TableModel(QuadraticClassifier()), *problem).model
    assert model.certificate_.bound < 0.3
    assert not hasattr(model.fit(*problem), "certificate_")


def test_only_the_estimator_s_methods_are_offered():
    assert not hasattr(TableModel(QuadraticClassifier(loss="hinge")), "predict_proba")


def test_metadata_is_routed_as_its_estimator_asks(problem):
    X, y = problem
    weights, groups = 1.0 * (np.arange(200) % 3), np.arange(200) % 10
    with config_context(enable_metadata_routing=True):
        search = QuadraticClassifierCV(cv=GroupKFold(2), alphas=1, ranks=(None,), whitenings=0)
        search.set_fit_request(sample_weight=True, groups=True).set_score_request(
            sample_weight=False
        )
        params = {"sample_weight": weights, "groups": groups}
        found = cross_validate(
            TableModel(search),
            X,
            y,
            cv=2,
            params=params,
            return_estimator=True,
            return_indices=True,
        )
    rows = found["indices"]["train"][0]
    direct = TableModel(search).fit(take_rows(X, rows), y[rows], weights[rows], groups=groups[rows])
    assert found["estimator"][0].objective_ == direct.objective_
