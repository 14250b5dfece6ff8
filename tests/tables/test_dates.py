"""Dates as packages, warehouses and countries write them, against the moments that they mean."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from quadlearn.io.dates import holds_dates, read_dates
from quadlearn.io.frames import as_table
from quadlearn.io.readers import grid
from quadlearn.io.readers.reader import TableReader
from quadlearn.io.readers.source import open_source

FORMS = {
    "2021-03-01": "2021-03|2021/3|03/2021|03.2021|Mar-2021|Mar-21|MAR2021|March 2021|2021-Mar"
    "|2021M03|2021m3|2021年3月|mars 2021|Mrz 21|marzo de 2021|2021-03-01/2021-03-07",
    "2021-04-01": "2021Q2|2021q2|2021-Q2|Q2 2021|Q2/2021|Q2-21|2Q21|T2 2021|2 Q 2021",
    "2021-07-01": "2021H2|2021-S2|juil.-21|1er juillet 2021",
    "2021-02-01": "2021-W05|2021W05|2021w5|5 WK 2021|2021-W05-1|1 févr. 2021",
    "2021-03-04": "04mar2021|04MAR21|4 March 2021|4. März 2021|4 de marzo de 2021|4 maart 2021"
    "|March 4th, 2021|Mar-04-2021|2021-Mar-04|04/Mar/2021|2021年3月4日|2021년 3월 4일|2021. 3. 4."
    "|Thursday, March 4, 2021|Donnerstag, 4. März 2021|jeudi 4 mars 2021|4 marca 2021",
    "2021-03-14 13:45": "14MAR2021:13:45:00|2021-03-14-13.45.00.000000|2021-03-14 13.45"
    "|14.03.2021 13.45.00|14/03/2021 13h45|14 mars 2021 à 13 h 45|14. 3. 2021 13:45 Uhr"
    "|14-MAR-21 01.45.00.000000 PM|Mar 14 2021  1:45:00:000PM|Sun Mar 14 13:45:00 UTC 2021"
    "|Sun, 14 Mar 2021 14:45:00 +0100|14/Mar/2021:05:45:00 -0800|2021年3月14日 13時45分"
    "|2021-03-14T14:45:00+01:00[Europe/Paris]|20210314 13:45:00|3/14/21 1:45 p.m.",
    "1970-01-01 13:45": "13:45|13h45|13.45.00|1:45 pm",
}


def table_of(cells, name="a"):
    return as_table(pd.DataFrame({name: cells}))


def moments(table, **known):
    return list(pd.to_datetime(read_dates(table, 0, **known).seconds, unit="s"))


@pytest.mark.parametrize(
    ("meant", "cell"), [(meant, cell) for meant, own in FORMS.items() for cell in own.split("|")]
)
def test_each_form_gives_its_moment(meant, cell):
    assert moments(table_of([cell])) == [pd.Timestamp(meant)]


@pytest.mark.parametrize("step", ["M", "Q", "W", "D", "h"])
def test_a_period_is_its_start(step):
    periods = pd.period_range("2020-01-01", periods=30, freq=step)
    assert holds_dates(table_of(periods), 0)
    assert moments(table_of(periods)) == list(periods.start_time)


@pytest.mark.parametrize(
    "cells",
    [
        "2008-09|2009-10|2010-11",
        "10.1998|10.2003|11.2021",
        "SET10|SET11|SET12",
        "Junk 12|Marble 10|Decor 11",
        "1234-05|1235-06",
        "Q1|Q2",
        "March|May",
        "12h|13h",
        "1.5|2.25",
    ],
)
def test_codes_and_numbers_are_no_dates(cells):
    assert not holds_dates(table_of(cells.split("|")), 0)


def test_a_column_tells_dotted_times_from_dates():
    times = table_of(["10.11.12", "13.45.00", "08.00.00"])
    assert holds_dates(times, 0)
    assert moments(times)[0] == pd.Timestamp("1970-01-01 10:11:12")
    assert moments(table_of(["10.11.12", "13.11.12"]))[0] == pd.Timestamp("2012-11-10")


def test_numbers_hold_months_early_days_and_placeholders():
    table = table_of([202103, 19450615, 99991231, 0, 7])
    assert moments(table) == [pd.Timestamp("2021-03"), pd.Timestamp("1945-06-15"), *[pd.NaT] * 3]
    assert read_dates(table, 0).unread == 1


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("a", range(1945, 2000)),
        ("a", range(1930, 2010)),
        ("a", range(1960, 2025)),
        ("a", range(2015, 2025)),
        ("a", range(2025, 2056)),
        ("a", [1970, *range(2019, 2025)]),
        ("a", [1969, 2024]),
        ("date of birth", range(1910, 1941)),
        ("DOB", range(1925, 1950)),
        ("DOB", range(1915, 2006)),
        ("born", range(2018, 2027)),
    ],
)
def test_two_digit_years_stay_in_one_run(name, years):
    table = table_of([f"15/06/{year % 100:02}" for year in years], name)
    assert [moment.year for moment in moments(table)] == list(years)


def test_cells_outrank_a_models_order_but_not_the_users():
    table = table_of(["01/02/2020", "01/13/2020", "01/14/2020"])
    assert moments(table, order="dmy")[0] == pd.Timestamp("2020-01-02")
    with pytest.raises(ValueError, match="is no date in the order dmy"):
        moments(replace(table, date_order="dmy"))


def test_a_files_batches_keep_one_order(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "BATCH_CELLS", 1)

    def months(cells):
        (tmp_path / "t").write_text("\n".join(["when", *cells]))
        with open_source(tmp_path / "t") as source:
            batches = TableReader(source).batches()
            return [each.month for batch in batches for each in moments(batch, order="dmy")]

    proof, doubtful = ["01/13/2020", "01/14/2020"] * 4, ["01/02/2020"] * 8
    assert months(proof + doubtful) == [1] * 16
    with pytest.raises(ValueError, match="'01/13/2020' is no date in the order dmy"):
        months(doubtful + proof)


def test_placeholders_do_not_hide_a_column_of_dates():
    table = table_of(["2021-03-04", "0000-00-00", "0000-00-00 00:00:00", "infinity"])
    assert holds_dates(table, 0)
    assert np.isnan(read_dates(table, 0).seconds).tolist() == [False, True, True, True]
