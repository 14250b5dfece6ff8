"""Finding a cell among known levels or labels, however its route has spelled it."""

import re
from collections.abc import Hashable
from decimal import Decimal
from functools import cached_property
from math import isnan

from quadlearn.io.moments import parse_moment
from quadlearn.io.text import category_key, fold, tidy
from quadlearn.io.written import parse_duration

MISSING, UNKNOWN = -1, -2
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,99}(?:\.[0-9]{0,99})?|\.[0-9]{1,99})(?:e[-+]?[0-9]{1,2})?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_FLAG_WORDS = ("no", "yes"), ("n", "y"), ("f", "t")


def value_of(cell: str) -> Hashable:
    """What a typed column would hold for this text: a number, a moment, or else None."""
    text = fold(tidy(cell))
    if text in ("true", "false"):
        return Decimal(text == "true")
    if _NUMBER.fullmatch(number := text.replace(",", ".")) and not _THOUSANDS.search(text):
        return Decimal(number)
    if (seconds := parse_duration(text)) is not None:
        return Decimal(repr(seconds))
    moment = parse_moment(cell)
    known = {seconds for seconds in moment[:2] if not isnan(seconds)}
    return ("moment", *known) if len(known) == 1 and not moment.is_period else None


class Spellings:
    """A cell is a level that is spelled alike or, failing that, the only one of the same value.

    So `1234` finds `01234`, as pandas reads it, unless `1234` or `001234` is a level too.
    """

    def __init__(self, levels: tuple[str, ...], case_sensitive: bool) -> None:
        self._levels, self._case_sensitive = levels, case_sensitive
        self._exact = {"": MISSING} | {level: k for k, level in enumerate(levels)}

    def find(self, cell: str, missing: frozenset[str]) -> int:
        """The level's place, `MISSING` or `UNKNOWN`."""
        if (place := self._exact.get(cell)) is not None:
            return place
        if (place := self._exact.get(tidy(cell))) is not None:
            return place
        if (place := self._keys.get(self._key(cell))) is not None:
            return place
        if fold(tidy(cell)) in missing:
            return MISSING
        return self.by_value.get(value_of(cell), UNKNOWN) if self.by_value else UNKNOWN

    def _key(self, text: str) -> str:
        return category_key(text, case_sensitive=self._case_sensitive)

    @cached_property
    def _keys(self) -> dict[str, int]:
        keys = {self._key(level): k for k, level in enumerate(self._levels)}
        return {fold(key, case_sensitive=self._case_sensitive): keys[key] for key in keys} | keys

    @cached_property
    def by_value(self) -> dict[Hashable, int]:
        words = [fold(level) for level in self._levels]
        for pair in _FLAG_WORDS:  # A database reads such a column as booleans.
            if sorted(words) == sorted(pair):
                return {Decimal(value): words.index(word) for value, word in enumerate(pair)}
        places: dict[Hashable, int] = {}
        for k, value in enumerate(map(value_of, self._levels)):
            places[value] = UNKNOWN if value in places else k
        return {value: k for value, k in places.items() if value is not None and k != UNKNOWN}
