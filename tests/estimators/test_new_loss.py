"""CONTRIBUTING's recipe for a loss, followed: one class and one line of the registry."""

import sys

import numpy as np
import pytest
from onnxruntime import InferenceSession
from sklearn.linear_model import PoissonRegressor

import quadlearn as ql
from quadlearn.optim.problem import losses
from quadlearn.optim.problem.losses.base import Loss
from quadlearn.optim.problem.losses.units import Units


class Counts(Loss):
    """Half the Poisson deviance, with a log link."""

    link = "log"

    def evaluate(self, scores, targets, anchor):
        means = np.exp(scores.clip(max=30))
        return (means - targets * scores + entropy(targets))[0], means - targets

    def conjugate(self, derivatives, targets):
        return (entropy(derivatives + targets) - entropy(targets))[0]

    def curvature(self, derivatives, targets):
        return derivatives + targets

    def units(self, y, homogeneous, least):
        return Units(0.0 if homogeneous else np.log(y.mean))

    def scaled(self, y, units):
        return y / np.exp(units.shift)


def entropy(values):
    return values * np.log(values.clip(1e-30)) - values


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(sys.modules, f"{losses.__name__}.counts", sys.modules[__name__])
    monkeypatch.setitem(losses.LOSSES, "counts", "counts.Counts")


X = np.random.default_rng(0).normal(size=(500, 3))
RATES = np.exp(0.5 * X[:, 0] * X[:, 1].clip(-2, 2) + 0.3 * X[:, 2] + 1)
Y = np.random.default_rng(1).poisson(RATES)


def test_it_is_fitted_to_the_optimum():
    settings = {"degree": 1, "alpha": 0.1, "homogeneous": True, "preprocess": None, "tol": 1e-10}
    ours = ql.QuadraticRegressor(loss="counts", **settings).fit(X, Y)
    theirs = PoissonRegressor(alpha=0.1, fit_intercept=False, tol=1e-10).fit(X, Y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-4)


def test_it_is_searched_saved_and_exported(tmp_path):
    ql.save(ql.QuadraticRegressorCV(loss="counts", cv=2, alphas=5).fit(X, Y), tmp_path / "m")
    model = ql.load(tmp_path / "m")
    assert np.median(abs(model.predict(X) / RATES - 1)) < 0.1
    session = InferenceSession(ql.to_onnx(model, dtype="float64").SerializeToString())
    np.testing.assert_allclose(session.run(None, {"X": X})[0], model.predict(X))
