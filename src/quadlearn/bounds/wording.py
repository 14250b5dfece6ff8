"""Numbers in a guarantee's sentence. Each is rounded so that the sentence claims no more."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal


def at_most(value: float, *, percent: bool = True) -> str:
    return _rounded(value, percent, ROUND_CEILING)


def at_least(value: float, *, percent: bool = True) -> str:
    return _rounded(value, percent, ROUND_FLOOR)


def confidence(*deltas: float) -> str:
    """That none of several claims fails, when each may with its own chance."""
    downward, left = Context(prec=15, rounding=ROUND_FLOOR), Decimal(1)
    for delta in deltas:
        left = downward.subtract(left, Decimal(str(delta)))
    return f"{(100 * max(left, Decimal(0))).normalize():f}%"


def _rounded(value: float, percent: bool, rounding: str) -> str:
    context = Context(prec=3, rounding=rounding)
    rounded = context.multiply(Decimal(str(float(value))), 100 if percent else 1).normalize()
    return f"{rounded:,f}{'%' * percent}"
