"""How many independent rows a weighted sample is worth.

A whole-number weight must mean the same as repeating the row, yet a sampling weight of 1,000 is not
1,000 observations. So equal rows are merged first, and their repeats are then believed only as far
as chance could explain them: fully in a table of a few flags, and not at all where a row has a
number that no other has. Multiplying every weight by a constant changes nothing.
"""

from dataclasses import dataclass

import numpy as np

from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.linalg.keys import row_keys
from quadlearn.search.folds import Sample
from quadlearn.search.gam import tuning

_LARGEST_COUNT = 2**53


@dataclass(frozen=True)
class Counted(Sample):
    """Distinct rows, in an order that depends on their values alone."""

    counts: Floats | None = None
    """How many independent observations each stands for."""


def counted_rows(sample: Sample, given: Floats, clusters: Integers | None) -> Counted:
    """`given` are the user's weights, before any exposure or class weight was multiplied in."""
    used = np.flatnonzero(sample.weights)
    sample, given = sample[used], given[used]
    labels = np.unique(sample.y, return_inverse=True)[1]
    clusters = None if clusters is None else clusters[used]
    # Rows of one rate but different exposures are not equal.
    others = [sample.y if sample.codes is None else labels, np.log(sample.weights / given).round(9)]
    others += [] if sample.offsets is None else [sample.offsets]
    keys = row_keys(
        np.column_stack([sample.X, *others, 0 * given if clusters is None else clusters])
    )
    _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
    counts = _counts(given, merged)
    X = sample.X[first]
    # Where discrete columns settle the target, a fresh draw can only repeat a row.
    is_lookup = not (X % 1).any() and len(set(row_keys(X))) == len(X)
    if is_lookup:
        counts = np.maximum(counts, np.bincount(merged))
    if counts.max() > 1:
        shares, logs = counts / counts.sum(), np.zeros(len(first))
        for column in X.T if is_lookup else (*X.T, labels[first]):
            values = np.unique(column, return_inverse=True)[1]
            # Otherwise a value that only this row has could not have come up again by chance.
            is_shared = is_lookup | (np.bincount(values) > 1)
            logs += np.log((np.bincount(values, shares) * is_shared)[values] + 1e-300)
        counts = np.minimum(counts, 1 + tuning.GAM.chance_repeats * counts.sum() * np.exp(logs))
    kept, weights = sample[first], np.bincount(merged, sample.weights)
    groups = None if clusters is None else clusters[first]
    return Counted(kept.X, kept.y, weights, kept.offsets, groups, codes=kept.codes, counts=counts)


def _counts(weights: Floats, merged: Integers) -> Floats:
    """Each merged row's weight in the largest unit that divides them all, or else its rows."""
    for multiples in (weights, weights / weights.min()):
        whole = np.rint(multiples)
        if whole.sum() < _LARGEST_COUNT and np.allclose(multiples, whole, rtol=1e-9, atol=0):
            sums = np.bincount(merged, whole).astype(np.int64)
            return np.asarray(sums / np.gcd.reduce(sums))
    return np.bincount(merged, weights) ** 2 / np.bincount(merged, weights**2)


def clusters_of(sample: Sample, in_time_order: bool) -> Integers | None:
    """Sets of rows whose errors may be correlated: the groups, or about `sqrt(n)` runs of time."""
    n_rows = len(sample.y)
    ranks = None if sample.groups is None else np.unique(sample.groups, return_inverse=True)[1]
    if not in_time_order:
        return ranks
    ranks = np.arange(n_rows) if ranks is None else np.cumsum(np.bincount(ranks))[ranks]
    return np.asarray(ranks // int(n_rows**0.5))
