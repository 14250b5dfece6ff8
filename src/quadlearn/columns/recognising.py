"""Deciding what a column is from its training rows, and saying so."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from quadlearn.columns.categorical import Categorical, OneHot
from quadlearn.columns.column import SetAside, Source
from quadlearn.columns.numeric import Linear
from quadlearn.io.cells import Mask, Text, count_cells
from quadlearn.io.dates import holds_dates
from quadlearn.io.identifiers import (
    counts_time,
    doubts,
    is_identifier,
    why_codes,
    why_lettered_codes,
)
from quadlearn.io.numbers import (
    FEW_VALUES,
    Floats,
    Numbers,
    checked_values,
    is_numeric,
    read_numbers,
    usual_unit,
)
from quadlearn.io.spellings import Spellings
from quadlearn.io.table import Table
from quadlearn.io.text import (
    Assumed,
    counted,
    fold,
    group_spellings,
    listed,
    merged_spellings,
    missing_words,
    quoted,
    tidy,
    usual_spelling,
)
from quadlearn.io.wording import encoder_option
from quadlearn.io.written import BOOLEAN, SECONDS, parse_number

# A column with more rare levels has a long tail, of which a new level is just one more.
_MOST_RARE_LEVELS = 200
_UNIT_NAMES = {"%": "percentages as fractions", SECONDS: "durations as seconds"}


@dataclass(frozen=True)
class Policy:
    """`ColumnSettings`, with "auto" resolved for one table."""

    min_frequency: int
    max_categories: int
    case_sensitive: bool
    find_identifiers: bool
    model: str


def recognise(table: Table, j: int, policy: Policy, notes: list[str]) -> Source:
    """Decide what column `j` is, and add to `notes` what the user should know of it."""
    name, keeps = table.names[j], f"{encoder_option('numeric')} keeps"
    if table.kinds.get(name) == "ignored":
        return SetAside(name, f"marked in the file as no feature ({keeps} it)")
    try:
        numbers = read_numbers(table, j)
    except ValueError:
        # An ambiguous decimal mark matters only if the column is one of numbers.
        counts = [(fold(tidy(cell)), n) for cell, n in count_cells(table.columns[j]).items()]
        if sum(n if parse_number(cell, ".") else -n for cell, n in counts if cell) >= 0:
            raise
        return _text(table, j, policy, notes)
    if not is_numeric(table, j, numbers):
        found = _text(table, j, policy, notes)
        if numbers.is_word is not None and not isinstance(found, SetAside):
            notes += _mostly_numbers(table, j, numbers.values, numbers.is_word)
        return found
    is_bare = not (unit := usual_unit(numbers))
    if policy.find_identifiers and is_bare and is_identifier(table, j, numbers.values):
        return SetAside(name, f"an identifier ({keeps} it)")
    if counts_time(name, numbers):
        return SetAside(name, f"dates or times, stored as numbers ({keeps} them)")
    reason = why_codes(table, j, numbers.values) if is_bare else None
    if reason := reason or why_lettered_codes(table, j, numbers.values, unit):
        if isinstance(found := _text(table, j, policy, notes), SetAside):
            return SetAside(name, f"codes, since {reason}, that seldom repeat ({keeps} it)")
        note = f"{quoted(name)}: read numbers as codes, since {reason} ({keeps} them)."
        notes.append(Assumed(note))
        return found
    if policy.find_identifiers and is_bare:
        notes += map(Assumed, doubts(table, j, numbers.values))
    return numeric_column(table, j, numbers, policy, notes)


def _mostly_numbers(table: Table, j: int, values: Floats, is_word: Mask) -> list[str]:
    """A warning, if a quantity may have become categories."""
    if not is_word.any() or len(np.unique(values[~np.isnan(values)])) <= FEW_VALUES:
        return []
    word = quoted(table.columns[j][is_word.argmax()])
    return [
        Assumed(
            f"{quoted(table.names[j])}: read many numbers as categories, because of cells such as "
            f"{word}. If it is a quantity, correct or empty those."
        )
    ]


def numeric_column(
    table: Table, j: int, numbers: Numbers, policy: Policy, notes: list[str]
) -> Source:
    name, unit = table.names[j], usual_unit(numbers)
    if BOOLEAN in numbers.units and np.nanmax(abs(numbers.values - 0.5)) > 0.5:
        # Among other numbers than 0 and 1, `true` is a stray word.
        is_word = (numbers.unit_of == numbers.units.index(BOOLEAN)) | numbers.is_word
        numbers = Numbers(numbers.values, is_word, numbers.units, numbers.unit_of)
    values = checked_values(table, j, numbers, unit)
    present = values[~np.isnan(values)]
    if len(present) == 0:
        return SetAside(name, "empty")
    mark = table.decimals.get(name) if isinstance(table.columns[j], Text) else None
    found = Linear(
        name,
        fill=float(np.median(present)),
        unit=unit,
        extremes=(float(present.min()), float(present.max())),
        decimal=mark if mark in (".", ",") else None,
        complete=len(present) == len(values),
    )
    if unit:
        note = f"{quoted(name)}: read {_UNIT_NAMES.get(unit, f'numbers in {unit}')}."
        notes.append(note if unit == SECONDS else Assumed(note))
    if mark == "," and not table.source:
        notes.append(Assumed(f"{quoted(name)}: read decimal commas."))
    if not found.complete:
        cells = counted(len(values) - len(present), "missing cell")
        how = f"filled {cells} with the median, {found.fill:.6g}"
        how = f"read {cells} as a value of its own" if policy.model == "gam" else how
        notes.append(f"{quoted(name)}: {how}.")
    return found


def _text(table: Table, j: int, policy: Policy, notes: list[str]) -> Source:
    name, keeps = table.names[j], f"{encoder_option('categorical')} keeps"
    missing = missing_words(table.missing, among_numbers=False)
    present: Counter[str] = Counter()
    for cell, count in count_cells(table.columns[j]).items():
        if fold(text := tidy(cell)) not in missing:
            present[text] += count
    total = present.total()
    if holds_dates(table, j):
        return SetAside(name, f"dates or times ({keeps} them)")
    unrepeated = sum(count == 1 for count in present.values())
    if total >= 5 and unrepeated > (0.5 if total > FEW_VALUES else 0.9) * total:
        return SetAside(name, f"an identifier or free text ({keeps} it)")
    return categorical_column(table, j, policy, notes)


def categorical_column(
    table: Table, j: int, policy: Policy, notes: list[str], order: Sequence[str] | None = None
) -> Source:
    """`order` has the levels from lowest to highest, in place of any that the source declares."""
    name = table.names[j]
    order = order or getattr(table.kinds.get(name), "levels", None)
    missing = missing_words(table.missing, among_numbers=False)
    cells = count_cells(table.columns[j])
    groups = group_spellings(cells, missing, case_sensitive=policy.case_sensitive)
    absent = groups.pop(None, Counter())
    if len(groups) + bool(absent) < 2:
        return SetAside(name, "constant" if groups else "empty")
    ranks = {} if order is None else _ranks(name, order, groups, missing, policy)
    if ranks and policy.model == "gam":
        # No level is pooled or left out, since each can borrow from its neighbours.
        groups = {key: groups.get(key) or Counter({str(key): 0}) for key in ranks}
        policy = replace(policy, min_frequency=0, max_categories=len(groups))
    by_count = sorted(groups, key=lambda key: (-groups[key].total(), key))
    kept = [key for key in by_count if groups[key].total() >= policy.min_frequency]
    kept = sorted(kept[: policy.max_categories], key=lambda key: (ranks.get(key, 0), str(key)))
    if not kept:
        return SetAside(name, f"no category has {policy.min_frequency} rows")
    if merged := merged_spellings(groups):
        notes.append(Assumed(f"{quoted(name)}: read {listed(merged)}."))
    if len(kept) < len(groups):
        lost = len(groups) - len(kept)
        notes.append(f"{quoted(name)}: pooled the rarest {lost:,} of {len(groups):,} categories.")
    if words := [quoted(word) for word in absent if word]:
        notes.append(Assumed(f"{quoted(name)}: read {listed(words)} as missing."))
    rest = sorted(groups.keys() - set(kept), key=str)
    counts = [groups[key].total() for key in kept]
    counts += filter(None, [sum(groups[key].total() for key in rest), absent.total()])
    names_rare = policy.model == "plain" and 0 < len(rest) <= _MOST_RARE_LEVELS
    spellings = [
        spelling
        for key in (*kept, *rest * names_rare)
        for spelling in groups[key]
        if spelling != usual_spelling(groups[key])
    ]
    column = Categorical(
        name,
        levels=tuple(usual_spelling(groups[key]) for key in kept),
        pooled=len(kept) < len(groups),
        has_missing=bool(absent),
        case_sensitive=policy.case_sensitive,
        spellings=tuple(spellings) or None,
    )
    if policy.model == "gam":
        return replace(column, trend=0) if ranks else column
    shares = tuple(count / sum(counts) for count in counts) if policy.model == "plain" else None
    rare = tuple(usual_spelling(groups[key]) for key in rest) if names_rare else None
    return OneHot(**vars(column), shares=shares, rare=rare)


def _ranks(
    name: str,
    order: Sequence[str],
    groups: dict[str | None, Counter[str]],
    missing: frozenset[str],
    policy: Policy,
) -> dict[str | None, int]:
    """The place of each group of spellings, and of each level that no row has."""
    finder = Spellings(levels := tuple(map(tidy, order)), policy.case_sensitive)
    ranks = {key: finder.find(usual_spelling(own), frozenset()) for key, own in groups.items()}
    if unknown := [quoted(usual_spelling(groups[key])) for key in ranks if ranks[key] < 0]:
        raise ValueError(
            f"The order of {quoted(name)} lacks {listed(unknown)}, which its rows have."
        )
    seen = set(ranks.values())
    return ranks | {
        level: k
        for k, level in enumerate(levels)
        if k not in seen and level not in ranks and fold(level) not in missing
    }
