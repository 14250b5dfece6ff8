"""Every feature that may enter a GAM, with the log likelihood's slope and curvature along it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Integers, row_slices
from quadlearn.linalg.products import Products
from quadlearn.optim.design.rotated_basis import MOST_FACTORS, RotatedBasis
from quadlearn.search.gam import tuning
from quadlearn.search.gam.laplace import Laplace
from quadlearn.search.gam.prior import Prior

_BLOCK_ROWS = 4096
# A named term has at least this many functions of each of its columns, however weak they seem.
_NAMED_FUNCTIONS = 4


@dataclass(frozen=True)
class Allowed:
    """Interactions of these `orders`, among a mask's `columns`, and perhaps only these terms."""

    orders: tuple[int, ...]
    columns: Array
    terms: Integers | None = None
    are_named: bool = False


@dataclass(frozen=True)
class Candidates:
    features: Integers  # (F, MOST_FACTORS)
    slopes: Floats  # (F, K)
    curvatures: Floats  # (F,), the mean over the outputs
    ratios: Floats  # (F,)
    """How many times the usual dispersion the rows under each have, if that is more."""

    def __getitem__(self, chosen: Array) -> "Candidates":
        return Candidates(*(each[chosen] for each in vars(self).values()))

    @property
    def squares(self) -> Floats:
        """Each one's score statistic, which is about its number of outputs if it is noise."""
        return np.asarray((self.slopes**2).sum(axis=1) / self.curvatures.clip(1e-9) / self.ratios)

    @property
    def is_product(self) -> Array:
        return np.asarray(self.features[:, 1] > 0)

    def gains(self, variances: Floats) -> Floats:
        """What each would gain on new rows if it joined alone. It is halved, since they overlap."""
        signals = variances * self.curvatures
        return np.asarray(self.squares * (signals / (1 + signals)) ** 2 / 4)


def find_candidates(fit: Laplace, prior: Prior, allowed: Allowed) -> Candidates:
    """First every rotated function in its order, and then the products."""
    first, second = (each * (fit.row_weights / fit.dispersion) for each in fit.derivatives())
    second, rotated = second.sum(axis=0, keepdims=True) / fit.n_outputs, fit.rotated
    if not fit.loss.classifies and tuning.GAM.allows_for_local_noise:
        second = np.concatenate([second, first**2 / fit.row_weights])
    count = rotated.starts[-1]
    features = [np.pad(np.arange(count)[:, None], ((0, 0), (0, MOST_FACTORS - 1)))]
    slopes: list[Any] = [rotated.adjoint(fit.matrix.T @ first.T)[:count]]
    curvatures: list[Any] = [rotated.adjoint(fit.matrix.T @ second.T, power=2)[:count]]
    for order in allowed.orders:
        if len(products := _products(fit, prior, allowed, order)):
            functions, factors = np.unique(np.append(products, 0), return_inverse=True)
            operator, values = Products(factors[:-1].reshape(products.shape)), fit.values(functions)
            blocks = row_slices(values.shape[1], _BLOCK_ROWS)
            features.append(products)
            slopes.append(sum(operator.adjoint(values[:, b], first[:, b]) for b in blocks))
            curvatures.append(
                sum(operator.adjoint(values[:, b] ** 2, second[:, b]) for b in blocks)
            )
    # Without a second column, the ratios are 1.
    masses, noise = np.concatenate(curvatures).T[[0, -1]]
    ratios = (noise * masses[0] / (masses * noise[0] + 1e-300)).clip(1)
    return Candidates(np.concatenate(features), np.concatenate(slopes), masses, ratios)


def _products(fit: Laplace, prior: Prior, allowed: Allowed, order: int) -> Integers:
    """Of this many of the strongest functions, each from a later column than the one before."""
    count = tuning.GAM.functions[order - 2]
    count = min(count, tuning.GAM.many_class_functions) if fit.n_outputs > 1 else count
    ranking = prior.ranking()
    if allowed.terms is not None:
        terms = prior.columns(allowed.terms)
        terms, fewest = (
            terms[(terms >= 0).sum(axis=1) == order, :order],
            _NAMED_FUNCTIONS * allowed.are_named,
        )
        products = _of_terms(fit.rotated, ranking, terms, count, fewest)
    else:
        functions = np.sort(ranking[allowed.columns[prior.owners[ranking]]][:count])
        products = functions[:, None]
        for _ in range(order - 1):
            heads, lasts = np.nonzero(prior.owners[products[:, -1:]] < prior.owners[functions])
            products = np.column_stack([products[heads], functions[lasts]])
    return np.pad(products, ((0, 0), (0, MOST_FACTORS - order)))


def _of_terms(
    rotated: RotatedBasis, ranking: Integers, terms: Integers, count: int, fewest: int
) -> Integers:
    """`terms` (T, order) are their columns. A pair with a monotone column has its own products."""
    order, free = terms.shape[1], terms[~np.isin(terms, rotated.basis.monotone).any(axis=1)]
    ranking = ranking[np.isin(rotated.owners[ranking], free)]
    owners, functions = rotated.owners[ranking], {}
    for j in np.unique(free).tolist():
        functions[j] = np.sort(ranking[owners == j][: max(np.sum(owners[:count] == j), fewest)])
    found = [rotated.monotone_products[:, :2] if order == 2 else np.empty((0, order), np.intp)]
    for columns in sorted(free.tolist()):
        grids = np.meshgrid(*(functions[j] for j in columns), indexing="ij")
        found.append(np.reshape(grids, (order, -1)).T)
    return np.concatenate(found)
