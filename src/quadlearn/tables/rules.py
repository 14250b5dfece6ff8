"""How one column becomes features: the rules, and how they are learned from training rows."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from quadlearn.linalg.arrays import is_outside
from quadlearn.tables.dates import NUMBER_RANGES
from quadlearn.tables.numbers import Numbers, parse_number, read_numbers
from quadlearn.tables.table import Table, as_text
from quadlearn.tables.text import (
    category_key,
    counted,
    fold,
    group_spellings,
    listed,
    looks_like_date,
    merged_spellings,
    missing_words,
    quoted,
    tidy,
    usual_spelling,
)

STRAY_SHARE = 0.05
FEW_VALUES = 20
# A column with more rare levels has a long tail, of which a new level is just one more.
_MOST_RARE_LEVELS = 200
_IDENTIFIER_NAME = re.compile(
    r"(?i:(?:.*[ _.-])?(?:id|uuid)|id[ _.-].*|row[ _.]?(?:number|names?)|unnamed: \d+|index)"
    r"|.*[a-z]I[dD]|__index_level_\d+__"
)
_DATE_NAME = re.compile(
    r"(?i:(?!.*to[ _.-]?date))"  # `spend_to_date` is an amount.
    r"(?:(?i:(?:.*[ _.-])?(?:date|datetime|timestamp)(?:[ _.-].*)?|.*ed_at)|.*[a-z](?:Date|dAt))"
)


class Rule(Protocol):
    """How one column of a table is encoded."""

    @property
    def name(self) -> str: ...

    @property
    def width(self) -> int:
        """How many numbers it writes. A curved rule writes one for many features."""

    def feature_names(self) -> list[str]: ...

    def write(self, table: Table, j: int, out: NDArray[np.float64]) -> Counter[str]:
        """Encode column `j` into zeros of that width, and count the cells that needed help."""


@dataclass(frozen=True)
class NumberRule:
    """The number itself, perhaps in a `unit`. A missing cell gets `fill`, unless it is NaN."""

    name: str
    fill: float
    unit: str = ""
    extremes: tuple[float, float] | None = None

    @property
    def width(self) -> int:
        return 1

    def feature_names(self) -> list[str]:
        return [self.name]

    def write(self, table: Table, j: int, out: NDArray[np.float64]) -> Counter[str]:
        values = checked_values(table, j, read_numbers(table, j), self.unit)
        absent = np.isnan(values)
        if np.isnan(self.fill) and absent.any():
            raise ValueError(
                f"{table.place(int(absent.argmax()), table.names[j])} is missing, and this model "
                "was not fitted to fill missing cells."
            )
        out[:, 0] = np.where(absent, self.fill, values)
        outside = is_outside(values, *self.extremes or (0, 0))
        return Counter(filled=int(absent.sum()), outside=int(outside.sum()))


@dataclass(frozen=True)
class CategoryRule:
    """One indicator for each level, one for `pooled` rare and unseen levels, one for missing.

    Where training rows had no rare level or no missing cell, such a cell sets no indicator. With
    `shares`, it takes those instead, and so does a level that is not among the `rare` ones.
    """

    name: str
    levels: tuple[str, ...]
    pooled: bool
    has_missing: bool
    case_sensitive: bool = False
    shares: tuple[float, ...] | None = None
    rare: tuple[str, ...] | None = None

    @property
    def width(self) -> int:
        return len(self.levels) + self.pooled + self.has_missing

    def feature_names(self) -> list[str]:
        extra = ["(other)"] * self.pooled + ["(missing)"] * self.has_missing
        return [f"{self.name}={level}" for level in (*self.levels, *extra)]

    def write(self, table: Table, j: int, out: NDArray[np.float64]) -> Counter[str]:
        other = len(self.levels) if self.pooled else -1
        absent = len(self.levels) + self.pooled if self.has_missing else -1
        slot = self.slots(table, j, other if self.rare is None else -1, absent)
        if self.shares is not None:
            out[slot < 0] = self.shares
        rows = np.flatnonzero(slot >= 0)
        out[rows, slot[rows]] = 1.0
        pooled = int(np.count_nonzero(slot == other)) if self.pooled else 0
        return Counter(
            {"averaged" if self.shares else "unseen": len(slot) - len(rows), "pooled": pooled}
        )

    def slots(self, table: Table, j: int, other: int, absent: int) -> NDArray[np.intp]:
        """Each cell's place among the levels, or `absent` if it is missing, or else `other`."""
        cells = as_text(table.columns[j])
        missing = missing_words(table.missing, among_numbers=False)
        known = {self._key(level): k for k, level in enumerate(self.levels)}
        known |= dict.fromkeys(map(self._key, self.rare or ()), len(self.levels))
        slots = {
            cell: known.get(self._key(cell), absent if fold(tidy(cell)) in missing else other)
            for cell in set(cells)
        }
        return np.array([slots[cell] for cell in cells], dtype=np.intp)

    def _key(self, text: str) -> str:
        return category_key(text, case_sensitive=self.case_sensitive)


@dataclass(frozen=True)
class SetAside:
    """No feature. Later tables need not have this column."""

    name: str
    reason: str

    @property
    def width(self) -> int:
        return 0

    def feature_names(self) -> list[str]:
        return []

    def write(self, table: Table, j: int, out: NDArray[np.float64]) -> Counter[str]:
        return Counter()


@dataclass(frozen=True)
class Policy:
    """The encoder's settings, resolved for one table."""

    min_frequency: int
    max_categories: int
    case_sensitive: bool
    find_identifiers: bool
    fills: bool = True
    """False if missing numbers will be a feature of their own."""
    averages: bool = False
    """Whether an unseen level takes the shares of the levels."""


def learn_rule(table: Table, j: int, policy: Policy, notes: list[str]) -> Rule:
    """Decide what column `j` is, and add to `notes` what the user should know of it."""
    name = table.names[j]
    try:
        numbers = read_numbers(table, j)
    except ValueError:
        # An ambiguous decimal mark matters only if the column is one of numbers.
        cells = [fold(tidy(cell)) for cell in as_text(table.columns[j])]
        if 2 * sum(parse_number(c, ".") is not None for c in cells) >= sum(map(bool, cells)):
            raise
        return _text_rule(table, j, policy, notes)
    if not is_numeric(table, j, numbers):
        return _text_rule(table, j, policy, notes)
    if policy.find_identifiers and _numbers_rows(name, numbers.values):
        return SetAside(name, "an identifier (--numeric keeps it)")
    if counts_time(name, numbers):
        return SetAside(name, "dates or times, stored as numbers (--numeric keeps them)")
    return number_rule(table, j, numbers, policy, notes)


def is_numeric(table: Table, j: int, numbers: Numbers) -> bool:
    """Whether any words among the numbers are strays, rather than levels such as `5more`."""
    odd = _odd_cells(numbers, usual_unit(numbers))
    n_odd = int(odd.sum())
    if n_odd == 0:
        return True
    good = numbers.values[~odd & ~np.isnan(numbers.values)]
    if len(good) <= n_odd:
        return False
    few_words = len(set(table.columns[j][odd].tolist())) <= 3
    many_numbers = len(np.unique(good)) > FEW_VALUES
    return n_odd <= max(1, STRAY_SHARE * len(good)) or (few_words and many_numbers)


def usual_unit(numbers: Numbers) -> str:
    """The unit of most numbers; a currency sign counts even if most numbers go without."""
    if not numbers.units:
        return ""
    unit, count = Counter(numbers.units.values()).most_common(1)[0]
    is_majority = 2 * count > np.count_nonzero(~np.isnan(numbers.values))
    return unit if is_majority or unit in "$€£¥₹₩₽" else ""


def _odd_cells(numbers: Numbers, unit: str) -> NDArray[np.bool_]:
    odd = numbers.is_word.copy()
    odd[[row for row, own in numbers.units.items() if own != unit]] = True
    if unit == "%" and numbers.units:
        # Beside 12%, a bare 12 could be either 12% or 1200%.
        bare = np.abs(numbers.values) > 0
        bare[list(numbers.units)] = False
        odd |= bare
    return odd


def checked_values(
    table: Table, j: int, numbers: Numbers, unit: str, *, advice: str = ""
) -> NDArray[np.float64]:
    """The numbers, or an error that names the first cell that is not a finite one."""
    odd = _odd_cells(numbers, unit)
    bad = np.flatnonzero(odd | np.isinf(numbers.values))
    if len(bad) == 0:
        return numbers.values
    row = int(bad[np.argmin(table.lines[bad])])
    cell = str(table.columns[j][row])
    place = table.place(row, table.names[j])
    others = f" ({counted(len(bad) - 1, 'more cell')} like it)" if len(bad) > 1 else ""
    if not odd[row]:
        raise ValueError(f"{place}: {quoted(cell)} is infinite{others}. Correct or empty the cell.")
    if numbers.is_word[row] and any(parse_number(fold(tidy(cell)), mark) for mark in ".,"):
        advice = "Its decimal mark differs from the column's: correct it, or give --decimal."
    advice = advice or (
        "Correct it, declare it with --missing, or fit with the column in --categorical or --drop."
    )
    kind = f"a number in {unit}" if unit else "a number"
    raise ValueError(f"{place}: {quoted(cell)} is not {kind}{others}. {advice}")


def number_rule(table: Table, j: int, numbers: Numbers, policy: Policy, notes: list[str]) -> Rule:
    name, unit = table.names[j], usual_unit(numbers)
    values = checked_values(table, j, numbers, unit)
    present = values[~np.isnan(values)]
    if len(present) == 0:
        return SetAside(name, "empty")
    rule = NumberRule(
        name, float(np.median(present)), unit, (float(present.min()), float(present.max()))
    )
    if unit:
        how = "percentages as fractions" if unit == "%" else f"numbers in {unit}"
        notes.append(f"{quoted(name)}: read {how}.")
    if len(present) < len(values):
        cells = counted(len(values) - len(present), "missing cell")
        how = f"filled {cells} with the median, {rule.fill:.6g}"
        notes.append(
            f"{quoted(name)}: {how if policy.fills else f'read {cells} as a value of its own'}."
        )
    return rule


def _numbers_rows(name: str, values: NDArray[np.float64]) -> bool:
    """Distinct whole numbers that are named like an identifier, or that count the rows."""
    n = len(values)
    if n < 5 or not np.isfinite(values).all() or np.any(values != np.round(values)):
        return False
    distinct = len(np.unique(values))
    if _IDENTIFIER_NAME.fullmatch(name):
        return distinct > 0.9 * n
    # A counter keeps its density when some rows have been held out.
    return distinct == n > FEW_VALUES and 0 <= values.min() <= 10 and values.max() < 1.5 * n


def is_date_name(name: str) -> bool:
    return _DATE_NAME.fullmatch(name) is not None


def counts_time(name: str, numbers: Numbers) -> bool:
    """Whether both the name and every value are those of dates."""
    if numbers.units or not is_date_name(name):
        return False
    present = numbers.values[~np.isnan(numbers.values)]
    return len(present) > 0 and any(
        low <= present.min() and present.max() <= high for low, high in NUMBER_RANGES
    )


def _text_rule(table: Table, j: int, policy: Policy, notes: list[str]) -> Rule:
    name = table.names[j]
    missing = missing_words(table.missing, among_numbers=False)
    counts = Counter(map(tidy, as_text(table.columns[j])))
    present = {text: count for text, count in counts.items() if fold(text) not in missing}
    total = sum(present.values())
    if sum(count for text, count in present.items() if looks_like_date(text)) > 0.9 * total:
        return SetAside(name, "dates or times (--categorical keeps them)")
    unrepeated = sum(count == 1 for count in present.values())
    if total >= 5 and unrepeated > (0.5 if total > FEW_VALUES else 0.9) * total:
        return SetAside(name, "an identifier or free text (--categorical keeps it)")
    return category_rule(table, j, policy, notes)


def category_rule(table: Table, j: int, policy: Policy, notes: list[str]) -> Rule:
    name = table.names[j]
    missing = missing_words(table.missing, among_numbers=False)
    groups = group_spellings(
        as_text(table.columns[j]), missing, case_sensitive=policy.case_sensitive
    )
    absent = groups.pop(None, Counter())
    if len(groups) + bool(absent) < 2:
        return SetAside(name, "constant" if groups else "empty")
    by_count = sorted(groups, key=lambda key: (-groups[key].total(), key))
    kept = [key for key in by_count if groups[key].total() >= policy.min_frequency]
    kept = kept[: policy.max_categories]
    if not kept:
        return SetAside(name, f"no category has {policy.min_frequency} rows")
    if merged := merged_spellings(groups):
        notes.append(f"{quoted(name)}: read {listed(merged)}.")
    if len(kept) < len(groups):
        rare = len(groups) - len(kept)
        notes.append(f"{quoted(name)}: pooled the rarest {rare:,} of {len(groups):,} categories.")
    if words := [quoted(word) for word in absent if word]:
        notes.append(f"{quoted(name)}: read {listed(words)} as missing.")
    rest = sorted(groups.keys() - set(kept), key=str)
    counts = [groups[key].total() for key in sorted(kept, key=str)]
    counts += filter(None, [sum(groups[key].total() for key in rest), absent.total()])
    names_rare = policy.averages and 0 < len(rest) <= _MOST_RARE_LEVELS
    return CategoryRule(
        shares=tuple(count / sum(counts) for count in counts) if policy.averages else None,
        rare=tuple(usual_spelling(groups[key]) for key in rest) if names_rare else None,
        name=name,
        levels=tuple(usual_spelling(groups[key]) for key in sorted(kept, key=str)),
        pooled=len(kept) < len(groups),
        has_missing=bool(absent),
        case_sensitive=policy.case_sensitive,
    )
