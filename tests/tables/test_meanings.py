"""Columns that are not what they seem, and cells that must not depend on their neighbours."""

import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse

import quadlearn as ql
from quadlearn import TableEncoder, TableModel, TableWarning
from quadlearn.io.labelled import read_labelled
from quadlearn.io.options import ColumnOptions
from quadlearn.io.readers.reader import TableReader, read_table
from quadlearn.io.readers.source import open_source

pytestmark = pytest.mark.filterwarnings("ignore::quadlearn.TableWarning")
RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=400)


def rule_for(cells, name="a"):
    encoder = TableEncoder().fit(pd.DataFrame({name: cells, "x": NOISE[: len(cells)]}))
    return type(encoder.rules_[0]).__name__, " ".join(encoder.notes_)


@pytest.mark.parametrize(
    ("trained", "cell", "value"),
    [("1.234,56", "1.234", 1234), ("1.234,56", "1,234", 1.234), ("1,234.56", "1,234", 1234)],
)
def test_the_model_keeps_the_decimal_mark(trained, cell, value, tmp_path):
    ql.save(TableEncoder().fit(pd.DataFrame({"a": [trained, "7"]})), tmp_path / "m")
    encoder = ql.load(tmp_path / "m")
    for others in ([], ["7"], [trained]):
        assert encoder.transform(pd.DataFrame({"a": [cell, *others]}))[0, 0] == value
    swapped = trained.translate(str.maketrans(".,", ",."))
    assert encoder.transform(pd.DataFrame({"a": [swapped]}))[0, 0] == 1234.56
    with pytest.raises(ValueError, match="may have a decimal mark"):
        encoder.transform(pd.DataFrame({"a": [cell, swapped]}))


@pytest.mark.parametrize(
    ("text", "mark"),
    [("a;b\n1.234;2\n", ","), ("a,b\n1.234,0.5\n", "."), ("a,b\n1.234,2\n0.5,2\n", ".")],
)
def test_a_file_has_the_models_mark_unless_it_shows_the_other(text, mark, tmp_path):
    (tmp_path / "t").write_text(text)
    with open_source(tmp_path / "t") as source:
        assert TableReader(source, trained={"a": ",", "b": ","}).read().decimals["a"] == mark


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return read_table(path, expected=["y"])


def test_stored_numbers_are_never_read_as_text(tmp_path):
    cells = [1.234, "2,5", "1.000,5", 0.5, 3, "1.234"]
    expected = [1.234, 2.5, 1000.5, 0.5, 3, 1234]
    table = workbook(tmp_path / "t.xlsx", [["y"], *([cell] for cell in cells)])
    for X in (table, pd.DataFrame({"y": cells})):
        assert TableEncoder().fit_transform(X).ravel().tolist() == expected


@pytest.mark.parametrize("margin", [0, 2])
def test_merged_cells_give_their_value_to_each(tmp_path, margin):
    rows = [["Sales"], ["y", "Quarter"], [None, "q1", "q2"], ["p", 1, 2], [None, 3], ["q", 5, 6]]
    a, b, c = "ABCDE"[margin : margin + 3]
    merged = [f"{a}1:{c}1", f"{a}2:{a}3", f"{b}2:{c}2", f"{a}4:{a}5", f"{b}5:{c}5"]
    table = workbook(tmp_path / "t.xlsx", [[None] * margin + row for row in rows], merged)
    assert table.names == ("y", "q1", "q2")
    assert [column.tolist() for column in table.columns] == [["p", "p", "q"], [1, 3, 5], [2, 3, 6]]


KEPT = np.flatnonzero(RNG.random(1500) < 0.3)[:400]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Unnamed: 0", np.tile(np.arange(200), 2)),
        ("anything", KEPT),
        ("anything", RNG.permutation(KEPT) + 70_000),
        ("anything", np.r_[np.nan, KEPT[1:]]),
        ("Invoice No.", RNG.integers(10**9, size=400)),
        ("customerid", RNG.integers(10**9, size=400)),
    ],
)
def test_row_numbers_and_identifiers_are_set_aside(name, values):
    assert "an identifier" in rule_for(values, name)[1]


@pytest.mark.parametrize(
    ("name", "values", "flagged"),
    [
        ("a", np.sort(RNG.choice(10**7, 400, replace=False)), True),
        ("a", RNG.permutation(400) * 10, True),
        ("year", np.arange(1900, 2020), True),
        ("zipcode", RNG.choice([98001, 98002, 98199], 400), True),
        ("price", RNG.integers(10**9, size=400), False),
        ("count", RNG.integers(900, size=400), False),
    ],
)
def test_other_whole_numbers_are_kept_and_the_doubtful_flagged(name, values, flagged):
    kind, notes = rule_for(values, name)
    assert (kind, "though it" in notes) == ("Linear", flagged)


def test_a_column_without_a_name_holds_row_names(tmp_path):
    pd.DataFrame({"x": NOISE, "y": NOISE > 0}, RNG.integers(10**6, size=400)).to_csv(tmp_path / "t")
    assert TableEncoder().fit(read_labelled(tmp_path / "t", "y").X).feature_sources_ == ("x",)


@pytest.mark.parametrize("estimator", [ql.QuadraticRegressor(), ql.QuadraticClassifier()])
def test_a_column_that_gives_the_target_is_warned_of(estimator):
    y = np.sort(RNG.integers(3, size=400))
    X = pd.DataFrame({"x": NOISE, "flag": RNG.random(400) < 0.1, "near": y + RNG.normal(size=400)})
    with warnings.catch_warnings(action="error"):
        TableModel(estimator).fit(X, y)
    for leak in (np.array(["u", "w", "v"])[y], np.linspace(0, 1, 400)):
        with pytest.warns(TableWarning, match="all but gives the target: 'leak'\\."):
            TableModel(estimator).fit(X.assign(leak=leak), y)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["00410", "11900", "93100"], "OneHot"),
        (["3G", "4G", "5G"], "OneHot"),
        (["2WD", "4WD"], "OneHot"),
        (["4th", "5th", "6th"], "OneHot"),
        (["12A"] * 30 + ["14B"], "OneHot"),
        (["True", "false", "maybe"], "OneHot"),
        (["64 GB", "128GB"], "Linear"),
        (["1.5 l", "2 l"], "Linear"),
        (["0", "0.5", "10"], "Linear"),
        (["1 day", "2 days", "0 days 06:00:00"], "Linear"),
    ],
)
def test_codes_and_labels_are_not_quantities(cells, kind):
    assert rule_for(cells * 4)[0] == kind


@pytest.mark.parametrize("cell", ["500", "TRUE"])
def test_a_cell_in_another_unit_is_named(cell):
    cells = [f"{k}.5{'k' * (cell == '500')}" for k in range(50)]
    with pytest.raises(ValueError, match=f"row 50, column 'a': '{cell}'") as refusal:
        rule_for([*cells, cell])
    assert "--" not in str(refusal.value)


@pytest.mark.parametrize(
    "estimator", [ql.QuadraticClassifier(), ql.QuadraticGAMClassifier(degree=1, smoothing=0.01)]
)
def test_rows_of_weight_zero_are_absent(estimator):
    X = pd.DataFrame({"x": NOISE.astype(object), "kind": RNG.choice(["p", "q"], 400)})
    y, weights = NOISE + RNG.normal(size=400) > 0, 1.0 * (np.arange(400) < 300)
    X.loc[:20, "x"], X.loc[300:, "x"], X.loc[300:, "kind"] = None, 99, "r"
    X.loc[[398, 399], "x"] = ["broken", np.inf]
    weighted, dropped = (
        TableModel(estimator).fit(X, y, weights),
        TableModel(estimator).fit(X[:300], y[:300]),
    )
    assert weighted.encoder_.notes_ == dropped.encoder_.notes_
    np.testing.assert_allclose(
        weighted.predict_proba(X[:300]), dropped.predict_proba(X[:300]), atol=2e-3
    )


def test_a_files_rows_of_weight_zero_are_absent_whole_or_in_blocks(tmp_path):
    rows = pd.DataFrame({"x": NOISE, "y": np.where(NOISE > 0, "a", "b"), "w": 1})
    rows.loc[300:] = [np.inf, "c", 0]
    rows.to_parquet(tmp_path / "t")
    data = read_labelled(tmp_path / "t", "y", columns=ColumnOptions(weight="w"))
    assert (len(data.y), data.skipped, data.notes) == (300, 0, ("Skipped 100 rows of weight 0.",))
    with pytest.warns(TableWarning, match="100 rows of weight 0"):
        model = ql.fit_out_of_core(ql.QuadraticClassifier(), tmp_path / "t", "y", weight="w")
    assert model.classes_.tolist() == ["a", "b"]
    assert model.encoder_.rules_[0].fill == np.median(NOISE[:300])


def test_empty_sparse_columns_cost_nothing(tmp_path):
    X = sparse.csr_array((NOISE, np.tile([3, 99_999_999], 200), np.arange(0, 401, 2)))
    y = NOISE[::2] * NOISE[1::2] > 0
    ql.save(TableModel(ql.QuadraticClassifier()).fit(X, y), tmp_path / "m")
    model = ql.load(tmp_path / "m")
    assert model.encoder_.get_feature_names_out().tolist() == ["x3", "x99999999"]
    assert model.score(X, y) > 0.9


def test_long_labels_take_their_room_once(tmp_path):
    labels = [letter * 50_000 for letter in "abc"] + ["p", "q"] * 100
    (tmp_path / "t").write_text("x,y\n" + "".join(f"0.5,{label}\n" for label in labels))
    y = read_labelled(tmp_path / "t", "y").y
    assert (y.tolist(), y.itemsize) == (labels, 8)
    assert ql.QuadraticClassifier(degree=1).fit(NOISE[:203, None], labels).classes_.itemsize == 8


def test_a_merged_footnote_is_no_row(tmp_path):
    rows = [["a", "b", "y"], ["p", "q", "yes"], ["q", "p", "no"], ["Source: survey"]]
    assert workbook(tmp_path / "t.xlsx", rows, ["A4:C4"]).column("y").tolist() == ["yes", "no"]


@pytest.mark.parametrize(
    ("labels", "dtype"), [([False, True], "boolean"), ([2**60 + 1, 2**60 + 2], "Int64")]
)
def test_nullable_labels_keep_their_type(labels, dtype):
    y = pd.Series([*labels * 20, None], dtype=dtype)
    model = TableModel(ql.QuadraticClassifier()).fit(NOISE[:41, None], y, y.notna() * 1.0)
    assert [(each, type(each)) for each in model.classes_.tolist()] == [
        (each, type(each)) for each in labels
    ]


@pytest.mark.parametrize(
    ("kind", "y", "message"),
    [
        (ql.QuadraticClassifier, ["yes", "Yes ", "no", "NA"] * 10, "'NA', 'Yes', 'yes'"),
        (ql.QuadraticRegressor, [*NOISE[1:40], 1e7], r"1e\+07 \(row 39\)"),
    ],
)
def test_python_warns_of_targets_that_a_command_would_note(kind, y, message):
    with pytest.warns(TableWarning, match=message):
        TableModel(kind()).fit(NOISE[:40, None], y)


def test_a_row_of_weight_zero_has_no_say_in_the_decimal_mark(tmp_path):
    (tmp_path / "t").write_text("a\tw\ty\n1.062\t1\tp\n0,5\t0\tp\n2.125\t2\tq\n")
    data = read_labelled(tmp_path / "t", "y", columns=ColumnOptions(weight="w"))
    assert TableEncoder().fit_transform(data.X).ravel().tolist() == [1.062, 2.125]


@pytest.mark.parametrize("tags", [[".a", ".b", ".c", ".d", ".z"], [".A", ".R", "._", "."]])
def test_tagged_missing_values_are_missing(tags):
    encoder = TableEncoder().fit(X := pd.DataFrame({"a": ["1.5", "2", "7", *tags]}))
    assert encoder.transform(X).ravel().tolist() == [1.5, 2, 7, *[2] * len(tags)]


def test_other_tags_among_many_numbers_are_named():
    numbers = [f"{k}.5" for k in range(60)] * 3
    with pytest.raises(ValueError, match="'D' is not a number"):
        rule_for([*numbers, *"DRNXZ" * 8])
    kind, notes = rule_for([*numbers, *["V10", "V11", "E80", "E81"] * 8])
    assert (kind, "because of cells such as 'V10'" in notes) == ("OneHot", True)


@pytest.mark.parametrize(
    ("name", "form", "kind"),
    [
        ("a", "{}A", "OneHot"),
        ("a", "{}XL", "OneHot"),
        ("a", "{}E5", "OneHot"),
        ("a", "{}e300", "OneHot"),
        ("a", "{:03}m", "OneHot"),
        ("part code", "{}K", "OneHot"),
        ("a", "{} A", "Linear"),
        ("a", "{}.5A", "Linear"),
        ("a", "{}g", "Linear"),
        ("a", "{}KG", "Linear"),
        ("a", "{}V", "Linear"),
        ("a", "{}E+05", "Linear"),
        ("a", "{}.0E5", "Linear"),
    ],
)
def test_a_letter_is_a_unit_only_if_it_looks_like_one(name, form, kind):
    found, notes = rule_for([form.format(k) for k in range(10, 50)] * 4, name)
    assert (found, "read numbers as codes" in notes) == (kind, kind == "OneHot")


def test_a_flag_of_words_can_be_monotone():
    X = pd.DataFrame({"flag": np.where(NOISE > 0, "TRUE", "FALSE")})
    model = ql.QuadraticGAMRegressor(degree=1, monotonic={"flag": 1})
    model.fit(X, (NOISE > 0) + NOISE[::-1] / 10)
    assert model.predict(pd.DataFrame({"flag": [False, True]})) == pytest.approx([0, 1], abs=0.05)
