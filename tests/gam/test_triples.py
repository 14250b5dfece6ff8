"""Terms of three columns are read, saved and exported like any other."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from onnxruntime import InferenceSession

import quadlearn as ql
from quadlearn.cli import main
from quadlearn.plot import SurfaceDisplay


def rows(n, seed=0):
    rng = np.random.default_rng(seed)
    a = rng.integers(-2, 3, n)
    b, c = a / 2 + rng.integers(-2, 3, n), rng.choice(["u", "v", "w"], n, p=[0.5, 0.3, 0.2])
    return pd.DataFrame({"a": 1.0 * a, "b": b, "c": c}), a * b * (c == "u") + rng.normal(size=n) / 2


@pytest.fixture(scope="module", params=["quantity", "classes"])
def model(request):
    X, y = rows(900)
    if request.param == "classes":
        return ql.QuadraticGAMClassifier(degree=3).fit(X, np.digitize(y, [-0.5, 1]))
    return ql.QuadraticGAMRegressor(degree="auto").fit(X, y)


def score(model, X):
    return model.decision_function(X)[:, 0] if hasattr(model, "classes_") else model.predict(X)


def test_the_triple_is_found_and_is_stable(model):
    assert ("a", "b", "c") in model.term_names_
    assert any(term.stable for term in model.importances() if len(term.columns) == 3)


@pytest.mark.parametrize("others", [False, True])
def test_terms_sum_to_the_score_and_average_zero_over_each_column(model, others):
    X, background = rows(20, 1)[0], rows(60, 2)[0] if others else None
    terms = model.terms(X, 0, background=background)
    np.testing.assert_allclose(
        terms.intercept + terms.values.sum(axis=1), score(model, X), atol=1e-6
    )
    surface = model.surface("c", "a", 0, third="b", background=background)
    for axis, shares in enumerate(
        [surface.first_shares, surface.second_shares, surface.third_shares]
    ):
        np.testing.assert_allclose(np.tensordot(surface.scores, shares, (axis, 0)), 0, atol=1e-6)
    grid = product(surface.first_values, surface.second_values, surface.third_values)
    on_grid = model.terms(pd.DataFrame(grid, columns=list("cab")), 0, background=background)
    np.testing.assert_allclose(on_grid.values[:, -1], surface.scores.ravel(), atol=1e-9)


@pytest.mark.parametrize("others", [False, True])
def test_contributions_are_the_shapley_values_of_enumeration(model, others):
    row, background = rows(1, 3)[0], rows(60, 2)[0] if others else rows(900)[0]

    def worth(known):
        return score(model, background.assign(**row[list(known)].iloc[0])).mean()

    expected = pd.Series(0.0, list("abc"))
    for order in permutations("abc"):
        for k, name in enumerate(order):
            expected[name] += (worth(order[: k + 1]) - worth(order[:k])) / 6
    found = model.contributions(row, 0, background=background if others else None)
    np.testing.assert_allclose(found.values[0], expected, atol=1e-8)
    assert found.baselines[0] == pytest.approx(worth([]))


def test_the_parts_of_a_date_play_as_one():
    rng = np.random.default_rng(0)
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(24 * 60, size=1500), "h")
    X = pd.DataFrame({"when": when, "x": rng.integers(-1, 2, 1500)})
    y = 3 * X.x * (when.dayofweek > 4) * (when.hour > 11) + rng.normal(size=1500) / 3
    model = ql.QuadraticGAMRegressor(degree=3).fit(X, y)
    assert ("when (day of week)", "when (hour)", "x") in model.term_names_
    dated, valued = (model.predict(X.assign(**X[[name]].iloc[0])).mean() for name in X)
    both, neither = model.predict(X[:1])[0], model.predict(X).mean()
    assert model.contributions(X[:1]).values[0, 0] == pytest.approx(
        (dated - neither + both - valued) / 2
    )


def test_it_is_saved_exported_and_drawn(model, tmp_path):
    X = rows(50, 1)[0]
    X.loc[0, "c"], X.loc[1, "a"], X.loc[2, "b"] = "new", np.nan, 0.3
    ql.save(model, tmp_path / "m")
    again = ql.load(tmp_path / "m")
    assert again.importances() == model.importances()
    np.testing.assert_array_equal(again.contributions(X).values, model.contributions(X).values)
    session = InferenceSession(ql.to_onnx(again, dtype="float64").SerializeToString())
    name = "scores" if hasattr(model, "classes_") else "prediction"
    [found] = session.run(
        [name], {"X": X[["a", "b"]].to_numpy(), "categories": X[["c"]].to_numpy()}
    )
    np.testing.assert_allclose(found.reshape(50, -1)[:, 0], score(model, X), atol=1e-9)
    panels = SurfaceDisplay.from_estimator(model, "a", "b", "c").ax_.child_axes
    assert sorted(panel.get_title() for panel in panels) == ["u", "v", "w"]


def test_the_command_line_writes_every_term_and_says_what_it_does_not_print(tmp_path, capsys):
    X, y = rows(900)
    X.assign(y=y).to_csv(data := tmp_path / "t.csv", index=False)
    model, table = str(tmp_path / "m"), tmp_path / "terms.csv"
    assert not main(
        [
            "fit",
            str(data),
            "--target",
            "y",
            "--degree",
            "auto",
            "--max-interactions",
            "2",
            "-o",
            model,
            "--report",
            str(tmp_path / "r.html"),
        ]
    )
    assert "and 2 interactions" in capsys.readouterr().out
    assert not main(["explain", model, "--top", "2"])
    assert "and 3 other terms, with" in capsys.readouterr().out
    assert not main(["explain", model, "-o", str(table)])
    terms, row = pd.read_csv(table), X.iloc[0]
    applies = np.ones(len(terms), bool)
    for prefix in ("", "second_", "third_"):
        cells = terms[f"{prefix}column"].map(row.astype(str))
        applies &= cells.isna() | (cells == terms[f"{prefix}value"].astype(str))
    assert terms.score[applies].sum() == pytest.approx(ql.load(model).predict(X[:1])[0])
