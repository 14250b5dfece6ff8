import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from quadlearn import bounds
from quadlearn.bounds.binomial import clopper_pearson, kl_inverse


@pytest.mark.parametrize(("errors", "n"), [(0, 1), (0, 300), (7, 50), (49, 50), (1200, 10**6)])
def test_clopper_pearson_is_scipys_exact_interval(errors, n):
    interval = stats.binomtest(errors, n, alternative="less").proportion_ci(0.97, method="exact")
    assert clopper_pearson(errors, n, 0.03) == pytest.approx(interval.high, rel=1e-7)


def test_a_tiny_delta_is_not_rounded_away():
    assert clopper_pearson(0, 1000, 1e-30) == pytest.approx(1 - 1e-30 ** (1 / 1000))


@pytest.mark.parametrize("n", [1, 5, 40])
def test_exact_failure_probability_stays_under_delta_and_reaches_it(n):
    counts = np.arange(n + 1)
    limits = np.array([bounds.holdout_bound(k, n, 0.1).value for k in range(n + 1)])
    failures = [stats.binom.pmf(counts, n, q)[limits < q].sum() for q in limits[:-1] + 1e-9]
    assert 0.099 < max(failures) <= 0.1


def test_the_loss_bound_covers_the_worst_distribution():
    n = 30
    losses = [4.0 * (np.arange(n) < k) for k in range(n + 1)]
    limits = np.array([bounds.holdout_loss_bound(loss, 4.0, 0.1).value / 4 for loss in losses])
    rates = np.linspace(0.01, 0.99, 500)
    failures = [stats.binom.pmf(np.arange(n + 1), n, q)[limits < q].sum() for q in rates]
    assert 0.05 < max(failures) <= 0.1


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.floats(0, 0.9), st.floats(1e-6, 1))
def test_kl_inverse_spends_its_budget(mean, budget):
    q = kl_inverse(mean, budget)
    assert q > mean
    assert stats.entropy([mean, 1 - mean], [q, 1 - q]) == pytest.approx(budget, rel=1e-6)


def test_kl_inverse_at_the_edges():
    assert kl_inverse(0, 0.3) == pytest.approx(1 - math.exp(-0.3))
    assert kl_inverse(1, 0.3) == kl_inverse(0.2, math.inf) == 1
    assert kl_inverse(0.2, 0) == 0.2


def test_disagreement_spends_half_of_delta_on_each_count():
    expected = stats.beta.ppf(0.95, 4, 97) + stats.beta.ppf(0.95, 21, 980)
    assert bounds.disagreement_bound(3, 100, 20, 1000, 0.1).value == pytest.approx(expected)


@pytest.mark.parametrize(
    "arguments", [(3, 2), (-1, 5), (0, 0), (0.5, 5), (1, 5, 0), (1, 5, 1), (1, 5, math.nan)]
)
def test_impossible_counts_are_refused(arguments):
    with pytest.raises(ValueError, match=r"must be|cannot be"):
        clopper_pearson(*arguments)
