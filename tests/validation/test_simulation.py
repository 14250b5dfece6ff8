"""Intervals cover as they claim, planted faults come first, and sound models raise no alarm."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import log_loss, roc_auc_score

import quadlearn as ql
from quadlearn.validation.outcomes import Outcomes
from tests.validation.conftest import applicants, policies


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("kind", "mean", "draw"),
    [
        ("share", 0.3, lambda rng, means: 1.0 * (rng.random(len(means)) < means)),
        ("share", 0.01, lambda rng, means: 1.0 * (rng.random(len(means)) < means)),
        ("amount", 0.03, lambda rng, means: 1.0 * rng.poisson(means)),
        ("amount", 0.3, lambda rng, means: rng.gamma(2 * rng.poisson(means), 0.5)),
        ("number", 5, lambda rng, means: means + rng.standard_t(5, len(means))),
    ],
)
def test_error_bars_hold_the_true_mean(kind, mean, draw, is_weighted):
    rng, codes = np.random.default_rng(0), np.arange(2000).repeat(150)
    exposures = rng.uniform(0.2, 1, len(codes)) if kind == "amount" else np.ones(len(codes))
    weights = rng.choice([1.0, 4.0], len(codes)) if is_weighted else np.ones(len(codes))
    means = mean * exposures * rng.uniform(0.5, 1.5, len(codes))
    outcomes = Outcomes(kind, draw(rng, means), means, means, weights, exposures)
    slices = outcomes.slices(codes, [""] * 2000)
    assert 0.935 < np.mean([each.lower <= each.expected <= each.upper for each in slices]) < 0.999


class Known(ClassifierMixin, BaseEstimator):
    def fit(self, X=None, y=None):
        self.classes_ = np.arange(2)
        return self

    def predict_proba(self, X):
        return np.c_[expit(-X[:, 0]), expit(X[:, 0])]

    def predict(self, X):
        return 1 * (X[:, 0] > 0)


@pytest.mark.parametrize("copies", [1, 4])
def test_the_paired_interval_holds_the_true_difference(copies):
    rng = np.random.default_rng(0)

    def draw(n):
        X = rng.normal(size=(n, 2))
        y = 1 * (rng.random(n) < expit(X[:, 0]))
        return X, y, expit(X @ [0.7, 0.5]), rng.uniform(0.2, 2, n)

    X, y, old, weights = draw(400_000)
    truths = [
        score(y, expit(X[:, 0]), sample_weight=weights) - score(y, old, sample_weight=weights)
        for score in (log_loss, roc_auc_score)
    ]
    covered, groups = [], np.arange(400).repeat(copies)
    for _ in range(300):
        X, y, old, weights = (each[groups] for each in draw(400))
        found = ql.validate(Known().fit(), X, y, baseline=old, sample_weight=weights, groups=groups)
        pairs = zip(found.baseline.differences, truths, strict=True)
        covered.append([each.lower <= truth <= each.upper for each, truth in pairs])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.035)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("trained", "planted", "kind", "columns"),
    [
        ({"pair": 1.0}, {"pair": 1.0}, "pair", {"debt", "age"}),
        ({}, {"region": 0.7}, "group", {"group"}),
        ({}, {"shift": 0.7}, "drift", {"income"}),
    ],
)
def test_a_planted_fault_comes_first(seed, trained, planted, kind, columns, tmp_path):
    model = ql.QuadraticGAMClassifier(degree=1).fit(*applicants(4000, seed, **trained)[:2])
    X, y, regions = applicants(4000, 100 + seed, **planted)
    first = ql.validate(model, X, y, by=regions).findings[0]
    assert (first.kind, set(first.columns)) == (kind, columns)
    if not seed:
        ql.write_report(model, page := tmp_path / "page.html", X, y, by=regions)
        assert f"<h1>{first.text}</h1>" in page.read_text().replace("&#39;", "'")


def test_a_sound_model_raises_no_alarm_in_19_of_20_runs():
    alarms = 0
    for seed in range(20):
        model = ql.QuadraticGAMClassifier(degree=1).fit(*applicants(2000, seed)[:2])
        X, y, regions = applicants(2000, 100 + seed)
        alarms += bool(ql.validate(model, X, y, by=regions).findings)
        X, counts, exposure = policies(2000, seed)
        model = ql.QuadraticGAMRegressor(degree=1, loss="poisson").fit(X, counts, exposure=exposure)
        X, counts, exposure = policies(2000, 100 + seed)
        alarms += bool(ql.validate(model, X, counts, exposure=exposure).findings)
    assert alarms <= 2


def test_sets_and_intervals_can_be_certified_within_each_class_or_group():
    (X, y, _), (X_new, y_new, _) = applicants(4000, 0), applicants(20_000, 1)
    estimator, covered = ql.QuadraticGAMClassifier(degree=1), {}
    for by in (None, "class"):
        model = ql.certify(estimator, X, y, coverage=0.85, by=by, test_size=0.5).model
        covered[by] = model.predict_set(X_new)[y_new == "bad", 0].mean()
    assert covered[None] < 0.8 < 0.85 < covered["class"]
    assert "within each of 'bad', 'good'" in model.certificate_.summary()
    rng, is_wide = np.random.default_rng(0), np.arange(24_000) % 5 == 0
    X = rng.normal(size=(24_000, 2))
    y = X[:, 0] + rng.normal(size=24_000) * (1 + 2 * is_wide)
    for by in (None, is_wide[:4000]):
        model = ql.certify(ql.QuadraticRegressor(), X[:4000], y[:4000], coverage=0.8, by=by).model
        lower, upper = model.predict_interval(X[4000:]).T
        covered[by is None] = ((lower <= y[4000:]) & (y[4000:] <= upper))[is_wide[4000:]].mean()
    assert covered[True] < 0.7 < 0.8 < covered[False]
