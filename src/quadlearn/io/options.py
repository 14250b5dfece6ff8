"""Options for reading a file and using its columns. Each field becomes a command-line flag."""

from dataclasses import dataclass
from typing import Literal

Format = Literal["csv", "parquet", "xlsx", "libsvm", "npy", "npz"]
DateOrder = Literal["dmy", "mdy"]
TargetKind = Literal["classification", "regression"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file; whatever is left out is worked out from its contents.

    Parameters
    ----------
    format
        The file's format.
    delimiter
        The character between cells, or 'tab' or 'space'.
    decimal
        The decimal mark, '.' or ','. The other one then separates thousands.
    encoding
        The text encoding, such as cp1250 or shift_jis.
    header
        Whether the table starts with a row of column names.
    skip_lines
        How many lines lie above the table.
    sheet
        The name of the worksheet.
    missing
        A spelling of "missing", in place of the usual ones. Repeat it for several.
    date_order
        Whether a date such as 01/02/2024 has the day first (dmy) or the month (mdy).
    """

    format: Format | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    sheet: str | None = None
    missing: tuple[str, ...] | None = None
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.skip_lines is not None and self.skip_lines < 0:
            raise ValueError(f"--skip-lines must be 0 or more, not {self.skip_lines}.")


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """What the columns of a training table are for.

    Parameters
    ----------
    task
        Whether the target holds classes or quantities. Recognised from its values if left out.
    weight
        A column of row weights.
    exposure
        A column, such as years insured, by which a count or a total grows in proportion.
    offset
        A column that is added to the score, such as an older model's log odds.
    group
        A column, such as a customer's number, whose rows belong together and are never parted.
    time
        A column of dates or numbers. The latest rows are held out, and there is no guarantee.
    drop
        Columns to leave out. Repeat the flag, or separate names with commas.
    categorical
        Columns to read as categories, whatever they look like.
    numeric
        Columns to read as numbers, even if they look like identifiers.
    case_sensitive
        Keep labels and categories apart that differ only in letter case.
    """

    task: TargetKind | None = None
    weight: str | None = None
    exposure: str | None = None
    offset: str | None = None
    group: str | None = None
    time: str | None = None
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    case_sensitive: bool = False
