"""Text files as people save them."""

import csv
import gzip
import io
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadlearn import TableEncoder
from quadlearn.io.options import ReadOptions
from quadlearn.io.readers import delimited, grid, lines
from quadlearn.io.readers.encodings import encoding_of
from quadlearn.io.readers.reader import TableReader, read_table
from quadlearn.io.readers.source import open_source
from quadlearn.io.writer import csv_text


@pytest.fixture
def read(tmp_path):
    def read(content, expected=(), **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options), expected)

    return read


def numbers(table, name):
    return (
        TableEncoder(numeric=[0])
        .fit_transform(table.selected({name: table.names.index(name)}))[:, 0]
        .tolist()
    )


def written(value, decimal, thousands):
    return f"{value:,.2f}".translate(str.maketrans({",": thousands, ".": decimal}))


@settings(max_examples=250, derandomize=True, deadline=None)
@given(
    cents=st.lists(st.integers(-(10**10), 10**10), min_size=3, max_size=12),
    words=st.lists(
        st.sampled_from(["café", 'a "b"', "x, y", "p;q", "two\nlines", "007"]),
        min_size=12,
        max_size=12,
    ),
    delimiter=st.sampled_from(",;\t|"),
    marks=st.sampled_from(
        [(".", ""), (",", ""), (".", ","), (",", "."), (",", "\xa0"), (".", "'")]
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(
        [[], [["Sales"]], [["Sales, 2024"], []], [["Sales", "", ""], ["", "", ""]]]
    ),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    trailing=st.booleans(),
    blank=st.booleans(),
    packed=st.booleans(),
    hinted=st.booleans(),
)
def test_every_dialect_gives_the_same_values(
    tmp_path_factory,
    cents,
    words,
    delimiter,
    marks,
    encoding,
    newline,
    title,
    quoting,
    trailing,
    blank,
    packed,
    hinted,
):
    values = [c / 100 for c in cents]
    rows = [[" price ", "word", "n"]]
    rows += [[written(v, *marks), words[k], str(k)] for k, v in enumerate(values)]
    rows = [[*row, ""] if trailing else row for row in rows]
    if blank:
        rows.insert(2, [])
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(title + rows)
    content = text.getvalue().replace("\r\n", newline).encode(encoding)
    path = tmp_path_factory.mktemp("dialect") / "t.csv"
    path.write_bytes(gzip.compress(content) if packed else content)

    table = read_table(path, expected=["N"] if hinted else [])
    assert table.names == ("price", "word", "n")
    assert numbers(table, "price") == values
    assert table.column("word").tolist() == words[: len(values)]
    assert numbers(table, "n") == list(range(len(values)))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "1.234", "7"], [1234.5, 1234, 7]),
        (["1,234.5", "1,234", "7"], [1234.5, 1234, 7]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1,234,567", "12,34,567"], [1234567, 1234567]),
        (["\u22123", "(4)", "5-", "+6", "1e3", "\uff17"], [-3, -4, -5, 6, 1000, 7]),
        (["$1,200.50", "-$3", "0"], [1200.5, -3, 0]),
        (["12,5 %", "50%"], [0.125, 0.5]),
        (["3 kg", "4kg"], [3, 4]),
        (["1", "NA", "n/a", "?", "-", "NULL", "#N/A", "nan", "3"], [1, 2, 2, 2, 2, 2, 2, 2, 3]),
    ],
)
def test_numbers_as_people_write_them(read, cells, values):
    assert numbers(read("x;k\n" + "".join(f"{cell};a\n" for cell in cells)), "x") == values


@pytest.mark.parametrize(
    ("text", "with_point", "with_comma"),
    [
        ("x;y\n1.234;a\n2.500;b\n", [1.234, 2.5], [1234, 2500]),
        ('x,y\n"1,234",a\n"2,500",b\n', [1234, 2500], [1.234, 2.5]),
    ],
)
def test_an_ambiguous_mark_is_not_guessed(read, text, with_point, with_comma):
    with pytest.raises(ValueError, match=r"line 2, column 'x'.*decimal mark"):
        TableEncoder().fit(read(text))
    assert numbers(read(text, decimal="."), "x") == with_point
    assert numbers(read(text, decimal=","), "x") == with_comma


def test_other_columns_settle_an_ambiguous_mark(read):
    assert numbers(read("x;y\n1.234;0,5\n2.500;1,5\n"), "x") == [1234, 2500]
    assert numbers(read("x;y\n1.234;0.5\n2.500;1.5\n"), "x") == [1.234, 2.5]


def test_a_late_fraction_is_not_rounded_when_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "BATCH_CELLS", 2_000)
    (tmp_path / "t.csv").write_text("x;y\n" + "1;a\n" * 30_000 + "2,6;b\n")
    with open_source(tmp_path / "t.csv") as source:
        batches = list(TableReader(source).batches())
    assert max(map(len, batches)) == 1_000
    assert sum(map(len, batches)) == 30_001
    assert (numbers(batches[-1], "x")[-1], batches[-1].lines[-1]) == (2.6, 30_002)


@pytest.mark.parametrize(
    ("text", "names", "first", "note"),
    [
        ("1,2,a\n3,4,b\n", ("column1", "column2", "column3"), ["1", "3"], "no header"),
        ("1,,\n3,4,b\n5,6,a\n", ("column1", "column2", "column3"), ["1", "3", "5"], "no header"),
        ("y,n\nn,y\ny,n\n", ("column1", "column2"), ["y", "n", "y"], "no header"),
        ("0,1,2\n5,6,7\n8,9,1\n", ("0", "1", "2"), ["5", "8"], None),
        (",x\n0,5\n1,6\n", ("column1", "x"), ["0", "1"], "no name"),
        ("x,x\n0,5\n1,6\n", ("x", "x (2)"), ["0", "1"], "repeats"),
        ("sep=;\nx;y\n1;2\n3;4\n", ("x", "y"), ["1", "3"], None),
        ("By,Ann,\nx,y,z\n1,2,3\n4,5,6\n", ("x", "y", "z"), ["1", "4"], "1 line above"),
        ("x,y\n1,2\n3,4\nTotal,6\n", ("x", "y"), ["1", "3"], "row of totals (at line 4)"),
        ("x,y\nTotal,2\na,4\nTotal,6\n", ("x", "y"), ["Total", "a", "Total"], None),
        ("x,y\n1,2\nx,y\n3,4\n", ("x", "y"), ["1", "3"], "repeated header (at line 3)"),
        ("x,y\n1,2\n# checked\n3,4\n", ("x", "y"), ["1", "3"], "comment (at line 3)"),
        ("x,y\n1,2\n,\n3,4\n", ("x", "y"), ["1", "3"], "blank row (at line 3)"),
        ("x,y\n-,-\n1,2\n-,-\n---,---\n", ("x", "y"), ["1", "-"], "2 ruled lines"),
        ("x,y\n1,2\n\nSource: us,\nDraft\n", ("x", "y"), ["1"], "2 footnotes (from line 4)"),
        ("x,y\n1,2\n\na,\n3,4\n", ("x", "y"), ["1", "a", "3"], "1 blank row"),
        ("x y\n1  2\n3 4\n", ("x", "y"), ["1", "3"], None),
        ("x\n1,5\n2,5\n", ("x",), ["1,5", "2,5"], "decimal commas"),
    ],
)
def test_layouts(read, text, names, first, note):
    table = read(text)
    assert (table.names, table.columns[0].tolist()) == (names, first)
    assert (note in " ".join(table.notes)) if note else not table.notes


def test_expected_names_and_flags_settle_the_header(read):
    text = "y,2019,2020\na,5,6\nb,7,8\n"
    assert read(text, expected=["Y"]).names == ("y", "2019", "2020")
    assert read(text, header=True).names == ("y", "2019", "2020")
    assert len(read("x,y\n1,2\n", header=False)) == 2
    assert read("a,b\nx,y\n1,2\n", skip_lines=1).names == ("x", "y")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n3\n4,5\n", "line 3 has 1 cell, but the table has 2"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells"),
        ('x,y\n"a\nb",2\n3,"open\n4,5\n', "line 4.*quotation mark"),
        ("", "is empty"),
        ("x,y\n", "no data rows"),
        ("\n\n", "no rows"),
        ("x,y\n1,\x002\n", "line 2: a NUL"),
        ('[{"a": 1}]', "JSON"),
        (gzip.compress(b"x,y\n" + b"1,2\n" * 100)[:-12], "truncated gzip"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"%PDF-1.4", "a PDF"),
    ],
    ids=range(11),
)
def test_bad_files_are_refused_by_name(read, content, message):
    with pytest.raises(ValueError, match=f"t.csv.*{message}"):
        read(content)


def test_limits(read):
    with pytest.raises(ValueError, match="limit of 100,000"):
        read(",".join("x" * 100_001) + "\n" + ",".join("1" * 100_001))
    with pytest.raises(ValueError, match="line 1 is longer than the limit"):
        read(gzip.compress(b"1" * 2**25))
    with pytest.raises(ValueError, match="over 500 times its size"):
        read(gzip.compress(b"x,y\n" + (b" " * 100_000 + b"\n") * 400))


def test_a_late_windows_byte_and_a_stated_encoding(read):
    table = read(b"x,y\n" + b"1,a\n" * 20_000 + b"2,\x80\n")
    assert table.columns[1][-1] == "€"
    assert "Windows-1252" in table.notes[0]
    assert read("x,y\n1,łódź\n".encode("cp1250"), encoding="cp1250").columns[1][0] == "łódź"


def test_gzipped_stdin(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"x\ty\n1\t2\n"))))
    table = read_table("-")
    assert (table.source, table.names, len(table)) == ("stdin", ("x", "y"), 1)


def test_written_cells_are_never_formulas():
    rows = [["=1+1", "@x", "-2+3", " =x", "-1", "+", "007", -0.5, 'a"b'], ["a;=1"]]
    text = csv_text(rows)
    assert next(csv.reader(io.StringIO(text))) == [
        *["'=1+1", "'@x", "'-2+3", "' =x"],
        *["-1", "+", "007", "-0.5", 'a"b'],
    ]
    assert text.endswith('\n"a;=1"\n')


ROWS = "".join(f"Land {k},{60 + k / 7:.2f},{61 + k / 3:.2f}\n" for k in range(8))


@pytest.mark.parametrize(
    ("text", "names", "count"),
    [
        ("name,2019,2020\n" + ROWS, ("name", "2019", "2020"), 8),
        ("name,2024-01-31,2024-02-29\n" + ROWS, ("name", "2024-01-31", "2024-02-29"), 8),
        (
            "400,402,404,406,408\n" + "3,1,4,1,5\n2,7,1,8,2\n",
            ("400", "402", "404", "406", "408"),
            2,
        ),
        ("a,1990,1995\nb,1950,2001\nc,1985,1987\n", ("column1", "column2", "column3"), 3),
        ('"a","b"\n' + ROWS, ("column1", "a", "b"), 8),
        (
            '"a" "b"\n"1" 0.5 "u v"\n"2" 1.5 "w"\n'
            + "".join(f'"{k}" 2 "w"\n' for k in range(3, 12)),
            ("column1", "a", "b"),
            11,
        ),
        ("Report,2024\nname,a,b\n" + ROWS, ("name", "a", "b"), 8),
        ("a\tb\nd\tc\nclass\t\nu\t1\nv\t2\n", ("a", "b"), 2),
        ("a\tb\ndiscrete\tcontinuous\n\t\nu\t1\nv\t2\n", ("a", "b"), 2),
        ("a\tb\nd\tc\nc\tm\ns\tt\n", ("a", "b"), 3),
        (
            "% Weka\n@RELATION r\n@attribute 'a b' {u,'v, w'}\n@attribute c real\n"
            "@data\n'v, w',?\n% no\nu,1\n",
            ("a b", "c"),
            2,
        ),
        ("1,2,3,4,5,a\n3,1,4,1,5,a\n2,7,1,8,2,b\n", tuple(f"column{j}" for j in range(1, 7)), 3),
        (
            "Ann,Oslo,yes\nBo,Rome,no\nCy,Lima,yes\nDi,Bern,no\n",
            ("column1", "column2", "column3"),
            4,
        ),
        ("450,520,class\n" + "0.5,1.5,a\n-0.5,0.25,b\n" * 5, ("450", "520", "class"), 10),
        ("a,b,c\n" + ROWS + "All,480,490\n", ("a", "b", "c"), 8),
    ],
    ids=range(15),
)
def test_a_header_is_never_a_row(read, text, names, count):
    table = read(text)
    assert (table.names, len(table)) == (names, count)


def test_orange_says_what_its_columns_are_for(read):
    table = read(
        "a\tb\tc\ty\nd\tc\tc\td\n\t\tmeta\tclass\n" + "1\t1.5\t2.5\tu\n2\t2.5\t1.5\tv\n" * 3
    )
    assert table.default_target == "y"
    names = TableEncoder().fit(table.without("y")).get_feature_names_out()
    assert names.tolist() == ["a=1", "a=2", "b"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    odd=st.lists(
        st.sampled_from(
            [
                "",
                ",",
                " , ",
                "x,y",
                "--,--",
                "#note",
                "Total,6",
                '"a""b", "c"',
                " a , b ",
                '"p\nq",1',
                'a"b,1',
                '"a"b,1',
                "1,2,3",
                "note,",
            ]
        ),
        max_size=3,
    ),
    places=st.lists(st.integers(60, 300), min_size=3, max_size=3),
    usual=st.sampled_from(["{},é", '{},"a, b"', " {}, a "]),
)
def test_bulk_parsing_reads_what_line_by_line_would(tmp_path_factory, odd, places, usual):
    rows = ["x,y", *map(usual.format, range(260))]
    for line, place in zip(odd, places, strict=False):
        rows.insert(place, line)
    (path := tmp_path_factory.mktemp("bulk") / "t.csv").write_text("\n".join(rows), "utf-8")

    def outcome(parse):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(lines, "RUN_CHARACTERS", 700)
            patch.setattr(grid, "SAMPLE_ROWS", 70)
            patch.setattr(delimited, "parse_block", parse)
            try:
                table = read_table(path)
            except ValueError as error:
                return str(error)
        return [column.tolist() for column in table.columns], table.lines.tolist(), table.notes

    assert outcome(delimited.parse_block) == outcome(lambda *_: None)


@pytest.mark.parametrize("text", ["1,é\n2,\n", '"1","a,""b"""\n', " 1, a \n"])
def test_regular_lines_are_parsed_in_bulk(text):
    assert delimited.parse_block(text, ",", 2, 1) is not None


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    words=st.lists(
        st.sampled_from(["a", "€5", "É", "ÿ", "“q”", "½", "°C", "Köln"]), min_size=1, max_size=30
    ),
    wide=st.sampled_from(["", "łódź", "東京", "😀"]),
    encoding=st.sampled_from(
        ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
    ),
    lead=st.sampled_from([0, 0, 0, 2046, 4095, 9000]),
)
def test_every_listed_encoding_is_read(words, wide, encoding, lead):
    text = (
        "x,y\n"
        + "1,a\n" * lead
        + "".join(f"7,{word}{wide * (encoding != 'cp1252')}\n" for word in words)
    )
    content = text.encode(encoding)
    assert content.decode(encoding_of(io.BytesIO(content))).removeprefix("\ufeff") == text


def test_a_remark_does_not_settle_another_columns_mark(read):
    assert numbers(read("x\tnote\n1.212\t1,2\n2.500\tok\n3.125\tlate\n"), "x") == [
        1.212,
        2.5,
        3.125,
    ]


@pytest.mark.parametrize(
    "content",
    ["x,y\n1,\u3000\u3001\n".encode("shift_jis") + b"\n", b"\xef\xbb\xbfx,y\n\xc3\xa9,\xe9\n"],
)
def test_another_encoding_is_refused(read, content):
    with pytest.raises(ValueError, match=r"near line 2.*--encoding"):
        read(content)
