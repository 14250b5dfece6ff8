import json

import numpy as np
import pytest
from scipy import sparse

from quadlearn import Whitener, bounds, diagnose, intrinsic_dimension, rademacher_complexity


def normal(n, d):
    return np.random.default_rng(0).normal(size=(n, d))


def correlated(n, d):
    X = (normal(n, d) + 2 * normal(n, 1)[::-1]) * np.geomspace(0.1, 10, d) + 3
    X[:, -1] = 0.1  # a constant whose mean does not come out exact
    return X


@pytest.mark.parametrize("shape", [(300, 8), (20, 50)])
def test_each_stage_matches_the_rows_transformed_by_hand(shape):
    X = correlated(*shape)
    stages = {
        "raw": X,
        "centered": X - X.mean(axis=0),
        "standardized": (X - X.mean(axis=0))[:, :-1] / X.std(axis=0)[:-1],
        "half_whitened": Whitener().fit_transform(X),
        "whitened": Whitener(strength=1).fit_transform(X),
    }
    found = diagnose(X)
    for stage, rows in stages.items():
        assert found.intrinsic_dimensions[stage] == pytest.approx(intrinsic_dimension(rows))
        singular = np.linalg.svd(rows, compute_uv=False)
        assert found.spectra[stage][:5] == pytest.approx(singular[:5] ** 2 / len(X))
    for stage, complexities in found.complexities.items():
        for norm in ("nuclear", "frobenius"):
            assert complexities[norm] == pytest.approx(
                rademacher_complexity(stages[stage], norm).value
            )


def test_float32_and_sparse_rows_give_the_same_figures():
    X = correlated(30_000, 200)
    expected = diagnose(X)
    for rows in (X.astype(np.float32), sparse.csr_array(X)):
        found = diagnose(rows)
        assert found.intrinsic_dimensions == pytest.approx(expected.intrinsic_dimensions, rel=1e-3)
        for stage, complexities in expected.complexities.items():
            assert found.complexities[stage] == pytest.approx(complexities, rel=1e-3)


def test_isotropic_rows_favour_the_nuclear_norm_and_pass_every_check():
    X = normal(3000, 60)
    found, sampled = diagnose(X), diagnose(X, method="monte_carlo", n_draws=10)
    assert sampled.complexities["raw"]["ratio"] == pytest.approx(2 / 60**0.5, rel=0.1)
    assert sampled.complexities["raw"]["ratio"] < found.complexities["raw"]["ratio"] < 0.5
    assert all(condition.holds for condition in found.conditions)
    assert found.warnings == ()
    assert "should need fewer rows" in found.advice[0]


def test_the_rows_needed_do_reach_the_gap():
    needed = diagnose(normal(5000, 3), gap=0.1).rows_needed
    n = needed["frobenius"]
    complexity = rademacher_complexity(normal(n, 3), "frobenius").value
    assert bounds.lipschitz_bound(0, complexity, n).value == pytest.approx(0.1, rel=0.03)
    m = needed["holdout"]
    assert 0.05 < max(bounds.holdout_bound(k, m).value - k / m for k in range(m)) <= 0.1


def with_long_row(X):
    X[0] *= 100
    return X


@pytest.mark.parametrize(
    ("X", "warning", "failing"),
    [
        (normal(1000, 10) + 5, "The mean sets", set()),
        (with_long_row(normal(1000, 10)), "A few long rows", {"row_lengths"}),
        (normal(30, 300), "too few rows", {"enough_rows", "theorem_3_rows"}),
    ],
)
def test_each_trouble_gets_its_own_warning(X, warning, failing):
    found = diagnose(X)
    assert found.warnings
    assert all(warning in text for text in found.warnings)
    assert {condition.name for condition in found.conditions if not condition.holds} == failing
    assert warning in str(found)


def test_json_holds_every_figure():
    found = diagnose(correlated(50, 4))
    stored = json.loads(found.to_json())
    assert stored == found.to_dict()
    assert stored["spectra"]["raw"] == found.spectra["raw"].tolist()


def test_one_column_and_extreme_units():
    assert diagnose(normal(50, 1)).intrinsic_dimensions["whitened"] == 1
    plain, huge = diagnose(normal(50, 3)), diagnose(normal(50, 3) * 1e100)
    assert huge.complexities["raw"]["nuclear"] == pytest.approx(
        plain.complexities["raw"]["nuclear"] * 1e200
    )


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.full((5, 2), 0.1), {}, "Every row of X is the same"),
        (np.ones((1, 2)), {}, "Every row of X is the same"),
        ([[1, np.inf]], {}, "infinity"),
        (sparse.eye_array(50_000), {}, "too wide"),
        (np.eye(3) * 1e200, {}, "do not fit"),
        (np.eye(3), {"gap": 0}, "gap must be"),
        (np.eye(3), {"method": "exact"}, "method must be"),
    ],
)
def test_bad_input_is_refused(X, options, message):
    with pytest.raises(ValueError, match=message):
        diagnose(X, **options)
