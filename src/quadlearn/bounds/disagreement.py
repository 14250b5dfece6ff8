"""A risk bound for a fit on all rows, from a hold-out bound and the triangle inequality."""

from quadlearn.bounds.binomial import clopper_pearson
from quadlearn.bounds.result import RiskBound
from quadlearn.parameters import check_probability


def disagreement_bound(
    errors: int, n_holdout: int, disagreements: int, n_unlabeled: int, delta: float = 0.05
) -> RiskBound:
    """Bound a full fit's error by a partial fit's error plus the rate at which they differ.

    Each of the two gets a Clopper-Pearson limit at ``delta / 2``.

    Parameters
    ----------
    errors, n_holdout : int
        The partial fit's mistakes, and the labelled rows that it was denied.
    disagreements, n_unlabeled : int
        The rows on which the two fits differ, among fresh rows that neither saw.
    delta : float
        The probability that the bound fails.

    Returns
    -------
    RiskBound
        With the terms ``holdout_error``, ``disagreement`` and ``sampling``.

    Examples
    --------
    >>> round(disagreement_bound(10, 200, 20, 2000).value, 3)
    0.105
    """
    check_probability("delta", delta)
    limit = clopper_pearson(errors, n_holdout, delta / 2)
    limit += clopper_pearson(disagreements, n_unlabeled, delta / 2)
    measured = {"holdout_error": errors / n_holdout, "disagreement": disagreements / n_unlabeled}
    counts = {"errors": errors, "disagreements": disagreements, "n_unlabeled": n_unlabeled}
    return RiskBound(measured | {"sampling": limit - sum(measured.values())}, counts)
