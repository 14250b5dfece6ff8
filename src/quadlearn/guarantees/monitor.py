"""Whether new labelled rows contradict a certificate."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from quadlearn.bounds.betting import betting_bound
from quadlearn.bounds.binomial import clopper_pearson
from quadlearn.bounds.certificate import Certificate
from quadlearn.bounds.lipschitz import clipped_squared_errors
from quadlearn.guarantees.certify.plan import HeldOut
from quadlearn.linalg.streams import stream


@dataclass(frozen=True)
class Check:
    """A loss that was certified to be at most `limit`, and what the new rows show of it."""

    loss: str
    limit: float
    measured: float
    at_least: float

    @property
    def broken(self) -> bool:
        return self.at_least > self.limit


def check_certificate(certificate: Certificate, new: HeldOut, delta: float) -> list[Check]:
    """Test the bound and each promise on independent rows. Classes go by their places.

    If all are true, one is called broken with a chance of at most `delta`.
    """
    shares: dict[str, tuple[float, Any]] = {}
    if certificate.loss == "error":
        shares["error"] = certificate.bound, new.predictions != new.y
    for claim in certificate.claims:
        if claim.promised and claim.measure == "coverage":
            shares["targets not covered"] = 1 - claim.at_least, ~new.covered
        elif claim.promised:
            place = certificate.details["positive_index"]
            truly, called = new.y == place, new.predictions == place
            name, failed = (
                ("missed", ~called[truly])
                if claim.measure == "recall"
                else ("wrongly called", ~truly[called])
            )
            shares[f"{name} {claim.label!r}"] = 1 - claim.at_least, failed
    squared = certificate.loss == "clipped_squared_error"
    delta /= len(shares) + squared
    checks = [
        Check(
            name,
            limit,
            float(failed.mean()),
            1 - clopper_pearson(int((~failed).sum()), len(failed), delta),
        )
        for name, (limit, failed) in shares.items()
        if len(failed)
    ]
    if squared:
        low, high = (float(certificate.details[name]) for name in ("y_min", "y_max"))
        losses, most = (
            clipped_squared_errors(new.predictions, new.y, (low, high)),
            (high - low) ** 2,
        )
        slack = betting_bound(stream("betting").permutation(most - losses), most, delta).value
        checks.append(
            Check("mean squared error", certificate.bound, float(np.mean(losses)), most - slack)
        )
    return checks
