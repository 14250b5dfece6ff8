"""What an expert can ask of a fit: named terms, special values, bins, orders, monotone pairs."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import PoissonRegressor

import quadlearn as ql
from quadlearn import QuadraticGAMClassifier, QuadraticGAMRegressor
from quadlearn.columns.codes import likely_codes
from quadlearn.columns.steps import choose_cuts
from tests.exported import onnx_outputs
from tests.gam.conftest import GRADES

pytestmark = pytest.mark.filterwarnings("ignore::quadlearn.TableWarning")
SPECIAL = {"months": [-7, -8]}


def interactions(model):
    return [names for names in model.term_names_ if len(names) > 1]


@pytest.mark.parametrize(
    "given",
    [
        [("hour", "age"), ("city", "debt", "grade")],
        ["age:hour", "debt:city:grade"],
        "age:hour,debt:city:grade",
        [[2, 5], (0, 3, 4)],
    ],
)
def test_named_terms_are_exactly_the_interactions_however_weak(loans, given):
    model = QuadraticGAMRegressor(interactions=given).fit(*loans(500))
    assert interactions(model) == [("age", "hour"), ("debt", "city", "grade")]


def test_a_date_stands_for_its_parts_and_a_name_may_hold_a_colon(loans):
    X, y = loans(400)
    X = X.rename(columns={"age": "a:b"})
    model = QuadraticGAMRegressor(interactions=["a:b:when", "city:when (trend)"]).fit(X, y)
    assert interactions(model) == [
        ("a:b", "when (trend)"),
        ("a:b", "when (day of week)"),
        ("city", "when (trend)"),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"interactions": [("age", "agee")]}, "'agee', which is not a column"),
        ({"interactions": [("age", "age")]}, "names one column twice"),
        ({"interactions": [("age", "city"), "debt"]}, "'debt' is no such term"),
        ({"interactions": [("age", "city")], "degree": 1}, "degree=1"),
        ({"interactions": [("age", "city")], "max_interactions": 0}, "max_interactions=0"),
        ({"interactions": [("age", "city", "debt")], "monotonic": {"age": 1}}, "not in the triple"),
        ({"special": {"city": [1]}}, "holds categories, so it cannot have special values"),
        ({"special": {"age": ["x"]}}, "finite numbers for 'age'"),
        ({"special": [-7]}, "special must map columns"),
        ({"bins": 1}, "at least 2"),
        ({"bins": 2.5}, "bins"),
        ({"bins": {"when": 4}}, "holds dates, so it cannot be binned"),
        ({"bins": {"age": [np.nan]}}, "finite numbers for 'age'"),
        ({"bins": {"hour": 4}, "cyclic": {"hour": 24}}, "both cyclic and binned"),
        ({"monotonic": {"city": 1}}, "give their order, with ordered="),
        ({"ordered": {"city": ["Oslo", "Rome"]}}, "lacks '=Köln'"),
        ({"ordered": {"city": "Oslo"}}, "a list of different levels"),
    ],
)
def test_a_wrong_shape_is_refused_by_name(loans, settings, message):
    with pytest.raises(ValueError, match=message):
        QuadraticGAMRegressor(**settings).fit(*loans(100))


def test_special_values_score_apart_and_leave_a_monotone_curve_its_slope(loans):
    X, y = loans()
    model = QuadraticGAMRegressor(special=SPECIAL, monotonic={"months": -1}).fit(X, y)
    scores = model.curve("months", values=[0, 59, -7, -8, -5]).scores
    np.testing.assert_allclose(scores[1:] - scores[0], [-2, -3, 1, 0], atol=0.2)
    special = model.curve("months").special
    assert special.values.tolist() == [-8, -7]
    assert (special.lower < special.scores).all()
    assert pd.DataFrame(model.curve("months")).value.tolist()[-2:] == [-8, -7]


def test_codes_are_noted_in_columns_and_in_the_target(loans):
    X, y = loans(500)
    y = np.r_[[-999] * 9, y[9:]]
    with pytest.warns(ql.TableWarning) as caught:
        QuadraticGAMRegressor(degree=1, loss="huber").fit(X, y)
    told = " ".join(str(each.message) for each in caught)
    assert "'months': read -8, -7 as any other number" in told
    assert "The target has -999" in told


@pytest.mark.parametrize(
    ("others", "codes", "found"),
    [
        (np.arange(60), [-9] * 3, [-9]),
        (np.arange(60), [-1] * 30, [-1]),
        (np.arange(28), [999] * 5, [999]),
        (np.arange(18, 60), [98, 99, 99], [98, 99]),
        (np.linspace(-3, 3, 50), [-999] * 4, [-999]),
        (np.arange(-9, 30), [], []),
        (np.arange(-1, 30).repeat(5), [], []),
        (np.arange(100).repeat(5), [], []),
        (np.arange(5), [-9] * 9, []),
    ],
)
def test_a_code_stands_apart_from_the_other_values(others, codes, found):
    assert likely_codes(np.r_[others, codes].astype(float)) == found


def test_given_cuts_make_steps_that_are_closed_on_the_left(loans):
    model = QuadraticGAMRegressor(bins={"age": [25, 41, 200]}).fit(*loans())
    scores = model.curve("age", values=[-5, 24.999, 25, 40.999, 41, 199]).scores
    assert (scores[::2] == scores[1::2]).all()
    assert scores[4] - scores[2] == pytest.approx(1, abs=0.1)
    assert pd.DataFrame(model.curve("age")).bin.tolist() == [
        "under 25",
        "25 to under 41",
        "41 to under 200",
        "200 and over",
    ]


@pytest.mark.parametrize("seed", range(8))
def test_chosen_cuts_are_round_and_leave_enough_rows(seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(rng.uniform(-8, 12), 1, 2000) * (rng.random(2000) > 0.3 * (seed % 2))
    cuts = choose_cuts(values, np.ones(2000), 6)
    assert len(cuts) == 5
    assert all(cut == float(f"{cut:.2g}") for cut in cuts)
    assert np.bincount(cuts.searchsorted(values, "right")).min() > 120


def test_a_rare_flag_keeps_its_cut_and_a_rare_value_gets_no_bin():
    values = np.r_[np.zeros(990), np.ones(10)]
    assert choose_cuts(values, np.ones(1000), 8).tolist() == [1]
    values[:500] = -1
    assert choose_cuts(values, np.ones(1000), 8).tolist() == [0]


def test_an_unpenalised_binned_poisson_fit_is_the_glm(loans):
    X, score = loans(3000)
    X, rng = X[["age", "hour", "city"]], np.random.default_rng(0)
    exposure = rng.uniform(0.2, 2, len(X))
    y, cuts = rng.poisson(exposure * np.exp(score / 3)), {"age": [25, 40, 60], "hour": [6, 18]}
    model = QuadraticGAMRegressor(loss="poisson", degree=1, bins=cuts, smoothing=1e-10, tol=1e-9)
    binned = X.assign(**{name: np.digitize(X[name], own) for name, own in cuts.items()})
    dummies = pd.get_dummies(binned.astype(str), drop_first=True)
    glm = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10).fit(
        dummies, y / exposure, exposure
    )
    np.testing.assert_allclose(
        model.fit(X, y, exposure=exposure).predict(X), glm.predict(dummies), rtol=1e-4
    )


@pytest.mark.parametrize("route", ["pandas", "polars", "parquet", "declared"])
def test_ordered_levels_keep_their_order_and_an_unseen_one_lies_between(loans, route, tmp_path):
    X, y = loans()
    kept = (X.grade != "good").to_numpy()
    X, y, model = X[["grade", "age"]][kept], y[kept], QuadraticGAMRegressor(degree=1)
    if route == "parquet":
        X.assign(y=y).to_parquet(tmp_path / "rows.parquet")
        model = ql.fit_out_of_core(model, tmp_path / "rows.parquet", "y")
    elif route == "polars":
        model.fit(pl.DataFrame({"grade": pl.Series(list(X.grade), dtype=pl.Enum(GRADES))}), y)
    else:
        model.set_params(ordered={"grade": GRADES} if route == "declared" else None)
        model.fit(X.astype({"grade": str}) if route == "declared" else X, y)
    curve = model.curve("grade")
    assert curve.values.tolist() == GRADES
    assert curve.scores[1] > curve.scores[2] > curve.scores[3]


def test_ordered_levels_borrow_strength():
    rng = np.random.default_rng(0)
    levels = [f"L{k}" for k in rng.permutation(40)]
    ranks = rng.integers(40, size=300)
    X, truth = pd.DataFrame({"level": np.array(levels)[ranks]}), np.sin(ranks / 10)
    y = truth + rng.normal(size=300)
    apart, ordered = (
        QuadraticGAMRegressor(ordered=o).fit(X, y).predict(X) - truth
        for o in (None, {"level": levels})
    )
    assert ordered.std() < 0.7 * apart.std()


@pytest.mark.parametrize("words", [("no", "yes"), ("N", "Y"), (False, True), (0, 1)])
def test_a_flag_may_be_monotone(words):
    flags = np.arange(200) % 2
    X, y = (
        pd.DataFrame({"flag": np.array(words)[flags]}),
        flags + np.random.default_rng(0).normal(size=200) / 3,
    )
    assert np.diff(QuadraticGAMRegressor(monotonic={"flag": 1}).fit(X, y).predict(X[:2])) > 0.8
    with pytest.warns(UserWarning, match="'flag' flattens most of an effect"):
        assert (
            np.diff(QuadraticGAMRegressor(monotonic={"flag": -1}).fit(X, y).predict(X[:2])) <= 1e-12
        )


def test_a_right_constraint_or_one_on_noise_gives_no_warning(loans):
    X, y = loans()
    X["noise"] = np.random.default_rng(5).normal(size=len(X))
    trends = {"debt": 1, "months": -1, "grade": -1, "noise": 1}
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "The constraint")
        QuadraticGAMClassifier(special=SPECIAL, monotonic=trends, degree=1).fit(X, y > 0)


@pytest.mark.filterwarnings("ignore:The constraint on")
@pytest.mark.parametrize("bins", [None, 6])
@pytest.mark.parametrize("other", ["city", "hour", "months", "grade", "when"])
def test_a_monotone_pair_holds_for_every_input(loans, other, bins):
    X, y = loans(700)
    y = y + np.sin(3 * X.debt.fillna(0)) * (X.hour - 12) / 4 - X.debt.fillna(0) * (X.months > 30)
    trends = {"debt": 1, "months": -1, "grade": -1}
    model = QuadraticGAMRegressor(
        interactions=[("debt", other)],
        monotonic=trends,
        special=SPECIAL,
        cyclic={"hour": 24},
        bins=bins,
    ).fit(X, y)
    assert {names[0] for names in interactions(model)} == {"debt"}
    rows = loans(60, seed=1)[0].assign(hour=np.linspace(-30, 50, 60))
    rows.loc[:5, "city"], rows.loc[5:10, "months"], rows.loc[10:15, "grade"] = "Lima", np.nan, None
    sweeps = {"debt": np.linspace(-1, 5, 50), "months": np.linspace(-5, 70, 50), "grade": GRADES}
    for name, values in sweeps.items():
        scores = [model.predict(rows.assign(**{name: value})) for value in values]
        assert (trends[name] * np.diff(scores, axis=0)).min() > -1e-10


def test_a_monotone_pair_learns_each_groups_slope(loans):
    X, y = loans(3000)
    model = QuadraticGAMRegressor(
        interactions=[("debt", "city")], monotonic={"debt": 1}, special=SPECIAL
    ).fit(X, y)
    rows = X[:2].assign(city=["Oslo", "Rome"])
    slopes = (model.predict(rows.assign(debt=3.5)) - model.predict(rows.assign(debt=0.5))) / 3
    np.testing.assert_allclose(slopes, [1, 0.1], atol=0.06)
    assert np.isnan(model.curve("debt").lower).all()


@pytest.mark.parametrize("kind", [QuadraticGAMRegressor, QuadraticGAMClassifier])
def test_every_shape_reaches_the_file_onnx_explanations_and_certify(loans, kind, tmp_path):
    X, y = loans()
    estimator = kind(
        interactions=[("debt", "city"), ("months", "age")],
        monotonic={"debt": 1, "grade": -1},
        special=SPECIAL | {"age": [999]},
        bins={"age": 5, "debt": [1, 2.5]},
    )
    is_class = kind is QuadraticGAMClassifier
    model = ql.certify(estimator, X, y > 0 if is_class else y, coverage=0.8).model
    ql.save(model, tmp_path / "model.quad")
    loaded, rows = ql.load(tmp_path / "model.quad"), loans(200, seed=1)[0]
    rows.loc[:3, "age"], rows.loc[3:6, "debt"], rows.loc[9, "months"] = 999, 2.5, np.nan
    scores = model.decision_function(rows) if is_class else model.predict(rows)
    assert loaded.certificate_.bound == model.certificate_.bound
    outputs, shares, terms = (
        onnx_outputs(loaded, rows),
        loaded.contributions(rows),
        loaded.terms(rows),
    )
    np.testing.assert_allclose(outputs["scores" if is_class else "prediction"], scores, atol=1e-9)
    np.testing.assert_allclose(shares.baselines + shares.values.sum(axis=1), scores, atol=1e-9)
    np.testing.assert_allclose(terms.intercept + terms.values.sum(axis=1), scores, atol=1e-9)
    if not is_class:
        np.testing.assert_allclose(outputs["interval"], model.predict_interval(rows), atol=1e-6)
    ql.write_report(loaded, tmp_path / "page.html")
    assert "1 to under 2.5" in (tmp_path / "page.html").read_text()
    assert len(loaded.top_features(3)) == 3


def test_a_float32_on_a_cut_is_in_the_bin_above():
    X = np.arange(400)[:, None] % 20 / 10
    model = QuadraticGAMRegressor(bins={0: [0.7, 1.3]}, special={0: [1.9]}).fit(X, X[:, 0])
    assert (model.predict(X.astype("float32")) == model.predict(X)).all()
