"""Editing a fitted GAM, and fitting its other terms again."""

from functools import cache

import numpy as np
import pytest

import quadlearn as ql
from tests.exported import onnx_outputs
from tests.gam.conftest import loan_table

pytestmark = pytest.mark.filterwarnings("ignore::quadlearn.TableWarning", "ignore:After this edit")
X, Y = loan_table(900)
NEW = loan_table(150, seed=1)[0]
NEW.loc[:2, "city"], NEW.loc[3:5, "age"], NEW.loc[6, "debt"] = "Lima", np.nan, 50
SHAPES = {"special": {"months": [-7, -8]}, "cyclic": {"hour": 24}, "bins": {"age": 5}}
TERMS = [("debt", "city"), ("months", "hour"), ("age", "city", "grade")]
TARGETS = {
    "quantity": Y,
    "counts": np.exp(Y / 2).round(),
    "two": Y > 0,
    "three": np.digitize(Y, [-1, 1]),
}


@cache
def fitted(task):
    if task == "three":
        return ql.TableModel(ql.QuadraticGAMClassifier(interactions=TERMS, **SHAPES)).fit(
            X, TARGETS[task]
        )
    kind = ql.QuadraticGAMClassifier if task == "two" else ql.QuadraticGAMRegressor
    more = {"loss": "poisson"} if task == "counts" else {}
    return kind(interactions=TERMS, monotonic={"debt": 1}, **SHAPES, **more).fit(X, TARGETS[task])


def scores(model, rows):
    if hasattr(model, "classes_"):
        return model.decision_function(rows).reshape(len(rows), -1)[:, -1]
    return np.log(model.predict(rows)) if model.loss == "poisson" else model.predict(rows)


def terms(model, rows):
    found = model.terms(rows, len(model.offset_) - 1)
    return dict(zip(found.titles, found.values.T, strict=True)), found.intercept


def random_edit(model, rng):
    term, output = model.term_names_[rng.integers(len(model.term_names_))], len(model.offset_) - 1
    if len(term) > 1 or rng.random() < 0.3:
        return term, model.drop_terms([term]) if rng.random() < 0.4 else model.scale_term(
            term, rng.normal()
        )
    curve = model.curve(term[0], output)
    values = rng.choice(curve.values, 2, replace=False)
    if curve.kind == "line" and values.dtype.kind == "f":
        values = rng.uniform(-2, 20, 3)
    wanted = rng.normal(size=len(values))
    edited = model.set_curve(term[0], values, wanted, output)
    np.testing.assert_allclose(
        np.diff(edited.curve(term[0], output, values=values).scores), np.diff(wanted)
    )
    return term, edited


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("task", TARGETS)
def test_after_any_run_of_edits_every_view_of_the_model_agrees(task, seed, tmp_path):
    model, rng = fitted(task), np.random.default_rng(seed)
    original = scores(model, NEW)
    for count in range(1, 8):
        term, edited = random_edit(model, rng)
        (before, _), (after, intercept) = terms(model, NEW), terms(edited, NEW)
        assert list(after) == edited.term_names_
        assert {each.titles for each in edited.importances()} == set(after)
        np.testing.assert_allclose(intercept + sum(after.values()), scores(edited, NEW), atol=1e-9)
        for name in before.keys() - {term}:
            np.testing.assert_allclose(after[name], before[name], atol=1e-9)
        # A new knot has no share of the rows, so the mean is then kept only nearly.
        is_refined = edited._model.schema.n_features > fitted(task)._model.schema.n_features
        assert scores(edited, X).mean() == pytest.approx(
            scores(model, X).mean(), abs=0.02 if is_refined else 1e-9
        )
        assert (len(edited.edits_), edited.edits_[-1].term) == (count, term)
        model = edited
    ql.save(model, tmp_path / "model.quad")
    loaded, expected = ql.load(tmp_path / "model.quad"), scores(model, NEW)
    assert loaded.edits_ == model.edits_
    assert (scores(loaded, NEW) == expected).all()
    outputs, shares = onnx_outputs(loaded, NEW), loaded.contributions(NEW, len(model.offset_) - 1)
    if hasattr(model, "classes_"):
        np.testing.assert_allclose(outputs["probabilities"], model.predict_proba(NEW), atol=1e-9)
    else:
        np.testing.assert_allclose(outputs["prediction"], model.predict(NEW), rtol=1e-8, atol=1e-9)
    np.testing.assert_allclose(shares.baselines + shares.values.sum(axis=1), expected, atol=1e-9)
    assert (scores(fitted(task), NEW) == original).all()


def test_a_curve_is_straight_between_its_points_and_unchanged_outside_them():
    model = fitted("quantity")
    edited = model.set_curve("months", [20.5, 40, -7, None], [1, 2, 3, 4], keep_mean=False)
    at = [5, 50, -8, 20.5, 30.25, 40, -7, np.nan]
    rows = X.iloc[[0] * 8].assign(months=at)
    change = edited.predict(rows) - model.predict(rows) + model.curve("months", values=at).scores
    np.testing.assert_allclose(
        change, [*model.curve("months", values=at[:3]).scores, 1, 1.5, 2, 3, 4]
    )
    assert str(edited.edits_[0]) == (
        "Set the curve of 'months' to 1 at 20.5, 2 at 40, 3 at -7, 4 at (missing), "
        "and let the mean score move."
    )


def test_an_edit_voids_the_certificate_the_gap_and_that_band_alone(tmp_path):
    model = ql.certify(ql.QuadraticGAMRegressor(**SHAPES), X, Y, coverage=0.8).model
    with pytest.warns(UserWarning, match="no certificate.*certify_fitted"):
        edited = model.scale_term("grade", 0.5)
    assert hasattr(model, "certificate_")
    assert not any([hasattr(edited, "certificate_"), hasattr(edited, "predict_interval")])
    assert not edited.converged_
    assert np.isnan([edited.relative_gap_, *edited.curve("grade").lower]).all()
    np.testing.assert_allclose(edited.curve("hour").lower, model.curve("hour").lower)
    assert [t.stable for t in edited.importances() if t.columns == ("grade",)] == [None]
    with pytest.raises(ValueError, match="would lose the edits"):
        ql.certify(edited, X, Y, coverage=0.8)
    ql.certify_fitted(edited, *loan_table(500, seed=2), coverage=0.8)
    ql.save(edited, tmp_path / "model.quad")
    ql.write_report(loaded := ql.load(tmp_path / "model.quad"), tmp_path / "page.html")
    assert loaded.predict_interval(NEW).shape == (len(NEW), 2)
    assert "Scaled &#39;grade&#39; by 0.5." in (tmp_path / "page.html").read_text()
    assert "no proof of optimality" in loaded._repr_html_()
    assert edited.fit(X, Y).edits_ == []


def test_an_edit_that_breaks_a_constraint_says_so():
    for edit in (lambda m: m.scale_term("debt", -1), lambda m: m.scale_term("debt:city", 5)):
        with pytest.warns(UserWarning, match="no longer monotone in 'debt'"):
            edit(fitted("quantity"))


@pytest.mark.parametrize("task", TARGETS)
def test_a_refit_holds_the_edits_and_keeps_the_terms(task):
    output = len(fitted(task).offset_) - 1
    edited = fitted(task).drop_terms(["when", "hour"]).scale_term("months:hour", 2)
    edited = edited.set_curve("grade", ["low"], [2], output)
    again = edited.refit(X, TARGETS[task])
    assert again.term_names_ == edited.term_names_
    for name in [("grade",), ("months", "hour")]:
        np.testing.assert_allclose(
            terms(again, NEW)[0][name], terms(edited, NEW)[0][name], atol=1e-8
        )
    assert again.relative_gap_ <= 1e-4
    assert np.isnan(again.curve("grade", output).lower).all()
    assert not np.isnan(again.curve("age", output).lower).any()
    assert (again.edits_[:-1], again.edits_[-1].action) == (edited.edits_, "refit")
    assert not hasattr(again, "has_exposure_")
    own, intercept = terms(last := again.drop_terms("months:hour"), NEW)
    np.testing.assert_allclose(intercept + sum(own.values()), scores(last, NEW), atol=1e-9)


def test_a_refit_lets_a_twin_take_over_from_a_dropped_column():
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    rows, y = np.c_[x, x + rng.normal(size=600) / 5], x + rng.normal(size=600) / 5
    dropped = ql.QuadraticGAMRegressor().fit(rows, y).drop_terms(0)
    assert dropped.score(rows, y) < 0.5 < 0.9 < dropped.refit(rows, y).score(rows, y)
    assert np.ptp(dropped.drop_terms(1).refit(rows, y + 3).predict(rows) - y.mean() - 3) < 1e-9


def test_a_refit_keeps_a_constraint_when_its_pair_was_edited():
    again = fitted("quantity").scale_term(("debt", "city"), 0.5).refit(X, Y - 3 * X.debt.fillna(0))
    assert np.diff([again.predict(NEW.assign(debt=d)) for d in range(5)], axis=0).min() > -1e-10


def test_a_low_rank_blocks_curves_can_be_set_and_its_pairs_cannot():
    model = ql.QuadraticGAMRegressor(penalty="nuclear", alpha=0.01).fit(X, Y)
    edited = model.set_curve("debt", [0.123, 3], [0, 0]).refit(X, Y)
    assert np.ptp(edited.curve("debt", values=[0.123, 3]).scores) < 1e-9
    with pytest.raises(ValueError, match="part of the low-rank block"):
        model.drop_terms([("debt", "city")])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.drop_terms(["agee"]), "'agee', which is not a column"),
        (lambda m: m.drop_terms([("age", "debt")]), "no term 'age:debt'. Its terms are"),
        (lambda m: m.drop_terms("age").drop_terms("age"), "no term 'age'"),
        (lambda m: m.scale_term("age", np.nan), "factor must be a finite number"),
        (lambda m: m.set_curve("city", ["Lima"], [1]), "'city' has no level 'Lima'"),
        (lambda m: m.set_curve("city", ["Oslo", "oslo"], [1, 2]), "more than once"),
        (lambda m: m.set_curve("debt", [1, 1], [1, 2]), "more than once"),
        (lambda m: m.set_curve("debt", ["high"], [1]), "holds finite numbers, not 'high'"),
        (lambda m: m.set_curve("debt", [1, 2], [1]), "same length"),
        (lambda m: m.set_curve("debt", [1], [np.inf]), "finite numbers"),
        (lambda m: m.set_curve("hour", [0, 24], [1, 2]), "must end where it began"),
        (lambda m: m.refit(X, np.ones(len(X), bool)), "adds or lacks"),
    ],
)
def test_a_wrong_edit_is_refused_by_name(edit, message):
    with pytest.raises(ValueError, match=message):
        edit(fitted("two"))


def test_the_plain_model_cannot_be_edited():
    assert not hasattr(ql.TableModel(ql.QuadraticRegressor(degree=1)).fit(X, Y), "drop_terms")


def test_a_cycles_points_may_go_round_its_end():
    before = fitted("quantity").curve("hour", values=[6, 12]).scores
    after = (
        fitted("quantity")
        .set_curve("hour", [23, 0, 1], [5, 5, 5])
        .curve("hour", values=[6, 12, 23.5, 0.5])
        .scores
    )
    np.testing.assert_allclose(after - after[0], np.r_[before, 5, 5] - before[0], atol=1e-9)
