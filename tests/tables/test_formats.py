"""Parquet, workbooks, LIBSVM and NumPy files, written by other libraries."""

import datetime
import decimal
import gzip

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from quadlearn import TableEncoder
from quadlearn.io.frames import as_table
from quadlearn.io.labelled import read_labelled
from quadlearn.io.options import ReadOptions
from quadlearn.io.readers import libsvm, reader
from quadlearn.io.readers.reader import read_table


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            'a"b': np.where(rng.random(40) < 0.2, np.nan, rng.normal(size=40).round(3)),
            "count; --": rng.integers(0, 9, 40),
            "city": rng.choice(np.array(["Köln", "Paris", None]), 40),
            "flag": rng.random(40) < 0.5,
            "day": pd.date_range("2024-01-01", periods=40),
            "y": rng.choice(["007", "7"], 40),
        }
    )


@pytest.mark.parametrize("name", ["t.csv", "t[1].parquet", "t.xlsx", "t.parquet.gz"])
def test_every_format_encodes_like_the_frame(tmp_path, frame, name, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_CELLS", 50)
    path = tmp_path / name
    if name.endswith("csv"):
        frame.to_csv(path, index=False)
    elif name.endswith("xlsx"):
        frame.to_excel(path, index=False, startrow=2, startcol=1)
    else:
        content = frame.to_parquet(row_group_size=7)
        path.write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    data = read_labelled(path, "Y")
    encoder = TableEncoder(**data.encoder_settings)
    encoded = encoder.fit_transform(data.X)
    first = frame['a"b']
    cities = [frame.city == "Köln", frame.city == "Paris", frame.city.isna()]
    expected = [first.fillna(first.median()), frame["count; --"], *cities]
    np.testing.assert_array_equal(encoded[:, :5], np.column_stack(expected).astype(float))
    np.testing.assert_array_equal(encoded[:, -1], frame.flag)
    assert data.y.tolist() == frame.y.tolist()
    assert "Set aside 'day': dates" in encoder.notes_[0]


def test_parquet_keeps_long_integers_and_reads_decimals(tmp_path):
    money = [decimal.Decimal("1.25"), None]
    pl.DataFrame({"id": [2**62 + 1, None], "money": money}).write_parquet(tmp_path / "t")
    table = read_table(tmp_path / "t")
    assert table.column("id").tolist() == [str(2**62 + 1), ""]
    np.testing.assert_array_equal(table.column("money"), [1.25, np.nan])


def test_the_sheet_with_the_target_is_read_and_cells_are_named_by_row(tmp_path):
    book = openpyxl.Workbook()
    for _ in range(30):
        book.active.append(["about", "this", datetime.date(2024, 1, 1)])
    sheet = book.create_sheet("Data")
    for row in [[], ["x", "y"], [1.234, "a"], [2, "b"], ["oops", "a"], [4, "b"]]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    data = read_labelled(tmp_path / "t.xlsx", "y")
    assert "Read the sheet 'Data', not 'Sheet'" in data.notes[0]
    with pytest.raises(ValueError, match="row 5, column 'x': 'oops'"):
        TableEncoder(**data.encoder_settings).fit(data.X)
    with pytest.raises(ValueError, match=r"no sheet 'Other'\. It has 'Sheet', 'Data'"):
        read_table(tmp_path / "t.xlsx", ReadOptions(sheet="Other"))


def test_one_far_cell_does_not_exhaust_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "x", 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="reaches cell XFD1000000"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_stays_sparse(tmp_path, zero_based, monkeypatch):
    monkeypatch.setattr(libsvm, "BATCH_ENTRIES", 10)
    X = sparse.csr_matrix(np.tril(np.arange(1.0, 61).reshape(10, 6)))
    y = np.tile([-1, 1], 5)
    dump_svmlight_file(X, y, str(tmp_path / "t"), zero_based=zero_based, comment="made up")
    data = read_labelled(tmp_path / "t", None)
    encoded = TableEncoder(**data.encoder_settings).fit_transform(data.X)
    assert sparse.issparse(encoded)
    np.testing.assert_array_equal(encoded.toarray(), X.toarray())
    np.testing.assert_array_equal(data.y, y)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 2:x", "not index:value"),
        ("1 2:1 2:3", "twice"),
        ("1 2:nan", "finite"),
        ("1 999999999999:1", "outside"),
    ],
)
def test_bad_libsvm_lines(tmp_path, line, message):
    (tmp_path / "t").write_text(f"0 1:1\n{line}\n")
    with pytest.raises(ValueError, match=f"line 2: .*{message}"):
        read_table(tmp_path / "t")


def test_npy_and_npz(tmp_path):
    X, y = np.arange(12.0).reshape(4, 3) / 2, np.array(list("abab"))
    np.save(tmp_path / "t.npy", X)
    np.savez_compressed(tmp_path / "t.npz", X=X, y=y)
    np.testing.assert_array_equal(read_labelled(tmp_path / "t.npy", "-1").y, X[:, 2])
    data = read_labelled(tmp_path / "t.npz", None)
    np.testing.assert_array_equal(TableEncoder(**data.encoder_settings).fit_transform(data.X), X)
    assert data.y.tolist() == list("abab")


def test_bad_binary_files(tmp_path, frame):
    np.save(tmp_path / "pickled.npy", np.array([{}, {}]))
    np.save(tmp_path / "cube.npy", np.zeros((2, 2, 2)))
    np.savez(tmp_path / "uneven.npz", X=np.zeros((3, 2)), y=np.zeros(2))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cube.npy").read_bytes()[:-8])
    (tmp_path / "cut.parquet").write_bytes(frame.to_parquet()[:-20])
    messages = {
        "pickled.npy": "pickled objects",
        "cube.npy": "rows and columns",
        "uneven.npz": "one entry for each",
        "cut.npy": "truncated",
        "cut.parquet": "cannot be read as Parquet",
    }
    for name, message in messages.items():
        with pytest.raises(ValueError, match=f"{name}.*{message}"):
            read_table(tmp_path / name)


def test_a_stated_decimal_comma_leaves_a_workbook_s_true_numbers_alone(tmp_path):
    pd.DataFrame({"x": [1.234, "2,5", "1.234"], "y": list("aba")}).to_excel(
        tmp_path / "t.xlsx", index=False
    )
    data = read_labelled(tmp_path / "t.xlsx", "y", reading=ReadOptions(decimal=","))
    assert TableEncoder(**data.encoder_settings).fit_transform(data.X).ravel().tolist() == [
        1.234,
        2.5,
        1234,
    ]


@pytest.mark.parametrize(
    ("cells", "task"),
    [
        (["0.5", "1.5"] * 20, "classification"),
        (["0.5", "1.5", "2"] * 20, "regression"),
        (list(map(str, range(26))) * 6, "classification"),
        ([f"{k:03d}" for k in range(0, 90, 3)] * 3, "classification"),
        ([str(k * k) for k in range(30)] * 6, "regression"),
        (["1", "2", "3+"] * 20, "classification"),
    ],
)
def test_the_task_is_recognised(tmp_path, cells, task):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"1,{cell}\n" for cell in cells))
    assert read_labelled(tmp_path / "t.csv", "y").task == task


def test_a_npy_file_may_have_many_fields(tmp_path):
    np.save(tmp_path / "t.npy", np.ones(3, [(f"a field named {k}", "f4") for k in range(2000)]))
    assert read_table(tmp_path / "t.npy").shape == (3, 2000)


@pytest.mark.parametrize("ordered", [False, True])
def test_appended_categoricals_may_have_more_levels_than_each_part(tmp_path, ordered):
    levels = [f"level {k}" for k in range(360)]
    parts = [
        pa.table(pd.DataFrame({"c": pd.Categorical(levels[k : k + 120], ordered=ordered)}))
        for k in (0, 120, 240)
    ]
    with parquet.ParquetWriter(tmp_path / "t", parts[0].schema) as writer:
        for part in parts:
            writer.write_table(part)
    for table in (read_table(tmp_path / "t"), as_table(pa.concat_tables(parts))):
        assert (table.column("c").tolist(), table.kinds["c"]) == (levels, "category")


@pytest.mark.parametrize("row", [4, 70])
@pytest.mark.parametrize(("value", "style"), [(2e9, "[h]:mm"), (-1e16, "dd/mm/yyyy")])
def test_a_number_too_large_for_its_date_format_is_named_by_row(tmp_path, row, value, style):
    book = openpyxl.Workbook()
    for k in range(2, 80):
        book.active.cell(k, 2, value if k == row else k).number_format = style
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match=f"sheet 'Sheet', row {row} has a number that is too"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize("version", [114, 117, 118])
def test_a_stata_file_is_named(tmp_path, version):
    pd.DataFrame({"x": [1.5, 2]}).to_stata(tmp_path / "t", version=version)
    with pytest.raises(ValueError, match="is a Stata file"):
        read_table(tmp_path / "t")


@pytest.mark.parametrize(
    ("start", "what"),
    [
        (bytes(12) + bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f1011"), "a SAS data set"),
        (b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "a SAS transport file"),
        (b"$FL2@(#) IBM SPSS STATISTICS", "an SPSS file"),
        (gzip.compress(b"X\n\0\0\0\x03\0\x04", mtime=0), "an R data file"),
    ],
)
def test_other_packages_files_are_named(tmp_path, start, what):
    (tmp_path / "t").write_bytes(start)
    with pytest.raises(ValueError, match=f"is {what}"):
        read_table(tmp_path / "t")


@pytest.mark.parametrize("size", [20, 3000])
@pytest.mark.parametrize(
    "between", ["\nOld loans\n", "\n\nOld loans,,\n,,\nx,c,y\n", "Old loans\n", "-- Part 2 --\n"]
)
def test_a_section_heading_is_skipped_with_a_note(tmp_path, size, between):
    rows = "".join(f"{k},p,{k % 2}\n" for k in range(size))
    (tmp_path / "t").write_text(f"x,c,y\n{rows}{between}{rows}")
    table = read_table(tmp_path / "t")
    assert table.column("x").tolist() == [str(k) for k in range(size)] * 2
    assert "Skipped 1 section heading" in " ".join(table.notes)


def test_a_row_that_is_short_or_nearly_empty_is_no_heading(tmp_path):
    (tmp_path / "t").write_text("city,x\n" + "Rome,1\n" * 9 + "Oslo\nRome,2\n")
    with pytest.raises(ValueError, match="line 11 has 1 cell"):
        read_table(tmp_path / "t")
    (tmp_path / "t").write_text("\n\n".join(["city,x", *["Rome,1"] * 9, "Oslo,", "Rome,2"]))
    assert len(read_table(tmp_path / "t")) == 11
