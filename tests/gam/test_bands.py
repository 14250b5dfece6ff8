"""A GAM's bands, degrees of freedom and verdicts, against simulation and closed forms."""

import numpy as np
import pandas as pd
import pytest

import quadlearn as ql
from benchmarks.bands import rates


@pytest.mark.parametrize("case", ["squared", "logistic", "overdispersed Poisson", "rare class"])
def test_bands_hold_planted_effects_and_noise_is_not_stable(case):
    found = rates(case, runs=8)
    assert found.curves >= 0.9
    assert min(found.rare_levels, found.differences) >= 0.85
    assert found.noise_stable < 0.05
    assert found.pair_stable >= (0.5 if case == "rare class" else 1)


def test_well_filled_levels_have_the_errors_of_least_squares():
    rng = np.random.default_rng(0)
    kind = rng.choice(list("abcd"), 4000, p=[0.1, 0.5, 0.3, 0.1])
    y = 10 * np.searchsorted(list("abcd"), kind) + 2 * rng.normal(size=4000)
    model = ql.QuadraticGAMRegressor().fit(pd.DataFrame({"kind": kind}), y)
    curve = model.curve("kind")
    counts = pd.Series(kind).value_counts()[curve.values].to_numpy()
    expected = np.where(curve.values == "b", 0, 2 * np.sqrt(1 / counts + 1 / counts.max()))
    assert curve.base == "b"
    np.testing.assert_allclose(curve.errors, expected, rtol=0.08, atol=1e-9)
    np.testing.assert_allclose(
        curve.upper - curve.scores, 1.96 * 2 * np.sqrt(1 / counts - 1 / 4000), rtol=0.08
    )
    assert model.importances()[0].edf == pytest.approx(3, abs=0.01)


def test_a_level_with_few_policies_and_no_claim_is_not_called_safe():
    rng = np.random.default_rng(0)
    region = np.r_[["tiny"] * 8, rng.choice(list("abcdef"), 4000)]
    claims = rng.poisson(0.1 * np.where(region == "a", 2, 1)) * (region != "tiny")
    model = ql.QuadraticGAMRegressor(loss="poisson").fit(pd.DataFrame({"region": region}), claims)
    curve = model.curve("region", values=["tiny", "a"])
    assert curve.lower[0] < 0 < min(curve.upper[0], curve.lower[1])


@pytest.mark.parametrize(
    "model",
    [ql.QuadraticGAMRegressor(loss="quantile"), ql.QuadraticGAMClassifier(loss="smooth_hinge")],
)
def test_a_loss_that_is_no_likelihood_gives_no_band(table, model):
    X, y = table(200)
    model.fit(X, y.round() > 0 if hasattr(model, "decision_function") else y)
    assert np.isnan(model.curve("hour").lower).all()
    assert {(term.stable, term.edf) for term in model.importances()} == {(None, None)}


def test_curves_and_surfaces_are_frames_and_importances_are_by_input_column(table):
    X, y = table()
    model = ql.QuadraticGAMRegressor().fit(X.assign(empty=np.nan), y)
    curve, surface = model.curve("income"), model.surface("hour", "city")
    frame = pd.DataFrame(curve)
    assert frame.score.tolist() == [*curve.scores, curve.missing]
    assert frame.share.sum() == pytest.approx(1)
    assert pd.DataFrame(surface).score.tolist() == surface.scores.ravel().tolist()
    sizes = {term.columns: term.importance for term in model.importances()}
    assert model.feature_importances_[1] == pytest.approx(
        sum(size / len(names) for names, size in sizes.items() if "income" in names)
        / sum(sizes.values())
    )
    assert (model.feature_importances_.sum(), model.feature_importances_[3]) == (
        pytest.approx(1),
        0,
    )
