"""One table means the same by every route, to fit from and to predict from."""

import datetime
import decimal
import io
import json
import warnings

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from onnxruntime import InferenceSession
from pyarrow import parquet

import quadlearn as ql
from quadlearn.cli import main

N = 90
BIG = 2**53
# For each type of column, the values of three levels.
TYPES = {
    "number": [0.25, 1234.567, -3.5],
    "whole": [3, 40, 500],
    "flag": [True, False, True],
    "flag with gaps": pd.array([True, False, None], "boolean"),
    "postcode": ["01234", "02139", "94110"],
    "size": ["1.50", "2.25", "10.00"],
    "account": [BIG, BIG + 1, BIG + 2],
    "town": ["Köln", "St. John's", None],
    "code": pd.Categorical([10, 20, 30]),
    "wait": pd.to_timedelta([90, 86_400, 200_000.5], unit="s").as_unit("ns"),
    "whole days": pd.to_timedelta([1, 2, 30], unit="D"),
    "when": pd.to_datetime(["2024-01-02 00:00", "2024-03-04 05:06", "2024-07-08 00:00"]),
    "zoned": pd.to_datetime(["2024-01-02", "2024-03-04", "2024-07-08"]).tz_localize("Europe/Oslo"),
    "day": [datetime.date(2024, month, 1) for month in (1, 2, 3)],
    "money": [decimal.Decimal(text) for text in ("0.10", "7.25", "99.99")],
    "t": [1.0, 2.0, 4.0],
    "T": [7.0, 5.0, 6.0],
    "2019": [0.5, np.nan, 2.5],
}
CATEGORIES = ["size", "day"]
LABELS = [(True, False), (-1, 7), ("no", "yes"), ("007", "08"), (BIG + 1, BIG + 2)]
FILES = ["csv", "xlsx", "parquet", "polars.parquet", "plain.parquet"]
FRAMES = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow": pa.Table.from_pandas,
    "polars": lambda frame: pl.from_pandas(frame.astype({"code": int})),
}


def table(seed):
    rng = np.random.default_rng([17, seed])
    levels = {name: rng.permutation(np.arange(N) % 3) for name in TYPES}
    frame = pd.DataFrame({name: pd.Series(TYPES[name]).take(k).array for name, k in levels.items()})
    score = sum(rng.normal(size=3)[k] for k in levels.values())
    return frame, np.array(LABELS[seed % len(LABELS)])[1 * (score > np.median(score))]


def saved(frame, route, folder):
    path = folder / f"t.{route}"
    if route == "csv":
        frame.to_csv(path, index=False)
    elif route == "xlsx":  # A worksheet has no time zones, and only 15 digits.
        cells = frame.assign(zoned=frame.zoned.dt.tz_convert(None), account=frame.account.map(str))
        cells = cells.astype({"y": str}) if frame.y.dtype == int and frame.y.max() > BIG else cells
        with pd.ExcelWriter(path) as book:
            cells.to_excel(book, index=False)
            for name in ("wait", "whole days"):
                for row in range(len(frame)):
                    book.book.active.cell(
                        row + 2, 1 + list(frame).index(name)
                    ).number_format = "[h]:mm:ss"
    elif route == "polars.parquet":
        FRAMES["polars"](frame).write_parquet(path)
    elif route == "plain.parquet":  # With neither Arrow's schema nor pandas' record.
        seconds = frame.assign(**{name: frame[name].map(str) for name in ("wait", "whole days")})
        duckdb.from_arrow(pa.Table.from_pandas(seconds.drop(columns="T"))).write_parquet(str(path))
        parquet.write_table(
            parquet.read_table(path).append_column("T", [frame["T"]]), path, store_schema=False
        )
    else:
        frame.to_parquet(path)
    return path


def command(capsys, *arguments):
    assert main([*map(str, arguments), "--json"]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


def fitted(route, X, y, curved, folder, capsys):
    if route in FRAMES:
        encoder = ql.TableEncoder(categorical=CATEGORIES)
        estimator = (
            ql.QuadraticGAMClassifier(degree=1, smoothing=0.01)
            if curved
            else ql.QuadraticClassifier(degree=1)
        )
        ql.save(ql.TableModel(estimator, encoder=encoder).fit(FRAMES[route](X), y), folder / "m")
    else:
        flags = ["--smoothing", 0.01] if curved else ["--no-search"]
        path = saved(X.assign(y=y), route, folder)
        command(
            capsys,
            "fit",
            path,
            "--target",
            "y",
            "--degree",
            1,
            *flags,
            "--categorical",
            ",".join(CATEGORIES),
            "-o",
            folder / "m",
        )
    return ql.load(folder / "m")


def through_onnx(model, frame):
    exported = ql.to_onnx(model, dtype="float64")
    columns = json.loads(next(e.value for e in exported.metadata_props if e.key == "columns"))
    units = {rule.name: getattr(rule, "unit", "") for rule in model.encoder_.rules_}

    def numbers(name):
        if frame[name].dtype.kind == "m":
            return frame[name].dt.total_seconds() / (86_400 if units[name] == "days" else 1)
        if frame[name].dtype.kind == "M":
            return [moment.timestamp() for moment in frame[name]]
        return frame[name].astype(float)

    inputs = {
        kind: np.column_stack(list(map(numbers, names)))
        for kind, names in columns.items()
        if kind != "categories"
    }
    # The codes go in as pandas would have read them from a text file.
    cells = pd.read_csv(io.StringIO(frame.to_csv()))[columns["categories"]]
    inputs["categories"] = cells.astype(object).fillna("").map(str).to_numpy(object)
    return InferenceSession(exported.SerializeToString()).run(
        ["prediction", "probabilities"], inputs
    )


@pytest.mark.parametrize(("seed", "route"), list(enumerate([*FILES, *FRAMES])))
@pytest.mark.parametrize("curved", [False, True])
def test_a_model_predicts_the_same_by_every_route(seed, route, curved, tmp_path, capsys):
    X, y = table(seed + curved)
    with warnings.catch_warnings(action="ignore", category=ql.TableWarning):
        model = fitted(route, X, y, curved, tmp_path, capsys)
    used = set(model.encoder_.feature_sources_)
    assert used == set(TYPES) - (set() if curved else {"when", "zoned"})
    with warnings.catch_warnings(action="error", category=ql.TableWarning):
        if route == "xlsx":  # The worksheet lost the zone that the frames have.
            warnings.filterwarnings("ignore", "Moved times with a time zone")
        expected, labels = model.predict_proba(X), model.predict(X)
        frames = [make(X) for make in FRAMES.values()] + [pd.read_csv(io.StringIO(X.to_csv()))]
        for frame in frames:
            np.testing.assert_allclose(model.predict_proba(frame), expected, rtol=1e-9)
        np.testing.assert_allclose(
            model.predict_proba(X.iloc[5].to_frame().T), expected[5:6], rtol=1e-9
        )
    accuracy = model.score(X, y)
    assert accuracy > 0.7
    for other in FILES:
        path = saved(X.assign(y=y), other, tmp_path)
        rows = command(capsys, "predict", tmp_path / "m", path, "--proba")["predictions"]
        assert [(row["prediction"], type(row["prediction"])) for row in rows] == [
            (k, type(k)) for k in labels.tolist()
        ]
        np.testing.assert_allclose(
            [list(row.values())[1:] for row in rows], expected, rtol=1e-9, err_msg=other
        )
        assert (
            command(capsys, "evaluate", tmp_path / "m", path, "--target", "y")["accuracy"]
            == accuracy
        ), other
    said, shares = through_onnx(model, X)
    np.testing.assert_allclose(shares, expected, rtol=1e-6)
    assert said.tolist() == labels.tolist()


@pytest.mark.parametrize("labels", [(False, True), ("1", "2"), (BIG + 1, BIG + 2)])
def test_labels_keep_the_type_that_parquet_gave_them(labels, tmp_path, capsys):
    pd.DataFrame({"x": np.linspace(0, 1, 40), "y": np.repeat(labels, 20)}).to_parquet(
        tmp_path / "t"
    )
    for more in ([], ["--out-of-core"]):
        found = command(capsys, "fit", tmp_path / "t", "--target", "y", "--no-search", *more)[
            "labels"
        ]
        assert [(each, type(each)) for each in found] == [(each, type(each)) for each in labels]


def test_parquet_keeps_categories_and_sets_its_index_aside(tmp_path, capsys):
    frame = pd.DataFrame({"code": pd.Categorical([10, 20, 30] * 20), "y": ["a", "b"] * 30})
    frame.set_axis(np.arange(60) ** 3).to_parquet(tmp_path / "t")
    result = command(capsys, "fit", tmp_path / "t", "--target", "y", "--no-search")
    assert (result["features"], result["encoded_features"]) == (1, 3)


def test_a_worksheets_plain_numbers_are_days_where_training_had_durations(tmp_path, capsys):
    X = pd.DataFrame({"wait": pd.to_timedelta(np.linspace(1, 9e4, 30).round(), unit="s")})
    model = ql.TableModel(ql.QuadraticRegressor()).fit(X, np.arange(30))
    ql.save(model, tmp_path / "m")
    X.to_excel(tmp_path / "t.xlsx", index=False)
    result = command(capsys, "predict", tmp_path / "m", tmp_path / "t.xlsx")
    np.testing.assert_allclose(
        [row["prediction"] for row in result["predictions"]], model.predict(X)
    )
    assert "as days" in result["notes"][0]


@pytest.mark.parametrize("names", [[2019, 2020, 2021], [0, 1, 2], [2, 0, 1]])
def test_integer_names_are_names(names):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=names)
    encoder = ql.TableEncoder().fit(X)
    for order in (sorted(names), names[::-1]):
        np.testing.assert_array_equal(encoder.transform(X[order]), X)


def test_a_column_is_not_mistaken_for_one_that_differs_in_case():
    X = pd.DataFrame({"t": [0.5, 1.5, 2.5], "T": [7.5, 8.5, 9.5]})
    with pytest.raises(ValueError, match="lacks 1 column that the model needs: 't'"):
        ql.TableEncoder(drop="T").fit(X).transform(X[["T"]])


def test_a_value_finds_a_level_only_if_no_other_has_it():
    encoder = ql.TableEncoder().fit(pd.DataFrame({"code": ["01", "001", "07", "7", "09"] * 4}))
    with pytest.warns(ql.TableWarning, match="'code'"):
        found = encoder.transform(pd.DataFrame({"code": [1, 7, 9]}))
    assert [encoder.get_feature_names_out()[row > 0].tolist() for row in found] == [
        [],
        ["code=7"],
        ["code=09"],
    ]


def test_onnx_knows_the_spellings_of_the_training_rows():
    cells = ["Straße", "Straße", "STRASSE", "no", "no", "No.", "\uff2e\uff2f"]
    encoder = ql.TableEncoder()
    with pytest.warns(ql.TableWarning, match="'STRASSE' as 'Straße'"):
        encoder.fit(pd.DataFrame({"a": cells}))
    session = InferenceSession(ql.to_onnx(encoder).SerializeToString())
    found = session.run(None, {"categories": np.array(cells, object)[:, None]})[0]
    assert found.tolist() == [[0, 1]] * 3 + [[1, 0]] * 4


def test_libsvm_labels_go_by_their_value(tmp_path, capsys):
    for name, plus in (("a", "+1"), ("b", "1.0")):
        (tmp_path / name).write_text("".join(f"{plus} 1:{k}\n-1 1:-{k}\n" for k in range(5, 25)))
    command(capsys, "fit", tmp_path / "a", "--no-search", "--degree", 1, "-o", tmp_path / "m")
    assert command(capsys, "evaluate", tmp_path / "m", tmp_path / "b")["accuracy"] == 1


TYPED_LABELS = {
    "duration": pd.to_timedelta([3600, 90_000], unit="s"),
    "nanoseconds": pd.to_timedelta([3600, 90_000], unit="s").as_unit("ns"),
    "whole days": pd.to_timedelta([1, 30], unit="D"),
    "long decimal": [decimal.Decimal(f"12345678901234567890.{k}") for k in (1, 2)],
    "decimal": [decimal.Decimal("1.50"), decimal.Decimal("2.25")],
    "day": [datetime.date(2024, 1, 2), datetime.date(2024, 3, 4)],
    "moment": pd.to_datetime(["2024-01-02 00:00", "2024-03-04 05:06"]).as_unit("ns"),
    "zoned": pd.to_datetime(["2024-01-02", "2024-07-08"]).tz_localize("Europe/Oslo"),
}


@pytest.mark.parametrize("route", ["csv", "parquet", "python"])
@pytest.mark.parametrize("kind", TYPED_LABELS)
def test_labels_of_any_type_match_by_every_route(kind, route, tmp_path, capsys):
    y = pd.Series(TYPED_LABELS[kind]).take(np.arange(60) // 30).array
    frame, model = pd.DataFrame({"x": np.r_[-1:-0.5:30j, 0.5:1:30j], "y": y}), tmp_path / "m"
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    if kind not in ("zoned", "long decimal"):  # A worksheet cannot hold these.
        frame.to_excel(tmp_path / "t.xlsx", index=False)
    if route == "python":
        before = ql.TableModel(ql.QuadraticClassifier()).fit(frame[["x"]], frame.y)
        ql.save(before, model)
        assert ql.load(model).classes_.tolist() == before.classes_.tolist()
    else:
        flags = ["--target", "y", "--no-search", "-o", model]
        command(capsys, "fit", tmp_path / f"t.{route}", *flags)
    assert ql.load(model).score(frame[["x"]], frame.y) == 1
    for path in tmp_path.glob("t.*"):
        assert command(capsys, "evaluate", model, path, "--target", "y")["accuracy"] == 1
    said = [row["prediction"] for row in command(capsys, "predict", model, path)["predictions"]]
    if kind in ("duration", "nanoseconds"):
        assert said == ["0 days 01:00:00"] * 30 + ["1 days 01:00:00"] * 30
    session = InferenceSession(ql.to_onnx(ql.load(model)).SerializeToString())
    inputs = {session.get_inputs()[0].name: frame[["x"]].to_numpy("float32")}
    assert session.run(["prediction"], inputs)[0].tolist() == said


@pytest.mark.parametrize("curved", [False, True])
def test_a_score_takes_labels_in_another_route_s_type(curved):
    X = pd.DataFrame({"x": np.r_[-1:-0.5:30j, 0.5:1:30j]})
    model = ql.QuadraticGAMClassifier() if curved else ql.TableModel(ql.QuadraticClassifierCV())
    assert model.fit(X, X.x > 0).score(X, (X.x > 0).astype(str)) == 1


def test_milliwatts_are_not_megawatts():
    def watts(unit):
        return pd.DataFrame({"power": [f"{k / 4} {unit}" for k in range(40)]})

    with pytest.warns(ql.TableWarning, match="numbers in mW"):
        encoder = ql.TableEncoder().fit(watts("mW"))
    np.testing.assert_array_equal(encoder.transform(watts("mw")), encoder.transform(watts("mW")))
    with pytest.raises(ValueError, match="0 MW' is not a number in mW"):
        encoder.transform(watts("MW"))
    with pytest.raises(ValueError, match="is not a number in mW"):
        ql.TableEncoder().fit(pd.concat([watts("mW"), watts("MW")[:1]]))


def test_levels_in_milliwatts_are_not_megawatts():
    def rows(*cells):
        return pd.DataFrame({"power": cells, "x": np.sqrt(np.arange(len(cells)) % 4)})

    X = rows(*["5 mW", "5 MW", "off"] * 9)
    model = ql.TableModel(ql.QuadraticClassifier()).fit(X, X.power == "5 MW")
    assert model.predict(rows("5 mW", "5 MW", "Off")).tolist() == [False, True, False]
    session = InferenceSession(ql.to_onnx(model).SerializeToString())
    inputs = {"categories": np.array([["5 mW"], ["5 MW"]]), "X": np.zeros((2, 1), "float32")}
    expected = model.predict_proba(rows("5 mW", "5 MW").assign(x=0))
    np.testing.assert_allclose(session.run(["probabilities"], inputs)[0], expected, atol=1e-5)
    only_mega = ql.TableEncoder().fit(rows(*["5 MW", "off", "on"] * 9))
    assert (only_mega.transform(rows("5 mw")) == only_mega.transform(rows("5 MW"))).all()
    with pytest.warns(ql.TableWarning, match="unlike any|did not have"):
        only_mega.transform(rows("5 mW"))


DAYS = TYPED_LABELS["day"]


@pytest.mark.parametrize(
    ("fitted", "scored"),
    [
        (pl.Series(DAYS), pd.Series(DAYS)),
        (pd.Series(TYPED_LABELS["moment"]), list(TYPED_LABELS["moment"])),
        (pd.Series(TYPED_LABELS["duration"]), list(TYPED_LABELS["duration"])),
        ([1, 2], [decimal.Decimal(1), decimal.Decimal(2)]),
        ([2**70, 2**70 + 1],) * 2,
        (pd.Series([2**64 - 2, 2**64 - 1], dtype="uint64[pyarrow]"),) * 2,
    ],
)
def test_a_score_takes_equal_labels_in_any_container(fitted, scored):
    X = pd.DataFrame({"x": [-0.5, 0.5]})
    model = ql.TableModel(ql.QuadraticClassifier()).fit(X, fitted)
    assert (model.score(X, scored), model.score(-X, scored)) == (1, 0)


def test_a_category_of_booleans_gives_boolean_classes():
    y = pd.Series([False, True], dtype="category")
    assert ql.QuadraticClassifier().fit([[-1.0], [1.0]], y).classes_.dtype == bool


def test_a_unit_that_training_lacked_is_named_as_the_cause():
    encoder = ql.TableEncoder().fit(pd.DataFrame({"price": [1.5, 2.25, 4.0]}))
    with pytest.raises(ValueError, match="It has a unit, and the column has none"):
        encoder.transform(pd.DataFrame({"price": ["$1753.12"]}))
