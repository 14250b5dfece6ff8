"""Test whether new labelled rows contradict a model's certificate."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from quadlearn.bounds.betting import betting_bound
from quadlearn.bounds.binomial import clopper_pearson
from quadlearn.bounds.certificate import Certificate
from quadlearn.bounds.claims import auc_claim
from quadlearn.bounds.lipschitz import clipped_squared_errors
from quadlearn.guarantees.certify.plan import HeldOut
from quadlearn.io.typed import plain_labels
from quadlearn.linalg.streams import shuffled


@dataclass(frozen=True)
class Check:
    """A loss certified to be at most `limit`, with its value and lower bound on the new rows."""

    loss: str
    limit: float
    measured: float
    at_least: float

    @property
    def broken(self) -> bool:
        return self.at_least > self.limit


def check_certificate(certificate: Certificate, new: HeldOut, delta: float) -> list[Check]:
    """Test the error bound, the requested guarantees and the per-class limits on independent rows.

    Labels in `new` are class indices. If the certificate is true, the probability that any check is
    broken is at most `delta`. Half of that goes to the per-class limits, which may be many.
    """
    main: dict[str, tuple[float, Any]] = {}
    limits: dict[str, tuple[float, Any]] = {}
    if certificate.loss == "error":
        main["error"] = certificate.bound, new.predictions != new.y
    classes = getattr(certificate.model, "classes_", np.empty(0))
    labels = [str(label) for label in plain_labels(classes)]
    for claim in certificate.claims:
        if claim.measure == "coverage" and claim.label is None:
            main["targets not covered"] = 1 - claim.at_least, ~new.covered
        elif claim.measure == "coverage":
            if certificate.model._conformal.class_limits is not None:
                own = new.y == labels.index(str(claim.label))
                main[f"{claim.label!r} not covered"] = 1 - claim.at_least, ~new.covered[own]
        elif claim.measure != "auc":
            place = labels.index(str(claim.label))
            actual, predicted = new.y == place, new.predictions == place
            if claim.measure == "recall":
                name, failed = "missed", ~predicted[actual]
            else:
                name, failed = "wrongly called", ~actual[predicted]
            kind = main if claim.promised else limits
            kind[f"{name} {claim.label!r}"] = 1 - claim.at_least, failed
    squared = certificate.loss == "clipped_squared_error"
    delta /= 2 if limits else 1
    delta_per_limit, delta = delta / (len(limits) + 1), delta / (len(main) + squared)
    checks = _check_rates(main, delta) + _check_rates(limits, delta_per_limit)
    for claim in certificate.claims:
        if claim.measure == "auc" and new.decisions is not None:
            known = new[new.y < 2]
            wrong = auc_claim(-known.decisions, known.y == 1, delta_per_limit)
            if wrong.measured is not None:
                limit = 1 - claim.at_least
                checks.append(Check("pairs out of order", limit, wrong.measured, wrong.at_least))
    if squared:
        low, high = (float(certificate.details[name]) for name in ("y_min", "y_max"))
        losses = clipped_squared_errors(new.predictions, new.y, (low, high))
        most, measured = (high - low) ** 2, float(np.mean(losses))
        slack = betting_bound(shuffled(most - losses, "betting"), most, delta).value
        checks.append(Check("mean squared error", certificate.bound, measured, most - slack))
    return checks


def _check_rates(rates: dict[str, tuple[float, Any]], delta: float) -> list[Check]:
    checks = []
    for name, (limit, failed) in rates.items():
        if len(failed):
            at_least = 1 - clopper_pearson(int((~failed).sum()), len(failed), delta)
            checks.append(Check(name, limit, float(failed.mean()), at_least))
    return checks
