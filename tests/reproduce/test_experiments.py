"""A small version of each experiment, with its outcome. The command's tests run `gap`."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_wine

from quadlearn import QuadraticClassifier
from quadlearn.reproduce import bounds, gap, network, rates, samples, srm, whitening
from quadlearn.reproduce.runner import run_experiment
from quadlearn.reproduce.tuning import best_alpha, unconverged_fits_allowed


@pytest.fixture
def small(tmp_path):
    """Run an experiment at a size, and give its verdict with the names of the failed claims."""

    def small(module, size=None):
        experiment = replace(module.EXPERIMENT, quick=size or module.EXPERIMENT.quick)
        outcome = run_experiment(experiment, tmp_path, quick=True)
        verdict = json.loads(outcome.files["verdict"].read_text())
        return verdict, {claim["name"] for claim in verdict["claims"] if not claim["held"]}

    return small


def test_the_gap_verdict_follows_the_numbers():
    rows = [
        {"d": d, "gap": d**power, "penalty": penalty, "shape": shape, "labels": labels}
        for d in (10, 100)
        for penalty in ("nuclear", "frobenius")
        for shape, power in (("isotropic", 0.2), ("anisotropic", -0.1))
        for labels in gap.LABELS
    ]
    verdict = gap.judge(rows)
    assert [claim.held for claim in verdict.claims] == [False] * 3
    assert verdict.measurements["slopes"]["nuclear_isotropic"] == pytest.approx(0.2)


def test_rates_have_the_exponents_of_corollary_2(small):
    verdict, failed = small(rates, rates.Size((16, 32, 96), 600, (200, 3200), runs=3, draws=40))
    assert not failed
    assert len(verdict["exponents"]) == 14


def test_rates_never_put_the_nuclear_ball_above_the_frobenius_ball():
    for seed in range(10):
        nuclear, frobenius = rates.measure(np.random.default_rng(seed), "d", 0.1, 8, 50, draws=5)
        assert nuclear["complexity"] <= frobenius["complexity"]


def test_lemma_4_is_exact_on_rows_of_equal_length_even_where_the_frobenius_bound_is_less():
    (row,) = bounds.measure_ratio(np.random.default_rng(0), "lemma_4", "equal_length", 64, 2, 5)
    assert row["explicit"] < row["tropp"]
    assert row["ratio"] == pytest.approx(row["sqrt_r"])


def test_bounds_hold_and_lemma_4_needs_rows_of_equal_length(small):
    verdict, failed = small(bounds)
    assert failed == {"lemma_4_anisotropic"}
    assert verdict["over_truth"]["explicit"]["most"] < verdict["over_truth"]["kakade"]["least"]


def test_samples_the_nuclear_norm_needs_fewer_rows(small):
    verdict, failed = small(samples, samples.Size((8, 24), runs=3))
    assert not failed
    assert verdict["rows_needed"]["frobenius"][-1] > 2 * verdict["rows_needed"]["nuclear"][-1]
    assert verdict["runs_short_of_target"] == 0


@pytest.mark.parametrize(
    ("errors", "expected"), [([0.1], 100), ([0.2, 0.1], 200), ([0.2, 0.15], 400), ([0.4, 0.3], 400)]
)
def test_the_rows_needed_are_interpolated_in_the_logarithm(errors, expected):
    ladder = [{"n": 100 * 4**k, "test_error": error} for k, error in enumerate(errors)]
    assert samples.rows_needed(ladder) == pytest.approx(expected)


def test_whitening_raises_the_dimension_but_in_full_does_not_help(small):
    size = whitening.Size(most_rows=150, splits=2, folds=2, bundled=("wine", "breast_cancer"))
    verdict, failed = small(whitening, size)
    assert "raises_dimension" not in failed
    assert "full_whitening_helps" in failed
    for table in verdict["tables"]:
        assert table["intrinsic_dimension"]["raw"] < 1.1
        assert table["intrinsic_dimension"]["full"] == pytest.approx(table["d"], rel=0.01)
        assert table["nuclear"]["standardised"] > 0.9


def test_tuning_follows_unscaled_columns_far_down_the_path():
    X, y = load_wine(return_X_y=True)
    odd = np.arange(len(y)) % 2 == 1
    model = QuadraticClassifier(preprocess=None, tol=1e-2)
    with unconverged_fits_allowed():
        model.set_params(alpha=best_alpha(model, X, y, [(odd, ~odd)])).fit(X[odd], y[odd])
    assert model.alpha_ < 1e-3 * model.alpha_max_
    assert model.score(X[~odd], y[~odd]) > 0.9


def test_network_reaches_the_nuclear_optimum(small):
    verdict, failed = small(network, network.Size(steps=4000, runs=1))
    assert not failed
    assert verdict["largest_excess"] < 1e-4


def test_network_fails_its_claim_when_stopped_early(small):
    assert small(network, network.Size(steps=20, runs=1))[1] == {"reaches_optimum"}


def test_srm_holds_but_chooses_too_small_a_radius_and_boosting_stays_flat(small):
    verdict, failed = small(srm, srm.Size((100, 3000), runs=2))
    assert failed == {"bound_informs", "srm_chooses_well"}
    radii = {(choice["n"], choice["method"]): choice["radius"] for choice in verdict["choices"]}
    assert radii[100, "srm"] < radii[100, "cross_validation"]
    assert radii[100, "srm"] < radii[3000, "srm"]
