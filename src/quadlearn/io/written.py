"""Parse numbers as people write them: with decimal commas, separators, signs and units."""

import re
from collections.abc import Iterable
from math import inf

from quadlearn.io.text import fold, tidy

SECONDS = "seconds"
"""The unit of a duration. Units parsed from text are shorter, so none can clash with it."""
BOOLEAN = "boolean"
CURRENCIES = "$€£¥₹₩₽"
IN_SECONDS = {SECONDS: 1, "ms": 1e-3, "day": 86_400, "days": 86_400}
IN_SECONDS |= dict.fromkeys(["s", "sec", "secs"], 1) | dict.fromkeys(["min", "mins"], 60)
IN_SECONDS |= dict.fromkeys(["h", "hr", "hrs", "hour"], 3600)

_WRITTEN = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<currency>[{CURRENCIES}])? ?(?P<late_sign>-)?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]{0,400}\d)?\.?)(?P<exponent>e[-+]?\d+)?(?P<minus>-)? ?"
    rf"(?P<unit>[%{CURRENCIES}]|°?[^\W\d_]{{1,4}}(?:/[^\W\d_]{{1,3}})?)?(?P<close>\))?"
)
_DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{other}' ])(?:\d\d\2)*\d{{3}}(?:\2\d{{3}})*)(?:[{mark}](\d*))?"
    )
    for mark, other in (".,", ",.")
}
_INFINITY = re.compile(r"[-+]?(?:inf|infinity|∞)")
_SECONDS = r"\d{1,12}(?:[.,]\d{1,12})?"
# Durations as pandas and Python write them, and then in ISO 8601.
_DURATION = re.compile(rf"(?:(-?\d{{1,9}}) days?,? \+?)?(\d{{1,9}}):(\d\d):({_SECONDS})")
_ISO_DURATION = re.compile(
    rf"p(?:(-?\d{{1,9}})d)?t(?=\d)(?:(\d{{1,9}})h)?(?:(\d{{1,9}})m)?(?:({_SECONDS})s)?"
)


def parse_number(text: str, mark: str) -> tuple[float, str] | None:
    """Parse text, normalised by `fold`, as a value and its unit. `mark` is the decimal mark."""
    written = _WRITTEN.fullmatch(text)
    if written is None:
        return (inf, "") if _INFINITY.fullmatch(text) else None
    digits = _DIGITS[mark].fullmatch(written["digits"])
    signs = [written[part] for part in ("open", "sign", "late_sign", "minus") if written[part]]
    if digits is None or len(signs) > 1 or bool(written["open"]) != bool(written["close"]):
        return None
    whole = digits[1].replace(digits[2], "") if digits[2] else digits[1]
    value = float(f"{whole or 0}.{digits[3] or 0}{written['exponent'] or ''}")
    unit = (written["currency"] or "") + (written["unit"] or "")
    return (-value if signs and signs != ["+"] else value) / (100 if unit == "%" else 1), unit


def parse_duration(text: str, *, clocks: bool = False) -> float | None:
    """Parse text, normalised by `fold`, as seconds. A bare `01:30:00` needs `clocks` to be set."""
    text += " 0:00:00" * text.endswith(" days")  # As pandas writes a column of whole days.
    found = _DURATION.fullmatch(text) or _ISO_DURATION.fullmatch(text)
    if found is None or not (clocks or found[1] or text.startswith("p")):
        return None
    parts = (float(part.replace(",", ".")) for part in found.groups("0"))
    return sum(part * unit for part, unit in zip(parts, (86_400, 3600, 60, 1), strict=True))


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark. A unit may be a symbol, not a word."""
    if cell.lstrip("-").replace(".", "", 1).isdecimal() and not cell.startswith("--"):
        return True
    text = fold(tidy(cell))
    number = parse_number(text, ".") or parse_number(text, ",")
    return number is not None and not any(map(str.isalpha, number[1]))


def missing_codes(words: Iterable[str] | None) -> list[float]:
    """The user's spellings of "missing" that are numbers, such as -999."""
    return [number[0] for word in words or () if (number := parse_number(fold(word), "."))]
