"""The normal prior of a GAM's weights, and learning it by marginal likelihood (Wood, 2011).

A feature's log prior variance is a sum of hyperparameters: for its order, its columns, its term,
and how fine it is. Those have normal priors of their own, so a term with little data falls back on
what its columns do elsewhere. *Detail* is the log of a function's place among its column's.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from quadlearn.linalg.arrays import Array, Floats, Integers
from quadlearn.optim.design.rotated_basis import MOST_FACTORS, RotatedBasis
from quadlearn.search.gam import tuning

# The hyperparameters' standard deviations. Loose slopes let heavy tails choose a rough fit.
_DEVIATIONS = {
    "order": 4.0,
    "order's slope": 0.1,
    "curve": 2.0,
    "curve's slope": 0.3,
    "band": 1.0,
    "factor": 1.5,
    "factor's slope": 0.3,
}
_TERM_DEVIATIONS = np.array([1.5, 0.2])
# A curve has a variance for its first function, and for those from these places on.
_BANDS = (1, 4, 16)
# A column's products take this power of its curve's scale: strong columns interact more.
_HEREDITY = 0.7
# At first, all the features of an order share about this much variance. Log odds vary more.
_FIRST_VARIANCES, _CLASS_VARIANCE = (1.0, 0.3, 0.1, 0.03), 4.5
_CONSTANT_VARIANCE, _NO_VARIANCE = 100.0, 1e-30
_SCREENED_SCALES = 9
# One step moves the log variances by at most this much on average, and this much at all.
_USUAL_MOVE, _LONGEST_MOVE = 1.5, 5.0


class Prior:
    """Features are rows of `MOST_FACTORS` functions, by their numbers in the rotated basis."""

    def __init__(self, rotated: RotatedBasis, classifies: bool) -> None:
        self.owners, d = rotated.owners, len(rotated.tables)
        self._variances, self._base = rotated.variances, d + 1
        places = (np.arange(len(self.owners)) - rotated.starts[self.owners]).clip(0)
        is_ordered = [
            j in rotated.basis.axes and table.shape[1] > 1 for j, table in enumerate(rotated.tables)
        ]
        places *= np.append(is_ordered, False)[self.owners]
        # The ramps of a monotone curve are all alike.
        places[np.isin(self.owners, rotated.basis.monotone) & (places > 0)] = 1
        self._of_pairs = np.unique(rotated.monotone_products[:, :2])
        places[self._of_pairs], self._in_curves = 1, rotated.in_curves
        self._detail, self._band = np.log1p(places), np.searchsorted(_BANDS, places, "right")
        self._largest = np.concatenate(
            [[1], *(np.abs(t).max(axis=0, initial=0) for t in rotated.tables)]
        )
        sizes = [MOST_FACTORS] * 2 + [d, d, (len(_BANDS) + 1) * d, d, d]
        self._at = dict(zip(_DEVIATIONS, np.cumsum([0, *sizes]).tolist(), strict=False))
        self._precisions = np.repeat(list(_DEVIATIONS.values()), sizes) ** -2.0
        self._centre = np.zeros(sum(sizes))
        first = np.array(_FIRST_VARIANCES) / float(d) ** np.arange(1, MOST_FACTORS + 1)
        self._centre[:MOST_FACTORS] = np.log(first * (_CLASS_VARIANCE if classifies else 1))
        self._shared, self._own = self._centre.copy(), dict[int, Floats]()

    def terms(self, features: Integers) -> Integers:
        """A number for each feature's term."""
        return np.asarray((self.owners[features] + 1) @ self._base ** np.arange(MOST_FACTORS))

    def numbered(self, terms: Sequence[Sequence[int]]) -> Integers:
        """The same numbers, for terms that are given by their columns."""
        return np.array(
            [sum((j + 1) * self._base**k for k, j in enumerate(t)) for t in terms], np.intp
        )

    def columns(self, terms: Integers) -> Integers:
        """The inverse of `terms`: each one's columns, padded with -1."""
        return terms[:, None] // self._base ** np.arange(MOST_FACTORS) % self._base - 1

    def variances(self, features: Integers) -> Floats:
        order, detail = np.count_nonzero(features, axis=1) - 1, self._detail[features].sum(axis=1)
        own = self._of_terms(self.terms(features))
        products = self._in_products()[features].sum(axis=1) + own[:, 0] + own[:, 1] * (detail - 1)
        band = self._at["band"] + (len(_BANDS) + 1) * self.owners.clip(0) + self._band
        curves = self._by_function("curve") + self._shared[band]
        logs = np.where(order > 0, products, curves[features[:, 0]])
        logs += self._shared[order] + self._shared[MOST_FACTORS + order] * detail
        variances = np.where(order < 0, _CONSTANT_VARIANCE, np.exp(logs.clip(-40, 12)))
        variances[(order == 0) & ~self._in_curves[features[:, 0]]] = _NO_VARIANCE
        # A row that is odd in every one of three columns must not get a wild score.
        high = np.flatnonzero(order > 1)
        limits = tuning.GAM.corner_variance / self._largest[features[high]].prod(axis=1) ** 2
        variances[high] = np.minimum(variances[high], limits)
        return variances

    def ranking(self) -> Integers:
        """The rotated functions, by the variance that each brings to a product."""
        slope = self._shared[MOST_FACTORS + 1]
        logs = np.log(self._variances) + self._in_products() + slope * self._detail
        ranked = 1 + np.argsort(-logs[1 : len(self._largest)], kind="stable")
        return ranked[~np.isin(ranked, self._of_pairs)]

    def screen(self, features: Integers, squares: Floats, curvatures: Floats, outputs: int) -> None:
        """Give these features' terms the scales that their score statistics point to."""
        terms, places = np.unique(self.terms(features), return_inverse=True)
        self._own = {term: self._own[term] for term in self._own.keys() - terms.tolist()}
        signals = self.variances(features) * curvatures
        gains = []
        for scale in range(_SCREENED_SCALES):
            u = signals * np.exp(scale)
            evidence = np.bincount(places, squares * u / (1 + u) - outputs * np.log1p(u)) / 2
            # It is halved, since a term's features overlap.
            gains.append(evidence / 2 - (scale / _TERM_DEVIATIONS[0]) ** 2 / 2)
        scales = zip(terms.tolist(), np.argmax(gains, axis=0).tolist(), strict=True)
        self._own.update((term, np.array([scale, 0.0])) for term, scale in scales if scale)

    def update(
        self, features: Integers, slopes: Floats, information: Floats, freedom: Floats
    ) -> None:
        """One step of Fisher scoring, given the derivatives by the features' log variances."""
        terms, places = np.unique(self.terms(features), return_inverse=True)
        design = self._design(features, places, len(terms))
        current = np.concatenate([self._shared, self._of_terms(terms).ravel()])
        precisions = np.concatenate([self._precisions, np.tile(_TERM_DEVIATIONS**-2, len(terms))])
        slope = design.T @ slopes - precisions * (
            current - np.pad(self._centre, (0, 2 * len(terms)))
        )
        used = np.flatnonzero(np.bincount(design.indices, minlength=len(current)))
        reduced = design[:, used].T.tocsr().astype(information.dtype)
        matrix = (reduced @ np.ascontiguousarray((reduced @ information).T)).astype(float)
        np.fill_diagonal(matrix, np.diag(matrix) * (1 + 1e-4) + precisions[used])
        step = np.zeros(len(current))
        step[used] = cho_solve(
            cho_factor(matrix, check_finite=False), slope[used], check_finite=False
        )
        moves = design @ step
        usual = np.average(moves**2, weights=freedom.clip(1e-3)) ** 0.5
        current += step / max(1, usual / _USUAL_MOVE, np.abs(moves).max() / _LONGEST_MOVE)
        self._shared, own = np.split(current, [len(self._shared)])
        self._own = self._own | dict(zip(terms.tolist(), own.reshape(-1, 2), strict=True))

    def _design(self, features: Integers, terms: Integers, n_terms: int) -> sparse.csr_array:
        """The derivatives of the features' log variances by the hyperparameters."""
        order, at, owners = (
            np.count_nonzero(features, axis=1) - 1,
            self._at,
            self.owners[features].clip(0),
        )
        detail, own = self._detail[features], len(self._shared) + 2 * terms
        curve, product = order == 0, order > 0
        entries: list[tuple[Array, Array]] = [
            (order, np.ones(len(order))),
            (at["order's slope"] + order, detail.sum(axis=1)),
            (at["curve"] + owners[:, 0], curve),
            (at["curve's slope"] + owners[:, 0], curve * detail[:, 0]),
            (at["band"] + (len(_BANDS) + 1) * owners[:, 0] + self._band[features[:, 0]], curve),
            (own, product),
            (own + 1, product * (detail.sum(axis=1) - 1)),
        ]
        for k in range(order.max() + 1):
            is_factor = product & (features[:, k] > 0)
            entries.append((at["curve"] + owners[:, k], _HEREDITY * is_factor))
            entries.append((at["factor"] + owners[:, k], is_factor))
            entries.append((at["factor's slope"] + owners[:, k], is_factor * detail[:, k]))
        columns, values = (np.stack(part, axis=1).ravel() for part in zip(*entries, strict=True))
        shape, ends = (
            (len(order), len(self._shared) + 2 * n_terms),
            np.arange(len(order) + 1) * len(entries),
        )
        design = sparse.csr_array((values, columns, ends), shape=shape)
        design.eliminate_zeros()
        return design

    def _of_terms(self, terms: Integers) -> Floats:
        """Each one's own scale and slope."""
        known = np.array([*sorted(self._own), np.iinfo(np.intp).max])
        table = np.array([*map(self._own.get, known[:-1].tolist()), np.zeros(2)])
        places = known.searchsorted(terms)
        return np.asarray(table[np.where(known[places] == terms, places, -1)])

    def _by_function(self, name: str) -> Floats:
        """A hyperparameter of each function's column, plus its slope times the detail."""
        scale, slope = (
            self._shared[self._at[each] + self.owners.clip(0)] for each in (name, f"{name}'s slope")
        )
        return np.asarray(scale + slope * self._detail)

    def _in_products(self) -> Floats:
        inherited = _HEREDITY * self._shared[self._at["curve"] + self.owners.clip(0)]
        return np.where(self.owners < 0, 0, inherited + self._by_function("factor"))
