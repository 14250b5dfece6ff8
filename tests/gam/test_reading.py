"""Terms by column and contributions, against enumeration and planted truths."""

import io
import itertools
import math
import pickle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from onnxruntime import InferenceSession
from sklearn.base import clone

import quadlearn as ql
from quadlearn import (
    QuadraticClassifier,
    QuadraticGAMClassifier,
    QuadraticGAMRegressor,
    QuadraticRegressor,
    QuadraticRegressorCV,
    TableModel,
    plot,
)

PINNED = {"penalty": "nuclear", "alpha": 1e-3, "smoothing": 1e-3}
MODELS = {
    "curved": QuadraticGAMRegressor(**PINNED),
    "curved classes": QuadraticGAMClassifier(class_weight="balanced", **PINNED),
    "plain": TableModel(QuadraticRegressor()),
    "plain classes": TableModel(QuadraticClassifier(class_weight="balanced")),
}


def small(n=60):
    """Dependent columns of few values, so that every combination can be scored."""
    rng = np.random.default_rng(0)
    a, city = (
        rng.integers(0, 4, n) * 1.0,
        rng.choice(["Oslo", "Rome", "Köln"], n, p=[0.5, 0.3, 0.2]),
    )
    X = pd.DataFrame({"a": a, "city": city, "b": 1000 + a + rng.integers(0, 3, n)})
    return X, a * (city == "Oslo") + (X.b - 1002) ** 2 + a * (X.b - 1000) + rng.normal(size=n)


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    X, y = small()
    model = clone(MODELS[request.param])
    if "classes" not in request.param:
        return model.fit(X, y), model.predict, 0
    model.fit(X, np.digitize(y, [3, 5]))
    return model, lambda rows: model.decision_function(rows)[:, 1], 1


def partial_dependence(score, X, **fixed):
    """The mean score when the other columns are drawn independently."""
    shares = {name: X[name].value_counts(normalize=True) for name in X if name not in fixed}
    grid = pd.DataFrame(
        itertools.product(*(each.index for each in shares.values())), columns=list(shares)
    )
    weights = math.prod(grid[name].map(each).to_numpy() for name, each in shares.items())
    return weights @ score(grid.assign(**fixed))


def test_terms_are_partial_dependences_and_sum_to_the_score(fitted):
    (model, score, k), X = fitted, small()[0]
    terms, mean = model.terms(X, k), partial_dependence(score, X)
    np.testing.assert_allclose(terms.intercept + terms.values.sum(axis=1), score(X), atol=1e-8)
    assert terms.intercept == pytest.approx(mean)
    alone = {}
    for name in X:
        curve = model.curve(name, k)
        alone[name] = np.array(
            [partial_dependence(score, X, **{name: v}) - mean for v in curve.values]
        )
        np.testing.assert_allclose(curve.scores, alone[name], atol=1e-7)
    surface = model.surface("city", "a", k)
    for (i, j), value in np.ndenumerate(surface.scores):
        both = partial_dependence(
            score, X, city=surface.first_values[i], a=surface.second_values[j]
        )
        assert value == pytest.approx(both - mean - alone["city"][i] - alone["a"][j], abs=1e-7)
    sizes = dict(
        zip(
            terms.titles, np.abs(terms.values - terms.values.mean(axis=0)).mean(axis=0), strict=True
        )
    )
    assert {term.columns: term.importance for term in model.importances(k)} == pytest.approx(sizes)


def test_contributions_are_shapley_values_over_the_training_rows(fitted):
    (model, score, k), X = fitted, small()[0]
    shares, expected = model.contributions(X, k), np.zeros(3)
    for order in itertools.permutations(range(3)):
        rows = X.copy()
        for j in order:
            before, rows[X.columns[j]] = score(rows).mean(), X.iloc[0, j]
            expected[j] += (score(rows).mean() - before) / 6
    np.testing.assert_allclose(shares.values[0], expected, atol=1e-7)
    np.testing.assert_allclose(shares.baselines, score(X).mean())
    assert sorted(map(str, shares.reasons(0))) == [
        f"a = {X.a[0]:g}",
        f"b = {X.b[0]:g}",
        f"city = {X.city[0]}",
    ]


def test_an_unseen_level_scores_as_the_average_by_every_route(fitted):
    (model, score, k), X = fitted, small()[0]
    new, shares = X.assign(city="Lima"), X.city.value_counts(normalize=True)
    with pytest.warns(UserWarning, match="unlike any in the training rows in 'city'"):
        scores, explained = score(new), model.contributions(new, k).scores
    average = sum(share * score(X.assign(city=level)) for level, share in shares.items())
    np.testing.assert_allclose([scores, explained], [average] * 2, atol=1e-7)
    (A, w, b), rows = model.polynomial(k), model.encoder_.transform(new)
    np.testing.assert_allclose(((rows @ A) * rows).sum(axis=1) + rows @ w + b, scores, atol=1e-5)
    session = InferenceSession(ql.to_onnx(model, dtype="float64").SerializeToString())
    inputs = {"X": new[["a", "b"]].to_numpy(), "categories": new[["city"]].to_numpy(object)}
    exported = session.run(["scores" if k else "prediction"], inputs)[0]
    np.testing.assert_allclose(exported[:, k] if k else exported, scores, atol=1e-7)


@pytest.mark.filterwarnings("ignore:Cells are unlike")
def test_a_rare_level_is_pooled_but_a_new_one_is_average():
    X, y = small()
    X.loc[0, "city"], y[0] = "Bern", 100
    model = TableModel(QuadraticRegressor()).fit(X, y)
    rows = X[:2].assign(city=["bern", "Lima"])
    encoded = model.encoder_.transform(rows)[:, 1:5]
    np.testing.assert_allclose(
        encoded, [[0, 0, 0, 1], model.encoder_.transform(X)[:, 1:5].mean(axis=0)]
    )
    session = InferenceSession(ql.to_onnx(model, dtype="float64").SerializeToString())
    inputs = {"X": rows[["a", "b"]].to_numpy(), "categories": rows[["city"]].to_numpy(object)}
    np.testing.assert_allclose(session.run(None, inputs)[0], model.predict(rows))


def test_a_saved_or_pickled_model_keeps_its_terms_and_no_row(tmp_path):
    X = np.random.default_rng(0).normal(size=(2000, 3))
    model = QuadraticRegressor().fit(X, X[:, 0] * X[:, 1])
    ql.save(model, tmp_path / "m")
    for stored in (pickle.dumps(model), (tmp_path / "m").read_bytes()):
        assert sum(value.tobytes() in stored for value in X[:, 0]) < 50
    assert (
        ql.load(tmp_path / "m").importances()
        == pickle.loads(pickle.dumps(model)).importances()
        == model.importances()
    )


def test_a_format_1_file_is_read_on_a_background():
    model = ql.load(Path(__file__).parents[1] / "fixtures" / "format_1" / "regressor_cv.quad")
    X = np.random.default_rng(0).normal(size=(200, model.n_features_in_))
    with pytest.raises(ValueError, match="background="):
        model.importances()
    terms = model.terms(X, background=X)
    np.testing.assert_allclose(terms.intercept + terms.values.sum(axis=1), model.predict(X))


def planted(seed, n=2500):
    rng = np.random.default_rng([9, seed])
    X = pd.DataFrame(rng.uniform(-2, 2, (n, 6)), columns=list("abcdef"))
    for name in ("shop", "brand"):
        X[name] = np.where(
            rng.random(n) < 0.02, rng.integers(12, size=n).astype(str), rng.choice(["u", "v"], n)
        )
    noise = rng.normal(size=n) * np.where(X.shop.isin(["u", "v"]), 0.5, 4)
    return X, np.sin(2 * X.a) + np.abs(X.b) + X.c * X.d / 2 + noise


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [QuadraticGAMRegressor(), TableModel(QuadraticRegressorCV())])
def test_planted_terms_are_recovered_and_no_false_pair_is_stable(kind, seed):
    model = clone(kind).fit(*planted(seed))
    pairs = [term for term in model.importances() if len(term.columns) == 2]
    assert pairs[0].columns == ("c", "d")
    assert pairs[0].support > 500
    assert not model.importances()[0].columns[0].startswith(("shop", "brand"))
    if not isinstance(model, QuadraticGAMRegressor):  # It has no posterior.
        assert {term.stable for term in pairs} == {None}
    else:
        assert [term.columns for term in pairs if term.stable] == [("c", "d")]
        grid = np.linspace(-1.9, 1.9, 50)
        for name, truth in (("a", np.sin(2 * grid)), ("b", np.abs(grid) - 1), ("e", 0 * grid)):
            curve = model.curve(name, values=grid)
            assert np.abs(curve.scores - truth).mean() < 0.1
            assert np.mean((curve.lower <= truth) & (truth <= curve.upper)) > 0.6


def test_a_direction_is_the_sum_of_its_curves_and_has_two_ends():
    X, y = small()
    model = clone(MODELS["curved"]).fit(X, y)
    total = sum(
        X[c.column].map(dict(zip(c.values, c.scores, strict=True)))
        for c in model.direction_curves(1)
    )
    coordinate = model.estimator_.transform(model.encoder_.transform(X))[:, 1]
    assert np.ptp(total - coordinate) < 1e-9
    lowest, highest = model.direction_ends(X, 1, n=2)
    assert (coordinate[lowest[0]], coordinate[highest[0]]) == pytest.approx(
        (coordinate.min(), coordinate.max())
    )


def test_a_dates_parts_have_curves_of_their_own():
    when = pd.Series(pd.date_range("2020-01-01", periods=900, freq="7h"))
    on_saturday = 1.0 * (when.dt.day_of_week == 5)
    model = QuadraticGAMRegressor(degree=1).fit(when.to_frame("when"), on_saturday)
    first, curve = model.importances()[0], model.curve("when (day of week)")
    assert (first.columns, first.titles) == (("when",), ("when (day of week)",))
    assert curve.values[curve.scores.argmax()] == "Saturday"
    assert model.curve("when").values[0] == np.datetime64("2020-01-01")
    assert plot.CurveDisplay.from_estimator(model, "when").ax_.get_xlabel() == "when (trend)"


def test_users_text_stays_text_in_every_display_and_in_a_notebook():
    X, y = small()
    X = X.replace({"Oslo": "$\\frac$"}).set_axis(["$x^$", "<script>", "_b"], axis=1)
    model = clone(MODELS["curved classes"]).fit(X, np.where(y > 4, "$^{$", "<b>"))
    for display in (
        plot.ImportanceDisplay.from_estimator(model),
        plot.CurveDisplay.from_estimator(model, "$x^$", label="$^{$"),
        plot.CurveDisplay.from_estimator(model, "<script>"),
        plot.SurfaceDisplay.from_estimator(model, "$x^$", "<script>"),
        plot.DirectionCurvesDisplay.from_estimator(model),
        plot.ContributionDisplay.from_contributions(model.contributions(X)),
    ):
        display.figure_.savefig(drawn := io.StringIO(), format="svg")
        assert "x^" in drawn.getvalue() or "frac" in drawn.getvalue()
    plt.close("all")
    for view in (model._repr_html_(), model._repr_mimebundle_()["text/html"]):
        own = view[: view.index("</table>")]
        assert "&lt;script&gt;" in own
        assert "<script>" not in own
    assert "<table><caption>" not in clone(model)._repr_html_()


def test_contributions_make_shaps_plots(fitted):
    shap = pytest.importorskip("shap")
    (model, score, k), X = fitted, small()[0]
    explanation = model.contributions(X, k).to_shap()
    np.testing.assert_allclose(explanation.base_values + explanation.values.sum(axis=1), score(X))
    shap.plots.waterfall(explanation[0], show=False)
    assert any(X.city[0] in label.get_text() for label in plt.gcf().axes[0].get_yticklabels())
    plt.close("all")
    for draw in (shap.plots.beeswarm, shap.plots.violin):
        draw(explanation, show=False)
        plt.close("all")


def test_a_curve_is_read_at_levels_and_dates():
    rng = np.random.default_rng(0)
    days, shop = rng.integers(0, 200, 200), rng.choice(["p", "q"], 200)
    X = pd.DataFrame({"day": np.datetime64("2024-01-01") + days, "shop": shop})
    model = QuadraticGAMRegressor(degree=1, smoothing=1e-3).fit(X, days / 100 + (shop == "p"))
    assert np.diff(model.curve("shop", values=["q", "p"]).scores) == pytest.approx(1, abs=0.05)
    scores = model.curve("day", values=["2024-02-01", "2024-05-11"]).scores
    assert np.diff(scores) == pytest.approx(1, abs=0.1)
