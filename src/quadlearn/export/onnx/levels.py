"""Finding a cell among a column's levels, as ONNX nodes.

ONNX cannot tidy text, so each level becomes a regular expression that accepts its spellings. Many
levels would make that slow, so theirs are looked up in a table of the usual spellings.
"""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from quadlearn.columns.categorical import Categorical
from quadlearn.export.shared import level_spellings
from quadlearn.io.spellings import MISSING, UNKNOWN
from quadlearn.io.text import MILLI_OR_MEGA, category_key, missing_words

if TYPE_CHECKING:
    from quadlearn.export.onnx.graph import Graph

_MOST_PATTERNS = 200
_SPACE = r"[\s\v\p{Z}]"
_PADDING = r"[\s\v\p{Z}\x{200b}\x{2060}\x{feff}]*"
_TYPOGRAPHY = {
    " ": f"{_SPACE}+",
    "'": r"['\x{2018}\x{2019}]",
    '"': r'["\x{201c}\x{201d}]',
    "-": r"[-\x{2013}\x{2212}]",
}


def add_level_index(
    graph: "Graph", cells: str, column: Categorical, missing: tuple[str, ...] | None
) -> str:
    """The index (n,) of each of the cells (n, 1)."""
    if len(column.levels) > _MOST_PATTERNS:
        spellings = level_spellings(column, missing)
        return graph.look_up(
            graph.op("Squeeze", cells, [1]), spellings, int(column.indices[UNKNOWN])
        )
    blanks = missing_words(missing, among_numbers=False)

    def matches(patterns: Iterable[str], case_sensitive: bool) -> str:
        flags, options = "" if case_sensitive else "(?i)", "|".join(sorted(set(patterns)))
        pattern = f"{flags}{_PADDING}(?:{options}){_PADDING}"
        return graph.to_float(graph.op("RegexFullMatch", cells, pattern=pattern))

    patterns, count = _patterns(column), len(column.levels)
    groups = patterns[:count] + [list(chain(*patterns[count:]))] * (len(patterns) > count)
    tests = [matches(own, column.case_sensitive) for own in groups]
    passed = graph.op("Concat", *tests, matches(map(_literal, blanks), False), axis=1)
    # The first test that passes decides, and a last one that always passes is for unknown cells.
    first = graph.op("ArgMax", graph.op("Pad", passed, [0, 0, 0, 1], 1.0), axis=1, keepdims=0)
    return graph.op("Gather", column.indices[[*range(len(groups)), MISSING, UNKNOWN]], first)


def _patterns(column: Categorical) -> list[list[str]]:
    """For each level, and then each rare one, what `column.finder` would take for it."""
    levels = column.levels + (getattr(column, "rare", None) or ())
    patterns = [_spellings(level, column.case_sensitive) for level in levels]
    lowered = [level.lower() for level in levels if MILLI_OR_MEGA.search(level)]
    for spelling in (*(column.spellings or ()), *lowered):
        if (place := column.finder.find(spelling, frozenset())) >= 0:
            keeps_case = spelling.lower() in lowered
            patterns[place].append(f"(?{'-i' * keeps_case}:{_literal(spelling)})")
    for value, place in column.finder.by_value.items():
        patterns[place] += _of_number(value) if isinstance(value, Decimal) else _of_moment(value)
    return patterns


def _of_number(value: Decimal) -> list[str]:
    whole, _, fraction = f"{abs(value):f}".partition(".")
    sign, fraction = "-" if value < 0 else r"\+?", fraction.rstrip("0")
    digits = rf"\.{fraction}0*" if fraction else r"(?:\.0*)?"
    words = ["(?i:true)" if value else "(?i:false)"] if value in (0, 1) else []
    start = "0*" if whole == "0" and fraction else f"0*{whole}"
    as_float = [_literal(repr(float(value)))] * (Decimal(repr(float(value))) == value)
    return [sign + start + digits, *as_float, *words]


def _of_moment(value: Any) -> list[str]:
    """A pattern for a date and time, in the forms that pandas, Polars and NumPy write."""
    day, _, clock = str(np.datetime64(round(value[1] * 1e6), "us")).partition("T")
    clock, _, fraction = clock.partition(".")
    digits = rf"\.{fraction.rstrip('0')}0*" if int(fraction) else r"(?:\.0*)?"
    is_midnight = clock == "00:00:00" and not int(fraction)
    return [rf"{day}(?:[ T]{clock}{digits}(?:Z|\+00:?00)?){'?' * is_midnight}"]


def _spellings(level: str, case_sensitive: bool) -> list[str]:
    """Patterns for the texts that have this level's `category_key`."""
    key = category_key(level, case_sensitive=case_sensitive)
    if number := re.fullmatch(r"(-?[0-9]+)(?:\.([0-9]+))?", key):
        whole, fraction = number.groups()
        zeros = "0+" if whole == "0" else "(?:00?|0{4,})"  # 1,000 may be a thousand.
        tail = f"[.,]{fraction}" if fraction else f"(?:[.,]{zeros})?"
        return [_literal(level), _literal(whole) + tail]
    if MILLI_OR_MEGA.search(level):
        return [f"(?-i:{_literal(level)})"]
    forms = (level, key, unicodedata.normalize("NFC", key), unicodedata.normalize("NFD", key))
    return [_literal(form) for form in forms] + [rf"{_literal(key)}\."] * key[-1:].isalpha()


def _literal(text: str) -> str:
    return "".join(
        c if c.isascii() and c.isalnum() else _TYPOGRAPHY.get(c, rf"\x{{{ord(c):x}}}") for c in text
    )
