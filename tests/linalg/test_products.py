import numpy as np
import pytest

from quadlearn.linalg.eigen import block_lanczos
from quadlearn.linalg.gram import thinned
from quadlearn.linalg.rows import VectorRows


@pytest.mark.parametrize(("p", "n_outputs"), [(1, 1), (6, 1), (6, 5), (30, 2), (30, 20)])
def test_every_route_to_scores_and_their_adjoint(p, n_outputs):
    rng = np.random.default_rng(0)
    Z, A = rng.normal(size=(40, p)), rng.normal(size=(n_outputs, p, p))
    A, weights = A + A.mT, rng.normal(size=(n_outputs, 40)) * (rng.random(40) < 0.7)
    rows = VectorRows(Z)
    np.testing.assert_allclose(rows.scores(A), np.einsum("ni,kij,nj->kn", Z, A, Z), atol=1e-10)
    expected = np.einsum("kn,ni,nj->kij", weights, Z, Z)
    np.testing.assert_allclose(rows.adjoint(weights), expected, atol=1e-10)


def test_thinning_keeps_the_total_and_the_heavy_weights():
    weights = np.random.default_rng(0).exponential(size=(1, 10_000))
    weights[0, 17] = 300
    kept = thinned(weights, 500)
    assert np.count_nonzero(kept) <= 500
    assert kept[0, 17] == 300
    assert kept.sum() == pytest.approx(weights.sum(), rel=0.01)


@pytest.mark.parametrize("sign", [1, -1])
def test_norms_without_a_full_eigendecomposition(sign):
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(80, 80)))[0]
    G = basis * (sign * np.r_[2, np.linspace(-1.5, 1.5, 79)]) @ basis.T
    (seen,) = block_lanczos(lambda v: [v[0] @ G], [G[:0]], [rng.normal(size=(2, 80))], 20)
    assert np.abs(np.linalg.eigvalsh(seen.matrix)).max() == pytest.approx(2, rel=1e-8)
