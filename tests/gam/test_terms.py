"""A GAM's terms are by column, and as large as the known formula makes them."""

import numpy as np
import pandas as pd
import pytest

from quadlearn import QuadraticGAMRegressor
from quadlearn.plot import InteractionDisplay


@pytest.fixture(scope="module")
def model():
    rng, n = np.random.default_rng(1), 1500
    X = pd.DataFrame({"a": 2 * rng.uniform(-1, 1, n), "b": rng.uniform(-1, 1, n)})
    X["c"], X["d"], X["e"] = rng.uniform(-1, 1, n), *rng.choice(["u", "v"], (2, n))
    signs = np.where(X.d == "u", 1, -1) * np.where(X.e == "u", 1, -1)
    y = 1.5 * X.a * X.b + 0.2 * signs - X.a + 1.5 * X.c**2 + 0.2 * (X.d == "v")
    return QuadraticGAMRegressor(penalty="nuclear", alpha=1e-4, smoothing=1e-3).fit(X, y)


def test_a_pair_counts_with_its_whole_surface(model):
    first, second = model.top_interactions(2)
    assert (first.first, first.second) == ("a", "b")
    assert (first.effect, first.coefficient) == pytest.approx((1, 1.5), rel=0.08)
    assert {second.first + second.second} < {"d=ue=u", "d=ve=v"}
    assert second.effect == pytest.approx(0.2, rel=0.1)


def test_a_column_counts_with_its_whole_curve(model):
    a, c, d = model.top_features(3)
    assert (a.feature, c.feature, d.feature) == ("a", "c", "d=v")
    assert (a.slope, a.curvature) == pytest.approx((-2 / 3**0.5, 0), abs=0.06)
    assert (c.slope, c.curvature) == pytest.approx((0, 0.5), abs=0.06)
    assert (d.slope, d.curvature) == pytest.approx((0.1, 0), abs=0.02)


def test_directions_and_the_heat_map_are_by_column(model):
    # A product is the difference of two squares, whose cross terms add up to it.
    squares = model.top_directions(2, n_loadings=2)
    assert [sorted(each.features) for each in squares] == [["a", "b"]] * 2
    cross = sum(2 * each.sign * each.strength * np.prod(each.loadings) for each in squares)
    assert cross == pytest.approx(1, rel=0.1)
    drawn = InteractionDisplay.from_estimator(model, n_features=2)
    assert drawn.feature_names == ("a", "b")
    assert drawn.effects[0, 1] == pytest.approx(1, rel=0.08)


def test_curves_alone_have_no_pairs():
    X = np.random.default_rng(0).normal(size=(100, 2))
    model = QuadraticGAMRegressor(degree=1, smoothing=1e-3).fit(X, X[:, 1])
    assert model.top_interactions() == model.top_directions() == []
    assert model.top_features(1)[0].slope == pytest.approx(X[:, 1].std(), rel=0.1)


def test_a_mask_is_not_read_as_positions():
    with pytest.raises(ValueError, match="not a mask"):
        QuadraticGAMRegressor(interactions=[False, True]).fit(np.eye(2), [0.0, 1.0])
