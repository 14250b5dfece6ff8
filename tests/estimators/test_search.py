import logging

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
)

from quadlearn import (
    QuadraticClassifier,
    QuadraticClassifierCV,
    QuadraticRegressor,
    QuadraticRegressorCV,
    Whitener,
    certify,
    load,
    save,
)
from quadlearn.search import trials

QUICK = {"penalties": "nuclear", "whitenings": 0, "alphas": 3, "ranks": None, "cv": 2}


def quick(cls=QuadraticClassifierCV, **settings):
    return cls(**QUICK | settings)


def table(n=120, d=4, seed=0):
    """Rows, a noisy quadratic target, and its sign."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    y = X[:, 0] * X[:, 1] + 0.5 * X[:, 2] + 0.2 * rng.normal(size=n)
    return X, y, y > 0


class Spy:
    """A scorer that records what it is given."""

    def __init__(self):
        self.calls = []

    def __call__(self, estimator, X, y):
        self.calls.append((estimator, X, y))
        return estimator.score(X, y)


def test_finds_a_planted_rank_four_rule():
    rng = np.random.default_rng(0)
    directions = np.linalg.qr(rng.normal(size=(100, 4)))[0]
    X = rng.normal(size=(12_000, 100))
    y = (X @ directions) ** 2 @ [1, 1, -1, -1] > 0
    model = QuadraticClassifierCV().fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) >= 0.88
    assert model.rank_.tolist() == [4]
    assert model.relative_gap_ <= 1e-4
    counts = model.cv_results_["n_splits"]
    assert counts[model.best_index_] == model.n_splits_ == 4
    assert (counts > 1).sum() <= 3 < len(counts)


def test_recovers_a_matrix_from_fewer_rows_than_it_has_entries():
    rng = np.random.default_rng(0)
    directions = np.linalg.qr(rng.normal(size=(30, 2)))[0]
    truth = directions * [2, -1] @ directions.T
    X = rng.normal(size=(420, 30))  # The matrix has 465 free entries.
    model = QuadraticRegressorCV(whitenings=0).fit(X, ((X @ truth) * X).sum(axis=1))
    assert np.linalg.norm(model.polynomial()[0] - truth) < 0.02 * np.linalg.norm(truth)


def test_chooses_the_linear_model_for_a_linear_target():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 25))
    y = X @ rng.normal(size=25) + rng.normal(size=120)
    model = quick(QuadraticRegressorCV, penalties="auto", alphas=10).fit(X, y)
    assert model.best_params_["penalty"] == "linear"
    assert model.best_estimator_.degree == 1


def test_a_weak_signal_is_not_lost_to_the_loose_tolerance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 4))
    y = 0.15 * X[:, 0] * X[:, 1] + rng.normal(size=len(X))
    model = QuadraticRegressorCV().fit(X, y)
    assert model.n_splits_ == 1
    assert 2 * model.polynomial()[0][0, 1] == pytest.approx(0.15, abs=0.03)


def test_a_walk_goes_on_while_the_model_is_nearly_empty(tune):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 3))
    y = X[:, 1] ** 2 + 1.1 * rng.normal(size=1500)
    X[:, 1] = X[:, 0] + 0.001 * X[:, 1]
    assert QuadraticRegressorCV().fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.5
    tune(nearly_empty=-1)
    assert QuadraticRegressorCV().fit(X[:500], y[:500]).score(X[500:], y[500:]) < 0.1


def test_agrees_with_a_grid_search_of_exact_fits():
    X, y, _ = table(d=8)
    alphas, shared = [0.3, 0.03, 0.003], {"cv": KFold(3), "scoring": "r2"}
    model = quick(QuadraticRegressorCV, alphas=alphas, **shared).fit(X, y)
    single = QuadraticRegressor(preprocess=Whitener(0))
    grid = GridSearchCV(single, {"alpha": alphas}, **shared).fit(X, y)
    results = pd.DataFrame(model.cv_results_).set_index("param_alpha").loc[alphas]
    for column in ("split0_test_score", "mean_test_score", "std_test_score", "rank_test_score"):
        np.testing.assert_allclose(results[column], grid.cv_results_[column], atol=0.05)
    assert model.best_params_["alpha"] == grid.best_params_["alpha"] == model.alpha_
    assert model.objective_ == pytest.approx(grid.best_estimator_.objective_, rel=2e-4)


def test_a_path_stops_once_it_has_turned_and_not_before():
    X, y, _ = table(n=80, d=10)
    alphas = np.geomspace(1, 1e-6, 40)
    model = quick(QuadraticRegressorCV, alphas=alphas, cv=KFold(2), scoring="r2").fit(X, y)
    tried = model.cv_results_["param_alpha"]
    assert len(tried) < 12
    assert tried.min() > 1e-4
    single = QuadraticRegressor(preprocess=Whitener(0))
    grid = GridSearchCV(single, {"alpha": alphas[:22]}, cv=KFold(2)).fit(X, y)
    assert grid.cv_results_["mean_test_score"][list(alphas).index(model.alpha_)] > (
        grid.best_score_ - 0.02
    )


def test_the_default_score_is_one_minus_the_brier_score():
    X, _, y = table()
    ours = quick().fit(X, y)
    theirs = quick(scoring=lambda m, X, y: 1 - brier_score_loss(y, m.predict_proba(X)[:, 1]))
    np.testing.assert_allclose(
        ours.cv_results_["mean_test_score"], theirs.fit(X, y).cv_results_["mean_test_score"]
    )


def test_the_kernel_fit_wins_unless_a_rival_leads_it_by_a_standard_error():
    outcomes = set()
    for seed in range(6):
        X, y, _ = table(n=60, d=3 + seed, seed=seed)
        y = y + (seed < 3) * np.random.default_rng([1, seed]).normal(size=60)
        model = quick(QuadraticRegressorCV, penalties=["nuclear", "frobenius"], alphas=5, cv=4)
        results = pd.DataFrame(model.fit(X, y).cv_results_).sort_values("rank_test_score")
        folds = results.filter(regex=r"split\d")
        best, kernel = results.index[0], results.index[results.param_penalty == "frobenius"][0]
        leads = folds.loc[best] - folds.loc[kernel]
        within_noise = leads.mean() < leads.sem()
        assert model.best_index_ == (kernel if within_noise else best)
        assert model.set_params(scoring="r2").fit(X, y).best_score_ == max(
            model.cv_results_["mean_test_score"]
        )
        outcomes |= {within_noise} if best != kernel else set()
    assert outcomes == {True, False}


def test_the_scorer_picks_the_winner():
    X, _, y = table()
    model = quick(alphas=[1e-3, 1e-2, 10], scoring=lambda model, X, y: model.alpha_).fit(X, y)
    assert model.alpha_ == model.best_score_ == 10


def test_preprocessing_is_learned_inside_each_fold():
    X, _, y = table()
    spy, train, test = Spy(), np.arange(80), np.arange(80, 120)
    quick(cv=[(train, test)], scoring=spy).fit(X, y)
    assert len(spy.calls) == 3
    for estimator, rows, _ in spy.calls:
        np.testing.assert_allclose(
            estimator._model.low_rank.features.whitening.mean, X[train].mean(axis=0)
        )
        np.testing.assert_array_equal(rows, X[test])


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)])
def test_no_group_is_divided(cv):
    X, _, y = table()
    groups, spy = np.arange(120) // 10, Spy()
    X[:, 3] = groups
    quick(cv=cv, scoring=spy, alphas=1).fit(X, y, groups=groups.astype(str))
    seen = np.concatenate(
        [np.unique(rows[:, 3], return_counts=True)[1] for _, rows, _ in spy.calls]
    )
    assert seen.tolist() == [10] * 12


@pytest.mark.parametrize(
    ("cv", "count"),
    [
        (LeaveOneOut(), 30),
        (TimeSeriesSplit(2), 2),
        (ShuffleSplit(1, random_state=0), 1),
        (100, 30),
        ([(np.arange(30) < 20, np.arange(30) >= 20)], 1),
    ],
)
def test_takes_any_cv(cv, count):
    X, y, _ = table(n=30, d=3)
    model = quick(QuadraticRegressorCV, cv=cv, alphas=[10, 0.03]).fit(X, y)
    assert (model.n_splits_, model.alpha_) == (count, 0.03)


def test_pinned_choices_are_kept():
    X, _, y = table()
    pins = {"penalties": ["frobenius"], "whitenings": [1], "alphas": [0.01], "ranks": [2]}
    model = quick(**pins).fit(X, y)
    assert model.cv_results_["params"] == [
        {"penalty": "frobenius", "whitening": 1, "alpha": 0.01, "rank": 2}
    ]
    single = QuadraticClassifier(
        "frobenius", alpha=0.01, rank=2, preprocess=Whitener(1, mean_squared_norm=1)
    )
    np.testing.assert_allclose(model.predict_proba(X), single.fit(X, y).predict_proba(X), atol=0.02)


def test_every_listed_rank_and_whitening_is_tried():
    X, _, y = table()
    whitener = Whitener(1, center=False)
    model = quick(penalties="auto", whitenings=[None, whitener], ranks=[1, 3], alphas=1).fit(X, y)
    results = model.cv_results_
    assert set(results["param_rank"]) == {1, 3}
    assert set(results["param_whitening"]) == {None, whitener}
    assert set(results["param_penalty"]) == {"nuclear", "frobenius"}


def test_the_result_depends_on_the_seed_and_not_on_the_processes():
    X, _, y = table(n=900)
    first, second, third = (
        quick(penalties="auto", ranks="auto", **settings).fit(X, y)
        for settings in ({}, {"n_jobs": 2}, {"random_state": 1})
    )
    assert first.best_score_ == pytest.approx(second.best_score_, abs=1e-9)
    np.testing.assert_allclose(first.predict_proba(X), second.predict_proba(X), atol=1e-7)
    assert first.best_score_ != third.best_score_


def test_with_no_time_the_usual_alpha_is_still_fitted():
    X, _, y = table()
    model = QuadraticClassifierCV(max_time=1e-9).fit(X, y)
    assert len(model.cv_results_["params"]) == 1
    assert model.converged_
    assert model.score(X, y) > 0.85


@pytest.mark.parametrize("ticks", [6, 9, 11])
def test_finalists_cut_short_are_compared_on_the_same_folds(monkeypatch, ticks):
    X, _, y = table(n=2100)
    spy = Spy()
    # This clock moves on by one for each model that is scored.
    monkeypatch.setattr(trials.time, "time", lambda: len(spy.calls))
    model = quick(cv=5, scoring=spy, alphas=[0.1, 0.02, 0.01, 0.005], max_time=ticks - 0.5)
    counts = model.fit(X, y).cv_results_["n_splits"]
    assert len(spy.calls) == ticks
    assert set(counts) <= {1, counts[model.best_index_]}
    assert counts.max() < 5


@pytest.mark.parametrize("cls", [QuadraticClassifierCV, QuadraticRegressorCV])
def test_weights_are_repeated_rows_in_the_scores_too(cls):
    X, target, labels = table(n=60)
    y = labels if cls is QuadraticClassifierCV else target
    weights = np.random.default_rng(0).integers(0, 4, 60)
    rows = np.repeat(np.arange(60), weights)

    def split(rows):
        return [(rows < 40, rows >= 40)]

    weighted = cls(cv=split(np.arange(60))).fit(X, y, sample_weight=weights)
    repeated = cls(cv=split(rows)).fit(X[rows], y[rows])
    assert weighted.cv_results_["params"] == repeated.cv_results_["params"]
    assert weighted.best_score_ == pytest.approx(repeated.best_score_)


def test_balanced_class_weights_raise_the_rare_class():
    X, target, _ = table(n=400)
    y = target + np.random.default_rng(1).normal(size=400) > 2
    plain, balanced = (quick(class_weight=each).fit(X, y) for each in (None, "balanced"))
    assert balanced.predict(X)[y].mean() > plain.predict(X)[y].mean() + 0.2


@pytest.mark.parametrize("scoring", [None, "accuracy", "f1_macro"])
def test_classes_with_fewer_rows_than_folds(scoring):
    X, _, signs = table()
    y = np.where(signs, "yes", "no").astype(object)
    y[:3] = "single", "pair", "pair"
    model = quick(cv=5, scoring=scoring).fit(X, y)
    assert model.classes_.tolist() == ["no", "pair", "single", "yes"]
    assert model.score(X, y) > 0.7


def test_a_score_that_a_rare_class_leaves_undefined_gives_way_to_the_default():
    X, _, signs = table()
    y = np.r_[2, signs[1:]]
    with pytest.warns(UserWarning, match="undefined on every fold"):
        model = quick(scoring="neg_log_loss").fit(X, y)
    assert model.best_params_ == quick().fit(X, y).best_params_


def test_one_row_of_each_class():
    with pytest.warns(UserWarning, match="too few to hold any out"):
        model = quick(cv=None).fit([[0.0], [1.0]], ["a", "b"])
    assert model.predict([[0.0], [1.0]]).tolist() == ["a", "b"]


def test_a_constant_target():
    X, _, _ = table()
    model = QuadraticRegressorCV().fit(X, np.full(120, 0.1))
    assert model.predict(X).tolist() == [0.1] * 120


@pytest.mark.parametrize("loss", ["squared_error", "huber"])
@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_the_units_of_the_target_do_not_matter(loss, unit):
    X, y, _ = table()
    model = quick(QuadraticRegressorCV, penalties="auto", loss=loss)
    expected = clone(model).fit(X, y).predict(X)
    np.testing.assert_allclose(model.fit(X, y * unit).predict(X) / unit, expected, atol=0.01)


@pytest.mark.parametrize("loss", ["hinge", "smooth_hinge"])
def test_hinge_losses_have_no_probabilities(loss):
    X, y, _ = table(n=200)
    y = np.digitize(y, [-0.5, 0.5])
    model = quick(loss=loss, penalties="frobenius", tol=1e-2).fit(X, y)
    assert not hasattr(model, "predict_proba")
    assert model.score(X, y) > 0.7


def test_sparse_rows():
    X, _, _ = table(n=300)
    X[np.abs(X) < 0.5] = 0
    y = X[:, 0] * X[:, 1] > 0
    model = QuadraticClassifierCV(cv=2, alphas=3).fit(sparse.coo_matrix(X), y)
    assert set(model.cv_results_["param_whitening"]) == {0}
    assert model.score(sparse.csr_array(X), y) > 0.95
    with pytest.raises(ValueError, match=r"whitenings=\(0.5,\) and sparse X"):
        quick(whitenings=0.5).fit(sparse.csr_array(X), y)


def test_a_penalty_that_the_size_rules_out_is_skipped():
    X = sparse.random_array((40, 6000), density=0.002, rng=0, format="csr")
    y = np.arange(40) % 2
    model = quick(penalties=["frobenius", "linear"], alphas=1).fit(X, y)
    assert set(model.cv_results_["param_penalty"]) == {"linear"}
    with pytest.raises(ValueError, match="not supported for 6,000 columns"):
        quick(penalties="frobenius").fit(X, y)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_a_whitener_reaches_the_mean_squared_norm_asked_for(convert):
    X, weights = table()[0].clip(0), np.arange(120.0)
    whitener = Whitener(0, center=False, mean_squared_norm=2).fit(convert(X), sample_weight=weights)
    assert np.average((whitener.transform(X) ** 2).sum(axis=1), weights=weights) == pytest.approx(2)


@pytest.mark.filterwarnings("error")
def test_a_frame_names_the_features_and_the_model_file_keeps_the_search(tmp_path):
    X, _, y = table()
    frame = pd.DataFrame(X, columns=list("abcd"), index=np.arange(120)[::-1])
    model = quick(ranks=(None, 2)).fit(frame, pd.Series(y, frame.index))
    assert model.feature_names_in_.tolist() == list("abcd")
    assert model.top_interactions(2) == model.best_estimator_.top_interactions(2)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("dcba")])
    save(model, tmp_path / "model.quad")
    loaded = load(tmp_path / "model.quad")
    np.testing.assert_array_equal(loaded.transform(frame), model.transform(frame))
    pd.testing.assert_frame_equal(pd.DataFrame(loaded.cv_results_), pd.DataFrame(model.cv_results_))


def test_a_refit_voids_the_certificate_and_a_refused_one_changes_nothing():
    X, _, y = table()
    model = certify(quick(), X, y).model
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="one class"):
        model.fit(X[:, :2], np.ones(120))
    np.testing.assert_array_equal(model.predict_proba(X), before)
    assert hasattr(model, "certificate_")
    assert not hasattr(model.fit(X, y), "certificate_")


def test_progress_is_logged_without_the_loose_fits_rounds(caplog, capsys):
    X, _, y = table()
    with caplog.at_level(logging.INFO, "quadlearn"):
        model = quick().fit(X, y)
    assert [line.startswith("search: nuclear") for line in caplog.messages[:4]] == [1, 1, 1, 0]
    assert len(caplog.messages) == 4 + len(model.gap_history_)
    assert capsys.readouterr() == ("", "")
    quick(verbose=1).fit(X, y)
    assert capsys.readouterr().err.count("search: ") == 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"penalties": "linear", "ranks": 2}, r"penalties=.*linear.* and ranks=\(2,\) contradict"),
        ({"loss": "hinge", "scoring": "neg_log_loss"}, "scoring=.* and loss='hinge' contradict"),
        ({"penalties": "l1"}, "each of penalties must be one of"),
        ({"penalties": []}, "penalties is empty"),
        ({"whitenings": [2]}, "each of whitenings"),
        ({"ranks": [0]}, "each of ranks"),
        ({"alphas": [-1]}, "each of alphas"),
        ({"alphas": 0.1}, "alphas must be"),
        ({"cv": 1}, "cv must be at least 2"),
        ({"cv": []}, "no usable split"),
        ({"scoring": ["accuracy"]}, "scoring must be"),
        ({"scoring": lambda *_: {"a": 1}}, "one number"),
        ({"max_time": 0}, "max_time must be"),
        ({"loss": "huber"}, "loss must be one of"),
    ],
)
def test_bad_settings_are_named(settings, message):
    X, _, y = table()
    with pytest.raises(ValueError, match=message):
        quick(**settings).fit(X, y)


def test_bad_arguments_are_named():
    X, _, y = table()
    with pytest.raises(ValueError, match="groups has the shape"):
        quick().fit(X, y, groups=[1, 2])
    with pytest.raises(ValueError, match="groups has one value"):
        quick().fit(X, y, groups=np.ones(120))
    with pytest.raises(ValueError, match="does not take sample_weight"):
        quick(scoring=Spy()).fit(X, y, sample_weight=np.arange(120))


@pytest.mark.parametrize("module", ["dask.array", "array_api_strict"])
def test_arrays_that_are_not_in_memory_are_refused(module):
    X, _, y = table()
    with pytest.raises(ValueError, match=f"does not take X as a {module.partition('.')[0]} array"):
        quick().fit(pytest.importorskip(module).asarray(X), y)
