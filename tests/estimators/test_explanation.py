import itertools
import math
import tracemalloc
from dataclasses import replace

import array_api_strict
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

import quadlearn as ql
from quadlearn.inspection import expansion
from quadlearn.io.batches import Batch
from quadlearn.linalg.parts import LocalParts
from quadlearn.optim.design.moments import measure_columns

RNG = np.random.default_rng(0)
T = RNG.normal(size=(300, 4))
X = T * [1, 3, 0.5, 2] + [0, 2, -1, 1]
Y = 2 * T[:, 0] * T[:, 2] - T[:, 1] * T[:, 3] + T[:, 1] + 0.7 * T[:, 3] ** 2
CLASSES = np.array(["a", "b", "c"])[np.digitize(Y, [0, 1.5])]
WEIGHTS = RNG.integers(0, 4, len(X)).astype(float)
PREPROCESSING = ["auto", None, ql.Whitener(standardize=False), ql.Whitener(1, center=False)]


def enumerated_shapley(score, row, background):
    """Shapley's definition, with absent features taken from each background row in turn."""

    def worth(present):
        rows = background.copy()
        for j in present:
            rows[:, j] = row[j]
        return score(rows).mean()

    d, values = len(row), np.zeros(len(row))
    for size in range(d):
        for present in itertools.combinations(range(d), size):
            for j in set(range(d)) - set(present):
                gain = worth((*present, j)) - worth(present)
                values[j] += gain / (d * math.comb(d - 1, size))
    return values


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    x, city = rng.normal(size=300), rng.choice(["Oslo", "Rome", "Lima"], 300, p=[0.5, 0.3, 0.2])
    frame = pd.DataFrame({"x": x, "city": city, "pet": rng.choice(["cat", "dog"], 300)})
    y = 3 * x * (city == "Oslo") + (city == "Lima") + 0.1 * rng.normal(size=300)
    return ql.TableModel(ql.QuadraticRegressor()).fit(frame, y), frame


@pytest.mark.parametrize("preprocess", PREPROCESSING)
@pytest.mark.parametrize("degree", [1, 2])
def test_contributions_are_shapley_values_over_the_weighted_rows(preprocess, degree):
    model = ql.QuadraticRegressor(degree=degree, preprocess=preprocess, tol=1e-2)
    shares = model.fit(X, Y, WEIGHTS).contributions(X[:2])
    rows = np.repeat(X, WEIGHTS.astype(int), axis=0)
    assert shares.values[1] == pytest.approx(enumerated_shapley(model.predict, X[1], rows))
    assert shares.baselines == pytest.approx(np.repeat(model.predict(rows).mean(), 2))
    assert shares.scores == pytest.approx(model.predict(X[:2]))


def test_contributions_against_background_rows_for_each_class():
    model = ql.QuadraticClassifier(tol=1e-2).fit(X, CLASSES)
    shares = model.contributions(X[:1], 2, background=X[10:17])
    expected = enumerated_shapley(lambda rows: model.decision_function(rows)[:, 2], X[0], X[10:17])
    assert shares.values[0] == pytest.approx(expected)
    predicted = model.contributions(X)
    assert model.classes_[predicted.outputs].tolist() == model.predict(X).tolist()
    assert predicted.scores == pytest.approx(model.decision_function(X).max(axis=1))


def test_a_text_column_is_one_player(table):
    model, frame = table
    rows = frame.to_numpy()

    def score(rows):
        return model.predict(pd.DataFrame(rows, columns=frame.columns))

    shares = model.contributions(frame[:1], background=frame[5:12])
    assert shares.feature_names == ("x", "city", "pet")
    assert shares.values[0] == pytest.approx(enumerated_shapley(score, rows[0], rows[5:12]))


@pytest.mark.parametrize("preprocess", PREPROCESSING)
def test_terms_are_differences_over_one_standard_deviation(preprocess):
    model = ql.QuadraticRegressor(alpha=1e-2, preprocess=preprocess, tol=1e-2).fit(X, Y)
    steps = dict(zip(["x0", "x1", "x2", "x3"], np.diag(X.std(axis=0)), strict=True))

    def f(step):
        return model.predict([X.mean(axis=0) + step])[0]

    found = model.top_interactions(99)
    assert [(t.first, t.second) for t in found[:2]] == [("x0", "x2"), ("x1", "x3")]
    assert len(found) == 6
    for term in found:
        a, b = steps[term.first], steps[term.second]
        assert term.effect == pytest.approx(f(a + b) - f(a) - f(b) + f(0))
        assert term.coefficient == pytest.approx(term.effect / a.sum() / b.sum())
    for term in model.top_features():
        a = steps[term.feature]
        assert term.slope == pytest.approx((f(a) - f(-a)) / 2)
        assert term.curvature == pytest.approx((f(a) + f(-a)) / 2 - f(0))


@pytest.mark.parametrize("preprocess", PREPROCESSING)
def test_the_directions_add_up_to_the_score(preprocess):
    model = ql.QuadraticRegressor(preprocess=preprocess, tol=1e-2).fit(X, Y)
    standard = pd.DataFrame((X - X.mean(axis=0)) / X.std(axis=0)).add_prefix("x")
    total, directions = model.offset_[0], model.top_directions(99)
    for d in directions:
        term = d.sign * d.strength * (standard[list(d.features)] @ d.loadings - d.center) ** 2
        own = model.eigenvalues_[d.component] * model.transform(X)[:, d.component] ** 2
        assert term.to_numpy() == pytest.approx(own)
        assert np.linalg.norm(d.loadings) == pytest.approx(1)
        total += term.to_numpy()
    assert total == pytest.approx(model.predict(X))
    assert np.all(np.diff([d.strength for d in directions]) <= 0)


def test_levels_of_one_column_neither_interact_nor_curve(table):
    model, frame = table
    found = model.top_interactions(99)
    assert (found[0].first, found[0].second) == ("x", "city=Oslo")
    assert all(t.first.split("=")[0] != t.second.split("=")[0] for t in found)
    encoded = model.encoder_.transform(frame)
    rows = np.tile(encoded.mean(axis=0), (3, 1))
    rows[:, 1:4] = np.eye(3)
    terms = {term.feature: term for term in model.top_features(99)}
    levels = [terms[f"city={name}"] for name in ("Lima", "Oslo", "Rome")]
    assert [term.curvature for term in levels] == [0, 0, 0]
    jumps = np.array([term.slope for term in levels]) / encoded.std(axis=0)[1:4]
    scores = model.estimator_.predict(rows)
    assert jumps == pytest.approx(scores - encoded.mean(axis=0)[1:4] @ scores)


def test_records_carry_names_and_labels_into_frames(tmp_path):
    frame = pd.DataFrame(X, columns=list("pqrs"))
    model = ql.QuadraticClassifier(tol=1e-2).fit(frame, CLASSES)
    assert {term.label for term in model.top_interactions(99)} == {"a", "b", "c"}
    best = model.top_interactions(1, output=2)[0]
    assert (best.first, best.second, best.label, best.effect > 0) == ("p", "r", "c", True)
    for records in (model.top_interactions(3), model.top_features(3), model.top_directions(3)):
        assert pd.DataFrame(records).shape == pl.DataFrame(records).shape
        assert pd.DataFrame(records)["label"].tolist() == [term.label for term in records]
    ql.save(model, tmp_path / "m.quad")
    assert ql.load(tmp_path / "m.quad").top_interactions() == model.top_interactions()


@pytest.mark.parametrize("seed", range(5))
def test_the_pruned_search_finds_what_the_full_matrix_holds(seed, monkeypatch):
    monkeypatch.setattr(expansion, "_TILE_NUMBERS", 100)
    rng = np.random.default_rng(seed)
    values, loadings = rng.normal(size=4), rng.standard_t(3, size=(4, 60))
    terms = expansion.Expansion(0, np.zeros(60), values, loadings, np.zeros(4))
    A, groups = loadings.T @ np.diag(values) @ loadings, np.arange(60) // 2
    pairs = [(i, j) for i, j in itertools.combinations(range(60), 2) if groups[i] != groups[j]]
    pairs.sort(key=lambda pair: -abs(A[pair]))
    assert [found[:2] for found in terms.largest_pairs(25, groups)] == pairs[:25]


def test_a_wide_sparse_model_is_explained_without_its_matrix():
    rng = np.random.default_rng(0)
    signal = rng.random((400, 2)) < 0.5
    noise = sparse.random_array((400, 30_000), density=1e-4, rng=rng)
    rows = sparse.hstack([signal.astype(float), noise], format="csr")
    model = ql.QuadraticClassifier(tol=0.1).fit(rows, signal[:, 0] != signal[:, 1])
    tracemalloc.start()
    best, shares = model.top_interactions(5)[0], model.contributions(rows[:3])
    model.top_features(), model.top_directions()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (best.first, best.second, best.effect < 0) == ("x0", "x1", True)
    assert shares.scores == pytest.approx(model.decision_function(rows[:3]))
    assert peak < 2e8


def test_matrices_are_explained_by_their_entries():
    y = np.arange(100) % 2
    signals = np.random.default_rng(0).normal(size=(100, 4, 100))
    signals[y == 1, 3] += 0.5 * signals[y == 1, 1]
    C = signals @ signals.mT
    model = ql.MatrixClassifier(tol=1e-2).fit(C, y)
    best, scale = model.top_interactions(1)[0], np.sqrt(C.mean(axis=0).diagonal())
    assert (best.first, best.second) == ("x1", "x3")
    assert best.effect == pytest.approx(2 * model.polynomial()[0][1, 3] * scale[1] * scale[3])
    with pytest.raises(ValueError, match="not matrices"):
        model.contributions(C)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array, array_api_strict.asarray])
@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
def test_column_moments_in_batches(layout, size):
    rows, weights = np.c_[X, np.full(len(X), 0.1)], WEIGHTS * (np.arange(len(X)) >= 100)
    found = measure_columns(LocalParts(Batch(layout(rows * size), Y, weights).split(70)))
    repeated = np.repeat(X, weights.astype(int), axis=0)
    assert found.mean[:4] / size == pytest.approx(repeated.mean(axis=0))
    assert found.spread / size == pytest.approx([*repeated.std(axis=0), 0])


def test_dask_rows_give_the_same_explanation():
    model, lazy = ql.QuadraticRegressor(tol=1e-5), da.from_array(X, chunks=(100, 4))
    expected = model.fit(X, Y).contributions(X[:5]).values
    with Client(
        processes=False, protocol="tcp://", host="127.0.0.1", n_workers=1, dashboard_address=None
    ):
        found = model.fit(lazy, da.from_array(Y, chunks=100)).contributions(lazy[:5]).values
    assert found == pytest.approx(expected, abs=1e-2)


def test_an_empty_model_and_a_constant_column_explain_nothing():
    empty = ql.QuadraticRegressor(alpha=1e9).fit(X, Y)
    assert empty.top_interactions() == empty.top_features() == empty.top_directions() == []
    assert not empty.contributions(X).values.any()
    model = ql.QuadraticRegressor(preprocess=None, tol=1e-2).fit(np.c_[X, np.full(300, 0.3)], Y)
    assert all(term.second != "x4" for term in model.top_interactions(99))


def test_refusals():
    model = ql.QuadraticRegressor(tol=1e-2)
    with pytest.raises(NotFittedError):
        model.top_interactions()
    model.fit(X, Y)
    for options, message in [
        ({"n": 0}, "n must"),
        ({"output": 1}, "from 0 to 0"),
        ({"feature_names": ["a"]}, "has 1 name"),
        ({"feature_names": "abcd"}, "has 1 name"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.top_interactions(**options)
    model._model = replace(model._model, moments=None)
    with pytest.raises(ValueError, match="Fit it again"):
        model.top_features()
    with pytest.raises(ValueError, match="degree 1 or 2"):
        ql.QuadraticRegressor(degree=3, tol=0.1).fit(X, Y).top_interactions()
    assert not hasattr(ql.TableModel(LogisticRegression()), "contributions")
