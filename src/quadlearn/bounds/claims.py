"""Lower confidence limits on recall, precision, AUC and coverage."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from quadlearn.bounds.binomial import clopper_pearson, kl_inverse


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A share of new rows that is guaranteed from below.

    Attributes
    ----------
    measure : {"recall", "precision", "auc", "coverage"}
        Of the rows of the class `label`, those predicted so; of those predicted so, those that are;
        of the pairs of rows from two classes, those in the right order, with ties as halves; or the
        rows whose target is in their interval or set.
    label : object
    at_least : float
    measured : float or None
        The share among the certified rows.
    n_rows : int
        How many rows that is a share of. For AUC, those of the smaller class.
    promised : bool
        Whether the limit was asked for, and the model set to meet it.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from quadlearn import QuadraticClassifier, certify
    >>> claims = certify(QuadraticClassifier(), *load_breast_cancer(return_X_y=True)).claims
    >>> [(claim.measure, claim.label) for claim in claims[-3:]]
    [('recall', 1), ('precision', 1), ('auc', None)]
    """

    measure: str
    label: Any = None
    at_least: float
    measured: float | None
    n_rows: int
    promised: bool = False


def share_claim(measure: str, label: Any, passed: NDArray[np.bool_], delta: float) -> Claim:
    """The Clopper-Pearson lower limit on the probability that a row has `passed`."""
    n, misses = len(passed), int(np.count_nonzero(~passed))
    return Claim(
        measure=measure,
        label=label,
        at_least=1 - clopper_pearson(misses, n, delta) if n else 0.0,
        measured=1 - misses / n if n else None,
        n_rows=n,
    )


def auc_claim(scores: NDArray[Any], positive: NDArray[np.bool_], delta: float) -> Claim:
    """`1 - AUC <= klinv(1 - sample AUC, ln(1/delta) / min(n+, n-))` (Hoeffding, 1963)."""
    counts = int(positive.sum()), int((~positive).sum())
    if not min(counts):
        return Claim(measure="auc", at_least=0.0, measured=None, n_rows=0)
    wins = rankdata(scores)[positive].sum() - counts[0] * (counts[0] + 1) / 2
    auc = float(wins / counts[0] / counts[1])
    limit = 1 - kl_inverse(1 - auc, -math.log(delta) / min(counts))
    return Claim(measure="auc", at_least=limit, measured=auc, n_rows=min(counts))
