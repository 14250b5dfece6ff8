"""Each figure of `validate` and `drift`, against a computation that shares no code with it."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import quadlearn as ql
from tests.validation.conftest import applicants, policies

X, Y, REGIONS = applicants(3000, 1)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 3, 3000)
BAD = Y == "bad"


@cache
def model():
    return ql.QuadraticGAMClassifier(degree=1).fit(*applicants(3000, 0)[:2])


@cache
def frequency():
    rows, counts, exposure = policies(4000, 0)
    return ql.QuadraticGAMRegressor(degree=1, loss="poisson").fit(rows, counts, exposure=exposure)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_scores_of_classes(weights):
    found = ql.validate(model(), X, Y, sample_weight=weights, positive="bad")
    chance, own = model().predict_proba(X)[:, 0], {"sample_weight": weights}
    false, true, _ = metrics.roc_curve(BAD, chance, **own)
    expected = {
        "mean_outcome": np.average(BAD, weights=weights),
        "mean_prediction": np.average(chance, weights=weights),
        "gini": 2 * metrics.roc_auc_score(BAD, chance, **own) - 1,
        "ks": max(true - false),
        "log_loss": metrics.log_loss(BAD, chance, **own),
        "precision": metrics.precision_score(BAD, chance > 0.5, **own),
        "recall": metrics.recall_score(BAD, chance > 0.5, **own),
    }
    assert {name: found.scores[name] for name in expected} == pytest.approx(expected)
    assert found.unweighted_scores["log_loss"] == pytest.approx(metrics.log_loss(BAD, chance))


def test_slices_of_classes():
    found = ql.validate(model(), X, Y, sample_weight=WEIGHTS, positive="bad", by=REGIONS)
    chance = model().predict_proba(X)[:, 0]
    for slices, values in ((found.columns["home"], X.home), (found.groups, REGIONS)):
        assert {each.name for each in slices} == set(values)
        for each in slices:
            own = np.asarray(values == each.name)
            means = np.average([BAD[own], chance[own]], axis=1, weights=WEIGHTS[own])
            assert (each.rows, each.actual, each.expected) == pytest.approx((own.sum(), *means))
    for each in found.groups:
        own = each.name == REGIONS
        tn, fp, fn, tp = metrics.confusion_matrix(
            BAD[own], chance[own] > 0.5, sample_weight=WEIGHTS[own], normalize="all"
        ).ravel()
        names = "selection_rate", "false_positive_rate", "false_negative_rate"
        rates = [fp + tp, fp / (fp + tn), fn / (fn + tp)]
        assert [each.scores[name] for name in names] == pytest.approx(rates)


def test_lift_is_by_tenths():
    chance = model().predict_proba(X)[:, 0]
    expected = pd.Series(BAD).groupby(pd.qcut(chance, 10), observed=True).mean()
    lift = ql.validate(model(), X, Y, positive="bad").lift
    assert [each.actual for each in lift] == pytest.approx(expected.tolist())


def test_counts_go_by_exposure():
    rows, counts, exposure = policies(3000, 1)
    found = ql.validate(frequency(), rows, counts, exposure=exposure, sample_weight=WEIGHTS)
    means, sizes = frequency().predict(rows, exposure), WEIGHTS * exposure
    assert found.overall.actual == pytest.approx(WEIGHTS @ counts / sizes.sum())
    assert found.overall.expected == pytest.approx(WEIGHTS @ means / sizes.sum())
    assert [each.share for each in found.lift] == pytest.approx([0.1] * 10, abs=0.002)
    rates = frequency().predict(rows)
    signs = np.sign(rates[:, None] - rates)
    gini = (WEIGHTS * counts) @ signs @ sizes / (WEIGHTS @ counts) / sizes.sum()
    assert found.scores["gini"] == pytest.approx(gini, abs=1e-4)
    deviance = metrics.mean_poisson_deviance(counts, means, sample_weight=WEIGHTS)
    assert found.scores["deviance"] == pytest.approx(deviance)
    with pytest.raises(ValueError, match="fitted with an exposure"):
        ql.validate(frequency(), rows, counts)


def test_a_baseline_is_a_model_or_its_scores():
    older = ql.QuadraticGAMClassifier(degree=1).fit(*applicants(3000, 0)[:2]).drop_terms("debt")
    ours, theirs = (each.predict_proba(X)[:, 0] for each in (model(), older))
    own = {"sample_weight": WEIGHTS}
    expected = {
        "log_loss": metrics.log_loss(BAD, ours, **own) - metrics.log_loss(BAD, theirs, **own),
        "auc": metrics.roc_auc_score(BAD, ours, **own) - metrics.roc_auc_score(BAD, theirs, **own),
    }
    for baseline in (theirs, older):
        found = ql.validate(model(), X, Y, baseline=baseline, positive="bad", **own).baseline
        assert {d.measure: d.difference for d in found.differences} == pytest.approx(expected)
        assert {d.verdict for d in found.differences} == {"better"}
    assert found.terms[0].term == ("debt",)
    top = found.double_lift[-1]
    assert abs(top.actual - top.expected) < abs(top.actual - top.baseline) / 3
    points = ql.validate(model(), X, Y, baseline=700 - 100 * theirs, positive="bad", **own)
    assert [d.difference for d in points.baseline.differences] == pytest.approx([expected["auc"]])
    worse = ql.validate(older, X, Y, baseline=model(), positive="bad")
    assert "baseline" in {each.kind for each in worse.findings}


def test_another_librarys_model_is_validated_too():
    numbers = X[["debt", "age"]]
    other = LogisticRegression().fit(numbers, Y)
    found = ql.validate(other, numbers, Y, positive="good")
    area = metrics.roc_auc_score(~BAD, other.decision_function(numbers))
    assert (found.scores["gini"], found.columns) == (pytest.approx(2 * area - 1), {})


def test_rows_of_weight_0_do_not_count():
    weights = 1.0 * (X.debt > 0)
    found = ql.validate(model(), X, Y, sample_weight=weights)
    assert found.scores == pytest.approx(
        ql.validate(model(), X[weights > 0], Y[weights > 0]).scores
    )


def test_drift_of_levels_numbers_and_the_score():
    before = applicants(3000, 0)[0]
    after = X.assign(home=X.home.where(X.age < 0, "rents"), debt=X.debt + 0.5)
    found = ql.drift(model(), after, positive="bad")
    by_name = {each.column: each for each in found}
    p, q = (rows.home.value_counts(normalize=True).sort_index() for rows in (after, before))
    assert by_name["home"].psi == pytest.approx(stats.entropy(p, q) + stats.entropy(q, p))
    assert by_name["debt"].psi == pytest.approx(0.5**2, abs=0.06)
    assert by_name["age"].psi < 0.03
    now, then = (-model().decision_function(rows) for rows in (after, before))
    assert found.score_shift == pytest.approx(now.mean() - then.mean(), abs=1e-6)
    edges = np.quantile(then, np.arange(1, 10) / 10)
    p = np.bincount(edges.searchsorted(now)) / 3000
    assert found.score_psi == pytest.approx((p - 0.1) @ np.log(p / 0.1), abs=0.01)


def test_predict_warns_of_a_shift_and_only_then(recwarn):
    model().predict(X)
    model().predict(X[:5].assign(debt=2))
    assert not recwarn.list
    with pytest.warns(ql.TableWarning, match=r"scores have drifted.*against \d+"):
        model().predict_proba(X.assign(debt=X.debt + 1.2))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"by": "town"}, "town"),
        ({"by": REGIONS[:5]}, "3,?000"),
        ({"baseline": [0.5]}, "baseline must be"),
        ({"sample_weight": np.zeros(3000)}, "all zero"),
        ({"positive": "ugly"}, "not among the classes"),
    ],
)
def test_bad_arguments_are_named(more, message):
    with pytest.raises(ValueError, match=message):
        ql.validate(model(), X, Y, **more)
