"""Robust losses follow a far group, and ignore far outliers."""

import numpy as np
import pytest

import quadlearn as ql
from quadlearn.estimators.gam import base as gam

RNG = np.random.default_rng(0)
ITEMS = RNG.choice(3, 400, p=[0.5, 0.4, 0.1])
X, NOISE = np.eye(3)[ITEMS][:, 1:], RNG.lognormal(0, 0.1, 400)
FITS = {
    "GAM": lambda y, loss: ql.QuadraticGAMRegressor(loss=loss, degree=1).fit(X, y),
    "plain": lambda y, loss: ql.QuadraticRegressor(loss=loss).fit(X, y),
    "search": lambda y, loss: ql.QuadraticRegressorCV(
        loss=loss, penalties="nuclear", whitenings=0, cv=2
    ).fit(X, y),
}


@pytest.mark.parametrize("loss", ["quantile", "huber"])
@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize(("car", "outliers"), [(3e4, 0), (-2e6, 0), (3e3, 15)])
def test_a_far_group_is_predicted(fit, loss, car, outliers):
    y = np.array([2, 12, car])[ITEMS] * NOISE
    y[:outliers] = 1e15
    pen, book, found = FITS[fit](y, loss).predict(np.eye(3)[:, 1:])
    assert found == pytest.approx(car, rel=0.06)
    assert [pen, book] == pytest.approx([2, 12], abs=2e-3 * abs(car))


def test_a_gam_with_far_outliers_is_fitted_once(monkeypatch):
    fits, fit_gam = [], gam.fit_gam
    monkeypatch.setattr(gam, "fit_gam", lambda *a, **k: fits.append(1) or fit_gam(*a, **k))
    FITS["GAM"](np.r_[np.full(15, 1e15), NOISE[15:]], "huber")
    assert len(fits) == 1
