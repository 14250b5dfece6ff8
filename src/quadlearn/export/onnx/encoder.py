"""A table encoder's rules as ONNX nodes.

ONNX cannot tidy text, so each level becomes a regular expression that accepts its spellings.
"""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from quadlearn.columns.curve_rules import CurveRule, LevelRule
from quadlearn.columns.date_rules import PARTS, DateRule
from quadlearn.columns.rules import CategoryRule, NumberRule
from quadlearn.estimators.table.encoder import TableEncoder, encoding_of
from quadlearn.export.onnx.model import FAR_ORIGIN
from quadlearn.io.text import MILLI_OR_MEGA, category_key, missing_words
from quadlearn.io.written import missing_codes

if TYPE_CHECKING:
    from quadlearn.export.onnx.graph import Graph

_SPACE = r"[\s\v\p{Z}]"
_PADDING = r"[\s\v\p{Z}\x{200b}\x{2060}\x{feff}]*"
_TYPOGRAPHY = {
    " ": f"{_SPACE}+",
    "'": r"['\x{2018}\x{2019}]",
    '"': r'["\x{201c}\x{201d}]',
    "-": r"[-\x{2013}\x{2212}]",
}


def add_encoder(graph: "Graph", encoder: TableEncoder) -> tuple[str, dict[str, list[str]]]:
    """The encoded rows, and the names of each input's columns."""
    if not encoder.rules_:
        names = encoder.get_feature_names_out().tolist()
        return graph.input("X", [len(names)]), {"X": names}
    numbers = [rule for rule in encoder.rules_ if isinstance(rule, NumberRule)]
    texts = [rule for rule in encoder.rules_ if isinstance(rule, CategoryRule)]
    dates = [rule for rule in encoder.rules_ if isinstance(rule, DateRule)]
    blocks, columns = [], {}
    if numbers:
        X, columns["X"] = graph.input("X", [len(numbers)]), [rule.name for rule in numbers]
        absent = graph.op("IsNaN", X)
        for code in missing_codes(encoding_of(encoder).missing):
            absent = graph.op("Or", absent, graph.op("Equal", X, code))
        if curves := [rule for rule in numbers if isinstance(rule, CurveRule)]:
            filled, absent = graph.op("Where", absent, 0.0, X), graph.to_float(absent)
            for j, curve in enumerate(curves):
                cells, empty = (graph.op("Gather", each, [j], axis=1) for each in (filled, absent))
                if curve.period:
                    cells, curve = _in_cycle(graph, graph.to_double(cells), curve)
                blocks.append(_hats(graph, cells, empty, curve))
        else:
            blocks.append(graph.op("Where", absent, [rule.fill for rule in numbers], X))
    if dates:
        seconds = graph.input("dates", [len(dates)], np.float64)
        columns["dates"] = [rule.name for rule in dates]
        for j, dated in enumerate(dates):
            blocks += _date_hats(graph, graph.op("Gather", seconds, [j], axis=1), dated)
    if texts:
        cells = graph.input("categories", [len(texts)], object)
        columns["categories"] = [rule.name for rule in texts]
        blanks = missing_words(encoding_of(encoder).missing, among_numbers=False)
        for j, rule in enumerate(texts):
            blocks.append(_indicators(graph, graph.op("Gather", cells, [j], axis=1), rule, blanks))
    kinds = [
        isinstance(rule, DateRule) + 2 * isinstance(rule, CategoryRule)
        for rule in encoder.rules_
        for _ in rule.feature_names()
    ]
    places = np.argsort(np.argsort(kinds, kind="stable"))
    return graph.op("Gather", graph.op("Concat", *blocks, axis=1), places, axis=1), columns


def _date_hats(graph: "Graph", seconds: str, rule: DateRule) -> list[str]:
    """The parts are worked out in float64, since float32 would round a date to minutes."""
    absent, blocks = graph.op("IsNaN", seconds), []
    seconds = graph.op("Where", absent, graph.double(0), seconds)
    for kind, curve in zip(rule.kinds, rule.curves, strict=True):
        part = PARTS[kind]
        values = graph.op(
            "Add", graph.op("Div", seconds, graph.double(part.unit)), graph.double(part.lead)
        )
        values, curve = _in_cycle(graph, graph.op("Floor", values) if part.whole else values, curve)
        blocks.append(_hats(graph, values, graph.to_float(absent), curve))
    return blocks


def _in_cycle(graph: "Graph", doubles: str, rule: CurveRule) -> tuple[str, CurveRule]:
    """Values measured from the first knot, within one period if there is one, and their rule."""
    values = graph.op("Sub", doubles, graph.double(rule.knots[0]))
    if rule.period:
        period = graph.double(rule.period)
        turns = graph.op("Floor", graph.op("Div", values, period))
        values = graph.op("Sub", values, graph.op("Mul", turns, period))
    return graph.to_float(values), replace(rule, knots=rule.knots - rule.knots[0])


def _hats(graph: "Graph", values: str, absent: str, rule: CurveRule) -> str:
    """Each hat is the ramp that rises to its knot, minus the next ramp."""
    knots, present = graph.rounded(rule.knots), graph.op("Sub", 1.0, absent)
    if len(knots) == 1:
        return graph.op("Concat", present, absent, axis=1)
    if graph.dtype == np.float32 and np.abs(rule.knots).min() > FAR_ORIGIN * np.ptp(rule.knots):
        warnings.warn(
            f"float32 would round away much of the variation in {rule.name!r}, as it does to "
            "timestamps. Export with the dtype float64.",
            stacklevel=6,
        )
    widths = np.diff(knots).clip(np.finfo(graph.dtype).smallest_normal)
    ramps = graph.op("Div", graph.op("Sub", values, knots[:-1]), widths)
    ramps = graph.op("Mul", graph.op("Clip", ramps, 0.0, 1.0), present)
    hats = graph.op(
        "Sub", graph.op("Concat", present, ramps, axis=1), graph.op("Pad", ramps, [0, 0, 0, 1])
    )
    return graph.op("Concat", hats, absent, axis=1)


def _indicators(graph: "Graph", cells: str, rule: CategoryRule, blanks: Iterable[str]) -> str:
    def matches(patterns: Iterable[str], case_sensitive: bool) -> str:
        flags, options = "" if case_sensitive else "(?i)", "|".join(sorted(set(patterns)))
        pattern = f"{flags}{_PADDING}(?:{options}){_PADDING}"
        return graph.to_float(graph.op("RegexFullMatch", cells, pattern=pattern))

    sensitive = rule.case_sensitive
    patterns = _patterns(rule)
    levels = [matches(own, sensitive) for own in patterns[: len(rule.levels)]]
    parts = [graph.op("Concat", *levels, axis=1)]
    if rule.pooled or rule.has_missing or isinstance(rule, LevelRule):
        unknown = graph.op("Sub", 1.0, graph.op("ReduceSum", parts[0], [1]))
        blank = matches(map(_literal, blanks), False)
        missing = graph.op("Mul", unknown, blank)
        other = graph.op("Sub", unknown, missing)
        if isinstance(rule, LevelRule):
            parts += [missing, other] if rule.has_missing else [unknown]
        else:
            if rule.rare is not None:
                other = matches(chain(*patterns[len(rule.levels) :]), sensitive)
            parts += [other] * rule.pooled + [missing] * rule.has_missing
    indicators = graph.op("Concat", *parts, axis=1)
    if rule.shares is None:
        return indicators
    unseen = graph.op("Sub", 1.0, graph.op("ReduceSum", indicators, [1]))
    return graph.op("Add", indicators, graph.op("Mul", unseen, list(rule.shares)))


def _patterns(rule: CategoryRule) -> list[list[str]]:
    """For each level, and then each rare one, what `rule.finder` would take for it."""
    levels = rule.levels + (rule.rare or ())
    patterns = [_spellings(level, rule.case_sensitive) for level in levels]
    lowered = [level.lower() for level in levels if MILLI_OR_MEGA.search(level)]
    for spelling in (*(rule.spellings or ()), *lowered):
        if (place := rule.finder.find(spelling, frozenset())) >= 0:
            keeps_case = spelling.lower() in lowered
            patterns[place].append(f"(?{'-i' * keeps_case}:{_literal(spelling)})")
    for value, place in rule.finder.by_value.items():
        patterns[place] += _of_number(value) if isinstance(value, Decimal) else _of_moment(value)
    return patterns


def _of_number(value: Decimal) -> list[str]:
    whole, _, fraction = f"{abs(value):f}".partition(".")
    sign, fraction = "-" if value < 0 else r"\+?", fraction.rstrip("0")
    digits = rf"\.{fraction}0*" if fraction else r"(?:\.0*)?"
    words = {0: ["(?i:false)"], 1: ["(?i:true)"]}.get(int(value) if value in (0, 1) else -1, [])
    start = "0*" if whole == "0" and fraction else f"0*{whole}"
    as_float = [_literal(repr(float(value)))] * (Decimal(repr(float(value))) == value)
    return [sign + start + digits, *as_float, *words]


def _of_moment(value: Any) -> list[str]:
    """As pandas, Polars and NumPy write one."""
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
