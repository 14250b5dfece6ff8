"""Formatting the numbers in a guarantee, rounded so that the text never overstates it."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal


def at_most(value: float, *, percent: bool = True) -> str:
    return _rounded(value, percent, ROUND_CEILING)


def at_least(value: float, *, percent: bool = True) -> str:
    return _rounded(value, percent, ROUND_FLOOR)


def confidence(*deltas: float) -> str:
    """The probability, by the union bound, that no claim fails, as a percentage."""
    downward, left = Context(prec=15, rounding=ROUND_FLOOR), Decimal(1)
    for delta in deltas:
        left = downward.subtract(left, Decimal(str(delta)))
    return f"{(100 * max(left, Decimal(0))).normalize():f}%"


def _rounded(value: float, percent: bool, rounding: str) -> str:
    context = Context(prec=3, rounding=rounding)
    rounded = context.multiply(Decimal(str(float(value))), 100 if percent else 1).normalize()
    return f"{rounded:,f}{'%' * percent}"
