import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import quadlearn as ql
from quadlearn import plot

X = np.random.default_rng(0).normal(size=(200, 6)) * [1, 2, 3, 1, 1, 1]
Y = X[:, 0] * X[:, 2] - X[:, 4] ** 2


@pytest.fixture(autouse=True)
def close_figures():
    pyplot.close("all")  # Doctests in the same process leave figures open.
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def model():
    return ql.QuadraticRegressor().fit(X, Y)


def test_the_heat_map_is_the_standardised_polynomial(model):
    display = plot.InteractionDisplay.from_estimator(model, n_features=6)
    standard = model.polynomial()[0] * np.outer(X.std(axis=0), X.std(axis=0))
    drawn = np.asarray(display.ax_.collections[0].get_array())
    assert drawn == pytest.approx(standard * (2 - np.eye(6)))


def test_rows_are_projected_as_transform_does(model):
    display = plot.ProjectionDisplay.from_estimator(model, X, Y)
    assert set(display.directions) == set(model.top_directions(2))
    expected = model.transform(X)[:, [one.component for one in display.directions]]
    assert np.asarray(display.ax_.collections[0].get_offsets()) == pytest.approx(expected)


def test_the_two_halves_of_a_linear_term_are_not_drawn_against_each_other():
    model = ql.QuadraticRegressor().fit(X, 9 * X[:, 0] + X[:, 3] ** 2)
    display = plot.ProjectionDisplay.from_estimator(model, X)
    assert [one.features[0] for one in display.directions] == ["x0", "x3"]


def test_a_strong_direction_along_which_rows_hardly_vary_is_not_drawn():
    rows = np.c_[X[:, :3], X[:, 2] + 0.1 * X[:, 3]]
    y = X[:, 0] ** 2 - 2 * X[:, 1] ** 2 + 0.1 * X[:, 3] ** 2
    model = ql.QuadraticRegressor(alpha=1e-3, preprocess=ql.Whitener(1)).fit(rows, y)
    assert set(model.top_directions(1, n_loadings=2)[0].features) == {"x2", "x3"}
    display = plot.ProjectionDisplay.from_estimator(model, rows)
    assert [one.features[0] for one in display.directions] == ["x1", "x0"]


def test_images_are_the_components(model):
    display = plot.DirectionImagesDisplay.from_estimator(model, (2, 3), n_directions=2)
    for image, one in zip(display.ax_.images, model.top_directions(2), strict=True):
        assert image.get_array().ravel().tolist() == model.components_[one.component, :6].tolist()


def test_lines_hold_the_fit_and_the_spectrum(model):
    gaps = plot.ConvergenceDisplay.from_estimator(model).ax_.lines[0].get_ydata()
    assert gaps == pytest.approx(model.gap_history_)
    path = ql.regularization_path(ql.QuadraticRegressor(), X, Y, alphas=3)
    ranks, scores = plot.PathDisplay.from_path(path, X, Y).figure_.axes
    assert ranks.lines[0].get_ydata().tolist() == [len(fit.eigenvalues_) for fit in path]
    assert scores.lines[0].get_ydata()[-1] == path[-1].score(X, Y)
    raw = plot.SpectrumDisplay.from_diagnosis(ql.diagnose(X)).ax_.lines[0].get_ydata()
    singular_values = np.linalg.svd(X, compute_uv=False)
    assert raw == pytest.approx((singular_values / singular_values[0]) ** 2)


def test_the_terms_stack_up_to_the_bound_on_the_given_axes():
    certificate, ax = ql.certify(ql.QuadraticClassifier(tol=1e-2), X, Y > -1), Figure().subplots()
    *_, last, guess = plot.CertificateDisplay.from_certificate(certificate, ax=ax).ax_.patches
    assert last.get_x() + last.get_width() == pytest.approx(certificate.bound)
    assert guess.get_width() == certificate.baseline
    assert (last.axes, pyplot.get_fignums()) == (ax, [])


def test_names_and_labels_are_never_mathematics():
    frame = pd.DataFrame(X[:, [0, 2, 4]], columns=["$x^$", r"\$a$_$", "two\nlines"])
    y = np.where(Y > -1, "$y^$", "_hidden")
    model = ql.QuadraticClassifier(tol=1e-2).fit(frame, y)
    scatter = plot.ProjectionDisplay.from_estimator(model, frame, y)
    images = plot.DirectionImagesDisplay.from_estimator(model, (1, 3))
    for display in (scatter, images, plot.InteractionDisplay.from_estimator(model)):
        display.figure_.canvas.draw()  # Bad mathematics would raise here.
    assert [text.get_text() for text in scatter.ax_.get_legend().texts] == [r"\$y^\$", "_hidden"]


def test_refusals_leave_no_figure(model):
    linear = ql.QuadraticRegressor(degree=1).fit(X, Y)
    for draw, message in [
        (lambda: plot.InteractionDisplay.from_estimator(linear), "no quadratic term"),
        (lambda: plot.ProjectionDisplay.from_estimator(linear, X), "two directions"),
        (lambda: plot.ProjectionDisplay.from_estimator(model, X, Y[:5]), "y has 5"),
        (lambda: plot.DirectionImagesDisplay.from_estimator(model, (2, 2)), "6 pixels"),
        (lambda: plot.ConvergenceDisplay.from_estimator(ql.Whitener().fit(X)), "no duality gap"),
    ]:
        with pytest.raises(ValueError, match=message):
            draw()
    assert pyplot.get_fignums() == []
