"""The estimators inside scikit-learn's own tools, on pandas and Polars frames."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import quadlearn as ql

X = np.random.default_rng(0).normal(size=(300, 3))
Y = np.where(X[:, 0] * X[:, 1] > 0, "yes", "no")
NUMBERS = {"a": X[:, 0], "b": X[:, 1], "c": X[:, 2]}
MIXED = {"a": X[:, 0], "side": np.where(X[:, 1] > 0, "left", "right"), "c": X[:, 2]}
QUICK = {"alphas": 3, "cv": 2, "whitenings": (0.5,), "tol": 1e-2}

pytestmark = pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])


@pytest.mark.parametrize(
    "estimator",
    [
        ql.QuadraticClassifier(tol=1e-2),
        ql.QuadraticBoostingClassifier(tol=1e-2),
        ql.QuadraticClassifierCV(**QUICK),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_names_flow_through_a_pipeline(library, estimator):
    frame, labels = library.DataFrame(MIXED), library.Series(Y)
    pipeline = make_pipeline(ql.TableEncoder(), ql.Whitener(0), estimator)
    pipeline.set_output(transform=library.__name__).fit(frame[:200], labels[:200])
    assert pipeline.score(frame[200:], labels[200:]) > 0.85
    best = pipeline[-1].top_interactions(1)[0]
    assert (best.first, best.second.split("=")[0]) == ("a", "side")
    projected = pipeline.transform(frame)
    assert isinstance(projected, library.DataFrame)
    assert list(projected.columns) == pipeline.get_feature_names_out().tolist()
    shares = pipeline[-1].contributions(pipeline[:-1].transform(frame))
    assert shares.scores == pytest.approx(pipeline.decision_function(frame))


def test_directions_feed_another_model(library):
    frame = library.DataFrame(NUMBERS)
    pipeline = make_pipeline(ql.QuadraticClassifier(tol=1e-2), LogisticRegression())
    pipeline.set_output(transform=library.__name__).fit(frame, X[:, 2] > 0)
    assert pipeline[-1].feature_names_in_[0] == "quadraticclassifier0"
    assert pipeline.score(frame, X[:, 2] > 0) > 0.95


def test_a_grid_search_finds_the_degree(library):
    model = ql.TableModel(ql.QuadraticClassifier(preprocess=ql.Whitener(), tol=1e-2))
    grid = {"estimator__degree": [1, 2], "estimator__preprocess__strength": [0, 1]}
    search = GridSearchCV(model, grid, cv=2, scoring="neg_log_loss", error_score="raise")
    assert search.fit(library.DataFrame(MIXED), Y).best_params_["estimator__degree"] == 2
    search = GridSearchCV(ql.QuadraticRegressor(), {"alpha": [10, 0.01]}, cv=2, error_score="raise")
    assert search.fit(library.DataFrame(NUMBERS), X[:, 0] * X[:, 1]).best_score_ > 0.99


def test_a_hinge_model_can_be_calibrated(library):
    frame, hinge = library.DataFrame(MIXED), ql.QuadraticClassifier(loss="hinge", tol=1e-2)
    model = ql.TableModel(hinge).fit(frame[:150], Y[:150])
    for calibrated in (
        CalibratedClassifierCV(model, cv=2).fit(frame[:220], Y[:220]),
        CalibratedClassifierCV(FrozenEstimator(model)).fit(frame[150:220], Y[150:220]),
    ):
        probabilities = calibrated.predict_proba(frame[220:])[:, 1]
        assert brier_score_loss(Y[220:] == "yes", probabilities) < 0.1
