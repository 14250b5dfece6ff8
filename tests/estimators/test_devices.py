"""Array-API rows give the fit of NumPy rows. The torch and GPU cases run where they can."""

import array_api_strict
import numpy as np
import pytest
from sklearn.base import clone

import quadlearn
from quadlearn import MatrixClassifier, QuadraticClassifier, QuadraticRegressor
from quadlearn.linalg.arrays import to_host
from tests.estimators.test_layouts import MODELS, assert_same_optimum
from tests.oracle import objective_from_predictions, small_table


def on_strict_device(values):
    """This device refuses conversion to NumPy, as a GPU does."""
    return array_api_strict.asarray(values, device=array_api_strict.Device("device1"))


def on_torch(values):
    return pytest.importorskip("torch").asarray(values)


def on_cuda(values):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("There is no GPU.")
    return on_torch(values).cuda()


def on_cupy(values):
    return pytest.importorskip("cupy").asarray(values)


everywhere = pytest.mark.parametrize("place", [on_strict_device, on_torch, on_cuda, on_cupy])
with_torch = pytest.mark.parametrize("place", [on_torch, on_cuda])


@everywhere
@pytest.mark.parametrize("name", [*MODELS, "matrix", "many columns"])
def test_rows_stay_on_their_device(name, place):
    model, n_classes = MODELS.get(name, (QuadraticClassifier(alpha=0.1), 3))
    X, y, weights = small_table(n_classes, n=400, d=60 if name == "many columns" else 3)
    if name == "matrix":
        model, X = MatrixClassifier(), X[:, :, None] * X[:, None, :] + np.eye(3)
    rows = place(X)
    fitted = clone(model).fit(rows, place(y), place(weights))
    assert_same_optimum(fitted, clone(model).fit(X, y, weights))
    assert fitted.objective_ == pytest.approx(objective_from_predictions(fitted, X, y, weights))
    predictions = fitted.predict(rows)
    assert (type(predictions), predictions.device) == (type(rows), rows.device)
    np.testing.assert_allclose(to_host(predictions), fitted.predict(X))
    assert fitted.score(rows, place(y)) == pytest.approx(fitted.score(X, y))


@everywhere
@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie", "quantile"])
def test_losses_for_quantities(loss, place):
    X, y, exposure = small_table(0, n=400)
    y, model = np.exp(y / y.std()), QuadraticRegressor(loss=loss, tol=1e-3)
    exposures = [None, None] if loss == "quantile" else [place(exposure + 0.1), exposure + 0.1]
    fitted = clone(model).fit(place(X), place(y), exposure=exposures[0])
    assert_same_optimum(fitted, model.fit(X, y, exposure=exposures[1]))
    np.testing.assert_allclose(
        to_host(fitted.predict(place(X), exposure=exposures[0])),
        fitted.predict(X, exposure=exposures[1]),
    )


@everywhere
def test_a_model_of_device_rows_can_be_certified_explained_and_saved(place, tmp_path):
    X, y, _ = small_table(2, n=900)
    model = QuadraticClassifier().fit(place(X[:500]), place(y[:500]))
    shares = model.predict_proba(X)
    np.testing.assert_allclose(to_host(model.predict_proba(place(X))), shares)
    held = place(X[500:]), place(y[500:])
    assert quadlearn.certify_fitted(model, *held).bound == pytest.approx(
        quadlearn.certify_fitted(clone(model).fit(X[:500], y[:500]), X[500:], y[500:]).bound,
        abs=0.01,
    )
    np.testing.assert_allclose(model.contributions(place(X)).values, model.contributions(X).values)
    whole = quadlearn.certify(QuadraticClassifier(), place(X), place(y))
    assert whole.bound == pytest.approx(quadlearn.certify(clone(model), X, y).bound, abs=0.01)
    quadlearn.save(model, tmp_path / "model")
    np.testing.assert_array_equal(quadlearn.load(tmp_path / "model").predict_proba(X), shares)


@with_torch
@pytest.mark.parametrize("kind", ["float32", "float16", "bfloat16", "int32", "tracked"])
def test_tensors_as_a_network_leaves_them(kind, place):
    X, y, _ = small_table(3, n=400)
    rows, torch = place(4 * X), pytest.importorskip("torch")
    rows = rows.requires_grad_() if kind == "tracked" else rows.to(getattr(torch, kind))
    same = rows.detach().double().cpu().numpy()
    fitted = QuadraticClassifier().fit(rows, place(y))
    assert_same_optimum(fitted, QuadraticClassifier().fit(same, y))
    np.testing.assert_allclose(
        fitted.predict_proba(rows).detach().cpu(), fitted.predict_proba(same), atol=1e-4
    )


@with_torch
def test_a_gap_is_true_when_torch_may_round_its_products(place):
    X, y, _ = small_table(3, n=3000, d=20)
    torch = pytest.importorskip("torch")
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        fitted = QuadraticClassifier().fit(place(X), y)
    finally:
        torch.set_float32_matmul_precision(before)
    assert_same_optimum(fitted, QuadraticClassifier().fit(X, y))


@everywhere
def test_bad_values_are_found_on_the_device(place):
    with pytest.raises(ValueError, match="X contains NaN"):
        QuadraticClassifier().fit(place(np.array([[0.0], [np.nan]])), [0, 1])
