"""Monotone curves, cycles and dates."""

import numpy as np
import pandas as pd
import pytest
from onnxruntime import InferenceSession
from sklearn.base import clone
from sklearn.isotonic import IsotonicRegression

import quadlearn as ql
from quadlearn import QuadraticGAMClassifier, QuadraticGAMRegressor
from quadlearn.io.dates import read_dates
from quadlearn.io.frames import as_table

pytestmark = pytest.mark.filterwarnings("ignore:Values lie well outside")
PINNED = {"degree": 1, "smoothing": 1e-4}


@pytest.mark.parametrize(
    "settings", [{}, {"penalty": "nuclear"}, {"degree": 3}, {"loss": "poisson"}]
)
def test_a_monotone_column_is_so_for_every_input(settings):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(700, 4)), columns=list("abcd"))
    y = np.exp((X.a + np.sin(4 * X.a) - X.b + 2 * X.a * X.c + X.c * X.d) / 4)
    model = QuadraticGAMRegressor(monotonic={"a": 1, "b": -1}, **settings).fit(X, y)
    assert model.converged_
    assert "only in pairs that you name" in model.encoder_.notes_[-1]
    for name, sign in (("a", 1), ("b", -1)):
        for row in 3 * rng.normal(size=(5, 4)):
            line = pd.DataFrame([row] * 400, columns=X.columns).assign(
                **{name: np.linspace(-9, 9, 400)}
            )
            steps = sign * np.diff(model.predict(line))
            assert steps.min() > -1e-12 < 0.01 < steps.sum()


def test_with_no_smoothing_a_monotone_curve_is_isotonic_regression():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 40, 500) * 1.0
    y = x / 10 + np.sin(x) + rng.normal(size=500)
    model = QuadraticGAMRegressor(monotonic=[1], degree=1, smoothing=1e-9, tol=1e-8)
    expected = IsotonicRegression().fit_transform(x, y)
    np.testing.assert_allclose(model.fit(x[:, None], y).predict(x[:, None]), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotonic": {"city": 1}}, "holds categories"),
        ({"monotonic": {"town": 1}}, "not a column"),
        ({"monotonic": {"hour": 2}}, "must be 1, 0 or -1"),
        ({"monotonic": [1]}, "each of the 3 columns"),
        ({"monotonic": {"hour": 1}, "cyclic": {"hour": 24}}, "both cyclic and monotone"),
        ({"monotonic": {"hour": 1}, "interactions": ["hour", "city"]}, "takes no part"),
        ({"cyclic": {"hour": 0}}, "period of 'hour'"),
        ({"cyclic": ["hour"]}, "must map columns"),
        ({"date_order": "ymd"}, "date_order must be"),
    ],
)
def test_a_shape_that_cannot_be_is_refused(table, settings, message):
    with pytest.raises(ValueError, match=message):
        QuadraticGAMRegressor(**settings).fit(*table())


def test_many_classes_have_no_monotone_column(table):
    X, y = table()
    with pytest.raises(ValueError, match="a quantity or two classes"):
        QuadraticGAMClassifier(monotonic={"hour": 1}).fit(X, np.digitize(y, [0, 1]))


def test_a_cycle_repeats_and_bridges_its_ends():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"hour": rng.uniform(1, 23, 800), "side": rng.choice([-1.0, 1], 800)})
    y = np.sin(X.hour * np.pi / 12) * (2 + X.side) + 0.05 * rng.normal(size=800)
    model = QuadraticGAMRegressor(cyclic={"hour": 24}).fit(X, y)
    for turns in (-2, 5):
        np.testing.assert_allclose(
            model.predict(X.assign(hour=X.hour + 24 * turns)), model.predict(X), atol=1e-9
        )
    ends = pd.DataFrame({"hour": [-1e-20, 23.9999, 0, 0.0001], "side": 1.0})
    assert np.ptp(model.predict(ends)) < 1e-3
    assert abs(model.predict(ends)).max() < 0.2
    session = InferenceSession(ql.to_onnx(model).SerializeToString())
    rows = X.assign(hour=X.hour - 48)
    np.testing.assert_allclose(
        session.run(None, {"X": rows.to_numpy("f4")})[0], model.predict(rows), atol=1e-3
    )


def calendar(n=2500):
    rng = np.random.default_rng(0)
    when = pd.Series(pd.Timestamp("2019-01-01") + pd.to_timedelta(rng.integers(0, 26_000, n), "h"))
    days = (when - when.min()).dt.days
    truth = (
        days / 500
        + np.cos(days / 58.13)
        + np.sin(when.dt.hour / 3.82) * np.where(when.dt.day_of_week > 4, -1, 1)
    )
    return pd.DataFrame({"x": rng.normal(size=n), "when": when}), truth + 0.1 * rng.normal(size=n)


@pytest.fixture(scope="module")
def dated():
    return QuadraticGAMRegressor().fit(*calendar())


def test_a_date_gives_a_trend_and_three_cycles(dated):
    assert dated.encoder_.rules_[1].kinds == ("trend", "day of week", "time of year", "hour")
    X, y = calendar(4000)
    assert dated.score(X[2500:], y[2500:]) > 0.97
    # 400 years are whole numbers of weeks and of mean years.
    far = [
        X[:50].assign(when=X.when[:50].astype("datetime64[s]") + np.timedelta64(146_097 * k, "D"))
        for k in (1, 2)
    ]
    np.testing.assert_allclose(*map(dated.predict, far), atol=1e-6)


def test_dates_are_saved_and_exported_as_seconds(dated, tmp_path):
    ql.save(dated, tmp_path / "m")
    X = calendar(300)[0]
    X.loc[0, "when"] = pd.NaT
    seconds = (X[["when"]] - pd.Timestamp(0)) / pd.Timedelta("1s")
    session = InferenceSession(ql.to_onnx(ql.load(tmp_path / "m")).SerializeToString())
    exported = session.run(None, {"X": X[["x"]].to_numpy("f4"), "dates": seconds.to_numpy()})[0]
    np.testing.assert_allclose(exported, dated.predict(X), atol=1e-3)


@pytest.mark.parametrize(
    "style",
    [
        "%Y/%m/%d %H:%M",
        "%Y%m%dT%H%M%S",
        "%d %b %Y %I:%M %p",
        "%B %d, %Y, %H:%M:%S",
        "%d.%m.%y %H:%M",
        "%m/%d/%Y %H:%M",
    ],
)
def test_every_spelling_of_a_date_gives_the_same_model(style):
    X, y = calendar(300)
    expected = QuadraticGAMRegressor(**PINNED).fit(X, y).predict(X)
    written = X.assign(when=X.when.dt.strftime(style))
    model = QuadraticGAMRegressor(**PINNED).fit(written, y)
    for rows in (
        written,
        X,
        X.assign(when=X.when.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    ):
        np.testing.assert_allclose(model.predict(rows), expected)
    np.testing.assert_allclose(
        [model.predict(written[k : k + 1])[0] for k in range(9)], expected[:9]
    )


@pytest.mark.parametrize(
    "cell",
    [
        "2021-03-04T14:30:00+02:00",
        "2021/3/4 07:30 -05",
        "4 Mar 2021 12:30pm",
        44259 + 12.5 / 24,
        1614861000,
        "1614861000000",
    ],
)
def test_a_cell_is_read_as_utc_seconds(cell):
    seconds, unread, *_ = read_dates(as_table(pd.DataFrame({"date": [cell]})), 0, None)
    assert (seconds.tolist(), unread) == ([pd.Timestamp("2021-03-04 12:30Z").timestamp()], 0)


@pytest.mark.parametrize(
    ("step", "count", "kinds"),
    [
        ("MS", 60, ("trend", "time of year")),
        ("YS", 30, ("trend",)),
        ("D", 100, ("trend", "day of week")),
        ("h", 100, ("trend", "hour")),
        ("min", 100, ("trend",)),
    ],
)
def test_only_cycles_that_the_dates_go_round_are_used(step, count, kinds):
    X = pd.DataFrame({"when": pd.date_range("2001-01-01", periods=count, freq=step)})
    assert (
        QuadraticGAMRegressor(**PINNED).fit(X, np.arange(count)).encoder_.rules_[0].kinds == kinds
    )


def test_an_ambiguous_day_and_month_is_an_error_until_it_is_settled():
    when = pd.Series(pd.date_range("2001-01-01", periods=40, freq="MS"))
    X, y = pd.DataFrame({"when": when.dt.strftime("%d/%m/%Y")}), np.arange(40.0)
    with pytest.raises(ValueError, match=r"row 1, column 'when': '01/02/2001'.*date_order="):
        QuadraticGAMRegressor(**PINNED).fit(X, y)
    model = QuadraticGAMRegressor(date_order="dmy", **PINNED).fit(X, y)
    np.testing.assert_allclose(model.predict(X), model.predict(X.assign(when=when)))
    with pytest.raises(ValueError, match="is no date in the order dmy"):
        model.predict(X.assign(when="01/13/2001"))
    with pytest.raises(ValueError, match="has the month first, but"):
        QuadraticGAMRegressor().fit(X.assign(when=["13/01/2001", "01/13/2001"] * 20), y)


def test_the_inner_estimator_takes_a_searchs_settings(dated):
    assert clone(dated.estimator_).set_params(max_time=3).max_time == 3
    assert len(repr(dated.estimator_)) < 300


def test_one_wild_validation_row_does_not_decide_the_search(tune):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (3000, 3))
    truth = X[:, 0] * X[:, 1]
    y, folds = truth + 0.3 * rng.normal(size=3000), [(np.arange(2000), np.arange(2000, 3000))]
    X[-1], y[-1] = 1, -60
    alpha = QuadraticGAMRegressor(cv=folds).fit(X, y).alpha_
    tune(row_cap=np.inf)
    assert QuadraticGAMRegressor(cv=folds).fit(X, y).alpha_ > 10 * alpha


def test_a_claim_in_a_short_exposure_is_no_wild_row(tune):
    rng = np.random.default_rng(0)
    X, exposure = rng.uniform(-1, 1, (5000, 2)), rng.uniform(0.01, 1, 5000) ** 2
    y = rng.poisson(exposure * np.exp(X[:, 0] - 1))
    model = QuadraticGAMRegressor(loss="poisson", degree=1, cv=3)
    score = model.fit(X, y, exposure=exposure).best_score_
    tune(row_cap=np.inf)
    assert score == pytest.approx(model.fit(X, y, exposure=exposure).best_score_, abs=0.002)
