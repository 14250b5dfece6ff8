"""The statements of the paper and the lecture, and the formulas built on them."""

import math
from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq

from quadlearn import bounds, rademacher_complexity
from quadlearn.bounds.pac_bayes import gaussian_divergence
from quadlearn.bounds.srm import level_holding, level_radius


def exact(outputs):
    return bounds.finite_class_complexity(outputs, method="exact").value


def sphere(n, d, seed=0):
    X = np.random.default_rng(seed).normal(size=(n, d))
    return X * math.sqrt(d) / np.linalg.norm(X, axis=1, keepdims=True)


@pytest.mark.parametrize("n", [1, 2, 7, 12, 16])
def test_lemma_2_bounds_the_imbalance_of_signs(n):
    imbalance = sum(abs(2 * k - n) * math.comb(n, k) for k in range(n + 1))
    constant_rows = rademacher_complexity(np.ones((n, 1)), method="exact").value
    assert constant_rows == pytest.approx(imbalance / (n * 2**n))
    # On a constant row every M_k is 0, and Lemma 3 is Lemma 2.
    limit = bounds.lemma_3(np.zeros(n), dual_norm=1).value
    assert limit / math.sqrt(2) - 1e-12 <= constant_rows <= limit


@pytest.mark.parametrize(("penalty", "order"), [("nuclear", 2), ("frobenius", "fro")])
def test_lemma_3_bounds_the_expected_complexity(penalty, order):
    atoms, n = np.array([[2.0, 0.0], [0.0, 1.5], [1.0, -1.0]]), 4
    outer = atoms[:, :, None] * atoms[:, None, :]
    Sigma = outer.mean(axis=0)

    def every_sample(k):
        return np.array(list(product(range(3), repeat=k)))

    M = [
        np.linalg.norm(outer[every_sample(k)].mean(axis=1) - Sigma, order, axis=(1, 2)).mean()
        for k in range(1, n + 1)
    ]
    expected = np.mean(
        [
            rademacher_complexity(atoms[rows], penalty, 2, method="exact").value
            for rows in every_sample(n)
        ]
    )
    dual_norm = np.linalg.norm(Sigma, order)
    printed = sum(k * math.comb(n, k) * M[k - 1] for k in range(1, n + 1)) / (n * 2 ** (n - 1))
    limit = bounds.lemma_3(M, dual_norm, radius=2).value
    assert limit == pytest.approx(2 * (printed + dual_norm / math.sqrt(n)))
    assert limit / 2 < expected <= limit


def test_lemma_4_is_the_ratio_of_corollary_1_to_theorem_1():
    r, top, sizes = 9.0, 2.5, {"n": 500, "d": 40, "radius": 3}
    old = bounds.corollary_1(**sizes, max_squared_norm=r * top).value
    new = bounds.theorem_1(**sizes, r=r, top_eigenvalue=top).value
    assert old / new == pytest.approx(bounds.lemma_4(r=r).value)
    assert old == bounds.theorem_2(**sizes, max_spectral_norm=r * top).value


def test_lemma_5_the_frobenius_class_is_the_quadratic_kernels_ball():
    X = np.random.default_rng(0).normal(size=(9, 4))
    signs = np.array(list(product([-1, 1], repeat=9)))
    kernel_ball = np.sqrt(((signs @ (X @ X.T) ** 2) * signs).sum(axis=1)).mean() / 9
    assert rademacher_complexity(X, "frobenius", method="exact").value == pytest.approx(kernel_ball)


@pytest.mark.parametrize("d", [5, 20, 60])
def test_theorem_1_and_remark_2_track_the_measured_complexity(d):
    measured = rademacher_complexity(
        sphere(600, d), method="monte_carlo", n_draws=30, random_state=0
    )
    sizes = {"n": 600, "d": d, "r": d, "top_eigenvalue": 1}
    assert 0.8 < measured.value / bounds.theorem_1(**sizes).value < 1.5
    assert 1.2 < measured.value / bounds.theorem_1(**sizes, subgaussian=True).value < 2.4


def test_corollary_2_is_theorem_1_and_the_frobenius_bound_at_squared_length_d():
    n, d, s = 400, 30, 0.4
    first = bounds.theorem_1(n=n, d=d, r=d**s, top_eigenvalue=d / d**s)
    assert bounds.corollary_2(n=n, d=d, s=s).value == pytest.approx(first.value)
    assert bounds.corollary_2(n=n, d=d, s=s, penalty="frobenius").value == pytest.approx(
        rademacher_complexity(sphere(n, d), "frobenius").value
    )


def test_theorem_3_as_printed_and_where_it_is_undefined():
    n, d, delta = 2000, 50, 0.05
    sizes = {"d": d, "trace": 40, "top_eigenvalue": 3, "max_squared_norm": 900, "radius": 2}
    t = math.log(d) + math.log(1 / delta)
    k1 = math.log(d) / (n - math.sqrt(n * d * t))
    k2 = math.sqrt(2 * math.log(1 / delta) * math.log(d)) / (2 * n * (n**0.5 - (d * t) ** 0.5))
    M = math.sqrt(k1 * 40 * 3 + 900 * k2 * 3)
    assert bounds.theorem_3(n=n, **sizes).value == pytest.approx(2 * M)
    risk = bounds.theorem_3(n=n, margin_loss=0.1, **sizes).value
    assert risk == pytest.approx(0.1 + 2 * M + math.sqrt(math.log(20) / (2 * n)))
    assert bounds.theorem_3(n=346, **sizes).value > 0
    with pytest.raises(ValueError, match="needs at least 346"):
        bounds.theorem_3(n=345, **sizes)


@pytest.mark.parametrize("seed", range(5))
def test_contraction_by_a_lipschitz_loss(seed):
    rng = np.random.default_rng(seed)
    F, y = rng.normal(size=(10, 30)), rng.choice([-1, 1], size=(10, 1))
    assert exact(np.maximum(1 - 3 * y * F, 0)) <= 3 * exact(F)
    assert exact(1 - 3 * y * F) == pytest.approx(3 * exact(F))
    assert exact(np.sign(F)) > exact(F / 100)  # a step is not Lipschitz


@pytest.mark.parametrize("seed", range(5))
def test_general_contraction_with_an_offset(seed):
    rng = np.random.default_rng(seed)
    h, offset = rng.normal(size=(8, 20)), rng.normal(size=20)
    g = np.sin(h + rng.normal(size=(8, 1)))
    signs = np.array(list(product([-1, 1], repeat=8)))
    assert (offset + signs @ g).max(axis=1).mean() <= (offset + signs @ h).max(axis=1).mean()


def test_a_convex_hull_has_the_complexity_of_its_atoms():
    rng = np.random.default_rng(0)
    atoms = rng.normal(size=(10, 5))
    mixtures = atoms @ rng.dirichlet(np.full(5, 0.3), size=200).T
    assert exact(np.c_[atoms, mixtures]) == pytest.approx(exact(atoms))
    assert exact(np.c_[atoms, 1.5 * mixtures]) > 1.1 * exact(atoms)


def test_the_nuclear_ball_is_the_hull_of_squared_directions():
    X = np.random.default_rng(0).normal(size=(9, 2))
    angles = np.linspace(0, math.pi, 2000)
    atoms = (X @ np.array([np.cos(angles), np.sin(angles)])) ** 2
    ball = rademacher_complexity(X, method="exact").value
    assert exact(np.c_[atoms, -atoms]) == pytest.approx(ball, rel=1e-5)


def test_lemma_7_the_shares_add_up_to_delta():
    spent = sum(bounds.srm_share(level, 0.05) for level in range(1, 1000))
    assert spent == pytest.approx(0.05 * (1 - 1 / 1000))


@pytest.mark.parametrize("radius", [1.0001, 2.0, 2.0000001, 77.7, 1e12])
def test_a_model_gets_the_first_level_that_holds_it(radius):
    level = level_holding(radius)
    assert level_radius(level - 1) < radius <= level_radius(level)


@pytest.mark.parametrize(("outputs", "factor"), [(1, 2), (3, 4)])
def test_proposition_8_the_margin_bound_is_the_best_level(outputs, factor):
    margins = np.random.default_rng(0).normal(1, 0.5, size=5000)
    k = np.arange(1, 200)
    gamma = 6 / 2 ** ((k - 1) / 8)
    ramp = np.clip(1 - margins[:, None] / gamma, 0, 1).mean(axis=0)
    levels = ramp + factor * 6 * 0.004 / gamma + 2 * np.sqrt(np.log(k * (k + 1) / 0.1) / 10_000)
    bound = bounds.margin_bound(margins, 6, 0.004, outputs=outputs, delta=0.1)
    assert bound.value == pytest.approx(levels.min())
    assert bound.details["level"] == 1 + levels.argmin() > 1


def test_one_row_moves_a_loss_class_complexity_by_at_most_half_its_range():
    rng = np.random.default_rng(0)
    losses = rng.integers(2, size=(6, 1000)).astype(float)
    changed = np.r_[np.zeros((1, 1000)), losses[1:]]
    assert exact(losses) - exact(changed) == pytest.approx(1 / 12)


def test_the_lipschitz_and_clipped_loss_bounds_are_the_stated_formulas():
    options = {"lipschitz": 3, "loss_range": 5, "delta": math.exp(-2)}
    assert bounds.lipschitz_bound(0.1, 0.01, 100, **options).value == pytest.approx(1.16)
    assert bounds.lipschitz_bound(
        0.1, 0.01, 100, worst_case=True, **options
    ).value == pytest.approx(0.66)
    bound = bounds.clipped_loss_bound([9.0, 2.0], [2.0, -7.0], (0, 3), norm=5, complexity=0.1)
    radius, level = bound.details["radius"], bound.details["level"]
    assert 5 <= radius < 5 * 2 ** (1 / 8)
    deviation = 18 * math.sqrt(math.log(level * (level + 1) / 0.05) / 4)
    assert bound.value == pytest.approx((1 + 4) / 2 + 12 * radius * 0.1 + deviation)


def test_the_gaussian_divergence_against_sampling():
    shift, width = np.array([1.0, -2.0, 0.5]), 1.7
    draws = np.random.default_rng(0).normal(size=(200_000, 3)) + shift
    ratios = stats.norm.logpdf(draws, shift) - stats.norm.logpdf(draws, 0, width)
    assert gaussian_divergence(shift @ shift, width, 3) == pytest.approx(
        ratios.sum(1).mean(), rel=0.01
    )


@pytest.mark.parametrize("n", [*range(1, 9), 100])
def test_maurers_moment_bound_holds_for_small_samples_too(n):
    k = np.arange(n + 1)
    assert stats.binom.pmf(k, n, k / n).sum() <= 2 * math.sqrt(n)


def test_pac_bayes_is_the_stated_formula_at_the_settings_it_reports():
    margins = np.random.default_rng(0).normal(0.4, 0.2, size=3000)
    A, direction = np.array([2.0, 0.0]), np.array([0.98, math.sqrt(1 - 0.98**2)])
    bound = bounds.pac_bayes_bound(margins, 2.0, 6, prior_cosine=0.98, delta=0.1)
    used = bound.details
    mu, theta, tau = used["posterior_length"] / 2, used["threshold"], used["prior_width"]
    distance = np.sum((mu * A - used["prior_length"] * direction) ** 2)
    kl = distance / (2 * tau**2) + 3 * (1 / tau**2 - 1 + 2 * math.log(tau))
    budget = (kl + math.log(2 * used["grid_size"] * math.sqrt(3000) / 0.1)) / 3000
    loss = stats.norm.cdf(theta - mu * margins).mean()
    limit = brentq(lambda q: stats.entropy([loss, 1 - loss], [q, 1 - q]) - budget, loss, 0.999)
    assert bound.value == pytest.approx(limit / stats.norm.cdf(theta))
    assert (
        np.mean(margins <= 0)
        < bound.value
        < bounds.pac_bayes_bound(margins, 2.0, 6, delta=0.1).value
    )


def test_an_empty_model_certifies_nothing():
    assert bounds.margin_bound(np.zeros(100), 0.0, 0.1).value > 1
    assert bounds.pac_bayes_bound(np.zeros(100), 0.0, 3).value > 1
