"""Every complexity against an enumeration of signs that shares no code with the library."""

import math
from functools import reduce
from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from quadlearn import bounds, intrinsic_dimension, rademacher_complexity
from quadlearn.bounds.norm_ball import NormBalls
from quadlearn.model.features import FeatureMap

CLASSES = [(1, "nuclear"), *product([2, 3, 4, "matrices"], ["nuclear", "frobenius"])]


def all_signs(n):
    return np.array(list(product([-1.0, 1.0], repeat=n)))


def samples(degree, seed, n=10, d=3):
    """The user's input, and each sample as a plain Kronecker flattening."""
    rng = np.random.default_rng(seed)
    if degree == "matrices":
        C = rng.normal(size=(n, d, d))
        return C + C.mT, C + C.mT
    X = rng.standard_t(3, size=(n, d)) * rng.uniform(0.2, 2, size=d)
    flat = [reduce(np.kron, [x] * degree).reshape(d ** (degree // 2), -1) for x in X]
    return X, np.array(flat)


def truth(flattened, penalty):
    sums = np.tensordot(all_signs(len(flattened)), flattened, 1) / len(flattened)
    return np.linalg.norm(sums, 2 if penalty == "nuclear" else "fro", axis=(1, 2)).mean()


def complexity(X, degree, penalty, **options):
    degree = 2 if degree == "matrices" else degree
    return rademacher_complexity(X, penalty=penalty, degree=degree, **options)


def variance(flattened):
    sides = ((flattened @ flattened.mT).sum(0), (flattened.mT @ flattened).sum(0))
    return max(np.linalg.norm(side, 2) for side in sides)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("degree", "penalty"), CLASSES)
def test_the_truth_lies_between_the_lower_and_upper_bounds(degree, penalty, seed):
    X, flattened = samples(degree, seed, n=8 + 2 * seed)
    exact = truth(flattened, penalty)
    upper = complexity(X, degree, penalty).value
    assert complexity(X, degree, penalty, method="exact").value == pytest.approx(exact)
    assert exact <= upper
    if penalty == "frobenius" or degree == 1:
        assert exact >= upper / math.sqrt(2)
    else:
        assert exact >= math.sqrt(variance(flattened) / 2) / len(X)


@pytest.mark.parametrize(("degree", "penalty"), CLASSES)
def test_monte_carlo_converges_with_an_honest_standard_error(degree, penalty):
    X, flattened = samples(degree, 0)
    few, many = (
        complexity(X, degree, penalty, method="monte_carlo", n_draws=draws, random_state=0)
        for draws in (200, 20_000)
    )
    assert abs(many.value - truth(flattened, penalty)) < 4 * many.standard_error
    assert few.standard_error / many.standard_error == pytest.approx(10, rel=0.25)


def test_the_monte_carlo_limit_covers_the_truth_where_the_estimate_does_not():
    X, flattened = samples(2, 1)
    exact = truth(flattened, "nuclear")
    runs = [
        rademacher_complexity(X, method="monte_carlo", n_draws=5, random_state=seed)
        for seed in range(200)
    ]
    assert np.mean([run.value < exact for run in runs]) > 0.3
    assert np.mean([run.upper_bound(0.05) < exact for run in runs]) <= 0.05
    slack = math.sqrt(8 * variance(flattened) * math.log(20) / 5) / len(X)
    assert runs[0].upper_bound(0.05) == pytest.approx(runs[0].value + slack)


def test_the_limit_for_matrix_samples_allows_for_their_rank():
    n, d = 6, 9
    C = np.tile(np.eye(d), (n, 1, 1))
    result = rademacher_complexity(C, "frobenius", method="monte_carlo", n_draws=10)
    largest = np.tensordot(C, np.eye(d) / math.sqrt(d), 2) / n  # outputs of a unit-norm model
    assert result.sensitivity >= math.sqrt(largest @ largest / 10) - 1e-12


@pytest.mark.parametrize(("degree", "sizes"), [(2, 40), (3, 20 + 210), (4, 420)])
def test_tropps_bound_is_the_stated_formula(degree, sizes):
    X = np.random.default_rng(0).normal(size=(3000, 20))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    squares = (X[:, :, None] * X[:, None, :]).reshape(len(X), -1)
    sides = {2: [X], 3: [X, squares], 4: [squares]}[degree]
    v = max(np.linalg.eigvalsh(side.T @ side)[-1] for side in sides)
    expected = math.sqrt(2 * v * math.log(sizes)) / len(X)
    assert expected < 1 / math.sqrt(len(X))
    assert rademacher_complexity(X, degree=degree).value == pytest.approx(expected)


def test_monte_carlo_signs_are_independent_across_blocks():
    n = 50_000
    result = rademacher_complexity(
        np.ones((n, 1)), method="monte_carlo", n_draws=400, random_state=0
    )
    assert result.value == pytest.approx(math.sqrt(2 / (math.pi * n)), rel=0.15)


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
def test_lemma_1_the_complexity_scales_with_the_radius(penalty):
    X, flattened = samples(2, 0, n=4)
    A, G = cp.Variable((3, 3), symmetric=True), cp.Parameter((3, 3))
    ball = cp.norm(A, "nuc" if penalty == "nuclear" else "fro") <= 2.5
    problem = cp.Problem(cp.Maximize(cp.sum(cp.multiply(G, A))), [ball])
    suprema = []
    for signs in all_signs(4):
        G.value = np.tensordot(signs, flattened, 1) / 4
        suprema.append(problem.solve(solver="CLARABEL"))
    result = rademacher_complexity(X, penalty, radius=2.5, method="exact")
    assert result.value == pytest.approx(np.mean(suprema), rel=1e-5)


@pytest.mark.parametrize("penalty", ["nuclear", "frobenius"])
def test_several_outputs_against_enumeration(penalty):
    X, flattened = samples(2, 2, n=5)
    sums = np.tensordot(all_signs(5), flattened, 1) / 5
    norms = np.linalg.norm(sums, 2 if penalty == "nuclear" else "fro", axis=(1, 2))
    triples = np.array(list(product(norms, repeat=3)))
    exact = np.linalg.norm(triples, np.inf if penalty == "nuclear" else 2, axis=1).mean()
    balls = NormBalls(X, FeatureMap(3, homogeneous=True))
    sampled = balls.monte_carlo(penalty, 4000, np.random.default_rng(0), outputs=3)
    assert abs(sampled.value - exact) < 4 * sampled.standard_error
    assert exact <= balls.closed_form(penalty, outputs=3).value


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_unit_rows_are_the_rows_scaled_to_length_one(degree):
    X, _ = samples(2, 0)
    balls = NormBalls(X, FeatureMap(3, homogeneous=True, degree=degree), unit_rows=True)
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    expected = rademacher_complexity(unit, degree=degree, method="exact").value
    assert balls.exact("nuclear").value == pytest.approx(expected)
    assert balls.lengths == pytest.approx(np.linalg.norm(X, axis=1) ** degree)


@pytest.mark.parametrize("seed", range(5))
def test_the_simpler_bounds_are_looser_in_order(seed):
    X, flattened = samples(2, seed)
    sizes = {"n": 10, "d": 3, "max_squared_norm": (X * X).sum(axis=1).max()}
    ours = bounds.intrinsic_dimension_bound(**sizes, top_eigenvalue=np.linalg.norm(X, 2) ** 2 / 10)
    assert truth(flattened, "nuclear") <= rademacher_complexity(X).value <= ours
    assert ours <= bounds.kakade_bound(**sizes)


def test_observation_6_is_tight_on_orthogonal_rows():
    X = 3 * np.eye(9)
    exact = rademacher_complexity(X, degree=1, method="exact").value
    assert bounds.worst_case_bound(n=9, max_norm=3) == pytest.approx(exact)


def test_a_finite_class_against_enumeration():
    outputs = np.random.default_rng(0).normal(size=(11, 6)) + 1
    exact = (all_signs(11) @ outputs).max(axis=1).mean() / 11
    sampled = bounds.finite_class_complexity(
        outputs, method="monte_carlo", n_draws=5000, random_state=0
    )
    assert bounds.finite_class_complexity(outputs, method="exact").value == pytest.approx(exact)
    assert abs(sampled.value - exact) < 4 * sampled.standard_error
    assert exact < sampled.upper_bound() < bounds.finite_class_complexity(outputs).value


@pytest.mark.parametrize("method", ["closed_form", "monte_carlo", "exact"])
def test_sparse_rows_give_the_dense_answer(method):
    X = sparse.random_array((12, 5), density=0.5, random_state=0)
    results = [
        rademacher_complexity(rows, method=method, random_state=0) for rows in (X, X.toarray())
    ]
    assert results[0].value == pytest.approx(results[1].value)


def test_few_wide_rows_are_rotated_into_their_span():
    X, flattened = samples(2, 0)
    wide = X @ np.linalg.qr(np.random.default_rng(0).normal(size=(5000, 3)))[0].T
    sampled = rademacher_complexity(wide, method="monte_carlo", n_draws=2000, random_state=0)
    assert abs(sampled.value - truth(flattened, "nuclear")) < 4 * sampled.standard_error


def test_few_sparse_rows_past_the_width_for_a_matrix_are_still_sampled():
    rows = sparse.eye_array(30, 1500)
    assert rademacher_complexity(rows, method="monte_carlo").value == pytest.approx(1 / 30)


def test_many_wide_rows_get_a_proved_bound_and_no_estimate():
    X = sparse.eye_array(50_000)
    assert rademacher_complexity(X).value == pytest.approx(50_000**-0.5)
    with pytest.raises(ValueError, match="too large"):
        rademacher_complexity(X, method="monte_carlo")


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_extreme_units_do_not_overflow(scale):
    X, _ = samples(2, 0)
    assert rademacher_complexity(X * scale).value / scale**2 == pytest.approx(
        rademacher_complexity(X).value
    )
    assert intrinsic_dimension(X * scale) == pytest.approx(intrinsic_dimension(X))


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[1.0, np.nan]], {}, "NaN"),
        ([["a", "b"]], {}, "must hold numbers"),
        ([1.0, 2.0], {}, "shape"),
        (np.empty((0, 2)), {}, "empty"),
        (np.arange(8.0).reshape(2, 2, 2), {}, "symmetric"),
        (np.ones((21, 2)), {"method": "exact"}, "at most 20 rows"),
        (np.eye(20), {"method": "exact", "degree": 4}, "too slow"),
        (np.eye(127), {"degree": 3}, r"8,255 x 8,255 \(0.5 GB each"),
        (sparse.eye_array(3), {"degree": 4}, "needs dense rows"),
        (np.eye(2), {"method": "guess"}, "method must be"),
        (np.eye(2), {"penalty": "l1"}, "penalty must be"),
        (np.eye(2), {"radius": -1}, "radius must be"),
        (np.eye(2), {"degree": 5}, "degree is"),
        (np.eye(2), {"method": "monte_carlo", "n_draws": 1}, "n_draws must be"),
    ],
)
def test_bad_input_is_refused(X, options, message):
    with pytest.raises(ValueError, match=message):
        rademacher_complexity(X, **options)


@pytest.mark.parametrize("shape", [(50, 6), (6, 50), (1, 4)])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_intrinsic_dimension_is_the_stable_rank(shape, container):
    X = np.random.default_rng(0).normal(size=shape) + 1
    expected = (np.linalg.norm(X) / np.linalg.norm(X, 2)) ** 2
    assert intrinsic_dimension(container(X)) == pytest.approx(expected)


def test_intrinsic_dimension_of_a_large_sparse_matrix_and_of_zeros():
    X = sparse.diags_array(np.r_[2.0, np.ones(49_999)])
    assert intrinsic_dimension(X) == pytest.approx(50_003 / 4)
    with pytest.raises(ValueError, match="Every entry"):
        intrinsic_dimension(np.zeros((3, 2)))
