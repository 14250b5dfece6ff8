from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pytest

import quadlearn as ql
from quadlearn.plot import CurveDisplay
from quadlearn.plot.axes import number_axis


@pytest.mark.parametrize(("low", "high"), [(0.11, 0.21), (0.001, 0.004), (-3, 9000), (5e4, 5e6)])
@pytest.mark.parametrize("as_shares", [False, True])
def test_ticks_are_even_exact_and_written_alike(low, high, as_shares):
    ax = plt.figure().subplots()
    ax.set_ylim(low, high)
    number_axis(ax.yaxis, as_shares=as_shares)
    texts = [label.get_text().rstrip("%").replace(",", "") for label in ax.get_yticklabels()]
    values = [float(text.replace("\N{MINUS SIGN}", "-")) for text in texts]
    assert values == pytest.approx(ax.get_yticks() * (100 if as_shares else 1))
    assert np.diff(values) == pytest.approx(values[1] - values[0])
    assert len({len(text.partition(".")[2]) for text in texts}) == 1
    plt.close()


def test_a_skewed_amount_is_stretched_and_its_band_is_whole():
    rng = np.random.default_rng(0)
    X = np.c_[rng.lognormal(8, 2, 1000), rng.normal(size=1000)]
    model = ql.QuadraticGAMRegressor(degree=1).fit(X, np.log(X[:, 0]) + rng.normal(size=1000))
    for column, scale in (("x0", "asinh"), ("x1", "linear")):
        ax = CurveDisplay.from_estimator(model, column).ax_
        band, (low, high) = ax.collections[0].get_paths()[0].vertices[:, 1], ax.get_ylim()
        assert (ax.get_xscale(), low <= band.min(), band.max() <= high) == (scale, True, True)
        plt.close()


def test_the_labels_of_a_stretched_axis_do_not_overlap():
    rng = np.random.default_rng(0)
    X = np.r_[rng.lognormal(10, 1.3, 1900).clip(max=4e5), rng.uniform(-1e5, 0, 100)][:, None]
    model = ql.QuadraticGAMRegressor(degree=1).fit(X, np.arcsinh(X[:, 0] / 1e4))
    ax = CurveDisplay.from_estimator(model, "x0", ax=plt.subplots(figsize=(3.6, 3))[1]).ax_
    ax.figure.canvas.draw()
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert ax.get_xscale() == "asinh"
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
    plt.close()
