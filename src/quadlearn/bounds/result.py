"""`RiskBound`, the result of every bound on a model's risk."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class RiskBound:
    """The value of a bound's formula. It is a guarantee only under that formula's conditions.

    Attributes
    ----------
    terms : mapping of str to float
        Parts that add up to `value`.
    details : mapping of str to float or str
        The counts and settings behind the terms.
    """

    terms: Mapping[str, float]
    details: Mapping[str, float | str]

    @property
    def value(self) -> float:
        """The sum of the terms. It can exceed the largest possible loss."""
        return float(sum(self.terms.values()))
