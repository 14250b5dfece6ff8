import numpy as np
import pytest

from quadlearn import datasets


def second_moment(X):
    return X.T @ X / len(X)


def test_the_sphere_has_the_moments_of_the_uniform_law():
    d = 5
    X = datasets.make_sphere(100_000, d, random_state=0)
    np.testing.assert_allclose(np.sum(X * X, axis=1), d)
    np.testing.assert_allclose(second_moment(X), np.eye(d), atol=0.02)
    np.testing.assert_allclose(np.mean(X**4, axis=0), 3 * d / (d + 2), rtol=0.03)


def test_the_default_rows_are_the_papers():
    powers = np.arange(1, 9) ** -0.999
    expected = np.diag(8 * powers**2 / np.sum(powers**2))
    X = datasets.make_anisotropic(100_000, 8, random_state=0)
    np.testing.assert_allclose(second_moment(X), expected, rtol=0.02, atol=0.03)


@pytest.mark.parametrize(("d", "r"), [(1, 1), (40, 1), (40, 1.5), (40, 7), (40, 40), (5000, 70.7)])
def test_scales_have_the_intrinsic_dimension_asked_for(d, r):
    spectrum = datasets.anisotropic_scales(d, intrinsic_dimension=r) ** 2
    assert spectrum.sum() == pytest.approx(d)
    assert spectrum.sum() / spectrum.max() == pytest.approx(r)


def test_no_decay_is_the_sphere():
    np.testing.assert_allclose(
        datasets.make_anisotropic(4, 3, decay=0, random_state=1),
        datasets.make_sphere(4, 3, random_state=1),
    )


@pytest.mark.parametrize("rank", [1, 2, 3, 4, 7])
def test_a_low_rank_teacher_has_that_rank_and_balances_gaussian_rows(rank):
    teacher = datasets.make_low_rank_teacher(7, rank, random_state=rank)
    expected = [-1] * (rank // 2) + [0] * (7 - rank) + [1] * (rank - rank // 2)
    np.testing.assert_allclose(np.linalg.eigvalsh(teacher.matrix), expected, atol=1e-12)
    y = teacher.labels(np.random.default_rng(0).normal(size=(100_000, 7)))
    assert abs(y.mean()) < 0.012


def test_a_gaussian_teacher_is_the_sign_of_a_gaussian_form():
    G = np.random.default_rng(3).standard_normal((6, 6))
    X = datasets.make_sphere(200, 6, random_state=0)
    labels = datasets.make_gaussian_teacher(6, random_state=3).labels(X)
    assert labels.tolist() == [np.sign(x @ G @ x) for x in X]


def test_coins_are_fair_and_a_generator_moves_on():
    rng = np.random.default_rng(0)
    first, second = (datasets.make_coin_labels(40_000, random_state=rng) for _ in range(2))
    assert set(first) == {-1, 1}
    assert abs(first.mean()) < 0.02
    assert abs((first * second).mean()) < 0.02


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: datasets.make_sphere(0, 3), "n_samples"),
        (lambda: datasets.make_sphere(3, 2.5), "n_features"),
        (lambda: datasets.make_coin_labels(True), "n_samples"),
        (lambda: datasets.make_anisotropic(3, 3, decay=-1), "decay"),
        (lambda: datasets.make_anisotropic(3, 3, decay=np.nan), "decay"),
        (lambda: datasets.make_anisotropic(3, 3, intrinsic_dimension=4), "from 1 to"),
        (lambda: datasets.make_anisotropic(3, 3, decay=1, intrinsic_dimension=2), "not both"),
        (lambda: datasets.make_low_rank_teacher(3, 4), "at most"),
        (lambda: datasets.make_gaussian_teacher(3).labels(np.ones((2, 4))), r"\(n, 3\)"),
        (lambda: datasets.make_gaussian_teacher(1).labels([[np.nan]]), "NaN"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
